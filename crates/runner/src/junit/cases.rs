//! One case for each result, and one for each test of the selection that has none.

use std::collections::{BTreeMap, HashMap, HashSet};

use testsieve_core::path;
use testsieve_core::selection::{Proof, Selection};
use testsieve_core::suite::{Outcome, RobotOutput, SuiteResult, TestResult};

use crate::schedule::{Class, State, TestOutcome};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CaseResult {
    Passed,
    Failed,
    NoResult,
    Skipped,
}

pub struct Case {
    pub name: String,
    pub verdict: CaseResult,
    pub seconds: f64,
    pub message: String,
}

/// By the suite's full name.
pub type Suites = BTreeMap<String, Vec<Case>>;

/// Every attempt is listed, so that a later pass hides no failure.
pub fn list(selection: &Selection, outputs: &[RobotOutput]) -> Suites {
    let mut suites = Suites::new();
    for output in outputs {
        for suite in &output.suites {
            let cases = suite.tests.iter().map(|test| of_result(test, output.dry_run));
            suites.entry(suite.name.clone()).or_default().extend(cases);
        }
    }
    let selected = selection.run.iter().map(|test| {
        (
            &test.source,
            &test.test,
            CaseResult::NoResult,
            "selected, but it has no result".to_owned(),
        )
    });
    let deferred = selection.deferred.iter().map(|test| {
        (&test.source, &test.test, CaseResult::Skipped, "deferred, and still owed".to_owned())
    });
    let skipped = selection
        .skip
        .iter()
        .map(|test| (&test.source, &test.test, CaseResult::Skipped, describe(&test.proof)));
    let listed: Vec<_> = selected.chain(deferred).chain(skipped).collect();

    let mut reported = Reported::new(outputs, &listed.iter().map(|test| &**test.0).collect());
    let mut unanswered = listed;
    unanswered.retain(|(source, test, ..)| !reported.take(source, |name| is_named(test, name)));
    // Robot resolves variables in a name, so such a test takes a result that is left over.
    unanswered.retain(|(source, test, ..)| {
        !(test.contains(['{', '\\']) && reported.take(source, |_| true))
    });
    for (source, test, verdict, message) in unanswered {
        let (suite, name) = split_name(test, source);
        let case = Case { name: name.into(), verdict, seconds: 0.0, message };
        suites.entry(suite.into()).or_default().push(case);
    }
    suites
}

fn of_result(test: &TestResult, dry_run: bool) -> Case {
    let (verdict, message) = match test.outcome {
        Outcome::Fail => (CaseResult::Failed, test.message.as_str()),
        Outcome::NotRun => (CaseResult::NoResult, "the run was stopped before this test"),
        Outcome::Skip => (CaseResult::Skipped, test.message.as_str()),
        _ if dry_run => (CaseResult::Skipped, "only a dry run"),
        Outcome::PassOnRetry => (CaseResult::Passed, "passed on retry, after a failure"),
        Outcome::Pass | Outcome::PassMerged => (CaseResult::Passed, ""),
    };
    Case { name: test.name.clone(), verdict, seconds: test.seconds, message: message.into() }
}

pub fn of_outcome(test: &TestOutcome) -> Case {
    let verdict = match test.state {
        State::Passed => CaseResult::Passed,
        State::Failed => CaseResult::Failed,
        State::Vanished => CaseResult::NoResult,
        State::Quarantined | State::NotRun | State::Skipped => CaseResult::Skipped,
    };
    let owed = (test.state == State::NotRun).then_some("not run, and still owed");
    let told =
        test.last_failure().or(test.attempts.last()).map(|tried| tried.result.message.as_str());
    let parts = [owed, Some(&test.note), test.class.map(Class::phrase), told].into_iter().flatten();
    Case {
        name: test.test.get(test.suite.len() + 1..).unwrap_or_default().into(),
        verdict,
        seconds: test.attempts.last().map_or(0.0, |tried| tried.result.seconds),
        message: parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "),
    }
}

fn describe(proof: &Proof) -> String {
    let details = [
        ("revision", proof.revision.as_deref().unwrap_or_default()),
        ("rig", &proof.rig),
        ("selection", &proof.selection),
        ("job", &proof.job_url),
    ];
    let known = details.iter().filter(|(_, value)| !value.is_empty());
    let details: String = known.map(|(label, value)| format!(", {label} {value}")).collect();
    let subject = match (proof.superseded, proof.by_coverage) {
        (true, _) => "a later revision passed",
        (_, true) => "executes nothing that changed since it passed",
        _ => "passed",
    };
    format!("{subject} at {}{details}", proof.passed_at)
}

/// The names of the results that no test of the selection has taken yet, by suite file.
struct Reported<'a>(HashMap<&'a str, Vec<&'a str>>);

impl<'a> Reported<'a> {
    fn new(outputs: &'a [RobotOutput], sources: &HashSet<&str>) -> Self {
        let source_of =
            |suite: &'a SuiteResult| path::tails(&suite.source).find(|tail| sources.contains(tail));
        let mut names: HashMap<&str, Vec<&str>> = HashMap::new();
        for suite in outputs.iter().flat_map(|output| &output.suites) {
            let Some(source) = source_of(suite) else { continue };
            let known = names.entry(source).or_default();
            // A second attempt at one test must not stand in for another test.
            let earlier: HashSet<&str> = known.iter().copied().collect();
            let all = suite.tests.iter().map(|test| test.name.as_str());
            known.extend(all.filter(|name| !earlier.contains(name)));
        }
        Self(names)
    }

    fn take(&mut self, source: &str, fits: impl Fn(&str) -> bool) -> bool {
        let Some(names) = self.0.get_mut(source) else { return false };
        names.iter().position(|name| fits(name)).map(|index| names.remove(index)).is_some()
    }
}

fn is_named(full_name: &str, name: &str) -> bool {
    full_name.strip_suffix(name).is_some_and(|suite| suite.ends_with('.'))
}

/// Both halves may hold dots, so the suite's half is the one that spells the file's path.
fn split_name<'a>(full_name: &'a str, source: &'a str) -> (&'a str, &'a str) {
    let letters = |text: &str| text.to_lowercase().replace(['_', ' '], "");
    let file = source.rsplit_once('.').map_or(source, |(file, _)| file);
    let parts = file.split('/').map(|part| part.split_once("__").map_or(part, |(_, name)| name));
    let spelled = letters(&parts.collect::<Vec<_>>().join("."));
    let mut dots = full_name.rmatch_indices('.').map(|(dot, _)| dot);
    dots.find(|dot| spelled.ends_with(&letters(&full_name[..*dot])))
        .or(full_name.rfind('.'))
        .map_or((source, full_name), |dot| (&full_name[..dot], &full_name[dot + 1..]))
}
