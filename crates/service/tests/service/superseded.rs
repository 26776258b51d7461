//! The thesis's section 5.3.2: a baseline that waited in the queue while a later one was tested.

use testsieve_api::{Backend, SelectRequest};
use testsieve_core::suite::Outcome;

use crate::attempt::Attempt;
use crate::world::{ALL_PASS, Outcomes, State, World};

fn record(world: &World, selection: String, outcomes: Outcomes) {
    let attempt = Attempt { selection: Some(selection), outcomes, ..Attempt::default() };
    world.record(attempt.output(), "rig");
}

fn image(version: u8) -> State {
    State { image: Some(version), ..State::default() }
}

fn tests_to_run(world: &World, version: u8, history: &[&str], skip_superseded: bool) -> usize {
    let selection = world
        .session
        .select(&SelectRequest { skip_superseded, ..world.request(image(version), history) })
        .unwrap();
    assert!(selection.skip.iter().all(|skip| skip.proof.superseded));
    selection.run.len()
}

#[test]
fn an_ancestor_of_a_passed_baseline_is_skipped_only_on_request() {
    let world = World::new(false);
    let later = world.session.select(&world.request(image(3), &["c3", "c2", "c1"])).unwrap();
    record(&world, later.id, ALL_PASS);
    assert_eq!(tests_to_run(&world, 2, &["c2", "c1"], false), 6);
    assert_eq!(tests_to_run(&world, 2, &["c2", "c1"], true), 0);
    assert_eq!(tests_to_run(&world, 4, &["c4", "c3", "c2"], true), 6, "a descendant");
    assert_eq!(tests_to_run(&world, 5, &["side", "c1"], true), 6, "another branch");
    assert_eq!(tests_to_run(&world, 6, &[], true), 6, "a dirty tree");
    assert_eq!(
        tests_to_run(&world, 7, &["c3", "c2", "c1"], true),
        6,
        "another build of the same commit"
    );
}

#[test]
fn a_later_baseline_that_failed_supersedes_nothing() {
    let world = World::new(false);
    let later = world.session.select(&world.request(image(3), &["c3", "c2"])).unwrap();
    let mut outcomes = ALL_PASS;
    outcomes[1][0] = Some(Outcome::Fail);
    record(&world, later.id, outcomes);
    assert_eq!(tests_to_run(&world, 2, &["c2"], true), 6);
}

#[test]
fn a_later_baseline_s_pass_is_void_once_the_test_has_failed_on_any_image() {
    let world = World::new(false);
    let later = world.session.select(&world.request(image(3), &["c3", "c2"])).unwrap();
    record(&world, later.id, ALL_PASS);
    world.wait(1);
    let rebuilt = world.session.select(&world.request(image(4), &["c2"])).unwrap();
    let mut outcomes = Outcomes::default();
    outcomes[1][0] = Some(Outcome::Fail);
    record(&world, rebuilt.id, outcomes);
    assert_eq!(tests_to_run(&world, 2, &["c2"], true), 2);
}
