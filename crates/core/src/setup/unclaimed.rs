//! The unclaimed files that change most. Each such change runs everything.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::Why;
use crate::build::{BuildRecord, Covers, Seen};
use crate::classify::Leftovers;
use crate::compare::{self, Claim, Side};

const MOST_LISTED: usize = 10;

#[derive(Debug, Serialize)]
pub struct Unclaimed {
    pub path: String,
    pub commits: usize,
}

/// `builds` holds the records of each product; `changed` a path once for each commit that changed it.
pub fn most_changed(
    leftovers: &Leftovers,
    builds: &[&[BuildRecord]],
    changed: &[String],
) -> Vec<Unclaimed> {
    let mut commits: BTreeMap<&str, usize> = BTreeMap::new();
    changed.iter().for_each(|file| *commits.entry(file).or_default() += 1);
    let touched: Leftovers =
        leftovers.iter().filter(|file| commits.contains_key(&*file.path)).cloned().collect();
    let claims_on = |file: &str| -> Vec<Claim> {
        let uses = builds.iter().copied().flatten().filter_map(|it| it.coverage.use_of(file));
        let claim = |seen| Some(Claim { id: touched.find(file)?.id.clone(), seen, current: true });
        uses.filter(|seen| *seen != Seen::Perhaps).filter_map(claim).collect()
    };
    // Selection's own comparison, as if each of these files had just been added.
    let claims = touched.iter().map(|file| (&*file.path, claims_on(&file.path))).collect();
    let none = Leftovers::default();
    let counting = builds.iter().flat_map(|records| {
        let side = |leftovers| Side {
            leftovers,
            coverages: records.iter().map(|record| &record.coverage).collect(),
            sees_all: !records.is_empty() && records.iter().all(|record| record.facts.sees_all()),
        };
        compare::counting_leftovers(&side(&none), &side(&touched), &claims)
    });
    let paths = counting.filter(|reason| reason.kind == Why::Unclaimed).filter_map(|it| it.path);
    let mut files: Vec<_> =
        paths.map(|path| Unclaimed { commits: commits[&*path], path }).collect();
    files.sort_by(|a, b| b.commits.cmp(&a.commits).then_with(|| a.path.cmp(&b.path)));
    files.dedup_by(|a, b| a.path == b.path);
    files.truncate(MOST_LISTED);
    files
}
