//! What a replay adds up to.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use testsieve_core::Why;
use testsieve_setup::test_uses::TestUses;

use super::journal::{Answer, Row};

/// Each count is of product runs: one product at one commit. Failed builds are left out.
#[derive(Serialize)]
pub struct Totals {
    pub commits: usize,
    pub retest_all: usize,
    pub thesis: usize,
    /// With the configured value of `unclaimed`, so one of the next two.
    pub testsieve: usize,
    pub unclaimed_run: usize,
    pub unclaimed_observe: usize,
    /// By product, the suites that the counts take to use no file outside the tests' folders.
    pub unobserved: BTreeMap<String, Vec<String>>,
    #[serde(skip)]
    pub has_observations: bool,
    #[serde(skip)]
    pub observes: bool,
    pub image_changed: usize,
    pub hook: usize,
    pub failed_builds: usize,
    /// A changed image that the thesis's rule would not have tested.
    pub thesis_misses: Vec<Row>,
    pub hook_misses: Vec<Row>,
    /// How many runs each unclaimed file had a part in with `unclaimed = "run"`, where the
    /// product did not change.
    pub unclaimed: BTreeMap<String, usize>,
    /// Some run had more unclaimed files than a selection names.
    pub unclaimed_is_partial: bool,
    /// It holds the logs of failed builds.
    #[serde(skip)]
    pub folder: PathBuf,
    pub rows: Vec<Row>,
}

impl Totals {
    pub fn of(
        rows: Vec<Row>,
        commits: usize,
        observes: bool,
        tests: &BTreeMap<String, TestUses>,
        folder: PathBuf,
    ) -> Self {
        let built = || rows.iter().filter(|row| row.fingerprint.is_some());
        let missed = |flags: fn(&Row) -> bool| {
            built().filter(|row| row.image_changed && !flags(row)).cloned().collect()
        };
        let answers = |observing: bool| {
            built().map(
                move |row| if observing == observes { &row.configured } else { &row.other_setting },
            )
        };
        let runs = |observing| answers(observing).filter(|it: &&Answer| it.runs()).count();
        let unobserved = tests.iter().filter(|(_, tests)| !tests.unobserved.is_empty());
        let (mut unclaimed, mut unclaimed_is_partial) = (BTreeMap::new(), false);
        for reason in
            answers(false).flat_map(|it| &it.reasons).filter(|reason| reason.kind == Why::Unclaimed)
        {
            unclaimed_is_partial |= reason.path.is_none();
            reason.path.iter().for_each(|path| *unclaimed.entry(path.clone()).or_default() += 1);
        }
        Self {
            commits,
            retest_all: built().count(),
            thesis: built().filter(|row| row.thesis).count(),
            testsieve: runs(observes),
            unclaimed_run: runs(false),
            unclaimed_observe: runs(true),
            unobserved: unobserved
                .map(|(name, it)| (name.clone(), it.unobserved.iter().cloned().collect()))
                .collect(),
            has_observations: tests.values().any(|tests| !tests.observed.is_empty()),
            observes,
            image_changed: built().filter(|row| row.image_changed).count(),
            hook: built().filter(|row| row.hook.is_some()).count(),
            failed_builds: rows.len() - built().count(),
            thesis_misses: missed(|row| row.thesis),
            hook_misses: missed(|row| row.hook.is_some()),
            unclaimed,
            unclaimed_is_partial,
            folder,
            rows,
        }
    }
}
