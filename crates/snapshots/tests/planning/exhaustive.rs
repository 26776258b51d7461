//! Seeded random problems, against a search over every subset of components.

use std::collections::HashMap;
use std::fmt::Write;
use std::time::Duration;

use fastrand::Rng;
use testsieve_config::Config;
use testsieve_snapshots::{Demand, NewSnapshot, Plan, Problem, Recipes, Registry};

/// Sets of components, machines or images are bit masks.
#[derive(Debug)]
struct Case {
    snapshot_cost: f64,
    storage_cost: f64,
    cap: Option<usize>,
    costs: Vec<f64>,
    /// Direct ones, and only of earlier components.
    needs: Vec<u32>,
    conflicts: Vec<(usize, usize)>,
    /// What each holds, and the image that it was made from.
    images: Vec<(u32, Option<usize>)>,
    /// What each lists, and its instances.
    machines: Vec<(u32, f64)>,
}

fn ones(mask: u32) -> impl Iterator<Item = usize> {
    (0..32).filter(move |bit| mask >> bit & 1 == 1)
}

fn names(mask: u32) -> Vec<String> {
    ones(mask).map(|component| format!("c{component}")).collect()
}

fn mask(names: &[String]) -> u32 {
    names.iter().map(|name| 1 << name[1..].parse::<u32>().unwrap()).sum()
}

impl Case {
    fn random(rng: &mut Rng, is_literal: bool) -> Self {
        let count = rng.usize(3..=7);
        let some = |rng: &mut Rng, among: usize, odds: u32| {
            (0..among).map(|bit| u32::from(rng.u32(..odds) == 0) << bit).sum::<u32>()
        };
        let scale = rng.choice([1.0, 1.0, 0.01, 1e5]).unwrap();
        let amount = |rng: &mut Rng, most: u32| f64::from(rng.u32(0..=most)) * scale;
        let extra = |rng: &mut Rng| !is_literal && rng.bool();
        let most_for_a_snapshot = rng.choice([1, 6, 30]).unwrap();
        let mut case = Self {
            snapshot_cost: amount(rng, most_for_a_snapshot),
            storage_cost: if extra(rng) { amount(rng, 8) } else { 0.0 },
            cap: extra(rng).then(|| rng.usize(0..=3)),
            costs: (0..count).map(|_| amount(rng, 20)).collect(),
            needs: (0..count).map(|component| some(rng, component, 6)).collect(),
            conflicts: Vec::new(),
            images: Vec::from_iter((rng.u32(..5) > 0).then_some((0, None))),
            machines: Vec::new(),
        };
        for _ in 0..rng.usize(1..=3) {
            let holds = some(rng, count, 3);
            case.images.push((if rng.u32(..5) > 0 { case.closed(holds) } else { holds }, None));
        }
        while extra(rng) && case.images.len() < 6 {
            let from = rng.usize(..case.images.len());
            let holds = case.images[from].0 | case.closed(1 << rng.usize(..count));
            case.images.push((holds, Some(from)));
        }
        for _ in 0..rng.usize(1..=6) {
            let instances = rng.choice([0.0, 0.25, 0.75, 1.0, 2.0, 3.0, 7.0, 40.0, 1e6]).unwrap();
            case.machines.push((some(rng, count, 3), instances));
        }
        if rng.bool() {
            case.specialise(rng);
        }
        for _ in 0..if is_literal { 0 } else { rng.usize(0..12) } {
            case.conflicts.push((rng.usize(..count), rng.usize(..count)));
            if !case.is_sound() {
                case.conflicts.pop();
            }
        }
        case
    }

    /// Gives each image a dear component and machines that need it, so that one snapshot is too few.
    fn specialise(&mut self, rng: &mut Rng) {
        let dear = rng.usize(2..self.costs.len()).min(4);
        self.costs[..dear].iter_mut().for_each(|cost| *cost *= 10.0);
        self.needs.iter_mut().for_each(|needs| *needs &= u32::MAX << dear);
        self.images = (0..dear).map(|component| (1 << component, None)).collect();
        for (listed, instances) in &mut self.machines {
            *listed = *listed >> dear << dear | 1 << rng.usize(..dear);
            *listed |= 1 << rng.usize(dear..self.costs.len());
            *instances += f64::from(rng.u32(..5));
        }
    }

    fn is_sound(&self) -> bool {
        let listed = self.images.iter().filter(|(_, parent)| parent.is_none());
        let starts =
            |machine| listed.clone().any(|(holds, _)| self.start(machine, *holds).is_some());
        (0..self.machines.len()).all(starts)
            && self.images.iter().all(|(holds, _)| self.is_peaceful(*holds))
            && (0..self.costs.len()).all(|component| self.is_peaceful(self.closed(1 << component)))
    }

    fn closed(&self, set: u32) -> u32 {
        let larger = ones(set).fold(set, |set, component| set | self.needs[component]);
        if larger == set { set } else { self.closed(larger) }
    }

    fn is_peaceful(&self, set: u32) -> bool {
        self.conflicts.iter().all(|(one, other)| set >> one & set >> other & 1 == 0)
    }

    fn price(&self, set: u32) -> f64 {
        ones(set).map(|component| self.costs[component]).sum()
    }

    fn start(&self, machine: usize, holds: u32) -> Option<f64> {
        let (listed, instances) = self.machines[machine];
        let needs = self.closed(listed);
        self.is_peaceful(needs | holds).then(|| instances * self.price(needs & !holds))
    }

    fn make(&self, from: usize, holds: u32) -> Option<f64> {
        let added = holds & !self.images[from].0;
        let is_possible = holds == added | self.images[from].0
            && self.closed(added) & !holds == 0
            && self.is_peaceful(holds);
        is_possible.then(|| self.snapshot_cost + self.storage_cost + self.price(added))
    }

    /// The cost of keeping these images, and how many new snapshots may join them.
    fn keep(&self, kept: u32) -> Option<(f64, usize)> {
        let parents = Vec::from_iter(ones(kept).filter_map(|image| self.images[image].1));
        let room = self.cap.unwrap_or(usize::MAX).checked_sub(parents.len())?;
        let stored = ones(kept).filter(|image| self.images[*image].0 != 0).count();
        let has_parents = parents.iter().all(|parent| kept >> parent & 1 == 1);
        has_parents.then_some((self.storage_cost * stored as f64, room.min(self.machines.len())))
    }

    /// For every set of images to keep, every subset of components as a snapshot, for every
    /// subset of the machines.
    fn least_cost(&self, most_new: usize) -> f64 {
        let everyone = (1u32 << self.machines.len()) - 1;
        let serving = |holds: u32| {
            let cost = |group| ones(group).map(|machine| self.start(machine, holds)).sum();
            (0..=everyone).map(cost).collect::<Vec<Option<f64>>>()
        };
        let serving = Vec::from_iter((0..1 << self.costs.len()).map(serving));
        let least = |costs: &mut dyn Iterator<Item = f64>| costs.fold(f64::INFINITY, f64::min);
        let with_kept = |kept: u32| {
            let (storage, room) = self.keep(kept)?;
            let made = (0..serving.len() as u32)
                .map(|holds| least(&mut ones(kept).filter_map(|from| self.make(from, holds))));
            let made = Vec::from_iter(made.zip(&serving));
            let shared =
                |group| least(&mut made.iter().flat_map(|(own, of)| Some(own + of[group]?)));
            let shared = Vec::from_iter((0..=everyone as usize).map(shared));
            let alone = |machine| {
                least(&mut ones(kept).filter_map(|image| self.start(machine, self.images[image].0)))
            };
            let mut best: Vec<f64> = (0..=everyone).map(|all| ones(all).map(alone).sum()).collect();
            for _ in 0..room.min(most_new) {
                let with_one_more = |all: usize| {
                    let parts = (1..=all).filter(|part| part & all == *part);
                    least(&mut parts.map(|part| shared[part] + best[all & !part])).min(best[all])
                };
                best = (0..best.len()).map(with_one_more).collect();
            }
            Some(storage + best[everyone as usize])
        };
        least(&mut (1..1 << self.images.len()).filter_map(with_kept))
    }

    /// What following the plan costs. It must be possible.
    fn cost_of(&self, plan: &Plan) -> f64 {
        let name = |image: usize| format!("i{image}");
        let kept = (0..self.images.len()).filter(|image| !plan.drop.contains(&name(*image)));
        let (mut cost, room) = self.keep(kept.clone().map(|image| 1 << image).sum()).unwrap();
        assert!(plan.snapshots.len() <= room);
        let mut images: HashMap<_, _> = kept.map(|it| (name(it), self.images[it].0)).collect();
        for NewSnapshot { name, from, components, adds, .. } in &plan.snapshots {
            assert_eq!(mask(adds), mask(components) & !images[from]);
            cost += self.make(from[1..].parse().unwrap(), mask(components)).unwrap();
            images.insert(name.clone(), mask(components));
        }
        for (machine, (listed, _)) in self.machines.iter().enumerate() {
            let start = &plan.machines[&format!("m{machine}")];
            assert_eq!(mask(&start.installs), self.closed(*listed) & !images[&start.image]);
            cost += self.start(machine, images[&start.image]).unwrap();
        }
        cost
    }

    fn problem(&self) -> Problem {
        let Self { snapshot_cost, storage_cost, .. } = self;
        let mut text = format!("snapshot-cost = {snapshot_cost}\nstorage-cost = {storage_cost}\n");
        text.extend(self.cap.map(|cap| format!("max-snapshots = {cap}\n")));
        text += "products.p = {}\n";
        for (number, cost) in self.costs.iter().enumerate() {
            let rivals = self.conflicts.iter().filter(|(one, _)| *one == number);
            let rivals = names(rivals.fold(0, |set, (_, other)| set | 1 << other));
            let needs = names(self.needs[number]);
            let keys = format!("cost = {cost}, needs = {needs:?}, conflicts = {rivals:?}");
            writeln!(text, "components.c{number} = {{ {keys} }}").unwrap();
        }
        let images = self.images.iter().enumerate();
        for (number, (holds, _)) in images.clone().filter(|(_, (_, parent))| parent.is_none()) {
            writeln!(text, "images.i{number} = {:?}", names(*holds)).unwrap();
        }
        let mut demand = Demand::default();
        for (number, (listed, instances)) in self.machines.iter().enumerate() {
            writeln!(text, "machines.m{number} = {:?}", names(*listed)).unwrap();
            demand.add(&[(format!("m{number}"), 1)].into(), *instances);
        }
        let (config, mut registry) = (Config::parse("case", &text).unwrap(), Registry::default());
        for (number, (holds, parent)) in images {
            let Some(parent) = parent else { continue };
            let (name, from) = (format!("i{number}"), format!("i{parent}"));
            let new =
                NewSnapshot { name, from, components: names(*holds), adds: vec![], cost: 0.0 };
            registry.register(&config, &Recipes::new(), &new);
        }
        Problem::new(config.catalog(), &demand, &registry, &Vec::from_iter(&registry.snapshots))
    }
}

#[track_caller]
fn assert_close(found: f64, expected: f64, seed: u64, case: &Case) {
    assert!(
        (found - expected).abs() <= 1e-8 * expected,
        "seed {seed}: {found}, not {expected}: {case:?}"
    );
}

/// Returns how many plans have several snapshots. `SEEDS` asks for a longer search.
fn compare(is_literal: bool) -> usize {
    let seeds = std::env::var("SEEDS").map_or(400, |seeds| seeds.parse().unwrap());
    let has_several = |seed: &u64| {
        let case = Case::random(&mut Rng::with_seed(*seed), is_literal);
        let plan = case.problem().plan(Duration::MAX);
        assert_close(plan.cost, case.least_cost(usize::MAX), *seed, &case);
        assert_close(plan.cost_without_snapshots, case.least_cost(0), *seed, &case);
        assert_close(plan.cost, case.cost_of(&plan), *seed, &case);
        assert!(plan.optimal, "seed {seed}");
        assert!(plan.snapshots.is_empty() || plan.cost < plan.cost_without_snapshots);
        plan.snapshots.len() > 1
    };
    (0..seeds).filter(has_several).count()
}

#[test]
fn plans_of_the_posters_model_are_the_cheapest() {
    let several = compare(true);
    assert!(several >= 20, "{several}");
}

#[test]
fn plans_with_conflicts_a_cap_storage_and_earlier_snapshots_are_the_cheapest() {
    let several = compare(false);
    assert!(several >= 20, "{several}");
}

#[test]
fn without_time_the_plan_is_sound_and_claims_no_more_than_it_knows() {
    let is_unproven = |seed: &u64| {
        let case = Case::random(&mut Rng::with_seed(*seed), false);
        let plan = case.problem().plan(Duration::ZERO);
        assert_close(plan.cost, case.cost_of(&plan), *seed, &case);
        if plan.optimal {
            assert_close(plan.cost, case.least_cost(usize::MAX), *seed, &case);
        }
        !plan.optimal
    };
    assert!((0..100).filter(is_unproven).count() > 50);
}
