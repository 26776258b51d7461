//! `changes.csv`: each build's delta from the build before.

use anyhow::{Result, bail, ensure};
use foldhash::{HashMap, HashSet};
use testsieve_core::history::Batch;

use crate::results::{BUILD, PRODUCT};
use crate::sheet::{Header, Sheet};

const PATH: &[&str] = &["path", "file"];

pub struct Changes {
    /// Has each build with results.
    by_build: HashMap<String, Vec<String>>,
    /// From rows that name a product. They are all that changed for it in that build.
    by_product: HashMap<(String, String), Vec<String>>,
    /// The changes of a build without results count for the next one that has some.
    untested: Vec<String>,
    has_match: bool,
}

pub fn header(sheet: &Sheet) -> Option<Header> {
    sheet.header(|header| header.column(BUILD).and(header.column(PATH)).is_some())
}

impl Changes {
    pub fn for_builds_of(batches: &[Batch]) -> Self {
        Self {
            by_build: batches.iter().map(|batch| (batch.build.clone(), Vec::new())).collect(),
            by_product: HashMap::default(),
            untested: Vec::new(),
            has_match: false,
        }
    }

    pub fn read(&mut self, sheet: &Sheet, header: &Header) -> Result<()> {
        let column = |names| header.only_column(sheet, names);
        let (build, path, product) = (column(BUILD)?, column(PATH)?, column(PRODUCT)?);
        sheet.rows(header, |row| {
            let paths = Some(row.name(path)).filter(|path| !path.is_empty()).map(String::from);
            match (row.name(build), row.name(product)) {
                ("", _) => bail!("the row names no build"),
                (build, "") => self.add(build, paths),
                (build, product) => {
                    self.by_product.entry((build.into(), product.into())).or_default().extend(paths)
                }
            }
            Ok(())
        })?;
        self.end_of(sheet)
    }

    pub fn add(&mut self, build: &str, paths: impl IntoIterator<Item = String>) {
        self.untested.extend(paths);
        if let Some(delta) = self.by_build.get_mut(build) {
            delta.append(&mut self.untested);
            self.has_match = true;
        }
    }

    pub fn end_of(&mut self, sheet: &Sheet) -> Result<()> {
        ensure!(
            std::mem::take(&mut self.untested).is_empty() | std::mem::take(&mut self.has_match),
            sheet.error(0, "none of its builds has results; both files must name builds alike")
        );
        Ok(())
    }

    /// `batches` are in build order.
    pub fn apply(&self, batches: &mut [Batch]) {
        // Unions are made of numbers, which sort much faster than paths.
        let mut paths: Vec<&String> =
            self.by_build.values().flatten().collect::<HashSet<_>>().into_iter().collect();
        paths.sort_unstable();
        let numbers: HashMap<&String, usize> = paths.iter().copied().zip(0..).collect();
        let mut missed = Missed::default();
        for build in batches.chunk_by_mut(|a, b| a.build == b.build) {
            let delta = self.by_build.get(&build[0].build).into_iter().flatten();
            missed.add_build(delta.map(|path| numbers[path]));
            for batch in build {
                let union = missed.take(&batch.product);
                batch.changes =
                    match self.by_product.get(&(batch.build.clone(), batch.product.clone())) {
                        Some(own) => sorted(own.clone()),
                        None => union.into_iter().map(|path| paths[path].clone()).collect(),
                    };
            }
        }
    }
}

/// The changes since each product's previous build.
#[derive(Default)]
pub struct Missed<T> {
    all: Vec<T>,
    latest_build: usize,
    seen_by: HashMap<String, usize>,
}

impl<T: Ord + Clone> Missed<T> {
    pub fn add_build(&mut self, delta: impl IntoIterator<Item = T>) {
        self.latest_build = self.all.len();
        self.all.extend(delta);
    }

    /// A product's first build has only its own delta.
    pub fn take(&mut self, product: &str) -> Vec<T> {
        let from = self.seen_by.insert(product.into(), self.all.len());
        sorted(self.all[from.unwrap_or(self.latest_build)..].to_vec())
    }
}

pub fn sorted<T: Ord>(mut list: Vec<T>) -> Vec<T> {
    list.sort_unstable();
    list.dedup();
    list
}
