//! Carries passes over to a changed image, for the tests whose footprints it leaves as they were.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use testsieve_core::anatomy::Anatomy;
use testsieve_core::frame::Frame;
use testsieve_core::plan::Unit;
use testsieve_core::rule::{self, Pass, Standing, Terms, Verdict};
use testsieve_core::time::Micros;
use testsieve_core::trace::{Difference, Footprint, Image, Traces};
use testsieve_core::{Digest, Reason, Why};
use testsieve_store::TraceRow;

use crate::documents::LoadedPlan;
use crate::judge::Judge;

/// One coverage run or import, held against the frame in question.
pub struct Traced {
    pub row: TraceRow,
    traces: Arc<Traces>,
    since_then: Arc<Difference>,
}

/// The coverage that may speak for a frame.
#[derive(Default)]
pub struct Known {
    /// Newest first.
    pub runs: Vec<Traced>,
    runs_of_unit: HashMap<Digest, Vec<usize>>,
    differences: Differences,
    /// From a run to the frame of an output.
    until_output: HashMap<(usize, i64), Arc<Difference>>,
}

impl Known {
    pub fn load(judge: &mut Judge, frame: &Frame, mut rows: Vec<TraceRow>) -> Result<Self> {
        rows.retain(|row| judge.accepts(row));
        let mut known = Self::default();
        for (index, row) in rows.into_iter().enumerate() {
            let traces = judge.load::<Traces>(row.footprints)?;
            for (unit, _) in &traces.units {
                known.runs_of_unit.entry(*unit).or_default().push(index);
            }
            let since_then = known.differences.between(judge, &row.frame, frame)?;
            known.runs.push(Traced { row, traces, since_then });
        }
        Ok(known)
    }

    fn of(&self, unit: Digest) -> impl Iterator<Item = (usize, &Traced, &Footprint)> {
        let runs = self.runs_of_unit.get(&unit).into_iter().flatten();
        runs.filter_map(move |at| Some((*at, &self.runs[*at], self.runs[*at].traces.of(unit)?)))
    }

    /// The unit's footprints in which nothing has changed, each with the index of its run.
    pub fn current(&self, unit: Digest) -> impl Iterator<Item = (usize, &Footprint)> {
        let current = self.of(unit).filter(|(_, run, own)| !run.since_then.touches(own));
        current.map(|(index, _, footprint)| (index, footprint))
    }

    /// Every footprint that held for the pass must still hold: two runs may take different paths.
    fn objections(&mut self, judge: &mut Judge, pass: &Pass) -> Result<Vec<Reason>> {
        let then = judge.frame_of_output(pass.output)?;
        let mut objections = vec![Why::Untraced.because("it passed on other code than was traced")];
        for &index in self.runs_of_unit.get(&pass.unit).into_iter().flatten() {
            let run = &self.runs[index];
            let Some(footprint) = run.traces.of(pass.unit) else { continue };
            let until_the_pass = match self.until_output.entry((index, pass.output)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(self.differences.between(judge, &run.row.frame, &then)?)
                }
            };
            if !until_the_pass.touches(footprint) {
                objections = run.since_then.reasons(footprint);
                if !objections.is_empty() {
                    break;
                }
            }
        }
        Ok(objections)
    }
}

/// Many runs and passes share a frame.
#[derive(Default)]
struct Differences(HashMap<(Digest, Digest), Arc<Difference>>);

impl Differences {
    fn between(
        &mut self,
        judge: &mut Judge,
        traced: &Frame,
        other: &Frame,
    ) -> Result<Arc<Difference>> {
        let key = (traced.content_key(), other.content_key());
        if let Entry::Vacant(place) = self.0.entry(key) {
            // An unclaimed file may change what a test executes.
            let leftovers = judge.changed_leftovers(traced, other)?;
            let difference = if !leftovers.is_empty() {
                Difference::because_of(leftovers)
            } else if key.0 == key.1 {
                Difference::default()
            } else {
                let (old, new) = (anatomies(judge, traced)?, anatomies(judge, other)?);
                Difference::between(&images(traced, &old), &images(other, &new))
            };
            place.insert(difference.into());
        }
        Ok(self.0[&key].clone())
    }
}

/// In the order of the frame's sorted builds.
pub fn anatomies(judge: &mut Judge, frame: &Frame) -> Result<Vec<Option<Arc<Anatomy>>>> {
    let builds = frame.sorted_builds().into_iter();
    builds.map(|build| build.anatomy.map(|digest| judge.load(digest)).transpose()).collect()
}

fn images<'a>(frame: &'a Frame, anatomies: &'a [Option<Arc<Anatomy>>]) -> Vec<Image<'a>> {
    let builds = frame.sorted_builds().into_iter().zip(anatomies);
    builds
        .map(|(build, anatomy)| Image { facts: &build.facts, anatomy: anatomy.as_deref() })
        .collect()
}

/// Turns untested units into skips where it can. For the others it returns, by unit, what coverage
/// has to say.
pub fn carry_over(
    judge: &mut Judge,
    frame: &Frame,
    loaded: &LoadedPlan,
    (terms, since): (Terms, Micros),
    verdicts: &mut [Verdict],
) -> Result<HashMap<usize, Vec<Reason>>> {
    let rows = judge.ledger.traces(&frame.product, Some(frame.family()), since)?;
    let mut known = Known::load(judge, frame, rows)?;
    let mut notes = HashMap::default();
    let (mut places, mut units): (Vec<usize>, Vec<Unit>) = Default::default();
    let mut traced_frames = BTreeSet::new();
    for (index, unit) in loaded.units.iter().enumerate() {
        if verdicts[index] != Verdict::Untested || !loaded.plan.may_trace(unit) {
            continue;
        }
        if let Some((run, _)) = known.current(unit.key).next() {
            traced_frames.extend(known.runs[run].row.frame.key(&[]));
            places.push(index);
            units.push(unit.clone());
        } else {
            let newest = known.of(unit.key).next();
            let changes = newest.map(|(_, run, footprint)| run.since_then.reasons(footprint));
            notes.insert(index, changes.unwrap_or_else(|| vec![Why::Untraced.reason()]));
        }
    }
    if units.is_empty() {
        return Ok(notes);
    }
    // The family keeps only each branch's last pass, which may be of code that was since reverted.
    let mut standing = Standing::default();
    for key in traced_frames.into_iter().chain([frame.family()]) {
        standing.absorb(judge.standing(&frame.product, key, since)?, &loaded.plan, &units);
    }
    let carried = rule::decide(&loaded.plan, &units, &standing, terms, |_, pass| {
        let objections = judge.objections(pass.output, frame);
        if !objections.is_empty() {
            return objections;
        }
        known
            .objections(judge, pass)
            .unwrap_or_else(|error| vec![Why::NoEvidence.because(format!("{error:#}"))])
    });
    for (index, verdict) in places.into_iter().zip(carried) {
        match verdict {
            Verdict::Skip(pass, _) => verdicts[index] = Verdict::Carried(pass),
            Verdict::Run(reasons) => drop(notes.insert(index, reasons)),
            _ => {}
        }
    }
    Ok(notes)
}
