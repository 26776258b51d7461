//! A temporary folder in which real tools run.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

pub struct Workshop(TempDir);

impl Workshop {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// Splits `command` at spaces; there is no shell.
    #[track_caller]
    pub fn run(&self, command: &str) {
        let mut words = command.split_whitespace();
        let tool = words.next().unwrap();
        let output = Command::new(tool).args(words).current_dir(self.0.path()).output();
        let output = output.unwrap_or_else(|error| {
            panic!("cannot run {tool}: {error}; try `sudo apt install {}`", package(tool))
        });
        assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    }
}

/// Builds one source in a folder of its own.
#[track_caller]
pub fn build(command: &str, source: &str) -> Vec<u8> {
    let shop = Workshop::new();
    shop.write("main.c", source);
    shop.run(&format!("{command} main.c -o out"));
    shop.read("out")
}

/// The file after `objcopy` with these options. They may add the file `extra`.
#[track_caller]
pub fn objcopy(bytes: &[u8], options: &str, extra: &str) -> Vec<u8> {
    let shop = Workshop::new();
    shop.write("in", bytes);
    shop.write("extra", extra);
    shop.run(&format!("objcopy {options} in out"));
    shop.read("out")
}

fn package(tool: &str) -> &str {
    match tool {
        "ar" | "objcopy" => "binutils",
        "aarch64-linux-gnu-gcc" => "gcc-aarch64-linux-gnu",
        "arm-none-eabi-gcc" => "gcc-arm-none-eabi",
        "avr-gcc" => "gcc-avr",
        _ => tool,
    }
}
