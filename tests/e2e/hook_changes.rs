//! The hooks see the right change, however git is used.

use testsieve_test_support::Project;

use crate::fixture::*;

fn hooked() -> Project {
    let project = built(true);
    project.testsieve(&["hook", "install"]).ok();
    project
}

#[test]
fn a_commit_names_products_sets_and_the_file() {
    let project = hooked();
    pass_both(&project);
    let ran = project.sh("echo 'int more;' >> src/a/a.c; echo '    Log    more' >> tests/two.resource; git add -A; git commit -qm Both");
    let expected = "testsieve: all products are affected (2)\n  a: src/a/a.c: used by the build, and 1 more -> one, two\n  b: tests/two.resource: test code changed (keyword Check two) -> two\n";
    assert_eq!(ran.stderr, expected);
}

#[test]
fn commit_all_and_commit_path_have_their_own_index() {
    let project = hooked();
    project.sh("echo 'int more;' | tee -a src/a/a.c >> src/b/b.c; git add src/a");
    project.sh("git commit -qm Path src/b/b.c").says("1 of 2").says("b: src/b/b.c");
    project.sh("git reset -q; git commit -qam All").says("1 of 2").says("a: src/a/a.c");
    project.sh("git commit -q --amend -m Reworded").says("no product is affected");
}

#[test]
fn staged_means_staged() {
    let project = built(true);
    project.sh("echo 'int more;' >> src/a/a.c; git add -A; git show HEAD:src/a/a.c > src/a/a.c; echo 'int more;' >> src/b/b.c; touch note.txt; git add -N note.txt");
    assert_eq!(project.affected(&["--staged"]), ["a"]);
    project.sh("git rm -qf note.txt; touch untracked.log");
    assert_eq!(project.affected(&[]), ["b"]);
    project.commit("More");
    assert_eq!(
        project.at("src").affected(&["--base", "HEAD~"]),
        ["a", "b"],
        "the log file is tracked now"
    );
    project
        .testsieve(&["affected", "--base", "origin/absent"])
        .ok()
        .says("all products")
        .says("`origin/absent` is no commit");
}

#[test]
fn deletions_renames_and_links() {
    let project = small(true);
    project.sh("git mv src/b/b.c attic/b.c; ln -s ../../attic/b.c src/b/b.c");
    project.commit("Link");
    build_both(&project);
    let cases: [(&str, &[&str]); 6] = [
        ("git rm -q src/a/a.c", &["a"]),
        ("git mv src/a/a.c attic/moved.txt; git rm -qf attic/moved.txt", &["a"]),
        ("mkdir docs; git mv a.mk docs/a.md", &["a"]),
        ("git rm -q attic/old.c", &[]),
        ("echo 'int more;' >> attic/b.c", &["b"]),
        ("ln -sf ../../attic/old.c src/b/b.c", &["b"]),
    ];
    for (change, expected) in cases {
        project.sh(&format!("{change}; git add -A"));
        assert_eq!(project.affected(&["--staged"]), expected, "{change}");
        project.sh("git reset -q --hard");
    }
    pass_both(&project);
    project.sh("git rm -q tests/one/suite.robot tests/one.resource");
    project
        .testsieve(&["affected", "--staged"])
        .ok()
        .says("test code changed, and 1 more -> one\n");
}

#[test]
fn a_submodule_counts_for_the_products_that_use_it() {
    let project = small(true);
    project.sh("git init -q ../sdk; cd ../sdk; echo '#define SDK 1' > sdk.h; git add -A; git commit -qm One");
    project.sh("for name in sdk tools; do git -c protocol.file.allow=always submodule -q add \"$PWD/../sdk\" $name; done");
    project.append("src/a/a.c", "#include \"../../sdk/sdk.h\"\nint sdk = SDK;\n");
    project.commit("Use it");
    build_both(&project);
    pass_both(&project);
    project.testsieve(&["hook", "install"]).ok();
    project.sh("echo '#define SDK 2' > sdk/sdk.h");
    assert_eq!(
        (project.affected(&[]), owing(&project)),
        (vec!["a".into()], vec!["a"]),
        "edited inside"
    );
    project
        .sh("git -C sdk commit -qam Two; git commit -qam Bump")
        .says("1 of 2")
        .says("a: sdk: used by the build");
    build_both(&project);
    assert_eq!(owing(&project), ["a"]);
    project
        .sh("git -C tools commit -q --allow-empty -m Two; git commit -qam Bump")
        .says("tools: no build, test or rule claims it");
    assert_eq!(reason(&project, "b"), "unclaimed tools");
}

#[test]
fn the_first_commit() {
    let project = small(true);
    project.sh("rm -rf .git; git init -q; testsieve hook install");
    project.build("a");
    project.sh("git add -A; git commit -qm First").says("all products are affected");
}

#[test]
fn a_linked_worktree_shares_hooks_coverage_and_passes() {
    let project = hooked();
    project.test("a");
    project.sh("git worktree add -q ../linked");
    let linked = project.at("../linked");
    assert_eq!(linked.owed_sets("a"), BOTH_SETS, "it has built nothing");
    linked.build("a");
    assert_eq!(linked.owed_sets("a"), NONE);
    linked
        .sh("echo 'int more;' >> src/b/b.c; git commit -qam More")
        .says("1 of 2")
        .says("b: src/b/b.c");
}

#[test]
fn unusual_repositories_work() {
    let cases = [
        ("git init -q --object-format=sha256", "true", "1 of 2"),
        ("git init -q", "git update-index --index-version 4 --split-index", "1 of 2"),
        (
            "git init -q",
            "git sparse-checkout set --cone --sparse-index src include tests",
            "1 of 2",
        ),
    ];
    for (init, setting, expected) in cases {
        let project = small(true);
        project.sh(&format!("rm -rf .git; {init}; git add -A; git commit -qm Start; {setting}; testsieve hook install"));
        build_both(&project);
        project.sh("echo 'int more;' >> src/a/a.c; git commit -qam More").says(expected);
    }
}

#[test]
fn a_push_is_compared_with_what_the_remote_has() {
    let project = hooked();
    project.sh("git init -q --bare ../remote; git remote add origin ../remote; git push -q origin main").says("all products are affected");
    project.sh("echo 'int more;' >> src/a/a.c; git commit -qanm A; echo more >> README.md; git commit -qanm Docs");
    project.sh("git push -q origin HEAD:refs/for/main").says("1 of 2").says("a: src/a/a.c");
    project.sh("git push -q origin main").says("1 of 2");
    project.sh("git checkout -qb topic; echo 'int more;' >> src/b/b.c; git commit -qanm B; git push -q origin topic").says("b: src/b/b.c");
    assert_eq!(
        project.sh("git push -q origin :topic main").stderr,
        "",
        "a deletion, and nothing new"
    );
}
