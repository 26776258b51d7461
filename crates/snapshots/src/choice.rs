//! A set of images, and what it costs when each machine takes its best.

use crate::Problem;
use crate::problem::Components;

/// A snapshot that could be made.
#[derive(Debug, Clone, PartialEq)]
pub struct Snapshot {
    pub from: usize,
    pub holds: Components,
}

#[derive(Debug, Clone)]
pub struct Choice {
    /// By existing image.
    pub kept: Vec<bool>,
    pub new: Vec<Snapshot>,
    /// By machine. The new snapshots are numbered after the existing images.
    pub starts: Vec<usize>,
    /// Of the new snapshots.
    pub making: f64,
    pub installing: f64,
    pub storage: f64,
}

impl Choice {
    /// Takes what machines use of the free images and of those offered. `None` if that leaves a
    /// machine without an image, or breaks the cap.
    pub fn among(problem: &Problem, existing: &[usize], new: &[Snapshot]) -> Option<Self> {
        let first_new = problem.images.len();
        let bases = existing.iter().copied().chain(new.iter().map(|snapshot| snapshot.from));
        let mut is_offered = Vec::from_iter((0..first_new).map(|image| problem.is_free(image)));
        bases.flat_map(|base| problem.lineage(base)).for_each(|image| is_offered[image] = true);
        let offered = (0..first_new).filter(|image| is_offered[*image]);
        let offered = offered.map(|image| (image, &problem.images[image].holds));
        let offered = offered.chain((first_new..).zip(new.iter().map(|snapshot| &snapshot.holds)));

        let (mut starts, mut installing) = (Vec::new(), 0.0);
        for machine in &problem.machines {
            // Among equals: an image that exists, and then the one that leaves least to install.
            let costs = offered.clone().filter_map(|(image, holds)| {
                let rank = (image >= first_new, machine.needs.difference_count(holds));
                Some((problem.start_cost(machine, holds)?, rank, image))
            });
            let (cost, _, image) = costs.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)))?;
            installing += machine.instances * cost;
            starts.push(image);
        }

        let (mut kept, mut used) = (vec![false; first_new], Vec::new());
        for start in &mut starts {
            let snapshot = start.checked_sub(first_new).map(|number| &new[number]);
            let base = snapshot.map_or(*start, |snapshot| snapshot.from);
            problem.lineage(base).for_each(|image| kept[image] = true);
            if let Some(snapshot) = snapshot {
                let place = used.iter().position(|other| other == snapshot).unwrap_or(used.len());
                used.extend((place == used.len()).then(|| snapshot.clone()));
                *start = first_new + place;
            }
        }
        let making = used.iter().map(|Snapshot { from, holds }| {
            problem.snapshot_cost + problem.cost_of_adding(holds, &problem.images[*from].holds)
        });
        let staying = (0..first_new).filter(|image| kept[*image]);
        let made = staying.clone().filter(|image| problem.images[*image].parent.is_some()).count();
        let storage = staying.map(|image| problem.storage_of(image)).sum::<f64>()
            + problem.storage_cost * used.len() as f64;
        let choice = Self { making: making.sum(), installing, storage, kept, new: used, starts };
        problem.cap.is_none_or(|cap| made + choice.new.len() <= cap).then_some(choice)
    }

    pub fn cost(&self) -> f64 {
        self.making + self.installing + self.storage
    }

    /// Two costs that differ by no more are equal.
    pub fn tolerance(&self) -> f64 {
        self.cost() * 1e-9
    }

    pub fn existing(&self) -> Vec<usize> {
        (0..self.kept.len()).filter(|image| self.kept[*image]).collect()
    }

    /// Returns whether `other` is cheaper, and so has taken its place.
    pub fn improve(&mut self, other: Option<Self>) -> bool {
        let better = other.filter(|other| other.cost() < self.cost() - self.tolerance());
        better.map(|better| *self = better).is_some()
    }

    /// Without the snapshots that only break even.
    pub fn trimmed(self, problem: &Problem) -> Self {
        let without = |number: usize| {
            let others = [&self.new[..number], &self.new[number + 1..]].concat();
            Self::among(problem, &self.existing(), &others)
                .filter(|fewer| fewer.cost() <= self.cost() + self.tolerance())
        };
        (0..self.new.len()).find_map(without).map_or(self, |fewer| fewer.trimmed(problem))
    }
}
