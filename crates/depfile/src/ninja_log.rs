//! Ninja's binary log, `.ninja_deps`. `ninja -t deps` prints it only with a build.ninja, and IAR
//! Embedded Workbench leaves none.
//!
//! After the signature and a version come records, each behind its size. One kind gives the next
//! number to a path. The other holds a target's number, its time, and the numbers of its inputs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::{Cause, Depfile, Format, ParseError, Rule};

const SIGNATURE: &[u8] = b"# ninjadeps\n";
const IS_LIST: u32 = 1 << 31;

/// Parses the content of a `.ninja_deps`. An error's `line` is the number of the record.
///
/// Ninja forgets a target only now and then, so some may no longer be part of the build.
pub fn parse_ninja_log(bytes: &[u8]) -> Result<Depfile<'_>, ParseError> {
    let header = bytes.strip_prefix(SIGNATURE).and_then(first_number);
    let (time_size, mut rest) = match header {
        Some((3, rest)) => (4, rest),
        Some((4, rest)) => (8, rest),
        _ => return Err(ParseError::new(1, Cause::NotNinjaLog)),
    };
    let mut paths: Vec<&str> = Vec::new();
    // A later list of a target replaces the earlier.
    let mut rules = BTreeMap::new();
    let mut number = 0;
    while !rest.is_empty() {
        number += 1;
        let error = |cause| ParseError::new(number, cause);
        let (size, after) = first_number(rest).ok_or(error(Cause::CutOff))?;
        let record;
        (record, rest) =
            after.split_at_checked((size & !IS_LIST) as usize).ok_or(error(Cause::CutOff))?;
        if size & IS_LIST == 0 {
            let path = path(record, paths.len()).ok_or(error(Cause::NotNinjaLog))?;
            paths.push(str::from_utf8(path).map_err(|_| error(Cause::UndecodablePath))?);
        } else {
            let (target, rule) =
                list(record, time_size, &paths).ok_or(error(Cause::NotNinjaLog))?;
            rules.insert(target, rule);
        }
    }
    Ok(Depfile { format: Format::NinjaLog, rules: rules.into_values().collect() })
}

fn first_number(bytes: &[u8]) -> Option<(u32, &[u8])> {
    bytes.split_first_chunk().map(|(number, rest)| (u32::from_le_bytes(*number), rest))
}

/// It is padded with zeros, and followed by the complement of its number.
fn path(record: &[u8], expected: usize) -> Option<&[u8]> {
    let (padded, check) = record.split_last_chunk()?;
    let length = padded.iter().rposition(|byte| *byte != 0)? + 1;
    (!u32::from_le_bytes(*check) as usize == expected).then(|| &padded[..length])
}

fn list<'a>(record: &[u8], time_size: usize, paths: &[&'a str]) -> Option<(u32, Rule<'a>)> {
    let named = |number: u32| paths.get(number as usize).copied().map(Cow::Borrowed);
    let (target, rest) = first_number(record)?;
    let (inputs, []) = rest.get(time_size..)?.as_chunks() else { return None };
    let inputs = inputs.iter().map(|number| named(u32::from_le_bytes(*number)));
    let prerequisites = inputs.collect::<Option<_>>()?;
    Some((target, Rule { targets: vec![named(target)?], prerequisites, ..Rule::default() }))
}
