//! Coverage that the user's command fetches from a target.

use crate::support::*;

/// Stands in for a target that is never quite at rest, and flattens the folders.
const DUMP: &str = "out/fw && mv out/*.gcda \"$TESTSIEVE_COVERAGE_DIR\"";

#[test]
fn each_dump_belongs_to_the_stretch_before_it_in_every_robot() {
    let mut project = Project::built(GCC);
    let tests =
        [("Radio", "Firmware  radio; Start  sleep  20; Kill"), ("Power", "Firmware  power")];
    project.suite("a", "Suite Setup  Firmware  halt", &tests);
    project.suite("b", "", &[("Other", "Firmware  power")]);
    for python in pythons() {
        project.python = python;
        project.shell("out/fw boot");
        let run = project.measurement(Some(DUMP));
        assert_eq!(commands(&run, "Radio"), "boot halt radio");
        assert_eq!(commands(&run, "Power"), "boot halt power");
        assert_eq!(commands(&run, "Other"), "boot power");
    }
}

#[test]
fn a_dump_may_leave_reports_or_profiles() {
    let folder = "\"$TESTSIEVE_COVERAGE_DIR\"";
    let json = format!("out/fw && gcov -jt out/*.gcda >{folder}/all && rm out/*.gcda");
    let profile = format!("[ -f default.profraw ] || out/fw; mv default.profraw {folder}");
    for (compiler, dump) in [(GCC, json), (CLANG, profile)] {
        let project = Project::built(compiler);
        project.suite("a", "", &[("Power", "Firmware  power"), ("Radio", "Firmware  radio")]);
        assert_eq!(functions(&project.measurement(Some(&dump)), "Radio"), after_radio());
    }
}

#[test]
fn a_bad_dump_spoils_the_tests_concerned() {
    let project = Project::built(GCC);
    let dump = format!("if [ -f trouble ]; then mv trouble now; . ./now; fi; {DUMP}");
    let troubled = |line: &str| format!("Firmware  radio; Shell  echo '{line}' >trouble");
    let partial = "mv out/main.gcda \"$TESTSIEVE_COVERAGE_DIR\" && rm out/radio.gcda && exit";
    let tests = [
        ("Fails", &*troubled("echo no probe && exit 3")),
        ("After failure", "Firmware  radio"),
        ("Hangs", &troubled("sleep 20")),
        ("After hang", "Firmware  radio"),
        ("Empty", &troubled("rm out/*.gcda && exit")),
        ("Partial", &troubled(partial)),
        ("Reset", "Start  out/fw  serve; Send  boot; Kill"),
        ("Starts", "Start  out/fw  serve; Send  halt"),
        ("Stops", "Stop"),
        ("Clean", "Firmware  power"),
    ];
    project.suite("a", "", &tests);
    let mut robot = project.robot(Some(&dump));
    let run = project.finish(robot.env("TESTSIEVE_DUMP_TIMEOUT", "2")).unwrap();
    assert_refused(&run, "Fails", "status 3: no probe");
    assert_refused(&run, "Hangs", "more than 2 s");
    assert_refused(&run, "After failure", "in doubt");
    assert_refused(&run, "After hang", "in doubt");
    assert_refused(&run, "Empty", "left no coverage");
    assert_refused(&run, "Reset", "was killed");
    assert_eq!(functions(&run, "Partial").1, "src/main.c:boot src/main.c:halt src/main.c:helper");
    assert_eq!(commands(&run, "Starts"), "halt");
    assert_eq!(commands(&run, "Clean"), "power");
}

#[test]
fn a_dump_has_to_say_that_the_target_was_off() {
    let project = Project::built(GCC);
    project.suite("a", "", &[("Radio", "Firmware  radio")]);
    let dump = "cd out; mv *.gcda \"$TESTSIEVE_COVERAGE_DIR\" ||";
    assert_refused(&project.measurement(Some(&format!("{dump} true"))), "Radio", "nothing-ran");
    let run =
        project.measurement(Some(&format!("{dump} touch \"$TESTSIEVE_COVERAGE_DIR/nothing-ran\"")));
    assert_eq!(functions(&run, "Radio"), after_radio());
}
