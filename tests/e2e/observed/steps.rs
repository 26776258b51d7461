//! What a step used counts for every test that it served.

use super::case::{Case, case};
use super::scene::{Scene, Way};

/// Its test needs "good" in `out/NAME`, where a step puts it.
fn served(name: &str) -> Case {
    case("", &format!("${{text}} =  Get File  out/{name}\nShould Contain  ${{text}}  good"))
        .counting_for_all()
}

#[test]
fn the_text_of_a_step_and_what_it_reads_count() {
    let config = "[run]\none-process = true\n\
        set-up = [{ run = 'mkdir -p out; echo good > out/first' }]\n\
        rig-set-up = [{ run = 'echo good > out/second' }, { run = 'make -s flash' }, { run = 'sh rigs/provision.sh' }]";
    let script = "cat rigs/keys.txt > out/keys\necho good > out/script\n";
    let cases = vec![
        served("first").editing("/testsieve.toml", "good > out/first", "bad > out/first"),
        served("second").editing("/testsieve.toml", "good > out/second", "bad > out/second"),
        served("flashed").spoiling("/Makefile", "flash:\n\techo good > out/flashed\n"),
        served("script").spoiling("/rigs/provision.sh", script),
        served("keys").spoiling("/rigs/keys.txt", "good"),
    ];
    Scene::new(Way::Run, config, cases).check();
}

/// A step builds a tool and runs it.
fn host_tool() -> Scene {
    let config =
        "[run]\none-process = true\nset-up = [{ run = 'make -s out/tool; out/tool > out/said' }]";
    let makefile = "out/tool: host/tool.c host/tool.h\n\tmkdir -p out\n\tcc -o $@ $<\n";
    let source =
        "#include \"tool.h\"\nint puts(const char *);\nint main(void) { puts(\"good\" END); }\n";
    let case = served("said")
        .file("/Makefile", makefile)
        .file("/host/tool.h", "#define END \".\"\n")
        .spoiling("/host/tool.c", source);
    let scene = Scene::new(Way::Run, config, vec![case]);
    scene.build();
    scene
}

#[test]
fn the_source_of_a_tool_that_a_step_builds_counts() {
    let scene = host_tool();
    scene.pass();
    scene.judge();
}

#[test]
fn it_still_counts_after_a_pass_in_which_make_read_nothing() {
    let scene = host_tool();
    scene.pass();
    scene.pass();
    scene.judge();
}

#[test]
fn it_counts_if_no_observed_run_ever_built_the_tool() {
    let scene = host_tool();
    scene.project.sh("make -s out/tool");
    scene.pass();
    scene.judge();
}
