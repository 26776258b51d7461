//! Large documents, which the ledger keeps as chunks.

use testsieve_core::Digest;
use testsieve_store::{Durability, Passes, Store};

use crate::postgres::tamper;

crate::on_both_databases!(
    an_edit_adds_little_and_pruning_keeps_what_is_shared,
    damage_does_not_spread
);

/// With characters of every width, so that cuts fall inside some.
fn document(bytes: usize) -> String {
    let (mut random, mut json) = (fastrand::Rng::with_seed(1), String::from("["));
    while json.len() < bytes {
        json += &format!(r#"{{"name":"Größe 測定 🔋🔋🔋","id":"{:032x}"}},"#, random.u128(..));
    }
    json + "0]"
}

fn add(store: &Store, json: &str, now: i64) {
    let digest = Digest::of(json.as_bytes());
    store.write(Durability::Process, |ledger| ledger.add_document(digest, json, now)).unwrap();
}

fn holds(store: &Store, json: &str) -> bool {
    let digest = Digest::of(json.as_bytes());
    store
        .read(|it| Ok(it.has_document(digest)? && it.document(digest)?.as_deref() == Some(json)))
        .unwrap()
}

/// Whatever the database, by the size of a copy in SQLite. The copy must hold `json`.
fn size(store: &Store, json: &str) -> u64 {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("copy.sqlite");
    let copy = Store::open(file.to_str().unwrap()).unwrap();
    store.copy_to(&copy, Passes::Keep).unwrap();
    assert!(holds(&copy, json));
    drop(copy);
    file.metadata().unwrap().len()
}

/// The documents and the chunks that it deleted.
fn prune(store: &Store, before: i64) -> [i64; 2] {
    let pruned = store.write(Durability::Process, |ledger| ledger.prune(before)).unwrap();
    ["documents", "chunks"].map(|table| pruned.iter().find(|(name, _)| *name == table).unwrap().1)
}

fn an_edit_adds_little_and_pruning_keeps_what_is_shared(database: &str) {
    let (store, old) = (Store::open(database).unwrap(), document(5 << 20));
    let mut new = old.clone();
    new.insert_str(old.ceil_char_boundary(2 << 20), "an edit");
    add(&store, &old, 10);
    add(&store, &old, 10);
    let before = size(&store, &old);
    assert!(before > 5 << 20 && !holds(&store, &new));
    add(&store, &new, 20);
    let added = size(&store, &new) - before;
    assert!(added < 60_000, "{added}");

    assert_eq!(prune(&store, 5), [0, 0]);
    assert!(matches!(prune(&store, 15), [1, 2..=8]));
    assert!(holds(&store, &new) && !holds(&store, &old));
    assert!(matches!(prune(&store, 25), [1, 500..2000]));
}

fn damage_does_not_spread(database: &str) {
    let (store, old) = (Store::open(database).unwrap(), document(200_000));
    add(&store, &old, 10);
    tamper(database, "UPDATE chunks SET content = content || ' '");
    assert!(!holds(&store, &old));
    let new = format!("{old} ");
    add(&store, &new, 20);
    assert!(holds(&store, &new));

    tamper(database, "DELETE FROM chunks WHERE digest = (SELECT min(digest) FROM chunks)");
    tamper(database, "DELETE FROM chunks WHERE digest = (SELECT min(digest) FROM chunks)");
    assert_eq!(store.read(|ledger| ledger.document(Digest::of(new.as_bytes()))).unwrap(), None);
}
