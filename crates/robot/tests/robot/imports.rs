//! Dependencies through Robot's and Python's imports.

use crate::support::{Checkout, robots, suite};

const SUITE: &str = "tests/s/a.robot";

#[track_caller]
fn check(checkout: &Checkout, settings: &str, steps: &str, expected: &[&str]) {
    let actual = checkout.clone().with(SUITE, suite(settings, steps)).dependencies(SUITE);
    assert_eq!(actual, expected, "{settings}{steps}");
}

#[test]
fn every_file_that_a_real_run_opens_is_a_dependency() {
    let settings = "Resource  ..${/}common.resource\nLibrary  pkg.Board\nVariables  ${V}.yaml";
    let steps =
        "Import Resource  ${CURDIR}/late.resource\nEvaluate  calc.one()\nLog  ${{inline.X}}";
    let mut checkout = Checkout::new(&[
        (SUITE, &suite(settings, steps)),
        ("tests/__init__.robot", "*** Settings ***\nLibrary  top/\n"),
        ("tests/common.resource", "*** Settings ***\nResource  common.resource\nVariables  v.py\n"),
        ("tests/v.py", "import importlib\nimportlib.import_module('dynamic')\n"),
        ("tests/top/__init__.py", "from . import (\n  one,  # comment\n  two as t)\n"),
        ("lib/pkg/__init__.py", "from .sub.deep import Board\n"),
        ("lib/pkg/sub/deep.py", "from ..util import *\nclass Board: pass\n"),
        ("lib/calc.py", "def one():\n  import os, lazy; return 1\n"),
        ("lib/inline.py", "X = 1\n"),
        ("tests/s/rig.yaml", "A: 1\n"),
    ])
    .with_empty(&["tests/top/one.py", "tests/top/two.py", "tests/s/late.resource"])
    .with_empty(&["lib/dynamic.py", "lib/lazy.py", "lib/pkg/util.py", "lib/pkg/sub/__init__.py"])
    .with_empty(&["lib/unused.py", "lib/pkg/unused.py", "tests/unused.resource"]);
    let traced_run = "
import os, sys, robot
opened = set()
sys.dont_write_bytecode = True
sys.addaudithook(lambda event, args: event == 'open' and opened.add(str(args[0])))
sys.path.insert(0, os.path.abspath('lib'))
assert robot.run('tests', variable='V:rig', output=None, log=None, report=None, console='none') == 0
paths = {os.path.relpath(path).replace(os.sep, '/') for path in opened if os.path.isfile(path)}
print('\\n'.join(sorted(path for path in paths if not path.startswith('..'))))
";
    let opened = robots()[0].script(traced_run, checkout.on_disk().path());
    let opened: Vec<&str> = opened.lines().filter(|path| *path != SUITE).collect();
    assert_eq!(checkout.dependencies(SUITE), opened);
    checkout.python_path = vec!["lib".to_owned()];
    assert_eq!(checkout.dependencies(SUITE), opened);
}

#[test]
fn an_import_that_is_not_in_a_known_folder_matches_in_any() {
    let mut checkout = Checkout::default()
        .with_empty(&["a/r.resource", "b/r.resource", "b/xr.resource", "a/Lib.py", "b/Lib.py"])
        .with_empty(&["a/near.resource", "tests/s/near.resource", "a/String.py"]);
    let both = ["a/r.resource", "b/r.resource"];
    check(&checkout, "Resource  r.resource", "", &both);
    check(&checkout, "Resource  R.Resource", "", &both);
    check(&checkout, "Resource  ${EXECDIR}/r.resource", "", &both);
    check(&checkout, "Resource  /opt/checkout/a/r.resource", "", &["a/r.resource"]);
    check(&checkout, "Resource  ..\\\\..\\\\a\\\\r.resource", "", &["a/r.resource"]);
    check(&checkout, "Resource  near.resource", "", &["tests/s/near.resource"]);
    check(&checkout, "Library  Lib.Class", "", &["a/Lib.py", "b/Lib.py"]);
    check(&checkout, "Library  String\nLibrary  SSHLibrary\nResource  gone.robot", "", &[]);
    checkout.python_path = vec!["b".to_owned()];
    check(&checkout, "Library  Lib\nResource  r.resource", "", &["b/Lib.py", "b/r.resource"]);
}

#[test]
fn a_variable_matches_whatever_could_be_imported() {
    let checkout = Checkout::new(&[("tests/other.robot", &suite("", ""))])
        .with_empty(&["rigs/a.robot", "rigs/b.robot", "k.resource", "CMakeLists.txt"])
        .with_empty(&["rigs/v.py", "rigs/v.yaml"]);
    let rigs = ["rigs/a.robot", "rigs/b.robot"];
    check(&checkout, "Resource  ${CONFIG}.robot", "", &rigs);
    check(&checkout, "Resource  ../../rigs/${A_${B}}", "", &rigs);
    check(&checkout, "Resource  %{ROOT}/../rigs/a.robot", "", &rigs[..1]);
    check(&checkout, "Resource  ${CURDIR}/${UP}/rigs/a.robot", "", &rigs[..1]);
    check(&checkout, "Resource  ${ANY}", "", &["k.resource", rigs[0], rigs[1]]);
    check(&checkout, "Library  ${ANY}", "", &["rigs/v.py"]);
    check(&checkout, "Library  rigs.${NAME}.Class", "", &["rigs/v.py"]);
    check(&checkout, "Variables  ${FILES}[0]", "", &["rigs/v.py", "rigs/v.yaml"]);
}

#[test]
fn run_time_imports_count_in_every_spelling() {
    let checkout = Checkout::default().with_empty(&["x/Lib.py"]);
    for steps in [
        "Import Library  Lib",
        "Given BuiltIn.import_library  name=Lib",
        "Run Keyword If  ${X}  Import Library\n...  Lib  ELSE  Fail",
        "Run Keywords  Import Variables  ${D}/Lib.py  AND  No Operation",
        "[Template]  Import Library\nLib",
        "Evaluate  f()  modules=os, Lib",
        "IF  Lib.READY  Log  x",
        "Log  ${{ __import__('Lib') }}",
    ] {
        check(&checkout, "", steps, &["x/Lib.py"]);
    }
    check(&checkout, "Suite Setup  Import Library  Lib", "", &["x/Lib.py"]);
    check(&checkout, "", "Comment  Import Library  Lib\n# Import Library  Lib", &[]);
}

#[test]
fn python_imports_count_in_every_spelling() {
    let depends = |code: &str, path: &str| {
        let checkout =
            Checkout::new(&[(SUITE, &suite("Library  l.py", "")), ("tests/s/l.py", code)]);
        checkout.with(path, "").dependencies(SUITE).contains(&path.to_owned())
    };
    for code in [
        "import a, p.m as n",
        "from p import \\\n  m",
        "if x: from p.m import y",
        "s = '\\''; import p.m",
        "s = f'{d['(']}'\nimport p.m",
        "\u{feff}import p.m\r\nimport q\r\n",
        "import_module(f'p.{name}')",
        "import_module('p.' + name)",
        "BuiltIn().import_library('p.m')",
        "BuiltIn().run_keyword('Import Library', 'p.m')",
    ] {
        assert!(depends(code, "lib/p/m.py"), "{code}");
    }
    assert!(depends("from p import *", "p/m.py"));
    assert!(depends("BuiltIn().import_resource(name)", "r.resource"));
    for code in ["# import p.m", "'''\nimport p.m\nlib/p/m.py\n'''", "import q.m"] {
        assert!(!depends(code, "lib/p/m.py"), "{code}");
    }
}

#[test]
fn generated_files_count_when_named_exactly() {
    let unlisted = ["out/map.txt", "out/symbols.py", "tests/s/pb.py"];
    let mut checkout = Checkout::default().with_empty(&unlisted);
    checkout.unlisted = unlisted.to_vec();
    check(
        &checkout,
        "Variables  ../../out/symbols.py\nLibrary  pb",
        "Get File  out/map.txt",
        &unlisted,
    );
}
