//! Tells each Robot's listener what the steps did, in lines of JSON that it turns into uses.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use testsieve_observe::{Activity, Watch, outskirts};

use crate::Run;
use crate::process::POLL;
use crate::survivors::Processes;

/// In the run's scratch folder.
pub const STEP_LOG: &str = "steps.jsonl";
const LAUNCH: &str = "robot";
/// A folder beside the log. A listener puts a file here, named after its worker, and the runner
/// removes it once the log is up to date.
const REQUESTS: &str = "steps.requests";

#[derive(Clone, PartialEq, Serialize)]
pub struct Step<'a> {
    /// Its key in the configuration.
    pub step: &'static str,
    /// Without a worker, the step serves every test.
    pub worker: Option<usize>,
    /// What the runner gives it, and so does not come from this host's environment.
    pub variables: BTreeMap<&'a str, &'a str>,
}

#[derive(Default, Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    step: Option<&'a Step<'a>>,
    #[serde(flatten)]
    activity: Option<&'a Activity>,
    command: &'a str,
    /// From when to when its processes ran, in seconds since 1970.
    times: Option<[f64; 2]>,
    /// More lines may follow at any time.
    is_alive: bool,
    /// Whether a wrapper of Robot's is being watched.
    #[serde(skip_serializing_if = "Option::is_none")]
    is_launching: Option<bool>,
    /// Some of the activity may be a Robot's.
    is_beside_robot: bool,
    unwatched: &'a str,
}

#[derive(Default)]
struct State<'a> {
    watch: Option<Watch>,
    /// The steps that run, or have left a process behind. An event counts for all of them.
    alive: Vec<Step<'a>>,
    robots: usize,
    /// The commands that have been watched once, by worker.
    known: BTreeSet<(Option<usize>, String)>,
    is_closed: bool,
}

impl<'a> State<'a> {
    /// Whether it was alive.
    fn end(&mut self, step: &Step<'a>) -> bool {
        let index = self.alive.iter().position(|own| own == step);
        let was_alive = index.map(|index| self.alive.remove(index)).is_some();
        if self.alive.is_empty() {
            self.watch = None;
        }
        was_alive
    }
}

pub struct StepLog<'a> {
    run: &'a Run<'a>,
    state: Mutex<State<'a>>,
    /// The package folders of Robot's Python. Cached, since asking for them starts Python.
    packages: OnceLock<Vec<PathBuf>>,
}

impl<'a> StepLog<'a> {
    pub fn create(run: &'a Run<'a>) -> Result<Self> {
        let log = Self { run, state: Mutex::default(), packages: OnceLock::new() };
        fs::create_dir_all(run.scratch.join(REQUESTS))?;
        fs::File::create(log.path())?;
        // Steps that are not configured are listed too, since adding one is a change.
        let keys = ["set-up", "rig-set-up", "health-check", LAUNCH];
        let settings = keys.map(|key| format!("{}/{key}", run.profile_name));
        log.append(&json!({ "settings": settings, "workers": run.workers.len() }));
        for (index, worker) in run.workers.iter().enumerate() {
            if !worker.rig.is_empty() {
                let settings = [format!("rig/{}", worker.rig)];
                log.append(&json!({ "worker": index, "settings": settings }));
            }
        }
        Ok(log)
    }

    fn path(&self) -> PathBuf {
        self.run.scratch.join(STEP_LOG)
    }

    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Without the log, a listener observes nothing; with a part of it, too little.
    fn append(&self, line: &impl Serialize) {
        let write = || -> Result<()> {
            let text = serde_json::to_string(line)? + "\n";
            Ok(fs::File::options().append(true).open(self.path())?.write_all(text.as_bytes())?)
        };
        if write().is_err() {
            let _ = fs::remove_file(self.path());
        }
    }

    /// A command that runs again and again is watched once, since other rigs' tests read meanwhile.
    pub fn is_first_time(&self, step: &Step, command: &str) -> bool {
        self.state().known.insert((step.worker, command.into()))
    }

    /// `work` runs the command, whose processes inherit `mark`.
    pub fn watch<T>(&self, step: Step<'a>, command: &str, mark: &str, work: impl Fn() -> T) -> T {
        self.begin(&step, command);
        let (earlier, from) = (Processes::now(), seconds_since_1970());
        let outcome = work();
        let is_alive = earlier.has_survivor(mark);
        let mut state = self.state();
        self.flush(&mut state);
        let times = Some([from, seconds_since_1970()]);
        self.append(&Line { step: Some(&step), command, times, is_alive, ..Line::default() });
        if !is_alive {
            state.end(&step);
        }
        outcome
    }

    /// `work` runs Robot. What a wrapper reads before Robot starts counts like a step's.
    pub fn beside_robot<T>(&self, worker: usize, is_wrapped: bool, work: impl FnOnce() -> T) -> T {
        let (step, command) = (launch(worker), &self.run.profile.robot().join(" "));
        self.count_robots(1);
        if is_wrapped && self.is_first_time(&step, command) {
            self.begin(&step, command);
            let is_launching = Some(true);
            self.append(&Line { step: Some(&step), command, is_launching, ..Line::default() });
        }
        let outcome = work();
        self.count_robots(-1);
        self.end_launch(worker);
        outcome
    }

    fn count_robots(&self, more: isize) {
        let mut state = self.state();
        self.flush(&mut state);
        state.robots = state.robots.saturating_add_signed(more);
    }

    fn end_launch(&self, worker: usize) {
        let step = launch(worker);
        if self.state().end(&step) {
            self.append(&Line { step: Some(&step), is_launching: Some(false), ..Line::default() });
        }
    }

    fn begin(&self, step: &Step<'a>, command: &str) {
        let run = self.run;
        let outside = outskirts(run.root, command, &step.variables, || {
            self.packages.get_or_init(|| run.host.search_path()).clone()
        });
        let mut state = self.state();
        self.flush(&mut state);
        if state.watch.is_none() {
            let left_out = [run.scratch, &run.output_dir.join(crate::ATTEMPTS)];
            match Watch::start(run.root, &left_out, &run.scratch.join("steps.sentinel")) {
                Ok(watch) => state.watch = Some(watch),
                Err(error) => self.note_unwatched(step, &error),
            }
        }
        let added =
            state.watch.as_mut().map(|it| outside.iter().try_for_each(|top| it.add_outside(top)));
        if let Some(Err(error)) = added {
            self.note_unwatched(step, &error);
        }
        state.alive.push(step.clone());
    }

    fn note_unwatched(&self, step: &Step, error: &anyhow::Error) {
        let unwatched = &format!("{}: {error:#}", step.step);
        self.append(&Line { step: Some(step), unwatched, ..Line::default() });
    }

    fn flush(&self, state: &mut State) {
        match state.watch.as_mut().map(Watch::take) {
            Some(Ok(activity)) if activity != Activity::default() => {
                for step in &state.alive {
                    let (step, activity) = (Some(step), Some(&activity));
                    let is_beside_robot = state.robots > 0;
                    self.append(&Line { step, activity, is_beside_robot, ..Line::default() });
                }
            }
            Some(Err(error)) => {
                state.watch = None;
                state.alive.iter().for_each(|step| self.note_unwatched(step, &error));
            }
            _ => {}
        }
    }

    /// Until [`Self::close`]. A step's server may read a file in a suite's last moment.
    pub fn answer_listeners(&self) {
        while !self.state().is_closed {
            let requests = fs::read_dir(self.run.scratch.join(REQUESTS)).into_iter().flatten();
            for request in requests.flatten() {
                self.flush(&mut self.state());
                if let Ok(worker) = request.file_name().to_string_lossy().parse() {
                    self.end_launch(worker);
                }
                let _ = fs::remove_file(request.path());
            }
            std::thread::sleep(POLL);
        }
    }

    pub fn close(&self) {
        *self.state() = State { is_closed: true, ..State::default() };
    }
}

fn launch<'a>(worker: usize) -> Step<'a> {
    Step { step: LAUNCH, worker: Some(worker), variables: BTreeMap::new() }
}

fn seconds_since_1970() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}
