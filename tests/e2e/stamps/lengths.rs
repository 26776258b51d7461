//! A stamp whose length changes moves what follows. The image then counts by functions and data.

use super::formats::{ENCODED, encoded};
use super::*;

fn with_digits(project: &Project, digits: usize) -> Project {
    project.with_env("STAMP", &format!("git describe --tags --long --abbrev={digits}"))
}

#[test]
fn a_longer_stamp_changes_nothing() {
    for compile in [
        format!("{HOST} -O2"),
        format!("{HOST} -O0 -g"),
        format!("{HOST} -O2 -no-pie -ffunction-sections -fdata-sections"),
        format!("{ARM} -O0"),
        format!("{ARM} -Os"),
        format!("{ARM} -O2 -ffunction-sections -fdata-sections -Wl,--gc-sections"),
        "arm-none-eabi-gcc -mcpu=cortex-m4 -Os -fdata-sections --specs=nosys.specs -DHOSTED".into(),
        "avr-gcc -mmcu=atmega328p -Os".into(),
    ] {
        let project = elf(&compile, "");
        project.append("other.c", "#include \"stamp.h\"\nconst char version[] = STAMP;\n");
        project.replace(
            "main.c",
            "show(\"idle\");",
            "show(\"idle\"); { extern const char version[]; show(version); }",
        );
        let first = record(&with_digits(&project, 7));
        for digits in [8, 13] {
            assert_restamped(
                &first,
                &record(&with_digits(&project, digits)),
                &format!("{compile}, {digits}"),
            );
        }
    }
}

#[test]
fn the_checkouts_path_is_masked() {
    let project = elf(&format!("{HOST} -O2"), "echo $PWD/main.c");
    project.sh("git clone -q . ../a-much-longer-name");
    let first = record(&project);
    assert_eq!(forms(&first), ["<checkout>"]);
    assert_restamped(&first, &record(&project.at("../a-much-longer-name")), "another checkout");
    assert_ne!(clean_build(&project.with_env("STAMP", "echo $PWD/mein.c")), fingerprint(&first));
}

#[test]
fn copies_in_other_formats_follow_their_elf() {
    let project = encoded("", &format!("'out/fw.elf', {ENCODED}"));
    let first = record(&with_digits(&project, 7));
    assert_restamped(&first, &record(&with_digits(&project, 20)), "a longer id");
    let encode = &project.env.last().unwrap().1;
    for change in [
        "arm-none-eabi-objcopy -O ihex --change-addresses 0x4000 out/fw.elf out/fw.ihex",
        "arm-none-eabi-objcopy -O binary --pad-to 0x8001000 out/fw.elf out/fw.binary",
        "sed -i '2s/..\\r$/00\\r/; 3s/..\\r$/00\\r/' out/fw.ihex",
        "echo trailer >> out/fw.binary",
    ] {
        let changed = project.with_env("AFTER", &format!("{encode}; {change}"));
        assert_ne!(clean_build(&with_digits(&changed, 7)), fingerprint(&first), "{change}");
    }
}

/// Each edit is held against the images themselves, with the stamp pinned.
fn check_edits(compile: &str, edits: &[(&str, &str, &str)]) {
    let project = elf(compile, "");
    let state = |digits| {
        let pinned = project.with_env("STAMP", "echo pinned");
        let script = "sh -e build.sh; cd out; readelf -lW fw.elf | cut -c-16,26-; readelf -sW fw.elf | grep stack_top || :
            $(case $COMPILE in arm*) echo arm-none-eabi-;; esac)objcopy -O ihex -R .note.gnu.build-id fw.elf pinned; cat pinned";
        (pinned.sh(script).stdout, clean_build(&with_digits(&project, digits)))
    };
    let before = state(7);
    let mut random = fastrand::Rng::with_seed(17);
    let mut outcomes = std::collections::BTreeSet::new();
    for (file, old, new) in edits {
        project.write(file, project.read(file).replace(old, new));
        assert_eq!(project.try_sh("git diff --quiet").code, Some(1), "no {old} in {file}");
        let after = state([7, 7, 9, 16][random.usize(..4)]);
        assert_eq!(after.1 == before.1, after.0 == before.0, "{new}");
        outcomes.insert(after.0 == before.0);
        project.sh("git checkout -q .");
    }
    assert_eq!(outcomes.len(), 2);
}

const EDITS: &[(&str, &str, &str)] = &[
    ("main.c", "v1.2", "v1.3"),
    ("main.c", " ready", " ready!"),
    ("main.c", "idle", "busy"),
    ("main.c", "counter = 3", "counter = 2"),
    ("main.c", "zeroed[4]", "zeroed[40]"),
    ("main.c", "] + zeroed", "] - zeroed"),
    ("main.c", "counter", "renamed"),
    ("other.c", "30, 40", "30, 41"),
    ("other.c", "\"first\", \"second\"", "\"second\", \"first\""),
    ("build.sh", "out/main.o out/other.o", "out/other.o out/main.o"),
];

#[test]
fn every_other_change_to_a_hosted_program_counts() {
    let flags = ["-Wl,-z,now", "-Wl,-z,execstack", "-Wl,-z,norelro"]
        .map(|flag| ("build.sh", "$LINK", flag));
    check_edits(&format!("{HOST} -O2"), &[EDITS, &flags].concat());
}

#[test]
fn every_other_change_to_firmware_counts() {
    let of_script = [
        ("link.ld", "ENTRY", "/* A comment. */ ENTRY"),
        ("link.ld", "0x8000000", "0x8000100"),
        ("link.ld", "0x20000000", "0x20000010"),
        ("link.ld", "0x400", "0x404"),
        ("link.ld", "ALIGN(4)", "ALIGN(1024)"),
        ("link.ld", "ALIGN(4)", "ALIGN(16)"),
        ("link.ld", ". = ALIGN(4);", ". = ALIGN(4); LONG(7)"),
        ("link.ld", "*(.rodata*)", ". += 64; *(.rodata*)"),
        ("link.ld", ".rodata :", ".rodata 0x8000400 :"),
        ("link.ld", " AT > FLASH", ""),
        ("link.ld", "LOADADDR(.data)", "LOADADDR(.data) + 4"),
        ("link.ld", "LOADADDR(.data)", "LOADADDR(.rodata)"),
        ("link.ld", "data_start = .; *(.data*)", "*(.data*) data_start = .;"),
        ("link.ld", "ENTRY(reset)", "ENTRY(main)"),
    ];
    check_edits(&format!("{ARM} -Os -fdata-sections"), &[EDITS, &of_script].concat());
}

#[test]
fn a_string_that_the_linker_merges_into_a_stamp_counts_by_itself() {
    let project = elf(&format!("{HOST} -O2"), "date -d @$SOURCE_DATE_EPOCH +%T");
    project.replace("main.c", "STAMP \" ready\"", "STAMP");
    let build = |second: u32, digit: &str| {
        project.write("other.c", OTHER.replace("second", digit));
        record(&project.with_env("SOURCE_DATE_EPOCH", &format!("158000000{second}")))
    };
    let merged = build(1, "1");
    assert_restamped(&merged, &build(2, "1"), "merged in one build only");
    assert_ne!(fingerprint(&build(2, "2")), fingerprint(&merged));
}

#[test]
fn an_image_that_cannot_be_taken_apart_changes_with_a_stamps_length() {
    let project = elf(&format!("{ARM} -Os -flto"), "");
    let first = record(&with_digits(&project, 7));
    project.commit("Again");
    assert_restamped(&first, &record(&with_digits(&project, 7)), "the same length");
    assert_ne!(clean_build(&with_digits(&project, 20)), fingerprint(&first));
}

#[test]
fn a_stamp_changes_no_function_or_variable() {
    let project = elf(&format!("{HOST} -O1 -ffunction-sections -fdata-sections"), "");
    // As CMake's generated files do.
    let project =
        project.with_env("AFTER", "echo -DSTAMP=$(eval \"$STAMP\") -I$PWD > out/flags.rsp");
    project.append("testsieve.toml", "coverage.gcov = 'gcov'\n");
    project.append("main.c", "const char version[] = STAMP, padded[64] = STAMP;\n");
    let parts =
        |xml: &str| [attributes(xml, "part", "digest"), attributes(xml, "rest", "id")].concat();
    let first = record(&with_digits(&project, 7));
    assert!(attributes(&first, "rest", "name").contains(&"out/flags.rsp".into()));
    let first = parts(&first);
    project.commit("Again");
    project.replace("other.c", "30, 40", "30, 41");
    let second = parts(&record(&with_digits(&project, 20)));
    assert_eq!(first.len(), second.len());
    assert_eq!(first.iter().zip(&second).filter(|(one, other)| one != other).count(), 1);
}

#[test]
fn alignments_and_fillers_count() {
    let project = elf(&format!("{ARM} -Os -fdata-sections"), "git rev-parse --short HEAD");
    project
        .append("other.c", "#include \"stamp.h\"\n_Alignas(256) const char version[] = STAMP;\n");
    project.replace("link.ld", "ALIGN(4); } > FLASH", "ALIGN(16); } > FLASH =0x00");
    project.replace("link.ld", ".bss :", ".bss : ALIGN(128)");
    let mut seen = std::collections::BTreeSet::from([clean_build(&project)]);
    for (file, old, new) in [
        ("other.c", "(256)", "(512)"),
        ("link.ld", "=0x00", "=0xff"),
        ("link.ld", "(128)", "(256)"),
    ] {
        project.replace(file, old, new);
        assert!(seen.insert(clean_build(&project)), "{new}");
    }
}
