//! Full runs, escapes, `verify` and `revoke`.

use testsieve_test_support::names;

use crate::fixture::*;

#[test]
fn a_full_run_finds_what_selection_would_have_skipped() {
    let project = passed(true);
    project.append("tests/two.resource", "    Log    changed\n");
    project.sh("touch ../fail-one ../fail-two");
    let output = project.run_robot("a", &["--all"], &[]);
    project
        .testsieve(&["record", "-p", "a", &output])
        .ok()
        .says("4 tests, 2 failed")
        .says("escape: Tests.One.Suite.Second");
    project.with_env("FIRST", &output).sh(
        "sed 's/<robot /<robot attempt=\"2\" /' \"$FIRST\" > ../retry.xml; testsieve record -p a ../retry.xml",
    );
    let report = project.testsieve(&["report", "--format", "json"]).ok().json();
    assert_eq!(names(&report["escapes"], "test"), ["Tests.One.Suite.Second"]);
    assert_eq!(project.owed_sets("a"), BOTH_SETS);
}

#[test]
fn shadow_mode_a_trailer_and_a_branch_force_a_full_run() {
    let project = passed(true);
    let would_skip = |project: &testsieve_test_support::Project| {
        let selection = project.select("a", &[]);
        selection["run"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|test| test["would_skip"]["passed_at"].is_string())
            .count()
    };
    project.append("testsieve.toml", "[full-run]\nbranches = ['release/*']\n");
    assert_eq!(would_skip(&project), 0);
    assert_eq!(would_skip(&project.with_env("GIT_BRANCH", "origin/release/1.0")), 4);
    project.commit("Try everything\n\ntestsieve: ALL");
    assert_eq!(would_skip(&project), 4);
    project.commit("Go on");
    assert_eq!(project.owed_sets("a"), NONE);
    project.append("testsieve.toml", "shadow = true\n");
    assert_eq!(would_skip(&project), 4);
}

#[test]
fn verify_names_each_pass_and_exact_wants_the_very_bytes() {
    let project = built(true);
    project.append("testsieve.toml", "[test-sets.one]\nalways = true\n");
    let revision = project.commit("Always");
    project.testsieve(&["verify", "-p", "a"]).exits(1).says("OWED  Tests.One.Suite.First");
    let output = project.run_robot("a", &[], &[]);
    project
        .with_env("BUILD_URL", "http://ci.example/job/1/")
        .testsieve(&["record", "-p", "a", "--rig", "rig-1", &output])
        .ok();
    let audit =
        project.testsieve(&["verify", "-p", "a", "--exact", "--format", "json"]).ok().json();
    let proof = &audit["passed"][3]["proof"];
    assert_eq!(
        [&proof["rig"], &proof["job_url"], &proof["revision"]],
        ["rig-1", "http://ci.example/job/1/", &revision]
    );
    assert_eq!(proof["sha256"]["out/a/fw"], project.sh("sha256sum out/a/fw").stdout[..64]);

    project.sh("rm -r out; CFLAGS=-g testsieve build -p a");
    project.testsieve(&["verify", "-p", "a"]).ok().says("a is verified: 4 of 4");
    project.testsieve(&["verify", "-p", "a", "--exact"]).exits(1).says("not byte for byte");
    project
        .testsieve(&["verify", "-p", "a", "--trust", "ci"])
        .exits(1)
        .says("not recorded by a trusted token");
    project.sh("echo damaged > .git/testsieve/ledger.sqlite");
    project.testsieve(&["verify", "-p", "a"]).exits(1).says("nothing can be verified");
}

#[test]
fn revoking_a_rig_withdraws_its_passes_and_lists_who_relied_on_them() {
    let project = built(true);
    for (set, rig) in [("one", "rig-1"), ("two", "rig-2")] {
        project
            .testsieve(&[
                "record",
                "-p",
                "a",
                "--rig",
                rig,
                &project.run_robot("a", &["--set", set], &[]),
            ])
            .ok();
    }
    let relying = project.select("a", &[])["id"].as_str().unwrap().to_owned();
    project.select("a", &["--set", "one"]);
    let revoke = |rig: &str, since: &str| {
        project.testsieve(&[
            "revoke",
            "--rig",
            rig,
            "--since",
            since,
            "--reason",
            "loose cable",
            "--format",
            "json",
        ])
    };
    revoke("rig-1", "2999-01-01").ok().says("no results of a rig");
    revoke("rig-1", "yesterday-ish").exits(2).says("is not a time");
    assert_eq!(names(&revoke("rig-2", "1h").ok().json()["selections"], "id"), [relying]);
    project
        .testsieve(&["select", "-p", "a"])
        .ok()
        .says("run 2 of 4")
        .says("rig rig-2: loose cable");
    project
        .testsieve(&["record", "-p", "a", "--rig", "rig-2", &project.run_robot("a", &[], &[])])
        .ok();
    assert_eq!(project.owed_sets("a"), NONE, "the rig was repaired");
}

#[test]
fn the_report_counts_a_repeated_answer_once() {
    let project = built(true);
    project.select("a", &[]);
    project.select("a", &["--set", "one"]);
    project.test("a");
    project.append("tests/two.resource", "    Log    changed\n");
    project.select("a", &[]);
    project.select("a", &["--set", "one"]);
    let savings = &project.testsieve(&["report", "--format", "json"]).ok().json()["products"][0];
    assert_eq!([&savings["tests_run"], &savings["tests_skipped"]], [4, 2]);
}
