//! A private Wine with a Windows Python, Robot Framework and C compiler, kept under `target/`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::Result;

use crate::process::Run;
use crate::python::{Environment, ROBOT_VERSIONS, robot_requirement};
use crate::{conda, packages, project};

/// It holds Clang and LLD, and links for an old glibc.
pub const ZIG: &str = "ziglang==0.13.0";
/// Rust's standard library imports this, and Wine 8 lacks it.
const BCRYPT_PRIMITIVES: &str = "#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE to, SIZE_T size) { return SystemFunction036(to, size); }
";
/// Wine 8 ends a program that uses these, and Python does without them.
const SITE_CUSTOMIZE: &str =
    "import _winapi, sys\ndel _winapi.CopyFile2\nsys.modules['_wmi'] = None\n";

/// Its server runs until this is dropped.
pub struct Wine {
    prefix: PathBuf,
    python: PathBuf,
}

impl Wine {
    pub fn start() -> Result<Self> {
        packages::require(&[
            ("wine", "wine"),
            ("wine64", "/usr/lib/wine/wine64"),
            ("gcc-mingw-w64-x86-64-win32", "x86_64-w64-mingw32-gcc"),
        ])?;
        let python =
            conda::folder_with("windows-python", &["--platform", "win-64", "python=3.12"])?;
        let wine = Self { prefix: project::tools_folder().join("wine"), python };
        fs::create_dir_all(&wine.prefix)?;
        // Wine's services would otherwise start with a test's first command, and keep its pipes open.
        for words in [["wineserver", "--persistent"], ["wineboot", "--init"]] {
            let mut command = Command::new(words[0]);
            wine.export(command.arg(words[1]));
            command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
        }
        wine.complete_wine()?;
        wine.complete_python()?;
        Ok(wine)
    }

    fn complete_wine(&self) -> Result<()> {
        let library = self.prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
        if !library.exists() {
            let source = self.prefix.join("bcryptprimitives.c");
            fs::write(&source, BCRYPT_PRIMITIVES)?;
            let mut gcc = Command::new("x86_64-w64-mingw32-gcc");
            gcc.arg("-shared").arg(source).args(["-ladvapi32", "-o"]).arg(library).read()?;
        }
        Ok(())
    }

    fn complete_python(&self) -> Result<()> {
        let (receipt, wheels) = (self.python.join("packages.txt"), self.python.join("wheels"));
        let wanted = [&robot_requirement(ROBOT_VERSIONS[0]), ZIG];
        if fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted.join(" ")) {
            return Ok(());
        }
        // On Linux, micromamba puts some packages into a `lib` beside Windows's `Lib`.
        let _ = fs::remove_dir_all(self.python.join("lib"));
        fs::write(self.python.join("Lib/sitecustomize.py"), SITE_CUSTOMIZE)?;
        let mut pip = Command::new(Environment::with_robot(ROBOT_VERSIONS[0])?.python());
        pip.args([
            "-m",
            "pip",
            "download",
            "--platform=win_amd64",
            "--only-binary=:all:",
            "--dest",
        ]);
        pip.arg(&wheels).args(wanted).read()?;
        self.python().args(["-m", "ensurepip"]).read()?;
        let install = ["-m", "pip", "install", "--no-index", "--no-compile", "--find-links"];
        self.python().args(install).arg(on_windows(&wheels)).arg(wanted[0]).read()?;
        // The compiler needs none of the many other files in its package.
        let extract = "import glob, sys, zipfile\n\
            zipfile.ZipFile(*glob.glob('wheels/ziglang*')).extract('ziglang/zig.exe')";
        Command::new("python3").args(["-c", extract]).current_dir(&self.python).read()?;
        Ok(fs::write(receipt, wanted.join(" "))?)
    }

    pub fn python(&self) -> Command {
        let mut command = Command::new("wine");
        self.export(command.arg(self.python.join("python.exe")));
        command
    }

    fn export(&self, command: &mut Command) {
        command.env("WINEPREFIX", &self.prefix).env("WINEDEBUG", "-all");
    }

    /// Tells the tests where Wine is, and which folder has the `testsieve.exe` to try.
    pub fn offer(&self, tests: &mut Command, folder: &Path) {
        let own = ["", "Scripts", "ziglang"].map(|name| on_windows(&self.python.join(name)));
        tests.env("TESTSIEVE_TEST_WINE_PREFIX", &self.prefix);
        tests.env("TESTSIEVE_TEST_WINE_PATH", format!("{};{}", on_windows(folder), own.join(";")));
    }
}

impl Drop for Wine {
    fn drop(&mut self) {
        let mut server = Command::new("wineserver");
        self.export(server.arg("--kill"));
        let _ = server.status();
    }
}

pub fn on_windows(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}
