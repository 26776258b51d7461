//! A file's id: its git object, and a mark for anything but a plain file.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;

use gix::ObjectId;
use gix::objs::tree::EntryKind;
use testsieve_core::file_list::{LINK_MARK, SUBMODULE_MARK};

use crate::Repo;

pub fn file_id(object: &gix::oid, kind: EntryKind) -> String {
    let mark = match kind {
        EntryKind::BlobExecutable => "+x",
        EntryKind::Link => LINK_MARK,
        EntryKind::Commit => SUBMODULE_MARK,
        EntryKind::Blob | EntryKind::Tree => "",
    };
    let mut digits = gix::hash::Kind::hex_buf();
    [object.hex_to_buf(&mut digits), mark].concat()
}

pub fn object(id: &str) -> Option<ObjectId> {
    ObjectId::from_hex(id.split('+').next()?.as_bytes()).ok()
}

pub fn kind_on_disk(metadata: &Metadata) -> EntryKind {
    match metadata {
        _ if metadata.is_symlink() => EntryKind::Link,
        #[cfg(unix)]
        _ if std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0 => {
            EntryKind::BlobExecutable
        }
        _ => EntryKind::Blob,
    }
}

impl Repo {
    pub(crate) fn hash_bytes(&self, content: &[u8]) -> io::Result<ObjectId> {
        gix::objs::compute_hash(self.hash, gix::objs::Kind::Blob, content).map_err(io::Error::other)
    }

    pub(crate) fn hash_on_disk(&self, file: &Path, metadata: &Metadata) -> io::Result<ObjectId> {
        if metadata.is_symlink() {
            return self.hash_bytes(fs::read_link(file)?.as_os_str().as_encoded_bytes());
        }
        // Opening a pipe or a device would wait for ever.
        if !metadata.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut hasher = gix::hash::io::Write::new(io::sink(), self.hash);
        hasher.hash.update(&gix::objs::encode::loose_header(gix::objs::Kind::Blob, metadata.len()));
        io::copy(&mut fs::File::open(file)?, &mut hasher)?;
        hasher.hash.try_finalize().map_err(io::Error::other)
    }

    pub fn id_of_content(&self, content: &[u8]) -> io::Result<String> {
        Ok(file_id(&self.hash_bytes(content)?, EntryKind::Blob))
    }
}
