//! `cargo xtask bench`: times testsieve beside its peers on generated inputs.
//!
//! A job is a module with a `run` function and a line in [`JOBS`]. It checks every answer, so that
//! a fallback is never what is timed.

mod affected;
mod build;
mod collect;
mod commands;
mod eiffel;
mod endpoints;
mod exact;
mod http;
mod hub;
mod inputs;
mod jenkins;
mod llvm;
mod measure;
pub mod mutants;
mod observing;
mod record;
mod robot;
mod run;
mod select;
mod snapshots;
mod table;
mod traces;
mod usage;
mod year;

use anyhow::{Context, Result, ensure};

use crate::packages::{self, Package};
use crate::sandbox::{Sandbox, SearchPath};
use measure::Comparison;

const PACKAGES: &[Package] = &[("gcc", "cc"), ("git", "git"), ("make", "make"), ("time", "time")];

type Job = fn(&Bench) -> Result<Vec<Comparison>>;

const JOBS: &[(&str, Job)] = &[
    ("affected", affected::run),
    ("shapes", affected::odd_shapes),
    ("exact", exact::run),
    ("collect", collect::run),
    ("select", select::run),
    ("hub", hub::run),
    ("record", record::run),
    ("eiffel", eiffel::run),
    ("http", http::run),
    ("jenkins", jenkins::run),
    ("robot", robot::run),
    ("observing", observing::run),
    ("run", run::run),
    ("build", build::run),
    ("idle", build::idle),
    ("traces", traces::run),
    ("llvm", llvm::run),
    ("year", year::run),
    ("snapshots", snapshots::run),
    ("commands", commands::run),
];
const GROWING_JOBS: &[&str] =
    &["affected", "collect", "select", "record", "robot", "build", "idle", "traces", "llvm"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Small,
    Large,
    /// Ten times the large input, to show how time and memory grow.
    Tenfold,
}

/// One job's turn at one size.
struct Bench<'a> {
    size: Size,
    /// Whether the filter is this job's full name, which also asks for its slowest peers.
    is_named: bool,
    search_path: &'a SearchPath,
}

impl Bench<'_> {
    fn sandbox(&self) -> Result<Sandbox> {
        Sandbox::new(self.search_path)
    }

    fn by_size<T>(&self, small: T, large: T) -> T {
        if self.size == Size::Small { small } else { large }
    }

    fn count(&self, small: usize, large: usize) -> usize {
        self.by_size(small, large) * if self.size == Size::Tenfold { 10 } else { 1 }
    }

    /// Peers would take minutes on the tenfold input.
    fn peer<T>(&self, peer: T) -> Option<T> {
        (self.size != Size::Tenfold).then_some(peer)
    }
}

pub fn run(filter: &str, sizes: &[Size]) -> Result<()> {
    let grows = |name| !sizes.contains(&Size::Tenfold) || GROWING_JOBS.contains(name);
    let jobs: Vec<_> =
        JOBS.iter().filter(|(name, _)| name.contains(filter) && grows(name)).collect();
    let names: Vec<&str> = JOBS.iter().map(|(name, _)| *name).collect();
    ensure!(!jobs.is_empty(), "no job matches `{filter}`; there are {}", names.join(", "));
    packages::require(PACKAGES)?;
    let search_path = SearchPath::prepare("release")?;

    let (mut comparisons, mut failures) = (Vec::new(), 0);
    for (name, job) in jobs {
        for &size in sizes {
            eprintln!("Timing {name} ({size:?})");
            let bench = Bench { size, is_named: *name == filter, search_path: &search_path };
            match job(&bench).with_context(|| format!("{name} ({size:?})")) {
                Ok(measured) => comparisons.extend(measured),
                Err(error) => {
                    eprintln!("error: {error:#}");
                    failures += 1;
                }
            }
        }
    }
    table::print(&comparisons);
    ensure!(failures == 0, "jobs that failed, and are missing from the table: {failures}");
    Ok(())
}
