//! The output of `ninja -t deps`: a heading for each target, then its unescaped paths.

use std::borrow::Cow;

use crate::text::{self, lines, numbered_lines};
use crate::{Cause, Depfile, Format, ParseError, Rule};

pub fn recognises(text: &str) -> bool {
    lines(text).next().and_then(parse_heading).is_some()
}

/// Parses the output of `ninja -t deps`, which is empty for a build without a dependency log.
///
/// A target of which Ninja has no record becomes a stale rule without prerequisites.
pub fn parse_ninja_deps(text: &str) -> Result<Depfile<'_>, ParseError> {
    let text = text::without_bom(text);
    let has_undecodable_bytes = text::check(text)?;
    let mut rules = Vec::new();
    let mut lines = numbered_lines(text);
    while let Some((number, line)) = lines.next() {
        if line.is_empty() || line.starts_with("ninja: Entering directory") {
            continue;
        }
        let (mut rule, count) =
            parse_heading(line).ok_or(ParseError::new(number, Cause::NotNinjaDeps))?;
        for last_read in (number..).take(count) {
            let path = lines.next().and_then(|(_, line)| line.strip_prefix("    "));
            let path = path.ok_or(ParseError::new(last_read, Cause::CutOff))?;
            rule.prerequisites.push(Cow::Borrowed(path));
        }
        rules.push(rule);
    }
    if !rules.is_empty() && !text.ends_with('\n') {
        return Err(ParseError::new(numbered_lines(text).count(), Cause::CutOff));
    }
    if has_undecodable_bytes {
        text::reject_undecodable_paths(text, &rules)?;
    }
    Ok(Depfile { format: Format::NinjaLog, rules })
}

/// Reads `main.o: #deps 2, deps mtime 1 (VALID)` as a rule and the number of paths that follow.
fn parse_heading(line: &str) -> Option<(Rule<'_>, usize)> {
    let rule =
        |target, stale| Rule { targets: vec![Cow::Borrowed(target)], stale, ..Rule::default() };
    if let Some(target) = line.strip_suffix(": deps not found") {
        return Some((rule(target, true), 0));
    }
    let stale = line.ends_with("(STALE)");
    if !stale && !line.ends_with("(VALID)") {
        return None;
    }
    let (target, details) = line.rsplit_once(": #deps ")?;
    Some((rule(target, stale), details.split_once(',')?.0.parse().ok()?))
}
