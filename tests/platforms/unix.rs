//! The binary that cargo has built, or the command that `cargo xtask dist` names, a word on each line.

use std::process::Command;

use testsieve_test_support::Project;

use crate::job::{Machine, lamp, main_job};

pub fn start(project: &Project, program: &str) -> Command {
    let given = std::env::var("TESTSIEVE_TEST_COMMAND").ok().filter(|_| program == "testsieve");
    let mut words = given.as_deref().unwrap_or(program).lines();
    let mut command = project.command(words.next().unwrap());
    command.args(words);
    command
}

#[test]
fn runs_the_main_job() {
    let project =
        lamp("mkdir -p out && cc -MD -c src/main.c -o out/main.o && cc out/main.o -o out/fw.elf");
    main_job(&Machine { project, start });
}
