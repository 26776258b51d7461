//! Small projects with real builds, and ways to read `doctor`'s report.

use serde_json::Value;
use testsieve_test_support::{Project, names};

pub const SUITE: &str = "*** Test Cases ***\nBoots\n    No Operation\n";

/// Two boards; a generated header with the commit and the time; a raw image and a HEX file.
pub fn make_project() -> Project {
    let makefile = "\
BOARD ?= red
OUT = build/$(BOARD)
include boards/$(BOARD).mk
all: $(OUT)/lamp.elf
\tobjcopy -O binary $< $(OUT)/lamp.bin
\tobjcopy -O ihex $< $(OUT)/lamp.hex
\tobjcopy -O srec $< $(OUT)/flash.srec
$(OUT)/lamp.elf: src/main.c FORCE
\tmkdir -p $(OUT)
\techo \"#define VERSION \\\"$$(git rev-parse HEAD)\\\"\" > $(OUT)/version.h
\techo \"#define BUILT $$(date +%s)\" >> $(OUT)/version.h
\t$(CC) -MD -I$(OUT) -DCOLOUR=$(COLOUR) -c src/main.c -o $(OUT)/main.o
\t$(CC) $(OUT)/main.o -Wl,-Map=$(OUT)/lamp.map,--build-id=none -o $@
FORCE:
";
    let main = "#include \"version.h\"\nconst char version[] = VERSION;\n\
        const long built_at = BUILT;\nint main(void) { return COLOUR; }\n";
    Project::with_files(&[
        ("Makefile", makefile),
        ("boards/red.mk", "COLOUR = 1\n"),
        ("boards/green.mk", "COLOUR = 2\n"),
        ("boards/common.mk", "\n"),
        ("src/main.c", main),
        ("qa/robot/boot/boot.robot", SUITE),
        ("qa/robot/dimming.robot", SUITE),
        (".gitignore", "/build/\n"),
    ])
}

/// One product of two programs, one of which holds the time.
pub fn cmake_project() -> Project {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(pump C)\n\
        string(TIMESTAMP NOW %s)\nconfigure_file(stamp.h.in stamp.h)\n\
        include_directories(${CMAKE_BINARY_DIR})\n\
        add_library(motor STATIC motor.c)\nadd_executable(app app.c)\n\
        target_link_libraries(app motor)\nadd_executable(loader loader.c)\n";
    let app = "#include \"stamp.h\"\nconst char stamp[16] = NOW;\nint main(void) { return 0; }\n";
    Project::with_files(&[
        ("CMakeLists.txt", lists),
        ("stamp.h.in", "#define NOW \"@NOW@\"\n"),
        ("app.c", app),
        ("motor.c", "int speed;\n"),
        ("loader.c", "int main(void) { return 1; }\n"),
        ("tests/flow.robot", SUITE),
        (".gitignore", "/build/\n"),
    ])
}

/// The product `p`, which `script` builds into `out`.
pub fn scripted(script: &str, source: &str, artifacts: &str) -> Project {
    let config = format!("[products.p]\nbuild = \"sh build.sh\"\nartifacts = {artifacts}\n");
    Project::with_files(&[
        ("build.sh", &format!("set -e\nmkdir -p out\n{script}\n")),
        ("main.c", &format!("{source}\nint main(void) {{ return 0; }}\n")),
        ("testsieve.toml", &config),
        ("tests/boot.robot", SUITE),
        (".gitignore", "/out/\n"),
    ])
}

#[track_caller]
pub fn doctor(project: &Project, options: &[&str], exit_code: i32) -> Value {
    project.testsieve(&[&["doctor", "--format", "json"], options].concat()).exits(exit_code).json()
}

/// The message and fix of each finding of `check` that is not `ok`.
pub fn complaints(report: &Value, check: &str) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let of_check = findings.filter(|it| it["check"] == check && it["severity"] != "ok");
    of_check.map(|it| format!("{} {}", it["message"], it["fix"])).collect()
}

#[track_caller]
pub fn assert_complains(report: &Value, check: &str, text: &str) {
    assert!(complaints(report, check).iter().any(|it| it.contains(text)), "{report:#}");
}

pub fn add_proposed_lines(project: &Project, report: &Value) {
    let lines = names(&report["lines_to_add"], "").join("\n");
    project.write("testsieve.toml", format!("{lines}\n{}", project.read("testsieve.toml")));
}
