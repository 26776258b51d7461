//! Follows links. Any of them may lead nowhere, to the wrong type of event, or in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use crate::{Event, Kind, Link};

/// Where events are kept.
pub trait Archive {
    /// Those that it has.
    fn events(&mut self, ids: &[&str]) -> Result<Vec<Event>>;
    /// The ids of the events that have such a link to any of `targets`.
    fn sources(&mut self, link: Link, targets: &[&str]) -> Result<Vec<String>>;
    /// The ids of the events whose [`Event::key`] lies in this range, with both ends.
    fn keyed(&mut self, first: &str, last: &str) -> Result<Vec<String>>;
}

/// Reads each event from the archive once.
pub struct Graph<'a> {
    pub(crate) archive: &'a mut dyn Archive,
    seen: HashMap<String, Option<Rc<Event>>>,
}

/// One run of a test.
pub struct Execution {
    /// The event that names the test.
    pub trigger: Rc<Event>,
    pub started: Option<Rc<Event>>,
    /// Finished or cancelled.
    pub end: Option<Rc<Event>>,
}

/// Events by id, with `None` for those that are linked to and have not come.
pub(crate) type Reached = BTreeMap<String, Option<Rc<Event>>>;

pub(crate) fn ids(events: &[Rc<Event>]) -> impl Iterator<Item = &str> {
    events.iter().map(|event| event.id.as_str())
}

pub(crate) fn targets(events: &[Rc<Event>], link: Link) -> impl Iterator<Item = &str> {
    events.iter().flat_map(move |event| event.targets(link))
}

impl<'a> Graph<'a> {
    /// `at_hand` are in the archive too, and need not be read from it.
    pub fn new(archive: &'a mut dyn Archive, at_hand: impl IntoIterator<Item = Event>) -> Self {
        let seen = at_hand.into_iter().map(|event| (event.id.clone(), Some(event.into())));
        Self { archive, seen: seen.collect() }
    }

    /// Each once, in the order of their ids.
    pub(crate) fn all<'i>(
        &mut self,
        ids: impl IntoIterator<Item = &'i str>,
    ) -> Result<Vec<Rc<Event>>> {
        let ids: BTreeSet<&str> = ids.into_iter().collect();
        let unseen: Vec<&str> =
            ids.iter().copied().filter(|id| !self.seen.contains_key(*id)).collect();
        self.seen.extend(unseen.iter().map(|id| ((*id).to_owned(), None)));
        for event in self.archive.events(&unseen)? {
            self.seen.insert(event.id.clone(), Some(event.into()));
        }
        Ok(ids.into_iter().filter_map(|id| self.seen[id].clone()).collect())
    }

    pub(crate) fn get(&mut self, id: Option<&str>) -> Result<Option<Rc<Event>>> {
        Ok(self.all(id)?.pop())
    }

    pub(crate) fn sources<'i>(
        &mut self,
        link: Link,
        targets: impl IntoIterator<Item = &'i str>,
    ) -> Result<Vec<Rc<Event>>> {
        let sources = self.archive.sources(link, &targets.into_iter().collect::<Vec<_>>())?;
        self.all(sources.iter().map(String::as_str))
    }

    /// `starts`, and all that they are made of.
    pub(crate) fn parts<'i>(
        &mut self,
        starts: impl IntoIterator<Item = &'i str>,
    ) -> Result<Reached> {
        self.follow(starts, Link::Part, &Reached::new(), usize::MAX)
    }

    /// `starts`, and what such links lead to in at most so many steps, short of `known`.
    pub(crate) fn follow<'i>(
        &mut self,
        starts: impl IntoIterator<Item = &'i str>,
        link: Link,
        known: &Reached,
        most_steps: usize,
    ) -> Result<Reached> {
        let mut reached = Reached::new();
        let mut next: Vec<String> = starts.into_iter().map(String::from).collect();
        for _ in 0..=most_steps {
            next.retain(|id| !known.contains_key(id) && !reached.contains_key(id));
            if next.is_empty() {
                break;
            }
            let events = self.all(next.iter().map(String::as_str))?;
            reached.extend(next.into_iter().map(|id| (id.clone(), self.seen[&id].clone())));
            next = targets(&events, link).map(String::from).collect();
        }
        Ok(reached)
    }

    /// All runs that share a trigger with any of these events.
    pub fn executions<'i>(
        &mut self,
        events: impl IntoIterator<Item = &'i str>,
    ) -> Result<Vec<Execution>> {
        // Some senders link the end to the start, and only that to the trigger.
        let above = self.follow(events, Link::Execution, &Reached::new(), 2)?;
        let names_a_test = |event: &Rc<Event>| event.kind.is_of_a_test() && !event.name.is_empty();
        let triggers: Vec<_> = above.into_values().flatten().filter(names_a_test).collect();
        let mut below = self.sources(Link::Execution, ids(&triggers))?;
        let starts: Vec<_> =
            below.iter().filter(|event| event.kind == Kind::Started).cloned().collect();
        below.extend(self.sources(Link::Execution, ids(&starts))?);

        let (mut children, mut placed) =
            (HashMap::<&str, Vec<&Rc<Event>>>::default(), HashSet::default());
        for event in below.iter().filter(|event| placed.insert(&event.id)) {
            children
                .entry(event.target(Link::Execution).unwrap_or_default())
                .or_default()
                .push(event);
        }
        let children_of =
            |event: &Event| children.get(event.id.as_str()).into_iter().flatten().copied();
        let is_end = |event: &&Rc<Event>| event.kind != Kind::Started;
        let mut executions = Vec::new();
        for trigger in &triggers {
            let mut starts: Vec<_> = children_of(trigger)
                .chain([trigger])
                .filter(|event| event.kind == Kind::Started)
                .collect();
            starts.sort_by_key(|start| start.time);
            let start_before = |end: &Event| {
                starts.partition_point(|start| start.time <= end.time).saturating_sub(1)
            };
            let mut runs: Vec<_> = children_of(trigger)
                .filter(is_end)
                .map(|end| (starts.get(start_before(end)).copied(), Some(end)))
                .collect();
            for start in starts.iter().filter(|start| start.id != trigger.id) {
                runs.extend(children_of(start).filter(is_end).map(|end| (Some(*start), Some(end))));
            }
            if runs.is_empty() {
                runs.push((starts.last().copied(), None));
            }
            executions.extend(runs.into_iter().map(|(started, end)| Execution {
                trigger: trigger.clone(),
                started: started.cloned(),
                end: end.cloned(),
            }));
        }
        Ok(executions)
    }

    /// The label of the environment that a test really ran in, and its rig.
    pub(crate) fn place_of(&mut self, execution: &Execution) -> Result<(String, String)> {
        let Some(started) = &execution.started else { return Ok(Default::default()) };
        let used = self
            .get(started.target(Link::Environment))?
            .filter(|used| used.kind == Kind::Environment);
        let used = used.unwrap_or_default();
        let rig = if started.rig.is_empty() { &used.rig } else { &started.rig };
        Ok((used.notes.counts_for.as_ref().unwrap_or(&used.name).clone(), rig.clone()))
    }

    /// The item under test; for a deployment, its artifact.
    pub(crate) fn item(&mut self, id: Option<&str>) -> Result<Option<Rc<Event>>> {
        match self.get(id)? {
            Some(deployment) if deployment.kind == Kind::Deployment => {
                self.get(deployment.target(Link::Part))
            }
            item => Ok(item),
        }
    }
}

impl Execution {
    pub fn finished(&self) -> Option<&Rc<Event>> {
        self.end.as_ref().filter(|end| end.kind == Kind::Finished)
    }
}
