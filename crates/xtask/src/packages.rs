//! Installs missing programs from Debian's packages.

use std::process::Command;
use std::sync::Once;

use anyhow::{Context, Result, bail};

use crate::process::{Run, find_program};

/// A Debian package, and a program or an absolute path that shows it is installed.
pub type Package = (&'static str, &'static str);

pub const FOR_CORTEX_M: &[Package] = &[
    ("gcc-arm-none-eabi", "arm-none-eabi-gcc"),
    ("libnewlib-arm-none-eabi", "/usr/lib/arm-none-eabi/newlib/libc.a"),
    ("qemu-system-arm", "qemu-system-arm"),
];

/// Runs its arguments under Debian's policy that keeps packages from starting their services. The
/// tests start private servers. A policy that the machine has already is left to decide.
const WITHOUT_SERVICES: &str = r#"
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
    trap 'rm -f $policy' EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' > $policy
    chmod 755 $policy
fi
"$@"
"#;

pub fn missing(packages: &[Package]) -> Vec<&'static str> {
    let missing = packages.iter().filter(|(_, program)| find_program(program).is_none());
    missing.map(|(name, _)| *name).collect()
}

pub fn require(packages: &[Package]) -> Result<()> {
    // To install one package, apt may remove another: QEMU's must all be of one version.
    for _ in 0..2 {
        let names = missing(packages);
        if !names.is_empty() {
            install(&names)?;
        }
    }
    Ok(())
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
        command.args(&as_root[1..]).arg("DEBIAN_FRONTEND=noninteractive");
        command.args(["sh", "-ec", WITHOUT_SERVICES, "sh", "apt-get", "-qq"]);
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
