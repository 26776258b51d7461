//! The recorder on a board that stays on, read through QEMU's GDB stub.

use std::net::TcpListener;

use testsieve_test_support::{Project, Ran};

use super::{DOSING, IN_INTERRUPT, IN_SERVICE, IN_START_UP, SERVICE, after_edit_of, pump};

pub fn free_ports() -> [u16; 2] {
    let taken = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    taken.map(|listener| listener.local_addr().unwrap().port())
}

fn board(suites: &[&str]) -> Project {
    let (project, [uart, gdb]) = (pump(suites), free_ports());
    let ports = format!("UART_PORT = {uart}, GDB_PORT = {gdb}");
    project.replace("testsieve.toml", "UART_PORT = 4321, GDB_PORT = 3333", &ports);
    project
}

fn on_board(project: &Project, command: &[&str]) -> Ran {
    project.commit("Prepare a run");
    project.build("pump-board");
    project.testsieve(&[command, &["-p", "pump-board", "--profile", "board"]].concat())
}

fn measure(project: &Project) {
    on_board(project, &["coverage", "run"]).ok();
    on_board(project, &["run"]).ok();
}

fn after_edit(project: &Project, edit: (&str, &str, &str)) -> Vec<String> {
    after_edit_of(project, "pump-board", edit, &[])
}

#[test]
fn interrupts_naked_handlers_and_the_boot_are_recorded() {
    let project = board(&["calendar", "dosing", "system"]);
    measure(&project);
    assert_eq!(after_edit(&project, IN_SERVICE), SERVICE);
    assert_eq!(after_edit(&project, IN_INTERRUPT), DOSING);
    assert_eq!(after_edit(&project, IN_START_UP).len(), 11);
    let behind_naked_handler = after_edit(&project, ("src/system.c", "2468", "2469"));
    assert_eq!(behind_naked_handler, ["Tells Its Serial Number", "Unlocks With The Code"]);
}

#[test]
fn the_boot_after_flashing_counts_for_later_suites() {
    let project = board(&["calendar", "shell"]);
    project.replace("tests/resources/board.resource", "    Reboot\n", "");
    project.replace("board/power_on.sh", "exec ", "");
    project.append("board/power_on.sh", "sleep 1\n");
    measure(&project);
    assert_eq!(after_edit(&project, ("src/uart.c", "NVIC_ENABLE = 1", "NVIC_ENABLE = 3")).len(), 6);
    assert_eq!(after_edit(&project, IN_SERVICE), SERVICE);
}

#[test]
fn a_reset_that_wipes_the_record_is_noticed() {
    let project = board(&["shell"]);
    project.replace("Makefile", "-DTESTSIEVE_SECTION='\".noinit\"'", "");
    on_board(&project, &["coverage", "run"]).exits(1).says("the target was reset");
}

#[test]
fn a_function_that_only_the_recording_build_inlines_still_counts() {
    let project = board(&["calendar"]);
    project.replace("Makefile", "RECORDING := -pg", "RECORDING := -pg -O3");
    measure(&project);
    assert_eq!(after_edit(&project, ("src/calendar.c", "year % 400", "year % 500")).len(), 4);
    assert_eq!(after_edit(&project, IN_INTERRUPT), [""; 0]);
}

#[test]
fn a_shipped_recorder_needs_no_second_run() {
    let project = board(&["calendar"]).with_env("RECORD", "1");
    let config = project.read("testsieve.toml").replace("out/pump/", "out/pump-recording/");
    let instrumented =
        "build = \"make RECORD=1\"\nvariables = { FIRMWARE = \"out/pump-recording/fw.elf\" }\n";
    project.write("testsieve.toml", config.replace(instrumented, ""));
    on_board(&project, &["run"]).ok().says("coverage of 4 tests");
    assert_eq!(after_edit(&project, IN_SERVICE), SERVICE);
}

#[test]
fn a_dump_refuses_another_image_and_says_when_it_has_no_server() {
    let project = board(&["shell"]);
    project.replace("testsieve.toml", "power_on.sh \"$FIRMWARE\"", "power_on.sh out/pump/fw.elf");
    on_board(&project, &["coverage", "run"]).exits(1).says("the target runs another image");
    let dump = format!(
        "testsieve coverage dump --image out/pump/fw.elf --into out --gdb 127.0.0.1:{}",
        free_ports()[0]
    );
    project.try_sh(&dump).exits(2).says("it has no record");
    project.try_sh(&format!("{dump} out/pump-recording/fw.elf")).exits(2).says("the GDB server");
}

#[test]
fn the_recorder_fits_a_small_image_on_the_smallest_core() {
    let project = pump(&[]);
    // Small functions make the most calls of the recorder for each kilobyte.
    let functions =
        (0..1500).map(|n| format!("int f{n}(int x) {{ return g(x * {n}) + g(x) * {n}; }}\n"));
    project
        .write("many.c", format!("int g(int x) {{ return x; }}\n{}", String::from_iter(functions)));
    let sizes = |flags: &str| -> Vec<u32> {
        let compile = "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -O1 -fno-inline -fno-ipa-pure-const -Wall -Wextra -Werror -nostdlib -Wl,-eg";
        let ran = project.sh(&format!(
            "testsieve coverage recorder > r.c; {compile} {flags} many.c; arm-none-eabi-size a.out"
        ));
        ran.stdout
            .lines()
            .nth(1)
            .unwrap()
            .split_whitespace()
            .take(3)
            .map(|it| it.parse().unwrap())
            .collect()
    };
    let (plain, recording) = (sizes(""), sizes("-pg r.c"));
    assert!(plain[0] > 40_000 && recording[0] * 100 <= plain[0] * 140, "{plain:?} {recording:?}");
    assert!(recording[1] + recording[2] <= plain[1] + plain[2] + 1024, "{plain:?} {recording:?}");
}

#[test]
fn a_task_that_began_in_an_earlier_test_counts_where_the_shipped_image_has_inlined_it() {
    let project = board(&["calendar"]);
    project.replace(
        "tests/resources/board.resource",
        "    Reboot\n",
        "    Write Line    ${EMPTY}\n",
    );
    project.replace("src/start.c", "__attribute__((noinline)) int main", "static void task(void) { shell_run(); }\nstatic void (*volatile start)(void) = task;\nint main");
    project.replace("src/start.c", "    shell_run();\n", "    uart_read();\n    start();\n");
    project.replace("board/power_on.sh", "exec ", "");
    project.append("board/power_on.sh", "sleep 1\n");
    project.write(
        "testsieve.toml",
        project.read("testsieve.toml").replace("build = \"make\"", "build = \"make LTO=1\""),
    );
    measure(&project);
    assert_eq!(after_edit(&project, ("src/shell.c", "error: ", "fault: ")).len(), 4);
}
