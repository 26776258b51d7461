//! `cargo xtask test`: gets what the tests need and runs them all.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::packages::{self, Package};
use crate::platform::Platform;
use crate::process::{Run, find_program};
use crate::python::{Environment, ROBOT_VERSIONS, robot_requirement};
use crate::wine::Wine;
use crate::{conda, git, project, renode};

pub const PACKAGES: &[Package] = &[
    ("avr-libc", "avr-man"),
    ("binutils", "objcopy"),
    ("ccache", "ccache"),
    ("chromium", "chromium"),
    ("chromium-driver", "chromedriver"),
    ("clang", "clang"),
    ("cmake", "cmake"),
    ("curl", "curl"),
    ("g++", "g++"),
    ("gcc", "gcc"),
    ("gcc-aarch64-linux-gnu", "aarch64-linux-gnu-gcc"),
    ("gcc-arm-none-eabi", "arm-none-eabi-gcc"),
    ("gcc-avr", "avr-gcc"),
    ("gcovr", "gcovr"),
    ("git", "git"),
    ("groovy", "groovy"),
    ("lcov", "lcov"),
    ("libc6-dev-arm64-cross", "/usr/aarch64-linux-gnu/include/stdio.h"),
    ("libclang-rt-dev", "/usr/share/doc/libclang-rt-dev/copyright"),
    ("libnewlib-arm-none-eabi", "/usr/lib/arm-none-eabi/newlib/libc.a"),
    ("libxml2-utils", "xmllint"),
    ("llvm", "llvm-cov"),
    ("make", "make"),
    ("nginx", "/usr/sbin/nginx"),
    ("ninja-build", "ninja"),
    ("openssl", "openssl"),
    ("pgbouncer", "/usr/sbin/pgbouncer"),
    ("postgresql", "pg_lsclusters"),
    ("qemu-system-arm", "qemu-system-arm"),
    ("qemu-user", "qemu-aarch64"),
    ("qemu-utils", "qemu-img"),
    ("rabbitmq-server", "/usr/lib/rabbitmq/bin/rabbitmq-server"),
    ("shellcheck", "shellcheck"),
];

/// Installed beside the newest Robot Framework.
const PYTHON_EXTRAS: &[&str] = &[
    "robotframework-datadriver",
    "robotframework-pabot",
    "pyyaml",
    "pre-commit",
    "scipy",
    "eiffellib[rabbitmq]==3.0.0",
];

/// The test targets that need no further tools.
const QUICK_TARGETS: &str = "config core escaping formats overview planning predict results \
    revisions runner service system tags texts workspace wrapper";
/// The end-to-end tests of which that is true, by the starts of their names.
const QUICK_END_TO_END: &str = "observed::keywords observed::ordinary_rig observed::secrets \
    observed::settings observed::shared_state";

pub fn quick() -> Result<()> {
    let python = Environment::with_robot(ROBOT_VERSIONS[0])?.python();
    let test = || {
        let mut cargo = project::cargo();
        cargo.args(["test", "--workspace", "--locked"]).env("TESTSIEVE_TEST_PYTHONS", &python);
        cargo
    };
    let targets = QUICK_TARGETS.split(' ').flat_map(|target| ["--test", target]);
    test().arg("--lib").args(targets).args(["--", "--skip", "with_scipy"]).show()?;
    test().args(["--test", "e2e", "--"]).args(QUICK_END_TO_END.split(' ')).show()
}

pub fn run(cargo_arguments: &[&str]) -> Result<()> {
    announce_installs();
    packages::require(PACKAGES)?;
    let mut cargo = project::cargo();
    cargo.args(["test", "--workspace", "--locked", "--no-fail-fast"]).args(cargo_arguments);
    cargo.env("TESTSIEVE_TEST_PYTHONS", std::env::join_paths(interpreters()?)?);
    let is_for_others =
        cargo_arguments.contains(&"--test") && !cargo_arguments.contains(&"platforms");
    let needs_wine = conda::is_available() && !is_for_others;
    let wine = needs_wine.then(Wine::start).transpose()?;
    if let Some(wine) = &wine {
        let mut build = project::build_command("dev");
        Platform::Windows.aim(&mut build)?;
        let program = project::built_by(&mut build)?;
        wine.offer(&mut cargo, program.parent().context("the program lies in no folder")?);
    }
    if conda::is_available() {
        cargo.env("TESTSIEVE_TEST_RENODE", renode::launcher()?);
        cargo.env("TESTSIEVE_TEST_GIT", git::with_reftable()?);
    } else {
        eprintln!(
            "warning: the tests with Renode, Wine and a reftable are left out, since micromamba is missing"
        );
        cargo.args((!cargo_arguments.contains(&"--")).then_some("--"));
        cargo.args(["--skip", "renode", "--skip", "under_wine::", "--skip", "reftable"]);
    }
    with_java(&mut cargo)?.show()
}

/// Debian's groovy looks only for Debian's default Java.
pub fn with_java(command: &mut Command) -> Result<&mut Command> {
    if !Command::new("groovy").arg("--version").succeeds() {
        let home = java_home().context("groovy does not start, and `java` is not on PATH")?;
        command.env("JAVA_HOME", home);
    }
    Ok(command)
}

fn announce_installs() {
    let missing = packages::missing(PACKAGES);
    if !missing.is_empty() {
        eprintln!("The tests need these Debian packages, and apt-get is about to install them:");
        eprintln!("  {}", missing.join(" "));
        eprintln!("`cargo xtask test --quick` needs none of them.");
    }
    let (versions, folder) = (ROBOT_VERSIONS.join(", "), project::tools_folder());
    eprintln!("pip installs Robot Framework {versions} under {}, where missing.", folder.display());
}

/// One for each version of Robot Framework, newest first.
fn interpreters() -> Result<Vec<PathBuf>> {
    let newest = robot_requirement(ROBOT_VERSIONS[0]);
    let with_extras =
        Environment::with("robot-with-extras", &[&[&*newest], PYTHON_EXTRAS].concat());
    let older = ROBOT_VERSIONS[1..].iter().map(|version| Environment::with_robot(version));
    std::iter::once(with_extras).chain(older).map(|environment| Ok(environment?.python())).collect()
}

fn java_home() -> Option<PathBuf> {
    let java = find_program("java")?.canonicalize().ok()?;
    java.ancestors().nth(2).map(PathBuf::from)
}
