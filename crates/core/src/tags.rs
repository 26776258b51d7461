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
    glob_matches(&folded(pattern).collect::<Vec<_>>(), &folded(name).collect::<Vec<_>>())
}

/// Upper-case operators count even inside a word: `CORE` means `C OR E`.
pub fn matches(pattern: &str, tags: &[String]) -> bool {
    if let Some((wanted, unwanted)) = pattern.split_once("NOT") {
        let wanted = folded(wanted).next().is_none() || matches(wanted, tags);
        return wanted && !unwanted.split("NOT").any(|part| matches(part, tags));
    }
    let single = |part: &str| tags.iter().any(|tag| is_like(part, tag));
    pattern.split("OR").any(|all| all.split("AND").flat_map(|part| part.split('&')).all(single))
}

fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|c| !c.is_whitespace() && *c != '_').flat_map(char::to_lowercase)
}

/// Python's `fnmatch`, which unlike the globs of paths has no braces, escapes or errors.
fn glob_matches(mut glob: &[char], mut text: &[char]) -> bool {
    let mut after_star = None;
    while let Some((&character, later_text)) = text.split_first() {
        if let ['*', rest @ ..] = glob {
            glob = rest;
            after_star = Some((rest, later_text));
        } else if let Some(rest) = match_one(glob, character) {
            (glob, text) = (rest, later_text);
        } else if let Some((rest, retry)) = after_star {
            (glob, text) = (rest, retry);
            after_star = Some((rest, retry.get(1..).unwrap_or_default()));
        } else {
            return false;
        }
    }
    glob.iter().all(|&character| character == '*')
}

/// The rest of `glob`, if its first item matches `character`.
fn match_one(glob: &[char], character: char) -> Option<&[char]> {
    let (&first, rest) = glob.split_first()?;
    if first != '[' {
        return (first == '?' || first == character).then_some(rest);
    }
    let negated = rest.first() == Some(&'!');
    let class = &rest[usize::from(negated)..];
    if let Some(end) = class.iter().skip(1).position(|&member| member == ']') {
        let mut members = &class[..=end];
        let mut found = false;
        while let [low, '-', high, others @ ..] | [low @ high, others @ ..] = members {
            found |= (*low..=*high).contains(&character);
            members = others;
        }
        return (found != negated).then_some(&class[end + 2..]);
    }
    (character == '[').then_some(rest)
}

/// Whether Robot may act on the tag, once its variables are resolved.
pub fn may_be_reserved(tag: &str) -> bool {
    tag.contains('{') || folded(tag).take(6).eq("robot:".chars())
}
