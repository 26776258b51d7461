//! Scratch projects and sidecars for the end-to-end tests. Nothing of the user's environment or git
//! configuration reaches them.

pub mod browser;
pub mod months;
pub mod postgres;
mod project;
mod ran;
mod sidecar;

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

pub use project::Project;
pub use ran::{Ran, names};
use serde_json::Value;
pub use sidecar::Sidecar;

/// Cargo builds it beside the folder of the test binaries.
pub fn binary() -> PathBuf {
    let tests = std::env::current_exe().unwrap();
    tests.ancestors().nth(2).unwrap().join("testsieve")
}

/// The root of testsieve's own repository.
pub fn source_root() -> PathBuf {
    PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The `bin` folder of each Robot Framework environment, newest first.
pub fn robot_folders() -> Vec<PathBuf> {
    let pythons = std::env::var_os("TESTSIEVE_TEST_PYTHONS")
        .expect("Robot Framework is missing: run `cargo xtask test`");
    std::env::split_paths(&pythons).map(|python| python.parent().unwrap().into()).collect()
}

/// What the script's function `answer` gives for each case, in the Python that has SciPy.
#[track_caller]
pub fn ask_python(script: &str, cases: &Value) -> Vec<Value> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, cases.to_string()).unwrap();
    let script = format!(
        "{script}\nimport json, sys\nprint(json.dumps([answer(*case) for case in json.load(open(sys.argv[1]))]))"
    );
    let mut python = Command::new(robot_folders()[0].join("python"));
    let answers = Ran::of(python.args(["-c", &script]).arg(file.path())).ok().json();
    serde_json::from_value(answers).unwrap()
}

/// Makes a test on SQLite and one on PostgreSQL of each function that takes a database's URL.
#[macro_export]
macro_rules! on_both_databases {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(folder.path().join("ledger.sqlite").to_str().unwrap());
            }

            #[test]
            fn postgres() {
                super::$test(&$crate::postgres::new_database());
            }
        }
    )*};
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "it did not happen in time");
        std::thread::sleep(Duration::from_millis(50));
    }
}
