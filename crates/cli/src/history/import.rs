//! `history import`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use clap::Args;
use testsieve_api::{ImportReply, ImportRequest, MOST_JSON_BYTES};
use testsieve_core::history::{Batch, Cause, Observed, PastOutcome};
use testsieve_core::text::count;
use testsieve_core::time;
use testsieve_history::Defaults;
use testsieve_system::stderr;

use crate::global::Global;
use crate::terminal::{self, Format};

/// Small enough for a busy sidecar to store within the time-out.
const BYTES_IN_A_REQUEST: usize = 2 << 20;
const RESULTS_IN_A_BATCH: usize = 20_000;

#[derive(Args)]
#[command(after_help = "Examples:\n  testsieve history import old-runs/ --product thermostat\n  \
    testsieve history import --test 'Display is readable' --outcome pass")]
pub struct Import {
    /// CSV tables, Robot output, JUnit XML, or folders of them
    #[arg(value_name = "DIR|FILE", required_unless_present = "test")]
    paths: Vec<PathBuf>,
    /// The product of results that name none
    #[arg(long, short)]
    product: Option<String>,
    /// Where the tests ran
    #[arg(long)]
    rig: Option<String>,
    /// The environment that the tests ran in
    #[arg(long)]
    environment: Option<String>,
    /// The build of results that name none
    #[arg(long, value_name = "NAME")]
    build: Option<String>,
    /// Record one manual verdict for this test
    #[arg(long, value_name = "NAME", requires = "outcome", conflicts_with = "paths")]
    test: Option<String>,
    /// The verdict
    #[arg(long, value_name = "pass|fail|skip", requires = "test", conflicts_with = "paths", value_parser = testsieve_history::verdict)]
    outcome: Option<PastOutcome>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Import {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let defaults = Defaults {
            product: self.product.unwrap_or_default(),
            rig: self.rig.unwrap_or_default(),
            environment: self.environment.unwrap_or_default(),
            build: self.build.unwrap_or_default(),
        };
        let batches = match self.test.zip(self.outcome) {
            Some((test, outcome)) => vec![manual(test, outcome, &defaults)?],
            None => {
                let found = testsieve_history::read_all(&self.paths, &defaults)?;
                found.passed_over.iter().for_each(stderr::warn);
                found.batches
            }
        };
        let builds = batches.chunk_by(|a, b| a.build == b.build).count();
        let requests = requests(batches)?;
        let backend = global.backend()?;
        let mut total = ImportReply::default();
        for request in requests {
            let reply = backend.import(&request).with_context(|| {
                format!(
                    "stopped after {}; it is safe to import again",
                    count(total.results, "new result")
                )
            })?;
            total.results += reply.results;
            total.duplicates += reply.duplicates;
        }
        testsieve_client::refit::if_due(&global.destination, global.workspace_if_any()?.as_ref());
        match self.format {
            Format::Json => terminal::print_json(&total),
            Format::Text => terminal::print_lines([format!(
                "{}: {} imported, {} known already",
                count(builds, "build"),
                count(total.results, "result"),
                total.duplicates
            )]),
        }
    }
}

/// A verdict for a named build is recorded once. Without a build, each call is another verdict.
fn manual(test: String, outcome: PastOutcome, defaults: &Defaults) -> Result<Batch> {
    ensure!(!test.trim().is_empty(), "--test needs a name");
    let results = vec![Observed { test, outcome, seconds: 0.0, cause: Cause::Unknown }];
    let now = time::micros(SystemTime::now());
    Ok(match defaults.build.as_str() {
        "" => Batch { results, time: now, ..defaults.batch(&time::iso(now)) },
        build => Batch { results, ..defaults.batch(build) },
    })
}

fn requests(batches: Vec<Batch>) -> Result<Vec<ImportRequest>> {
    let (mut requests, mut room) = (Vec::<ImportRequest>::new(), 0);
    for batch in batches.into_iter().flat_map(split) {
        let size = serde_json::to_vec(&batch)?.len();
        ensure!(
            size as u64 + 100 < MOST_JSON_BYTES,
            "the names and changes of the build `{:.60}` take more than {} MiB",
            batch.build,
            MOST_JSON_BYTES >> 20
        );
        match requests.last_mut() {
            Some(request) if size <= room => request.batches.push(batch),
            _ => {
                requests.push(ImportRequest { batches: vec![batch] });
                room = BYTES_IN_A_REQUEST;
            }
        }
        room = room.saturating_sub(size);
    }
    Ok(requests)
}

fn split(mut batch: Batch) -> Vec<Batch> {
    if batch.results.len() <= RESULTS_IN_A_BATCH {
        return vec![batch];
    }
    let results = std::mem::take(&mut batch.results);
    let part = |results: &[Observed]| Batch { results: results.to_vec(), ..batch.clone() };
    results.chunks(RESULTS_IN_A_BATCH).map(part).collect()
}
