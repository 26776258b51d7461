//! `ar` archives. Dates, owners, modes and the symbol index do not count.

use std::collections::{BTreeSet, HashSet};
use std::io::{Read, Seek};

use object::ReadCache;
use object::read::archive::{ArchiveFile, ArchiveOffset};

use crate::budget::Budget;
use crate::digest::Digest;
use crate::{Image, Kind, fingerprint_member, lossy};

const THIN_MAGIC: &[u8] = b"!<thin>\n";
const HEADER_SIZE: usize = 60;

pub struct Member<'a> {
    pub name: &'a [u8],
    /// Empty in a thin archive.
    pub content: &'a [u8],
}

/// `None` for other formats and for damaged archives.
pub fn members(bytes: &[u8]) -> Option<Vec<Member<'_>>> {
    let budget = Budget::for_file(bytes);
    let members = ArchiveFile::parse(bytes).ok()?.members().map(|member| {
        let member = member.ok()?;
        let content = member.data(bytes).ok()?;
        budget.spend(HEADER_SIZE + member.name().len() + content.len())?;
        Some(Member { name: member.name(), content })
    });
    members.collect()
}

pub fn members_or_itself(bytes: &[u8]) -> Vec<&[u8]> {
    members(bytes).map_or_else(|| vec![bytes], |all| all.iter().map(|it| it.content).collect())
}

/// The name and content of each member. Empty for any other file.
pub fn archive_members(bytes: &[u8]) -> Vec<(String, &[u8])> {
    let members = members(bytes).into_iter().flatten();
    members.map(|member| (lossy(member.name), member.content)).collect()
}

/// Hands each member that defines a wanted symbol to `take`, until that returns `false`. Reads only
/// the index besides. `None` for other formats and damaged archives.
pub fn members_defining(
    archive: impl Read + Seek,
    wanted: &HashSet<&[u8]>,
    mut take: impl FnMut(String, &[u8]) -> bool,
) -> Option<()> {
    let data = ReadCache::new(archive);
    let archive = ArchiveFile::parse(&data).ok()?;
    let symbols = archive.symbols().ok()??.map_while(Result::ok);
    let offsets: BTreeSet<u64> =
        symbols.filter(|it| wanted.contains(it.name())).map(|it| it.offset().0).collect();
    for offset in offsets {
        let member = archive.member(ArchiveOffset(offset)).ok()?;
        if !take(lossy(member.name()), member.data(&data).ok()?) {
            break;
        }
    }
    Some(())
}

/// The order of members counts, because a linker takes the first definition that it finds.
pub fn fingerprint(bytes: &[u8], stamp_symbols: &[String]) -> Option<Image> {
    let members = members(bytes)?;
    let mut digest = Digest::new(if bytes.starts_with(THIN_MAGIC) { "thin" } else { "archive" });
    let mut masked = Vec::new();
    for member in members {
        let image = fingerprint_member(member.content, stamp_symbols);
        digest.bytes(member.name).bytes(&image.digest);
        masked.extend(image.masked);
    }
    masked.sort_unstable();
    masked.dedup();
    Some(Image { masked, ..Image::new(Kind::Archive, digest) })
}

/// The files that a thin archive refers to, absolute or relative to the archive's folder.
///
/// The archive's fingerprint covers only their names. Empty for any other file.
pub fn thin_archive_members(bytes: &[u8]) -> Vec<String> {
    // `object` refuses the headers of members that lie within an ordinary archive.
    let mut rest = bytes.strip_prefix(THIN_MAGIC).unwrap_or_default();
    let mut names = Vec::new();
    while let Some((header, after)) = rest.split_at_checked(HEADER_SIZE) {
        rest = after;
        match header[..16].trim_ascii_end() {
            table_name @ (b"/" | b"/SYM64/" | b"//") => {
                let size = lossy(&header[48..58]).trim().parse().unwrap_or(usize::MAX);
                let (table, after) = rest.split_at(rest.len().min(size));
                rest = after.get(size % 2..).unwrap_or_default();
                if table_name == b"//" {
                    names.extend(table.split(|&byte| byte == b'\n'));
                }
            }
            // An offset into the table of names.
            [b'/', ..] => {}
            short_name => names.push(short_name),
        }
    }
    let mut seen = HashSet::new();
    let names = names.into_iter().map(|name| name.strip_suffix(b"/").unwrap_or(name));
    names.filter(|name| !name.is_empty() && seen.insert(*name)).map(lossy).collect()
}
