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
        let folder = tempfile::tempdir_in(project.outside("")).unwrap().keep();
        let file = folder.join("testsieve");
        std::fs::write(&file, format!("#!/bin/sh\nreal='{}'\n{script}\n", binary().display()))
            .unwrap();
        std::fs::set_permissions(file, PermissionsExt::from_mode(0o755)).unwrap();
        folders.insert(0, folder);
    }
    std::env::join_paths(folders).unwrap().into_string().unwrap()
}

pub fn without_testsieve(project: &Project) -> Project {
    project.with_env("PATH", &path_with(project, None))
}
