//! Puts together the baseline to select for, and checks that its builds are what lies here.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use testsieve_core::baseline::Baseline;
use testsieve_core::build::{BuildRecord, Covers, Fingerprint};
use testsieve_core::plan::Plan;
use testsieve_core::{Documents, classify, file_list, path, time};
use testsieve_system::disk;
use testsieve_wrapper::{recheck_artifacts, recheck_outputs};

use crate::packed::{self, Header, Packed};
use crate::{Pickup, Since, Survey, robot_version};

/// What a run is given, beside the checkout and the builds.
#[derive(Debug, Clone, Default)]
pub struct RunFacts {
    pub environment: String,
    pub variables: BTreeMap<String, String>,
}

pub struct Evidence {
    pub baseline: Baseline,
    pub documents: Documents,
    pub plan: Plan,
    /// The files that the fingerprints stand for here, each with its id or SHA-256.
    pub subject: Vec<(String, String)>,
}

impl Survey<'_> {
    /// `named` are builds from anywhere. Without any, this worktree's last builds count.
    pub fn baseline(
        &self,
        product: &str,
        named: Vec<BuildRecord>,
        facts: &RunFacts,
    ) -> Result<Evidence> {
        for (index, record) in named.iter().enumerate() {
            let own = &record.facts;
            ensure!(
                own.product == product,
                "--build names a build of {}, not of {product}",
                own.product
            );
            ensure!(
                named[..index].iter().all(|other| other.facts.component != own.component),
                "--build names two builds of the component {}",
                own.component
            );
        }
        let mut doubt = None;
        let mut records: Vec<(BuildRecord, bool)> =
            named.into_iter().map(|record| (record, false)).collect();
        if records.is_empty() {
            let last = self
                .workspace
                .last_records(product)
                .map_err(|error| doubt = Some(format!("{error:#}")))
                .unwrap_or_default();
            records.extend(last.into_iter().map(|record| (record, true)));
        }
        let mut is_ours = Vec::new();
        for (record, is_last) in &mut records {
            is_ours.push(*is_last || self.is_from_this_repository(record));
            doubt = doubt.or(self.recheck(record, *is_last, is_ours.last() == Some(&true))?);
        }
        let ours = records
            .iter()
            .zip(&is_ours)
            .filter(|(_, is_ours)| **is_ours)
            .map(|((record, _), _)| &record.coverage);
        let checkout = self.checkout(product, &ours.collect::<Vec<_>>())?;
        let of_record = |((record, _), is_ours): (&(BuildRecord, bool), &bool)| {
            let images = record.facts.artifacts.iter().filter(|artifact| artifact.image.is_some());
            let by_sources =
                *is_ours && matches!(record.facts.fingerprint, Fingerprint::Sources(_));
            let sources =
                record.coverage.iter().filter(move |file| by_sources && file.role.tracked);
            let sources = sources.map(|file| (file.path.clone(), file.id.clone()));
            images
                .map(|artifact| (artifact.path.clone(), artifact.sha256.clone()))
                .chain(sources)
                .collect::<Vec<_>>()
        };
        let subject = records.iter().zip(&is_ours).flat_map(of_record).collect();
        let mut documents = Documents::default();
        let here = checkout.to_ref(&mut documents);
        let builds = records.iter().zip(is_ours).map(|((record, _), is_ours)| {
            if is_ours {
                record.to_build_in(here, &mut documents)
            } else {
                record.to_build(&mut documents)
            }
        });
        let baseline = Baseline {
            product: product.into(),
            environment: facts.environment.clone(),
            variables: facts
                .variables
                .iter()
                .map(|(name, value)| {
                    (name.clone(), crate::host_state::digest_of_variable(name, value))
                })
                .collect(),
            checkout: here,
            revision: self.head.filter(|_| self.is_clean()).map(|head| head.to_string()),
            asks_full_run: self.asks_full_run(),
            robot_version: robot_version::find(),
            builds: builds.collect(),
            doubt,
        };
        Ok(Evidence { baseline, documents, plan: checkout.plan, subject })
    }

    /// A shallow clone may lack the build's commit, so the files decide as well.
    fn is_from_this_repository(&self, record: &BuildRecord) -> bool {
        let commit = record.facts.commit.as_deref().zip(self.workspace.repo().ok());
        let sources: Vec<_> = record.coverage.iter().filter(|file| file.role.tracked).collect();
        let here =
            sources.iter().filter(|file| self.tree_listing.find(&file.path).is_some()).count();
        commit.is_some_and(|(commit, repo)| repo.commit(commit).is_ok()) || here * 2 > sources.len()
    }

    /// Why the record does not describe the files that are here. A test job has only some of them.
    fn recheck(
        &self,
        record: &mut BuildRecord,
        is_last: bool,
        is_ours: bool,
    ) -> Result<Option<String>> {
        let (workspace, ids) = (self.workspace, self.ids()?);
        let (config, facts) = (&workspace.config, &mut record.facts);
        if facts.fingerprint.digest().is_err() {
            return Ok(None);
        }
        let recorded = facts.artifacts.clone();
        if let Err(cause) =
            recheck_artifacts(&workspace.root, workspace.repo().ok(), config, facts, is_last)
        {
            return Ok(Some(cause));
        }
        let is_restamped = facts.artifacts != recorded;
        if let Err(cause) = recheck_outputs(&workspace.root, facts, is_restamped) {
            return Ok(Some(cause));
        }
        let by_image = matches!(facts.fingerprint, Fingerprint::Image(_));
        let configured = &workspace.product(&facts.product)?.artifacts;
        if is_last {
            let mut present =
                configured.iter().flat_map(|pattern| disk::expand(&workspace.root, pattern));
            let unrecorded =
                present.find(|file| facts.artifacts.iter().all(|artifact| artifact.path != *file));
            if unrecorded.is_some() || by_image == configured.is_empty() {
                return Ok(Some(
                    "the artifacts are not those of the last build; build again".into(),
                ));
            }
        }
        // Where there is an image, it speaks for the generated files.
        let checked = record
            .coverage
            .iter()
            .filter(|file| is_ours && (file.role.tracked || (is_last && !by_image)));
        let differs = |file: &&testsieve_core::File<_>| {
            let same = self.tree_listing.find(&file.path).map_or_else(
                || ids.of(&file.path).as_ref() == Some(&file.id),
                |tracked| tracked.id == file.id,
            );
            // A test job need not check out the submodules.
            let left_out = || {
                !is_last
                    && !workspace.root.join(&file.path).exists()
                    && path::ancestors(&file.path)
                        .any(|folder| self.tree_listing.find(folder).is_some())
            };
            !same && !config.stamp_files.matches(&file.path) && !left_out()
        };
        let changed = checked.into_iter().find(differs).map(|file| file.path.clone());
        let changed =
            changed.or_else(|| (is_last && !by_image).then(|| self.new_source_for(record))?);
        Ok(changed.map(|file| format!("{file} changed after the build; build again")))
    }

    /// A file that has appeared since, which a build outside the wrapper may have taken in.
    fn new_source_for(&self, record: &BuildRecord) -> Option<String> {
        let (workspace, BuildRecord { facts, coverage, recipe, .. }) = (self.workspace, record);
        // The cache may be gone, or hold another worktree's build. Then more files look new.
        let cached = workspace.hook_coverage_header(facts);
        let header = cached
            .filter(|header| header.built_at == facts.built_at)
            .unwrap_or_else(|| Header::new(facts, Vec::new()));
        let root = &workspace.root;
        let is_later = |file: &str| {
            root.join(file)
                .metadata()
                .is_ok_and(|file| time::micros(disk::changed_at(&file)) > facts.built_at)
        };
        let paths: Vec<&str> =
            self.tree_listing.files.iter().map(|file| file.path.as_str()).collect();
        let committed = Since::new(workspace.repo().ok()?, self.head).changes(&header);
        let mut added: Vec<String> = match committed.zip(self.uncommitted.clone()) {
            Some((committed, uncommitted)) => {
                let since = file_list::chain(committed, uncommitted).into_iter();
                since.filter(|change| change.old.is_none()).map(|change| change.path).collect()
            }
            None => paths.iter().filter(|file| is_later(file)).map(ToString::to_string).collect(),
        };

        let folders: BTreeSet<&str> = coverage
            .iter()
            .filter(|file| self.tree_listing.find(&file.path).is_some())
            .map(|file| path::parent(&file.path))
            .collect();
        let beside = folders
            .into_iter()
            .filter(|folder| is_later(folder))
            .filter_map(|folder| disk::read_folder(root, folder, &classify::is_source));
        added.extend(
            beside
                .flat_map(|content| content.files)
                .filter(|file| self.tree_listing.find(file).is_none() && is_later(file)),
        );
        added.retain(|file| classify::is_source(file) && coverage.seen(file).is_none());
        added.first()?;

        let packed = packed::pack(&header, coverage, recipe);
        let packed = Packed::read(&packed)?;
        let pickup = Pickup::new(&packed, &paths, added.iter().map(String::as_str));
        added.iter().find(|file| pickup.could_pick_up(file)).cloned()
    }
}
