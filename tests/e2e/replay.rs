use serde_json::json;
use testsieve_test_support::Project;

use crate::fixture::*;

#[test]
fn replay_counts_each_rule_and_goes_on_where_it_stopped() {
    let project = small(true);
    let changes = [
        "echo '// comment' >> include/shared.h",
        "echo 'int more = 1;' >> src/a/a.c",
        "echo 'CFLAGS += -O0' >> b.mk",
        "echo false >> flash.sh",
        "echo broken >> src/a/a.c",
        "git checkout -q HEAD~ src",
    ];
    for change in changes {
        project.sh(change);
        project.commit("Change");
    }
    project.replace("testsieve.toml", "make -s P=a", "echo >> $HOME/builds; make -s P=a");
    let builds_of_a = || project.read("../builds").len();
    let replay = |options: &[&str]| {
        project.testsieve(&[&["replay", "--format", "json"], options].concat()).ok().json()
    };
    replay(&["HEAD~6..HEAD~4"]);
    let totals = replay(&["HEAD~6"]);
    assert_eq!(builds_of_a(), 7);
    let counts = |totals: &serde_json::Value| {
        ["retest_all", "thesis", "testsieve", "image_changed", "failed_builds"]
            .map(|key| totals[key].clone())
    };
    assert_eq!(counts(&totals), [11, 4, 4, 2, 1]);
    assert_eq!(
        (&totals["thesis_misses"][0]["product"], &totals["hook_misses"], &totals["unclaimed"]),
        (&json!("b"), &json!([]), &json!({ "flash.sh": 2 }))
    );
    project
        .testsieve(&["replay", "HEAD~6..HEAD"])
        .ok()
        .says("would have missed 1 changed image")
        .says("b.mk: the product changed");
    assert_eq!(counts(&replay(&["HEAD~6", "--quick"])), counts(&totals));
    assert_eq!(builds_of_a(), 13, "the hook spares a the build for b.mk");
    project.replace("testsieve.toml", "[", "ignore = ['flash.sh']\n[");
    assert_eq!(replay(&["HEAD~6"])["testsieve"], 2);
    assert_eq!(builds_of_a(), 14, "only the failed build is tried again");
    project.sh("test ! -e out");
}

#[test]
fn a_range_that_is_longer_than_the_history_starts_at_its_first_commit() {
    let project = Project::with_files(&[
        ("testsieve.toml", "[products.p]\nbuild = 'cp main.c fw.bin'\nartifacts = ['fw.bin']\n"),
        ("main.c", "int one;\n"),
        ("tests/a.robot", "*** Test Cases ***\nA\n    No Operation\n"),
    ]);
    project.append("main.c", "int two;\n");
    project.commit("Two");
    let replay = |range| project.testsieve(&["replay", range, "--format", "json"]);
    assert_eq!(replay("HEAD~20").ok().says("oldest commit").json()["commits"], 1);
    replay("HAED~20").exits(2);
}

/// Its one test reads `rig/board.txt`. Then that file, `lint.sh` and the firmware change in turn.
fn with_a_rig_file() -> Project {
    let suite = "*** Settings ***\nLibrary    OperatingSystem\n\
        *** Test Cases ***\nA\n    Get File    ${CURDIR}/../rig/board.txt\n";
    let project = Project::with_files(&[
        ("testsieve.toml", "[products.p]\nbuild = 'cp main.c fw.bin'\nartifacts = ['fw.bin']\n"),
        (".gitignore", "/fw.bin\n"),
        ("main.c", "int one;\n"),
        ("lint.sh", "true\n"),
        ("rig/board.txt", "red\n"),
        ("tests/a.robot", suite),
    ]);
    for file in ["rig/board.txt", "lint.sh", "main.c"] {
        project.append(file, "more\n");
        project.commit("Change");
    }
    project
}

#[test]
fn replay_counts_both_ways_by_what_the_tests_were_last_seen_to_use() {
    let project = with_a_rig_file();
    let text = || project.testsieve(&["replay", "HEAD~3"]).ok();
    let totals = || project.testsieve(&["replay", "HEAD~3", "--format", "json"]).ok().json();
    let counts =
        || ["testsieve", "unclaimed_run", "unclaimed_observe"].map(|key| totals()[key].clone());
    text().says("No test run has been observed yet").says("with unclaimed = \"observe\"");
    assert_eq!(counts(), [3, 3, 1]);
    assert_eq!(totals()["unobserved"], json!({ "p": ["tests/a.robot"] }));
    project.sh("test ! -e .git/testsieve/ledger.sqlite");

    project.build("p");
    project.test("p");
    text().says("what they used when last observed");
    assert_eq!(counts(), [3, 3, 2]);
    assert_eq!(totals()["unclaimed"], json!({ "lint.sh": 1 }));

    project.sh("rm .git/testsieve/ledger.sqlite*");
    project.replace("testsieve.toml", "[", "unclaimed = 'observe'\n[");
    text().says("with unclaimed = \"run\"");
    assert_eq!(counts(), [2, 3, 2], "the hook's cache has the uses too");

    project.write("tests/b.robot", "*** Test Cases ***\nB\n    No Operation\n");
    text().says("No run of 1 suite of p has been observed");
}

#[test]
fn replay_says_when_it_shortens_the_list_of_unclaimed_files() {
    let project = with_a_rig_file();
    for files in ["a b c d e", "f g h i j k l m"] {
        project.sh(&format!("for name in {files}; do echo true > $name.sh; done"));
        project.commit("Scripts");
    }
    let replay = |range| project.testsieve(&["replay", range]).ok();
    replay("HEAD~5").says("10 of 12 files").says("more causes than a selection names");
    let whole = replay("HEAD~5..HEAD~").stdout;
    assert!(!whole.contains("has the rest") && !whole.contains("more causes"), "{whole}");
}
