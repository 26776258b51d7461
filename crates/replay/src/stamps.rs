//! What a replay can say about stamps that were not masked.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use testsieve_core::build::{BuildFacts, Stamp};
use testsieve_core::{Change, Fields};
use testsieve_setup::on_disk::read;
use testsieve_setup::texts::{self, Texts};
use testsieve_system::sealed;
use testsieve_workspace::Workspace;
use testsieve_wrapper::sha256;

/// More than this is a changed table of texts.
const MOST_PAIRS: usize = 3;

/// What is kept of a build's artifacts, which the next build removes.
#[derive(Serialize, Deserialize)]
pub struct Kept {
    text: String,
    stamps: Vec<Stamp>,
    lengths_count: bool,
    /// About the configured stamp symbols.
    pub warnings: Vec<String>,
}

fn file(workspace: &Workspace, name: &str) -> Result<PathBuf> {
    Ok(workspace.repo()?.git_dir().join("testsieve-texts").join(name))
}

/// Returns the name to load it by. A build that stood in for this one has kept it already.
pub fn keep(workspace: &Workspace, facts: &BuildFacts) -> Result<String> {
    let images: Vec<_> = facts.artifacts.iter().filter(|it| it.image.is_some()).collect();
    let mut name = Fields::default();
    images.iter().for_each(|it| _ = name.text(&it.sha256));
    let name = name.finish().to_string();
    let file = file(workspace, &name)?;
    if file.exists() || images.is_empty() {
        return Ok(name);
    }
    let contents: Vec<_> = images.iter().map(|it| read(&workspace.root, &it.path)).collect();
    if images.iter().zip(&contents).all(|(it, content)| it.sha256 == sha256(content)) {
        let symbols = &workspace.config.stamp_symbols;
        let unmasked =
            testsieve_image::unmasked_symbols(contents.iter().map(Vec::as_slice), symbols);
        let kept = Kept {
            text: contents.iter().map(|it| testsieve_image::text_in(it, symbols)).collect(),
            stamps: facts.stamps.clone(),
            lengths_count: images.iter().all(|it| it.masked.is_none()),
            warnings: unmasked.iter().map(|it| it.describe(&facts.product)).collect(),
        };
        sealed::write(&file, &kept)?;
    }
    Ok(name)
}

pub fn load(workspace: &Workspace, name: &str) -> Option<Kept> {
    sealed::read(&file(workspace, name).ok()?).ok()
}

/// The texts that differ between two builds, although no changed file spells out the difference.
pub fn to_blame(workspace: &Workspace, both: [&Kept; 2], changes: &[Change]) -> Vec<[String; 2]> {
    let texts = both.map(|kept| Texts { text: &kept.text, stamps: &kept.stamps });
    let mut pairs = texts::differing(texts, both.iter().any(|kept| kept.lengths_count));
    if pairs.len() > MOST_PAIRS {
        return Vec::new();
    }
    let mut unexplained: BTreeSet<&str> =
        pairs.iter().flat_map(|it| texts::new_words(*it)).collect();
    for Stamp { text, .. } in &both[1].stamps {
        unexplained.retain(|word| !word.contains(text) && texts::words(text).all(|it| it != *word));
    }
    for change in changes.iter().filter(|_| !pairs.is_empty()) {
        let content = read(&workspace.root, &change.path);
        texts::words(&String::from_utf8_lossy(&content))
            .for_each(|word| _ = unexplained.remove(word));
    }
    pairs.retain(|pair| texts::new_words(*pair).iter().any(|word| unexplained.contains(word)));
    pairs.into_iter().map(|pair| pair.map(String::from)).collect()
}
