//! What `run` and the ledger have to do with machines.

use testsieve_test_support::Project;

use super::{answer, apply, lab, take};

#[test]
fn each_set_gets_the_images_of_its_machines() {
    let project = lab();
    let step = "[run]\nset-up = [{ run = 'echo $TESTSIEVE_IMAGE_BACK > ~/step' }]\n";
    project.append("testsieve.toml", step);
    let told =
        || ["Tests.Web", "Tests.Store", "Tests.Plain", "step"].map(|file| take(&project, file));
    project.sh("testsieve run -p p");
    assert_eq!(told(), ["bare;AS;database;db;", "-;-;database;db;", "-;-;-;-;", "database"]);

    let name = apply(&project, "--max-age 0s");
    assert_eq!(project.owed_sets("p"), [""; 0]);
    project.sh("testsieve run -p p --all");
    let expected = [format!("{name};;{name};;"), format!("-;-;{name};;"), "-;-;-;-;".into(), name];
    assert_eq!(told(), expected);
}

#[test]
fn a_pass_is_no_proof_for_other_machines() {
    let project = lab();
    project.test("p");
    let (web, both) = (&["web"][..], &["store", "web"][..]);
    for (file, old, new, owed) in [
        ("testsieve.toml", "0 11", "0 12", web),
        ("testsieve.toml", "1 22", "1 23", both),
        ("testsieve.toml", "front = 18", "front = 17", web),
        ("testsieve.toml", "{ back = 1 }", "{ front = 1 }", &["store"]),
        ("testsieve.toml", "machines = { back = 1 }", "", &["store"]),
        ("testsieve.toml", "front = [\"AS\"]", "front = ['AS', 'DB']", web),
        ("testsieve.toml", "cost = 2,", "cost = 2, conflicts = ['db'],", both),
        ("testsieve.toml", "bare = []", "trixie = []", both),
        ("testsieve.toml", "create -q", "create", both),
        ("rigs/rows.txt", "one", "two", both),
        ("rigs/install.sh", "set -e", "set -eu", &["plain", "store", "web"]),
        ("testsieve.toml", "cost = 2,", "cost = 9,", &[]),
        ("testsieve.toml", "back = [\"db\"]", "back = ['db', 'DB']", &[]),
    ] {
        project.replace(file, old, new);
        assert_eq!(project.owed_sets("p"), owed, "{new}");
        project.sh("git checkout -q .");
    }
    project.replace("testsieve.toml", "0 11", "0 12");
    project.sh("testsieve select -p p").says("[components.AS]");
}

#[test]
fn a_set_depends_on_the_machines_of_sets_that_share_its_suites() {
    let project = lab();
    project.append("testsieve.toml", "[test-sets.quick]\npaths = ['tests/web.robot']\n");
    project.sh("testsieve run -p p --set quick");
    assert_eq!(take(&project, "Tests.Web"), "bare;AS;database;db;");
    project.replace("testsieve.toml", "0 11", "0 12");
    assert_eq!(project.select("p", &["--set", "quick"])["test_sets"][0], "quick");
}

fn instances(project: &Project, options: &str) -> [u64; 2] {
    let machines = answer(project, &format!("plan {options}"))["machines"].take();
    ["front", "back"].map(|machine| machines[machine]["instances"].as_u64().unwrap())
}

#[test]
fn runs_come_from_the_selection_or_from_the_ledger() {
    let project = lab();
    assert_eq!([instances(&project, "-p p"), instances(&project, "")], [[18, 11], [0, 0]]);
    project.sh("testsieve run -p p --set web");
    assert_eq!([instances(&project, "-p p"), instances(&project, "")], [[0, 1], [18, 10]]);
    project.sh("testsieve run -p p --all");
    assert_eq!(instances(&project, ""), [36, 21]);
    assert_eq!(instances(&project, "--period 0s"), [0, 0]);
}
