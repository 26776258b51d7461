//! Which files count for a snapshot, and for the sets that start from it.

use serde_json::json;
use testsieve_test_support::Project;

use super::{answer, apply, lab};

/// `AS`, which only `web` uses, first runs this command.
fn lab_with(command: &str) -> Project {
    let project = lab();
    project.replace("testsieve.toml", "sh $PWD/rigs", &format!("{command}; sh $PWD/rigs"));
    project
}

fn is_stale(project: &Project) -> bool {
    answer(project, "plan -p p")["stale"] != json!({})
}

#[test]
fn a_new_build_outdates_the_snapshot_that_holds_the_old_one() {
    for command in ["cat build/fw.bin", "ls $PWD/build", "cat build/*.bin"] {
        let project = lab_with(&format!("{command} >> install.log"));
        project.replace("testsieve.toml", "[\"fw.bin\"]", "['fw.bin', 'build/fw.bin']");
        project.write("build/fw.bin", "1");
        apply(&project, "");
        project.write("build/other.qcow2", "a machine");
        assert!(!is_stale(&project), "{command}");
        project.write("build/fw.bin", "2");
        assert!(is_stale(&project), "{command}");
    }
}

#[test]
fn a_large_disk_is_known_by_its_size_and_time() {
    let project = lab_with("test -e base.raw");
    project.sh("truncate -s 65M base.raw");
    apply(&project, "");
    assert!(!is_stale(&project));
    project.sh("touch -t 200101010000 base.raw");
    assert!(is_stale(&project));
}

#[test]
fn files_count_however_the_commands_reach_them() {
    let project = lab_with("cat seeds/$COMPONENT.txt sql/*.sql; ls $PWD/roles");
    project.replace("testsieve.toml", "clone = '", "clone = 'sh cloud/login.sh; ");
    let files = ["seeds/AS.txt", "sql/a.sql", "roles/a/b", "cloud/login.sh", "rigs/lib/common.sh"];
    for file in files.iter().chain(&["seeds/other.txt"]) {
        project.write(file, "true\n");
    }
    project.sh("git add .");
    apply(&project, "");
    project.append("seeds/other.txt", "true\n");
    assert!(!is_stale(&project));
    for file in files {
        project.append(file, "true\n");
        assert!(is_stale(&project), "{file}");
        project.sh("git checkout -q .");
    }
}

#[test]
fn a_set_owes_its_machines_files_whatever_else_claims_them() {
    let project = lab_with("cat docs/seed.txt data/seed.txt key.bin");
    project.replace("testsieve.toml", "{ back = 1 }", "{ back = 1 }\ninputs = ['data']");
    // Without coverage, `affected` would name every set.
    project.replace("testsieve.toml", "echo 1 > fw.bin", "cc -MD -c main.c -o fw.bin");
    project.write("main.c", "int version = 1;\n");
    project.append(".gitignore", "*.d\n");
    project.sh(
        "mkdir docs data; echo key.bin >> .gitignore; touch docs/seed.txt data/seed.txt key.bin
        git add .; git commit -qm seeds",
    );
    project.build("p");
    project.test("p");
    for (file, owed) in [("docs/seed.txt", &["web"][..]), ("data/seed.txt", &["store", "web"])] {
        project.write(file, "new");
        assert_eq!(project.owed_sets("p"), owed, "{file}");
        let affected = project.sh("testsieve affected --format json").json();
        assert_eq!(affected["products"][0]["test_sets"], json!(owed), "{file}");
        project.sh("git checkout -q .");
    }
    project.write("key.bin", "new");
    assert_eq!(project.owed_sets("p"), ["web"]);
}

#[test]
fn inputs_that_match_nothing_are_named() {
    let project = lab();
    project.replace("testsieve.toml", "rigs/rows.txt", "rigs/rwos.txt");
    for command in ["snapshots plan", "snapshots apply", "doctor"] {
        let ran = project.try_sh(&format!("testsieve {command}"));
        ran.says("`rigs/rwos.txt` in `inputs` of the component db matches nothing");
    }
}
