//! Strategies and budgets, from the configuration to the real Robot's order.

use testsieve_test_support::{Project, Sidecar, names};

use crate::fixture::NONE;

fn ranked(project: &Project, options: &[&str]) -> Vec<String> {
    names(&project.select("p", options)["run"], "test")
}

/// Each test notes its name in `~/journal`, and fails while `~/fail-NAME` exists.
fn project(config: &str) -> Project {
    let test = |name: &str| {
        format!(
            "{name}\n  [Tags]  REQ-{name}\n  Append To File  %{{HOME}}/journal  {name}\n  Sleep  0.05\n  File Should Not Exist  /proc/self/root%{{HOME}}/fail-{name}\n"
        )
    };
    let suite = |tests: &[&str]| {
        let tests: String = tests.iter().map(|name| test(name)).collect();
        format!("*** Settings ***\nLibrary  OperatingSystem\n*** Test Cases ***\n{tests}")
    };
    let product = "[products.p]\nbuild = 'cp version fw.bin'\nartifacts = ['fw.bin']\n";
    let project = Project::with_files(&[
        ("testsieve.toml", &format!("{config}\n{product}")),
        (".gitignore", "fw.bin\n"),
        ("version", "1"),
        ("tests/a.robot", &suite(&["A"])),
        ("tests/deep/b.robot", &suite(&["B"])),
        ("tests/deep/c.robot", &suite(&["C", "D"])),
    ]);
    project.build("p");
    project
}

fn next_build(project: &Project, message: &str) {
    project.append("version", "1");
    project.commit(message);
    project.build("p");
}

/// The names of the tests that ran, in their order.
fn take_journal(project: &Project) -> String {
    project.sh("touch ~/journal; cat ~/journal; rm ~/journal").stdout
}

fn short(tests: &[String]) -> String {
    tests.iter().filter_map(|test| test.chars().last()).collect()
}

#[test]
fn a_test_that_failed_runs_first_and_nothing_is_deferred() {
    for (granularity, start) in [("suite", "CD"), ("test", "DC")] {
        let project = project(&format!("[tests]\ngranularity = '{granularity}'"));
        project.sh("touch ~/fail-D");
        project.test("p");
        assert_eq!(take_journal(&project), "ABCD");
        next_build(&project, "Change");
        let selection = project.select("p", &[]);
        assert_eq!(selection["deferred"], serde_json::json!([]));
        assert!(selection["sets"][1]["estimated_seconds"].as_f64().unwrap() > 0.1);

        project.sh("rm ~/fail-D");
        project.test("p");
        assert!(take_journal(&project).starts_with(start), "{granularity}");
        assert_eq!(project.owed_sets("p"), NONE);
        project.testsieve(&["history", "status", "-p", "p"]).says("recovering  F.  Tests.Deep.C.D");
    }
}

#[test]
fn a_budget_defers_and_what_it_defers_stays_owed() {
    let project = project("strategy = 'file-order'");
    let selection = project.select("p", &["--budget", "25%"]);
    assert_eq!(short(&names(&selection["deferred"], "test")), "BCD");
    assert_eq!(names(&selection["test_sets"], ""), ["a"]);
    project.testsieve(&["explain", "p", "--budget", "25%"]).says("the budget has no room for it");

    project.testsieve(&["run", "-p", "p", "--budget", "25%"]).ok().says("1 passed, 3 deferred");
    assert_eq!(take_journal(&project), "A");
    project.testsieve(&["verify", "-p", "p"]).exits(1);
    assert_eq!(short(&ranked(&project, &[])), "BCD");
    assert_eq!(ranked(&project, &["--budget", "1h"]).len(), 3);
    project.testsieve(&["select", "-p", "p", "--budget", "soon"]).exits(2).says("is no budget");
}

#[test]
fn no_test_is_deferred_for_ever() {
    let project = project(
        "strategy = 'tight'\n[strategies.tight]\norder = 'file-order'\nonly = true\nfirst = [{ tests = ['A'] }]\nmax-deferrals = 2\nbudget = '1%'",
    );
    let mut rounds = Vec::new();
    for _ in 0..5 {
        project.testsieve(&["run", "-p", "p"]).ok();
        rounds.push(take_journal(&project));
    }
    assert_eq!(rounds, ["", "", "A", "B", "CD"]);
}

#[test]
fn a_set_that_gets_no_job_is_not_deferred_for_ever() {
    let project = project(
        "strategy = 'few'\n[strategies.few]\nonly = true\nfirst = [{ tests = ['A'] }]\nmax-deferrals = 2",
    );
    let planned = [(); 3].map(|()| project.owed_sets("p").join(" "));
    assert_eq!(planned, ["a", "a", "a deep"]);
}

#[test]
fn a_job_for_one_set_does_not_end_the_wait_of_another_in_the_same_suite() {
    let project = project(
        "strategy = 'few'\n[strategies.few]\nonly = true\nfirst = [{ tests = ['C'] }]\nmax-deferrals = 2
[test-sets.c]\ninclude = ['REQ-C']\n[test-sets.d]\ninclude = ['REQ-D']",
    );
    let round = |()| {
        next_build(&project, "Change");
        for set in ["c", "d"] {
            project.testsieve(&["run", "-p", "p", "--set", set]).ok();
        }
        take_journal(&project).contains('D')
    };
    assert_eq!([(); 3].map(round), [false, false, true]);
}

/// Of its tests, and then of its sets, once Robot has run with `options`.
fn states_after(project: &Project, select: &str, options: &str) -> [Vec<String>; 2] {
    let script = format!(
        "testsieve select -p p {select} --format robot > ../args
        id=$(grep -o 'testsieve-selection:.*' ../args | cut -d: -f2)
        robot -d ../out {options} >&2; testsieve record -p p --selection $id ../out/output.xml >&2
        testsieve report --selection $id --format json"
    );
    let tests = names(&project.sh(&script).ok().json()["tests"], "state");
    let report = project.testsieve(&["report", "--format", "json"]).ok().json();
    [tests, names(&report["revisions"][0]["sets"], "state")]
}

#[test]
fn the_report_calls_passed_what_has_passed_and_nothing_else() {
    let project = project("strategy = 'file-order'\n[tests]\ngranularity = 'test'");
    project.sh("git rm -rq tests/deep");
    project.append("tests/a.robot", "On ${PRODUCT}\n  Sleep  0.05\n");
    next_build(&project, "Name a test by a variable");
    let [tests, sets] = states_after(&project, "--budget 60%", "-A ../args");
    assert_eq!((tests.join(" "), sets.join(" ")), ("passed deferred".into(), "deferred".into()));

    next_build(&project, "Run dry");
    assert_eq!(states_after(&project, "", "--dryrun -A ../args").concat(), ["owed"; 3]);

    next_build(&project, "Run the whole set");
    assert_eq!(
        states_after(&project, "--budget 70%", "-v PRODUCT:p tests").concat(),
        ["passed"; 3]
    );
}

#[test]
fn imported_times_and_names_upset_neither_the_order_nor_a_terminal() {
    let local = project("");
    let sidecar = Sidecar::start(&local);
    let project = sidecar.serving(&local);
    let batch = |time: i64, test: &str| {
        let results = [serde_json::json!({ "test": test, "outcome": "fail", "seconds": 1 })];
        serde_json::json!({ "build": "b", "time": time, "product": "p", "changes": [format!("{test}/file")], "results": results })
    };
    let batches =
        [batch(i64::MIN, "Tests.Deep.B.B"), batch(i64::MAX, "Tests.A.A"), batch(0, "\x1b[2J")];
    project.write("../history.json", serde_json::json!({ "batches": batches }).to_string());
    project.sh(r#"curl -fsS "$TESTSIEVE_SERVER/v1/history" -d @../history.json"#).ok();
    assert!(project.select("p", &["--strategy", "elbaum-order"])["fallback"].is_null());

    project.test("p");
    let export = project.testsieve(&["history", "export"]).ok().stdout;
    let last = export.lines().rfind(|line| line.contains("Tests.A.A")).unwrap();
    assert!(last.contains("pass"), "{export}");
    for command in [&["history", "status", "-p", "p"][..], &["history", "recommend"]] {
        assert!(!project.testsieve(command).ok().says("[2J").stdout.contains('\x1b'));
    }
}

#[test]
fn nothing_waits_without_evidence_or_on_a_branch_that_runs_in_full() {
    let project = project("[full-run]\nbranches = ['release']");
    assert_eq!(ranked(&project.with_env("BRANCH_NAME", "release"), &["--budget", "0%"]).len(), 4);
    project.sh("rm fw.bin");
    assert_eq!(ranked(&project, &["--budget", "0%"]).len(), 4);
}

#[test]
fn a_commit_that_names_a_requirement_brings_its_tests_forward_over_http_too() {
    let local =
        project("[strategies.linked]\norder = 'file-order'\nfirst = [{ requirement = 'REQ-*' }]");
    let sidecar = Sidecar::start(&local);
    let project = sidecar.serving(&local);
    next_build(&project, "Implement REQ-D");
    project.test("p");
    take_journal(&project);
    next_build(&project, "Fix req-B, but not REQ-CD");
    project.testsieve(&["run", "-p", "p", "--strategy", "linked", "--budget", "90%"]).ok();
    assert_eq!(take_journal(&project), "BA");

    next_build(&project, "Rework REQ-C");
    let ask = |strategy: &str| {
        project.with_env("STRATEGY", strategy).sh(r#"testsieve build -p p -o ../dep.xml; curl -s --data-binary @../dep.xml "$TESTSIEVE_SERVER/v1/builds" >&2
            curl -s "$TESTSIEVE_SERVER/v1/selections" -d "{\"product\": \"p\", \"revision\": \"$(git rev-parse HEAD)\", \"strategy\": \"$STRATEGY\", \"budget\": \"99%\"}""#)
    };
    let answer = ask("linked").json();
    assert_eq!(
        (short(&names(&answer["run"], "test")), short(&names(&answer["deferred"], "test"))),
        ("CDA".into(), "B".into())
    );
    ask("linkd").says("did you mean `linked`?");
    project.testsieve(&["select", "-p", "p", "--strategy", "linkd"]).exits(2);
}

fn write_history(project: &Project, row: impl Fn(usize, &str) -> (&str, f64)) {
    let mut text = String::from("build,time,product,test,outcome,duration_s\n");
    let mut changes = String::from("build,path\n");
    for build in 1..=28 {
        changes += &format!("{build},{}\n", if build % 4 == 0 { "version" } else { "other/file" });
        for test in ["Tests.A.A", "Tests.Deep.B.B", "Tests.Deep.C.C", "Tests.Deep.C.D"] {
            let (outcome, seconds) = row(build, test);
            text += &format!("{build},2020-01-{build:02}T00:00:00Z,p,{test},{outcome},{seconds}\n");
        }
    }
    project.write("../old/results.csv", text);
    project.write("../old/changes.csv", changes);
}

#[test]
fn imported_history_teaches_the_strategies_even_after_newer_results() {
    let project = project(
        "[strategies.hot]\nonly = true\nfirst = [{ fails-with-changes = 0.2, fails-alone = 0.9 }]",
    );
    project.test("p");
    write_history(&project, |build, test| {
        (if build % 4 == 0 && test.ends_with('B') { "fail" } else { "pass" }, 0.05)
    });
    project.testsieve(&["history", "import", "../old"]).ok();
    project.testsieve(&["history", "status", "-p", "p"]).says("flaky  F...F...F.  Tests.Deep.B.B");
    next_build(&project, "Change");
    assert_eq!(short(&ranked(&project, &["--strategy", "hot"])), "B");
    for strategy in ["ranking", "wang"] {
        assert!(short(&ranked(&project, &["--strategy", strategy])).starts_with('B'), "{strategy}");
    }
}

#[test]
fn an_imported_failure_puts_an_earlier_pass_in_doubt() {
    let project = project("");
    project.test("p");
    project
        .testsieve(&[
            "history",
            "import",
            "--product",
            "p",
            "--test",
            "Tests.A.A",
            "--outcome",
            "fail",
        ])
        .ok();
    assert_eq!(project.owed_sets("p"), ["a"]);
}

#[test]
fn a_rise_in_duration_is_reported_when_it_is_recorded() {
    let project = project("");
    write_history(&project, |build, test| {
        ("pass", if build > 26 && test.ends_with('A') { 0.6 } else { 0.05 })
    });
    project.testsieve(&["history", "import", "../old"]).ok();
    project.append("tests/a.robot", "  Sleep  0.5\n");
    project.test("p").says("Tests.A.A has become slower");
    project.testsieve(&["history", "status", "-p", "p"]).says("in place of 50 ms");
}

#[test]
fn evaluate_compares_strategies_and_writes_a_ranking() {
    let project = project("");
    write_history(&project, |_, test| (if test.ends_with('D') { "fail" } else { "pass" }, 1.0));
    let options = [
        "--strategy",
        "ranking",
        "--strategy",
        "file-order",
        "--ranking",
        "../ranking.csv",
        "--format",
        "json",
    ];
    let scores =
        project.testsieve(&[&["history", "evaluate", "../old"], &options[..]].concat()).ok().json();
    assert_eq!(
        [0, 1].map(|at| scores["strategies"][at]["apfdc"].as_f64().unwrap()),
        [0.875, 0.125]
    );
    assert_eq!(scores["strategies"][0]["budgets"][1]["failures"], 14);
    let ranking = project.read("../ranking.csv");
    assert!(
        ranking.starts_with("build,product,test,rank\n1,p,Tests.A.A,1\n")
            && ranking.contains("\n2,p,Tests.Deep.C.D,1\n")
    );
    assert_eq!(ranking.lines().count(), 1 + 28 * 4);
    project.testsieve(&["history", "evaluate"]).exits(2).says("there are no results");
}
