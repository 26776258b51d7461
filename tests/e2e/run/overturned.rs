//! Skips whose proof the run itself overturns.

use serde_json::json;
use testsieve_test_support::{Project, names, robot_folders};

use super::{journal, merged, project, run, states};

const SYSTEM: &str = "Library  OperatingSystem\nTESTS\n";

/// All three have passed, and `Early` has since come to write the file that `Late` looks for.
fn with_a_new_writer(config: &str) -> Project {
    let late = format!("{SYSTEM}Late\n  Note  Late\n  File Should Not Exist  %{{HOME}}/lock");
    let early = format!("{SYSTEM}Early\n  Note  Early");
    let other = "TESTS\nOther\n  Note  Other";
    let project = project(config, &[("early/a", &early), ("late/a", &late), ("other/a", other)]);
    run(&project, &[]).ok();
    project.append("tests/early/a.robot", "  Create File  %{HOME}/lock\n");
    project.commit("Lock");
    project.sh("rm ~/journal");
    project
}

#[test]
fn a_skipped_test_runs_once_another_has_written_what_it_reads() {
    let project = with_a_new_writer("");
    assert_eq!(project.owed_sets("p"), ["early"]);
    let ran = run(&project, &[]).exits(1).says("has overturned the proof of 1 skipped test");
    assert_eq!(states(&ran), ["Early passed", "Late failed real"]);
    assert_eq!(journal(&project), ["Early", "Late"]);
    assert_eq!(merged(&project), ["Early PASS", "Late FAIL"]);

    let selection = &ran.json()["selection"];
    assert_eq!(selection["test_sets"], json!(["early", "late"]));
    assert_eq!(names(&selection["skip"], "test"), ["Tests.Other.A.Other"]);
    assert_eq!(project.read("results/junit.xml").matches("<testcase ").count(), 3);
    assert!(project.read("results/summary.md").contains("1 failed"));
    assert_eq!(project.owed_sets("p"), ["late"]);
    assert!(!ran.stderr.contains("escape"), "{}", ran.stderr);
}

/// Each suite fails on the file of the one before it, once it has written its own.
fn chain(config: &str, file: &str) -> Project {
    let link = |name: &str, next: &str| {
        let [own, next] = [name, next].map(|it| file.replace("NAME", it));
        format!(
            "{SYSTEM}{name}\n  ${{text}} =  Get File  {own}\n  IF  $text\n    \
             Create File  {next}  on\n    Fail\n  END"
        )
    };
    let [a, b, c, d] = [("A", "B"), ("B", "C"), ("C", "D"), ("D", "E")].map(|(a, b)| link(a, b));
    let project = project(config, &[("a/a", &a), ("b/a", &b), ("c/a", &c), ("d/a", &d)]);
    ["A", "B", "C", "D"].iter().for_each(|name| project.write(&file.replace("NAME", name), ""));
    project.commit("Add the files");
    run(&project, &[]).ok();
    project.write(&file.replace("NAME", "A"), "on");
    project
}

#[test]
fn rounds_go_on_until_every_skip_holds_even_through_tracked_files() {
    for file in ["../NAME.txt", "tests/NAME.txt"] {
        let project = chain("", file);
        let failed = ["A", "B", "C", "D"].map(|name| format!("{name} failed real"));
        assert_eq!(states(&run(&project, &[]).exits(1)), failed, "{file}");
    }
}

#[test]
fn failures_count_towards_their_limit_across_rounds() {
    let project = chain("", "../NAME.txt");
    let ran = run(&project, &["--max-failures", "2"]).exits(1);
    assert_eq!(states(&ran), ["A failed real", "B failed real"]);
}

#[test]
fn the_sets_that_it_comes_after_run_again_and_are_listed_once() {
    let project = with_a_new_writer("[test-sets.late]\nafter = ['other']\n");
    let ran = run(&project, &[]).exits(1);
    assert_eq!(journal(&project), ["Early", "Other", "Late"]);
    assert_eq!(states(&ran), ["Early passed", "Other passed", "Late failed real"]);
    assert_eq!(ran.json()["selection"]["skip"], json!([]));

    let project = project_with_follower_of_a_writer();
    let ran = run(&project, &[]).exits(1);
    assert_eq!(journal(&project), ["Early", "Early", "Late"]);
    assert_eq!(states(&ran), ["Early passed", "Late failed real"]);
    assert_eq!(merged(&project), ["Early PASS", "Late FAIL"]);
}

/// `Early` runs because it has failed, and only then writes the file.
fn project_with_follower_of_a_writer() -> Project {
    let late = format!("{SYSTEM}Late\n  Note  Late\n  File Should Not Exist  %{{HOME}}/lock");
    let early = "TESTS\nEarly\n  Note  Early";
    let config = "[test-sets.late]\nafter = ['early']\n[test-sets.early]\nalways = true\n\
        [run]\ntear-down = [{ run = '[ ! -e ~/armed ] || touch ~/lock' }]\n";
    let project = project(config, &[("early/a", early), ("late/a", &late)]);
    run(&project, &[]).ok();
    project.sh("rm ~/journal; touch ~/armed");
    project
}

#[test]
fn a_budget_that_is_used_up_leaves_it_owed() {
    let project = with_a_new_writer("");
    project.append("tests/early/a.robot", "  Sleep  0.6\n");
    project.commit("Wait");
    let ran = run(&project, &["--budget", "500ms"]).ok();
    assert_eq!(names(&ran.json()["selection"]["deferred"], "test"), ["Tests.Late.A.Late"]);
    assert_eq!(journal(&project), ["Early"]);
}

#[test]
fn an_edit_during_the_run_starts_no_second_round() {
    let editor = format!("{SYSTEM}Editor\n  No Operation");
    let project = project("", &[("a/a", &editor), ("b/a", "TESTS\nEdited\n  No Operation")]);
    run(&project, &[]).ok();
    project.append("tests/a/a.robot", "  Append To File  tests/b/a.robot  ${SPACE * 2}Fail\n");
    project.commit("Edit");
    assert_eq!(states(&run(&project, &[]).ok()), ["Editor passed"]);
}

#[test]
fn another_robot_behind_a_wrapper_runs_every_test_at_once() {
    let config = "[run]\nrobot = ['sh', '../start.sh']\nrebot = ['rebot']\n";
    let project = project(config, &[("a", "TESTS\nOnly\n  Note  Only")]);
    // A log never counts, so it stands for the tag of a container, which cannot be seen.
    project.write("../start.sh", "exec \"$(cat ~/tag.log)/robot\" \"$@\"\n");
    let choose = |at: usize| {
        std::fs::write(project.outside("tag.log"), robot_folders()[at].to_str().unwrap()).unwrap();
    };
    // The first is also on the path, which says nothing of the wrapper.
    choose(0);
    assert_eq!(states(&run(&project, &[]).ok()), ["Only passed"]);
    for (version, options) in [(1, &[][..]), (2, &["--", "--output", "other.xml"])] {
        choose(version);
        let ran = run(&project, options).ok().says("another Robot Framework version");
        assert_eq!(states(&ran), ["Only passed"]);
        assert!(states(&run(&project, &[]).ok()).is_empty());
    }
}
