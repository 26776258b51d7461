//! Parsers for the dependency files that toolchains write.
//!
//! Paths come back unescaped and otherwise as written. This crate never looks at the file system,
//! so where a line has two readings it returns the paths of both, and the caller drops those that
//! do not exist. A file that may have lost paths is an error, never a shorter list.

mod error;
mod iar;
mod kbuild;
mod keil;
mod linker;
mod make;
mod msvc;
mod names;
mod ninja;
mod ninja_log;
mod path_list;
mod rustc;
mod text;
mod words;

use std::borrow::Cow;

pub use error::{Cause, ParseError};
pub use names::has_depfile_name;
pub use ninja::parse_ninja_deps;
pub use ninja_log::parse_ninja_log;

/// The syntax that a file was read as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Make rules: GCC, Clang, GNU as, lld, armclang, armcc, TI, and IAR's `=m` and `=n`.
    Make,
    /// GNU ld's `--dependency-file`.
    Linker,
    /// The `.cmd` files of Linux, U-Boot and other users of Kbuild.
    Kbuild,
    /// rustc's `--emit=dep-info`, and Cargo's summary of it.
    Rustc,
    /// One path a line, as from IAR's plain `--dependencies`.
    PathList,
    /// A log with the notes of MSVC's `/showIncludes`. It may name a source without its folder.
    MsvcShowIncludes,
    /// MSVC's `/sourceDependencies`.
    MsvcJson,
    /// The output of `ninja -t deps`, or the `.ninja_deps` behind it.
    NinjaLog,
    /// IAR Embedded Workbench's `.dep`, of a whole project. `$PROJ_DIR$` comes back as `.`.
    IarProject,
    /// Keil µVision's `.dep`, of a whole target.
    KeilProject,
}

/// The files that one build step read, and those it made from them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rule<'a> {
    /// Empty in formats that name no output.
    pub targets: Vec<Cow<'a, str>>,
    /// May hold repeats, and paths that are only a possible reading of a line.
    pub prerequisites: Vec<Cow<'a, str>>,
    /// Ninja's or IAR's verdict that the list no longer describes the target.
    pub stale: bool,
    /// Which of an IAR project's configurations it belongs to. Zero in other formats.
    pub configuration: usize,
}

/// A parsed dependency file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Depfile<'a> {
    pub format: Format,
    /// Rules with the same targets are merged, and the empty rules of `-MP` are left out.
    pub rules: Vec<Rule<'a>>,
}

/// Parses a dependency file in any supported format. `file_name` may include folders.
pub fn parse<'a>(file_name: &str, text: &'a str) -> Result<Depfile<'a>, ParseError> {
    let text = text::without_bom(text);
    let has_undecodable_bytes = text::check(text)?;
    let depfile = parse_any_format(file_name, text)?;
    if has_undecodable_bytes {
        text::reject_undecodable_paths(text, &depfile.rules)?;
    }
    Ok(depfile)
}

fn parse_any_format<'a>(file_name: &str, text: &'a str) -> Result<Depfile<'a>, ParseError> {
    let depfile = |format, rules| Depfile { format, rules };
    match text.trim() {
        "" => return Err(ParseError::new(1, Cause::Empty)),
        // Automake's placeholder for a source that has not been compiled.
        "# dummy" => return Ok(depfile(Format::Make, Vec::new())),
        _ => {}
    }
    if keil::recognises(text) {
        return Ok(depfile(Format::KeilProject, keil::parse(text)?));
    }
    if iar::recognises(text) {
        return Ok(depfile(Format::IarProject, iar::parse(text)?));
    }
    if kbuild::recognises(file_name, text) {
        return Ok(depfile(Format::Kbuild, kbuild::parse(text)?));
    }
    if msvc::is_json(text) {
        return Ok(depfile(Format::MsvcJson, vec![msvc::parse_json(text)?]));
    }
    if ninja::recognises(text) {
        return parse_ninja_deps(text);
    }
    if let Some(rule) = linker::parse(text) {
        return Ok(depfile(Format::Linker, vec![rule]));
    }
    if rustc::recognises(text) {
        return Ok(depfile(Format::Rustc, rustc::parse(text)?));
    }
    make::parse(text).map(|rules| depfile(Format::Make, rules)).or_else(|error| {
        // A damaged rule can resemble a log, and read as a shorter list.
        if make::opens_a_continued_rule(text) {
            return Err(error);
        }
        msvc::parse_show_includes(text)
            .map(|rule| depfile(Format::MsvcShowIncludes, vec![rule]))
            .or_else(|| path_list::parse(text).map(|rule| depfile(Format::PathList, vec![rule])))
            .ok_or(error)
    })
}
