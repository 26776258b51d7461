//! What child processes and native code use, wherever it lies.

use super::case::{Case, case, python_case, suite};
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

#[test]
fn a_tool_is_found_behind_make_another_folder_a_link_or_an_editable_install() {
    let cases = || {
        let recipe = "PY ?= python\nall:\n\t@$(PY) -m CASE_tool\n";
        let finder = "sys.path.append(__file__.rpartition('/venv/')[0] + '/CASE_source')";
        vec![
            of_package(running("make -s -C tests/CASE").file("Makefile", recipe)),
            of_package(
                running("cd tests/CASE && sh go.sh").file("go.sh", "p=pyt; ${p}hon -m CASE_tool"),
            ),
            running("cd vend*; cat wor?").spoiling("/../CASE/word", "good"),
            running("python -m CASE_tool")
                .file(
                    "/../installed/CASE_tool.py",
                    &format!("import sys\n{finder}\nimport CASE_word"),
                )
                .spoiling("/../CASE_source/CASE_word.py", "print('good')"),
        ]
    };
    let step = |(number, command): (usize, &str)| {
        format!("{{ run = 'mkdir -p out; ({command}) > out/case0{number}' }}")
    };
    let commands = [
        "make -s -C tests/case00",
        "cd tests/case01 && sh go.sh",
        "cd vend*; cat wor?",
        "python -m case03_tool",
    ];
    let steps = Vec::from_iter(commands.into_iter().enumerate().map(step)).join(", ");
    let served = |case: Case| {
        let steps = "${text} =  Get File  out/CASE\nShould Contain  ${text}  good";
        case.file("suite.robot", &suite("", steps)).counting_for_all()
    };
    let by_steps = (
        format!("[run]\none-process = true\nset-up = [{steps}]"),
        cases().into_iter().map(served).collect(),
    );
    for (config, cases) in [(String::new(), cases()), by_steps] {
        let scene = Scene::new(Way::Run, &config, cases).with_virtual_environment();
        scene.project.sh(r#"mkdir ../case02; ln -s ../case02 vendor; cd ..
            echo "MAPPING = {'word': '$PWD/case03_source/case03_word'}" > installed/__editable___a_finder.py"#);
        scene.check();
    }
}

#[test]
fn a_variable_counts_however_a_script_asks_for_it() {
    let recipe = "all:\nifdef CASE_MODE\n\t@echo bad\nelse\n\t@echo good\nendif\n";
    let python = "import os\nprint('bad' if 'CASE_MODE' in os.environ else 'good')";
    let cases = [
        running("make -s -C tests/CASE").file("Makefile", recipe),
        running("python ${CURDIR}/say.py").file("say.py", python),
        running("sh ${CURDIR}/say.sh")
            .file("say.sh", ". \"$(dirname \"$0\")/rig.env\"; echo $word")
            .file("rig.env", "word=${CASE_MODE:-good}\n"),
    ];
    Scene::new(Way::ArgumentFile, "", cases.map(|case| case.setting("CASE_MODE", "1")).into())
        .check();
}

#[test]
fn making_a_link_does_not_write_its_target() {
    let config = "[run]\none-process = true\n\
        set-up = [{ run = 'mkdir -p out; ln -sf ../../sdk/word out/word' }]";
    let by_python = "os.makedirs('out', exist_ok=True)\nLINK = pathlib.Path('out/CASE')\n\
        LINK.unlink(missing_ok=True)\nLINK.symlink_to('../../CASE/word')";
    let cases = vec![
        running("cat out/word").spoiling("/../sdk/word", "good").counting_for_all(),
        python_case(by_python, "LINK.read_text()").spoiling("/../CASE/word", "good"),
    ];
    let scene = Scene::new(Way::Run, config, cases);
    scene.build();
    // In the second run the links are there already.
    scene.pass();
    scene.pass();
    scene.judge();
}

#[test]
fn a_listing_of_the_top_folder_counts_by_its_own_names() {
    let case = running("ls > /dev/null; ls -d new* 2> /dev/null || echo good");
    let scene = Scene::new(Way::ArgumentFile, "", vec![case.file("/boards/word.txt", "")]);
    scene.build();
    scene.pass();
    scene.project.write("boards/other.txt", "");
    scene.project.commit("Add a file below it");
    assert!(scene.selected().is_empty());
    scene.project.write("new/deep/word.txt", "");
    scene.project.commit("Add a folder to it");
    assert_covers(&scene.selected(), &scene.failing());
}

#[test]
fn what_a_script_misses_counts_however_it_is_spelled() {
    let trying = |script: &str| running("sh ${CURDIR}/try.sh").file("try.sh", script);
    let reading = |name: &str| trying(&format!("cat {name} 2> /dev/null || echo good # PASS"));
    let python = "import os\nkey = os.environ.get('CASE_KEY', 'good')\nprint(key)";
    let cases = vec![
        reading("CASE/*/rig.cfg").file("/CASE/a/other", "").creating("/CASE/a/rig.cfg", "bad"),
        reading("CASE/$BOARD.cfg").file("/CASE/other", "").creating("/CASE/nrf.cfg", "bad"),
        reading("\"$(pwd)/CASE.cfg\"").creating("/CASE.cfg", "bad"),
        reading("out/CASE.cfg").creating("/out/CASE.cfg", "bad"),
        reading("~/CASE.cfg").creating("/../CASE.cfg", "bad"),
        reading("\"$HOME/CASE.cfg\"").creating("/../CASE.cfg", "bad"),
        trying("KEY_FILE=keys/${CASE_SET:-good}; echo ${KEY_FILE#*/}").setting("CASE_SET", "bad"),
        running("python ${CURDIR}/say.py").file("say.py", python).setting("CASE_KEY", "bad"),
        trying("$SUDO say").spoiling("/../venv/bin/say", "echo good"),
    ];
    let scene = Scene::new(Way::ArgumentFile, "", cases).with_virtual_environment();
    let scene = scene.with_env("BOARD", "nrf");
    scene.build();
    scene.project.sh("chmod +x ../venv/bin/say");
    scene.pass();
    scene.judge();
}
