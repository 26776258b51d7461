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
