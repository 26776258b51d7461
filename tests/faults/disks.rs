//! Disks that are full, and git directories that are read-only.

use testsieve_test_support::{Project, Ran, Sidecar};

use crate::scene::*;

/// No file can grow beyond so many blocks. By default the attempt kills; with the signal ignored it
/// fails, as on a full disk.
fn limits(blocks: u32) -> [String; 2] {
    [format!("ulimit -f {blocks}"), format!("trap '' XFSZ; ulimit -f {blocks}")]
}

/// Root is bound by modes only once it has given up the right to override them.
fn with_read_only(project: &Project, folder: &str, script: &str) -> Ran {
    project.sh(&format!("chmod -R a-w {folder}"));
    let ran = project.with_env("SCRIPT", script).try_sh(
        r#"[ "$(id -u)" != 0 ] || bound='setpriv --bounding-set -dac_override --inh-caps -all'
        exec $bound sh -ec '[ ! -w .git ] || exit 99; eval "$SCRIPT"'"#,
    );
    project.sh(&format!("chmod -R u+w {folder}"));
    ran
}

#[test]
fn on_a_full_disk_builds_and_hooks_go_on_and_everything_runs() {
    for limit in limits(0) {
        let project = built();
        let full = |script: &str| project.try_sh(&format!("{limit}; {script}"));
        pass(&project, "image");
        assert_nothing_is_skipped("image", full);
        assert_builds_end_as_their_commands("image", full);
        assert_eq!(project.owed_sets("image"), BOTH, "the earlier record is gone");
        project.sh("test ! -e ../dep.xml");
        full("testsieve collect -p plain -o ../dep.xml").exits(2).says("cannot write");
        full("testsieve select -p plain --format robot > ../args").exits(2).says("cannot write");
        full("testsieve run -p plain -d ../results").exits(2).says("cannot use");

        project.sh("echo 'int more;' >> src/radio.c; git add -A");
        full("testsieve affected").ok().says("src/radio.c");
        full("TESTSIEVE_SERVER=: testsieve hook run pre-commit").ok().says("src/radio.c");
    }
}

#[test]
fn wherever_the_disk_runs_full_a_failure_is_recorded_kept_or_refused() {
    let project = built();
    for limit in [0, 1, 4, 16, 64, 80, 128].into_iter().flat_map(limits) {
        pass(&project, "image");
        let failed = output(&project, "image", "FAIL");
        let ran = project.try_sh(&format!("{limit}; testsieve record -p image {failed}"));
        if ran.code != Some(0) {
            ran.exits(2).says("record them again");
            assert_eq!(project.owed_sets("image"), BOTH, "the loss is noted");
            project.sh("rm .git/testsieve/spool/local/*.rejected");
            project.testsieve(&["record", "-p", "image", &failed]).ok();
        }
        assert_eq!(project.owed_sets("image"), ["one"], "{limit}");
    }
    project.testsieve(&["ledger", "check"]).ok();
}

#[test]
fn a_file_size_limit_leaves_no_lock_on_the_index() {
    let project = built();
    // An index that is as young as a file, and in the past, is worth refreshing.
    project.sh("rm -r .git/testsieve/builds; touch -t 200101010000 .git/index; touch src/main.c");
    project.sh("ulimit -f 0; testsieve build -p image -- true");
    project.commit("Go on");
}

#[test]
fn an_installation_on_a_full_disk_leaves_the_hook_that_was_there() {
    let project = built();
    project.sh(
        "testsieve hook uninstall; cd .git/hooks; echo 'exit 1' > pre-commit; chmod +x pre-commit",
    );
    let hooks = || project.sh("ls -A .git/hooks; cat .git/hooks/pre-commit").stdout;
    let before = hooks();
    for limit in limits(1) {
        project.try_sh(&format!("{limit}; testsieve hook install")).exits(2).says("cannot install");
        assert_eq!(hooks(), before);
    }
}

#[test]
fn with_a_read_only_git_directory_everything_runs_and_no_failure_is_lost() {
    let project = built();
    let read_only = |script: &str| with_read_only(&project, ".git", script);
    pass(&project, "image");
    assert_nothing_is_skipped("image", read_only);
    let failed = output(&project, "image", "FAIL");
    read_only(&format!("testsieve record -p image {failed}")).ok().says("are kept");
    assert_eq!(project.sh("git status --porcelain").stdout, "");
    assert_eq!(project.owed_sets("image"), ["one"]);

    project.write("../fail-two", "");
    read_only("testsieve run -p image -d ../results").exits(1).says("1 failed");
    assert_eq!(project.owed_sets("image"), BOTH);

    read_only("testsieve collect -p plain").ok().says("<coverage");
    project.sh("echo 'int more;' >> src/radio.c; git add -A");
    read_only("testsieve affected --staged").ok().says("src/radio.c");
    read_only(".git/hooks/pre-commit").ok().says("src/radio.c");
    read_only("testsieve hook install").exits(2).says("cannot install");
}

#[test]
fn a_build_that_cannot_reach_the_git_directory_voids_the_earlier_record() {
    let project = built();
    let other_flags = "testsieve build -p plain -- sh build.sh plain -O3";
    let builds: [&dyn Fn() -> Ran; 3] = [
        &|| with_read_only(&project, ".git", other_flags),
        &|| project.sh(&format!("mv .git ../away; {other_flags}; mv ../away .git")),
        &|| with_read_only(&project, ".git", &other_flags.replace("-p", "--config absent -p")),
    ];
    pass(&project, "plain");
    for build in builds {
        build().ok().says("not recorded");
        assert_nothing_is_skipped("plain", |script| project.try_sh(script));
        assert_eq!(project.sh("git status --porcelain").stdout, "");
        project.sh("rm -r out/plain; testsieve build -p plain");
        assert_eq!(project.owed_sets("plain"), NONE);
    }
}

#[test]
fn in_a_read_only_checkout_only_a_named_build_counts() {
    let local = built();
    let sidecar = Sidecar::start(&local);
    let project = sidecar.serving(&local);
    let read_only = |script: &str| with_read_only(&project, ".", script);
    project.sh("testsieve build -p image -o ../good.xml");
    pass(&project, "image");
    assert_builds_end_as_their_commands("image", read_only);
    assert_nothing_is_skipped("image", read_only);
    read_only("testsieve select -p image --build ../good.xml").ok().says("run 0 of 2");
}

#[test]
fn results_in_a_spool_that_cannot_be_listed_are_not_taken_for_none() {
    let project = built();
    pass(&project, "image");
    project.sh("mkdir -p .git/testsieve/spool; ln -s local .git/testsieve/spool/local");
    assert_nothing_is_skipped("image", |script| project.try_sh(script));
}
