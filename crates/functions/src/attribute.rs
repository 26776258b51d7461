//! From what each stretch's folder held to what each test executed. No I/O.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use testsieve_core::execution::Execution;

use crate::journal::{Fate, Journal, Process};
use crate::table::add;
use crate::{MeasuredSuite, MeasuredTest};

/// The file with which a dump command says that the target was off for the whole stretch.
pub const NOTHING_RAN: &str = "nothing-ran";
/// The file with which it says that the target has started anew, and lost what it had noted before.
pub const WAS_RESET: &str = "was-reset";

const CURE: &str = "let it exit by itself, or call exit() when it gets SIGTERM";

/// `None` where nothing instrumented ran.
pub type Seen = Result<Option<Execution>, String>;

/// What one stretch's folder held.
pub struct Collected {
    pub seen: Seen,
    /// The time of its newest file.
    pub written: Option<u128>,
    /// A program began an LLVM profile, and never wrote it.
    pub has_empty_profile: bool,
    pub nothing_ran: bool,
    pub was_reset: bool,
}

/// By rig, what ran there before a start of Robot, such as the boot after flashing. It counts for
/// all later tests on that rig.
#[derive(Default)]
pub struct Rigs(BTreeMap<usize, Seen>);

impl Rigs {
    pub fn add(&mut self, rig: usize, seen: &Seen) -> &Seen {
        let before = self.0.entry(rig).or_insert(Ok(None));
        let seen = seen.clone().map_err(|cause| format!("before the tests, {cause}"));
        join(before, &seen, Execution::then);
        before
    }

    /// For a run that left no journal. If it was the rig's first, it alone saw the target start.
    pub fn lose(&mut self, rig: usize) {
        let cause = "an earlier Robot crashed, and what the target ran as it started is lost";
        self.0.entry(rig).or_insert(Err(cause.into()));
    }

    pub fn attribute(
        &mut self,
        rig: usize,
        journal: &Journal,
        folders: Vec<Collected>,
    ) -> Vec<MeasuredSuite> {
        let is_collected = journal.dumps || journal.has_traces();
        let stretches = if is_collected {
            from_target(journal, folders)
        } else {
            from_programs(journal, folders)
        };
        let before = self.add(rig, if is_collected { &stretches[0] } else { &Ok(None) }).clone();
        attribute(journal, stretches, before)
    }
}

/// `run` is what counts for every test already.
fn attribute(journal: &Journal, stretches: Vec<Seen>, mut run: Seen) -> Vec<MeasuredSuite> {
    let mut around: Vec<Seen> = vec![Ok(None); journal.suites.len()];
    let mut own: Vec<Vec<Seen>> =
        journal.suites.iter().map(|suite| vec![Ok(None); suite.tests.len()]).collect();
    for (stretch, seen) in journal.stretches.iter().zip(stretches) {
        let (owner, place) = match (stretch.suite, stretch.test) {
            (Some(suite), Some(test)) => (&mut own[suite][test], ""),
            (Some(suite), None) => (&mut around[suite], "in a suite setup or teardown, "),
            (None, _) => (&mut run, "outside the tests, "),
        };
        join(owner, &seen.map_err(|cause| format!("{place}{cause}")), Execution::then);
    }

    let mut suites = Vec::new();
    for (at, (suite, own)) in journal.suites.iter().zip(own).enumerate() {
        let (earlier, rest) = around.split_at_mut(at);
        let around = &mut rest[0];
        join(around, suite.parent.map_or(&run, |parent| &earlier[parent]), Execution::then);
        let tests = suite.tests.iter().zip(own).map(|(test, own)| MeasuredTest {
            name: test.name.clone(),
            execution: of_test(test.passed, own, around, journal.has_traces()),
        });
        if !suite.tests.is_empty() {
            let source = suite.source.replace('\\', "/");
            suites.push(MeasuredSuite { source, tests: tests.collect() });
        }
    }
    suites
}

fn of_test(passed: bool, own: Seen, around: &Seen, by_traces: bool) -> Result<Execution, String> {
    if !passed {
        return Err("it did not pass, so it may not have run to its end".into());
    }
    let own = own?;
    let around = around.as_ref().map_err(String::clone)?;
    let mut execution = own
        .filter(|own| !own.executed.is_clear())
        .ok_or(match by_traces {
            true => "it left no trace in $TESTSIEVE_COVERAGE_DIR; if it runs no firmware, tag it testsieve:whole-image",
            false => "no instrumented code was seen to run during it; if none should, tag it testsieve:whole-image",
        })?;
    if let Some(around) = around {
        execution.then(around);
    }
    Ok(execution)
}

fn join(seen: &mut Seen, other: &Seen, combine: fn(&mut Execution, &Execution)) {
    match (&mut *seen, other) {
        (Err(_), _) | (_, Ok(None)) => {}
        (Ok(Some(execution)), Ok(Some(other))) => combine(execution, other),
        _ => seen.clone_from(other),
    }
}

/// A program writes at its exit, into the folder of the stretch in which it started.
fn from_programs(journal: &Journal, folders: Vec<Collected>) -> Vec<Seen> {
    let last = journal.stretches.len() - 1;
    // Sorted even if the clock was set back, in which case a file counts for longer.
    let mut begins: Vec<u128> = journal.stretches.iter().map(|stretch| stretch.begins).collect();
    for at in (0..last).rev() {
        begins[at] = begins[at].min(begins[at + 1]);
    }
    let stretch_at = |time| begins.partition_point(|begin| *begin <= time).saturating_sub(1);
    let written_in: Vec<_> = folders.iter().map(|folder| folder.written.map(stretch_at)).collect();

    let mut spans = Vec::new();
    let mut outlived = vec![0; folders.len()];
    for process in &journal.processes {
        let wrote = written_in.get(process.began).is_some_and(|at| *at >= Some(process.ended));
        if let Some(until) = outlived.get_mut(process.began) {
            *until = process.ended.max(*until);
        }
        let cause = match process.fate {
            Fate::Exited if wrote || !process.writes_coverage => continue,
            Fate::Exited | Fate::Silent => format!("ended without writing its coverage; {CURE}"),
            Fate::Killed => format!("was killed, and so wrote no coverage; {CURE}"),
            Fate::Running => format!("was still running at the end, with its coverage; {CURE}"),
            Fate::Diverted => "was given its own GCOV_PREFIX or LLVM_PROFILE_FILE".into(),
        };
        spans.push(lost(process, &cause));
    }
    for (at, folder) in folders.into_iter().enumerate() {
        if folder.has_empty_profile {
            let until = if journal.sees_descendants { outlived[at].max(at) } else { last };
            let cause = format!("a program ended without writing its .profraw file; {CURE}");
            spans.push((at..=until, Err(cause)));
        }
        spans.push((at..=written_in[at].unwrap_or(at).max(at), folder.seen));
    }
    // Any suite can run alone, so the imports between suites cannot need a program that one of
    // them started.
    let is_shared = |at: usize| journal.stretches.get(at).is_some_and(|it| it.suite.is_none());
    let of_run = spans.iter().filter(|(range, _)| is_shared(*range.start())).cloned().collect();
    let both = spread(of_run, last + 1).into_iter().zip(spread(spans, last + 1));
    both.enumerate()
        .map(|(at, (of_run, of_all))| if is_shared(at) { of_run } else { of_all })
        .collect()
}

/// A dump command, or the listener, has put into each folder what the target ran in that stretch.
fn from_target(journal: &Journal, folders: Vec<Collected>) -> Vec<Seen> {
    let mut spans = Vec::new();
    for (at, stretch) in journal.stretches.iter().enumerate() {
        if let Some(fault) = &stretch.dump_fault {
            spans.push((at..=at, Err(format!("the dump command {fault}"))));
            let cause = format!("the counters are in doubt, because the dump before {fault}");
            spans.push((at + 1..=at + 1, Err(cause)));
        }
    }
    // A process still running at the end is the target, and the last dump has its counters.
    for process in journal.processes.iter().filter(|process| process.names_instrumented) {
        match (process.fate, folders.get(process.ended).map(|folder| &folder.seen)) {
            (Fate::Killed, Some(_)) => {
                let cause = match journal.has_traces() {
                    true => "was killed, so a trace may be cut; end it with SIGTERM".into(),
                    false => format!("was killed, with its counters; {CURE}"),
                };
                spans.push(lost(process, &cause));
            }
            // What it wrote at its exit may stem from any time in its life.
            (Fate::Exited, Some(seen)) if process.began < process.ended => {
                let executed = |seen: Execution| Execution { idle: Default::default(), ..seen };
                let seen = seen.clone().map(|seen| seen.map(executed));
                spans.push((process.began..=process.ended, seen));
            }
            _ => {}
        }
    }
    for (at, folder) in folders.into_iter().enumerate() {
        let seen = match folder.seen {
            _ if folder.has_empty_profile => {
                Err("the dump command left an empty .profraw file".into())
            }
            _ if folder.was_reset && at > 0 => {
                Err("the target was reset, and lost what it had noted; keep its record in RAM that a reset leaves alone".into())
            }
            Ok(None) if journal.dumps && !folder.nothing_ran => Err(format!(
                "the dump command left no coverage in $TESTSIEVE_COVERAGE_DIR; if the target has \
                 been off since the last dump, let it leave a file named {NOTHING_RAN} there"
            )),
            seen => seen,
        };
        spans.push((at..=at, seen));
    }
    spread(spans, journal.stretches.len())
}

type Span = (RangeInclusive<usize>, Seen);

fn lost(process: &Process, cause: &str) -> Span {
    (process.began..=process.ended, Err(format!("`{}` {cause}", process.command)))
}

/// For each stretch, the sum of the spans that it lies in.
fn spread(mut spans: Vec<Span>, stretches: usize) -> Vec<Seen> {
    spans.sort_by_key(|(range, _)| *range.start());
    let mut spans = spans.into_iter().peekable();
    let mut by_end: BTreeMap<usize, Seen> = BTreeMap::new();
    let sum_at = |at| {
        while let Some((range, seen)) = spans.next_if(|(range, _)| *range.start() <= at) {
            join(by_end.entry(*range.end()).or_insert(Ok(None)), &seen, add);
        }
        let mut sum = by_end.remove(&at).unwrap_or(Ok(None));
        by_end.values().for_each(|seen| join(&mut sum, seen, add));
        sum
    };
    (0..stretches).map(sum_at).collect()
}
