//! A sidecar on a free loopback port, stopped when it is dropped.

use std::fs::{self, File};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const TIME_TO_START: Duration = Duration::from_secs(30);

pub struct Sidecar {
    process: Child,
    pub url: String,
}

impl Sidecar {
    /// Keeps the log in `folder`, and runs there, since it needs no clone.
    pub fn start(mut testsieve: Command, folder: &Path, database: &str) -> Result<Self> {
        let log = folder.join("sidecar.log");
        let process = testsieve
            .args(["serve", "--listen", "127.0.0.1:0", "--database", database])
            .current_dir(folder)
            .stdout(Stdio::null())
            .stderr(File::create(&log)?)
            .spawn()
            .context("cannot start the sidecar")?;
        let mut sidecar = Self { process, url: String::new() };
        let deadline = Instant::now() + TIME_TO_START;
        loop {
            let has_ended = sidecar.process.try_wait()?.is_some();
            let said = fs::read_to_string(&log)?;
            ensure!(!has_ended && Instant::now() < deadline, "the sidecar did not start\n{said}");
            if let Some(url) = announced_url(&said) {
                sidecar.url = url.into();
                return Ok(sidecar);
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// An address with nothing after it may be half written.
fn announced_url(log: &str) -> Option<&str> {
    let (_, rest) = log.split_once("listening on ")?;
    rest.split_once(char::is_whitespace).map(|(url, _)| url)
}
