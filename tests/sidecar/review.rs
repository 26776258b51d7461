//! The summary for a review, by each way to it, and the example pipelines that post it.

use serde_json::{Value, json};
use testsieve_test_support::{Project, ask_python, source_root};

use crate::http::{Mock, Request, reply};
use crate::valve;

#[test]
fn run_report_and_http_tell_the_same_of_a_failure() {
    let (project, sidecar) = valve::served(None);
    let good = project.commit("Calibrate");
    valve::run(&project, "gateway", 0);
    let bad = valve::jam(&project);
    project.build("gateway");
    let summary = project.try_sh("testsieve run -p gateway --format markdown").exits(1).stdout;
    let selection: Value = serde_json::from_str(&project.read("results/testsieve.json")).unwrap();
    let id = selection["id"].as_str().unwrap();
    let lines: Vec<&str> = summary.lines().collect();
    assert_eq!(
        lines[..5],
        [
            &format!("**testsieve:** `gateway` on `{bad}`: 1 failed, 2 passed"),
            "",
            "- `Tests.Valve.Opens` **failed**: `<b>jammed</b> @all != open`",
            &format!("  - Last good `{good:.12} Calibrate`, first bad `{bad} Save a *spring*`."),
            "  - Changed: `src/valve.c`",
        ]
    );
    assert!(
        lines[5].starts_with("- Ran 3 tests in `valve`, `frost`. Why: `src/valve.c"),
        "{summary}"
    );
    assert_eq!(lines[6..], ["", &format!("[Details]({}/selection?id={id})", sidecar.url)]);

    assert_eq!(project.read("results/summary.md"), summary);
    let reported = project.testsieve(&["report", "--selection", id, "--format", "markdown"]);
    assert_eq!(reported.ok().stdout, summary);
    let served = Request::get(&sidecar, &format!("/v1/report/summary?id={id}")).send().ok();
    assert_eq!(served.body, summary);
    project.try_sh("testsieve report --format markdown").exits(2).says("--selection");
}

#[test]
fn it_tells_what_was_skipped_and_what_is_owed_also_without_a_sidecar() {
    let project = valve::project();
    project.build("gateway");
    project.sh("testsieve run -p gateway --set frost");
    let ran = project.sh("testsieve run -p gateway --budget 0% --format markdown");
    let ran = ran.says("- Skipped 1 test in `frost`, with proof. That saved ");
    assert!(!ran.says("- Still owed: 2 tests in `valve`.").stdout.contains("Details"));

    let lonely = project.with_env("TESTSIEVE_SERVER", "127.0.0.1:1");
    let ran = lonely
        .sh("testsieve run -p gateway --job-url 'https://ci.example/a (1)' --format markdown");
    ran.says("3 passed").says("[Details](https://ci.example/a%20%281%29)");
}

fn example(name: &str) -> Value {
    let script = "import yaml\nanswer = lambda file: yaml.safe_load(open(file))";
    ask_python(script, &json!([[source_root().join("docs/ci").join(name)]])).remove(0)
}

fn failing_project() -> Project {
    let project = valve::project();
    valve::jam(&project);
    project
}

#[test]
fn the_gitlab_example_comments_on_its_merge_request() {
    let (job, gitlab) = (example("gitlab-ci.yml"), Mock::start(|_| reply("201 Created", "{}")));
    let script = |key: &str| {
        let lines = job["test"][key].as_array().unwrap().iter();
        lines.map(|line| format!("{}\n", line.as_str().unwrap())).collect::<String>()
    };
    let project = failing_project();
    project.append("tests/frost.robot", "  Should Be Empty  %{REVIEW_TOKEN=}\n");
    let on_main = project
        .with_env("CI_API_V4_URL", &gitlab.url)
        .with_env("CI_JOB_URL", "https://git.example/jobs/5")
        .with_env("REVIEW_TOKEN", "secret");
    on_main.try_sh(&script("script")).exits(1);
    on_main.sh(&script("after_script"));
    assert!(gitlab.asked().is_empty());

    let merge = on_main.with_env("CI_MERGE_REQUEST_PROJECT_ID", "3");
    merge.with_env("CI_MERGE_REQUEST_IID", "7").sh(&script("after_script"));
    let [asked] = &gitlab.asked()[..] else { panic!("{:?}", gitlab.asked()) };
    assert_eq!(asked.target, "/projects/3/merge_requests/7/notes");
    assert_eq!(asked.header("private-token"), Some("secret"));
    let form: Vec<(String, String)> = serde_urlencoded::from_bytes(&asked.body).unwrap();
    assert_eq!(form, [("body".into(), project.read("results/summary.md"))]);
    assert!(form[0].1.contains("1 failed, 2 passed") && form[0].1.contains("git.example/jobs/5"));
    project.read(job["test"]["artifacts"]["reports"]["junit"].as_str().unwrap());
}

#[test]
fn the_github_example_comments_on_its_pull_request() {
    let (workflow, project) = (example("github-actions.yml"), failing_project());
    let steps = workflow["jobs"]["test"]["steps"].as_array().unwrap();
    let scripts = Vec::from_iter(steps.iter().filter_map(|step| step["run"].as_str()));
    let job = project
        .with_env("GITHUB_SERVER_URL", "https://git.example")
        .with_env("GITHUB_REPOSITORY", "lab/valve")
        .with_env("GITHUB_RUN_ID", "5")
        .with_env("GITHUB_STEP_SUMMARY", &project.outside("step.md"));
    job.sh(scripts[0]);
    job.try_sh(scripts[1]).exits(1);
    let comment = format!("gh() {{ echo \"$*\"; }}\n{}", scripts[2]);
    assert_eq!(job.sh(&comment).stdout, "");
    let summary = project.read("../step.md");
    assert!(summary.contains("1 failed") && summary.contains("lab/valve/actions/runs/5"));
    let asked = job.with_env("NUMBER", "7").sh(&comment).stdout;
    assert_eq!(asked, "pr comment 7 --body-file results/summary.md\n");
}

#[test]
fn a_new_test_was_never_good_and_one_that_skips_itself_has_run() {
    let project = valve::project();
    valve::run(&project, "gateway", 0);
    project.append("tests/frost.robot", "Thaws\n  Fail  Frozen\nScans\n  Skip  No sensor\n");
    project.commit("Add two tests");
    valve::run(&project, "gateway", 1);
    let summary = project.read("results/summary.md");
    assert!(summary.contains("1 skipped by Robot") && summary.contains("Ran 3 tests"), "{summary}");
    assert!(!summary.contains("Last good") && !summary.contains("owed"), "{summary}");

    project.append("testsieve.toml", "[run]\nset-up = [{ run = 'exit 7' }]\n");
    valve::run(&project, "gateway", 3);
    assert!(project.read("results/summary.md").contains("- The run had trouble: `"));
}

#[test]
fn only_the_function_that_changed_since_the_last_good_revision_is_named() {
    let project = Project::copy_of("docs/example");
    let build = "testsieve build -p gateway -- make -s PRODUCT=gateway";
    let run = "testsieve run -p gateway --set routing";
    project.sh(&format!("{build}; {run}; testsieve coverage run -p gateway --set routing"));
    project.replace("src/gateway/routes.c", "\"learnt\"", "\"learned\"");
    project.commit("Spell");
    project.sh(&format!("{build}; {run}"));
    project.replace("src/gateway/routes.c", "\"via %d\"", "\"thru %d\"");
    project.commit("Break");
    project.try_sh(&format!("{build}; {run}")).exits(1);
    let summary = project.read("results/summary.md");
    let changed = Vec::from_iter(summary.lines().filter(|line| line.contains("Changed:")));
    assert!(!changed.is_empty(), "{summary}");
    for line in changed {
        assert_eq!(line, "  - Changed: `handle_route in src/gateway/routes.c`");
    }
}

#[test]
fn a_failure_stays_on_its_revision_after_a_later_run_has_passed() {
    let project = valve::project();
    project.append("tests/valve.robot", "Closes\n  File Should Not Exist  ../stuck  It is stuck\n");
    project.commit("Close");
    project.write("../stuck", "");
    valve::run(&project, "gateway", 1);
    project.sh("rm ../stuck");
    valve::run(&project, "gateway", 0);
    let page = project.sh("testsieve report --revision Close");
    page.says("2 passed").says("passed on retry").says("It is stuck");
}
