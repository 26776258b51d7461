//! What an output may have been made from, apart from compiled code, which the images speak for.

use std::time::SystemTime;

use foldhash::HashSet;
use testsieve_core::build::Seen;
use testsieve_core::classify::{self, Classifier};
use testsieve_core::{Digest, Fields, FileList, by_product, c_text, path, script};

use crate::anatomy::Build;
use crate::{disk, outside, recipe};

pub struct Ingredients {
    pub digest: Digest,
    pub newest: Option<SystemTime>,
}

impl Ingredients {
    /// `is_output` tells the build's own files, which count by themselves.
    pub fn of(build: &Build, is_output: impl Fn(&str) -> bool) -> Self {
        let (job, ids, config) = (build.job, build.ids, build.job.config);
        let (classifier, tests) = (Classifier::new(config), config.test_root());
        let unseen = build.unseen().filter(|file| {
            (tests.is_empty() || !path::is_within(file, tests))
                && classifier
                    .leftover(file, path::has_extension(file, &["robot", "resource"]))
                    .is_some()
        });
        let used = build.files.keys().map(String::as_str).filter(|file| {
            !disk::is_outside(file) && (ids.is_tracked(file) || !disk::is_intermediate(file))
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

        let texts = disk::texts(ids.root(), others.iter().copied());
        let steering = texts.iter().filter(|(file, text)| steers(file, text));
        let steering: Vec<(&str, String)> =
            steering.map(|(file, text)| (*file, script::without_comments(file, text))).collect();
        let mut fields = Fields::default();
        let mut counted = others.clone();
        for file in others {
            match steering.binary_search_by_key(&file, |it| it.0) {
                Ok(at) => fields.text(file).text(ids.masked(steering[at].1.clone().into())),
                Err(_) => fields.text(file).text(ids.following_links(file).unwrap_or_default()),
            };
        }
        // A script may take a version from a header, in a macro that no code uses.
        let named = steering.iter().flat_map(|(_, text)| script::paths(text));
        let named: HashSet<&str> = named.map(path::file_name).collect();
        for file in code.into_iter().filter(|it| ids.is_tracked(it) && !classify::is_compiled(it)) {
            let is_data = !build.steps.is_empty() && build.files.get(file) == Some(&Seen::Opened);
            if classify::is_source(file) && (is_data || named.contains(path::file_name(file))) {
                let content = std::fs::read(ids.root().join(file)).unwrap_or_default();
                fields.text(file).text(c_text::without_comments(&content).unwrap_or(content));
                counted.push(file);
            }
        }

        let outside = outside::named_by(build, &steering, false);
        let outside: Vec<&str> = outside.iter().map(String::as_str).collect();
        let naming: Vec<&str> = steering.iter().map(|(file, _)| *file).collect();
        let mut parts = vec![recipe::command(job, ids, build.command)];
        parts.extend(recipe::variables(ids, &naming, build.command));
        parts.extend(recipe::outside_files(ids, &outside));
        let times = counted.iter().chain(&outside).filter_map(|it| disk::modified(ids.root(), it));
        Self { digest: fields.digest(FileList::from(parts).digest()).finish(), newest: times.max() }
    }
}

fn steers(file: &str, text: &str) -> bool {
    (classify::is_build_file(file) || script::is_script(file, text)) && !by_product::is_log(file)
}
