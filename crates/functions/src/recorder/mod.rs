//! Fetches what our C file has noted on a Cortex-M, and leaves it as a trace of the shipped image.

mod bits;
mod gdb;
mod mirror;

use std::fmt::Write;
use std::fs;
use std::path::Path;

use testsieve_image::code::Code;

use crate::attribute::WAS_RESET;
use crate::{Error, Result};
use bits::{Bits, HEADER_BYTES};
use gdb::Halted;

pub const SOURCE: &str = include_str!("../../c/testsieve_record.c");
const RECORD: &str = "testsieve_record";
const IS_SET_UP: u32 = 0x5453_6976;
/// A vector table, whose addresses move with nearly every change.
const QUICK_CHECK_BYTES: usize = 256;

/// The target behind the GDB `server` runs `recording`, which may be `shipped` itself.
pub fn dump(server: &str, recording: &Path, shipped: &Path, folder: &Path) -> Result<()> {
    let load = |path: &Path| {
        let bytes = fs::read(path).map_err(|cause| Error::at(path, cause))?;
        Code::parse(&bytes)
            .filter(Code::is_arm)
            .ok_or_else(|| Error::at(path, "no ELF file for Arm"))
    };
    let (code, shipped) = (load(recording)?, load(shipped)?);
    let lacking =
        "it has no record; compile with -pg, and link `testsieve coverage recorder`'s file";
    let record = code.variable(RECORD).ok_or_else(|| Error::at(recording, lacking))?;
    let length = (record.range.end - record.range.start) as usize;
    let mut mark = blake3::Hasher::new();
    code.in_flash().for_each(|(_, bytes)| _ = mark.update(bytes));
    let header = [&IS_SET_UP.to_le_bytes(), &mark.finalize().as_bytes()[..4]].concat();

    let mut bits = Bits::new(&code, length).ok_or_else(|| Error::at(recording, lacking))?;
    let mut fetch = || -> std::io::Result<_> {
        let mut target = Halted::connect(server)?;
        let content = target.read(record.range.start, length)?;
        let is_fresh = content[..HEADER_BYTES] != header;
        for (address, bytes) in code.in_flash() {
            let bytes = if is_fresh { bytes } else { &bytes[..bytes.len().min(QUICK_CHECK_BYTES)] };
            if target.read(address, bytes.len())? != bytes {
                let cause = format!("the target runs another image than {}", recording.display());
                return Err(std::io::Error::other(cause));
            }
        }
        if content[..4] != header[..4] {
            return Err(std::io::Error::other("the firmware has not started"));
        }
        // What is running now goes on in the next stretch, perhaps without being entered again.
        let next = bits.with_only(&target.whereabouts()?);
        target.write(record.range.start, &[&header[..], &next].concat())?;
        bits.load(&content[HEADER_BYTES..]);
        Ok(is_fresh)
    };
    let is_fresh = fetch().map_err(|cause| Error(format!("the GDB server {server}: {cause}")))?;

    let may_be_wiped = record.section.contains("bss");
    let mut list = String::new();
    for address in mirror::executed(&bits, &shipped, is_fresh, may_be_wiped) {
        let _ = writeln!(list, "{address:#010x}");
    }
    let write = |name, text| fs::write(folder.join(name), text).map_err(|it| Error::at(folder, it));
    write("recorded.txt", list)?;
    if is_fresh { write(WAS_RESET, String::new()) } else { Ok(()) }
}
