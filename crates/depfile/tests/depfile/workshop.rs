//! A temporary folder in which real tools run.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub struct Workshop(TempDir);

impl Workshop {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: &str) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// Returns the tool's standard output.
    #[track_caller]
    pub fn run(&self, tool: &str, arguments: &[&str]) -> String {
        let mut command = Command::new(tool);
        command.args(arguments).current_dir(self.path()).env("BUILD_SECRET", "hunter2: x.rs");
        // A shared target folder would take Cargo's output out of the workshop.
        command.env_remove("CARGO_TARGET_DIR").env_remove("CARGO_BUILD_TARGET");
        let output = command.output().unwrap_or_else(|error| {
            panic!("cannot run {tool}: {error}; try `sudo apt install {}`", package(tool))
        });
        assert!(output.status.success(), "{tool}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

fn package(tool: &str) -> &str {
    match tool {
        "as" | "ld" => "binutils",
        "ninja" => "ninja-build",
        _ => tool,
    }
}
