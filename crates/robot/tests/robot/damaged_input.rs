//! Bad input gives an error or a doubt, never a panic.

use fastrand::Rng;
use testsieve_core::suite::RobotOutput;
use testsieve_robot::{OutputError, read_output, salvage_failures};

use crate::support::{Checkout, for_each_robot, robots, suite};

fn mutated(original: &[u8], random: &mut Rng) -> Vec<u8> {
    let pieces: Vec<&str> =
        "${,},${{,[,],\\,/,..,*,%,%(,\0,\u{1},é,\u{a0},|,  ,\n,',\",<,>,&,-,.".split(',').collect();
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..12) {
        let at = random.usize(..bytes.len());
        match random.u8(..8) {
            0 => bytes[at] = random.u8(..),
            1 => drop(bytes.remove(at)),
            _ => drop(bytes.splice(at..at, pieces[random.usize(..pieces.len())].bytes())),
        }
    }
    bytes
}

#[test]
fn mutated_suites_and_libraries_never_panic() {
    let settings = "Library  l.py  a=b\nResource  ${CURDIR}/../r/${X}.resource\nLibrary  p.${M}\nTest Tags  ab";
    let steps = "[Tags]  -[a-c]*  é\nRun  cat ${D}[0]/r/x.bin %{E=r/}\nLog  ${{p.m.f('r/')}}";
    let robot = suite(settings, steps);
    let python = "from ..p import (m, n)\nimport p.m as q\nx = f'{d}/r/%s.bin' + '''\\n'''\nimport_module('.m')";
    let mut random = Rng::with_seed(1);
    for _ in 0..3000 {
        let checkout = Checkout::default()
            .with_empty(&["r/a.resource", "r/x.bin", "p/m.py", "é/é.py"])
            .with("tests/a.robot", mutated(robot.as_bytes(), &mut random))
            .with("tests/l.py", mutated(python.as_bytes(), &mut random));
        checkout.inventory(["tests", "", "tests/a.robot"][random.usize(..3)]);
    }
}

#[test]
fn damaged_outputs_never_panic_and_cut_ones_never_pass() {
    let folder =
        Checkout::new(&[("a.robot", &suite("Suite Teardown  Log  é", "Fail  <é>"))]).on_disk();
    robots()[0].run(folder.path(), &["a.robot"]);
    let whole = std::fs::read(folder.path().join("output.xml")).unwrap();
    for length in 1..whole.trim_ascii_end().len() {
        let result = read_output(&whole[..length]);
        assert!(matches!(result, Err(OutputError::Truncated { .. })), "{length}: {result:?}");
    }
    assert!(read_output(&whole.repeat(2)[..]).is_err());
    let mut random = Rng::with_seed(2);
    for _ in 0..3000 {
        let damaged = mutated(&whole, &mut random);
        let _ = (read_output(&damaged[..]), salvage_failures(&damaged[..]));
    }
}

/// Each as its suite file, its name, its start and its message.
fn failures(output: RobotOutput) -> Vec<[String; 4]> {
    let of_suite = |suite: testsieve_core::suite::SuiteResult| {
        let tests = suite.tests.into_iter();
        tests.map(move |test| [suite.source.clone(), test.name, test.started, test.message])
    };
    output.failures_only().suites.into_iter().flat_map(of_suite).collect()
}

#[test]
fn a_damaged_output_gives_the_failures_that_it_holds_and_no_others() {
    let mixed = "*** Test Cases ***\nCaught\n    Run Keyword And Ignore Error  Fail  x\n\
        Bad <é>\n    Fail  a<b\nGood\n    No Operation\n";
    let stopped = "*** Test Cases ***\nLast\n    Fatal Error  stop\nNever\n    No Operation\n";
    let checkout = Checkout::new(&[
        ("t/a.robot", mixed),
        ("t/b/__init__.robot", "*** Settings ***\nSuite Teardown  Fail  down\n"),
        ("t/b/c.robot", &suite("", "No Operation")),
        ("t/d.robot", stopped),
    ]);
    for_each_robot(|robot| {
        let folder = checkout.on_disk();
        let all = failures(robot.results(folder.path(), &["t"]));
        assert_eq!(Vec::from_iter(all.iter().map(|it| &it[1])), ["Bad <é>", "T", "Last"]);
        let whole = std::fs::read_to_string(folder.path().join("output.xml")).unwrap();
        let deep = format!("{}{}<test ", "<kw>".repeat(6000), "</kw>".repeat(6000));
        let nested = format!("{}{}<suite ", "<suite>".repeat(200), "</suite>".repeat(200));
        for damaged in [
            whole.replacen("<test ", &deep, 1),
            whole.replacen("</kw>", "\0\0\0", 1),
            whole.replacen("</test>", "", 1),
            whole.replacen("<suite ", &nested, 1),
        ] {
            assert!(read_output(damaged.as_bytes()).is_err());
            assert_eq!(failures(salvage_failures(damaged.as_bytes())), all);
        }
        let mut most = 0;
        for length in (0..whole.len()).step_by(7) {
            let found = failures(salvage_failures(&whole.as_bytes()[..length]));
            let names = found.iter().map(|it| &it[1]);
            assert!(names.eq(all.iter().take(found.len()).map(|it| &it[1])), "{length}: {found:?}");
            assert!(found.len() >= most, "{length}");
            most = found.len();
        }
        assert_eq!(most, all.len());
    });
}

#[test]
fn errors_say_the_cause_and_the_position() {
    let deep_steps = format!("<robot><suite><test>{}", "<kw>".repeat(100_000));
    let deep_suites = format!("<robot>{}", "<suite>".repeat(100_000));
    let long_name = format!("<robot><suite name='{}'>", "a".repeat(20_000));
    for (input, expected) in [
        (" \n", "is empty"),
        ("{\"generator\": \"Robot\"}", "is JSON"),
        ("hello", "found text at byte 0"),
        ("<testsuite/>", "found <testsuite> at byte 12"),
        ("<robot></robot>", "found no suite"),
        ("<robot><suite>", "cut off at byte 14"),
        ("<robot><suite></robot>", "damaged at byte 22"),
        ("<robot><suite><test name='T'/>", "test \"T\" has no valid status"),
        (&long_name, "longer than 16 KiB"),
        (&deep_steps, "nested too deeply at byte"),
        (&deep_suites, "nested too deeply at byte"),
    ] {
        let message = read_output(input.as_bytes()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

/// Each would take minutes if its cost grew with the square of its length.
#[test]
fn what_follows_a_long_repetition_is_still_found() {
    let long = |piece: &str| piece.repeat(200_000 / piece.len());
    for piece in ["Evaluate  ", "Set Global Variable  ", "VAR  ", "${", "$a${"] {
        let steps = format!("Run Keywords  {}\nSend  last.bin", long(piece));
        let checkout = Checkout::default()
            .with_empty(&["data/last.bin"])
            .with("tests/a.robot", suite("", &steps));
        assert_eq!(checkout.inventory("tests").files, ["data/last.bin", "tests/a.robot"]);
    }
}
