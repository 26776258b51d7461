//! Two products, `a` and `b`, with shared and private code, and the test sets `one` and `two`.

use testsieve_test_support::{Project, names};

pub const NONE: [&str; 0] = [];
pub const BOTH_SETS: [&str; 2] = ["one", "two"];

const MAKEFILE: &str = "\
CFLAGS += -Isrc/$(P) -Iinclude
DEP ?= -MD
include $(P).mk
OBJECTS := $(patsubst src/%.c,out/$(P)/%.o,src/main.c $(wildcard src/$(P)/*.c)) $(EXTRA)
out/$(P)/fw: $(OBJECTS)
\t$(CC) -o $@ $(OBJECTS)
out/$(P)/%.o: src/%.c
\tmkdir -p $(@D)
\t$(CC) $(CFLAGS) $(DEP) -MP -c -o $@ $<
-include $(OBJECTS:.o=.d)
";

/// Fails while a file exists beside the repository. It stands for the hardware, so it is read through
/// `/proc`, which is never observed.
const SUITE: &str = "\
*** Settings ***
Library    OperatingSystem
Resource    ../NAME.resource
*** Test Cases ***
First
    Check NAME
Second
    File Should Not Exist    /proc/self/root%{HOME}/fail-NAME
";

pub fn small(with_artifacts: bool) -> Project {
    let project = Project::empty();
    let product = |name: &str| {
        let artifacts =
            if with_artifacts { format!("artifacts = ['out/{name}/fw']\n") } else { String::new() };
        format!("[products.{name}]\nbuild = 'make -s P={name}'\n{artifacts}")
    };
    project.write("testsieve.toml", product("a") + &product("b"));
    project.write("Makefile", MAKEFILE);
    project.write(".gitignore", "/out\n/build\n");
    project.write("README.md", "Firmware\n");
    project.write("flash.sh", "true\n");
    project.write("include/shared.h", "#define SHARED 1\nint own(void);\n");
    project
        .write("src/main.c", "#include \"shared.h\"\nint main(void) { return own() + SHARED; }\n");
    project.write("attic/old.c", "int old;\n");
    for name in ["a", "b"] {
        project.write(&format!("{name}.mk"), "CFLAGS += -O1\n");
        project.write(&format!("src/{name}/{name}.c"), "int own(void) { return 1; }\n");
    }
    for name in BOTH_SETS {
        project.write(&format!("tests/{name}/suite.robot"), SUITE.replace("NAME", name));
        project.write(
            &format!("tests/{name}.resource"),
            format!("*** Keywords ***\nCheck {name}\n    No Operation\n"),
        );
    }
    project.commit("Start");
    project
}

pub fn built(with_artifacts: bool) -> Project {
    let project = small(with_artifacts);
    build_both(&project);
    project
}

/// With a clean pass of everything on both products.
pub fn passed(with_artifacts: bool) -> Project {
    let project = built(with_artifacts);
    pass_both(&project);
    project
}

pub fn build_both(project: &Project) {
    project.build("a");
    project.build("b");
}

pub fn pass_both(project: &Project) {
    project.test("a");
    project.test("b");
    assert_eq!(owing(project), NONE);
}

/// The products that have something to run.
#[track_caller]
pub fn owing(project: &Project) -> Vec<&'static str> {
    ["a", "b"].into_iter().filter(|product| !project.owed_sets(product).is_empty()).collect()
}

/// The first reason of the first test to run, as `kind path`.
#[track_caller]
pub fn reason(project: &Project, product: &str) -> String {
    let selection = project.select(product, &[]);
    let reason = &selection["run"][0]["reasons"][0];
    format!(
        "{} {}",
        reason["kind"].as_str().unwrap_or("none"),
        reason["path"].as_str().unwrap_or_default()
    )
    .trim()
    .into()
}

/// In file order, since the ranking goes by measured durations.
pub fn tests_to_run(project: &Project, product: &str, options: &[&str]) -> Vec<String> {
    let options = [options, &["--strategy", "file-order"]].concat();
    names(&project.select(product, &options)["run"], "test")
}

/// The values of `attribute` in each element named `element`.
pub fn attributes(xml: &str, element: &str, attribute: &str) -> Vec<String> {
    let lines = xml.lines().filter(|line| line.trim_start().starts_with(&format!("<{element} ")));
    lines
        .filter_map(|line| {
            Some(line.split_once(&format!(" {attribute}=\""))?.1.split_once('"')?.0.to_owned())
        })
        .collect()
}

/// Wraps `script` as a's build, and returns the coverage XML.
#[track_caller]
pub fn wrap(project: &Project, script: &str) -> String {
    let output = project.outside("dep.xml");
    project.testsieve(&["build", "-p", "a", "-o", &output, "--", "sh", "-ec", script]).ok();
    project.read(&output)
}

pub fn covers(xml: &str, file: &str) -> bool {
    attributes(xml, "file", "path").iter().any(|covered| covered == file)
}

#[track_caller]
pub fn fingerprint(xml: &str) -> String {
    attributes(xml, "fingerprint", "digest")
        .pop()
        .unwrap_or_else(|| panic!("{:?}", attributes(xml, "fingerprint", "cause")))
}

pub fn watch_level(xml: &str) -> String {
    attributes(xml, "coverage", "sight").remove(0)
}
