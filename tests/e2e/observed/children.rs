//! What child processes and native code use, wherever it lies.

use super::case::{Case, case, python_case};
use super::scene::{Scene, Way, assert_covers};

const SAYER: &str = "#include <stdio.h>\n#include <stdlib.h>\n\
    int main(void) { puts(getenv(\"SAYER_MODE\") ? \"bad\" : \"good\"); }\n";

/// The command must print "good".
fn running(command: &str) -> Case {
    case("", &format!("${{text}} =  Run  {command}\nShould Be Equal  ${{text}}  good"))
}

/// No script spells out the name of the file that changes.
fn of_sibling(case: Case) -> Case {
    case.file("/../CASE/bin/say.sh", "board=a; cat \"$(dirname \"$0\")/../boards/$board\".txt")
        .spoiling("/../CASE/boards/a.txt", "good")
}

fn of_package(case: Case) -> Case {
    case.file("/../installed/CASE_tool/__init__.py", "")
        .file("/../installed/CASE_tool/__main__.py", "from .words import WORD\nprint(WORD)")
        .spoiling("/../installed/CASE_tool/words.py", "WORD = 'good'")
}

#[test]
fn a_child_counts_with_what_it_reads_beyond_the_repository_or_misses_in_it() {
    let trying = "cat local.cfg 2>/dev/null || echo good";
    let cases = vec![
        of_sibling(running("sh ../CASE/bin/say.sh")),
        of_package(running("python -m CASE_tool")),
        running("sh ${CURDIR}/try.sh").file("try.sh", trying).creating("/local.cfg", "bad"),
        running("cc -o ${TEMPDIR}/CASE$$ ${CURDIR}/say.c; ${TEMPDIR}/CASE$$; rm ${TEMPDIR}/CASE$$")
            .file("say.c", SAYER)
            .setting("SAYER_MODE", "1"),
    ];
    Scene::new(Way::ArgumentFile, "", cases).with_virtual_environment().check();
}

#[test]
fn so_does_a_step() {
    let config = "[run]\none-process = true\nrig-set-up = [\n\
        { run = 'mkdir -p out; sh ../case00/bin/say.sh > out/case00' },\n\
        { run = 'python -m case01_tool > out/case01' },\n\
        { run = 'for kind in resource; do tail -n 1 tests/*/words.$kind; done > out/case02' }]";
    let served = || running("cat out/CASE").counting_for_all();
    let resource = served().spoiling("words.resource", "*** Keywords ***\ngood");
    let cases = vec![of_sibling(served()), of_package(served()), resource];
    Scene::new(Way::Run, config, cases).with_virtual_environment().check();
}

#[test]
fn native_code_and_a_child_that_outlives_its_test_count_with_what_they_read() {
    let native = "import ctypes\nLIBC = ctypes.CDLL('libc.so.6')\n\
        def read(): return os.read(LIBC.open(bytes(HERE / ('wo' + 'rd.txt')), 0), 4).decode()";
    let lasting = "SHELL = subprocess.Popen('sh', stdin=-1, stdout=-1, text=True)\n\
        def ask(): return SHELL.communicate(f'tail -n 1 {HERE}/words.resource')[0]";
    for case in [
        python_case(native, "read()").spoiling("word.txt", "good"),
        python_case(lasting, "ask()").spoiling("words.resource", "*** Keywords ***\ngood"),
    ] {
        Scene::new(Way::ArgumentFile, "", vec![case]).check();
    }
}

#[test]
fn a_link_that_a_child_follows_counts() {
    let case = running("cd boards/cur*; cat word").file("/boards/a/word", "good");
    let scene = Scene::new(Way::ArgumentFile, "", vec![case.file("/boards/b/word", "bad")]);
    scene.project.sh("mkdir boards; ln -s a boards/current");
    scene.build();
    scene.pass();
    assert!(scene.selected().is_empty());
    scene.project.sh("ln -sfn b boards/current");
    assert_covers(&scene.selected(), &scene.failing());
}

#[test]
fn the_data_of_a_make_that_had_nothing_to_do_count() {
    let config = "[run]\none-process = true\nset-up = [{ run = 'make -s' }]";
    let makefile = "out/all: $(wildcard cfg/*.json)\n\tmkdir -p out; cat $^ > $@\n";
    let case = running("cat out/all").file("/Makefile", makefile).spoiling("/cfg/a.json", "good");
    let scene = Scene::new(Way::Run, config, vec![case.counting_for_all()]);
    scene.build();
    scene.project.sh("make -s");
    scene.pass();
    scene.judge();
}
