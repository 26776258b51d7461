//! What becomes of results, for each answer of the ledger.

use std::path::Path;

use testsieve_api::{Error, Output, Provenance, RecordReply, RecordRequest};
use testsieve_client::results::{Delivery, Parcel};
use testsieve_client::spool::{RESULTS, Spool};
use testsieve_core::Digest;
use testsieve_core::suite::{Outcome, RobotOutput, SuiteResult, TestResult};

fn failure(unattended: bool) -> RecordRequest {
    let test = TestResult {
        name: "Boots".into(),
        outcome: Outcome::Fail,
        seconds: 1.0,
        message: String::new(),
        started: String::new(),
    };
    let suites = vec![SuiteResult { tests: vec![test], ..SuiteResult::default() }];
    let content = RobotOutput { suites, ..RobotOutput::default() };
    let outputs = vec![Output::new("output.xml", Digest::of(b""), 0, content)];
    RecordRequest { provenance: Provenance::default(), outputs, unattended, ..Default::default() }
}

fn spool_in(folder: &Path) -> Spool {
    Spool::new([folder.join("spool")].into_iter())
}

#[test]
fn results_are_forgotten_only_once_they_are_settled() {
    let confirmed: fn() -> Result<RecordReply, Error> = || Ok(RecordReply::default());
    let refused = || Err(Error::Invalid("no such selection".into()));
    let cases = [
        (confirmed, true, 0),
        (refused, false, 0),
        (refused, true, 1),
        (|| Err(Error::Unavailable("down".into())), false, 1),
        (|| Err(Error::Denied("wrong token".into())), false, 1),
    ];
    for (number, (answer, unattended, waiting)) in cases.into_iter().enumerate() {
        for is_kept_first in [false, true] {
            let folder = tempfile::tempdir().unwrap();
            let spool = spool_in(folder.path());
            let parcel = Parcel::new(&spool, None, failure(unattended));
            let delivery = if is_kept_first { parcel.kept() } else { parcel }.deliver(|_| {
                assert_eq!(spool.waiting(RESULTS).len(), usize::from(is_kept_first));
                answer()
            });
            assert_eq!(spool.waiting(RESULTS).len(), waiting, "case {number}");
            assert_eq!(matches!(delivery, Delivery::Kept(..)), waiting == 1, "case {number}");
        }
    }
}

#[test]
fn results_that_cannot_be_kept_either_are_said_to_be_lost() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let spool = spool_in(file.path());
    let parcel = Parcel::new(&spool, None, failure(true)).kept();
    assert!(!parcel.is_kept());
    let delivery = parcel.deliver(|_| Err(Error::Unavailable("down".into())));
    assert!(matches!(delivery, Delivery::Lost(..)));
}
