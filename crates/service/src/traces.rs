//! Takes in the footprints of tests, and says which are current.

use std::collections::BTreeMap;

use testsieve_api::{Error, Result, SelectRequest, TraceReply, TraceRequest};
use testsieve_config::check_name;
use testsieve_core::anatomy::Anatomy;
use testsieve_core::frame::Frame;
use testsieve_core::trace::{Footprint, Reach, Traces};
use testsieve_store::{Durability, Ledger, TraceRow};

use crate::Service;
use crate::by_function::{Known, anatomies};
use crate::documents::{self, LoadedPlan};
use crate::judge::Judge;

impl Service {
    pub(crate) fn trace(&self, request: &TraceRequest, recorder: &str) -> Result<TraceReply> {
        let frame = &request.frame;
        check_name(&frame.product).map_err(Error::Invalid)?;
        let named = documents::of_frame(frame).chain(request.footprints.map(documents::of_traces));
        self.take_documents(named, &request.documents)?;
        if let Some(footprints) = request.footprints {
            let row = TraceRow {
                began_at: self.now().saturating_sub(request.took.max(0)),
                traced_at: self.now(),
                rig: request.rig.clone(),
                recorder: recorder.into(),
                frame: frame.clone(),
                footprints,
            };
            self.store.read(|ledger| self.check_trace(ledger, &row))?.map_err(Error::Invalid)?;
            self.store.write(Durability::Machine, |ledger| ledger.add_trace(&row))?;
        }
        let terms = SelectRequest { trust: request.trust.clone(), ..SelectRequest::default() };
        Ok(self.store.read(|ledger| {
            standing(&mut Judge::new(self, ledger, &terms, self.now(), false)?, frame)
        })?)
    }

    fn check_trace(
        &self,
        ledger: &mut Ledger,
        row: &TraceRow,
    ) -> anyhow::Result<Result<(), String>> {
        let mut parts = 0;
        for digest in row.frame.builds.iter().filter_map(|build| build.anatomy) {
            parts += self.load::<Anatomy>(ledger, digest)?.parts.len();
        }
        let fits = parts > 0 && self.load::<Traces>(ledger, row.footprints)?.is_consistent(parts);
        let components = &self.load::<LoadedPlan>(ledger, row.frame.checkout.plan)?.plan.components;
        Ok(match row.frame.key(components) {
            Err(unknown) => Err(unknown.to_string()),
            Ok(_) if !fits => Err("the footprints are not of this frame's images".into()),
            Ok(_) => Ok(()),
        })
    }
}

fn standing(judge: &mut Judge, frame: &Frame) -> anyhow::Result<TraceReply> {
    let loaded = judge.load::<LoadedPlan>(frame.checkout.plan)?;
    let max_age = judge.max_age(&loaded);
    let rows = judge.ledger.traces(&frame.product, None, judge.now.saturating_sub(max_age))?;
    let mut case = crate::case::Case::open(judge, frame)?;
    let known = Known::load(judge, &mut case, &loaded.units, rows)?;

    // Renewed at half its age, coverage never runs out between two nightly runs.
    let family = frame.family();
    let serves = |run: &crate::by_function::Traced| {
        run.row.frame.family() == family && judge.now - run.row.traced_at < max_age / 2
    };
    let serving: Vec<bool> = known.runs.iter().map(serves).collect();
    let due = loaded.units.iter().enumerate().filter(|(_, unit)| {
        loaded.plan.may_trace(unit) && !known.current(unit.key).any(|(run, _)| serving[run])
    });
    let due = due.map(|(index, _)| index).collect();

    // The hook knows no environment, so every family speaks.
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
            let images = anatomies(judge, &known.runs[run].row.frame)?;
            let images: Vec<&Anatomy> = images.iter().flatten().map(|image| &**image).collect();
            reach.add(reach.traced.len() as u32, &images, footprints.into_iter());
        }
        reach.traced.push(set.name.clone());
    }
    Ok(TraceReply { due, reach })
}
