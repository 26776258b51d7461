//! What all formats share: encoding checks and lines.

use crate::{Cause, ParseError, Rule};

pub fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

/// Refuses binary data, and tells whether lossy decoding replaced any bytes.
pub fn check(text: &str) -> Result<bool, ParseError> {
    // Without an early exit this compiles to vector instructions.
    let unusual = text.bytes().fold(false, |found, byte| found | is_binary(byte) | (byte >= 0x80));
    if !unusual {
        return Ok(false);
    }
    match text.bytes().position(is_binary) {
        Some(offset) => Err(ParseError::new(line_at(text, offset), Cause::NotText)),
        None => Ok(text.contains(char::REPLACEMENT_CHARACTER)),
    }
}

/// Build logs hold colour codes, so the escape character counts as text.
fn is_binary(byte: u8) -> bool {
    (byte < b' ') & (byte != b'\t') & (byte != b'\n') & (byte != b'\r') & (byte != 0x1b)
}

/// A path that lost bytes in decoding names no file, so the caller would drop it unnoticed.
pub fn reject_undecodable_paths(text: &str, rules: &[Rule]) -> Result<(), ParseError> {
    let mut paths = rules.iter().flat_map(|rule| &rule.prerequisites);
    let Some(path) = paths.find(|path| path.contains(char::REPLACEMENT_CHARACTER)) else {
        return Ok(());
    };
    let offset = text.find(path.as_ref()).or_else(|| text.find(char::REPLACEMENT_CHARACTER));
    Err(ParseError::new(line_at(text, offset.unwrap_or(0)), Cause::UndecodablePath))
}

fn line_at(text: &str, offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() + 1
}

/// The lines without their endings, numbered from 1.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(lines(text))
}

/// Like [`str::lines`], but faster.
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        if text.is_empty() {
            return None;
        }
        let end = memchr::memchr(b'\n', text.as_bytes()).map_or(text.len(), |at| at + 1);
        let mut line;
        (line, text) = text.split_at(end);
        // Text-mode output of a CRLF gives two carriage returns.
        while let Some(b'\n' | b'\r') = line.as_bytes().last() {
            line = &line[..line.len() - 1];
        }
        Some(line)
    })
}

/// The line without a final backslash, and whether it had one.
pub fn split_continuation(line: &str) -> (&str, bool) {
    line.strip_suffix('\\').map_or((line, false), |line| (line, true))
}
