//! Any text as TOML on one line, so that it can also stand in a comment.

use testsieve_core::patterns::Pattern;

pub fn string(text: &str) -> String {
    // JSON's escapes are TOML's too, but JSON leaves DEL as it is.
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}

pub fn key(name: &str) -> String {
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    if is_bare { name.into() } else { string(name) }
}

pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| string(item.as_ref())).collect();
    format!("[{}]", items.join(", "))
}

pub fn comment(text: &str) -> String {
    format!("# {}", text.replace(char::is_control, " "))
}

/// A pattern that matches `file`.
pub fn pattern_for(file: &str) -> String {
    let is_usable = Pattern::try_from(file.to_owned()).is_ok_and(|it| it.as_str() == file);
    // A pattern reads a backslash as a separator.
    if is_usable { file.into() } else { globset::escape(file).replace('\\', "?") }
}
