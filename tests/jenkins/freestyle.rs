//! The shell scripts for freestyle jobs.

use std::io::{Read, Write};
use std::net::TcpListener;

use testsieve_test_support::{Project, Ran, source_root};

use crate::controller::{TOKEN, tests_run};
use crate::firmware::{self, path_with, served, with_token, without_testsieve};

/// Returns how many tests ran.
#[track_caller]
pub fn run_script(project: &Project, words: &[&str], exit_code: i32) -> usize {
    let script = source_root().join("jenkins/examples").join(words[0]);
    let ran = Ran::of(project.command(script).args(&words[1..])).exits(exit_code);
    assert!(!ran.stdout.contains(TOKEN) && !ran.stderr.contains(TOKEN));
    eprintln!("{}", ran.stderr);
    tests_run(&ran.stdout)
}

#[track_caller]
fn curl(project: &Project, exit_code: i32) -> usize {
    let words = ["curl.sh", "gateway", "--variable=FIRMWARE:out/gateway/fw.elf"];
    run_script(&without_testsieve(project), &words, exit_code)
}

#[test]
fn the_shell_script_selects_and_falls_back() {
    let (sidecar, project) = served(&firmware::repository());
    let project = with_token(&project);
    let run = |project: &Project, exit_code| run_script(project, &["freestyle.sh"], exit_code);
    assert_eq!(run(&project.with_env("PATH", &path_with(&project, Some("echo nonsense"))), 0), 3);
    assert_eq!(run(&project, 0), 3);
    assert_eq!(run(&project, 0), 0);
    assert_eq!(run(&without_testsieve(&project), 0), 3);
    project.replace("main.c", " boot", "");
    assert_eq!(run(&project, 1), 3);
    assert_eq!(run(&project, 1), 1);
    drop(sidecar);
    assert_eq!(run(&project, 1), 3);
}

#[test]
fn the_curl_script_prunes_sets_whatever_their_names() {
    let project = firmware::repository();
    project.write("tests/01__a \"b\" [c] $(touch pwned)/checks.robot", firmware::suite("boot"));
    let (sidecar, project) = served(&project);
    let project =
        with_token(&project).with_env("NODE_NAME", "rig 1&x=é").with_env("BRANCH_NAME", "a\"b");
    let build = || {
        project.commit("Change");
        project.sh("testsieve build --product gateway -- make")
    };
    build();
    assert_eq!(curl(&project, 0), 4);
    assert_eq!(curl(&project, 0), 0);
    assert_eq!(project.select("gateway", &[])["skip"][0]["proof"]["rig"], "rig 1&x=é");

    project.append("tests/radio/checks.robot", "    Fail\n");
    assert_eq!(curl(&project, 1), 4, "a dirty tree has no revision");
    build();
    assert_eq!(curl(&project, 1), 1);
    assert_eq!(curl(&project, 1), 1);

    project.write("tests/power/__init__.robot", "*** Settings ***\nName    Supply\n");
    build();
    assert_eq!(curl(&project, 1), 4, "a renamed suite must not be filtered out");

    assert_eq!(curl(&project.with_env("TESTSIEVE_TOKEN", "wrong"), 1), 4);
    drop(sidecar);
    assert_eq!(curl(&project, 1), 4);
    assert!(!project.root.join("pwned").exists());
}

#[test]
fn the_curl_script_finds_every_suite_that_robot_would() {
    let project = firmware::repository();
    project.sh("make");
    for file in ["LOUD.ROBOT", "deep/er/LOUD.Robot", "ends__.robot"] {
        project.write(&format!("tests/{file}"), firmware::suite("boot"));
    }
    project.write(
        "tests/notes.robot.md",
        format!("```robotframework\n{}```\n", firmware::suite("boot")),
    );
    project.commit("More suites");
    let skips_boot = r#"{"id":"1","product":"gateway","test_sets":[],"sets":[{"name":"boot","run":0,"skip":1}]}"#;
    assert_eq!(curl(&project.with_env("TESTSIEVE_SERVER", &mock_sidecar(skips_boot)), 0), 6);
}

/// Answers every request with this body. Returns its address.
fn mock_sidecar(body: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let _ = stream.read(&mut [0; 4096]);
            let _ =
                write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            // Closing with part of the request unread would reset the connection.
            let _ = std::io::copy(&mut stream, &mut std::io::sink());
        }
    });
    url
}

#[test]
fn the_curl_script_keeps_every_set_when_the_answer_is_nonsense() {
    let project = firmware::repository();
    project.sh("make");
    let answered = |body| curl(&project.with_env("TESTSIEVE_SERVER", &mock_sidecar(body)), 0);
    let sound = r#"{"id":"1","product":"gateway","test_sets":[],"sets":[{"name":"boot","run":0,"skip":1}]}"#;
    assert_eq!(answered(sound), 2);
    for nonsense in [
        "<html>Sign in</html>",
        r#"{"id":"1","product":"gateway","test_sets":[],"sets":[]}"#,
        r#"{"id":"1","product":"sensor","test_sets":[],"sets":[{"name":"boot","run":0,"skip":1}]}"#,
        &sound[..sound.len() - 3],
    ] {
        assert_eq!(answered(nonsense), 3, "{nonsense}");
    }
}
