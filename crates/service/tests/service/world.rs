use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use tempfile::TempDir;
use testsieve_api::{Backend, Output, Provenance, RecordRequest, SelectRequest};
use testsieve_core::build::{BuildFacts, BuildRecord, Fingerprint, Sight};
use testsieve_core::checkout::Checkout;
use testsieve_core::classify::Leftover;
use testsieve_core::frame::Frame;
use testsieve_core::plan::{Plan, PlannedSet, PlannedSuite, PlannedTest};
use testsieve_core::selection::Selection;
use testsieve_core::suite::{Outcome, RobotOutput, SuiteResult, TestResult};
use testsieve_core::{Digest, Documents, File};
use testsieve_service::{Caller, Service, Session, Store};

pub const SUITES: usize = 3;
pub const TESTS: usize = 2;
pub const MAX_AGE: i64 = 1000;

/// Everything that a test's result can depend on, each as a version number.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct State {
    /// `None`: the build failed.
    pub image: Option<u8>,
    pub unclaimed_file: u8,
    pub environment: u8,
    pub suites: [u8; SUITES],
}

/// An outcome for each test, or none where the output lacks it.
pub type Outcomes = [[Option<Outcome>; TESTS]; SUITES];
pub const ALL_PASS: Outcomes = [[Some(Outcome::Pass); TESTS]; SUITES];

pub struct World {
    pub service: Arc<Service>,
    pub session: Session,
    pub atomic: bool,
    clock: Arc<AtomicI64>,
    _folder: TempDir,
}

impl World {
    pub fn new(atomic: bool) -> Self {
        let (folder, clock) = (TempDir::new().unwrap(), Arc::new(AtomicI64::new(1)));
        let store = Store::open(folder.path().join("ledger").to_str().unwrap()).unwrap();
        let shared = clock.clone();
        let service = Arc::new(Service::with_clock(store, move || shared.load(Ordering::SeqCst)));
        Self {
            session: service.session(Caller::anonymous()),
            service,
            atomic,
            clock,
            _folder: folder,
        }
    }

    pub fn wait(&self, time: i64) -> i64 {
        self.clock.fetch_add(time, Ordering::SeqCst) + time
    }

    fn plan(&self, state: State) -> Plan {
        let suite = |index: usize| PlannedSuite {
            path: format!("tests/s{index}.robot"),
            name: format!("S{index}"),
            code: Digest::of(&[index as u8, state.suites[index]]),
            files: Vec::new(),
            parts: Vec::new(),
            generates_tests: false,
            doubt: None,
            tests: (0..TESTS)
                .map(|test| PlannedTest {
                    name: format!("T{test}"),
                    code: Digest::of(&[index as u8, state.suites[index], test as u8]),
                    parts: Vec::new(),
                    sets: vec![0],
                    atomic: self.atomic,
                    skipped: false,
                    whole_image: false,
                })
                .collect(),
        };
        let sets =
            vec![PlannedSet { name: "all".into(), always: false, inputs: Default::default() }];
        Plan {
            max_age: MAX_AGE,
            components: vec!["main".into()],
            sets,
            suites: (0..SUITES).map(suite).collect(),
            ..Plan::default()
        }
    }

    pub fn request(&self, state: State, history: &[&str]) -> SelectRequest {
        let facts = BuildFacts {
            product: "p".into(),
            component: "main".into(),
            commit: history.first().map(ToString::to_string),
            dirty: false,
            asks_full_run: false,
            built_at: self.wait(0),
            fingerprint: state.image.map_or(Fingerprint::Unknown("failed".into()), |image| {
                Fingerprint::Image(Digest::of(&[image]))
            }),
            sight: Sight::Watched,
            artifacts: Vec::new(),
        };
        let leftovers =
            vec![File::new("flash.sh", state.unclaimed_file, Leftover::Unclaimed)].into();
        let history = history.iter().map(ToString::to_string).collect();
        let checkout =
            Checkout { inputs: Default::default(), leftovers, plan: self.plan(state), history };
        let mut documents = Documents::default();
        let build = BuildRecord {
            anatomy: None,
            facts,
            coverage: Default::default(),
            recipe: Default::default(),
            checkout,
        }
        .to_build(&mut documents);
        let frame = Frame { environment: state.environment.to_string(), ..Frame::of_build(build) };
        SelectRequest {
            product: "p".into(),
            frame: Some(frame),
            documents,
            ..SelectRequest::default()
        }
    }

    pub fn select(&self, state: State) -> Selection {
        self.session.select(&self.request(state, &[])).unwrap()
    }

    /// `serial` tells one output file from another.
    pub fn record(
        &self,
        selection: Option<&str>,
        outcomes: Outcomes,
        rig: &str,
        dry_run: bool,
        serial: usize,
    ) {
        let suite = |(index, tests): (usize, &[Option<Outcome>; TESTS])| {
            let test = |(test, outcome): (usize, &Option<Outcome>)| {
                Some(TestResult {
                    name: format!("T{test}"),
                    outcome: (*outcome)?,
                    seconds: 1.0,
                    message: String::new(),
                })
            };
            let source = format!("/agent/tests/s{index}.robot");
            SuiteResult {
                source,
                name: format!("S{index}"),
                run_from: "/agent/tests".into(),
                tests: tests.iter().enumerate().filter_map(test).collect(),
            }
        };
        let suites = outcomes
            .iter()
            .enumerate()
            .map(suite)
            .filter(|suite| !suite.tests.is_empty())
            .collect();
        let content = RobotOutput {
            selections: selection.iter().map(ToString::to_string).collect(),
            dry_run,
            suites,
            ..RobotOutput::default()
        };
        let output = Output {
            name: "output.xml".into(),
            digest: Digest::of(&serial.to_le_bytes()),
            written_at: 0,
            rig_fault: false,
            content,
        };
        let provenance =
            Provenance { product: "p".into(), rig: rig.into(), ..Provenance::default() };
        self.session
            .record(&RecordRequest {
                provenance,
                outputs: vec![output],
                sent_at: 0,
                unattended: false,
            })
            .unwrap();
    }
}
