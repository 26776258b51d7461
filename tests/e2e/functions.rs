//! Selection by the functions that each test executes, with real compilers and coverage tools.

use testsieve_test_support::{Project, Sidecar, names};

use crate::fixture::{NONE, tests_to_run};

mod blind_spots;

const MAKEFILE: &str = "\
OUT ?= out/fw
FLAGS ?= -O2 -ffunction-sections -fdata-sections
OBJECTS := $(patsubst src/%,$(OUT)/%.o,$(wildcard src/*.c src/*.cpp src/*.S))
$(OUT)/fw: $(OBJECTS)
\t$(CXX) $(FLAGS) -o $@ $(OBJECTS)
$(OUT)/%.o: src/% Makefile
\tmkdir -p $(@D)
\t$(CC) $(FLAGS) -MD -MP -c -o $@ $<
-include $(OBJECTS:.o=.d)
";

const CONFIG: &str = "\
[products.fw]
build = 'make -s'
artifacts = ['out/fw/fw']
variables = { FIRMWARE = 'out/fw/fw' }
[products.fw.coverage]
build = 'make -s OUT=out/twin FLAGS=\"-O0 --coverage\"'
variables = { FIRMWARE = 'out/twin/fw' }
";

const MAIN: &str = r#"#include <stdio.h>
#include <string.h>
int radio_attach(void), radio_detach(void), power_level(void), filter_gain(void), ticks(void);
static const struct { const char *name; int (*run)(void); } commands[] = {
    {"attach", radio_attach}, {"detach", radio_detach}, {"level", power_level},
    {"gain", filter_gain}, {"ticks", ticks}};
int main(int count, char **words) {
    for (unsigned i = 0; count > 1 && i < sizeof commands / sizeof *commands; i++)
        if (!strcmp(words[1], commands[i].name)) printf("%d", commands[i].run());
    return 0;
}
"#;

const RADIO: &str = r#"#include "limit.h"
volatile int channel = 3;
__attribute__((noinline)) static int scale(int value) { return value * 10; }
int radio_attach(void) { return scale(channel); }
int radio_detach(void) { return limit(channel); }
"#;

const POWER: &str = r#"volatile int step = 1;
static const int levels[] = {5, 7, 9};
__attribute__((noinline)) static int scale(int value) { return value * 100; }
int power_level(void) { return scale(levels[step]); }
int ticks(void) { return step + 41; }
"#;

const FILTER: &str = r#"namespace dsp {
struct Filter {
    __attribute__((noinline, noclone)) int gain(int input) { return input + 4; }
    __attribute__((noinline, noclone)) int gain(double input) { return input + 8; }
};
}
volatile int input = 1;
extern "C" int filter_gain(void) { return input ? dsp::Filter().gain(input) : dsp::Filter().gain(0.5); }
"#;

const RESOURCE: &str = "\
*** Settings ***
Library    Process
Library    OperatingSystem
*** Keywords ***
Expect
    [Arguments]    ${command}    ${answer}
    ${ran}=    Run Process    ${FIRMWARE}    ${command}
    Should Be Equal    ${ran.stdout}    ${answer}
    File Should Not Exist    /proc/self/root%{HOME}/fail-${command}
";

fn suite(tests: &[(&str, &str)]) -> String {
    let test =
        |(name, answer): &(&str, &str)| format!("{name}\n    Expect    {name}    {answer}\n");
    let tests: String = tests.iter().map(test).collect();
    format!("*** Settings ***\nResource    ../fw.resource\n*** Test Cases ***\n{tests}")
}

fn firmware(config: &str) -> Project {
    Project::with_files(&[
        ("testsieve.toml", config),
        ("Makefile", MAKEFILE),
        (".gitignore", "/out\n"),
        ("src/main.c", MAIN),
        ("src/radio.c", RADIO),
        ("src/power.c", POWER),
        ("src/filter.cpp", FILTER),
        ("src/limit.h", "static inline int limit(int value) { return value > 2 ? 2 : value; }\n"),
        ("tests/fw.resource", RESOURCE),
        ("tests/radio/link.robot", &suite(&[("attach", "30"), ("detach", "2")])),
        ("tests/power/level.robot", &suite(&[("level", "700")])),
        ("tests/clock/ticks.robot", &suite(&[("ticks", "42")])),
        ("tests/dsp/gain.robot", &suite(&[("gain", "5")])),
    ])
}

const EVERY_SET: [&str; 4] = ["clock", "dsp", "power", "radio"];

fn measure(project: &Project) {
    project.build("fw");
    project.test("fw");
    project
        .testsieve(&["coverage", "run", "-p", "fw"])
        .ok()
        .says("the function coverage of 5 tests");
}

fn measured(config: &str) -> Project {
    let project = firmware(config);
    measure(&project);
    project
}

/// Makes the edit alone, on top of the last commit.
#[track_caller]
fn after_edit(project: &Project, file: &str, old: &str, new: &str) -> Vec<String> {
    project.sh("git checkout -q .");
    project.replace(file, old, new);
    project.build("fw");
    project.owed_sets("fw")
}

#[test]
fn only_the_suites_that_executed_a_change_run() {
    let project = measured(CONFIG);
    assert_eq!(after_edit(&project, "src/radio.c", "* 10;", "* 11 + value / 7;"), ["radio"]);
    project.testsieve(&["explain", "fw"]).says("src/radio.c: it executed scale, which changed");
    project.testsieve(&["explain", "fw"]).says("nothing that they execute has changed");
    assert_eq!(project.select("fw", &[])["skip"][0]["proof"]["by_coverage"], true);

    assert_eq!(after_edit(&project, "src/power.c", "* 100", "* 101"), ["power"]);
    assert_eq!(after_edit(&project, "src/power.c", "+ 41", "+ 40"), ["clock"]);
    assert_eq!(after_edit(&project, "src/limit.h", "? 2", "? 1"), ["radio"]);
    assert_eq!(after_edit(&project, "src/filter.cpp", "+ 4", "+ 3"), ["dsp"]);
    project.testsieve(&["explain", "fw"]).says("dsp::Filter::gain(int)");
    assert_eq!(after_edit(&project, "src/filter.cpp", "+ 8", "+ 9"), NONE);
}

#[test]
fn a_teardown_outlasts_repeated_sigterms_while_coverage_is_collected() {
    let project = firmware(CONFIG);
    let abort = "Evaluate    os.kill(os.getpid(), signal.SIGTERM)";
    let script = "Run Process    kill -TERM $PPID $$; echo down > ~/teardown    shell=True";
    project
        .append("tests/clock/ticks.robot", &format!("    {abort}\n    [Teardown]    {script}\n"));
    project.build("fw");
    project.testsieve(&["coverage", "run", "-p", "fw", "-d", &project.outside("out")]).exits(1);
    assert_eq!(project.read("../teardown"), "down\n");
    assert!(project.read("../out/output.xml").trim_end().ends_with("</robot>"));
}

#[test]
fn data_counts_for_the_tests_whose_code_refers_to_it() {
    let project = measured(CONFIG);
    assert_eq!(after_edit(&project, "src/power.c", "5, 7", "5, 8"), ["power"]);
    project.testsieve(&["explain", "fw"]).says("refers to levels, which changed");
    assert_eq!(after_edit(&project, "src/power.c", "step = 1", "step = 2"), ["clock", "power"]);
    // The table of function pointers is read by every run.
    assert_eq!(
        after_edit(&project, "src/main.c", "\"ticks\", ticks", "\"ticks\", power_level"),
        EVERY_SET
    );
}

#[test]
fn what_belongs_to_no_test_runs_everything() {
    let project = firmware(CONFIG);
    project.write(
        "src/vectors.S",
        ".section .rodata\n.globl vectors\nvectors: .long 1\n.section .note.GNU-stack,\"\"\n",
    );
    project.commit("Add assembly");
    measure(&project);
    let constructor =
        "__attribute__((constructor)) static void early(void) { step = 2; }\nint ticks";
    assert_eq!(after_edit(&project, "src/power.c", "int ticks", constructor), EVERY_SET);
    assert_eq!(after_edit(&project, "src/vectors.S", ".long 1", ".long 2"), EVERY_SET);
    assert_eq!(
        after_edit(&project, "Makefile", "-o $@ $(OBJECTS)", "-Wl,-z,now -o $@ $(OBJECTS)"),
        EVERY_SET
    );
}

#[test]
fn uninstrumented_code_counts_for_every_test() {
    let project = firmware(CONFIG);
    project.append("Makefile", "out/twin/power.c.o: override FLAGS = -O0\n");
    project.commit("Leave a file out of the instrumented build");
    measure(&project);
    assert_eq!(after_edit(&project, "src/power.c", "+ 41", "+ 40"), EVERY_SET);
    project.testsieve(&["explain", "fw"]).says("ticks, which coverage cannot rule out");
    assert_eq!(after_edit(&project, "src/radio.c", "* 10;", "* 11;"), ["radio"]);
}

#[test]
fn functions_that_the_compiler_merged_count_for_the_tests_of_both() {
    let project = firmware(CONFIG);
    let two_builds = "#define BODY { int sum = 0; for (int i = 0; i < step; i++) sum += i * i + 42; return sum; }
        volatile int step = 1;
        __attribute__((noinline)) static int first(void) BODY
        __attribute__((noinline)) static int second(void) BODY
        int power_level(void) { return first() + 658; }
        int ticks(void) { return second() * step; }\n";
    project.write("src/power.c", two_builds);
    project.commit("Repeat a function");
    measure(&project);
    assert_eq!(
        project
            .sh("nm out/fw/fw | grep -E ' (first|second)' | cut -c1-16 | sort -u | wc -l")
            .stdout,
        "1\n"
    );
    assert_eq!(after_edit(&project, "src/power.c", "+ 42", "+ 43"), ["clock", "power"]);
}

#[test]
fn link_time_optimisation_selects_the_whole_product() {
    let project = firmware(CONFIG);
    project.replace("Makefile", "-O2", "-O2 -flto");
    project.commit("Optimise across files");
    project.build("fw");
    project.test("fw");
    project.testsieve(&["coverage", "run", "-p", "fw"]).exits(2).says("not known by function");
    assert_eq!(after_edit(&project, "src/power.c", "+ 41", "+ 40"), EVERY_SET);
}

#[test]
fn stale_coverage_selects_until_it_is_taken_again() {
    let project = measured(CONFIG);
    // From here on the clock's test executes the radio's code.
    let calls_radio =
        "int radio_attach(void);\nint ticks(void) { return step + 11 + radio_attach(); }";
    assert_eq!(
        after_edit(&project, "src/power.c", "int ticks(void) { return step + 41; }", calls_radio),
        ["clock"]
    );
    project.test("fw");
    project.commit("Call the radio");
    assert_eq!(after_edit(&project, "src/radio.c", "* 10;", "* 11;"), ["clock", "radio"]);
    assert_eq!(after_edit(&project, "src/filter.cpp", "+ 4", "+ 3"), ["clock", "dsp"]);

    project.sh("git checkout -q .");
    project.build("fw");
    project
        .testsieve(&["coverage", "run", "-p", "fw"])
        .ok()
        .says("the function coverage of 1 test");
    project
        .testsieve(&["coverage", "run", "-p", "fw"])
        .ok()
        .says("all function coverage is current");
    assert_eq!(after_edit(&project, "src/radio.c", "* 10;", "* 11;"), ["clock", "radio"]);
    assert_eq!(after_edit(&project, "src/filter.cpp", "+ 4", "+ 3"), ["dsp"]);
}

#[test]
fn a_instrumented_build_gives_no_pass_and_coverage_satisfies_no_audit() {
    let project = firmware(CONFIG);
    project.build("fw");
    project.testsieve(&["coverage", "run", "-p", "fw"]).ok();
    assert_eq!(project.owed_sets("fw"), EVERY_SET);
    project.test("fw");
    assert_eq!(after_edit(&project, "src/filter.cpp", "+ 8", "+ 9"), NONE);
    project.testsieve(&["verify", "-p", "fw"]).exits(1);
}

#[test]
fn a_failure_that_coverage_missed_is_an_escape_and_stays_owed() {
    let project = measured(CONFIG);
    assert_eq!(after_edit(&project, "src/filter.cpp", "+ 8", "+ 9"), NONE);
    project.sh("touch ~/fail-ticks");
    let output = project.run_robot("fw", &["--all"], &[]);
    project.testsieve(&["record", "-p", "fw", &output]).says("escape: Tests.Clock.Ticks.ticks");
    assert_eq!(project.owed_sets("fw"), ["clock"]);
    assert_eq!(after_edit(&project, "src/filter.cpp", "+ 8", "+ 10"), ["clock"]);
}

#[test]
fn a_test_that_fails_on_the_instrumented_build_gets_no_coverage() {
    let project = firmware(CONFIG);
    project.build("fw");
    project.test("fw");
    project.sh("touch ~/fail-detach");
    project.testsieve(&["coverage", "run", "-p", "fw"]).exits(1).says("it did not pass");
    assert_eq!(after_edit(&project, "src/filter.cpp", "+ 8", "+ 9"), ["radio"]);
    project.testsieve(&["explain", "fw"]).says("no current function coverage");
}

#[test]
fn single_tests_are_selected_and_a_tag_opts_out() {
    let project = firmware(&format!("[tests]\ngranularity = 'test'\n{CONFIG}"));
    project.append("tests/clock/ticks.robot", "    [Tags]    testsieve:whole-image\n");
    project.commit("Tag a test");
    project.build("fw");
    project.test("fw");
    project
        .testsieve(&["coverage", "run", "-p", "fw"])
        .ok()
        .says("the function coverage of 4 tests");
    after_edit(&project, "src/limit.h", "? 2", "? 1");
    let expected = ["Tests.Clock.Ticks.ticks", "Tests.Radio.Link.detach"];
    assert_eq!(tests_to_run(&project, "fw", &[]), expected);
}

#[test]
fn coverage_from_a_revoked_rig_is_withdrawn() {
    let project = firmware(CONFIG);
    project.build("fw");
    project.test("fw");
    project.testsieve(&["coverage", "run", "-p", "fw", "--rig", "emulator"]).ok();
    assert_eq!(after_edit(&project, "src/filter.cpp", "+ 8", "+ 9"), NONE);
    project
        .testsieve(&["revoke", "--rig", "emulator", "--since", "1h", "--reason", "lost dumps"])
        .ok();
    assert_eq!(project.owed_sets("fw"), EVERY_SET);
}

#[test]
fn an_instrumented_artifact_gives_passes_and_coverage_in_one_run() {
    let config = "[products.fw]
        build = 'make -s CC=clang CXX=clang++ FLAGS=\"-O1 -ffunction-sections -fdata-sections -fprofile-instr-generate -fcoverage-mapping\"'
        artifacts = ['out/fw/fw']
        variables = { FIRMWARE = 'out/fw/fw' }
        coverage = { programs = ['out/fw/fw'] }";
    let project = firmware(config);
    project.build("fw");
    project
        .testsieve(&["coverage", "run", "-p", "fw"])
        .ok()
        .says("the function coverage of 5 tests");
    assert_eq!(project.owed_sets("fw"), NONE);
    assert_eq!(after_edit(&project, "src/power.c", "+ 41", "+ 40"), ["clock"]);
}

#[test]
fn reports_of_other_tools_are_imported() {
    let project = firmware(CONFIG);
    project.build("fw");
    project.test("fw");
    project.sh(r#"make -s OUT=out/twin FLAGS="-O0 --coverage"
        fresh() { rm -f out/twin/*.gcda; for command; do out/twin/fw $command; done; }
        fresh attach detach; lcov -q -c -d out/twin -t Radio_Link -o ../radio.info
        fresh level; gcovr --json ../power.json out/twin
        fresh ticks; gcov --json-format --stdout out/twin/*.gcda > ../clock.json"#);
    let import =
        |words: &[&str]| project.testsieve(&[&["coverage", "import", "-p", "fw"], words].concat());
    import(&["../radio.info"]).ok().says("2 tests");
    import(&["../power.json"]).exits(2).says("give --test or --set");
    import(&["../power.json", "--set", "power"]).ok();
    import(&["../clock.json", "--test", "tocks"]).exits(2).says("`tocks` is no suite or test");
    import(&["../clock.json", "--suite", "tests/clock/ticks.robot"]).ok();

    assert_eq!(after_edit(&project, "src/power.c", "* 100", "* 101"), ["dsp", "power"]);
    assert_eq!(after_edit(&project, "src/radio.c", "* 10;", "* 11;"), ["dsp", "radio"]);
    import(&["../radio.info"]).exits(2).says("changed after ../radio.info was made");
}

#[track_caller]
fn hook_sets(project: &Project) -> Vec<String> {
    names(
        &project.testsieve(&["affected", "--format", "json"]).ok().json()["products"][0]["test_sets"],
        "",
    )
}

#[test]
fn the_hook_lists_the_sets_that_run_code_of_the_file() {
    let project = measured(CONFIG);
    project.replace("src/power.c", "+ 41", "+ 40");
    assert_eq!(hook_sets(&project), ["clock", "power"]);
    project.build("fw");
    assert_eq!(hook_sets(&project), ["clock", "power"]);
    project.append("src/power.c", "__attribute__((constructor)) void early(void) {}\n");
    assert_eq!(hook_sets(&project), EVERY_SET);
}

#[test]
fn a_sidecar_prunes_by_function_and_serves_the_hook() {
    let local = firmware(CONFIG);
    let sidecar = Sidecar::start(&local);
    let project = sidecar.serving(&local);
    measure(&project);
    project.sh("git clone -q . ../clone");
    let clone = project.at("../clone");
    clone.testsieve(&["fetch"]).ok();
    clone.replace("src/radio.c", "* 10;", "* 11;");
    assert_eq!(hook_sets(&clone), ["radio"]);

    project.replace("src/radio.c", "* 10;", "* 11;");
    let revision = project.commit("Scale further");
    project.build("fw");
    let request = format!(r#"{{"product": "fw", "revision": "{revision}"}}"#);
    let answer = project.with_env("REQUEST", &request).sh(r#"curl -sf -d "$REQUEST" -H 'content-type: application/json' "$TESTSIEVE_SERVER/v1/selections""#);
    assert_eq!(names(&answer.json()["test_sets"], ""), ["radio"]);
    project.testsieve(&["ledger", "check", "--database", &project.outside("sidecar.sqlite")]).ok();
}

#[test]
fn a_buffer_that_grows_runs_the_tests_that_never_touch_it() {
    let project = firmware(CONFIG);
    project.replace(
        "src/power.c",
        "int ticks(void) { return",
        "volatile char notes[100];\nint ticks(void) { return notes[0] +",
    );
    project.commit("Keep notes");
    measure(&project);
    assert_eq!(after_edit(&project, "src/power.c", "[100]", "[140]"), ["clock"]);
    project.test("fw");
    // The others' passes are still of the first image, so small steps add up.
    assert_eq!(after_edit(&project, "src/power.c", "[100]", "[180]"), EVERY_SET);
    project.testsieve(&["explain", "fw"]).says("static RAM has grown by 80 bytes");
    project.test("fw");
    assert_eq!(after_edit(&project, "src/power.c", "[100]", "[8]"), ["clock"]);
}
