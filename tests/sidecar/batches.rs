//! PostgreSQL gets many rows in each statement.

use std::collections::BTreeSet;

use testsieve_core::Digest;
use testsieve_core::failures::FailedAttempt;
use testsieve_store::{Durability, Store};
use testsieve_test_support::postgres::new_database;

#[test]
fn every_row_arrives_also_where_a_key_is_repeated() {
    let store = Store::open(&new_database()).unwrap();
    for count in [1, 99, 100, 199, 200, 201, 450] {
        let key = Digest::of(count.to_string().as_bytes());
        // Every hundredth is known twice: without an output, and with one.
        let attempts = (0..count).flat_map(|number| {
            let outputs = [7].into_iter().chain((number % 100 == 0).then_some(0));
            outputs.map(move |output| FailedAttempt {
                code: key,
                selection: "s".into(),
                started: format!("{number:03}"),
                output,
            })
        });
        let attempts = BTreeSet::from_iter(attempts);
        let add = |ledger: &mut testsieve_store::Ledger| ledger.add_failed_attempts(key, &attempts);
        store.write(Durability::Process, add).unwrap();
        let stored = store.read(|ledger| ledger.standing("p", key, 0)).unwrap().failed_attempts;
        assert_eq!(Vec::from_iter(stored.iter().map(|it| it.output)), vec![7; count]);
    }
}
