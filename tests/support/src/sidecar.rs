use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::{Project, binary};

/// `testsieve serve` on a free loopback port. It is killed when dropped.
pub struct Sidecar {
    pub url: String,
    pub process: Child,
}

impl Sidecar {
    /// With a SQLite ledger beside the project, and the project's environment.
    pub fn start(project: &Project) -> Self {
        Self::start_with(
            project,
            &["--listen", "127.0.0.1:0", "--database", &project.outside("sidecar.sqlite")],
        )
    }

    pub fn start_with(project: &Project, options: &[&str]) -> Self {
        let mut process = project
            .command(binary())
            .arg("serve")
            .args(options)
            .stdin(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut lines =
            BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let first = lines.next().unwrap_or_default();
        let url = first
            .strip_prefix("listening on ")
            .unwrap_or_else(|| panic!("the sidecar said: {first}"))
            .to_owned();
        // A full pipe would stop it.
        std::thread::spawn(move || lines.for_each(drop));
        Self { url, process }
    }

    /// The project, with this sidecar as its server.
    pub fn serving(&self, project: &Project) -> Project {
        project.with_env("TESTSIEVE_SERVER", &self.url)
    }
}

impl Drop for Sidecar {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
