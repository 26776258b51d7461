//! What may be a secret. Its digest is then made with a key, since a plain one could be guessed.
//! The listener's digests.py must decide alike.

use crate::path;

/// A larger file is no password.
pub const MOST_BYTES: u64 = 4095;
const SCRIPTS: &[&str] = &["py", "robot", "resource", "sh", "mk"];
const SOURCES: &[&str] = &["pyi", "c", "h", "cc", "cpp", "hpp", "s", "ld"];
const PARTS: [&str; 8] =
    ["passw", "passphrase", "secret", "token", "cred", "psk", "apikey", "api_key"];
const WORDS: [&str; 6] = ["pass", "pw", "pwd", "psw", "key", "auth"];

/// Whether the name suggests a secret. A variable's name may have its type, as in `PIN: Secret`.
pub fn is_named_as_one(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|letter: char| !letter.is_ascii_lowercase());
    has_part(&name) || words.any(|word| WORDS.contains(&word))
}

pub fn may_be_in_file(file: &str, content: &[u8]) -> bool {
    if content.len() as u64 > MOST_BYTES || path::has_extension(file, SOURCES) {
        return false;
    }
    !path::has_extension(file, SCRIPTS)
        || is_named_as_one(path::file_name(file))
        || has_part(&String::from_utf8_lossy(content).to_ascii_lowercase())
}

fn has_part(text: &str) -> bool {
    PARTS.iter().any(|part| text.contains(part))
}
