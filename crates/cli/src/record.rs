//! `record`.

use std::collections::HashSet;
use std::fs::File;
use std::io::Seek;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::{Context, Result};
use clap::Args;
use testsieve_api::{Backend, Booked, Error, Output, Provenance, RecordReply, RecordRequest};
use testsieve_core::history::Slowdown;
use testsieve_core::time;
use testsieve_workspace::Workspace;

use crate::terminal::{self, Format, count, warn};
use crate::{Global, spool};

#[derive(Args)]
#[command(after_help = "Example:\n  testsieve record --product gateway --rig rig-2 output.xml")]
pub struct Record {
    /// The product, as named in the configuration
    #[arg(long, short)]
    product: String,
    /// The selection that these results answer [default: the id in the output's metadata]
    #[arg(long, value_name = "ID")]
    selection: Option<String>,
    /// The rig that ran the tests, so that its results can be revoked
    #[arg(
        long,
        env = "TESTSIEVE_RIG",
        default_value = "",
        hide_default_value = true,
        hide_env_values = true
    )]
    rig: String,
    /// Where the run can be looked at
    #[arg(
        long,
        env = "BUILD_URL",
        value_name = "URL",
        default_value = "",
        hide_default_value = true,
        hide_env_values = true
    )]
    job_url: String,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Robot's output files, the first attempt first
    #[arg(value_name = "OUTPUT_XML", required = true)]
    outputs: Vec<PathBuf>,
}

impl Record {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = if global.server().is_some() {
            global.workspace_if_any()?
        } else {
            Some(global.workspace()?)
        };
        workspace.as_ref().map(|workspace| workspace.product(&self.product)).transpose()?;
        let (mut outputs, mut mistakes) = (Vec::new(), Vec::new());
        for file in &self.outputs {
            match read_or_salvage(file) {
                Ok(output) => {
                    mistakes.extend(output.damage.clone());
                    outputs.push(output);
                }
                Err(error) => mistakes.push(format!("{error:#}")),
            }
        }
        let unless_mistaken = |code: ExitCode| match mistakes.is_empty() {
            true => Ok(code),
            false => Err(anyhow::anyhow!(mistakes.join("\n"))),
        };
        let spool = global.spool(workspace.as_ref());
        self.outputs.iter().for_each(|file| spool.take_in_failures_beside(file));
        if outputs.is_empty() {
            // Robot's listener may have written down what the output lacks.
            if spool.has_failures() {
                let _ = global.connect_and_deliver(workspace.as_ref()).inspect_err(|it| warn(it));
            }
            return unless_mistaken(ExitCode::SUCCESS);
        }
        let provenance = Provenance {
            product: self.product,
            selection: self.selection,
            rig: self.rig,
            job_url: self.job_url,
        };
        let request = RecordRequest { provenance, outputs, sent_at: 0, unattended: false };
        let reply = match book_or_keep(global, workspace.as_ref(), request)? {
            Ok(reply) => reply,
            // An outage passes by itself. A wrong token does not.
            Err(Error::Denied(_)) => return unless_mistaken(ExitCode::from(crate::MISTAKE)),
            Err(_) => return unless_mistaken(ExitCode::SUCCESS),
        };
        for booked in &reply.outputs {
            booked.history_only.iter().for_each(|cause| {
                warn(format!("{} is booked as history, and proves nothing: {cause}", booked.name))
            });
            findings(booked).for_each(warn);
        }
        crate::history::refit_in_background_if_due(global, workspace.as_ref());
        match self.format {
            Format::Json => terminal::print_json(&reply),
            Format::Text => terminal::print_lines(reply.outputs.iter().map(describe)),
        }
        .and_then(unless_mistaken)
    }
}

/// The inner error has been reported, and the results are kept. The outer one means that they are not.
pub fn book_or_keep(
    global: &Global,
    workspace: Option<&Workspace>,
    mut request: RecordRequest,
) -> Result<Result<RecordReply, Error>> {
    let spool = global.spool(workspace);
    for (workspace, output) in workspace.iter().cycle().zip(&request.outputs) {
        workspace.note_uses(&request.provenance.product, &output.content);
    }
    // A job may be killed while it waits for the sidecar.
    let early = global.server().and(workspace).and_then(|_| spool.keep_results(&request).ok());
    let _held = early.as_deref().and_then(spool::hold);
    let sent = global.connect(workspace).and_then(|backend| {
        // A failure is history where it arrives first, and a damaged output knows least of it.
        match request.outputs.iter().any(|output| output.damage.is_some()) {
            true => spool.deliver(&*backend)?,
            false => spool.deliver_kept(&*backend)?,
        }
        let reply = send(&*backend, &mut request);
        if let Ok(_) | Err(Error::Invalid(_)) = reply {
            spool.deliver_failures(&*backend, &mut HashSet::new()).unwrap_or_else(warn);
        }
        reply
    });
    match sent {
        Ok(_) | Err(Error::Invalid(_)) => {
            let _ = early.map(std::fs::remove_file);
            Ok(Ok(sent?))
        }
        Err(error) => {
            let file = early
                .map_or_else(|| spool.keep_results(&request), Ok)
                .inspect_err(|_| spool.note_loss(&request))
                .with_context(|| {
                    format!("{error}; the results are not kept either, so record them again")
                })?;
            warn(format!(
                "{error}; the results are kept in {} and will be sent with the next command",
                file.display()
            ));
            Ok(Err(error))
        }
    }
}

pub fn send(backend: &dyn Backend, request: &mut RecordRequest) -> Result<RecordReply, Error> {
    request.sent_at = time::micros(SystemTime::now());
    let reply = backend.record(request)?;
    let sent = request.outputs.iter().map(|output| {
        (&output.name, output.content.suites.iter().map(|suite| suite.tests.len()).sum())
    });
    let confirmed = sent.eq(reply.outputs.iter().map(|booked| (&booked.name, booked.tests)));
    let cause = "the sidecar confirmed other results than it was sent";
    confirmed.then_some(reply).ok_or_else(|| Error::Unavailable(cause.into()))
}

pub fn findings(booked: &Booked) -> impl Iterator<Item = String> {
    let escapes = booked
        .escapes
        .iter()
        .map(|test| format!("escape: {test} failed, and selection would have skipped it"));
    let incomplete = booked.incomplete.iter().map(|suite| {
        format!(
            "{suite} has no clean pass, since it is not known to have run whole: it was stopped or \
             filtered, or it ran without testsieve's argument file"
        )
    });
    let volatile = (!booked.volatile.is_empty()).then(|| advice_on_volatile(&booked.volatile));
    escapes.chain(incomplete).chain(volatile).chain(
        booked.slower.iter().map(|slower| format!("{} has {}", slower.test, slower_by(slower))),
    )
}

pub fn advice_on_volatile(names: &[String]) -> String {
    format!(
        "no pass can hold for a test that uses {}, which the selection was not given or which is new \
         in each run. Give a variable to `select --variable`; or, if it does not change what a test \
         does, add this under [tests]: volatile = {}",
        names.join(" or "),
        serde_json::Value::from(names)
    )
}

pub fn slower_by(slower: &Slowdown) -> String {
    format!(
        "become slower: {} in place of {}",
        time::spoken(slower.seconds),
        time::spoken(slower.usual_seconds)
    )
}

pub fn read(path: &Path) -> Result<Output> {
    let (written_at, file) = open(path)?;
    Ok(Output::read(&path.to_string_lossy(), written_at, file)?)
}

/// Of a damaged output, only the failures.
fn read_or_salvage(path: &Path) -> Result<Output> {
    let ((written_at, mut file), name) = (open(path)?, path.to_string_lossy());
    Ok(Output::read(&name, written_at, &mut file).or_else(|damage| {
        let rewound = file.rewind().ok();
        rewound.and_then(|()| Output::salvage(&name, written_at, file, &damage)).ok_or(damage)
    })?)
}

fn open(path: &Path) -> Result<(time::Micros, File)> {
    let open = || {
        let file = File::open(path)?;
        std::io::Result::Ok((time::micros(file.metadata()?.modified()?), file))
    };
    open().with_context(|| format!("cannot read {}", path.display()))
}

fn describe(booked: &Booked) -> String {
    if booked.duplicate {
        return format!("{}: booked before", booked.name);
    }
    format!(
        "{}: {}, {} failed, {} with a clean pass",
        booked.name,
        count(booked.tests, "test"),
        booked.failed,
        booked.clean
    )
}
