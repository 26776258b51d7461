//! Repository-relative paths, which may hold [wildcards](WILDCARD).

use super::reference::WILDCARD;

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn file_name(path: &str) -> &str {
    path.bytes().rposition(|byte| byte == b'/').map_or(path, |slash| &path[slash + 1..])
}

/// What follows the last dot, if it looks like an extension and not like a fraction.
pub fn extension(path: &str) -> Option<&str> {
    let length = path.bytes().rev().take_while(u8::is_ascii_alphanumeric).count();
    let (stem, extension) = path.split_at(path.len() - length);
    let has_letter = extension.bytes().any(|byte| byte.is_ascii_alphabetic());
    (stem.ends_with('.') && has_letter).then_some(extension)
}

pub fn has_extension(path: &str, extensions: &[&str]) -> bool {
    extension(path)
        .is_some_and(|own| extensions.iter().any(|other| own.eq_ignore_ascii_case(other)))
}

pub fn strip_suffix_ignoring_case<'a>(text: &'a str, suffix: &str) -> Option<&'a str> {
    let (stem, tail) = text.split_at_checked(text.len().checked_sub(suffix.len())?)?;
    tail.eq_ignore_ascii_case(suffix).then_some(stem)
}

/// Whether `path` is strictly inside `folder`.
pub fn is_below(path: &str, folder: &str) -> bool {
    match path.strip_prefix(folder) {
        Some(rest) if folder.is_empty() => !rest.is_empty(),
        Some(rest) => rest.starts_with('/'),
        None => false,
    }
}

/// Joins and normalises. `None` if the result is outside the repository.
pub fn join(folder: &str, relative: &str) -> Option<String> {
    let mut path = String::with_capacity(folder.len() + relative.len() + 1);
    path.push_str(folder);
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            // The parent of an unknown folder can be any folder.
            ".." if file_name(&path).contains(WILDCARD) => path = WILDCARD.to_string(),
            ".." if path.is_empty() => return None,
            ".." => path.truncate(folder_of(&path).len()),
            _ => {
                if !path.is_empty() {
                    path.push('/');
                }
                path.push_str(part);
            }
        }
    }
    Some(path)
}

/// The pattern for `relative` in any folder.
pub fn anywhere(relative: &str) -> String {
    let any_folder = WILDCARD.to_string();
    join(&any_folder, relative).unwrap_or(any_folder)
}

/// The pattern for the files below the folders that `pattern` matches.
pub fn contents(pattern: &str) -> String {
    format!("{pattern}/{WILDCARD}")
}

/// The folder that holds every match.
pub fn fixed_folder(pattern: &str) -> &str {
    folder_of(pattern.split(WILDCARD).next().unwrap_or_default())
}

/// A pattern, split for matching many paths.
pub struct Matcher<'p> {
    start: &'p str,
    middle: Vec<&'p str>,
    /// `None` without a wildcard.
    end: Option<&'p str>,
}

impl<'p> Matcher<'p> {
    pub fn new(pattern: &'p str) -> Self {
        let mut parts = pattern.split(WILDCARD);
        let start = parts.next().unwrap_or_default();
        let end = parts.next_back();
        Self { start, middle: parts.filter(|part| !part.is_empty()).collect(), end }
    }

    /// A wildcard that is a whole folder may be `.`, so `a/*/b` matches `a/b`, and `*/b` matches `b`.
    pub fn matches(&self, path: &str) -> bool {
        let Some(end) = self.end else { return path == self.start };
        if !path.ends_with(end.strip_prefix('/').unwrap_or(end)) {
            return false;
        }
        let Some(mut rest) = path.strip_prefix(self.start) else { return false };
        let mut at_name = self.start.is_empty() || self.start.ends_with('/');
        for part in &self.middle {
            let directly =
                part.strip_prefix('/').filter(|_| at_name).and_then(|p| rest.strip_prefix(p));
            let Some(after) = directly.or_else(|| Some(rest.split_once(part)?.1)) else {
                return false;
            };
            rest = after;
            at_name = part.ends_with('/');
        }
        rest.ends_with(end) || at_name && end.strip_prefix('/') == Some(rest)
    }
}
