//! How selecting after one edited keyword grows with the code that every suite imports.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::inputs::hub::{Hub, STEPS};
use super::inputs::{commit_all, suites};
use super::measure::Comparison;
use super::{Bench, usage};
use crate::answers::list;
use crate::process::Run;
use crate::sandbox::Sandbox;

const EDITS: usize = 3;
const MOST_GROWTH: f64 = 12.0;
const MOST_BYTES: u64 = 100_000;

/// By pages, since the file's size says nothing of what is still in the write-ahead log.
const LEDGER_BYTES: &str = "\
import sqlite3
ledger = sqlite3.connect('../ledger.sqlite')
pages = 'pragma_page_count, pragma_freelist_count, pragma_page_size'
print(*ledger.execute(f'SELECT (page_count - freelist_count) * page_size FROM {pages}').fetchone())";

/// Of one `select`, in seconds.
struct Timing {
    wall: f64,
    client: f64,
    sidecar: f64,
    peak_kib: f64,
}

struct Figures {
    wall: f64,
    cpu: f64,
    /// From before an edit until its tests' results are recorded.
    bytes: u64,
}

/// Prints a table of its own, since it has no peer.
pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let (suites, resources) = bench.by_size((20, 250), (1000, 500));
    let factors = bench.by_size(&[1][..], &[1, 10]);
    println!(
        "\n| `select` after an edit | Time | Client's CPU | Sidecar's CPU | Client's memory | \
         Sidecar's memory | Ledger grows by | With build and results |\n\
         |---|--:|--:|--:|--:|--:|--:|--:|"
    );
    let mut verdicts = Vec::new();
    for computes_names in [false, true] {
        let hub = |factor: &usize| Hub { suites, resources: resources * factor, computes_names };
        let figures = factors.iter().map(|factor| measure(bench, hub(factor)));
        if let [few, many] = &figures.collect::<Result<Vec<_>>>()?[..] {
            verdicts.push(verdict(names(hub(&1)), few, many));
        }
    }
    println!("\n{}", verdicts.join("\n"));
    Ok(Vec::new())
}

fn names(hub: Hub) -> &'static str {
    if hub.computes_names { "computed names" } else { "plain names" }
}

fn verdict(names: &str, few: &Figures, many: &Figures) -> String {
    let (wall, cpu) = (many.wall / few.wall, many.cpu / few.cpu);
    let word = |is_met| if is_met { "met" } else { "missed" };
    format!(
        "With {names}, ten times the resources take {wall:.1}× the time and {cpu:.1}× the CPU: the \
         target of {MOST_GROWTH}× is {}. The target of under {} kB for an edit is {}.",
        word(wall.max(cpu) <= MOST_GROWTH),
        MOST_BYTES / 1000,
        word(few.bytes.max(many.bytes) < MOST_BYTES)
    )
}

fn measure(bench: &Bench, hub: Hub) -> Result<Figures> {
    let mut sandbox = bench.sandbox()?;
    sandbox.start_sidecar()?;
    let sidecar = sandbox.sidecar_process_id().context("there is no sidecar")?;
    let skips_all =
        || suites::check_selection(&sandbox.run(suites::SELECT)?, 0, hub.suites * STEPS);
    hub.generate(&sandbox)?;
    hub.pass_everything(&sandbox)?;
    sandbox.run(suites::RECORD)?;
    skips_all()?;

    let (mut timings, mut most_bytes) = (Vec::new(), 0);
    for version in 1..=EDITS {
        let before = ledger_bytes(&sandbox)?;
        hub.edit(&sandbox, version)?;
        timings.push(time_selection(&sandbox, sidecar, hub)?);
        most_bytes = most_bytes.max(ledger_bytes(&sandbox)? - before);
    }

    let before = ledger_bytes(&sandbox)?;
    hub.edit(&sandbox, EDITS + 1)?;
    commit_all(&sandbox)?;
    suites::build(&sandbox)?;
    suites::run_selection(&sandbox)?;
    sandbox.run(suites::RECORD)?;
    let bytes = ledger_bytes(&sandbox)? - before;
    skips_all()?;

    let median = |figure: fn(&Timing) -> f64| {
        let mut figures: Vec<f64> = timings.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures[figures.len() / 2]
    };
    let (wall, cpu) = (median(|it| it.wall), median(|it| it.client + it.sidecar));
    println!(
        "| {} suites, {} resources, {} | {wall:.2} s | {:.2} s | {:.2} s | {:.0} MiB | {} MiB | \
         {} kB | {} kB |",
        hub.suites,
        hub.resources,
        names(hub),
        median(|it| it.client),
        median(|it| it.sidecar),
        median(|it| it.peak_kib) / 1024.0,
        usage::peak_kib(sidecar)? / 1024,
        most_bytes / 1000,
        bytes / 1000
    );
    Ok(Figures { wall, cpu, bytes: bytes.max(most_bytes) })
}

/// It is the first to see the edit, so it also sends the new lists.
fn time_selection(sandbox: &Sandbox, sidecar: u32, hub: Hub) -> Result<Timing> {
    let (start, cpu_before) = (Instant::now(), usage::cpu_time(sidecar)?);
    let selection =
        sandbox.json(&format!("time --format %U,%S,%M --output ../usage {}", suites::SELECT))?;
    let (wall, sidecar) = (start.elapsed(), usage::cpu_time(sidecar)? - cpu_before);

    let to_run = list(&selection, "run")?;
    let tests: BTreeSet<String> =
        to_run.iter().filter_map(|it| Some(it["test"].as_str()?.into())).collect();
    let users = hub.users_of_the_edited_keyword();
    ensure!(tests == users, "{} tests run, not {users:?}: {:?}", tests.len(), to_run.first());

    let usage = sandbox.read("../usage")?;
    let usage: Vec<f64> = usage.trim().split(',').map(str::parse).collect::<Result<_, _>>()?;
    let [user, system, peak_kib] = usage[..].try_into().context("`time` is not GNU time")?;
    let (wall, sidecar) = (wall.as_secs_f64(), sidecar.as_secs_f64());
    Ok(Timing { wall, client: user + system, sidecar, peak_kib })
}

fn ledger_bytes(sandbox: &Sandbox) -> Result<u64> {
    Ok(sandbox.command("python -c").arg(LEDGER_BYTES).read()?.trim().parse()?)
}
