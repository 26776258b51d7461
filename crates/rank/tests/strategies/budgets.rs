use testsieve_core::strategy::Budget;
use testsieve_rank::arrange::{Fate, Group, arrange};
use testsieve_rank::assess::{Assessed, Priority};

use crate::strategy;

pub fn group(seconds: f64) -> Group {
    Assessed { priority: Priority::Usual, worth: 0.1, seconds }.into()
}

#[test]
fn a_budget_holds_until_a_test_is_overdue_and_none_waits_for_ever() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut groups: Vec<Group> =
            (0..random.usize(1..30)).map(|_| group(0.1 + 100.0 * random.f64().powi(3))).collect();
        let (total, percent): (f64, f64) =
            (groups.iter().map(|group| group.seconds).sum(), 60.0 * random.f64());
        let strategy =
            strategy(if random.bool() { "" } else { "only = true\nfirst = [{ new = true }]" });
        for _ in 0..100 {
            let is_any_overdue = groups.iter().any(|group| group.deferrals >= 5);
            let arranged = arrange(&strategy, Some(Budget::Percent(percent)), &groups);
            assert_eq!(arranged.len(), groups.len());
            let running = arranged.iter().filter(|(_, fate)| *fate == Fate::Runs);
            let spent: f64 = running.clone().map(|(at, _)| groups[*at].seconds).sum();
            assert!(
                spent <= total * percent / 100.0 + 1e-6 || (is_any_overdue && running.count() == 1),
                "seed {seed}"
            );
            for (at, fate) in arranged {
                groups[at].deferrals =
                    if fate == Fate::Runs { 0 } else { groups[at].deferrals + 1 };
            }
            assert!(groups.iter().all(|group| group.deferrals < 5 + groups.len()), "seed {seed}");
        }
    }
}

#[test]
fn a_budget_is_filled_with_what_fits_and_defers_no_set_that_always_runs() {
    let groups = [
        Group { worth: 9.0, ..group(50.0) },
        Group { worth: 5.0, ..group(40.0) },
        group(5.0),
        Group { always: true, ..group(30.0) },
    ];
    let arranged = arrange(&strategy(""), "90s".parse().ok(), &groups);
    assert_eq!(
        arranged,
        [(0, Fate::Runs), (1, Fate::OverBudget), (2, Fate::Runs), (3, Fate::Runs)]
    );
    ["25", "101%", "-1%", "NaN%", "soon"]
        .iter()
        .for_each(|text| assert!(text.parse::<Budget>().is_err(), "{text}"));
}
