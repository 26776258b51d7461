//! The listener's journal.
#![no_main]

use testsieve_fuzz::{on_disk, tools};

const LCOV: &[u8] = b"SF:a.c\nFNDA:1,main\nFNDA:0,idle\nend_of_record\n";

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let reports: Vec<_> = (0..8).map(|at| format!("stretches/{at}/a.info")).collect();
    let reports = reports.iter().map(|name| (name.as_str(), LCOV));
    let folder = on_disk(reports.chain([("journal.json", input)]));
    let run = testsieve_functions::RobotRun { folder: folder.path().into(), rig: 0 };
    let Ok(read) = testsieve_functions::read_runs(&[run], &[], &tools(folder.path())) else {
        return;
    };
    let tests = read.runs.into_iter().flatten().flatten().flat_map(|suite| suite.tests);
    for execution in tests.flat_map(|test| test.execution) {
        assert!(execution.executed.is_disjoint(&execution.idle));
    }
}
