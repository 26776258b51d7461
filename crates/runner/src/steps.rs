//! The user's set-up, tear-down and health commands.

use std::process::Stdio;
use std::time::{Duration, Instant};

use testsieve_core::config::Step;
use testsieve_core::run::Worker;
use testsieve_coverage::child;

use crate::process::{self, Process};
use crate::{Session, Span, SpanKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    SetUp,
    HealthCheck,
    TearDown,
}

impl Phase {
    fn name(self) -> &'static str {
        match self {
            Self::SetUp => "set-up",
            Self::HealthCheck => "health check",
            Self::TearDown => "tear-down",
        }
    }
}

impl Session<'_> {
    /// A tear-down goes on after a failed step. A set-up ends at a stop, but never in mid-flash.
    pub(crate) fn run_steps(
        &self,
        phase: Phase,
        steps: &Option<Vec<Step>>,
        worker: Option<&Worker>,
    ) -> Result<(), String> {
        let mut outcome = Ok(());
        for step in steps.iter().flatten() {
            let is_over = match phase {
                Phase::SetUp => outcome.is_err() || self.heed_stop(),
                Phase::HealthCheck => outcome.is_err(),
                Phase::TearDown => false,
            };
            if is_over || self.run.signals.demand_stop() {
                break;
            }
            let (from, label) = (self.now(), format!("{} `{}`", phase.name(), step.run));
            let ended = self.run_step(step, worker).map_err(|cause| format!("the {label} {cause}"));
            let rig = worker.map(|worker| worker.name.clone()).unwrap_or_default();
            let span = Span {
                rig,
                kind: SpanKind::Step,
                label,
                from,
                to: self.now(),
                failed: ended.is_err(),
            };
            self.shared().summary.timeline.push(span);
            outcome = outcome.and(ended);
        }
        outcome
    }

    fn run_step(&self, step: &Step, worker: Option<&Worker>) -> Result<(), String> {
        let (run, (number, file)) = (self.run, self.next_file());
        let (log, words) = (file.with_extension("step.txt"), child::shell(&step.run));
        let variables =
            run.variables.iter().chain(worker.iter().flat_map(|worker| &worker.variables));
        let mut command = child::command(&words);
        command.current_dir(run.root).env("TESTSIEVE_OUTPUT_DIR", run.output_dir);
        command.envs(variables.filter(|(name, _)| !name.is_empty() && !name.contains('=')));
        let own_mark = format!("{}{number}-", run.mark());
        let (started, limit) = (Instant::now(), Duration::from_micros(step.timeout.0 as u64));
        let status =
            Process::start(&mut command, &own_mark, Stdio::null(), &log).and_then(|process| {
                process.wait_while(|| {
                    self.heed_stop();
                    started.elapsed() < limit && !run.signals.demand_stop()
                })
            });
        let cause = match status {
            Ok(Some(status)) if status.success() => return Ok(()),
            Ok(Some(status)) => format!("ended with {status}"),
            Ok(None) if run.signals.demand_stop() => return Ok(()),
            Ok(None) => {
                process::kill_marked(&own_mark);
                format!("took longer than {}", String::from(step.timeout))
            }
            Err(error) => format!("could not start: {error}"),
        };
        Err(format!("{cause}{}", process::last_words(&log)))
    }
}
