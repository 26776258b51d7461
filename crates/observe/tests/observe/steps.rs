//! From the file events of a step to each test's uses.

use std::process::Command;

use serde_json::json;
use testsieve_observe::Watch;

use crate::support::{Project, pythons};

#[test]
fn a_step_counts_for_the_tests_of_its_rig() {
    let script =
        "#!/bin/sh\nn=board; mkdir out; cat $n.txt > out/image; ls images; echo $PORT $LAB";
    let suite = "*** Test Cases ***\nBoots\n    Evaluate    open('out/image').close()";
    let files = [
        ("tests/a.robot", suite),
        ("flash.sh", script),
        ("other.sh", ""),
        ("board.txt", "x"),
        ("images/a", ""),
    ];
    let mut project = Project::new(pythons().remove(0), &files);
    project.write("../scratch/steps.jsonl", "");
    let scratch = project.root.with_file_name("scratch");
    let mut watch = Watch::start(&project.root, &[], &scratch.join("sentinel")).unwrap();
    let step = Command::new("sh").arg("flash.sh").current_dir(&project.root).output().unwrap();
    assert!(step.status.success());

    let mut line = serde_json::to_value(watch.take().unwrap()).unwrap();
    let step = json!({
        "step": "rig-set-up", "worker": 0, "command": "./flash.sh", "variables": { "PORT": "1" },
    });
    line.as_object_mut().unwrap().extend(step.as_object().unwrap().clone());
    let other = json!({ "step": "rig-set-up", "worker": 1, "command": "sh other.sh" });
    let settings = json!({ "settings": ["/robot"] });
    project.write("../scratch/steps.jsonl", &format!("{settings}\n{line}\n{other}\n"));
    project.set("TESTSIEVE_WORKER", "0");
    let plan = json!({ "steps": scratch.join("steps.jsonl"), "options_are_declared": true });
    project.robot(&plan.to_string(), "tests").tests["Boots"]
        .has("perhaps flash.sh by rig-set-up, perhaps board.txt by rig-set-up, setting /robot")
        .has("folder images by rig-set-up, env LAB by rig-set-up, file out/image = ")
        .lacks("env PORT, perhaps other.sh, reported options, folder tests, folder .");
}
