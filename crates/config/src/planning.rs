//! Turns the configuration and the suites into a product's plan of tests.

mod machines;
mod priorities;

use std::collections::BTreeMap;

use machines::add_machines_to_inputs;
pub use machines::machines_of;
pub use priorities::priorities;
use testsieve_core::patterns::Patterns;
use testsieve_core::plan::{Plan, PlannedSet, PlannedSuite, PlannedTest};
use testsieve_core::priorities::Priorities;
use testsieve_core::suite::{Inventory, PieceKind, Suite};
use testsieve_core::{Digest, Fields, File, FileList, tags};

use crate::{Config, Granularity, Product, TestSets, Unclaimed};

/// Stands for the tests of a suite that could not be read.
const ALL_TESTS: &str = "*";

/// `ids` are those of the inventory's files; `set_inputs` the files that match a set's `inputs`.
pub fn plan(
    config: &Config,
    product: &Product,
    inventory: &Inventory,
    ids: Vec<String>,
    mut set_inputs: BTreeMap<&str, FileList>,
) -> Plan {
    let listed: Vec<File> =
        inventory.files.iter().zip(ids).map(|(path, id)| File::new(path, id, ())).collect();
    let files = FileList::from(listed);
    let all_sets = TestSets::new(config, inventory);
    let mut sets = Vec::new();
    let mut sets_of_suite = vec![Vec::new(); inventory.suites.len()];
    for (&name, suites) in all_sets.suites.iter().filter(|(name, _)| product.uses_set(name)) {
        for &suite in suites {
            sets_of_suite[suite].push((sets.len() as u32, name));
        }
        let always = all_sets.configured(name).is_some_and(|set| set.always);
        sets.push(PlannedSet {
            name: name.into(),
            always,
            inputs: set_inputs.remove(name).unwrap_or_default(),
            after: all_sets.planned_before(product, name),
        });
    }

    let mut launch = Fields::default();
    launch.text(config.test_root()).text(config.python_path().join("\n"));
    let launch = launch.finish();
    let plan_suite = |(suite, sets): (&Suite, &Vec<(u32, &str)>)| {
        let mut code = Fields::default();
        code.digest(launch).text(&suite.path).digest(suite.settings);
        if suite.generates_tests {
            // The product's tags choose among the tests that the suite makes.
            code.text(product.include.join("\n")).text(product.exclude.join("\n"));
        }
        if suite.doubt.is_some() {
            suite.files.iter().fold(&mut code, |code, it| code.text(&files[*it as usize].id));
        }
        let code = code.finish();
        let tests = plan_tests(config, product, &all_sets, suite, sets, code);
        PlannedSuite {
            path: suite.path.clone(),
            name: suite.name.clone(),
            code,
            files: suite.files.clone(),
            generates_tests: suite.generates_tests,
            doubt: suite.doubt.clone(),
            tests,
        }
    };
    let suites = inventory.suites.iter().zip(&sets_of_suite).map(plan_suite);
    let suites: Vec<_> =
        suites.filter(|suite| suite.tests.iter().any(|test| !test.sets.is_empty())).collect();
    add_machines_to_inputs(config, &mut sets, &suites);
    Plan {
        root: config.test_root().into(),
        max_age: config.max_age.0,
        reuse_skips: config.tests.reuse_skips,
        components: product.components(),
        shadow: config.full_run.shadow,
        full_run_branches: config
            .full_run
            .branches
            .iter()
            .map(|pattern| pattern.as_str().into())
            .collect(),
        priorities: Priorities::default(),
        files,
        // Each test has its own code.
        pieces: Vec::from_iter(
            inventory
                .pieces
                .iter()
                .filter(|piece| PieceKind::of(&piece.name) != PieceKind::Test)
                .cloned(),
        ),
        separate: inventory.separate.clone(),
        metafiles: FileList::default(),
        settings: config.run_settings(),
        built: product.built_patterns().chain(texts(&config.stamp_files)).collect(),
        volatile: texts(&config.tests.volatile).collect(),
        observes_all: config.unclaimed == Unclaimed::Observe,
        sets,
        suites,
    }
}

fn texts(patterns: &Patterns) -> impl Iterator<Item = String> {
    patterns.iter().map(|pattern| pattern.as_str().into())
}

/// `code` is that of their suite.
fn plan_tests(
    config: &Config,
    product: &Product,
    all_sets: &TestSets,
    suite: &Suite,
    sets: &[(u32, &str)],
    code: Digest,
) -> Vec<PlannedTest> {
    let whole = suite.doubt.is_some() || suite.generates_tests;
    if suite.tests.is_empty() && suite.doubt.is_some() {
        let sets = sets.iter().map(|(index, _)| *index).collect();
        return vec![PlannedTest {
            name: ALL_TESTS.into(),
            code,
            sets,
            atomic: false,
            skipped: false,
            whole_image: false,
        }];
    }
    let planned = suite.tests.iter().map(|test| {
        let runs = |name: &str| suite.doubt.is_some() || all_sets.runs(product, name, test);
        let mut own = Fields::default();
        own.digest(code).digest(test.steps);
        // Any `[Tags]` of its own takes the default tags from a test, reserved ones too.
        test.tags.iter().filter(|tag| tags::may_be_reserved(tag)).fold(&mut own, Fields::text);
        PlannedTest {
            name: test.name.clone(),
            code: own.finish(),
            sets: sets.iter().filter(|(_, name)| runs(name)).map(|(index, _)| *index).collect(),
            atomic: !whole
                && (config.tests.granularity == Granularity::Test
                    || tags::has(&test.tags, "testsieve:atomic")),
            skipped: tags::has(&test.tags, "robot:skip"),
            whole_image: tags::has(&test.tags, testsieve_core::function_coverage::WHOLE_IMAGE_TAG),
        }
    });
    planned.collect()
}
