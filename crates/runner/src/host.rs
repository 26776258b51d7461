//! What a run needs from around it: argument files, the ledger and the terminal.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use testsieve_api::{Error, Output, Provenance, RecordRequest, StepTime};
use testsieve_client::results::{self, Delivery, Parcel};
use testsieve_client::spool::RESULTS;
use testsieve_client::{Destination, Selected, findings};
use testsieve_config::Profile;
use testsieve_core::text::gist;
use testsieve_core::time::spoken;
use testsieve_system::stderr;
use testsieve_workspace::Workspace;

use crate::schedule::{Task, Worker};
use crate::starts::Starts;
use crate::{Host, Launch, Progress, Signals};

/// Without it, a sidecar that hangs would hold up the end of the run once for each suite.
const PAUSE_AFTER_OUTAGE: Duration = Duration::from_secs(60);

const KEPT: &str = "results are kept, and will be sent with the next command";

pub struct Recording<'a> {
    pub destination: &'a Destination,
    pub workspace: &'a Workspace,
    pub job_url: Option<&'a str>,
    /// Results on an instrumented build say nothing of the product, and are dropped.
    pub is_of_product: bool,
}

struct Terminal<'a> {
    launch: Launch<'a>,
    starts: &'a Starts,
    workspace: &'a Workspace,
    robot: Vec<String>,
    parses_by_file: bool,
    total: usize,
    bar: ProgressBar,
    selection: &'a str,
    /// `None` says that Robot's listener has written a failure down.
    results: Sender<Option<RecordRequest>>,
}

/// Results are recorded beside the run, so that a slow sidecar keeps no rig waiting.
pub fn with_host<T>(
    recording: &Recording,
    selected: &Selected,
    (variables, starts): (&[(String, String)], &Starts),
    (profile, scratch): (&Profile, &Path),
    signals: &Signals,
    run: impl FnOnce(&dyn Host) -> Result<T>,
) -> Result<T> {
    let (selection, total) = (&selected.selection, selected.selection.run.len());
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {elapsed} {wide_msg}")?;
    let bar = ProgressBar::new(total as u64).with_style(style);
    bar.enable_steady_tick(Duration::from_millis(500));
    let (results, received) = mpsc::channel::<Option<RecordRequest>>();
    let launch = Launch::new(recording.destination, recording.workspace, selected, variables)?
        .with_step_log(scratch.join(crate::STEP_LOG));
    let terminal = Terminal {
        launch: if recording.is_of_product { launch } else { launch.without_noting_failures() },
        starts,
        workspace: recording.workspace,
        robot: profile.robot(),
        // Robot would unite our --parseinclude with the user's, which is meant to narrow.
        parses_by_file: recording.workspace.config.tests.given.included.is_empty()
            && testsieve_workspace::robot_can_parse_by_file(
                &profile.robot(),
                &recording.workspace.root,
            ),
        total,
        selection: &selection.id,
        bar: bar.clone(),
        results,
    };
    let spool = &recording.destination.spool(Some(recording.workspace));
    let mut warned = HashSet::new();
    let keep = |mut request: RecordRequest| {
        request.provenance.product.clone_from(&selection.product);
        request.provenance.job_url = recording.job_url.unwrap_or_default().into();
        request.unattended = true;
        // Kept first: Jenkins may kill the run before the sidecar answers.
        Parcel::new(spool, Some(recording.workspace), request).kept()
    };
    let mut next_try = Instant::now();
    let connect = || {
        let backend = recording.destination.connect(Some(recording.workspace))?;
        spool.deliver_selections(&*backend).map(|()| backend)
    };
    let deliver_failures =
        |sent_ahead: &mut HashSet<PathBuf>| spool.deliver_failures(&*connect()?, sent_ahead);
    let mut sent_ahead = HashSet::new();
    let mut enter = |parcel: Option<Parcel>| {
        let Some(parcel) = parcel else {
            // Send the failure now, since this machine may not live to record the suite.
            if recording.destination.server().is_some()
                && Instant::now() >= next_try
                && let Err(error) = deliver_failures(&mut sent_ahead)
            {
                next_try = Instant::now() + PAUSE_AFTER_OUTAGE;
                bar.suspend(|| stderr::warn(format!("{error}; {KEPT}")));
            }
            return;
        };
        let is_remote = recording.destination.server().is_some();
        let can_wait = is_remote && (signals.demand_stop() || Instant::now() < next_try);
        if can_wait && parcel.is_kept() {
            return;
        }
        let delivery = parcel.deliver(|request| match is_remote && signals.demand_stop() {
            true => Err(Error::Unavailable("the run was stopped".into())),
            false => results::send(&*connect()?, request),
        });
        let warnings = match delivery {
            Delivery::Confirmed(reply) => {
                let history =
                    reply.outputs.iter().filter_map(|recorded| recorded.history_only.as_ref());
                let history = history.map(|cause| {
                    format!("results are recorded as history, and prove nothing: {cause}")
                });
                history.chain(reply.outputs.iter().flat_map(findings::of)).collect()
            }
            Delivery::Kept(error, _) | Delivery::Refused(error) => {
                next_try = Instant::now() + PAUSE_AFTER_OUTAGE;
                vec![format!("{error}; {KEPT}")]
            }
            Delivery::Lost(_, cause) => {
                vec![format!("results could be neither sent nor kept: {cause:#}")]
            }
        };
        for warning in
            warnings.into_iter().filter(|warning: &String| warned.insert(warning.clone()))
        {
            bar.suspend(|| stderr::warn(warning));
        }
    };
    let running = spool.mark_running(&selection.id);
    let outcome = std::thread::scope(|scope| {
        let (to_record, kept) = mpsc::channel();
        scope.spawn(move || {
            received
                .into_iter()
                .filter(|_| recording.is_of_product)
                .try_for_each(|result| to_record.send(result.map(keep)).ok())
        });
        scope.spawn(move || kept.into_iter().for_each(&mut enter));
        let terminal = terminal;
        run(&terminal)
    });
    bar.finish_and_clear();
    drop(running);
    // Results that still wait must go first, for only they know of a rig's fault.
    if spool.has_failures() && spool.waiting(RESULTS).is_empty() && !signals.demand_stop() {
        let _ = deliver_failures(&mut HashSet::new());
    }
    outcome
}

impl Host for Terminal<'_> {
    fn arguments(&self, tasks: &[&Task], worker: &Worker, helper: &Path) -> Result<String> {
        let mut variables = worker.variables.clone();
        variables.extend(self.starts.variables(tasks.iter().copied()));
        self.launch.for_tasks(tasks, &variables, self.parses_by_file, helper)
    }

    fn search_path(&self) -> Vec<PathBuf> {
        self.workspace.search_path(&self.robot, true).unwrap_or_default()
    }

    fn record(&self, output: Output, worker: &Worker) {
        let provenance = Provenance { rig: worker.rig.clone(), ..Provenance::default() };
        let request = RecordRequest { provenance, outputs: vec![output], ..Default::default() };
        let _ = self.results.send(Some(request));
    }

    fn record_steps(&self, seconds: f64) {
        if seconds > 0.0 {
            let steps = Some(StepTime { selection: self.selection.into(), seconds });
            let _ = self.results.send(Some(RecordRequest { steps, ..Default::default() }));
        }
    }

    fn test_ended(&self, progress: &Progress) {
        let Progress { worker, test, status, message, done, seconds_left } = progress;
        if *status == "fail" {
            let _ = self.results.send(None);
        }
        let left = seconds_left
            .filter(|left| *left >= 1.0)
            .map(|left| format!("about {} left", spoken(left.round())));
        self.bar.set_position(*done as u64);
        self.bar.set_message(left.clone().unwrap_or_default());
        let mut line =
            format!("[{done}/{}] {worker}: {} {test}", self.total, status.to_uppercase());
        line.extend(left.filter(|_| self.bar.is_hidden()).map(|left| format!(" ({left})")));
        line.extend(
            Some(gist(message))
                .filter(|first| *status == "fail" && !first.is_empty())
                .map(|first| format!("\n    {first}")),
        );
        self.bar.suspend(|| stderr::say(line));
    }

    fn note(&self, message: String) {
        self.bar.suspend(|| stderr::warn(message));
    }
}
