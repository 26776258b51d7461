//! From a commit to its failure, in a real browser.

use testsieve_test_support::Sidecar;
use testsieve_test_support::browser::{Browser, ENTER};

use crate::http::address;
use crate::{on_both_databases, valve};

on_both_databases!(a_reader_finds_an_old_commit_and_what_it_broke);

fn a_reader_finds_an_old_commit_and_what_it_broke(database: &str) {
    let (project, sidecar) = valve::served(Some(database));
    let good = project.commit("Calibrate")[..12].to_owned();
    valve::run(&project, "gateway", 0);
    let bad = valve::jam(&project);
    for product in ["gateway", "sensor"] {
        valve::run(&project, product, 1);
    }
    project.try_sh("testsieve run -p gateway --all").exits(1);
    project.sh("for n in $(seq 10); do
          git commit -q --allow-empty -m \"Later $n\"; testsieve build -p gateway; testsieve select -p gateway
        done
        git commit -q --allow-empty -m Aside; testsieve build -p gateway
        TESTSIEVE_BRANCH=topic testsieve select -p gateway");

    let browser = Browser::start();
    browser.open(&sidecar.url);
    browser.shows(&["Revisions on main", "Later 10"]);
    browser.lacks(&["Aside", "Save a *spring*"]);
    browser.click("//a[.='Older revisions']");
    browser.shows(&[&format!("{bad} Save a *spring*"), "Valve team", "<b>jammed</b> @all != open"]);

    let story = [
        "<b>jammed</b> @all != open",
        &format!("Last good: {good} Calibrate"),
        &format!("First bad: {bad} Save a *spring*"),
        "Changed: src/valve.c",
    ]
    .join("\n");
    for asked in ["VALVE TEAM", "a *spring", &bad[..7]] {
        browser.click("//nav/a[.='Revisions']");
        browser.click("//input[@name='id']");
        browser.press(&format!("{asked}{ENTER}"));
        browser.shows(&["Failed tests", "gateway", "sensor", &story]);
    }

    // The red cell leads to the nightly, which ran again on the same commit.
    browser.click("//table[contains(@class, 'matrix')]//a[span[contains(., 'failed')]]");
    browser.shows(&["Tests of valve", &story]);
    assert!(browser.row("Überprüfen").contains("✓ passed"));
    browser.lacks(&["no clean pass since"]);
    browser.click("//a[starts-with(., 'Last good')]");
    browser.shows(&["Calibrate"]);
    let chosen = browser.ask("document.querySelector(':target').innerText");
    assert!(chosen.as_str().unwrap().starts_with("Tests.Valve.Opens"), "{chosen}");

    let text = project.testsieve(&["report", "--revision", &bad]).ok();
    text.says("Valve team").says("Changed: src/valve.c");
    project.sh("testsieve report --revision spring --format html").says("Tests.Valve.Opens");
}

#[test]
fn a_commit_tested_without_the_sidecar_arrives_and_a_dirty_tree_is_no_commit() {
    let (project, sidecar) = valve::served(None);
    valve::run(&project, "gateway", 0);
    let bad = valve::jam(&project);
    let (address, database) = (address(&sidecar).to_owned(), project.outside("sidecar.sqlite"));
    drop(sidecar);
    valve::run(&project, "gateway", 1);
    let sidecar = Sidecar::start_with(&project, &["--listen", &address, "--database", &database]);
    project.replace("src/valve.c", "<b>jammed</b> @all", "open");
    project.append("src/valve.c", "int spare = 1;\n");
    valve::run(&project, "gateway", 0);

    let browser = Browser::start();
    browser.open(&sidecar.url);
    browser.shows(&["uncommitted changes", &format!("{bad} Save a *spring*"), "@all != open"]);
    project.sh("testsieve report --format html").says("Tests.Valve.Opens").says("@all != open");
    browser.click("//a[.='Tests.Valve.Opens']");
    let builds = browser.ask(
        "[...document.querySelectorAll('.results td:nth-child(5)')].map(cell => cell.innerText)",
    );
    let first = project.sh("git rev-parse --short=12 HEAD~").stdout;
    assert_eq!(builds, serde_json::json!(["uncommitted changes", bad, first.trim()]));
}

#[test]
fn a_mistake_in_an_address_or_a_form_is_named() {
    let (project, sidecar) = valve::served(None);
    valve::run(&project, "gateway", 0);
    let browser = Browser::start();
    let open = |path: &str| browser.open(&format!("{}{path}", sidecar.url));
    open("/sign-in");
    browser.shows(&["Overview", "Revisions on main"]);
    open("/no/such/page");
    browser.click("//a[.='Go to the overview']");
    browser.shows(&["Revisions on main"]);
    open("/?branch=mian");
    browser.shows(&["Nothing has been selected on `mian`; did you mean `main`?"]);
    assert_eq!(browser.ask("document.querySelector('select').value"), "mian");

    for (query, field, cause) in [
        ("branch=mian", "branch", "did you mean `main`?"),
        ("product=gatewy", "product", "did you mean `gateway`?"),
        ("after=2027-02-09..2027-02-01", "after", "2027-02-01..2027-02-09"),
        ("before=soon", "before", "soon"),
    ] {
        open(&format!("/compare?{query}"));
        browser.shows(&[cause]);
        browser.lacks(&["Choose longer periods"]);
        assert_eq!(browser.ask("document.querySelector('[aria-invalid]').name"), field);
    }
    for (asked, found) in [("überprüfen", "Valve.Überprüfen"), ("logs_frost", "Frost.Logs Frost")]
    {
        open(&format!("/test?name={asked}"));
        browser.shows(&[found, "Latest results"]);
    }
}
