//! The members of gzip, tar and zip files, without the times that differ between builds.

use std::io::{Cursor, Read};

/// A larger package counts by its bytes.
const MOST_BYTES: u64 = 1 << 29;

pub struct Member {
    pub name: String,
    /// Its kind, permissions, owner, link target and whatever else is unpacked with it.
    pub attributes: String,
    pub content: Vec<u8>,
}

/// `None` for other formats, and for a package that is damaged or has anything appended.
pub fn members(bytes: &[u8]) -> Option<Vec<Member>> {
    let mut room = MOST_BYTES;
    match bytes {
        [0x1f, 0x8b, ..] => {
            let mut packed = flate2::bufread::MultiGzDecoder::new(bytes);
            let content = read(&mut packed, &mut room)?;
            Some(vec![Member { name: String::new(), attributes: "gzip".into(), content }])
        }
        [b'P', b'K', 3, 4, ..] => of_zip(bytes, &mut room),
        _ if bytes.get(257..262) == Some(b"ustar") => of_tar(bytes, &mut room),
        _ => None,
    }
}

fn read(source: &mut impl Read, room: &mut u64) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    source.take(*room + 1).read_to_end(&mut content).ok()?;
    *room = room.checked_sub(content.len() as u64)?;
    Some(content)
}

fn of_tar(bytes: &[u8], room: &mut u64) -> Option<Vec<Member>> {
    let mut archive = tar::Archive::new(bytes);
    let member = |entry: std::io::Result<tar::Entry<_>>| {
        let mut entry = entry.ok()?;
        let extensions = entry.pax_extensions().ok()?.into_iter().flatten().flatten();
        let extensions = extensions.filter(|it| it.key_bytes().starts_with(b"SCHILY."));
        let extensions: Vec<_> =
            extensions.map(|it| [it.key_bytes(), it.value_bytes()].concat()).collect();
        let header = entry.header();
        let owners = (header.uid().ok(), header.gid().ok());
        let device = (header.device_major().ok(), header.device_minor().ok());
        let kind = (header.entry_type(), header.mode().ok()?, owners, device);
        let attributes = format!("tar {:?}", (kind, entry.link_name_bytes(), extensions));
        let name = crate::lossy(&entry.path_bytes());
        Some(Member { name, attributes, content: read(&mut entry, room)? })
    };
    let members = archive.entries().ok()?.map(member).collect::<Option<_>>()?;
    archive.into_inner().iter().all(|byte| *byte == 0).then_some(members)
}

fn of_zip(bytes: &[u8], room: &mut u64) -> Option<Vec<Member>> {
    // The last record, if no comment follows it.
    bytes.get(bytes.len().checked_sub(22)?..)?.strip_prefix(b"PK\x05\x06")?;
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).ok()?;
    let count = archive.len();
    let member = |index| {
        let mut entry = archive.by_index(index).ok()?;
        let attributes = format!("zip {:?}", (entry.compression(), entry.unix_mode()));
        let name = crate::lossy(entry.name_raw());
        Some(Member { name, attributes, content: read(&mut entry, room)? })
    };
    (0..count).map(member).collect()
}
