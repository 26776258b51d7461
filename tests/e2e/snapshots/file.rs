//! `snapshots plan FILE`, outside any repository.

use serde_json::json;
use testsieve_test_support::{Project, Ran, source_root};

use super::example;

fn plan(text: &str, options: &[&str]) -> Ran {
    let folder = Project::empty().at("..");
    folder.write("machines.toml", text);
    folder.testsieve(&[&["snapshots", "plan", "machines.toml"], options].concat())
}

const JSON: &[&str] = &["--format", "json"];

#[test]
fn many_runs_pay_for_one_snapshot() {
    let start = |instances| json!({"image": "snapshot-1", "installs": [], "instances": instances, "cost": 0});
    let expected = json!({
        "cost": 25, "cost_without_snapshots": 66, "optimal": true, "storage": 0, "drop": [], "stale": {},
        "snapshots": [{
            "name": "snapshot-1", "from": "database", "components": ["AS", "DB", "db"],
            "adds": ["AS", "db"], "cost": 25
        }],
        "machines": {"front": start(18), "back": start(10)}
    });
    assert_eq!(plan(&example(0), JSON).ok().json(), expected);
    let from_windows = format!("\u{feff}{}", example(0).replace('\n', "\r\n"));
    assert_eq!(plan(&from_windows, JSON).ok().json(), expected);

    let text = plan(&example(0), &[]).ok().stdout;
    let manual = std::fs::read_to_string(source_root().join("docs/snapshots.md")).unwrap();
    assert!(manual.contains(&format!("machines.toml\n{text}```")), "{text}");
}

#[test]
fn few_runs_pay_for_none() {
    let few = example(0).replace("runs = 6", "runs = 2").replace("runs = 4", "runs = 1");
    let answer = plan(&few, JSON).ok().json();
    assert_eq!([&answer["cost"], &answer["cost_without_snapshots"]], [19, 19]);
    assert_eq!(answer["snapshots"], json!([]));
    let back = json!({"image": "database", "installs": ["db"], "instances": 3, "cost": 9});
    assert_eq!(answer["machines"]["back"], back);
}

#[test]
fn conflicts_a_cap_and_storage_change_the_plan() {
    let cost = |text: &str| plan(text, JSON).ok().json()["cost"].take();
    let conflicting = example(0).replace("cost = 2 }", "cost = 2, conflicts = ['DB'] }");
    assert_eq!(cost(&conflicting), 22 + 23);
    assert_eq!(cost(&format!("max-snapshots = 1\n{conflicting}")), 22 + 30);
    plan(&format!("storage-cost = 6\n{}", example(0)), &[])
        .ok()
        .says("cost 36, against 72 without")
        .says("from bare")
        .says("No longer worth keeping: database");
}

#[test]
fn at_the_time_limit_the_plan_says_that_it_is_not_proven() {
    let ran = plan(&example(0), &["--time-limit", "0s", "--format", "json"]).ok();
    let answer = ran.says("not proven optimal").json();
    assert_eq!([&answer["optimal"], &answer["cost"]], [&json!(false), &json!(66)]);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (old, new, message) in [
        (
            "cost = 5",
            "cost = 5, needs = ['db']",
            ":5: a dependency cycle: `DB` needs `db` needs `DB`",
        ),
        ("cost = 5", "cost = -5", ":5: the cost of `DB` is negative"),
        ("cost = 5", "cost = nan", ":5: the cost of `DB` is out of range"),
        ("cost = 5", "", ":5: `DB` has no cost"),
        ("cost = 5", "cots = 5", ":5: unknown key `cots`; did you mean `cost`?"),
        (
            "cost = 5",
            "cost = 5, conflicts = ['db']",
            ":6: `db` takes `DB` and `db`, which conflict",
        ),
        ("needs = [\"DB\"]", "needs = ['DBB']", ":6: unknown component `DBB`"),
        ("cost = 20", "cost = -1", ":1: `snapshot-cost` is negative"),
        ("snapshot-cost = 20", "", ":1: there is no `snapshot-cost`"),
        ("bare = []", "bare = ['os']", ":9: unknown component `os`"),
        ("bare = []\ndatabase = [\"DB\"]", "", "there is no image that `back` can start from"),
        ("front = [\"AS\"]", "front = ['as']", ":13: unknown component `as`; did you mean `AS`?"),
        ("runs = 6", "runs = -6", ":17: `runs` of `T1` is negative"),
        ("front = 3", "frnt = 3", ":22: unknown machine `frnt`; did you mean `front`?"),
        ("front = 3", "front = -3", ":22: the number of `front` in `T2` is negative"),
    ] {
        plan(&example(0).replacen(old, new, 1), &[]).exits(2).says("machines.toml:").says(message);
    }
    let many: String = (0..201).map(|number| format!("machines.m{number} = []\n")).collect();
    plan(&many, &[]).exits(2).says("there are 201 machines; the limit is 200");
}

#[test]
fn the_manuals_configurations_are_sound() {
    let tables = "products.p = {}\nimages.bare = []\nmachines.front = ['AS']\n";
    for config in [example(1), tables.to_owned() + &example(2), tables.to_owned() + &example(3)] {
        let project = Project::with_files(&[("testsieve.toml", &config)]);
        project.sh("testsieve snapshots plan").says("Make no snapshot").says("not measured yet");
    }
}
