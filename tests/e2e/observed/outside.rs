//! Code and variables from outside the repository.

use super::case::{Case, case, python_case, suite};
use super::scene::{Scene, Way};

const LIBRARY: &str = "def power_on():\n    assert 'good' == 'good'\n";
const METADATA: &str = "/../installed/CASE_rig-1.0.dist-info/METADATA";

/// With the module `CASE_rig` as an installed distribution, for [`Scene::with_virtual_environment`].
fn with_package(case: Case) -> Case {
    case.file(METADATA, "Metadata-Version: 2.1\nName: CASE_rig\nVersion: 1.0\n")
        .file("/../installed/CASE_rig-1.0.dist-info/RECORD", "CASE_rig/__init__.py,,\n")
        .file("/../installed/CASE_rig/__init__.py", LIBRARY)
}

/// Edits the package in place, as a patch on a rig does.
pub fn patched_package() -> Case {
    with_package(case("Library  CASE_rig", "Power On")).editing(
        "/../installed/CASE_rig/__init__.py",
        "good",
        "bad",
    )
}

fn cases() -> Vec<Case> {
    let resource = "*** Keywords ***\nPower On\n  Should Be Equal  good  good\n";
    let installed = "/../installed/CASE_rig/rig.resource";
    let importing = with_package(case("Resource  CASE_rig/rig.resource", "Power On"));
    vec![
        patched_package(),
        patched_package().editing(METADATA, "1.0", "1.1"),
        case("Library  CASE_rig", "Power On").spoiling("/../modules/CASE_rig.py", LIBRARY),
        case("Library  ../../../common/CASE.py", "Power On")
            .spoiling("/../common/CASE.py", LIBRARY),
        importing.clone().spoiling(installed, resource),
        // A resource from a package is no reason to run.
        importing
            .file(installed, resource)
            .spoiling("other.robot", &suite("", "Should Be Equal  good  good"))
            .sparing("Suite.User"),
        case("", "Should Be Equal  %{REGION}  EU").setting("REGION", "US"),
        case("", "Should Be Equal  %{CASE_BAND=low}  low").setting("CASE_BAND", "high"),
        case("", "Environment Variable Should Not Be Set  CASE_MOCK").setting("CASE_MOCK", "1"),
        python_case("MODE = os.getenv('CASE_MODE', 'good')", "MODE").setting("CASE_MODE", "bad"),
    ]
}

fn check(way: Way, cases: Vec<Case>) {
    let scene = Scene::new(way, "", cases).with_virtual_environment();
    let modules = scene.project.outside("modules");
    scene.with_env("PYTHONPATH", &modules).with_env("REGION", "EU").check();
}

#[test]
fn packages_siblings_and_variables_count_under_the_argument_file() {
    check(Way::ArgumentFile, cases());
}

#[test]
fn packages_siblings_and_variables_count_under_run() {
    check(Way::Run, cases().into_iter().step_by(3).collect());
}

#[test]
fn a_variable_counts_behind_a_copy_a_default_or_a_package() {
    let loader = "import os\ndef load(): os.environ.setdefault('CASE_' + 'MODE', 'good')\n\
                  def get(name): return os.environ.get(name, 'good')";
    let with_loader = |case: Case| case.file("/../installed/CASE_env.py", loader);
    let scan = "'bad' if any(it.startswith('BENCH_') for it in os.environ) else 'good'";
    check(
        Way::ArgumentFile,
        vec![
            with_loader(python_case("import CASE_env\nCASE_env.load()", "os.environ['CASE_MODE']"))
                .setting("CASE_MODE", "bad"),
            with_loader(python_case("import CASE_env", "CASE_env.get('CASE_BAND')"))
                .setting("CASE_BAND", "bad"),
            python_case("", scan).setting("BENCH_2", "1"),
            python_case("", "{'EU': 'good'}.get(dict(os.environ)['reg'.upper() + 'ION'])")
                .setting("REGION", "US"),
        ],
    );
}

#[test]
fn which_of_the_repositorys_folders_are_searched_counts() {
    let case = case("Library  hal", "Power On")
        .file("/sim/hal.py", LIBRARY)
        .file("/real/hal.py", &LIBRARY.replacen("good", "bad", 1))
        .setting("PYTHONPATH", "real");
    Scene::new(Way::ArgumentFile, "", vec![case.counting_for_all()])
        .with_env("PYTHONPATH", "sim")
        .check();
}

#[test]
fn a_test_that_reads_a_metafile_counts_with_all_of_it() {
    let config =
        "[products.other]\n[[metafiles]]\npath = 'versions'\nline = '^(?<product>[a-z]+)='";
    let case = case("", "${text} =  Get File  versions\nShould Contain  ${text}  good");
    Scene::new(Way::ArgumentFile, config, vec![case.spoiling("/versions", "p=1\nother=good\n")])
        .check();
}
