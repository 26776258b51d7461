//! Eiffel events and notices in the ledger, which knows them only as JSON.

use anyhow::{Context, Result};
use testsieve_core::time::Micros;
use testsieve_eiffel::{Archive, Event, Link, Notice};
use testsieve_store::{EventRow, Ledger};

pub struct EventArchive<'a, 'ledger>(pub &'a mut Ledger<'ledger>);

impl Archive for EventArchive<'_, '_> {
    fn events(&mut self, ids: &[&str]) -> Result<Vec<Event>> {
        self.0.events(ids)?.iter().map(|json| Ok(serde_json::from_str(json)?)).collect()
    }

    fn sources(&mut self, link: Link, targets: &[&str]) -> Result<Vec<String>> {
        self.0.events_linking(&name_of(link)?, targets)
    }

    fn keyed(&mut self, first: &str, last: &str) -> Result<Vec<String>> {
        self.0.events_keyed(first, last)
    }
}

impl EventArchive<'_, '_> {
    pub fn save(&mut self, events: &[Event], now: Micros) -> Result<()> {
        self.0.save_events(&events.iter().map(row_of).collect::<Result<Vec<_>>>()?, now)
    }

    pub fn add_notice(&mut self, notice: &Notice) -> Result<()> {
        self.0.add_notice(&serde_json::to_string(notice)?)
    }

    pub fn notice(&mut self, id: i64) -> Result<Notice> {
        Ok(serde_json::from_str(&self.0.notice(id)?)?)
    }
}

fn row_of(event: &Event) -> Result<EventRow<'_>> {
    let links = event.links.iter().map(|(link, target)| Ok((name_of(*link)?, target.as_str())));
    Ok(EventRow {
        id: &event.id,
        key: event.key().unwrap_or_default(),
        json: serde_json::to_string(event)?,
        links: links.collect::<Result<_>>()?,
    })
}

fn name_of(link: Link) -> Result<String> {
    serde_json::to_value(link)?.as_str().map(Into::into).context("a link's type is a word")
}
