//! Reads the folder that the listener filled.

use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::execution::{Execution, FixedBitSet};

use crate::attribute::{Collected, NOTHING_RAN, attribute};
use crate::formats::read_bytes;
use crate::journal::{Fate, Journal, Process};
use crate::load::{Group, Input, Loaded, files_below, load};
use crate::table::Index;
use crate::{Error, MeasuredRun, Result, Tools, gcda};

/// Reads what a Robot run left in the `folder` given to [`prepare`](crate::prepare).
pub fn read_run(folder: &Path, tools: &Tools) -> Result<MeasuredRun> {
    let mut journal = Journal::read(folder)?;
    let stretches = (0..journal.stretches.len()).into_par_iter();
    let listed = stretches.map(|at| list(folder.join("stretches").join(at.to_string())));
    let (groups, mut folders): (Vec<_>, Vec<_>) = listed.collect::<Result<_>>()?;
    let (index, loaded) = load(&groups, tools)?;
    if !journal.dumps {
        refuse_stray_counts(&journal, &loaded)?;
        mark_silent_runs(&mut journal.processes, &groups);
    }
    let objects = if journal.dumps { objects(&loaded, &index) } else { HashMap::default() };
    folders.par_iter_mut().zip(&loaded).for_each(|(folder, loaded)| {
        folder.seen = match loaded {
            Ok(loaded) => Ok(execution(loaded, &index, &objects)),
            Err(error) => Err(error.to_string()),
        };
    });
    Ok(MeasuredRun { suites: attribute(&journal, folders), functions: index.functions })
}

fn list(folder: PathBuf) -> Result<(Group, Collected)> {
    let nothing_ran = folder.join(NOTHING_RAN).exists();
    let mut collected =
        Collected { seen: Ok(None), written: None, has_empty_profile: false, nothing_ran };
    let mut inputs = Vec::new();
    for input in files_below(&folder)? {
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
