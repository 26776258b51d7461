//! Carries passes over to a changed image, for the tests whose footprints it leaves as they were.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use anyhow::Result;
use foldhash::HashMap;
use testsieve_core::baseline::Baseline;
use testsieve_core::function_coverage::{Difference, Footprint, Image, Measurements};
use testsieve_core::image_parts::ImageParts;
use testsieve_core::plan::Unit;
use testsieve_core::rule::{Basis, Ruling, Standing, Verdict};
use testsieve_core::{Digest, Reason, Why};
use testsieve_store::MeasurementRow;

use crate::case::Case;
use crate::documents::LoadedPlan;
use crate::judge::Judge;

/// One run or import of function coverage, compared with the baseline in question.
pub struct Measured {
    pub row: MeasurementRow,
    measurements: Arc<Measurements>,
    since_then: Arc<Difference>,
}

/// The function coverage that may apply to a baseline.
#[derive(Default)]
pub struct Known {
    /// Newest first.
    pub runs: Vec<Measured>,
    runs_of_unit: HashMap<Digest, Vec<usize>>,
    differences: Differences,
    /// From a run to the baseline of an output.
    until_output: HashMap<(usize, i64), Arc<Difference>>,
    /// By unit, why its newest footprint is of other test code than today's.
    outdated: HashMap<Digest, Vec<Reason>>,
}

impl Known {
    pub fn load(
        judge: &mut Judge,
        case: &mut Case,
        units: &[Unit],
        mut rows: Vec<MeasurementRow>,
    ) -> Result<Self> {
        rows.retain(|row| judge.accepts(row));
        let (mut known, present) = (Self::default(), case.present.clone());
        let (baseline, oldest) =
            (&present.listed.baseline, judge.now.saturating_sub(present.max_age));
        // What a test used in its last pass says which test code its footprint depends on.
        let passes = judge.standing(&baseline.product, baseline.settings_key(), oldest)?;
        let mut ruling = Ruling::new(&present, &passes, Basis::ThisImage);
        for (index, row) in rows.into_iter().enumerate() {
            let measurements = judge.load::<Measurements>(row.footprints)?;
            let since = case.since(judge, &row.baseline)?;
            for unit in units.iter().filter(|unit| measurements.of(unit.key).is_some()) {
                let last = (ruling.last_output(unit), &*since);
                let differences = case.settle(judge, |it| ruling.differences_since(unit, last, it));
                match differences.unwrap_or_else(|_| vec![Why::Unmeasured.reason()]) {
                    none if none.is_empty() => {
                        known.runs_of_unit.entry(unit.key).or_default().push(index)
                    }
                    some => _ = known.outdated.entry(unit.key).or_insert(some),
                }
            }
            let since_then = known.differences.between(judge, &row.baseline, baseline)?;
            known.runs.push(Measured { row, measurements, since_then });
        }
        Ok(known)
    }

    fn of(&self, unit: Digest) -> impl Iterator<Item = (usize, &Measured, &Footprint)> {
        let runs = self.runs_of_unit.get(&unit).into_iter().flatten();
        runs.filter_map(move |at| {
            Some((*at, &self.runs[*at], self.runs[*at].measurements.of(unit)?))
        })
    }

    /// The unit's footprints in which nothing has changed, each with the index of its run.
    pub fn current(&self, unit: Digest) -> impl Iterator<Item = (usize, &Footprint)> {
        let current = self.of(unit).filter(|(_, run, own)| !run.since_then.touches(own));
        current.map(|(index, _, footprint)| (index, footprint))
    }

    /// Every footprint that held for the pass must still hold: two runs may take different paths.
    fn objections(
        &mut self,
        judge: &mut Judge,
        now: &Baseline,
        (output, unit): (i64, Digest),
    ) -> Result<Vec<Reason>> {
        let then = judge.baseline_of_output(output)?;
        if let Some(reason) = self.differences.between(judge, &then, now)?.lack_of_ram() {
            return Ok(vec![reason]);
        }
        let mut objections =
            vec![Why::Unmeasured.because("it passed on other code than was measured")];
        for &index in self.runs_of_unit.get(&unit).into_iter().flatten() {
            let run = &self.runs[index];
            let Some(footprint) = run.measurements.of(unit) else { continue };
            let until_the_pass = match self.until_output.entry((index, output)) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => {
                    place.insert(self.differences.between(judge, &run.row.baseline, &then)?)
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

/// Caches the difference between two baselines, since many runs and passes share a baseline.
#[derive(Default)]
struct Differences(HashMap<(Digest, Digest), Arc<Difference>>);

impl Differences {
    fn between(
        &mut self,
        judge: &mut Judge,
        measured: &Baseline,
        other: &Baseline,
    ) -> Result<Arc<Difference>> {
        let key = (measured.content_key(), other.content_key());
        if let Entry::Vacant(place) = self.0.entry(key) {
            let difference = if key.0 == key.1 {
                Difference::default()
            } else {
                let (old, new) =
                    (parts_of_images(judge, measured)?, parts_of_images(judge, other)?);
                Difference::between(&images(measured, &old), &images(other, &new))
            };
            place.insert(difference.into());
        }
        Ok(self.0[&key].clone())
    }
}

/// In the order of the baseline's sorted builds.
pub fn parts_of_images(
    judge: &mut Judge,
    baseline: &Baseline,
) -> Result<Vec<Option<Arc<ImageParts>>>> {
    let builds = baseline.sorted_builds().into_iter();
    builds.map(|build| build.image_parts.map(|digest| judge.load(digest)).transpose()).collect()
}

fn images<'a>(
    baseline: &'a Baseline,
    parts_of_images: &'a [Option<Arc<ImageParts>>],
) -> Vec<Image<'a>> {
    let builds = baseline.sorted_builds().into_iter().zip(parts_of_images);
    builds
        .map(|(build, image_parts)| Image {
            facts: &build.facts,
            image_parts: image_parts.as_deref(),
        })
        .collect()
}

/// Turns untested units into skips where function coverage allows. Returns its objections for the
/// other units, by index.
pub fn carry_over(
    judge: &mut Judge,
    case: &mut Case,
    loaded: &LoadedPlan,
    verdicts: &mut [Verdict],
) -> Result<HashMap<usize, Vec<Reason>>> {
    let present = case.present.clone();
    let (baseline, since) = (&present.listed.baseline, judge.now.saturating_sub(present.max_age));
    let rows =
        judge.ledger.measurements(&baseline.product, Some(baseline.settings_key()), since)?;
    let mut known = Known::load(judge, case, &loaded.units, rows)?;
    let mut notes = HashMap::default();
    let (mut places, mut units): (Vec<usize>, Vec<Unit>) = Default::default();
    let mut measured_baselines = BTreeSet::new();
    for (index, unit) in loaded.units.iter().enumerate() {
        if verdicts[index] != Verdict::Untested || !loaded.plan.may_measure(unit) {
            continue;
        }
        if let Some((run, _)) = known.current(unit.key).next() {
            measured_baselines.extend(known.runs[run].row.baseline.key(&[]));
            places.push(index);
            units.push(unit.clone());
        } else {
            let newest = known.of(unit.key).next();
            let changes = newest.map(|(_, run, footprint)| run.since_then.reasons(footprint));
            let changes = changes.or_else(|| known.outdated.get(&unit.key).cloned());
            notes.insert(index, changes.unwrap_or_else(|| vec![Why::Unmeasured.reason()]));
        }
    }
    if units.is_empty() {
        return Ok(notes);
    }
    // The settings key keeps only each branch's last pass, which may be of code that was since
    // reverted.
    let mut standing = Standing::default();
    for key in measured_baselines.into_iter().chain([baseline.settings_key()]) {
        standing.absorb(judge.standing(&baseline.product, key, since)?, &loaded.plan, &units);
    }
    let mut ruling = Ruling::new(&present, &standing, Basis::SameFunctions);
    for (index, unit) in places.into_iter().zip(&units) {
        let verdict = loop {
            let (output, key) = match case.settle(judge, |it| ruling.verdict(unit, it)) {
                Ok(verdict) => break verdict,
                Err(needed) => needed,
            };
            let unreadable = |error| vec![Why::NoEvidence.because(format!("{error:#}"))];
            let objections =
                known.objections(judge, baseline, (output, key)).unwrap_or_else(unreadable);
            case.evidence.footprints.insert((output, key), objections);
        };
        match verdict {
            Verdict::Skip(..) => verdicts[index] = verdict,
            Verdict::Run(reasons) => drop(notes.insert(index, reasons)),
            _ => {}
        }
    }
    Ok(notes)
}
