//! Two firmware repositories and a test repository, each with a job and workspaces of its own.

use testsieve_test_support::{Project, Sidecar};

use crate::controller::{Build, Controller, example};
use crate::firmware::{served, with_commit_before_tests, with_token, without_testsieve};
use crate::freestyle::run_script;

const GATEWAY: [&str; 2] = ["gateway: boot", "gateway: radio"];
const SENSOR: [&str; 2] = ["sensor: boot", "sensor: radio"];
const BOTH: [&str; 4] = [GATEWAY[0], GATEWAY[1], SENSOR[0], SENSOR[1]];

fn repositories() -> (Sidecar, [Project; 3]) {
    let projects = ["application", "modem", "system-tests"]
        .map(|name| Project::copy_of(&format!("docs/example-three-repositories/{name}")));
    let (sidecar, _) = served(&projects[2]);
    let projects = projects.map(|project| sidecar.serving(&project));
    (sidecar, projects)
}

/// Changes the image of one product.
fn change(firmware: &Project, product: &str) {
    let name = format!("added_{}", firmware.read(&format!("src/{product}.c")).len());
    firmware.append(&format!("src/{product}.c"), &format!("const int {name} = 1;\n"));
    firmware.commit("Change an image");
}

fn build(jenkins: &mut Controller, component: &str, firmware: &Project) -> Build {
    jenkins.run(component, firmware, &example("three-repositories/build.Jenkinsfile")).ok()
}

fn test(jenkins: &mut Controller, tests: &Project) -> Build {
    jenkins.run("system-tests", tests, &example("three-repositories/test.Jenkinsfile")).ok()
}

#[test]
fn a_product_is_owed_when_any_of_its_components_changed() {
    let (_sidecar, [application, modem, tests]) = repositories();
    let jenkins = &mut Controller::start(&tests);
    build(jenkins, "application", &application).says("Scheduling system-tests");
    let modem_archive = build(jenkins, "modem", &modem).archive;
    test(jenkins, &tests).has("passed", &BOTH).ran_tests(8);

    // Neither: new commits, and the same images.
    for (component, firmware) in [("application", &application), ("modem", &modem)] {
        firmware.append("src/main.c", "/* A comment. */\n");
        firmware.commit("Comment");
        build(jenkins, component, firmware);
    }
    test(jenkins, &tests).has("skipped", &BOTH).ran_tests(0);

    change(&modem, "sensor");
    build(jenkins, "modem", &modem);
    test(jenkins, &tests).has("passed", &SENSOR).has("skipped", &GATEWAY);

    change(&application, "gateway");
    build(jenkins, "application", &application);
    test(jenkins, &tests).has("passed", &GATEWAY).has("skipped", &SENSOR);

    for (component, firmware) in [("application", &application), ("modem", &modem)] {
        change(firmware, "gateway");
        build(jenkins, component, firmware);
    }
    test(jenkins, &tests).has("passed", &GATEWAY).has("skipped", &SENSOR);

    // The wrong image, under a record that has passed.
    let image = |product: &str| modem_archive.join(format!("out/{product}/modem.elf"));
    std::fs::copy(image("sensor"), image("gateway")).unwrap();
    test(jenkins, &tests)
        .has("passed", &GATEWAY)
        .has("skipped", &SENSOR)
        .says("out/gateway/modem.elf");

    // A component without a record. The workspaces still hold the last one.
    build(jenkins, "modem", &without_testsieve(&modem));
    test(jenkins, &tests).has("passed", &BOTH);

    test(jenkins, &without_testsieve(&tests))
        .has("passed", &["gateway: all tests", "sensor: all tests"])
        .ran_tests(8);
}

#[test]
fn the_test_job_may_copy_the_builds_and_keeps_to_its_commit() {
    let (_sidecar, [application, modem, tests]) = repositories();
    let jenkins = &mut Controller::start(&tests);
    let test_job = example("three-repositories/test.Jenkinsfile");
    let private = example("three-repositories/build.Jenkinsfile").replace("properties(", "// (");
    jenkins.run("application", &application, &private).ok();
    jenkins.run("system-tests", &tests, &test_job).ends("FAILURE").says("Unable to find project");

    build(jenkins, "application", &application);
    build(jenkins, "modem", &modem);
    let overtaken =
        with_commit_before_tests(&test_job, r#"echo "    Fail" >>tests/radio/limits.robot"#);
    jenkins.run("system-tests", &tests, &overtaken).ok().has("passed", &BOTH).ran_tests(8);
    jenkins.run("system-tests", &tests, &test_job).ends("FAILURE");
}

#[test]
fn curl_asks_with_a_revision_for_each_component() {
    let (_sidecar, projects) = repositories();
    let [application, modem, tests] = projects.map(|project| with_token(&project));
    let deliver = |component: &str, firmware: &Project| {
        let revision = firmware.commit("Deliver");
        firmware.build("gateway");
        firmware
            .with_env("TESTS", tests.root.to_str().unwrap())
            .sh(r#"mkdir -p "$TESTS/out/gateway"; cp out/gateway/*.elf "$TESTS/out/gateway""#);
        format!("{component}={revision}")
    };
    let tests_run = |revisions: &[&str]| {
        let agent = without_testsieve(&tests).with_env("REVISIONS", &revisions.join(" "));
        run_script(&agent, &["curl.sh", "gateway", "--exclude=battery"], 0)
    };
    let deliver_both = || [deliver("application", &application), deliver("modem", &modem)];
    let test_both = || tests_run(&deliver_both().each_ref().map(String::as_str));

    tests.testsieve(&["publish"]).ok();
    assert_eq!(test_both(), 4);
    assert_eq!(test_both(), 0);
    for changed in [&[&modem][..], &[&application], &[&application, &modem]] {
        changed.iter().for_each(|firmware| change(firmware, "gateway"));
        assert_eq!(test_both(), 4);
    }
    let [application, modem] = deliver_both();
    assert_eq!(tests_run(&[&application, &modem]), 0);
    assert_eq!(tests_run(&[&application]), 4, "a missing component");
    assert_eq!(tests_run(&[&application, "modem=0123456789abcdef"]), 4, "an unknown revision");

    tests.append("tests/radio/limits.robot", "    No Operation\n");
    tests.commit("Change a test");
    assert_eq!(tests_run(&[&application, &modem]), 4, "tests that were not published");
    tests.testsieve(&["publish"]).ok();
    assert_eq!(tests_run(&[&application, &modem]), 2);
}
