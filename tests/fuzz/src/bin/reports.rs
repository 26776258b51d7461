//! lcov, Cobertura, and the JSON of gcov, gcovr and llvm-cov.
#![no_main]

use testsieve_fuzz::{on_disk, tools};

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let folder = on_disk([("report", input)]);
    let read =
        testsieve_functions::read_reports(&[folder.path().join("report")], &tools(folder.path()));
    let Ok(reports) = read else { return };
    assert!(reports.functions.is_sorted());
    for (_, execution) in reports.tests {
        assert!(execution.executed.is_disjoint(&execution.idle));
    }
}
