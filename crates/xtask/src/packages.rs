//! Installs missing programs from Debian's packages.

use std::process::Command;
use std::sync::Once;

use anyhow::{Context, Result, bail};

use crate::process::{Run, find_program};

/// A Debian package, and a program or an absolute path that shows it is installed.
pub type Package = (&'static str, &'static str);

pub fn require(packages: &[Package]) -> Result<()> {
    let missing = packages.iter().filter(|(_, program)| find_program(program).is_none());
    let names: Vec<&str> = missing.map(|(name, _)| *name).collect();
    if names.is_empty() { Ok(()) } else { install(&names) }
}

pub fn install(names: &[&str]) -> Result<()> {
    static UPDATE: Once = Once::new();

    let listed = names.join(" ");
    let advice =
        format!("tools are missing; on Debian or Ubuntu, run `sudo apt-get install {listed}`");
    let Some(as_root) = way_to_be_root().filter(|_| find_program("apt-get").is_some()) else {
        bail!(advice);
    };
    let apt_get = || {
        let mut command = Command::new(as_root[0]);
        command.args(&as_root[1..]).args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
        command
    };
    eprintln!("Installing {listed}");
    UPDATE.call_once(|| {
        // One unreachable source fails the update, though the others may have all that is needed.
        if let Err(error) = apt_get().arg("update").show() {
            eprintln!("warning: {error:#}");
        }
    });
    apt_get()
        .args(["install", "--yes", "--no-install-recommends"])
        .args(names)
        .read()
        .context(advice)?;
    Ok(())
}

/// The start of a command line that runs as root without asking for a password.
fn way_to_be_root() -> Option<&'static [&'static str]> {
    if Command::new("id").arg("-u").read().is_ok_and(|id| id.trim() == "0") {
        return Some(&["env"]);
    }
    Command::new("sudo").args(["-n", "true"]).succeeds().then_some(&["sudo", "-n", "env"])
}
