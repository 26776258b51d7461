//! Coverage reports, recognised by their content.

mod cobertura;
pub mod json;
mod lcov;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use flate2::read::MultiGzDecoder;

use crate::load::Input;
use crate::{Error, Result};

const MOST_BYTES: u64 = 1 << 30;
const TOO_LARGE: &str = "a coverage file may hold at most 1 GiB";
const HEAD_BYTES: u64 = 4096;

#[derive(Debug, Default)]
pub struct Report {
    pub test: Option<String>,
    /// The folders from which relative paths may start.
    pub bases: Vec<String>,
    pub files: Vec<SourceFile>,
}

#[derive(Debug, Default)]
pub struct SourceFile {
    pub path: String,
    pub functions: Vec<Counted>,
    /// The lines whose count is not zero.
    pub lines_run: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Counted {
    pub name: String,
    pub first_line: Option<u32>,
    pub last_line: Option<u32>,
    /// `None` if the report gives no count.
    pub ran: Option<bool>,
}

impl Report {
    pub fn shows_execution(&self) -> bool {
        self.functions().any(|function| function.ran == Some(true))
    }

    fn functions(&self) -> impl Iterator<Item = &Counted> {
        self.files.iter().flat_map(|file| &file.functions)
    }
}

/// Gives nothing for an unrelated file that merely lies in a folder.
pub fn read(input: &Input) -> Result<Vec<Report>> {
    let failed = |cause: String| Error::at(&input.path, cause);
    let content = content(&input.path).map_err(|cause| failed(cause.to_string()))?;
    let parsed = match content.as_deref().map(str::trim_start) {
        Some(text) if text.starts_with('{') => json::parse(text.as_bytes()),
        Some(text) if text.starts_with('<') => cobertura::parse(text),
        Some(text) => lcov::parse(text).map(Some),
        None => Ok(None),
    };
    let has_extension = |list: &[&str]| list.iter().any(|one| input.has_extension(one));
    let must_be_coverage = input.within.is_none()
        || has_extension(&["info", "lcov"])
        || input.path.to_string_lossy().ends_with(".json.gz")
        || (content.is_none() && has_extension(&["json", "xml"]) && !is_json_list(&input.path));
    match parsed.map_err(failed)? {
        Some(reports) if reports.iter().all(|report| report.files.is_empty()) => Ok(Vec::new()),
        Some(reports) if reports.iter().any(|report| report.functions().next().is_some()) => {
            Ok(reports)
        }
        Some(_) => Err(failed(
            "the report lists lines but no functions; write lcov or gcov JSON instead".into(),
        )),
        None if must_be_coverage => Err(failed(
            "this is not lcov, Cobertura, or the JSON of gcov, gcovr or llvm-cov export".into(),
        )),
        None => Ok(Vec::new()),
    }
}

/// Such as `compile_commands.json`.
fn is_json_list(path: &Path) -> bool {
    let mut first = [0];
    File::open(path).and_then(|mut file| file.read_exact(&mut first)).is_ok() && first == *b"["
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let failed = |cause| Error::at(path, cause);
    if path.metadata().map_err(failed)?.len() > MOST_BYTES {
        return Err(Error::at(path, TOO_LARGE));
    }
    std::fs::read(path).map_err(failed)
}

/// The unpacked text, if it begins as a report could.
fn content(path: &Path) -> std::io::Result<Option<String>> {
    let mut magic = Vec::new();
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    file.by_ref().take(2).read_to_end(&mut magic)?;
    let whole = magic.chain(file);
    let mut reader: Box<dyn Read> = match magic[..] {
        [0x1f, 0x8b] => Box::new(MultiGzDecoder::new(whole)),
        _ => Box::new(whole),
    };
    let mut bytes = Vec::new();
    reader.by_ref().take(HEAD_BYTES).read_to_end(&mut bytes)?;
    let head = decode(bytes.clone());
    if !head.trim_start().starts_with(['{', '<']) && !lcov::begins(&head) {
        return Ok(None);
    }
    if size > MOST_BYTES || {
        reader.take(MOST_BYTES).read_to_end(&mut bytes)?;
        bytes.len() as u64 > MOST_BYTES
    } {
        return Err(std::io::Error::other(TOO_LARGE));
    }
    Ok(Some(decode(bytes)))
}

/// PowerShell redirects output as UTF-16.
fn decode(mut bytes: Vec<u8>) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&rest.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    match &bytes[..] {
        [0xff, 0xfe, rest @ ..] => return wide(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => return wide(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, ..] => drop(bytes.drain(..3)),
        _ => {}
    }
    String::from_utf8(bytes).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into())
}

/// Counts can be negative, or beyond any integer, after a reset in mid-function.
fn is_not_zero(count: &str) -> Result<bool, String> {
    let count: f64 = count.trim().parse().map_err(|_| format!("{count:.40} is not a count"))?;
    Ok(count != 0.0)
}

fn line_number(text: &str) -> Result<u32, String> {
    text.trim().parse().map_err(|_| format!("{text:.40} is not a line number"))
}

/// LLVM puts the file's name before that of a static function.
fn without_file(name: &str) -> &str {
    match name.rsplit_once([':', ';']) {
        Some((file, function)) if !file.ends_with(':') && file.contains('.') => {
            if function.contains([' ', '(', ')', '>', ']']) { name } else { function }
        }
        _ => name,
    }
}
