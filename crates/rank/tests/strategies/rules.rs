use std::collections::{BTreeMap, BTreeSet};

use testsieve_core::history::{Batch, Cause};
use testsieve_core::strategy::Strategy;
use testsieve_rank::arrange::{Fate, Group, arrange};
use testsieve_rank::assess::{Candidate, Context, assess};
use testsieve_rank::habits::Habits;
use testsieve_rank::predict::Estimate;
use testsieve_rank::track::{Occasion, Track};

use crate::{HOUR, build, result, strategy};

const TESTS: [&str; 6] = ["steady", "lately", "long ago", "idle", "new", "edited"];

/// The tests that run at hour 100, in their order.
fn order(strategy: &Strategy) -> Vec<&'static str> {
    let history = [
        Batch {
            changes: vec!["radio/a.c".into()],
            ..build(1, vec![result("long ago", true, 1.0), result("idle", false, 1.0)])
        },
        Batch {
            changes: vec!["power/a.c".into()],
            ..build(
                98,
                vec![
                    result("lately", true, 1.0),
                    result("long ago", false, 1.0),
                    result("gone", true, 1.0),
                ],
            )
        },
        build(
            99,
            vec![
                result("steady", false, 1.0),
                result("lately", false, 1.0),
                result("long ago", false, 1.0),
            ],
        ),
        Batch { environment: "cold".into(), ..build(99, vec![result("edited", false, 1.0)]) },
    ];
    let (mut tracks, mut habits) = (BTreeMap::<&str, Track>::new(), Habits::default());
    for batch in &history {
        habits.observe(std::slice::from_ref(batch));
        batch
            .results
            .iter()
            .for_each(|own| tracks.entry(&own.test).or_default().add(Occasion::of(batch, 0), own));
    }
    let tags = [vec!["Smoke".to_owned(), "REQ-1".into()], vec!["REQ-12".into()]];
    let candidate = |(index, name): (usize, &'static str)| Candidate {
        name,
        own_name: name,
        tags: tags.get(index).map_or(&[], Vec::as_slice),
        cause: if name == "edited" { Cause::TestChanged } else { Cause::Unknown },
        track: tracks.get(name),
        estimate: Estimate { chance: 0.1, seconds: 60.0 - 10.0 * index as f64 },
    };
    let context = Context {
        now: 100 * HOUR,
        environment: "",
        changes: &["radio/b.c".into()],
        requirements: &BTreeSet::from(["req-12"]),
        habits: &habits,
        recommender: None,
    };
    let assessed = assess(
        strategy,
        &context,
        &TESTS.into_iter().enumerate().map(candidate).collect::<Vec<_>>(),
    );
    let arranged =
        arrange(strategy, None, &assessed.into_iter().map(Group::from).collect::<Vec<_>>());
    arranged.into_iter().filter(|(_, fate)| *fate == Fate::Runs).map(|(at, _)| TESTS[at]).collect()
}

#[test]
fn each_rule_matches_its_tests() {
    let cases: [(&str, &[&str]); 14] = [
        ("tests = ['L*']", &["lately", "long ago"]),
        ("tags = ['smoke']", &["steady"]),
        ("new = true", &["new"]),
        ("changed = true", &["new", "edited"]),
        ("failed-in-last = 2", &["lately"]),
        ("failed-in-last = 3", &["lately", "long ago"]),
        ("failed-within = '2h'", &["lately"]),
        ("not-run-for = '1d'", &["idle", "new"]),
        ("not-run-here-for = '1d'", &["idle", "new", "edited"]),
        ("requirement = 'REQ-*'", &["lately"]),
        ("cheaper-than = '25s'", &["new", "edited"]),
        ("fails-alone = 0.5", &["long ago"]),
        ("fails-with-changes = 0.01", &["long ago"]),
        ("not-run-for = '1d', new = false", &["idle"]),
    ];
    for (rule, expected) in cases {
        assert_eq!(
            order(&strategy(&format!("only = true\norder = 'file-order'\nfirst = [{{ {rule} }}]"))),
            expected,
            "{rule}"
        );
    }
}

#[test]
fn elbaums_listings() {
    let named = |name| Strategy::named(name, &BTreeMap::new()).unwrap();
    assert_eq!(order(&named("elbaum")), ["lately", "idle", "new"]);
    assert_eq!(
        order(&named("elbaum-order")),
        ["lately", "idle", "new", "steady", "long ago", "edited"]
    );
    let windowed = Strategy { window: 3.try_into().ok(), ..named("elbaum-order") };
    assert_eq!(order(&windowed), ["lately", "steady", "long ago", "idle", "new", "edited"]);
}

#[test]
fn rules_come_before_the_order() {
    let own =
        strategy("order = 'cheapest'\nfirst = [{ tags = ['smoke'] }]\nlast = [{ new = true }]");
    assert_eq!(order(&own), ["steady", "edited", "idle", "long ago", "lately", "new"]);
}

#[test]
fn yoo_covers_each_change_before_it_repeats_one() {
    let group = |covers: &[u32], worth, seconds| Group {
        covers: covers.into(),
        worth,
        ..crate::budgets::group(seconds)
    };
    // The thesis's figure 9: T1 covers no affected module, T2 three of the four, and T3 two.
    let groups = [
        group(&[], 0.0, 1.0),
        group(&[1, 3, 4], 0.0, 1.0),
        group(&[3, 5], 0.0, 1.0),
        group(&[1, 3, 4], 0.0, 1.1),
        group(&[], 0.1, 1.0),
    ];
    let arranged = arrange(&strategy("order = 'yoo'"), None, &groups);
    assert_eq!(arranged.into_iter().map(|(at, _)| at).collect::<Vec<_>>(), [1, 2, 4, 0, 3]);
}
