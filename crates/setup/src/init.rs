//! Gathers what a repository holds, for `init`'s proposal.

use std::path::Path;

use anyhow::Result;
use testsieve_core::path;
use testsieve_git::{Repo, WorkTree};
use testsieve_system::disk;
use testsieve_workspace::Modules;

use crate::draft::Draft;
use crate::on_disk;
use crate::products::Findings;

const DOWNLOADS: &[&str] = &["managed_components", ".pio/libdeps"];

pub fn draft(repo: &Repo, asked: &[String]) -> Result<Draft> {
    let root = repo.root();
    let tree_listing = WorkTree::open(repo)?.tree_listing(repo)?;
    let mut unignored = repo.untracked()?;
    unignored.sort();
    let mut untracked = disk::walk(root, "", &|_| true).files;
    let modules = Modules::around(repo, &[])?;
    untracked.retain(|file| {
        tree_listing.find(file).is_none() && !is_of_other_tool(root, file) && !modules.hold(file)
    });
    let caches = untracked.iter().filter(|file| path::file_name(file) == "CMakeCache.txt");
    let mut cmake_folders: Vec<String> = caches.map(|file| path::parent(file).into()).collect();
    cmake_folders.sort();

    let own = tree_listing.files.iter().filter(|file| !file.in_submodule);
    let mut files: Vec<String> = own.map(|file| file.path.clone()).chain(unignored).collect();
    files.sort();
    let found = Findings {
        name: &root.file_name().unwrap_or_default().to_string_lossy(),
        files: &files,
        outputs: &on_disk::outputs(root, untracked.iter()),
        cmake_folders: &cmake_folders,
        read: &|file| on_disk::read(root, file),
    };
    Ok(Draft::new(&found, asked))
}

/// Editors' folders, Python environments and downloaded libraries hold programs too.
fn is_of_other_tool(root: &Path, file: &str) -> bool {
    let Some((top, _)) = file.split_once('/') else { return false };
    let is_hidden = top.starts_with('.') && !top.contains("build") && !top.contains("out");
    let mut folders = path::ancestors(file);
    let is_download = folders.any(|it| DOWNLOADS.iter().any(|end| path::ends_with(it, end)));
    is_download
        || (is_hidden && !file.starts_with(".pio/build/"))
        || root.join(top).join("pyvenv.cfg").exists()
}
