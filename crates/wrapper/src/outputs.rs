//! Puts every final output of a build into its fingerprint, listed or not. Whatever the build wrote
//! is a final output, unless it is known to be a by-product.

mod finals;
pub mod find;
pub mod history;
mod ingredients;
mod judge;
mod marks;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::path::Path;
use std::time::SystemTime;

use finals::Final;
use find::Found;
use foldhash::{HashMap, HashSet};
use history::Written;
use ingredients::Ingredients;
use rayon::prelude::*;
use testsieve_core::build::{
    Artifact, BuildFacts, CountsBy, Fingerprint, OUTPUT, Output, Seen, Stamp, WatchLevel,
};
use testsieve_core::{Digest, Fields, File, classify, path};
use testsieve_system::disk;

use crate::image_parts::Build;
use crate::{artifacts, build_files, by_product, script};

/// The record names at most this many outputs. The fingerprint covers all of them.
const MOST_RECORDED: usize = 500;
const MOST_NAMED: usize = 6;
const SIGNED_WORDS: [&str; 2] = ["signed", "encrypted"];
const SIGNED_EXTENSIONS: [&str; 4] = ["sig", "asc", "p7s", "enc"];

/// `None` for a file that does not count, such as a map.
pub type History = BTreeMap<String, Option<Written>>;

#[derive(Default)]
pub struct Taken {
    pub outputs: Vec<Output>,
    pub ids: Vec<Digest>,
    /// The outputs' ids without the image's code, which the image's parts already cover.
    pub around_code: Vec<File>,
    pub symbol_tables: BTreeMap<String, Digest>,
    pub history: History,
}

/// Those of the found files that may be final, as far as their names and first bytes tell.
pub fn candidates<'a>(build: &Build, found: &'a Found) -> Vec<&'a str> {
    let may_be_final = |file: &&String| {
        let head = disk::head(build.ids.root(), file);
        let is_text = by_product::as_text(&head).is_some() && !is_payload(build, file);
        let is_compiled = build.files.get(*file) == Some(&Seen::Compiler);
        // An empty file only marks a finished step.
        !(head.is_empty()
            || by_product::is_certainly_one(file)
            || (is_text && (is_compiled || by_product::is_surely_named_like_one(file))))
    };
    found.all.par_iter().filter(may_be_final).map(String::as_str).collect()
}

/// The file names that stand in the makefiles and scripts among `used`.
pub fn names_in_recipes(root: &Path, used: &HashMap<String, Seen>) -> HashSet<String> {
    let opened =
        used.iter().filter(|(file, seen)| **seen != Seen::Compiler && !classify::is_source(file));
    let texts = build_files::texts(root, opened.map(|(file, _)| file.as_str()));
    let recipes = texts.iter().filter(|(file, text)| ingredients::steers(file, text));
    recipes.flat_map(|(_, text)| script::paths(text)).map(|it| path::file_name(it).into()).collect()
}

/// An image, or a copy of tracked data, is no by-product whatever its text.
fn is_payload(build: &Build, file: &str) -> bool {
    let is_data = |file: &str| !classify::is_source(file) && !classify::is_build_file(file);
    let is_used = |tracked: &str| {
        build.watch_level != WatchLevel::Watched || build.files.contains_key(tracked)
    };
    by_product::is_named_like_an_image(file)
        || (is_data(file) && build.ids.tracked_named(file).any(is_used))
}

pub struct Taking<'a, 'ids> {
    pub build: &'a Build<'a, 'ids>,
    pub stamps: &'a [Stamp],
    pub found: &'a Found,
    pub candidates: &'a [&'a str],
    pub earlier: &'a History,
}

/// What all outputs of a build have in common.
struct Origin<'a> {
    /// Of the listed artifacts and the ELF files.
    images: Digest,
    oldest_link: Option<SystemTime>,
    ingredients: &'a dyn Deref<Target = Ingredients>,
}

impl Taking<'_, '_> {
    /// `artifacts` are sorted. One whose bytes would change with a comment gets another `image`.
    pub fn take(&self, artifacts: &mut [Artifact]) -> Taken {
        let (config, root) = (self.build.job.config, self.build.ids.root());
        let paths: Vec<String> = artifacts.iter().map(|it| it.path.clone()).collect();
        let listed: BTreeSet<&str> = paths.iter().map(String::as_str).collect();
        let files = listed.iter().filter(|file| !config.stamp_files.matches(file));
        let unlisted = self.candidates.iter().filter(|file| !listed.contains(*file));
        let finals = self.finals(&files.chain(unlisted).copied().collect::<Vec<_>>(), &listed);

        let images = finals.iter().filter(|file| {
            (file.symbol_table.is_some() || listed.contains(file.path))
                && !self.is_signed(file.path)
        });
        let counted: BTreeSet<&str> = finals.iter().map(|file| file.path).collect();
        let linked = finals.iter().filter(|file| file.symbol_table.is_some());
        let origin = Origin {
            images: digest_of(images.map(|file| file.judged.id)),
            oldest_link: linked.filter_map(|file| disk::modified(root, file.path)).min(),
            ingredients: &LazyCell::new(|| {
                Ingredients::of(self.build, self.stamps, |file| {
                    counted.contains(file) && self.is_own(file)
                })
            }),
        };
        let written = finals.iter().filter(|file| self.found.written.contains(file.path));
        let written_names: BTreeSet<Digest> = written.map(|file| file.name).collect();

        let own = self.found.all.iter().filter(|file| self.is_own(file));
        let mut taken =
            Taken { history: own.map(|it| (it.clone(), None)).collect(), ..Taken::default() };
        for file in &finals {
            let path = file.path.to_owned();
            taken.symbol_tables.extend(file.symbol_table.map(|table| (path.clone(), table)));
            let artifact = paths.binary_search(&path).ok().map(|at| &mut artifacts[at]);
            let artifact = artifact.filter(|artifact| artifact.image.is_some());
            if artifact.is_some() && !file.judged.defies_masking {
                continue;
            }
            let state = self.state_of(file, &origin);
            // `fw-3fa9c21.bin` gives way to the next commit's.
            let is_superseded =
                |it: &Written| it.name != file.name && written_names.contains(&it.name);
            if !state.as_ref().is_some_and(is_superseded) {
                let (output, around_code) = self.count(file, state.as_ref(), &origin);
                if let Some(artifact) = artifact {
                    artifact.masked = artifact.masked.or(artifact.image.replace(output.id));
                }
                taken.around_code.push(File::new(
                    format!("{OUTPUT}{}", file.steady_name),
                    around_code,
                    (),
                ));
                taken.outputs.push(output);
            }
            taken.history.entry(path).and_modify(|known| *known = state);
        }
        taken.ids = taken.outputs.iter().map(|output| output.id).collect();
        taken
            .outputs
            .sort_by_key(|it| (!by_product::is_named_like_an_image(&it.path), it.path.len()));
        taken.outputs.truncate(MOST_RECORDED);
        taken.outputs.sort_by(|a, b| a.path.cmp(&b.path));
        taken
    }

    /// `None` if no build that was seen left it as it is.
    fn state_of(&self, file: &Final, origin: &Origin) -> Option<Written> {
        let earlier = self.earlier.get(file.path).and_then(Option::as_ref);
        if !self.found.written.contains(file.path) {
            return earlier.filter(|it| it.sha256 == file.sha256).cloned();
        }
        let is_code = file.judged.by == CountsBy::Name || file.symbol_table.is_some();
        let is_plain = is_code && !self.is_signed(file.path);
        let written = Written {
            sha256: file.sha256.clone(),
            name: file.name,
            content: file.judged.id,
            images: origin.images,
            ingredients: if is_plain { file.judged.id } else { origin.ingredients.digest },
            changes_without_cause: 0,
            has_repeated: is_plain,
        };
        Some(written.after(earlier))
    }

    /// Also returns its id without the image's code.
    fn count(&self, file: &Final, state: Option<&Written>, origin: &Origin) -> (Output, Digest) {
        // An old file may not be what today's ingredients would give. Then only its bytes tell.
        let made_from = || {
            let made = disk::modified(self.build.ids.root(), file.path);
            let current = match state {
                Some(state) => (state.images == origin.images).then_some(state.ingredients),
                None => (made >= origin.ingredients.newest.max(origin.oldest_link))
                    .then(|| origin.ingredients.digest),
            };
            current.unwrap_or_else(|| Digest::of(file.sha256.as_bytes()))
        };
        let Final { name, judged, .. } = *file;
        let (by, id) = match judged.by {
            _ if self.build.job.product.signed_artifacts.matches_from_root(file.path) => {
                (CountsBy::Ingredients, digest_of([name, made_from()]))
            }
            _ if self.is_signed(file.path) => {
                let around = judged.beyond_code.unwrap_or(name);
                (CountsBy::Ingredients, digest_of([name, made_from(), around]))
            }
            CountsBy::Ingredients => (judged.by, digest_of([name, made_from(), judged.id])),
            CountsBy::Name | CountsBy::Content => (judged.by, digest_of([name, judged.id])),
        };
        let beyond_code = judged.beyond_code.filter(|_| by == CountsBy::Content);
        let around_code = beyond_code.map_or(id, |beyond| digest_of([name, made_from(), beyond]));
        (Output { path: file.path.into(), sha256: file.sha256.clone(), by, id }, around_code)
    }

    fn is_own(&self, file: &str) -> bool {
        self.found.written.contains(file) || self.earlier.contains_key(file)
    }

    fn is_signed(&self, file: &str) -> bool {
        let product = self.build.job.product;
        let name = path::file_name(file).to_lowercase();
        let says_so = name.split(['.', '-', '_']).skip(1).any(|it| SIGNED_WORDS.contains(&it))
            || name.split('.').skip(1).any(|it| SIGNED_EXTENSIONS.contains(&it));
        product.signed_artifacts.matches_from_root(file)
            || (says_so && !product.artifacts.matches_from_root(file))
    }
}

fn digest_of(parts: impl IntoIterator<Item = Digest>) -> Digest {
    parts.into_iter().fold(&mut Fields::default(), Fields::digest).finish()
}

impl Taken {
    pub fn fingerprint(
        &self,
        listed: Fingerprint,
        artifacts: &[Artifact],
        stamps: &[Stamp],
    ) -> Fingerprint {
        match listed {
            Fingerprint::Image(_) => {
                Fingerprint::of_artifacts(artifacts, stamps).with_outputs(self.ids.clone())
            }
            unknown => unknown,
        }
    }

    pub fn explanations(&self) -> impl Iterator<Item = File> {
        self.outputs.iter().map(|it| File::new(format!("{OUTPUT}{}", it.path), it.id, ()))
    }

    /// Warns of outputs that change in every build. They cannot be left out, since an unseen input
    /// may be what changes.
    pub fn unrepeatable(&self) -> impl Iterator<Item = String> {
        let by_content = self.outputs.iter().filter(|it| it.by == CountsBy::Content);
        let state = |it: &Output| self.history.get(&it.path)?.as_ref();
        let files = by_content.filter(move |it| state(it).is_some_and(Written::is_unrepeatable));
        files.take(MOST_NAMED).map(|Output { path, .. }| {
            format!(
                "{path} has changed in every build, so nothing is skipped; list it in \
                 `signed-artifacts` if it goes on the target, and else in `stamp-files`"
            )
        })
    }

    /// One line for each way of counting.
    pub fn report(&self, product: &str) -> impl Iterator<Item = String> {
        let ways = [
            (CountsBy::Content, "by content"),
            (CountsBy::Name, "by name, as repeating an ELF file"),
            (CountsBy::Ingredients, "by the scripts and data that the build used"),
        ];
        ways.into_iter().filter_map(move |(by, how)| {
            let files: Vec<&str> =
                self.outputs.iter().filter(|it| it.by == by).map(|it| &*it.path).collect();
            let (named, rest) = files.split_at(files.len().min(MOST_NAMED));
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            (!files.is_empty()).then(|| {
                format!("taken into the fingerprint of {product} {how}: {}{more}", named.join(", "))
            })
        })
    }
}

/// Fails if an output is here and differs from the record. A test job need not have them all.
/// `is_restamped`: the artifacts have been built again, with other stamps.
pub fn recheck(root: &Path, facts: &BuildFacts, is_restamped: bool) -> Result<(), String> {
    let differs = |output: &&Output| {
        let content = || std::fs::read(root.join(&output.path));
        // The listed ones are checked as artifacts.
        facts.artifacts.iter().all(|artifact| artifact.path != output.path)
            && (!is_restamped || output.by == CountsBy::Content)
            && content().is_ok_and(|content| artifacts::sha256(&content) != output.sha256)
    };
    match facts.outputs.iter().find(differs) {
        Some(Output { path, .. }) => {
            Err(format!("the output {path} is not the one that was recorded"))
        }
        None => Ok(()),
    }
}
