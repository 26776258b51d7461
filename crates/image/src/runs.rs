//! What a raw, Intel HEX, S-record or UF2 file writes, and where.

/// Bytes, and the address that they are loaded at.
pub type Run = (u64, Vec<u8>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Raw,
    Records,
    /// With the flags and the family of its blocks.
    Uf2(u32, u32),
}

pub struct Runs {
    pub format: Format,
    pub runs: Vec<Run>,
    pub entry: Option<u64>,
}

impl Runs {
    /// A file that is not wholly in one of the other formats is raw.
    pub fn of(file: &[u8]) -> Self {
        let raw = || Self { format: Format::Raw, runs: vec![(0, file.into())], entry: None };
        Self::of_uf2(file).or_else(|| Self::of_records(file)).unwrap_or_else(raw)
    }

    fn add(&mut self, address: u64, data: &[u8]) {
        match self.runs.last_mut() {
            Some((start, run)) if *start + run.len() as u64 == address => run.extend(data),
            _ => self.runs.push((address, data.into())),
        }
    }

    fn of_uf2(file: &[u8]) -> Option<Self> {
        let word =
            |block: &[u8], at: usize| Some(u32::from_le_bytes(*block.get(at..)?.first_chunk()?));
        let format = |block: &[u8]| Some(Format::Uf2(word(block, 8)?, word(block, 28)?));
        let mut all = Self { format: format(file)?, runs: Vec::new(), entry: None };
        for block in file.chunks(512) {
            let (data, rest) = block.get(32..508)?.split_at_checked(word(block, 16)? as usize)?;
            let is_plain = block.starts_with(b"UF2\n") && rest.iter().all(|byte| *byte == 0);
            (is_plain && format(block)? == all.format).then_some(())?;
            all.add(word(block, 12)?.into(), data);
        }
        Some(all)
    }

    fn of_records(file: &[u8]) -> Option<Self> {
        let number = |bytes: &[u8]| bytes.iter().fold(0, |all, byte| all << 8 | u64::from(*byte));
        let (mut all, mut base) =
            (Self { format: Format::Records, runs: Vec::new(), entry: None }, 0);
        for line in str::from_utf8(file).ok()?.split_ascii_whitespace() {
            if let Some(digits) = line.strip_prefix(':') {
                match checked(digits, 0)?[..] {
                    [_, high, low, 0, ref data @ ..] => all.add(base + number(&[high, low]), data),
                    [0, _, _, 1] => {}
                    [2, _, _, 2, high, low] => base = number(&[high, low]) << 4,
                    [2, _, _, 4, high, low] => base = number(&[high, low]) << 16,
                    [4, _, _, 3, a, b, c, d] => {
                        all.entry = Some((number(&[a, b]) << 4) + number(&[c, d]))
                    }
                    [4, _, _, 5, a, b, c, d] => all.entry = Some(number(&[a, b, c, d])),
                    _ => return None,
                }
            } else {
                let (kind, digits) = line.strip_prefix('S')?.split_at_checked(1)?;
                let [_, ref body @ ..] = checked(digits, 0xff)?[..] else { return None };
                match kind.parse().ok()? {
                    0 | 5 | 6 => {}
                    width @ 1..=3 => all.add(number(body.get(..=width)?), &body[width + 1..]),
                    7..=9 if body.len() <= 4 => all.entry = Some(number(body)),
                    _ => return None,
                }
            }
        }
        (!all.runs.is_empty()).then_some(all)
    }
}

/// A record's bytes without its checksum, if they add up to `sum` with it.
fn checked(digits: &str, sum: u8) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    let mut bytes: Vec<u8> = (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?;
    (bytes.iter().fold(0, |all: u8, byte| all.wrapping_add(*byte)) == sum).then_some(())?;
    bytes.pop().map(|_| bytes)
}
