//! The configured machines, with the file that remembers their snapshots.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use testsieve_client::state_folder;
use testsieve_config::{Component, Reads};
use testsieve_core::patterns::Patterns;
use testsieve_snapshots::{Demand, Problem, Recipes, Registry, Start};
use testsieve_system::disk;
use testsieve_system::stderr::warn;
use testsieve_workspace::{Survey, Workspace};

const REGISTRY: &str = "snapshots.json";

pub struct Site<'a> {
    pub workspace: &'a Workspace,
    pub folder: PathBuf,
}

impl<'a> Site<'a> {
    pub fn of(workspace: &'a Workspace) -> Result<Self> {
        ensure!(
            !workspace.config.machines.is_empty(),
            "the configuration has no [machines]; add them, or give `snapshots plan` a file"
        );
        let named = std::env::var_os("TESTSIEVE_SNAPSHOTS").filter(|folder| !folder.is_empty());
        let folder = match named.or(workspace.config.snapshots.state.clone().map(Into::into)) {
            Some(folder) => workspace.root.join(folder),
            None => state_folder(Some(workspace))?.join("snapshots"),
        };
        Ok(Self { workspace, folder })
    }

    pub fn read(&self) -> Result<Registry> {
        let file = self.folder.join(REGISTRY);
        match fs::read(&file) {
            Ok(json) => Registry::parse(&json).map_err(|cause| anyhow!(cause)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Registry::default()),
            Err(error) => Err(error.into()),
        }
        .with_context(|| format!("cannot read {}", file.display()))
    }

    pub fn change(&self, change: impl FnOnce(&mut Registry)) -> Result<()> {
        let lock = self.lock_file("change.lock")?;
        lock.lock().with_context(|| format!("cannot lock {}", self.folder.display()))?;
        let (mut registry, file) = (self.read()?, self.folder.join(REGISTRY));
        change(&mut registry);
        disk::replace(&file, &registry.to_json()?)
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// Whoever holds it may make and delete snapshots, and knows that no leftover is in use.
    pub fn take_turn(&self) -> Result<File> {
        let lock = self.lock_file("apply.lock")?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            warn("waiting for another command that makes or deletes snapshots");
        }
        lock.lock().with_context(|| format!("cannot lock {}", self.folder.display()))?;
        Ok(lock)
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| File::create(self.folder.join(name)))
            .with_context(|| format!("cannot write in {}", self.folder.display()))
    }

    pub fn recipes(&self) -> Result<Recipes> {
        recipes(&self.workspace.survey()?)
    }

    /// Also warns of `inputs` that match nothing.
    pub fn checked_recipes(&self) -> Result<Recipes> {
        let survey = self.workspace.survey()?;
        for (name, component) in &self.workspace.config.components {
            for pattern in component.inputs.iter() {
                if survey.matching(&Patterns::from_iter([pattern.clone()])).is_empty() {
                    warn(format!(
                        "`{}` in `inputs` of the component {name} matches nothing; \
                         paths start at the repository root",
                        pattern.as_str()
                    ));
                }
            }
        }
        recipes(&survey)
    }

    /// How each machine starts, given the snapshots that are up to date.
    pub fn starts(&self) -> Result<BTreeMap<String, Start>> {
        let (config, registry) = (&self.workspace.config, self.read()?);
        let recipes = if registry.snapshots.is_empty() { Recipes::new() } else { self.recipes()? };
        let (current, _) = registry.sort(config, &recipes);
        Ok(Problem::new(config.catalog(), &Demand::default(), &registry, &current).starts())
    }
}

/// How each machine starts. If the snapshots are in doubt, only those under `[images]` are used.
pub fn starts(workspace: &Workspace) -> BTreeMap<String, Start> {
    Site::of(workspace).and_then(|site| site.starts()).unwrap_or_else(|error| {
        warn(format!("no snapshot is used: {error:#}"));
        let catalog = workspace.config.catalog();
        Problem::new(catalog, &Demand::default(), &Registry::default(), &[]).starts()
    })
}

fn recipes(survey: &Survey) -> Result<Recipes> {
    let (config, ids) = (&survey.workspace.config, survey.ids()?);
    let id_of = |file: &str| ids.following_links(file).or_else(|| ids.of(file)).unwrap_or_default();
    let recipe = |(name, component): (&String, &Component)| {
        let files = survey.machine_files(&Reads::of_components(config, &[name.as_str()]), id_of);
        let mut id = testsieve_core::Fields::default();
        (name.clone(), id.digest(component.id()).digest(files.digest()).finish())
    };
    Ok(config.components.iter().map(recipe).collect())
}
