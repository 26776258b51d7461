//! Where testsieve keeps its own files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use testsieve_core::Digest;
use testsieve_git::Repo;
use testsieve_system::disk;

/// Holds the ledger, and all else that worktrees share.
pub fn shared_state_folder(repo: &Repo) -> PathBuf {
    repo.common_dir().join("testsieve")
}

/// In the work tree, for what must not be lost while the git directory is read-only or unreadable.
pub fn spare_state_folder(root: &Path) -> PathBuf {
    root.join(".testsieve")
}

pub fn hide_from_git(folder: &Path) -> io::Result<()> {
    disk::replace(&folder.join(".gitignore"), b"*\n")
}

/// A name may hold any character, and some file systems ignore case.
pub fn file_name(name: &str) -> String {
    let readable: String = name
        .chars()
        .filter(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        .take(40)
        .collect();
    format!("{readable}-{:.8}", Digest::of(name.as_bytes()).to_string())
}

/// Sorted. Only a folder that is not there counts as empty.
pub fn files_in(folder: &Path, extension: &str) -> io::Result<Vec<PathBuf>> {
    use io::ErrorKind::{NotADirectory, NotFound};
    let entries = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut files: Vec<PathBuf> =
        entries.map(|entry| Ok(entry?.path())).collect::<io::Result<_>>()?;
    files.retain(|file| file.extension().is_some_and(|own| own == extension));
    files.sort();
    Ok(files)
}
