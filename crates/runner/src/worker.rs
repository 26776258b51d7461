//! One rig's life in the pool.

use testsieve_workspace::python_note_of;

use crate::Session;
use crate::launcher::Launcher;
use crate::process::POLL;
use crate::schedule::{Job, Next};
use crate::steps::Phase;

impl Session<'_> {
    pub(crate) fn work(&self, index: usize) {
        let (run, worker) = (self.run, &self.run.workers[index]);
        let mut environment =
            vec![("TESTSIEVE_WORKER", index.to_string()), ("TESTSIEVE_RIG", worker.rig.clone())];
        environment.push(("TESTSIEVE_OUTPUT_DIR", run.output_dir.to_string_lossy().into()));
        environment.push(("TESTSIEVE_PYTHON_NOTE", python_note_of(&run.profile.robot())));
        environment.extend(run.meter.iter().flat_map(|meter| meter.environment(Some(index))));
        let mut launcher =
            Launcher::new(run, &index.to_string(), run.profile.robot(), &run.options.robot)
                .with_environment(environment);
        let leave = |cause: String| {
            self.shared().pool.leave(index);
            self.trouble(format!("{} leaves the pool: {cause}", worker.name));
        };
        let check_health =
            || self.run_steps(Phase::HealthCheck, &run.profile.health_check, Some(worker));

        let (mut is_set_up, mut is_checked) = (false, false);
        while let Some(job) = self.next_job(index) {
            launcher.warm_up();
            // Only a rig that gets work is flashed.
            let set_up = match std::mem::replace(&mut is_set_up, true) {
                true => Ok(()),
                false => self.run_steps(Phase::SetUp, &run.profile.rig_set_up, Some(worker)),
            };
            let is_ready = is_checked || self.heed_stop();
            if let Err(cause) = set_up.and_then(|()| if is_ready { Ok(()) } else { check_health() })
            {
                leave(cause);
                break;
            }
            if self.heed_stop() {
                self.shared().pool.give_back(index);
                break;
            }
            let mut attempt = self.attempt(job, index, &mut launcher);
            is_checked = attempt.went_wrong();
            let health = if is_checked { check_health() } else { Ok(()) };
            attempt.finished.rig_fault = health.is_err();
            self.hand_in(attempt);
            health.unwrap_or_else(leave);
        }
        drop(launcher);
        if is_set_up
            && let Err(cause) =
                self.run_steps(Phase::TearDown, &run.profile.rig_tear_down, Some(worker))
        {
            self.trouble(format!("{}: {cause}", worker.name));
        }
    }

    fn next_job(&self, worker: usize) -> Option<Job> {
        loop {
            self.heed_stop();
            let next = self.shared().pool.next(worker);
            match next {
                Next::Run(job) => return Some(job),
                Next::Wait => std::thread::sleep(POLL),
                Next::Done => return None,
            }
        }
    }
}
