//! The store's queries and retention, through the service and with a clock that the tests set.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use testsieve_api::*;
use testsieve_core::build::Seen;
use testsieve_core::selection::Selection;
use testsieve_core::time::{self, Micros};
use testsieve_service::{Caller, Durability, Service, Session, Store};

use crate::firmware::*;

crate::on_both_databases!(
    passes_failures_escapes_and_revocations,
    builds_claims_and_later_baselines,
    a_failure_of_no_known_product_counts_for_all,
    a_failure_counts_though_its_clock_lags,
    odd_texts_do_not_lose_a_failure,
    a_write_that_fails_leaves_nothing,
    pruning_keeps_what_is_in_use,
    pruning_revives_no_failed_pass,
    pruning_takes_all_builds_of_a_revision_or_none,
);

const MINUTE: Micros = 60_000_000;
const DAY: Micros = 24 * 60 * MINUTE;

struct Ledger {
    firmware: Firmware,
    service: Arc<Service>,
    session: Session,
    clock: Arc<AtomicI64>,
}

impl Ledger {
    /// With a build of `gateway`.
    fn new(database: &str) -> Self {
        let clock = Arc::new(AtomicI64::new(time::micros(std::time::SystemTime::now())));
        let ticking = clock.clone();
        let now = move || ticking.fetch_add(1, Ordering::Relaxed);
        let service = Arc::new(Service::with_clock(Store::open(database).unwrap(), now));
        let session = service.session(Caller::anonymous());
        let ledger = Self { firmware: Firmware::new(), service, session, clock };
        ledger.build();
        ledger
    }

    fn wait(&self, time: Micros) {
        self.clock.fetch_add(time, Ordering::Relaxed);
    }

    fn build(&self) -> BuildRequest {
        let record = testsieve_wrapper::xml::read(self.firmware.record("gateway").as_bytes());
        let request = BuildRequest::new(&record.unwrap());
        self.session.add_build(&request).unwrap();
        request
    }

    fn change_firmware(&mut self) {
        self.firmware.project.append("main.c", "int more;\n");
        self.firmware.revision = self.firmware.project.commit("Change");
        self.build();
    }

    fn select_with(&self, terms: SelectRequest) -> Selection {
        let revision = terms.revision.clone().or(Some(self.firmware.revision.clone()));
        self.session
            .select(&SelectRequest { product: "gateway".into(), revision, ..terms })
            .unwrap()
    }

    fn select(&self) -> Selection {
        self.select_with(SelectRequest::default())
    }

    /// However old the passes are.
    fn owed_at_any_age(&self) -> Vec<String> {
        let max_age = Some(time::Period(1000 * DAY));
        self.select_with(SelectRequest { max_age, preview: true, ..Default::default() }).test_sets
    }

    fn enter_as(&self, provenance: Provenance, xml: &str) -> Recorded {
        let outputs = vec![Output::read("output.xml", 0, xml.as_bytes()).unwrap()];
        let request = RecordRequest { provenance, outputs, unattended: true, ..Default::default() };
        self.session.record(&request).unwrap().outputs.remove(0)
    }

    fn enter(&self, xml: &str) -> Recorded {
        self.enter_as(Provenance::default(), xml)
    }

    fn revoke(&self, rig: &str) -> RevokeReply {
        let request =
            RevokeRequest { rig: rig.into(), since: "1h".into(), reason: "broken".into() };
        self.session.revoke(&request).unwrap()
    }

    /// Returns the number of results that are left.
    fn prune(&self, keep: Micros) -> i64 {
        self.service.prune(time::Period(keep)).unwrap();
        assert_eq!(self.service.store().read(|ledger| ledger.check()).unwrap(), NONE);
        self.service.store().read(|ledger| ledger.count_results()).unwrap()
    }
}

fn passes_failures_escapes_and_revocations(database: &str) {
    let ledger = Ledger::new(database);
    let passed = output(&ledger.select().id, PASS);
    assert_eq!(ledger.enter(&passed).clean, 2);
    // The first to send it knew no rig.
    assert!(
        ledger.enter_as(Provenance { rig: "a".into(), ..Default::default() }, &passed).duplicate
    );
    let relying = ledger.select();
    assert_eq!(relying.test_sets, NONE);
    assert_eq!(
        ledger
            .select_with(SelectRequest { environment: "lab".into(), ..Default::default() })
            .test_sets,
        BOTH
    );

    let revoked = ledger.revoke("a");
    assert_eq!((revoked.outputs, revoked.selections.len()), (1, 1));
    assert_eq!(revoked.selections[0].id, relying.id);
    let again = ledger.select();
    assert_eq!(again.test_sets, BOTH);
    ledger.enter(&output(&again.id, PASS));

    let nightly = ledger.select_with(SelectRequest { all: true, ..Default::default() });
    assert_eq!(ledger.enter(&output(&nightly.id, RADIO_FAILS)).escapes, ["Tests.Radio.Works"]);
    ledger.enter(&output(&nightly.id, PASS));
    assert_eq!(ledger.select().test_sets, ["radio"]);
    let report = ledger.session.report(&Default::default()).unwrap();
    let savings = Savings {
        seconds_spent: report.products[0].seconds_spent,
        product: "gateway".into(),
        selections: 6,
        // The nightly's retry adds nothing.
        tests_run: 6,
        tests_skipped: 2,
        tests_skippable: 2,
        seconds_saved: 3600.0,
    };
    assert_eq!(report.products, [savings]);
    assert_eq!(report.escapes[0].selection, nightly.id);
}

fn builds_claims_and_later_baselines(database: &str) {
    let mut ledger = Ledger::new(database);
    let first = ledger.firmware.revision.clone();
    ledger.change_firmware();
    ledger.enter(&output(&ledger.select().id, PASS));
    let of_first = |skip_superseded| {
        ledger.select_with(SelectRequest {
            revision: Some(first.clone()),
            skip_superseded,
            ..Default::default()
        })
    };
    assert_eq!(of_first(false).test_sets, BOTH);
    assert_eq!(of_first(true).test_sets, NONE);
    let request = FileCoverageRequest {
        product: "gateway".into(),
        commits: vec!["0".repeat(40), first.clone()],
        checkouts: false,
    };
    assert_eq!(
        ledger.session.file_coverage(&request).unwrap().builds[0].0.facts.commit,
        Some(first)
    );

    // More than one batch, and an older build arriving late.
    let newer = ledger.build().build;
    let mut older = newer.clone();
    older.facts.built_at -= 1;
    let paths: Vec<String> = (0..450).map(|number| format!("data/{number}")).collect();
    let claims = |id| paths.iter().map(|path| (&**path, id, Seen::Opened)).collect::<Vec<_>>();
    let checked = ledger.service.store().write(Durability::Process, |ledger| {
        ledger.add_claims(&newer, &claims("new"))?;
        ledger.add_claims(&older, &claims("old"))?;
        for path in [&paths[0], &paths[449]] {
            let mut found: Vec<_> = ledger
                .claims_on(path)?
                .into_iter()
                .map(|claim| (claim.id, claim.current))
                .collect();
            found.sort();
            assert_eq!(found, [("new".into(), true), ("old".into(), false)]);
        }
        assert_eq!(ledger.latest_builds("gateway")?, std::slice::from_ref(&newer));
        assert_eq!(ledger.products()?, ["gateway"]);
        assert!(!ledger.has_watched_file(newer.coverage)?);
        ledger.add_watched_file(newer.coverage)?;
        ledger.has_watched_file(newer.coverage)
    });
    assert!(checked.unwrap());

    let tokens =
        ["b", "a", "B"].map(|name| ledger.service.create_token(name, name != "a").unwrap());
    ledger.service.remove_token("b").unwrap();
    let names = ledger.service.tokens().unwrap().into_iter().map(|token| token.name);
    assert_eq!(names.collect::<Vec<_>>(), ["B", "a"]);
    let writes = tokens.map(|token| {
        ledger.service.authenticate(Some(&token), None, true).unwrap().map(|caller| caller.writes)
    });
    assert_eq!(writes, [None, Some(false), Some(true)]);
}

fn a_failure_of_no_known_product_counts_for_all(database: &str) {
    let ledger = Ledger::new(database);
    let of_sensor = || Provenance { product: "sensor".into(), ..Default::default() };
    ledger.enter(&output(&ledger.select().id, PASS));
    ledger.enter_as(of_sensor(), &output("", RADIO_FAILS));
    assert_eq!(ledger.select().test_sets, NONE);
    ledger.enter(&output("unknown", RADIO_FAILS));
    assert_eq!(ledger.select().test_sets, ["radio"]);
    ledger.enter_as(of_sensor(), &output(&ledger.select().id, ["FAIL", "PASS"]));
    assert_eq!(ledger.select().test_sets, BOTH);
}

fn a_failure_counts_though_its_clock_lags(database: &str) {
    let ledger = Ledger::new(database);
    let selection = ledger.select().id;
    ledger.enter(&output(&selection, PASS));
    ledger.wait(-5 * MINUTE);
    ledger.enter(&output(&selection, RADIO_FAILS));
    ledger.wait(10 * MINUTE);
    assert_eq!(ledger.select().test_sets, ["radio"]);
}

fn odd_texts_do_not_lose_a_failure(database: &str) {
    let ledger = Ledger::new(database);
    let mut random = fastrand::Rng::with_seed(3);
    let long: String = (0..5000).map(|_| random.char('α'..='ω')).collect();
    ledger.enter(&output(&ledger.select().id, PASS));
    let provenance = Provenance { rig: "nul\0 '$1".into(), ..Default::default() };
    let renamed = output(&ledger.select().id, RADIO_FAILS).replace("Works", &long);
    assert_eq!(ledger.enter_as(provenance, &renamed).escapes.len(), 1);
    ledger.enter(&output("", ["FAIL", "PASS"]).replace("agent", &long));
    assert_eq!(ledger.select().test_sets, BOTH);
}

fn a_write_that_fails_leaves_nothing(database: &str) {
    let (store, stamp) = (Store::open(database).unwrap(), testsieve_core::Digest::of(b""));
    let failed: anyhow::Result<()> = store.write(Durability::Machine, |ledger| {
        ledger.add_watched_file(stamp)?;
        anyhow::bail!("half way")
    });
    assert!(failed.is_err());
    assert!(!store.write(Durability::Machine, |ledger| ledger.has_watched_file(stamp)).unwrap());
}

fn pruning_keeps_what_is_in_use(database: &str) {
    let mut ledger = Ledger::new(database);
    ledger.enter(&output(&ledger.select().id, RADIO_FAILS));
    ledger.wait(20 * DAY);
    ledger.change_firmware();
    ledger.enter(&output(&ledger.select().id, PASS));
    ledger.enter(&output("", PASS));
    ledger.wait(6 * DAY);
    // Younger than `max-age`, though older than what is to be kept.
    assert_eq!(ledger.prune(0), 4);
    let relying = ledger.select();
    assert_eq!(relying.test_sets, NONE);
    // Expired, but the proof of a selection that is kept.
    ledger.wait(2 * DAY);
    ledger.build();
    assert_eq!(ledger.prune(0), 4);
    assert_eq!(ledger.owed_at_any_age(), NONE);
    ledger.wait(30 * DAY);
    assert_eq!(ledger.prune(90 * DAY), 4);
    assert_eq!(ledger.prune(DAY), 2);
    ledger.build();
    assert_eq!(ledger.owed_at_any_age(), BOTH);
}

fn pruning_revives_no_failed_pass(database: &str) {
    let ledger = Ledger::new(database);
    let selection = ledger.select().id;
    // The newest output is never deleted, so its selection can still be answered.
    ledger.enter(&output("", ["FAIL", "PASS"]));
    ledger.enter(&output(&selection, RADIO_FAILS));
    ledger.wait(30 * DAY);
    ledger.build();
    assert_eq!(ledger.prune(DAY), 2);
    assert_eq!(ledger.enter(&output(&selection, PASS)).clean, 2);
    assert_eq!(ledger.owed_at_any_age(), BOTH);
    ledger.prune(DAY);
    assert_eq!(ledger.owed_at_any_age(), BOTH);
}

fn pruning_takes_all_builds_of_a_revision_or_none(database: &str) {
    let mut ledger = Ledger::new(database);
    ledger.wait(30 * DAY);
    let first = ledger.firmware.revision.clone();
    ledger.firmware.project = ledger.firmware.project.with_env("FLAVOUR", "debug");
    ledger.build();
    ledger.firmware.revision = ledger.firmware.project.commit("Change nothing");
    ledger.build();
    ledger.enter(&output(&ledger.select().id, PASS));
    ledger.prune(DAY);
    assert_eq!(ledger.select().test_sets, NONE);
    assert_eq!(
        ledger.select_with(SelectRequest { revision: Some(first), ..Default::default() }).test_sets,
        BOTH
    );
}
