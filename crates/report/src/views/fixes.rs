//! What costs the most rig time, and what to do about it.

use testsieve_api::{Heat, Report};
use testsieve_history::costs::CostKind;

use super::or_none;
use crate::page::{Cell, Look, Page, Table};

pub fn fixes(report: &Report) -> Page {
    let mut page = Page::new("What to fix next", "fix");
    page.heading("What made tests run, in the last 30 days");
    let costs = report.costs.iter().map(|cost| {
        let (cause, advice) = words(cost.kind);
        vec![cause.into(), Cell::code(&cost.path), Cell::seconds(cost.seconds), advice.into()]
    });
    let costs = Table::new("costs", &["Cause", "File", "Rig time", "What helps"], costs);
    page.add(costs.or_say(
        "No results have come in these days. Record them with `testsieve run` or `testsieve record`.",
    ));

    page.heading("The flakiest tests");
    let flaky = report.flaky.iter().map(|own| {
        let failures = Cell::count(own.runs.matches('F').count());
        vec![
            Cell::test(&own.test, Some(&own.product)),
            or_none(&own.product).into(),
            Cell::from(own.runs.replace('.', "✓").replace('F', "✗")),
            failures,
        ]
    });
    let flaky =
        Table::new("flaky", &["Test", "Product", "Last runs, oldest first", "Failures"], flaky);
    page.add(flaky.or_say("No test has been flaky in its last ten runs. `--retries 1` tells flaky tests from broken ones."));

    page.heading("Failures by changed module");
    if !report.heat.tests.is_empty() {
        page.text(
            "How often each test failed when each module had changed, for the hottest of both.",
        );
    }
    page.add(heat_map(&report.heat).or_say(
        "No test has failed after a known change yet. `testsieve history import` takes in older results.",
    ));
    page
}

fn heat_map(heat: &Heat) -> Table {
    let hottest =
        heat.tests.iter().flat_map(|(_, failures)| failures).copied().max().unwrap_or(0).max(1);
    let cell = |failures: &u32| Cell {
        look: Look::Heat((failures * 4).div_ceil(hottest)),
        ..Cell::count(*failures)
    };
    let rows = heat.tests.iter().map(|(test, failures)| {
        [Cell::test(test, None)].into_iter().chain(failures.iter().map(cell)).collect()
    });
    let heads: Vec<&str> =
        ["Test"].into_iter().chain(heat.modules.iter().map(String::as_str)).collect();
    Table { is_matrix: true, ..Table::new("heat", &heads, rows) }
}

fn words(kind: CostKind) -> (&'static str, &'static str) {
    match kind {
        CostKind::Unclaimed => (
            "An unclaimed file",
            "It runs everything. List it under ignore, or under the inputs of what uses it.",
        ),
        CostKind::Stamp => (
            "A stamp",
            "The image changed though no source did. testsieve doctor finds what to mask.",
        ),
        CostKind::Header => {
            ("A header", "Split it, so that fewer products and functions use what changes.")
        }
        CostKind::Source => {
            ("A source", "Nothing, if the tests execute it. Function coverage spares the others.")
        }
        CostKind::Build => (
            "Flags, toolchain or variables",
            "Pin them, if they change without anyone meaning them to.",
        ),
        CostKind::TestCode => {
            ("Test code", "Keep what changes often out of shared setups and libraries.")
        }
        CostKind::Fallback => (
            "The sidecar was out of reach",
            "Everything ran. Look at its log and its health check.",
        ),
        CostKind::UnknownBuild => (
            "An unknown build",
            "Build with testsieve build, and give its record to the selection.",
        ),
        CostKind::UnreadableSuite => {
            ("A suite that cannot be read", "It always runs. testsieve explain says why.")
        }
        CostKind::FullRun => {
            ("Full runs", "Nothing: they check the skips. Once a night is enough.")
        }
        CostKind::Always => ("Sets that always run", "Keep them short."),
        CostKind::Expired => {
            ("Passes older than max-age", "Raise max-age, or renew them at night.")
        }
        CostKind::Failed => ("Tests that failed before", "They run until they pass. Mend them."),
        CostKind::NeverPassed => {
            ("Tests with no pass yet", "Nothing, unless they fail or skip themselves every time.")
        }
        CostKind::SetUp => (
            "Steps, suite setups and starts of Robot",
            "Flash only what has changed, and join suites that share a slow setup.",
        ),
        CostKind::Withdrawn => (
            "Passes that do not count",
            "They were revoked, not trusted, or made with another Robot.",
        ),
    }
}
