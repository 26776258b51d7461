//! The user's set-up, tear-down and health commands.

use std::ffi::OsStr;

use testsieve_core::config::Step;
use testsieve_core::run::Worker;

use crate::{Failure, Session, Shell, Span, SpanKind};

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
            let ended =
                self.run_step(phase, step, worker).map_err(|cause| format!("the {label} {cause}"));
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

    /// An abort must neither leave a rig half torn down, nor pass for a rig's fault. Shielding every
    /// step would keep it from ending its own programs with `kill`.
    fn run_step(&self, phase: Phase, step: &Step, worker: Option<&Worker>) -> Result<(), String> {
        let is_shielded = self.is_signalled();
        let was_hit =
            |failure: &Failure| failure.was_terminated || (!is_shielded && self.is_signalled());
        let ended = match self.run_shell(step, worker, is_shielded) {
            Err(failure) if phase != Phase::SetUp && was_hit(&failure) => {
                let (phase, command) = (phase.name(), &step.run);
                self.run
                    .host
                    .note(format!("a signal cut the {phase} `{command}`, so it runs again"));
                self.run_shell(step, worker, true)
            }
            ended => ended,
        };
        ended.map_err(|failure| failure.cause)
    }

    fn run_shell(
        &self,
        step: &Step,
        worker: Option<&Worker>,
        is_shielded: bool,
    ) -> Result<(), Failure> {
        let (run, (number, file)) = (self.run, self.next_file());
        let variables =
            run.variables.iter().chain(worker.iter().flat_map(|worker| &worker.variables));
        let variables = variables
            .filter(|(name, _)| !name.is_empty() && !name.contains('='))
            .map(|(name, value)| (testsieve_core::variable::without_type(name), OsStr::new(value)));
        let folder = ("TESTSIEVE_OUTPUT_DIR", run.output_dir.as_os_str());
        let (log, mark) = (file.with_extension("step.txt"), format!("{}{number}-", run.mark()));
        let shell =
            Shell { root: run.root, mark: &mark, log: &log, signals: run.signals, is_shielded };
        shell.run(step, [folder].into_iter().chain(variables), || _ = self.heed_stop()).map(drop)
    }
}
