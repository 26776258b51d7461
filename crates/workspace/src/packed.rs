//! File coverage laid out for the hook, which looks up a few paths for many large builds and has no
//! time to parse them. It is a cache: a damaged or older file simply counts as missing.
//!
//! It is one sorted table, cut into blocks that are read and checked only when a look-up needs them.
//! After the magic come the length of the top block, that block, and the others. The top block has
//! the header as JSON, and then each other block's end and first row. A block has a checksum, the
//! number of its rows, the end of each, and their bytes.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use testsieve_core::build::{
    BuildFacts, Covers, FileCoverage, OUTSIDE_FILE, PROBED_HEADER, Seen, WatchLevel,
};
use testsieve_core::time::Micros;
use testsieve_core::{Change, FileList, path};

const MAGIC: &[u8] = b"testsieve packed coverage 3\n";
const ROWS_IN_A_BLOCK: usize = 128;
/// Each row starts with one of these.
const FILE: char = 'f';
const NAME: char = 'n';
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
    let files =
        coverage.iter().map(|it| format!("{FILE}{}\0{}\0{}", it.path, it.role.seen as u8, it.id));
    let rows = Vec::from_iter(files.chain(names.into_iter().map(|name| format!("{NAME}{name}"))));
    let mut top = vec![serde_json::to_vec(header).expect("a header is plain data")];
    let mut blocks = Vec::new();
    for (index, rows) in rows.chunks(ROWS_IN_A_BLOCK).enumerate() {
        blocks.extend(Block::write(index + 1, rows));
        let key = rows[0].split('\0').next().unwrap_or_default();
        top.push([&word(blocks.len())[..], key.as_bytes()].concat());
    }
    let top = Block::write(0, &top);
    [MAGIC, &word(top.len()), &top, &blocks].concat()
}

fn word(number: usize) -> [u8; 4] {
    (number as u32).to_le_bytes()
}

fn number_at(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

struct Block {
    bytes: Vec<u8>,
    count: usize,
}

impl Block {
    fn checksum(index: usize, bytes: &[u8]) -> [u8; 4] {
        word(foldhash::quality::FixedState::with_seed(index as u64).hash_one(bytes) as usize)
    }

    fn write(index: usize, rows: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let (mut bytes, mut end) = (word(rows.len()).to_vec(), 0);
        for row in rows {
            end += row.as_ref().len();
            bytes.extend(word(end));
        }
        rows.iter().for_each(|row| bytes.extend_from_slice(row.as_ref()));
        [&Self::checksum(index, &bytes)[..], &bytes].concat()
    }

    fn read(index: usize, bytes: Vec<u8>) -> Option<Self> {
        let (sum, rest) = bytes.split_first_chunk()?;
        let count = number_at(rest, 0).filter(|count| *count < rest.len() / 4)?;
        (*sum == Self::checksum(index, rest)).then_some(Self { bytes, count })
    }

    /// Empty if there is no such row.
    fn row(&self, index: usize) -> &[u8] {
        let end_of =
            |rows: usize| if rows == 0 { Some(0) } else { number_at(&self.bytes, 4 + 4 * rows) };
        let range = end_of(index).zip(end_of(index + 1)).filter(|_| index < self.count);
        let text = &self.bytes[8 + 4 * self.count..];
        range.and_then(|(start, end)| text.get(start..end)).unwrap_or_default()
    }

    /// The first of these rows for which `is_before` does not hold.
    fn search(&self, mut rows: Range<usize>, is_before: impl Fn(&[u8]) -> bool) -> usize {
        while !rows.is_empty() {
            let middle = rows.start.midpoint(rows.end);
            rows =
                if is_before(self.row(middle)) { middle + 1..rows.end } else { rows.start..middle };
        }
        rows.start
    }
}

enum Source {
    Bytes(Vec<u8>),
    /// Opened for each block, since there may be more products than a process can have open files.
    File(PathBuf),
}

impl Source {
    fn read(&self, range: Range<usize>) -> Option<Vec<u8>> {
        match self {
            Self::Bytes(bytes) => bytes.get(range).map(<[u8]>::to_vec),
            Self::File(path) => {
                let (mut file, mut bytes) = (File::open(path).ok()?, vec![0; range.len()]);
                file.seek(SeekFrom::Start(range.start as u64)).ok()?;
                file.read_exact(&mut bytes).ok().map(|()| bytes)
            }
        }
    }
}

pub struct Packed {
    pub header: Header,
    source: Source,
    /// Where the blocks after the top one lie.
    rest: Range<usize>,
    top: Block,
    /// By their rows in the top block.
    blocks: Vec<OnceCell<Option<Block>>>,
    met_damage: Cell<bool>,
}

impl Packed {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        Self::of(Source::Bytes(bytes.into()), bytes.len())
    }

    pub fn open(file: PathBuf) -> Option<Self> {
        let length = file.metadata().ok()?.len().try_into().ok()?;
        Self::of(Source::File(file), length)
    }

    fn of(source: Source, length: usize) -> Option<Self> {
        let start = MAGIC.len() + 4;
        let end = start + number_at(source.read(0..start)?.strip_prefix(MAGIC)?, 0)?;
        let top = Block::read(0, source.read(start..Some(end).filter(|end| *end <= length)?)?)?;
        let header = serde_json::from_slice(top.row(0)).ok()?;
        let blocks = Vec::from_iter((0..top.count).map(|_| OnceCell::new()));
        let packed =
            Self { header, source, rest: end..length, top, blocks, met_damage: false.into() };
        (packed.end_of(packed.top.count - 1)? == length).then_some(packed)
    }

    fn end_of(&self, block: usize) -> Option<usize> {
        let offset = if block == 0 { 0 } else { number_at(self.top.row(block), 0)? };
        Some(self.rest.start + offset).filter(|end| *end <= self.rest.end)
    }

    fn block(&self, index: usize) -> Option<&Block> {
        let read =
            || Block::read(index, self.source.read(self.end_of(index - 1)?..self.end_of(index)?)?);
        let block = self.blocks.get(index)?.get_or_init(read).as_ref();
        self.met_damage.update(|met| met || block.is_none());
        block
    }

    /// The rows of this kind that begin with the pieces of `start`.
    fn starting_with(&self, kind: char, start: &[&str]) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = String::from_iter([kind]) + &start.concat();
        let is_before = |row: &[u8]| row < prefix.as_bytes();
        let later =
            self.top.search(1..self.top.count, |row| is_before(row.get(4..).unwrap_or_default()));
        let first = later.max(2) - 1;
        let mut passed =
            self.block(first).map_or(0, |block| block.search(0..block.count, is_before));
        let blocks = (first..).map_while(|index| self.block(index));
        let rows = blocks.flat_map(move |block| {
            (std::mem::take(&mut passed)..block.count).map(|row| block.row(row))
        });
        let rows = rows.take_while(move |row| row.starts_with(prefix.as_bytes()));
        rows.filter_map(|row| str::from_utf8(&row[1..]).ok())
    }

    /// Whether some answer so far rested on a damaged block, and so may be wrong.
    pub fn met_damage(&self) -> bool {
        self.met_damage.get()
    }

    fn files(&self, start: &[&str]) -> impl Iterator<Item = (&str, Seen, &str)> + use<'_> {
        self.starting_with(FILE, start).filter_map(|row| {
            let (path, rest) = row.split_once('\0')?;
            let (seen, id) = rest.split_once('\0')?;
            Some((path, *SEEN.get(seen.parse::<usize>().ok()?)?, id))
        })
    }

    pub fn id(&self, file: &str) -> Option<&str> {
        self.files(&[file, "\0"]).next().map(|(_, _, id)| id)
    }

    /// Whether the build used, or looked for, a file of this name in any folder.
    pub fn knows_name(&self, name: &str) -> bool {
        self.starting_with(NAME, &[name]).next() == Some(name)
    }
}

impl Covers for Packed {
    fn seen(&self, file: &str) -> Option<Seen> {
        self.files(&[file, "\0"]).next().map(|(_, seen, _)| seen)
    }

    fn files_below(&self, folder: &str) -> impl Iterator<Item = (&str, Seen)> {
        let slash = if folder.is_empty() { "" } else { "/" };
        self.files(&[folder, slash]).map(|(path, seen, _)| (path, seen))
    }
}
