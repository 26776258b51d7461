//! Reads the counters in the folders that the listener filled.

use std::fs::Metadata;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::execution::{Execution, FixedBitSet};

use crate::attribute::{Collected, NOTHING_RAN, Rigs, WAS_RESET};
use crate::formats::read_bytes;
use crate::journal::{Fate, Journal, Process};
use crate::load::{Group, Input, Loaded, files_below, load};
use crate::table::Index;
use crate::{Error, MeasuredRuns, Result, Tools, gcda};

/// A finished start of Robot.
pub struct RobotRun {
    /// The folder that [`prepare`](crate::prepare) was given.
    pub folder: PathBuf,
    pub rig: usize,
}

/// A run's journal, its stretches, and the indices of their groups of files.
type Listed = (Journal, Vec<Collected>, Range<usize>);

/// `runs` are in the order in which they ran. `of_steps` are the folders into which the programs of
/// steps have written, each with a rig that those steps served.
pub fn read_runs(
    runs: &[RobotRun],
    of_steps: &[(PathBuf, usize)],
    tools: &Tools,
) -> Result<MeasuredRuns> {
    let mut groups =
        of_steps.iter().map(|(folder, _)| files_below(folder)).collect::<Result<Vec<_>>>()?;
    let mut list_run = |run: &RobotRun| {
        let journal = Journal::read(&run.folder)?;
        let stretches = (0..journal.stretches.len()).into_par_iter();
        let listed = stretches.map(|at| list(&run.folder.join("stretches").join(at.to_string())));
        let (own, folders): (Vec<_>, Vec<_>) = listed.collect::<Result<_>>()?;
        let first = groups.len();
        groups.extend(own);
        Ok((journal, folders, first..groups.len()))
    };
    let listed = Vec::from_iter(runs.iter().map(&mut list_run));
    let (index, loaded) = load(&groups, tools)?;
    let has_dumps = listed.iter().flatten().any(|(journal, ..)| journal.dumps);
    let objects = if has_dumps { objects(&loaded, &index) } else { HashMap::default() };
    let seen = |loaded: &Result<Loaded>| match loaded {
        Ok(loaded) => Ok(execution(loaded, &index, &objects)),
        Err(error) => Err(error.to_string()),
    };
    let mut rigs = Rigs::default();
    of_steps.iter().zip(&loaded).for_each(|((_, rig), loaded)| _ = rigs.add(*rig, &seen(loaded)));
    let attribute = |(run, listed): (&RobotRun, Result<Listed>)| {
        let (mut journal, mut folders, own) = listed.inspect_err(|_| rigs.lose(run.rig))?;
        if !journal.dumps {
            refuse_stray_counts(&journal, &loaded[own.clone()])?;
            mark_silent_runs(&mut journal.processes, &groups[own.clone()]);
        }
        folders.par_iter_mut().zip(&loaded[own]).for_each(|(it, loaded)| it.seen = seen(loaded));
        Ok(rigs.attribute(run.rig, &journal, folders))
    };
    let runs = runs.iter().zip(listed).map(attribute).collect();
    Ok(MeasuredRuns { runs, functions: index.functions })
}

/// The other files in a stretch's folder, and what a dump command has marked it with.
pub fn markers_in(folder: &Path) -> Result<(Group, Collected)> {
    let mut inputs = files_below(folder)?;
    let mut take = |name: &str| inputs.extract_if(.., |it| it.path.ends_with(name)).count() > 0;
    let (nothing_ran, was_reset) = (take(NOTHING_RAN), take(WAS_RESET));
    let (seen, written, has_empty_profile) = (Ok(None), None, false);
    Ok((inputs, Collected { seen, written, has_empty_profile, nothing_ran, was_reset }))
}

fn list(folder: &Path) -> Result<(Group, Collected)> {
    let (files, mut collected) = markers_in(folder)?;
    let mut inputs = Vec::new();
    for input in files {
        let failed = |cause| Error::at(&input.path, cause);
        let metadata = input.path.metadata().map_err(failed)?;
        if metadata.len() == 0 && input.has_extension("profraw") {
            collected.has_empty_profile = true;
            continue;
        }
        collected.written = collected.written.max(Some(modified(&metadata).map_err(failed)?));
        inputs.push(input);
    }
    Ok((inputs, collected))
}

fn modified(metadata: &Metadata) -> io::Result<u128> {
    Ok(metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos())
}

/// A run that ends in `_exit` leaves nothing, which the files of the test's other runs would hide.
fn mark_silent_runs(processes: &mut [Process], groups: &[Group]) {
    let mut runs: HashMap<(usize, String), Vec<&mut Process>> = HashMap::default();
    for process in processes.iter_mut().filter(|process| process.fate == Fate::Exited) {
        if let Some(file) = &process.counts_file {
            runs.entry((process.began, file.replace('\\', "/"))).or_default().push(process);
        }
    }
    for ((stretch, file), runs) in runs {
        let is_its_file = |input: &&Input| {
            let within = input.within.as_ref().map(|it| it.to_string_lossy().replace('\\', "/"));
            within.is_some_and(|within| file.ends_with(&within))
        };
        let written = groups.get(stretch).into_iter().flatten().find(is_its_file);
        let counted = written
            .map_or(Some(0), |it| Some(gcda::counts(&read_bytes(&it.path).ok()?).ok()?.runs));
        // A file that cannot be read voids its stretch with a cause of its own.
        if counted.is_some_and(|counted| (counted as usize) < runs.len()) {
            runs.into_iter().for_each(|process| process.fate = Fate::Silent);
        }
    }
}

/// A program without `GCOV_PREFIX` writes beside its `.gcno` file, for who knows which tests.
fn refuse_stray_counts(journal: &Journal, loaded: &[Result<Loaded>]) -> Result<()> {
    let notes: HashSet<_> = loaded.iter().flatten().flat_map(|one| one.objects.keys()).collect();
    let is_new = |counts: &PathBuf| {
        let written = counts.metadata().and_then(|metadata| modified(&metadata));
        written.is_ok_and(|written| written >= journal.stretches[0].begins)
    };
    let stray = notes.iter().map(|notes| notes.with_extension("gcda")).filter(is_new).min();
    let cause = "a program wrote this since the run began, so it did not get GCOV_PREFIX; pass \
                 that variable through sudo, env and containers";
    stray.map_or(Ok(()), |counts| Err(Error::at(&counts, cause)))
}

/// The functions of each object file that any dump covered.
fn objects<'a>(loaded: &'a [Result<Loaded>], index: &Index) -> HashMap<&'a Path, Vec<usize>> {
    let mut objects = HashMap::default();
    for (notes, unit) in loaded.iter().flatten().flat_map(|loaded| &loaded.objects) {
        objects.entry(&**notes).or_insert_with(|| index.observed(unit).collect());
    }
    objects
}

fn execution(
    loaded: &Loaded,
    index: &Index,
    objects: &HashMap<&Path, Vec<usize>>,
) -> Option<Execution> {
    let mut execution = index.execution(loaded.units().map(|(_, unit)| unit));
    // An object that this dump lacks may have run its own copy of a header's function.
    let mut unseen = FixedBitSet::with_capacity(index.functions.len());
    for (_, functions) in objects.iter().filter(|(notes, _)| !loaded.objects.contains_key(**notes))
    {
        unseen.extend(functions.iter().copied());
    }
    execution.idle.difference_with(&unseen);
    loaded.units().next().map(|_| execution)
}
