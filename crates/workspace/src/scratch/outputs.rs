//! Lets products take turns in one scratch checkout, each with its own outputs.
//!
//! `around` is a folder that holds the checkout, and otherwise only what builds have put beside it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use testsieve_system::disk::{self, RealPath};

use super::Scratch;
use crate::{Target, mirror};

impl Scratch {
    /// Each file or whole folder, as a path from `around`.
    fn outputs(&self, around: &Path) -> Result<Vec<PathBuf>> {
        let (around, root) = (around.real()?, &self.workspace.root);
        let untracked = self.git(&["ls-files", "-z", "--others", "--directory"])?;
        let mut open = Vec::from_iter(untracked.split_terminator('\0').map(PathBuf::from));
        let mut outputs = Vec::new();
        while let Some(path) = open.pop() {
            match self.modules.inside().find(|module| module.starts_with(&path)) {
                Some(module) if module == path => {}
                Some(_) => {
                    open.extend(mirror::names_in(&root.join(&path))?.iter().map(|it| path.join(it)))
                }
                None => outputs.push(root.join(path).components().collect::<PathBuf>()),
            }
        }
        let beside = mirror::names_in(&around)?.into_iter().map(|name| around.join(name));
        outputs.extend(beside.filter(|path| *path != self.top));
        outputs.iter().map(|path| Ok(path.strip_prefix(&around)?.to_owned())).collect()
    }

    pub fn discard_outputs(&self, around: &Path) -> Result<()> {
        self.outputs(around)?.iter().try_for_each(|path| mirror::remove(&around.join(path)))?;
        self.clean_submodules()?;
        self.renew_modules()
    }

    pub fn put_outputs_aside(&self, around: &Path, aside: &Path) -> Result<()> {
        mirror::remove(aside)?;
        let outputs = self.outputs(around)?;
        fs::create_dir_all(aside)?;
        for (number, path) in outputs.iter().enumerate() {
            fs::rename(around.join(path), aside.join(number.to_string()))?;
        }
        self.clean_submodules()?;
        Ok(disk::replace(&aside.join(LIST), &serde_json::to_vec(&outputs)?)?)
    }

    /// Fails if the checkout has come to track one of them.
    pub fn bring_outputs_back(&self, product: &str, aside: &Path, around: &Path) -> Result<()> {
        let outputs: Vec<PathBuf> = serde_json::from_slice(&fs::read(aside.join(LIST))?)?;
        fs::remove_file(aside.join(LIST))?;
        for (number, path) in outputs.iter().enumerate() {
            anyhow::ensure!(!around.join(path).exists(), "{} is there", path.display());
            fs::rename(aside.join(number.to_string()), around.join(path))?;
        }
        let component = &self.workspace.product(product)?.components()[0];
        let memory = Target { product, component }.file(self.workspace.repo()?, "json");
        Ok(testsieve_wrapper::note_moved_outputs(&memory)?)
    }

    /// What builds leave in a submodule is made anew for each product.
    fn clean_submodules(&self) -> Result<()> {
        if self.workspace.root.join(".gitmodules").exists() {
            self.git(&["submodule", "--quiet", "foreach", "--recursive", "git clean -ffdxq"])?;
        }
        Ok(())
    }
}

/// Says where each of the numbered outputs belongs.
const LIST: &str = "list.json";
