//! Keywords and variables count for the tests that used them, however they were spelled.

use super::case::{Case, case, python_case, suite};
use super::scene::{BY_TEST, Scene, Way};

const RADIO: &str = "\
*** Variables ***
${BAND}  good band
${LIMIT_EU}  good limit
${DERIVED}  ${BAND}
${NAME}  Join Network
${REGION}  EU
${REST}  ND
@{RETRY}  1x  0s  Join Network
&{BANDS}  good band=1
*** Keywords ***
Join Network
  [Documentation]  Some words.
  [Arguments]  @{any}
  Should Be Equal  joined  joined
Send ${count} Frames
  Should Be Equal  sent  sent
Carry On
  [Documentation]  Tags: robot:continue-on-failure
  Fail  first
  Set Test Variable  ${REACHED}  yes
";
const BUILT_IN: &str = "${b} =  Get Library Instance  BuiltIn";

fn radio(settings: &str, steps: &str) -> Case {
    case(&format!("Resource  radio.resource\n{settings}"), steps).file("radio.resource", RADIO)
}

fn breaking(case: Case, old: &str) -> Case {
    case.editing("radio.resource", old, "bad")
}

fn check(cases: impl IntoIterator<Item = Case>) {
    Scene::new(Way::ArgumentFile, BY_TEST, cases.into_iter().collect()).check();
}

#[test]
fn a_keyword_counts_for_its_callers_in_every_spelling() {
    let joining = [
        "join_NETWORK",
        "Given Radio.Join Network",
        "No Operation\n[Teardown]  Join Network",
        "[Template]  Join Network\n1",
        "[Template]  Run Keyword\n${NAME}",
        "[Setup]  ${NAME}\nNo Operation",
        "Run Keyword If  False  Fail  ELSE IF  True  Join ${{'Network'}}",
        "Run Keywords  Log  1  AND  ${NAME}",
        "Wait Until Keyword Succeeds  @{RETRY}",
        "IF  False  Fail  ELSE  Run Keyword  ${{'radio'}}.Join Network",
        "Repeat Keyword  2  Run Keyword  ${NAME}",
        "Run Keyword  Join\\x20Network",
        "Evaluate  robot.libraries.BuiltIn.BuiltIn().run_keyword('Join Network')",
        &format!("{BUILT_IN}\nCall Method  ${{b}}  run_keyword  ${{NAME}}"),
    ]
    .map(|steps| breaking(radio("", steps), "joined"));
    let sending = ["When send 3 frames", "radio.Send ${REST} Frames"]
        .map(|steps| breaking(radio("", steps), "sent"));
    check(joining.into_iter().chain(sending).map(|case| case.sparing("Bystander")));
}

#[test]
fn a_variable_counts_for_its_readers_in_every_spelling() {
    let banded = [
        "Should Contain  ${b a_nd}  good",
        "Should Contain  ${DERIVED}  good",
        "Should Contain  ${BAND.upper()}  GOOD",
        "Log  ${BANDS}[${BAND}]",
        "Should Contain  ${{ $band * 2 }}  good",
        "Should Contain  ${BA${REST}}  good",
        "Should Be True  'good' in $BAND",
        "${v} =  Get Variable Value  \\${BAND}\nShould Contain  ${v}  good",
        "${v} =  Get Variable Value  $b and\nShould Contain  ${v}  good",
        "${v} =  Get Variables  no_decoration=True\nShould Contain  ${v}[BAND]  good",
        &format!("{BUILT_IN}\nShould Be True  'good' in $b.get_variable_value('$' + 'BAND')"),
    ]
    .map(|steps| breaking(radio("", steps), "good band"));
    let others = [
        breaking(radio("", "Should Contain  ${LIMIT_${REGION}}  good"), "good limit"),
        radio("", "Variable Should Not Exist  ${NEW}").editing(
            "radio.resource",
            "${REST}",
            "${NEW}  1\n${REST}",
        ),
    ];
    // Robot reads this one before the test starts, so it counts for the whole suite.
    let timed = radio("*** Variables ***\n${T}  1 hour", "[Timeout]  ${T}\nNo Operation");
    let sparing = banded.into_iter().chain(others).map(|case| case.sparing("Bystander"));
    check(sparing.chain([timed.editing("suite.robot", "1 hour", "never")]));
}

#[test]
fn settings_definitions_and_prose_count_for_whom_they_affect() {
    let init = "*** Settings ***\nResource  radio.resource\nSuite Setup  Join Network\n";
    let own = "*** Keywords ***\nJoin Network\n  Should Be Equal  own  own";
    let in_radio = |steps, old, new| radio("", steps).editing("radio.resource", old, new);
    let in_suite =
        |settings, steps, old, new| radio(settings, steps).editing("suite.robot", old, new);
    let carry_on = "Run Keyword And Ignore Error  Carry On\nLog  ${REACHED}";
    let again = "Join Network\n  [Arguments]  @{any}\n  Should Be Equal  joined  joined\nCarry On";
    check([
        breaking(radio("Test Setup  Join Network", "No Operation"), "joined"),
        breaking(radio("Suite Teardown  Join Network", "No Operation"), "joined"),
        breaking(radio(own, "Join Network").file("__init__.robot", init), "joined"),
        in_suite(own, "Join Network", "own", "bad").sparing("Bystander"),
        in_radio("Join Network", "*** Keywords ***", "*** Keywordz ***"),
        in_radio("Join Network", "*** Keywords ***", "*** Test Cases ***\n*** Keywords ***"),
        in_radio("Join Network", "Carry On", again),
        in_radio("Log  1", "Carry On", "Log\n  Fail\nCarry On"),
        in_radio(carry_on, "Tags: robot:continue-on-failure", "No tags."),
        in_suite("", "[Tags]  a\nLog  1", "Log  1", "[Test Tags]  a\n  Log  1"),
        in_suite("", "[Tags]  good\nShould Contain  ${TEST TAGS}  good", "good", "bad"),
        in_suite(
            "",
            "[Documentation]  good\nShould Be Equal  ${TEST DOCUMENTATION}  good",
            "good",
            "bad",
        ),
        in_suite(
            "Documentation  good",
            "Should Be Equal  ${SUITE DOCUMENTATION}  good",
            "good",
            "bad",
        ),
        in_suite("Metadata  K  good", "Should Be Equal  ${SUITE METADATA}[K]  good", "good", "bad"),
        in_radio(
            "Should Be True  'Some' in open(r'${CURDIR}/radio.resource').read()",
            "Some",
            "Other",
        ),
    ]);
}

#[test]
fn python_counts_with_what_it_asks_robot_for() {
    let asking = |head, expression| {
        python_case(head, expression).file("radio.resource", RADIO).file(
            "suite.robot",
            &suite("Resource  radio.resource\nLibrary  CASE_library.py", "Check"),
        )
    };
    let listener = "class _Listener:\n    ROBOT_LISTENER_API_VERSION = 2\n    docs = []\n    \
        def start_keyword(self, name, attributes): self.docs.append(attributes['doc'])\n\
        ROBOT_LIBRARY_LISTENER = _Listener()";
    check([
        breaking(asking("", "BuiltIn().run_keyword('Join ' + 'Network') or 'good'"), "joined"),
        breaking(
            asking("", "getattr(BuiltIn(), 'run_keyword')('Join Network') or 'good'"),
            "joined",
        ),
        breaking(asking("", "BuiltIn().get_variable_value('${' + 'BAND}')[:4]"), "good band"),
        breaking(asking("", "BuiltIn().evaluate('$BAND')[:4]"), "good band"),
        breaking(asking("", "BuiltIn().replace_variables('${BAND}')[:4]"), "good band"),
        breaking(
            asking(
                listener,
                "BuiltIn().run_keyword('Join Network') or 'Some words.' in _Listener.docs and 'good'",
            ),
            "Some words.",
        ),
    ]);
}

#[test]
fn what_a_test_might_have_used_but_did_not_counts_for_nothing() {
    let beside = |steps: &str| {
        let caller = suite("Resource  radio.resource", "Send 1 Frames");
        breaking(radio("", steps).file("caller.robot", &caller), "sent").sparing("Suite.User")
    };
    let global = "Set Global Variable  ${CASE_STATE}  good\nShould Be Equal  ${CASE_STATE}  good";
    check([
        beside("Run Keyword  ${NAME}"),
        beside("Run Keyword If  False  Send 1 Frames"),
        beside("Log  Send 1 Frames"),
        case("", "Log  a${\\n}b")
            .spoiling("earlier.robot", &suite("", global))
            .sparing("Suite.User"),
    ]);
}
