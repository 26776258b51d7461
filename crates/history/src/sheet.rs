//! A table as programs and spreadsheets save it.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord};

const MOST_BYTES: u64 = 1 << 30;
const MOST_ROWS_ABOVE_HEADER: usize = 30;
const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Sheet {
    pub path: PathBuf,
    pub text: String,
}

pub struct Header {
    pub separator: u8,
    pub cells: StringRecord,
    /// The offset of the row below it.
    pub end: usize,
}

pub struct Row<'a> {
    pub cells: &'a StringRecord,
    /// Its place in the text, for [`Sheet::error`].
    pub at: usize,
    is_padded: bool,
}

/// Unpacks a file whose name ends in `.gz`.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    let is_packed = path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("gz"));
    Ok(if is_packed { Box::new(flate2::read::MultiGzDecoder::new(file)) } else { Box::new(file) })
}

impl Sheet {
    pub fn open(path: &Path) -> Result<Self> {
        let (name, mut bytes) = (path.display(), Vec::new());
        let too_large = || anyhow!("{name} holds more than 1 GiB; split it");
        ensure!(path.metadata().map_or(0, |file| file.len()) <= MOST_BYTES, too_large());
        let read = open(path)?.take(MOST_BYTES + 1).read_to_end(&mut bytes);
        ensure!(
            read.with_context(|| format!("cannot read {name}"))? as u64 <= MOST_BYTES,
            too_large()
        );
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
        let sheet = Self { path: path.into(), text: text.into_owned() };
        let damage = if is_damaged { sheet.text.find('\u{fffd}') } else { sheet.text.find('\0') };
        match damage {
            Some(at) => Err(sheet.error(at, "this is not UTF-8 text; save it again as UTF-8")),
            None => Ok(sheet),
        }
    }

    /// Names the file, and the line of the first text from the offset `at`.
    pub fn error(&self, at: usize, message: impl Display) -> Error {
        let (before, after) = self.text.as_bytes().split_at(at.min(self.text.len()));
        let ends = after.iter().take_while(|byte| matches!(byte, b'\r' | b'\n'));
        let count = |end| before.iter().chain(ends.clone()).filter(|byte| **byte == end).count();
        anyhow!("{}:{}: {message}", self.path.display(), 1 + count(b'\n').max(count(b'\r')))
    }

    /// The first row near the top that `fits`, under any separator.
    pub fn header(&self, fits: impl Fn(&Header) -> bool) -> Option<Header> {
        let find = |separator| {
            let (mut reader, mut cells) = (self.reader(separator, 0), StringRecord::new());
            for _ in 0..=MOST_ROWS_ABOVE_HEADER {
                reader.read_record(&mut cells).ok().filter(|found| *found)?;
                let end = reader.position().byte() as usize;
                let header = Header { separator, cells: cells.clone(), end };
                if fits(&header) {
                    return Some(header);
                }
            }
            None
        };
        SEPARATORS.into_iter().filter_map(find).min_by_key(|header| header.end)
    }

    /// Visits the rows below the header, but for empty ones and repeats of the header.
    pub fn rows(&self, header: &Header, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let (mut reader, mut cells) =
            (self.reader(header.separator, header.end), StringRecord::new());
        let is_padded = header.cells.iter().any(|cell| cell.trim() != cell);
        let is_blank = |cell: &str| cell.trim().is_empty();
        loop {
            let at = header.end + reader.position().byte() as usize;
            if !reader.read_record(&mut cells).map_err(|error| self.error(at, error))? {
                return Ok(());
            }
            if !cells.iter().skip(header.cells.len()).all(is_blank) {
                let (found, expected) = (cells.len(), header.cells.len());
                let advice = "put a cell that holds the separator in double quotes";
                bail!(self.error(at, format!("{found} cells under {expected} columns; {advice}")));
            }
            if !cells.iter().all(is_blank) && cells != header.cells {
                visit(&Row { cells: &cells, at, is_padded })
                    .map_err(|error| self.error(at, error))?;
            }
        }
    }

    fn reader(&self, separator: u8, from: usize) -> csv::Reader<&[u8]> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true);
        builder.from_reader(&self.text.as_bytes()[from..])
    }
}

impl Header {
    /// The column with the first of these names that there is. Only letters and digits count.
    pub fn column(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.columns(name).next())
    }

    /// Like [`Self::column`], but two columns of that name are an error.
    pub fn only_column(&self, sheet: &Sheet, names: &[&str]) -> Result<Option<usize>> {
        let name = names.iter().find(|name| self.columns(name).next().is_some());
        match name.and_then(|name| self.columns(name).nth(1)) {
            Some(second) => {
                let at = self.cells.position().map_or(0, |position| position.byte() as usize);
                Err(sheet.error(at, format!("two columns are called `{}`", &self.cells[second])))
            }
            None => Ok(self.column(names)),
        }
    }

    fn columns(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(move |column| {
            let letters = self.cells[*column].chars().filter(|letter| letter.is_alphanumeric());
            letters.flat_map(char::to_lowercase).eq(name.chars())
        })
    }
}

impl Row<'_> {
    /// Without the space around it; empty if there is no such column.
    pub fn value(&self, column: Option<usize>) -> &str {
        self.cell(column).trim()
    }

    /// Exactly as written, unless the header shows that the file pads its cells.
    pub fn name(&self, column: Option<usize>) -> &str {
        unguarded(if self.is_padded { self.value(column) } else { self.cell(column) })
    }

    fn cell(&self, column: Option<usize>) -> &str {
        column.and_then(|column| self.cells.get(column)).unwrap_or_default()
    }
}

/// Puts an apostrophe before what a spreadsheet would run as a formula. Import takes it off again.
pub fn guarded(name: &str) -> Cow<'_, str> {
    if is_formula(name) { format!("'{name}").into() } else { name.into() }
}

pub fn unguarded(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|name| is_formula(name)).unwrap_or(cell)
}

/// Looks past apostrophes, so that a name which seems guarded already comes back as it was.
fn is_formula(name: &str) -> bool {
    name.trim_start_matches(['\'', ' ']).starts_with(['=', '+', '-', '@', '\t', '\r', '\n'])
}
