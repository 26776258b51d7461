//! The pages in a real browser, and `report` beside them.

use serde_json::json;
use testsieve_test_support::browser::{Browser, ENTER, TAB};
use testsieve_test_support::{Project, Sidecar};

use crate::http::Request;
use crate::{eventually, on_both_databases};

const AWKWARD: &str = "=1+1 <img src=x> \"é\"";

/// Four revisions: all pass; a change with a budget; a full run with an escape; one that waits.
fn played(database: &str) -> (Project, Sidecar) {
    let suite = |name: &str| {
        format!(
            "*** Settings ***\nLibrary  OperatingSystem\n*** Test Cases ***\n{name}\n  Sleep  0.05\n  File Should Not Exist  /proc/self/root%{{HOME}}/fail-${{SUITE NAME}}  <b>broken</b>\n"
        )
    };
    let local = Project::with_files(&[
        (
            "testsieve.toml",
            "strategy = 'file-order'\n[products.fw]\nbuild = 'cp src/version fw.bin'\nartifacts = ['fw.bin']\n",
        ),
        (".gitignore", "fw.bin\n"),
        ("src/version", "1"),
        ("tools/flash.sh", "true"),
        ("tests/power.robot", &suite("Sleeps")),
        ("tests/radio.robot", &suite(AWKWARD)),
    ]);
    let sidecar = Sidecar::start_with(&local, &["--listen", "127.0.0.1:0", "--database", database]);
    let project = sidecar
        .serving(&local)
        .with_env("BUILD_URL", "https://ci.example/job/1/")
        .with_env("TESTSIEVE_RIG", "left");
    project.sh("step() { git commit -qa --allow-empty -m $1; testsieve build -p fw; }
        step one; testsieve run -p fw
        echo : >> tools/flash.sh; step two; testsieve run -p fw --budget 70%; testsieve run -p fw --set radio
        step three; touch ~/fail-Tests.Radio; ! testsieve run -p fw --all --rig right --job-url 'javascript:alert(1)'
        step four; testsieve select -p fw; TESTSIEVE_BRANCH=topic testsieve select -p fw --budget 0%");
    (project, sidecar)
}

on_both_databases!(the_report_follows_what_happened);

fn the_report_follows_what_happened(database: &str) {
    let (project, sidecar) = played(database);
    let report = |options: &[&str]| project.testsieve(&[&["report"], options].concat()).ok();
    let states = |branch: &str| {
        let revisions =
            report(&["--branch", branch, "--format", "json"]).json()["revisions"].take();
        let of = |revision: &serde_json::Value| {
            json!(testsieve_test_support::names(&revision["sets"], "state"))
        };
        revisions.as_array().unwrap().iter().map(of).collect::<serde_json::Value>()
    };
    assert_eq!(
        states("main"),
        json!([
            ["skipped", "owed"],
            ["passed", "failed"],
            ["passed", "passed"],
            ["passed", "passed"]
        ])
    );
    assert_eq!(states("topic"), json!([["skipped", "deferred"]]));

    let figures = report(&["--format", "json"]).json();
    assert_eq!(figures, Request::get(&sidecar, "/v1/report").send().json());
    let costs = figures["costs"].as_array().unwrap();
    assert!(
        costs.iter().any(|cost| cost["kind"] == "unclaimed" && cost["path"] == "tools/flash.sh"),
        "{costs:?}"
    );
    let spent: f64 = costs.iter().map(|cost| cost["seconds"].as_f64().unwrap()).sum();
    assert!(
        (spent - figures["products"][0]["seconds_spent"].as_f64().unwrap()).abs() < 1e-6
            && spent > 0.3
    );

    report(&[]).says("An unclaimed file").says(AWKWARD);
    report(&["--test", "sleeps"]).says("Tests.Power.Sleeps").says("stable");
    let escape = figures["escapes"][0]["selection"].as_str().unwrap();
    report(&["--selection", escape]).says("An escape").says("https://ci.example/job/1/");
    let today = figures["days"][0]["day"].as_str().unwrap();
    let all_days = format!("{today}..2999-01-01");
    assert_eq!(
        report(&["--compare", "2020-01-01", &all_days, "--format", "json"]).json()["counts"],
        json!([0, 3])
    );

    // A run that could not reach the sidecar shows up once its results do.
    project.sh("TESTSIEVE_SERVER=127.0.0.1:1 testsieve select -p fw --format robot > ../args; robot --nostatusrc -d ../out -A ../args; testsieve record -p fw ../out/output.xml");
    report(&[]).says("The sidecar was out of reach");
}

#[test]
fn a_reader_follows_an_escape_from_the_front_page_to_its_test() {
    let folder = tempfile::tempdir().unwrap();
    let (_project, sidecar) = played(folder.path().join("ledger").to_str().unwrap());
    let browser = Browser::start();
    browser.open(&format!("{}/?branch=topic", sidecar.url));
    browser.shows(&["Rig time saved", "on topic", "◷ deferred", "» skipped", AWKWARD]);
    browser.click("//option[.='main']");
    browser.click("//button[.='Show']");
    browser.shows(&["○ owed", "✓ passed", "✗ failed"]);
    browser.click("//a[span[contains(., 'skipped')]]");
    browser.shows(&["Tests of power", "Tests.Power.Sleeps", "Passed 20", "rig right"]);
    browser.open(&format!("{}/?branch=main", sidecar.url));
    browser.click("//a[span[contains(., 'failed')]]");
    browser.shows(&["An escape", "<b>broken</b>", "CI job"]);
    let foreign = "[...document.links].map(link => link.href).filter(href => !href.startsWith(location.origin))";
    assert_eq!(browser.ask(foreign), json!(["https://ci.example/job/1/"]));
    browser.click("//a[starts-with(., 'Passed')]");
    browser.shows(&["tools/flash.sh: no build, test or rule claims it"]);
    browser.click("//a[starts-with(., 'Tests.Radio')]");
    browser.shows(&[AWKWARD, "failing", "1 of 3", "By rig", "javascript:alert(1)"]);
    assert_eq!(browser.ask("document.querySelectorAll('img, b, script').length"), 0);

    browser.become_a_phone_in_dark_mode();
    let here = browser.ask("location.pathname + location.search");
    let escape =
        Request::get(&sidecar, "/v1/report").send().json()["escapes"][0]["selection"].take();
    let selection = format!("/selection?id={}", escape.as_str().unwrap());
    for page in [
        "/?branch=main",
        "/fix",
        "/test",
        "/compare",
        "/selection?id=none",
        &selection,
        here.as_str().unwrap(),
    ] {
        browser.open(&format!("{}{page}", sidecar.url));
        let facts = "[document.documentElement.scrollWidth, getComputedStyle(document.body).backgroundColor, performance.getEntriesByType('resource').length]";
        assert_eq!(browser.ask(facts), json!([390, "rgb(15, 19, 24)", 0]), "{page}");
    }
}

#[test]
fn a_browser_signs_in_by_keyboard_and_its_cookie_only_reads() {
    let project = Project::empty().with_env("TESTSIEVE_TOKEN", "secret");
    let sidecar = Sidecar::start(&project);
    let browser = Browser::start();
    let is_typing = || browser.ask("document.activeElement.name") == "token";
    browser.open(&format!("{}/fix", sidecar.url));
    eventually(is_typing);
    browser.press(&format!("guess{ENTER}"));
    browser.shows(&["That token is not known"]);
    eventually(is_typing);
    browser.press(&format!("secret{ENTER}"));
    browser.shows(&["What to fix next", "Record them with testsieve run"]);
    browser.press(&format!("{TAB}{TAB}{ENTER}"));
    browser.shows(&["Nothing has been selected here yet"]);
    browser.click("//button[.='Sign out']");
    browser.shows(&["Sign in"]);

    let signed =
        Request::post(&sidecar, "/sign-in", "token=secret&next=//elsewhere.example").send();
    let header = |name: &str| signed.head.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    let cookie = header("set-cookie: ").split(';').next().unwrap();
    assert!(header("location: ") == "./" && !cookie.contains("secret"));
    Request::get(&sidecar, "/v1/report").header("Cookie", cookie).send().ok();
    Request::post(&sidecar, "/v1/history", r#"{"batches": []}"#)
        .header("Cookie", cookie)
        .send()
        .refused(401, "token");
    Request::post(&sidecar, "/sign-out", "").header("Cookie", cookie).send();
    Request::get(&sidecar, "/v1/report").header("Cookie", cookie).send().refused(401, "token");
}

#[test]
fn the_heat_map_appears_after_a_refit_and_names_stay_text_in_a_spreadsheet() {
    let local = Project::empty();
    let sidecar = Sidecar::start(&local);
    let project = sidecar.serving(&local);
    let batch = |build: usize| {
        let outcome = ["pass", "fail"][build % 2];
        json!({ "build": build.to_string(), "product": "@p", "changes": [(["a/a.c", "+b/b.c"][build % 2])], "results": [{ "test": "=cmd|x", "outcome": outcome }] })
    };
    Request::post(
        &sidecar,
        "/v1/history",
        json!({ "batches": (0..8).map(batch).collect::<Vec<_>>() }).to_string(),
    )
    .send()
    .ok();
    let table = |name: &str| project.testsieve(&["report", "--format", "csv", "--table", name]);
    eventually(|| table("heat").stdout == "Test,'+b\n'=cmd|x,4\n");
    assert!(table("flaky").ok().stdout.contains("\n'=cmd|x,'@p,"));
    table("flakey").exits(2).says("did you mean `flaky`?");
    let page = project.testsieve(&["report", "--format", "html"]).ok().stdout;
    assert!(page.contains("heat-4") && !page.contains("href=\"./"));
}

#[test]
fn two_files_of_durations_are_compared_however_they_were_saved() {
    let project = Project::empty();
    project.write("after.csv", "20\n25.5\n31\n");
    let mean_of = |text: &str| {
        project.write("before.csv", text);
        project.testsieve(&["report", "--compare", "before.csv", "after.csv", "--format", "json"])
    };
    for saved in [
        "40.5\n50\n59.5",
        "\u{feff}Seconds\r\n40,5\r\n\r\n\"50\"\r\n59,5\r\n",
        "Times in May\n\nBuild;Duration (s)\na;40,5\nb;\nc;50\nd;0:00:59,5\n",
        "build,duration_s\na,40.5\nb,50\nc,59.5\n",
    ] {
        assert_eq!(mean_of(saved).ok().json()["all"]["samples"][0]["mean"], 50.0, "{saved}");
    }
    mean_of("40\nsoon\n").exits(2).says("before.csv:2");
    for other in ["build,took\n1,40\n2,50\n", "build\n1\n2\n", "Duration (ms)\n40\n50\n"] {
        mean_of(other).exits(2).says("no column is called");
    }
    mean_of("40\n50\n60\n").ok();
    let page = project
        .testsieve(&["report", "--compare", "before.csv", "after.csv", "--format", "html"])
        .ok()
        .stdout;
    assert!(page.contains("The median time fell by 49%") && page.matches("<svg").count() == 3);
}

#[test]
fn five_slow_runs_against_five_fast_ones_are_no_chance() {
    let project = Project::empty();
    project.write("slow.csv", "1010\n1020\n1030\n1040\n1050\n");
    project.write("fast.csv", "110\n120\n130\n140\n150\n");
    for [before, after] in [["slow.csv", "fast.csv"], ["fast.csv", "slow.csv"]] {
        let ran = project.testsieve(&["report", "--compare", before, after]).ok();
        ran.says("0.008").says("differ by more than chance");
    }
}
