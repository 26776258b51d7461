//! `history import`, `export` and `recommend`.

use testsieve_test_support::{Project, Ran, Sidecar, names, robot_folders};

use crate::fixture::*;

const RESULTS: &str = "\
build,time,product,test,outcome,duration_s
1,2024-03-01T10:00:00Z,a,'=1+1,pass,1.5
1,2024-03-01T10:00:00Z,b,\"Ping, twice\",pass,2
2,2024-03-02T10:00:00Z,a,'=1+1,skip,0
3,2024-03-03T10:00:00Z,b,\"Ping, twice\",fail,0.25
";
const CHANGES: &str = "build,path,product\n2,net/ping.c,\n3,boot/start.c,\n";

fn history(project: &Project, arguments: &[&str]) -> Ran {
    project.testsieve(&[&["history"], arguments].concat())
}

fn with_tables() -> Project {
    Project::with_files(&[("old/results.csv", RESULTS), ("old/changes.csv", CHANGES)])
}

/// `test,outcome` of each result.
fn verdicts(project: &Project) -> Vec<String> {
    let table = history(project, &["export"]).ok().stdout;
    table.lines().skip(1).map(|row| row.split(',').collect::<Vec<_>>()[3..5].join(",")).collect()
}

#[test]
fn tables_come_back_as_they_went_in_and_count_once() {
    let local = with_tables();
    let sidecar = Sidecar::start(&local);
    for project in [sidecar.serving(&local), local] {
        history(&project, &["import", "old"]).ok().says("3 builds: 4 results imported, 0 known");
        history(&project, &["import", "old/results.csv"]).ok().says("0 results imported, 4 known");
        assert_eq!(history(&project, &["export"]).ok().stdout, RESULTS);
        let json = history(&project, &["export", "--format", "json"]).ok().json();
        let batches = json["batches"].as_array().unwrap().iter();
        let results = batches.flat_map(|batch| batch["results"].as_array().unwrap());
        assert_eq!(results.count(), RESULTS.lines().count() - 1);
        history(&project, &["export", "--output", "new"]).ok();
        assert_eq!(project.read("new/results.csv"), RESULTS);
        history(&project, &["import", "new"]).ok().says("0 results imported, 4 known");
        history(&project, &["export", "--output", "new", "--product", "b"]).ok();
        assert_eq!(
            project.read("new/changes.csv"),
            CHANGES.replace("2,net/ping.c,\n", "") + "3,net/ping.c,\n"
        );
    }
}

#[test]
fn a_history_larger_than_a_request_and_a_page_passes_a_sidecar() {
    let project = Project::empty();
    let sidecar = Sidecar::start(&project);
    let rows = (0..125_000).map(|row| format!("{},,,t{row},pass,1\n", row / 25_000));
    let table = format!("{}\n{}", RESULTS.lines().next().unwrap(), rows.collect::<String>());
    project.write("many.csv", &table);
    let project = sidecar.serving(&project).with_env("TESTSIEVE_TIMEOUT", "5m");
    history(&project, &["import", "many.csv"]).ok().says("5 builds: 125000 results imported");
    assert!(history(&project, &["export"]).ok().stdout == table);
}

#[test]
fn one_bad_row_keeps_everything_out() {
    let project = with_tables();
    project.write("bad.csv", "test;outcome\nBoot;pass\nPing;perhaps\n");
    history(&project, &["import", "old", "bad.csv"]).exits(2).says("bad.csv:3: `perhaps`");
    history(&project, &["import", "old", "absent.csv"]).exits(2).says("cannot read absent.csv");
    assert_eq!(verdicts(&project), NONE);
}

#[test]
fn imported_passes_prove_nothing() {
    let project = built(true);
    // Even an output that carries the id of a selection, which `record` would take as proof.
    let output = project.run_robot("a", &[], &[]);
    history(&project, &["import", &output, "-p", "a"]).ok().says("4 results imported");
    history(
        &project,
        &["import", "--test", "Tests.One.Suite.First", "--outcome", "pass", "-p", "a"],
    )
    .ok();
    assert_eq!(tests_to_run(&project, "a", &[]).len(), 4);
    project.testsieve(&["verify", "-p", "a"]).exits(1);
    project.testsieve(&["record", "-p", "a", &output]).ok();
    assert_eq!(tests_to_run(&project, "a", &[]), NONE);
}

#[test]
fn old_robot_runs_come_in_once_and_in_the_order_of_their_times() {
    for folder in robot_folders() {
        let project = Project::with_files(&[(
            "s.robot",
            "*** Test Cases ***\nT\n    Should Be True    ${OK}\n",
        )]);
        project.sh(&format!(
            "PATH='{}':$PATH; options='--nostatusrc -l NONE -r NONE'
             robot $options -d runs/z -v OK:False -x xunit.xml s.robot
             robot $options -d runs/a -v OK:True s.robot
             rebot $options -o runs/a/again.xml runs/a/output.xml
             robot $options -d runs/dry -v OK:True --dryrun s.robot",
            folder.display()
        ));
        history(&project, &["import", "runs"])
            .ok()
            .says("dry/output.xml is left out: it is a dry run");
        project.sh("mv runs moved");
        history(&project, &["import", "moved"]).ok().says("0 results imported, 2 known");
        history(&project, &["import", "moved/z/xunit.xml"]).ok();
        let found = verdicts(&project);
        assert_eq!((found.len(), &*found[0]), (3, "S.T,fail"), "{found:?}");
        project.sh("head -c 400 moved/z/output.xml > moved/dry/output.xml");
        history(&project, &["import", "moved"])
            .exits(2)
            .says("dry/output.xml: the output is cut off");
    }
}

#[test]
fn manual_verdicts_need_only_a_test_and_an_outcome() {
    let project = Project::with_files(&[("sheet.csv", "Test;Outcome\nDisplay;Passed\n")]);
    history(&project, &["import", "sheet.csv"]).ok().says("1 result imported");
    history(&project, &["import", "sheet.csv"]).ok().says("0 results imported");
    history(&project, &["import", "sheet.csv", "--build", "1.1"]).ok().says("1 result imported");
    history(&project, &["import", "--test", "Buzzer", "--outcome", "FAIL"]).ok();
    history(&project, &["import", "--test", "Buzzer", "--outcome", "so-so"]).exits(2);
    assert_eq!(verdicts(&project), ["Display,pass", "Display,pass", "Buzzer,fail"]);
}

#[test]
fn the_recommendation_is_the_same_from_files_and_from_the_ledger() {
    let project = Project::empty();
    history(&project, &["recommend"]).exits(2).says("no results yet");
    let (mut tests, mut packages) =
        ("date,boot,zoom,idle\n".to_owned(), "date,power,lens\n".to_owned());
    for day in 1..=28 {
        let result = |fails| if fails { "f" } else { "s" };
        tests += &format!("2015/02/{day},{},{},s\n", result(day % 2 == 0), result(day % 5 == 0));
        packages += &format!("2015/02/{day},p{},l{}\n", day / 2, day / 5);
    }
    project.write("axis/result.csv", tests);
    project.write("axis/package.csv", packages);
    history(&project, &["import", "axis/package.csv", "axis/result.csv"]).ok();
    let options = ["--changed", "lens", "--format", "json"];
    let report = history(&project, &[&["recommend"], &options[..]].concat()).ok().json();
    assert_eq!(
        report,
        history(&project, &[&["recommend", "axis"], &options[..]].concat()).ok().json()
    );
    assert_eq!(names(&report["tests"], "test"), ["zoom", "boot", "idle"]);
    assert_eq!(names(&report["tests"], "type"), ["III-a", "III-a", "II"]);
    history(&project, &["recommend", "--changed", "lens", "--arff", "weka"]).ok().says("lens *");
    assert!(project.read("weka/combined.arff").contains("\nc,c,f,s,f\n"));
    history(&project, &["recommend", "--format", "csv"]).ok().says("\nboot,III-a,28,14,16,0,");
}
