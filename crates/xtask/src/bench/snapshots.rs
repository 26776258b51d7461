//! `snapshots plan` on 40 components and 15 machine types, in several shapes.

use std::fmt::Write;

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde_json::Value;

use super::Bench;
use super::measure::{Comparison, Contender, compare};

const COMPONENTS: usize = 40;
const MACHINES: usize = 15;

#[derive(Clone, Copy)]
struct Shape {
    /// That each machine lists.
    listed: usize,
    /// Components in a row that each need the one before.
    chain: usize,
    images: usize,
    conflicts: usize,
    /// Further top-level keys.
    keys: &'static str,
}

const SPARSE: Shape = Shape { listed: 3, chain: 1, images: 4, conflicts: 0, keys: "" };

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let posters = [
        ("sparse", SPARSE),
        ("dense", Shape { listed: 20, ..SPARSE }),
        ("chains of needs", Shape { chain: 8, ..SPARSE }),
        ("30 images", Shape { images: 30, ..SPARSE }),
    ];
    let conflicting = Shape { listed: 6, images: 8, conflicts: 30, ..SPARSE };
    let stored = Shape { images: 30, keys: "storage-cost = 10", ..SPARSE };
    let extended = [
        ("conflicts", conflicting),
        ("conflicts, cap of 2", Shape { keys: "max-snapshots = 2", ..conflicting }),
        ("30 images, storage", stored),
        ("30 images, storage, conflicts", Shape { conflicts: 30, ..stored }),
    ];
    let sandbox = bench.sandbox()?;
    let is_proven = |answer: &str| {
        let plan: Value = serde_json::from_str(answer)?;
        ensure!(plan["optimal"] == true, "the plan is not proven optimal");
        ensure!(plan["snapshots"][0].is_object(), "the plan has no snapshot");
        Ok(())
    };
    let time = |(name, shape): (&str, Shape)| {
        sandbox.write("machines.toml", problem(shape)?)?;
        let command = sandbox.command("testsieve snapshots plan machines.toml --format json");
        let input = format!("{COMPONENTS} components, {MACHINES} machines: {name}");
        compare(&sandbox, &input, Contender::new("`snapshots plan`", command, is_proven), [])
    };
    bench.by_size(posters, extended).into_iter().map(time).collect()
}

fn problem(shape: Shape) -> Result<String> {
    let mut rng = Rng::with_seed(1);
    let with_needs = |listed: Vec<usize>| -> Vec<usize> {
        listed.into_iter().flat_map(|last| last - last % shape.chain..=last).collect()
    };
    let mut draw = |count: usize| with_needs(rng.choose_multiple(0..COMPONENTS, count));
    let machines: Vec<_> = (0..MACHINES).map(|_| draw(shape.listed)).collect();
    let images: Vec<_> = (0..shape.images).map(|image| draw(image.min(6))).collect();
    let pairs = (0..COMPONENTS).flat_map(|one| (0..one).map(move |other| (one, other)));
    let never_meet = pairs.filter(|(one, other)| {
        !machines.iter().chain(&images).any(|set| set.contains(one) && set.contains(other))
    });
    let conflicts = rng.choose_multiple(never_meet, shape.conflicts);

    let names = |set: &[usize]| Vec::from_iter(set.iter().map(|number| format!("c{number}")));
    let mut text = format!("snapshot-cost = 20\n{}\n", shape.keys);
    for number in 0..COMPONENTS {
        let needs = names(&Vec::from_iter((number % shape.chain > 0).then(|| number - 1)));
        let rivals = conflicts.iter().filter(|(one, _)| *one == number).map(|(_, other)| *other);
        let (cost, rivals) = (rng.u32(1..=30), names(&Vec::from_iter(rivals)));
        let keys = format!("cost = {cost}, needs = {needs:?}, conflicts = {rivals:?}");
        writeln!(text, "components.c{number} = {{ {keys} }}")?;
    }
    for (number, holds) in images.iter().enumerate() {
        writeln!(text, "images.i{number} = {:?}", names(holds))?;
    }
    for (number, needs) in machines.iter().enumerate() {
        writeln!(text, "machines.m{number} = {:?}", names(needs))?;
        let (runs, instances) = (rng.u32(1..=10), rng.u32(1..=3));
        writeln!(text, "tests.t{number} = {{ runs = {runs}, machines.m{number} = {instances} }}")?;
    }
    Ok(text)
}
