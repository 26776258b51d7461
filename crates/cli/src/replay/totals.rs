//! What a replay adds up to.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use testsieve_core::Why;

use super::journal::Row;
use crate::terminal::{count, table};

const MOST_UNCLAIMED: usize = 10;

/// Each count is of product runs: one product at one commit. Failed builds are left out.
#[derive(Serialize)]
pub struct Totals {
    commits: usize,
    retest_all: usize,
    thesis: usize,
    testsieve: usize,
    image_changed: usize,
    hook: usize,
    failed_builds: usize,
    /// A changed image that the thesis's rule would not have tested.
    thesis_misses: Vec<Row>,
    hook_misses: Vec<Row>,
    /// How many runs each unclaimed file had a part in, where nothing else changed.
    unclaimed: BTreeMap<String, usize>,
    rows: Vec<Row>,
}

impl Totals {
    pub fn of(rows: Vec<Row>, commits: usize) -> Self {
        let built = || rows.iter().filter(|row| row.fingerprint.is_some());
        let missed = |flags: fn(&Row) -> bool| {
            built().filter(|row| row.image_changed && !flags(row)).cloned().collect()
        };
        let mut unclaimed = BTreeMap::new();
        for reason in
            built().flat_map(|row| &row.reasons).filter(|reason| reason.kind == Why::Unclaimed)
        {
            reason.path.iter().for_each(|path| *unclaimed.entry(path.clone()).or_default() += 1);
        }
        Self {
            commits,
            retest_all: built().count(),
            thesis: built().filter(|row| row.thesis).count(),
            testsieve: built().filter(|row| !row.reasons.is_empty()).count(),
            image_changed: built().filter(|row| row.image_changed).count(),
            hook: built().filter(|row| row.hook.is_some()).count(),
            failed_builds: rows.len() - built().count(),
            thesis_misses: missed(|row| row.thesis),
            hook_misses: missed(|row| row.hook.is_some()),
            unclaimed,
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
            ("fingerprint changed", self.image_changed),
            ("flagged by the hook", self.hook),
        ];
        let mut lines = [
            vec![format!("Product runs over {}:", count(self.commits, "commit"))],
            table(rules.map(share)),
        ]
        .concat();
        for (who, misses) in
            [("Dependency files alone", &self.thesis_misses), ("The hook", &self.hook_misses)]
        {
            lines
                .push(format!("{who} would have missed {}.", count(misses.len(), "changed image")));
            lines.extend(table(misses.iter().map(|row| {
                [
                    format!("{:.12}", row.commit),
                    row.product.clone(),
                    row.reasons.first().map(ToString::to_string).unwrap_or_default(),
                ]
            })));
        }
        if !self.unclaimed.is_empty() {
            let mut files: Vec<_> = self.unclaimed.iter().collect();
            files.sort_by_key(|(_, runs)| std::cmp::Reverse(**runs));
            lines.push("These unclaimed files caused runs. If no test depends on them, add them to `ignore`:".into());
            lines.extend(table(
                files
                    .into_iter()
                    .take(MOST_UNCLAIMED)
                    .map(|(file, runs)| [file.clone(), count(*runs, "run")]),
            ));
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
}
