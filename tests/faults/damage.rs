//! Each file that testsieve keeps, after a disk or a person has been at it.

use std::fs;
use std::path::Path;

use fastrand::Rng;
use testsieve_test_support::{Project, names};

use crate::scene::*;

/// Empty, cut, with a stretch of zeros, and with one bit changed.
fn damaged(content: &[u8], bits: usize) -> Vec<Vec<u8>> {
    let (mut rng, length) = (Rng::with_seed(1), content.len());
    let mut zeroed = content.to_vec();
    zeroed[length / 2..length * 7 / 8].fill(0);
    let flipped = (0..bits).map(|_| {
        let mut flipped = content.to_vec();
        flipped[rng.usize(..length)] ^= 1 << rng.u8(..3);
        flipped
    });
    [Vec::new(), content[..length / 2].to_vec(), zeroed].into_iter().chain(flipped).collect()
}

fn with_each_damage(file: &Path, bits: usize, mut check: impl FnMut()) {
    for content in damaged(&fs::read(file).unwrap(), bits) {
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
        check();
    }
}

/// Still well-formed.
fn misspell(file: &Path, old: &str, new: &str) {
    let mut content = fs::read(file).unwrap();
    let at = content.windows(old.len()).position(|part| part == old.as_bytes()).unwrap();
    content.splice(at..at + old.len(), new.bytes());
    fs::write(file, content).unwrap();
}

fn spool_a_failure(project: &Project) -> std::path::PathBuf {
    let failed = output(project, "image", "FAIL");
    project.sh(&format!(
        "ledger=.git/testsieve/ledger.sqlite; mv $ledger ../good; echo damaged > $ledger
        testsieve record -p image {failed}; mv ../good $ledger"
    ));
    file(project, ".git/testsieve/spool/local/*.results")
}

#[test]
fn after_damage_to_waiting_results_no_earlier_pass_counts() {
    let project = built();
    pass(&project, "image");
    let waiting = spool_a_failure(&project);
    with_each_damage(&waiting, 12, || {
        assert_eq!(project.owed_sets("image"), BOTH);
        project.sh("rm .git/testsieve/spool/local/*.rejected");
    });
    fs::write(&waiting, "").unwrap();
    assert_nothing_is_skipped("image", |script| project.try_sh(script));
    eventually(|| {
        record(&project, "image", "PASS");
        project.owed_sets("image").is_empty()
    });
}

#[test]
fn a_corrupt_or_newer_ledger_stops_nothing_and_loses_nothing() {
    let newer = "python3 -c \"import sqlite3; db = sqlite3.connect('.git/testsieve/ledger.sqlite'); \
        db.execute('INSERT INTO migrations VALUES (9999)'); db.commit(); db.close()\"";
    let cut = "truncate -s 10000 .git/testsieve/ledger.sqlite";
    for (damage, cause) in [(newer, "upgrade testsieve"), (cut, "malformed")] {
        let project = built();
        let run = |script: &str| project.try_sh(script);
        pass(&project, "image");
        project.sh(&format!("cp .git/testsieve/ledger.sqlite ../good; {damage}"));
        let ledger = || fs::read(project.root.join(".git/testsieve/ledger.sqlite")).unwrap();
        let before = ledger();
        assert_nothing_is_skipped("image", run);
        assert_builds_end_as_their_commands("plain", run);
        run("testsieve collect -p plain").ok().says(cause);
        project.write("../fail-one", "");
        run("testsieve run -p image -d ../results").exits(1).says(cause);
        project
            .sh("echo 'int more;' >> src/radio.c; git commit -qam More; git reset -q --hard HEAD~");
        assert!(ledger() == before, "it was written to");
        project.sh("cp ../good .git/testsieve/ledger.sqlite");
        assert_eq!(project.owed_sets("image"), ["one"]);
    }
}

#[test]
fn no_lost_page_of_the_ledger_hides_a_failure() {
    const PAGE: usize = 4096;
    let project = built();
    pass(&project, "image");
    record(&project, "image", "FAIL");
    let ledger = project.root.join(".git/testsieve/ledger.sqlite");
    let sound = fs::read(&ledger).unwrap();
    for start in (0..sound.len()).step_by(PAGE) {
        let mut content = sound.clone();
        content[start..start + PAGE].fill(0);
        ["sqlite-wal", "sqlite-shm"]
            .iter()
            .for_each(|end| drop(fs::remove_file(ledger.with_extension(end))));
        fs::write(&ledger, content).unwrap();
        assert!(project.owed_sets("image").contains(&"one".into()), "at {start}");
    }
}

#[test]
fn a_damaged_hook_cache_clears_no_product_and_blocks_no_commit() {
    let project = built();
    let cache = file(&project, ".git/testsieve/coverage/image-*/*.packed");
    let sound = fs::read(&cache).unwrap();
    project.sh("echo -O2 > flags.txt; git add -A");
    with_each_damage(&cache, 40, || {
        let hook = project.sh(".git/hooks/pre-commit");
        assert!(hook.stderr.contains("all products are affected"), "{hook:?}");
    });
    fs::create_dir_all(cache.parent().unwrap()).unwrap();
    fs::write(&cache, sound).unwrap();
    misspell(&cache, "src/radio.c", "src/radio.d");
    project.sh("git reset -q --hard; echo 'int more;' >> src/radio.c");
    let ran = project.testsieve(&["affected", "--format", "json"]).ok().says("image is damaged");
    assert_eq!(names(&ran.json()["products"][0]["test_sets"], ""), BOTH);
    project.build("image");
    project.sh("git commit -qam More").says("src/radio.c: used by the build");
}

#[test]
fn a_damaged_build_record_hides_no_change() {
    let project = built();
    pass(&project, "plain");
    project.sh("echo 'int more;' >> src/radio.c");
    with_each_damage(&file(&project, ".git/testsieve/builds/plain-*/*.xml"), 40, || {
        assert_eq!(project.owed_sets("plain"), BOTH);
    });
}

#[test]
fn a_damaged_memory_drops_no_file_from_the_coverage_of_an_idle_build() {
    let project = built();
    let memory = file(&project, ".git/testsieve/builds/plain-*/*.json");
    misspell(&memory, "flags.txt", "flags.txu");
    let check = || {
        let xml = project.sh("testsieve build -p plain -o ../dep.xml; cat ../dep.xml").stdout;
        assert!(
            xml.contains(r#"<file path="flags.txt""#) || !xml.contains(r#"sight="watched""#),
            "{xml}"
        );
    };
    check();
    project.sh("rm -r out/plain; testsieve build -p plain");
    with_each_damage(&memory, 10, check);
}

#[test]
fn a_new_source_voids_the_record_though_the_hook_cache_or_the_commit_is_gone() {
    for loss in [
        "rm -r .git/testsieve/coverage",
        "git worktree add -q ../other; (cd ../other; testsieve build -p plain)",
        "git commit -qn --amend -m Other; git reflog expire --expire=all --all; git gc -q --prune=now",
    ] {
        let project = built();
        pass(&project, "plain");
        project.sh(loss);
        assert_eq!(project.owed_sets("plain"), NONE, "{loss}");
        project.sh("echo 'int new;' > src/new.c; sh build.sh plain");
        assert_eq!(project.owed_sets("plain"), BOTH, "{loss}");
        project.sh("git add -A; git commit -qnm New");
        assert_eq!(project.owed_sets("plain"), BOTH, "{loss}");
    }
}

#[test]
fn a_damaged_or_lost_index_hides_no_change() {
    let project = built();
    project.sh("echo true > flash.sh; git add -A; git commit -qnm Flash; testsieve build -p image");
    pass(&project, "image");
    project.sh("echo false > flash.sh");
    with_each_damage(&project.root.join(".git/index"), 30, || {
        assert_eq!(project.owed_sets("image"), BOTH);
    });
    project.sh("rm .git/index; testsieve build -p image");
    record(&project, "image", "PASS");
    project.sh("echo other > flash.sh");
    assert_nothing_is_skipped("image", |script| project.try_sh(script));
}

#[test]
fn a_variable_without_a_value_is_not_set() {
    let mut project = built();
    for name in ["CONFIG", "TIMEOUT", "SERVER", "BUDGET", "SPOOL"] {
        project = project.with_env(&format!("TESTSIEVE_{name}"), "");
    }
    project.sh("testsieve build -p image; testsieve hook run pre-commit");
    pass(&project, "image");
}

#[test]
fn an_earlier_hook_that_is_a_link_runs_though_its_second_link_is_gone() {
    let project = built();
    project.sh(
        "printf '#!/bin/sh\\necho earlier' > ../hook; chmod +x ../hook; testsieve hook uninstall",
    );
    project.sh("ln -s ../../../hook .git/hooks/pre-commit; testsieve hook install");
    project
        .sh("rm -r .git/hooks/testsieve-links; git commit -q --allow-empty -m Empty")
        .says("earlier");
}
