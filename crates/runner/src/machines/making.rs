//! Makes and deletes snapshots.
//!
//! A name is a leftover before anything exists under it, and a snapshot only once all is done. So
//! whenever the process dies, nothing half made is in use, and the next one knows what to remove.

use anyhow::{Result, ensure};
use testsieve_client::Destination;
use testsieve_config::{Config, SNAPSHOT_PREFIX, Step};
use testsieve_core::text::suggest;
use testsieve_snapshots::{Leftover, NewSnapshot, Recipes};
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use super::planning::{Answer, Planning};
use super::site::Site;
use super::workshop::{Ending, Instance, Workshop, command, installs};
use crate::kill_marked;

/// After this many commands have failed to remove a leftover, it is left to the user.
const MOST_ATTEMPTS: u32 = 3;

struct Commands {
    clone: Step,
    snapshot: Step,
    discard: Step,
    delete: Step,
}

impl Commands {
    fn of(config: &Config) -> Result<Self> {
        let given = &config.snapshots;
        Ok(Self {
            clone: command(config, "clone", &given.clone)?,
            snapshot: command(config, "snapshot", &given.snapshot)?,
            discard: command(config, "discard", &given.discard)?,
            delete: command(config, "delete", &given.delete)?,
        })
    }
}

/// Makes the planned snapshots, and with `prunes` deletes the unwanted ones. The answer is there if
/// all were made.
pub fn apply(
    destination: &Destination,
    workspace: &Workspace,
    planning: &Planning,
    prunes: bool,
) -> Result<(Ending, Option<Answer>)> {
    let (site, config) = (Site::of(workspace)?, &workspace.config);
    let (commands, _turn) = (Commands::of(config)?, site.take_turn()?);
    let recipes = site.checked_recipes()?;
    let mut answer = planning.answer(destination, &site, &recipes)?;
    for new in &answer.plan.snapshots {
        installs(config, &new.adds)?;
    }

    let maker = Maker { workshop: Workshop::open(&site)?, commands };
    let (mut is_tidy, mut is_made) = (maker.tidy(|_| true)?, true);
    for number in 0..answer.plan.snapshots.len() {
        if maker.workshop.is_stopped() {
            return Ok((maker.workshop.ending(false), None));
        }
        // Never a name that a running machine may be using.
        answer
            .plan
            .rename(number, format!("{SNAPSHOT_PREFIX}{:.12}", testsieve_system::random_id()?));
        let new = &answer.plan.snapshots[number];
        if let Err(error) = maker.make(new, &recipes) {
            warn(format!("{} is not made: {error:#}", new.name));
            is_made = false;
        }
        is_tidy &= maker.tidy(|name| name == new.name)?;
    }
    if !is_made {
        return Ok((maker.workshop.ending(false), None));
    }
    if prunes && !maker.workshop.is_stopped() {
        let unwanted = answer.plan.drop.iter().chain(answer.stale.keys());
        is_tidy &= maker.remove(&Vec::from_iter(unwanted.cloned()))?;
        answer.plan.drop.retain(|image| config.images.contains_key(image));
        answer.stale.clear();
    }
    Ok((maker.workshop.ending(is_tidy), Some(answer)))
}

/// With no `names`, every snapshot that [`apply`] made.
pub fn remove(workspace: &Workspace, names: &[String]) -> Result<Ending> {
    let site = Site::of(workspace)?;
    let (commands, _turn) = (Commands::of(&workspace.config)?, site.take_turn()?);
    let made = Vec::from_iter(site.read()?.snapshots.into_iter().map(|made| made.name));
    for name in names {
        let hint = suggest(name, made.iter().map(String::as_str));
        ensure!(made.contains(name), "`{name}` is no snapshot that `apply` made; {hint}");
    }
    let maker = Maker { workshop: Workshop::open(&site)?, commands };
    let is_tidy =
        maker.tidy(|_| true)? & maker.remove(if names.is_empty() { &made } else { names })?;
    Ok(maker.workshop.ending(is_tidy))
}

struct Maker<'a> {
    workshop: Workshop<'a>,
    commands: Commands,
}

/// A snapshot is made on an instance of its own name.
fn instance(name: &str) -> Instance<'_> {
    Instance { name, mark: format!("{name}-") }
}

impl Maker<'_> {
    fn make(&self, new: &NewSnapshot, recipes: &Recipes) -> Result<()> {
        let (Self { workshop, commands }, instance) = (self, instance(&new.name));
        let (site, config) = (workshop.site, &workshop.site.workspace.config);
        site.change(|registry| registry.begin(&new.name))?;
        let installs = installs(config, &new.adds)?;
        let seconds = workshop.set_up(&instance, (&commands.clone, &new.from), &installs)?
            + workshop.advance(&instance, "saving", &commands.snapshot, ("IMAGE", &new.name))?;
        let now = site.recipes()?;
        for component in &new.adds {
            ensure!(
                now[component] == recipes[component],
                "a file of {component} changed meanwhile; if its command writes it, list it in `stamp-files`"
            );
        }
        site.change(|registry| {
            registry.register(config, recipes, new);
            registry.note_snapshot(seconds);
        })
    }

    /// Returns whether all of them are gone.
    fn remove(&self, names: &[String]) -> Result<bool> {
        let mut retired = Vec::new();
        self.workshop.site.change(|registry| retired = registry.retire(names))?;
        self.tidy(|name| retired.iter().any(|other| other == name))
    }

    /// Removes the chosen leftovers, and returns whether all of them are gone.
    fn tidy(&self, is_chosen: impl Fn(&str) -> bool) -> Result<bool> {
        let (site, mut is_tidy) = (self.workshop.site, true);
        for mut leftover in site.read()?.leftovers.into_iter().filter(|it| is_chosen(&it.name)) {
            if self.workshop.is_killed() {
                return Ok(false);
            }
            if let Err(error) = self.clear(&mut leftover) {
                (is_tidy, leftover.attempts) = (false, leftover.attempts + 1);
                let is_given_up = leftover.attempts >= MOST_ATTEMPTS;
                let next =
                    if is_given_up { "remove it by hand" } else { "the next apply tries again" };
                warn(format!("{} may be left over, and {next}: {error:#}", leftover.name));
                leftover.instance &= !is_given_up;
                leftover.image &= !is_given_up;
            }
            site.change(|registry| registry.update(leftover))?;
        }
        Ok(is_tidy)
    }

    fn clear(&self, leftover: &mut Leftover) -> Result<()> {
        let (Self { workshop, commands }, name) = (self, leftover.name.as_str());
        let instance = instance(name);
        // The commands of a killed `apply` may still be at work.
        if leftover.image {
            kill_marked(&instance.mark);
        }
        let run = |is_due: &mut bool, doing, step, variable| match *is_due {
            true => {
                workshop.run(&instance, doing, step, &[(variable, name)]).map(|()| *is_due = false)
            }
            false => Ok(()),
        };
        let discarded =
            run(&mut leftover.instance, "discarding the instance", &commands.discard, "INSTANCE");
        let deleted = run(&mut leftover.image, "deleting the image", &commands.delete, "IMAGE");
        kill_marked(&instance.mark);
        discarded.and(deleted)
    }
}
