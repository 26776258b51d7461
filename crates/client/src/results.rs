//! The one way in which results reach the ledger: they are kept, sent, and only then forgotten.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use testsieve_api::{Backend, Error, RecordReply, RecordRequest};
use testsieve_core::time;
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use crate::Destination;
use crate::spool::{self, Spool};

/// Results on their way.
pub struct Parcel<'a> {
    spool: &'a Spool,
    request: RecordRequest,
    /// Its copy in the spool.
    file: Option<PathBuf>,
}

pub enum Delivery {
    Confirmed(RecordReply),
    /// The ledger will never take them.
    Refused(Error),
    /// They wait in this file for the next command.
    Kept(Error, PathBuf),
    /// Neither sent nor kept, with both causes. The spool notes the loss, so no older pass counts.
    Lost(Error, anyhow::Error),
}

impl<'a> Parcel<'a> {
    pub fn new(spool: &'a Spool, workspace: Option<&Workspace>, request: RecordRequest) -> Self {
        for (workspace, output) in workspace.iter().cycle().zip(&request.outputs) {
            workspace.note_uses(&request.provenance.product, &output.content);
        }
        Self { spool, request, file: None }
    }

    /// For a job that may be killed before the ledger answers.
    pub fn kept(self) -> Self {
        Self { file: self.spool.keep_results(&self.request).ok(), ..self }
    }

    pub fn is_kept(&self) -> bool {
        self.file.is_some()
    }

    pub fn deliver(
        mut self,
        send: impl FnOnce(&mut RecordRequest) -> Result<RecordReply, Error>,
    ) -> Delivery {
        // Whoever waits for the reply must get it, so no other command may deliver these first.
        let _held = self.file.as_deref().filter(|_| !self.request.unattended).and_then(spool::hold);
        let settled = match send(&mut self.request) {
            Ok(reply) => Delivery::Confirmed(reply),
            // Where nobody reads the refusal, the next command must set the results aside.
            Err(error @ Error::Invalid(_)) if !self.request.unattended => Delivery::Refused(error),
            Err(error) => {
                return match self.file.map_or_else(|| self.spool.keep_results(&self.request), Ok) {
                    Ok(file) => Delivery::Kept(error, file),
                    Err(cause) => {
                        self.spool.note_loss(&self.request);
                        Delivery::Lost(error, cause)
                    }
                };
            }
        };
        let _ = self.file.map(std::fs::remove_file);
        settled
    }
}

impl Destination {
    /// Also delivers all that waits in the spool. After an inner error, which has been reported,
    /// the results are kept. After an outer error they are not.
    pub fn record(
        &self,
        workspace: Option<&Workspace>,
        request: RecordRequest,
    ) -> Result<Result<RecordReply, Error>> {
        let spool = self.spool(workspace);
        let parcel = Parcel::new(&spool, workspace, request);
        let may_wait_long = self.server().and(workspace).is_some();
        let delivery = if may_wait_long { parcel.kept() } else { parcel }.deliver(|request| {
            let backend = self.connect(workspace)?;
            // A failure enters the history from its first report, and a damaged output says least.
            match request.outputs.iter().any(|output| output.damage.is_some()) {
                true => spool.deliver(&*backend)?,
                false => spool.deliver_kept(&*backend)?,
            }
            let reply = send(&*backend, request);
            if let Ok(_) | Err(Error::Invalid(_)) = reply {
                spool.deliver_failures(&*backend, &mut HashSet::new()).unwrap_or_else(warn);
            }
            reply
        });
        match delivery {
            Delivery::Confirmed(reply) => Ok(Ok(reply)),
            Delivery::Refused(error) => Err(error.into()),
            Delivery::Kept(error, file) => {
                let file = file.display();
                warn(format!(
                    "{error}; the results are kept in {file} and will be sent with the next command"
                ));
                Ok(Err(error))
            }
            Delivery::Lost(error, cause) => Err(cause.context(format!(
                "{error}; the results are not kept either, so record them again"
            ))),
        }
    }
}

pub fn send(backend: &dyn Backend, request: &mut RecordRequest) -> Result<RecordReply, Error> {
    request.sent_at = time::micros(SystemTime::now());
    let reply = backend.record(request)?;
    let sent = request.outputs.iter().map(|output| {
        (&output.name, output.content.suites.iter().map(|suite| suite.tests.len()).sum())
    });
    let confirmed = sent.eq(reply.outputs.iter().map(|recorded| (&recorded.name, recorded.tests)));
    let cause = "the sidecar confirmed other results than it was sent";
    confirmed.then_some(reply).ok_or_else(|| Error::Unavailable(cause.into()))
}
