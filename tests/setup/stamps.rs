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
    assert_cured(&project, "red", &["built_at"], &[]);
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
    assert_cured(&project, "project", &[], &[]);
}

#[test]
fn cmake_without_artifacts() {
    let project = cmake_project();
    project.sh("testsieve init");
    assert_cured(&project, "project", &[], &["build/stamp.h"]);
}

#[track_caller]
fn assert_refused(project: &Project, cause: &str) -> String {
    let report = doctor(project, &[], 0);
    assert_complains(&report, "stamps", cause);
    assert_complains(&report, "stamps", "pin the stamp");
    assert_eq!(names(&report["lines_to_add"], ""), [""; 0]);
    report["findings"].to_string()
}

fn stamped(source: &str) -> Project {
    let script = r#"cc -DNOW=$(date +%s) -DTEXT="\"$(date +%N)\"" main.c -o out/fw.elf"#;
    scripted(script, source, r#"["out/fw.elf"]"#)
}

#[test]
fn code_is_not_masked() {
    assert_refused(&stamped("long built(void) { return NOW; }"), "the code of built differs");
}

#[test]
fn an_unknown_stamp_in_an_unnamed_string_is_shown_and_not_masked() {
    let project = stamped(r#"const char *built = "built " TEXT; long at = NOW;"#);
    let findings = assert_refused(&project, "an unnamed string");
    assert!(findings.contains(r#"\", then \"built "#), "{findings}");
}

#[test]
fn a_banner_with_known_stamps_needs_no_line() {
    let project = stamped(r#"const char banner[] = "v1.2 " __DATE__ " " __TIME__;"#);
    let report = doctor(&project, &[], 0);
    assert_eq!(
        [complaints(&report, "stamps"), names(&report["lines_to_add"], "")].concat(),
        [""; 0]
    );
    assert!(report["findings"].to_string().contains("masked: "), "{report:#}");
}

#[test]
fn a_symbol_that_also_holds_a_version_is_not_proposed() {
    let project = stamped(r#"const char banner[] = "v1.2 build " TEXT;"#);
    assert_refused(&project, "banner also holds a version");
}

#[test]
fn a_symbol_without_a_size_is_told_from_an_absent_one() {
    let project = stamped(r#"asm(".section .rodata; bare: .byte 1; .text");"#);
    project.replace("testsieve.toml", "[", "stamp-symbols = ['bare', 'absent']\n[");
    project.build("p").says("`bare` has no size").says("`absent` is in none");
    let report = doctor(&project, &["--no-build"], 0);
    assert_complains(&report, "stamps", "`bare` has no size");
    assert_complains(&report, "stamps", "`absent` is in none");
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
    assert_refused(&scripted("date +%N > out/fw.bin", "", r#"["out/fw.bin"]"#), "list the ELF");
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
