//! The files outside the repository that a build may have used. No event reports those, and no
//! compiler lists libraries, linker scripts or keys, so the build's own texts have to tell.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use testsieve_core::file_list::LINK_MARK;
use testsieve_core::{classify, path};
use testsieve_system::disk::{self, RealPath};

use crate::image_parts::Build;
use crate::{build_files, by_product, script};

/// Of these, only a link's inputs count, and only where they are named in full.
const SYSTEM_FOLDERS: &[&str] =
    &["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc", "/dev", "/proc", "/sys", "/run", "/boot"];
/// These hold other people's folders.
const CROWDED_FOLDERS: &[&str] =
    &["/home", "/opt", "/var", "/var/tmp", "/tmp", "/mnt", "/srv", "/usr/local"];

/// A larger folder is an SDK, and no file system's content.
const MOST_DATA_FILES: usize = 2000;

/// What a folder gives besides the files in it whose names stand in the build's texts.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Nothing,
    Sources,
    /// Every file, if the folder is small and holds no build file.
    Data,
}

/// The outside files that `texts` name, directly or by a folder such as an SDK. `texts` are the
/// build's makefiles, scripts and maps.
pub fn named_by(build: &Build, texts: &[(&str, String)], wanted: Wanted) -> BTreeSet<String> {
    let root = build.ids.root();
    let mut search = Search { build, wanted, known: Known::default() };
    let words = build.command.iter().map(|word| word.to_string_lossy());
    search.read("", &words.collect::<Vec<_>>().join(" "));
    texts.iter().for_each(|(file, text)| search.read(file, text));
    let links = build.ids.tree_listing.files.iter().filter(|file| file.id.ends_with(LINK_MARK));
    let on_top = disk::read_folder(root, "", &|_| true).unwrap_or_default().files;
    let on_top = on_top.iter().filter(|it| !build.ids.is_tracked(it) && root.join(it).is_symlink());
    links.map(|link| &link.path).chain(on_top).for_each(|link| search.take(&root.join(link)));
    // The sibling that holds a header holds its library too.
    let headers = build.files.keys().filter(|file| disk::is_outside(file));
    let siblings =
        headers.filter_map(|it| Path::new(it).ancestors().find(|it| it.parent() == root.parent()));
    BTreeSet::from_iter(siblings).into_iter().for_each(|sibling| search.take(sibling));

    let mut files = BTreeSet::new();
    loop {
        let new: Vec<String> =
            search.named().into_iter().filter(|it| files.insert(it.clone())).collect();
        let steering = new.iter().map(String::as_str).filter(|it| is_steering(it));
        let texts = build_files::texts(root, steering);
        if texts.is_empty() {
            return files;
        }
        for (file, text) in &texts {
            search.read(file, &script::without_comments(file, text));
            // A script imports the modules beside it.
            if !classify::is_build_file(file) && !classify::is_for_linker(file) {
                search.take(Path::new(path::parent(file)));
            }
        }
    }
}

fn is_steering(file: &str) -> bool {
    classify::is_build_file(file) || classify::is_for_linker(file) || script::is_script(file, "")
}

fn is_linked(file: &str) -> bool {
    build_files::is_library(file) || build_files::is_object(file) || classify::is_for_linker(file)
}

#[derive(Default)]
struct Known {
    /// In lower case, and also cut at `_`.
    words: HashSet<String>,
    file_names: HashSet<String>,
    places: HashSet<PathBuf>,
    /// The files that are named by their full path.
    named: Vec<String>,
    /// The files in the named folders.
    nearby: Vec<String>,
    folders: Vec<PathBuf>,
    names_the_parent: bool,
}

struct Search<'a, 'ids> {
    build: &'a Build<'a, 'ids>,
    wanted: Wanted,
    known: Known,
}

impl Search<'_, '_> {
    fn read(&mut self, file: &str, text: &str) {
        let (root, cwd) = (self.build.ids.root(), self.build.job.cwd);
        let mut values = Vec::new();
        for word in script::words(text).collect::<HashSet<_>>() {
            // `-lhal` names libhal.a.
            let parts = word
                .split('_')
                .chain([word])
                .flat_map(|it| [it, it.strip_prefix('l').unwrap_or(it)]);
            self.known.words.extend(parts.map(str::to_lowercase));
            values.extend(crate::recipe::value_of(word));
        }
        let home = std::env::home_dir().map(|home| disk::text_of(&home)).unwrap_or_default();
        let text = ["$(HOME)/", "${HOME}/", "$HOME/", "$ENV{HOME}/", "~/"]
            .iter()
            .fold(text.to_owned(), |text, name| text.replace(name, &format!("{home}/")));
        // What follows a variable is no absolute path, but `$(CURDIR)/../sdk` leads outside.
        let text = text.replace(")/", ") ./").replace("}/", "} ./").replace("$PWD/", "./");
        let text = format!("{text} {}", values.join(" "));
        let text = if cfg!(windows) { text.replace('\\', "/") } else { text };
        for written in script::paths_on_drives(&text).filter(|_| cfg!(windows)) {
            self.take(written.as_ref());
        }
        let folder = root.join(path::parent(file));
        for written in script::paths(&text).collect::<HashSet<_>>() {
            let is_option = written.starts_with('-');
            let written = if is_option { written.get(2..).unwrap_or_default() } else { written };
            self.known.file_names.insert(path::file_name(written).into());
            if written.starts_with('/') || written.split('/').any(|part| part == "..") {
                [&folder, cwd, root].iter().for_each(|base| self.take(&base.join(written)));
            }
        }
    }

    fn take(&mut self, place: &Path) {
        let root = self.build.ids.root();
        if !self.known.places.insert(place.into()) {
            return;
        }
        let Ok(place) = place.real() else { return };
        let name = disk::text_of(&place);
        self.known.names_the_parent |= root.parent() == Some(&place);
        let is_watched = self.build.tops.iter().any(|top| place.starts_with(root.join(top)));
        let is_system = SYSTEM_FOLDERS.iter().any(|it| place.starts_with(it))
            && !place.starts_with("/usr/local");
        let is_crowded = || {
            root.starts_with(&place)
                || CROWDED_FOLDERS.contains(&&*name)
                || [std::env::home_dir(), Some(std::env::temp_dir())].contains(&Some(place.clone()))
        };
        if is_watched {
            return;
        }
        if place.is_file() {
            self.known.named.extend((!is_system || is_linked(&name)).then_some(name));
        } else if !is_system && !is_crowded() {
            // The text may name the folder only to reach its makefile.
            let own = ["Makefile", "CMakeLists.txt"].map(|file| path::joined(&name, file));
            self.known.named.extend(own.into_iter().filter(|file| Path::new(file).is_file()));
            if !self.known.folders.iter().any(|folder| place.starts_with(folder)) {
                self.known.nearby.extend(disk::walk(root, &name, &|_| true).files);
                self.known.folders.push(place);
            }
            let inside = || self.known.nearby.iter().filter(|file| path::is_within(file, &name));
            if self.wanted == Wanted::Data
                && inside().nth(MOST_DATA_FILES).is_none()
                && !inside().any(|file| classify::is_build_file(file))
            {
                self.known.named.extend(inside().cloned());
            }
        }
    }

    fn named(&mut self) -> Vec<String> {
        let root = self.build.ids.root();
        // As in `TOP = ..` and `$(TOP)/sdk`.
        let parent = root.parent().filter(|_| self.known.names_the_parent);
        let siblings =
            parent.and_then(|it| disk::read_folder(root, &disk::text_of(it), &|_| false));
        for sibling in siblings.unwrap_or_default().folders {
            if self.known.words.contains(&path::file_name(&sibling).to_lowercase()) {
                self.take(Path::new(&sibling));
            }
        }
        let known = &self.known;
        let is_named = |file: &&String| {
            let (name, stem) = (path::file_name(file), path::stem(file).to_lowercase());
            // A name may be put together from variables, as in `$(CHIP)_flash.ld`.
            let stem =
                stem.strip_prefix("lib").filter(|_| build_files::is_library(file)).unwrap_or(&stem);
            let is_spelled = || stem.split(['_', '-', '+']).all(|part| known.words.contains(part));
            match name {
                "Makefile" | "CMakeLists.txt" | "Kconfig" => false,
                _ if classify::is_source(file) => self.wanted == Wanted::Sources,
                _ if is_linked(file) || is_steering(file) => is_spelled(),
                _ => known.file_names.contains(name) && !name.starts_with('.'),
            }
        };
        // A copy that the build puts there is no input, nor an empty file that marks a step.
        let is_input = |file: &&String| {
            let is_own = Path::new(file).metadata().is_ok_and(|file| {
                file.len() == 0 || (self.build.was_building_at)(disk::changed_at(&file))
            });
            is_linked(file)
                || !(is_own || by_product::is_certainly_one(file) || by_product::is_log(file))
        };
        known.nearby.iter().filter(is_named).chain(&known.named).filter(is_input).cloned().collect()
    }
}
