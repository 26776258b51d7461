use super::{journal, merged, project, run, states};

const FLAKY: (&str, &str) = ("a", "TESTS\nSteady\n  Note  steady\nFlaky\n  Fail Once  flaky");
const BROKEN: (&str, &str) = ("b", "TESTS\nBroken\n  Note  broken\n  Fail  always");

fn count(lines: &[String], line: &str) -> usize {
    lines.iter().filter(|own| *own == line).count()
}

#[test]
fn whole_suites_run_again_and_each_failure_is_classed() {
    let unprepared = ("c", "Suite Setup  Fail  no power\nTESTS\nUnprepared\n  No Operation");
    let project = project("", &[FLAKY, BROKEN, unprepared]);
    let ran = run(&project, &["--retries", "2"]).exits(1);
    assert_eq!(
        states(&ran),
        [
            "Steady passed",
            "Flaky passed transient",
            "Broken failed real",
            "Unprepared failed precondition"
        ]
    );
    assert_eq!((count(&journal(&project), "steady"), count(&journal(&project), "broken")), (2, 3));
    assert_eq!(merged(&project), ["Steady PASS", "Flaky PASS", "Broken FAIL", "Unprepared FAIL"]);
    // A pass on retry is no proof.
    assert_eq!(project.owed_sets("p"), ["a", "b", "c"]);
    assert_eq!(project.select("p", &[])["run"][1]["status"], "flaky");
}

#[test]
fn only_tests_with_a_flaky_history_are_retried() {
    let project = project("[run]\nretry = 'flaky'", &[FLAKY, BROKEN]);
    assert_eq!(states(&run(&project, &[]).exits(1))[1], "Flaky failed real");
    run(&project, &[]).exits(1);
    project.sh("rm ~/flaky ~/journal");
    assert_eq!(
        states(&run(&project, &["--all"]).exits(1))[1..],
        ["Flaky passed transient", "Broken failed real"]
    );
    assert_eq!(count(&journal(&project), "broken"), 1);
}

#[test]
fn repeating_every_suite_finds_random_failures() {
    let project = project("[run]\nretry = 'always'\nretries = 2", &[FLAKY]);
    assert_eq!(states(&run(&project, &[]).exits(1)), ["Steady passed", "Flaky failed transient"]);
    run(&project, &[]).ok();
    assert_eq!(count(&journal(&project), "steady"), 6);
}

#[test]
fn a_quarantined_test_runs_and_does_not_gate_until_the_quarantine_ends() {
    let project = project(
        "[[quarantine]]\ntest = 'tests.b.*'\nuntil = 2999-01-01\nreason = 'antenna'",
        &[BROKEN],
    );
    let ran = run(&project, &["--retries", "1", "--max-failures", "1"]).ok();
    assert_eq!(states(&ran), ["Broken quarantined real"]);
    assert_eq!(journal(&project), ["broken"]);
    assert!(
        project
            .read("results/junit.xml")
            .contains("<skipped message=\"quarantined until 2999-01-01: antenna")
    );
    assert_eq!(project.owed_sets("p"), ["b"]);

    project.replace("testsieve.toml", "2999-01-01", "'2020-01-01'");
    run(&project, &[]).exits(1).says("ended on 2020-01-01");
}
