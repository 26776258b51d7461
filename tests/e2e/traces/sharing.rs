//! Which tests a trace counts for, and when it counts for none.

use testsieve_test_support::Project;

use super::{IN_SERVICE, SERVICE, after_edit, pump, run, run_and_trace};

const LIBRARY: &str = "tests/libraries/Qemu.py";
const NAME: &str = "f\"{uuid.uuid4()}.log\"";

fn share_one_emulator(project: &Project) {
    let suite = "tests/calendar.robot";
    project.replace(suite, "Test Setup ", "Suite Setup");
    project.replace(suite, "Test Teardown ", "Suite Teardown  ");
}

#[test]
fn a_shared_emulator_gives_each_test_the_blocks_that_earlier_ones_logged() {
    let project = pump(&["calendar", "shell"]);
    share_one_emulator(&project);
    // Its last test runs no block that the one before it has not.
    project.append(
        "tests/calendar.robot",
        "\nRepeats\n    Answer Should Be    service 2026 1 1 2027 1 1    overdue by 185\n",
    );
    run_and_trace(&project);
    let selected = after_edit(&project, IN_SERVICE);
    assert_eq!(selected.len(), 5);
    assert!(selected.contains(&"Repeats".into()));
}

#[test]
fn a_log_that_arrives_as_its_emulator_ends_counts_for_that_emulators_tests() {
    let project = pump(&["calendar", "shell"]);
    share_one_emulator(&project);
    project.replace(LIBRARY, &format!("os.path.join(folder, {NAME})"), "\"out/qemu.log\"");
    let hand_in = "os.rename(\"out/qemu.log\", os.environ[\"TESTSIEVE_COVERAGE_DIR\"] + \"/log\")";
    project.replace(
        LIBRARY,
        "process.communicate()",
        &format!("process.communicate()\n            {hand_in}"),
    );
    run_and_trace(&project);
    assert_eq!(after_edit(&project, IN_SERVICE).len(), 4);
}

#[test]
fn tests_may_all_use_one_name() {
    let project = pump(&["calendar"]);
    project.replace(LIBRARY, NAME, "\"trace.log\"");
    run_and_trace(&project);
    assert_eq!(after_edit(&project, IN_SERVICE), SERVICE);

    project.append("tests/calendar.robot", "\nRestarts\n    Answer Should Be    service 2026 1 1 2027 1 1    overdue by 185\n    Power Off\n    Power On\n");
    run(&project, &[]).ok().says("Restarts: a trace proves nothing: it was overwritten");
    assert!(after_edit(&project, IN_SERVICE).contains(&"Restarts".into()));
}

#[test]
fn an_emulator_that_a_step_starts_counts_for_all_tests_once_it_has_ended() {
    let project = pump(&["calendar", "shell"]);
    let [uart, gdb] = super::board::free_ports();
    project.replace(
        "board/power_on.sh",
        "-daemonize",
        "-daemonize -pidfile \"$PWD/out/pid\" -d in_asm -D \"$TESTSIEVE_COVERAGE_DIR/log\"",
    );
    project.replace(
        "testsieve.toml",
        "fw.elf\" }\ncoverage",
        &format!("fw.elf\", TARGET = \"board\", UART_PORT = {uart} }}\ncoverage"),
    );
    project.append(
        "testsieve.toml",
        &format!("[run]\nrig-set-up = [{{ run = 'board/power_on.sh $FIRMWARE {uart} {gdb}' }}]\n"),
    );
    run(&project, &[]).ok().says("still being written at the end").says("coverage of 0 tests");

    project.append("testsieve.toml", "rig-tear-down = [{ run = 'kill $(cat out/pid)' }]\n");
    run(&project, &["--all"]).ok().says("coverage of 6 tests");
    assert_eq!(after_edit(&project, IN_SERVICE).len(), 6);
    assert_eq!(after_edit(&project, ("src/tank.c", "355 / 113", "22 / 7")), [""; 0]);
}

#[test]
fn a_doubtful_trace_proves_nothing() {
    let afterwards = |code: &str| {
        let log = "log = os.path.join(os.environ['TESTSIEVE_COVERAGE_DIR'], 'more')";
        format!("process.communicate()\n            {log}\n            {code}")
    };
    let ended = "process.communicate()";
    for (old, new, cause) in [
        ("process.terminate()", "process.kill()".into(), "was killed, so a trace may be cut"),
        ("if folder:", "if False:".into(), "it left no trace"),
        ("\"in_asm\"", "\"unimp\"".into(), "it is empty"),
        ("\"-d\", ", "\"-dfilter\", \"0x44..0x400\", \"-d\", ".into(), "a trace proves nothing"),
        (
            "\"-kernel\", image",
            "\"-kernel\", \"out/other/fw.elf\"".into(),
            "it is of another image",
        ),
        (
            ended,
            afterwards("open(log, 'w').write('0x44\\n'); os.remove(log)"),
            "overwritten or removed",
        ),
        (ended, afterwards("open(log, 'w').write('boot ok\\nbye\\n')"), "it is no trace"),
        (ended, afterwards("open(log, 'w').write('0x20000100\\n')"), "`coverage.other-code`"),
    ] {
        let project = pump(&["shell"]);
        project.sh("make -s OUT=out/other LTO=1");
        project.replace(LIBRARY, old, &new);
        run(&project, &[]).ok().says(cause).says("coverage of 0 tests");
        assert_eq!(after_edit(&project, IN_SERVICE).len(), 2, "{cause}");
    }
}
