//! What an output may have been made from, apart from compiled code, which the images speak for.

use std::time::SystemTime;

use bstr::ByteSlice;
use foldhash::HashSet;
use rayon::prelude::*;
use testsieve_config::Classifier;
use testsieve_core::build::{Seen, Stamp};
use testsieve_core::{Digest, Fields, File, FileList, classify, path};
use testsieve_system::disk;

use crate::image_parts::Build;
use crate::outside::{self, Wanted};
use crate::{build_files, by_product, c_text, recipe, script};

const MOST_SETTINGS_BYTES: usize = 256 << 10;

pub struct Ingredients {
    pub digest: Digest,
    pub newest: Option<SystemTime>,
}

impl Ingredients {
    /// `is_output` tells the build's own files, which count by themselves.
    pub fn of(build: &Build, stamps: &[Stamp], is_output: impl Fn(&str) -> bool) -> Self {
        let (job, ids, config) = (build.job, build.ids, build.job.config);
        let (classifier, tests) = (Classifier::new(config), config.test_root());
        let unseen = build.unseen().filter(|file| {
            (tests.is_empty() || !path::is_within(file, tests))
                && classifier
                    .other_file(file, path::has_extension(file, &["robot", "resource"]))
                    .is_some()
        });
        let used = build.files.keys().map(String::as_str).filter(|file| {
            !disk::is_outside(file) && (ids.is_tracked(file) || !build_files::is_intermediate(file))
        });
        let mut files: Vec<&str> = used.chain(unseen).collect();
        files.retain(|file| {
            !(config.stamp_files.matches(file)
                || is_output(file)
                || job.product.artifacts.matches_from_root(file))
        });
        files.sort_unstable();
        files.dedup();
        let is_code = |file: &str| {
            let is_listed = build.files.get(file) == Some(&Seen::Compiler);
            classify::is_source(file) || (is_listed && !classify::is_build_file(file))
        };
        let (code, others): (Vec<&str>, Vec<&str>) = files.into_iter().partition(|it| is_code(it));

        let texts = build_files::texts(ids.root(), others.iter().copied());
        let steering = texts.iter().filter(|(file, text)| steers(file, text));
        let steering: Vec<(&str, String)> =
            steering.map(|(file, text)| (*file, script::without_comments(file, text))).collect();
        let mut fields = Fields::default();
        let mut counted = others.clone();
        let unstamped = |text: &str| {
            let text = ids.masked(text.into()).replace([0], "/");
            testsieve_image::unstamped(&text, &[], stamps).into_owned()
        };
        let text_of = |texts: &[(&str, String)], file: &str| {
            Some(unstamped(&texts[texts.binary_search_by_key(&file, |it| it.0).ok()?].1))
        };
        for file in others {
            let generated = || text_of(&texts, file).filter(|_| !ids.is_tracked(file));
            match text_of(&steering, file).or_else(generated) {
                Some(text) => fields.text(file).text(text),
                None => fields.text(file).text(ids.following_links(file).unwrap_or_default()),
            };
        }
        // A script may take a version from a source, in a macro that no code uses.
        let names_in = |is_wanted: &dyn Fn(&str) -> bool| -> HashSet<&str> {
            let texts = steering.iter().filter(|(file, _)| is_wanted(file));
            texts.flat_map(|(_, text)| script::paths(text)).map(path::file_name).collect()
        };
        let (named, by_scripts) =
            (names_in(&|_| true), names_in(&|it| !classify::is_build_file(it)));
        for file in code.into_iter().filter(|it| ids.is_tracked(it) && classify::is_source(it)) {
            let is_data = !build.steps.is_empty() && build.files.get(file) == Some(&Seen::Opened);
            let is_read = match classify::is_compiled(file) {
                true => by_scripts.contains(path::file_name(file)),
                false => is_data || named.contains(path::file_name(file)),
            };
            if is_read {
                let content = std::fs::read(ids.root().join(file)).unwrap_or_default();
                fields.text(file).text(c_text::without_comments(&content).unwrap_or(content));
                counted.push(file);
            }
        }

        // A script may also take a version from a git tag.
        if ["describe", "tag"].iter().any(|it| named.contains(it)) && named.contains("git") {
            job.repo.nearest_tags().iter().for_each(|tag| _ = fields.text(tag));
        }

        // A file of settings may name a key.
        let settings = texts
            .iter()
            .filter(|(file, text)| !steers(file, text) && text.len() <= MOST_SETTINGS_BYTES);
        let naming: Vec<_> = steering.iter().chain(settings).cloned().collect();
        let outside = outside::named_by(build, &naming, Wanted::Data);
        let outside: Vec<&str> = outside.iter().map(String::as_str).collect();
        let naming: Vec<&str> = steering.iter().map(|(file, _)| *file).collect();
        let mut parts = vec![recipe::command(job, ids, build.command)];
        parts.extend(recipe::variables(ids, &naming, build.command));
        parts.extend(recipe::outside_files(ids, &outside));
        parts.extend(programs(&named));
        let times = counted.iter().chain(&outside).filter_map(|it| disk::modified(ids.root(), it));
        Self { digest: fields.digest(FileList::from(parts).digest()).finish(), newest: times.max() }
    }
}

/// The programs on `PATH` that have one of these names. A packer's or a signer's version may show
/// in its output.
fn programs(names: &HashSet<&str>) -> Vec<File> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let folders = std::env::split_paths(&search_path).filter(|folder| folder.is_absolute());
    let mut files = Vec::from_iter(folders.flat_map(std::fs::read_dir).flatten().flatten());
    let mut found = HashSet::default();
    files.retain(|file| {
        let name = file.file_name().to_string_lossy().into_owned();
        names.contains(&*name) && name != "testsieve" && found.insert(name)
    });
    let identified = files.par_iter().map(|file| {
        let content = std::fs::read(file.path()).unwrap_or_default();
        // A script's first line may name a Python in this workspace.
        let start = content.find_byte(b'\n').filter(|_| content.starts_with(b"#!"));
        let id = Digest::of(&content[start.unwrap_or(0)..]);
        File::new(format!("program {}", file.file_name().display()), id, ())
    });
    identified.collect()
}

pub fn steers(file: &str, text: &str) -> bool {
    (classify::is_build_file(file) || script::is_script(file, text)) && !by_product::is_log(file)
}
