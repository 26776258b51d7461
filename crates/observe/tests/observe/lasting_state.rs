//! What one test leaves behind for another.

use crate::support::for_each_robot;

const PROVIDER: &str = r"
*** Settings ***
Library    OperatingSystem
*** Variables ***
@{SEEN}
*** Test Cases ***
Sets Variable
    Set Global Variable    ${ADDRESS}    %{FOR_VARIABLE=1}
Sets Environment
    Set Environment Variable    TOKEN    %{FOR_ENVIRONMENT=1}
Writes
    Copy File    seed.txt    made/key.txt
Counts
    ${count} =    Get File    count.txt
    Create File    count.txt    ${count}1
Changes List
    Evaluate    $SEEN.append('%{FOR_LIST=1}')
Reads List
    Log    ${SEEN}
Imports
    Import Library    %{LIBRARY=String}
After Import
    No Operation
";

const CONSUMER: &str = r"
*** Settings ***
Library    OperatingSystem
*** Test Cases ***
Reads Variable
    Log    ${ADDRESS}
Reads Environment
    Log    %{TOKEN}
Reads File
    [Tags]    file
    Get File    made/key.txt
Reads Nothing
    No Operation
";

#[test]
fn a_test_counts_with_whoever_made_what_it_reads() {
    let files = [
        ("tests/a.robot", PROVIDER),
        ("tests/b.robot", CONSUMER),
        ("seed.txt", "seed"),
        ("count.txt", "1"),
    ];
    for_each_robot(&files, |project| {
        let tests = project.robot(r#"{"run": "1"}"#, "tests").tests;
        let provider = "file tests/a.robot by tests/a.robot";
        let seed = "file seed.txt by tests/a.robot";
        tests["Reads Variable"].has(provider).has("env FOR_VARIABLE by tests/a.robot").lacks(seed);
        tests["Reads Environment"].has(provider).has("env FOR_ENVIRONMENT, env TOKEN");
        tests["Reads File"].has(provider).has(seed).has("file made/key.txt = ");
        tests["Reads Nothing"].lacks(provider).lacks(seed);
        tests["Reads List"].has("env FOR_LIST").lacks("env LIBRARY");
        tests["After Import"].has("env LIBRARY").lacks("env FOR_LIST");
        assert_ne!(tests["Counts"].value("file count.txt"), "");

        let read = |run: &str| {
            let mut tests = project.robot(&format!(r#"{{"run": "{run}"}}"#), "-i file tests").tests;
            tests.remove("Reads File").unwrap()
        };
        read("1").has(provider).has(seed).has("file made/key.txt = ");
        read("2").has(provider).has(seed).lacks("file made/key.txt = ");
        project.write("made/key.txt", "by hand");
        read("2").lacks(provider).lacks("file made/key.txt = ");
    });
}
