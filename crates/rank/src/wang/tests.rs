use testsieve_core::history::{Batch, Cause, Observed, PastOutcome};

use super::heat::{MOST_CELLS, MOST_MODULES};
use super::measures::Confusion;
use super::*;

fn batch(build: usize, changes: &[String], results: &[(&str, PastOutcome)]) -> Batch {
    let result = |(test, outcome): &(&str, PastOutcome)| Observed {
        test: test.to_string(),
        outcome: *outcome,
        seconds: 1.0,
        cause: Cause::Unknown,
    };
    Batch {
        build: build.to_string(),
        changes: changes.into(),
        results: results.iter().map(result).collect(),
        ..Batch::default()
    }
}

fn fails_if(condition: bool) -> PastOutcome {
    if condition { PastOutcome::Fail } else { PastOutcome::Pass }
}

fn file(module: usize) -> String {
    format!("src/m{module}/file.c")
}

#[test]
fn a_module_is_a_folder_or_a_name_as_given() {
    for (change, module) in [
        ("drivers/uart.c", "drivers"),
        ("src/drivers/uart/stm32/dma.c#start", "src/drivers/uart"),
        ("main.c#main", "main.c"),
        ("C#/tool.cs", "C#"),
        ("power", "power"),
        ("a/b/c/d/", "a/b/c/d"),
    ] {
        assert_eq!(module_of(change), module);
    }
}

/// The counts are those of figure 3.1 in Wang's thesis.
#[test]
fn the_heat_map_recommends_as_the_paper_does() {
    let figure = [
        [0, 0, 1, 3, 0, 0, 2, 1, 0, 3],
        [0, 0, 0, 0, 1, 0, 0, 0, 0, 1],
        [1, 0, 0, 0, 0, 0, 6, 2, 1, 1],
        [1, 0, 2, 1, 0, 0, 6, 4, 1, 0],
        [0, 1, 0, 4, 0, 0, 1, 0, 2, 4],
        [1, 0, 0, 0, 0, 0, 1, 7, 2, 3],
        [0, 1, 0, 0, 0, 0, 3, 1, 0, 4],
        [1, 0, 0, 0, 0, 0, 8, 5, 1, 1],
        [0, 0, 0, 0, 0, 0, 10, 7, 3, 1],
        [1, 0, 0, 0, 0, 0, 3, 7, 3, 3],
    ];
    let tests: Vec<String> = (1..=10).map(|test| test.to_string()).collect();
    let (mut history, mut map) = (Vec::new(), HeatMap::default());
    for (module, row) in (1..).zip(figure) {
        for round in 0..10 {
            let results =
                tests.iter().zip(row).map(|(test, count)| (&**test, fails_if(round < count)));
            history.push(batch(history.len(), &[file(module)], &results.collect::<Vec<_>>()));
            map.observe(&history[history.len() - 1..]);
        }
    }
    let first_three = |report: &Report| [0, 1, 2].map(|place| report.tests[place].test.clone());
    assert_eq!(first_three(&Report::of(&history, &[])), ["7", "8", "10"]);
    let changes = [1, 5, 7].map(file);
    let report = Report::of(&history, &changes);
    assert_eq!(first_three(&report), ["10", "4", "7"]);
    let column = |name: &String| report.tests.iter().find(|test| test.test == *name).unwrap();
    let sums = |sum: fn(&TestReport) -> u64| Vec::from_iter(tests.iter().map(column).map(sum));
    assert_eq!(sums(|test| test.sum), [5, 2, 3, 8, 1, 0, 40, 34, 13, 21]);
    assert_eq!(sums(|test| test.changed_sum), [0, 2, 1, 7, 0, 0, 6, 2, 2, 11]);
    assert_eq!(map.heat("10", &changes), 11.0 / 30.0);
    assert!(tests.iter().all(|test| map.heat(test, &changes) == map.question(&changes).heat(test)));
    assert_eq!(map.heat("10", &[file(99)]), 0.0);
}

#[test]
fn the_heat_map_stays_bounded_and_keeps_what_is_hot() {
    let mut map = HeatMap::default();
    for build in 0..60 {
        let changes: Vec<String> =
            (1..100).map(|n| file(build * 100 + n)).chain([file(0)]).collect();
        let names: Vec<String> =
            (0..30).map(|n| format!("{build}.{n}")).chain(["hot".into()]).collect();
        let results: Vec<_> = names.iter().map(|name| (&**name, PastOutcome::Fail)).collect();
        map.observe(&[batch(build, &changes, &results)]);
    }
    let cells = map.cells();
    assert!(cells.len() <= MOST_CELLS);
    assert!(cells.chunk_by(|a, b| a.0 == b.0).count() <= MOST_MODULES);
    assert_eq!(map.heat("hot", &[file(0)]), 1.0);
}

/// The counts and figures are those of the thesis's figure 5.1 (a), with `f` and `n` as one class.
#[test]
fn measures_agree_with_weka() {
    let success = Confusion([[186, 7], [47, 15]]).of_success();
    let figures = [success.precision, success.recall, success.f_measure, success.mcc];
    assert_eq!(figures.map(|figure| (figure * 1000.0).round()), [798.0, 964.0, 873.0, 314.0]);
    assert_eq!(Confusion([[9, 0], [1, 0]]).of_failure(), Measures::default());
}

fn planted(seed: u64) -> Vec<Batch> {
    let mut random = fastrand::Rng::with_seed(seed);
    let build = |build| {
        let changed: Vec<usize> = (0..12).filter(|_| random.u8(..3) == 0).collect();
        let results = [
            ("ignored", PastOutcome::Skip),
            ("sound", PastOutcome::Pass),
            ("broken", PastOutcome::Fail),
            ("single", fails_if(changed.contains(&3))),
            ("pair", fails_if(changed.contains(&1) && changed.contains(&2))),
            ("flaky", fails_if(random.u8(..5) == 0)),
        ];
        batch(build, &changed.into_iter().map(file).collect::<Vec<_>>(), &results)
    };
    (0..120).map(build).collect()
}

#[test]
fn planted_causes_are_found_and_noise_is_not() {
    for seed in 0..3 {
        let recommender = Recommender::fit(&planted(seed));
        let tests = ["new", "ignored", "sound", "broken", "single", "pair", "flaky"];
        let ask = |modules: &[usize]| {
            recommender.recommend(&modules.iter().copied().map(file).collect::<Vec<_>>(), &tests)
        };
        let kinds: Vec<String> = ask(&[]).iter().map(|answer| answer.kind.to_string()).collect();
        assert_eq!(kinds, ["I", "I", "II", "III-b", "III-a", "III-a", "III-b"], "seed {seed}");
        let failing = |modules| {
            let answers = tests[..6].iter().zip(ask(modules));
            Vec::from_iter(
                answers.filter(|(_, answer)| answer.predicted_to_fail).map(|(test, _)| *test),
            )
        };
        assert_eq!(failing(&[1]), ["broken"]);
        assert_eq!(failing(&[3]), ["broken", "single"]);
        assert_eq!(failing(&[1, 2]), ["broken", "pair"]);
    }
}

#[test]
fn the_report_has_both_classifiers_and_the_rule() {
    let history = planted(0);
    let report = Report::of(&history, &["src/m3".into(), file(77)]);
    assert_eq!(report.unknown_modules, ["src/m77"]);
    let single = report.tests.iter().find(|test| test.test == "single").unwrap();
    assert!(single.predicted_to_fail);
    assert_eq!(single.random_forest.unwrap().fail.mcc, 1.0);
    assert_eq!(single.naive_bayes.unwrap().fail.recall, 1.0);
    let rule = &report.rules[0];
    assert_eq!((&*rule.test, rule.confidence), ("pair", 1.0));
    assert_eq!(rule.modules, ["src/m1", "src/m2"]);
    assert!(report.rules.iter().all(|rule| rule.test != "single"));
    assert_eq!(Recommender::fit(&history), Recommender::fit(&history));
}

#[test]
fn the_shortest_histories_are_no_trouble() {
    for seed in 0..4 {
        for builds in 0..6 {
            let report = Report::of(&planted(seed)[..builds], &[file(3)]);
            assert_eq!(report.builds, builds);
            assert!(report.tests.iter().all(|test| (0.0..=1.0).contains(&test.score)));
        }
    }
}

#[test]
fn arff_quotes_names() {
    let history = [
        batch(1, &[file(1)], &[("it's, a\\b", PastOutcome::Fail)]),
        batch(2, &[], &[("it's, a\\b", PastOutcome::Skip)]),
    ];
    let (name, text) = arff_files(&history).last().unwrap();
    assert_eq!(name, "combined.arff");
    assert_eq!(
        text,
        "@relation combined\n\n@attribute 'module:src/m1' {nc,c}\n\
         @attribute 'test:it\\'s, a\\\\b' {s,f,n}\n\n@data\n% 1\nc,f\n% 2\nnc,n\n"
    );
}

#[test]
fn the_measures_agree_with_scipy() {
    let script = "
import numpy as np
from scipy import stats
def answer(passed, failed):
    truth, guess = (np.repeat(bits, passed + failed) for bits in ([0, 0, 1, 1], [0, 1, 0, 1]))
    precision, recall = truth[guess == 1].mean(), guess[truth == 1].mean()
    measures = [precision, recall, stats.hmean([precision, recall]), stats.pearsonr(truth, guess).statistic]
    return np.nan_to_num(measures).tolist()";
    let count = |case: usize, digit: usize| [0, 1, 7, 40][case >> (2 * digit) & 3];
    let cases: Vec<[[u32; 2]; 2]> = (0..256)
        .map(|case| [[count(case, 0), count(case, 1)], [count(case, 2), count(case, 3)]])
        .filter(|case| case.as_flattened().iter().sum::<u32>() >= 2)
        .collect();
    let answers = testsieve_test_support::ask_python(script, &serde_json::json!(cases));
    for (case, expected) in cases.into_iter().zip(answers) {
        let own = super::measures::Confusion(case).of_failure();
        for (at, own) in [own.precision, own.recall, own.f_measure, own.mcc].into_iter().enumerate()
        {
            assert!(
                (own - expected[at].as_f64().unwrap()).abs() < 1e-9,
                "{case:?}: {own}, {expected}"
            );
        }
    }
}
