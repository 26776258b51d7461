//! Whether one file is only another encoding of a second.
//!
//! Names cannot tell: `fw.bin` may be `fw.elf` with a bootloader or a file system joined to it.

use testsieve_image::Runs;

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
    of_elf.unwrap_or_else(|| Runs::of(file).runs.into_iter().flat_map(|(_, run)| run).collect())
}
