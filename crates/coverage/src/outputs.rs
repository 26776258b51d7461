//! Puts every final output of a build into its fingerprint, listed or not. Whatever the build wrote
//! is one, unless it is known to be a by-product.

pub mod find;
pub mod history;
mod ingredients;
mod judge;
mod marks;

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;
use testsieve_core::build::{
    Artifact, BuildFacts, CountsBy, Fingerprint, OUTPUT, Output, Seen, Stamp,
};
use testsieve_core::by_product::{self, Vocabulary};
use testsieve_core::{Digest, Fields, File, path};
use testsieve_image::Original;

use crate::anatomy::Build;
use crate::{artifacts, disk};
use find::Found;
use history::Written;
use ingredients::Ingredients;
use judge::{Judge, Judged, Linked};
use marks::Marks;

/// Each output is held against these. Further ELF files count by themselves.
const MOST_LINKED: usize = 16;
/// The record names so many. All are in the fingerprint.
const MOST_RECORDED: usize = 500;
const MOST_NAMED: usize = 6;
const SIGNED_WORDS: [&str; 6] = ["signed", "sig", "asc", "p7s", "enc", "encrypted"];

/// `None` for a file that does not count, such as a map.
pub type History = BTreeMap<String, Option<Written>>;

#[derive(Default)]
pub struct Taken {
    pub outputs: Vec<Output>,
    pub ids: Vec<Digest>,
    /// The same, without the image's code, which its anatomy speaks for.
    pub around_code: Vec<File>,
    pub symbol_tables: BTreeMap<String, Digest>,
    pub history: History,
}

/// Those of the found files that may be final, as far as their names and first bytes tell.
pub fn candidates<'a>(build: &Build, found: &'a Found) -> Vec<&'a str> {
    let may_be_final = |file: &&String| {
        let head = disk::head(build.ids.root(), file);
        let is_text = by_product::as_text(&head).is_some();
        let is_compiled = build.files.get(*file) == Some(&Seen::Compiler);
        // An empty file only marks a finished step.
        !(head.is_empty()
            || by_product::is_certainly_one(file)
            || (is_text && (is_compiled || by_product::is_named_like_one(file))))
    };
    found.all.par_iter().filter(may_be_final).map(String::as_str).collect()
}

pub struct Taking<'a, 'ids> {
    pub build: &'a Build<'a, 'ids>,
    pub stamps: &'a [Stamp],
    pub found: &'a Found,
    pub candidates: &'a [&'a str],
    pub earlier: &'a History,
}

/// A file that counts, before it is known what it was made from.
struct Final<'a> {
    path: &'a str,
    sha256: String,
    /// Of its name, without stamps.
    name: Digest,
    judged: Judged,
    symbol_table: Option<Digest>,
    /// Its own, if they differ between builds with one fingerprint.
    hashes: Vec<Vec<u8>>,
}

impl Taking<'_, '_> {
    /// A listed artifact whose bytes would change with a comment gets another `image`.
    pub fn take(&self, artifacts: &mut [Artifact]) -> Taken {
        let config = self.build.job.config;
        let listed: Vec<String> = artifacts.iter().map(|it| it.path.clone()).collect();
        let is_listed = |file: &str| listed.binary_search_by(|it| it.as_str().cmp(file)).is_ok();
        let files = listed.iter().map(String::as_str).filter(|it| !config.stamp_files.matches(it));
        let unlisted = self.candidates.iter().copied().filter(|file| !is_listed(file));
        let files: Vec<&str> = files.chain(unlisted).collect();
        let finals = self.finals(&files, &listed);

        let mut images = Fields::default();
        for file in finals.iter().filter(|it| it.symbol_table.is_some() || is_listed(it.path)) {
            images.text(if self.is_signed(file.path) {
                String::new()
            } else {
                file.judged.id.to_string()
            });
        }
        let ingredients = LazyCell::new(|| {
            Ingredients::of(self.build, |file| files.contains(&file) && self.is_own(file))
        });
        let linked = finals.iter().filter(|file| file.symbol_table.is_some());
        let oldest_link =
            linked.filter_map(|it| disk::modified(self.build.ids.root(), it.path)).min();
        let written = finals.iter().filter(|file| self.found.written.contains(file.path));
        let written_names: BTreeSet<Digest> = written.map(|file| file.name).collect();

        let own = self.found.all.iter().filter(|file| self.is_own(file));
        let mut taken =
            Taken { history: own.map(|it| (it.clone(), None)).collect(), ..Taken::default() };
        for file in &finals {
            let Final { path, judged, .. } = *file;
            taken.symbol_tables.extend(file.symbol_table.map(|table| (path.to_owned(), table)));
            let is_signed = self.is_signed(path);
            let artifact = artifacts.iter_mut().find(|it| it.path == path && it.image.is_some());
            if artifact.is_some() && !judged.defies_masking {
                continue;
            }
            let earlier = self.earlier.get(path).and_then(Option::as_ref);
            let is_written = self.found.written.contains(path);
            // `fw-3fa9c21.bin` gives way to the next commit's.
            if !is_written
                && earlier
                    .is_some_and(|it| it.name != file.name && written_names.contains(&it.name))
            {
                taken.history.insert(path.into(), earlier.cloned());
                continue;
            }
            let is_plain = judged.by == CountsBy::Name || file.symbol_table.is_some();
            let state = match earlier {
                _ if is_plain && !is_signed && !is_written => earlier.cloned(),
                _ if !is_written => earlier.filter(|it| it.sha256 == file.sha256).cloned(),
                _ => Some(
                    Written {
                        sha256: file.sha256.clone(),
                        name: file.name,
                        content: judged.id,
                        images: images.finish(),
                        ingredients: if is_plain && !is_signed {
                            judged.id
                        } else {
                            ingredients.digest
                        },
                        changes_without_cause: 0,
                        has_repeated: is_plain,
                    }
                    .after(earlier),
                ),
            };
            // An old file may not be what today's ingredients would give. Then only its bytes tell.
            let made_from = || {
                let made = disk::modified(self.build.ids.root(), path);
                match &state {
                    Some(state) => (state.images == images.finish()).then_some(state.ingredients),
                    None => {
                        (made >= ingredients.newest.max(oldest_link)).then(|| ingredients.digest)
                    }
                }
                .unwrap_or_else(|| Digest::of(file.sha256.as_bytes()))
            };
            let id_of = |parts: &[Digest]| {
                parts
                    .iter()
                    .copied()
                    .fold(Fields::default().digest(file.name), Fields::digest)
                    .finish()
            };
            let (by, id) = match judged.by {
                _ if is_signed || state.as_ref().is_some_and(Written::is_unrepeatable) => {
                    (CountsBy::Ingredients, id_of(&[made_from()]))
                }
                CountsBy::Ingredients => (judged.by, id_of(&[made_from(), judged.id])),
                CountsBy::Name | CountsBy::Content => (judged.by, id_of(&[judged.id])),
            };
            let beyond_code = judged.beyond_code.filter(|_| by == CountsBy::Content);
            let around = beyond_code.map_or(id, |beyond| id_of(&[made_from(), beyond]));
            if let Some(artifact) = artifact {
                (artifact.masked, artifact.image) = (artifact.masked.or(artifact.image), Some(id));
            }
            taken.around_code.push(File::new(format!("{OUTPUT}{}", file.name), around, ()));
            taken.outputs.push(Output { path: path.into(), sha256: file.sha256.clone(), by, id });
            taken.history.entry(path.into()).and_modify(|known| *known = state);
        }
        taken.ids = taken.outputs.iter().map(|output| output.id).collect();
        taken
            .outputs
            .sort_by_key(|it| (!by_product::is_named_like_an_image(&it.path), it.path.len()));
        taken.outputs.truncate(MOST_RECORDED);
        taken.outputs.sort_by(|a, b| a.path.cmp(&b.path));
        taken
    }

    fn is_own(&self, file: &str) -> bool {
        self.found.written.contains(file) || self.earlier.contains_key(file)
    }

    fn is_signed(&self, file: &str) -> bool {
        let product = self.build.job.product;
        let mut words = path::file_name(file).split(['.', '-', '_']).skip(1);
        product.signed_artifacts.matches_from_root(file)
            || (words.any(|word| SIGNED_WORDS.contains(&&*word.to_lowercase()))
                && !product.artifacts.matches_from_root(file))
    }

    fn finals<'f>(&self, files: &[&'f str], listed: &[String]) -> Vec<Final<'f>> {
        let (build, config) = (self.build, self.build.job.config);
        let read = |file: &str| std::fs::read(build.ids.root().join(file)).ok();
        let is_elf = |file: &&&str| disk::head(build.ids.root(), file).starts_with(b"\x7fELF");
        let elves = files.iter().filter(is_elf).filter(|file| !self.is_signed(file));
        let elves: Vec<_> =
            elves.take(MOST_LINKED).filter_map(|it| Some((*it, read(it)?))).collect();
        let (mut linked, mut hashes) = (Vec::new(), Vec::new());
        for (path, content) in &elves {
            let Some(original) = Original::parse(content) else { continue };
            let fingerprint = artifacts::fingerprint(config, self.stamps, content);
            let is_stamped = artifacts::is_stamped(config, self.stamps, content);
            // Only another file can hold them.
            if files.len() > 1 && (is_stamped || original.has_debug_data) {
                hashes.extend(marks::hashes_of(content));
                hashes.extend(original.build_ids.iter().map(|id| id.to_vec()));
            }
            linked.push(Linked { path, original, fingerprint, is_stamped });
        }
        let compiled = build.files.keys().filter(|it| testsieve_core::classify::is_compiled(it));
        let vocabulary = Vocabulary {
            files: build.objects.iter().chain(compiled).map(|it| path::file_name(it)).collect(),
            functions: linked.iter().take(1).flat_map(|it| it.original.functions.clone()).collect(),
        };
        let judge_by = |hashes: &[Vec<u8>]| Judge {
            config,
            stamps: self.stamps,
            linked: &linked,
            vocabulary: &vocabulary,
            marks: Marks::new(hashes),
        };

        let judge = judge_by(&hashes);
        let look_at = |&path: &&'f str| {
            let content = read(path)?;
            if judge.describes_the_build(&content) && !listed.iter().any(|it| it == path) {
                return None;
            }
            let (judged, original) = (judge.judge(path, &content), Original::parse(&content));
            let is_unsteady = original.is_none() && (judged.is_unsteady || self.is_signed(path));
            Some(Final {
                path,
                sha256: artifacts::sha256(&content),
                name: judge.masked(beside_artifacts(path, listed).as_bytes()),
                judged,
                symbol_table: original.map(|it| blake3::Hash::from_bytes(it.symbol_table).into()),
                hashes: if is_unsteady { marks::hashes_of(&content).into() } else { Vec::new() },
            })
        };
        let mut finals: Vec<Final> = files.par_iter().filter_map(look_at).collect();

        // A manifest holds the hash of a raw image, which holds a stamp.
        let known = hashes.len();
        hashes.extend(finals.iter().flat_map(|file| file.hashes.clone()));
        if hashes.len() > known {
            let judge = judge_by(&hashes);
            let open = finals.par_iter_mut().filter(|it| it.judged.by == CountsBy::Content);
            open.filter(|file| file.symbol_table.is_none()).for_each(|file| {
                let judged = read(file.path).map(|content| judge.judge(file.path, &content));
                file.judged = judged.unwrap_or(file.judged);
            });
        }
        finals
    }
}

/// Without the folders that it shares with an artifact, which may differ between workspaces.
fn beside_artifacts<'a>(file: &'a str, listed: &[String]) -> &'a str {
    let shared = |folder: &&str| listed.iter().any(|artifact| path::is_within(artifact, folder));
    let folder =
        path::ancestors(file).find(shared).filter(|it| !it.is_empty() || !disk::is_outside(file));
    folder.and_then(|folder| path::below(file, folder)).unwrap_or(path::file_name(file))
}

impl Taken {
    pub fn fingerprint(&self, listed: Fingerprint, artifacts: &[Artifact]) -> Fingerprint {
        match listed {
            Fingerprint::Image(_) => {
                Fingerprint::of_artifacts(artifacts).with_outputs(self.ids.clone())
            }
            unknown => unknown,
        }
    }

    pub fn explanations(&self) -> impl Iterator<Item = File> {
        self.outputs.iter().map(|it| File::new(format!("{OUTPUT}{}", it.path), it.id, ()))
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

/// Objects to a file that is here and is not the recorded output. A test job need not have them all.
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
