//! Checks of the suites, the configuration's patterns and a build's record.

use std::collections::BTreeSet;

use testsieve_config::{Config, TestSets};
use testsieve_core::build::{BuildRecord, Fingerprint, WatchLevel};
use testsieve_core::patterns::{Pattern, Patterns};
use testsieve_core::suite::Inventory;
use testsieve_core::tags;

use super::{Finding, some_of};

pub fn suites(config: &Config, inventory: &Inventory) -> Vec<Finding> {
    let sets = TestSets::new(config, inventory);
    let tests: usize = inventory.suites.iter().map(|suite| suite.tests.len()).sum();
    let summary = format!("tests: {tests}, in the sets {}", some_of(sets.suites.keys()));
    let mut findings = Vec::from_iter((tests > 0).then(|| Finding::ok("suites", summary)));
    findings.extend(inventory.suites.iter().filter_map(|suite| {
        let message = format!("{} always runs: {}", suite.path, suite.doubt.as_ref()?);
        let fix = "write it in Robot's plain text format, in UTF-8 and with English headers";
        Some(Finding::warning("suites", message, fix))
    }));

    let mut run = BTreeSet::new();
    for (&set, members) in &sets.suites {
        let users: Vec<_> = config.products.values().filter(|it| it.uses_set(set)).collect();
        let mut is_empty = true;
        for &index in members {
            let suite = &inventory.suites[index];
            is_empty &= !sets.runs_any(&Default::default(), set, suite);
            let tests = suite.tests.iter().enumerate().filter(|(_, test)| {
                users.iter().any(|product| suite.doubt.is_some() || sets.runs(product, set, test))
            });
            run.extend(tests.map(|(test, _)| (index, test)));
        }
        if is_empty {
            let fix = "correct its `paths` and tags, or remove it";
            findings.push(Finding::warning("sets", format!("the set {set} has no tests"), fix));
        }
    }
    let mut never_run = Vec::new();
    for (index, suite) in inventory.suites.iter().enumerate() {
        let left_out = suite.tests.iter().enumerate().filter(|(position, test)| {
            !run.contains(&(index, *position)) && !tags::has(&test.tags, "robot:exclude")
        });
        never_run.extend(left_out.map(|(_, test)| format!("{}.{}", suite.name, test.name)));
    }
    if !never_run.is_empty() {
        let fix = "add their set to a product's `test-sets`, or widen its tags";
        let message = format!("no product runs {}", some_of(never_run));
        findings.push(Finding::warning("sets", message, fix));
    }
    findings
}

/// A misspelt rule claims nothing. Patterns for built files are checked by building.
pub fn idle_patterns(
    config: &Config,
    files: &[&str],
    exists: impl Fn(&Pattern) -> bool,
) -> Vec<Finding> {
    let is_idle = |pattern: &Pattern| {
        let alone = Patterns::from_iter([pattern.clone()]);
        !files.iter().any(|file| alone.matches(file)) && !exists(pattern)
    };
    let of_products =
        config.products.iter().map(|(name, it)| (format!("`inputs` of {name}"), &it.inputs));
    let of_sets = config
        .test_sets
        .iter()
        .map(|(name, it)| (format!("`inputs` of the set {name}"), &it.inputs));
    let of_paths =
        config.test_sets.iter().map(|(name, it)| (format!("`paths` of the set {name}"), &it.paths));
    let of_metafiles = config.metafiles.iter().map(|it| ("[[metafiles]]".to_owned(), &it.path));
    let of_components = (config.components.iter())
        .map(|(name, it)| (format!("`inputs` of the component {name}"), &it.inputs));
    let (mut idle, mut of_machines) = (Vec::new(), Vec::new());
    for (place, patterns) in of_components {
        let unmatched = patterns.iter().filter(|pattern| is_idle(pattern));
        idle.extend(unmatched.map(|pattern| format!("`{}` in {place}", pattern.as_str())));
        of_machines.extend(patterns.iter());
    }
    for (place, patterns) in of_products.chain(of_sets).chain(of_paths).chain(of_metafiles) {
        // Sets hold the patterns of their components too.
        let unmatched = patterns.iter().filter(|it| !of_machines.contains(it) && is_idle(it));
        idle.extend(unmatched.map(|pattern| format!("`{}` in {place}", pattern.as_str())));
    }
    let rules = config.test_code.iter().map(|rule| &rule.path.0);
    let unmatched = rules.filter(|rule| !files.iter().any(|file| rule.is_match(file)));
    idle.extend(unmatched.map(|rule| format!("`{rule}` in [[test-code]]")));
    let fix = "correct or remove it; paths start at the repository root";
    idle.iter()
        .map(|it| Finding::warning("patterns", format!("{it} matches nothing"), fix))
        .collect()
}

/// What a product's last record says of its set-up.
pub fn last_record(record: &BuildRecord) -> Finding {
    let facts = &record.facts;
    let rebuild = format!("run `testsieve build --product {}` from clean", facts.product);
    let warning = |message: &str, fix: &str| Finding::warning("record", message, fix);
    match (&facts.fingerprint, facts.watch_level) {
        (Fingerprint::Unknown(cause), _) => warning(
            &format!("its fingerprint is unknown, so all its tests run: {cause}"),
            &format!("remove the cause, and {rebuild}"),
        ),
        (_, WatchLevel::Watched) => {
            Finding::ok("record", "its last build was watched and has a fingerprint")
        }
        (_, WatchLevel::WatchedInPart) => warning(
            "its last build reused work that was not watched, so every build file counts for it",
            &rebuild,
        ),
        (_, WatchLevel::Depfiles) if !cfg!(target_os = "linux") => {
            Finding::ok("record", "its last build has dependency files and a fingerprint")
        }
        (_, WatchLevel::Depfiles | WatchLevel::Nothing) => warning(
            "its last build was not watched, so scripts and data that it reads stay unclaimed",
            &format!("{rebuild}, on Linux and without --no-watch"),
        ),
    }
}
