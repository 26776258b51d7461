//! Which untracked files are a product's own. File times tell what a build wrote, in any folder.

use std::collections::BTreeSet;
use std::time::SystemTime;

use foldhash::HashMap;
use rayon::prelude::*;
use testsieve_config::Product;
use testsieve_core::path;
use testsieve_system::disk::{self, RealPath};

use crate::ids::Ids;
use crate::{Job, build_files, by_product, script};

/// In the folders of caches, Python environments, fetched repositories and Robot's results.
const FOREIGN_MARKS: [&str; 4] = ["CACHEDIR.TAG", "pyvenv.cfg", ".git", "output.xml"];
/// Beside `.fingerprint`, under names that change with the checkout's path.
const CARGO_FOLDERS: [&str; 3] = ["build", "deps", "incremental"];

#[derive(Default)]
pub struct Found {
    /// By this build.
    pub written: BTreeSet<String>,
    /// `written`, plus what earlier builds wrote, and what an unwatched build may have written.
    pub all: BTreeSet<String>,
}

pub struct Search<'a, 'ids> {
    pub job: &'a Job<'a>,
    pub ids: &'a Ids<'ids>,
    pub tops: &'a [String],
    pub started: Option<SystemTime>,
    /// Every build since a clean one was seen.
    pub saw_all: bool,
    /// Whether the build's makefiles or scripts hold this file name.
    pub is_named: &'a (dyn Fn(&str) -> bool + Sync),
}

impl Search<'_, '_> {
    pub fn find(&self, was_written: impl Fn(&str) -> bool + Sync) -> Found {
        let (ids, config) = (self.ids, self.job.config);
        let own = Place::of(self.job.name, self.job.product, ids);
        let others = config.products.iter().filter(|(name, _)| *name != self.job.name);
        let others: Vec<Place> = others.map(|(name, it)| Place::of(name, it, ids)).collect();
        let instrumented = config.products.values().flat_map(|it| &it.coverage);
        let instrumented =
            instrumented.flat_map(|it| it.variables.values()).map(|it| path::tidy(&it.0));
        let instrumented: Vec<String> =
            instrumented.filter(|it| !own.has_below(path::parent(it))).collect();

        let wanted = |name: &str| !build_files::is_object(name) && !build_files::is_depfile(name);
        let files = ids.untracked_named(self.tops, wanted);
        let is_written = |file: &String| {
            let is_ours = |metadata: &std::fs::Metadata| {
                self.started.is_some_and(|started| disk::changed_at(metadata) >= started)
            };
            let metadata = ids.root().join(file).metadata().ok().filter(|it| it.is_file())?;
            Some(is_ours(&metadata) && !disk::is_own_output(&metadata)).filter(|is_written| {
                *is_written || was_written(file) || self.may_be_left(&own, file)
            })
        };
        let files: Vec<_> = files.par_iter().filter_map(|it| Some((it, is_written(it)?))).collect();

        let mut foreign = HashMap::default();
        let mut found = Found::default();
        for (file, is_written) in files {
            let is_image = by_product::is_named_like_an_image(file);
            let is_fetched_image = is_image && (is_written || was_written(file));
            let mut folders = path::ancestors(file)
                .take_while(|it| !own.has_below(it) && !self.tops.iter().any(|top| top == it));
            let is_left_out = folders.any(|folder| {
                (!is_image && path::file_name(folder).starts_with('.'))
                    || *foreign
                        .entry((folder, is_fetched_image))
                        .or_insert_with(|| self.is_foreign(folder, is_fetched_image))
            }) || config.stamp_files.matches(file)
                || config.tests.volatile.matches(file)
                || instrumented.iter().any(|instrumented_build| {
                    path::is_within(file, path::parent(instrumented_build))
                })
                || others.iter().any(|other| {
                    other.has_rather_than(&own, file, is_written || was_written(file))
                });
            if !is_left_out || own.product.is_image(file) {
                found.written.extend(is_written.then(|| file.clone()));
                found.all.insert(file.clone());
            }
        }
        found
    }

    fn is_foreign(&self, folder: &str, takes_repositories: bool) -> bool {
        let has = |folder: &str, name: &str| self.ids.root().join(folder).join(name).exists();
        let mut marks = FOREIGN_MARKS.iter().filter(|mark| !takes_repositories || **mark != ".git");
        (self.is_for_builds(folder) && marks.any(|mark| has(folder, mark)))
            || (CARGO_FOLDERS.contains(&path::file_name(folder))
                && has(path::parent(folder), ".fingerprint"))
    }

    fn is_for_builds(&self, folder: &str) -> bool {
        self.ids.tracked_below(folder).all(|file| path::file_name(file).starts_with(".git"))
    }

    /// Whether an unseen build may have left the file: anything in the artifacts' build folder, or
    /// an image anywhere. Even a watched build makes no event for a file that is up to date.
    fn may_be_left(&self, own: &Place, file: &str) -> bool {
        let tests = self.job.config.test_root();
        let shared = path::ancestors(file).find(|folder| own.has_below(folder));
        // Among the sources, a text is more likely somebody's notes.
        let is_binary = || by_product::as_text(&disk::head(self.ids.root(), file)).is_none();
        let is_near = shared.is_some_and(|folder| {
            self.is_for_builds(folder) || (folder == path::parent(file) && is_binary())
        });
        let is_image = by_product::is_named_like_an_image(file)
            && !own.artifacts.is_empty()
            && (tests.is_empty() || !path::is_within(file, tests));
        let is_likely = || (is_near && is_image) || (self.is_named)(path::file_name(file));
        (is_near || is_image)
            && (!self.saw_all || is_likely())
            && !(self.job.was_written_by_tests)(self.ids.root(), &self.ids.root().join(file))
    }
}

/// Where a product's artifacts are, or would be.
struct Place<'a> {
    name: &'a str,
    product: &'a Product,
    artifacts: Vec<String>,
}

impl<'a> Place<'a> {
    fn of(name: &'a str, product: &'a Product, ids: &Ids) -> Self {
        let patterns = product.artifacts.iter().chain(product.signed_artifacts.iter());
        let artifacts = patterns.map(|pattern| match pattern.fixed_part() {
            (file, true) if !ids.root().join(file).is_dir() => file.to_owned(),
            (folder, _) => path::joined(folder, "*"),
        });
        let real = |file: String| {
            let folder = ids.root().join(path::parent(&file)).real().ok();
            let folder = folder.map(|folder| disk::name_of(ids.root(), &folder));
            folder.map_or(file.clone(), |folder| path::joined(&folder, path::file_name(&file)))
        };
        Self { name, product, artifacts: artifacts.map(real).collect() }
    }

    fn has_below(&self, folder: &str) -> bool {
        self.artifacts.iter().any(|artifact| path::is_within(artifact, folder))
    }

    fn is_named_by(&self, name: &str) -> bool {
        let words = |text: &str| format!("-{}-", Vec::from_iter(script::words(text)).join("-"));
        words(name).replace('_', "-").contains(&words(self.name).replace('_', "-"))
    }

    /// Whether the file belongs to this product rather than to `own`. One command may build several
    /// products, and builds may run side by side. In doubt a file counts for both.
    fn has_rather_than(&self, own: &Self, file: &str, has_own_written: bool) -> bool {
        let is_namesake = |artifact: &str| {
            own.artifacts.iter().any(|it| path::file_name(it) == path::file_name(artifact))
        };
        let is_its_folder = |folder: &str| {
            let is_named = self.is_named_by(path::file_name(folder));
            (is_named && (self.artifacts.is_empty() || self.has_below(folder)))
                || self.artifacts.iter().any(|it| path::parent(it) == folder && is_namesake(it))
        };
        // As `out/b-fs.img` is beside `out/b.elf`.
        let likeness = |place: &Self| {
            let beside = place.artifacts.iter().filter(|it| path::parent(it) == path::parent(file));
            let rests = beside.filter_map(|it| path::file_name(file).strip_prefix(path::stem(it)));
            let rests = rests.filter(|rest| !rest.starts_with(char::is_alphanumeric));
            rests.map(|rest| std::cmp::Reverse(rest.len())).max()
        };
        let is_named_after_own = own.is_named_by(path::file_name(file));
        let is_made_by_own_alone = has_own_written && self.product.build != own.product.build;
        self.artifacts.iter().any(|artifact| artifact == file)
            || self.product.is_image(file)
            || (likeness(self) > likeness(own) && !is_named_after_own && !is_made_by_own_alone)
            || path::ancestors(file).take_while(|it| !own.has_below(it)).any(is_its_folder)
    }
}
