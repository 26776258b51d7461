//! Whether one file is only another encoding of a second.
//!
//! Names cannot tell: `fw.bin` may be `fw.elf` with a bootloader or a file system joined to it.

use super::elf::Layout;

/// Whether `derived` puts nothing on a target but `original`, or parts of it, and padding.
pub fn is_made_from(derived: &[u8], original: &[u8]) -> bool {
    if derived == original {
        return !derived.is_empty();
    }
    let mut rest = payload(derived);
    let whole;
    let mut parts = match Layout::of(original) {
        Some(layout) => layout.sections,
        None => {
            whole = payload(original);
            vec![whole.as_slice()]
        }
    };
    // A short section could also be found inside a long one.
    parts.sort_by_key(|part| std::cmp::Reverse(part.len()));
    let mut found_any = false;
    for part in parts.into_iter().filter(|part| !is_padding(part)) {
        if let Some(at) = memchr::memmem::find(&rest, part) {
            rest[at..at + part.len()].fill(0);
            found_any = true;
        }
    }
    found_any && is_padding(&rest)
}

fn is_padding(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, 0x00 | 0xff))
}

/// The bytes that a file loads, without its framing.
fn payload(file: &[u8]) -> Vec<u8> {
    let of_elf = Layout::of(file).map(|layout| layout.sections.concat());
    of_elf.or_else(|| of_uf2(file)).or_else(|| of_records(file)).unwrap_or_else(|| file.into())
}

fn of_uf2(file: &[u8]) -> Option<Vec<u8>> {
    fn of_block(block: &[u8]) -> Option<&[u8]> {
        let size = u32::from_le_bytes(*block.strip_prefix(b"UF2\n")?.get(12..)?.first_chunk()?);
        block.get(32..)?.get(..size as usize)
    }
    Some(file.chunks(512).map(of_block).collect::<Option<Vec<_>>>()?.concat())
}

/// Intel HEX and Motorola S-records.
fn of_records(file: &[u8]) -> Option<Vec<u8>> {
    let mut payload = Vec::new();
    for line in str::from_utf8(file).ok()?.split_whitespace() {
        let (digits, header_size) = match line.as_bytes() {
            [b':', ..] if line.get(7..9)? == "00" => (&line[1..], 4),
            [b'S', kind @ b'1'..=b'3', ..] => (&line[2..], usize::from(kind - b'0') + 2),
            [b':', ..] | [b'S', b'0'..=b'9', ..] => continue,
            _ => return None,
        };
        let byte = |at: usize| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
        let record: Vec<u8> = (0..digits.len()).step_by(2).map(byte).collect::<Option<_>>()?;
        let (_checksum, fields) = record.split_last()?;
        payload.extend(fields.get(header_size..)?);
    }
    Some(payload)
}
