//! Cortex-M firmware with debug data, whose makefile goes on after the link.

use testsieve_test_support::Project;

const MAKEFILE: &str = "\
P ?= a
OUT ?= out/$(P)
CC = arm-none-eabi-gcc
OBJCOPY = arm-none-eabi-objcopy
all: $(OUT)/fw.elf
\tcd $(OUT); STEPS
$(OUT)/fw.elf: $(OUT)/main.o link.ld
\t$(CC) -nostdlib -T link.ld -Wl,-Map=$(OUT)/fw.map $< $(LIBRARIES) -o $@
$(OUT)/main.o: main.c
\tmkdir -p $(OUT)
\t$(CC) -mcpu=cortex-m4 -g -MD $(CFLAGS) -c $< -o $@
-include $(OUT)/main.d
";
const MAIN: &str = "\
int counter = 5;
const char banner[] = \"The lamp is ready for its first command\";
int twice(int n) { return 2 * n; }
int thrice(int n) { return 3 * n; }
void start(void) { for (;;) counter = twice(thrice(counter)) + banner[counter]; }
";
const LINK: &str = "\
ENTRY(start)
SECTIONS { .text 0x8000000 : { *(.text*) *(.rodata*) } .data ALIGN(256) : { *(.data*) } }
";

pub const BIN: &str = "$(OBJCOPY) -O binary fw.elf fw.bin";
pub const COMMENT: &str =
    "sed -i '1i /* This moves every line. */' main.c; echo '# A note' >> Makefile";

/// `steps` run in the output folder, two below the root, in every build.
pub fn firmware(steps: &str, files: &[(&str, &str)]) -> Project {
    let makefile = MAKEFILE.replace("STEPS", steps);
    let own = [
        ("Makefile", &*makefile),
        ("main.c", MAIN),
        ("link.ld", LINK),
        (".gitignore", "/out\n/dist\n"),
        ("tests/boot.robot", "*** Test Cases ***\nBoots\n    No Operation\n"),
        ("testsieve.toml", "[products.a]\nbuild = 'make -s'\nartifacts = ['out/a/fw.elf']\n"),
    ];
    Project::with_files(&[&own, files].concat())
}

#[track_caller]
pub fn passed(project: Project) -> Project {
    project.build("a");
    project.test("a");
    project
}

/// Whether the tests are selected after `change` and a build. They then pass.
#[track_caller]
pub fn selects(project: &Project, change: &str) -> bool {
    project.sh(change);
    project.build("a");
    is_owed(project)
}

#[track_caller]
pub fn is_owed(project: &Project) -> bool {
    let is_owed = !project.owed_sets("a").is_empty();
    if is_owed {
        project.test("a");
    }
    is_owed
}

/// `change` alters the bytes of `flashed` and selects the tests, though the ELF stays as it is.
#[track_caller]
pub fn assert_noticed(project: &Project, change: &str, flashed: &str) {
    let hashes = || {
        ["out/a/fw.elf", flashed].map(|file| project.try_sh(&format!("sha256sum {file}")).stdout)
    };
    let before = hashes();
    assert!(selects(project, change), "{change}");
    let after = hashes();
    assert!(before[0] == after[0] && before[1] != after[1], "{change}");
}

#[track_caller]
pub fn assert_comments_select_nothing(project: &Project) {
    for change in [COMMENT, "rm -r out"] {
        project.sh(change);
        project.build("a");
        assert_eq!(project.select("a", &[])["run"], serde_json::json!([]), "{change}");
    }
}
