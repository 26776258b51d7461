//! `doctor`'s two builds: what it offers to mask, and what it refuses to.

use testsieve_test_support::{Project, names};

use crate::projects::*;

/// Adds what `doctor` prints, and checks that a later build of a new commit then owes nothing.
#[track_caller]
fn assert_cured(project: &Project, product: &str, symbols: &[&str], files: &[&str]) {
    let report = doctor(project, &["--product", product], 0);
    assert_eq!(names(&report["stamp_symbols"], ""), symbols, "{report:#}");
    assert_eq!(names(&report["stamp_files"], ""), files, "{report:#}");
    add_proposed_lines(project, &report);
    project.sh("git clean -fdXq");
    project.build(product);
    project.test(product);
    project.commit("Mask the stamps");
    project.sh("git clean -fdXq; sleep 1");
    project.build(product);
    assert_eq!(project.owed_sets(product), [""; 0], "{report:#}");
}

#[test]
fn make_with_artifacts() {
    let project = make_project();
    project.sh("make BOARD=red; testsieve init");
    assert_cured(&project, "red", &["built_at", "version"], &[]);
    let report = doctor(&project, &["--product", "red"], 0);
    assert_eq!([complaints(&report, "stamps"), complaints(&report, "artifacts")].concat(), [""; 0]);
}

#[test]
fn make_without_artifacts() {
    let project = make_project();
    project.sh("testsieve init");
    assert_cured(&project, "red", &[], &["build/red/version.h"]);
}

#[test]
fn cmake_with_artifacts() {
    let project = cmake_project();
    project.sh("cmake -S . -B build; cmake --build build; testsieve init");
    assert_cured(&project, "project", &["stamp"], &[]);
}

#[test]
fn cmake_without_artifacts() {
    let project = cmake_project();
    project.sh("testsieve init");
    assert_cured(&project, "project", &[], &["build/stamp.h"]);
}

#[track_caller]
fn assert_refused(project: &Project, cause: &str) {
    let report = doctor(project, &[], 0);
    assert_complains(&report, "stamps", cause);
    assert_complains(&report, "stamps", "pin the stamp");
    assert_eq!(names(&report["lines_to_add"], ""), [""; 0]);
}

fn stamped(source: &str) -> Project {
    let script = r#"cc -DNOW=$(date +%s) -DTEXT="\"$(date +%s)\"" main.c -o out/fw.elf"#;
    scripted(script, source, r#"["out/fw.elf"]"#)
}

#[test]
fn code_is_not_masked() {
    assert_refused(&stamped("long built(void) { return NOW; }"), "the code of built differs");
}

#[test]
fn an_unnamed_string_is_not_masked() {
    assert_refused(&stamped("const char *built = TEXT; long at = NOW;"), "an unnamed string");
}

#[test]
fn a_table_that_holds_a_stamp_is_not_masked() {
    assert_refused(
        &stamped("const long limits[8] = {NOW, 1, 2};"),
        "limits holds more than a stamp",
    );
}

#[test]
fn what_a_stamp_of_varying_length_moves_is_not_masked() {
    let script = r#"echo 0123456789abcdef | tr '\n' x >> "$HOME/builds"
        cc -DTEXT="\"$(cat "$HOME/builds")\"" main.c -o out/fw.elf"#;
    let source = "const char text[] = TEXT; const int next = 1; const int *pointer = &next;";
    assert_refused(&scripted(script, source, r#"["out/fw.elf"]"#), "the length of text varies");
}

#[test]
fn a_whole_artifact_is_not_masked() {
    assert_refused(&scripted("date > out/fw.bin", "", r#"["out/fw.bin"]"#), "list the ELF");
}

#[test]
fn a_long_generated_source_is_not_masked() {
    let script = "(echo // $(date); seq -f 'int v%g;' 500) > out/table.h; cc -MD main.c -o out/fw";
    assert_refused(&scripted(script, "#include \"out/table.h\"", "[]"), "more than a stamp");
}

#[test]
fn a_pattern_that_would_mask_a_source_too_is_not_proposed() {
    let script = "echo // $(date) > version.h; cc -MD main.c -o out/fw";
    let project = scripted(script, "#include \"version.h\"\n#include \"lib/version.h\"", "[]");
    project.write("lib/version.h", "int protocol = 2;\n");
    project.commit("Add a library");
    assert_refused(&project, "another file of its name");
}
