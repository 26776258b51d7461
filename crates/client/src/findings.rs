//! What the ledger found in results, in words.

use testsieve_api::Recorded;
use testsieve_core::history::Slowdown;
use testsieve_core::time;

pub fn of(recorded: &Recorded) -> impl Iterator<Item = String> {
    let escapes = recorded
        .escapes
        .iter()
        .map(|test| format!("escape: {test} failed, and selection would have skipped it"));
    let incomplete = recorded.incomplete.iter().map(|suite| {
        format!(
            "{suite} has no clean pass, since it is not known to have run whole: it was stopped or \
             filtered, or it ran without testsieve's argument file"
        )
    });
    let volatile = (!recorded.volatile.is_empty()).then(|| advice_on_volatile(&recorded.volatile));
    escapes.chain(incomplete).chain(volatile).chain(
        recorded.slower.iter().map(|slower| format!("{} has {}", slower.test, slower_by(slower))),
    )
}

pub fn advice_on_volatile(names: &[String]) -> String {
    format!(
        "no pass can hold for a test that uses {}, which the selection was not given or which is new \
         in each run. Give a variable to `select --variable`; or, if it does not change what a test \
         does, add this under [tests]: volatile = {}",
        names.join(" or "),
        serde_json::Value::from(names)
    )
}

pub fn slower_by(slower: &Slowdown) -> String {
    format!(
        "become slower: {} in place of {}",
        time::spoken(slower.seconds),
        time::spoken(slower.usual_seconds)
    )
}
