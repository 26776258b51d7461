//! Reads `.gcda` files with gcov: equal files once, and many to a call.

use std::collections::hash_map::Entry;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use crate::formats::{Report, json, read_bytes};
use crate::gcda;
use crate::gcno::{Finder, NotesFile};
use crate::load::{Group, Input};
use crate::paths::Paths;
use crate::table::{Table, Unit};
use crate::{Error, Result, Tools, tool};

const FILES_PER_CALL: usize = 32;

/// A `.gcno` file, and the counts that go with it.
pub type Object = (Arc<Path>, Arc<Unit>);

struct Job<'a> {
    counts: &'a Path,
    notes: Arc<NotesFile>,
}

/// For each group, what its `.gcda` files hold.
pub fn read(
    groups: &[Group],
    tools: &Tools,
    paths: &Paths,
    table: &Table,
) -> Vec<Result<Vec<Object>>> {
    let notes = Finder::new(paths);
    let identified: Vec<Result<Vec<_>>> = (groups.par_iter())
        .map(|group| {
            let counts = group.iter().filter(|input| input.has_extension("gcda"));
            counts.map(|input| identify(input, &notes)).collect()
        })
        .collect();

    let (mut jobs, mut job_numbers) = (Vec::new(), HashMap::default());
    let mut number = |(job, digest)| {
        let job: Job = job;
        match job_numbers.entry((job.notes.path.clone(), digest)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(new) => {
                jobs.push(job);
                *new.insert(jobs.len() - 1)
            }
        }
    };
    let numbered: Vec<Result<Vec<usize>>> = (identified.into_iter())
        .map(|group| Ok(group?.into_iter().map(&mut number).collect()))
        .collect();

    let read_batch = |batch: &[Job]| match call(batch, tools, table) {
        Ok(units) => units.into_iter().map(Ok).collect::<Vec<_>>(),
        // One bad file must not spoil the others.
        Err(_) => (batch.chunks(1))
            .map(|one| match call(one, tools, table) {
                Ok(mut units) => Ok(units.remove(0)),
                Err(cause) => Err(Error::at(&one[0].notes.path.with_extension("gcda"), cause)),
            })
            .collect(),
    };
    let units: Vec<_> = jobs.par_chunks(FILES_PER_CALL).flat_map_iter(read_batch).collect();
    let object = |job: usize| Ok((jobs[job].notes.path.clone(), units[job].clone()?));
    numbered.into_iter().map(|group| group?.into_iter().map(object).collect()).collect()
}

fn identify<'a>(input: &'a Input, notes: &Finder) -> Result<(Job<'a>, blake3::Hash)> {
    let failed = |cause: &str| Error::at(input.within.as_ref().unwrap_or(&input.path), cause);
    let gcda::Counts { shape, digest, .. } =
        gcda::counts(&read_bytes(&input.path)?).map_err(failed)?;
    let notes = notes.find(input, shape).map_err(|cause| failed(&cause))?;
    Ok((Job { counts: &input.path, notes }, digest))
}

/// One unit for each job.
fn call(jobs: &[Job], tools: &Tools, table: &Table) -> Result<Vec<Arc<Unit>>> {
    let scratch = tool::scratch()?;
    let mut gcov = command(tools)?;
    gcov.args(["--json-format", "--stdout"]);
    for (at, job) in jobs.iter().enumerate() {
        let counts = scratch.path().join(format!("{at}.gcda"));
        link(job.counts, &counts)?;
        link(&job.notes.path, &counts.with_extension("gcno"))?;
        gcov.arg(counts);
    }
    let doubt = |cause| Error(format!("{cause}; is `gcov` the one that came with the compiler?"));
    let said = tool::run(&mut gcov).map_err(|error| doubt(error.0))?;
    // gcov reports zeros, and success, for much that it cannot read.
    if said.warnings.lines().any(|line| !line.ends_with("no functions found")) {
        return Err(doubt(format!("gcov said: {}", tool::gist(&said.warnings))));
    }
    let reports = json::parse(&said.output).map_err(Error)?.unwrap_or_default();
    if reports.len() != jobs.len() {
        return Err(Error("gcov printed no JSON for it".into()));
    }
    let unit = |(report, job)| Ok(Arc::new(table.unit(&by_counters(report, job)?, None)));
    reports.into_iter().zip(jobs).map(unit).collect()
}

/// Only a function whose own counters are there, and zero, is idle.
fn by_counters(mut report: Report, job: &Job) -> Result<Report> {
    let counts = gcda::counts(&read_bytes(job.counts)?).map_err(|cause| Error(cause.into()))?;
    let mut by_name: HashMap<&str, bool> = HashMap::default();
    for (id, ran) in counts.ran {
        let name = job.notes.content.names.get(&id).ok_or(Error("the file is damaged".into()))?;
        *by_name.entry(name).or_default() |= ran;
    }
    for function in report.files.iter_mut().flat_map(|file| &mut file.functions) {
        function.ran = function.ran.filter(|ran| *ran).or(by_name.get(&*function.name).copied());
    }
    Ok(report)
}

fn command(tools: &Tools) -> Result<Command> {
    let line = tools.gcov.unwrap_or("gcov");
    let words =
        if tools.root.join(line).is_file() { Some(vec![line.into()]) } else { shlex::split(line) };
    let Some((program, arguments)) = words.as_deref().and_then(<[String]>::split_first) else {
        return Err(Error(format!("`gcov` is not a command: {line:?}")));
    };
    if testsieve_core::path::file_name(program).starts_with("llvm-cov") {
        return Err(Error(
            "`llvm-cov gcov` writes no JSON; build with -fprofile-instr-generate \
             -fcoverage-mapping, and list the `programs`"
                .into(),
        ));
    }
    let in_root =
        program.contains(['/', '\\']).then(|| std::path::absolute(tools.root.join(program)));
    let mut command = Command::new(in_root.and_then(Result::ok).unwrap_or_else(|| program.into()));
    command.args(arguments).current_dir(tools.root);
    Ok(command)
}

fn link(original: &Path, link: &Path) -> Result<()> {
    #[cfg(unix)]
    let made = std::path::absolute(original).and_then(|to| std::os::unix::fs::symlink(to, link));
    #[cfg(not(unix))]
    let made = std::fs::copy(original, link).map(drop);
    made.map_err(|cause| Error::at(original, cause))
}
