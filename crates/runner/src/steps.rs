//! The user's set-up, tear-down and health commands.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ptr;

use testsieve_config::Step;

use crate::schedule::Worker;
use crate::{Failure, Session, Shell, Span, SpanKind, step_log};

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

    /// Runs a step shielded after an abort, which must neither leave a rig half torn down nor pass
    /// for a rig's fault. Always shielding would keep a step from ending its programs with `kill`.
    fn run_step(&self, phase: Phase, step: &Step, worker: Option<&Worker>) -> Result<(), String> {
        let is_shielded = self.is_signalled();
        let was_hit =
            |failure: &Failure| failure.was_terminated || (!is_shielded && self.is_signalled());
        let ended = match self.run_shell(phase, step, worker, is_shielded) {
            Err(failure) if phase != Phase::SetUp && was_hit(&failure) => {
                let (name, command) = (phase.name(), &step.run);
                self.run
                    .host
                    .note(format!("a signal cut the {name} `{command}`, so it runs again"));
                self.run_shell(phase, step, worker, true)
            }
            ended => ended,
        };
        ended.map_err(|failure| failure.cause)
    }

    fn run_shell(
        &self,
        phase: Phase,
        step: &Step,
        worker: Option<&Worker>,
        is_shielded: bool,
    ) -> Result<(), Failure> {
        let (run, (number, file)) = (self.run, self.next_file());
        let index = run.workers.iter().position(|own| worker.is_some_and(|it| ptr::eq(own, it)));
        let of_worker = index.into_iter().flat_map(|index| &run.workers[index].variables);
        let variables: BTreeMap<&str, &str> = (run.variables.iter().chain(of_worker))
            .filter(|(name, _)| !name.is_empty() && !name.contains('='))
            .map(|(name, value)| (testsieve_core::variable::without_type(name), value.as_str()))
            .collect();
        let (log, mark) = (file.with_extension("step.txt"), format!("{}{number}-", run.mark()));
        let shell =
            Shell { root: run.root, mark: &mark, log: &log, signals: run.signals, is_shielded };
        let of_meter = run.meter.map(|meter| meter.environment(index)).unwrap_or_default();
        let work = || {
            let folder = ("TESTSIEVE_OUTPUT_DIR", run.output_dir.as_os_str());
            let variables = variables.iter().map(|(name, value)| (*name, OsStr::new(value)));
            let of_meter = of_meter.iter().map(|(name, value)| (*name, OsStr::new(value)));
            let environment = [folder].into_iter().chain(variables).chain(of_meter);
            shell.run(step, environment, || _ = self.heed_stop())
        };
        let logged = |step| step_log::Step { step, worker: index, variables: variables.clone() };
        let check = logged("health-check");
        let ended = match phase {
            Phase::SetUp => {
                let key = if worker.is_some() { "rig-set-up" } else { "set-up" };
                self.step_log.watch(logged(key), &step.run, &mark, work)
            }
            Phase::HealthCheck if self.step_log.is_first_time(&check, &step.run) => {
                self.step_log.watch(check, &step.run, &mark, work)
            }
            Phase::HealthCheck | Phase::TearDown => work(),
        };
        ended.map(drop)
    }
}
