//! The failures in a damaged `output.xml`.
#![no_main]

use testsieve_robot::salvage_failures;

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    // What is saved must never be able to pass for proof.
    let saved = salvage_failures(input);
    assert!(saved.observed.is_none());
    assert!(saved.suites.iter().flat_map(|suite| &suite.tests).all(|test| test.shows_failure()));
}
