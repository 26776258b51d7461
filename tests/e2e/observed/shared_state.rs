//! What a test leaves behind counts for those that meet it.

use super::case::{Case, case, suite};
use super::scene::{BY_TEST, Scene, Way};

const READ: &str = "Should Be Equal  ${CASE_STATE}  good";

/// The change is to `Earlier`, a test that goes on passing.
fn after_test(settings: &str, earlier: &str, steps: &str) -> Case {
    let settings = format!("{settings}\n*** Test Cases ***\nEarlier\n  {earlier}");
    case(&settings, steps).editing("suite.robot", "good", "bad")
}

fn after_suite(earlier: &str, steps: &str) -> Case {
    case("", steps).spoiling("earlier.robot", &suite("", earlier))
}

#[test]
fn a_test_counts_with_the_earlier_one_whose_state_it_meets() {
    let keyword = |step| format!("*** Keywords ***\nPower On\n  {step}\n");
    let rigs = |case: Case| {
        case.file("good.resource", &keyword("No Operation")).file("bad.resource", &keyword("Fail"))
    };
    let add = format!("Set Suite Variable  ${{CASE_STATE}}  ${{CASE_STATE}}\n{READ}");
    let cases = vec![
        after_test("", "Set Suite Variable  $CASE_STATE  good", READ).sparing("Bystander"),
        after_test("", "VAR  ${CASE_STATE}  good  scope=SUITE", READ).sparing("Bystander"),
        after_test("", "Set Suite Variable  $CASE_STATE  good", &add),
        rigs(after_test("", "Import Resource  ${CURDIR}/good.resource", "Power On")),
        rigs(case("Resource  good.resource\nResource  bad.resource\n*** Test Cases ***\nEarlier\n  Set Library Search Order  good", "Power On"))
            .editing("suite.robot", "Order  good", "Order  bad"),
    ];
    Scene::new(Way::ArgumentFile, BY_TEST, cases).check();
}

#[test]
fn a_suite_counts_with_the_earlier_one_whose_variable_or_file_it_reads() {
    let set = "Set Global Variable  ${CASE_STATE}  good";
    let add = format!("Set Global Variable  ${{CASE_STATE}}  ${{CASE_STATE}}\n{READ}");
    let read_file = format!("${{CASE_STATE}} =  Get File  out/CASE.txt\n{READ}");
    let through_keyword = "*** Keywords ***\nPrepare\n  Set Global Variable  ${CASE_STATE}  good\n";
    let cases = vec![
        after_suite(set, READ),
        after_suite(set, &add),
        after_suite("VAR  ${CASE_STATE}  good  scope=GLOBAL", READ),
        after_suite("Run Keyword  Set ${{'Global'}} Variable  $CASE_STATE  good", READ),
        after_suite("Create File  out/CASE.txt  good", &read_file),
        case("", READ)
            .file("earlier.robot", &suite("Resource  state.resource", "Prepare"))
            .spoiling("state.resource", through_keyword),
        case("", &read_file)
            .file("earlier.robot", &suite("", "Copy File  ${CURDIR}/seed.txt  out/CASE.txt"))
            .spoiling("seed.txt", "good"),
    ];
    Scene::new(Way::ArgumentFile, "", cases).check();
}
