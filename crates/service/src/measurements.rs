//! Takes in the footprints of tests, and says which are current.

use std::collections::BTreeMap;

use testsieve_api::{Error, FunctionCoverageReply, FunctionCoverageRequest, Result, SelectRequest};
use testsieve_config::check_name;
use testsieve_core::baseline::Baseline;
use testsieve_core::function_coverage::{Footprint, Measurements, Reach};
use testsieve_core::image_parts::ImageParts;
use testsieve_store::{Durability, Ledger, MeasurementRow};

use crate::Service;
use crate::by_function::{Known, parts_of_images};
use crate::documents::{self, LoadedPlan};
use crate::judge::Judge;

impl Service {
    pub(crate) fn function_coverage(
        &self,
        request: &FunctionCoverageRequest,
        recorder: &str,
    ) -> Result<FunctionCoverageReply> {
        let baseline = &request.baseline;
        check_name(&baseline.product).map_err(Error::Invalid)?;
        let named = documents::of_baseline(baseline)
            .chain(request.footprints.map(documents::of_measurements));
        self.take_documents(named, &request.documents)?;
        if let Some(footprints) = request.footprints {
            let row = MeasurementRow {
                began_at: self.now().saturating_sub(request.took.max(0)),
                measured_at: self.now(),
                rig: request.rig.clone(),
                recorder: recorder.into(),
                baseline: baseline.clone(),
                footprints,
            };
            self.store
                .read(|ledger| self.check_measurement(ledger, &row))?
                .map_err(Error::Invalid)?;
            self.store.write(Durability::Machine, |ledger| ledger.add_measurement(&row))?;
        }
        let terms = SelectRequest { trust: request.trust.clone(), ..SelectRequest::default() };
        Ok(self.store.read(|ledger| {
            standing(&mut Judge::new(self, ledger, &terms, self.now(), false)?, baseline)
        })?)
    }

    fn check_measurement(
        &self,
        ledger: &mut Ledger,
        row: &MeasurementRow,
    ) -> anyhow::Result<Result<(), String>> {
        let mut parts = 0;
        for digest in row.baseline.builds.iter().filter_map(|build| build.image_parts) {
            parts += self.load::<ImageParts>(ledger, digest)?.parts.len();
        }
        let fits =
            parts > 0 && self.load::<Measurements>(ledger, row.footprints)?.is_consistent(parts);
        let components =
            &self.load::<LoadedPlan>(ledger, row.baseline.checkout.plan)?.plan.components;
        Ok(match row.baseline.key(components) {
            Err(unknown) => Err(unknown.to_string()),
            Ok(_) if !fits => Err("the function coverage is not of these images".into()),
            Ok(_) => Ok(()),
        })
    }
}

fn standing(judge: &mut Judge, baseline: &Baseline) -> anyhow::Result<FunctionCoverageReply> {
    let loaded = judge.load::<LoadedPlan>(baseline.checkout.plan)?;
    let max_age = judge.max_age(&loaded);
    let rows =
        judge.ledger.measurements(&baseline.product, None, judge.now.saturating_sub(max_age))?;
    let mut case = crate::case::Case::open(judge, baseline)?;
    let known = Known::load(judge, &mut case, &loaded.units, rows)?;

    // Renewed at half of `max-age`, function coverage never expires between two nightly runs.
    let settings_key = baseline.settings_key();
    let serves = |run: &crate::by_function::Measured| {
        run.row.baseline.settings_key() == settings_key
            && judge.now - run.row.measured_at < max_age / 2
    };
    let serving: Vec<bool> = known.runs.iter().map(serves).collect();
    let due = loaded.units.iter().enumerate().filter(|(_, unit)| {
        loaded.plan.may_measure(unit) && !known.current(unit.key).any(|(run, _)| serving[run])
    });
    let due = due.map(|(index, _)| index).collect();

    // The hook knows no environment, so measurements with any settings key count.
    let mut sets: Vec<Option<BTreeMap<usize, Vec<&Footprint>>>> =
        vec![Some(BTreeMap::new()); loaded.plan.sets.len()];
    for unit in &loaded.units {
        let mut current = known.current(unit.key).peekable();
        match (&mut sets[unit.set], current.peek()) {
            (Some(by_run), Some(_)) if !loaded.plan.sets[unit.set].always => {
                current.for_each(|(run, footprint)| by_run.entry(run).or_default().push(footprint))
            }
            (set, _) => *set = None,
        }
    }
    let mut reach = Reach::default();
    for (set, by_run) in loaded.plan.sets.iter().zip(sets) {
        let Some(by_run) = by_run else { continue };
        for (run, footprints) in by_run {
            let images = parts_of_images(judge, &known.runs[run].row.baseline)?;
            let images: Vec<&ImageParts> = images.iter().flatten().map(|image| &**image).collect();
            reach.add(reach.measured.len() as u32, &images, footprints.into_iter());
        }
        reach.measured.push(set.name.clone());
    }
    Ok(FunctionCoverageReply { due, reach })
}
