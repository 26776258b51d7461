//! Compares a Robot output with the plan of its selection: what passed cleanly, and what failed.

use foldhash::HashMap;

use crate::plan::{Plan, PlannedSuite, Unit};
use crate::suite::{Outcome, RobotOutput, SuiteResult, TestResult};
use crate::{Digest, path};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Reconciled {
    /// Indices of the units that passed cleanly.
    pub passed: Vec<usize>,
    /// The [code](PlannedSuite::code_of) of each test that failed, with its suite and its own
    /// index in the output.
    pub failed: Vec<(Digest, usize, usize)>,
    /// The plan's suites that have passes, and are not known to have run whole.
    pub incomplete: Vec<usize>,
    /// For each suite of the output: the plan's suite, and the plan's test for each result.
    pub matches: Vec<Option<(usize, Vec<Option<usize>>)>>,
}

impl Outcome {
    pub fn shows_failure(self) -> bool {
        matches!(self, Self::Fail | Self::PassOnRetry)
    }
}

impl TestResult {
    /// Includes a failure that Robot, or a listener that retries the test, reports as a skip.
    pub fn shows_failure(&self) -> bool {
        const HIDDEN: [&str; 2] = ["Original failure:", "Skipped for Retry"];
        self.outcome.shows_failure()
            || self.outcome == Outcome::Skip && HIDDEN.iter().any(|it| self.message.contains(it))
    }

    /// Whether the test chose to skip. A failure reported as a skip does not count, nor does
    /// `--skip`, which the next run may go without.
    pub fn skipped_itself(&self) -> bool {
        const IMPOSED: [&str; 4] =
            ["Original failure:", "Earlier message:", " skipped using '", " skipped with '--skip'"];
        // Robot gives each skip a message, but a large request is sent without them.
        self.outcome == Outcome::Skip
            && !self.message.is_empty()
            && !IMPOSED.iter().any(|words| self.message.contains(words))
    }
}

pub fn reconcile(plan: &Plan, units: &[Unit], output: &RobotOutput) -> Reconciled {
    let by_path: HashMap<&str, usize> =
        plan.suites.iter().enumerate().map(|(index, suite)| (&*suite.path, index)).collect();
    let by_name: HashMap<&str, usize> =
        plan.suites.iter().enumerate().map(|(index, suite)| (&*suite.name, index)).collect();
    let mut reconciled = Reconciled::default();
    for (suite_at, result) in output.suites.iter().enumerate() {
        // A checkout's own path may end like a suite's, so the name decides among several tails.
        let found: Vec<usize> =
            path::tails(&result.source).filter_map(|tail| by_path.get(tail).copied()).collect();
        let named = by_name
            .get(result.name.as_str())
            .copied()
            .filter(|index| found.contains(index) || result.source.is_empty());
        let Some(index) = named.or(found.first().copied()) else {
            reconciled.matches.push(None);
            continue;
        };
        let suite = &plan.suites[index];
        let matched = match_tests(suite, &result.tests);
        let mut outcomes = vec![None; suite.tests.len()];
        let mut strangers = Vec::new();
        for (test_at, (test, planned)) in result.tests.iter().zip(&matched).enumerate() {
            match planned {
                Some(planned) => outcomes[*planned] = Some(test),
                None => strangers.push(test),
            }
            if test.shows_failure() {
                reconciled.failed.push((suite.code_of(*planned), suite_at, test_at));
            }
        }
        let open_ended =
            suite.generates_tests || suite.doubt.is_some() || result.all_tests.is_some();
        if open_ended && result.all_tests != Some(result.tests.len()) {
            let has_pass = result.tests.iter().any(|test| test.outcome == Outcome::Pass);
            reconciled.incomplete.extend(has_pass.then_some(index));
        } else if !output.dry_run && ran_init_files(plan, suite, result) {
            let clean = |result: &TestResult| {
                result.outcome == Outcome::Pass || (plan.reuse_skips && result.skipped_itself())
            };
            let passed = |&test: &usize| match outcomes[test].map(|result| result.outcome) {
                Some(Outcome::PassMerged) => suite.tests[test].atomic,
                Some(Outcome::Skip) | None if suite.tests[test].skipped => true,
                Some(_) => outcomes[test].is_some_and(clean),
                // Generated tests take the place of their template.
                None => open_ended && suite.tests.len() == 1,
            };
            // A test that the plan does not know means that other code ran than was planned.
            let as_planned = strangers.iter().all(|result| open_ended && clean(result));
            let first = units.partition_point(|unit| unit.suite < index);
            let own =
                units.iter().enumerate().skip(first).take_while(|(_, unit)| unit.suite == index);
            reconciled.passed.extend(
                own.filter(|(_, unit)| as_planned && unit.tests.iter().all(passed))
                    .map(|(at, _)| at),
            );
        }
        reconciled.matches.push(Some((index, matched)));
    }
    // An output may tell of an earlier attempt beside its own.
    let failed: foldhash::HashSet<Digest> =
        reconciled.failed.iter().map(|(code, ..)| *code).collect();
    let matched = reconciled.failed.iter().filter_map(|it| reconciled.matches[it.1].as_ref());
    let failed_suites: foldhash::HashSet<usize> = matched.map(|(suite, _)| *suite).collect();
    let earlier = crate::after::EarlierSuites::of(plan);
    reconciled.passed.retain(|unit| {
        let unit = &units[*unit];
        // After a failed predecessor, the target is not in the state that the tests are meant for.
        !crate::failures::codes(plan, unit).any(|code| failed.contains(&code))
            && !earlier.of_unit(plan, unit).iter().any(|suite| failed_suites.contains(suite))
    });
    reconciled
}

/// Robot skips the init files above the path that it is started on.
fn ran_init_files(plan: &Plan, suite: &PlannedSuite, result: &SuiteResult) -> bool {
    let Some(inside) = path::below(&result.source, &result.run_from) else { return true };
    let depth = |path: &str| path.split('/').filter(|part| !part.is_empty()).count();
    let init_folders = plan
        .files_of(suite)
        .filter(|file| path::stem(&file.path) == "__init__" && path::extension(&file.path) != "py");
    let mut needed =
        init_folders.filter_map(|file| path::below(&suite.path, path::parent(&file.path)));
    needed.all(|needed| depth(needed) <= depth(inside))
}

/// Whether results could still be told apart if the tests ran in another order.
pub fn has_telling_names(suite: &PlannedSuite) -> bool {
    let mut seen = foldhash::HashSet::default();
    suite.tests.iter().all(|test| !is_computed(&test.name) && seen.insert(&test.name))
}

/// For each result, the planned test that it reports on.
fn match_tests(suite: &PlannedSuite, results: &[TestResult]) -> Vec<Option<usize>> {
    let same_order = results.len() == suite.tests.len()
        && suite
            .tests
            .iter()
            .zip(results)
            .all(|(planned, result)| could_be(&planned.name, &result.name));
    if same_order && !suite.generates_tests {
        return (0..results.len()).map(Some).collect();
    }
    // Part of the suite ran. A result counts for a test only if no other test could have given it.
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::default();
    let mut computed = Vec::new();
    for (index, test) in suite.tests.iter().enumerate() {
        if is_computed(&test.name) {
            computed.push(index)
        } else {
            by_name.entry(&test.name).or_default().push(index)
        }
    }
    let candidates = |result: &TestResult| {
        let literal = by_name.get(result.name.as_str()).into_iter().flatten();
        let possible =
            computed.iter().filter(|index| could_be(&suite.tests[**index].name, &result.name));
        let mut all: Vec<usize> = literal.chain(possible).copied().collect();
        all.sort_unstable();
        all
    };
    let mut groups: HashMap<Vec<usize>, Vec<usize>> = HashMap::default();
    for (index, result) in results.iter().enumerate() {
        groups.entry(candidates(result)).or_default().push(index);
    }
    let mut matched = vec![None; results.len()];
    for (mut tests, reported) in groups {
        if tests.len() > reported.len() {
            tests.retain(|test| !suite.tests[*test].sets.is_empty());
        }
        if tests.len() == reported.len() {
            reported.into_iter().zip(tests).for_each(|(result, test)| matched[result] = Some(test));
        }
    }
    matched
}

/// Robot resolves variables and escapes in a test's name before it reports it.
fn is_computed(name: &str) -> bool {
    name.contains('\\') || ["${", "@{", "&{", "%{"].iter().any(|opening| name.contains(opening))
}

fn could_be(planned: &str, reported: &str) -> bool {
    if !is_computed(planned) {
        return planned == reported;
    }
    let head = planned.split(['\\', '$', '@', '&', '%']).next().unwrap_or_default();
    let tail = if planned.contains('\\') {
        ""
    } else {
        planned.rsplit(['}', ']']).next().unwrap_or_default()
    };
    reported.strip_prefix(head).is_some_and(|rest| rest.ends_with(tail))
}
