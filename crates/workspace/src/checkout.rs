//! What a surveyed work tree adds to a product: its inputs, other files and plan of tests.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_config::{Classifier, Reads};
use testsieve_core::build::{Covers, FileCoverage};
use testsieve_core::checkout::Checkout;
use testsieve_core::classify::OtherFiles;
use testsieve_core::patterns::Patterns;
use testsieve_core::plan::{BUILT, Plan, UNTRACKED_MARK};
use testsieve_core::{Digest, File, FileList, secret};
use testsieve_system::disk;

use crate::{Survey, host_state};

/// How far back a later baseline can be recognised as a descendant.
const HISTORY_LENGTH: usize = 50;

impl Survey<'_> {
    /// `coverages` are those of the product's builds from this repository.
    pub fn checkout(&self, name: &str, coverages: &[&FileCoverage]) -> Result<Checkout> {
        let (workspace, ids) = (self.workspace, self.ids()?);
        let (config, product) = (&workspace.config, workspace.product(name)?);
        let classifier = Classifier::new(config);
        // The product's own fingerprint speaks for its artifacts, without their stamps.
        let id_of = |file: &str| match product.is_image(file) || config.stamp_files.matches(file) {
            true => BUILT.to_owned(),
            false => ids.following_links(file).unwrap_or_else(|| ids.of(file).unwrap_or_default()),
        };
        let listed = |files: BTreeSet<String>| {
            files.into_iter().map(|file| File { id: id_of(&file), path: file, role: () })
        };
        let plan = || {
            let sets = config.test_sets.iter().filter(|(set, _)| product.uses_set(set));
            let set_inputs = sets.map(|(name, set)| {
                let mut own = self.matching(&set.inputs);
                let reads = Reads::of_set(config, name);
                let of_machines =
                    reads.map(|it| self.machine_files(&it, id_of)).unwrap_or_default();
                of_machines.iter().for_each(|file| _ = own.remove(&file.path));
                (name.as_str(), listed(own).chain(of_machines.iter().cloned()).collect())
            });
            let set_inputs = set_inputs.collect();
            let inventory = &self.inventory;
            let id_in_plan = |file: &String| match self.is_tracked(file) {
                true => id_of(file),
                // Another product's image says nothing of this one's tests.
                false if config.products.values().any(|it| it.is_image(file)) => BUILT.into(),
                false
                    if config.stamp_files.matches(file) || config.tests.volatile.matches(file) =>
                {
                    BUILT.into()
                }
                false
                    if product.artifacts.is_empty()
                        && product.named_files().any(|it| it == file) =>
                {
                    BUILT.into()
                }
                false => self.hiding_secret(file, id_of(file)) + UNTRACKED_MARK,
            };
            let ids = inventory.files.par_iter().map(id_in_plan).collect();
            let commits = self.head.into_iter().zip(workspace.repo()).flat_map(|(head, repo)| {
                repo.first_parents(head)
                    .map(|commit| (commit.to_string(), repo.messages(commit).join("\n")))
            });
            let priorities = testsieve_config::planning::priorities(
                config,
                inventory,
                commits.take(HISTORY_LENGTH),
            );
            let metafiles = config.metafiles.iter().flat_map(|rule| self.matching(&rule.path));
            let metafiles = listed(metafiles.collect()).collect();
            Plan {
                priorities,
                metafiles,
                ..testsieve_config::planning::plan(config, product, inventory, ids, set_inputs)
            }
        };
        let (plan, other_files) = rayon::join(plan, || self.other_files(&classifier));

        let mut files = self.matching(&product.inputs);
        // Without artifacts, the sources speak for all that the build made, such as a host tool.
        let is_input = |file: &&str| {
            self.tree_listing.find(file).is_some()
                || (!product.artifacts.is_empty()
                    && !product.is_image(file)
                    && !disk::is_outside(file)
                    && workspace.root.join(file).is_file())
        };
        files.extend(product.named_files().filter(is_input).map(str::to_owned));
        let mut answers: HashMap<String, bool> = HashMap::default();
        let mut covers = |needs: &Patterns| {
            let matches = || {
                coverages.iter().all(|coverage| coverage.is_empty())
                    || coverages.iter().any(|coverage| coverage.matches(needs))
            };
            *answers
                .entry(needs.iter().map(|pattern| pattern.as_str()).collect())
                .or_insert_with(matches)
        };
        let of_rules = self.tree_listing.files.iter().filter(|file| {
            !config.test_code.is_empty()
                && classifier.rule_for(product, &file.path, &mut covers).is_some()
        });
        files.extend(of_rules.map(|file| file.path.clone()));
        let mut inputs: Vec<File> = listed(files).collect();
        let mut entries: BTreeMap<String, String> = BTreeMap::new();
        for (rule, file) in config
            .metafiles
            .iter()
            .flat_map(|rule| self.matching(&rule.path).into_iter().map(move |file| (rule, file)))
        {
            let view = std::fs::read(workspace.root.join(&file)).map_or_else(
                |_| id_of(&file),
                |content| rule.view(config, name, &file, &content).to_string(),
            );
            entries.entry(file).or_default().push_str(&view);
        }
        inputs.extend(entries.into_iter().map(|(file, views)| File::new(file, views, ())));
        let variables = product.robot_variables(name).into_iter();
        inputs.extend(variables.map(|(name, value)| {
            File::new(format!("${{{name}}}"), Digest::of(value.as_bytes()), ())
        }));

        let commits = self
            .head
            .filter(|_| self.is_clean())
            .into_iter()
            .zip(workspace.repo())
            .flat_map(|(head, repo)| repo.first_parents(head));
        let history = commits.take(HISTORY_LENGTH).map(|commit| commit.to_string()).collect();
        Ok(Checkout { inputs: FileList::from(inputs), other_files, plan, history })
    }

    /// Replaces the id of a file that may hold a secret: git's id would let it be guessed.
    fn hiding_secret(&self, file: &str, id: String) -> String {
        let path = self.workspace.root.join(file);
        let is_small =
            path.metadata().is_ok_and(|it| it.is_file() && it.len() <= secret::MOST_BYTES);
        let content = is_small.then(|| std::fs::read(path).ok()).flatten();
        let secret = content.filter(|content| secret::may_be_in_file(file, content));
        secret.map_or(id, |content| host_state::digest_of_secret(&content).to_string())
    }

    fn other_files(&self, classifier: &Classifier) -> OtherFiles {
        let robot_files: HashSet<&str> = self.inventory.robot_files().collect();
        let own =
            self.tree_listing.files.par_iter().with_min_len(1024).filter(|file| !file.in_submodule);
        let other_files = own.filter_map(|file| {
            Some(File::new(
                &file.path,
                &file.id,
                classifier.other_file(&file.path, robot_files.contains(&*file.path))?,
            ))
        });
        other_files.collect::<Vec<_>>().into()
    }
}
