//! Test code counts by keyword, and with atomic tests by test.

use testsieve_test_support::Project;

use crate::fixture::*;

const SHARED: &str = "tests/shared.resource";
const ONE: &str = "tests/one/suite.robot";

fn sharing(granularity: &str) -> Project {
    let project = small(true);
    project.append("testsieve.toml", &format!("[tests]\ngranularity = '{granularity}'\n"));
    project.write(
        SHARED,
        "*** Keywords ***\nCheck one\n    Log    1\nCheck two\n    Log    2\nSpare\n    Log    3\n",
    );
    for set in BOTH_SETS {
        project.replace(
            &format!("tests/{set}/suite.robot"),
            &format!("{set}.resource"),
            "shared.resource",
        );
    }
    project.commit("Share");
    build_both(&project);
    project.test("a");
    project
}

/// Unlike `Project::test`, this lets Robot warn.
fn run(project: &Project, options: &str) {
    project.sh(&format!(
        "testsieve select -p a --format robot {options} > ../run.args
         robot --nostatusrc -d ../run -A ../run.args
         testsieve record -p a ../run/output.xml"
    ));
}

fn owed(project: &Project) -> Vec<String> {
    tests_to_run(project, "a", &[])
}

#[test]
fn a_keyword_reruns_its_users_and_is_named() {
    let first = "Tests.One.Suite.First";
    for (granularity, expected) in
        [("suite", &[first, "Tests.One.Suite.Second"][..]), ("test", &[first])]
    {
        let project = sharing(granularity);
        project.test("b");
        project.replace(SHARED, "Log    3", "Fail    # Nobody calls this.");
        project.replace(ONE, "First\n", "First\n    [Documentation]    Words.\n");
        assert_eq!(owed(&project), NONE);
        assert_eq!(project.affected(&[]), NONE);

        project.replace(SHARED, "Log    1", "Log    one");
        assert_eq!(owed(&project), expected);
        let reason = "tests/shared.resource: test code changed (keyword Check one)";
        project.testsieve(&["explain", "a"]).ok().says(reason);
        project.testsieve(&["affected"]).ok().says(&format!("{reason} -> one\n"));
        project.sh("git add -A");
        project.testsieve(&["affected", "--staged"]).ok().says(&format!("{reason} -> one\n"));
        project.testsieve(&["explain", SHARED]).ok().says("-> one, two");
    }
}

#[test]
fn a_neighbour_neither_reruns_an_atomic_test_nor_hides_its_failure() {
    let project = sharing("test");
    project.replace(ONE, "First\n", "Zeroth\n    Log    0\nFirst\n");
    assert_eq!(owed(&project), ["Tests.One.Suite.Zeroth"]);
    project.test("a");

    // It fails in another position, under other tags and as part of its suite.
    let (config, suite) = (project.read("testsieve.toml"), project.read(ONE));
    project.replace("testsieve.toml", "'test'", "'suite'");
    project.replace(ONE, "Second\n", "Between\n    Log    1\nSecond\n    [Tags]    slow\n");
    project.sh("touch ~/fail-one");
    project.test("a");
    project.sh("rm ~/fail-one");
    project.write("testsieve.toml", config);
    project.write(ONE, suite);
    assert_eq!(owed(&project), ["Tests.One.Suite.Second"]);
    assert_eq!(reason(&project, "a"), "failed");
}

#[test]
fn a_failure_that_fits_no_planned_test_outlasts_an_edit_to_a_neighbour() {
    let project = sharing("test");
    project.append(
        ONE,
        "Twin\n    Log    1\nTwin\n    File Should Not Exist    /proc/self/root%{HOME}/fail-twin\n",
    );
    run(&project, "");
    assert_eq!(owed(&project), NONE);
    // Only the second twin runs, and its result could be either's.
    let suite = project.read(ONE);
    project.replace(ONE, "fail-twin", "fail-other");
    project.sh("touch ~/fail-other");
    run(&project, "");
    project.write(ONE, suite);
    assert_eq!(owed(&project).iter().filter(|test| test.ends_with("Twin")).count(), 2);
}

#[test]
fn a_variable_of_the_run_may_import_another_file_than_the_products() {
    let project = small(true);
    project.replace(ONE, "../one.resource", "../rigs/${PRODUCT}.resource");
    project.sh("mkdir tests/rigs; cp tests/one.resource tests/rigs/a.resource; git mv tests/one.resource tests/rigs/b.resource");
    project.commit("Rigs");
    build_both(&project);
    let as_b = ["--variable", "PRODUCT:b"];
    project.test("a");
    run(&project, &as_b.join(" "));
    assert_eq!(tests_to_run(&project, "a", &as_b), NONE);

    project.append("tests/rigs/b.resource", "    Log    more\n");
    assert_eq!(project.affected(&[]), ["a", "b"], "the last run of a imported it");
    assert_eq!(owed(&project), NONE);
    assert_eq!(tests_to_run(&project, "a", &as_b).len(), 2);
}

#[test]
fn a_submodule_that_is_not_checked_out_counts_by_its_commit() {
    let project = sharing("suite");
    let point_at = |digit: &str| {
        project
            .sh(&format!("git update-index --add --cacheinfo 160000,{},vendor", digit.repeat(40)));
    };
    project.replace(ONE, "Library", "Resource    ../../vendor/rig.resource\nLibrary");
    project.sh("mkdir vendor");
    point_at("1");
    project.commit("Vendor");
    project.build("a");
    run(&project, "");
    assert_eq!(owed(&project), NONE);
    project.replace(SHARED, "Log    3", "Log    three");
    assert_eq!(owed(&project), NONE);
    point_at("2");
    assert_eq!(project.owed_sets("a")[0], "one");
    assert!(reason(&project, "a").ends_with(" vendor"));
}
