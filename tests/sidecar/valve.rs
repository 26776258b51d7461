//! Two products whose real Robot tests fail when a source says so.

use testsieve_test_support::{Project, Sidecar};

const CONFIG: &str = r#"
[products.gateway]
build = "cc -MD -o out/gateway src/valve.c"
artifacts = ["out/gateway"]

[products.sensor]
build = "cc -MD -o out/sensor src/valve.c"
artifacts = ["out/sensor"]
"#;
const VALVE: &str = "*** Settings ***\nLibrary  OperatingSystem\n*** Test Cases ***
Opens\n  ${state} =  Run  out/${PRODUCT}\n  Should Be Equal  ${state}  open
Überprüfen\n  No Operation\n";
const FROST: &str = "*** Test Cases ***\nLogs Frost\n  No Operation\n";

pub fn project() -> Project {
    let project = Project::with_files(&[
        ("testsieve.toml", CONFIG),
        (".gitignore", "out\nresults\n"),
        ("src/valve.c", "#include <stdio.h>\nint main(void) { puts(\"open\"); }\n"),
        ("tests/valve.robot", VALVE),
        ("tests/frost.robot", FROST),
    ]);
    project.sh("mkdir out");
    project
}

pub fn served(database: Option<&str>) -> (Project, Sidecar) {
    let local = project();
    let own = local.outside("sidecar.sqlite");
    let options = ["--listen", "127.0.0.1:0", "--database", database.unwrap_or(&own)];
    let sidecar = Sidecar::start_with(&local, &options);
    (sidecar.serving(&local), sidecar)
}

/// Returns the start of the commit's id.
pub fn jam(project: &Project) -> String {
    project.replace("src/valve.c", "\"open\"", "\"<b>jammed</b> @all\"");
    project.with_env("GIT_AUTHOR_NAME", "Valve team").commit("Save a *spring*")[..12].into()
}

/// Builds, and runs what is owed.
#[track_caller]
pub fn run(project: &Project, product: &str, exit: i32) {
    project.build(product);
    project.testsieve(&["run", "--product", product]).exits(exit);
}
