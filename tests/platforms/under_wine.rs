//! `testsieve.exe` under Wine, with Windows's own Python, Robot Framework and Clang.

use std::process::Command;

use testsieve_test_support::{Project, Sidecar, eventually};

use crate::job::{ALL, Machine, NOTHING, lamp, main_job};

const BUILD: &str = "@echo off\r\nif not exist out mkdir out\r\n\
    zig clang --target=thumbv7m-none-eabi -MD -c \"%~dp0src\\main.c\" -o out\\main.o\r\n\
    if errorlevel 1 exit /b 1\r\nzig ld.lld -e main out\\main.o -o out\\fw.elf\r\n";
const RUN: &str = "run -p lamp --output-dir results";

fn start(project: &Project, program: &str) -> Command {
    let given = |name| std::env::var(name).expect("Wine is missing: run `cargo xtask test`");
    let mut wine = project.command("wine");
    wine.env("WINEPREFIX", given("TESTSIEVE_TEST_WINE_PREFIX")).env("WINEDEBUG", "-all");
    wine.env("WINEPATH", given("TESTSIEVE_TEST_WINE_PATH")).arg(program);
    wine
}

/// A checkout as git makes it on Windows, in a folder with a space and a letter beyond ASCII.
fn windows() -> Machine {
    let project = lamp("build.bat");
    project.write("build.bat", BUILD);
    project.sh("git config core.autocrlf true; ln -s limit.txt tests/link.txt");
    project.commit("Build on Windows");
    project.sh("git clone -q -c core.autocrlf=true -c core.symlinks=false . '../Lämp 2'");
    Machine { project: project.at("../Lämp 2"), start }
}

fn passed(machine: Machine) -> Machine {
    machine.project.commit("Prepare the run");
    machine.build();
    machine.testsieve(RUN).ok().says("passed");
    assert_eq!(machine.owed(""), NOTHING);
    machine
}

/// Adds the suite `extra`, whose test calls a Python function with this body.
fn with_library(body: &str) -> Machine {
    let machine = windows();
    let library = format!("import ctypes, os, subprocess, sys\n\ndef look():\n    {body}\n");
    machine.project.write("tests/Extra.py", library);
    let suite = "*** Settings ***\nLibrary    Extra.py\n\n*** Test Cases ***\nLooks\n    Look\n";
    machine.project.write("tests/extra.robot", suite);
    machine.project.replace("testsieve.toml", "[tests]", "unclaimed = 'observe'\n[tests]");
    machine.project.write("data/table.csv", "1\n");
    machine
}

#[test]
fn runs_the_main_job() {
    main_job(&windows());
}

#[test]
fn a_build_counts_on_a_linux_rig() {
    let agent = windows();
    let sidecar = Sidecar::start(&agent.project);
    let rig = agent.project.at("../project").with_env("TESTSIEVE_SERVER", &sidecar.url);
    let rig = Machine { project: rig, start: crate::unix::start };
    let owed_after = |old, new| {
        agent.project.replace("src/board.h", old, new);
        agent.project.commit("Edit the header");
        agent.build();
        rig.project
            .sh("git config core.autocrlf false; git pull -q '../Lämp 2' main; mkdir -p out");
        rig.project.sh("cp '../Lämp 2/out/fw.elf' '../Lämp 2/out/dep.xml' out");
        rig.owed(" --build out/dep.xml")
    };
    assert_eq!(owed_after("#define", "#define "), ALL);
    rig.testsieve(&format!("{RUN} --build out/dep.xml")).ok().says("2 passed");
    assert_eq!(owed_after("#define", "#define OTHER\r\n#define"), NOTHING);
    assert_eq!(owed_after("lamp", "lamp!"), ALL);
    assert!(!rig.project.read("out/dep.xml").contains("Lämp"));
}

#[test]
fn a_name_in_another_case_is_the_tracked_file() {
    let machine = with_library("open('DATA/Table.CSV').close()");
    machine.project.replace("src/main.c", "board.h", "BOARD.H");
    machine.project.replace("tests/limits.robot", "common.resource", "Common.Resource");
    let machine = passed(machine);
    machine.project.replace("tests/common.resource", "10", "5");
    assert_eq!(machine.owed(""), ["limits"]);
    machine.project.append("data/table.csv", "2\n");
    assert_eq!(machine.owed(""), ["extra", "limits"]);
    machine.project.commit("Edit the tests");
    machine.project.append("src/board.h", "#define MORE\r\n");
    assert!(machine.flagged());
}

#[test]
fn a_missing_file_and_a_variable_count_but_a_device_does_not() {
    let look = "os.path.isfile('data/local.csv'), os.getenv('Lab_Mode'), open(os.devnull).close()";
    let machine = passed(with_library(look));
    machine.project.append("data/table.csv", "2\n");
    assert_eq!(machine.owed(""), NOTHING);
    let project = machine.project.with_env("lab_mode", "mock");
    assert_eq!(Machine { project, start }.owed(""), ["extra"]);
    machine.project.write("data/local.csv", "");
    assert_eq!(machine.owed(""), ["extra"]);
}

#[test]
fn what_cannot_be_watched_counts_by_the_cautious_rules() {
    for look in [
        "subprocess.run([sys.executable, '-c', 'open(\"data/tab\" + \"le.csv\")'], check=True)",
        "ctypes.CDLL('msvcrt').fopen(b'data/tab' + b'le.csv', b'r')",
    ] {
        let machine = passed(with_library(look));
        machine.project.append("data/table.csv", "2\n");
        assert!(machine.owed("").contains(&"extra".into()), "{look}");
    }
    windows().testsieve("doctor --no-build").says("the cautious rules apply here");
}

#[test]
fn no_word_of_a_command_line_is_stored() {
    let look = "[subprocess.run('python -c pass --password hunter2', shell=it) for it in (0, 1)]";
    let machine = passed(with_library(look));
    let output = machine.project.sh("cat results/attempts/*.xml").stdout;
    assert!(output.contains("testsieve-uses") && !output.contains("hunter2"));
}

#[test]
fn steps_run_in_cmd_and_count_for_the_tests() {
    let machine = windows();
    let step = r#"'"tools\flash it.bat" "%FIRMWARE%"'"#;
    machine
        .project
        .append("testsieve.toml", &format!("[run]\nrig-set-up = [{{ run = {step} }}]\n"));
    machine.project.write("tools/flash it.bat", "@echo %~1> ..\\flashed.txt\r\n");
    let machine = passed(machine);
    assert_eq!(machine.project.read("../flashed.txt").trim(), "out/fw.elf");
    machine.project.append("tools/flash it.bat", "@exit /b 0\r\n");
    assert_eq!(machine.owed(""), ALL);

    machine.project.replace("testsieve.toml", step, r#""echo first\nexit 1""#);
    let refused = machine.testsieve(RUN).says("must be one line");
    assert_ne!(refused.code, Some(0));
}

#[test]
fn a_time_out_and_the_end_of_a_run_leave_no_process_behind() {
    // The flasher's parent ends at once, so no tree of processes leads to it.
    let flasher = "import os, subprocess, sys, time\n\
        if sys.argv[1] == 'flash':\n    \
            lock = open('../flasher.txt', 'w')\n    print('on', file=lock, flush=True)\n    time.sleep(600)\n\
        elif sys.argv[1] == 'start':\n    \
            subprocess.Popen([sys.executable, __file__, 'flash'])\n    \
            while not os.path.exists('../flasher.txt'): time.sleep(0.1)\n\
        elif sys.argv[1] == 'hang':\n    \
            subprocess.run([sys.executable, __file__, 'start'])\n    time.sleep(600)\n\
        else:\n    os.remove('../flasher.txt')\n";
    // Windows does not remove a file that a process holds open.
    let check = "tear-down = [{ run = 'python flasher.py check' }]";
    for (steps, said) in [
        (
            format!("set-up = [{{ run = 'python flasher.py hang', timeout = '20s' }}]\n{check}"),
            "took longer",
        ),
        ("set-up = [{ run = 'python flasher.py start' }]".into(), "2 passed"),
    ] {
        let machine = windows();
        machine.project.write("flasher.py", flasher);
        machine.project.append("testsieve.toml", &format!("[run]\n{steps}\n"));
        machine.build();
        let ran = machine.testsieve(RUN).says(said);
        assert!(!ran.stderr.contains("PermissionError"), "{}", ran.stderr);
        if said == "2 passed" {
            eventually(|| machine.run("python", "flasher.py check").code == Some(0));
        }
        assert!(!machine.project.root.join("../flasher.txt").exists());
    }
}
