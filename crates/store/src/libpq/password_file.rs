//! `~/.pgpass`, whose lines are `host:port:database:user:password`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::files::{self, Readers};

/// `wanted` has the first four fields.
pub fn find(named: Option<&str>, wanted: [&str; 4]) -> Result<Option<Vec<u8>>> {
    let usual = || files::of_user(if cfg!(windows) { "pgpass.conf" } else { ".pgpass" });
    let Some(file) = named.map(PathBuf::from).or_else(usual) else { return Ok(None) };
    let content = files::read_secret(&file, Readers::Owner)
        .with_context(|| format!("the password file {} was not used", file.display()))?;
    let content = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content);
    let mut lines = content.split(|byte| *byte == b'\n').filter(|line| !line.starts_with(b"#"));
    Ok(lines.find_map(|line| password_in(line.strip_suffix(b"\r").unwrap_or(line), wanted)))
}

fn password_in(mut line: &[u8], wanted: [&str; 4]) -> Option<Vec<u8>> {
    for wanted in wanted {
        let (field, rest) = first_field(line);
        (line.starts_with(b"*:") || field == wanted.as_bytes()).then_some(())?;
        line = rest?;
    }
    Some(first_field(line).0)
}

/// Without its escapes, and with whatever follows its colon.
fn first_field(line: &[u8]) -> (Vec<u8>, Option<&[u8]>) {
    let (mut field, mut bytes) = (Vec::new(), line.iter());
    while let Some(byte) = bytes.next() {
        match byte {
            b':' => return (field, Some(bytes.as_slice())),
            b'\\' => field.push(*bytes.next().unwrap_or(byte)),
            _ => field.push(*byte),
        }
    }
    (field, None)
}
