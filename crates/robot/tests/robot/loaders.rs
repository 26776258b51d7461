//! Imports that Python makes, or that go through it.

use crate::keywords::{changed, project};

const WRAPPER: &str = "\
def load(path: str, quiet=False):
    'Imports path.'
    if os.path.isabs(path):
        print(path)

# Not the end of the function.
    BuiltIn().import_resource(path)
def load_twice(path): load(path)
";

/// Which tests feel edits to the keyword and to the comment of `x.resource`, and to `y.resource`.
fn felt_through(library: &str, steps: &str, code: &str) -> [String; 3] {
    let rig = "*** Keywords ***\nPower On\n    Log    old    # Why\n";
    let checkout = project("Library    user.py", &format!("{steps}\nPower On"))
        .with("tests/user.py", format!("from lib import load\n{code}"))
        .with("tests/lib.py", library)
        .with("tests/x.resource", rig)
        .with("tests/y.resource", rig);
    [("x", "old"), ("x", "Why"), ("y", "old")]
        .map(|(name, old)| changed(&checkout, &format!("tests/{name}.resource"), old, "new"))
}

#[test]
fn a_function_that_imports_its_argument_imports_what_its_callers_name() {
    for (steps, code) in [
        ("Fail", "BuiltIn().import_resource('x.resource')"),
        ("Fail", "load('x.resource')"),
        ("Fail", "lib.load_twice('x.resource')"),
        ("Load    x.resource", ""),
        ("Run Keyword    Given lib.Load Twice    ${CURDIR}/x.resource", ""),
    ] {
        // A test's import lasts for the tests after it.
        let users = if code.is_empty() { "Bystander User" } else { "User" };
        assert_eq!(felt_through(WRAPPER, steps, code), [users, "", ""], "{steps} {code}");
    }
}

#[test]
fn an_import_whose_name_cannot_be_followed_takes_any_file() {
    for (steps, code) in [
        ("Fail", "load(name)"),
        ("Fail", "load(quiet='1', path=name)"),
        ("Fail", "load(''.join(parts))"),
        ("Fail", "list(map(load, names))"),
        ("Fail", "from lib import load as other"),
        ("Fail", "getattr(lib, 'load')(name)"),
        ("Fail", "other = BuiltIn().import_resource"),
        ("Load    ${name}", ""),
        ("Load    quiet=1    path=${name}", ""),
        ("Set Variable    Load", ""),
        ("Run Keyword    Load ${how}    ${name}", ""),
        ("Run Keyword    Import ${kind}    ${name}", ""),
        ("Retry    keyword=Load    ${name}", ""),
        ("Evaluate    lib.load($name)", ""),
    ] {
        assert!(felt_through(WRAPPER, steps, code)[2].ends_with("User"), "{steps} {code}");
    }
    for text in ["\\ \\ \\ ${n}", "i${n}", "Import of ${n}"] {
        assert_eq!(felt_through(WRAPPER, &format!("Write    {text}"), "")[2], "", "{text}");
    }
    for (old, new) in [
        ("print(path)", "path += suffix"),
        ("print(path)", "folder, path = split(path)"),
        ("print(path)", "for path in paths: pass"),
        ("path: str", "path=DEFAULT"),
        ("def load(", "@keyword('Other')\ndef load("),
        ("def load(", "def get_variables("),
        ("    BuiltIn()", "BuiltIn()"),
    ] {
        assert_eq!(felt_through(&WRAPPER.replacen(old, new, 1), "Fail", "")[2], "User", "{new}");
    }
}

#[test]
fn a_computed_import_takes_no_init_file() {
    let init = "*** Settings ***\nSuite Setup    Log    old\n";
    let checkout = project("", "Import Resource    ${name}").with("tests/z/__init__.robot", init);
    assert_eq!(changed(&checkout, "tests/z/__init__.robot", "old", "new"), "");
}

#[test]
fn of_a_folder_on_the_search_path_only_the_imported_modules_count() {
    let felt = |code: &str| {
        let code = format!("sys.path.insert(0, base + '/tools/')\n{code}");
        let checkout = project("Library    lib.py", "Fail").with("tests/lib.py", code);
        let paths = ["tests/tools/limits.py", "tests/tools/other.py", "tests/limits.py"];
        let checkout = paths.iter().fold(checkout, |checkout, path| checkout.with(path, "old"));
        paths.map(|path| !changed(&checkout, path, "old", "new").is_empty())
    };
    assert_eq!(felt("import limits"), [true, false, true]);
    assert_eq!(felt("def get(name): import_module(name)\nget('limits')"), [true, false, true]);
    assert_eq!(felt("import_module(name)"), [true, true, false]);
}
