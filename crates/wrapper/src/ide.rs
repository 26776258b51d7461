//! What the dependency files of vendors' IDEs leave unsaid.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use testsieve_core::{classify, path};
use testsieve_depfile::Rule;

use crate::ids::Ids;

/// An IDE compiles in the folder of its project file, and the objects may go beside that folder.
pub fn project_folders(ids: &Ids) -> Vec<PathBuf> {
    let projects = ids.tracked_below("").filter(|file| classify::is_ide_project(file));
    let folders: BTreeSet<&str> = projects.map(path::parent).collect();
    folders.into_iter().map(|folder| ids.root().join(folder)).collect()
}

/// One file may list all of a project's configurations. Leaves those of which this build has an
/// output, or all if that cannot be told.
pub fn keep_built_configurations(rules: &mut Vec<Rule>, is_built: impl FnMut(&&Rule) -> bool) {
    if rules.iter().any(|rule| rule.configuration > 0) {
        let built: BTreeSet<usize> =
            rules.iter().filter(is_built).map(|rule| rule.configuration).collect();
        rules.retain(|rule| built.is_empty() || built.contains(&rule.configuration));
    }
}

/// Finds files as Windows does, whatever the letter case.
#[derive(Default)]
pub struct Spellings {
    /// By folder, then by name in lower case.
    listings: HashMap<PathBuf, HashMap<String, PathBuf>>,
}

impl Spellings {
    /// `written`, as the file system spells it.
    pub fn of(&mut self, written: &Path) -> Option<PathBuf> {
        written.components().try_fold(PathBuf::new(), |folder, part| {
            let exact = folder.join(part);
            if !matches!(part, Component::Normal(_)) || exact.exists() {
                return Some(exact);
            }
            let listing = self.listings.entry(folder).or_insert_with_key(|folder| {
                let entries = folder.read_dir().into_iter().flatten().flatten();
                entries
                    .map(|it| (it.file_name().to_string_lossy().to_lowercase(), it.path()))
                    .collect()
            });
            listing.get(&part.as_os_str().to_string_lossy().to_lowercase()).cloned()
        })
    }
}
