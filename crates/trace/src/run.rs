//! Reads the folder that the listener filled.

use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use foldhash::HashMap;
use rayon::prelude::*;
use testsieve_core::execution::{Execution, FixedBitSet};

use crate::attribute::{Collected, NOTHING_RAN, attribute};
use crate::journal::Journal;
use crate::load::{Group, Loaded, files_below, load};
use crate::table::Index;
use crate::{Error, Result, Tools, TracedRun};

/// Reads what a Robot run left in the `folder` given to [`prepare`](crate::prepare).
pub fn read_run(folder: &Path, tools: &Tools) -> Result<TracedRun> {
    let journal = Journal::read(folder)?;
    let stretches = (0..journal.stretches.len()).into_par_iter();
    let listed = stretches.map(|at| list(folder.join("stretches").join(at.to_string())));
    let (groups, mut folders): (Vec<_>, Vec<_>) = listed.collect::<Result<_>>()?;
    let (index, loaded) = load(&groups, tools)?;
    let objects = if journal.dumps { objects(&loaded, &index) } else { HashMap::default() };
    folders.par_iter_mut().zip(&loaded).for_each(|(folder, loaded)| {
        folder.seen = match loaded {
            Ok(loaded) => Ok(execution(loaded, &index, &objects)),
            Err(error) => Err(error.to_string()),
        };
    });
    Ok(TracedRun { suites: attribute(&journal, folders), functions: index.functions })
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
        let age = metadata.modified().map_err(failed)?.duration_since(UNIX_EPOCH);
        collected.written = collected.written.max(Some(age.unwrap_or_default().as_nanos()));
        inputs.push(input);
    }
    Ok((inputs, collected))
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
