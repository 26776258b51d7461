//! `cargo xtask bench mutants`: breaks an example at random, and checks against full Robot runs that
//! every test that fails was selected.

mod draw;
mod lab;
mod package;
mod report;
mod robot;
mod sites;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result, bail, ensure};

use crate::sandbox::SearchPath;
use crate::{packages, project};
use draw::{Draw, QUOTAS};
use lab::{Lab, Test, Trial};
use sites::{Kind, Mutant};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Example {
    /// Host programs, with an instrumented build.
    Meadow,
    /// A Cortex-M image in QEMU, with traces.
    Pump { is_optimised_at_link: bool },
}

impl Example {
    fn folder(self) -> PathBuf {
        if self == Self::Meadow { project::example() } else { project::cortex_m_example() }
    }

    /// In percent of the test time, by suite and by test.
    fn targets(self) -> [Option<f64>; 2] {
        if self == Self::Meadow { [Some(25.0), Some(20.0)] } else { [None, Some(30.0)] }
    }
}

/// The kinds that change firmware.
const OF_FIRMWARE: [Kind; 4] = [Kind::Code, Kind::Data, Kind::Header, Kind::Flag];

struct Options<'a> {
    count: usize,
    seed: u64,
    workers: usize,
    profile: &'a str,
    /// Default: all.
    product: Option<&'a str>,
    kinds: Vec<Kind>,
    example: Example,
}

impl<'a> Options<'a> {
    fn parse(arguments: &[&'a str]) -> Result<Self> {
        let kinds = QUOTAS.iter().map(|(kind, _)| *kind).collect();
        let mut options = Self {
            count: 300,
            seed: 1,
            workers: 2,
            profile: "release",
            product: None,
            kinds,
            example: Example::Meadow,
        };
        for pair in arguments.chunks(2) {
            let no_number = || format!("`{}` needs a whole number", pair[0]);
            match *pair {
                ["--count", count] => options.count = count.parse().with_context(no_number)?,
                ["--seed", seed] => options.seed = seed.parse().with_context(no_number)?,
                ["--workers", count] => options.workers = count.parse().with_context(no_number)?,
                ["--profile", profile] => options.profile = profile,
                ["--product", product] => options.product = Some(product),
                ["--example", "meadow"] => options.example = Example::Meadow,
                ["--example", name @ ("pump" | "pump-lto")] => {
                    options.example = Example::Pump { is_optimised_at_link: name != "pump" };
                    options.product = Some("pump");
                }
                ["--kinds", names] => {
                    options.kinds = names.split(',').map(kind_named).collect::<Result<_>>()?
                }
                _ => bail!("cannot read `{}`; see `cargo xtask help`", pair.join(" ")),
            }
        }
        options
            .kinds
            .retain(|kind| options.example == Example::Meadow || OF_FIRMWARE.contains(kind));
        ensure!((1..=options.count).contains(&options.workers), "--workers must be 1 to --count");
        Ok(options)
    }
}

/// By the start of its name.
fn kind_named(start: &str) -> Result<Kind> {
    let mut kinds = QUOTAS.into_iter().map(|(kind, _)| kind);
    let kind = kinds.find(|kind| kind.name().to_lowercase().starts_with(&start.to_lowercase()));
    kind.with_context(|| format!("no kind of mutant starts with `{start}`"))
}

/// What the workers share.
struct Progress {
    draw: Draw,
    trials: Vec<Trial>,
    unbuildable: usize,
    /// Of all workers' baselines, which evens out noise.
    seconds: BTreeMap<Test, f64>,
}

pub fn run(arguments: &[&str]) -> Result<()> {
    let Options { count, seed, workers, profile, product, kinds, example } =
        Options::parse(arguments)?;
    packages::require(&[("gcc", "cc"), ("git", "git"), ("make", "make")])?;
    if example != Example::Meadow {
        packages::require(packages::FOR_CORTEX_M)?;
    }
    let search_path = SearchPath::prepare(profile)?;
    let mutants = all_mutants(&example.folder())?;
    let found = QUOTAS.into_iter().filter(|(kind, _)| kinds.contains(kind)).map(|(kind, quota)| {
        let of_kind = mutants.iter().filter(|mutant| mutant.kind == kind).count();
        format!("{quota}% from {of_kind} ({})", kind.name())
    });
    println!("Drawing {count} mutants with seed {seed}: {}.", found.collect::<Vec<_>>().join(", "));

    let draw = Draw::new(mutants, &kinds, count, seed);
    let progress =
        Mutex::new(Progress { draw, trials: Vec::new(), unbuildable: 0, seconds: BTreeMap::new() });
    std::thread::scope(|scope| {
        let worker = || {
            work(&search_path, (example, product), &progress)
                .inspect_err(|_| lock(&progress).draw.stop())
        };
        let threads: Vec<_> = (0..workers).map(|_| scope.spawn(worker)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("a worker panicked"))
    })?;

    let Progress { trials, unbuildable, seconds, .. } = &*lock(&progress);
    report::print(trials, seconds, example.targets());
    println!("Mutants that did not build, and were replaced: {unbuildable}.");
    let misses: Vec<String> = trials.iter().flat_map(report::misses).collect();
    ensure!(misses.is_empty(), "tests failed that were not selected:\n{}", misses.join("\n"));
    let shows_something = trials.iter().any(|trial| !trial.failed.is_empty());
    ensure!(shows_something, "no mutant failed a test, so nothing was checked; raise --count");
    Ok(())
}

fn all_mutants(example: &Path) -> Result<Vec<Mutant>> {
    let mut mutants = Vec::new();
    for file in project::tracked_files(example)? {
        let text = fs::read_to_string(example.join(&file))?;
        mutants.extend(sites::mutants_of(&file, &text));
        mutants.extend(sites::mutants_of_variables(&text));
    }
    Ok(mutants)
}

fn work(
    search_path: &SearchPath,
    (example, product): (Example, Option<&str>),
    progress: &Mutex<Progress>,
) -> Result<()> {
    let mut lab = Lab::with_baseline(search_path, example, product)?;
    for (test, seconds) in &lab.seconds {
        *lock(progress).seconds.entry(test.clone()).or_default() += seconds;
    }
    loop {
        let Some(kind) = lock(progress).draw.next_kind() else { return Ok(()) };
        let trial = loop {
            let mutant = lock(progress).draw.next_of(kind)?;
            match lab.try_out(mutant)? {
                Some(trial) => break trial,
                None => lock(progress).unbuildable += 1,
            }
        };
        let mut progress = lock(progress);
        let [by_suite, by_test, _] = report::shares(&trial, &progress.seconds);
        eprintln!(
            "{:3}  {:3} failed  {by_suite:3.0}% by suite  {by_test:3.0}% by test  {}{}",
            progress.trials.len() + 1,
            trial.failed.len(),
            trial.mutant,
            if report::misses(&trial).is_empty() { "" } else { "  MISSED" }
        );
        progress.trials.push(trial);
    }
}

fn lock(progress: &Mutex<Progress>) -> MutexGuard<'_, Progress> {
    progress.lock().expect("a worker panicked")
}
