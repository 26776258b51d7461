//! Reads the traces that the listener has sorted into stretches, as soon as each is complete.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use testsieve_core::execution::Execution;

use super::{Images, read_trace};
use crate::attribute::{Collected, Rigs, Seen};
use crate::journal::{FileState, Journal};
use crate::load::{Input, files_below};
use crate::run::markers_in;
use crate::table::add;
use crate::{MeasuredSuite, Result};

const TIME_TO_EXIT: Duration = Duration::from_secs(2);
const UNFINISHED: &str = "it was still being written at the end; stop the emulator in a teardown";
const OVERWRITTEN: &str = "it was overwritten or removed; give each trace a name of its own";

/// A device and an inode: a file that stayed open has a link in each of its stretches.
type FileId = (u64, u64);

pub struct TracedRuns<'a> {
    images: &'a Images,
    /// Whether traces stay on the disk once they are read.
    keeps_files: bool,
    /// One for each file. `None` while it is open.
    traces: Vec<Option<Result<Execution, String>>>,
    open: HashMap<FileId, Open>,
    runs: Vec<Result<Run>>,
}

/// The trace of an emulator that a step started, which outlives a start of Robot.
struct Open {
    index: usize,
    path: PathBuf,
    state: FileState,
    /// Its length when it was last seen, and the bytes before that.
    end: Option<(u64, Vec<u8>)>,
}

struct Run {
    rig: usize,
    journal: Journal,
    /// For each stretch, what it is marked with, and the indices of its traces.
    stretches: Vec<(Collected, Vec<usize>)>,
}

impl<'a> TracedRuns<'a> {
    pub fn new(images: &'a Images, keeps_files: bool) -> Self {
        Self { images, keeps_files, traces: Vec::new(), open: HashMap::default(), runs: Vec::new() }
    }

    /// `folder` is a finished Robot's, and `written_to` is where the rig's traces arrive.
    pub fn take(&mut self, folder: &Path, rig: usize, written_to: &Path) {
        let run = Journal::read(folder).and_then(|journal| {
            let stretches = self.sort(folder, &journal, written_to)?;
            Ok(Run { rig, journal, stretches })
        });
        self.runs.push(run);
    }

    fn sort(
        &mut self,
        folder: &Path,
        journal: &Journal,
        written_to: &Path,
    ) -> Result<Vec<(Collected, Vec<usize>)>> {
        let mut files: HashMap<FileId, (usize, FileState, Vec<PathBuf>)> = HashMap::default();
        let mut stretches = Vec::new();
        for at in 0..journal.stretches.len() {
            let (inputs, markers) = markers_in(&folder.join("stretches").join(at.to_string()))?;
            let mut own = Vec::new();
            for Input { path, .. } in inputs {
                let id = file_id(&path).unwrap_or((u64::MAX, self.traces.len() as u64));
                let (index, state, links) = files.entry(id).or_insert_with(|| {
                    let known = self.open.get(&id).map(|open| open.index);
                    let index = known.unwrap_or(self.traces.len());
                    self.traces.resize(self.traces.len().max(index + 1), None);
                    (index, FileState::default(), Vec::new())
                });
                *state = state.or(journal.state_of(path.strip_prefix(folder).unwrap_or(&path)));
                own.push(*index);
                links.push(path);
            }
            stretches.push((markers, own));
        }
        // What was closed as Robot ended must not pass for the next run's.
        let left = files_below(written_to)?.into_iter().map(|input| input.path);
        for (path, id) in left.filter_map(|path| Some((path.clone(), file_id(&path)?))) {
            if files.get(&id).is_some_and(|(_, state, _)| !state.is_open) {
                let _ = fs::remove_file(path);
            }
        }
        for (id, (index, mut state, links)) in files {
            if let Some(earlier) = self.open.remove(&id) {
                state = FileState { is_open: state.is_open, ..state.or(earlier.state_now()) };
            }
            let file = Open { index, end: end_of(&links[0], None), path: links[0].clone(), state };
            if state.is_open {
                self.open.insert(id, file);
                continue;
            }
            self.read(&file.path, index, state);
            for link in links.iter().filter(|_| !self.keeps_files) {
                let _ = fs::remove_file(link);
            }
        }
        Ok(stretches)
    }

    fn read(&mut self, path: &Path, index: usize, state: FileState) {
        let execution = match read_trace(path, self.images) {
            _ if state.is_unfinished => Err(UNFINISHED.into()),
            _ if state.is_overwritten => Err(OVERWRITTEN.into()),
            Ok(trace) if state.is_reopened && !trace.is_appendable => Err(OVERWRITTEN.into()),
            Ok(trace) => Ok(trace.execution),
            Err(cause) => Err(cause.0),
        };
        // Without the file's name, so that the tests with one cause are reported together.
        self.traces[index] = Some(execution.map_err(|it| format!("a trace proves nothing: {it}")));
    }

    /// Call it after the last step, and before what is left of the run is killed.
    pub fn read_the_rest(&mut self) {
        let deadline = Instant::now() + TIME_TO_EXIT;
        for (id, file) in std::mem::take(&mut self.open) {
            while is_open_anywhere(id) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(20));
            }
            let mut state = file.state_now();
            state.is_unfinished |= is_open_anywhere(id);
            self.read(&file.path, file.index, state);
        }
    }

    /// In the order in which they were taken.
    pub fn finish(self) -> Vec<Result<Vec<MeasuredSuite>>> {
        let sum = |traces: Vec<usize>| -> Seen {
            let mut sum: Option<Execution> = None;
            for index in traces {
                let trace = self.traces[index].as_ref().ok_or(UNFINISHED)?;
                add(sum.get_or_insert_default(), trace.as_ref().map_err(String::clone)?);
            }
            Ok(sum)
        };
        let mut rigs = Rigs::default();
        let attribute = |run: Result<Run>| {
            let Run { rig, journal, stretches } = run?;
            let collect = |(markers, traces)| Collected { seen: sum(traces), ..markers };
            Ok(rigs.attribute(rig, &journal, stretches.into_iter().map(collect).collect()))
        };
        self.runs.into_iter().map(attribute).collect()
    }
}

impl Open {
    /// No listener watches it between two starts of Robot.
    fn state_now(&self) -> FileState {
        let is_changed = end_of(&self.path, self.end.as_ref().map(|end| end.0)) != self.end;
        FileState { is_overwritten: self.state.is_overwritten || is_changed, ..self.state }
    }
}

fn end_of(path: &Path, length: Option<u64>) -> Option<(u64, Vec<u8>)> {
    let mut file = File::open(path).ok()?;
    let length = length.or(file.metadata().ok().map(|it| it.len()))?;
    let mut bytes = vec![0; length.min(4096) as usize];
    file.seek(SeekFrom::Start(length - bytes.len() as u64)).ok()?;
    file.read_exact(&mut bytes).ok().map(|()| (length, bytes))
}

#[cfg(unix)]
fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn file_id(_: &Path) -> Option<FileId> {
    None
}

fn is_open_anywhere(id: FileId) -> bool {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut handles = entries("/proc".as_ref()).flat_map(|it| entries(&it.path().join("fd")));
    handles.any(|handle| file_id(&handle.path()) == Some(id))
}
