//! Asks for the stats of many files in order. That is most of the time of a look at a large tree.

use std::path::Path;

use gix::bstr::ByteSlice;

use crate::Stat;

pub struct Statter<'a> {
    root: &'a Path,
    /// The last file's folder, open, so that the kernel need not walk the whole path again.
    #[cfg(target_os = "linux")]
    folder: Option<(Vec<u8>, Option<std::os::fd::OwnedFd>)>,
}

impl<'a> Statter<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self {
            root,
            #[cfg(target_os = "linux")]
            folder: None,
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn stat(&mut self, file: &[u8]) -> Option<Stat> {
        Stat::of(&self.root.join(file.to_path_lossy()))
    }

    #[cfg(target_os = "linux")]
    pub fn stat(&mut self, file: &[u8]) -> Option<Stat> {
        use gix::index::entry::stat::Time;
        use rustix::fs::{AtFlags, FileType, Mode, OFlags};

        let (folder, name) = file.rsplit_once_str("/").unwrap_or((b"", file));
        if self.folder.as_ref().is_none_or(|(last, _)| last != folder) {
            let (path, flags) =
                (self.root.join(folder.to_path_lossy()), OFlags::PATH | OFlags::CLOEXEC);
            self.folder = Some((folder.into(), rustix::fs::open(path, flags, Mode::empty()).ok()));
        }
        let Some((_, Some(opened))) = &self.folder else {
            return Stat::of(&self.root.join(file.to_path_lossy()));
        };
        let stat = rustix::fs::statat(opened, name, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        // The index keeps the low 32 bits of each.
        let times = gix::index::entry::Stat {
            mtime: Time { secs: stat.st_mtime as u32, nsecs: stat.st_mtime_nsec as u32 },
            ctime: Time { secs: stat.st_ctime as u32, nsecs: stat.st_ctime_nsec as u32 },
            dev: stat.st_dev as u32,
            ino: stat.st_ino as u32,
            uid: stat.st_uid,
            gid: stat.st_gid,
            size: stat.st_size as u32,
        };
        (!FileType::from_raw_mode(stat.st_mode).is_dir()).then_some(Stat { times })
    }
}
