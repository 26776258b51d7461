//! Takes in Eiffel events. A result is recorded once its test is known, and again whenever a later
//! event tells more of it, so the order of arrival does not matter.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use testsieve_api::{Error, Result};
use testsieve_core::Digest;
use testsieve_eiffel::{
    Archive, Event, EventsReply, EventsRequest, EventsStatus, Execution, Graph, Kind, LineageQuery,
    Recording, SetAside, Trace,
};
use testsieve_store::{Durability, Ledger};

use crate::doubts::Doubts;
use crate::event_archive::EventArchive;
use crate::{Service, refit};

const SET_ASIDE_SHOWN: i64 = 20;

impl Service {
    pub(crate) fn add_events(
        &self,
        request: &EventsRequest,
        recorder: &str,
    ) -> Result<EventsReply> {
        request.events.iter().try_for_each(Event::check).map_err(Error::Invalid)?;
        Ok(self.store.write(Durability::Machine, |ledger| {
            let now = self.now();
            let mut reply =
                EventsReply { set_aside: request.set_aside.clone(), ..Default::default() };
            let changed = news(ledger, &request.events, &mut reply)?;
            reply
                .set_aside
                .iter()
                .try_for_each(|it| ledger.set_aside(&it.place, &it.reason, &it.message, now))?;
            EventArchive(ledger).save(&changed, now)?;
            self.enter_events(ledger, changed, recorder, &mut reply)?;
            Ok(reply)
        })?)
    }

    fn enter_events(
        &self,
        ledger: &mut Ledger,
        changed: Vec<Event>,
        recorder: &str,
        reply: &mut EventsReply,
    ) -> anyhow::Result<()> {
        let (runs, mut stale) = runs_to_record(ledger, &changed, reply)?;
        let recordings = Graph::new(&mut EventArchive(ledger), changed).recordings(&runs)?;
        let mut products_before: HashMap<String, String> = HashMap::default();
        for (output, events) in &stale {
            let product = ledger.output(*output)?.map(|row| row.product).unwrap_or_default();
            products_before.extend(events.iter().map(|event| (event.clone(), product.clone())));
        }
        let (products, mut doubts) = (ledger.products()?, Doubts::default());
        for recording @ Recording { batch, finished, .. } in &recordings {
            let digest = recording.digest()?;
            let output = match ledger.outputs_with_digest(digest)?.first() {
                Some(same) => same.id,
                None => {
                    // Other systems may have another name for one of the ledger's products.
                    let doubted =
                        if products.contains(&batch.product) { &batch.product } else { "" };
                    doubts.add(doubted, batch, self.now());
                    self.enter_history(ledger, digest, batch, recorder)?
                }
            };
            stale.remove(&output);
            ledger.add_uses(output, &recording.finished, &recording.uses)?;
            for (event, result) in finished.iter().zip(&batch.results) {
                match products_before.get(event) {
                    None => reply.results += 1,
                    Some(before) if *before != batch.product => {
                        ledger.forget_track(before, &result.test)?
                    }
                    Some(_) => {}
                }
            }
        }
        self.doubt_passes(ledger, &doubts)?;
        let items: BTreeMap<_, _> =
            recordings.iter().map(|recording| (&recording.item.id, &recording.item)).collect();
        let mut without_files = BTreeMap::new();
        for item in items.values() {
            ledger.add_basis(&item.id, &item.basis)?;
            without_files.extend(item.without_files.iter().map(|change| (&change.id, change)));
        }
        reply.without_files =
            without_files.into_values().map(|change| Event::clone(change)).collect();
        // Stale outputs are withdrawn last, so that their ids are not given out again.
        withdraw(ledger, stale.into_keys().collect())
    }

    pub(crate) fn lineage(&self, query: &LineageQuery) -> Result<Trace> {
        let trace = self
            .store
            .read(|ledger| Graph::new(&mut EventArchive(ledger), []).trace(&query.subject))?;
        trace.ok_or_else(|| {
            Error::Invalid(format!(
                "no change, artifact or composition is known as {:?}; give a commit (7 digits or more), a pkg: identity or an event's id",
                query.subject
            ))
        })
    }

    pub(crate) fn events_status(&self) -> Result<EventsStatus> {
        Ok(self.store.read(|ledger| {
            Ok(EventsStatus {
                events: ledger.count_events()?,
                results: ledger.count_results_of_events()?,
                missing: ledger.count_missing_events()?,
                outbox: ledger.count_outbox()?,
                set_aside: ledger.count_set_aside()?,
                latest_set_aside: ledger
                    .latest_set_aside(SET_ASIDE_SHOWN)?
                    .into_iter()
                    .map(|[place, reason, message]| {
                        SetAside::new(place, reason, message.as_bytes())
                    })
                    .collect(),
            })
        })?)
    }
}

/// Another ledger may have published the results of a Robot output before it is recorded here.
pub fn withdraw_echoes(ledger: &mut Ledger, output: Digest) -> anyhow::Result<()> {
    let echoes = ledger.outputs_using(&[&output.to_string()])?;
    withdraw(ledger, echoes)
}

fn withdraw(ledger: &mut Ledger, outputs: BTreeSet<i64>) -> anyhow::Result<()> {
    outputs.iter().try_for_each(|output| ledger.withdraw_output(*output))?;
    if outputs.is_empty() { Ok(()) } else { refit::ask_for_rebuild(ledger) }
}

/// The events that are new, or have new notes.
fn news(
    ledger: &mut Ledger,
    events: &[Event],
    reply: &mut EventsReply,
) -> anyhow::Result<Vec<Event>> {
    let wanted = || events.iter().filter(|event| event.kind != Kind::Other);
    reply.other = events.len() - wanted().count();
    let stored = EventArchive(ledger)
        .events(&wanted().map(|event| event.id.as_str()).collect::<Vec<_>>())?;
    let stored: HashMap<&str, &Event> = stored.iter().map(|event| (&*event.id, event)).collect();
    let mut changed: BTreeMap<&str, Event> = BTreeMap::new();
    for event in wanted() {
        let Some(known) = changed.get(&*event.id).or(stored.get(&*event.id).copied()) else {
            reply.events += 1;
            changed.insert(&event.id, event.clone());
            continue;
        };
        match known.with_notes_of(event) {
            Some(merged) => {
                reply.duplicates += 1;
                if merged != *known {
                    changed.insert(&event.id, merged);
                }
            }
            None => {
                reply.clashes += 1;
                let (place, reason) = (format!("event {}", event.id), "another event has this id");
                reply.set_aside.push(SetAside::new(
                    place,
                    reason.into(),
                    &serde_json::to_vec(event)?,
                ));
            }
        }
    }
    Ok(changed.into_values().collect())
}

/// By output, the ids of the events that are its results.
type Recorded = BTreeMap<i64, Vec<String>>;

/// The finished runs that `changed` bears on, all runs that share an output with them, and those
/// outputs.
fn runs_to_record(
    ledger: &mut Ledger,
    changed: &[Event],
    reply: &mut EventsReply,
) -> anyhow::Result<(Vec<Execution>, Recorded)> {
    let end_of = |run: &Execution| run.finished().map(|end| end.id.clone());
    let (of_tests, others): (Vec<_>, Vec<_>) =
        changed.iter().partition(|event| event.kind.is_of_a_test());
    let at_hand = of_tests.iter().copied().cloned();
    let mut runs = Graph::new(&mut EventArchive(ledger), at_hand)
        .executions(of_tests.iter().map(|event| &*event.id))?;
    let touched: HashSet<String> = runs.iter().filter_map(end_of).collect();
    let ends = of_tests.iter().filter(|event| event.kind == Kind::Finished);
    reply.without_trigger = ends.filter(|end| !touched.contains(&end.id)).count();
    let causes: Vec<&str> =
        touched.iter().chain(others.iter().map(|event| &event.id)).map(String::as_str).collect();
    let mut recorded = Recorded::new();
    for output in ledger.outputs_using(&causes)? {
        recorded.insert(output, ledger.events_of_output(output)?);
    }
    let beside: BTreeSet<&str> = recorded
        .values()
        .flatten()
        .filter(|id| !touched.contains(*id))
        .map(String::as_str)
        .collect();
    let more = Graph::new(&mut EventArchive(ledger), []).executions(beside.iter().copied())?;
    runs.extend(more.into_iter().filter(|run| end_of(run).is_some_and(|id| beside.contains(&*id))));

    // What this ledger has published comes back, and is in the history already.
    let output_of = |run: &Execution| run.finished()?.output;
    let mut own = BTreeSet::new();
    for digest in runs.iter().filter_map(output_of).collect::<BTreeSet<_>>() {
        own.extend(ledger.outputs_with_digest(digest)?.first().map(|_| digest));
    }
    runs.retain(|run| output_of(run).is_none_or(|digest| !own.contains(&digest)));
    Ok((runs, recorded))
}
