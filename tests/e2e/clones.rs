//! Clones in which git knows more than testsieve can read.

use std::path::Path;

use testsieve_test_support::{Project, names};

use crate::fixture::*;

const PARTIAL: &str = "partial clone";

/// The last commit changes a source of `a`, and a keyword.
fn cloned(origin: &Project, options: &str) -> Project {
    origin.append("src/a/a.c", "int more;\n");
    origin.append("tests/one.resource", "    Log    more\n");
    origin.commit("More");
    origin.sh(&format!(
        "git config uploadpack.allowFilter true; git clone -q {options} file://$PWD ../clone"
    ));
    origin.at("../clone")
}

#[track_caller]
fn delta_lists_everything(clone: &Project, cause: &str) {
    let tracked = clone.sh("git ls-files").stdout;
    for range in [&["HEAD~1", "HEAD"][..], &["HEAD~1..HEAD"], &["HEAD~1...HEAD"]] {
        let listed = clone.testsieve(&[&["delta"], range].concat()).ok();
        assert_eq!(listed.says("every tracked file counts").says(cause).stdout, tracked);
    }
    let delta = |format| clone.testsieve(&["delta", "HEAD~1", "HEAD", "--format", format]).ok();
    let json = delta("json").json();
    assert!(json["fallback"].as_str().unwrap().contains(cause));
    assert!(names(&json["files"], "status").iter().all(|status| status == "modified"));
    delta("xml").says(" fallback=\"");
    clone.testsieve(&["delta", "HEAD~1"]).exits(2).says("two revisions");
}

#[track_caller]
fn affects_everything(clone: &Project, options: &[&str], cause: &str) {
    assert_eq!(clone.affected(options), ["a", "b"]);
    clone.testsieve(&[&["affected"], options].concat()).ok().says(cause);
}

#[test]
fn with_a_reftable_every_command_says_so_and_selects_everything() {
    let git = std::env::var("TESTSIEVE_TEST_GIT").expect("run `cargo xtask test`");
    let origin = small(true);
    let path = origin.sh("printf %s \"$PATH\"").stdout;
    let folder = Path::new(&git).parent().unwrap().display();
    let clone = cloned(&origin, "");
    build_both(&clone);
    pass_both(&clone);
    // The passes and the build records stay.
    let clone = clone.with_env("PATH", &path.replacen(':', &format!(":{folder}:"), 1));
    clone.sh("git clone -q --ref-format=reftable ../project ../table
              mv .git/testsieve ../table/.git; rm -rf .git; mv ../table/.git .; git reset -q");
    assert_eq!(clone.sh("git rev-parse --show-ref-format").stdout, "reftable\n");

    delta_lists_everything(&clone, "reftable");
    for options in [&[][..], &["--staged"], &["--base", "HEAD~1"], &["--exact"]] {
        affects_everything(&clone, options, "reftable");
    }
    assert_eq!(clone.owed_sets("a"), BOTH_SETS);
    clone.sh("rm -r out");
    clone.build("a").says("reftable");
    assert!(clone.root.join("out/a/fw").exists());
    for _ in 0..2 {
        clone.testsieve(&["run", "-p", "a"]).ok().says("reftable").says("4 passed");
    }
    assert!(clone.select("a", &[])["fallback"].as_str().unwrap().contains("reftable"));
    clone.testsieve(&["replay", "HEAD~1..HEAD"]).exits(2).says("reftable");
    clone.testsieve(&["doctor"]).says("reftable");

    clone.sh("testsieve hook install; echo more >> README.md");
    for command in ["git commit -qam Docs", "git push -q origin HEAD:topic"] {
        clone.sh(command).says("all products are affected").says("reftable");
    }
}

#[test]
fn a_treeless_clone_selects_everything_where_it_lacks_a_tree() {
    let clone = cloned(&small(true), "--filter=tree:0");
    build_both(&clone);
    delta_lists_everything(&clone, PARTIAL);
    for range in ["HEAD~1", "HEAD~1..HEAD", "HEAD..HEAD~1"] {
        affects_everything(&clone, &["--base", range], PARTIAL);
    }
    let [old, new] = ["HEAD~1", "HEAD"].map(|it| clone.sh(&format!("git rev-parse {it}")).stdout);
    let push = format!("refs/heads/main {} refs/heads/main {}", new.trim(), old.trim());
    let hook = clone.sh(&format!("echo {push} | testsieve hook run pre-push"));
    hook.says("all products are affected").says(PARTIAL);
    clone.testsieve(&["delta", "nonesuch", "HEAD"]).exits(2).says("is no commit");

    // The rest needs only what is checked out.
    clone.testsieve(&["run", "-p", "a"]).ok().says("4 passed");
    assert_eq!(clone.owed_sets("a"), NONE);
    clone.sh("testsieve hook install; echo 'int own2;' >> src/b/b.c");
    clone.sh("git commit -qam Other").says("1 of 2");
}

#[test]
fn a_blobless_clone_selects_everything_where_it_lacks_a_test_file() {
    let clone = cloned(&small(true), "--filter=blob:none");
    build_both(&clone);
    let delta = clone.testsieve(&["delta", "HEAD~1", "HEAD"]).ok();
    assert_eq!(delta.stdout, "src/a/a.c\ntests/one.resource\n");
    for range in ["HEAD~1", "HEAD..HEAD~1"] {
        affects_everything(&clone, &["--base", range], "tests/one.resource: this is a partial");
    }
}

#[test]
fn a_shallow_clone_selects_everything_where_it_lacks_a_commit() {
    let clone = cloned(&small(true), "--depth 1");
    delta_lists_everything(&clone, "shallow clone");
    affects_everything(&clone, &["--base", "HEAD~1"], "shallow clone");
}
