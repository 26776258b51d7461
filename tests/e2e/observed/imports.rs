//! What Robot and Python import counts, however it was found.

use super::case::{Case, case, python_case, suite};
use super::scene::{BY_TEST, Scene, Way};

const RESOURCE: &str = "*** Keywords ***\nPower On\n  Should Be Equal  good  good\n";
const LIBRARY: &str = "def power_on():\n    assert 'good' == 'good'\n";
const VALUE: &str = "VALUE = 'good'\n";
const READ: &str = "Should Be Equal  ${VALUE}  good";

fn check(cases: Vec<Case>) {
    let scene = Scene::new(Way::ArgumentFile, BY_TEST, cases);
    let (root, modules) = (scene.project.outside("project"), scene.project.outside("project/lib"));
    scene.with_env("ROOT", &root).with_env("PYTHONPATH", &modules).check();
}

#[test]
fn robots_imports_count_in_every_spelling() {
    let resource = |settings: &str, path| case(settings, "Power On").spoiling(path, RESOURCE);
    let library = |settings, steps: &str, path| {
        case(settings, &format!("{steps}\nPower On")).spoiling(path, LIBRARY)
    };
    let on_path = "/lib/CASE_rig.py";
    let other_rig = suite("Resource  rigs/x.resource", "Power On");
    check(vec![
        resource("Resource  ..${/}CASE${/}r.resource", "r.resource"),
        resource("Resource  ${EXECDIR}/rigs/CASE.resource", "/rigs/CASE.resource"),
        resource("Resource  %{ROOT}/rigs/CASE.resource", "/rigs/CASE.resource"),
        resource("Resource  CASE.resource", "/lib/CASE.resource"),
        resource("Resource  hub.resource", "r.resource").file(
            "hub.resource",
            "*** Settings ***\nResource  hub.resource\nResource  r.resource\n",
        ),
        resource("Resource  rigs/${RIG}.resource\n*** Variables ***\n${RIG}  y", "rigs/y.resource")
            .file("rigs/x.resource", RESOURCE)
            .file("other.robot", &other_rig)
            .sparing("Other.User"),
        // A nearer file hides the one that was imported.
        case("Resource  CASE.resource", "Power On")
            .file("/lib/CASE.resource", RESOURCE)
            .creating("CASE.resource", "*** Keywords ***\nPower On\n  Fail\n"),
        // Robot goes on without an import that is missing.
        case("Resource  gone.resource", "Log  1")
            .creating("gone.resource", "*** Keywords ***\nLog\n  Fail\n"),
        case("Variables  ${{'rig'}}.yaml", READ).spoiling("rig.yaml", "VALUE: good\n"),
        case("Variables  CASE_v.py", READ)
            .file(
                "CASE_v.py",
                "import importlib\nVALUE = importlib.import_module('CASE_m').VALUE\n",
            )
            .spoiling("/lib/CASE_m.py", VALUE),
        library("Library  CASE_rig", "", on_path),
        library("Library  CASE_top/", "", "CASE_top/one.py")
            .file("CASE_top/__init__.py", "from .one import (\n  power_on)\n"),
        library("", "Given BuiltIn.import_library  CASE_rig", on_path),
        library("", "Run Keyword  Import ${{'Library'}}  CASE_${{'rig'}}", on_path),
        library("Suite Setup  Import Library  CASE_rig", "", on_path),
        case("", &format!("Import Variables  ${{CURDIR}}/CASE_v.py\n{READ}"))
            .spoiling("CASE_v.py", VALUE),
        case("", "Import Resource  ${CURDIR}/r.resource\nPower On")
            .spoiling("r.resource", RESOURCE),
        case("", "Evaluate  CASE_rig.power_on()").spoiling(on_path, LIBRARY),
        case("", "Evaluate  CASE_rig.power_on()  modules=os, CASE_rig").spoiling(on_path, LIBRARY),
        case("", "Log  ${{ __import__('CASE_rig').power_on() }}").spoiling(on_path, LIBRARY),
        case("", "No Operation")
            .file("__init__.robot", "*** Settings ***\nLibrary  CASE_rig\nSuite Setup  Power On\n")
            .spoiling(on_path, LIBRARY),
        case("", "No Operation")
            .creating("__init__.robot", "*** Settings ***\nSuite Setup  Fail\n"),
        case("Variables  ../../out/${{'CASE'}}/limits.py", READ)
            .spoiling("/out/CASE/limits.py", VALUE),
        library("Library  ${EXECDIR}/out/CASE_made.py", "", "/out/CASE_made.py"),
    ]);
}

#[test]
fn pythons_imports_count_in_every_spelling() {
    let module =
        |head, expression| python_case(head, expression).spoiling("/lib/CASE_p/m.py", VALUE);
    let wrapper = "def load(path): BuiltIn().import_resource(str(HERE / path))\n\
                   def load_twice(path): load(path)";
    let loading = |call: &str| {
        let expression = format!("[{call}, BuiltIn().run_keyword('Power On'), 'good'][2]");
        python_case(wrapper, &expression).spoiling("x.resource", RESOURCE)
    };
    let from_robot = |steps: &str| {
        let suite = suite("Library  CASE_library.py", &format!("{steps}\nPower On"));
        loading("None").file("suite.robot", &suite)
    };
    let tools = "sys.path.insert(0, str(HERE / 'tools'))";
    check(vec![
        module("import CASE_p.m as n", "n.VALUE"),
        module("from CASE_p import \\\n  m", "m.VALUE"),
        module("from CASE_p import *", "m.VALUE")
            .file("/lib/CASE_p/__init__.py", "__all__ = ['m']\n"),
        module("from CASE_p.sub.deep import VALUE", "VALUE")
            .file("/lib/CASE_p/sub/deep.py", "from ..m import *\n"),
        module("def _late():\n    import CASE_p.m; return CASE_p.m", "_late().VALUE"),
        module("", "importlib.import_module('CASE_p.' + chr(109)).VALUE"),
        module("", "BuiltIn().import_library('CASE_p.m') or sys.modules['CASE_p.m'].VALUE"),
        python_case(tools, "importlib.import_module('CASE_limits').VALUE")
            .spoiling("tools/CASE_limits.py", VALUE),
        python_case(
            "try: from CASE_local import VALUE\nexcept ImportError: VALUE = 'good'",
            "VALUE",
        )
        .file("/lib/CASE_other.py", "")
        .creating("/lib/CASE_local.py", "VALUE = 'bad'\n"),
        loading("load_twice(''.join(['x', '.resource']))"),
        loading("list(map(load, ['x.resource']))"),
        from_robot("Run Keyword  Given Load ${{'Twice'}}  x.resource"),
        from_robot("Load  path=x.resource"),
    ]);
}

#[test]
fn what_a_cache_hides_from_a_later_suite_counts_for_it_too() {
    let twice = |case: Case| case.file("twin.robot", &suite("Library  CASE_library.py", "Check"));
    let lazy = "import functools\n@functools.lru_cache\ndef _table(): return (HERE / 'table.txt').read_text()";
    let evaluate = "Evaluate  CASE_m.power_on()";
    check(vec![
        twice(python_case("import CASE_m", "CASE_m.VALUE").spoiling("CASE_m.py", VALUE)),
        twice(
            python_case("T = (HERE / 'table.txt').read_text()", "T").spoiling("table.txt", "good"),
        ),
        twice(python_case(lazy, "_table()").spoiling("table.txt", "good")),
        // Another library imported the module first.
        python_case("import CASE_m", "CASE_m.VALUE")
            .file("earlier.robot", &suite("Library  CASE_m", "No Operation"))
            .file("/lib/CASE_m.py", "VALUE = open('data/CASE.txt').read()\n")
            .spoiling("/data/CASE.txt", "good"),
        case("", evaluate)
            .file("twin.robot", &suite("", evaluate))
            .spoiling("/lib/CASE_m.py", LIBRARY),
        case("Resource  r.resource", "Power On")
            .file("twin.robot", &suite("Resource  r.resource", "Power On"))
            .spoiling("r.resource", RESOURCE),
    ]);
}

#[test]
fn a_products_variable_decides_an_import_unless_a_step_sets_it() {
    let import = "Import Resource  ${CURDIR}/${RIG}.resource\nPower On";
    let rigs =
        |steps: &str| case("", steps).file("x.resource", RESOURCE).file("y.resource", RESOURCE);
    let cases = vec![
        rigs(import).editing("x.resource", "good", "bad"),
        rigs(&format!("Set Test Variable  ${{RIG}}  y\n{import}")).editing(
            "y.resource",
            "good",
            "bad",
        ),
    ];
    Scene::new(Way::Run, "[products.p.variables]\nRIG = 'x'", cases).check();
}
