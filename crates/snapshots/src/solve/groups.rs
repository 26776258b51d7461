//! Searches for groups of machines that could share a snapshot.

use std::time::Instant;

use fixedbitset::FixedBitSet;

use crate::Problem;
use crate::choice::Snapshot;
use crate::problem::Components;

/// Some machines, and the best snapshot for them from one image.
#[derive(Debug, Clone, PartialEq)]
pub struct Group {
    pub machines: FixedBitSet,
    pub snapshot: Snapshot,
    /// Of making and storing it, and of what the machines still install.
    pub cost: f64,
}

#[derive(Clone)]
pub struct Prices {
    /// By image and machine: what the machine pays towards a snapshot of that image.
    pub of_machines: Vec<Vec<f64>>,
    /// Under the cap.
    pub of_a_place: f64,
}

/// A group's *excess* is its cost, less what its machines pay.
pub struct Search {
    pub below: f64,
    /// From each image, so many of the least excess.
    pub most: usize,
    /// For each image.
    pub steps: usize,
    pub deadline: Instant,
}

/// The machines taken so far.
#[derive(Clone)]
struct Partial {
    machines: FixedBitSet,
    /// By component that the image lacks: the instances that need it.
    wanted: Vec<f64>,
    barred: Components,
    paid: f64,
}

/// The search among the snapshots of one image.
struct Walk<'a> {
    problem: &'a Problem,
    search: &'a Search,
    prices: &'a [f64],
    from: usize,
    /// The machines that can start from the image, each with what it then lacks.
    fitting: Vec<(usize, Vec<usize>)>,
    /// What any machine bars.
    contested: Components,
    of_a_place: f64,
    below: f64,
    steps_left: usize,
    found: Vec<(f64, Group)>,
}

impl Prices {
    pub fn excess_of(&self, group: &Group) -> f64 {
        let prices = &self.of_machines[group.snapshot.from];
        group.cost + self.of_a_place - group.machines.ones().map(|one| prices[one]).sum::<f64>()
    }

    pub fn move_towards(&mut self, other: &Self, part: f64) {
        let own = self.of_machines.iter_mut().flatten().chain([&mut self.of_a_place]);
        let others = other.of_machines.iter().flatten().chain([&other.of_a_place]);
        own.zip(others).for_each(|(own, other)| *own += part * (other - *own));
    }
}

impl Search {
    /// The groups with their excess, least first, and whether every search came to its end.
    pub fn run(&self, problem: &Problem, prices: &Prices) -> (Vec<(f64, Group)>, bool) {
        let (mut found, mut is_complete) = (Vec::new(), true);
        let nothing = Components::with_capacity(problem.components.len());
        let contested = problem.machines.iter().fold(nothing.clone(), |all, it| &all | &it.bars);
        for (from, image) in problem.images.iter().enumerate() {
            let fitting = problem.machines.iter().enumerate().filter_map(|(number, machine)| {
                let lacks = machine.needs.difference(&image.holds).collect();
                machine.rivals.is_disjoint(&image.holds).then_some((number, lacks))
            });
            let mut walk = Walk {
                problem,
                search: self,
                prices: &prices.of_machines[from],
                from,
                fitting: fitting.collect(),
                contested: contested.clone(),
                of_a_place: prices.of_a_place,
                below: self.below,
                steps_left: self.steps,
                found: Vec::new(),
            };
            let empty = Partial {
                machines: FixedBitSet::with_capacity(problem.machines.len()),
                wanted: vec![0.0; problem.components.len()],
                barred: nothing.clone(),
                paid: 0.0,
            };
            walk.extend(&empty, (0..walk.fitting.len()).collect());
            walk.keep_best();
            is_complete &= walk.steps_left > 0;
            found.append(&mut walk.found);
        }
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        (found, is_complete)
    }
}

impl Partial {
    /// A component goes into the snapshot, and is installed once, if that is less often.
    fn installs(&self, component: usize) -> f64 {
        let wanted = self.wanted[component];
        if self.barred[component] { wanted } else { wanted.min(1.0) }
    }
}

impl Walk<'_> {
    /// Visits the groups that add some of the `open` machines, which index `fitting`.
    fn extend(&mut self, partial: &Partial, mut open: Vec<usize>) {
        let installing = self.problem.components.iter().enumerate();
        let cost = self.problem.snapshot_cost
            + self.problem.storage_cost
            + installing.map(|(number, it)| it.cost * partial.installs(number)).sum::<f64>();
        let excess = cost + self.of_a_place - partial.paid;
        while self.take_step() {
            let gains = self.most_gains(partial, &open);
            if excess - gains.iter().map(|gain| gain.max(0.0)).sum::<f64>() >= self.below {
                return;
            }
            let Some(best) = (0..open.len()).max_by(|a, b| gains[*a].total_cmp(&gains[*b])) else {
                return self.note(partial, cost, excess);
            };
            let next = open.swap_remove(best);
            self.extend(&self.with(partial, next), open.clone());
            let (machine, lacks) = &self.fitting[next];
            let stays_so = || {
                self.problem.machines[*machine].bars.is_clear()
                    && lacks.iter().all(|component| !self.contested[*component])
            };
            if self.rides_free(partial, next) && stays_so() {
                return;
            }
        }
    }

    fn take_step(&mut self) -> bool {
        self.steps_left = self.steps_left.saturating_sub(1);
        if self.steps_left.is_multiple_of(64) && Instant::now() >= self.search.deadline {
            self.steps_left = 0;
        }
        self.steps_left > 0
    }

    /// For each open machine, its price less a share of costs that no larger group can undercut:
    /// a component's one installation is split among all who may yet want it.
    fn most_gains(&self, partial: &Partial, open: &[usize]) -> Vec<f64> {
        let instances = |machine: usize| self.problem.machines[machine].instances;
        let mut claims = vec![0.0; partial.wanted.len()];
        for (machine, lacks) in open.iter().map(|place| &self.fitting[*place]) {
            lacks.iter().for_each(|component| claims[*component] += instances(*machine).min(1.0));
        }
        let gain = |(machine, lacks): &(usize, Vec<usize>)| {
            let share = |&component: &usize| {
                let room = (1.0 - partial.wanted[component]).max(0.0);
                let part = if claims[component] > room { room / claims[component] } else { 1.0 };
                self.problem.components[component].cost
                    * match partial.barred[component] {
                        true => instances(*machine),
                        false => instances(*machine).min(1.0) * part,
                    }
            };
            let least = lacks.iter().map(share).sum::<f64>();
            self.prices[*machine] - least
        };
        open.iter().map(|place| gain(&self.fitting[*place])).collect()
    }

    /// What the group loses by the components that the machine keeps out of the snapshot.
    fn harm(&self, partial: &Partial, machine: usize) -> f64 {
        let loss = |component: usize| {
            self.problem.components[component].cost * (partial.wanted[component] - 1.0).max(0.0)
        };
        self.problem.machines[machine].bars.difference(&partial.barred).map(loss).sum()
    }

    fn with(&self, partial: &Partial, place: usize) -> Partial {
        let ((number, lacks), mut larger) = (&self.fitting[place], partial.clone());
        let machine = &self.problem.machines[*number];
        larger.machines.insert(*number);
        lacks.iter().for_each(|component| larger.wanted[*component] += machine.instances);
        larger.barred.union_with(&machine.bars);
        larger.paid += self.prices[*number];
        larger
    }

    /// The machine could join at no cost, so the group is no better without it.
    fn rides_free(&self, partial: &Partial, place: usize) -> bool {
        let (machine, lacks) = &self.fitting[place];
        let is_held =
            |&component: &usize| !partial.barred[component] && partial.wanted[component] >= 1.0;
        (self.problem.machines[*machine].instances == 0.0 || lacks.iter().all(is_held))
            && self.harm(partial, *machine) == 0.0
    }

    fn note(&mut self, partial: &Partial, cost: f64, excess: f64) {
        let mut outside =
            (0..self.fitting.len()).filter(|place| !partial.machines[self.fitting[*place].0]);
        if outside.any(|place| self.rides_free(partial, place)) {
            return;
        }
        let mut holds = self.problem.images[self.from].holds.clone();
        let is_added =
            |&component: &usize| !partial.barred[component] && partial.wanted[component] >= 1.0;
        holds.extend((0..partial.wanted.len()).filter(is_added));
        if holds != self.problem.images[self.from].holds {
            let snapshot = Snapshot { from: self.from, holds };
            self.found.push((excess, Group { machines: partial.machines.clone(), snapshot, cost }));
        }
        if self.found.len() >= 2 * self.search.most {
            self.keep_best();
        }
    }

    fn keep_best(&mut self) {
        self.found.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.found.truncate(self.search.most);
        self.below = self.found.get(self.search.most - 1).map_or(self.below, |(excess, _)| *excess);
    }
}
