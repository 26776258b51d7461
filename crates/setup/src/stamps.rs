//! Tells stamps that can be masked from other differences between two builds of one tree.
//!
//! Whatever is masked can change unnoticed, so only what looks like a stamp and nothing else is
//! proposed, and only if that makes the two files equal.

use super::elf::{Layout, Symbol};
use super::some_of;

const LONGEST_TEXT_STAMP: usize = 256;
const LONGEST_NUMBER: usize = 8;
const LONGEST_HASH: usize = 32;
const LONGEST_STAMP_FILE: usize = 1024;

const PIN: &str = "pin the stamp: give it a fixed value in builds for testing";

#[derive(Debug, PartialEq, Eq)]
pub enum Masking {
    /// Each symbol's name, and its two values for people to judge.
    Mask(Vec<(String, String)>),
    Unmaskable {
        cause: String,
        fix: String,
    },
}

fn unmaskable(cause: String, alternative: &str) -> Masking {
    Masking::Unmaskable { cause, fix: format!("{PIN}{alternative}") }
}

/// `unstamped` are the files without the stamps that need no configuration. `are_equal_without`
/// says whether they get one fingerprint once these symbols are masked too.
pub fn judge(
    [first, second]: [&[u8]; 2],
    unstamped: [&[u8]; 2],
    configured: &[String],
    are_equal_without: impl Fn(&[String]) -> bool,
) -> Masking {
    let (Some(first), Some(mut second)) = (Layout::of(first), Layout::of(second)) else {
        let cause = "it is a raw image or data, which has no symbols to mask".into();
        return unmaskable(cause, "; or list the ELF that it is made from in `artifacts` instead");
    };
    if let [Some(one), Some(other)] = unstamped.map(Layout::of) {
        let are_equal = one.symbols.iter().zip(&other.symbols).map(|(a, b)| a.content == b.content);
        let pairs = first.symbols.iter().zip(&mut second.symbols).zip(are_equal);
        pairs.filter(|(_, are_equal)| *are_equal).for_each(|((a, b), _)| b.content = a.content);
    }
    let pairs = || first.symbols.iter().zip(&second.symbols);
    let names = |test: &dyn Fn(&Symbol, &Symbol) -> bool| -> Vec<&str> {
        pairs().filter(|(one, other)| test(one, other)).map(|(one, _)| one.name).collect()
    };
    if first.symbols.len() != second.symbols.len() || pairs().any(|(a, b)| a.name != b.name) {
        return unmaskable("the two builds have different symbols".into(), "");
    }
    let resized = names(&|one, other| one.size != other.size);
    if !resized.is_empty() {
        let cause = format!("the length of {} varies, which moves what follows", some_of(resized));
        return unmaskable(
            cause,
            "; or keep it in an array of fixed size, or keep the objects and build without -flto",
        );
    }
    let own_variable = "; or keep it alone in a named array of fixed size";
    if pairs().any(|(one, other)| one.address != other.address) {
        let cause = "symbols moved: an unnamed string varies in length, or the link order varies";
        return unmaskable(cause.into(), own_variable);
    }
    let code = names(&|one, other| one.is_code && one.content != other.content);
    if !code.is_empty() {
        let cause = format!("the code of {} differs, and code is never masked", some_of(code));
        return unmaskable(cause, "; or read it from a `const volatile` variable");
    }
    let differing: Vec<_> = pairs()
        .filter(|(one, other)| one.content != other.content)
        .filter(|(one, _)| !configured.iter().any(|stamp| is_called(one.name, stamp)))
        .collect();
    let mixed =
        differing.iter().filter(|(one, other)| !is_only_a_stamp(one.content, other.content));
    let mixed: Vec<&str> = mixed.map(|(one, _)| one.name).collect();
    if !mixed.is_empty() {
        let cause = format!(
            "{} holds more than a stamp, as a table or compressed data does; masking would hide the rest",
            some_of(mixed)
        );
        return unmaskable(cause, own_variable);
    }
    let versioned =
        differing.iter().filter(|(one, other)| share_a_version(one.content, other.content));
    let versioned: Vec<&str> = versioned.map(|(one, _)| one.name).collect();
    if !versioned.is_empty() {
        let cause =
            format!("{} also holds a version, which masking would hide", some_of(versioned));
        return unmaskable(cause, own_variable);
    }
    let stamps: Vec<String> = differing.iter().map(|(one, _)| one.name.into()).collect();
    let namesakes = names(&|one, other| {
        one.content == other.content && stamps.iter().any(|stamp| is_called(one.name, stamp))
    });
    if !namesakes.is_empty() {
        let cause = format!("a stamp shares its name with another symbol, {}", some_of(namesakes));
        return unmaskable(cause, "; or give it a name of its own");
    }
    if stamps.is_empty() || !are_equal_without(&stamps) {
        let besides = if stamps.is_empty() {
            String::new()
        } else {
            format!("besides {}, ", some_of(&stamps))
        };
        let cause = if first.symbols.is_empty() {
            "it is stripped, so nothing in it has a name; an unstripped ELF could be masked".into()
        } else {
            format!("{besides}bytes outside every symbol differ, such as an unnamed string")
        };
        return unmaskable(cause, own_variable);
    }
    let described = differing.iter().map(|(one, other)| {
        (one.name.into(), format!("{}, then {}", shown(one.content), shown(other.content)))
    });
    Masking::Mask(described.collect())
}

/// Compilers add dotted parts to the names of statics.
fn is_called(symbol: &str, name: &str) -> bool {
    symbol == name || symbol.split('.').any(|part| part == name)
}

fn as_text(content: &[u8]) -> Option<&str> {
    let text = str::from_utf8(content).ok()?.trim_end_matches('\0');
    (!text.contains(|c: char| c.is_control() && !c.is_whitespace())).then_some(text)
}

/// A short line of text, one number, or a hash, which changes throughout.
fn is_only_a_stamp(one: &[u8], other: &[u8]) -> bool {
    let is_line = |content| as_text(content).is_some_and(|text| !text.trim().contains('\n'));
    let differing = one.iter().zip(other).filter(|(a, b)| a != b).count();
    one.len() <= LONGEST_NUMBER
        || (one.len() <= LONGEST_TEXT_STAMP && is_line(one) && is_line(other))
        || (one.len() <= LONGEST_HASH && differing * 4 >= one.len() * 3)
}

/// Such as `1.2`, but not the start of an address or of a time with a fraction.
fn share_a_version(one: &[u8], other: &[u8]) -> bool {
    let version = super::regex(r"(?:^|[^\d.:])(\d{1,4}(?:\.\d{1,4}){1,2})(?:$|[^\d.])");
    let Some((one, other)) = as_text(one).zip(as_text(other)) else { return false };
    version.captures_iter(one).any(|found| other.contains(&found[1]))
}

fn shown(content: &[u8]) -> String {
    let hex = || content.iter().map(|byte| format!("{byte:02x}")).collect();
    as_text(content).map_or_else(hex, |text| format!("{text:?}"))
}

/// Whether a generated file is short text, like a version header. A longer one has real content.
pub fn is_stamp_file(contents: [&[u8]; 2]) -> bool {
    contents.iter().all(|content| {
        (1..=LONGEST_STAMP_FILE).contains(&content.len()) && as_text(content).is_some()
    })
}
