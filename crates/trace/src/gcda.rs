//! The framing of `.gcda` and `.gcno` files. gcov takes a file that is cut off for one whose
//! last functions never ran, so that is checked here.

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

/// Also a digest of the counts, without the summary of the whole program.
pub fn counts(bytes: &[u8]) -> Result<(Shape, blake3::Hash), &'static str> {
    let (mut words, stamp) = Words::open(bytes, b"gcda")?;
    let mut digest = blake3::Hasher::new();
    let (mut functions, mut awaits_counts) = (0, false);
    while let Some((tag, body)) = words.record()? {
        match tag {
            FUNCTION if awaits_counts => return Err(CUT_OFF),
            // A record is empty if the linker chose another object's copy.
            FUNCTION => (functions, awaits_counts) = (functions + 1, !body.is_empty()),
            ARC_COUNTS if awaits_counts => awaits_counts = false,
            _ if SUMMARIES.contains(&tag) => continue,
            _ if awaits_counts || tag == ARC_COUNTS => return Err(CUT_OFF),
            _ => {}
        }
        digest.update(&tag.to_le_bytes()).update(&body.len().to_le_bytes()).update(body);
    }
    if awaits_counts { Err(CUT_OFF) } else { Ok((Shape { stamp, functions }, digest.finalize())) }
}

pub fn notes(bytes: &[u8]) -> Result<Shape, &'static str> {
    let (mut words, stamp) = Words::open(bytes, b"gcno")?;
    let folder_length = words.next()?;
    words.take(folder_length)?;
    let _has_unexecuted_blocks = words.next()?;
    let mut functions = 0;
    while let Some((tag, _)) = words.record()? {
        functions += usize::from(tag == FUNCTION);
    }
    Ok(Shape { stamp, functions })
}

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

    fn record(&mut self) -> Result<Option<(u32, &'a [u8])>, &'static str> {
        if self.rest.iter().all(|byte| *byte == 0) {
            return Ok(None);
        }
        let (tag, length) = (self.next()?, self.next()?);
        if tag == 0 {
            return Err(CUT_OFF);
        }
        // A negative length stands for that many zeros.
        Ok(Some((tag, self.take(if length.cast_signed() < 0 { 0 } else { length })?)))
    }
}
