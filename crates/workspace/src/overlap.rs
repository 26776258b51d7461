//! Notices another build of the same component in this worktree. Neither waits for the other.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::Path;
use std::time::SystemTime;

/// Every build holds a shared lock on one file, and sets its time at the start and at the end.
pub struct Presence {
    file: File,
    started: SystemTime,
    met_another: bool,
}

impl Presence {
    pub fn announce(path: &Path) -> io::Result<Self> {
        path.parent().map(fs::create_dir_all).transpose()?;
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        let met_another = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        // On a file system without locks, the times still show a build that starts or ends.
        let _ = file.unlock().and_then(|()| file.lock_shared());
        Ok(Self { started: touch(&file)?, file, met_another })
    }

    pub fn was_alone(self) -> io::Result<bool> {
        let last = self.file.metadata()?.modified()?;
        touch(&self.file)?;
        Ok(!self.met_another && last == self.started)
    }
}

/// Only a file's owner may choose its time, but anyone who may write to it moves it on.
fn touch(file: &File) -> io::Result<SystemTime> {
    file.set_modified(SystemTime::now()).or_else(|_| file.set_len(0))?;
    file.metadata()?.modified()
}
