//! Each worktree's last builds. A record must never pass for that of a later build.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use testsieve_core::build::BuildRecord;
use testsieve_core::time;
use testsieve_git::Repo;
use testsieve_system::disk;
use testsieve_wrapper::xml;

use crate::state::{file_name, files_in, hide_from_git, spare_state_folder};
use crate::{Target, Workspace};

const MOST_RECORD_BYTES: u64 = 1 << 30;

fn builds_folder(repo: &Repo, product: &str) -> PathBuf {
    repo.git_dir().join("testsieve/builds").join(file_name(product))
}

impl Target<'_> {
    /// The record is `xml`, and what earlier builds showed is `json`.
    pub(crate) fn file(self, repo: &Repo, extension: &str) -> PathBuf {
        builds_folder(repo, self.product).join(file_name(self.component)).with_extension(extension)
    }
}

pub fn read_record(file: &Path) -> Result<BuildRecord> {
    let (bytes, _) = disk::read_with_time(file, MOST_RECORD_BYTES)
        .with_context(|| format!("cannot read {}", file.display()))?;
    xml::read(&bytes).with_context(|| format!("{} is not a sound coverage XML", file.display()))
}

/// Removes the record of one component, or of all. Where that fails, as in a container without a
/// writable git directory, a mark in the work tree voids all of the product's records.
pub fn forget_builds(root: &Path, repo: Option<&Repo>, product: &str, component: Option<&str>) {
    let remove = |repo: &Repo| {
        let own = component.map(|component| Target { product, component }.file(repo, "xml"));
        let mut files = files_in(&builds_folder(repo, product), "xml")?.into_iter();
        files.try_for_each(|file| match own.as_ref().is_none_or(|own| *own == file) {
            true => fs::remove_file(&file).or_else(|_| fs::write(&file, "")),
            false => Ok(()),
        })
    };
    let mark = || -> io::Result<()> {
        let folder = spare_state_folder(root);
        fs::create_dir_all(&folder)?;
        File::create(void_mark(root, product))?.set_modified(SystemTime::now())?;
        hide_from_git(&folder)
    };
    if repo.is_none_or(|repo| remove(repo).is_err()) {
        // If this fails too, `last_records` finds both places read-only.
        let _ = mark();
    }
}

/// Records that are older than this file do not count.
fn void_mark(root: &Path, product: &str) -> PathBuf {
    spare_state_folder(root).join(file_name(product)).with_extension("void")
}

impl Workspace {
    /// This worktree's last build of each component.
    pub fn last_records(&self, product: &str) -> Result<Vec<BuildRecord>> {
        let folder = builds_folder(self.repo()?, product);
        let files = files_in(&folder, "xml")
            .with_context(|| format!("cannot read {}", folder.display()))?;
        let voided_at = void_mark(&self.root, product).metadata().and_then(|mark| mark.modified());
        let voided_at = voided_at.map_or(0, time::micros);
        let read = |file: &PathBuf| {
            let record = read_record(file)?;
            ensure!(
                record.facts.built_at > voided_at,
                "a later build of {product} could not be recorded in the git directory"
            );
            ensure!(
                File::options().append(true).open(file).is_ok()
                    || tempfile::tempfile_in(&self.root).is_ok(),
                "the checkout is read-only, so a later build may have left no trace; name the build with --build"
            );
            Ok(record)
        };
        files.iter().map(read).collect()
    }
}
