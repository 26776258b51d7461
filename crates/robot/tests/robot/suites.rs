//! Discovery, names and tags.

use fastrand::Rng;

use crate::support::{Checkout, Robot, for_each_robot, robots, suite};

const LIST_TESTS: &str = "
import json
from robot.api import TestSuiteBuilder
def walk(suite):
    for test in suite.tests:
        yield [test.longname, list(test.tags)]
    for child in suite.suites:
        yield from walk(child)
print(json.dumps(list(walk(TestSuiteBuilder(rpa=True).build('tests')))))
";

fn assert_agrees(robot: &Robot, checkout: &Checkout) {
    let listed = robot.script(LIST_TESTS, checkout.on_disk().path());
    let expected: Vec<(String, Vec<String>)> = serde_json::from_str(&listed).unwrap();
    let mut actual = Vec::new();
    for suite in checkout.inventory("tests").suites {
        assert_eq!(suite.doubt, None);
        let tests = suite.tests.into_iter();
        actual.extend(tests.map(|test| (format!("{}.{}", suite.name, test.name), test.tags)));
    }
    for (actual, expected) in actual.iter().zip(&expected) {
        assert_eq!(actual, expected);
    }
    assert_eq!(actual.len(), expected.len());
}

#[test]
fn discovery_order_and_names_agree_with_every_version() {
    let suites = "10__z.robot 2__z.robot foo__bar.robot UPPER.ROBOT Mixed_case.robot \
        a.robot a/b.robot a-b.robot a.b.robot it's_i2c.robot élan_ß.robot 01__v1.2/x.robot \
        _private.robot .hidden.robot CVS/x.robot _dir/x.robot old.txt old.tsv r.resource";
    let checkout = Checkout::new(&[
        ("tests/__init__.robot", "*** Settings ***\nForce Tags  top\n"),
        ("tests/a/__init__.robot", "*** Settings ***\nForce Tags  Inner  TOP\nDefault Tags  no\n"),
        ("tests/keywords.robot", "*** Keywords ***\nK\n    No Operation\n"),
        ("tests/tasks.robot", "\u{feff}*task\r\nOne  Log  x\r\n| Two | [Tags] | a |\r\n"),
        ("tests/rows.robot", &suite("Test Template  Log\nDefault Tags  d", "a\nb")),
        ("tests/raw.robot", "*** Test Cases ***\nBoot ${B}\n    [Tags]  ${T}  robot:exclude\n"),
    ]);
    let add = |checkout: Checkout, name| checkout.with(&format!("tests/{name}"), suite("", ""));
    let checkout = suites.split_whitespace().fold(checkout, add);
    for_each_robot(|robot| assert_agrees(robot, &checkout));
}

fn random_file(random: &mut Rng, is_init: bool) -> String {
    let list = |text: &'static str| text.split(',').collect::<Vec<_>>();
    let headers = list("*** Settings ***,*setting,*** Keywords ***,*** comments,* Variables *");
    let starts = list(
        "Test Tags,Force Tags,default tags,Name,Documentation,,,,,,...,...,A,b.c,Ä é,# no,\\#yes, One",
    );
    let cells = list(
        "[Tags],[Tags],[ tags ],[Documentation],...,a,B,a_b,A B,ab,-a*,-b,-[!a]?,-aORb,-NOTa,NONE,,#c,x|y,${v},\\,é",
    );
    let mut text = String::from(["", "\u{feff}", "prose\n"][random.usize(..3)]);
    for section in 0..random.usize(1..5) {
        let holds_tests = !is_init && section % 2 == 1;
        text += if holds_tests {
            "*** Test Cases ***"
        } else {
            headers[random.usize(..5) * (section / 2) % 5]
        };
        for _ in 0..random.usize(..10) {
            text += ["\n", "\n", "\r\n", "\n\n", "\r", " \n"][random.usize(..6)];
            let separator = ["  ", "    ", "\t", " \u{a0}", " | ", "\t|  "][random.usize(..6)];
            if separator.contains('|') {
                text += "| ";
            }
            text += starts[random.usize(..starts.len())];
            for _ in 0..random.usize(..5) {
                text += separator;
                text += cells[random.usize(..cells.len())];
            }
        }
        text += "\n";
    }
    text
}

#[test]
fn generated_suites_agree_with_robot() {
    let mut random = Rng::with_seed(7);
    let mut checkout = Checkout::default();
    for folder in 0..100 {
        for name in ["__init__", "a", "B", "c_d", "e", "f"] {
            let text = random_file(&mut random, name == "__init__");
            checkout = checkout.with(&format!("tests/{folder}/{name}.robot"), text);
        }
    }
    assert_agrees(&robots()[0], &checkout);
}

#[test]
fn the_root_can_be_the_repository_or_one_file() {
    let checkout = Checkout::new(&[("t/__init__.robot", ""), ("t/01__a.robot", &suite("", ""))]);
    assert_eq!(checkout.inventory("").suites[0].name, "Tests.T.A");
    assert_eq!(checkout.inventory("./t/").suites[0].name, "T.A");
    let alone = checkout.inventory("t/01__a.robot");
    assert_eq!((alone.suites[0].name.as_str(), alone.suites[0].files.len()), ("A", 1));
    assert_eq!(checkout.inventory("missing").suites, []);
}

#[test]
fn what_cannot_be_understood_is_doubted() {
    let plain = suite("", "");
    let mut checkout = Checkout::new(&[
        ("tests/sure.robot", &format!("Language: English\n{plain}")),
        ("tests/finnish.robot", "Language: Finnish\n*** Testit ***\nT\n    Log  x\n"),
        ("tests/by_option.robot", "*** Testit ***\nT\n    Log  x\n"),
        ("tests/imports.robot", &suite("Resource  de.resource", "")),
        ("tests/de.resource", "language: de\n"),
        ("tests/below/__init__.robot", "Language: fi\n"),
        ("tests/below/a.robot", &plain),
    ])
    .with_empty(&["tests/a.robot.rst", "tests/b.robot.md", "tests/c.rbt"])
    .with_empty(&["tests/locked.robot"])
    .with("tests/latin.robot", b"*** Test Cases ***\n\xe4\n    Log  x\n");
    checkout.unreadable = vec!["tests/locked.robot"];
    let suites = checkout.inventory("tests").suites;
    assert_eq!(suites.len(), 10);
    for suite in suites {
        // A resource that cannot be read hides no test, and counts as a whole file.
        let is_sure = ["tests/sure.robot", "tests/imports.robot"].contains(&&*suite.path);
        assert_eq!(suite.doubt.is_none(), is_sure, "{suite:?}");
    }
}
