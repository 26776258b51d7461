//! The systems that testsieve is built for, and how cargo builds for each of them from Linux.

use std::process::Command;

use anyhow::{Context, Result};

use crate::process::Run;
use crate::{conda, packages, project};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Linux,
    LinuxOnArm,
    Windows,
    /// Built only on a Mac, for that Mac's processor.
    MacOs,
}

impl Platform {
    pub const FROM_LINUX: [Self; 3] = [Self::Linux, Self::LinuxOnArm, Self::Windows];

    pub fn named(name: &str) -> Result<Self> {
        let mut all = Self::FROM_LINUX.into_iter().chain([Self::MacOs]);
        all.find(|platform| platform.name() == name)
            .with_context(|| format!("no platform `{name}`"))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux-x86_64",
            Self::LinuxOnArm => "linux-aarch64",
            Self::Windows => "windows-x86_64",
            Self::MacOs => "macos-aarch64",
        }
    }

    pub fn triple(self) -> &'static str {
        match self {
            Self::Linux => "x86_64-unknown-linux-gnu",
            Self::LinuxOnArm => "aarch64-unknown-linux-gnu",
            Self::Windows => "x86_64-pc-windows-gnu",
            Self::MacOs => "aarch64-apple-darwin",
        }
    }

    pub fn program(self) -> &'static str {
        if self == Self::Windows { "testsieve.exe" } else { "testsieve" }
    }

    /// Makes cargo, or a tool that starts it, build for this platform. Where `rustup target add` has
    /// not installed the platform's standard library, that is compiled too.
    pub fn aim(self, command: &mut Command) -> Result<()> {
        command.args(["--target", self.triple()]);
        if self == Self::Windows {
            packages::require(&[("gcc-mingw-w64-x86-64-win32", "x86_64-w64-mingw32-gcc")])?;
        }
        let rustc = |arguments: &[&str]| project::command("rustc").args(arguments).read();
        let library = rustc(&["--print", "target-libdir", "--target", self.triple()])?;
        if std::path::Path::new(library.trim()).exists() {
            return Ok(());
        }
        let version = rustc(&["--version"])?;
        let version = version.split(' ').nth(1).context("rustc names no version")?;
        let sources =
            conda::folder_with("rust-src", &["--no-deps", &format!("rust-src={version}")])
                .with_context(|| format!("run `rustup target add {}`", self.triple()))?;
        // Build scripts watch the next variable, so a shared folder would be built again and again.
        command.env("CARGO_TARGET_DIR", project::target_folder().join("cross"));
        command.env("RUSTC_BOOTSTRAP", "1").env("CARGO_UNSTABLE_BUILD_STD", "std,panic_unwind");
        command.env("__CARGO_TESTS_ONLY_SRC_ROOT", sources.join("lib/rustlib/src/rust/library"));
        Ok(())
    }
}
