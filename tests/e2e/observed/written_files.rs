//! What the run writes is no input, but what it only adds to, or makes once, is.

use super::case::{Case, case, python_case, suite};
use super::scene::{Scene, Way, assert_covers};

const READ: &str = "${text} =  Get File  out/rig.cfg\nShould Contain  ${text}  good";

/// After so many passes nothing runs, until somebody runs the `edit`.
fn check(way: Way, config: &str, case: Case, passes: usize, edit: &str) {
    let scene = Scene::new(way, config, vec![case]);
    scene.build();
    (0..passes).for_each(|_| scene.pass());
    assert_eq!(scene.selected().first(), None);
    scene.project.sh(edit);
    assert_covers(&scene.selected(), &scene.failing());
}

#[test]
fn a_file_that_a_step_seeds_or_patches_counts_once_somebody_edits_it() {
    let step = |run| format!("[run]\none-process = true\nset-up = [{{ run = '{run}' }}]");
    let seeding = step("mkdir -p out; [ -f out/rig.cfg ] || echo good > out/rig.cfg");
    check(Way::Run, &seeding, case("", READ), 1, "echo bad > out/rig.cfg");

    let patched = case("", READ).file("/out/rig.cfg", "good port=0\n");
    let patching = step("sed -i s/port=0/port=1/ out/rig.cfg");
    check(Way::Run, &patching, patched, 2, "echo bad > out/rig.cfg");
}

#[test]
fn so_does_one_that_a_library_seeds() {
    let seed = "FILE = pathlib.Path('out/rig.cfg')\nFILE.exists() or FILE.write_text('good')";
    let case = python_case(seed, "FILE.read_text()").file("/out/.keep", "");
    check(Way::ArgumentFile, "", case, 1, "echo bad > out/rig.cfg");
}

#[test]
fn a_database_counts_for_each_process_that_opens_it() {
    let sql = |text| {
        format!("python -c \"import sqlite3; sqlite3.connect('out/db').executescript('{text}')\"")
    };
    let query = "Evaluate  sqlite3.connect('out/' + 'db').execute('select * from limits')";
    let scene = Scene::new(Way::Run, "", vec![case("", query).file("z.robot", &suite("", query))]);
    scene.build();
    scene.project.sh(&format!("mkdir out; {}", sql("create table limits (most)")));
    scene.pass();
    assert_eq!(scene.selected().first(), None);
    scene.project.sh(&sql("drop table limits"));
    assert_covers(&scene.selected(), &scene.failing());
}

#[test]
fn a_listed_folder_counts_by_the_names_that_no_run_has_made() {
    let steps = "Create File  out/report-${{time.time()}}.txt\n\
        ${count} =  Count Files In Directory  out  *.img\nShould Be True  ${count} == 1";
    check(Way::ArgumentFile, "", case("", steps).file("/out/a.img", ""), 2, "touch out/b.img");
}

#[test]
fn what_a_test_only_appends_to_is_no_input() {
    let case = case("", "Append To File  out/trend.csv  1").file("/out/trend.csv", "0");
    let scene = Scene::new(Way::ArgumentFile, "", vec![case]);
    scene.build();
    scene.pass();
    assert_eq!(scene.selected().first(), None);
}

#[test]
fn a_large_file_counts_whole() {
    let case = python_case("", "open('out/disk.img', 'rb').read(4).decode()");
    let scene = Scene::new(Way::ArgumentFile, "", vec![case]);
    scene.build();
    scene.project.sh("mkdir out; printf good > out/disk.img; truncate -s 17M out/disk.img");
    scene.pass();
    assert_eq!(scene.selected().first(), None);
    scene.project.sh("printf bad. | dd of=out/disk.img conv=notrunc");
    assert_covers(&scene.selected(), &scene.failing());
}

#[test]
fn an_output_folder_that_holds_the_image_hides_nothing() {
    let scene = Scene::new(Way::Run, "", vec![case("", READ)]);
    scene.project.replace(
        "testsieve.toml",
        "> fw.bin'\nartifacts = ['",
        "> out/fw.bin'\nartifacts = ['out/",
    );
    scene.project.sh("mkdir out");
    scene.build();
    scene.project.sh("printf good > out/rig.cfg; testsieve run -p p --output-dir out");
    assert_eq!(scene.selected().first(), None);
    scene.project.sh("echo bad > out/rig.cfg");
    assert_covers(&scene.selected(), &scene.failing());
}
