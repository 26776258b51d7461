//! Writes `results.csv` and `changes.csv`, a page of batches at a time.

use std::collections::BTreeMap;

use foldhash::HashSet;
use testsieve_core::history::{Batch, PastOutcome};
use testsieve_core::time::iso;

use crate::changes::{Missed, sorted};
use crate::sheet::guarded;

/// Names must be [`guarded`] first.
pub fn csv_rows<Row: IntoIterator<Item: AsRef<str>>>(
    rows: impl IntoIterator<Item = Row>,
) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    for row in rows {
        row.into_iter()
            .try_for_each(|cell| writer.write_field(cell.as_ref()))
            .and_then(|()| writer.write_record(None::<&str>))
            .expect("it writes to memory");
    }
    writer.into_inner().expect("it writes to memory")
}

pub fn results_header() -> Vec<u8> {
    csv_rows([["build", "time", "product", "test", "outcome", "duration_s"]])
}

pub fn results_csv(batch: &Batch) -> Vec<u8> {
    let time = if batch.time == 0 { String::new() } else { iso(batch.time) };
    csv_rows(batch.results.iter().map(|result| {
        let outcome = match result.outcome {
            PastOutcome::Pass => "pass",
            PastOutcome::Fail => "fail",
            PastOutcome::Skip => "skip",
        };
        [
            guarded(&batch.build),
            time.as_str().into(),
            guarded(&batch.product),
            guarded(&result.test),
            outcome.into(),
            result.seconds.to_string().into(),
        ]
    }))
}

/// Gives each build the changes that its products share. A product gets rows of its own only if
/// import would not arrive at its changes from those.
#[derive(Default)]
pub struct ChangesCsv {
    build: String,
    by_product: BTreeMap<String, Vec<String>>,
    written: HashSet<String>,
    missed: Missed<String>,
}

impl ChangesCsv {
    pub fn header() -> Vec<u8> {
        csv_rows([["build", "path", "product"]])
    }

    /// Returns the rows of the build before, if this batch starts another.
    pub fn add(&mut self, batch: &Batch) -> Vec<u8> {
        let rows = if batch.build == self.build { Vec::new() } else { self.end_build() };
        self.build.clone_from(&batch.build);
        self.by_product.entry(batch.product.clone()).or_default().extend_from_slice(&batch.changes);
        rows
    }

    pub fn end_build(&mut self) -> Vec<u8> {
        let lists = std::mem::take(&mut self.by_product).into_iter();
        let lists: BTreeMap<_, _> = lists.map(|(product, list)| (product, sorted(list))).collect();
        // Rows without a product are also all that a batch without a product can have.
        let Some((product, first)) = lists.first_key_value() else { return Vec::new() };
        let is_shared = |path: &&String| {
            product.is_empty() || lists.values().all(|list| list.binary_search(path).is_ok())
        };
        let is_new = self.written.insert(self.build.clone());
        let shared: Vec<&String> =
            first.iter().filter(is_shared).filter(|_| is_new || product.is_empty()).collect();
        if is_new {
            self.missed.add_build(shared.iter().copied().cloned());
        }
        let mut rows: Vec<(&str, &str)> = shared.iter().map(|path| (path.as_str(), "")).collect();
        for (product, list) in lists.iter().filter(|(product, _)| !product.is_empty()) {
            if self.missed.take(product) != *list || !is_new {
                rows.extend(list.iter().map(|path| (path.as_str(), product.as_str())));
                rows.extend(list.is_empty().then_some(("", product.as_str())));
            }
        }
        csv_rows(rows.into_iter().map(|(path, product)| [&self.build, path, product].map(guarded)))
    }
}
