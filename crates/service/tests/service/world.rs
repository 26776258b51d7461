use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use tempfile::TempDir;
use testsieve_api::{
    Backend, FunctionCoverageRequest, Output, Provenance, RecordRequest, SelectRequest,
};
use testsieve_core::baseline::Baseline;
use testsieve_core::build::{BuildFacts, BuildRecord, Fingerprint, WatchLevel};
use testsieve_core::checkout::Checkout;
use testsieve_core::classify::OtherFile;
use testsieve_core::execution::FixedBitSet;
use testsieve_core::function_coverage::{Footprint, Measurements, Parts};
use testsieve_core::image_parts::{ImageParts, Kind, Part};
use testsieve_core::plan::{Plan, PlannedSet, PlannedSuite, PlannedTest};
use testsieve_core::selection::Selection;
use testsieve_core::suite::Outcome;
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

impl State {
    pub fn with_image(self, image: Option<u8>) -> Self {
        Self { image, ..self }
    }

    /// The version of the function that a suite executes: one bit of the image's.
    pub fn function(self, suite: usize) -> Option<u8> {
        self.image.map(|image| image >> suite & 1)
    }
}

/// Each as its suite and its index there.
pub fn all_tests() -> impl Iterator<Item = (usize, usize)> {
    (0..SUITES).flat_map(|suite| (0..TESTS).map(move |test| (suite, test)))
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
            name: format!("Tests.S{index}"),
            code: Digest::of(&[index as u8, state.suites[index]]),
            files: Vec::new(),
            generates_tests: false,
            doubt: None,
            tests: (0..TESTS)
                .map(|test| PlannedTest {
                    name: format!("T{test}"),
                    code: Digest::of(&[index as u8, state.suites[index], test as u8]),
                    sets: vec![0],
                    atomic: self.atomic,
                    skipped: false,
                    whole_image: false,
                })
                .collect(),
        };
        let sets = vec![PlannedSet {
            name: "all".into(),
            always: false,
            after: Vec::new(),
            inputs: Default::default(),
        }];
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
            watch_level: WatchLevel::Watched,
            artifacts: Vec::new(),
            outputs: Vec::new(),
            symbol_tables: Default::default(),
            stamps: Vec::new(),
        };
        let other_files =
            vec![File::new("flash.sh", state.unclaimed_file, OtherFile::Unclaimed)].into();
        let history = history.iter().map(ToString::to_string).collect();
        let checkout =
            Checkout { inputs: Default::default(), other_files, plan: self.plan(state), history };
        let mut documents = Documents::default();
        let build = BuildRecord {
            image_parts: state.image.map(|_| image_parts(state)),
            facts,
            coverage: Default::default(),
            recipe: Default::default(),
            checkout,
        }
        .to_build(&mut documents);
        let baseline =
            Baseline { environment: state.environment.to_string(), ..Baseline::of_build(build) };
        SelectRequest {
            product: "p".into(),
            baseline: Some(baseline),
            documents,
            ..SelectRequest::default()
        }
    }

    pub fn select(&self, state: State) -> Selection {
        self.session.select(&self.request(state, &[])).unwrap()
    }

    /// Says that each suite executes its own function, and no other.
    pub fn measurement(&self, state: State) {
        let SelectRequest { baseline, mut documents, .. } = self.request(state, &[]);
        let footprint = |suite: usize| {
            let own = Parts::from(&FixedBitSet::from_iter([suite]));
            Footprint { executed: own.clone(), all: own }
        };
        let mut units: Vec<_> =
            self.plan(state).units().iter().map(|unit| (unit.key, unit.suite as u32)).collect();
        units.sort_unstable();
        let measurements = Measurements { units, footprints: (0..SUITES).map(footprint).collect() };
        let footprints = Some(documents.add(&measurements));
        let question = FunctionCoverageRequest::question(baseline.unwrap(), documents);
        self.session
            .function_coverage(&FunctionCoverageRequest { footprints, ..question })
            .unwrap();
    }

    pub fn record(&self, output: Output, rig: &str) {
        let provenance =
            Provenance { product: "p".into(), rig: rig.into(), ..Provenance::default() };
        let outputs = vec![output];
        let request = RecordRequest { provenance, outputs, ..Default::default() };
        self.session.record(&request).unwrap();
    }
}

fn image_parts(state: State) -> ImageParts {
    let part = |suite: usize| Part {
        source: "main.c".into(),
        name: format!("f{suite}"),
        kind: Kind::Code,
        digest: Digest::of(state.function(suite).as_slice()),
        functions: vec![format!("f{suite}")],
        refers: Vec::new(),
        place: None,
    };
    ImageParts { parts: (0..SUITES).map(part).collect(), ..ImageParts::default() }
}
