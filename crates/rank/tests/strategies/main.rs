mod budgets;
mod evaluation;
mod rules;
mod scipy;
mod statistics;
mod tracks;

use testsieve_config::Config;
use testsieve_core::history::{Batch, Cause, Observed, PastOutcome};
use testsieve_core::strategy::Strategy;

const HOUR: i64 = 3_600_000_000;

fn strategy(table: &str) -> Strategy {
    Config::parse("", &format!("[products.p]\n[strategies.s]\n{table}")).unwrap().strategies["s"]
        .clone()
}

fn result(test: &str, failed: bool, seconds: f64) -> Observed {
    let outcome = if failed { PastOutcome::Fail } else { PastOutcome::Pass };
    Observed { test: test.into(), outcome, seconds, cause: Cause::Unknown }
}

/// One build an hour.
fn build(number: i64, results: Vec<Observed>) -> Batch {
    Batch { build: number.to_string(), time: number * HOUR, results, ..Batch::default() }
}
