//! Typed variables reach the tests as they would from Robot's own command line.

use crate::fixture::*;

const TYPED: &str = "*** Test Cases ***\nTyped\n    Should Be Equal    ${N}    ${5}\n    Should Be Equal    ${PRODUCT}    ${7}\n    Should Be Equal    ${URL}    http://rig:80\n    Should Be Equal    ${PADDED}    ${6}\n    Log    ${PW}\n    Should Be True    len($PW.value) == 12\n";
const SECRET: &str = "open-sesame7";

#[test]
fn types_are_kept_and_a_secret_is_in_nothing_that_is_shown_or_archived() {
    let project = built(true);
    project.write("tests/one/suite.robot", TYPED);
    project.append("testsieve.toml", "[run]\nset-up = [{ run = 'test \"$N\" = 5' }]\n");
    let secret = format!("PW: Secret:{SECRET}");
    let given = ["N: int:5", "product: int:7", "URL:http://rig:80", "PADDED: int: 6 ", &secret];
    let options: Vec<&str> = given.iter().flat_map(|it| ["--variable", it]).collect();

    let output = project.run_robot("a", &options, &[]);
    project.testsieve(&["record", "-p", "a", &output]).ok().says("3 tests, 0 failed");
    assert_eq!(tests_to_run(&project, "a", &options), NONE);
    let as_text = options.iter().map(|it| if *it == "N: int:5" { "N:5" } else { it });
    assert_eq!(tests_to_run(&project, "a", &as_text.collect::<Vec<_>>()).len(), 3);

    for way in [&["run", "-p", "a", "--all"][..], &["run", "-p", "a", "--all", "--"]] {
        let ran = project.testsieve(&[way, &options].concat()).ok();
        assert!(!ran.stdout.contains(SECRET) && !ran.stderr.contains(SECRET));
        // Only the helper holds it, which nobody else may read.
        let readable = format!("find .. -type f -perm /044 -exec grep -lF {SECRET} {{}} + || true");
        assert_eq!(project.sh(&readable).stdout, "");
    }
}

#[test]
fn names_do_not_depend_on_the_workspace_s_folder() {
    let project = built(true);
    let quarantine = "[[quarantine]]\ntest = 'Tests.Tests.One.*'\nuntil = 2999-01-01\n";
    project.append("testsieve.toml", &format!("[tests]\nroot = '.'\n{quarantine}"));
    project.commit("Test from the top");
    project.sh("touch ~/fail-one; mv ../project ../job; mkdir ../project");
    project.at("../job").test("a");
    project.sh("mv ../job ../job@2");
    let second = project.at("../job@2");
    second.testsieve(&["run", "-p", "a", "--all"]).ok();
    let id = second.select("a", &[])["id"].as_str().unwrap().to_owned();
    second.try_sh("robot -d ../plain .");
    second.testsieve(&["record", "-p", "a", "--selection", &id, "../plain/output.xml"]).ok();
    let status =
        second.testsieve(&["history", "status", "-p", "a", "--format", "json"]).ok().json();
    let tests = status["tests"].as_array().unwrap();
    assert_eq!(tests.len(), 4, "{tests:?}");
    assert!(tests.iter().all(|test| test["runs"].as_str().unwrap().len() == 3), "{tests:?}");
}
