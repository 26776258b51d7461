//! Robot's tag patterns: `*` and `?`, joined by upper-case `AND`, `OR` and `NOT`.

/// Whether a test with `tags` is chosen by `--include` and `--exclude` options.
pub fn chosen(tags: &[String], include: &[String], exclude: &[String]) -> bool {
    let any = |patterns: &[String]| patterns.iter().any(|pattern| matches(pattern, tags));
    (include.is_empty() || any(include)) && !any(exclude)
}

pub fn has(tags: &[String], tag: &str) -> bool {
    tags.iter().any(|candidate| folded(candidate).eq(tag.chars()))
}

/// What follows `prefix` in each tag that starts with it, folded.
pub fn values<'a>(tags: &'a [String], prefix: &'a str) -> impl Iterator<Item = String> + 'a {
    tags.iter().filter_map(move |tag| Some(fold(tag).strip_prefix(prefix)?.to_owned()))
}

/// Robot ignores case, spaces and underscores in names.
pub fn fold(text: &str) -> String {
    folded(text).collect()
}

/// As `--test` matches a name.
pub fn is_like(pattern: &str, name: &str) -> bool {
    wildcard_match(&folded(pattern).collect::<Vec<_>>(), &folded(name).collect::<Vec<_>>())
}

fn matches(pattern: &str, tags: &[String]) -> bool {
    if let Some((wanted, unwanted)) = pattern.split_once("NOT") {
        let wanted = wanted.trim().is_empty() || matches(wanted, tags);
        return wanted && !unwanted.split("NOT").any(|part| matches(part, tags));
    }
    let single = |part: &str| tags.iter().any(|tag| is_like(part, tag));
    pattern.split("OR").any(|all| all.split("AND").flat_map(|part| part.split('&')).all(single))
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_whitespace() && *c != '_').flat_map(char::to_lowercase)
}

fn wildcard_match(pattern: &[char], text: &[char]) -> bool {
    let (mut in_pattern, mut in_text, mut last_star) = (0, 0, None);
    while in_text < text.len() {
        if pattern.get(in_pattern) == Some(&'*') {
            in_pattern += 1;
            last_star = Some((in_pattern, in_text));
        } else if let Some(length) = one_character(&pattern[in_pattern..], text[in_text]) {
            (in_pattern, in_text) = (in_pattern + length, in_text + 1);
        } else if let Some((after_star, from)) = last_star {
            (in_pattern, in_text) = (after_star, from + 1);
            last_star = Some((after_star, from + 1));
        } else {
            return false;
        }
    }
    pattern[in_pattern..].iter().all(|c| *c == '*')
}

/// The length of the pattern's first element, if it accepts `character`.
fn one_character(pattern: &[char], character: char) -> Option<usize> {
    let close = pattern.iter().skip(2).position(|c| *c == ']').map(|at| at + 2);
    match (pattern.first()?, close) {
        ('[', Some(close)) => {
            let negated = pattern[1] == '!';
            let class = &pattern[1 + usize::from(negated)..close];
            let in_range = class
                .windows(3)
                .any(|range| range[1] == '-' && (range[0]..=range[2]).contains(&character));
            ((in_range || class.contains(&character)) != negated).then_some(close + 1)
        }
        (first, _) => (*first == '?' || *first == character).then_some(1),
    }
}

/// Whether Robot may act on the tag, once its variables are resolved.
pub fn may_be_reserved(tag: &str) -> bool {
    tag.contains('{') || folded(tag).take(6).eq("robot:".chars())
}
