//! Dependencies through paths that a test names.

use crate::support::{Checkout, suite};

const SUITE: &str = "tests/s/a.robot";
const FRAMES: [&str; 2] = ["tests/s/frames/a.bin", "tests/s/frames/b c.bin"];

fn project() -> Checkout {
    Checkout::new(&[("tools/sim.py", "import model"), ("tests/radio/r.robot", &suite("", ""))])
        .with_empty(&FRAMES)
        .with_empty(&["tools/model.py", "src/api/main.c", "configure", "tests/radio/table.bin"])
}

fn dependencies(steps: &str) -> Vec<String> {
    project().with(SUITE, suite("", steps)).dependencies(SUITE)
}

#[test]
fn a_named_file_is_a_dependency() {
    for steps in [
        "Send  frames/a.bin",
        "Send  s/frames/a.bin",
        "Send  file=tests/s/frames/a.bin",
        "Send  ${CURDIR}${/}frames${/}a.bin",
        "Send  ${EXECDIR}/tests/s/frames/a.bin",
        "Send  ${DATA}/frames/a.bin",
        "Send  ${DATA}/a.bin",
        "Send  %{FRAME=frames/a.bin}",
        "Run  tool -i${CURDIR}/frames/a.bin | tee x",
        "Log  ${{ open('tests/s/frames/a.bin').read() }}",
    ] {
        assert_eq!(dependencies(steps), FRAMES[..1], "{steps}");
    }
    assert_eq!(dependencies("Run  cat \"${CURDIR}/frames/b c.bin\""), FRAMES[1..]);
    assert_eq!(dependencies("Run  python3 tools/sim.py -v"), ["tools/model.py", "tools/sim.py"]);
}

#[test]
fn a_named_folder_or_pattern_brings_its_files() {
    for steps in [
        "List  ${CURDIR}/frames",
        "List  frames/",
        "List  ${ROOT}/frames",
        "Join Path  ${HERE}  frames  ${name}",
        "Send  ${CURDIR}/frames/${name}.bin",
        "Send  ${DATA}/frames/${name}",
        "Run  cat frames/*.bin",
    ] {
        assert_eq!(dependencies(steps), FRAMES, "{steps}");
    }
}

#[test]
fn stray_words_claim_nothing() {
    for steps in [
        "Log Many  src  .  /  ./  ..  tests  radio  ${A}/${B}  *",
        "Log  configure the src and tests . / frames",
        "[Documentation]  See src/api/main.c\n...  and ${CURDIR}/frames",
        "[Tags]  frames",
        "No Operation  # frames/a.bin",
        "Get  ${URL}/api/${id}  ${URL}/api  ${URL}/tests  ${name}.c  main.c",
        "Set Variable  ${CURDIR}/../..  ${EXECDIR}  ${CURDIR}/../../${X}",
    ] {
        assert_eq!(project().with(SUITE, suite("", steps)).claims(SUITE), [""; 0], "{steps}");
    }
}

#[test]
fn a_claim_reaches_suites_that_only_hint_at_the_file() {
    let project = project().with_empty(&["golden/x.bin"]).with(SUITE, suite("Library  l.py", ""));
    for code in ["load('x.bin')", "load(f'{n}.bin')", "n + '.bin'", "join(ROOT, 'golden', n)"] {
        let unclaimed = project.clone().with("tests/s/l.py", code);
        assert_eq!(unclaimed.claims(SUITE), ["tests/s/l.py"], "{code}");
        let claimed = unclaimed.with("tests/b.robot", suite("", "Send  golden/x.bin"));
        assert_eq!(claimed.dependencies(SUITE), ["golden/x.bin", "tests/s/l.py"], "{code}");
    }
}

fn library(code: &str) -> Checkout {
    Checkout::new(&[(SUITE, &suite("Library  l.py", "")), ("tests/s/l.py", code)]).with_empty(&[
        "src/limits.h",
        "src/main.c",
        "lib/other.h",
        "cfg/a.json",
        "docs/api.md",
    ])
}

#[test]
fn pieces_make_one_path() {
    for (code, path) in [
        ("os.path.join(dirname(__file__), '..', '..', 'src', 'limits.h')", "src/limits.h"),
        ("open(ROOT / 'src' / 'limits.h')", "src/limits.h"),
        ("(Path(__file__).parents[2] / 'src' / f'{n}.h').read_text()", "src/limits.h"),
        ("ROOT.joinpath('src', name + '.h')", "src/limits.h"),
        ("(ROOT / 'src').glob('*.h')", "src/limits.h"),
        ("ROOT + '/cfg/' + name + '.json'", "cfg/a.json"),
        ("x = ROOT / 'cfg' / f'{p}.json'", "cfg/a.json"),
        ("join(ROOT, 'cfg', '%s.json' % p)", "cfg/a.json"),
        ("DOCS = ROOT / 'docs'", "docs/api.md"),
    ] {
        assert_eq!(library(code).dependencies(SUITE), [path, "tests/s/l.py"], "{code}");
    }
    for steps in [
        "${p} =  Join Path  ${ROOT}  src  ${name}.h",
        "OperatingSystem.Join Path  ${HERE}  ..  ..  src  limits.h",
        "Evaluate  os.path.join($root, 'src', $name + '.h')",
    ] {
        let checkout = library("").with(SUITE, suite("", steps));
        assert_eq!(checkout.dependencies(SUITE), ["src/limits.h"], "{steps}");
    }
}

#[test]
fn a_file_name_is_a_dependency_but_no_claim() {
    let checkout = library("read(SRC / 'limits.h'); read('api.md')");
    assert_eq!(checkout.dependencies(SUITE), ["docs/api.md", "src/limits.h", "tests/s/l.py"]);
    assert_eq!(checkout.claims(SUITE), ["tests/s/l.py"]);
}

#[test]
fn an_extension_or_a_plain_word_brings_no_unclaimed_files() {
    for code in ["f'{n}.c'", "d.glob('*.h')", "n + '.md'", "'.md'", "d / f'{a}_{b}.c'", "f('src')"]
    {
        assert_eq!(library(code).dependencies(SUITE), ["tests/s/l.py"], "{code}");
    }
}

#[test]
fn imported_files_name_paths_too() {
    for (import, path, text) in [
        ("Library  l.py", "tests/s/l.py", "open(os.path.dirname(__file__) + '/frames/a.bin')"),
        ("Variables  v.yaml", "tests/s/v.yaml", "frame: frames/a.bin"),
        ("Library  Player  rig.ini", "tests/s/rig.ini", "frame=frames/a.bin"),
        ("Resource  v.resource", "tests/s/v.resource", "*** Variables ***\n${F}  frames/a.bin"),
    ] {
        let checkout = project().with(SUITE, suite(import, "")).with(path, text);
        assert_eq!(checkout.dependencies(SUITE), [FRAMES[0], path]);
    }
}

#[test]
fn a_resource_can_name_a_path_relative_to_the_running_suite() {
    let uses_resource = suite("Resource  ../k.resource", "");
    let checkout = Checkout::new(&[
        ("tests/k.resource", "*** Keywords ***\nK\n    Load  setup.dat\n"),
        ("tests/a/s.robot", &uses_resource),
        ("tests/b/s.robot", &uses_resource),
    ])
    .with_empty(&["tests/a/setup.dat", "tests/b/setup.dat"]);
    assert!(checkout.dependencies("tests/a/s.robot").contains(&"tests/a/setup.dat".to_owned()));
    assert!(checkout.dependencies("tests/b/s.robot").contains(&"tests/b/setup.dat".to_owned()));
}

#[test]
fn a_hint_never_ties_one_suite_to_another() {
    let checkout = project()
        .with(SUITE, suite("", "Select  radio"))
        .with("tests/b.robot", suite("", "List  radio/"));
    assert_eq!(checkout.dependencies(SUITE), ["tests/radio/table.bin"]);
}

#[test]
fn a_keyed_format_field_may_have_a_width() {
    for field in ["%(n)s", "%(n)03d", "%(n).1f"] {
        let checkout = project()
            .with(SUITE, suite("Library  l.py", ""))
            .with("tests/s/l.py", format!("open('frames/{field}.bin' % values)"));
        assert_eq!(checkout.claims(SUITE), [FRAMES[0], FRAMES[1], "tests/s/l.py"], "{field}");
    }
}
