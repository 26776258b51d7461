//! Commands that are killed at any moment.

use std::time::Instant;

use testsieve_test_support::{Project, Sidecar};

use crate::scene::*;
use crate::servers::Relay;

const KILLS: u32 = 20;

/// The moments are spread over the time that the command takes here and now.
fn kill_at_each_moment(mut prepare: impl FnMut() -> std::process::Child, mut check: impl FnMut()) {
    let mut whole = prepare();
    let started = Instant::now();
    whole.wait().unwrap();
    let length = started.elapsed();
    check();
    for moment in 0..KILLS {
        let process = prepare();
        std::thread::sleep(length * moment / KILLS);
        kill(process);
        check();
    }
}

#[test]
fn a_killed_build_leaves_no_record_that_passes_for_its_own() {
    let project = built();
    pass(&project, "plain");
    let script = "touch ../began; exec sh build.sh plain -O3";
    // The command outlives the wrapper, and holds the pipe until it ends.
    let build = || {
        let mut command = project.command(testsieve_test_support::binary());
        command.args(["build", "-p", "plain", "-o", "../dep.xml", "--", "sh", "-c", script]);
        let (reader, writer) = std::io::pipe().unwrap();
        (command.stdout(writer).stderr(std::process::Stdio::null()).spawn().unwrap(), reader)
    };
    let pipe = std::cell::RefCell::new(None);
    let prepare = || {
        let (process, reader) = build();
        pipe.replace(Some(reader));
        process
    };
    kill_at_each_moment(prepare, || {
        std::io::read_to_string(pipe.take().unwrap()).unwrap();
        if project.root.join("../began").exists() {
            assert_eq!(project.owed_sets("plain"), BOTH);
        }
        project.sh("test ! -e ../dep.xml || testsieve upload ../dep.xml");
        project.sh("rm -rf out/plain ../began ../dep.xml; testsieve build -p plain");
        assert_eq!(project.owed_sets("plain"), NONE);
    });
}

#[test]
fn a_killed_record_records_all_or_nothing_and_can_be_repeated() {
    let project = built();
    let failed = std::cell::RefCell::new(String::new());
    let prepare = || {
        pass(&project, "image");
        failed.replace(output(&project, "image", "FAIL"));
        start(&project, &["record", "-p", "image", &failed.borrow()])
    };
    kill_at_each_moment(prepare, || {
        project.testsieve(&["record", "-p", "image", &failed.borrow()]).ok();
        assert_eq!(project.owed_sets("image"), ["one"]);
    });
    // The first rounds ask for one, one and two passes, and the others for three.
    let results = ((KILLS + 1) * 4 - 5) * 2;
    project.testsieve(&["ledger", "check"]).ok().says(&format!(" {results} "));
}

fn passed_behind_a_relay() -> (Project, Sidecar, Relay) {
    let local = built();
    let sidecar = Sidecar::start(&local);
    let relay = Relay::to(&sidecar);
    let project = relay.serving(&local).with_env("TESTSIEVE_TIMEOUT", "5m");
    pass(&project, "image");
    (project, sidecar, relay)
}

#[test]
fn a_record_that_is_killed_while_the_sidecar_hangs_loses_nothing() {
    let (project, _sidecar, relay) = passed_behind_a_relay();
    let failed = output(&project, "image", "FAIL");
    relay.hang_on("/v1/results");
    let process = start(&project, &["record", "-p", "image", &failed]);
    eventually(|| relay.hung() > 0);
    kill(process);
    relay.mend();
    assert_eq!(project.owed_sets("image"), ["one"]);
}

#[test]
fn a_run_that_is_killed_while_the_sidecar_hangs_loses_no_finished_suite() {
    let (project, _sidecar, relay) = passed_behind_a_relay();
    project.sh("touch ../fail-one ../fail-two");
    relay.hang_on("/v1/results");
    let process = start(&project, &["run", "-p", "image", "--all", "-d", "../results"]);
    eventually(|| {
        project.try_sh("ls .git/testsieve/spool/*/*.results").stdout.lines().count() == 2
    });
    kill(process);
    relay.mend();
    assert_eq!(project.owed_sets("image"), BOTH);
    project.sh("rm ../fail-*; testsieve run -p image -d ../results");
    assert_eq!(project.owed_sets("image"), NONE);
}

#[test]
fn a_run_waits_for_a_hanging_sidecar_once_and_not_for_each_suite() {
    let (project, _sidecar, relay) = passed_behind_a_relay();
    project.write("../fail-two", "");
    relay.hang_on("/v1/results");
    project
        .try_sh("testsieve run -p image --all -d ../results --timeout 3s")
        .exits(1)
        .says("are kept");
    assert_eq!(relay.hung(), 1);
    relay.mend();
    assert_eq!(project.owed_sets("image"), ["two"]);
}

#[test]
fn a_sidecar_that_is_killed_during_record_loses_nothing() {
    let local = built();
    let mut sidecar = Sidecar::start(&local);
    let database = local.outside("sidecar.sqlite");
    let relay = Relay::to(&sidecar);
    let project = relay.serving(&local);
    let mut outputs = 0;
    for moment in 0..8 {
        outputs += pass(&project, "image") + 1;
        let (failed, asked) = (output(&project, "image", "FAIL"), relay.asked());
        let mut process = start(&project, &["record", "-p", "image", &failed]);
        while relay.asked() == asked && process.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        std::thread::sleep(std::time::Duration::from_millis(moment));
        drop(sidecar);
        assert!(process.wait().unwrap().success());
        sidecar = Sidecar::start(&local);
        relay.lead_to(&sidecar);
        assert_eq!(project.owed_sets("image"), ["one"]);
    }
    local
        .testsieve(&["ledger", "check", "--database", &database])
        .ok()
        .says(&format!(" {} ", outputs * 2));
}
