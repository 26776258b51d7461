//! Keeps a scratch build from reading the user's work tree, and from overwriting its outputs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use testsieve_config::Product;
use testsieve_git::Repo;
use testsieve_system::disk::{self, RealPath};

use super::Scratch;

/// Where a file would lie, also if it has not been made yet.
fn real_place(file: &Path) -> Option<PathBuf> {
    file.ancestors().find_map(|above| Some(above.real().ok()?.join(file.strip_prefix(above).ok()?)))
}

impl Scratch {
    /// The variables that name the work tree, its tracked files or the product's outputs, with the
    /// scratch checkout in its place. A toolchain that merely lies in the work tree stays.
    pub(super) fn variables_into_the_copy(&self, product: &Product) -> Vec<(OsString, String)> {
        let (from, to) = (self.original.to_string_lossy(), &self.workspace.root);
        let is_copied = |rest: &str| {
            let rest = rest.split([' ', ':', ';', ',', '"', '\'']).next().unwrap_or_default();
            let Some(name) = rest.strip_prefix(['/', '\\']) else { return rest.is_empty() };
            to.join(name).exists()
                || product.artifacts.iter().any(|it| Path::new(it.as_str()).starts_with(name))
        };
        let redirect = |(name, value): (OsString, OsString)| {
            let mut pieces = value.to_str()?.split(&*from);
            let mut new = pieces.next()?.to_owned();
            for rest in pieces {
                new += &if is_copied(rest) { to.to_string_lossy() } else { from.clone() };
                new += rest;
            }
            (*new != value).then_some((name, new))
        };
        let variables = std::env::vars_os().filter(|(name, _)| name != "HOME");
        variables.filter_map(redirect).collect()
    }

    pub(super) fn refuse_shared_artifacts(&self, product: &Product) -> Result<()> {
        for name in product.artifacts.iter().map(|pattern| pattern.fixed_part().0) {
            let [own, original] =
                [&self.workspace.root, &self.original].map(|root| real_place(&root.join(name)));
            ensure!(own != original, "a build in another checkout would overwrite {name}");
        }
        Ok(())
    }

    /// The first of these absolute paths that the user's work tree tracks.
    pub fn of_the_original(&self, files: &[String]) -> Result<Option<String>> {
        let inside = files.iter().map(Path::new).filter(|file| file.starts_with(&self.original));
        let mut names = inside.map(|file| disk::name_of(&self.original, file)).peekable();
        if names.peek().is_none() {
            return Ok(None);
        }
        let index = Repo::open_isolated(&self.original)?.index()?;
        Ok(names.find(|name| index.id(name).is_some()))
    }
}
