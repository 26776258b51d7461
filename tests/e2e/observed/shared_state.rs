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
fn a_suite_runs_when_an_earlier_one_comes_to_set_what_it_reads() {
    let keywords = "*** Keywords ***\nCASE Prepare\n  CASE Mock\nCASE Mock\n  Set Global Variable  ${CASE_STATE}  bad\n";
    let earlier = suite("Resource  state.resource", "Log  nothing");
    let coming = |case: Case, step| {
        case.file("state.resource", keywords).file("earlier.robot", &earlier).editing(
            "earlier.robot",
            "Log  nothing",
            step,
        )
    };
    let library = "import os\nfrom robot.libraries.BuiltIn import BuiltIn\n\
        def warm_up():\n    pass\ndef use_mock():\n    _mock()\n\
        def _mock():\n    BuiltIn().set_global_variable('${CASE_STATE}', 'bad')\n";
    let from_python = |case: Case| {
        let earlier = suite("Library  CASE_state.py", "Warm Up\nLog  nothing");
        case.file("CASE_state.py", library).file("earlier.robot", &earlier)
    };
    let cases = vec![
        coming(case("*** Variables ***\n${CASE_STATE}  good", READ), "Given state.CASE Prepare"),
        coming(
            case("", "Should Be Equal  %{CASE_MODE=good}  good"),
            "Set Environment Variable  CASE_MODE  bad",
        ),
        from_python(case("*** Variables ***\n${CASE_STATE}  good", READ)).editing(
            "earlier.robot",
            "Log  nothing",
            "Use Mock",
        ),
        from_python(case("", "Should Be Equal  %{CASE_MODE=good}  good")).editing(
            "CASE_state.py",
            "pass",
            "os.environ['CASE_MODE'] = 'bad'",
        ),
    ];
    Scene::new(Way::ArgumentFile, "", cases).check();
}

#[test]
fn what_a_test_restores_writes_beside_or_leaves_to_a_child_still_counts() {
    let restore =
        "Evaluate  os.environ.update(os.environ.copy())  os\nShould Be Equal  %{REGION}  EU";
    let count = "Create File  ${EXECDIR}/../CASE/last.txt\n${n} =  Count Files In Directory  ${EXECDIR}/../CASE  *.img\nShould Be True  ${n} == 1";
    let search =
        "${code} =  Run And Return Rc  grep -rq fine ${CURDIR}/data\nShould Be True  ${code} == 0";
    let cases = vec![
        case("", restore).setting("REGION", "US"),
        case("", search).file("data/a.resource", "*** Keywords ***\nA\n  Log  fine\n").editing(
            "data/a.resource",
            "fine",
            "bad",
        ),
    ];
    Scene::new(Way::ArgumentFile, "", cases).with_env("REGION", "EU").check();

    let scene = Scene::new(Way::ArgumentFile, "", vec![case("", count).file("/../CASE/a.img", "")]);
    scene.build();
    scene.pass();
    scene.project.write("../case00/b.img", "");
    super::scene::assert_covers(&scene.selected(), &scene.failing());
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
