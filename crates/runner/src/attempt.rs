//! One start of Robot: its orders, its live events, and its results.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::Deserialize;
use serde_json::json;
use testsieve_api::Output;
use testsieve_core::reconcile::reconcile;
use testsieve_core::suite::{Outcome, RobotOutput, SuiteResult, TestResult};
use testsieve_core::{Digest, time};

use crate::launcher::Launcher;
use crate::schedule::{Ending, Finished, Job, Task};
use crate::suite_launcher::{self, Start};
use crate::{HELPER, Progress, Session, Span, SpanKind, Spare, process};

const LISTENER: &str = include_str!("../python/testsieve_rig.py");
/// `testsieve_merged.py` looks for these words.
const CALLED_OFF: &str = "testsieve stopped the run before this test.";

pub struct Attempt {
    pub finished: Finished,
    output: Option<Output>,
}

impl Attempt {
    pub fn went_wrong(&self) -> bool {
        matches!(self.finished.ending, Ending::Broken(_))
            || self.finished.results.iter().any(|(.., result)| result.outcome == Outcome::Fail)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    event: String,
    source: String,
    suite: String,
    test: String,
    message: String,
    started: String,
    counts: bool,
}

/// What the listener has said so far.
struct Events {
    reader: BufReader<File>,
    /// May be half written.
    line: Vec<u8>,
    running: Option<(Event, f64)>,
    was_stopped: bool,
    was_aborted: bool,
    seen: RobotOutput,
}

impl Events {
    fn note(&mut self, event: &Event, outcome: Outcome, seconds: f64) {
        let suites = &mut self.seen.suites;
        if suites.last().is_none_or(|suite| suite.source != event.source) {
            let (source, name) = (event.source.clone(), event.suite.clone());
            suites.push(SuiteResult { source, name, ..SuiteResult::default() });
        }
        let (name, message) = (event.test.clone(), event.message.clone());
        let last = suites.len() - 1;
        let started = testsieve_robot::start_digits(&event.started);
        suites[last].tests.push(TestResult { name, outcome, seconds, message, started });
    }
}

/// Stands for a suite that makes its own tests, and has made none.
fn without_rows(template: &str) -> TestResult {
    let (name, message) = (template.into(), "It has no rows for this product.".into());
    TestResult { name, outcome: Outcome::Skip, seconds: 0.0, message, started: String::new() }
}

impl Session<'_> {
    pub(crate) fn attempt(&self, job: Job, worker: usize, launcher: &mut Launcher) -> Attempt {
        let (run, from, (number, file)) = (self.run, self.now(), self.next_file());
        let finished = Finished {
            job,
            attempt: number,
            worker,
            ending: Ending::Complete,
            rig_fault: false,
            results: Vec::new(),
        };
        let mut attempt = Attempt { finished, output: None };
        let is_wrapped = launcher.is_wrapper;
        let work = || self.run_robot(&mut attempt, &file, launcher);
        if let Err(error) = self.step_log.beside_robot(worker, is_wrapped, work) {
            // Nothing about the rig or the suite is to blame, so the next would fare no better.
            self.trouble(format!("{error:#}"));
            self.shared().pool.stop("Robot could not be started");
            attempt.finished.ending = Ending::Stopped;
        }
        let suites = attempt.finished.job.iter().map(|task| run.tasks[*task].path.as_str());
        let span = Span {
            rig: run.workers[worker].name.clone(),
            kind: SpanKind::Robot,
            label: suites.collect::<Vec<_>>().join(", "),
            from,
            to: self.now(),
            failed: attempt.went_wrong(),
        };
        attempt.output.iter_mut().for_each(|output| output.content.took(span.to - span.from));
        self.shared().summary.timeline.push(span);
        attempt
    }

    pub(crate) fn hand_in(&self, Attempt { finished, output }: Attempt) {
        if let Some(output) = output {
            let output = Output { rig_fault: finished.rig_fault, ..output };
            self.run.host.record(output, &self.run.workers[finished.worker]);
        }
        let mut shared = self.shared();
        shared.unconfirmed[finished.worker] = 0;
        finished.job.iter().for_each(|task| shared.ended.entry(*task).or_default().0 = 0);
        shared.pool.finish(finished);
    }

    fn run_robot(&self, attempt: &mut Attempt, file: &Path, launcher: &mut Launcher) -> Result<()> {
        let (run, finished) = (self.run, &mut attempt.finished);
        let (output_file, console) =
            (file.with_extension("xml"), file.with_extension("console.txt"));
        let (arguments, mut events) = self.write_orders(finished, &output_file)?;
        let tasks = &Vec::from_iter(finished.job.iter().map(|task| &run.tasks[*task]));
        let results = file.with_extension("results");
        let start = Start { tasks, argument_file: &arguments, output: &output_file, results };
        let process = launcher.start_suites(&start, &console)?;
        self.shared().is_starting[finished.worker] = true;
        let status = process.wait_while(|| {
            self.follow(&mut events, finished);
            if launcher.lacks_spare() && self.shared().has_time_to_warm_up(Spare::Robot) {
                launcher.warm_up();
            }
            self.heed_stop();
            !run.signals.demand_stop()
        });
        self.shared().is_starting[finished.worker] = false;
        let status = status?;
        if status.is_some_and(process::was_terminated) {
            self.note_signalled_robot();
        }
        self.follow(&mut events, finished);

        let (name, now) = (output_file.to_string_lossy(), time::micros(SystemTime::now()));
        let read =
            File::open(&output_file).ok().and_then(|file| Output::read(&name, now, file).ok());
        // A launcher may fail for causes of its own, or before it has run a suite once more.
        let has_launcher_failed = |output: &Output| {
            let mut tests = output.content.suites.iter().flat_map(|suite| &suite.tests);
            suite_launcher::words(&run.profile.robot(), run.root).is_some()
                && !status.is_some_and(|status| status.success())
                && !tests.any(TestResult::shows_failure)
        };
        let is_discarded = read.as_ref().is_some_and(has_launcher_failed);
        let read = read.filter(|_| !is_discarded);
        if let Some(meter) = run.meter {
            meter.take(finished.attempt, finished.worker, read.as_ref().map(|it| &it.content));
        }
        let content = if let Some(output) = read {
            finished.ending = match events {
                Events { was_stopped: true, .. } => Ending::Stopped,
                Events { was_aborted: true, .. } => Ending::Aborted,
                _ => Ending::Complete,
            };
            self.shared().summary.outputs.insert(finished.attempt, output_file);
            attempt.output.insert(output).content.clone()
        } else {
            let cause = status.map(|status| match (is_discarded, process::last_words(&console)) {
                (true, said) => {
                    format!("the launcher ended with {status}, though no test failed{said}")
                }
                (false, said) => format!("Robot ended with {status}, and left no output{said}"),
            });
            if let Some(cause) = cause.clone().filter(|_| is_discarded) {
                run.host.note(cause);
                events.seen.suites.clear();
            }
            if let Some(((event, since), cause)) = events.running.take().zip(cause.clone()) {
                run.host.note(format!("in {}.{}: {cause}", event.suite, event.test));
                events.note(&Event { message: cause, ..event }, Outcome::Fail, self.now() - since);
            }
            finished.ending = cause.map_or(Ending::Stopped, Ending::Broken);
            attempt.output = self.failures_of(&events.seen, name.into(), now);
            events.seen
        };
        let matches = reconcile(run.plan, &[], &content).matches;
        for (at, (suite, matched)) in content.suites.into_iter().zip(matches).enumerate() {
            let Some((planned, positions)) = matched else { continue };
            let Some(&task) = finished.job.iter().find(|task| run.tasks[**task].suite == planned)
            else {
                continue;
            };
            let mut results: Vec<_> = suite.tests.into_iter().zip(positions).collect();
            if suite.all_tests == Some(0) {
                results.push((without_rows(&run.plan.suites[planned].tests[0].name), Some(0)));
            }
            let results = results.into_iter().enumerate();
            finished.results.extend(
                results.map(|(test, (result, position))| (task, position, (at, test), result)),
            );
        }
        Ok(())
    }

    /// Without an output no pass is proof, but a failure must still be recorded.
    fn failures_of(&self, seen: &RobotOutput, name: String, now: time::Micros) -> Option<Output> {
        let selections = vec![self.run.selection.into()];
        let content = RobotOutput { selections, ..seen.clone() }.failures_only();
        let digest = Digest::of(format!("{} {name}", self.run.selection).as_bytes());
        (!content.suites.is_empty()).then(|| Output::new(&name, digest, now, content))
    }

    /// Returns the argument file.
    fn write_orders(&self, job: &Finished, output: &Path) -> Result<(PathBuf, Events)> {
        let (run, worker) = (self.run, &self.run.workers[job.worker]);
        let folder = run.scratch.join(job.attempt.to_string());
        fs::create_dir(&folder)?;
        // Rigs that work side by side must not overwrite each other's screenshots and logs.
        let own_folder =
            (run.workers.len() > 1).then(|| format!("{}/worker-{}", crate::ATTEMPTS, job.worker));
        let mut metadata = BTreeMap::from([("Rig", worker.name.clone())]);
        metadata.extend(own_folder.clone().map(|folder| ("testsieve-folder", folder)));

        let tasks = job.job.iter().map(|index| &run.tasks[*index]);
        let after = BTreeMap::from_iter(tasks.clone().map(|task| {
            (&task.path, Vec::from_iter(task.after.iter().map(|it| &run.tasks[*it].path)))
        }));
        let quarantined = BTreeMap::from_iter(tasks.map(|task| {
            let planned = &run.plan.suites[task.suite].tests;
            let tests =
                task.tests.iter().map(|it| (&planned[it.position].name, it.quarantine.is_some()));
            (&task.path, BTreeMap::from_iter(tests))
        }));

        let shared = self.shared();
        let counts = job.job.iter().map(|&index| {
            let task = &run.tasks[index];
            let tests = task.tests.iter().enumerate().map(|(at, test)| {
                let name = &run.plan.suites[task.suite].tests[test.position].name;
                (name, shared.pool.would_count(index, at))
            });
            (&task.path, tests.collect::<BTreeMap<_, _>>())
        });
        let orders = json!({
            "repository": run.root.to_string_lossy(),
            "stop_file": self.stop_file().to_string_lossy(),
            "failures_left": shared.pool.failures_left(),
            "after": after,
            "quarantined": quarantined,
            "counts": counts.collect::<BTreeMap<_, _>>(),
            "metadata": metadata,
            "called_off": CALLED_OFF,
            "all_tests_metadata": testsieve_robot::ALL_TESTS_METADATA,
            "failure_listener": testsieve_robot::failure_listener(HELPER.as_ref()).file_stem().map(OsStr::to_string_lossy),
        });
        drop(shared);

        let (listener, events) = (folder.join("testsieve_rig.py"), folder.join("events.jsonl"));
        fs::write(folder.join("job.json"), orders.to_string())?;
        fs::write(&listener, LISTENER)?;
        fs::write(&events, "")?;
        let tasks: Vec<&Task> = job.job.iter().map(|task| &run.tasks[*task]).collect();
        let of_meter =
            run.meter.map(|meter| meter.listener(job.attempt, job.worker)).transpose()?;
        let of_meter =
            of_meter.flatten().map(|listener| format!("--listener {}\n", listener.display()));
        let arguments = format!(
            "--outputdir {}\n--output {}\n--log NONE\n--report NONE\n--consolecolors off\n{}--listener {}\n{}",
            own_folder.map_or(run.output_dir.into(), |own| run.output_dir.join(own)).display(),
            output.display(),
            of_meter.unwrap_or_default(),
            listener.display(),
            run.host.arguments(&tasks, worker, &folder.join(HELPER))?
        );
        fs::write(folder.join("robot.args"), arguments)?;
        let reader = BufReader::new(File::open(events)?);
        let events = Events {
            reader,
            line: Vec::new(),
            running: None,
            was_stopped: false,
            was_aborted: false,
            seen: RobotOutput::default(),
        };
        Ok((folder.join("robot.args"), events))
    }

    fn follow(&self, events: &mut Events, job: &Finished) {
        while events.reader.read_until(b'\n', &mut events.line).is_ok()
            && events.line.ends_with(b"\n")
        {
            let mut event: Event =
                serde_json::from_slice(&std::mem::take(&mut events.line)).unwrap_or_default();
            // A launcher that runs each file by itself knows nothing of the folders above it.
            let mut tasks = job.job.iter().map(|task| &self.run.tasks[*task]);
            let task = tasks.find(|task| task.path == event.source && !event.suite.contains('.'));
            task.inspect(|task| event.suite.clone_from(&self.run.plan.suites[task.suite].name));
            let outcome = match event.event.as_str() {
                "started" => {
                    self.shared().is_starting[job.worker] = false;
                    continue;
                }
                "start" => {
                    events.running = Some((event, self.now()));
                    continue;
                }
                "pass" => Outcome::Pass,
                "fail" => Outcome::Fail,
                "skip" => Outcome::Skip,
                other => {
                    events.was_stopped |= other == "stopped";
                    events.was_aborted |= other == "aborted";
                    continue;
                }
            };
            let from = events.running.take().map_or(self.now(), |(_, since)| since);
            events.note(&event, outcome, self.now() - from);
            self.test_ended(&event, job, from);
        }
    }

    fn test_ended(&self, event: &Event, job: &Finished, from: f64) {
        let (run, to, test) = (self.run, self.now(), format!("{}.{}", event.suite, event.test));
        let worker = &run.workers[job.worker].name;
        let shared = &mut *self.shared();
        let failed = event.event == "fail";
        shared.summary.timeline.push(Span {
            rig: worker.clone(),
            kind: SpanKind::Test,
            label: test.clone(),
            from,
            to,
            failed,
        });
        shared.seconds_in_tests += to - from;
        if let Some(&task) = job.job.iter().find(|task| run.tasks[**task].path == event.source) {
            let (now, most) = shared.ended.entry(task).or_default();
            *now += 1;
            *most = (*most).max(*now).min(run.tasks[task].tests.len());
        }
        // With a health check, a failure may yet turn out to be the rig's.
        if event.counts && run.profile.health_check.as_ref().is_none_or(Vec::is_empty) {
            shared.unconfirmed[job.worker] += 1;
            shared.pool.stop_at_failures(shared.unconfirmed.iter().sum());
        }
        let ended = |task| shared.ended.get(&task).map_or(0, |(now, _)| *now);
        run.host.test_ended(&Progress {
            worker,
            test: &test,
            status: &event.event,
            message: &event.message,
            done: shared.ended.values().map(|(_, most)| most).sum(),
            seconds_left: shared.pool.seconds_left(ended, shared.seconds_in_tests),
        });
    }
}
