//! `serve --watch`.

use testsieve_test_support::Sidecar;

use crate::eventually;
use crate::firmware::*;
use crate::http::Request;
use crate::postgres::tamper;

/// Watches `jobs`, which holds a build of `gateway`, and `sensor`, for the product of that name.
fn watching(firmware: &Firmware) -> Sidecar {
    firmware.project.sh("mkdir -p ../jobs ../sensor");
    firmware.serve(&firmware.database(), &["--watch", "../jobs", "--watch", "sensor=../sensor"])
}

fn start() -> (Firmware, Sidecar) {
    let firmware = Firmware::new();
    firmware.project.write("../jobs/build/1/archive/dep.xml", firmware.record("gateway"));
    let sidecar = watching(&firmware);
    (firmware, sidecar)
}

fn counted(sidecar: &Sidecar, outcome: &str) -> usize {
    let metrics = Request::get(sidecar, "/metrics").send().ok().body;
    let name = format!("testsieve_watched_files_total{{outcome=\"{outcome}\"}} ");
    metrics
        .lines()
        .find_map(|line| line.strip_prefix(&name))
        .map_or(0, |count| count.parse().unwrap())
}

#[test]
fn files_that_exist_or_appear_are_taken_in() {
    let (firmware, sidecar) = start();
    let project = firmware.project.with_env("ID", &firmware.select(&sidecar));
    project.sh("robot --quiet -d ../jobs/test/1/archive --metadata testsieve-selection:$ID --xunit junit.xml tests");
    eventually(|| firmware.owed(&sidecar).is_empty());
    assert_eq!(firmware.ask(&sidecar).json()["skip"][0]["proof"]["recorded_by"], "(watch)");

    project.write("../staged/archive/OUTPUT.XML", output(&firmware.select(&sidecar), RADIO_FAILS));
    project.sh("mv ../staged ../jobs/test/2");
    eventually(|| firmware.owed(&sidecar) == ["radio"]);
    assert_eq!(firmware.results_in(&firmware.database()), 4);
}

#[test]
fn half_written_damaged_and_unrelated_files_are_left_out() {
    let (firmware, sidecar) = start();
    let (project, results) = (&firmware.project, output(&firmware.select(&sidecar), PASS));
    let (first, rest) = results.split_at(results.len() - 5);
    project.write("../jobs/output.xml", first);
    project.write("../jobs/dep.xml", &firmware.record("sensor")[..500]);
    project.write("../jobs/empty.xml", "");
    project.write("../jobs/output.txt", &results);
    project.write("../jobs/cobertura.xml", r#"<coverage line-rate="1"></coverage>"#);
    project.write("../jobs/arm.xml", r#"<robot name="arm"></robot>"#);
    project.sh("mkfifo ../jobs/pipe.xml; ln -s . ../jobs/loop; mkdir ../jobs/folder.xml");
    project.write("../jobs/damaged.xml", results.replace("</test>", ""));
    eventually(|| counted(&sidecar, "damaged") > 0);
    assert_eq!(firmware.results_in(&firmware.database()), 0);
    project.append("../jobs/output.xml", rest);
    eventually(|| firmware.owed(&sidecar).is_empty());
    assert_eq!(["build", "damaged"].map(|outcome| counted(&sidecar, outcome)), [1, 1]);
}

#[test]
fn a_failure_without_a_selection_counts_for_its_folder_s_product_or_for_all() {
    let (firmware, sidecar) = start();
    firmware.test(&sidecar, PASS);
    firmware.project.write("../sensor/output.xml", output("", RADIO_FAILS));
    eventually(|| counted(&sidecar, "history") == 1);
    assert_eq!(firmware.owed(&sidecar), NONE);
    firmware.project.write("../jobs/output.xml", output("", RADIO_FAILS));
    eventually(|| firmware.owed(&sidecar) == ["radio"]);
}

#[test]
fn a_restart_catches_up_before_it_selects_and_records_nothing_twice() {
    let (firmware, sidecar) = start();
    firmware.project.write("../jobs/1.xml", output("", RADIO_FAILS));
    eventually(|| counted(&sidecar, "history") == 1);
    firmware.test(&sidecar, PASS);
    let selection = firmware.select(&sidecar);
    drop(sidecar);
    firmware.project.write("../jobs/2.xml", output(&selection, ["FAIL", "PASS"]));
    firmware.project.sh("cp ../jobs/1.xml ../jobs/copy.xml");
    let sidecar = watching(&firmware);
    assert_eq!(firmware.owed(&sidecar), ["power"]);
    assert_eq!(firmware.results_in(&firmware.database()), 6);
}

#[test]
fn nothing_is_selected_while_a_file_cannot_be_recorded() {
    let (firmware, sidecar) = start();
    firmware.test(&sidecar, PASS);
    tamper(&firmware.database(), "ALTER TABLE results RENAME TO away");
    firmware.project.write("../jobs/output.xml", output("", RADIO_FAILS));
    eventually(|| firmware.ask(&sidecar).status == 503);
    tamper(&firmware.database(), "ALTER TABLE away RENAME TO results");
    eventually(|| firmware.ask(&sidecar).status == 200);
    assert_eq!(firmware.owed(&sidecar), ["radio"]);
}

#[test]
fn a_file_whose_events_were_lost_is_found() {
    let (firmware, sidecar) = start();
    let results = output(&firmware.select(&sidecar), PASS);
    let signal = |name| firmware.project.sh(&format!("kill -{name} {}", sidecar.process.id()));
    signal("STOP");
    // Linux queues 16,384 events by default, and merges only those that repeat.
    let mut noise = ["a", "b"].map(|name| {
        std::fs::File::create(firmware.project.outside(&format!("jobs/{name}"))).unwrap()
    });
    for turn in 0..20_000 {
        std::io::Write::write_all(&mut noise[turn % 2], b".").unwrap();
    }
    firmware.project.write("../jobs/output.xml", results);
    signal("CONT");
    eventually(|| firmware.owed(&sidecar).is_empty());
}

#[test]
fn a_missing_folder_is_a_mistake() {
    Firmware::new()
        .project
        .testsieve(&["serve", "--watch", "nowhere"])
        .exits(2)
        .says("no such folder");
}

#[test]
fn its_passes_fall_with_any_revoked_rig_until_they_are_known_to_be_another_s() {
    let (firmware, sidecar) = start();
    let project = sidecar.serving(&firmware.project);
    let revoke = |since| {
        project.testsieve(&["revoke", "--rig", "a", "--since", since, "--reason", "cable"]).ok()
    };
    let pass = |name: &str| {
        project.write(&format!("../jobs/{name}.xml"), output(&firmware.select(&sidecar), PASS));
        eventually(|| firmware.owed(&sidecar).is_empty());
    };
    pass("first");
    revoke("2999-01-01");
    assert_eq!(firmware.owed(&sidecar), NONE);
    revoke("1h").says("0 runs of a, and 1 run with no rig,").says("check its name");
    assert!(Request::get(&sidecar, "/").send().ok().body.contains("revoked"));
    assert_eq!(firmware.owed(&sidecar), BOTH);

    pass("repaired");
    revoke("1h").says("2 runs with no rig");
    assert_eq!(firmware.owed(&sidecar), BOTH);
    project.testsieve(&["record", "-p", "gateway", "--rig", "b", "../jobs/repaired.xml"]).ok();
    assert_eq!(firmware.owed(&sidecar), NONE);
}
