//! Reads a build's outputs, and compares each with the build's ELF files.

use std::collections::BTreeSet;

use rayon::prelude::*;
use testsieve_core::build::{CountsBy, name_without};
use testsieve_core::{Digest, classify, path};
use testsieve_image::Original;
use testsieve_system::disk;

use super::judge::{Judge, Judged, Linked};
use super::marks::{self, Marks};
use super::{Taking, is_payload};
use crate::artifacts;
use crate::by_product::Vocabulary;

/// Each output is held against these. Further ELF files count by themselves.
const MOST_LINKED: usize = 16;

/// A file that counts, before it is known what it was made from.
pub struct Final<'a> {
    pub path: &'a str,
    pub sha256: String,
    /// Without stamps, and without the folders that may differ between workspaces.
    pub steady_name: String,
    /// Of that name.
    pub name: Digest,
    pub judged: Judged,
    pub symbol_table: Option<Digest>,
    /// The file's hashes, if they differ between builds with one fingerprint.
    hashes: Vec<Vec<u8>>,
}

impl Taking<'_, '_> {
    pub(super) fn finals<'f>(&self, files: &[&'f str], listed: &BTreeSet<&str>) -> Vec<Final<'f>> {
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
            // An ELF file's hashes matter only if there is another output that could hold them.
            if files.len() > 1 && (is_stamped || original.has_debug_data) {
                hashes.extend(marks::hashes_of(content));
                hashes.extend(original.build_ids.iter().map(|id| id.to_vec()));
            }
            linked.push(Linked { path, original, fingerprint, is_stamped });
        }
        let compiled = build.files.keys().filter(|it| classify::is_compiled(it));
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

        let folders: BTreeSet<&str> = listed.iter().flat_map(|it| path::ancestors(it)).collect();
        let judge = judge_by(&hashes);
        let look_at = |&path: &&'f str| {
            let content = read(path)?;
            if !listed.contains(path)
                && !is_payload(build, path)
                && judge.describes_the_build(&content)
            {
                return None;
            }
            let (judged, original) = (judge.judge(path, &content), Original::parse(&content));
            let is_unsteady = original.is_none() && (judged.is_unsteady || self.is_signed(path));
            let steady_name = name_without(self.stamps, beside_artifacts(path, &folders));
            Some(Final {
                path,
                sha256: artifacts::sha256(&content),
                name: Digest::of(steady_name.as_bytes()),
                steady_name,
                judged,
                symbol_table: original.map(|it| blake3::Hash::from_bytes(it.symbol_table).into()),
                hashes: if is_unsteady { marks::hashes_of(&content) } else { Vec::new() },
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

/// Without those of the artifacts' `folders` that it lies in, which may differ between workspaces.
fn beside_artifacts<'a>(file: &'a str, folders: &BTreeSet<&str>) -> &'a str {
    let folder = path::ancestors(file).find(|folder| folders.contains(folder));
    let folder = folder.filter(|folder| !folder.is_empty() || !disk::is_outside(file));
    folder.and_then(|folder| path::below(file, folder)).unwrap_or(path::file_name(file))
}
