//! Which tests ran on this change, and which changes are in this artifact.

use std::rc::Rc;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use testsieve_core::history::PastOutcome;
use testsieve_core::time;

use crate::graph::{Reached, ids, targets};
use crate::intake::is_commit;
use crate::results::changes;
use crate::{Event, Execution, Graph, Kind, Link};

/// How far a line of changes is followed.
const MOST_STEPS: usize = 1000;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Trace {
    /// The change itself, or those in the artifact. Newest first.
    pub changes: Vec<TracedChange>,
    /// Oldest first.
    pub tests: Vec<TracedTest>,
    /// The ids that links lead to and whose events have not come. Changes may be hidden there.
    pub missing: Vec<String>,
    /// There are earlier changes than the 1,000 steps that were followed.
    pub cut_short: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TracedChange {
    pub event: String,
    /// Empty if the event names none.
    pub commit: String,
    pub repository: String,
    pub time: String,
    pub submitted: bool,
    /// The artifact holds it only as an earlier version of one of its elements.
    pub earlier: bool,
    /// Null if no clone had the commit.
    pub files: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TracedTest {
    pub test: String,
    /// `pass`, `fail`, `inconclusive`, `cancelled`, `started` or `triggered`.
    pub outcome: String,
    pub time: String,
    /// What it ran on.
    pub item: String,
    /// The one that was used; empty if no event says.
    pub environment: String,
    /// The one that its trigger or recipe asked for.
    pub asked_environment: String,
    pub manual: bool,
    /// The change was not tested by itself, but first as a part of a later one.
    pub later: bool,
    /// Its latest event.
    pub event: String,
}

impl Graph<'_> {
    /// `subject` is an event's id, a commit or its start, an artifact's identity or a composition's
    /// name. `None` if nothing has that name.
    pub fn trace(&mut self, subject: &str) -> Result<Option<Trace>> {
        let subjects = self.find(subject.trim())?;
        if subjects.is_empty() {
            return Ok(None);
        }
        let mut trace = Trace::default();
        let own = self.parts(ids(&subjects), usize::MAX)?;
        let mut all = own.clone();
        if !subjects.iter().all(|subject| subject.kind.is_change()) {
            let elements = changes(&own).map(|change| change.id.as_str());
            all.extend(self.follow(elements, Link::Previous, &Reached::new(), MOST_STEPS)?);
            let mut previous = changes(&all).flat_map(|change| change.targets(Link::Previous));
            trace.cut_short = previous.any(|id| !all.contains_key(id));
        }
        trace.missing =
            all.iter().filter(|(_, event)| event.is_none()).map(|(id, _)| id.clone()).collect();
        let mut found: Vec<_> = changes(&all).collect();
        found.sort_by_key(|change| std::cmp::Reverse(change.time));
        for change in found {
            let forms = self.forms_of(change)?;
            let named = forms.iter().find(|form| !form.name.is_empty()).unwrap_or(change);
            trace.changes.push(TracedChange {
                event: change.id.clone(),
                commit: named.name.clone(),
                repository: named.origin.clone(),
                time: time::iso(change.time),
                submitted: change.kind == Kind::ChangeSubmitted,
                earlier: !own.contains_key(&change.id),
                files: forms.iter().find_map(|form| form.notes.files.clone()),
            });
        }
        let mut runs = self.runs_with(subjects)?;
        runs.sort_by_key(|(run, _)| latest(run).time);
        let recipes = runs.iter().map(|(run, _)| run.trigger.recipe.as_str());
        let collections = self.sources(Link::Recipe, recipes.filter(|id| !id.is_empty()))?;
        let asked = collections.iter().flat_map(|collection| &collection.asked).collect();
        for (run, later) in &runs {
            trace.tests.push(self.traced_test(run, *later, &asked)?);
        }
        Ok(Some(trace))
    }

    fn find(&mut self, subject: &str) -> Result<Vec<Rc<Event>>> {
        let lower = subject.to_lowercase();
        let mut found = match is_commit(subject) {
            true => self.archive.keyed(&lower, &format!("{lower}f{}", char::MAX))?,
            false => self.archive.keyed(subject, subject)?,
        };
        found.push(lower);
        let mut events = self.all(found.iter().map(String::as_str))?;
        events.retain(|event| event.key().is_some());
        Ok(events)
    }

    /// Each with whether it ran only on a later change.
    fn runs_with(&mut self, subjects: Vec<Rc<Event>>) -> Result<Vec<(Execution, bool)>> {
        let mut forms = self.sources(Link::Change, ids(&subjects))?;
        for subject in &subjects {
            forms.extend(self.forms_of(subject)?);
        }
        let (mut line, others): (Vec<_>, Vec<_>) =
            forms.into_iter().partition(|form| form.kind == Kind::ChangeSubmitted);
        let mut visited = HashSet::default();
        let mut runs = Vec::new();
        for step in 0..=MOST_STEPS {
            let found = self.runs_on(line.clone(), &mut visited)?;
            if !found.is_empty() || line.is_empty() {
                runs.extend(found.into_iter().map(|run| (run, step > 0)));
                break;
            }
            line = self.sources(Link::Previous, ids(&line))?;
            line.retain(|change| {
                change.kind == Kind::ChangeSubmitted && !visited.contains(&change.id)
            });
        }
        runs.extend(self.runs_on(others, &mut visited)?.into_iter().map(|run| (run, false)));
        Ok(runs)
    }

    /// On `items`, or on anything that is made of them or reused for them.
    fn runs_on(
        &mut self,
        mut items: Vec<Rc<Event>>,
        visited: &mut HashSet<String>,
    ) -> Result<Vec<Execution>> {
        let mut triggers = Vec::new();
        while !items.is_empty() {
            items.retain(|item| visited.insert(item.id.clone()));
            triggers.extend(self.sources(Link::Item, ids(&items))?);
            let reused = self.all(targets(&items, Link::Reused))?;
            items = self.sources(Link::Part, ids(&items))?;
            items.extend(reused);
        }
        self.executions(ids(&triggers))
    }

    fn traced_test(
        &mut self,
        run: &Execution,
        later: bool,
        asked_by_recipe: &HashMap<&String, &String>,
    ) -> Result<TracedTest> {
        let (trigger, latest) = (&run.trigger, latest(run));
        let outcome = match (latest.kind, latest.verdict) {
            (_, Some(PastOutcome::Pass)) => "pass",
            (_, Some(PastOutcome::Fail)) => "fail",
            (_, Some(PastOutcome::Skip)) => "inconclusive",
            (Kind::Canceled, _) => "cancelled",
            (Kind::Started, _) => "started",
            _ => "triggered",
        };
        let by_recipe = || asked_by_recipe.get(&trigger.recipe).copied();
        Ok(TracedTest {
            test: trigger.name.clone(),
            outcome: outcome.into(),
            time: time::iso(latest.time),
            item: self.item(trigger.target(Link::Item))?.unwrap_or_default().name.clone(),
            environment: self.place_of(run)?.0,
            asked_environment: trigger
                .asked
                .get("")
                .or_else(by_recipe)
                .cloned()
                .unwrap_or_default(),
            manual: trigger.manual,
            later,
            event: latest.id.clone(),
        })
    }
}

fn latest(run: &Execution) -> &Event {
    run.end.as_ref().or(run.started.as_ref()).unwrap_or(&run.trigger)
}
