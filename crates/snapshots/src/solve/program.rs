//! The integer program, and its relaxation.
//!
//! Each machine is covered by an existing image or by a group. An image that is not free covers a
//! machine, itself or through a group made from it, only as far as it is kept.

use std::time::Instant;

use microlp::ComparisonOp::{Ge, Le};
use microlp::{
    Constraint, OptimizationDirection, Solution, SolutionStatus, SolveOptions, Variable,
};

use super::groups::{Group, Prices};
use crate::Problem;
use crate::choice::Snapshot;

/// What the best known choice costs in the solver's units, whose tolerances are absolute.
const KNOWN_COST: f64 = 1e4;

pub struct Relaxed {
    pub cost: f64,
    pub prices: Prices,
    /// By group.
    pub shares: Vec<f64>,
    /// Those that are mostly kept.
    pub images: Vec<usize>,
}

pub struct Chosen {
    pub images: Vec<usize>,
    pub new: Vec<Snapshot>,
    pub is_optimal: bool,
    /// The cost that it had to beat.
    pub known: f64,
}

pub struct Program<'a> {
    problem: &'a Problem,
    model: microlp::Problem,
    is_integer: bool,
    /// A cost of 1 in the solver's units.
    unit: f64,
    /// By group.
    made: Vec<Variable>,
    /// By image, unless it is free.
    kept: Vec<Option<Variable>>,
    /// By machine: that it is covered, and by image that it is only as far as that is kept.
    rows: Vec<(Constraint, Vec<Option<Constraint>>)>,
    cap: Option<Constraint>,
}

impl<'a> Program<'a> {
    /// `known` is the cost of some choice. `None` if the time is up or the solver gives up.
    pub fn relax(
        problem: &'a Problem,
        groups: &[Group],
        known: f64,
        deadline: Instant,
    ) -> Option<Relaxed> {
        let program = Self::new(problem, groups, known, false);
        let solution = program.run(deadline).filter(|it| it.status() == SolutionStatus::Optimal)?;
        let dual = |row: Option<Constraint>| {
            row.and_then(|row| solution.dual(row)).unwrap_or_default() * program.unit
        };
        let through = |image: usize| {
            let rows = program.rows.iter();
            rows.map(|(cover, links)| (dual(Some(*cover)) + dual(links[image])).max(0.0)).collect()
        };
        Some(Relaxed {
            cost: solution.objective() * program.unit,
            prices: Prices {
                of_machines: (0..problem.images.len()).map(through).collect(),
                of_a_place: -dual(program.cap),
            },
            shares: program.made.iter().map(|made| solution.var_value(*made)).collect(),
            images: program.kept_in(&solution),
        })
    }

    pub fn solve(
        problem: &'a Problem,
        groups: &[Group],
        known: f64,
        deadline: Instant,
    ) -> Option<Chosen> {
        let program = Self::new(problem, groups, known, true);
        let solution = program.run(deadline)?;
        let made =
            groups.iter().zip(&program.made).filter(|(_, it)| solution.var_value(**it) > 0.5);
        Some(Chosen {
            images: program.kept_in(&solution),
            new: made.map(|(group, _)| group.snapshot.clone()).collect(),
            is_optimal: solution.status() == SolutionStatus::Optimal,
            known,
        })
    }

    fn new(problem: &'a Problem, groups: &[Group], known: f64, is_integer: bool) -> Self {
        let mut program = Self {
            problem,
            model: microlp::Problem::new(OptimizationDirection::Minimize),
            is_integer,
            unit: known.max(f64::MIN_POSITIVE) / KNOWN_COST,
            made: Vec::new(),
            kept: Vec::new(),
            rows: Vec::new(),
            cap: None,
        };
        for image in 0..problem.images.len() {
            let kept =
                (!problem.is_free(image)).then(|| program.decision(problem.storage_of(image)));
            let parent = problem.images[image].parent.and_then(|parent| program.kept[parent]);
            if let Some((kept, parent)) = kept.zip(parent) {
                program.model.add_constraint([(kept, 1.0), (parent, -1.0)], Le, 0.0);
            }
            program.kept.push(kept);
        }
        program.made = groups.iter().map(|group| program.decision(group.cost)).collect();
        (0..problem.machines.len()).for_each(|machine| program.cover(machine, groups));
        let earlier = problem.images.iter().zip(&program.kept);
        let earlier = earlier.filter_map(|(image, kept)| image.parent.and(*kept));
        let counted = Vec::from_iter(earlier.chain(program.made.clone()).map(|one| (one, 1.0)));
        program.cap = (problem.cap.filter(|_| !counted.is_empty()))
            .map(|cap| program.model.add_constraint(counted, Le, cap as f64));
        program
    }

    /// Whatever costs more than a known choice is out of the question, by however much.
    fn scaled(&self, cost: f64) -> f64 {
        (cost / self.unit).min(2.0 * KNOWN_COST)
    }

    /// Relaxed, it has no upper bound, which would take a share of the prices.
    fn decision(&mut self, cost: f64) -> Variable {
        if self.is_integer {
            self.model.add_binary_var(self.scaled(cost))
        } else {
            self.share(cost)
        }
    }

    fn share(&mut self, cost: f64) -> Variable {
        self.model.add_var(self.scaled(cost), (0.0, f64::INFINITY))
    }

    fn cover(&mut self, number: usize, groups: &[Group]) {
        let (problem, machine) = (self.problem, &self.problem.machines[number]);
        let cost_from = |image: usize| {
            Some(machine.instances * problem.start_cost(machine, &problem.images[image].holds)?)
        };
        let images = 0..problem.images.len();
        let free = images.clone().filter(|image| problem.is_free(*image));
        let from_free = free.filter_map(cost_from).min_by(f64::total_cmp);
        let mut cover = Vec::from_iter(from_free.map(|cost| (self.share(cost), 1.0)));
        let mut by_image = vec![Vec::new(); images.len()];
        for (group, made) in groups.iter().zip(&self.made) {
            by_image[group.snapshot.from].extend(group.machines[number].then_some((*made, 1.0)));
        }
        let mut links = vec![None; images.len()];
        for (image, mut serving) in by_image.into_iter().enumerate() {
            let Some(kept) = self.kept[image] else {
                cover.append(&mut serving);
                continue;
            };
            let direct = cost_from(image).filter(|cost| from_free.is_none_or(|free| *cost < free));
            let mut ways = Vec::from_iter(direct.map(|cost| (self.share(cost), 1.0)));
            if !serving.is_empty() {
                // Groups may overlap, so the machine takes no more of them than it needs.
                let taken = self.share(0.0);
                serving.push((taken, -1.0));
                self.model.add_constraint(serving, Ge, 0.0);
                ways.push((taken, 1.0));
            }
            if !ways.is_empty() {
                cover.extend(&ways);
                ways.push((kept, -1.0));
                links[image] = Some(self.model.add_constraint(ways, Le, 0.0));
            }
        }
        self.rows.push((self.model.add_constraint(cover, Ge, 1.0), links));
    }

    fn run(&self, deadline: Instant) -> Option<Solution> {
        let mut options = SolveOptions::default();
        options.time_limit = Some(deadline.checked_duration_since(Instant::now())?);
        self.model.solve_with(options).ok()?.into_solution().ok()
    }

    fn kept_in(&self, solution: &Solution) -> Vec<usize> {
        let is_kept = |kept: Variable| solution.var_value(kept) > 0.5;
        (0..self.kept.len()).filter(|image| self.kept[*image].is_some_and(is_kept)).collect()
    }
}
