//! Works out a request's profile, options, variables and rigs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use testsieve_client::Terms;
use testsieve_config::{Profile, check_name};
use testsieve_core::{Digest, variable};
use testsieve_system::stderr::warn;
use testsieve_workspace::Workspace;

use super::Request;
use crate::folder::Folder;
use crate::function_coverage::Target;
use crate::schedule::{self, RobotOptions, Worker};
use crate::{suite_formats, suite_launcher};

/// What a request comes to in one workspace.
pub struct Prepared {
    pub profile: Profile,
    pub options: RobotOptions,
    pub target: Target,
    /// Those that are given to Robot besides the product's, and all of them for the steps.
    pub given: Vec<(String, String)>,
    pub variables: BTreeMap<String, String>,
    pub workers: Vec<Worker>,
    pub folder: Folder,
    /// Whether the raw function coverage stays with the results.
    pub keeps_coverage: bool,
}

impl Request {
    /// `overriding` are variables that a pass does not stand for.
    pub(super) fn prepare(
        &self,
        workspace: &mut Workspace,
        overriding: Vec<(String, String)>,
        default_folder: &Path,
    ) -> Result<Prepared> {
        let profile = self.profile(workspace)?;
        let options = self.robot_options(workspace, &profile)?;
        let terms = self.terms(workspace, &profile, &options);
        let given = [terms.variables.clone(), overriding].concat();
        let configured = workspace.product(&self.product)?.robot_variables(&self.product);
        let typed = variable::merged(configured.into_iter().chain(given.clone()));
        let untyped = |(name, value): (String, _)| (variable::without_type(&name).into(), value);
        let variables: BTreeMap<String, String> = typed.into_iter().map(untyped).collect();
        let fixed = variables.keys().map(String::as_str);
        let workers = schedule::workers(&workspace.config, &profile, &self.product, fixed)
            .map_err(|cause| anyhow!(cause))?;
        let folder = self.folder(workspace, &options, default_folder)?;
        let target = Target { product: self.product.clone(), terms };
        Ok(Prepared {
            profile,
            options,
            target,
            given,
            variables,
            workers,
            folder,
            keeps_coverage: false,
        })
    }

    pub(super) fn profile(&self, workspace: &Workspace) -> Result<Profile> {
        let name = self.profile.as_deref().filter(|name| !name.is_empty());
        let configured = workspace.config.profile(name).map_err(|cause| anyhow!(cause))?;
        let mut rigs: Vec<String> = Vec::new();
        for rig in self.given.rigs.iter().flatten().filter(|rig| !rig.is_empty()) {
            if let Err(cause) = workspace.config.check_rig(rig) {
                ensure!(self.agent.is_some() && check_name(rig).is_ok(), cause);
                warn(format!("{cause}; it gets no variables"));
            }
            rigs.extend((!rigs.contains(rig)).then(|| rig.clone()));
        }
        let is_rig_given = !rigs.is_empty();
        let given = Profile { rigs: is_rig_given.then_some(rigs), ..self.given.clone() };
        let mut profile = given.over(configured);
        if let Some(agent) = self.agent.as_ref().filter(|_| !is_rig_given)
            && (profile.rigs.is_none() || workspace.config.rigs.contains_key(agent))
        {
            check_name(agent).map_err(|cause| anyhow!(cause))?;
            profile.rigs = Some(vec![agent.clone()]);
        }
        Ok(profile)
    }

    pub(super) fn robot_options(
        &self,
        workspace: &mut Workspace,
        profile: &Profile,
    ) -> Result<RobotOptions> {
        let given: Vec<_> =
            profile.arguments.iter().flatten().chain(&self.arguments).cloned().collect();
        let inherited = std::env::var("ROBOT_OPTIONS").unwrap_or_default();
        let read = |file: &str| std::fs::read_to_string(workspace.root.join(file)).ok();
        let mut options =
            RobotOptions::sort(&inherited, given.clone(), read).map_err(|cause| anyhow!(cause))?;
        suite_formats::heed_options(workspace, &profile.robot(), &given)?;
        options.robot.extend(suite_formats::options(workspace).into_iter().flatten());
        // A launcher has filters of its own.
        options.filters |= !workspace.config.tests.given.included.is_empty()
            || suite_launcher::words(&profile.robot(), &workspace.root).is_some();
        Ok(options)
    }

    pub(super) fn folder(
        &self,
        workspace: &Workspace,
        options: &RobotOptions,
        default: &Path,
    ) -> Result<Folder> {
        let given = self.output_dir.as_deref().or(options.output_dir.as_deref().map(Path::new));
        Folder::prepare(given.unwrap_or(default), workspace)
    }

    /// Whatever sets a variable is part of what a pass stands for.
    pub(super) fn terms(
        &self,
        workspace: &Workspace,
        profile: &Profile,
        options: &RobotOptions,
    ) -> Terms {
        let profile_name = Some(self.profile.clone().unwrap_or_default());
        let mut terms =
            Terms { is_about_to_run: true, profile: profile_name, ..self.terms.clone() };
        if terms.sets.is_empty() {
            terms.sets = profile.sets.clone().unwrap_or_default();
        }
        if terms.environment.is_empty() {
            terms.environment = profile.environment.clone().unwrap_or_default();
        }
        let of_profile =
            profile.variables.iter().flatten().map(|(name, value)| (name.clone(), value.0.clone()));
        terms.variables =
            of_profile.chain(terms.variables).chain(options.variables.iter().cloned()).collect();
        for (given, index) in options.files.iter().zip(1..) {
            // A variable file's arguments follow its name.
            let names = [given.as_str(), given.split([':', ';']).next().unwrap_or_default()];
            let content =
                names.iter().find_map(|name| std::fs::read(workspace.root.join(name)).ok());
            let id = Digest::of(&[given.as_bytes(), &content.unwrap_or_default()].concat());
            terms.variables.push((format!("TESTSIEVE_FILE_{index}"), id.to_string()));
        }
        terms
    }
}
