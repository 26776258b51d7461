//! Runs the user's commands on machines and snapshots, and times them.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use testsieve_config::{Config, SNAPSHOT_PREFIX, Step};
use testsieve_system::stderr::{say, warn};

use super::site::Site;
use crate::{Ended, Shell, Signals};

pub struct Workshop<'a> {
    pub site: &'a Site<'a>,
    signals: Signals,
}

pub struct Ending {
    /// The first signal that arrived.
    pub signal: Option<u8>,
    pub has_succeeded: bool,
}

/// The machine that commands work on.
pub struct Instance<'a> {
    pub name: &'a str,
    /// Marks the processes that the commands start.
    pub mark: String,
}

/// One of the commands of `[snapshots]`.
pub fn command(config: &Config, key: &str, text: &Option<String>) -> Result<Step> {
    let text = text.as_deref().filter(|text| !text.trim().is_empty());
    let text = text.with_context(|| format!("[snapshots] has no `{key}` command; add one"))?;
    Ok(config.machine_step(text, None))
}

/// Each component with its command.
pub fn installs<'a>(config: &Config, components: &'a [String]) -> Result<Vec<(&'a str, Step)>> {
    let step = |name: &'a String| {
        let component = &config.components[name];
        let text = (component.install.as_deref())
            .with_context(|| format!("the component `{name}` has no `install` command; add one"))?;
        Ok((name.as_str(), config.machine_step(text, component.timeout)))
    };
    components.iter().map(step).collect()
}

impl<'a> Workshop<'a> {
    pub fn open(site: &'a Site) -> Result<Self> {
        let grace_period = site.workspace.config.run.grace_period();
        Ok(Self { site, signals: Signals::catch(grace_period).context("cannot catch signals")? })
    }

    pub fn is_stopped(&self) -> bool {
        self.signals.first().is_some()
    }

    pub fn is_killed(&self) -> bool {
        self.signals.demand_stop()
    }

    /// Returns the seconds that the clone took.
    pub fn set_up(
        &self,
        instance: &Instance,
        (clone, image): (&Step, &str),
        installs: &[(&str, Step)],
    ) -> Result<f64> {
        let cloned = self.advance(instance, &format!("cloning {image}"), clone, ("IMAGE", image));
        let seconds = cloned.map_err(|error| {
            if self.is_stopped() || !image.starts_with(SNAPSHOT_PREFIX) {
                return error;
            }
            anyhow!("{error:#}\nif the image is lost, run `testsieve snapshots remove {image}`")
        })?;
        for (component, step) in installs {
            let doing = format!("installing {component}");
            let seconds = self.advance(instance, &doing, step, ("COMPONENT", component))?;
            // The machine is sound, even if its times cannot be kept.
            let noted = self.site.change(|registry| registry.note_install(component, seconds));
            noted.unwrap_or_else(|error| warn(format!("{error:#}")));
        }
        Ok(seconds)
    }

    /// Returns its seconds. A command that saw a signal may have done only a part, whatever its
    /// exit code.
    pub fn advance(
        &self,
        instance: &Instance,
        doing: &str,
        step: &Step,
        variable: (&str, &str),
    ) -> Result<f64> {
        let started = Instant::now();
        if !self.is_stopped() {
            self.run(instance, doing, step, &[("INSTANCE", instance.name), variable])?;
        }
        if self.is_stopped() {
            bail!("stopped by a signal");
        }
        Ok(started.elapsed().as_secs_f64())
    }

    /// The log is kept only if the command fails.
    pub fn run(
        &self,
        instance: &Instance,
        doing: &str,
        step: &Step,
        variables: &[(&str, &str)],
    ) -> Result<()> {
        say(format!("{}: {doing}", instance.name));
        let log = tempfile::Builder::new().prefix("testsieve-").suffix(".txt").tempfile();
        let log = log.and_then(|log| Ok(log.keep()?.1)).context("cannot make a log")?;
        let (root, signals) = (&self.site.workspace.root, &self.signals);
        // After a signal, only commands that clear up are started.
        let is_shielded = self.is_stopped();
        let shell = Shell { root, mark: &instance.mark, log: &log, signals, is_shielded };
        // Otherwise only the last line would decide whether a machine is complete.
        let prefix = if cfg!(unix) { "set -e; " } else { "" };
        let strict = Step { run: format!("{prefix}{}", step.run), timeout: step.timeout };
        let ended = shell.run(&strict, variables.iter().copied(), || ()).map_err(|failure| {
            let cause = failure.cause;
            anyhow!("{doing} {cause}\nthe output of `{}` is in {}", step.run.trim(), log.display())
        })?;
        let _ = fs::remove_file(log);
        if ended == Ended::Done { Ok(()) } else { bail!("stopped by a signal") }
    }

    pub fn ending(&self, has_succeeded: bool) -> Ending {
        Ending { signal: self.signals.first(), has_succeeded }
    }
}
