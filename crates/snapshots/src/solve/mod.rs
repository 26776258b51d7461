//! Finds the cheapest choice with an integer program.
//!
//! The poster has a node for every subset of components. But once it is known which machines share
//! a snapshot and which image it is made from, its best content follows. So the program covers the
//! machines with such *groups*, and only sees those that matter: its relaxation gives each machine
//! a price, and a search finds the groups that cost less than their machines pay. When none is left,
//! the relaxation is a lower bound, and only a group that costs less than the gap above its machines'
//! prices can be in a better choice.

mod groups;
mod program;

use std::time::Instant;

use groups::{Group, Prices, Search};
use program::{Program, Relaxed};

use crate::Problem;
use crate::choice::Choice;

/// From each image, in each round of pricing.
const GROUPS_IN_A_ROUND: usize = 4;
const MOST_IN_A_ROUND: usize = 20;
/// How far the steady prices move towards a round's own, in each attempt before those are used.
const PULLS: [f64; 3] = [0.1, 0.25, 0.5];
const FIRST_STEPS: usize = 300;
const FIRST_SHORTLIST: usize = 100;

pub struct Solved {
    pub best: Choice,
    pub without_snapshots: Choice,
    pub is_optimal: bool,
}

struct Solver<'a> {
    problem: &'a Problem,
    best: Choice,
    groups: Vec<Group>,
}

pub fn solve(problem: &Problem, deadline: Instant) -> Solved {
    let listed = (0..problem.images.len()).filter(|image| problem.images[*image].parent.is_none());
    let best = Choice::among(problem, &Vec::from_iter(listed), &[])
        .expect("each machine was checked to fit a listed image");
    let mut solver = Solver { problem, best, groups: Vec::new() };
    let is_settled = (0..problem.images.len()).all(|image| problem.is_free(image))
        || solver.choose(&[], share(deadline, 0.3));
    let without_snapshots = solver.best.clone();
    let is_optimal = problem.cap == Some(0) || solver.add_snapshots(deadline);
    Solved {
        best: solver.best.trimmed(problem),
        without_snapshots,
        is_optimal: is_optimal && is_settled,
    }
}

/// The end of this part of the time that is left.
fn share(deadline: Instant, part: f64) -> Instant {
    let now = Instant::now();
    now + deadline.saturating_duration_since(now).mul_f64(part)
}

impl Solver<'_> {
    /// Returns whether the best choice is then proven optimal.
    fn add_snapshots(&mut self, deadline: Instant) -> bool {
        if self.best.cost() <= self.problem.snapshot_cost + self.problem.storage_cost {
            return true;
        }
        let relaxed = self.relax(share(deadline, 0.8));
        if relaxed.as_ref().is_some_and(|relaxed| self.gap(relaxed) <= 0.0) {
            return true;
        }
        self.choose(
            &self.groups.clone(),
            share(deadline, if relaxed.is_some() { 0.3 } else { 1.0 }),
        );
        relaxed.is_some_and(|relaxed| self.close_gap(&relaxed, deadline))
    }

    fn gap(&self, relaxed: &Relaxed) -> f64 {
        self.best.cost() - self.best.tolerance() - relaxed.cost
    }

    /// Adds groups until the relaxation is that of the program with all groups.
    fn relax(&mut self, deadline: Instant) -> Option<Relaxed> {
        let (mut steps, mut steady) = (FIRST_STEPS, None::<Prices>);
        loop {
            let relaxed = Program::relax(self.problem, &self.groups, self.best.cost(), deadline)?;
            self.round(&relaxed);
            let below = -self.best.tolerance() / self.problem.machines.len() as f64;
            // Prices swing from round to round, and their average leads to the last groups sooner.
            let steady = steady.get_or_insert_with(|| relaxed.prices.clone());
            for attempt in 0.. {
                let pull = PULLS.get(attempt).copied();
                steady.move_towards(&relaxed.prices, pull.unwrap_or(0.0));
                let search = Search { below, most: GROUPS_IN_A_ROUND, steps, deadline };
                let prices = if pull.is_some() { &*steady } else { &relaxed.prices };
                let (found, is_complete) = search.run(self.problem, prices);
                let found = found.into_iter().map(|(_, group)| group);
                if self.add(found.filter(|group| relaxed.prices.excess_of(group) < below)) {
                    break;
                }
                if Instant::now() >= deadline {
                    return None;
                }
                match pull {
                    None if is_complete => return Some(relaxed),
                    None => steps = steps.saturating_mul(8),
                    Some(_) => {}
                }
            }
        }
    }

    /// Returns whether any of them is new.
    fn add(&mut self, groups: impl Iterator<Item = Group>) -> bool {
        let unknown = groups.filter(|group| !self.groups.contains(group));
        let unknown = Vec::from_iter(unknown.take(MOST_IN_A_ROUND));
        // The time may be up before the next relaxation.
        if let Some(first) = unknown.first() {
            let new = [&self.best.new[..], std::slice::from_ref(&first.snapshot)].concat();
            self.best.improve(Choice::among(self.problem, &self.best.existing(), &new));
        }
        self.groups.extend_from_slice(&unknown);
        !unknown.is_empty()
    }

    /// Tries the groups that the relaxation uses, the most used first.
    fn round(&mut self, relaxed: &Relaxed) {
        let mut used: Vec<_> = relaxed.shares.iter().zip(&self.groups).collect();
        used.retain(|(share, _)| **share > 1e-6);
        used.sort_by(|a, b| b.0.total_cmp(a.0));
        let mut new = Vec::new();
        for (_, group) in used {
            new.push(group.snapshot.clone());
            self.best.improve(Choice::among(self.problem, &relaxed.images, &new));
        }
    }

    /// Solves for ever longer lists of the most promising groups, until no other could help.
    fn close_gap(&mut self, relaxed: &Relaxed, deadline: Instant) -> bool {
        let mut most = FIRST_SHORTLIST;
        while self.gap(relaxed) > 0.0 {
            let search = Search { below: self.gap(relaxed), most, steps: usize::MAX, deadline };
            let (mut found, is_complete) = search.run(self.problem, &relaxed.prices);
            let next = found.get(most - 1).map_or(f64::INFINITY, |(excess, _)| *excess);
            found.truncate(most);
            let groups = Vec::from_iter(found.into_iter().map(|(_, group)| group));
            let is_solved = self.choose(&groups, deadline);
            if !is_solved || !is_complete {
                return self.gap(relaxed) <= 0.0;
            }
            if self.gap(relaxed) <= next {
                break;
            }
            most *= 4;
        }
        true
    }

    /// Returns whether no choice among these groups is cheaper than the best.
    fn choose(&mut self, groups: &[Group], deadline: Instant) -> bool {
        if self.best.cost() == 0.0 {
            return true;
        }
        let Some(chosen) = Program::solve(self.problem, groups, self.best.cost(), deadline) else {
            return false;
        };
        let has_improved =
            self.best.improve(Choice::among(self.problem, &chosen.images, &chosen.new));
        // The program's precision goes with the best cost known, so a far lower one is solved anew.
        match has_improved && self.best.cost() < chosen.known / 100.0 {
            true => self.choose(groups, deadline),
            false => chosen.is_optimal,
        }
    }
}
