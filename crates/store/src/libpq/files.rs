//! Where libpq looks for a user's files, and whom it lets read the secret ones.

use std::path::{Path, PathBuf};

use anyhow::Result;

/// `name` is a path from the home folder, or on Windows from `%APPDATA%\postgresql`.
pub fn of_user(name: &str) -> Option<PathBuf> {
    let folder = match cfg!(windows) {
        true => PathBuf::from(std::env::var_os("APPDATA")?).join("postgresql"),
        false => std::env::home_dir()?,
    };
    Some(folder.join(name)).filter(|file| file.exists())
}

/// The file that a parameter names, or else the user's file `usual`, if there is one.
pub fn for_tls(named: Option<&str>, usual: &str) -> Option<PathBuf> {
    let folder = if cfg!(windows) { "" } else { ".postgresql/" };
    named.map(PathBuf::from).or_else(|| of_user(&format!("{folder}{usual}")))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    Owner,
    /// Also the file's group, if root owns it.
    OwnerOrGroupOfRoot,
}

pub fn read_secret(file: &Path, readers: Readers) -> Result<Vec<u8>> {
    anyhow::ensure!(
        is_private(&file.metadata()?, readers),
        "others have access to it; run `chmod 600` on it"
    );
    Ok(std::fs::read(file)?)
}

#[cfg(unix)]
fn is_private(metadata: &std::fs::Metadata, readers: Readers) -> bool {
    use std::os::unix::fs::MetadataExt;
    let group_may_read = readers == Readers::OwnerOrGroupOfRoot && metadata.uid() == 0;
    metadata.mode() & if group_may_read { 0o037 } else { 0o077 } == 0
}

#[cfg(not(unix))]
fn is_private(_: &std::fs::Metadata, _: Readers) -> bool {
    true
}
