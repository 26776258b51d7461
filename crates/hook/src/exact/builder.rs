//! Builds trees in a scratch checkout that is kept, as are each product's outputs in it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail};
use testsieve_config::Classifier;
use testsieve_core::Change;
use testsieve_git::ObjectId;
use testsieve_system::sealed;
use testsieve_system::stderr::warn;
use testsieve_workspace::packed::{self, Header, Packed};
use testsieve_workspace::{Modules, Pickup, Scratch, Workspace, file_name, shared_state_folder};
use testsieve_wrapper::Reuse;

use super::records::Made;
use super::trust::{self, Outputs};

/// Of each product: the change, its base, and those of another branch.
const MOST_RECORDS: usize = 4;
/// The product whose outputs lie in the checkout. Missing while they are moved or made.
const OWNER: &str = "owner.json";

pub struct Builder {
    folder: PathBuf,
    scratch: Scratch,
    base: ObjectId,
    /// By tree. All are made on `base`, so that their version stamps have one length.
    commits: BTreeMap<ObjectId, ObjectId>,
    tip: ObjectId,
    /// The commit that the checkout is known to equal.
    checked_out: Option<ObjectId>,
    _lock: File,
}

impl Builder {
    pub fn open(workspace: &Workspace, base: ObjectId, tree: ObjectId) -> Result<Self> {
        let folder = shared_state_folder(workspace.repo()?).join("exact");
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.with_extension("lock"))?;
        if lock.try_lock().is_err() {
            warn("waiting for another `affected --exact`");
            lock.lock()?;
        }
        let open = || {
            let mut scratch = Scratch::open(workspace, &folder.join("around/checkout"))?;
            scratch.branch = workspace.repo()?.branch();
            let tip = scratch.commit_tree(&tree.to_string(), Some(base), "exact")?;
            scratch.check_out(tip)?;
            anyhow::Ok((scratch, tip))
        };
        // The repository may have moved, or dropped objects that the checkout had borrowed.
        let (scratch, tip) = open().or_else(|_| {
            fs::remove_dir_all(&folder)?;
            open()
        })?;
        let (commits, checked_out) = ([(tree, tip)].into(), Some(tip));
        Ok(Self { folder, scratch, base, commits, tip, checked_out, _lock: lock })
    }

    pub fn modules(&self) -> &Modules {
        &self.scratch.modules
    }

    /// A changed file that says which revisions of the modules belong to the commit.
    pub fn changed_manifest(&self) -> Result<Option<String>> {
        let changes = self.scratch.workspace.repo()?.delta(Some(self.base), Some(self.tip))?;
        Ok(changes.into_iter().map(|it| it.path).find(|it| self.modules().are_pinned_by(it)))
    }

    fn of(&self, product: &str, name: &str) -> PathBuf {
        self.folder.join("products").join(file_name(product)).join(name)
    }

    /// The record of an earlier call's build.
    pub fn made_of(&self, product: &str, tree: ObjectId) -> Option<Made> {
        sealed::read(&self.of(product, &format!("records/{tree}.json"))).ok()
    }

    pub fn build(&mut self, product: &str, tree: ObjectId) -> Result<Made> {
        let commit = match self.commits.get(&tree) {
            Some(commit) => *commit,
            None => self.scratch.commit_tree(&tree.to_string(), Some(self.base), "exact")?,
        };
        self.commits.insert(tree, commit);
        let last = self.take_outputs(product)?;
        let outputs = match last.map(|last| self.build_on(last, product, commit)) {
            Some(Ok(outputs)) => outputs,
            doubt => {
                let cause = doubt.and_then(Result::err).map(|it| format!(", since {it:#}"));
                warn(format!("building {product} from clean{}", cause.unwrap_or_default()));
                self.scratch.discard_outputs(&self.folder.join("around"))?;
                let (made, Reuse { unlisted_opens: opens, read_by_rules, .. }) =
                    self.run(product, commit)?;
                Outputs { commit: commit.to_string(), made, read_by_rules, opens }
            }
        };
        sealed::write(&self.of(product, "outputs.json"), &outputs)?;
        sealed::write(&self.folder.join(OWNER), &product)?;
        self.remember(product, tree, &outputs.made)?;
        Ok(outputs.made)
    }

    /// Puts the product's outputs into the checkout, and those of another aside. Until the build
    /// has ended well they count as lost, since one that is killed may leave half an object.
    fn take_outputs(&self, product: &str) -> Result<Option<Outputs>> {
        fn take<T: serde::de::DeserializeOwned>(file: PathBuf) -> Option<T> {
            let value = sealed::read(&file).ok();
            fs::remove_file(file).ok().and(value)
        }
        let around = self.folder.join("around");
        let owner: Option<String> = take(self.folder.join(OWNER));
        let last = take(self.of(product, "outputs.json"));
        if owner.as_deref() == Some(product) {
            return Ok(last);
        }
        match owner {
            Some(owner) => self.scratch.put_outputs_aside(&around, &self.of(&owner, "aside"))?,
            None => {
                self.scratch.wait_for_the_last_build();
                self.scratch.discard_outputs(&around)?
            }
        }
        let aside = self.of(product, "aside");
        Ok(last.filter(|_| self.scratch.bring_outputs_back(product, &aside, &around).is_ok()))
    }

    /// Fails with the cause if that cannot be trusted.
    fn build_on(&mut self, last: Outputs, product: &str, commit: ObjectId) -> Result<Outputs> {
        let repo = self.scratch.workspace.repo()?;
        let changes = repo.delta(Some(last.commit.parse()?), Some(commit))?;
        self.doubt_before(&last, &changes, commit)?.map_or(Ok(()), |cause| Err(anyhow!(cause)))?;
        let (made, reuse) = self.run(product, commit)?;
        let doubt = trust::doubt_after(&last, &changes, (&made, &reuse), self.modules());
        doubt.map_or(Ok(()), |cause| Err(anyhow!(cause)))?;
        let mut opens = last.opens;
        // A file may have gained readers since the clean build.
        if let Some((known, now)) = opens.as_mut().zip(reuse.unlisted_opens) {
            for (file, count) in now {
                known.entry(file).and_modify(|it| *it = count.max(*it)).or_insert(count);
            }
        }
        Ok(Outputs { commit: commit.to_string(), made, opens, ..last })
    }

    fn doubt_before(
        &self,
        last: &Outputs,
        changes: &[Change],
        commit: ObjectId,
    ) -> Result<Option<String>> {
        let Workspace { config, .. } = &self.scratch.workspace;
        let classifier = Classifier::new(config);
        let added = changes.iter().filter(|it| it.old.is_none()).map(|it| it.path.as_str());
        if added.clone().next().is_none() {
            return Ok(trust::doubt_before(last, changes, &classifier, |_| false));
        }
        let Made { facts, coverage, recipe, .. } = &last.made;
        let packed = packed::pack(&Header::new(facts, Vec::new()), coverage, recipe);
        let coverage = Packed::read(&packed).context("the file coverage cannot be read")?;
        let index = self.scratch.workspace.repo()?.index_of(commit)?;
        let paths = Vec::from_iter(index.paths());
        let paths = Vec::from_iter(paths.iter().map(|path| &**path));
        let pickup = Pickup::new(&coverage, &paths, added);
        Ok(trust::doubt_before(last, changes, &classifier, |file| pickup.could_pick_up(file)))
    }

    fn run(&mut self, product: &str, commit: ObjectId) -> Result<(Made, Reuse)> {
        if self.checked_out.take() != Some(commit) {
            self.scratch.check_out(commit)?;
        }
        let built = self.scratch.build(product)?;
        let facts = &built.record.facts;
        let log = self.scratch.log_file();
        facts.fingerprint.digest().map_err(|cause| anyhow!("{cause} (see {})", log.display()))?;
        self.checked_out = (!facts.dirty).then_some(commit);
        let reuse = built.reuse.context("the build was not observed")?;
        if let Some(file) = self.scratch.of_the_original(&reuse.outside)? {
            bail!("its build reads {file} from the work tree, by an absolute path");
        }
        Ok((Made { variables: Some(reuse.variables), ..built.record.into() }, reuse))
    }

    fn remember(&self, product: &str, tree: ObjectId, made: &Made) -> Result<()> {
        sealed::write(&self.of(product, &format!("records/{tree}.json")), made)?;
        let of_base = self.scratch.workspace.repo()?.tree_of(self.base)?;
        let mut files = testsieve_workspace::files_in(&self.of(product, "records"), "json")?;
        files.retain(|file| !file.ends_with(format!("{of_base}.json")));
        files.sort_by_key(|file| {
            std::cmp::Reverse(file.metadata().and_then(|it| it.modified()).ok())
        });
        Ok(files.iter().skip(MOST_RECORDS - 1).try_for_each(fs::remove_file)?)
    }
}
