//! Stamps that need no configuration: what is masked, and that nothing else is.

mod formats;
mod lengths;
mod reuse;

use testsieve_test_support::Project;

use crate::fixture::{attributes, fingerprint, wrap};

const HOST: &str = "gcc";
const ARM: &str = "arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb -nostdlib -Wl,-T,link.ld";

/// `$COMPILE` is the compiler with its options, and `$STAMP` is passed on as a string.
const BUILD: &str = r##"mkdir -p out
echo "#define STAMP \"$(eval "$STAMP")\"" > out/stamp.h
for name in main other; do $COMPILE -Iout -MD -c $name.c -o out/$name.o; done
$COMPILE out/main.o out/other.o -o out/fw.elf $LINK
eval "$AFTER"
"##;

const MAIN: &str = r#"#include "stamp.h"
extern const int limits[];
const char *volatile shown;
int counter = 3, zeroed[4];
void show(const char *text);
int main(void) {
    show("v1.2 " STAMP " ready");
    show("idle");
    return limits[counter] + zeroed[counter];
}
"#;

const OTHER: &str = r#"extern const char *volatile shown;
const int limits[] = {10, 20, 30, 40};
const char *names[] = {"first", "second"};
void show(const char *text) { shown = text ? text : names[limits[0] == *shown]; }
#if defined __arm__ && !defined HOSTED
extern char data_start[], data_source[], stack_top[];
int main(void);
void reset(void) { data_start[0] = data_source[0]; main(); }
__attribute__((section(".vectors"))) void *const vectors[] = {stack_top, reset};
#endif
"#;

const LINK: &str =
    "MEMORY { FLASH : ORIGIN = 0x8000000, LENGTH = 64K  RAM : ORIGIN = 0x20000000, LENGTH = 16K }
ENTRY(reset)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) } > FLASH
  .rodata : { *(.rodata*) . = ALIGN(4); } > FLASH
  .data : { data_start = .; *(.data*) } > RAM AT > FLASH
  data_source = LOADADDR(.data);
  .bss : { *(.bss*) } > RAM
  .stack : { . += 0x400; stack_top = .; } > RAM
}
";

/// Tagged `v1.0`. Its image holds what the shell command `stamp` prints.
fn firmware(compile: &str, stamp: &str, artifacts: &str) -> Project {
    let config = format!("[products.a]\nbuild = 'sh -e build.sh'\nartifacts = [{artifacts}]\n");
    let project = Project::with_files(&[
        ("testsieve.toml", &config),
        ("build.sh", BUILD),
        ("main.c", MAIN),
        ("other.c", OTHER),
        ("link.ld", LINK),
        (".gitignore", "/out\n"),
        ("tests/boot.robot", "*** Test Cases ***\nBoots\n    No Operation\n"),
    ]);
    project.sh("git tag v1.0");
    project.with_env("COMPILE", compile).with_env("STAMP", stamp)
}

fn elf(compile: &str, stamp: &str) -> Project {
    firmware(compile, stamp, "'out/fw.elf'")
}

#[track_caller]
fn record(project: &Project) -> String {
    wrap(project, "rm -rf out; sh -e build.sh")
}

#[track_caller]
fn clean_build(project: &Project) -> String {
    fingerprint(&record(project))
}

fn forms(xml: &str) -> Vec<String> {
    let unescaped = |form: &String| form.replace("&lt;", "<").replace("&gt;", ">");
    attributes(xml, "stamp", "form").iter().map(unescaped).collect()
}

/// The files differ, and the fingerprints do not.
#[track_caller]
fn assert_restamped(first: &str, second: &str, case: &str) {
    let hashes = |xml| attributes(xml, "artifact", "sha256");
    assert_ne!(hashes(first), hashes(second), "{case}");
    assert_eq!(fingerprint(first), fingerprint(second), "{case}: {:?}", forms(second));
}

#[test]
fn a_banner_is_masked_and_its_version_is_not() {
    let projects = [HOST, ARM].map(|compiler| {
        let project = elf(&format!("{compiler} -O2 -g"), "echo g$(git rev-parse --short HEAD)");
        project.replace("main.c", "\" ready\"", "\" \" __DATE__ \" \" __TIME__");
        project.commit("Show the time");
        project.build("a");
        project.test("a");
        project
    });
    projects[0].sh("sleep 1");
    for project in projects {
        project.append("main.c", "/* A comment. */\n");
        project.commit("Comment");
        assert_eq!(forms(&record(&project)), ["<%b %d %Y %H:%M:%S>", "<short commit>"]);
        assert_eq!(project.owed_sets("a").len(), 0);
        project.replace("main.c", "v1.2", "v1.3");
        project.commit("Release");
        project.build("a");
        assert_eq!(project.owed_sets("a").len(), 1);
    }
}

#[test]
fn stamps_in_structures_and_wide_strings_are_masked() {
    let project = elf(&format!("{ARM} -Os"), "git rev-parse HEAD");
    let header = "const struct { int magic; char id[40]; char kind; } header = {7, STAMP, 'a'};\n\
        const unsigned short descriptor[] = u\"\" STAMP;\n";
    project.append("main.c", header);
    let first = record(&project);
    project.commit("Again");
    assert_restamped(&first, &record(&project), "a new commit");
    project.replace("main.c", "'a'", "'b'");
    assert_ne!(clean_build(&project), fingerprint(&first));
}

#[test]
fn a_stamp_that_breaks_changes_the_fingerprint() {
    let sound = "echo $(git describe --tags --dirty) $(git rev-parse HEAD) $(date +%F)";
    let project = elf(&format!("{ARM} -Os"), sound);
    project.commit("One");
    let first = record(&project);
    project.commit("Two");
    assert_restamped(&first, &record(&project), "sound");
    for (old, new) in [
        ("rev-parse HEAD", "rev-parse HEAD~"),
        ("rev-parse HEAD", "rev-parse HEAD | cut -c-39"),
        ("$(git rev-parse HEAD)", ""),
        ("--dirty", "| sed s/-2-/-7-/"),
        ("--dirty", "| sed s/v1.0/v1.1/"),
        ("+%F", "-d 2001-02-03 +%F"),
        ("+%F", "+%Y/%m/%d"),
    ] {
        let broken = project.with_env("STAMP", &sound.replace(old, new));
        assert_ne!(clean_build(&broken), fingerprint(&first), "{new}");
    }
    project.append("main.c", "/* A comment. */\n");
    let dirty = record(&project);
    assert_ne!(fingerprint(&dirty), fingerprint(&first), "-dirty counts");
    project.commit("Three");
    project.append("main.c", "/* Another. */\n");
    assert_restamped(&dirty, &record(&project), "dirty");
    project.commit("Four");
    project.sh("git tag v1.1; git commit -q --allow-empty -m Five");
    assert_ne!(clean_build(&project), fingerprint(&first), "the tag counts");
}

/// 1 January of 2020 and of 2021, at noon.
const TWO_DAYS: [(&str, &str); 2] = [("1577880000", "2020"), ("1609502400", "2021")];

#[test]
fn a_constant_that_equals_the_builds_own_date_is_not_masked() {
    let project = firmware(&format!("{ARM} -Os"), "cat DAY", "'out/fw.bin'")
        .with_env("AFTER", "arm-none-eabi-objcopy -O binary out/fw.elf out/fw.bin");
    // What is written where, and whether both days then give one fingerprint.
    for (file, text, is_same) in [
        ("date.h", "#define DAY \"YEAR-01-01\"", false),
        ("date.h", "#define DAY \"YEAR-06-30\"", false),
        ("DAY", "YEAR-01-01", false),
        ("date.h", "#define DAY __DATE__ /* Jan  1 YEAR */", true),
        // The linker keeps this year in the last bytes of the date.
        ("date.h", "#define DAY __DATE__, \"YEAR\"", false),
    ] {
        let [first, second] = TWO_DAYS.map(|(epoch, year)| {
            project.write(
                "main.c",
                format!("{MAIN}#include \"date.h\"\nconst char *days[] = {{DAY}};\n"),
            );
            project.write("date.h", "#define DAY 0\n");
            project.write("DAY", "none\n");
            project.write(file, text.replace("YEAR", year) + "\n");
            project.commit("A day");
            clean_build(&project.with_env("SOURCE_DATE_EPOCH", epoch))
        });
        assert_eq!(first == second, is_same, "{text}");
    }
}

#[test]
fn a_constant_that_equals_the_builds_own_commit_is_not_masked() {
    let project = elf(HOST, "true");
    let [first, second] = [(); 2].map(|()| {
        let commit = project.commit("Next");
        project.write("other.c", format!("{OTHER}const char oldest[] = \"{commit}\";\n"));
        clean_build(&project)
    });
    assert_ne!(first, second);
}

#[test]
fn a_stamp_that_the_compiler_splits_into_instructions_is_not_masked() {
    let project = elf(&format!("{HOST} -O2"), "git rev-parse --short=7 HEAD");
    project.append("main.c", "void copy(char *to) { __builtin_strcpy(to, \"id: \" STAMP); }\n");
    project.commit("Copy");
    let first = clean_build(&project);
    assert_eq!(clean_build(&project), first);
    project.commit("Again");
    assert_ne!(clean_build(&project), first);
}

#[test]
fn a_path_that_is_only_in_debug_data_is_no_stamp() {
    assert_eq!(forms(&record(&elf("gcc -g", "true"))), [""; 0]);
}
