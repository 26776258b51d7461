//! Each kind of change to the example selects exactly the products whose image it alters. The
//! images are compared independently, with a pinned stamp, by objcopy and size.

use testsieve_test_support::Project;

use crate::fixture::{NONE, attributes, fingerprint, small, tests_to_run, wrap};

const PRODUCTS: [&str; 4] = ["gateway", "sensor", "tracker", "valve"];

fn real_image(project: &Project, product: &str) -> String {
    let script = "make -s -B PRODUCT=$P OUT=../real STAMP='-DBUILD_STAMP=\\\"pinned\\\"'; cd ../real; \
                  objcopy -O binary -R .note.gnu.build-id fw.elf fw.bin; sha256sum fw.bin; size fw.elf; rm -r ../real";
    project.with_env("P", product).sh(script).stdout
}

/// Each change is a script, and the products that it should alter.
fn check(changes: &[(&str, &[&str])]) {
    let project = Project::copy_of("docs/example");
    let before = PRODUCTS.map(|product| real_image(&project, product));
    for product in PRODUCTS {
        project.build(product);
        project.test(product);
    }
    for (change, expected) in changes {
        project.sh(&format!("{change}; git add -A; ! git diff --cached --quiet"));
        let flagged = project.affected(&["--staged"]);
        project.sh("rm -r out");
        PRODUCTS.iter().for_each(|product| drop(project.build(product)));
        let altered: Vec<&str> = PRODUCTS
            .into_iter()
            .zip(&before)
            .filter(|(product, before)| real_image(&project, product) != **before)
            .map(|(product, _)| product)
            .collect();
        let selected: Vec<&str> =
            PRODUCTS.into_iter().filter(|product| !project.owed_sets(product).is_empty()).collect();
        assert_eq!((&selected[..], &altered[..]), (*expected, *expected), "{change}");
        assert!(
            altered.iter().all(|product| flagged.contains(&product.to_string())),
            "the hook missed {change}"
        );
        project.sh("git reset -q --hard");
    }
}

#[test]
fn changes_that_leave_every_image_alone_select_nothing() {
    check(&[
        (
            "sed -i '1i /* A comment that moves every line. */' src/core/console.c include/console.h",
            &[],
        ),
        ("echo 'int declared_and_unused(void);' >> include/console.h", &[]),
        ("echo 'int dropped_by_the_linker(int n) { return n * 3; }' >> src/core/crc.c", &[]),
        ("echo '# A comment.' >> Makefile", &[]),
    ]);
}

#[test]
fn changes_to_sources_select_the_products_that_they_alter() {
    check(&[
        ("sed -i 's/\"mains\"/\"grid\"/' src/core/identity.c", &["gateway"]),
        ("sed 's/ENTRIES 8/ENTRIES 9/' include/board.h > src/tracker/board.h", &["tracker"]),
        (
            "printf '#include \"console.h\"\\nCOMMAND(hum) { console_ok(\"hum\"); }\\n' > src/radio/hum.c",
            &["gateway", "sensor", "tracker"],
        ),
        // The size of the buffer is in no instruction, so only .bss changes.
        (
            "sed -i 's/^static bool joined;/static bool state[4096];\\n#define joined (*(volatile bool *)state)/' src/radio/radio.c",
            &["gateway", "sensor", "tracker"],
        ),
    ]);
}

#[test]
fn changes_that_no_dependency_file_shows_select_the_products_that_they_alter() {
    check(&[
        ("sed -i s/DBM=14/DBM=13/ products/sensor.mk", &["sensor"]),
        ("echo 'CC = clang' >> products/valve.mk", &["valve"]),
        ("sed -i 's/ALIGN(16)/ALIGN(4096)/' link/commands.ld", &PRODUCTS),
        ("echo more >> data/banner.txt", &PRODUCTS),
        ("sed -i s/retries,3/retries,4/ config/settings.csv", &PRODUCTS),
    ]);
}

#[test]
fn the_size_of_bss_counts_by_itself() {
    let project = small(true);
    let with_buffer = |bytes: usize| {
        project.write("src/a/z.c", format!("char buffer[{bytes}];\n"));
        let xml = wrap(&project, "make -s P=a");
        (
            fingerprint(&xml),
            project
                .sh("objcopy -O binary -R .note.gnu.build-id out/a/fw out/raw; sha256sum out/raw")
                .stdout,
        )
    };
    let (smaller, larger) = (with_buffer(4096), with_buffer(8192));
    assert!(smaller.1 == larger.1 && smaller.0 != larger.0);
}

#[test]
fn a_stamp_symbol_that_is_in_no_artifact_is_reported() {
    let project = small(true);
    project.replace("testsieve.toml", "[", "stamp-symbols = ['bulid_stamp']\n[");
    project.build("a").says("the stamp symbol `bulid_stamp` is in none of a's artifacts");
}

#[test]
fn the_signed_file_is_recorded_and_the_unsigned_one_fingerprinted() {
    let project = small(true);
    project.replace(
        "testsieve.toml",
        "[products.b]",
        "signed-artifacts = ['out/a/fw.signed']\n[products.b]",
    );
    let build = || wrap(&project, "make -s P=a; date +%N | cat out/a/fw - > out/a/fw.signed");
    let first = build();
    project.test("a");
    let second = build();
    assert_ne!(
        attributes(&first, "artifact", "sha256")[1],
        attributes(&second, "artifact", "sha256")[1]
    );
    assert_eq!(project.owed_sets("a"), NONE);
    project.sh("echo other > out/a/fw.signed");
    project
        .testsieve(&["select", "-p", "a"])
        .ok()
        .says("fw.signed is not the one that was recorded");
}

#[test]
fn a_shared_library_that_the_build_made_is_part_of_the_image() {
    for rpath in ["", "-Wl,-rpath,'$ORIGIN/../lib'"] {
        let project = small(true);
        let build = || {
            fingerprint(&wrap(
                &project,
                &format!(
                    "mkdir -p out/a out/lib; gcc -shared -fPIC src/a/a.c -o out/lib/libown.so; gcc -Iinclude src/main.c -Lout/lib -lown {rpath} -o out/a/fw"
                ),
            ))
        };
        let before = build();
        assert_eq!(build(), before);
        project.replace("src/a/a.c", "1", "2");
        assert_ne!(build(), before);
    }
}

#[test]
fn a_missing_artifact_makes_the_fingerprint_unknown() {
    let project = small(true);
    project.replace("testsieve.toml", "'out/a/fw'", "'out/a/fw', 'out/a/*.dtb'");
    project.build("a").says("all tests of a will run: the artifact out/a/*.dtb is missing");
}

#[test]
fn a_test_that_reads_the_whole_image_runs_when_only_a_stamp_changed() {
    let project = Project::copy_of("docs/example");
    project.write(
        "tests/smoke/stamp.robot",
        "*** Test Cases ***\nReads\n    [Tags]    testsieve:whole-image\n    No Operation\n",
    );
    project.commit("Read the stamp");
    project.build("valve");
    project.test("valve");
    assert_eq!(project.owed_sets("valve"), NONE);
    project.build("valve");
    assert_eq!(tests_to_run(&project, "valve", &[]), ["Tests.Smoke.Stamp.Reads"]);
}
