//! The `.dep` that Keil µVision writes for a whole target. Paths start at the project's folder.
//!
//! ```text
//! Dependencies for Project 'lamp', Target 'red': (DO NOT MODIFY !)
//! F (..\src\main.c)(0x5F3A1B2C)(-c --cpu Cortex-M3 -o .\objects\main.o)
//! I (..\src\board.h)(0x5F3A1B00)
//! ```

use std::borrow::Cow;

use crate::names::{is_linkable, is_source};
use crate::text::numbered_lines;
use crate::{Cause, ParseError, Rule};

pub fn recognises(text: &str) -> bool {
    text.starts_with("Dependencies for Project '")
}

pub fn parse(text: &str) -> Result<Vec<Rule<'_>>, ParseError> {
    let mut rules: Vec<Rule> = Vec::new();
    let mut options_go_on = false;
    for (number, line) in numbered_lines(text).skip(1) {
        let error = |cause| ParseError::new(number, cause);
        let options = match (line.split_at_checked(3), rules.last_mut()) {
            (Some(("F (", rest)), _) if !options_go_on => {
                let (file, rest) = dated(rest).ok_or(error(Cause::NotKeil))?;
                rules.push(Rule { prerequisites: vec![file.into()], ..Rule::default() });
                rest.strip_prefix('(').ok_or(error(Cause::NotKeil))?
            }
            (Some(("I (", rest)), Some(rule)) if !options_go_on => {
                rule.prerequisites.push(dated(rest).ok_or(error(Cause::NotKeil))?.0.into());
                continue;
            }
            // Options are set apart by carriage returns, which some tools turn into line ends.
            _ if options_go_on && !line.contains(")(0x") => line,
            // The compiler's version and folder come before the first file.
            (_, None) if !line.starts_with("I (") => continue,
            _ if line.is_empty() => continue,
            _ => return Err(error(Cause::NotKeil)),
        };
        options_go_on = !options.ends_with(')');
        if let Some(rule) = rules.last_mut() {
            rule.targets.extend(object(options.strip_suffix(')').unwrap_or(options)));
        }
    }
    if options_go_on || !text.ends_with('\n') {
        return Err(ParseError::new(numbered_lines(text).count(), Cause::CutOff));
    }
    // The project's tree also holds headers, notes and debugger scripts, which no step reads.
    rules.retain(|rule| match &rule.prerequisites[..] {
        [file] => !rule.targets.is_empty() || is_source(file) || is_linkable(file),
        _ => true,
    });
    if rules.is_empty() {
        return Err(ParseError::new(1, Cause::NoPrerequisites));
    }
    Ok(rules)
}

/// Splits `main.c)(0x5F3A1B2C)` from what follows. The path may hold parentheses of its own.
fn dated(text: &str) -> Option<(&str, &str)> {
    let (path, rest) = text.split_once(")(0x")?;
    Some((path, rest.split_once(')')?.1))
}

/// µVision writes it in lower case, so it gets the backslashes that mark a path as Windows's.
fn object(options: &str) -> Option<Cow<'_, str>> {
    let starts_word = |at: &usize| *at == 0 || options[..*at].ends_with([' ', '\r']);
    let at = options.rmatch_indices("-o ").map(|(at, _)| at).find(starts_word)?;
    let rest = options[at + 3..].trim_start();
    let path = match rest.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"')?.0,
        None => rest.split([' ', '\r']).next().filter(|path| !path.is_empty())?,
    };
    Some(if path.contains('/') { path.replace('/', "\\").into() } else { path.into() })
}
