//! Tells each Robot's listener what the steps did, in lines of JSON that it turns into uses.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use testsieve_observe::{Activity, Watch};

use crate::Run;
use crate::process::POLL;
use crate::survivors::Processes;

/// In the run's scratch folder.
pub const STEP_LOG: &str = "steps.jsonl";
/// Beside the log. A listener puts a file here, which goes once the log is up to date.
const REQUESTS: &str = "steps.requests";

#[derive(Clone, PartialEq, Serialize)]
pub struct Step<'a> {
    /// Its key in the configuration.
    pub step: &'static str,
    /// Without one it serves every test.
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
    unwatched: &'a str,
}

#[derive(Default)]
struct State<'a> {
    watch: Option<Watch>,
    /// Those that run, or have left a process behind. No event says whose it is.
    alive: Vec<Step<'a>>,
    is_closed: bool,
}

pub struct StepLog<'a> {
    run: &'a Run<'a>,
    state: Mutex<State<'a>>,
}

impl<'a> StepLog<'a> {
    pub fn create(run: &'a Run<'a>) -> Result<Self> {
        let log = Self { run, state: Mutex::default() };
        fs::create_dir_all(run.scratch.join(REQUESTS))?;
        fs::File::create(log.path())?;
        // Also those that are not configured, since adding one is a change.
        let keys = ["set-up", "rig-set-up", "health-check", "robot"];
        log.append(&json!({ "settings": keys.map(|key| format!("{}/{key}", run.profile_name)) }));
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

    /// For a step that counts by the names on its command line alone.
    pub fn name(&self, step: &Step, command: &str) {
        self.append(&Line { step: Some(step), command, ..Line::default() });
    }

    /// `work` runs the command, whose processes inherit `mark`.
    pub fn watch<T>(&self, step: Step<'a>, command: &str, mark: &str, work: impl Fn() -> T) -> T {
        self.begin(&step);
        let (earlier, from) = (Processes::now(), seconds_since_1970());
        let outcome = work();
        let is_alive = earlier.has_survivor(mark);
        let mut state = self.state();
        self.flush(&mut state);
        let times = Some([from, seconds_since_1970()]);
        self.append(&Line { step: Some(&step), command, times, is_alive, ..Line::default() });
        if let Some(index) = state.alive.iter().position(|own| *own == step).filter(|_| !is_alive) {
            state.alive.remove(index);
        }
        if state.alive.is_empty() {
            state.watch = None;
        }
        outcome
    }

    fn begin(&self, step: &Step<'a>) {
        let (run, mut state) = (self.run, self.state());
        self.flush(&mut state);
        if state.watch.is_none() {
            let left_out = [run.scratch, &run.output_dir.join(crate::ATTEMPTS)];
            match Watch::start(run.root, &left_out, &run.scratch.join("steps.sentinel")) {
                Ok(watch) => state.watch = Some(watch),
                Err(error) => self.note_unwatched(step, &error),
            }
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
                    self.append(&Line { step, activity, ..Line::default() });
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
                let _ = fs::remove_file(request.path());
            }
            std::thread::sleep(POLL);
        }
    }

    pub fn close(&self) {
        *self.state() = State { is_closed: true, ..State::default() };
    }
}

fn seconds_since_1970() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}
