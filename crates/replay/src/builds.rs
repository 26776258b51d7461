//! A replay's builds. They outlast changes to `ignore` and the other settings that no build depends
//! on, so trying those takes no new build.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use testsieve_api::{Backend, BuildRequest, FileCoverageRequest};
use testsieve_config::Config;
use testsieve_core::build::BuildRecord;
use testsieve_core::patterns::Patterns;
use testsieve_core::{Digest, Fields};
use testsieve_git::ObjectId;
use testsieve_service::{Caller, Service, Session, Store};
use testsieve_workspace::Scratch;

/// Equal for two configurations that build and fingerprint alike.
pub fn key(config: &Config, options: impl std::fmt::Debug) -> Digest {
    let texts = |patterns: &Patterns| format!("{:?}", patterns.iter().collect::<Vec<_>>());
    let mut key = Fields::default();
    key.text(format!("{:?}", (options, &config.stamp_symbols))).text(texts(&config.stamp_files));
    for (name, product) in &config.products {
        key.text(format!("{:?}", (name, &product.build, &product.components, &product.path_map)));
        key.text(
            [&product.artifacts, &product.signed_artifacts, &product.depfiles].map(texts).concat(),
        );
    }
    key.finish()
}

pub fn ledger_in(folder: &Path) -> Result<Session> {
    Ok(Arc::new(Service::new(Store::open(&testsieve_client::ledger_in(folder))?))
        .session(Caller::anonymous()))
}

pub struct Builds<'a> {
    scratch: &'a Scratch,
    kept: Session,
    folder: PathBuf,
    incremental: bool,
}

impl<'a> Builds<'a> {
    pub fn open(scratch: &'a Scratch, folder: &Path, incremental: bool) -> Result<Self> {
        Ok(Self { scratch, kept: ledger_in(folder)?, folder: folder.into(), incremental })
    }

    /// The product at `commit`, which is checked out. The build of `same_as` may stand in for it.
    pub fn at(
        &self,
        product: &str,
        commit: ObjectId,
        same_as: Option<ObjectId>,
    ) -> Result<BuildRecord> {
        let commits = [Some(commit), same_as].iter().flatten().map(ToString::to_string).collect();
        let kept = self
            .kept
            .file_coverage(&FileCoverageRequest {
                product: product.into(),
                commits,
                checkouts: false,
            })?
            .builds
            .pop();
        let mut record = match kept {
            Some((build, coverage, recipe)) => BuildRecord {
                facts: build.facts,
                coverage,
                recipe,
                image_parts: None,
                checkout: Default::default(),
            },
            None => self.build(product, commit)?,
        };
        let facts = &mut record.facts;
        (facts.commit, facts.dirty, facts.asks_full_run) = (Some(commit.to_string()), false, false);
        if facts.fingerprint.digest().is_ok() && !record.coverage.is_empty() {
            self.scratch.workspace.save_hook_coverage(
                facts,
                Vec::new(),
                &record.coverage,
                &record.recipe,
            )?;
            self.kept.add_build(&BuildRequest::new(&record))?;
        }
        Ok(record)
    }

    fn build(&self, product: &str, commit: ObjectId) -> Result<BuildRecord> {
        if !self.incremental {
            self.scratch.clean()?;
        }
        let record = self.scratch.build(product)?.record;
        if record.facts.fingerprint.digest().is_err() {
            let name: String = product
                .chars()
                .filter(|character| character.is_alphanumeric() || "-_".contains(*character))
                .collect();
            std::fs::copy(
                self.scratch.log_file(),
                self.folder.join(format!("{:.12}-{name}.log", commit.to_string())),
            )?;
        }
        Ok(BuildRecord { checkout: Default::default(), ..record })
    }
}
