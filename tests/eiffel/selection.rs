//! What results from events do to a selection.

use serde_json::json;
use testsieve_test_support::{Project, names};

use crate::fixture::*;

const ALL: [&str; 3] = ["Tests.A.A", "Tests.B.B", "Tests.C.C"];

fn only(rule: &str) -> Project {
    let project = project();
    project.append(
        "testsieve.toml",
        &format!("[strategies.only]\nonly = true\nfirst = [{{ {rule} }}]\n"),
    );
    project.commit("Add a strategy");
    project.build("p");
    project
}

#[test]
fn a_pass_proves_nothing_and_a_failure_puts_a_pass_in_doubt() {
    let project = project();
    let head = project.commit("Tested elsewhere");
    project.build("p");
    import(
        &project,
        &Flow::days_ago(1).tested(&head, &ALL.map(|test| (test, "PASSED"))).events,
        &[],
    );
    assert_eq!(to_run(&project, &[]).len(), 3);
    project.test("p");
    import(&project, &Flow::days_ago(2).tested(&head, &[(ALL[0], "FAILED")]).events, &[]);
    assert_eq!(to_run(&project, &[]), [""; 0]);
    import(
        &project,
        &Flow::days_ago(0).tested(&head, &[(ALL[1], "FAILED")]).events,
        &["--product", "its-other-name"],
    );
    assert_eq!(to_run(&project, &[]), [ALL[1]]);
}

#[test]
fn tests_that_tend_to_fail_with_these_files_go_first() {
    let project = only("fails-with-changes = 0.5");
    project.replace(
        "testsieve.toml",
        "cat radio/radio.c power/power.c",
        "cc -MD -MF fw.d -E main.c",
    );
    project.write("main.c", "#include \"radio/radio.c\"\n#include \"power/power.c\"\n");
    project.append(".gitignore", "fw.d\n");
    project.commit("Compile");
    let change = |file: &str| {
        project.append(file, "1");
        project.commit("Change")
    };
    // Two builds at a time, whose results come one by one.
    for days in [9, 8] {
        let builds = [("radio/radio.c", ALL[2]), ("power/power.c", ALL[1])];
        let mut flow = Flow::days_ago(days);
        let artifacts = builds.map(|(file, failing)| {
            let commit = change(file);
            let submitted = flow.change(&commit, &[]);
            (flow.artifact(&commit, &[("ELEMENT", &submitted)]).1, failing)
        });
        for test in ALL {
            for (artifact, failing) in &artifacts {
                flow.run(test, artifact, None, if test == *failing { "FAILED" } else { "PASSED" });
            }
            import(&project, &flow.events, &[]);
        }
    }
    for (file, failing) in [("radio/radio.c", ALL[2]), ("power/power.c", ALL[1])] {
        project.build("p");
        project.test("p");
        change(file);
        project.build("p");
        assert_eq!(to_run(&project, &["--strategy", "only"]), [failing]);
        let ordered = to_run(&project, &["--strategy", "fails-with-changes"]);
        assert_eq!((&*ordered[0], ordered.len()), (failing, 3));
    }
}

#[test]
fn only_the_environment_that_was_used_counts_as_run_there() {
    let project = only("not-run-here-for = '7d'");
    let mut flow = Flow::days_ago(30);
    let (_, artifact) = flow.artifact("1", &[]);
    let (lab, field) = (flow.environment("Lab rig 7"), flow.environment("field"));
    flow.run(ALL[2], &artifact, Some(&lab), "PASSED");
    flow.time += 29 * 86_400_000;
    flow.run(ALL[0], &artifact, Some(&lab), "PASSED");
    let recipe = json!({ "id": "r1", "testCase": { "id": ALL[1] }, "constraints": [{ "key": "environment", "value": "lab" }] });
    flow.add(
        "TestExecutionRecipeCollectionCreated",
        json!({ "batches": [{ "recipes": [recipe] }] }),
        &[],
    );
    let trigger = flow.trigger(ALL[1], &artifact);
    flow.data()["recipeId"] = "r1".into();
    flow.start(&trigger, Some(&field));
    flow.finish(&trigger, "PASSED");
    import(&project, &flow.events, &["--match-environment", "lab=lab rig *"]);

    let due = |environment| {
        let mut tests = to_run(&project, &["--strategy", "only", "--environment", environment]);
        tests.sort();
        tests
    };
    assert_eq!(due("lab"), [ALL[1], ALL[2]]);
    assert_eq!(due("field"), [ALL[0], ALL[2]]);
    assert_eq!(
        to_run(&project, &["--strategy", "not-run-here", "--environment", "lab"])[2],
        ALL[0]
    );
    let trace = ask(&project, &["trace", "pkg:generic/p@1"]);
    assert_eq!(names(&trace["tests"], "environment"), ["lab", "lab", "field"]);
    project.testsieve(&["eiffel", "trace", "p@1"]).ok().says("in field, asked for lab");
}

#[test]
fn a_build_has_the_files_of_the_commits_since_its_previous_version() {
    let (origin, mut flow) = (project(), Flow::days_ago(1));
    let project = Project::empty();
    project
        .testsieve(&["eiffel", "import", "-", "--clone", "nowhere"])
        .exits(2)
        .says("no git clone");
    project.sh(&format!("git clone -q {} ../clone", origin.root.display()));
    let mut changes = vec![String::from("none")];
    for file in ["first", "second", "third"] {
        origin.write(file, "");
        let previous = changes.last().unwrap().clone();
        changes.push(flow.change(&origin.commit(file), &[("PREVIOUS_VERSION", &previous)]));
    }
    let (before, _) = flow.artifact("1", &[("ELEMENT", &changes[1])]);
    let (_, artifact) =
        flow.artifact("2", &[("ELEMENT", &changes[3]), ("PREVIOUS_VERSION", &before)]);
    import(&project, &flow.events, &["--clone", "../clone"]);

    // The clone has the commits only by the time that the results come.
    project.sh("git -C ../clone fetch -q");
    let known = flow.events.len();
    flow.run("A", &artifact, None, "FAILED");
    import(&project, &flow.events[known..], &["--clone", "../clone"]);
    project.sh("testsieve history export -o out");
    let files = project.read("out/changes.csv");
    assert!(
        files.contains("second") && files.contains("third") && !files.contains("first"),
        "{files}"
    );
}
