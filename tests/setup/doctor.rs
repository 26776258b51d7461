//! `doctor`'s checks, apart from stamps.

use testsieve_test_support::{Project, Sidecar, names};

use crate::projects::*;

fn plain() -> Project {
    scripted("cc -MD main.c -o out/fw.elf", "", r#"["out/fw.elf"]"#)
}

#[test]
fn a_sound_set_up_has_no_warning_and_stays_as_it_is() {
    let project = plain();
    project.sh("testsieve hook install; testsieve build --product p");
    project.test("p");
    project.append("main.c", "int uncommitted;\n");
    let state = "find . -type f ! -name 'ledger.sqlite*' | sort | xargs cksum; testsieve report";
    let before = project.sh(state).stdout;
    project.testsieve(&["doctor"]).ok().says("0 errors, 0 warnings");
    assert_eq!(project.sh(state).stdout, before);
}

#[test]
fn uncommitted_changes_are_built() {
    let project = plain();
    project.append("main.c", "#error unfinished\n");
    project.testsieve(&["doctor"]).exits(1).says("the last build failed").says("unfinished");
    project.testsieve(&["doctor", "--no-build"]).ok();
}

#[test]
fn it_builds_before_the_first_commit() {
    let project = plain();
    project.sh("rm -rf .git; git init -q; git add -A");
    project.testsieve(&["doctor"]).ok().says("the same fingerprint");
}

#[test]
fn a_wrong_configuration_exits_with_2() {
    let project = plain();
    project.testsieve(&["doctor", "--product", "q"]).exits(2).says("unknown product");
    project.append("testsieve.toml", "test-sets = [\"bot\"]\n");
    assert_complains(&doctor(&project, &["--no-build"], 2), "configuration", "did you mean `boot`");
    project.append("testsieve.toml", "artefacts = []\n");
    assert_complains(&doctor(&project, &[], 2), "configuration", "testsieve.toml:5");
}

#[test]
fn an_unreadable_repository_or_ledger_is_broken() {
    let project = plain();
    project.write(".git/testsieve/ledger.sqlite", "This is no database, but it is long enough.");
    assert_complains(&doctor(&project, &["--no-build"], 1), "ledger", "ledger.sqlite");
    project.sh("rm -rf .git");
    assert_complains(&doctor(&project, &[], 1), "git", "cannot read the git repository");
}

#[test]
fn results_wait_while_the_sidecar_is_down() {
    let project = plain();
    let sidecar = Sidecar::start(&project);
    let project = sidecar.serving(&project);
    project.build("p");
    let output = project.run_robot("p", &[], &[]);
    project.testsieve(&["doctor", "--no-build"]).ok().says("the sidecar answers");
    drop(sidecar);
    project.testsieve(&["record", "--product", "p", &output]);
    assert_complains(&doctor(&project, &["--no-build"], 1), "ledger", "1 run wait");
}

#[test]
fn suites_sets_patterns_and_records_are_checked() {
    let project = plain();
    project.write("tests/forgotten.robot", SUITE);
    project.write("tests/garbled.robot", b"*** Test Cases ***\n\xff\xfe\n");
    let rest = "test-sets = [\"boot\"]\ninputs = [\"rig/**\"]\n[test-sets.hollow]\n";
    let config = project.read("testsieve.toml");
    project.write("testsieve.toml", format!("stamp-symbols = [\"gone\"]\n{config}{rest}"));
    project.testsieve(&["build", "--product", "p", "--no-watch"]).ok();
    let report = doctor(&project, &["--no-build"], 0);
    assert_complains(&report, "suites", "tests/garbled.robot always runs");
    assert_complains(&report, "sets", "hollow has no tests");
    assert_complains(&report, "sets", "no product runs Tests.Forgotten.Boots");
    assert_complains(&report, "patterns", "`rig/**` in `inputs` of p");
    assert_complains(&report, "record", "not watched");
    assert_complains(&report, "stamps", "`gone` is in none");
    assert_complains(&report, "hooks", "testsieve hook install");
    project.testsieve(&["build", "--product", "p", "--", "false"]).exits(1);
    assert_complains(&doctor(&project, &["--no-build"], 0), "record", "fingerprint is unknown");
}

#[test]
fn an_unlisted_output_is_named_only_if_it_does_not_repeat() {
    let script = "cd out; cc -MD -c ../main.c; cc main.o -Wl,-Map=fw.map -o fw.elf
        objcopy -O ihex fw.elf fw.hex; strip fw.elf -o small.elf; gzip -k fw.elf
        date > build.log; echo 'int x;' > table.c; touch done
        cc -O2 ../main.c -o loader.elf; head -c 64 /dev/urandom > files.img";
    let project = scripted(script, "", r#"["out/fw.elf"]"#);
    let report = doctor(&project, &[], 0);
    assert_complains(&report, "stamps", "out/files.img differs between two builds");
    assert_complains(&report, "stamps", "list it in `signed-artifacts`");
    let counts = ["stamps", "artifacts"].map(|check| complaints(&report, check).len());
    assert_eq!(counts, [1, 0], "{report:#}");
    project.append("testsieve.toml", "signed-artifacts = ['out/files.img']\n");
    project.testsieve(&["doctor"]).ok().says("the same fingerprint");
}

#[test]
fn unclaimed_files_are_listed_by_how_often_they_changed() {
    let project = plain();
    for (round, files) in
        ["ci.yml flash.sh", "flash.sh README.md build.sh main.c"].iter().enumerate()
    {
        project.sh(&format!("for file in {files}; do echo >> $file; done"));
        project.commit(&format!("Round {round}"));
    }
    let report = doctor(&project, &[], 0);
    assert_eq!(names(&report["unclaimed"], "path"), ["flash.sh", "ci.yml"]);
    assert_eq!(report["unclaimed"][0]["commits"], 2);
}
