//! Reads `.gcda` files with gcov: equal files once, and many to a call.

use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use rayon::prelude::*;
use walkdir::WalkDir;

use crate::formats::{json, read_bytes};
use crate::gcda::{self, Shape};
use crate::load::{Group, Input};
use crate::paths::Paths;
use crate::table::{Table, Unit};
use crate::{Error, Result, Tools, tool};

const FILES_PER_CALL: usize = 32;

/// A `.gcno` file, and the counts that go with it.
pub type Object = (Arc<Path>, Arc<Unit>);

struct Job<'a> {
    counts: &'a Path,
    notes: Arc<Path>,
}

/// For each group, what its `.gcda` files hold.
pub fn read(
    groups: &[Group],
    tools: &Tools,
    paths: &Paths,
    table: &Table,
) -> Vec<Result<Vec<Object>>> {
    let notes = Notes { paths, shapes: Mutex::default(), by_name: OnceLock::new() };
    let identified: Vec<Result<Vec<_>>> = (groups.par_iter())
        .map(|group| {
            let counts = group.iter().filter(|input| input.has_extension("gcda"));
            counts.map(|input| identify(input, &notes)).collect()
        })
        .collect();

    let (mut jobs, mut job_numbers) = (Vec::new(), HashMap::default());
    let mut number = |(job, digest)| {
        let job: Job = job;
        match job_numbers.entry((job.notes.clone(), digest)) {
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
                Err(cause) => Err(Error::at(&one[0].notes.with_extension("gcda"), cause)),
            })
            .collect(),
    };
    let units: Vec<_> = jobs.par_chunks(FILES_PER_CALL).flat_map_iter(read_batch).collect();
    let object = |job: usize| Ok((jobs[job].notes.clone(), units[job].clone()?));
    numbered.into_iter().map(|group| group?.into_iter().map(object).collect()).collect()
}

fn identify<'a>(input: &'a Input, notes: &Notes) -> Result<(Job<'a>, blake3::Hash)> {
    let failed = |cause: &str| Error::at(input.within.as_ref().unwrap_or(&input.path), cause);
    let (shape, digest) = gcda::counts(&read_bytes(&input.path)?).map_err(failed)?;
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
        link(&job.notes, &counts.with_extension("gcno"))?;
        gcov.arg(counts);
    }
    let said = tool::run(&mut gcov)?;
    // gcov reports zeros, and success, for much that it cannot read.
    if said.warnings.lines().any(|line| !line.ends_with("no functions found")) {
        return Err(Error(format!(
            "gcov said: {}; is `gcov` the one that came with the compiler?",
            tool::gist(&said.warnings)
        )));
    }
    let reports = json::parse(&said.output).map_err(Error)?.unwrap_or_default();
    if reports.len() != jobs.len() {
        return Err(Error("gcov printed no JSON for it".into()));
    }
    Ok(reports.iter().map(|report| Arc::new(table.unit(report, None))).collect())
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
    let made = fs::copy(original, link).map(drop);
    made.map_err(|cause| Error::at(original, cause))
}

type Found = Result<(Arc<Path>, Shape), String>;

/// Finds the `.gcno` file that the compiler wrote for a `.gcda` file.
struct Notes<'a> {
    paths: &'a Paths,
    shapes: Mutex<HashMap<PathBuf, Option<Found>>>,
    /// All in the repository, for dumps that do not keep the folders.
    by_name: OnceLock<HashMap<OsString, Vec<PathBuf>>>,
}

impl Notes<'_> {
    fn find(&self, input: &Input, counts: Shape) -> Result<Arc<Path>, String> {
        let beside = input.path.with_extension("gcno");
        let within = input.within.as_ref().map(|within| within.with_extension("gcno"));
        let within = within.as_deref().map(Path::to_string_lossy);
        let original = within.iter().flat_map(|within| [format!("/{within}"), within.to_string()]);
        let expected = original.map(|path| self.paths.local(&path)).chain([beside.clone()]);

        let mut cause =
            "its .gcno file is missing; keep the files of the instrumented build".into();
        let mut fitting = |path: &Path| {
            cause = match self.shape(path)? {
                Ok((path, shape)) if shape == counts => return Some(path),
                Ok((_, shape)) if shape.stamp == counts.stamp => "the file is cut off".into(),
                Ok((path, _)) => format!("{} is from another build", path.display()),
                Err(cause) => cause,
            };
            None
        };
        if let Some(found) = expected.into_iter().find_map(|path| fitting(&path)) {
            return Ok(found);
        }
        let namesakes = beside.file_name().and_then(|name| self.by_name().get(name));
        let found: Vec<_> =
            namesakes.into_iter().flatten().filter_map(|path| fitting(path)).collect();
        match &found[..] {
            [] => Err(cause),
            [first, others @ ..]
                if others.iter().all(|o| fs::read(o).ok() == fs::read(first).ok()) =>
            {
                Ok(first.clone())
            }
            _ => Err("several .gcno files fit it; keep its folders in the dump".into()),
        }
    }

    /// `None` if there is no such file.
    fn shape(&self, path: &Path) -> Option<Found> {
        let shapes = || self.shapes.lock().expect("no thread panics");
        if let Some(known) = shapes().get(path) {
            return known.clone();
        }
        let found = path.is_file().then(|| {
            let bytes = read_bytes(path).map_err(|error| error.0)?;
            Ok((path.into(), gcda::notes(&bytes).map_err(|cause| Error::at(path, cause).0)?))
        });
        shapes().insert(path.into(), found.clone());
        found
    }

    fn by_name(&self) -> &HashMap<OsString, Vec<PathBuf>> {
        self.by_name.get_or_init(|| {
            let mut by_name: HashMap<_, Vec<_>> = HashMap::default();
            let tree = WalkDir::new(&self.paths.root).sort_by_file_name().into_iter();
            for entry in tree.filter_entry(|entry| entry.file_name() != ".git").flatten() {
                if entry.path().extension().is_some_and(|extension| extension == "gcno") {
                    by_name.entry(entry.file_name().into()).or_default().push(entry.into_path());
                }
            }
            by_name
        })
    }
}
