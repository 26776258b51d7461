//! Robot behind a shim or a wrapper, and passes that were made in another way than today's run.

use testsieve_test_support::{Project, names};

use super::case::{case, suite};
use super::outside::patched_package;
use super::scene::{Scene, Tests, Way, assert_covers};

const WRAPPED: &str = "[run]\none-process = true\nrobot = ['sh', 'robot.sh']\nrebot = ['rebot']";

fn run_by_testsieve(project: &Project) -> Tests {
    let ran = project.try_sh("testsieve run -p p --format json --output-dir ../results").json();
    names(&ran["selection"]["run"], "test").iter().map(|test| test.to_lowercase()).collect()
}

#[test]
fn a_host_that_is_about_to_run_checks_its_packages_and_variables_however_robot_starts() {
    for config in [WRAPPED, "[run]\none-process = true"] {
        let region = case("", "Should Be Equal  %{REGION}  EU");
        let cases = vec![patched_package(), region.file("/robot.sh", "exec robot \"$@\"")];
        let scene = Scene::new(Way::Run, config, cases).with_virtual_environment();
        scene.project.sh("mkdir ../shims; for tool in robot rebot; do
            printf '#!/bin/sh\\nexec %s \"$@\"\\n' \"$(command -v $tool)\" > ../shims/$tool
            done; chmod +x ../shims/*");
        let shims = scene.project.outside("shims");
        let scene = scene.with_programs(shims.as_ref()).with_env("REGION", "EU");
        scene.build();
        scene.pass();
        scene.project.sh("cp -a . ../second");
        let second = scene.project.at("../second");
        assert_eq!(run_by_testsieve(&second), Tests::new(), "{config}");

        scene.project.replace("../installed/case00_rig/__init__.py", "good", "bad");
        let failing = ["tests.case00.suite.user", "tests.case01.suite.user"].map(String::from);
        assert_covers(&run_by_testsieve(&second.with_env("REGION", "US")), &failing.into());
    }
}

#[test]
fn what_a_wrapper_and_a_health_check_read_counts() {
    let config = format!("{WRAPPED}\nhealth-check = [{{ run = 'cat checks/* > ../checked' }}]");
    let wrapper = "for file in conf.d/*; do . $file; done; exec robot \"$@\"";
    let checked = "${text} =  Evaluate  subprocess.getoutput('cat ../check*')\nShould Be Equal  ${text}  good";
    let cases = vec![
        case("", "Should Be Equal  %{MODE}  good")
            .file("/robot.sh", wrapper)
            .spoiling("/conf.d/mode", "export MODE=good")
            .counting_for_all(),
        case("", checked).spoiling("/checks/word", "good").counting_for_all(),
    ];
    Scene::new(Way::Run, &config, cases).check();
}

#[test]
fn a_pass_without_the_steps_is_no_proof_for_a_run_with_them() {
    let config = "[run]\none-process = true\nset-up = [{ run = 'touch ../locked' }]";
    let scene =
        Scene::new(Way::ArgumentFile, config, vec![case("", "File Should Not Exist  ../locked")]);
    scene.build();
    scene.pass();
    assert_eq!(scene.selected(), Tests::new());
    let failing = ["tests.case00.suite.user".to_owned()].into();
    assert_covers(&run_by_testsieve(&scene.project), &failing);
}

#[test]
fn what_pabot_runs_only_once_counts_for_all_who_ask_for_it() {
    let once = "Run Only Once  Flash\nVariable Should Exist  ${TEMPDIR}";
    let settings = "Library  pabot.PabotLib\nResource  flash.resource";
    let flash = "*** Keywords ***\nFlash\n  Should Be Equal  good  good\n";
    let case = case(settings, once)
        .file("z.robot", &suite(settings, once))
        .spoiling("flash.resource", flash);
    Scene::new(Way::ArgumentFile, "", vec![case]).check();
}

#[test]
fn a_step_that_leaves_a_process_behind_does_not_tie_the_tests_to_each_other() {
    let config = "[run]\nset-up = [{ run = 'sleep 60 &' }]";
    let scene = Scene::new(Way::Run, config, vec![case("", "No Operation")]);
    scene.build();
    scene.pass();
    scene.project.write("tests/case00/new.robot", suite("", "No Operation"));
    scene.project.commit("Add a suite");
    assert_eq!(
        Vec::from_iter(scene.selected()),
        ["tests.case00.new.bystander", "tests.case00.new.user"]
    );
}
