//! The little that testsieve reads from C and assembly text. Nothing here runs a preprocessor.

/// A file that a source names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mention<'a> {
    pub name: &'a str,
    /// An `#include` inside `#if`, which the compiler may have passed over with good reason.
    pub conditional: bool,
}

/// The files of `#include`, `__has_include`, `#embed`, `.include` and `.incbin`.
pub fn mentions(text: &str) -> Vec<Mention<'_>> {
    let mut found = Vec::new();
    let (mut depth, mut guard_depth, mut directives) = (0_usize, 0, 0);
    for at in memchr::memchr_iter(b'#', text.as_bytes()) {
        let before = text[..at].trim_end_matches([' ', '\t', '\u{feff}']);
        if !before.is_empty() && !before.ends_with(['\n', '\r']) {
            continue;
        }
        let line_end = memchr::memchr2(b'\n', b'\r', &text.as_bytes()[at..])
            .map_or(text.len(), |end| at + end);
        let directive = text[at + 1..line_end].trim_start();
        directives += 1;
        if directive.starts_with("if") {
            guard_depth += usize::from(directives == 1 && directive.starts_with("ifndef"));
            depth += 1;
        } else if directive.starts_with("endif") {
            depth = depth.saturating_sub(1);
            guard_depth = guard_depth.min(depth);
        } else if directive.starts_with("include") || directive.starts_with("embed") {
            found.extend(
                first_name(directive)
                    .map(|name| Mention { name, conditional: depth > guard_depth }),
            );
        }
    }
    // No dependency file of GCC's lists these, whether they took effect or not.
    let unlisted = probed_headers(text)
        .chain(arguments_of(".incbin", text))
        .chain(arguments_of(".include", text));
    found.extend(unlisted.map(|name| Mention { name, conditional: false }));
    found
}

/// The headers that `__has_include` looks for.
pub fn probed_headers(text: &str) -> impl Iterator<Item = &str> {
    arguments_of("__has_include", text)
}

fn arguments_of<'a>(keyword: &'static str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let uses = memchr::memmem::find_iter(text.as_bytes(), keyword)
        .map(move |at| &text[at + keyword.len()..]);
    let arguments = uses.map(|rest| rest.trim_start_matches([' ', '\t', '(', '\\']));
    arguments.filter(|rest| rest.starts_with(['"', '<'])).filter_map(first_name)
}

fn first_name(text: &str) -> Option<&str> {
    let rest = &text[text.find(['"', '<'])? + 1..];
    // Stopping at `<` keeps a line of many unclosed names from being searched many times.
    let (name, after) = rest.split_at(rest.find(['"', '<', '>', '\n', '\r'])?);
    Some(name.trim_end_matches('\\')).filter(|name| !name.is_empty() && !after.starts_with('<'))
}

/// Whether two versions of a C or C++ file differ in comments and blank space alone.
pub fn differ_only_in_comments(old: &[u8], new: &[u8]) -> bool {
    matches!((without_comments(old), without_comments(new)), (Some(old), Some(new)) if old == new)
}

/// Whether two versions of a C or C++ file differ only inside the bodies of functions.
pub fn differ_only_in_bodies(old: &[u8], new: &[u8]) -> bool {
    matches!((without_bodies(old), without_bodies(new)), (Some(old), Some(new)) if old == new)
}

/// Directives in a body stay, since they reach beyond it. `None` if braces do not pair up.
fn without_bodies(text: &[u8]) -> Option<Vec<u8>> {
    let code = without_comments(text)?;
    let (mut kept, mut at, mut depth, mut initialises) = (Vec::new(), 0, 0_usize, false);
    while let Some(&byte) = code.get(at) {
        let rest = &code[at..];
        let length = match byte {
            b'"' | b'\'' => literal_length(rest),
            _ if byte.is_ascii_alphanumeric() => word_length(rest),
            b'#' => memchr::memchr_iter(b'\n', rest)
                .find(|end| rest[end - 1] != b'\\')
                .map_or(rest.len(), |end| end + 1),
            _ => 1,
        };
        match byte {
            b'{' if depth > 0 || (!initialises && kept.trim_ascii_end().ends_with(b")")) => {
                depth += 1
            }
            b'}' if depth > 0 => depth -= 1,
            b'=' | b';' if depth == 0 => initialises = byte == b'=',
            _ => {}
        }
        if depth == 0 || byte == b'#' {
            kept.extend_from_slice(&rest[..length]);
        }
        at += length;
    }
    (depth == 0).then_some(kept)
}

/// `None` for text with raw strings or continued comments, which this scan would misread.
pub fn without_comments(text: &[u8]) -> Option<Vec<u8>> {
    let text = with_line_feeds(text);
    let mut code: Vec<u8> = Vec::with_capacity(text.len());
    let mut at = 0;
    while let Some(&byte) = text.get(at) {
        let rest = &text[at..];
        let (length, gap) = match (byte, rest.get(1)) {
            (b'"', _) if code.ends_with(b"R") => return None,
            (b'/', Some(b'\\')) => return None,
            (b'/', Some(b'*')) => {
                let comment = &rest[..memchr::memmem::find(&rest[2..], b"*/")? + 4];
                let may_end_sooner = memchr::memmem::find(comment, b"\\\n/").is_some();
                ((!may_end_sooner).then_some(comment.len())?, Some(b' '))
            }
            (b'/', Some(b'/')) => {
                let line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
                ((!line.trim_ascii_end().ends_with(b"\\")).then_some(line.len())?, Some(b' '))
            }
            (b'"' | b'\'', _) => (literal_length(rest), None),
            _ if byte.is_ascii_alphanumeric() => (word_length(rest), None),
            (b'\n', _) => (1, Some(b'\n')),
            _ => (1, byte.is_ascii_whitespace().then_some(b' ')),
        };
        match (gap, code.last_mut()) {
            (None, _) => code.extend_from_slice(&rest[..length]),
            (Some(gap), Some(last @ b' ')) => *last = gap,
            (Some(_), None | Some(b'\n')) => {}
            (Some(gap), Some(_)) => code.push(gap),
        }
        at += length;
    }
    code.truncate(code.trim_ascii_end().len());
    Some(code)
}

/// Compilers end a line at CRLF, and at CR alone.
fn with_line_feeds(text: &[u8]) -> Vec<u8> {
    let kept = (0..text.len()).filter(|at| !text[*at..].starts_with(b"\r\n"));
    kept.map(|at| if text[at] == b'\r' { b'\n' } else { text[at] }).collect()
}

/// In a number such as `1'000`, an apostrophe starts no literal.
fn word_length(text: &[u8]) -> usize {
    let is_part = |at: &usize| match text[*at..] {
        [b'\'', next, ..] => text[0].is_ascii_digit() && next.is_ascii_alphanumeric(),
        _ => text[*at].is_ascii_alphanumeric() || text[*at] == b'_',
    };
    (0..text.len()).take_while(is_part).count()
}

fn literal_length(text: &[u8]) -> usize {
    let mut at = 1;
    while text.get(at).is_some_and(|byte| *byte != text[0] && *byte != b'\n') {
        at += 1 + usize::from(text[at] == b'\\');
    }
    text.len().min(at + 1)
}

/// Whether a string literal may hold a NUL, and so go on after it.
pub fn has_inner_nul(text: &[u8]) -> bool {
    let spells_nul = |text: &[u8]| {
        memchr::memchr_iter(b'\\', text).any(|at| {
            let (digits, radix) = match &text[at + 1..] {
                [b'x', digits @ ..] => (digits, 16),
                digits => (&digits[..digits.len().min(3)], 8),
            };
            let mut digits = digits.iter().map_while(|digit| char::from(*digit).to_digit(radix));
            let is_character = at > 0 && text[at - 1] == b'\'';
            digits.next() == Some(0) && digits.all(|digit| digit == 0) && !is_character
        })
    };
    spells_nul(text) && without_comments(text).is_none_or(|code| spells_nul(&code))
}
