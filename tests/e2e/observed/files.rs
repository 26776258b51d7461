//! Files, folders and absences count for the tests that met them, themselves or through a child.

use super::case::{Case, case, python_case, suite};
use super::scene::{Scene, Way, assert_covers};

fn check(cases: Vec<Case>) {
    Scene::new(Way::ArgumentFile, "", cases).check();
}

/// `step` must give "good".
fn reading(settings: &str, step: &str) -> Case {
    case(settings, &format!("${{text}} =  {step}\nShould Be Equal  ${{text}}  good"))
}

#[test]
fn a_file_counts_for_its_readers_however_its_path_was_made() {
    let frame = |step| reading("", step).spoiling("frames/a b.bin", "good");
    let python = |expression, path| python_case("", expression).spoiling(path, "good");
    let beside =
        "*** Keywords ***\nLoad\n  ${t} =  Get File  ${SUITE SOURCE}.dat\n  RETURN  ${t}\n";
    check(vec![
        frame("Get File  ${CURDIR}${/}frames${/}a b.bin"),
        frame("Get File  tests/CASE/frames/${{'a b'}}.bin"),
        frame(
            "Get Binary File  %{NO_FRAME=tests/CASE/frames/a b.bin}\n${text} =  Convert To String  ${text}",
        ),
        frame("Set Variable  ${{ open('tests/CASE/frames/a b.bin').read() }}"),
        frame("Join Path  ${CURDIR}  frames  a b.bin\n${text} =  Get File  ${text}"),
        reading("Variables  v.yaml", "Get File  ${FRAME}")
            .file("v.yaml", "FRAME: data/CASE.bin\n")
            .spoiling("/data/CASE.bin", "good"),
        reading("Resource  k.resource", "Load")
            .file("k.resource", beside)
            .spoiling("suite.robot.dat", "good"),
        reading("", "Get File  out/${{'CASE'}}/map.txt").spoiling("/out/CASE/map.txt", "good"),
        python("(HERE.parents[1] / 'src' / ('CASE' + '.h')).read_text()", "/src/CASE.h"),
        python("open(os.path.join('docs', '%(n)s.md' % {'n': 'CASE'})).read()", "/docs/CASE.md"),
        python("next((HERE / 'cfg').glob('*.json')).read_text()", "cfg/a.json"),
        python("os.read(os.open(HERE / 'raw.bin', os.O_RDONLY), 9).decode()", "raw.bin"),
        // A log counts if it is tracked, and so does a tracked file that the test also writes.
        reading("", "Get File  ${CURDIR}/golden.log").spoiling("golden.log", "good"),
        reading(
            "",
            "Append To File  ${CURDIR}/t.txt  ${EMPTY}\n${text} =  Get File  ${CURDIR}/t.txt",
        )
        .spoiling("t.txt", "good"),
        case("", "[Template]  File Should Not Be Empty\n${CURDIR}/row.bin")
            .file("row.bin", "full")
            .editing("row.bin", "full", ""),
    ]);
}

#[test]
fn a_listing_and_an_absence_count() {
    let one = "Should Be Equal As Integers  ${count}  1";
    let listed =
        |step: &str| case("", &format!("${{count}} =  {step}\n{one}")).file("frames/a.bin", "");
    check(vec![
        listed("Count Files In Directory  ${CURDIR}/frames").creating("frames/b.bin", ""),
        listed("Evaluate  len(glob.glob('tests/CASE/*/*.bin'))").creating("frames/b.bin", ""),
        listed("Evaluate  sum(len(files) for _, _, files in os.walk('tests/CASE/frames'))")
            .creating("frames/b.bin", ""),
        case("", "File Should Not Exist  ${CURDIR}/veto").creating("veto", ""),
        case("", "File Should Exist  ${CURDIR}/key").file("key", "").removing("key"),
        python_case("", "'bad' if (HERE / 'veto').exists() else 'good'").creating("veto", ""),
        python_case("def _read():\n    try: return open(HERE / 'local').read()\n    except OSError: return 'good'", "_read()")
            .creating("local", "bad"),
    ]);
}

#[test]
fn what_a_child_process_reads_counts() {
    let naming = suite("", "File Should Exist  plat/CASE/board.txt");
    check(vec![
        // Another suite names the file, and so claims it.
        reading("", "Run  sh plat/CASE/${{'p'}}.sh")
            .file("/plat/CASE/p.sh", "cat \"${0%/*}/board.txt\"\n")
            .file("naming.robot", &naming)
            .spoiling("/plat/CASE/board.txt", "good"),
        reading("", "Run  cat \"${CURDIR}/b c.bin\" | tee").spoiling("b c.bin", "good"),
        reading("", "Run  cat tests/CASE/frames/*.bin").spoiling("frames/a.bin", "good"),
        reading("", "Run  python tools/CASE/sim.py")
            .file("/tools/CASE/sim.py", "import model\n")
            .spoiling("/tools/CASE/model.py", "print('good')\n"),
        reading(
            "Library  Process",
            "Run Process  sh  tools/CASE.sh\n${text} =  Set Variable  ${text.stdout}",
        )
        .spoiling("/tools/CASE.sh", "echo good\n"),
        python_case("", "subprocess.check_output('cat t*.txt', shell=True, cwd=HERE, text=True)")
            .spoiling("table.txt", "good"),
    ]);
}

#[test]
fn a_submodule_counts_where_it_is_not_checked_out() {
    let scene = Scene::new(Way::ArgumentFile, "", Vec::new());
    let project = &scene.project;
    project.write("../vendor/rig.resource", "*** Keywords ***\nPower On\n  No Operation\n");
    project.write("tests/rig.robot", suite("Resource  ../vendor/rig.resource", "Power On"));
    project.sh("(cd ../vendor; git init -q; git add -A; git commit -qm Start)
        git -c protocol.file.allow=always submodule -q add \"$PWD/../vendor\" vendor");
    scene.build();
    scene.pass();
    assert_eq!(scene.selected(), Default::default());

    project.replace("vendor/rig.resource", "No Operation", "Fail");
    project.sh("git -C vendor commit -qam Break");
    project.commit("Move the submodule");
    let failing = scene.failing();
    project.sh("git submodule -q deinit -f vendor");
    assert_covers(&scene.selected(), &failing);
}
