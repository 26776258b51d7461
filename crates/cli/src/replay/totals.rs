//! What a replay adds up to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;
use testsieve_core::Why;
use testsieve_core::setup::test_uses::TestUses;
use testsieve_core::setup::texts;

use super::journal::{Answer, Row};
use crate::terminal::{count, table};

const MOST_UNCLAIMED: usize = 10;
const MOST_STAMPS: usize = 5;

/// Each count is of product runs: one product at one commit. Failed builds are left out.
#[derive(Serialize)]
pub struct Totals {
    commits: usize,
    retest_all: usize,
    thesis: usize,
    /// With the configured value of `unclaimed`, so one of the next two.
    testsieve: usize,
    unclaimed_run: usize,
    unclaimed_observe: usize,
    /// By product, the suites that the counts take to use no file outside the tests' folders.
    unobserved: BTreeMap<String, Vec<String>>,
    #[serde(skip)]
    has_observations: bool,
    #[serde(skip)]
    observes: bool,
    image_changed: usize,
    hook: usize,
    failed_builds: usize,
    /// A changed image that the thesis's rule would not have tested.
    thesis_misses: Vec<Row>,
    hook_misses: Vec<Row>,
    /// How many runs each unclaimed file had a part in with `unclaimed = "run"`, where the
    /// product did not change.
    unclaimed: BTreeMap<String, usize>,
    /// Some run had more unclaimed files than a selection names.
    unclaimed_is_partial: bool,
    rows: Vec<Row>,
}

impl Totals {
    pub fn of(
        rows: Vec<Row>,
        commits: usize,
        observes: bool,
        tests: &BTreeMap<String, TestUses>,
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
            rows,
        }
    }

    pub fn describe(&self, folder: &Path) -> Vec<String> {
        let share = |(rule, runs): (&str, usize)| {
            [
                rule.into(),
                runs.to_string(),
                format!("{:.1}%", 100.0 * runs as f64 / self.retest_all.max(1) as f64),
            ]
        };
        let rules = [
            ("retest all", self.retest_all),
            ("dependency files alone (the thesis's rule)", self.thesis),
            ("testsieve", self.testsieve),
            match self.observes {
                true => ("with unclaimed = \"run\"", self.unclaimed_run),
                false => ("with unclaimed = \"observe\"", self.unclaimed_observe),
            },
            ("fingerprint changed", self.image_changed),
            ("flagged by the hook", self.hook),
        ];
        let mut lines = [
            vec![format!("Product runs over {}:", count(self.commits, "commit"))],
            table(rules.map(share)),
        ]
        .concat();
        lines.push(self.basis());
        for (who, misses) in
            [("Dependency files alone", &self.thesis_misses), ("The hook", &self.hook_misses)]
        {
            lines
                .push(format!("{who} would have missed {}.", count(misses.len(), "changed image")));
            lines.extend(table(misses.iter().map(|row| {
                [
                    format!("{:.12}", row.commit),
                    row.product.clone(),
                    row.configured.reasons.first().map(ToString::to_string).unwrap_or_default(),
                ]
            })));
        }
        lines.extend(self.stamps());
        if !self.unclaimed.is_empty() {
            let mut files: Vec<_> = self.unclaimed.iter().collect();
            files.sort_by_key(|(_, runs)| std::cmp::Reverse(**runs));
            lines.push(match self.observes {
                true => "These unclaimed files would have caused runs with unclaimed = \"run\":",
                false => "These unclaimed files caused runs. If no test depends on them, add them to `ignore`:",
            }.into());
            lines.extend(table(
                files
                    .into_iter()
                    .take(MOST_UNCLAIMED)
                    .map(|(file, runs)| [file.clone(), count(*runs, "run")]),
            ));
            if self.unclaimed.len() > MOST_UNCLAIMED {
                lines.push(format!(
                    "Those are {MOST_UNCLAIMED} of {} files; --format json has the rest.",
                    self.unclaimed.len()
                ));
            }
        }
        if self.unclaimed_is_partial {
            lines.push("Some runs had more causes than a selection names, so that list lacks files or runs.".into());
        }
        if self.failed_builds > 0 {
            lines.push(format!(
                "Not counted: {}. The logs are in {}.",
                count(self.failed_builds, "failed build"),
                folder.display()
            ));
        }
        lines
    }

    fn stamps(&self) -> Vec<String> {
        let blamed: Vec<&Row> = self.rows.iter().filter(|row| !row.stamps.is_empty()).collect();
        let mut lines = Vec::new();
        if !blamed.is_empty() {
            lines.push(format!(
                "In {}, a text differs that no changed file holds. It may be a stamp that is not masked:",
                count(blamed.len(), "changed image")
            ));
            let pairs =
                blamed.iter().flat_map(|row| row.stamps.iter().map(move |pair| (row, pair)));
            lines.extend(table(pairs.take(MOST_STAMPS).map(|(row, [old, new])| {
                [format!("{:.12}", row.commit), row.product.clone(), texts::shown([old, new])]
            })));
        }
        let warnings: BTreeSet<&String> = self.rows.iter().flat_map(|row| &row.warnings).collect();
        lines.extend(warnings.iter().map(|warning| format!("Warning: {warning}.")));
        lines
    }

    /// No test runs in a replay, so the reader must know what stands in for them.
    fn basis(&self) -> String {
        const RISK: &str = "so the count with \"observe\" may be too low, and files that tests use may be called unclaimed.";
        let lacking = self
            .unobserved
            .iter()
            .map(|(product, suites)| format!("{} of {product}", count(suites.len(), "suite")));
        let lacking = lacking.collect::<Vec<_>>().join(", ");
        if !self.has_observations {
            format!("No test run has been observed yet, {RISK}")
        } else if !lacking.is_empty() {
            format!("No run of {lacking} has been observed, {RISK}")
        } else {
            "At every commit, the tests are taken to use what they used when last observed.".into()
        }
    }
}
