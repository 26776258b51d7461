//! Empties the outbox in order. It knows no broker, and no request waits for it.

use anyhow::{Result, ensure};
use testsieve_core::time::Micros;
use testsieve_eiffel::{Message, SetAside, TooLarge};
use testsieve_store::{Durability, Ledger, OutboxRow};

use crate::Service;
use crate::event_archive::EventArchive;

/// No more than these can be unconfirmed, and so be sent again, when a connection breaks.
const EVENTS_AT_ONCE: usize = 100;
/// Longer than it may take to publish [`EVENTS_AT_ONCE`] events.
const LEASE: Micros = 30_000_000;

/// What became of one notice.
#[derive(Debug, Default, PartialEq)]
pub struct Sent {
    pub events: usize,
    /// Those that the broker will never take.
    pub set_aside: Vec<SetAside>,
}

impl Service {
    /// Sends the oldest notice, unless there is none, or another sender has it. `publish` counts up
    /// for each event that the broker confirms.
    pub fn send_next(
        &self,
        sender: &str,
        mut publish: impl FnMut(&[Message], &mut usize) -> Result<()>,
    ) -> Result<Option<Sent>> {
        let free = |ledger: &mut Ledger| {
            let oldest = ledger.next_in_outbox(0)?;
            Ok(oldest.filter(|row| row.sender == sender || row.leased_until <= self.now()))
        };
        let lease = |ledger: &mut Ledger| {
            let row = free(ledger)?.map(|row| OutboxRow {
                sender: sender.into(),
                leased_until: self.now() + LEASE,
                ..row
            });
            row.iter().try_for_each(|row| ledger.update_outbox(row))?;
            Ok(row)
        };
        // Looking must not take the write lock from requests.
        if self.store.read(free)?.is_none() {
            return Ok(None);
        }
        let Some(mut row) = self.store.write(Durability::Process, lease)? else { return Ok(None) };
        let messages = self.store.read(|ledger| EventArchive(ledger).notice(row.id))?.messages();
        let (first, mut set_aside) = (row.confirmed, Vec::new());
        loop {
            let rest = messages.get(row.confirmed..).unwrap_or_default();
            let outcome = publish(&rest[..rest.len().min(EVENTS_AT_ONCE)], &mut row.confirmed);
            let refused = match (&outcome, messages.get(row.confirmed)) {
                (Err(error), Some(Message { id, body, .. })) if error.is::<TooLarge>() => Some(
                    SetAside::new(format!("own event {id}"), error.to_string(), body.as_bytes()),
                ),
                _ => None,
            };
            let outcome = if refused.is_some() { Ok(()) } else { outcome };
            row.confirmed += usize::from(refused.is_some());
            row.leased_until = if outcome.is_ok() { self.now() + LEASE } else { 0 };
            let is_done = row.confirmed >= messages.len();
            self.store.write(Durability::Process, |ledger| {
                let is_ours = ledger
                    .next_in_outbox(0)?
                    .is_some_and(|oldest| oldest.id == row.id && oldest.sender == sender);
                ensure!(is_ours, "another sender has taken over the outbox");
                if let Some(SetAside { place, reason, message }) = &refused {
                    ledger.set_aside(place, reason, message, self.now())?;
                }
                if is_done { ledger.remove_notice(row.id) } else { ledger.update_outbox(&row) }
            })?;
            outcome?;
            set_aside.extend(refused);
            if is_done {
                return Ok(Some(Sent {
                    events: row.confirmed - first - set_aside.len(),
                    set_aside,
                }));
            }
        }
    }

    /// Shows what is still to be sent, notice by notice, and leaves it there.
    pub fn each_waiting(&self, mut show: impl FnMut(&[Message]) -> Result<()>) -> Result<()> {
        let mut after = 0;
        while let Some(row) = self.store.read(|ledger| ledger.next_in_outbox(after))? {
            let messages =
                self.store.read(|ledger| EventArchive(ledger).notice(row.id))?.messages();
            show(messages.get(row.confirmed..).unwrap_or_default())?;
            after = row.id;
        }
        Ok(())
    }
}
