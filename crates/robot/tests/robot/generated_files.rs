//! Untracked files: those that a build makes, and those that a run leaves behind.

use crate::support::{Checkout, suite};

const SUITE: &str = "tests/s/a.robot";
const LIMITS: [&str; 2] = ["out/gateway/limits.py", "out/sensor/limits.py"];

fn built(text: &str) -> Checkout {
    let mut checkout = Checkout::new(&[(SUITE, text)]).with_empty(&LIMITS);
    checkout.unlisted = LIMITS.to_vec();
    checkout
}

fn with_products(mut checkout: Checkout) -> Checkout {
    for product in ["gateway", "sensor"] {
        checkout.variables.insert(product.into(), [("PRODUCT".into(), product.into())].into());
    }
    checkout
}

fn of_sensor(checkout: &Checkout) -> Vec<String> {
    let inventory = checkout.inventory("tests");
    let own = inventory.for_product("sensor");
    let paths = own.suites[0].depends_on.iter().map(|&at| own.files[at as usize].clone());
    paths.filter(|path| path != SUITE).collect()
}

#[test]
fn a_wildcard_matches_generated_files_and_a_product_gets_its_own() {
    for (settings, steps) in [
        ("Variables  ../../out/${PRODUCT}/limits.py", ""),
        ("Library  ${ROOT}/out/${PRODUCT}/limits.py", ""),
        ("", "Join Path  ${ROOT}  out  ${PRODUCT}  limits.py"),
        ("", "Get File  ${EXECDIR}/out/${PRODUCT}/limits.py"),
        ("", "Get File  ${ROOT}/out/${product}/${name}.py"),
    ] {
        let checkout = built(&suite(settings, steps));
        assert_eq!(checkout.dependencies(SUITE), LIMITS, "{settings}{steps}");
        assert_eq!(of_sensor(&with_products(checkout)), LIMITS[1..], "{settings}{steps}");
    }
}

#[test]
fn another_variable_may_name_any_products_file() {
    for steps in [
        "Get File  out/${PRODUCT}/limits.py\nGet File  out/${PEER}/limits.py",
        "FOR  ${product}  IN  @{ALL}\n  Get File  out/${product}/limits.py\nEND",
        "Join Path  ${ROOT}  out  ${PEER}  limits.py",
    ] {
        assert_eq!(of_sensor(&with_products(built(&suite("", steps)))), LIMITS, "{steps}");
    }
}

#[test]
fn an_import_that_matches_nothing_is_a_doubt() {
    let doubt = |settings| built(&suite(settings, "")).inventory("tests").suites.remove(0).doubt;
    assert_eq!(
        doubt("Variables  ../../gen/${P}/v.py").unwrap(),
        "tests/s/a.robot imports ../../gen/*/v.py, which matches no file"
    );
    assert!(doubt("Suite Setup  Import Variables  gone.py").is_some());
    assert!(doubt("Resource  gone.resource").is_some());
    for settings in [
        "Variables  ../../out/${P}/limits.py",
        "Variables  /etc/rig.yaml",
        "Resource  %{RIG}/rig.resource",
        "Variables  installed.module",
        "Library  SSHLibrary",
        "Suite Setup  Run Keyword If  ${OLD}  Import Resource  gone.resource",
    ] {
        assert_eq!(doubt(settings), None, "{settings}");
    }
}

#[test]
fn what_a_run_leaves_behind_is_no_dependency() {
    let files = ["tests/s/serial.log", "tests/s/trace.txt"];
    let dependencies = |steps, untracked: &[_]| {
        let mut checkout = Checkout::new(&[(SUITE, &suite("", steps))]).with_empty(&files);
        checkout.untracked = untracked.to_vec();
        checkout.dependencies(SUITE)
    };
    for steps in [
        "Append To File  trace.txt  x",
        "Run Keyword If  ${X}  OperatingSystem.Create File  ${CURDIR}/trace.txt",
        "Copy File  a  trace.txt",
        "Run Process  tool  stdout=trace.txt",
        "Get File  serial.log",
    ] {
        assert_eq!(dependencies(steps, &files), [""; 0], "{steps}");
        assert_eq!(dependencies(steps, &[]).len(), 1, "{steps}");
    }
    assert_eq!(dependencies("Touch  trace.txt\nGet File  trace.txt", &files), files[1..]);
}

#[test]
fn a_default_that_every_product_overrides_names_nothing() {
    let default = "*** Variables ***\n${FIRM_WARE} =  ${EXECDIR}/out/gateway/limits.py";
    let mut checkout = with_products(built(&suite(default, "")));
    for product in ["gateway", "sensor"] {
        assert_eq!(checkout.dependencies(SUITE), LIMITS[..1]);
        checkout.variables.get_mut(product).unwrap().insert("firmware".into(), "x".into());
    }
    assert_eq!(checkout.dependencies(SUITE), [""; 0]);
}
