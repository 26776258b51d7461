//! `build` and `collect`: from a command or its dependency files to a build record.

use std::ffi::OsString;
use std::io;
use std::process::ExitStatus;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow};
use testsieve_config::check_name;
use testsieve_core::build::{BuildFacts, BuildRecord, Fingerprint, Seen, WatchLevel};
use testsieve_core::patterns::Patterns;
use testsieve_core::{Digest, classify, path, time};
use testsieve_git::WorkTree;
use testsieve_system::disk::{self, RealPath};
use testsieve_wrapper::{
    Job, Observation, Reuse, Started, Subject, observe, refresh_index_if_useful, xml,
};

use crate::overlap::Presence;
use crate::{Survey, Workspace, contained, forget_builds, host_state};

#[derive(Debug, Clone, Copy)]
pub struct Target<'a> {
    pub product: &'a str,
    pub component: &'a str,
}

pub struct Built {
    pub record: BuildRecord,
    pub xml: String,
    /// Only in a scratch checkout.
    pub reuse: Option<Reuse>,
    pub warnings: Vec<String>,
}

impl Workspace {
    fn forget(&self, target: Target) {
        forget_builds(&self.root, self.repo().ok(), target.product, Some(target.component));
    }

    fn job<'a>(&'a self, target: Target<'a>) -> Result<Job<'a>> {
        let (product, repo) = (self.product(target.product)?, self.repo()?);
        check_name(target.component).map_err(|cause| anyhow!(cause))?;
        let known = product.components.is_empty()
            || product.components.iter().any(|name| name == target.component);
        anyhow::ensure!(
            known && target.component != testsieve_config::TESTS_COMPONENT,
            "`{}` is no component of {}; pass --component with one of its `components`",
            target.component,
            target.product
        );
        let memory_file = target.file(repo, "json");
        Ok(Job {
            repo,
            config: &self.config,
            name: target.product,
            product,
            cwd: &self.cwd,
            memory_file,
            judges_reuse: self.is_scratch,
            was_written_by_tests: host_state::is_as_a_run_left_it,
        })
    }

    /// Calls `run` exactly once, whatever else fails.
    pub fn build(
        &self,
        target: Target,
        command: &[OsString],
        watch: bool,
        run: impl FnOnce() -> io::Result<ExitStatus>,
    ) -> (io::Result<ExitStatus>, Result<Built>) {
        let prepared = contained(|| {
            self.forget(target);
            let job = self.job(target)?;
            let presence = Presence::announce(&target.file(job.repo, "lock"));
            let mut tree = WorkTree::open(job.repo)?;
            if watch && refresh_index_if_useful(&job, &tree) {
                tree = WorkTree::open(job.repo)?;
            }
            Ok((Started::new(&job, &tree, command, watch)?, job, tree, presence))
        });
        let status = run();
        let built = contained(|| {
            let (started, job, tree, presence) = prepared?;
            let finished = started.finish(&job)?;
            let survey = self.survey_of(&tree)?;
            let mut observation =
                observe(&job, &survey.tree_listing, &Subject::Wrapped(&finished))?;
            // After overlapping builds, only an image can show whose flags made the objects.
            if matches!(presence.and_then(Presence::was_alone), Ok(false))
                && job.product.artifacts.is_empty()
            {
                let _ = std::fs::remove_file(&job.memory_file);
                let cause = format!("another build of {} ran at the same time", target.product);
                observation.fingerprint = Fingerprint::Unknown(cause);
            }
            if !status.as_ref().is_ok_and(ExitStatus::success) {
                observation.fingerprint = Fingerprint::Unknown("the last build failed".into());
                observation.warnings.clear();
                observation.image_parts = None;
                observation.watch_level = WatchLevel::Nothing;
            }
            survey.keep(target, observation)
        });
        (status, built)
    }

    /// `globs` are as typed in the current folder.
    pub fn collect(&self, target: Target, globs: &[String]) -> Result<Built> {
        let job = self.job(target)?;
        let from_root = |glob: &String| {
            let typed = path::tidy(glob);
            // The part before the first wildcard may lead out of the repository, or back into it.
            let (fixed, rest) = typed.split_at(
                typed
                    .find(['*', '?', '[', '{'])
                    .map_or(Some(typed.len()), |at| typed[..at].rfind('/'))
                    .unwrap_or(0),
            );
            let roundabout = disk::is_outside(fixed) || fixed.contains("..");
            let folder = self.cwd.join(fixed);
            let folder = if roundabout { folder.real().unwrap_or(folder) } else { folder };
            format!("./{}/{rest}", disk::name_of(&self.root, &folder)).replacen(
                ".//",
                if folder.starts_with(&self.root) { "./" } else { "/" },
                1,
            )
        };
        let patterns = Patterns::parse(&globs.iter().map(from_root).collect::<Vec<_>>())
            .map_err(|cause| anyhow!(cause))?;
        let survey = self.survey()?;
        let observation = observe(&job, &survey.tree_listing, &Subject::Collected(&patterns))?;
        survey.keep(target, observation)
    }
}

impl Survey<'_> {
    fn record(&self, target: Target, observation: Observation) -> Result<BuildRecord> {
        let Observation {
            fingerprint,
            watch_level,
            artifacts,
            outputs,
            symbol_tables,
            stamps,
            coverage,
            recipe,
            image_parts,
            ..
        } = observation;
        let is_new_source = |file: &str| {
            classify::is_compiled(file)
                && self.workspace.repo().is_ok_and(|repo| !repo.is_ignored(file))
        };
        let uses_new_source = coverage.iter().any(|file| {
            !file.role.tracked
                && file.role.seen != Seen::Perhaps
                && self.lies_among_tracked(&file.path)
                && is_new_source(&file.path)
        });
        let facts = BuildFacts {
            product: target.product.into(),
            component: target.component.into(),
            commit: self.head.map(|head| head.to_string()),
            dirty: !self.is_clean() || uses_new_source,
            asks_full_run: self.asks_full_run(),
            built_at: time::micros(SystemTime::now()),
            fingerprint,
            watch_level,
            artifacts,
            outputs,
            symbol_tables,
            stamps,
        };
        Ok(BuildRecord {
            image_parts,
            facts,
            checkout: self.checkout(target.product, &[&coverage])?,
            coverage,
            recipe,
        })
    }

    fn lies_among_tracked(&self, file: &str) -> bool {
        !path::slice_below(&self.tree_listing.files, path::parent(file), |file| &file.path)
            .is_empty()
    }

    /// Stores the record as this worktree's last, and its file coverage for the hook.
    fn keep(&self, target: Target, mut observation: Observation) -> Result<Built> {
        let workspace = self.workspace;
        let mut warnings = std::mem::take(&mut observation.warnings);
        let reuse = observation.reuse.take();
        let mut record = self.record(target, observation)?;
        self.note_comment_changes(&mut record);
        let facts = &record.facts;
        let for_hook = || {
            let uncommitted = self.uncommitted.clone().unwrap_or_default();
            let is_usable = facts.watch_level != WatchLevel::Nothing
                && facts.fingerprint.digest().is_ok()
                && !record.coverage.is_empty();
            is_usable
                .then(|| {
                    workspace.save_hook_coverage(
                        facts,
                        uncommitted,
                        &record.coverage,
                        &record.recipe,
                    )
                })
                .transpose()
        };
        let (xml, saved) = rayon::join(|| xml::write(&record), for_hook);
        let file = target.file(workspace.repo()?, "xml");
        let written = disk::replace(&file, xml.as_bytes())
            .with_context(|| format!("cannot write {}", file.display()));
        if written.is_err() {
            workspace.forget(target);
        }
        warnings.extend(
            [saved.err(), written.err()].into_iter().flatten().map(|error| format!("{error:#}")),
        );
        Ok(Built { record, xml, reuse, warnings })
    }

    /// The record by which a repository of tests makes its revision known.
    pub fn tests_record(&self, product: &str) -> Result<BuildRecord> {
        let (artifacts, outputs, symbol_tables, stamps, coverage, recipe, warnings) =
            Default::default();
        let nothing_built = Observation {
            fingerprint: Fingerprint::Sources(Digest::of(b"")),
            watch_level: WatchLevel::Nothing,
            artifacts,
            outputs,
            symbol_tables,
            stamps,
            coverage,
            recipe,
            image_parts: None,
            reuse: None,
            warnings,
        };
        self.record(Target { product, component: testsieve_config::TESTS_COMPONENT }, nothing_built)
    }
}
