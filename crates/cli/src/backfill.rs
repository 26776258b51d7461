//! `backfill`.

use std::cmp::Reverse;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use testsieve_api::{Backend, Output, Provenance, RecordRequest};
use testsieve_client::jenkins::{Jenkins, Run};
use testsieve_config::check_name;
use testsieve_core::text::count;
use testsieve_core::time::{self, Period};
use testsieve_sidecar::Archived;
use testsieve_system::stderr::warn;

use crate::global::Global;
use crate::terminal;

#[derive(Args)]
#[command(
    after_help = "The user and API token are read from JENKINS_USER_ID and JENKINS_API_TOKEN.\n\nExample:\n  testsieve backfill --server http://sidecar:7878 https://jenkins.example.com firmware/gateway"
)]
pub struct Backfill {
    /// The address of Jenkins' front page
    #[arg(value_name = "JENKINS_URL")]
    jenkins: String,
    /// A job's full name, such as firmware/gateway/feature%2Fx. A folder stands for all in it
    #[arg(value_name = "JOB", required = true)]
    jobs: Vec<String>,
    /// The product of outputs that answer no known selection [default: their failures count for
    /// every product]
    #[arg(long, short)]
    product: Option<String>,
    /// The rig that ran the tests, so that its results can be revoked [default: the build's agent,
    /// if Jenkins says]
    #[arg(long)]
    rig: Option<String>,
    /// Only builds that ended within this period, such as 30d
    #[arg(long, value_name = "PERIOD")]
    since: Option<Period>,
}

#[derive(Default)]
struct Tally {
    records: usize,
    outputs: usize,
    known_outputs: usize,
}

impl Backfill {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        self.product.as_deref().map(check_name).transpose().map_err(|cause| anyhow!(cause))?;
        let jenkins = Jenkins::new(&self.jenkins)?;
        let backend =
            global.destination.connect_and_deliver(global.workspace_if_any()?.as_ref())?;
        let mut runs = Vec::new();
        for job in &self.jobs {
            runs.extend(jenkins.runs_below(job)?);
        }
        let now = time::micros(SystemTime::now());
        runs.retain(|run| self.since.is_none_or(|since| run.ended_at() >= now - since.0));
        // Newest first, and never past a gap: wherever this stops, no pass has been recorded
        // without the failures that followed it.
        runs.sort_by_key(|run| Reverse((run.ended_at(), run.number)));
        let mut tally = Tally::default();
        for run in &runs {
            self.take_in(&jenkins, run, &*backend, &mut tally).with_context(|| {
                format!("stopped at {}; it is safe to run this again", jenkins.address_of(run))
            })?;
        }
        terminal::print_lines([format!(
            "read {}: {}, {}, {} recorded before",
            count(runs.len(), "Jenkins build"),
            count(tally.records, "build record"),
            count(tally.outputs, "new Robot output"),
            tally.known_outputs
        )])
    }

    fn take_in(
        &self,
        jenkins: &Jenkins,
        run: &Run,
        backend: &dyn Backend,
        tally: &mut Tally,
    ) -> Result<()> {
        let job_url = jenkins.address_of(run);
        let mut outputs: Vec<Output> = Vec::new();
        for path in jenkins.files_of(run)?.iter().filter(|path| Archived::could_be(path.as_ref())) {
            let name = format!("{job_url}{path}");
            match Archived::read(&name, &mut jenkins.download(run, path)?)? {
                Archived::Build(request) => {
                    backend.add_build(&request)?;
                    tally.records += 1;
                }
                Archived::Output(output) | Archived::Unfinished(Some(output)) => {
                    // A job may both archive an output and give it to the Robot plugin.
                    if outputs.iter().all(|known| known.digest != output.digest) {
                        output.damage.iter().for_each(warn);
                        outputs.push(output);
                    }
                }
                Archived::Unfinished(None) => warn(format!("{name} is cut off, and is left out")),
                Archived::Damaged(cause) => warn(format!("{cause}; it is left out")),
                Archived::Unrelated => {}
            }
        }
        if outputs.is_empty() {
            if run.used_robot_plugin() {
                warn(format!("{job_url} ran Robot, but has kept no output"));
            }
            return Ok(());
        }
        let provenance = Provenance {
            product: self.product.clone().unwrap_or_default(),
            selection: None,
            rig: self.rig.clone().or(run.built_on.clone()).unwrap_or_default(),
            job_url,
        };
        // Together, so that a retry is never recorded without its first attempt.
        let request = RecordRequest { provenance, outputs, unattended: true, ..Default::default() };
        for recorded in backend.record(&request)?.outputs {
            *if recorded.duplicate { &mut tally.known_outputs } else { &mut tally.outputs } += 1;
        }
        Ok(())
    }
}
