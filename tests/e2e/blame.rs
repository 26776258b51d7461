//! Which changes are named for a run, and which a branch is charged with.

use testsieve_test_support::{Project, names};

use crate::fixture::*;

const QUIET_FILES: &str = "include/shared.h src/a/a.c src/a/b.c";

fn four_sources() -> Project {
    let project = small(true);
    project.write("src/a/b.c", "int b;\n");
    project.write("src/main.c", project.read("src/main.c") + "int line = __LINE__;\n");
    project.commit("More");
    project.build("a");
    project.test("a");
    project
}

fn change(project: &Project, line: &str, files: &str) {
    project.sh(&format!("echo '{line}' | tee -a {files}"));
    project.commit("Change");
}

fn blamed(project: &Project) -> Vec<String> {
    project.build("a");
    let selection = project.select("a", &[]);
    let reasons = selection["run"][0]["reasons"].as_array().into_iter().flatten();
    reasons.filter_map(|reason| Some(reason["path"].as_str()?.to_owned())).collect()
}

#[test]
fn comments_are_not_blamed_though_their_commit_was_never_built() {
    let project = four_sources();
    change(&project, "// A note", QUIET_FILES);
    change(&project, "int more = 1;", "src/main.c");
    assert_eq!(blamed(&project), ["src/main.c"]);

    project.write("../fail-one", "");
    project.testsieve(&["record", "-p", "a", &project.run_robot("a", &[], &[])]);
    project.testsieve(&["history", "refit"]).ok();
    let report = project.testsieve(&["report", "--format", "json"]).ok().json();
    let files = names(&report["costs"], "path");
    assert_eq!(Vec::from_iter(files.iter().filter(|it| !it.is_empty())), ["src/main.c"]);
    assert_eq!(names(&report["heat"]["modules"], ""), ["src"]);
}

#[test]
fn a_build_with_the_same_image_clears_its_changes_wherever_it_stands() {
    let project = four_sources();
    change(&project, "extern int unused;", "include/shared.h");
    assert_eq!(blamed(&project), NONE);
    change(&project, "int more = 1;", "src/main.c");
    assert_eq!(blamed(&project), ["src/main.c"]);
    change(&project, "extern int spare;", "src/a/a.c");
    assert_eq!(blamed(&project), ["src/main.c"]);
    project.append("src/a/b.c", "int uncommitted = 1;\n");
    assert_eq!(blamed(&project), ["src/a/b.c", "src/main.c"]);
    change(&project, "int real = 1;", "src/a/a.c");
    assert_eq!(blamed(&project), ["src/a/a.c", "src/a/b.c", "src/main.c"]);
}

#[test]
fn a_comment_that_moves_a_line_number_is_blamed_when_nothing_else_changed() {
    let project = four_sources();
    project.sh("sed -i '1i // A note' src/main.c");
    assert_eq!(blamed(&project), ["src/main.c"]);
}

#[test]
fn a_branch_is_not_charged_with_later_commits_of_its_base() {
    let project = built(true);
    project.sh("git checkout -qb topic");
    change(&project, "int more = 1;", "src/a/a.c");
    project.sh("git checkout -q main");
    change(&project, "int later = 1;", "src/b/b.c");
    assert_eq!(project.affected(&["--base", "main...topic"]), ["a"]);
    assert_eq!(project.affected(&["topic..."]), ["b"]);
    assert_eq!(project.affected(&["--base", "main..topic"]), ["a", "b"]);
    assert_eq!(project.affected(&["--exact", "--base", "main...topic"]), ["a"]);
    assert_eq!(project.testsieve(&["delta", "main...topic"]).ok().stdout, "src/a/a.c\n");
    project.testsieve(&["delta", "main"]).exits(2).says("two revisions");
    project.testsieve(&["affected", "--staged", "main...topic"]).exits(2).says("not a range");
    for base in ["main", "main...HEAD"] {
        project.testsieve(&["affected", "--base", base]).ok().says("the base is the head");
    }

    project.sh("git checkout -q topic");
    assert_eq!(project.affected(&["--base", "main"]), ["a"]);
    assert_eq!(project.testsieve(&["affected", "--base", "main"]).ok().stderr, "");
    project.append("src/b/b.c", "int uncommitted;\n");
    assert_eq!(project.affected(&["--base", "main"]), ["a", "b"]);
    assert_eq!(project.affected(&["--base", "main", "--staged"]), ["a"]);
}

#[test]
fn a_shallow_clone_needs_the_merge_base() {
    let project = small(true);
    project.sh("git branch topic");
    change(&project, "More", "README.md");
    project.sh("git checkout -q topic");
    (0..2).for_each(|_| change(&project, "Other", "README.md"));
    project.sh("git clone -q --depth 2 --no-single-branch file://$PWD ../clone");
    project.sh("git clone -q --depth 1 --no-single-branch file://$PWD ../tips");
    assert_eq!(project.at("../clone").testsieve(&["affected", "--base", "HEAD~"]).ok().stderr, "");
    let answer = project.at("../tips").testsieve(&["affected", "--base", "origin/main"]);
    answer.ok().says("all products").says("shallow clone");
}
