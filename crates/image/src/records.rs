//! Intel HEX, S-record and UF2 files: the bytes that they load, and where in the file those stand.

use std::collections::BTreeSet;
use std::ops::Range;

const UF2_BLOCK: usize = 512;
const UF2_DATA: Range<usize> = 32..508;
const UF2_START: &[u8] = b"UF2\n\x57\x51\x5d\x9e";
const UF2_END: &[u8] = b"\x30\x6f\xb1\x0a";

/// Bytes, and the address that they are loaded at.
pub type Run = (u64, Vec<u8>);

#[derive(Default)]
pub struct Records {
    /// With what else a loader acts on, such as UF2's family.
    pub format: BTreeSet<String>,
    pub runs: Vec<Run>,
    pub start_addresses: Vec<u64>,
    /// Some checksum, length or count is wrong, or a record is of an unknown kind.
    pub is_irregular: bool,
    pieces: Vec<Piece>,
}

/// The data of one record.
struct Piece {
    run: usize,
    within: Range<usize>,
    /// In the file.
    start: usize,
    /// Hexadecimal digits and then a checksum, as opposed to plain bytes.
    is_text: bool,
}

impl Records {
    /// `None` for other formats.
    pub fn parse(file: &[u8]) -> Option<Self> {
        let mut records = Self::default();
        if file.starts_with(UF2_START) { records.read_uf2(file) } else { records.read_text(file) }?;
        (!records.runs.is_empty()).then_some(records)
    }

    /// Writes changed runs back. A checksum stays as right or as wrong as it was.
    pub fn write_into(&self, file: &mut [u8]) {
        let is_lower_case = file.iter().any(u8::is_ascii_lowercase);
        for piece in &self.pieces {
            let data = &self.runs[piece.run].1[piece.within.clone()];
            if !piece.is_text {
                file[piece.start..][..data.len()].copy_from_slice(data);
                continue;
            }
            let digits = &mut file[piece.start..][..2 * data.len() + 2];
            let Some(old) = from_hex(digits).filter(|old| !old.starts_with(data)) else { continue };
            let checksum = sum(&old).wrapping_sub(sum(data));
            for (pair, byte) in digits.chunks_mut(2).zip(data.iter().chain([&checksum])) {
                let text =
                    if is_lower_case { format!("{byte:02x}") } else { format!("{byte:02X}") };
                pair.copy_from_slice(text.as_bytes());
            }
        }
    }

    fn add(&mut self, address: u64, data: &[u8], start: usize, is_text: bool) {
        if self.runs.last().is_none_or(|(first, run)| first + run.len() as u64 != address) {
            self.runs.push((address, Vec::new()));
        }
        let run = self.runs.len() - 1;
        let bytes = &mut self.runs[run].1;
        let within = bytes.len()..bytes.len() + data.len();
        bytes.extend(data);
        self.pieces.push(Piece { run, within, start, is_text });
    }

    fn read_uf2(&mut self, file: &[u8]) -> Option<()> {
        for (index, block) in file.chunks(UF2_BLOCK).enumerate() {
            (block.starts_with(UF2_START) && block.get(UF2_DATA.end..)? == UF2_END).then_some(())?;
            let [flags, address, size, number, count, family] = [8, 12, 16, 20, 24, 28]
                .map(|at| u32::from_le_bytes(std::array::from_fn(|byte| block[at + byte])));
            let (data, rest) = block[UF2_DATA].split_at_checked(size as usize)?;
            self.is_irregular |= (number as usize, count as usize)
                != (index, file.len() / UF2_BLOCK)
                || rest.iter().any(|byte| *byte != 0);
            if index == 0 {
                self.format.insert(format!("blocks of {size}"));
            }
            self.format.insert(format!("UF2 {flags:x} {family:x}"));
            self.add(address.into(), data, index * UF2_BLOCK + UF2_DATA.start, false);
        }
        Some(())
    }

    fn read_text(&mut self, file: &[u8]) -> Option<()> {
        let text = file.strip_prefix(b"\xef\xbb\xbf").unwrap_or(file);
        matches!(text.trim_ascii_start(), [b':' | b'S', ..]).then_some(())?;
        let (mut end, mut base, mut has_ended) = (file.len() - text.len(), 0, false);
        for line in text.split(u8::is_ascii_whitespace) {
            let start = end;
            end += line.len() + 1;
            if line.is_empty() {
                continue;
            }
            self.is_irregular |= has_ended;
            has_ended = match line {
                [b':', digits @ ..] => self.read_intel(&from_hex(digits)?, start + 1, &mut base),
                [b'S', kind, digits @ ..] => {
                    self.read_motorola(*kind, &from_hex(digits)?, start + 2)
                }
                _ => None,
            }?;
        }
        self.is_irregular |= !has_ended;
        Some(())
    }

    /// Returns whether it is the last record.
    fn read_intel(&mut self, record: &[u8], start: usize, base: &mut u64) -> Option<bool> {
        let [length, high, low, kind, ref data @ .., _] = *record else { return None };
        self.note("Intel HEX", usize::from(length) == data.len() && sum(record) == 0);
        match (kind, data) {
            (0, _) => self.add(*base + number(&[high, low]), data, start + 8, true),
            (1, []) => return Some(true),
            (2 | 4, [_, _]) => *base = number(data) << if kind == 2 { 4 } else { 16 },
            (3, [_, _, _, _]) => {
                self.start_addresses.push((number(&data[..2]) << 4) + number(&data[2..]))
            }
            (5, [_, _, _, _]) => self.start_addresses.push(number(data)),
            _ => self.is_irregular = true,
        }
        Some(false)
    }

    /// Returns whether it is the last record.
    fn read_motorola(&mut self, kind: u8, record: &[u8], start: usize) -> Option<bool> {
        let [length, ref body @ .., _] = *record else { return None };
        self.note("S-records", usize::from(length) == body.len() + 1 && sum(record) == 0xff);
        match kind {
            b'0' | b'5' | b'6' => {}
            b'1'..=b'3' => {
                let (address, data) = body.split_at_checked(usize::from(kind - b'0') + 1)?;
                self.add(number(address), data, start + 2 + 2 * address.len(), true);
            }
            b'7'..=b'9' if body.len() <= 4 => self.start_addresses.push(number(body)),
            _ => self.is_irregular = true,
        }
        Some(matches!(kind, b'7'..=b'9'))
    }

    fn note(&mut self, format: &str, is_regular: bool) {
        self.is_irregular |= !is_regular;
        if !self.format.contains(format) {
            self.format.insert(format.into());
        }
    }
}

fn sum(bytes: &[u8]) -> u8 {
    bytes.iter().fold(0, |sum, byte| sum.wrapping_add(*byte))
}

fn number(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, byte| number << 8 | u64::from(*byte))
}

fn from_hex(digits: &[u8]) -> Option<Vec<u8>> {
    let value = |digit: &u8| char::from(*digit).to_digit(16).map(|value| value as u8);
    digits.chunks(2).map(|pair| Some(value(&pair[0])? << 4 | value(pair.get(1)?)?)).collect()
}
