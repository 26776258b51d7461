//! Hands jobs to rigs, and takes their results back.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use testsieve_config::Retry;
use testsieve_core::suite::{Outcome, TestResult};

use super::outcome::{Results, TestOutcome, Try};
use super::{Job, Task, Worker, jobs};

pub const UNREPORTED: &str = "Robot did not report it";

#[derive(Debug, Clone, Copy)]
pub struct Rules {
    pub retry: Retry,
    pub retries: usize,
    pub max_failures: Option<usize>,
    /// The selection's order is a ranking.
    pub keep_order: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Next {
    Run(Job),
    /// A running job holds a resource, or may yet leave work.
    Wait,
    Done,
}

/// How a job's Robot process ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// It was told to stop, or stopped itself at the last allowed failure.
    Stopped,
    /// By `Fatal Error` or `--exitonfailure`, even if no test was left to call off.
    Aborted,
    /// It left no readable output, for this cause.
    Broken(String),
}

/// The task, the test's index in its suite file if the plan knows it, and where the output has it.
type Reported = (usize, Option<usize>, (usize, usize), TestResult);

pub struct Finished {
    pub job: Job,
    /// The number under which its files are kept.
    pub attempt: usize,
    pub worker: usize,
    pub ending: Ending,
    /// The rig failed its health check afterwards.
    pub rig_fault: bool,
    pub results: Vec<Reported>,
}

/// What one round of a run leaves to the next.
#[derive(Debug, Clone, Default)]
pub struct Losses {
    /// The workers that have left the pool.
    workers: BTreeSet<usize>,
    failures: usize,
}

pub struct Pool<'a> {
    tasks: &'a [Task],
    workers: &'a [Worker],
    rules: Rules,
    queue: VecDeque<Job>,
    /// By worker.
    running: Vec<Option<Job>>,
    alive: Vec<bool>,
    /// It was told that it is done, and asks no more.
    retired: Vec<bool>,
    /// By task.
    results: Vec<Results>,
    failures: usize,
    stop: Option<String>,
}

impl<'a> Pool<'a> {
    pub fn new(tasks: &'a [Task], workers: &'a [Worker], rules: Rules) -> Self {
        Self {
            tasks,
            workers,
            rules,
            queue: jobs::deal(tasks, workers, rules.keep_order).into(),
            running: vec![None; workers.len()],
            alive: vec![true; workers.len()],
            retired: vec![false; workers.len()],
            results: tasks.iter().map(|_| Results::default()).collect(),
            failures: 0,
            stop: None,
        }
    }

    pub fn after(mut self, losses: &Losses) -> Self {
        losses.workers.iter().for_each(|worker| self.alive[*worker] = false);
        Self { failures: losses.failures, ..self }
    }

    pub fn losses(&self) -> Losses {
        let workers = (0..self.workers.len()).filter(|worker| !self.alive[*worker]).collect();
        Losses { workers, failures: self.failures }
    }

    pub fn next(&mut self, worker: usize) -> Next {
        let resources = |job: &Job| -> BTreeSet<&String> {
            job.iter().flat_map(|task| &self.tasks[*task].exclusive).collect()
        };
        let held: BTreeSet<&String> = self.running.iter().flatten().flat_map(resources).collect();
        let fits = |job: &Job| self.fits(job, worker);
        let is_free = |job: &Job| fits(job) && resources(job).is_disjoint(&held);
        if self.stop.is_some() || !self.alive[worker] {
            return Next::Done;
        }
        let may_get_work = self.queue.iter().chain(self.running.iter().flatten()).any(fits);
        let is_numbered = |job: &Job| jobs::is_numbered(self.tasks, job);
        let will_start = |job: &Job| {
            let mut rigs = (0..self.workers.len()).filter(|rig| !self.retired[*rig]);
            rigs.any(|rig| self.alive[rig] && self.fits(job, rig))
        };
        let next_numbered = self.queue.iter().position(|job| is_numbered(job) && will_start(job));
        let has_turn = |at: usize| !is_numbered(&self.queue[at]) || next_numbered == Some(at);
        let chosen = (0..self.queue.len()).find(|at| is_free(&self.queue[*at]) && has_turn(*at));
        match chosen.and_then(|at| self.queue.remove(at)) {
            Some(job) => Next::Run(self.running[worker].insert(job).clone()),
            None if may_get_work => Next::Wait,
            None => {
                self.retired[worker] = true;
                Next::Done
            }
        }
    }

    /// Takes a worker out of the pool. Its job, if that had not begun, goes to the others.
    pub fn leave(&mut self, worker: usize) {
        self.alive[worker] = false;
        self.give_back(worker);
    }

    pub fn give_back(&mut self, worker: usize) {
        self.running[worker].take().into_iter().for_each(|job| self.queue.push_front(job));
    }

    pub fn stop(&mut self, cause: impl Into<String>) {
        self.stop.get_or_insert(cause.into());
    }

    pub fn stopped(&self) -> Option<&str> {
        self.stop.as_deref()
    }

    /// No further job will begin, unless a running one leaves work.
    pub fn is_draining(&self) -> bool {
        let can_run = |job: &Job| {
            (0..self.workers.len()).any(|worker| self.alive[worker] && self.fits(job, worker))
        };
        self.stop.is_some() || !self.queue.iter().any(can_run)
    }

    fn fits(&self, job: &Job, worker: usize) -> bool {
        job.iter().all(|task| self.tasks[*task].needs.is_subset(&self.workers[worker].has))
    }

    /// Whether a failure of this test, in the attempt that begins now, would be final.
    pub fn would_count(&self, task: usize, test: usize) -> bool {
        let test = &self.tasks[task].tests[test];
        let retried = match self.rules.retry {
            Retry::Never | Retry::Always => false,
            Retry::OnFailure => true,
            Retry::Flaky => test.flaky,
        };
        test.quarantine.is_none() && !(retried && self.results[task].attempts < self.rules.retries)
    }

    pub fn failures_left(&self) -> Option<usize> {
        self.rules.max_failures.map(|most| most.saturating_sub(self.failures))
    }

    /// `unconfirmed` are failures in jobs that still run.
    pub fn stop_at_failures(&mut self, unconfirmed: usize) {
        if self.failures_left().is_some_and(|left| unconfirmed >= left) {
            self.stop("--max-failures was reached");
        }
    }

    pub fn finish(&mut self, finished: Finished) {
        let Finished { job, attempt, worker, ending, rig_fault, results } = finished;
        self.running[worker] = None;
        let was_aborted = ending == Ending::Aborted
            || results.iter().any(|(.., result)| result.outcome == Outcome::NotRun);
        let failures = results.iter().filter(|(.., result)| result.outcome == Outcome::Fail);
        let failed: BTreeSet<usize> = failures.map(|(task, ..)| *task).collect();
        for (task, position, place, result) in results {
            // A crash in a teardown, or a full disk, must not leave a suite looking passed.
            let is_lost = matches!(ending, Ending::Broken(_)) && !failed.contains(&task);
            if result.outcome != Outcome::NotRun && !is_lost {
                let tried =
                    Try::new(result, (attempt, place), &self.workers[worker].name, rig_fault);
                self.results[task].add(position, tried);
            }
        }
        if rig_fault {
            self.alive[worker] = false;
            return self.queue.push_front(job);
        }
        self.close_job(&job, attempt, &ending, was_aborted, &failed);
        if was_aborted && matches!(ending, Ending::Complete | Ending::Aborted) {
            self.stop("Robot stopped for a fatal error, or for --exitonfailure");
        }
        self.stop_at_failures(0);
        if ending == Ending::Stopped {
            self.stop("Robot was told to stop");
        }
    }

    /// `failed` are the tasks with a failure in this attempt, quarantined or not.
    fn close_job(
        &mut self,
        job: &Job,
        attempt: usize,
        ending: &Ending,
        was_aborted: bool,
        failed: &BTreeSet<usize>,
    ) {
        let tasks = self.tasks;
        let carried = jobs::predecessors_in(tasks, job.iter().copied());
        let is_shared_loss = matches!(ending, Ending::Broken(_)) && job.len() - carried.len() > 1;
        // The predecessors that failed, each with whether it gets another attempt.
        let mut obstacles: BTreeMap<usize, bool> = BTreeMap::new();
        let (mut again, mut waiting) = (Vec::new(), Job::new());
        for &task in job {
            let before = obstacles.iter().filter(|(it, _)| tasks[task].after.contains(it));
            let obstacle = before.min_by_key(|(_, is_retried)| **is_retried);
            match obstacle.filter(|_| !failed.contains(&task)) {
                Some((_, true)) => waiting.push(task),
                Some((&earlier, false)) => {
                    self.results[task].held_back_by = Some(tasks[earlier].path.clone());
                    self.results[earlier].failed_followers = true;
                }
                None if carried.contains(&task) => {
                    // A predecessor runs again with each follower, so only failures use up retries.
                    if !self.results[task].failed_in(attempt, &tasks[task]).is_empty() {
                        let is_retried = self.close_attempt(task, attempt, ending, was_aborted);
                        waiting.extend(is_retried.then_some(task));
                        obstacles.insert(task, is_retried);
                    } else if !is_shared_loss {
                        self.results[task].missing = self.why_missing(ending, was_aborted);
                    }
                }
                // Lost along with another suite, or never begun.
                None if is_shared_loss && !failed.contains(&task) => again.push(vec![task]),
                None => {
                    let is_retried = self.close_attempt(task, attempt, ending, was_aborted);
                    again.extend(is_retried.then(|| vec![task]));
                }
            }
        }
        for job in again.into_iter().rev().chain([waiting]).filter(|job| !job.is_empty()) {
            self.queue.push_front(jobs::with_predecessors(tasks, job));
        }
    }

    fn why_missing(&self, ending: &Ending, was_aborted: bool) -> Option<String> {
        match ending {
            Ending::Complete if !was_aborted => Some(UNREPORTED.into()),
            Ending::Broken(cause) if self.stop.is_none() => Some(cause.clone()),
            _ => None,
        }
    }

    /// Returns whether the task is to run again.
    fn close_attempt(
        &mut self,
        index: usize,
        attempt: usize,
        ending: &Ending,
        was_aborted: bool,
    ) -> bool {
        self.results[index].missing = self.why_missing(ending, was_aborted);
        let (task, results) = (&self.tasks[index], &mut self.results[index]);
        results.attempts += 1;
        let failed = results.failed_in(attempt, task);
        let again = match self.rules.retry {
            Retry::Never => false,
            Retry::Always => true,
            Retry::OnFailure => !failed.is_empty(),
            Retry::Flaky => !failed.is_empty() && failed.iter().all(|test| test.flaky),
        };
        let again = again && results.attempts <= self.rules.retries;
        if !again || self.rules.retry == Retry::Always {
            self.failures += failed.len().saturating_sub(results.counted);
            results.counted = results.counted.max(failed.len());
        }
        again
    }

    /// `done` is how many tests of the running jobs have ended, by task; `spent` the rig seconds
    /// that tests have taken so far.
    pub fn seconds_left(&self, done: impl Fn(usize) -> usize, spent: f64) -> Option<f64> {
        let weight = |task: &usize| jobs::weight(&self.tasks[*task]);
        let share_left = |task: &usize| {
            1.0 - (done(*task) as f64 / self.tasks[*task].tests.len().max(1) as f64).min(1.0)
        };
        let running = self.running.iter().flatten();
        let running: Vec<f64> = running
            .map(|job| job.iter().map(|task| weight(task) * share_left(task)).sum())
            .collect();
        let queued: f64 = self.queue.iter().flatten().map(weight).sum();
        let left = queued + running.iter().sum::<f64>();
        let total: f64 = self.tasks.iter().map(jobs::weight).sum();
        // Without recorded durations, this run's own pace is all there is.
        let pace = match self.tasks.iter().any(|task| task.seconds > 0.0) {
            true => 1.0,
            false => Some(spent / (total - left)).filter(|pace| pace.is_finite() && *pace > 0.0)?,
        };
        let rigs = self.alive.iter().filter(|alive| **alive).count().max(1);
        Some(pace * running.into_iter().fold(left / rigs as f64, f64::max))
    }

    /// One for each selected test, and for each that was made at run time.
    pub fn outcomes(self, suite_of: impl Fn(&Task) -> (String, bool)) -> Vec<TestOutcome> {
        let Self { tasks, workers, results, rules, stop, .. } = self;
        let outcomes = tasks.iter().zip(results).flat_map(|(task, results)| {
            let unmet = task.needs.iter().map(String::as_str).collect::<Vec<_>>().join(" and ");
            let cause = match &stop {
                _ if workers.iter().all(|worker| !task.needs.is_subset(&worker.has)) => {
                    format!("no rig has {unmet}")
                }
                _ if let Some(earlier) = &results.held_back_by => {
                    format!("{earlier}, which has to run first, failed")
                }
                Some(cause) => cause.clone(),
                None => "no rig was left".into(),
            };
            results.outcomes(task, suite_of(task), rules.retry, &cause)
        });
        outcomes.collect()
    }
}
