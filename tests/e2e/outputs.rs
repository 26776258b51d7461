//! Every final output of a build counts, listed or not, and no by-product does.

mod doubts;
pub mod scene;

use scene::*;

use crate::fixture::{attributes, fingerprint, wrap};

const UF2: &str = "\
import struct, sys
data = open('fw.bin', 'rb').read()
with open('fw.uf2', 'wb') as out:
    for at in range(0, len(data), 256):
        head = struct.pack('<8I', 0x0A324655, 0x9E5D5157, 0x2000, int(sys.argv[1], 16) + at, 256,
                           at // 256, -(-len(data) // 256), 0xE48BFF56)
        out.write(head + data[at:at + 256].ljust(476, b'\\0') + struct.pack('<I', 0x0AB16F30))
";
/// As esptool does: a header, the ELF's hash, and a checksum and a hash of all that.
const WITH_HASH: &str = "\
import hashlib, zlib
image = b'\\xe9\\x01' + hashlib.sha256(open('fw.elf', 'rb').read()).digest() + open('fw.bin', 'rb').read()
image += zlib.crc32(image).to_bytes(4, 'little')
open('fw.bin', 'wb').write(image + hashlib.sha256(image).digest())
";
/// Now and then a random signature reads as text, which counts. This one never does.
const SIGN: &str = "{ echo key 1; cat fw.bin; head -c 64 /dev/urandom | tr '\\0-\\177\\377' '\\200-\\376'; } > $1\n";
const PACK: &str = "cat ../../fs/* > fs.img";
const FS: (&str, &str) = ("fs/index.html", "one\n");

#[test]
fn an_encoding_of_the_elf_counts_by_its_name_addresses_and_filler() {
    let steps = format!(
        "{BIN}; $(OBJCOPY) -O ihex fw.elf fw.hex; $(OBJCOPY) -O srec fw.elf fw.srec; \
         python3 ../../uf2.py 8000000"
    );
    let project = firmware(&steps, &[("uf2.py", UF2)]);
    project.build("a").says(
        "by name, as repeating an ELF file: out/a/fw.bin, out/a/fw.hex, out/a/fw.srec, out/a/fw.uf2",
    );
    project.test("a");
    assert_comments_select_nothing(&project);
    for (edit, flashed) in [
        ("s/-O ihex/& --change-addresses 0x4000/", "fw.hex"),
        ("s/0x4000/0x8000/", "fw.hex"),
        ("s/-O srec/& --change-section-lma .data+64/", "fw.srec"),
        ("s/py 8000000/py 8004000/", "fw.uf2"),
        ("s/-O binary/& --pad-to 0x8001000/", "fw.bin"),
        ("s/-O binary/& --gap-fill 0xff/", "fw.bin"),
    ] {
        assert_noticed(&project, &format!("sed -i '{edit}' Makefile"), &format!("out/a/{flashed}"));
    }
    assert_comments_select_nothing(&project);
}

#[test]
fn a_raw_image_that_is_patched_in_place_counts_by_its_content() {
    let patch =
        "printf $(cat ../../../serial) | dd of=fw.bin bs=1 seek=9 conv=notrunc status=none\n";
    let project = firmware(&format!("{BIN}; sh ../../patch.sh"), &[("patch.sh", patch)]);
    project.write("../serial", "A");
    project.build("a").says("by content: out/a/fw.bin");
    project.test("a");
    assert_noticed(&project, "sed -i s/seek=9/seek=10/ patch.sh", "out/a/fw.bin");
    assert_noticed(&project, "echo B > ../serial", "out/a/fw.bin");
    assert!(!selects(&project, "echo true >> patch.sh; echo 'help: ; @echo none' >> Makefile"));
    assert_comments_select_nothing(&project);
}

#[test]
fn an_image_that_holds_its_elfs_hash_is_not_changed_by_a_comment() {
    for listed in ["'out/a/fw.elf'", "'out/a/fw.bin'"] {
        let steps = format!("{BIN}; python3 ../../image.py; sha256sum fw.bin > manifest");
        let project = firmware(&steps, &[("image.py", WITH_HASH)]);
        project.replace("testsieve.toml", "'out/a/fw.elf'", listed);
        // Now and then a checksum reads as text, which counts. So it must be the same in each run.
        project.replace("Makefile", "P ?=", "CFLAGS = -fdebug-prefix-map=$(CURDIR)=.\nP ?=");
        let project = passed(project);
        let before = project.sh("sha256sum out/a/fw.bin").stdout;
        assert_comments_select_nothing(&project);
        assert_ne!(project.sh("sha256sum out/a/fw.bin").stdout, before);
        assert_noticed(&project, "sed -i s/x01/x02/ image.py", "out/a/fw.bin");
        assert!(selects(&project, "sed -i 's/2 \\* n/4 * n/' main.c"), "{listed}");
    }
}

#[test]
fn a_checksum_over_a_stamp_is_no_change_but_a_joined_file_system_is() {
    let steps =
        format!("{BIN}; md5sum fw.bin > sum; cat fw.bin sum ../../../fs.img > flash.img; rm sum");
    let project = firmware(&steps, &[]);
    project.append("main.c", "const char built[] = NOW;\n");
    project.replace("Makefile", "P ?=", "CFLAGS = -DNOW='\"$(shell date +%N)\"'\nP ?=");
    project.replace("testsieve.toml", "[", "stamp-symbols = ['built']\n[");
    project.replace("Makefile", "../../../fs.img", "`cat ../../../where`");
    project.sh("seq 9000 > ../unnamed; echo $PWD/../unnamed > ../where");
    let project = passed(project);
    assert_comments_select_nothing(&project);
    assert_noticed(&project, "sed -i s/^5000/5001/ ../unnamed", "out/a/flash.img");
}

#[test]
fn a_signed_file_counts_by_what_it_was_made_from() {
    for (name, listed) in
        [("ota.pkg", "signed-artifacts = ['out/a/ota.pkg']\n"), ("fw.signed.bin", "")]
    {
        let steps = format!("{BIN}; sh ../../sign.sh {name} ../keys/dev.pem");
        let project = firmware(&steps, &[("sign.sh", SIGN), ("tools/unused.mk", "")]);
        project.append("testsieve.toml", listed);
        project.write("../keys/dev.pem", "1");
        project
            .build("a")
            .says(&format!("by the scripts and data that the build used: out/a/{name}"));
        project.test("a");
        assert_comments_select_nothing(&project);
        assert!(!selects(&project, "echo '# A note' >> sign.sh; echo 'X = 1' > tools/unused.mk"));
        assert_noticed(&project, "sed -i 's/key 1/key 2/' sign.sh", &format!("out/a/{name}"));
        assert!(selects(&project, "echo 2 > ../keys/dev.pem"));
    }
}

#[test]
fn a_pass_on_a_file_that_was_not_signed_again_does_not_stand_for_the_next() {
    let steps = format!("test -e ota.pkg || {{ {BIN}; sh ../../sign.sh ota.pkg; }}");
    let project = firmware(&steps, &[("sign.sh", SIGN)]);
    project.append("testsieve.toml", "signed-artifacts = ['out/a/ota.pkg']\n");
    let project = passed(project);
    assert!(!selects(&project, "true"));
    selects(&project, "sed -i 's/key 1/key 2/' sign.sh");
    assert!(selects(&project, "rm -r out"), "only now does the script take effect");
    assert!(selects(&project, "sed -i 's/2 \\* n/4 * n/' main.c"));
    assert!(selects(&project, "rm -r out"), "only now is the new code signed");
}

#[test]
fn a_file_system_counts_from_when_it_comes_until_it_goes() {
    let project = passed(firmware("true", &[FS]));
    let rule =
        "all: dist/fs.img\ndist/fs.img: fs/index.html\n\tmkdir -p dist; cat $^ > $@; cksum $@\n";
    project.append("Makefile", rule);
    assert!(selects(&project, "true"));
    assert!(!selects(&project, "true"), "an idle build does not write it");
    assert!(!selects(&project, "rm -r out"), "nor one that compiles everything");
    assert_noticed(&project, "echo two > fs/index.html", "dist/fs.img");
    project.sh("sed -i '/^all: dist/d' Makefile; sed -i 's/2 \\* n/4 * n/' main.c");
    assert!(selects(&project, "true"));
    assert!(selects(&project, "rm -r dist"));
}

#[test]
fn archives_count_by_their_members_without_times() {
    let steps = "rm -rf stage; cp -r ../../fs stage; touch -d @$$(shuf -n1 -i400000000-999999999) stage/*; \
                 tar czf fs.tar.gz stage; python3 -m zipfile -c ota.zip stage fw.elf fw.map; rm -r stage";
    let project = passed(firmware(steps, &[FS]));
    assert_comments_select_nothing(&project);
    assert_noticed(&project, "echo two > fs/index.html", "out/a/fs.tar.gz");
    assert_noticed(&project, "chmod +x fs/index.html", "out/a/ota.zip");
}

#[test]
fn an_output_that_never_repeats_is_named_and_keeps_counting_by_its_content() {
    let project = firmware("cp $$(cat ../../../where) fs.img", &[]);
    project.sh("echo $PWD/../unnamed > ../where");
    let build = |round: u32| {
        project.write("../unnamed", round.to_string());
        fingerprint(&wrap(&project, "make -s"))
    };
    assert_eq!(std::collections::BTreeSet::from_iter((0..5).map(build)).len(), 5);
    project.write("../unnamed", "again");
    project.build("a").says("out/a/fs.img has changed in every build");
}

#[test]
fn by_products_count_for_nothing_whatever_they_are_called() {
    let steps = "arm-none-eabi-objdump -dS fw.elf > listing.txt; arm-none-eabi-nm -l fw.elf > names; \
                 cp fw.map layout; arm-none-eabi-ar rc libfw.a main.o; $(CC) -E ../../main.c > main.i; \
                 date +%N > build.log; echo \"CC main.c $$(date +%N)\" > progress; touch done; date +%N > main.c.strings; \
                 echo \"#define N $$(date +%N)\" > unused.h; mkdir -p cache; \
                 touch cache/CACHEDIR.TAG; date +%N > cache/entry";
    let project = firmware(steps, &[]);
    project.sh("testsieve build -p a -o ../dep.xml -- sh -c 'make -s; date +%N' > out.txt");
    assert_eq!(attributes(&project.read("../dep.xml"), "output", "path"), [""; 0]);
    assert_comments_select_nothing(&passed(project));
}

#[test]
fn data_counts_though_it_looks_like_a_by_product() {
    let files = [("fs/help.txt", "See main.c\n"), ("fs/boot.cmd", "run main.o\n")];
    let project = passed(firmware("cp ../../fs/help.txt fs.img; cp ../../fs/boot.cmd .", &files));
    assert_noticed(&project, "echo more >> fs/help.txt", "out/a/fs.img");
    assert_noticed(&project, "echo more >> fs/boot.cmd", "out/a/boot.cmd");
}

#[test]
fn a_commit_in_an_outputs_name_is_a_stamp() {
    let project =
        passed(firmware("$(OBJCOPY) -O ihex fw.elf fw-$$(git rev-parse --short HEAD).hex", &[]));
    assert!(!selects(&project, "git commit -q --allow-empty -m Next"));
    assert_comments_select_nothing(&project);
    assert!(selects(&project, "sed -i 's/-O ihex/& --change-addresses 64/' Makefile"));
}

#[test]
fn one_command_may_build_several_products_into_one_folder_or_two() {
    for place in ["out/$p/fw", "out/$p"] {
        let script = format!(
            "for p in a b; do mkdir -p $(dirname {place}); cat $p.txt > {place}.elf; \
             cat fs-$p.txt > {place}-fs.img; done; cat shared.txt > out/shared.img"
        );
        let product = |name: &str| {
            let artifact = place.replace("$p", name);
            format!("[products.{name}]\nbuild = 'sh all.sh'\nartifacts = ['{artifact}.elf']\n")
        };
        let config = product("a") + &product("b");
        let project = firmware("true", &[("all.sh", &script), ("testsieve.toml", &config)]);
        let files = ["a.txt", "b.txt", "fs-a.txt", "fs-b.txt", "shared.txt"];
        files.iter().for_each(|file| project.write(file, file));
        project.commit("Two");
        let build = || fingerprint(&wrap(&project, "sh all.sh"));
        let moves = files.map(|file| {
            let before = build();
            project.append(file, "more");
            build() != before
        });
        assert_eq!(moves, [true, false, true, false, true], "{place}");
    }
}

#[test]
fn what_another_product_left_in_a_shared_folder_does_not_count() {
    let project = passed(firmware(BIN, &[]));
    project.append("testsieve.toml", "[products.b]\nartifacts = ['out/a/fw.elf']\n");
    project.sh("testsieve build -p b -- sh -c 'make -s; echo b > out/a/notes.txt'");
    assert!(!selects(&project, "true"));
}

#[test]
fn a_test_agent_needs_only_the_listed_artifacts_and_notices_a_wrong_output() {
    let project = passed(firmware(&format!("{BIN}; {PACK}"), &[FS]));
    let owed = || project.select("a", &["--build", "../dep.xml"])["run"].to_string();
    wrap(&project, "make -s");
    project.sh("find out -type f ! -name fw.elf -delete; rm -r .git/testsieve/builds");
    assert_eq!(owed(), "[]");
    project.write("out/a/fs.img", "from an earlier job");
    assert!(owed().contains("out/a/fs.img is not the one that was recorded"));
    project.sh("echo two > fs/index.html");
    wrap(&project, "make -s");
    project.sh("rm out/a/fs.img");
    assert!(owed().contains("product-changed"));
}

#[test]
fn outputs_count_without_watching_too() {
    for record in ["make -s; testsieve collect -p a", "make -s; testsieve build -p a --no-watch"] {
        let steps = format!(
            "$(OBJCOPY) -O ihex fw.elf fw.hex; {BIN}; sh ../../sign.sh ota.pkg; \
             mkdir -p ../../dist; cat ../../docs/* > ../../dist/fs.img"
        );
        let project = firmware(&steps, &[("docs/help.md", "one"), ("sign.sh", SIGN)]);
        project.append("testsieve.toml", "signed-artifacts = ['out/a/ota.pkg']\n");
        project.replace("testsieve.toml", "[", "unclaimed = 'observe'\n[");
        let selects = |change: &str| {
            project.sh(&format!("{change}; {record}"));
            is_owed(&project)
        };
        assert!(selects("true") && !selects(COMMENT), "{record}");
        for change in [
            "sed -i 's/-O ihex/& --change-addresses 64/' Makefile",
            "echo two > docs/help.md",
            "sed -i 's/key 1/key 2/' sign.sh",
        ] {
            assert!(selects(change), "{record}: {change}");
        }
    }
}

#[test]
fn a_commit_in_a_listed_artifacts_name_is_a_stamp() {
    let steps = "rm -f fw-*; $(OBJCOPY) -O ihex fw.elf fw-$$(git rev-parse --short HEAD).hex";
    let project = firmware(steps, &[]);
    project.replace("testsieve.toml", "fw.elf", "fw-*.hex");
    let project = passed(project);
    assert!(!selects(&project, "git commit -q --allow-empty -m Next"));
    assert!(selects(&project, "sed -i 's/-O ihex/& --change-addresses 64/' Makefile"));
}
