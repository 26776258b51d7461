//! Numbers the functions of all reports, and decides which of them ran.

use std::path::Path;
use std::sync::Mutex;

use foldhash::{HashMap, HashSet};
use testsieve_core::execution::{Execution, FixedBitSet, Function};

use crate::formats::{Report, SourceFile};
use crate::paths::Paths;

/// One report, by the numbers of a [`Table`].
#[derive(Debug, Default)]
pub struct Unit {
    executed: Vec<u32>,
    idle: Vec<u32>,
    /// Files and lines that ran outside the report's functions: inlined from one that only
    /// another report lists.
    stray_lines: Vec<(u32, u32)>,
}

/// Adds what was seen at the same time, in another program or another copy of a function.
pub fn add(sum: &mut Execution, other: &Execution) {
    sum.executed.union_with(&other.executed);
    sum.idle.union_with(&other.idle);
    sum.idle.difference_with(&sum.executed);
}

pub struct Table<'a> {
    paths: &'a Paths,
    numbers: Mutex<Numbers>,
}

#[derive(Default)]
struct Numbers {
    file_numbers: HashMap<String, u32>,
    files: Vec<FileNumbers>,
    functions: Vec<Function>,
}

#[derive(Default)]
struct FileNumbers {
    functions: HashMap<String, u32>,
    /// First line, last line and function.
    spans: HashSet<(u32, u32, u32)>,
}

impl<'a> Table<'a> {
    pub fn new(paths: &'a Paths) -> Self {
        Self { paths, numbers: Mutex::default() }
    }

    /// `origin` is the file that the report was read from.
    pub fn unit(&self, report: &Report, origin: Option<&Path>) -> Unit {
        let mut unit = Unit::default();
        for (file, place) in report.files.iter().zip(self.paths.place(report, origin)) {
            let verdicts = FileRun::of(file);
            let mut numbers = self.numbers.lock().expect("no thread panics");
            numbers.enter(&place.name, file, &verdicts, true, &mut unit);
            for name in &place.perhaps {
                numbers.enter(name, file, &verdicts, false, &mut unit);
            }
        }
        unit
    }

    pub fn finish(self) -> Index {
        let numbers = self.numbers.into_inner().expect("no thread panics");
        let mut sorted: Vec<_> = numbers.functions.into_iter().zip(0..).collect();
        sorted.sort_unstable();
        let mut positions = vec![0; sorted.len()];
        sorted.iter().enumerate().for_each(|(at, (_, number))| positions[*number] = at);
        Index {
            functions: sorted.into_iter().map(|(function, _)| function).collect(),
            positions,
            spans: numbers.files.into_iter().map(|file| Vec::from_iter(file.spans)).collect(),
        }
    }
}

impl Numbers {
    /// Unless it is `certain` that this is the file, only what ran counts.
    fn enter(
        &mut self,
        name: &str,
        file: &SourceFile,
        verdicts: &FileRun,
        certain: bool,
        unit: &mut Unit,
    ) {
        let file_number = self.file_numbers.get(name).copied().unwrap_or_else(|| {
            let number = self.files.len() as u32;
            self.files.push(FileNumbers::default());
            self.file_numbers.insert(name.into(), number);
            number
        });
        let known = &mut self.files[file_number as usize];
        for (function, verdict) in file.functions.iter().zip(&verdicts.functions) {
            let list = match verdict.ran {
                Some(true) => &mut unit.executed,
                Some(false) if certain => &mut unit.idle,
                _ => continue,
            };
            let number = known.functions.get(&function.name).copied().unwrap_or_else(|| {
                let number = self.functions.len() as u32;
                self.functions.push(Function { file: name.into(), name: function.name.clone() });
                known.functions.insert(function.name.clone(), number);
                number
            });
            list.push(number);
            known.spans.extend(verdict.span.map(|(first, last)| (first, last, number)));
        }
        unit.stray_lines.extend(verdicts.stray_lines.iter().map(|line| (file_number, *line)));
    }
}

struct FileRun {
    functions: Vec<FunctionRun>,
    stray_lines: Vec<u32>,
}

struct FunctionRun {
    ran: Option<bool>,
    span: Option<(u32, u32)>,
}

impl FileRun {
    /// A function's own count misses inlined calls, and a call that began before the counters
    /// were reset. Its lines show both.
    fn of(file: &SourceFile) -> Self {
        let mut lines = file.lines_run.clone();
        lines.sort_unstable();
        let mut starts: Vec<u32> = file.functions.iter().filter_map(|f| f.first_line).collect();
        starts.sort_unstable();
        let before_next = |first: u32| {
            let next = starts.get(starts.partition_point(|start| *start <= first));
            next.map_or(u32::MAX, |next| next - 1)
        };
        // How many more functions each line lies in than the line before.
        let mut steps = vec![0_i64; lines.len() + 1];
        let mut functions = Vec::new();
        for function in &file.functions {
            let span = function.first_line.map(|first| {
                (
                    first,
                    function.last_line.filter(|last| *last >= first).unwrap_or(before_next(first)),
                )
            });
            let (from, to) = span.map_or((0, 0), |span| within(&lines, span));
            // A guessed end may take in lines of a function that this report lacks.
            if function.last_line.is_some() {
                steps[from] += 1;
                steps[to] -= 1;
            }
            functions
                .push(FunctionRun { ran: if from < to { Some(true) } else { function.ran }, span });
        }
        let (mut depth, mut steps) = (0, steps.into_iter());
        lines.retain(|_| {
            depth += steps.next().unwrap_or_default();
            depth == 0
        });
        Self { functions, stray_lines: lines }
    }
}

/// The range of the sorted `lines` that lies in a span.
fn within(lines: &[u32], (first, last): (u32, u32)) -> (usize, usize) {
    (lines.partition_point(|line| *line < first), lines.partition_point(|line| *line <= last))
}

/// A finished [`Table`].
pub struct Index {
    /// Sorted.
    pub functions: Vec<Function>,
    /// Where each function's number went in the sorting.
    positions: Vec<usize>,
    spans: Vec<Vec<(u32, u32, u32)>>,
}

impl Index {
    /// The sum of units that describe the same time.
    pub fn execution<'a>(&self, units: impl IntoIterator<Item = &'a Unit>) -> Execution {
        let mut executed = FixedBitSet::with_capacity(self.functions.len());
        let mut idle = executed.clone();
        let mut stray: HashMap<u32, Vec<u32>> = HashMap::default();
        for unit in units {
            executed.extend(self.positions(&unit.executed));
            idle.extend(self.positions(&unit.idle));
            for (file, line) in &unit.stray_lines {
                stray.entry(*file).or_default().push(*line);
            }
        }
        for (file, mut lines) in stray {
            lines.sort_unstable();
            for (first, last, function) in &self.spans[file as usize] {
                let (from, to) = within(&lines, (*first, *last));
                if from < to {
                    executed.insert(self.positions[*function as usize]);
                }
            }
        }
        idle.difference_with(&executed);
        Execution { executed, idle }
    }

    pub fn observed(&self, unit: &Unit) -> impl Iterator<Item = usize> {
        self.positions(&unit.executed).chain(self.positions(&unit.idle))
    }

    fn positions(&self, numbers: &[u32]) -> impl Iterator<Item = usize> {
        numbers.iter().map(|number| self.positions[*number as usize])
    }
}
