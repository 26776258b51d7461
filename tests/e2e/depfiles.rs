//! `collect`, with nothing but dependency files to go by. Each test is a way in which they mislead.

use testsieve_test_support::Project;

use crate::fixture::*;

#[track_caller]
fn collect(project: &Project, script: &str) -> String {
    project.sh(script);
    project.testsieve(&["collect", "-p", "a", "out/a/**/*.d"]).ok().stdout
}

/// Both the fingerprint and the hook notice an edit to `file`.
#[track_caller]
fn assert_noticed(project: &Project, build: &str, file: &str, addition: &str) {
    project.commit("Prepare");
    let before = collect(project, &format!("rm -rf out; {build}"));
    project.append(file, addition);
    assert!(
        project.testsieve(&["affected"]).ok().stdout.contains(&format!("a: {file}")),
        "{file} is not in\n{before}"
    );
    assert_ne!(
        fingerprint(&collect(project, &format!("rm -rf out; {build}"))),
        fingerprint(&before)
    );
}

#[test]
fn gcc_and_clang_give_the_products_own_files() {
    for compiler in ["gcc", "clang"] {
        let project = small(false);
        project.write("include/odd $name #1.h", "");
        project.append("src/a/a.c", "#include <stddef.h>\n#include \"odd $name #1.h\"\n#ifdef B\n#include \"b.h\"\n#endif\n");
        project.write("src/b/b.h", "");
        project.commit("Odd");
        let xml = collect(&project, &format!("make -s P=a CC={compiler}; make -s P=b"));
        assert_eq!(
            attributes(&xml, "file", "path"),
            ["include/odd $name #1.h", "include/shared.h", "src/a/a.c", "src/main.c"]
        );
        let same = project.at("out").sh("testsieve collect -p a a/*.d a/a/*.d").stdout;
        assert_eq!(
            attributes(&same, "file", "path"),
            attributes(&xml, "file", "path"),
            "expanded by the shell, from a subfolder"
        );
    }
}

#[test]
fn build_files_count_because_no_dependency_file_shows_them() {
    let project = small(false);
    collect(&project, "make -s P=a");
    project.test("a");
    project.append("attic/old.c", "int more;\n");
    collect(&project, "true");
    assert_eq!(project.owed_sets("a"), NONE);
    project.append("a.mk", "CFLAGS += -O3\n");
    collect(&project, "rm -r out; make -s P=a");
    assert_eq!(reason(&project, "a"), "build-file a.mk");
}

#[test]
fn a_missing_dependency_file_hides_nothing() {
    let project = small(false);
    project.write("src/a/own.h", "");
    project.append("src/a/a.c", "#include \"own.h\"\n");
    assert_noticed(&project, "make -s P=a; rm out/a/a/a.d", "src/a/own.h", "int more = 1;\n");
    collect(&project, "rm out/a/main.d");
    project.testsieve(&["select", "-p", "a"]).ok().says("no dependency files were found");
}

#[test]
fn a_stale_dependency_file_is_not_taken_for_a_fresh_build() {
    let project = small(false);
    collect(&project, "make -s P=a");
    collect(&project, "sed -i s/1/2/ include/shared.h");
    project.test("a");
    collect(&project, "make -s P=a");
    assert_eq!(project.owed_sets("a"), BOTH_SETS, "the pass was of the old objects");
}

#[test]
fn the_old_dependency_file_of_a_failed_compile_is_stale() {
    let project = small(true);
    collect(&project, "make -s P=a");
    project.test("a");
    project.append("src/a/a.c", "#include \"absent.h\"\n");
    collect(&project, "! make -s P=a");
    project.testsieve(&["select", "-p", "a"]).ok().says("src/a/a.c is newer than the artifacts");
}

#[test]
fn system_headers_in_the_repository_count_despite_mmd() {
    let project = small(false);
    project.write("sdk/hal.h", "#include <regs.h>\n");
    project.write("sdk/regs.h", "");
    project.append("src/a/a.c", "#if 1\n#include \"hal.h\"\n#endif\n");
    assert_noticed(
        &project,
        "make -s P=a DEP='-MMD -isystem sdk'",
        "sdk/regs.h",
        "int more = 1;\n",
    );
}

#[test]
fn headers_behind_a_precompiled_one_count() {
    let project = small(false);
    project.write("include/inner.h", "");
    project.append("include/shared.h", "#include \"inner.h\"\n");
    let build = "mkdir -p out/pch; gcc -O1 -x c-header include/shared.h -o out/pch/shared.h.gch; make -s P=a CFLAGS='-O1 -Iout/pch -Iinclude'";
    assert_noticed(&project, build, "include/inner.h", "int more(void);\n");
}

#[test]
fn assembly_and_its_data_count_though_no_dependency_file_lists_them() {
    let project = small(false);
    project.write("start.s", ".data\n.incbin \"docs/logo.md\"\n.section .note.GNU-stack\n");
    project.write("docs/logo.md", "1");
    let build =
        "mkdir -p out/a; gcc -MD -c start.s -o out/a/start.o; make -s P=a EXTRA=out/a/start.o";
    assert_noticed(&project, build, "docs/logo.md", "2");
    assert_noticed(&project, build, "start.s", ".data\n.byte 1\n");
}

#[test]
fn a_header_that_is_only_probed_for_counts() {
    let project = small(false);
    project.append("src/a/a.c", "#if __has_include(\"option.h\")\nint option = 1;\n#endif\n");
    project.commit("Probe");
    let before = collect(&project, "make -s P=a");
    project.write("include/option.h", "");
    project.sh("git add -A");
    project.testsieve(&["affected"]).ok().says("a: include/option.h: new");
    assert_ne!(fingerprint(&collect(&project, "rm -r out; make -s P=a")), fingerprint(&before));
}

#[test]
fn dot_dot_after_a_link_is_where_the_link_leads() {
    let project = small(false);
    project.sh("mkdir -p deep/er; touch deep/er/keep deep/y.h y.h; ln -s deep/er link");
    project.append("src/a/a.c", "#include \"link/../y.h\"\n");
    project.commit("Link");
    let xml = collect(&project, "make -s P=a DEP='-MD -I.'");
    assert!(covers(&xml, "deep/y.h") && covers(&xml, "link") && !covers(&xml, "y.h"), "{xml}");
}

#[test]
fn paths_are_relative_to_wherever_the_compiler_ran() {
    let project = small(false);
    project.write("a.c", "int decoy;\n");
    project.commit("A file of the same name");
    for object in ["../../out/a/a.o", "$PWD/../../out/a/a.o"] {
        let xml = collect(
            &project,
            &format!("rm -rf out; mkdir -p out/a; cd src/a; gcc -MD -c a.c -o {object}"),
        );
        assert!(covers(&xml, "src/a/a.c"), "{xml}");
    }
}

#[test]
fn paths_from_a_container_or_from_windows_are_mapped_or_else_guessed() {
    let project = small(false);
    project.write(
        "out/a/main.d",
        "main.o: /container/fw/src/main.c \\\r\n C:\\Work\\FW\\include\\shared.h src\\a\\a.c\r\n",
    );
    let files = ["include/shared.h", "src/a/a.c", "src/main.c"];
    let guessed = collect(&project, "true");
    assert_eq!(attributes(&guessed, "file", "path"), files);
    project.replace(
        "testsieve.toml",
        "[products.b]",
        "path-map = { '/container/fw' = '.', 'c:\\work\\fw' = '.' }\n[products.b]",
    );
    let mapped = collect(&project, "true");
    assert_eq!(
        (attributes(&mapped, "file", "path"), attributes(&mapped, "file", "seen")),
        (files.map(String::from).into(), vec!["compiler".to_owned(); 3])
    );
}

#[test]
fn the_assemblers_linkers_and_other_tools_files_are_understood() {
    let project = small(false);
    project.sh("echo 1 > logo.bin; printf '.incbin \"logo.bin\"' > start.s; echo 'SECTIONS { .text : { *(.text) } }' > 'my link.ld'; touch kernel.c iar.c msvc.c");
    project.commit("Tools");
    project.write("out/a/.kernel.o.cmd", "savedcmd_kernel.o := gcc\n\nsource_kernel.o := kernel.c\n\ndeps_kernel.o := \\\n    $(wildcard include/config/X) \\\n  include/shared.h \\\n\nkernel.o: $(deps_kernel.o)\n");
    project.write("out/a/iar.d", format!("{}/iar.c\n", project.root.display()));
    project.write(
        "out/a/msvc.json",
        r#"{"Version": "1.2", "Data": {"Source": "c:\\work\\MSVC.c", "Includes": []}}"#,
    );
    project.write(
        "out/a/rust.d",
        "out/a/lib.rlib: attic/old.c\n\nattic/old.c:\n\n# env-dep:KEY=s3cret\n",
    );
    project.sh("as --MD out/a/start.d start.s -o out/a/start.o; ld -T 'my link.ld' --dependency-file=out/a/fw.d out/a/start.o -o out/a/fw");
    let xml = project.testsieve(&["collect", "-p", "a", "out/a", "out/a/*.json"]).ok().stdout;
    assert_eq!(
        attributes(&xml, "file", "path"),
        [
            "attic/old.c",
            "iar.c",
            "include/shared.h",
            "kernel.c",
            "logo.bin",
            "msvc.c",
            "my link.ld",
            "start.s"
        ]
    );
    assert!(!xml.contains("s3cret"));
}

#[test]
fn artifacts_alone_are_enough_to_select_by() {
    let project = small(true);
    let collect = || {
        project.sh("rm -rf out; mkdir -p out/a; gcc -Iinclude src/main.c src/a/a.c -o out/a/fw; testsieve collect -p a")
    };
    collect();
    project.test("a");
    project.sh("echo '// comment' >> src/main.c; echo '# comment' >> Makefile");
    collect();
    assert_eq!(project.owed_sets("a"), NONE);
    project.testsieve(&["affected"]).ok().says("no file coverage yet");
    project.append("src/a/a.c", "int more = 1;\n");
    collect();
    assert_eq!(project.owed_sets("a"), BOTH_SETS);
}
