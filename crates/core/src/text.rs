//! Small pieces of messages.

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Names the closest of `known`, or lists them.
pub fn suggest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.collect();
    let typed = typed.to_lowercase();
    let likeness = |name: &&str| strsim::jaro_winkler(&typed, &name.to_lowercase());
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(closest) if likeness(closest) > 0.8 => format!("did you mean `{closest}`?"),
        Some(_) => format!("expected one of `{}`", known.join("`, `")),
        None => "there are none".into(),
    }
}

/// A message's first line, and the next if that only says where it failed: `Setup failed:`.
pub fn gist(message: &str) -> String {
    let mut lines = message.lines().filter(|line| !line.trim().is_empty());
    let first = lines.next().unwrap_or_default();
    let cause = lines.next().filter(|_| first.ends_with(':'));
    cause.map_or(first.into(), |cause| format!("{first} {cause}"))
}
