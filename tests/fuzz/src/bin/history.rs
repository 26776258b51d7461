//! Tables of results, changes and durations, with their dates, and JUnit XML.
#![no_main]

use testsieve_core::history::Batch;
use testsieve_fuzz::{files, on_disk};
use testsieve_history::{Defaults, read, read_durations, results_csv, results_header};

/// The rows of an export, in no particular order.
fn rows(batches: &[Batch]) -> Vec<String> {
    let row = |batch: &Batch, result| format!("{:?}", (&batch.build, &batch.product, result));
    let rows =
        batches.iter().flat_map(|batch| batch.results.iter().map(|it| row(batch, it.clone())));
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let folder = on_disk(files(input));
    if let Ok(durations) = read_durations(&folder.path().join("results.csv")) {
        assert!(durations.iter().all(|seconds| (0.0..1e9).contains(seconds)));
    }
    let Ok(batches) = read(folder.path(), &Defaults::default()) else { return };
    let export = [results_header(), batches.iter().flat_map(results_csv).collect()].concat();
    let folder = on_disk([("results.csv", &export[..])]);
    assert_eq!(rows(&read(folder.path(), &Defaults::default()).unwrap()), rows(&batches));
}
