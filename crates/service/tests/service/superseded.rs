//! The thesis's section 5.3.2: a frame that waited in the queue while a later one was tested.

use testsieve_api::{Backend, SelectRequest};
use testsieve_core::suite::Outcome;

use crate::world::{ALL_PASS, State, World};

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
fn an_ancestor_of_a_passed_frame_is_skipped_only_on_request() {
    let world = World::new(false);
    let later = world.session.select(&world.request(image(3), &["c3", "c2", "c1"])).unwrap();
    world.record(Some(&later.id), ALL_PASS, "rig", false, 1);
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
fn a_later_frame_that_failed_supersedes_nothing() {
    let world = World::new(false);
    let later = world.session.select(&world.request(image(3), &["c3", "c2"])).unwrap();
    let mut outcomes = ALL_PASS;
    outcomes[1][0] = Some(Outcome::Fail);
    world.record(Some(&later.id), outcomes, "rig", false, 1);
    assert_eq!(tests_to_run(&world, 2, &["c2"], true), 6);
}
