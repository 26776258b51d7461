//! The files that nothing claims, and what their changes cost.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use testsieve_config::Config;
use testsieve_core::build::{BuildRecord, Covers, Seen};
use testsieve_core::classify::OtherFiles;
use testsieve_core::compare::{self, Claim, Side};
use testsieve_core::{Change, Why};

use super::test_uses::TestUses;

#[derive(Debug, Serialize)]
pub struct Unclaimed {
    pub path: String,
    pub commits: usize,
}

/// What `unclaimed = "observe"` makes of some commits.
#[derive(Debug, Default, Serialize)]
pub struct Saving {
    pub commits: usize,
    /// Those that changed an unclaimed file.
    pub with_unclaimed: usize,
    /// Those of them that changed nothing else that counts.
    pub spared: usize,
}

/// `builds` holds the records of each product.
pub fn files(
    other_files: &OtherFiles,
    builds: &[&[BuildRecord]],
    is_for_tests: impl Fn(&str) -> bool,
) -> BTreeSet<String> {
    let open: OtherFiles =
        other_files.iter().filter(|file| !is_for_tests(&file.path)).cloned().collect();
    let claims_on = |file: &str| -> Vec<Claim> {
        let uses = builds.iter().copied().flatten().filter_map(|it| it.coverage.use_of(file));
        let claim = |seen| Some(Claim { id: open.find(file)?.id.clone(), seen, current: true });
        uses.filter(|seen| *seen != Seen::Perhaps).filter_map(claim).collect()
    };
    // Selection's own comparison, as if each of these files had just been added.
    let claims = open.iter().map(|file| (&*file.path, claims_on(&file.path))).collect();
    let none = OtherFiles::default();
    let counting = builds.iter().flat_map(|records| {
        let side = |other_files| Side {
            other_files,
            coverages: records.iter().map(|record| &record.coverage).collect(),
            sees_all: !records.is_empty() && records.iter().all(|record| record.facts.sees_all()),
        };
        compare::counting_other_files(&side(&none), &side(&open), &claims)
    });
    counting.filter(|reason| reason.kind == Why::Unclaimed).filter_map(|it| it.path).collect()
}

/// Those that changed at all, the most changed first.
pub fn by_changes(unclaimed: &BTreeSet<String>, commits: &[Vec<Change>]) -> Vec<Unclaimed> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    let changes = commits.iter().flatten().filter(|change| unclaimed.contains(&change.path));
    changes.for_each(|change| *counts.entry(&change.path).or_default() += 1);
    let files = counts.into_iter().map(|(path, commits)| Unclaimed { path: path.into(), commits });
    let mut files: Vec<_> = files.collect();
    files.sort_by_key(|file| std::cmp::Reverse(file.commits));
    files
}

/// A low estimate: without building, it cannot tell that a changed source left the image as it was.
pub fn saving(
    config: &Config,
    unclaimed: &BTreeSet<String>,
    (builds, tests): (&[&[BuildRecord]], &TestUses),
    commits: &[Vec<Change>],
) -> Saving {
    let is_idle = |change: &Change| {
        let mut records = builds.iter().copied().flatten();
        (unclaimed.contains(&change.path) || config.ignore.matches(&change.path))
            && records.all(|record| {
                record.coverage.use_of(&change.path).is_none_or(|it| it == Seen::Perhaps)
            })
    };
    let costly =
        commits.iter().filter(|changes| changes.iter().any(|it| unclaimed.contains(&it.path)));
    Saving {
        commits: commits.len(),
        with_unclaimed: costly.clone().count(),
        spared: costly.filter(|all| all.iter().all(is_idle) && !tests.notice(all)).count(),
    }
}
