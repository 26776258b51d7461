//! `cargo xtask dist`: makes a wheel and an archive for each platform, and tries them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::platform::Platform;
use crate::process::Run;
use crate::python::{Environment, ROBOT_VERSIONS};
use crate::wine::{self, Wine};
use crate::{packages, project};

const MATURIN: &str = "maturin==1.17.3";
/// Asks for no more than glibc 2.17. maturin refuses a binary that does.
const OLD_LINUX: &str = "manylinux2014";
const BESIDE_THE_PROGRAM: [&str; 4] =
    ["README.md", "CHANGELOG.md", "LICENSE-MIT", "LICENSE-APACHE"];

pub fn run(names: &[&str]) -> Result<()> {
    let mut platforms =
        names.iter().map(|name| Platform::named(name)).collect::<Result<Vec<_>>>()?;
    if platforms.is_empty() {
        platforms = Platform::FROM_LINUX.into();
    }
    let folder = project::target_folder().join("dist");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder)?;
    let mut checksums = String::new();
    for platform in platforms {
        let wheel = build_wheel(platform, &folder)?;
        let archive = build_archive(platform, &wheel, &folder)?;
        try_out(platform, &wheel, &archive)?;
        let names = [&wheel, &archive].into_iter().flat_map(|file| file.file_name());
        checksums +=
            &Command::new("shasum").args(["-a", "256"]).args(names).current_dir(&folder).read()?;
    }
    fs::write(folder.join("SHA256SUMS"), &checksums)?;
    print!("In {}:\n{checksums}", folder.display());
    Ok(())
}

fn build_wheel(platform: Platform, folder: &Path) -> Result<PathBuf> {
    let tools = Environment::with("packagers", &[MATURIN, wine::ZIG])?;
    let scratch = tempfile::tempdir()?;
    let mut maturin = project::like_cargo(tools.bin.join("maturin"));
    maturin.args(["build", "--release", "--manifest-path", "crates/cli/Cargo.toml", "--out"]);
    maturin.arg(scratch.path()).env("CARGO_ZIGBUILD_PYTHON_PATH", tools.python());
    if matches!(platform, Platform::Linux | Platform::LinuxOnArm) {
        maturin.args(["--zig", "--compatibility", OLD_LINUX]);
    }
    platform.aim(&mut maturin)?;
    maturin.show()?;
    let made = fs::read_dir(&scratch)?.next().context("maturin made no wheel")??;
    let wheel = folder.join(made.file_name());
    fs::copy(made.path(), &wheel)?;
    Ok(wheel)
}

fn archive_name(platform: Platform) -> String {
    format!("testsieve-{}-{}", env!("CARGO_PKG_VERSION"), platform.name())
}

/// Holds the wheel's own program.
fn build_archive(platform: Platform, wheel: &Path, folder: &Path) -> Result<PathBuf> {
    let (scratch, name) = (tempfile::tempdir()?, archive_name(platform));
    let (unpacked, content) = (scratch.path().join("wheel"), scratch.path().join(&name));
    python(["zipfile", "--extract"]).arg(wheel).arg(&unpacked).read()?;
    fs::create_dir(&content)?;
    let scripts = unpacked.join(format!("testsieve-{}.data/scripts", env!("CARGO_PKG_VERSION")));
    let mut install = Command::new("install");
    install.args(["-m", "755"]).arg(scripts.join(platform.program())).arg(&content).read()?;
    for file in BESIDE_THE_PROGRAM {
        fs::copy(project::root().join(file), content.join(file))?;
    }
    let (module, extension) = archiver(platform);
    let archive = folder.join(format!("{name}.{extension}"));
    python([module, "--create"]).arg(&archive).arg(name).current_dir(&scratch).read()?;
    Ok(archive)
}

fn archiver(platform: Platform) -> (&'static str, &'static str) {
    if platform == Platform::Windows { ("zipfile", "zip") } else { ("tarfile", "tar.gz") }
}

fn python(module_and_option: [&str; 2]) -> Command {
    let mut command = Command::new("python3");
    command.arg("-m").args(module_and_option);
    command
}

/// Installs the wheel outside the checkout, and runs the main job with it.
fn try_out(platform: Platform, wheel: &Path, archive: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (installed, mut tests) = (scratch.path().join("installed"), project::cargo());
    let robot = Environment::with_robot(ROBOT_VERSIONS[0])?.python();
    tests.args(["test", "--workspace", "--locked", "--test", "platforms", "--"]);
    tests.env("TESTSIEVE_TEST_PYTHONS", &robot);
    let install = ["-m", "pip", "install", "--no-index"];
    let wine = (platform == Platform::Windows).then(Wine::start).transpose()?;
    let programs = installed.join(if wine.is_some() { "Scripts" } else { "bin" });
    if let Some(wine) = &wine {
        let [installed, wheel] = [&installed, wheel].map(wine::on_windows);
        wine.python().args(install).args(["--prefix", &installed, &wheel]).read()?;
        wine.offer(tests.arg("under_wine::"), &programs);
    } else {
        let mut pip = Command::new(&robot);
        pip.args(install).arg("--target").arg(&installed).arg(wheel);
        let mut start = programs.join(platform.program()).display().to_string();
        if platform == Platform::LinuxOnArm {
            packages::require(&[
                ("qemu-user", "qemu-aarch64"),
                ("libc6-arm64-cross", "/usr/aarch64-linux-gnu/lib/libc.so.6"),
            ])?;
            pip.args(["--platform", &format!("{OLD_LINUX}_aarch64"), "--only-binary=:all:"]);
            start = format!("qemu-aarch64\n-L\n/usr/aarch64-linux-gnu\n{start}");
        }
        pip.read()?;
        tests.arg("unix::").env("TESTSIEVE_TEST_COMMAND", start);
    }
    python([archiver(platform).0, "--extract"]).arg(archive).arg(scratch.path()).read()?;
    let [of_wheel, of_archive] = [programs, scratch.path().join(archive_name(platform))]
        .map(|folder| fs::read(folder.join(platform.program())));
    ensure!(of_wheel? == of_archive?, "the wheel and the archive hold different programs");
    tests.show()
}
