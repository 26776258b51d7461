//! Wang's recommender: tests by the modules that changed.

mod arff;
mod classify;
mod heat;
mod measures;
mod recommender;
mod report;
mod rules;
mod table;
#[cfg(test)]
mod tests;

pub use arff::arff_files;
pub use heat::{HeatMap, Question};
pub use measures::Measures;
pub use recommender::{Recommendation, Recommender, Type};
pub use report::{Cell, Quality, Report, TestReport};
pub use rules::Rule;

use std::collections::BTreeSet;

const MODULE_DEPTH: usize = 3;

/// A file's folder, at most three deep. A name with no folder, or with `/` at its end, is a module.
pub fn module_of(change: &str) -> &str {
    if let Some(module) = change.strip_suffix('/') {
        return module;
    }
    match change.match_indices('/').take(MODULE_DEPTH).last() {
        Some((end, _)) => &change[..end],
        None => change.split_once('#').map_or(change, |(file, _)| file),
    }
}

pub fn modules_of(changes: &[String]) -> BTreeSet<&str> {
    let mut modules: Vec<&str> = changes.iter().map(|change| module_of(change)).collect();
    // Changes come sorted, so this leaves little for the set to do.
    modules.dedup();
    modules.into_iter().collect()
}
