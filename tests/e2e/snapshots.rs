//! `testsieve snapshots`, on the examples of its manual.

mod file;
mod making;
mod running;

use serde_json::Value;
use testsieve_test_support::{Project, source_root};

/// The manual's TOML block of this number.
fn example(number: usize) -> String {
    let manual = std::fs::read_to_string(source_root().join("docs/snapshots.md")).unwrap();
    manual.split("```toml\n").nth(number + 1).unwrap().split("```").next().unwrap().into()
}

/// An installation fills one sector of the disk with a byte, and notes that in `~/journal`.
const INSTALL: &str = r#"
qemu-io -c "write -q -P $2 $(($1 * 512)) 512" "$VMS/$INSTANCE.run"
echo "$COMPONENT" >> ~/journal
test ! -e ~/"before-$COMPONENT" || . ~/"before-$COMPONENT"
"#;

const TABLES: &str = r#"
snapshot-cost = 20
[products.p]
build = "echo 1 > fw.bin"
artifacts = ["fw.bin"]
[test-sets.web]
machines = { front = 18, back = 10 }
[test-sets.store]
machines = { back = 1 }
[components]
AS = { cost = 2, install = "sh $PWD/rigs/install.sh 0 11" }
DB = { cost = 5, install = "sh rigs/install.sh 1 22" }
db = { cost = 3, install = "sh rigs/install.sh 2 33", needs = ["DB"], inputs = ["rigs/rows.txt"] }
[images]
bare = []
database = ["DB"]
[machines]
front = ["AS"]
back = ["db"]
"#;

/// Notes the variables that its suite gets.
const SUITE: &str = "*** Settings ***
Library  OperatingSystem
*** Test Cases ***
Starts
  FOR  ${name}  IN  IMAGE_FRONT  INSTALL_FRONT  IMAGE_BACK  INSTALL_BACK
    ${value} =  Get Variable Value  \\${TESTSIEVE_${name}}  -
    Append To File  %{HOME}/${SUITE NAME}  ${value};
  END
";

/// With real qcow2 images in `../vms`, and the manual's commands for them.
fn lab() -> Project {
    let manual = example(1);
    let config = format!("{TABLES}{}", &manual[manual.find("[snapshots]").unwrap()..]);
    let project = Project::with_files(&[
        ("testsieve.toml", &config),
        (".gitignore", "fw.bin\n"),
        ("rigs/install.sh", &format!("set -e{INSTALL}")),
        ("rigs/rows.txt", "one\n"),
        ("tests/web.robot", SUITE),
        ("tests/store.robot", SUITE),
        ("tests/plain.robot", SUITE),
    ]);
    let project = project.with_env("VMS", &project.outside("vms"));
    let project = project.with_env("TMPDIR", &project.outside(""));
    project.sh(r#"mkdir "$VMS"; cd "$VMS"; qemu-img create -q -f qcow2 bare.qcow2 1M
        qemu-img create -q -f qcow2 -F qcow2 -b bare.qcow2 database.qcow2
        qemu-io -c "write -q -P 22 512 512" database.qcow2"#);
    project.build("p");
    project
}

#[track_caller]
fn answer(project: &Project, words: &str) -> Value {
    project.sh(&format!("testsieve snapshots {words} --format json")).json()
}

/// Returns the name of the one snapshot that it makes.
#[track_caller]
fn apply(project: &Project, options: &str) -> String {
    let made = answer(project, &format!("apply -p p {options}"))["snapshots"].take();
    assert_eq!(made.as_array().unwrap().len(), 1);
    made[0]["name"].as_str().unwrap().into()
}

/// The words of a file beside the repository, which is then removed.
fn take(project: &Project, file: &str) -> String {
    let text = std::fs::read_to_string(project.outside(file)).unwrap_or_default();
    let _ = std::fs::remove_file(project.outside(file));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first byte of each component's sector, through the whole backing chain.
#[track_caller]
fn content(project: &Project, file: &str) -> [u8; 4] {
    project
        .sh(&format!(r#"qemu-img check -q "$VMS/{file}"; qemu-img convert "$VMS/{file}" ~/raw"#));
    let disk = std::fs::read(project.outside("raw")).unwrap();
    [0, 1, 2, 3].map(|sector| disk[sector * 512])
}
