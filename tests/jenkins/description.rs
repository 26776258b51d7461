//! The summary for a review stands on the build's page.

use crate::controller::Controller;
use crate::firmware::{self, on_rig, served, with_token};

#[test]
fn the_builds_page_names_the_failure_and_holds_no_markup() {
    let (sidecar, project) = served(&firmware::repository());
    let project = with_token(&project);
    let mut jenkins = Controller::start(&project);
    let stages = on_rig("testsieveStages(testsieveSelect(job))");
    let passed = jenkins.run("job", &project, &stages).ok().description;
    assert_eq!(passed.matches(": 1 passed in ").count(), 3, "{passed}");
    let skipped = jenkins.run("job", &project, &stages).ok().description;
    assert!(skipped.contains("Skipped 3 tests"), "{skipped}");

    project.replace("main.c", "radio", "<img src=x>");
    project.commit("Break the radio");
    for jenkinsfile in [stages, on_rig("testsieveRun(job)")] {
        let failed = jenkins.run("job", &project, &jenkinsfile).ends("FAILURE").description;
        let link = format!("Details: {}/selection?id=", sidecar.url);
        for text in ["`Tests.Radio.Checks.Answers` failed", "‹img src=x›", "main.c", &link] {
            assert!(failed.contains(text), "no {text:?} in:\n{failed}");
        }
        assert!(!failed.contains('<'), "{failed}");
    }
}
