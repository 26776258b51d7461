//! The hook has no new build, so it reasons about what the next one could use.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use testsieve_test_support::binary;

use crate::fixture::*;

#[test]
fn a_new_file_flags_the_builds_that_could_pick_it_up() {
    let project = built(true);
    let cases: [(&str, &[&str]); 6] = [
        ("src/a/extra.c", &["a"]),
        ("src/b/stdc-predef.h", &["a", "b"]),
        ("src/b/shared.h", &["a", "b"]),
        ("GNUmakefile", &["a", "b"]),
        ("attic/older.c", &[]),
        ("include/unrelated.h", &[]),
    ];
    for (file, expected) in cases {
        project.write(file, "");
        assert_eq!(project.affected(&[]), expected, "{file}, untracked");
        project.sh("git add -A");
        assert_eq!(project.affected(&["--staged"]), expected, "{file}");
        project.sh("git reset -q --hard");
    }
}

#[test]
fn old_coverage_stays_safe_and_says_its_age() {
    let project = built(true);
    project.write("include/new.h", "#include \"newer.h\"\n");
    project.write("include/newer.h", "");
    project.append("src/a/a.c", "#include \"new.h\"\n");
    project.commit("Not built");
    project.commit("Nor this");
    project.append("include/newer.h", "int more;\n");
    project
        .testsieve(&["affected"])
        .ok()
        .says("1 of 2")
        .says("a: include/newer.h: the build may have come to use it")
        .says("2 commits old");
    project.sh("git checkout -q .; echo 'int more;' >> attic/old.c");
    assert_eq!(project.affected(&[]), NONE);
    project.sh("echo 'EXTRA = attic/old.c' >> b.mk; git commit -qm 'Not built either' b.mk");
    assert_eq!(project.affected(&[]), ["b"]);
}

#[test]
fn a_deletion_is_flagged_even_after_the_rebuild_that_dropped_the_file() {
    let project = small(true);
    project.write("src/a/extra.c", "int extra = 1;\n");
    project.commit("Extra");
    project.sh("git rm -q src/a/extra.c");
    build_both(&project);
    assert_eq!(project.affected(&["--staged"]), ["a"]);
}

#[test]
fn it_says_when_only_comments_changed() {
    let project = built(true);
    project.append("src/a/a.c", "// why\n");
    project
        .testsieve(&["affected"])
        .ok()
        .says("a: src/a/a.c: used by the build (only comments changed)");
}

#[test]
fn exact_builds_the_staged_content_away_from_the_work_tree() {
    let project = built(true);
    project.sh("echo 'int unused(void);' >> include/shared.h; echo 'int more = 1;' >> src/b/b.c; git add -A; echo broken >> src/a/a.c");
    let state = || {
        project
            .sh("git status --short; git worktree list; git for-each-ref; ls -lR --full-time out")
            .stdout
    };
    let before = state();
    assert_eq!(project.affected(&["--staged"]), ["a", "b"]);
    assert_eq!(project.affected(&["--exact"]), ["b"]);
    assert_eq!(state(), before);
    project.sh("git add -A");
    assert_eq!(project.affected(&["--exact"]), ["a", "b"], "what fails to build stays flagged");
}

#[test]
fn watch_answers_again_when_a_file_is_saved() {
    let project = built(true);
    let mut watcher = project
        .command("timeout")
        .arg("60")
        .arg(binary())
        .args(["affected", "--watch"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(watcher.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "testsieve: no product is affected");
    project.append("src/b/b.c", "int more;\n");
    assert!(lines.any(|line| line.contains("b: src/b/b.c")));
    project.sh(&format!("kill {}", watcher.id()));
    watcher.wait().unwrap();
}

#[test]
fn one_products_newer_build_does_not_clear_a_file_for_another() {
    let project = small(true);
    project.write("assets/one.txt", "1");
    project.write("include/table.def", "");
    project.append("src/a/a.c", "#include \"table.def\"\n");
    project.replace("Makefile", "$(OBJECTS)\nout", "$(OBJECTS); cat assets/*.txt >> $@\nout");
    project.commit("Assets");
    build_both(&project);
    project.sh("echo 2 > assets/two.txt; git add -A; rm -r out/a");
    project.build("a");
    assert_eq!(project.affected(&["--staged"]), ["a", "b"]);

    project.sh("git reset -q --hard; echo 'CFLAGS += -include table.def' >> b.mk; git commit -qam Table; echo 'int t;' > include/table.def");
    assert_eq!(project.affected(&[]), ["a", "b"]);
}

#[test]
fn a_new_folder_counts_where_the_build_takes_a_share_of_its_neighbours() {
    let project = small(true);
    project.sh("mkdir -p plat/own plat/others; touch plat/own/own.c");
    project.append("src/a/a.c", "#include \"../../plat/own/own.c\"\n");
    let cases: [(u32, &[&str]); 2] = [(2, &["a"]), (30, &[])];
    for (others, expected) in cases {
        project.sh(&format!("rm -rf plat/new; seq -f plat/others/%g.c {others} | xargs touch"));
        project.commit("Other platforms");
        build_both(&project);
        project.write("plat/new/new.c", "");
        assert_eq!(project.affected(&[]), expected, "beside {others} others");
    }
}

#[test]
fn a_header_in_another_platforms_folder_shadows_nothing() {
    let project = small(true);
    project.sh("git mv b.mk src/b; echo 'include src/b/b.mk' > b.mk");
    project.commit("Give b's folder a makefile");
    build_both(&project);
    project.write("src/b/new/shared.h", "");
    assert_eq!(project.affected(&[]), ["b"]);
}
