//! Draws mutants at random, within a quota for each kind.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::sites::{Kind, Mutant};

/// In percent.
pub const QUOTAS: [(Kind, usize); 11] = [
    (Kind::Code, 34),
    (Kind::Data, 11),
    (Kind::Header, 9),
    (Kind::Flag, 6),
    (Kind::Robot, 15),
    (Kind::Step, 4),
    (Kind::HostTool, 5),
    (Kind::Library, 6),
    (Kind::Package, 4),
    (Kind::TestData, 4),
    (Kind::Environment, 2),
];

/// The mutants tried depend on the seed alone, whichever worker asks first: of each kind, they are
/// the first in its shuffled deck that build.
pub struct Draw {
    turns: std::vec::IntoIter<Kind>,
    decks: BTreeMap<Kind, Vec<Mutant>>,
}

impl Draw {
    pub fn new(mut mutants: Vec<Mutant>, kinds: &[Kind], count: usize, seed: u64) -> Self {
        fastrand::Rng::with_seed(seed).shuffle(&mut mutants);
        let mut decks: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for mutant in mutants {
            decks.entry(mutant.kind).or_default().push(mutant);
        }
        Self { turns: turns(kinds, count).into_iter(), decks }
    }

    pub fn next_kind(&mut self) -> Option<Kind> {
        self.turns.next()
    }

    pub fn next_of(&mut self, kind: Kind) -> Result<Mutant> {
        let mutant = self.decks.get_mut(&kind).and_then(Vec::pop);
        mutant.with_context(|| format!("no mutant is left for `{}`; lower --count", kind.name()))
    }

    pub fn stop(&mut self) {
        self.turns = Default::default();
    }
}

/// One of each kind, and then always the kind that is furthest behind its quota.
fn turns(kinds: &[Kind], count: usize) -> Vec<Kind> {
    let mut turns: Vec<(usize, Kind)> = QUOTAS
        .iter()
        .filter(|(kind, _)| kinds.contains(kind))
        .flat_map(|&(kind, quota)| (0..count).map(move |drawn| (drawn * 10_000 / quota, kind)))
        .collect();
    turns.sort_unstable();
    turns.into_iter().take(count).map(|(_, kind)| kind).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_gets_its_quota_and_at_least_one_turn() {
        let kinds = QUOTAS.map(|(kind, _)| kind);
        for (kind, quota) in QUOTAS {
            assert_eq!(turns(&kinds, 300).iter().filter(|turn| **turn == kind).count(), 3 * quota);
            assert!(turns(&kinds, kinds.len()).contains(&kind));
        }
    }
}
