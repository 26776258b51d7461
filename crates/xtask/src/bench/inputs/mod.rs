//! Generated projects that several jobs share.

pub mod hub;
pub mod sources;
pub mod suites;

use std::time::Duration;

use anyhow::Result;

use crate::sandbox::Sandbox;

pub fn seeded() -> fastrand::Rng {
    fastrand::Rng::with_seed(2018)
}

pub fn commit_all(sandbox: &Sandbox) -> Result<()> {
    sandbox.write(".gitignore", "/out/\n")?;
    // Git distrusts the time of a file that is as young as the index, and reads it every time.
    std::thread::sleep(Duration::from_millis(1100));
    sandbox.run("git add --all")?;
    sandbox.run("git commit --quiet --message Generate").map(drop)
}
