//! Runs a selection with the real Robot on a pool of rigs. Start at [`request`]. What goes to which
//! rig is decided in [`schedule`], without I/O.

mod attempt;
mod folder;
pub mod function_coverage;
mod host;
pub mod junit;
mod launch;
mod launcher;
pub mod machines;
mod merge;
mod parsing;
mod process;
pub mod report;
pub mod request;
pub mod schedule;
mod shell;
mod signals;
mod starts;
mod step_log;
mod steps;
mod stop;
pub mod suite_formats;
mod suite_launcher;
mod survivors;
mod worker;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
pub use launch::Launch;
pub use parsing::ask_robot_what_it_parses;
pub use process::{inherited_mark, kill_marked};
use serde::Serialize;
pub use shell::{Ended, Failure, Shell};
pub use signals::Signals;
pub use step_log::STEP_LOG;
use step_log::StepLog;
use testsieve_api::Output;
use testsieve_config::Profile;
use testsieve_core::plan::Plan;
use testsieve_core::suite::RobotOutput;

use crate::schedule::{Losses, Pool, RobotOptions, Rules, State, Task, TestOutcome, Worker};

/// Below the output folder: each attempt's own output and console, and each step's.
pub const ATTEMPTS: &str = "attempts";
const HELPER: &str = "testsieve_selection.py";

/// What the runner needs from whoever selected the tests, and what it tells them.
pub trait Host: Sync {
    /// An argument file that runs exactly these tasks. The files that it names go beside `helper`.
    fn arguments(&self, tasks: &[&Task], worker: &Worker, helper: &Path) -> Result<String>;
    /// Must not wait for the ledger.
    fn record(&self, output: Output, worker: &Worker);
    /// How long the steps took, all together.
    fn record_steps(&self, seconds: f64);
    fn test_ended(&self, progress: &Progress);
    fn note(&self, message: String);
    /// The folders in which Robot's Python finds its packages.
    fn search_path(&self) -> Vec<PathBuf>;
}

/// What the runner does so that function coverage can be measured beside it.
pub trait Measuring: Sync {
    /// For the steps and the Robot of a rig, or for the steps of the whole run.
    fn environment(&self, worker: Option<usize>) -> Vec<(&'static str, String)>;
    fn listener(&self, attempt: usize, worker: usize) -> Result<Option<PathBuf>>;
    /// After the attempt's Robot has ended, and before anything else runs on its rig.
    fn take(&self, attempt: usize, worker: usize, output: Option<&RobotOutput>);
    /// After the last step, and before what is left of the run is killed.
    fn stop(&self);
}

pub struct Progress<'a> {
    pub worker: &'a str,
    pub test: &'a str,
    /// `pass`, `fail` or `skip`.
    pub status: &'a str,
    pub message: &'a str,
    /// Of the selected tests; attempts do not count twice.
    pub done: usize,
    pub seconds_left: Option<f64>,
}

pub struct Run<'a> {
    pub root: &'a Path,
    /// Absolute, like `scratch`.
    pub output_dir: &'a Path,
    /// Empty, and for this run alone.
    pub scratch: &'a Path,
    pub selection: &'a str,
    pub plan: &'a Plan,
    pub tasks: &'a [Task],
    pub workers: &'a [Worker],
    pub profile: &'a Profile,
    /// Empty if none was chosen.
    pub profile_name: &'a str,
    pub options: &'a RobotOptions,
    /// The product's, the user's and the machines'. Steps find them in their environment.
    pub variables: &'a BTreeMap<String, String>,
    pub keep_order: bool,
    pub signals: &'a Signals,
    pub host: &'a dyn Host,
    pub meter: Option<&'a dyn Measuring>,
}

/// A stretch of a rig's time.
#[derive(Debug, Clone, Serialize)]
pub struct Span {
    /// Empty for a step of the whole run.
    pub rig: String,
    pub kind: SpanKind,
    pub label: String,
    /// Seconds from the start of the run.
    pub from: f64,
    pub to: f64,
    pub failed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum SpanKind {
    Step,
    /// One start of Robot, suite setups and teardowns included.
    Robot,
    Test,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Summary {
    pub seconds: f64,
    /// Why the run ended early, if it did.
    pub stopped: Option<String>,
    /// Steps that failed, and rigs that left the pool.
    pub troubles: Vec<String>,
    pub tests: Vec<TestOutcome>,
    pub timeline: Vec<Span>,
    /// The readable Robot outputs, by attempt.
    pub outputs: BTreeMap<usize, PathBuf>,
    /// A step of the whole run failed.
    #[serde(skip)]
    pub step_failed: bool,
    /// Numbers the attempts and the steps.
    #[serde(skip)]
    files: usize,
    #[serde(skip)]
    losses: Losses,
}

impl Summary {
    pub fn count(&self, state: State) -> usize {
        self.tests.iter().filter(|test| test.state == state).count()
    }

    /// A test that ran in an earlier round too keeps all its attempts, and its worse state.
    fn add_round(&mut self, tests: Vec<TestOutcome>) {
        let name = |test: &TestOutcome| (test.source.clone(), test.test.clone());
        let mut earlier: HashMap<_, _> = self.tests.iter().map(name).zip(0..).collect();
        for mut test in tests {
            let Some(known) = earlier.remove(&name(&test)).map(|at| &mut self.tests[at]) else {
                self.tests.push(test);
                continue;
            };
            known.attempts.append(&mut test.attempts);
            if test.state < known.state {
                (known.state, known.class, known.note) = (test.state, test.class, test.note);
            }
        }
    }
}

/// What the workers share.
struct Shared<'a> {
    pool: Pool<'a>,
    summary: Summary,
    /// By task, the tests that have ended in its current attempt, and the most in any attempt.
    ended: HashMap<usize, (usize, usize)>,
    /// By worker, the failures of its running job that count towards the limit.
    unconfirmed: Vec<usize>,
    /// By worker, whether it waits for Robot to load.
    is_starting: Vec<bool>,
    seconds_in_tests: f64,
}

/// What is started ahead of its work.
#[derive(PartialEq)]
enum Spare {
    Robot,
    Rebot,
}

impl Shared<'_> {
    /// A spare must not take the processor from a Robot that a rig waits for.
    fn has_time_to_warm_up(&self, spare: Spare) -> bool {
        let next = if self.pool.is_draining() { Spare::Rebot } else { Spare::Robot };
        spare == next && !self.is_starting.contains(&true)
    }
}

struct Session<'a> {
    run: &'a Run<'a>,
    started: Instant,
    shared: Mutex<Shared<'a>>,
    interrupted: Once,
    step_log: StepLog<'a>,
}

impl<'a> Session<'a> {
    fn shared(&self) -> MutexGuard<'_, Shared<'a>> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Its number, and its path without an extension.
    fn next_file(&self) -> (usize, PathBuf) {
        let files = &mut self.shared().summary.files;
        *files += 1;
        (*files, self.run.output_dir.join(ATTEMPTS).join(format!("{files:04}")))
    }

    fn trouble(&self, message: String) {
        self.run.host.note(message.clone());
        self.shared().summary.troubles.push(message);
    }
}

impl Run<'_> {
    /// Goes on from an `earlier` round. With no task, nothing is set up, and Robot only writes an
    /// empty output.
    pub fn execute(&self, earlier: Summary) -> Result<Summary> {
        std::fs::create_dir_all(self.output_dir.join(ATTEMPTS))?;
        let (retry, retries) = self.profile.retrying();
        let max_failures = self.profile.max_failures.map(usize::from);
        let rules = Rules { retry, retries, max_failures, keep_order: self.keep_order };
        let started = Instant::now() - Duration::from_secs_f64(earlier.seconds);
        let earlier_spans = earlier.timeline.len();
        let shared = Shared {
            pool: Pool::new(self.tasks, self.workers, rules).after(&earlier.losses),
            summary: earlier,
            ended: HashMap::new(),
            unconfirmed: vec![0; self.workers.len()],
            is_starting: vec![false; self.workers.len()],
            seconds_in_tests: 0.0,
        };
        let session = Session {
            run: self,
            started,
            shared: shared.into(),
            interrupted: Once::new(),
            step_log: StepLog::create(self)?,
        };
        let mut merger = merge::Merger::new(self);
        if !self.tasks.is_empty() {
            session.run_tasks(&mut merger);
        }
        let seconds = session.now();
        let Shared { pool, mut summary, .. } =
            session.shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        summary.losses = pool.losses();
        summary.add_round(pool.outcomes(|task| {
            let suite = &self.plan.suites[task.suite];
            (suite.name.clone(), suite.generates_tests || suite.doubt.is_some())
        }));
        summary.seconds = seconds;
        if !self.tasks.is_empty() {
            let steps =
                summary.timeline[earlier_spans..].iter().filter(|span| span.kind == SpanKind::Step);
            self.host.record_steps(steps.map(|span| span.to - span.from).sum());
        }
        if let Err(error) = merger.merge(&summary) {
            self.host.note(format!("there is no merged log: {error:#}"));
        }
        self.meter.inspect(|meter| meter.stop());
        process::kill_marked(&self.mark());
        Ok(summary)
    }

    /// Every process of this run inherits a mark that starts so.
    fn mark(&self) -> String {
        format!("{}-{}-", std::process::id(), self.selection)
    }
}

impl Session<'_> {
    fn run_tasks(&self, merger: &mut merge::Merger) {
        let profile = self.run.profile;
        let fail = |cause: String| {
            self.trouble(cause);
            self.shared().summary.step_failed = true;
        };
        match self.run_steps(steps::Phase::SetUp, &profile.set_up, None) {
            Ok(()) => std::thread::scope(|scope| {
                scope.spawn(|| self.step_log.answer_listeners());
                let start = |worker| scope.spawn(move || self.work(worker));
                let workers: Vec<_> = (0..self.run.workers.len()).map(start).collect();
                merger.warm_up_when(|| self.shared().has_time_to_warm_up(Spare::Rebot));
                let ends: Vec<_> = workers.into_iter().map(|worker| worker.join()).collect();
                self.step_log.close();
                for end in ends {
                    end.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
                }
            }),
            Err(cause) => {
                self.shared().pool.stop("the set-up failed");
                fail(cause);
            }
        }
        self.run_steps(steps::Phase::TearDown, &profile.tear_down, None).unwrap_or_else(fail);
        if self.run.signals.is_grace_over() {
            self.trouble("`grace-period` is over, so the tear-down may be incomplete".into());
        }
    }
}
