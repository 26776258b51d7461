//! File coverage laid out for the hook, which looks up a few paths for many large builds and has no
//! time to parse them. It is a cache: a damaged or older file simply counts as missing.
//!
//! After the magic come three tables: the header as JSON, the files, and their bare names. A table
//! is a count, an end offset and a checksum for each row, and the text of its rows. Checking the
//! whole file would take longer than the hook may, so each row is checked when it is read.

use std::cell::Cell;
use std::hash::BuildHasher;

use serde::{Deserialize, Serialize};
use testsieve_core::build::{
    BuildFacts, Covers, FileCoverage, OUTSIDE_FILE, PROBED_HEADER, Seen, WatchLevel,
};
use testsieve_core::time::Micros;
use testsieve_core::{Change, FileList, path};

const MAGIC: &[u8] = b"testsieve packed coverage 2\n";
const SEEN: [Seen; 4] = [Seen::Compiler, Seen::Opened, Seen::Named, Seen::Perhaps];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub commit: Option<String>,
    /// From `commit` to the files that were built.
    pub uncommitted: Vec<Change>,
    pub built_at: Micros,
    #[serde(rename = "sight")]
    pub watch_level: WatchLevel,
}

impl Header {
    pub fn new(build: &BuildFacts, uncommitted: Vec<Change>) -> Self {
        Self {
            commit: build.commit.clone(),
            uncommitted,
            built_at: build.built_at,
            watch_level: build.watch_level,
        }
    }
}

pub fn pack(header: &Header, coverage: &FileCoverage, recipe: &FileList) -> Vec<u8> {
    let outside = recipe.iter().filter_map(|part| {
        [OUTSIDE_FILE, PROBED_HEADER].iter().find_map(|start| part.path.strip_prefix(start))
    });
    let mut names: Vec<&str> = coverage
        .iter()
        .map(|file| file.path.as_str())
        .chain(outside)
        .map(path::file_name)
        .collect();
    names.sort_unstable();
    names.dedup();
    let mut bytes = MAGIC.to_vec();
    write_table(
        &mut bytes,
        [serde_json::to_string(header).expect("a header is plain data")].iter(),
    );
    write_table(
        &mut bytes,
        coverage.iter().map(|file| format!("{}\0{}\0{}", file.path, file.role.seen as u8, file.id)),
    );
    write_table(&mut bytes, names.into_iter());
    bytes
}

fn checksum(index: usize, row: &[u8]) -> [u8; 4] {
    (foldhash::quality::FixedState::with_seed(index as u64).hash_one(row) as u32).to_le_bytes()
}

fn write_table(bytes: &mut Vec<u8>, rows: impl ExactSizeIterator<Item = impl AsRef<str>>) {
    bytes.extend((rows.len() as u32).to_le_bytes());
    let mut text: Vec<u8> = Vec::new();
    for (index, row) in rows.enumerate() {
        text.extend(row.as_ref().as_bytes());
        bytes.extend((text.len() as u32).to_le_bytes());
        bytes.extend(checksum(index, row.as_ref().as_bytes()));
    }
    bytes.extend(text);
}

struct Table<'a> {
    /// Each row's end and checksum.
    entries: &'a [[[u8; 4]; 2]],
    text: &'a [u8],
    met_damage: Cell<bool>,
}

fn number(bytes: [u8; 4]) -> usize {
    u32::from_le_bytes(bytes) as usize
}

impl<'a> Table<'a> {
    fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let count = number(*bytes.split_off(..4)?.first_chunk()?);
        let entries = bytes.split_off(..count.checked_mul(8)?)?.as_chunks().0.as_chunks().0;
        let text = bytes.split_off(..entries.last().map_or(0, |[end, _]| number(*end)))?;
        Some(Self { entries, text, met_damage: Cell::new(false) })
    }

    fn row(&self, index: usize) -> Option<&'a [u8]> {
        let [end, sum] = *self.entries.get(index)?;
        let start = index.checked_sub(1).map_or(0, |before| number(self.entries[before][0]));
        let row = self.text.get(start..number(end)).filter(|row| checksum(index, row) == sum);
        self.met_damage.update(|met| met || row.is_none());
        row
    }

    /// The rows that start with `prefix`.
    fn starting_with(&self, prefix: String) -> impl Iterator<Item = &'a str> {
        let (mut low, mut high) = (0, self.entries.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.row(middle).unwrap_or_default() < prefix.as_bytes() {
                low = middle + 1
            } else {
                high = middle
            }
        }
        let rows = (low..).map_while(move |index| {
            self.row(index).filter(|row| row.starts_with(prefix.as_bytes()))
        });
        rows.filter_map(|row| str::from_utf8(row).ok())
    }
}

pub struct Packed<'a> {
    pub header: Header,
    files: Table<'a>,
    names: Table<'a>,
}

impl<'a> Packed<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let mut rest = bytes.strip_prefix(MAGIC)?;
        let header = serde_json::from_slice(Table::take(&mut rest)?.row(0)?).ok()?;
        let (files, names) = (Table::take(&mut rest)?, Table::take(&mut rest)?);
        rest.is_empty().then_some(Self { header, files, names })
    }

    /// Whether some answer so far rested on a damaged row, and so may be wrong.
    pub fn met_damage(&self) -> bool {
        self.files.met_damage.get() || self.names.met_damage.get()
    }

    fn rows(&self, prefix: String) -> impl Iterator<Item = (&'a str, Seen, &'a str)> {
        self.files.starting_with(prefix).filter_map(|row| {
            let (path, rest) = row.split_once('\0')?;
            let (seen, id) = rest.split_once('\0')?;
            Some((path, *SEEN.get(seen.parse::<usize>().ok()?)?, id))
        })
    }

    pub fn id(&self, file: &str) -> Option<&'a str> {
        self.rows(format!("{file}\0")).next().map(|(_, _, id)| id)
    }

    /// Whether the build used, or looked for, a file of this name in any folder.
    pub fn knows_name(&self, name: &str) -> bool {
        self.names.starting_with(name.into()).next() == Some(name)
    }
}

impl Covers for Packed<'_> {
    fn seen(&self, file: &str) -> Option<Seen> {
        self.rows(format!("{file}\0")).next().map(|(_, seen, _)| seen)
    }

    fn files_below(&self, folder: &str) -> impl Iterator<Item = (&str, Seen)> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.rows(prefix).map(|(path, seen, _)| (path, seen))
    }
}
