//! Migrations, damage, backup and restore.

use serde_json::{Value, json};
use testsieve_test_support::{Ran, Sidecar};

use crate::firmware::*;
use crate::http::Request;
use crate::postgres::{new_database, tamper};

crate::on_both_databases!(
    an_older_ledger_is_upgraded_and_a_newer_one_refused,
    damage_is_found_and_skips_nothing,
    a_backup_in_use_can_be_restored,
    a_missing_ledger_is_not_made_by_mistake,
);

/// A sidecar whose ledger has a row in nearly every table, and that owes `radio`.
fn used(database: &str) -> (Firmware, Sidecar) {
    let firmware = Firmware::new();
    let sidecar = firmware.serve(database, &[]);
    let post = |path, body: String| Request::post(&sidecar, path, body).send().ok();
    post("/v1/builds", firmware.record("gateway"));
    post("/v1/results?product=gateway", output("", RADIO_FAILS));
    post("/v1/revocations", json!({ "rig": "a", "since": "1h", "reason": "broken" }).to_string());
    firmware.test(&sidecar, PASS);
    firmware.test(&sidecar, RADIO_FAILS);
    (firmware, sidecar)
}

fn ledger(firmware: &Firmware, database: &str, arguments: &[&str]) -> Ran {
    firmware.project.testsieve(&[&["ledger", "--database", database], arguments].concat())
}

fn answers(firmware: &Firmware, sidecar: &Sidecar) -> [Value; 2] {
    let audit = Request::post(sidecar, "/v1/verifications", firmware.question().to_string());
    let report = Request::get(sidecar, "/v1/report").send().json();
    [
        audit.send().json(),
        ["products", "escapes", "days"].map(|key| report[key].clone()).into_iter().collect(),
    ]
}

fn an_older_ledger_is_upgraded_and_a_newer_one_refused(database: &str) {
    let (firmware, sidecar) = used(database);
    let mut before = answers(&firmware, &sidecar);
    // An older ledger knows of checked skips only in full runs.
    assert_eq!(std::mem::replace(&mut before[1][0][0]["tests_skippable"], json!(0)), 2);
    drop(sidecar);
    let later = "watched_files traces tracks batches models deferrals days costs overviews turnarounds recent_results \
        eiffel_events eiffel_links eiffel_uses eiffel_bases eiffel_set_aside eiffel_outbox eiffel_notices \
        failed_attempts known_failures chunked_documents chunks observations test_claims reports \
        commits revisions troubles overheads";
    let drops: String = later.split(' ').map(|table| format!("DROP TABLE {table};")).collect();
    tamper(
        database,
        &(drops
            + "DROP INDEX selections_by_age; DROP INDEX builds_by_time; \
                DROP INDEX outputs_by_selection; DELETE FROM migrations WHERE version > 1"),
    );
    let sidecar = firmware.serve(database, &[]);
    assert_eq!(answers(&firmware, &sidecar), before);
    let tests = || Request::post(&sidecar, "/v1/tests", r#"{"product": "gateway"}"#).send().json();
    crate::eventually(|| tests()["tests"].as_array().unwrap().len() == 2);
    ledger(&firmware, database, &["backup", "../copy.sqlite"]).ok();
    tamper(database, "INSERT INTO migrations VALUES (99)");
    let serve = ["serve", "--listen", "127.0.0.1:0", "--database", database];
    firmware.project.testsieve(&serve).exits(2).says("upgrade testsieve");
}

fn damage_is_found_and_skips_nothing(database: &str) {
    let (firmware, sidecar) = used(database);
    tamper(database, "DELETE FROM selections");
    ledger(&firmware, database, &["check"]).exits(1).says("selection that is missing");
    assert_eq!(firmware.owed(&sidecar), BOTH);
    tamper(database, "DELETE FROM outputs");
    ledger(&firmware, database, &["check"]).exits(1).says("outputs that are missing");
    let found = ledger(&firmware, database, &["check", "--format", "json"]).exits(1).json();
    assert!(found["faults"].to_string().contains("outputs that are missing"), "{found}");
    assert_eq!(firmware.owed(&sidecar), BOTH);
    tamper(database, "UPDATE documents SET json = json || ' '");
    ledger(&firmware, database, &["check"]).exits(1).says("damaged");
    firmware.ask(&firmware.serve(database, &[])).refused(503, "digest");
}

fn a_backup_in_use_can_be_restored(database: &str) {
    let (firmware, sidecar) = used(database);
    let [backup, restored] =
        ["backup.sqlite", "restored.sqlite"].map(|name| firmware.project.outside(name));
    std::thread::scope(|scope| {
        scope.spawn(|| (0..30).for_each(|_| drop(firmware.test(&sidecar, PASS))));
        ledger(&firmware, database, &["backup", "../busy.sqlite"]).ok();
    });
    assert!(firmware.results_in("../busy.sqlite") >= 6);
    ledger(&firmware, database, &["backup", &backup]).ok();
    ledger(&firmware, database, &["backup", &backup]).exits(2).says("never overwrites");
    ledger(&firmware, database, &["restore", &backup]).exits(2).says("never overwrites");
    ledger(&firmware, database, &["backup", database]).exits(2).says("never overwrites");
    assert_eq!(firmware.results_in(&backup), 66);

    // The backup does not know of this failure.
    firmware.test(&sidecar, RADIO_FAILS);
    firmware.project.sh("cp ../backup.sqlite ../carried.sqlite");
    ledger(&firmware, &restored, &["restore", "../carried.sqlite"]).ok().says("run once");
    assert_eq!(firmware.results_in(&restored), 66);
    assert_eq!(firmware.owed(&firmware.serve(&restored, &[])), BOTH);
    ledger(&firmware, database, &["prune", "--keep", "0s"]).ok().says("deleted 0 passes");
}

fn a_missing_ledger_is_not_made_by_mistake(database: &str) {
    let firmware = Firmware::new();
    for arguments in
        [&["check"][..], &["backup", "../copy"], &["prune", "--keep", "1d"], &["check"]]
    {
        ledger(&firmware, database, arguments).exits(2).says("does not exist");
    }
}

#[test]
fn a_move_to_postgres_and_back_keeps_every_answer() {
    let folder = tempfile::tempdir().unwrap();
    let [first, last] =
        ["first", "last"].map(|name| folder.path().join(name).display().to_string());
    let (firmware, sidecar) = used(&first);
    let (expected, postgres) = (answers(&firmware, &sidecar), new_database());
    assert_eq!(expected[0]["test_sets"], json!(["radio"]));
    let there = ledger(&firmware, &postgres, &["restore", &first, "--keep-passes"]).ok();
    assert_eq!(ledger(&firmware, &postgres, &["backup", &last]).ok().stdout, there.stdout);
    for database in [postgres, last] {
        let sidecar = firmware.serve(&database, &[]);
        assert_eq!(answers(&firmware, &sidecar), expected);
        firmware.test(&sidecar, PASS);
        assert_eq!(firmware.owed(&sidecar), NONE);
    }
}

#[test]
fn a_file_that_is_no_sound_ledger_is_left_alone() {
    let (firmware, sidecar) = Firmware::with_sidecar();
    let project = &firmware.project;
    firmware.test(&sidecar, PASS);
    ledger(&firmware, &firmware.database(), &["backup", "../cut"]).ok();
    project.sh("truncate -s 20000 ../cut; cp main.c ../text");
    tamper(&project.outside("foreign"), "CREATE TABLE invoices (sum)");
    for name in ["cut", "text", "foreign"] {
        let file = project.outside(name);
        let before = std::fs::read(&file).unwrap();
        project
            .testsieve(&["serve", "--listen", "127.0.0.1:0", "--database", &file])
            .exits(2)
            .says(&file);
        ledger(&firmware, &firmware.database(), &["backup", &file]).exits(2);
        assert_eq!(std::fs::read(&file).unwrap(), before);
    }
}

#[test]
fn a_database_password_is_never_shown() {
    let url = new_database().replace("test@", "test:hush@");
    for url in [
        format!("{url}_missing"),
        format!("{url}?colour=red"),
        url.replace("postgres:", "mysql:"),
        url.replace("://", ":/"),
        "host=db password=hush".into(),
    ] {
        let ran = ledger(&Firmware::new(), &url, &["check"]).exits(2);
        assert!(!ran.stderr.contains("hush"), "{}", ran.stderr);
    }
}
