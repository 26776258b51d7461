//! Which tests an edit gives new code.

use crate::support::Checkout;

const SUITE: &str = "tests/a.robot";
const RESOURCE: &str = "tests/radio.resource";
const DEFINITIONS: &str = "\
*** Variables ***
${BAND}    old band
${LIMIT_EU}    old limit
${DERIVED}    ${BAND}
*** Keywords ***
Join Network
    [Documentation]    old words
    Log    old join
Send ${count} Frames
    Log    old send
Upload
    Get File    ${CURDIR}/frame.bin
";

/// The test `User` has these steps, and `Bystander` uses nothing.
pub fn project(settings: &str, steps: &str) -> Checkout {
    let steps = steps.replace('\n', "\n    ");
    let suite = format!(
        "*** Settings ***\nResource    radio.resource\n{settings}\n*** Test Cases ***\n\
         User\n    {steps}\nBystander\n    No Operation\n"
    );
    Checkout::new(&[(SUITE, &suite), (RESOURCE, DEFINITIONS), ("tests/frame.bin", "old")])
}

#[track_caller]
pub fn changed(checkout: &Checkout, path: &str, old: &str, new: &str) -> String {
    let (before, after) = (checkout.codes(), checkout.replacing(path, old, new).codes());
    let changed = after.iter().filter(|(name, code)| before.get(*name) != Some(code));
    changed.map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_keyword_counts_for_its_callers_in_every_spelling() {
    for steps in [
        "join_NETWORK",
        "${a}    ${b} =    Join Network",
        "Given Radio.Join Network",
        "[Teardown]    Join Network",
        "[Template]    Join Network\n1",
        "[Template]    Run Keyword\n${name}",
        "[Setup]    ${name}",
        "Run Keyword If    ${x}    Fail    ELSE IF    ${y}    Join ${what}",
        "Run Keywords    Fail    ${name}",
        "Run Keywords    Log    1    AND    ${name}",
        "Wait Until Keyword Succeeds    @{all}",
        "IF    $x    Fail    ELSE    ${owner}.Join Network",
        "Repeat Keyword    2    Run Keyword    ${name}",
        "Some Library Keyword    on_failure=Join Network",
        "Join\\x20Network",
        "Run Keyword If    $x    Run Keywords    Fail    ${name}    ELSE    Run Keywords    A    AND    B",
        "Evaluate    robot.libraries.BuiltIn.BuiltIn().run_keyword('Join Network')",
        "Log    ${builtin.run_keyword($name)}",
        "Call Method    ${builtin}    run_keyword    ${name}",
    ] {
        assert_eq!(changed(&project("", steps), RESOURCE, "old join", "new"), "User", "{steps}");
    }
    for steps in ["When send 3 frames", "radio.Send ${n} Frames", "Run Keyword    Send ${rest}"] {
        let checkout = project("", steps);
        assert_eq!(changed(&checkout, RESOURCE, "old send", "new"), "User", "{steps}");
        assert_eq!(changed(&checkout, RESOURCE, "old join", "new"), "", "{steps}");
    }
    for steps in ["Other.Join Network", "Log    ${name}", "Run Keyword If    ${x}    Log    ${y}"] {
        assert_eq!(changed(&project("", steps), RESOURCE, "old join", "new"), "", "{steps}");
    }
}

#[test]
fn a_variable_counts_for_its_readers_in_every_spelling() {
    for steps in [
        "Log    ${b a_nd}",
        "Log    ${DERIVED}",
        "Log    ${BAND.upper()}",
        "Log    ${list}[${BAND}]",
        "Log    ${{ $band * 2 }}",
        "Log    ${BA${rest}}",
        "Should Be True    len($BAND)",
        "Get Variable Value    \\${BAND}",
        "Get Variable Value    $b and",
        "Get Variables",
        "Evaluate    $builtin.get_variable_value($name)",
        "[Timeout]    ${BAND}",
    ] {
        assert_eq!(changed(&project("", steps), RESOURCE, "old band", "new"), "User", "{steps}");
    }
    let nested = project("", "Log    ${LIMIT_${region}}");
    assert_eq!(changed(&nested, RESOURCE, "old limit", "new"), "User");
    assert_eq!(changed(&nested, RESOURCE, "old band", "new"), "");
}

#[test]
fn settings_and_init_files_count_for_every_test() {
    let all = "Bystander User";
    assert_eq!(
        changed(&project("Test Setup    Join Network", "Fail"), RESOURCE, "old join", "new"),
        all
    );
    let hidden = project("*** Keywords ***\nJoin Network\n    Log    own", "Join Network");
    assert_eq!(changed(&hidden, RESOURCE, "old join", "new"), "");
    assert_eq!(changed(&hidden, SUITE, "own", "new"), "User");
    let init = "*** Settings ***\nResource    radio.resource\nSuite Setup    Join Network\n";
    assert_eq!(
        changed(&hidden.with("tests/__init__.robot", init), RESOURCE, "old join", "new"),
        all
    );
    for broken in ["*** Test Cases ***\n*** Keywords ***", "*** Keywordz ***"] {
        assert_eq!(changed(&project("", "Fail"), RESOURCE, "*** Keywords ***", broken), all);
    }
}

#[test]
fn prose_and_layout_count_only_for_who_reads_them() {
    let checkout = project(
        "Documentation    old top",
        "[Documentation]    old own\n[Tags]    old-tag\nJoin Network",
    );
    for (path, old, new) in [
        (RESOURCE, "old words", "new ${BAND}\n    ...    words"),
        (RESOURCE, "    Log    old join", "# Why.\r\n\r\n\tLog\n  ...  old join  # so"),
        (RESOURCE, "Upload", "Unused\n    Fail\nUpload"),
        (SUITE, "old top", "new"),
        (SUITE, "old own", "new"),
        (SUITE, "old-tag", "testsieve:atomic"),
    ] {
        assert_eq!(changed(&checkout, path, old, new), "", "{new}");
    }
    assert_eq!(changed(&checkout, SUITE, "old-tag", "robot:skip-on-failure"), "User");
    assert_eq!(changed(&checkout, RESOURCE, "old words", "Tags: robot:private"), "User");
    let tagged = checkout.replacing(RESOURCE, "old words", "Tags: robot:continue-on-failure");
    assert_eq!(changed(&tagged, RESOURCE, "failure", "failure\n    ...    No tags now."), "User");
    for invalid in ["[Test Tags]    a\n    Join Network", "[Tags]    again\n    Join Network"] {
        assert_eq!(changed(&checkout, SUITE, "Join Network", invalid), "User");
    }
    let skipped = project("Default Tags    robot:skip", "Fail");
    assert_eq!(changed(&skipped, SUITE, "Fail", "[Tags]    a\n    Fail"), "User");
    let reading = checkout.replacing(SUITE, "Join Network", "Log    ${TEST DOCUMENTATION}");
    for old in ["old top", "old own", "old-tag"] {
        assert_eq!(changed(&reading, SUITE, old, "new"), "User", "{old}");
    }
}

#[test]
fn a_further_definition_counts_even_if_it_is_equal() {
    let again = "Join Network\n    Log    old join\nUpload";
    assert_eq!(changed(&project("", "Join Network"), RESOURCE, "Upload", again), "User");
    assert_eq!(
        changed(&project("", "Log    1"), RESOURCE, "Upload", "Log\n    Fail\nUpload"),
        "User"
    );
}

#[test]
fn a_named_file_counts_for_who_reaches_the_name() {
    assert_eq!(changed(&project("", "Upload"), "tests/frame.bin", "old", "new"), "User");
    let unused = project("", "Fail");
    assert_eq!(changed(&unused, "tests/frame.bin", "old", "new"), "");
    assert_eq!(unused.claims(SUITE), ["tests/frame.bin", RESOURCE]);
    let reading = project("", "Get File    ${CURDIR}/radio.resource");
    assert_eq!(changed(&reading, RESOURCE, "old words", "new"), "User");
}

#[test]
fn python_counts_whole_and_with_what_it_asks_robot_for() {
    let check = |code: &str, old: &str| {
        let checkout = project("Library    lib.py", "Fail").with("tests/lib.py", code);
        !changed(&checkout, RESOURCE, old, "new").is_empty()
    };
    for code in [
        "BuiltIn().run_keyword('Join Network')",
        "b.run_keyword_if(x, f'Join {what}')",
        "b.run_keyword(*command)",
        "b.wait_until_keyword_succeeds(f(1, 2), '1s', name)",
        "run = b.run_keyword",
        "getattr(b, 'run_keyword')(name)",
    ] {
        assert!(check(code, "old join"), "{code}");
    }
    for code in [
        "b.get_variable_value('${BAND}')",
        "f('${' + name + '}')",
        "b.get_variable_value(name)",
        "b.run_keyword('Get Variable Value', name)",
        "b.evaluate('$BAND in {1, 2}')",
    ] {
        assert!(check(code, "old band"), "{code}");
    }
    let other = "b.run_keyword('Upload', name)\nb.get_variable_value('${LIMIT_EU}', default)";
    assert!(!check(other, "old join") && !check(other, "old band"));
    assert!(check("ROBOT_LIBRARY_LISTENER = 1\nprint(keyword.doc, 'Join Network')", "old words"));
}

#[test]
fn what_a_test_leaves_behind_counts_for_those_who_meet_it() {
    let later = "*** Test Cases ***\nLater\n    Log    ${STATE}\n";
    for (step, expected) in [
        ("Set Test Variable    ${STATE}    old", "User"),
        ("Set Suite Variable    $STATE    old", "Reader User"),
        ("VAR    ${STATE}    old    scope=GLOBAL", "Later Reader User"),
        ("Run Keyword    Set ${scope} Variable    $STATE    old", "Later Reader User"),
        ("Set Library Search Order    old", "Bystander Reader User"),
    ] {
        let checkout = project("", step).with("tests/b.robot", later);
        let checkout =
            checkout.replacing(SUITE, "Bystander", "Reader\n    Log    ${STATE}\nBystander");
        assert_eq!(changed(&checkout, SUITE, "old", "new"), expected, "{step}");
    }
}

#[test]
fn a_test_that_sets_a_variable_may_read_its_earlier_value_first() {
    let adder = "Adder\n    Set Suite Variable    ${STATE}    ${STATE} more\nBystander";
    let checkout =
        project("", "Set Suite Variable    ${STATE}    old").replacing(SUITE, "Bystander", adder);
    assert_eq!(changed(&checkout, SUITE, "old", "new"), "Adder User");

    let later = |settings: &str| {
        let suite = format!(
            "*** Settings ***\n{settings}\n*** Test Cases ***\nLater\n    \
             Set Global Variable    ${{STATE}}    ${{STATE}} more\n\
             *** Keywords ***\nPrepare\n    Import Resource    ${{CURDIR}}/state.resource\n"
        );
        let checkout = project("", "Set Global Variable    ${STATE}    old")
            .with("tests/state.resource", "*** Variables ***\n${STATE}    first\n");
        changed(&checkout.with("tests/b.robot", suite), SUITE, "old", "new")
    };
    assert_eq!(later(""), "Later User");
    assert_eq!(later("Resource    state.resource\nSuite Setup    Prepare"), "Later User");
    assert_eq!(later("Suite Setup    Prepare"), "User");
}

#[test]
fn a_suite_with_a_missing_import_passes_on_only_what_it_reaches() {
    let checkout =
        project("Resource    gone.resource", "Join Network\nSet Global Variable    $STATE    1")
            .with("tests/b.robot", "*** Test Cases ***\nLater\n    Log    ${STATE}\n");
    assert!(checkout.inventory("tests").suites[0].doubt.is_some());
    assert_eq!(changed(&checkout, RESOURCE, "old join", "new"), "Later User");
    assert_eq!(changed(&checkout, RESOURCE, "old send", "new"), "");
}

#[test]
fn a_path_in_a_message_is_not_opened() {
    let reads = |settings: &str, steps: &str| {
        !changed(&project(settings, steps), "tests/frame.bin", "old", "new").is_empty()
    };
    for step in ["Log To Console", "BuiltIn.Log", "Fail", "Skip", "Comment"] {
        let step = format!("{step}    ${{CURDIR}}/frame.bin");
        assert!(!reads("", &step), "{step}");
        assert!(reads("Test Template    Check File", &step), "{step} as a row");
    }
    assert!(reads("", "Log    ${{ open('tests/frame.bin').read() }}"));
    assert!(reads("", "Log File    ${CURDIR}/frame.bin"));
}

#[test]
fn a_products_variable_decides_an_import_unless_a_step_sets_it() {
    let rig = "*** Keywords ***\nPower On\n    Log    old\n";
    let mut checkout =
        project("Suite Setup    Import Resource    ${CURDIR}/rigs/${RIG}.resource", "Power On")
            .with("tests/rigs/x.resource", rig)
            .with("tests/rigs/y.resource", rig);
    checkout.variables = [("p".into(), [("RIG".into(), "x".into())].into())].into();
    assert_eq!(changed(&checkout, "tests/rigs/x.resource", "old", "new"), "User");
    assert_eq!(changed(&checkout, "tests/rigs/y.resource", "old", "new"), "");
    let elsewhere =
        checkout.replacing(SUITE, "No Operation", "${rig} =    Get Time\n    Log    ${rig}");
    assert_eq!(changed(&elsewhere, "tests/rigs/y.resource", "old", "new"), "");
    let import = "Import Resource    ${CURDIR}/rigs/${RIG}.resource";
    let by_keyword = |head: &str| {
        checkout.replacing(SUITE, import, "Use y").replacing(
            RESOURCE,
            "Upload",
            &format!("{head}\n    {import}\nUpload"),
        )
    };
    for overwriting in [
        by_keyword("Use ${rig}"),
        by_keyword("Use y\n    [Arguments]    ${rig}=y"),
        checkout.replacing(RESOURCE, "Log    old send", "Set Global Variable    ${RIG}    y"),
        checkout.clone().with("tests/rigs/x.resource", "*** Variables ***\n${RIG}    y\n"),
    ] {
        assert_eq!(changed(&overwriting, "tests/rigs/y.resource", "old", "new"), "User");
    }
}

#[test]
fn a_submodule_that_is_not_checked_out_may_use_anything() {
    let mut checkout = project("Resource    ../vendor/rig.resource", "Fail");
    assert!(checkout.inventory("tests").suites[0].doubt.is_some());
    checkout.submodules = vec!["vendor"];
    assert_eq!(checkout.inventory("tests").suites[0].doubt, None);
    assert_eq!(checkout.dependencies(SUITE), ["tests/frame.bin", RESOURCE, "vendor"]);
    assert!(!checkout.claims(SUITE).contains(&"vendor".into()));
    assert_eq!(changed(&checkout, RESOURCE, "old join", "new"), "Bystander User");
    assert!(checkout.with("vendor/other", "").inventory("tests").suites[0].doubt.is_some());
}
