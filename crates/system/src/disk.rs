//! Finding files. Paths are text with `/`: from the repository root inside it, absolute outside.

use std::fs::{self, Metadata};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use testsieve_core::path;
use testsieve_core::patterns::{Pattern, Patterns};

const HEAD_SIZE: u64 = 4096;

pub trait RealPath {
    /// Absolute, without links, and in the letter case that it has on disk. On Windows it lacks the
    /// `\\?\` that `canonicalize` gives, which Robot, git and `cmd` do not take.
    fn real(&self) -> io::Result<PathBuf>;
}

impl RealPath for Path {
    fn real(&self) -> io::Result<PathBuf> {
        let real = self.canonicalize()?;
        Ok(real.to_str().and_then(without_verbatim_prefix).map_or(real, PathBuf::from))
    }
}

/// A mapped network drive comes as `\\?\UNC\server\share`.
pub fn without_verbatim_prefix(path: &str) -> Option<String> {
    let rest = path.strip_prefix(r"\\?\")?;
    match rest.strip_prefix(r"UNC\") {
        Some(share) => Some(format!(r"\\{share}")),
        None => (rest.get(1..3) == Some(r":\")).then(|| rest.into()),
    }
}

pub fn text_of(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The name of an absolute path that has no links or `..` in it.
pub fn name_of(root: &Path, path: &Path) -> String {
    text_of(path.strip_prefix(root).unwrap_or(path))
}

pub fn is_outside(name: &str) -> bool {
    Path::new(name).is_absolute() || path::is_within(name, "..")
}

/// When the file was last written, even by a tool that sets its modification time.
pub fn changed_at(metadata: &Metadata) -> SystemTime {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        SystemTime::UNIX_EPOCH
            + std::time::Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
    }
    // A copy keeps the modification time of its original.
    #[cfg(not(unix))]
    metadata.modified().ok().max(metadata.created().ok()).unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Readers see the old file or the new one, never a part.
pub fn replace(file: &Path, content: &[u8]) -> io::Result<()> {
    let folder =
        file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let create = |path: &Path| fs::File::create_new(path);
    let mut temporary = tempfile::Builder::new().make_in(folder, create)?;
    temporary.write_all(content)?;
    temporary.persist(file)?;
    Ok(())
}

#[derive(Default)]
pub struct Listing {
    pub folders: Vec<String>,
    pub files: Vec<String>,
    /// Those of one folder's `files` that are symbolic links.
    pub links: Vec<String>,
}

/// Everything below `top`, without following links to folders, and without git's, Python's and
/// Node's own folders. `wanted` chooses among the files by name.
pub fn walk(root: &Path, top: &str, wanted: &(impl Fn(&str) -> bool + Sync)) -> Listing {
    walk_with(top, &|folder| read_folder(root, folder, wanted))
}

/// Like [`walk`], with `read` for each folder.
pub fn walk_with(top: &str, read: &(dyn Fn(&str) -> Option<Listing> + Sync)) -> Listing {
    let mut listing = Listing::default();
    let mut level = vec![top.to_owned()];
    while !level.is_empty() {
        let read: Vec<Option<Listing>> = level.par_iter().map(|folder| read(folder)).collect();
        for (folder, mut content) in std::mem::take(&mut level)
            .into_iter()
            .zip(read)
            .filter_map(|(folder, read)| Some((folder, read?)))
        {
            listing.folders.push(folder);
            listing.files.append(&mut content.files);
            level.append(&mut content.folders);
        }
    }
    listing.files.sort_unstable();
    listing
}

pub fn read_folder(root: &Path, folder: &str, wanted: &impl Fn(&str) -> bool) -> Option<Listing> {
    let mut content = Listing::default();
    for entry in fs::read_dir(root.join(folder)).ok()?.flatten() {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        let kind = entry.file_type().ok();
        if kind.is_none_or(|kind| kind.is_symlink()) && wanted(&name) {
            content.links.push(path::joined(folder, &name));
        }
        match (&*name, kind.is_some_and(|kind| kind.is_dir())) {
            (".git" | "__pycache__" | "node_modules" | "site-packages", _) => {}
            (_, true) => content.folders.push(path::joined(folder, &name)),
            (_, false) => content.files.extend(wanted(&name).then(|| path::joined(folder, &name))),
        }
    }
    Some(content)
}

/// The files that `pattern` matches, or that lie in a folder that it matches.
pub fn expand(root: &Path, pattern: &Pattern) -> Vec<String> {
    match fs::metadata(root.join(pattern.as_str())) {
        Ok(metadata) if metadata.is_dir() => walk(root, pattern.as_str(), &|_| true).files,
        Ok(_) => vec![pattern.as_str().into()],
        Err(_) => {
            let patterns = Patterns::from_iter([pattern.clone()]);
            let mut files = walk(root, pattern.fixed_part().0, &|_| true).files;
            files.retain(|file| patterns.matches_from_root(file));
            files
        }
    }
}

/// A file's content and modification time.
pub fn read_with_time(file: &Path, most_bytes: u64) -> io::Result<(Vec<u8>, SystemTime)> {
    let file = fs::File::open(file)?;
    let metadata = file.metadata()?;
    if metadata.len() > most_bytes {
        return Err(io::Error::other(format!("it is larger than {} MiB", most_bytes >> 20)));
    }
    let mut content = Vec::with_capacity(metadata.len() as usize);
    file.take(metadata.len()).read_to_end(&mut content)?;
    Ok((content, metadata.modified()?))
}

pub fn modified(root: &Path, file: &str) -> Option<SystemTime> {
    root.join(file).metadata().ok()?.modified().ok()
}

/// A file's start; empty if it cannot be read.
pub fn head(root: &Path, file: &str) -> Vec<u8> {
    let mut head = Vec::new();
    // Opening a named pipe would wait for ever.
    let opened = Some(root.join(file)).filter(|file| file.is_file()).map(fs::File::open);
    opened.into_iter().flatten().for_each(|it| _ = it.take(HEAD_SIZE).read_to_end(&mut head));
    head
}

/// Whether this process's output, and so the build's, is redirected to the file.
pub fn is_own_output(file: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let mut own = ["/dev/stdout", "/dev/stderr"].into_iter().flat_map(fs::metadata);
        own.any(|own| (own.dev(), own.ino()) == (file.dev(), file.ino()))
    }
    #[cfg(not(unix))]
    {
        let _ = file;
        false
    }
}
