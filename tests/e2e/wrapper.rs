//! `build` stays out of the build's way, and leaves no record that could mislead.

use std::io::{BufRead, BufReader};
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use testsieve_test_support::binary;

use crate::fixture::*;

#[test]
fn output_input_and_exit_status_are_the_builds_own() {
    let project = small(false);
    let ran = project
        .try_sh("echo in | testsieve build -p a -- sh -c 'cat; echo err >&2; exit 7'")
        .exits(7);
    assert_eq!((ran.stdout.as_str(), ran.stderr.lines().next()), ("in\n", Some("err")));
    project.testsieve(&["build", "-p", "a", "--", "no-such-program"]).exits(127);
    let status = project
        .command(binary())
        .args(["build", "-p", "a", "--", "sh", "-c", "kill -TERM $$"])
        .output()
        .unwrap()
        .status;
    assert_eq!(status.signal(), Some(15));
}

#[test]
fn a_signal_to_the_wrapper_reaches_the_build() {
    let project = passed(false);
    let script = "trap 'exit 9' TERM; echo ready; for i in $(seq 200); do sleep 0.05; done";
    let mut wrapper = project
        .command(binary())
        .args(["build", "-p", "a", "--", "sh", "-c", script])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    BufReader::new(wrapper.stdout.take().unwrap()).lines().next();
    assert_eq!(owing(&project), ["a"], "no record stands while it builds");
    project.sh(&format!("kill -TERM {}", wrapper.id()));
    assert_eq!(wrapper.wait().unwrap().code(), Some(9));
    assert_eq!(owing(&project), ["a"]);
}

#[test]
fn the_build_runs_whatever_is_wrong_with_testsieve() {
    for damage in [
        "echo '[' >> testsieve.toml",
        "echo damaged > .git/index",
        "sed -i s/products.a/products.c/ testsieve.toml",
    ] {
        let project = passed(true);
        project.sh(&format!("cp .git/index ..; echo old > ../dep.xml; {damage}"));
        project
            .testsieve(&["build", "-p", "a", "-o", "../dep.xml", "--", "echo", "built"])
            .ok()
            .says("built")
            .says("not recorded");
        project.sh("test ! -e ../dep.xml; cp ../index .git; git checkout -q .");
        assert_eq!(owing(&project), ["a"], "{damage}");
    }
}

#[test]
fn after_a_failed_build_everything_runs_though_the_old_image_is_there() {
    let project = passed(true);
    project.testsieve(&["build", "-p", "a", "--", "false"]).exits(1);
    project.testsieve(&["select", "-p", "a"]).ok().says("run 4 of 4").says("the last build failed");
    assert_eq!(project.affected(&[]), NONE);
    project.build("a");
    assert_eq!(owing(&project), NONE);
}

#[test]
fn a_source_that_changes_during_the_build_makes_it_unknown() {
    let project = small(false);
    for edit in [
        "cp src/a/a.c ..; echo 'int x;' >> src/a/a.c; cp ../a.c src/a",
        "echo 'int late;' >> src/a/a.c",
    ] {
        let xml = wrap(&project, &format!("make -s P=a; {edit}"));
        assert_eq!(
            attributes(&xml, "fingerprint", "cause"),
            ["src/a/a.c changed during the build"]
        );
    }
}

#[test]
fn fingerprints_do_not_depend_on_the_place_or_the_number_of_jobs() {
    for with_artifacts in [true, false] {
        let project = small(with_artifacts);
        project.sh("git clone -q . '../else where'");
        let build = |project, jobs: &str| {
            fingerprint(&wrap(
                project,
                &format!("make -s {jobs} P=a CFLAGS='-g -I\"$(CURDIR)/include\"'"),
            ))
        };
        assert_eq!(build(&project, "-j1"), build(&project.at("../else where"), "-j 4"));
    }
}

#[test]
fn without_artifacts_the_command_variables_and_compiler_count() {
    let project = small(false);
    project.append("a.mk", "CFLAGS += -DLEVEL=0$(LEVEL)\n");
    let clean = |project: &_, command: &str| {
        fingerprint(&wrap(project, &format!("rm -rf out; make -s P=a {command}")))
    };
    let plain = clean(&project, "");
    assert_eq!(clean(&project.with_env("UNRELATED", "1").with_env("BUILD_NUMBER", "2"), ""), plain);
    assert_ne!(clean(&project, "DEP='-MD -O3'"), plain);
    for (name, value) in [("CFLAGS", "-O3"), ("LEVEL", "s3cret"), ("CC", "clang")] {
        assert_ne!(
            clean(&project.with_env(name, value).with_env("DEP", "-MD -w"), ""),
            plain,
            "{name}"
        );
        assert!(!project.read("../dep.xml").contains("s3cret"));
    }
}

#[test]
fn a_flag_that_make_did_not_rebuild_for_is_not_taken_as_tested() {
    let project = passed(false);
    project.append("a.mk", "CFLAGS += -O0\n");
    project.build("a");
    project.test("a");
    project.sh("rm -r out/a");
    project.build("a");
    assert_eq!(owing(&project), ["a"], "only now does the flag take effect");
}

#[test]
fn stamp_files_are_left_out() {
    let project = small(false);
    project.replace("src/main.c", "#include", "#include \"../out/version.h\"\n#include");
    let build = || {
        fingerprint(&wrap(
            &project,
            "mkdir -p out; echo \"// $(date +%N)\" > out/version.h; make -s P=a",
        ))
    };
    assert_ne!(build(), build());
    project.replace("testsieve.toml", "[", "stamp-files = ['out/version.h']\n[");
    assert_eq!(build(), build());
}

#[test]
fn delta_lists_both_sides_of_a_rename_in_three_formats() {
    let project = small(true);
    project.sh("git mv flash.sh 'a&b.sh'; echo more >> README.md; git rm -q attic/old.c; echo file > attic");
    project.commit("Move");
    let delta = |format| project.testsieve(&["delta", "HEAD~", "HEAD", "--format", format]).ok();
    assert_eq!(
        delta("text").stdout,
        project.sh("git diff --no-renames --name-only HEAD~ HEAD").stdout
    );
    assert_eq!(
        testsieve_test_support::names(&delta("json").json()["files"], "status"),
        ["modified", "added", "added", "deleted", "deleted"]
    );
    delta("xml").says("<file path=\"a&amp;b.sh\" status=\"added\"/>");
}

#[test]
fn without_artifacts_a_new_source_that_the_build_could_take_voids_the_record() {
    let project = passed(false);
    project.sh("echo 'int unused;' > attic/new.c; echo 'int more = 1;' > src/a/new.c; make -s P=a");
    assert_eq!(owing(&project), ["a"], "untracked");
    project.commit("Add");
    assert_eq!(owing(&project), ["a"]);
}
