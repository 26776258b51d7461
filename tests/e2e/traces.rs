//! Selection by traces of the shipped image, with the Cortex-M example in real emulators.

use testsieve_test_support::{Project, Ran};

use crate::fixture::tests_to_run;

mod board;
mod formats;
mod launchers;
mod linked;
mod sharing;
mod unusual_code;

const DOSING: [&str; 3] = ["Doses An Amount", "Adds Up The Doses", "Clears The Total"];
const SERVICE: [&str; 2] = ["Counts Down To The Service", "Reports A Late Service"];

/// The example, with only these suites.
fn pump(suites: &[&str]) -> Project {
    let project = Project::copy_of("docs/example-cortex-m");
    let others = suites.iter().map(|suite| format!(" ! -name {suite}.robot"));
    project.sh(&format!("find tests -name '*.robot'{} -delete", String::from_iter(others)));
    project.commit("Keep some suites");
    project
}

#[track_caller]
fn run(project: &Project, options: &[&str]) -> Ran {
    project.commit("Prepare a run");
    project.build("pump");
    project.testsieve(&[&["run", "-p", "pump"], options].concat())
}

#[track_caller]
fn run_and_trace(project: &Project) {
    let ran = run(project, &[]).ok().says("recorded the function coverage");
    assert!(!ran.stderr.contains("no coverage"), "{}", ran.stderr);
}

/// The tests' own names. The edit is taken back.
#[track_caller]
fn after_edit_of(
    project: &Project,
    product: &str,
    edit: (&str, &str, &str),
    options: &[&str],
) -> Vec<String> {
    let (file, old, new) = edit;
    let before = project.read(file);
    project.replace(file, old, new);
    project.build(product);
    let tests = tests_to_run(project, product, options);
    project.write(file, before);
    tests.iter().map(|name| name.rsplit('.').next().unwrap().into()).collect()
}

#[track_caller]
fn after_edit(project: &Project, edit: (&str, &str, &str)) -> Vec<String> {
    after_edit_of(project, "pump", edit, &[])
}

const IN_SERVICE: (&str, &str, &str) = ("src/calendar.c", "180 -", "1800 -");
const IN_INTERRUPT: (&str, &str, &str) =
    ("src/dosing.c", "total_ml += step", "total_ml += 2 * step");
const IN_START_UP: (&str, &str, &str) = ("src/start.c", "*to = 0;", "*to = 1;");

#[test]
fn one_run_gives_the_passes_and_their_functions() {
    let project = pump(&["calendar", "dosing"]);
    run(&project, &["--workers", "2"]).ok().says("recorded the function coverage of 8 tests");
    // One rig's look at the repository is no use of it by the other's test.
    project.write("include/notes.md", "");
    assert_eq!(after_edit(&project, IN_SERVICE), SERVICE);
    assert_eq!(after_edit(&project, IN_INTERRUPT), DOSING);
    assert_eq!(after_edit(&project, IN_START_UP).len(), 8);
    assert_eq!(after_edit(&project, ("src/calendar.c", "\"Sat\"", "\"Sab\"")).len(), 2);
    assert_eq!(after_edit(&project, ("src/tank.c", "355 / 113", "22 / 7")), [""; 0]);

    project.replace(IN_INTERRUPT.0, IN_INTERRUPT.1, IN_INTERRUPT.2);
    let failed = run(&project, &[]).exits(1).says("run 3 of 8").says("2 failed");
    assert!(!failed.stderr.contains("no coverage"), "{}", failed.stderr);
    run(&project, &["--all"]).exits(1).says("2 failed");
}

#[test]
fn tests_get_their_folder_even_if_the_image_cannot_be_divided() {
    let project = pump(&["shell"]);
    project.replace("Makefile", "-nostartfiles", "-nostartfiles -s");
    project.replace(
        "tests/libraries/Qemu.py",
        ".get(\"TESTSIEVE_COVERAGE_DIR\")",
        "[\"TESTSIEVE_COVERAGE_DIR\"]",
    );
    run(&project, &[]).ok().says("2 passed").says("the traces of this run are not used");
}
