//! Keeps a copy of a module the same as its original, which is only ever read.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use testsieve_git::{Index, Repo};
use testsieve_system::disk;
use testsieve_wrapper::build_files;

/// In a git directory. A replay's checkout, and with it the copy itself, lies in the first.
const NOT_COPIED: &[&str] = &["testsieve", "lfs"];

/// A workspace and its copy.
#[derive(Clone, Copy)]
pub struct Mirror<'a> {
    pub original: &'a Path,
    pub copy: &'a Path,
}

/// The innermost repository, by its root.
type Tracker<'a> = Option<(&'a Path, &'a Index)>;

impl Mirror<'_> {
    /// Copies what differs at or below `name`, and removes what the original lacks.
    pub fn renew(self, name: &Path) -> io::Result<()> {
        self.copy.join(name).parent().map(fs::create_dir_all).transpose()?;
        self.renew_within(name, None)
    }

    /// A symbolic link stands in for the copy.
    pub fn link(self, name: &Path) -> io::Result<()> {
        let link = self.copy.join(name);
        link.parent().map(fs::create_dir_all).transpose()?;
        set_link(&link, &self.original.join(name))
    }

    fn renew_within(self, name: &Path, tracker: Tracker) -> io::Result<()> {
        let (from, to) = (self.original.join(name), self.copy.join(name));
        let (wanted, there) = (from.symlink_metadata()?, to.symlink_metadata().ok());
        if wanted.is_symlink() {
            let target = fs::read_link(&from)?;
            let inside = target.strip_prefix(self.original).map(|rest| self.copy.join(rest));
            set_link(&to, &inside.unwrap_or(target))
        } else if wanted.is_dir() {
            if !there.is_some_and(|it| it.is_dir()) {
                remove(&to)?;
                fs::create_dir(&to)?;
            }
            self.renew_folder(name, tracker)
        } else if wanted.is_file() && !there.is_some_and(|it| looks_same(&it, &wanted)) {
            remove(&to)?;
            fs::copy(&from, &to)?;
            // A read-only file cannot be opened to write, and Unix does not ask for that.
            let opened = File::options().write(true).open(&to).or_else(|_| File::open(&to));
            opened?.set_modified(wanted.modified()?)
        } else {
            Ok(())
        }
    }

    fn renew_folder(self, name: &Path, outer: Tracker) -> io::Result<()> {
        let (from, to) = (self.original.join(name), self.copy.join(name));
        if name.ends_with("objects") && from.with_file_name("HEAD").is_file() {
            let borrowed = from.as_os_str().as_encoded_bytes();
            return disk::replace(&to.join("info/alternates"), borrowed);
        }
        let mut names = names_in(&from)?;
        let has = |name: &str| names.contains(&OsString::from(name));
        let is_git_dir = has("HEAD") && has("refs");
        let own = has(".git").then(|| Repo::open_isolated(&from).ok()?.index().ok()).flatten();
        let tracker = own.as_ref().map(|index| (&*from, index)).or(outer);
        // Objects of the user's own builds would pass for up to date.
        let is_stale = |child: &OsString| {
            let text = child.to_string_lossy();
            (build_files::is_object(&text) || build_files::is_depfile(&text))
                && from.join(child).is_file()
                && tracker.is_some_and(|(root, index)| {
                    index.id(&disk::name_of(root, &from.join(child))).is_none()
                })
        };
        names.retain(|child| {
            !(is_stale(child) || is_git_dir && NOT_COPIED.iter().any(|it| child == it))
        });
        names_in(&to)?.difference(&names).try_for_each(|extra| remove(&to.join(extra)))?;
        names.par_iter().try_for_each(|child| self.renew_within(&name.join(child), tracker))
    }
}

pub fn names_in(folder: &Path) -> io::Result<BTreeSet<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

fn looks_same(one: &Metadata, other: &Metadata) -> bool {
    one.is_file() && one.len() == other.len() && one.modified().ok() == other.modified().ok()
}

/// Whatever is there, if anything. A link is never followed.
pub fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn set_link(link: &Path, target: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|there: PathBuf| there == target) {
        return Ok(());
    }
    remove(link)?;
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, link);
    #[cfg(windows)]
    match link.with_file_name(target).is_dir() {
        true => std::os::windows::fs::symlink_dir(target, link),
        false => std::os::windows::fs::symlink_file(target, link),
    }
}
