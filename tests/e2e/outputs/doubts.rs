//! Outputs that could pass for somebody else's, for a by-product, or for a mere checksum.

use super::scene::*;

/// Puts a header before the image: a CRC, the text `$1`, and the number that Python's `$2` gives.
const WRAP: &str = "\
import re, struct, sys, zlib
image = open('fw.bin', 'rb').read()
head = struct.pack('<I16sI', zlib.crc32(image), sys.argv[1].encode(), eval(sys.argv[2]))
open('ota.bin', 'wb').write(head + image)
";
const NEXT: &str = "git commit -q --allow-empty -m Next";

/// Its image holds the commit's id.
fn stamped(steps: &str, files: &[(&str, &str)]) -> testsieve_test_support::Project {
    let project = firmware(&format!("{BIN}; {steps}"), files);
    project.append("main.c", "const char id[] = ID;\n#define BOARD 0x61626364\n");
    let head = "CFLAGS = -DID='\"$(shell git rev-parse --short HEAD)\"'\nP ?=";
    project.replace("Makefile", "P ?=", head);
    project.replace("Makefile", "main.o: main.c", "main.o: main.c FORCE");
    project.append("Makefile", "FORCE:\n");
    project.commit("Stamp the image");
    project
}

/// Where the stamp changes too, the ELF does not stay as it is.
#[track_caller]
fn assert_only_this_selects(project: &testsieve_test_support::Project, change: &str) {
    assert!(!selects(project, NEXT), "before {change}");
    assert!(selects(project, change), "{change}");
    assert!(!selects(project, NEXT), "after {change}");
}

#[test]
fn the_legible_fields_of_a_header_count_beside_its_checksum() {
    let steps = "python3 ../../wrap.py $$(cat $$(cat ../../../where))";
    let project = stamped(steps, &[("wrap.py", WRAP)]);
    project.sh("echo revA 1 > ../unnamed; echo $PWD/../unnamed > ../where");
    let project = passed(project);
    assert_noticed(&project, "echo revB 1 > ../unnamed", "out/a/ota.bin");
    assert_noticed(&project, "echo revB 2 > ../unnamed", "out/a/ota.bin");
}

#[test]
fn other_fields_count_by_the_tag_source_module_or_program_that_gives_them() {
    // One CRC in two hundred reads like a text, and costs a run.
    let wrap = WRAP.replace("zlib.crc32(image)", "zlib.crc32(image) & 0x7e7e7e7e | 0x80808080");
    let pack = "\
        tag=$(git describe --tags --abbrev=0)
        board=$(sed -n 's/.define BOARD //p' ../../main.c)
        python3 ../../wrap.py lamp \"$board + $tag + $(python3 -B $1) + $(magic)\"\n";
    let files = [("wrap.py", &*wrap), ("pack.sh", pack)];
    let project = stamped("sh ../../pack.sh $(CURDIR)/../tools/say.py", &files);
    project.sh("git tag 1; mkdir ../tools ../bin; echo 'import layout' > ../tools/say.py
        echo 'print(1)' > ../tools/layout.py; touch ../tools/Makefile
        echo 'echo 1' > ../bin/magic; chmod +x ../bin/magic");
    let path = project.sh("printf %s \"$PWD/../bin:$PATH\"").stdout;
    let project = passed(project.with_env("PATH", &path));
    for change in [
        "git tag 2",
        "sed -i s/0x61626364/0x61626365/ main.c",
        "echo 'print(2)' > ../tools/layout.py",
        "echo 'echo 2' > ../bin/magic",
    ] {
        assert_only_this_selects(&project, change);
    }
}

#[test]
fn a_manifest_counts_by_all_but_its_hashes() {
    let manifest = "import zlib\nprint(zlib.crc32(open('fw.bin', 'rb').read()), input())\n";
    let steps = "{ sha256sum fw.bin; python3 ../../sum.py < $$(cat ../../../where); } > manifest";
    let project = stamped(steps, &[("sum.py", manifest)]);
    project.sh("echo 1 > ../unnamed; echo $PWD/../unnamed > ../where");
    assert_only_this_selects(&passed(project), "echo 2 > ../unnamed");
}

#[test]
fn a_stamp_in_a_generated_ingredient_is_no_change() {
    let steps = "cat ../../version fw.bin > fw.signed.bin";
    let project = stamped(steps, &[]);
    project.append(".gitignore", "/version\n");
    let next = format!("{NEXT}; git rev-parse --short HEAD > version");
    project.sh(&next);
    assert!(!selects(&passed(project), &next));
}

#[test]
fn a_signed_file_counts_by_data_and_keys_outside_the_repository() {
    let steps = "cat $(CURDIR)/../web/* $$(cut -d= -f2 ../../prj.conf) /proc/uptime > ota.pkg";
    let project = firmware(steps, &[("prj.conf", "KEY=../../../keys/dev.pem\n")]);
    project.append("testsieve.toml", "signed-artifacts = ['out/a/ota.pkg']\n");
    project.sh("mkdir ../web ../keys; echo 1 | tee ../web/index.html ../keys/dev.pem");
    project.replace("prj.conf", "../../../keys", &project.outside("keys"));
    let project = passed(project);
    assert_only_this_selects(&project, "echo 2 > ../web/index.html");
    assert_only_this_selects(&project, "echo 2 > ../keys/dev.pem");
}

#[test]
fn an_output_that_the_build_finds_up_to_date_counts() {
    let project = firmware("true", &[("settings", "1")]);
    project.append(
        "Makefile",
        "out/fs.img dist/data.bin out/data.cfg: settings\n\tmkdir -p $(@D); cp $< $@\n",
    );
    let project = passed(project);
    for file in ["out/fs.img", "dist/data.bin", "out/data.cfg"] {
        assert!(selects(&project, &format!("make -s {file}")), "{file}");
        assert_noticed(&project, &format!("echo more >> {file}"), file);
    }
}

#[test]
fn what_a_test_leaves_beside_the_image_does_not() {
    let suite = "*** Settings ***\nLibrary  OperatingSystem\n*** Test Cases ***\nDumps\n  \
                 Run  date +%N > out/a/ram.bin\n";
    let project = passed(firmware("true", &[("tests/boot.robot", suite)]));
    assert!(!selects(&project, COMMENT));
    project.sh("testsieve collect -p a");
    assert!(project.owed_sets("a").is_empty());
}

#[test]
fn a_name_alone_clears_no_payload() {
    let files = [
        "log_config.json",
        "allow.list",
        "_deps/radio/radio.bin",
        "motor_enc.hex",
        "../boot_config.bin",
    ];
    let steps = "mkdir -p _deps/radio/.git; for file in FILES; do cat $$(cat ../../../where)/$$(basename $$file) > $$file; done";
    let project = firmware(&steps.replace("FILES", &files.join(" ")), &[]);
    project.append("testsieve.toml", "[products.boot]\nartifacts = ['out/boot.elf']\n");
    project.sh("mkdir ../unnamed; echo $PWD/../unnamed > ../where");
    let change = |file: &str| format!("echo more >> ../unnamed/$(basename {file})");
    files.iter().for_each(|file| drop(project.sh(&change(file))));
    let project = passed(project);
    for file in files {
        assert_noticed(&project, &change(file), &format!("out/a/{file}"));
    }
}
