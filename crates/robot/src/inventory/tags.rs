//! Robot's tag sets: sorted and unique by a normal form, with `-pattern` removal as in Robot 7.

use super::cells::is_space;

/// Pairs of normal form and first spelling, sorted.
#[derive(Clone, Default)]
pub struct TagSet<'a>(Vec<(String, &'a str)>);

impl<'a> TagSet<'a> {
    pub fn new(tags: impl IntoIterator<Item = &'a String>) -> Self {
        Self::default().with(tags)
    }

    /// The tags of a test without a `[Tags]` setting.
    pub fn with_defaults(&self, defaults: &'a [String]) -> Vec<String> {
        self.clone().with(defaults).into_names()
    }

    /// The tags of a test with the setting `[Tags]  own`.
    pub fn with_own(&self, own: &'a [String]) -> Vec<String> {
        let mut tags = self.clone();
        for pattern in own.iter().filter_map(|tag| tag.strip_prefix('-')) {
            tags.0.retain(|(normal, _)| !matches(pattern, normal));
        }
        tags.with(own.iter().filter(|tag| !tag.starts_with('-'))).into_names()
    }

    fn with(mut self, tags: impl IntoIterator<Item = &'a String>) -> Self {
        let tags = tags.into_iter().map(|tag| (normal_form(tag), tag.as_str()));
        self.0.extend(tags.filter(|(normal, _)| !matches!(normal.as_str(), "" | "none")));
        self.0.sort_by(|left, right| left.0.cmp(&right.0));
        self.0.dedup_by(|later, earlier| later.0 == earlier.0);
        self
    }

    fn into_names(self) -> Vec<String> {
        self.0.into_iter().map(|(_, name)| name.to_owned()).collect()
    }
}

fn normal_form(tag: &str) -> String {
    let mut normal = tag.to_lowercase();
    normal.retain(|character| character != '_' && !is_space(character));
    normal
}

/// Upper-case operators count even inside a word: `CORE` means `C OR E`.
fn matches(pattern: &str, tag: &str) -> bool {
    if let Some((wanted, unwanted)) = pattern.split_once("NOT") {
        (normal_form(wanted).is_empty() || matches(wanted, tag))
            && !unwanted.split("NOT").any(|part| matches(part, tag))
    } else if pattern.contains("OR") {
        pattern.split("OR").any(|part| matches(part, tag))
    } else {
        let tag: Vec<char> = tag.chars().collect();
        let mut parts = pattern.split("AND").flat_map(|part| part.split('&'));
        parts.all(|part| glob_matches(&normal_form(part).chars().collect::<Vec<_>>(), &tag))
    }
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
    let negated = rest.first() == Some(&'!');
    let class = &rest[usize::from(negated)..];
    if first == '['
        && let Some(end) = class.iter().skip(1).position(|&member| member == ']')
    {
        let mut members = &class[..=end];
        let mut found = false;
        while let [low, '-', high, others @ ..] | [low @ high, others @ ..] = members {
            found |= (*low..=*high).contains(&character);
            members = others;
        }
        return (found != negated).then_some(&class[end + 2..]);
    }
    (first == '?' || first == character).then_some(rest)
}
