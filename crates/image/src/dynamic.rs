//! The shared libraries that a file asks for. Read through segments, as the loader does.

use object::elf;

use crate::elf::Elf;
use crate::lossy;

const END: u64 = 0;
const NEEDED: u64 = 1;
const STRING_TABLE: u64 = 5;
const RPATH: u64 = 15;
const RUNPATH: u64 = 29;

#[derive(Default)]
pub struct Libraries {
    pub needed: Vec<String>,
    pub search_path: Vec<String>,
}

pub fn libraries(file: &Elf) -> Libraries {
    read_libraries(file).unwrap_or_default()
}

fn read_libraries(file: &Elf) -> Option<Libraries> {
    let table = file.segments.iter().find(|segment| segment.kind == elf::PT_DYNAMIC)?;
    let word = file.word_size();
    let entries = file.bytes[table.range.clone()]
        .chunks_exact(2 * word)
        .map(|entry| (file.number(&entry[..word]), file.number(&entry[word..])))
        .take_while(|&(tag, _)| tag != END);
    let (_, address) = entries.clone().find(|&(tag, _)| tag == STRING_TABLE)?;
    let strings = loaded_from(file, address)?;
    let mut libraries = Libraries::default();
    for (tag, value) in entries {
        match tag {
            NEEDED => libraries.needed.push(lossy(file.string(strings, value)?)),
            RPATH | RUNPATH => {
                let folders = file.string(strings, value)?.split(|&byte| byte == b':');
                libraries.search_path.extend(folders.filter(|name| !name.is_empty()).map(lossy));
            }
            _ => {}
        }
    }
    Some(libraries)
}

/// The bytes from `address` to the end of the segment that holds it.
fn loaded_from<'a>(file: &Elf<'a>, address: u64) -> Option<&'a [u8]> {
    file.segments.iter().filter(|segment| segment.kind == elf::PT_LOAD).find_map(|segment| {
        let offset = usize::try_from(address.checked_sub(segment.virtual_address)?).ok()?;
        file.bytes[segment.range.clone()].get(offset..).filter(|rest| !rest.is_empty())
    })
}
