//! The single repository that the examples build, and what can go wrong around it.

use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use testsieve_test_support::{Project, Sidecar, binary};

use crate::controller::TOKEN;

pub const SETS: [&str; 3] = ["gateway: boot", "gateway: power", "gateway: radio"];

const CONFIG: &str = r#"[products.gateway]
artifacts = ["out/gateway/fw.elf"]
variables = { FIRMWARE = "out/gateway/fw.elf" }
"#;
const MAKEFILE: &str = "out/gateway/fw.elf: main.c
\tmkdir -p $(@D) && $(CC) -MD -o $@ main.c
clean:
\trm -rf out
";
const MAIN: &str = "#include <stdio.h>\nint main(void) { puts(\"gateway 1 boot power radio\"); }\n";

/// One test, which passes if the firmware prints the product's name and `word`.
pub fn suite(word: &str) -> String {
    format!(
        "*** Settings ***\nLibrary    OperatingSystem\n\n*** Test Cases ***\nAnswers
    ${{answer}} =    Run    ${{FIRMWARE}}
    Should Start With    ${{answer}}    ${{PRODUCT}}
    Should Be Empty    %{{TESTSIEVE_TOKEN=}}
    Should Contain    ${{answer}}    {word}\n"
    )
}

/// Three test sets of one test each.
pub fn repository() -> Project {
    Project::with_files(&[
        (".gitignore", "/out/\n/testsieve-results/\n"),
        ("testsieve.toml", CONFIG),
        ("Makefile", MAKEFILE),
        ("main.c", MAIN),
        ("tests/boot/checks.robot", &suite("boot")),
        ("tests/power/checks.robot", &suite("power")),
        ("tests/radio/checks.robot", &suite("radio")),
    ])
}

/// A sidecar that wants the token, and the project with its address but without the token.
pub fn served(project: &Project) -> (Sidecar, Project) {
    let sidecar = Sidecar::start(&with_token(project));
    let project = sidecar.serving(project);
    (sidecar, project)
}

pub fn with_token(project: &Project) -> Project {
    project.with_env("TESTSIEVE_TOKEN", TOKEN)
}

/// A `PATH` on which testsieve is missing, or is this shell script, which finds the real one in `$real`.
pub fn path_with(project: &Project, impostor: Option<&str>) -> String {
    let path = project.sh(r#"printf %s "$PATH""#).stdout;
    let mut folders: Vec<PathBuf> =
        std::env::split_paths(&path).filter(|folder| !folder.join("testsieve").exists()).collect();
    if let Some(script) = impostor {
        let script = format!("real='{}'\n{script}", binary().display());
        folders.insert(0, folder_with_program(project, "testsieve", &script));
    }
    std::env::join_paths(folders).unwrap().into_string().unwrap()
}

pub fn folder_with_program(project: &Project, name: &str, script: &str) -> PathBuf {
    let folder = tempfile::tempdir_in(project.outside("")).unwrap().keep();
    std::fs::write(folder.join(name), format!("#!/bin/sh\n{script}\n")).unwrap();
    std::fs::set_permissions(folder.join(name), PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

/// A pipeline that builds on a rig, and then takes these steps with the options in `job`.
pub fn on_rig(steps: &str) -> String {
    format!(
        "def job = [product: 'gateway', fallback: ['--variable=FIRMWARE:out/gateway/fw.elf', 'tests']]
        node('rig') {{ checkout scm; testsieveBuild product: 'gateway', command: 'make'; {steps} }}"
    )
}

/// Makes an example commit `script`'s changes to its own repository, before its stage `Test`.
pub fn with_commit_before_tests(jenkinsfile: &str, script: &str) -> String {
    assert!(jenkinsfile.contains("stage('Test') {"));
    let commit = format!(
        "node('developer') {{ withEnv([\"URL=${{scm.userRemoteConfigs[0].url}}\"]) {{
            sh 'cd \"$URL\"; {script}; git commit -qam Meanwhile' }} }}\n"
    );
    jenkinsfile.replace("stage('Test') {", &(commit + "stage('Test') {"))
}

pub fn without_testsieve(project: &Project) -> Project {
    project.with_env("PATH", &path_with(project, None))
}
