//! Programs that write their own coverage when they exit.

use std::fs;

use crate::support::*;

#[test]
fn a_test_has_its_own_functions_and_those_of_the_suites_above_in_every_robot() {
    let mut project = Project::built(GCC);
    project.suite("a/__init__", "Suite Setup  Firmware  boot", &[]);
    project.suite(
        "a/one",
        "Suite Teardown  Firmware  halt\n*** Variables ***\n${BAND}  Ä",
        &[("Radio ${BAND}", "Firmware  radio"), ("Power", "[Setup]  Firmware  power; Log  x")],
    );
    project.suite("a/two", "", &[("Later", "Firmware With Early Environment  power")]);
    let tests = [("Alone", "Firmware  radio"), ("None", "Log  x"), ("Bad", "Firmware  boot; Fail")];
    project.suite("b", "", &tests);
    project.suite("c", "Suite Setup  Fail", &[("Never", "Firmware  radio")]);
    for python in pythons() {
        project.python = python;
        let run = project.measurement(None);
        let suites = run.suites.iter().map(|suite| suite.source.rsplit_once("tests/").unwrap().1);
        assert_eq!(Vec::from_iter(suites), ["a/one.robot", "a/two.robot", "b.robot", "c.robot"]);
        assert_eq!(commands(&run, "Radio Ä"), "boot halt radio");
        assert_eq!(commands(&run, "Power"), "boot halt power");
        assert_eq!(commands(&run, "Later"), "boot power");
        assert_eq!(functions(&run, "Alone"), after_radio());
        assert_refused(&run, "None", "no instrumented code");
        assert_refused(&run, "Bad", "did not pass");
        assert_refused(&run, "Never", "did not pass");
    }
}

#[test]
fn what_a_library_runs_on_import_or_at_exit_counts_for_every_suite() {
    let project = Project::built(GCC);
    let library = "import atexit, rig\nrig.firmware('boot')\natexit.register(rig.firmware, 'halt')";
    project.write("eager.py", format!("{library}\ndef keyword(): pass\n"));
    project.suite("a", "", &[("First", "Firmware  radio")]);
    project.suite("b", "Library  eager", &[("Second", "Firmware  power")]);
    assert_eq!(commands(&project.measurement(None), "First"), "boot halt radio");
}

#[test]
fn a_program_that_lives_from_one_suite_into_the_next_counts_for_no_third() {
    let project = Project::built(GCC);
    project.suite("a", "", &[("Before", "Firmware  radio")]);
    project.suite("b", "", &[("Starts", "Start  out/fw  serve; Send  boot")]);
    project.suite("c", "", &[("Stops", "Stop")]);
    project.suite("d", "", &[("After", "Firmware  halt")]);
    let run = project.measurement(None);
    let seen = ["Before", "Starts", "Stops", "After"].map(|test| commands(&run, test));
    assert_eq!(seen, ["radio", "boot", "boot", "halt"]);
}

#[test]
fn a_process_counts_for_every_test_that_it_lived_in_and_spoils_them_if_killed() {
    for compiler in [GCC, CLANG] {
        let project = Project::built(compiler);
        let tests = [
            ("Before", "Firmware  radio"),
            ("Starts", "Start  out/fw  serve; Send  boot"),
            ("Uses", "Send  power"),
            ("Stops", "Stop"),
            ("After", "Firmware  halt"),
            ("Doomed", "Start  out/fw  serve; Send  boot; Firmware  radio"),
            ("Meanwhile", "Firmware  radio"),
            ("Kills", "Firmware  radio; Kill"),
            ("Clean", "Firmware  power"),
        ];
        project.suite("a", "", &tests);
        let run = project.measurement(None);
        assert_eq!(functions(&run, "Before"), after_radio());
        for test in ["Starts", "Uses", "Stops"] {
            assert_eq!(commands(&run, test), "boot power");
        }
        assert_eq!(commands(&run, "After"), "halt");
        for test in ["Doomed", "Meanwhile", "Kills"] {
            assert_refused(&run, test, "`out/fw serve` was killed");
        }
        assert_eq!(commands(&run, "Clean"), "power");
    }
}

#[test]
fn coverage_that_is_lost_in_other_ways_is_noticed() {
    let project = Project::built(GCC);
    let background = "Shell  mkfifo up && (out/fw hang >up & echo $! >pid) && head -1 up";
    let tests = [
        ("Timed out", "Firmware  radio; Shell  timeout 0.05 out/fw hang"),
        ("System", "Firmware  radio; System  kill -9 $$"),
        ("Terminal", "Firmware  radio; Kill In Terminal"),
        ("Diverted", "Firmware  radio; Firmware With Own Prefix  boot"),
        ("Vanishes", "Firmware  vanish"),
        ("Clean", "Firmware  power"),
        ("Daemon", background),
        ("Beside daemon", "Firmware  radio"),
        (
            "Kills daemon",
            "Firmware  radio; Shell  kill $(cat pid) && while grep -qs . /proc/$(cat pid)/cmdline;do :;done",
        ),
    ];
    project.suite("a", "", &tests);
    let run = project.measurement(None);
    for test in ["Timed out", "System", "Terminal"] {
        assert_refused(&run, test, "was killed");
    }
    assert_refused(&run, "Diverted", "its own GCOV_PREFIX");
    for test in ["Vanishes", "Beside daemon", "Kills daemon"] {
        assert_refused(&run, test, "without writing its coverage");
    }
    assert_eq!(commands(&run, "Clean"), "power");
}

#[test]
fn a_program_that_outlives_robot_spoils_all() {
    let project = Project::built(GCC);
    project.suite("a", "", &[("Leaves", "Firmware  radio; Start  out/fw  serve")]);
    assert_refused(&project.measurement(None), "Leaves", "still running at the end");
}

#[test]
fn an_empty_profile_betrays_a_kill_that_a_script_hid() {
    let mut project = Project::built(CLANG);
    let hidden = "Firmware  radio; Shell  out/fw vanish || true";
    project.suite("a", "", &[("Hidden", hidden), ("Clean", "Firmware  power")]);
    let run = project.measurement(None);
    assert_refused(&run, "Hidden", "without writing its .profraw");
    assert_eq!(commands(&run, "Clean"), "power");

    project.write("other.c", "int main(int n, char **w) { return n > 1 ? 1 : 0; }");
    project.shell(&format!("{CLANG} other.c -o out/other"));
    project.programs.push("out/other".into());
    assert_eq!(commands(&project.read_run().unwrap(), "Clean"), "power");
    project.programs.remove(0);
    assert_refused(&project.read_run().unwrap(), "Clean", "another build");
    project.programs.clear();
    assert_refused(&project.read_run().unwrap(), "Clean", "`programs`");
}

#[test]
fn an_emulator_passes_the_folder_on() {
    let mut project = Project::built("aarch64-linux-gnu-gcc --coverage -static");
    project.gcov = Some("aarch64-linux-gnu-gcov");
    project.suite("a", "", &[("Radio", "Shell  qemu-aarch64 out/fw radio")]);
    assert_eq!(functions(&project.measurement(None), "Radio"), after_radio());
}

#[test]
fn files_or_tools_of_another_build_are_refused() {
    let mut project = Project::built(GCC);
    project.suite("a", "", &[("Radio", "Firmware  radio")]);
    project.measurement(None);
    for (gcov, cause) in [("llvm-cov gcov", "no JSON"), ("true", "no JSON"), ("no-gcov", "run")] {
        project.gcov = Some(gcov);
        assert_refused(&project.read_run().unwrap(), "Radio", cause);
    }
    project.gcov = None;
    project.build(GCC);
    assert_refused(&project.read_run().unwrap(), "Radio", "another build");
    project.shell("rm out/*.gcno");
    assert_refused(&project.read_run().unwrap(), "Radio", ".gcno file is missing");
    project.build("clang --coverage -Xclang -coverage-version=408*");
    assert_refused(&project.measurement(None), "Radio", "-fprofile-instr-generate");
}

#[test]
fn a_run_that_the_listener_did_not_see_through_is_refused() {
    let project = Project::built(GCC);
    project.suite("a", "", &[("Radio", "Firmware  radio")]);
    assert_fails(project.finish(project.robot(None).arg("--dryrun")), "dry run");

    let mut robot = project.robot(None);
    assert_fails(project.read_run(), "no journal");
    project.finish(&mut robot).unwrap();
    assert_fails(project.prepare(None), "empty");
    let journal = project.folder().join("journal.json");
    let text = fs::read_to_string(&journal).unwrap();
    for damaged in [&text[..text.len() / 2], &text.replace("\"test\": 0", "\"test\": 1")] {
        fs::write(&journal, damaged).unwrap();
        assert_fails(project.read_run(), "damaged");
    }
    let numbers: Vec<_> = text
        .match_indices(": ")
        .map(|(at, _)| at + 2)
        .filter(|at| text[*at..].starts_with(char::is_numeric))
        .collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let (mut damaged, at) = (text.clone(), *random.choice(&numbers).unwrap());
        damaged.replace_range(at..=at, random.choice(["1", "7", "18446744073709551615"]).unwrap());
        fs::write(&journal, damaged).unwrap();
        assert!(project.read_run().map_or(true, |run| run.suites[0].tests[0].name == "Radio"));
    }
    robot.output().unwrap();
    assert_fails(project.read_run(), "several Robot processes");

    let take_next_folder = "Shell  cd \"$GCOV_PREFIX\"/.. && mkdir $(ls | wc -l)";
    project.suite("a", "", &[("Sabotage", take_next_folder)]);
    assert_fails(project.finish(&mut project.robot(None)), "the listener failed");
}

#[test]
fn a_program_that_lost_its_environment_is_noticed() {
    let project = Project::built(GCC);
    project.shell("out/fw power");
    project.suite("a", "", &[("Radio", "Firmware  radio")]);
    assert_eq!(commands(&project.measurement(None), "Radio"), "radio");
    project.suite("a", "", &[("Radio", "Firmware  radio; Shell  env -i out/fw boot")]);
    assert_fails(project.finish(&mut project.robot(None)), "did not get GCOV_PREFIX");
}

#[test]
fn no_schedule_of_processes_makes_an_executed_function_idle() {
    for (seed, compiler) in [(1, GCC), (2, CLANG)] {
        let project = Project::built(compiler);
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut servers, mut tests) = (0, Vec::new());
        for number in 0..40 {
            let (mut steps, mut executed) = (vec!["No Operation".to_owned()], Vec::new());
            for _ in 0..random.usize(1..5) {
                let word = random.choice(["boot", "halt", "power", "radio"]).unwrap();
                let step = match (random.usize(..12), servers) {
                    (0..2, _) => "Start  out/fw  serve".into(),
                    (2..6, 1..) => "Stop".into(),
                    (6, 1..) => "Kill".into(),
                    (7..9, 1..) => format!("Send  {word}"),
                    (9, _) => format!("Firmware With Early Environment  {word}"),
                    _ => format!("Firmware  {word}"),
                };
                servers += usize::from(step.starts_with("Start"));
                servers -= usize::from(step == "Stop" || step == "Kill");
                executed.extend(step.ends_with(word).then_some(word));
                steps.push(step);
            }
            steps.extend(vec!["Stop".to_owned(); if number == 39 { servers } else { 0 }]);
            tests.push((format!("T{number}"), steps.join("; "), executed));
        }
        project.suite("a", "", &Vec::from_iter(tests.iter().map(|test| (&*test.0, &*test.1))));
        let run = project.measurement(None);
        let measured = tests.iter().zip(&run.suites[0].tests).filter(|(_, t)| t.execution.is_ok());
        let mut checked = 0;
        for ((name, steps, executed), _) in measured {
            let seen = commands(&run, name);
            assert!(executed.iter().all(|word| seen.contains(word)), "{steps}: {seen}");
            checked += 1;
        }
        assert!(checked >= 20, "{checked}");
    }
}
