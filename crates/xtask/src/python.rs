//! Private Python environments, kept under `target/`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::{packages, project};

/// The versions of Robot Framework that are tested, newest first.
pub const ROBOT_VERSIONS: &[&str] = &["7.5.1", "7.0", "6.1.1", "5.0.1", "4.1.3", "3.2.2"];

pub struct Environment {
    /// The folder of its programs.
    pub bin: PathBuf,
}

impl Environment {
    /// Reuses the environment of this name if it has the same requirements and still works.
    pub fn with(name: &str, requirements: &[&str]) -> Result<Self> {
        let folder = project::tools_folder().join(name);
        let environment = Self { bin: folder.join("bin") };
        fs::create_dir_all(project::tools_folder())?;
        let lock = File::create(folder.with_added_extension("lock"))?;
        lock.lock()?;

        // Its scripts hold absolute paths, so an environment that was moved is no good.
        let wanted = format!("{}\n{}\n", folder.display(), requirements.join("\n"));
        let receipt = folder.join("installed.txt");
        if fs::read_to_string(&receipt).is_ok_and(|installed| installed == wanted)
            && environment.python().exists()
        {
            return Ok(environment);
        }
        if !Command::new("python3").args(["-c", "import ensurepip, venv"]).succeeds() {
            packages::install(&["python3-venv"])?;
        }
        eprintln!("Installing {} into {}", requirements.join(" "), folder.display());
        Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder).read()?;
        Command::new(environment.python())
            .args(["-m", "pip", "install"])
            .args(requirements)
            .read()?;
        fs::write(receipt, wanted)?;
        Ok(environment)
    }

    pub fn with_robot(version: &str) -> Result<Self> {
        Self::with(&format!("robot-{version}"), &[&robot_requirement(version)])
    }

    pub fn python(&self) -> PathBuf {
        self.bin.join("python")
    }
}

pub fn robot_requirement(version: &str) -> String {
    format!("robotframework=={version}")
}
