//! Ways in which a build's evidence could pass for more than it is.

use testsieve_test_support::Project;

use crate::fixture::{attributes, fingerprint, reason, tests_to_run, wrap};
use crate::outputs::scene::*;

/// While another process reads `file`.
fn build_beside_a_stranger(project: &Project, file: &str) {
    project.sh(&format!(
        "rm -f ../go ../done; mkfifo ../go ../done; {{ cat ../go {file}; echo > ../done; }} & \
         testsieve build -p a -- sh -c 'echo > ../go; make -s; cat ../done'"
    ));
}

#[test]
fn a_strangers_read_claims_nothing() {
    let files =
        [("rigs/flash.sh", "true\n"), ("rigs/probe.cfg", "speed 1\n"), ("gen.sh", "true\n")];
    for (file, makefile) in [
        ("rigs/flash.sh", "flash:\n\trigs/flash.sh\n"),
        ("rigs/flash.sh", "FLASH = rigs/flash.sh\n"),
        ("rigs/probe.cfg", ""),
    ] {
        let project = firmware("sh ../../gen.sh", &files);
        project.append("Makefile", makefile);
        build_beside_a_stranger(&project, file);
        project.test("a");
        assert!(!selects(&project, "echo true >> gen.sh"), "the build's own script is claimed");
        project.append(file, "false\n");
        project.build("a");
        assert_eq!(reason(&project, "a"), format!("unclaimed {file}"), "{makefile}");

        let project = firmware("true", &files);
        project.append("Makefile", makefile);
        let project = passed(project);
        project.append(file, "false\n");
        build_beside_a_stranger(&project, file);
        assert_eq!(
            reason(&project, "a"),
            format!("unclaimed {file}"),
            "after the edit: {makefile}"
        );
    }
}

#[test]
fn a_script_that_the_build_never_names_stays_unclaimed_however_often_it_is_read() {
    let project = firmware("true", &[("rigs/flash.sh", "true\n")]);
    project.append(
        "Makefile",
        "# Run rigs/flash.sh next.\nflash: all\n\trigs/flash.sh\n.PHONY: flash\n",
    );
    build_beside_a_stranger(&project, "rigs/flash.sh");
    project.test("a");
    project.append("rigs/flash.sh", "false\n");
    build_beside_a_stranger(&project, "rigs/flash.sh");
    assert_eq!(reason(&project, "a"), "unclaimed rigs/flash.sh");
}

fn without_artifacts(makefile_start: &str) -> Project {
    let project = firmware("true", &[("testsieve.toml", "[products.a]\nbuild = 'make -s'\n")]);
    project.replace("Makefile", "P ?=", &format!("{makefile_start}\nP ?="));
    project
}

fn make_library(project: &Project, name: &str, value: u32) {
    project.sh(&format!(
        "mkdir -p ../sdk/lib; cd ../sdk/lib; echo 'int hal(void) {{ return {value}; }}' | \
         arm-none-eabi-gcc -mcpu=cortex-m4 -xc -c - -o ../{name}.tmp; \
         arm-none-eabi-ar rcs lib{name}.a ../{name}.tmp"
    ));
}

#[test]
fn libraries_and_linker_scripts_in_a_sibling_sdk_count() {
    for (naming, record) in [
        ("SDK = ../sdk", "testsieve build -p a"),
        ("TOP = $(CURDIR)/..\nSDK = $(TOP)/sdk", "make -s; testsieve collect -p a"),
        ("SDK = $(VENDOR)", "testsieve build -p a"),
    ] {
        let project = without_artifacts(&format!("{naming}\nCHIP = m4\ninclude $(SDK)/sdk.mk"));
        let project = project.with_env("VENDOR", &project.outside("sdk"));
        project.replace("Makefile", "-Wl,-Map=$(OUT)/fw.map", "");
        project.append("main.c", "int hal(void);\nint uses(void) { return hal(); }\n");
        project.write(
            "../sdk/sdk.mk",
            "LIBRARIES = -L$(SDK)/lib -lhal -L$(SDK)/ld -T $(CHIP)_rom.ld\n",
        );
        project.write("../sdk/ld/m4_rom.ld", "INCLUDE sizes.ld\n");
        project.write("../sdk/ld/sizes.ld", "stack = 1;\n");
        make_library(&project, "hal", 1);
        let build = || {
            project.sh(&format!("rm -rf out; {record} -o ../dep.xml"));
            fingerprint(&project.read("../dep.xml"))
        };
        let first = build();
        make_library(&project, "unrelated", 1);
        assert_eq!(build(), first, "{naming}");
        make_library(&project, "hal", 2);
        let second = build();
        project.write("../sdk/ld/sizes.ld", "stack = 2;\n");
        assert!(second != first && build() != second, "{naming}");
    }
}

#[test]
fn a_library_that_make_did_not_relink_for_is_not_taken_as_tested() {
    let project = without_artifacts("LIBRARIES = ../sdk/lib/libhal.a");
    make_library(&project, "hal", 1);
    let project = passed(project);
    assert!(!selects(&project, "true"));
    make_library(&project, "hal", 2);
    assert!(selects(&project, "true"));
    assert!(selects(&project, "rm -r out"), "only now is it linked");
}

#[test]
fn an_object_whose_sources_are_unknown_counts_by_its_code() {
    let lists = [Some("/box/out/hal.o: /box/sdk/hal.c"), Some("hal.o: /box/my\\ sdk/hal.c"), None];
    for list in lists {
        let project = without_artifacts("");
        let keep = list.map_or("true".into(), |list| format!("echo '{list}' > out/a/hal.d"));
        project.write(
            "all.sh",
            format!("rm -rf out; make -s; echo \"int n = $(cat $HOME/$1);\" | cc -xc -c - -o out/a/hal.o; {keep}"),
        );
        project.commit("Compile elsewhere");
        for record in [
            "testsieve build -p a -o ../dep.xml -- sh all.sh n",
            "sh all.sh n; testsieve collect -p a -o ../dep.xml out/a",
        ] {
            let build = |value: &str| {
                project.write("../n", value);
                project.sh(record);
                fingerprint(&project.read("../dep.xml"))
            };
            let first = build("1");
            assert!(build("1") == first && build("2") != first, "{list:?}: {record}");
        }
    }
}

#[test]
fn a_compile_of_which_nothing_can_be_found_makes_the_fingerprint_unknown() {
    let project = without_artifacts("");
    project.sh("make -s; echo '/box/hal.o: /box/sdk/hal.c' > out/a/hal.d");
    project
        .testsieve(&["collect", "-p", "a"])
        .ok()
        .says("will run: out/a/hal.d names no file that is here");
}

#[test]
fn a_failure_that_a_pipe_hides_leaves_no_fingerprint() {
    let generate = "$(OUT)/main.o: out/table.h\nout/table.h: table.csv\n\tmkdir -p out; grep ok table.csv && touch $@\n";
    for (flags, file, damage) in [
        ("-MD", "main.c", "#error\n"),
        ("-MD", "lamp.h", "#error\n"),
        ("", "main.c", "#error\n"),
        ("", "lamp.h", "#error\n"),
        ("-MD", "link.ld", "}\n"),
        ("-MD", "table.csv", "bad\n"),
    ] {
        let project = firmware("true", &[("lamp.h", "\n"), ("table.csv", "ok\n")]);
        project.replace("Makefile", "-MD", flags);
        project.append("Makefile", &format!("$(OUT)/main.o: lamp.h\n{generate}"));
        project.append("main.c", "#include \"lamp.h\"\n#include \"out/table.h\"\n");
        // Another artifact is written in every build.
        project.replace("testsieve.toml", "elf'", "elf', 'out/fs.img'");
        let build = || wrap(&project, "mkdir -p out; echo > out/fs.img; make -s | tee out/log");
        let (good, text) = (fingerprint(&build()), project.read(file));
        project
            .write(file, if file == "table.csv" { damage.into() } else { text.clone() + damage });
        for _ in 0..2 {
            let cause = format!("{file} is newer than the artifacts; build again");
            assert_eq!(attributes(&build(), "fingerprint", "cause"), [cause], "{flags}");
        }
        project.write(file, text);
        assert_eq!(fingerprint(&build()), good);
    }
}

#[test]
fn a_build_that_goes_by_content_may_leave_its_image_alone() {
    let script = "mkdir -p out/a; cc -MD -c main.c -o out/a/main.o
        cmp -s out/a/main.o ../linked || cc -nostdlib -e start out/a/main.o -o out/a/fw.elf
        cp out/a/main.o ../linked\n";
    let project = firmware("true", &[("all.sh", script)]);
    let first = fingerprint(&wrap(&project, "sh all.sh"));
    project.sh(COMMENT);
    assert_eq!(fingerprint(&wrap(&project, "sh all.sh")), first);
    project.sh("echo 'int lost(void); int uses(void) { return lost(); }' >> main.c");
    project.replace("all.sh", "fw.elf", "new && mv out/a/new out/a/fw.elf");
    let hidden = attributes(&wrap(&project, "sh all.sh"), "fingerprint", "cause");
    assert_eq!(hidden, ["out/a/main.o is newer than the artifacts; build again"]);
}

#[test]
fn a_renamed_symbol_selects_the_tests_that_open_the_elf() {
    let suite = "*** Settings ***\nLibrary    Process\n*** Test Cases ***\nLooks Up\n    \
                 Run Process    arm-none-eabi-nm    out/a/fw.elf\n";
    for listed in ["out/a/fw.elf", "out/a/fw.bin"] {
        let project = firmware(BIN, &[("tests/symbols.robot", suite)]);
        project.replace("testsieve.toml", "out/a/fw.elf", listed);
        let project = passed(project);
        assert_comments_select_nothing(&project);
        project.sh("sed -i s/counter/ticks/g main.c");
        project.build("a");
        assert_eq!(tests_to_run(&project, "a", &[]), ["Tests.Symbols.Looks Up"], "{listed}");
        assert_eq!(reason(&project, "a"), "test-changed out/a/fw.elf");
    }
}
