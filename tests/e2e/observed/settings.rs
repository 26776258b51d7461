//! How Robot was started counts: its command, its options and the rig's variables.

use super::case::{Case, case};
use super::scene::{Scene, Tests, Way, assert_covers, failing};

fn needing_mock() -> Case {
    case("*** Variables ***\n${MODE}  real", "Should Be Equal  ${MODE}  mock").counting_for_all()
}

#[test]
fn the_command_that_starts_robot_counts() {
    let config =
        "[run]\none-process = true\nrobot = ['robot', '-v', 'MODE:mock']\nrebot = ['rebot']";
    let case = needing_mock().editing("/testsieve.toml", "MODE:mock", "MODE:real");
    Scene::new(Way::Run, config, vec![case]).check();
}

#[test]
fn a_rigs_variables_count() {
    let config =
        "[run]\none-process = true\nrigs = ['left']\n[rigs.left]\nvariables = { MODE = 'mock' }";
    let case = needing_mock().editing("/testsieve.toml", "'mock'", "'real'");
    Scene::new(Way::Run, config, vec![case]).check();
}

#[test]
fn robot_options_count() {
    let mocked = needing_mock().setting("ROBOT_OPTIONS", "-v MODE:real");
    Scene::new(Way::ArgumentFile, "", vec![mocked])
        .with_env("ROBOT_OPTIONS", "-v MODE:mock")
        .check();

    let tagged = case("", "Should Contain  ${TEST TAGS}  mock").counting_for_all();
    let case = tagged.setting("ROBOT_OPTIONS", "--settag real");
    Scene::new(Way::Run, "[run]\none-process = true", vec![case])
        .with_env("ROBOT_OPTIONS", "--settag mock")
        .check();
}

/// Runs the selection with further options for Robot, and returns what `record` says.
pub fn pass_with(scene: &Scene, options: &str) -> String {
    scene.project.sh(&format!(
        "testsieve select -p p --all --format robot > ../args
        robot -d ../results -l NONE -r NONE {options} -A ../args"
    ));
    scene.project.sh("testsieve record -p p ../results/output.xml 2>&1").stdout
}

#[test]
fn a_pass_in_a_mock_mode_is_no_proof_for_the_real_one() {
    let scene = Scene::new(Way::ArgumentFile, "", vec![needing_mock()]);
    scene.build();
    pass_with(&scene, "-v MODE:mock");
    assert_covers(&scene.selected(), &failing(&scene.project, ""));
}

#[test]
fn a_variable_that_each_run_is_given_voids_passes_until_it_is_declared_volatile() {
    let scene = Scene::new(Way::ArgumentFile, "", vec![case("", "Should Be True  ${PORT} > 0")]);
    scene.build();
    pass_with(&scene, "-v PORT:4001");
    let said = pass_with(&scene, "-v PORT:4002");
    assert!(said.contains("volatile") && said.contains("PORT"), "{said}");
    assert_covers(&scene.selected(), &failing(&scene.project, ""));

    scene.project.append("testsieve.toml", "volatile = ['PORT']\n");
    scene.project.commit("Exempt the port");
    let said = pass_with(&scene, "-v PORT:4003");
    assert!(!said.contains("volatile"), "{said}");
    assert_eq!(scene.selected(), Tests::new());
}
