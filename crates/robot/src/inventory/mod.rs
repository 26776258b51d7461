//! Finds the suites under a test root, their tests, and the files that each suite depends on.
//!
//! Files are scanned for [references](mod@reference), those are resolved into [links], and a
//! suite depends on all that its links reach in the [graph]. Of those files, only the [pieces]
//! that a [walk](mod@walk) from the suite reaches count as its code.

mod cells;
mod configured;
mod content;
mod discovery;
mod generated;
mod graph;
mod imports;
mod joins;
mod links;
mod loaders;
mod lookup;
mod named;
mod names;
mod pattern;
mod pieces;
mod python;
mod python_uses;
mod reach;
mod reference;
mod robot_file;
mod steps;
mod tags;
mod tree;
mod uses;
mod walk;

use std::collections::BTreeMap;

use rayon::prelude::*;
use testsieve_core::config::SuiteFormats;
use testsieve_core::suite::{Inventory, Reach, Suite, Test};

use configured::Configured;
pub use configured::ProductVariables;
use discovery::Candidate;
use graph::{Graph, Start};
use links::Project;
use lookup::Lookup;
use reach::Parts;
use robot_file::Outline;
use tree::Tree;

/// The files of a checkout.
pub trait Source: Sync {
    /// Every file that exists, sorted bytewise, relative to the repository root with `/`: tracked
    /// files plus the untracked ones under the test root.
    fn paths(&self) -> &[&str];
    /// Follows symlinks.
    fn read(&self, path: &str) -> std::io::Result<Vec<u8>>;
    /// Whether `path` is a file that `paths` does not list, such as a generated one.
    fn has_unlisted(&self, path: &str) -> bool;
    /// For a path in `paths`.
    fn is_tracked(&self, path: &str) -> bool;
    /// Checked out or not.
    fn is_submodule(&self, path: &str) -> bool;
    /// The paths of the folders and of the files in `folder` on disk, listed or not.
    fn read_folder(&self, folder: &str) -> (Vec<String>, Vec<String>);
}

#[derive(Debug, Clone, Copy)]
pub struct Options<'a> {
    /// A folder or one suite file; `""` is the repository root.
    pub root: &'a str,
    /// Folders, relative to the repository root, in which Robot looks for imports.
    pub python_path: &'a [String],
    /// The Robot variables that the configuration sets.
    pub variables: &'a ProductVariables,
    pub formats: &'a SuiteFormats,
}

/// Lists the suites that Robot would run from the test root. What cannot be understood becomes a
/// suite's `doubt`.
pub fn inventory(source: &dyn Source, options: &Options) -> Inventory {
    let tree = Tree::new(source);
    let root = pattern::join("", options.root).unwrap_or_else(|| options.root.to_owned());
    let candidates = discovery::candidates(&tree, &root, crate::REPOSITORY_SUITE, options.formats);
    let configured = Configured::new(options.variables);
    let mut project =
        Project::new(tree, &root, options.python_path, options.formats, configured, &candidates);
    let mut graph = Graph::load(&mut project, candidates.iter().flat_map(Candidate::files));

    let (candidates, mut starts): (Vec<&Candidate>, Vec<Start>) = candidates
        .iter()
        .filter(|candidate| graph.may_hold_tests(candidate.path))
        .map(|candidate| (candidate, graph.start(candidate)))
        .unzip();
    let (files, dependencies, file_of) = graph.dependencies(&project, &starts);
    for (start, dependencies) in starts.iter_mut().zip(&dependencies) {
        start.counts_whole = dependencies.generates_tests || dependencies.has_unread_code;
    }
    let lookup = Lookup::new(&graph);
    let mut parts = Parts::new(&lookup, &file_of);
    let reaches = parts.reaches(&starts, None);
    let mut by_product = vec![BTreeMap::<String, Reach>::new(); starts.len()];
    for product in graph.narrowed_products() {
        let own = parts.reaches(&starts, Some(product)).into_iter().zip(&reaches);
        for ((own, general), by_product) in own.zip(&mut by_product) {
            let name = project.configured.products[product];
            by_product.extend((own != *general).then(|| (name.to_owned(), own)));
        }
    }
    let found = (candidates, dependencies, reaches, by_product).into_par_iter();
    let suites = found.map(|(candidate, dependencies, reach, reach_by_product)| {
        let outline = |path: Option<_>| path.and_then(|path| graph.outline(path));
        let names: Vec<&str> = (candidate.levels.iter())
            .map(|level| {
                let setting = outline(level.file).and_then(|outline| outline.name.as_deref());
                setting.unwrap_or(&level.default_name)
            })
            .collect();
        let outlines: Vec<&Outline> =
            candidate.levels.iter().rev().filter_map(|level| outline(level.file)).collect();
        Suite {
            path: candidate.path.to_owned(),
            name: names.join("."),
            tests: outline(Some(candidate.path)).map_or(Vec::new(), |own| tests(own, &outlines)),
            depends_on: dependencies.files,
            reach,
            reach_by_product,
            generates_tests: dependencies.generates_tests,
            doubt: dependencies.doubt,
        }
    });
    Inventory { suites: suites.collect(), parts: parts.list, ..files }
}

/// `inherited` starts with the suite's own outline and ends with that of the top init file.
fn tests(suite: &Outline, inherited: &[&Outline]) -> Vec<Test> {
    let common = tags::TagSet::new(inherited.iter().flat_map(|outline| &outline.test_tags));
    let test = |test: &robot_file::TestOutline| Test {
        name: test.name.clone(),
        tags: match &test.tags {
            Some(own) => common.with_own(own),
            None => common.with_defaults(&suite.default_tags),
        },
    };
    suite.tests.iter().map(test).collect()
}
