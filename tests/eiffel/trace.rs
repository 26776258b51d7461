//! Which tests ran on a change, and which changes are in an artifact.

use serde_json::json;
use testsieve_test_support::{Project, names};

use crate::fixture::*;

/// Three changes in a line, and a library's. The second is never built by itself.
fn traced() -> Project {
    let (project, mut flow) = (Project::empty(), Flow::days_ago(1));
    let first = flow.change("aaaaaaa1", &[]);
    let proposed = flow.add(
        "SourceChangeCreated",
        json!({ "gitIdentifier": { "commitId": "ddddddd4" } }),
        &[],
    );
    flow.run("Before merging", &proposed, None, "PASSED");
    let second = flow.change("bbbbbbb2", &[("PREVIOUS_VERSION", &first), ("CHANGE", &proposed)]);
    let third = flow.change("ccccccc3", &[("PREVIOUS_VERSION", &second)]);
    let of_library = flow.change("eeeeeee5", &[]);
    let (_, library) = flow.artifact("library", &[("ELEMENT", &of_library), ("ELEMENT", "lost")]);
    let (_, old) = flow.artifact("1", &[("ELEMENT", &first)]);
    let (_, new) = flow.artifact("2", &[("ELEMENT", &third), ("ELEMENT", &library)]);
    flow.run("On the old", &old, None, "PASSED");
    let deployed = flow.add("ArtifactDeployed", json!({}), &[("ARTIFACT", &new)]);
    flow.run("On the new", &deployed, None, "FAILED");
    let trigger = flow.trigger("By hand", &new);
    flow.data()["executionType"] = "MANUAL".into();
    flow.add("TestCaseCanceled", json!({}), &[("TEST_CASE_EXECUTION", &trigger)]);
    import(&project, &flow.events, &[]);
    project
}

#[test]
fn the_tests_that_ran_on_a_change() {
    let project = traced();
    let tests = |subject| ask(&project, &["trace", subject])["tests"].clone();
    assert_eq!(names(&tests("AAAAAAA"), "test"), ["On the old"]);
    assert_eq!(names(&tests("eeeeeee5"), "outcome"), ["fail", "cancelled"]);
    for form in ["bbbbbbb2", "ddddddd4"] {
        let tests = tests(form);
        assert_eq!(names(&tests, "test"), ["Before merging", "On the new", "By hand"]);
        assert_eq!([&tests[0]["later"], &tests[1]["later"]], [false, true]);
    }
    project.testsieve(&["eiffel", "trace", "bbbbbbb"]).ok().says("manual, with a later change");
    project.testsieve(&["eiffel", "trace", "1234567"]).exits(2).says("no change, artifact");
}

#[test]
fn the_changes_in_an_artifact() {
    let project = traced();
    let trace = ask(&project, &["trace", "pkg:generic/p@2"]);
    assert_eq!(
        names(&trace["changes"], "commit"),
        ["eeeeeee5", "ccccccc3", "bbbbbbb2", "aaaaaaa1"]
    );
    assert_eq!([&trace["changes"][1]["earlier"], &trace["changes"][2]["earlier"]], [false, true]);
    assert_eq!(names(&trace["tests"], "item"), ["pkg:generic/p@2"; 2]);
    project
        .testsieve(&["eiffel", "trace", "pkg:generic/p@2"])
        .ok()
        .says("4 changes")
        .says("may be more changes: lost");
}

#[test]
fn links_in_a_circle_come_to_an_end() {
    let (project, mut flow) = (Project::empty(), Flow::days_ago(1));
    let id = |index: usize| format!("00000001-0000-4000-8000-{index:012x}");
    flow.change("aaaaaaa", &[("PREVIOUS_VERSION", &id(0))]);
    flow.artifact("1", &[("ELEMENT", &id(0)), ("ELEMENT", &id(2)), ("PREVIOUS_VERSION", &id(1))]);
    flow.start(&id(3), Some(&id(3)));
    flow.finish(&id(3), "FAILED");
    flow.run("A", &id(2), Some(&id(0)), "PASSED");
    assert_eq!(import(&project, &flow.events, &[])["results"], 1);
    for subject in ["aaaaaaa", "pkg:generic/p@1"] {
        assert_eq!(names(&ask(&project, &["trace", subject])["tests"], "test"), ["A"]);
    }
}
