//! `apply`, `remove` and `start`, on real qcow2 backing chains.

use serde_json::json;
use testsieve_test_support::{Project, names};

use super::{answer, apply, content, lab, take};

const STATE: &str = ".git/testsieve/snapshots/snapshots.json";

/// Those beside the two listed images.
fn files(project: &Project) -> Vec<String> {
    let listing = project.sh(r#"ls "$VMS""#).stdout;
    let made = listing.lines().filter(|file| !["bare.qcow2", "database.qcow2"].contains(file));
    made.map(str::to_owned).collect()
}

fn chain(project: &Project, image: &str) -> Vec<String> {
    let command =
        format!(r#"cd "$VMS"; qemu-img info --backing-chain --output json {image}.qcow2"#);
    names(&project.sh(&command).json(), "filename")
        .iter()
        .map(|it| it.replace(".qcow2", ""))
        .collect()
}

/// The image that `back` would start from now.
fn image_in_use(project: &Project) -> String {
    let ran = project.sh(r#"rm -f ~/before-*; testsieve snapshots start back b; rm "$VMS/b.run""#);
    ran.stdout.trim().into()
}

#[test]
fn a_snapshot_is_made_once_and_machines_start_from_it() {
    let project = lab();
    assert_eq!(project.sh("testsieve snapshots start back early").stdout, "database\n");
    assert_eq!(take(&project, "journal"), "db");
    assert_eq!(content(&project, "early.run"), [0, 22, 33, 0]);

    let name = apply(&project, "");
    assert_eq!(take(&project, "journal"), "AS db");
    assert_eq!(chain(&project, &name), [&name, "database", "bare"]);
    assert_eq!(files(&project), ["early.run".to_owned(), format!("{name}.qcow2")]);

    let again = answer(&project, "apply -p p");
    assert_eq!([&again["snapshots"], &again["cost"]], [&json!([]), &json!(0)]);
    assert_eq!(project.sh("testsieve snapshots start front late").stdout.trim(), name);
    assert_eq!(take(&project, "journal"), "");
    assert_eq!(content(&project, "late.run"), [11, 22, 33, 0]);
}

#[test]
fn a_changed_installation_makes_a_new_snapshot() {
    let project = lab();
    let mut name = apply(&project, "");
    for (file, old, new, cause) in [
        ("testsieve.toml", "2 33", "2 34", "the installation of db changed"),
        ("rigs/rows.txt", "one", "two", "the installation of db changed"),
        ("rigs/install.sh", "set -e", "set -eu", "the installation of AS changed"),
        ("testsieve.toml", "mv ", "mv -f ", "database changed, or the commands that copy it"),
    ] {
        project.replace(file, old, new);
        assert_eq!(answer(&project, "plan -p p")["stale"], json!({ &name: cause }));
        assert_eq!(image_in_use(&project), "database");
        name = apply(&project, "--prune");
        assert_eq!(files(&project), [format!("{name}.qcow2")]);
        assert_eq!(content(&project, &files(&project)[0]), [11, 22, 34, 0]);
    }
}

#[test]
fn a_snapshot_keeps_the_one_that_it_was_made_from() {
    let project = lab();
    let parent = apply(&project, "");
    let more = "[components]\ncache = { cost = 9, install = 'sh rigs/install.sh 3 44' }";
    project.replace("testsieve.toml", "[components]", more);
    project.replace("testsieve.toml", "front = [\"AS\"]", "front = ['AS', 'cache']");
    let child = apply(&project, "--prune");
    assert_eq!(chain(&project, &child), [&child, &parent, "database", "bare"]);
    assert_eq!(answer(&project, "apply -p p --prune")["drop"], json!([]));
    assert_eq!(content(&project, &format!("{child}.qcow2")), [11, 22, 33, 44]);

    project.replace("testsieve.toml", "0 11", "0 12");
    assert_eq!(answer(&project, "plan -p p")["stale"].as_object().unwrap().len(), 2);
    project
        .try_sh("testsieve snapshots remove database")
        .exits(2)
        .says("no snapshot that `apply` made");
    project.sh(&format!("testsieve snapshots remove {parent}"));
    assert_eq!(files(&project), [""; 0]);
}

#[test]
fn a_snapshot_that_is_not_worth_its_storage_is_named_and_pruned() {
    let project = lab();
    let name = apply(&project, "");
    project.replace("testsieve.toml", "snapshot-cost", "storage-cost = 500\nsnapshot-cost");
    assert_eq!(answer(&project, "apply --prune")["drop"], json!([]));
    // One selection says nothing of what other sets need.
    assert_eq!(answer(&project, "apply -p p --set store --prune")["drop"], json!([]));
    project.sh("testsieve run -p p");
    assert_eq!(answer(&project, "apply --prune --time-limit 0s")["optimal"], false);
    assert_eq!(answer(&project, "apply")["drop"], json!(["database", name]));
    assert_eq!(files(&project).len(), 1);
    assert_eq!(answer(&project, "apply --prune")["drop"], json!(["database"]));
    assert_eq!(files(&project), [""; 0]);
    assert_eq!(content(&project, "database.qcow2"), [0, 22, 0, 0]);
}

#[test]
fn a_plan_that_ran_out_of_time_uses_the_snapshots_that_exist() {
    let project = lab();
    project.replace("testsieve.toml", "snapshot-cost", "max-snapshots = 3\nsnapshot-cost");
    let name = apply(&project, "");
    project.sh("testsieve run -p p");
    let hasty = answer(&project, "apply --prune --time-limit 0s");
    assert_eq!(hasty["machines"]["front"]["image"], name);
    assert_eq!(image_in_use(&project), name);
}

#[test]
fn a_command_fails_with_its_first_failing_line() {
    let project = lab();
    project.replace("testsieve.toml", "sh rigs/install.sh 2", "false\\nsh rigs/install.sh 2");
    project.try_sh("testsieve snapshots apply -p p").exits(1).says("installing db ended");
    assert_eq!(files(&project), [""; 0]);
}

#[test]
fn a_lost_image_is_named_with_the_way_out() {
    let project = lab();
    let name = apply(&project, "");
    project.sh(r#"rm "$VMS"/testsieve-*"#);
    let way_out = format!("testsieve snapshots remove {name}");
    project.try_sh("testsieve snapshots start back b").exits(1).says(&way_out);
    project.sh(&way_out);
    assert_eq!(image_in_use(&project), "database");
}

#[test]
fn a_snapshot_that_went_wrong_is_removed_and_never_used() {
    let project = lab();
    for (mishap, code, message) in [
        ("echo no space; exit 7", 1, "installing db ended with exit status: 7\n  no space"),
        ("echo more >> rigs/rows.txt", 1, "a file of db changed meanwhile"),
        ("kill -TERM $(cat ~/pid)", 143, "stopped by a signal"),
        ("sleep 600", 1, "installing db took longer than 1s"),
    ] {
        if mishap.starts_with("sleep") {
            project.replace("testsieve.toml", "cost = 3,", "cost = 3, timeout = '1s',");
        }
        project.write("../before-db", mishap);
        project
            .try_sh("echo $$ > ~/pid; exec testsieve snapshots apply -p p")
            .exits(code)
            .says(message);
        assert_eq!(files(&project), [""; 0]);
        assert!(!project.read(STATE).contains("testsieve-"));
    }
}

#[test]
fn further_sigterms_do_not_cut_the_clearing_up() {
    let project = lab();
    project.write("../before-db", "kill -TERM $(cat ~/pid)");
    // The pause makes it a second request, and no echo of the first.
    let again = "discard = 'sleep 0.6; kill -TERM $(cat ~/pid) $$; sleep 0.1; ";
    project.replace("testsieve.toml", "discard = '", again);
    project.try_sh("echo $$ > ~/pid; exec testsieve snapshots apply -p p").exits(143);
    assert_eq!(files(&project), [""; 0]);
}

#[test]
fn after_a_kill_the_next_apply_clears_up() {
    const KILL: &str = "echo $$ > ~/orphan; kill -KILL $(cat ~/pid); exec sleep 600";
    for is_saving in [false, true] {
        let project = lab();
        let saved = "$IMAGE.qcow2\"; test ! -e ~/before-end || . ~/before-end'\ndiscard";
        project.replace("testsieve.toml", "$IMAGE.qcow2\"'\ndiscard", saved);
        project.write(if is_saving { "../before-end" } else { "../before-AS" }, KILL);
        assert_eq!(
            project.try_sh("echo $$ > ~/pid; exec testsieve snapshots apply -p p").code,
            None
        );
        assert!(files(&project)[0].ends_with(if is_saving { ".qcow2" } else { ".run" }));
        assert_eq!(image_in_use(&project), "database");

        let name = apply(&project, "");
        assert_eq!(files(&project), [format!("{name}.qcow2")]);
        assert_eq!(content(&project, &files(&project)[0]), [11, 22, 33, 0]);
        project.sh("! grep -qs sleep /proc/$(cat ~/orphan)/cmdline");
    }
}

#[test]
fn a_removal_that_fails_is_tried_again() {
    let project = lab();
    project.replace("testsieve.toml", "delete = '", "delete = 'test -e ~/online && ");
    apply(&project, "");
    project.try_sh("testsieve snapshots remove --all").exits(1).says("the next apply tries again");
    assert_eq!((image_in_use(&project), files(&project).len()), ("database".into(), 1));
    project.sh("touch ~/online; testsieve snapshots apply");
    assert_eq!(files(&project), [""; 0]);
}

#[test]
fn jobs_share_a_folder_that_outlives_their_workspaces() {
    let project = lab();
    let project = project.with_env("TESTSIEVE_SNAPSHOTS", &project.outside("state"));
    project.sh("git clone -q . ../other
        (cd ../other; testsieve snapshots apply -p p) & testsieve snapshots apply -p p; wait $!");
    assert_eq!(take(&project, "journal"), "AS db");
    project.sh("rm -r .git/testsieve ../other");
    assert_eq!(files(&project), [image_in_use(&project) + ".qcow2"]);
}

#[test]
fn a_damaged_or_newer_file_is_left_alone() {
    let project = lab();
    for (text, message) in
        [("{\"version\": 1, \"snap", "or delete it"), ("{\"version\": 2}", "upgrade")]
    {
        project.write(STATE, text);
        project.try_sh("testsieve snapshots apply -p p").exits(2).says(message);
        assert_eq!(image_in_use(&project), "database");
        assert_eq!(project.read(STATE), text);
    }
}

#[test]
fn a_cost_that_is_left_out_is_measured() {
    let project = lab();
    project.replace("testsieve.toml", "cost = 3, ", "");
    let cost = || answer(&project, "plan -p p --set store")["cost"].as_f64().unwrap();
    assert_eq!(cost(), 60.0);
    image_in_use(&project);
    let state: serde_json::Value = serde_json::from_str(&project.read(STATE)).unwrap();
    assert_eq!(cost(), state["install_times"]["db"][0]);
}

#[test]
fn a_mistake_is_named_before_anything_runs() {
    let project = lab();
    project.replace("testsieve.toml", "sh rigs/install.sh 2 33", " ");
    project.try_sh("testsieve snapshots apply -p p").exits(2).says("`install` of `db` is empty");
    project.replace("testsieve.toml", "install = \" \", ", "");
    project.try_sh("testsieve snapshots apply -p p").exits(2).says("`db` has no `install` command");
    project.replace("testsieve.toml", "discard =", "# discard =");
    project.try_sh("testsieve snapshots apply -p p").exits(2).says("no `discard` command");
    project.try_sh("testsieve snapshots start frnt f").exits(2).says("did you mean `front`?");
    for (old, new, message) in [
        ("[machines]", "[machines]\nFront = []", "`Front` and `front` are one name to Robot"),
        ("bare =", "testsieve-bare =", "rename `testsieve-bare`"),
        ("{ back = 1 }", "{ bakc = 1 }", "testsieve.toml:9: unknown machine `bakc`"),
        ("[images]", "[images]\nstorage-cost = 1", "put it above the tables"),
    ] {
        project.replace("testsieve.toml", old, new);
        project.try_sh("testsieve snapshots apply -p p").exits(2).says(message);
    }
    assert_eq!(take(&project, "journal"), "");
}
