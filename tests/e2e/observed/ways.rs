//! Observations are made by every version of Robot, and arrive by every way in.

use testsieve_test_support::robot_folders;

use super::case::{Case, case, python_case};
use super::scene::{BY_TEST, Scene, Way};

/// One suite for each thing that the listener hooks into.
fn cases() -> Vec<Case> {
    let resource =
        "*** Variables ***\n${BAND}  wide\n*** Keywords ***\nJoin\n  Should Be Equal  good  good\n";
    vec![
        case("Resource  r.resource", "Run Keyword  ${{'Join'}}").spoiling("r.resource", resource),
        case("Resource  r.resource", "Should Be Equal  ${BA${{'ND'}}}  wide")
            .file("r.resource", resource)
            .editing("r.resource", "wide", "narrow"),
        python_case("import CASE_m", "CASE_m.read(HERE)")
            .file("CASE_m.py", "def read(folder): return (folder / 'table').read_text()\n")
            .spoiling("table", "good"),
        case("", "Should Be Equal  %{REGION=EU}  EU").setting("REGION", "US"),
    ]
}

fn with_child() -> Vec<Case> {
    let child = case("", "${text} =  Run  sh plat/p.sh\nShould Be Equal  ${text}  good")
        .file("/plat/p.sh", "cat plat/board.txt\n")
        .spoiling("/plat/board.txt", "good");
    cases().into_iter().chain([child]).collect()
}

#[test]
fn every_version_of_robot_is_observed() {
    for folder in robot_folders() {
        println!("{}", folder.display());
        let mut cases = with_child();
        cases[0] = cases[0].clone().sparing("Bystander");
        Scene::new(Way::ArgumentFile, BY_TEST, cases).with_programs(&folder).check();
    }
}

#[test]
fn run_is_observed() {
    Scene::new(Way::Run, "", with_child()).check();
}

#[test]
fn pabot_is_observed() {
    Scene::new(Way::Pabot, "", with_child()).check();
}

#[test]
fn a_rig_with_only_curl_and_the_sidecars_listener_is_observed() {
    Scene::new(Way::Listener, "", with_child()).check();
}

#[test]
fn the_listener_tells_a_dry_run_whose_output_looks_real() {
    let scene = Scene::new(Way::Listener, "", vec![case("", "WHILE  True\n  Fail\nEND")]);
    scene.build();
    let selection = scene.project.select("p", &[]);
    let id = selection["id"].as_str().unwrap();
    let recorded = scene.project.sh(&format!(
        "curl -fsS -o ../testsieve_listener.py $TESTSIEVE_SERVER/testsieve_listener.py
        robot --dryrun -d ../results --listener ../testsieve_listener.py \
            --test Tests.Case00.Suite.User --metadata testsieve-selection:{id} tests
        testsieve record -p p ../results/output.xml"
    ));
    recorded.says("it is a dry run");
}
