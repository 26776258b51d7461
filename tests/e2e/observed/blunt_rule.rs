//! A plain Robot run that answers a selection is proof, until nearly anything changes.

use super::case::{case, python_case, suite};
use super::scene::{Scene, Tests, Way};

#[test]
fn an_unobserved_pass_counts_with_all_that_it_may_have_used() {
    let resource = "*** Keywords ***\nJoin\n  Should Be Equal  good  good\n";
    let saying = |command: &str| {
        case("", &format!("${{text}} =  Run  {command}\nShould Be Equal  ${{text}}  good"))
    };
    let cases = vec![
        case("Resource  r.resource", "Join").spoiling("r.resource", resource),
        python_case("", "open('data/CASE' + '.bin').read()").spoiling("/data/CASE.bin", "good"),
        python_case("", "next(HERE.glob('*.c')).read_text()").spoiling("under_root.c", "good"),
        saying("cat src/limits.h").spoiling("/src/limits.h", "good"),
        saying("cat out/map.txt").spoiling("/out/map.txt", "good"),
        saying("make -s say").spoiling("/Makefile", "say:\n\t@echo good\n"),
        case("", "Should Be Equal  ${STATE}  good")
            .spoiling("earlier.robot", &suite("", "Set Global Variable  ${STATE}  good")),
        case("", "No Operation")
            .spoiling("other.robot", &suite("", "Should Be Equal  good  good"))
            .sparing("Suite.User"),
    ];
    Scene::new(Way::Unobserved, "", cases).check();
}

#[test]
fn an_ides_project_counts_for_a_test_that_names_its_tool() {
    let steps = "${text} =  Run  UV4.exe -b 2>/dev/null || git ls-files | grep projx | xargs cat\n\
        Should Be Equal  ${text}  good";
    let cases = vec![case("", steps).spoiling("/board/lamp.uvprojx", "good")];
    Scene::new(Way::Unobserved, "", cases).check();
}

#[test]
fn it_outlasts_changes_to_documents_and_to_sources_that_no_test_names() {
    let scene = Scene::new(Way::Unobserved, "", Vec::new());
    let files = ["README.md", "attic/old.c", "attic/CMakeLists.txt"];
    files.iter().for_each(|file| scene.project.write(file, "old\n"));
    scene.build();
    scene.pass();
    files.iter().for_each(|file| scene.project.write(file, "new\n"));
    scene.project.commit("Change what no test can use");
    assert_eq!(scene.selected(), Tests::new());

    scene.project.write("flash.sh", "true\n");
    scene.project.commit("Add what any test may use");
    assert!(scene.selected().contains("tests.aloof.user"));
}
