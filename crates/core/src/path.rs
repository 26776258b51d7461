//! Paths relative to the repository root, written with `/`. The root itself is the empty path.

#[inline]
pub fn file_name(path: &str) -> &str {
    path.bytes().rposition(|byte| byte == b'/').map_or(path, |slash| &path[slash + 1..])
}

/// Of a program as a user typed it, on any system: `robot` for `venv\Scripts\robot.exe`.
pub fn program_name(typed: &str) -> &str {
    let name = typed.rsplit(['/', '\\']).next().unwrap_or(typed);
    name.strip_suffix(".exe").unwrap_or(name)
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{}/{name}", folder.trim_end_matches('/')) }
}

/// The folders above `path`, nearest first, ending with the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| parent(path))).skip(1)
}

/// The text after the last dot of the file name, or nothing.
#[inline]
pub fn extension(path: &str) -> &str {
    let last = path.bytes().rposition(|byte| byte == b'.' || byte == b'/');
    last.and_then(|at| path[at..].strip_prefix('.')).unwrap_or_default()
}

/// The file name up to its first dot: `main` for both `main.c` and `main.c.o`.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.split_once('.').map_or(name, |(stem, _)| stem)
}

#[inline]
pub fn has_extension(path: &str, extensions: &[&str]) -> bool {
    let extension = extension(path);
    extensions.iter().any(|known| known.eq_ignore_ascii_case(extension))
}

/// The part of `path` below `folder`; empty when they are equal.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if rest.is_empty() || folder.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

pub fn is_within(path: &str, folder: &str) -> bool {
    below(path, folder).is_some()
}

/// Whether `path` ends with the whole components of `tail`.
pub fn ends_with(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|head| head.is_empty() || head.ends_with('/'))
}

/// `path` and each shorter tail of it: `a/b/c`, `b/c`, `c`.
pub fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| path.split_once('/').map(|(_, tail)| tail))
}

/// The items of a list, sorted by path, that lie below `folder`.
pub fn slice_below<'a, T>(sorted: &'a [T], folder: &str, path: impl Fn(&T) -> &str) -> &'a [T] {
    if folder.is_empty() {
        return sorted;
    }
    let prefix = format!("{folder}/");
    let rest = &sorted[sorted.partition_point(|item| path(item) < prefix.as_str())..];
    &rest[..rest.partition_point(|item| path(item).starts_with(&prefix))]
}

/// A path as a user typed it, with `\`, `./` and doubled or trailing separators tidied.
pub fn tidy(typed: &str) -> String {
    let parts = typed.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    let root = if typed.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.collect::<Vec<_>>().join("/"))
}
