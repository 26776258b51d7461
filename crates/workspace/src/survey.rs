//! One look at the work tree: its files and its Robot suites.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;
use testsieve_config::{ConfigError, Product, TestSets};
use testsieve_core::patterns::Patterns;
use testsieve_core::plan::Plan;
use testsieve_core::suite::Inventory;
use testsieve_core::text::suggest;
use testsieve_core::{Change, file_list, path};
use testsieve_git::{ObjectId, TreeListing, WorkTree};
use testsieve_robot::{Options, Source};
use testsieve_system::disk::{self, RealPath};
use testsieve_wrapper::Ids;

use crate::Workspace;

/// Where the test root is the whole repository, other untracked files are mostly build outputs.
const TEST_FILES: &[&str] =
    &["robot", "resource", "rbt", "rst", "md", "py", "csv", "xls", "xlsx", "json", "yaml", "yml"];
const ROBOT_OUTPUTS: &[&str] =
    &["output.xml", "log.html", "report.html", "xunit.xml", ".pabotsuitenames"];

pub struct Survey<'a> {
    pub workspace: &'a Workspace,
    pub tree_listing: TreeListing,
    pub head: Option<ObjectId>,
    /// From HEAD to the work tree; `None` if that cannot be told.
    pub uncommitted: Option<Vec<Change>>,
    pub inventory: Inventory,
    /// Tracked or not.
    pub(crate) under_test_root: Vec<String>,
}

struct OnDisk<'a> {
    root: &'a Path,
    paths: Vec<&'a str>,
    tree_listing: Option<&'a TreeListing>,
}

impl Source for OnDisk<'_> {
    fn paths(&self) -> &[&str] {
        &self.paths
    }

    fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        std::fs::read(self.root.join(path))
    }

    fn is_tracked(&self, path: &str) -> bool {
        // What lies behind a tracked link is as good as tracked.
        let mut paths = std::iter::once(path).chain(path::ancestors(path));
        self.tree_listing
            .is_none_or(|tree_listing| paths.any(|path| tree_listing.find(path).is_some()))
    }

    fn read_folder(&self, folder: &str) -> (Vec<String>, Vec<String>) {
        read_folder(self.root, folder)
    }
}

/// A link to a folder is a folder, as it is to Robot.
pub fn read_folder(root: &Path, folder: &str) -> (Vec<String>, Vec<String>) {
    let disk::Listing { mut folders, mut files, links } =
        disk::read_folder(root, folder, &|_| true).unwrap_or_default();
    let linked = BTreeSet::from_iter(links.into_iter().filter(|link| root.join(link).is_dir()));
    folders.extend(files.extract_if(.., |file| linked.contains(file)));
    files.retain(|file| !ROBOT_OUTPUTS.contains(&path::file_name(file)));
    (folders, files)
}

impl Workspace {
    pub fn survey(&self) -> Result<Survey<'_>> {
        crate::contained(|| self.survey_of(&WorkTree::open(self.repo()?)?))
    }

    pub(crate) fn survey_of(&self, tree: &WorkTree) -> Result<Survey<'_>> {
        let repo = self.repo()?;
        // Its message may ask for a full run, so nothing can be skipped without it.
        let head = repo.head()?;
        let look_at_git = || {
            (
                head.and_then(|head| repo.delta_to_index(Some(head), &tree.index).ok()),
                self.files_under_test_root(),
            )
        };
        let (tree_listing, (staged, on_disk)) =
            rayon::join(|| tree.tree_listing(repo), look_at_git);
        let tree_listing = tree_listing?;
        let uncommitted =
            staged.map(|staged| file_list::chain(staged, tree_listing.unstaged.iter().cloned()));
        // Robot sees what is on disk: a link to a folder is the files in it.
        let is_file = |file: &&testsieve_git::TrackedFile| {
            file.stat.is_some()
                && !(file.id.ends_with(file_list::LINK_MARK) && self.root.join(&file.path).is_dir())
        };
        let tracked = tree_listing.files.iter().filter(is_file).map(|file| file.path.as_str());
        let inventory = self.inventory_on_disk(
            tracked.chain(on_disk.iter().map(String::as_str)).collect(),
            Some(&tree_listing),
        );
        Ok(Survey {
            workspace: self,
            tree_listing,
            head,
            uncommitted,
            inventory,
            under_test_root: on_disk,
        })
    }

    /// The tests as far as they can be listed without git. Nothing can be proved of them.
    pub fn plan_without_git(&self, product: &Product) -> (Inventory, Plan) {
        let inventory = self.inventory_without_git();
        let plan = testsieve_config::planning::plan(
            &self.config,
            product,
            &inventory,
            vec![String::new(); inventory.files.len()],
            BTreeMap::new(),
        );
        (inventory, plan)
    }

    pub fn inventory_without_git(&self) -> Inventory {
        self.inventory_on_disk(
            self.files_under_test_root().iter().map(String::as_str).collect(),
            None,
        )
    }

    fn inventory_on_disk(
        &self,
        mut paths: Vec<&str>,
        tree_listing: Option<&TreeListing>,
    ) -> Inventory {
        paths.sort();
        paths.dedup();
        self.inventory(&OnDisk { root: &self.root, paths, tree_listing })
    }

    pub fn inventory(&self, source: &dyn Source) -> Inventory {
        let config = &self.config;
        let outputs = config.products.values().flat_map(|product| {
            product.artifacts.iter().map(|it| it.fixed_part().0).chain(product.named_files())
        });
        let folders: BTreeSet<&str> =
            outputs.filter(|file| !disk::is_outside(file)).flat_map(path::ancestors).collect();
        let options = Options {
            root: config.test_root(),
            python_path: &config.python_path(),
            steps: &config.step_texts(),
            build_folders: &Vec::from_iter(folders.into_iter().map(str::to_owned)),
            formats: Some(&config.tests.formats()),
        };
        testsieve_robot::inventory(source, &options)
    }

    /// Tracked or not, and also those behind links to folders.
    fn files_under_test_root(&self) -> Vec<String> {
        let (top, formats) = (self.config.test_root(), self.config.tests.formats());
        let mut files = Vec::from_iter(self.root.join(top).is_file().then(|| top.to_owned()));
        let mut pending = vec![(top.to_owned(), false)];
        while let Some((folder, is_linked)) = pending.pop() {
            for file in disk::walk(&self.root, &folder, &|_| true).files {
                let real = (!path::has_extension(&file, TEST_FILES))
                    .then(|| self.root.join(&file))
                    .filter(|path| path.is_dir());
                // A link to a folder above itself would lead round in a circle.
                let circles = |real: &Path| {
                    path::ancestors(&file).any(|above| {
                        self.root.join(above).real().is_ok_and(|above| above.starts_with(real))
                    })
                };
                match real.and_then(|path| path.real().ok()) {
                    Some(real) => pending.extend((!circles(&real)).then(|| (file.clone(), true))),
                    None if ROBOT_OUTPUTS.contains(&path::file_name(&file)) => {}
                    None if is_linked
                        || !top.is_empty()
                        || path::has_extension(&file, TEST_FILES)
                        || formats.stem(&file).is_some() =>
                    {
                        files.push(file)
                    }
                    None => {}
                }
            }
        }
        files
    }

    /// A misspelt set would silently run nothing.
    pub fn check_sets(&self, name: &str, inventory: &Inventory, asked: &[String]) -> Result<()> {
        let (product, sets) = (self.product(name)?, TestSets::new(&self.config, inventory));
        let unknown = |set: &&String| !sets.suites.contains_key(set.as_str());
        let describe = |set: &String| {
            format!("unknown test set `{set}`; {}", suggest(set, sets.suites.keys().copied()))
        };
        anyhow::ensure!(
            !inventory.suites.is_empty(),
            "{}: there is no Robot suite in `{}`; set `root` under [tests], or `extensions`",
            self.config_name(),
            self.config.test_root()
        );
        if let Some(set) = product.test_sets.iter().flatten().find(unknown) {
            return Err(ConfigError::at(
                &self.config_name(),
                &self.config_text,
                &["products", name, "test-sets"],
                describe(set),
            )
            .into());
        }
        asked.iter().find(unknown).map_or(Ok(()), |set| Err(anyhow::anyhow!(describe(set))))
    }
}

impl Survey<'_> {
    pub fn ids(&self) -> Result<Ids<'_>> {
        Ok(Ids::new(self.workspace.repo()?, &self.workspace.config, &self.tree_listing))
    }

    /// Whether the work tree is exactly HEAD, as far as tracked files and suites go.
    pub fn is_clean(&self) -> bool {
        self.uncommitted.as_ref().is_some_and(Vec::is_empty)
            && self.inventory.suites.iter().all(|suite| self.is_tracked(&suite.path))
    }

    pub(crate) fn is_tracked(&self, file: &str) -> bool {
        self.tree_listing.find(file).is_some() || self.is_behind_link(file)
    }

    fn is_behind_link(&self, file: &str) -> bool {
        path::ancestors(file).any(|folder| self.tree_listing.find(folder).is_some())
    }

    pub fn asks_full_run(&self) -> bool {
        let messages = self
            .head
            .zip(self.workspace.repo().ok())
            .map(|(head, repo)| repo.messages(head))
            .unwrap_or_default();
        messages.iter().any(|message| self.workspace.config.full_run.is_asked_for(message))
    }

    /// Tracked files, and untracked ones where a pattern says in which folder to look.
    pub fn matching(&self, patterns: &Patterns) -> BTreeSet<String> {
        let tracked = self
            .tree_listing
            .files
            .par_iter()
            .with_min_len(1024)
            .filter(|file| !patterns.is_empty() && patterns.matches(&file.path));
        let mut files: BTreeSet<String> = tracked.map(|file| file.path.clone()).collect();
        let anchored = patterns.iter().filter(|pattern| !pattern.fixed_part().0.is_empty());
        files.extend(anchored.flat_map(|pattern| disk::expand(&self.workspace.root, pattern)));
        files
    }
}
