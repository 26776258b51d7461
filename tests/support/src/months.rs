//! Generated history: commits to six modules of three products, tested through the real service.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use fastrand::Rng;
use testsieve_api::{
    Backend, BuildRequest, FunctionCoverageRequest, Output, Provenance, RecordRequest,
    SelectRequest, StepTime,
};
use testsieve_core::baseline::Baseline;
use testsieve_core::build::{BuildFacts, BuildRecord, Fingerprint, Seen, Use, WatchLevel};
use testsieve_core::checkout::Checkout;
use testsieve_core::classify::OtherFile;
use testsieve_core::commit::Commit;
use testsieve_core::execution::FixedBitSet;
use testsieve_core::function_coverage::{Footprint, Measurements, Parts};
use testsieve_core::image_parts::{ImageParts, Kind, Part};
use testsieve_core::plan::{Plan, PlannedSet, PlannedSuite, PlannedTest};
use testsieve_core::selection::Selection;
use testsieve_core::time::{self, DAY, Micros};
use testsieve_core::{Digest, Documents, File};
use testsieve_history::overview::Leniency;
use testsieve_service::{Caller, Service, Session, Store};

const HOUR: Micros = DAY / 24;
/// Everything runs at first, which gives `/compare` its "before".
const DAYS_IN_SHADOW: i64 = 14;
const FLAKY: &str = "Joins After A Lost Beacon";
const QUARANTINED: &str = "Roams Between Two Gateways";

/// Each has one source, one test set and one suite.
struct Module {
    name: &'static str,
    function: &'static str,
    subjects: [&'static str; 3],
    tests: &'static [&'static str],
    failure: &'static str,
}

const MODULES: [Module; 6] = [
    Module {
        name: "Boot",
        function: "clocks_start",
        subjects: ["Start the clocks sooner", "Log the reset cause", "Shorten the self-test"],
        tests: &["Shows The Banner", "Survives A Brown-Out", "Starts Within Two Seconds"],
        failure: "No banner within 2 seconds",
    },
    Module {
        name: "Power",
        function: "sleep_enter",
        subjects: ["Sleep between samples", "Gate the ADC's clock", "Warn of a low battery once"],
        tests: &["Sleeps When Idle", "Wakes On The Button", "Reports A Low Battery"],
        failure: "The current in sleep is 412 µA, and the limit is 40 µA",
    },
    Module {
        name: "Radio",
        function: "join_retry",
        subjects: ["Back off when a join fails", "Hop over busy channels", "Trim the preamble"],
        tests: &["Joins A Network", "Resends A Lost Frame", FLAKY, QUARANTINED],
        failure: "'joining' != 'joined'",
    },
    Module {
        name: "Shell",
        function: "line_parse",
        subjects: ["Accept quoted arguments", "Add a command for the uptime", "Echo backspaces"],
        tests: &["Lists Its Commands", "Refuses A Long Line"],
        failure: "'error 7' does not contain 'ok'",
    },
    Module {
        name: "Storage",
        function: "journal_append",
        subjects: ["Level the journal's wear", "Check each record's CRC", "Batch small writes"],
        tests: &["Keeps Settings Over A Reset", "Wraps A Full Journal", "Skips A Torn Record"],
        failure: "Expected 128 records after the reset, and found 127",
    },
    Module {
        name: "Update",
        function: "slot_swap",
        subjects: ["Resume a cut download", "Verify before the swap", "Keep the old slot longer"],
        tests: &["Installs A Signed Image", "Rolls Back A Bad Image", "Resumes After A Power Cut"],
        failure: "The board still runs version 2.3.0 after the update",
    },
];

/// With the modules that each is made of.
const PRODUCTS: [(&str, &[usize]); 3] =
    [("gateway", &[0, 2, 3, 4, 5]), ("meter", &[0, 1, 3, 4]), ("sensor", &[0, 1, 2, 5])];

#[derive(Clone, Default)]
struct Tree {
    commit: Commit,
    /// Newest first.
    history: Vec<String>,
    versions: [u32; MODULES.len()],
    flash_script: u32,
    /// The module whose second test fails.
    broken: Option<usize>,
}

struct Lab {
    session: Session,
    clock: Arc<AtomicI64>,
    random: Rng,
    jobs: usize,
}

/// Ends yesterday, with a commit that breaks a test.
pub fn generate(database: &str, days: i64) {
    let first_day = time::micros(std::time::SystemTime::now()) / DAY - days;
    let clock = Arc::new(AtomicI64::new(first_day * DAY));
    let shared = clock.clone();
    let store = Store::open(database).unwrap();
    let service = Arc::new(Service::with_clock(store, move || shared.load(Ordering::SeqCst)));
    let session = service.session(Caller::anonymous());
    let mut lab = Lab { session, clock, random: Rng::with_seed(21), jobs: 0 };
    let mut main = lab.commit_to(&Tree::default(), false);
    for day in 0..days {
        let (midnight, is_last) = ((first_day + day) * DAY, day + 1 == days);
        if (days - day) % 7 == 3 {
            lab.test(&main, "main", midnight + HOUR, true);
        }
        let commits = if (days - day) % 7 < 4 && (days - day) % 7 > 1 { 0 } else { 3 };
        for number in 0..commits - lab.random.i64(0..2) * i64::from(!is_last) {
            let breaks = (is_last && number == 2) || (!is_last && lab.random.u8(..12) == 0);
            let tree = lab.commit_to(&main, breaks);
            let is_topic = !is_last && lab.random.u8(..6) == 0;
            let branch = if is_topic { "feature/low-power" } else { "main" };
            let time = midnight + (8 + 4 * number) * HOUR + lab.random.i64(0..HOUR);
            lab.test(&tree, branch, time, day < DAYS_IN_SHADOW);
            main = if is_topic { main } else { tree };
        }
    }
}

impl Lab {
    fn commit_to(&mut self, parent: &Tree, breaks: bool) -> Tree {
        let (mut tree, random) = (parent.clone(), &mut self.random);
        let mended = tree.broken.take_if(|_| breaks || random.bool());
        let index = mended.unwrap_or(random.usize(..MODULES.len()));
        let module = &MODULES[index];
        let (subject, changes_code) = match random.u8(..10) {
            _ if mended.is_some() && !breaks => (format!("Fix {}", module.function), true),
            0 if !breaks => {
                tree.flash_script += 1;
                ("Retry flashing when the probe is busy".into(), false)
            }
            1 | 2 if !breaks => (format!("Document {}", module.function), false),
            _ => (module.subjects[random.usize(..3)].into(), true),
        };
        tree.versions[index] += u32::from(changes_code);
        tree.broken = if breaks { Some(index) } else { tree.broken };
        let id = format!("{:032x}{:08x}", random.u128(..), random.u32(..));
        tree.commit = Commit::new(&id, &subject, &format!("{} team", module.name));
        tree.history.insert(0, id);
        tree.history.truncate(50);
        tree
    }

    fn test(&mut self, tree: &Tree, branch: &str, time: Micros, all: bool) {
        self.clock.store(time, Ordering::SeqCst);
        for (product, modules) in PRODUCTS {
            let record = build(tree, product, modules, self.clock.load(Ordering::SeqCst));
            let commit = Some(tree.commit.clone());
            let request = BuildRequest { commit: commit.clone(), ..BuildRequest::new(&record) };
            self.session.add_build(&request).unwrap();
            let (baseline, mut documents) = (Baseline::of_build(request.build), request.documents);
            let selection = self.session.select(&SelectRequest {
                product: product.into(),
                branch: Some(branch.into()),
                all,
                commit,
                leniency: Leniency { quarantine: vec![QUARANTINED.into()], repeats: false },
                baseline: Some(baseline.clone()),
                documents: documents.clone(),
                ..SelectRequest::default()
            });
            self.run(&selection.unwrap(), tree);
            let footprints = Some(add_footprints(&record.checkout.plan, &mut documents));
            let question = FunctionCoverageRequest::question(baseline, documents);
            let traced = FunctionCoverageRequest { footprints, ..question };
            self.session.function_coverage(&traced).unwrap();
        }
    }

    fn run(&mut self, selection: &Selection, tree: &Tree) {
        if selection.run.is_empty() {
            return;
        }
        self.jobs += 1;
        let rig = ["bench-1", "bench-2"][self.random.usize(..2)];
        let (mut suites, mut took) = (String::new(), 0.0);
        for (index, module) in MODULES.iter().enumerate() {
            let source = suite_path(module);
            let mut tests = String::new();
            for run in selection.run.iter().filter(|run| *run.source == source) {
                let name = module.tests[run.position];
                let is_unlucky = match name {
                    FLAKY => selection.product == "sensor" && self.random.u8(..5) == 0,
                    QUARANTINED => self.random.u8(..12) == 0,
                    _ => false,
                };
                let (status, message) = match name {
                    _ if tree.broken == Some(index) && run.position == 1 => {
                        ("FAIL", module.failure)
                    }
                    FLAKY if is_unlucky => ("PASS", "[RETRY] PASS on 1. retry."),
                    _ if is_unlucky => ("FAIL", "The second gateway does not answer"),
                    _ => ("PASS", ""),
                };
                let seconds = (4 * name.len() + 20 * index) as f64 * (1.0 + self.random.f64() / 8.);
                took += seconds;
                tests += &format!(
                    r#"<test name="{name}"><status status="{status}" elapsed="{seconds}">{message}</status></test>"#
                );
            }
            if !tests.is_empty() {
                let name = module.name;
                suites += &format!(r#"<suite name="{name}" source="/ci/{source}">{tests}</suite>"#);
            }
        }
        let xml = format!(
            r#"<robot generator="Robot 7.1"><suite name="Tests" source="/ci/tests">{suites}<meta name="testsieve-selection">{}</meta></suite></robot>"#,
            selection.id
        );
        self.clock.fetch_add((took * 1e6) as Micros, Ordering::SeqCst);
        let job_url = format!("https://ci.example/job/firmware/{}/", self.jobs);
        let request = RecordRequest {
            provenance: Provenance {
                product: selection.product.clone(),
                rig: rig.into(),
                job_url,
                selection: None,
            },
            outputs: vec![Output::read("output.xml", 0, xml.as_bytes()).unwrap()],
            steps: Some(StepTime { selection: selection.id.clone(), seconds: 45.0 }),
            ..RecordRequest::default()
        };
        self.session.record(&request).unwrap();
    }
}

fn suite_path(module: &Module) -> String {
    format!("tests/{}.robot", module.name.to_lowercase())
}

fn source_path(module: &Module) -> String {
    format!("src/{0}/{0}.c", module.name.to_lowercase())
}

fn build(tree: &Tree, product: &str, modules: &[usize], built_at: Micros) -> BuildRecord {
    let versions = || modules.iter().map(|index| (&MODULES[*index], tree.versions[*index]));
    let image = Vec::from_iter(versions().flat_map(|(_, version)| version.to_le_bytes()));
    let facts = BuildFacts {
        product: product.into(),
        component: "main".into(),
        commit: Some(tree.commit.id.clone()),
        dirty: false,
        asks_full_run: false,
        built_at,
        fingerprint: Fingerprint::Image(Digest::of(&image)),
        watch_level: WatchLevel::Watched,
        artifacts: Vec::new(),
        outputs: Vec::new(),
        symbol_tables: Default::default(),
        stamps: Vec::new(),
    };
    let used = Use { seen: Seen::Compiler, tracked: true };
    let sources = versions().map(|(module, version)| File::new(source_path(module), version, used));
    let parts = versions().map(|(module, version)| Part {
        source: source_path(module),
        name: module.function.into(),
        kind: Kind::Code,
        digest: Digest::of(&version.to_le_bytes()),
        functions: vec![module.function.into()],
        refers: Vec::new(),
        place: None,
    });
    let flash_script = File::new("rigs/flash.sh", tree.flash_script, OtherFile::Unclaimed);
    BuildRecord {
        facts,
        coverage: Vec::from_iter(sources).into(),
        recipe: Default::default(),
        image_parts: Some(ImageParts { parts: parts.collect(), ..ImageParts::default() }),
        checkout: Checkout {
            inputs: Default::default(),
            other_files: vec![flash_script].into(),
            plan: plan(versions().map(|(module, _)| module).collect()),
            history: tree.history.clone(),
        },
    }
}

fn plan(modules: Vec<&Module>) -> Plan {
    let set = |module: &&Module| PlannedSet {
        name: module.name.to_lowercase(),
        always: false,
        after: Vec::new(),
        inputs: Default::default(),
    };
    let suite = |(set, module): (usize, &&Module)| PlannedSuite {
        path: suite_path(module),
        name: format!("Tests.{}", module.name),
        code: Digest::of(module.name.as_bytes()),
        files: Vec::new(),
        generates_tests: false,
        doubt: None,
        tests: Vec::from_iter(module.tests.iter().map(|name| PlannedTest {
            name: (*name).into(),
            code: Digest::of(name.as_bytes()),
            sets: vec![set as _],
            atomic: false,
            skipped: false,
            whole_image: false,
        })),
    };
    Plan {
        max_age: 14 * DAY,
        components: vec!["main".into()],
        sets: modules.iter().map(set).collect(),
        suites: modules.iter().enumerate().map(suite).collect(),
        ..Plan::default()
    }
}

/// Each suite executes its own module's function, and that of the first module.
fn add_footprints(plan: &Plan, documents: &mut Documents) -> Digest {
    let footprint = |suite: usize| {
        let executed = Parts::from(&FixedBitSet::from_iter([0, suite]));
        Footprint { all: executed.clone(), executed }
    };
    let mut units = Vec::from_iter(plan.units().iter().map(|unit| (unit.key, unit.suite as u32)));
    units.sort_unstable();
    let footprints = (0..plan.suites.len()).map(footprint).collect();
    documents.add(&Measurements { units, footprints })
}
