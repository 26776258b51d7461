//! What gcov's JSON does not tell about `.gcda` and `.gcno` files. It shows zeros for functions
//! that a cut-off file lacks, and for one that resumed after a reset and ran only inlined lines.

use foldhash::HashMap;

const FUNCTION: u32 = 0x0100_0000;
const ARC_COUNTS: u32 = 0x01a1_0000;
const SUMMARIES: [u32; 2] = [0xa100_0000, 0xa300_0000];
const CUT_OFF: &str = "the file is cut off or damaged";

/// What a `.gcda` file shares with its `.gcno` file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    /// Differs between compilations.
    pub stamp: u32,
    pub functions: usize,
}

/// A `.gcda` file.
pub struct Counts {
    pub shape: Shape,
    /// The id of each function that has counters here, and whether any is not zero.
    pub ran: Vec<(u32, bool)>,
    /// How many processes have added their counts.
    pub runs: u32,
    /// Of the counts, without the summary of the whole program.
    pub digest: blake3::Hash,
}

/// A `.gcno` file.
pub struct Notes {
    pub shape: Shape,
    /// By function id.
    pub names: HashMap<u32, String>,
}

pub fn counts(bytes: &[u8]) -> Result<Counts, &'static str> {
    let (mut words, stamp) = Words::open(bytes, b"gcda")?;
    let mut digest = blake3::Hasher::new();
    let (mut functions, mut ran, mut awaiting_counts) = (0, Vec::new(), None);
    let mut runs = 0;
    while let Some((tag, mut body)) = words.record()? {
        if SUMMARIES.contains(&tag) {
            runs = body.next().unwrap_or(0);
            continue;
        }
        digest.update(&tag.to_le_bytes()).update(&body.rest.len().to_le_bytes()).update(body.rest);
        match (tag, awaiting_counts.take()) {
            (ARC_COUNTS, Some(id)) => ran.push((id, body.rest.iter().any(|byte| *byte != 0))),
            (ARC_COUNTS, None) | (_, Some(_)) => return Err(CUT_OFF),
            (FUNCTION, None) => {
                functions += 1;
                // The record is empty if the linker chose another object's copy.
                awaiting_counts = body.next().ok();
            }
            _ => {}
        }
    }
    match awaiting_counts {
        Some(_) => Err(CUT_OFF),
        None => {
            Ok(Counts { shape: Shape { stamp, functions }, ran, runs, digest: digest.finalize() })
        }
    }
}

pub fn notes(bytes: &[u8]) -> Result<Notes, &'static str> {
    let (mut words, stamp) = Words::open(bytes, b"gcno")?;
    let (_folder, _has_unexecuted_blocks) = (words.string()?, words.next()?);
    let (mut functions, mut names) = (0, HashMap::default());
    while let Some((tag, mut body)) = words.record()? {
        if tag == FUNCTION {
            let (id, _line_checksum, _flow_checksum) = (body.next()?, body.next()?, body.next()?);
            names.insert(id, body.string()?);
            functions += 1;
        }
    }
    Ok(Notes { shape: Shape { stamp, functions }, names })
}

#[derive(Clone, Copy)]
struct Words<'a> {
    rest: &'a [u8],
    is_big_endian: bool,
    /// Lengths count words up to GCC 11, and bytes since.
    length_unit: usize,
}

impl<'a> Words<'a> {
    fn open(bytes: &'a [u8], magic: &[u8; 4]) -> Result<(Self, u32), &'static str> {
        let mut words =
            Self { rest: bytes, is_big_endian: bytes.starts_with(magic), length_unit: 4 };
        if words.next()? != u32::from_be_bytes(*magic) {
            return Err("this is not a file of gcov's");
        }
        let major = match words.next()?.to_be_bytes() {
            [tens @ b'A'..=b'Z', ones @ b'0'..=b'9', ..] => {
                u32::from(tens - b'A') * 10 + u32::from(ones - b'0')
            }
            _ => 0,
        };
        if major < 9 {
            return Err("this comes from clang's --coverage or from GCC before 9, which gcov's \
                        JSON does not cover; with clang, use -fprofile-instr-generate \
                        -fcoverage-mapping");
        }
        let stamp = words.next()?;
        if major >= 12 {
            let _checksum = words.next()?;
            words.length_unit = 1;
        }
        Ok((words, stamp))
    }

    fn next(&mut self) -> Result<u32, &'static str> {
        let (word, rest) = self.rest.split_first_chunk().ok_or(CUT_OFF)?;
        self.rest = rest;
        Ok(if self.is_big_endian { u32::from_be_bytes(*word) } else { u32::from_le_bytes(*word) })
    }

    fn take(&mut self, length: u32) -> Result<&'a [u8], &'static str> {
        let length = (length as usize).saturating_mul(self.length_unit);
        self.rest.split_off(..length).ok_or(CUT_OFF)
    }

    fn string(&mut self) -> Result<String, &'static str> {
        let length = self.next()?;
        Ok(String::from_utf8_lossy(self.take(length)?).trim_end_matches('\0').into())
    }

    fn record(&mut self) -> Result<Option<(u32, Self)>, &'static str> {
        if self.rest.iter().all(|byte| *byte == 0) {
            return Ok(None);
        }
        let (tag, length) = (self.next()?, self.next()?);
        if tag == 0 {
            return Err(CUT_OFF);
        }
        // A negative length stands for that many zeros.
        let rest = self.take(if length.cast_signed() < 0 { 0 } else { length })?;
        Ok(Some((tag, Self { rest, ..*self })))
    }
}
