//! Measures function coverage beside a run: it gives each Robot a listener, and reads what that left.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::{Context, Result};
use testsieve_core::function_coverage::{ByTest, executions_of};
use testsieve_core::suite::{CHANGED_AFTER_SELECTION, RobotOutput};
use testsieve_functions::traces::{Images, TracedRuns};
use testsieve_functions::{MeasuredSuite, Orders, RobotRun, Tools};

use super::{Measurable, Measured, Shown};
use crate::Measuring;
use crate::schedule::Worker;

const TRACES_VARIABLE: &str = "TESTSIEVE_COVERAGE_DIR";
const SHARED: &str = "all-rigs";

pub struct Meter<'a> {
    measurable: &'a Measurable<'a>,
    images: Option<&'a Images>,
    folder: PathBuf,
    workers: &'a [Worker],
    began: Instant,
    taken: Mutex<Taken<'a>>,
}

struct Taken<'a> {
    /// Each with Robot's output, if there is one.
    runs: Vec<(RobotRun, Option<RobotOutput>)>,
    traced: Option<TracedRuns<'a>>,
}

impl<'a> Meter<'a> {
    /// With `images` it reads traces, and else counters. `folder` is new.
    pub fn new(
        measurable: &'a Measurable<'a>,
        images: Option<&'a Images>,
        workers: &'a [Worker],
        folder: PathBuf,
        keeps_files: bool,
    ) -> Result<Self> {
        let traced = images.map(|images| TracedRuns::new(images, keeps_files));
        let taken = Mutex::new(Taken { runs: Vec::new(), traced });
        let meter = Self { measurable, images, folder, workers, began: Instant::now(), taken };
        let folders = (0..workers.len()).map(|worker| meter.folder_of(Some(worker)));
        folders.chain([meter.folder.join(SHARED)]).try_for_each(fs::create_dir_all)?;
        Ok(meter)
    }

    fn taken(&self) -> MutexGuard<'_, Taken<'a>> {
        self.taken.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where the traces of a rig arrive, and the counters of its steps.
    fn folder_of(&self, worker: Option<usize>) -> PathBuf {
        let only = (self.workers.len() == 1).then_some(0);
        self.folder.join(worker.or(only).map_or(SHARED.into(), |it| format!("rig-{it}")))
    }

    pub fn record(self, selection: &str) -> Result<Measured> {
        let steps = |rig| [Some(rig), None].map(|worker| (self.folder_of(worker), rig));
        let has_own_counters = self.measurable.settings.dump.is_none();
        let rigs = (0..self.workers.len()).filter(|_| has_own_counters);
        let mut of_steps = Vec::from_iter(rigs.flat_map(steps));
        of_steps.dedup();
        let taken = self.taken.into_inner().unwrap_or_else(PoisonError::into_inner);
        let (runs, outputs): (Vec<_>, Vec<_>) = taken.runs.into_iter().unzip();
        let (suites, evidence) = match taken.traced {
            Some(traced) => (traced.finish(), Shown::Traces),
            None => {
                let read = |tools: &Tools| testsieve_functions::read_runs(&runs, &of_steps, tools);
                let read = self.measurable.read_with(read)?;
                (read.runs, Shown::Counters(read.functions))
            }
        };
        let checked = suites.into_iter().zip(&outputs).map(|(suites, output)| {
            let (output, suites) = (output.as_ref()?, suites.map_err(|cause| cause.to_string()));
            Some((output, check(output, selection).and(suites)))
        });
        let checked = Vec::from_iter(checked);

        let mut by_rig: BTreeMap<&str, ByTest> = BTreeMap::new();
        for (run, (output, suites)) in
            runs.iter().zip(&checked).filter_map(|(a, b)| Some((a, b.as_ref()?)))
        {
            let execution = |suite: usize, test: usize| {
                let suites: &[MeasuredSuite] = suites.as_ref().map_err(String::as_str)?;
                let own = suites.get(suite).filter(|_| suites.len() == output.suites.len());
                let own = own.and_then(|suite| suite.tests.get(test));
                let own = own.filter(|own| own.name == output.suites[suite].tests[test].name);
                own.ok_or("the listener did not see it")?.execution.as_ref().map_err(String::as_str)
            };
            let by_test = by_rig.entry(&self.workers[run.rig].rig).or_default();
            for (test, own) in executions_of(&self.measurable.evidence.plan, output, execution) {
                by_test.entry(test).or_default().extend(own);
            }
        }
        let entered = self.measurable.enter(&evidence, &by_rig, self.began.elapsed());
        entered.context("the function coverage is not recorded")
    }
}

impl Measuring for Meter<'_> {
    fn environment(&self, worker: Option<usize>) -> Vec<(&'static str, String)> {
        let folder = self.folder_of(worker).to_string_lossy().into_owned();
        match (self.images, &self.measurable.settings.dump) {
            (Some(_), _) => vec![(TRACES_VARIABLE, folder)],
            (None, Some(_)) => Vec::new(),
            (None, None) => vec![
                ("LLVM_PROFILE_FILE", format!("{folder}/%h-%p.profraw")),
                ("GCOV_PREFIX_STRIP", "0".into()),
                ("GCOV_PREFIX", folder),
            ],
        }
    }

    fn listener(&self, attempt: usize, worker: usize) -> Result<Option<PathBuf>> {
        let Measurable { workspace, settings, target, .. } = self.measurable;
        // Only what the configuration holds, since the orders may be kept with the results.
        let of_product = workspace.product(&target.product)?.robot_variables(&target.product);
        let of_product = of_product.iter().map(|(name, value)| (&**name, &**value));
        let of_rig = self.workers[worker].variables.iter().map(|(name, it)| (&**name, &**it));
        let of_build = settings.variables.iter().map(|(name, value)| (&**name, &*value.0));
        let image = self.images.and_then(Images::main_file).map(|file| ("TESTSIEVE_IMAGE", file));
        let variables = of_product.chain(of_rig).chain(of_build).chain(image);
        let is_plain = |(name, _): &(&str, &str)| !name.is_empty() && !name.contains(['=', ':']);
        let orders = Orders {
            root: &std::path::absolute(&workspace.root)?,
            dump: settings.dump.as_deref(),
            variables: variables.filter(is_plain).collect(),
            traces: self.images.map(|_| [self.folder_of(Some(worker)), self.folder.join(SHARED)]),
        };
        Ok(Some(testsieve_functions::prepare(&self.folder.join(attempt.to_string()), &orders)?))
    }

    fn take(&self, attempt: usize, worker: usize, output: Option<&RobotOutput>) {
        let (folder, taken) = (self.folder.join(attempt.to_string()), &mut *self.taken());
        if let Some(traced) = &mut taken.traced {
            traced.take(&folder, worker, &self.folder_of(Some(worker)));
        }
        taken.runs.push((RobotRun { folder, rig: worker }, output.cloned()));
    }

    fn stop(&self) {
        self.taken().traced.iter_mut().for_each(TracedRuns::read_the_rest);
    }
}

/// Gives tests the folder that they count on, when their traces cannot be used.
pub struct Unread(pub PathBuf);

impl Measuring for Unread {
    fn environment(&self, worker: Option<usize>) -> Vec<(&'static str, String)> {
        let folder = self.0.join(worker.map_or(SHARED.into(), |it| it.to_string()));
        let _ = fs::create_dir_all(&folder);
        vec![(TRACES_VARIABLE, folder.to_string_lossy().into())]
    }

    fn listener(&self, _: usize, _: usize) -> Result<Option<PathBuf>> {
        Ok(None)
    }

    fn take(&self, _: usize, _: usize, _: Option<&RobotOutput>) {}

    fn stop(&self) {}
}

fn check(output: &RobotOutput, selection: &str) -> Result<(), String> {
    match output.selections.iter().find_map(|id| id.strip_prefix(CHANGED_AFTER_SELECTION)) {
        Some(file) => Err(format!("{file} changed before the run began")),
        None if output.selections != [selection] => {
            Err("Robot ran other tests than it was given".into())
        }
        None if output.dry_run => Err("a dry run executes nothing".into()),
        None => Ok(()),
    }
}
