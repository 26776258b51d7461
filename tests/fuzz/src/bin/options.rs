//! Periods, days, budgets, tag patterns, Robot's options and its argument files.
#![no_main]

use testsieve_core::strategy::Budget;
use testsieve_core::tags;
use testsieve_core::time::{Days, Period};
use testsieve_runner::schedule::RobotOptions;

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    if let Ok(period) = first.parse::<Period>() {
        assert_eq!(String::from(period).parse(), Ok(period));
    }
    if let Ok(days) = first.parse::<Days>() {
        assert_eq!(days.to_string().parse(), Ok(days));
    }
    if let Ok(budget) = first.parse::<Budget>() {
        assert_eq!(String::from(budget).parse(), Ok(budget));
    }
    let own = Vec::from_iter(rest.lines().take(3).map(|tag| tag.chars().take(40).collect()));
    let pattern = [first.to_owned()];
    assert_ne!(tags::chosen(&own, &pattern, &[]), tags::chosen(&own, &[], &pattern));
    let _ = RobotOptions::sort(first, [], |name| (name == "a").then(|| rest.into()));
}
