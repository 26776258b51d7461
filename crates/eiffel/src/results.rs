//! Turns finished runs into batches of history.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;
use testsieve_config::check_name;
use testsieve_core::history::{Batch, Cause, Observed, PastOutcome};
use testsieve_core::time::Micros;
use testsieve_core::{Digest, Fields};

use crate::event::MOST_FILES;
use crate::graph::{Reached, ids, targets};
use crate::intake::is_commit;
use crate::{Event, Execution, Graph, Kind, Link};

/// The results of a batch share one time, so only those of one hour go together.
const HOUR: Micros = 3_600_000_000;
/// Between two builds.
const MOST_COMMITS: usize = 100;
/// Links down from an item. Where each build contains the last, each would else cost all before it.
const MOST_NESTING: usize = 20;
const MOST_SECONDS: f64 = 1e8;

/// A batch, and the events that it was made from.
#[derive(Default)]
pub struct Recording {
    pub batch: Batch,
    /// For each result, the id of its event.
    pub finished: Vec<String>,
    /// What else the batch would change with: the events of its starts, environments and item, come
    /// or not, and the digest of the Robot output that its events tell of.
    pub uses: BTreeSet<String>,
    pub item: Rc<Item>,
}

impl Recording {
    /// Equal only for the same batch from the same events.
    pub fn digest(&self) -> Result<Digest> {
        let mut fields = Fields::default();
        fields.text(serde_json::to_vec(&self.batch)?);
        Ok(self.finished.iter().fold(&mut fields, Fields::text).finish())
    }
}

/// What is known of an item under test.
#[derive(Default)]
pub struct Item {
    /// Empty if the trigger names none.
    pub id: String,
    /// The events, come or not, with whose arrival or notes it would change.
    pub basis: BTreeSet<String>,
    /// Its source changes whose files no clone has told yet.
    pub without_files: Vec<Rc<Event>>,
    build: String,
    product: String,
    files: Vec<String>,
}

impl Graph<'_> {
    /// Oldest first. Runs that have not finished are left out.
    pub fn recordings(&mut self, executions: &[Execution]) -> Result<Vec<Recording>> {
        let mut finished: Vec<_> =
            executions.iter().filter_map(|run| Some((run, run.finished()?))).collect();
        finished.sort_by_key(|(_, end)| (end.time, &end.id));
        let mut items: BTreeMap<Option<&str>, Rc<Item>> = BTreeMap::new();
        let mut recordings: BTreeMap<_, Recording> = BTreeMap::new();
        for (run, end) in finished {
            let item_id = run.trigger.target(Link::Item);
            if let std::collections::btree_map::Entry::Vacant(place) = items.entry(item_id) {
                place.insert(self.describe(item_id)?.into());
            }
            let item = &items[&item_id];
            let named =
                [Some(&run.trigger.product), end.notes.counts_for.as_ref(), Some(&item.product)];
            let product = named.into_iter().flatten().find(|name| check_name(name).is_ok());
            let product = product.cloned().unwrap_or_default();
            let (environment, rig) = self.place_of(run)?;
            // Without an item, a pass and a failure are not known to be of one build.
            let build = if item_id.is_some() { &item.build } else { &run.trigger.id };
            let place = (product.clone(), environment.clone(), rig.clone());
            let key = (end.time / HOUR, item_id.unwrap_or(&run.trigger.id), place, end.output);
            let recording = recordings.entry(key).or_insert_with(|| Recording {
                batch: Batch {
                    build: build.clone(),
                    product,
                    environment,
                    rig,
                    changes: item.files.clone(),
                    ..Batch::default()
                },
                finished: Vec::new(),
                uses: item_id
                    .map(String::from)
                    .into_iter()
                    .chain(end.output.map(|digest| digest.to_string()))
                    .collect(),
                item: item.clone(),
            });
            let took =
                run.started.as_ref().map_or(0, |started| end.time.saturating_sub(started.time));
            recording.batch.time = end.time;
            recording.batch.results.push(Observed {
                test: run.trigger.name.clone(),
                outcome: end.verdict.unwrap_or(PastOutcome::Skip),
                seconds: (took as f64 / 1e6).clamp(0.0, MOST_SECONDS),
                cause: Cause::Unknown,
            });
            recording.finished.push(end.id.clone());
            let starts = run.started.as_slice();
            recording
                .uses
                .extend(ids(starts).chain(targets(starts, Link::Environment)).map(String::from));
        }
        let mut recordings: Vec<Recording> = recordings.into_values().collect();
        recordings.sort_by_key(|recording| recording.batch.time);
        Ok(recordings)
    }

    /// Its changes are those that its previous version lacks, or all if it names none.
    fn describe(&mut self, id: Option<&str>) -> Result<Item> {
        let (own, item) = (self.parts(id, MOST_NESTING)?, self.item(id)?.unwrap_or_default());
        let mut heads = vec![item.clone()];
        if item.kind == Kind::Artifact && item.target(Link::Previous).is_none() {
            heads = self.all(item.targets(Link::Part))?;
        }
        heads.retain(|head| !head.kind.is_change());
        let before = self.parts(targets(&heads, Link::Previous), MOST_NESTING)?;
        let steps = if changes(&before).next().is_some() { MOST_COMMITS } else { 0 };
        let new = self.follow(
            changes(&own).map(|change| change.id.as_str()),
            Link::Previous,
            &before,
            steps,
        )?;

        let mut described = Item {
            id: id.unwrap_or_default().into(),
            build: build_name(&item, id.unwrap_or_default()),
            product: package_name(&item.name).unwrap_or_default().into(),
            basis: [&own, &before, &new].into_iter().flat_map(Reached::keys).cloned().collect(),
            ..Item::default()
        };
        let mut files = BTreeSet::new();
        for change in changes(&new) {
            described.basis.extend(change.targets(Link::Change).map(String::from));
            let forms = self.forms_of(change)?;
            match forms.iter().find_map(|form| form.notes.files.as_ref()) {
                Some(own) => files.extend(own.iter().cloned()),
                None => described
                    .without_files
                    .extend(forms.into_iter().filter(|form| is_commit(&form.name))),
            }
        }
        described.files = files.into_iter().take(MOST_FILES).collect();
        Ok(described)
    }

    /// A change, and then the created one that it submits.
    pub(crate) fn forms_of(&mut self, change: &Rc<Event>) -> Result<Vec<Rc<Event>>> {
        let created = self.get(change.target(Link::Change))?.filter(|event| event.kind.is_change());
        Ok([change.clone()].into_iter().chain(created).collect())
    }
}

pub(crate) fn changes(reached: &Reached) -> impl Iterator<Item = &Rc<Event>> {
    reached.values().flatten().filter(|event| event.kind.is_change())
}

/// A failure and its fix under one name would look like a flaky test.
fn build_name(item: &Event, id: &str) -> String {
    let version = item.name.rsplit_once('@').map(|(_, version)| version.to_lowercase());
    let is_fixed = |version: String| !version.contains("snapshot") && !version.contains("latest");
    match &item.name {
        name if name.is_empty() => id.into(),
        name if item.kind.is_change() || version.is_some_and(is_fixed) => name.clone(),
        name => format!("{name} ({id})"),
    }
}

/// The `name` of `pkg:type/namespace/name@version?qualifiers#path`.
fn package_name(purl: &str) -> Option<&str> {
    let path = purl.strip_prefix("pkg:")?.split(['?', '#']).next()?;
    let named = path.rsplit_once('@').map_or(path, |(named, _)| named);
    named.rsplit('/').next()
}
