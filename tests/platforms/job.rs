//! From a commit to its recorded results, in words that every platform shares.

use std::process::Command;

use testsieve_test_support::{Project, Ran, Sidecar, names};

pub struct Machine {
    pub project: Project,
    /// Makes the command that starts `testsieve` or `robot` there.
    pub start: fn(&Project, &str) -> Command,
}

impl Machine {
    #[track_caller]
    pub fn run(&self, program: &str, words: &str) -> Ran {
        Ran::of((self.start)(&self.project, program).args(words.split(' ')))
    }

    #[track_caller]
    pub fn testsieve(&self, words: &str) -> Ran {
        self.run("testsieve", words)
    }

    /// The test sets that would run.
    #[track_caller]
    pub fn owed(&self, options: &str) -> Vec<String> {
        let selection =
            self.testsieve(&format!("select -p lamp --format json{options}")).ok().json();
        names(&selection["test_sets"], "")
    }

    #[track_caller]
    pub fn build(&self) {
        let built = self.testsieve("build -p lamp --output out/dep.xml").ok();
        assert!(!built.stderr.contains("will run"), "{}", built.stderr);
    }

    #[track_caller]
    pub fn flagged(&self) -> bool {
        self.project.sh("git add -A");
        self.testsieve("affected --staged --format json").ok().json()["products"][0]["affected"]
            == true
    }
}

pub const NOTHING: [&str; 0] = [];
pub const ALL: [&str; 2] = ["banner", "limits"];

/// `build` makes `out/fw.elf` of `src/main.c`, with a dependency file.
pub fn lamp(build: &str) -> Project {
    let config = format!(
        "[tests]\nroot = 'tests'\n\n[products.lamp]\nbuild = '{build}'\n\
         artifacts = ['out/fw.elf']\nvariables.FIRMWARE = 'out/fw.elf'\n"
    );
    let banner = "*** Settings ***\nLibrary    OperatingSystem\n\n*** Test Cases ***\nGreets\n    \
        ${image} =    Get File    ${FIRMWARE}    latin-1\n    \
        Should Contain    ${image}    hello, lamp    no greeting    values=False\n";
    let limits = "*** Settings ***\nLibrary    OperatingSystem\nResource    common.resource\n\n\
        *** Test Cases ***\nIs Within Limits\n    Check Limit\n";
    let common = "*** Keywords ***\nCheck Limit\n    ${limit} =    Get File    ${CURDIR}/limit.txt\n    \
        Should Be True    ${limit.strip()} < 10\n";
    Project::with_files(&[
        ("testsieve.toml", &config),
        (".gitignore", "/out\n/results\n"),
        (
            "src/main.c",
            "#include \"board.h\"\nconst char banner[] = BANNER;\nint main(void) { return *banner; }\n",
        ),
        ("src/board.h", "#define BANNER \"hello, lamp\"\n"),
        ("src/unused.h", "#define UNUSED\n"),
        ("tests/banner.robot", banner),
        ("tests/limits.robot", limits),
        ("tests/common.resource", common),
        ("tests/limit.txt", "7\n"),
    ])
}

pub fn main_job(machine: &Machine) {
    let project = &machine.project;
    machine.testsieve("hook install").ok();
    assert!(project.read(".git/hooks/pre-commit").contains("hook run"));
    machine.testsieve("hook uninstall").ok();
    machine.build();
    assert_eq!(machine.owed(""), ALL);
    machine.testsieve("run -p lamp --output-dir results").ok().says("2 passed");
    assert_eq!(machine.owed(""), NOTHING);

    project.append("src/unused.h", "#define MORE\n");
    assert!(!machine.flagged());
    project.append("src/board.h", "#define MORE\n");
    assert!(machine.flagged());
    machine.testsieve("hook run pre-commit").ok().says("lamp");
    project.commit("Leave the image as it is");
    machine.build();
    assert_eq!(machine.owed(""), NOTHING);

    for (file, old, new) in [("limit.txt", "7", "8"), ("common.resource", "10", "11")] {
        project.replace(&format!("tests/{file}"), old, new);
        assert_eq!(machine.owed(""), ["limits"]);
        let arguments = machine.testsieve("select -p lamp --format robot").ok().stdout;
        project.write("out/selection.args", arguments);
        machine
            .run("robot", "--outputdir results -A out/selection.args")
            .ok()
            .says("1 test, 1 passed");
        machine.testsieve("record -p lamp results/output.xml").ok().says("1 with a clean pass");
        assert_eq!(machine.owed(""), NOTHING);
    }

    project.replace("src/board.h", "hello", "goodbye");
    machine.build();
    machine.testsieve("run -p lamp --output-dir results").exits(1).says("1 failed");
    assert_eq!(machine.owed(""), ["banner"]);
    machine.testsieve("collect -p lamp out").ok().says("src/board.h");

    let sidecar = Sidecar::start(project);
    let server = format!(" --server {}", sidecar.url);
    project.replace("src/board.h", "goodbye", "hello");
    machine.build();
    assert_eq!(machine.owed(&server), ALL);
    machine.testsieve(&format!("run -p lamp --output-dir results{server}")).ok().says("2 passed");
    assert_eq!(machine.owed(&server), NOTHING);
}
