//! Splits one side of a make rule into paths.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr2;

use crate::names::{has_build_extension, is_absolute};

/// Appends each word as a path, and each run of words that may be one path with bare spaces.
pub fn push_paths<'a>(text: &'a str, paths: &mut Vec<Cow<'a, str>>) {
    let mut run = 0..0;
    let mut words_in_run = 0;
    let mut position = 0;
    while let Some(word) = next_word(text, position) {
        position = word.span.end;
        let continues_run = words_in_run > 0
            && word.is_bare
            && !is_absolute(&word.path)
            && !has_build_extension(&text[run.clone()]);
        if continues_run {
            run.end = word.span.end;
            words_in_run += 1;
        } else {
            if words_in_run > 1 {
                paths.push(Cow::Borrowed(&text[run]));
            }
            run = word.span;
            words_in_run = usize::from(word.is_bare);
        }
        // A lone bar introduces make's order-only prerequisites.
        if !matches!(word.path.as_ref(), "" | "|") {
            paths.push(word.path);
        }
    }
    if words_in_run > 1 {
        paths.push(Cow::Borrowed(&text[run]));
    }
}

struct Word<'a> {
    path: Cow<'a, str>,
    span: Range<usize>,
    /// Neither quoted nor escaped, so its writer may not protect spaces at all.
    is_bare: bool,
}

fn next_word(text: &str, from: usize) -> Option<Word<'_>> {
    let start = from + text.as_bytes()[from..].iter().position(|&byte| !is_blank(byte))?;
    let rest = &text[start..];
    if let Some(path) = quoted(rest) {
        let span = start..start + path.len() + 2;
        return Some(Word { path: Cow::Borrowed(path), span, is_bare: false });
    }
    let word = &rest[..word_length(rest.as_bytes())];
    let path = unescape(word);
    Some(Word { is_bare: path.len() == word.len(), path, span: start..start + word.len() })
}

fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

fn quoted(text: &str) -> Option<&str> {
    let (path, rest) = text.strip_prefix('"')?.split_once('"')?;
    rest.bytes().next().is_none_or(is_blank).then_some(path)
}

/// A word ends at the first blank that follows an even number of backslashes.
fn word_length(bytes: &[u8]) -> usize {
    let mut from = 0;
    while let Some(offset) = memchr2(b' ', b'\t', &bytes[from..]) {
        let blank = from + offset;
        if bytes[..blank].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 0 {
            return blank;
        }
        from = blank + 1;
    }
    bytes.len()
}

/// Backslashes that escape nothing are Windows separators, and stay.
fn unescape(word: &str) -> Cow<'_, str> {
    let bytes = word.as_bytes();
    let mut path = String::new();
    let mut copied = 0;
    let mut from = 0;
    while let Some(offset) = memchr2(b'\\', b'$', &bytes[from..]) {
        let start = from + offset;
        let length = bytes[start..].iter().take_while(|&&byte| byte == bytes[start]).count();
        from = start + length;
        let dropped = match (bytes[start], bytes.get(from)) {
            (b'$', _) => length / 2,
            (_, Some(b' ' | b'\t')) => length.div_ceil(2),
            (_, Some(b'#' | b':')) => 1,
            _ => 0,
        };
        if dropped > 0 {
            path.push_str(&word[copied..from - dropped]);
            copied = from;
        }
    }
    if copied == 0 {
        return Cow::Borrowed(word);
    }
    path.push_str(&word[copied..]);
    Cow::Owned(path)
}
