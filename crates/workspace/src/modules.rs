//! The rest of a west or repo workspace, which a scratch checkout needs around it to build.
//!
//! Modules are copied, since links would lead back: Zephyr finds the workspace from its own folder,
//! and would take the user's checkout for the application.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::Result;
use testsieve_core::path;
use testsieve_git::{Index, Repo};
use testsieve_system::disk::{self, RealPath};

use crate::Workspace;
use crate::mirror::{self, Mirror};

const MARKERS: [&str; 2] = [".west", ".repo"];
/// Zephyr's modules lie as deep as `modules/lib/gui/lvgl`.
const MOST_DEPTH: usize = 6;
/// A larger folder that holds no module is an SDK or the like, and is linked.
const MOST_COPIED_BYTES: u64 = 64 << 20;
const BUILD_FOLDERS: &[&str] = &["build", "out", "twister"];

/// Paths start at `top`. Outside a workspace there are none.
#[derive(Debug, Default, Clone)]
pub struct Modules {
    top: PathBuf,
    /// Where the repository itself lies. Empty if the modules lie inside it.
    place: PathBuf,
    copied: Vec<PathBuf>,
    linked: Vec<PathBuf>,
    /// The path of west's manifest, from the root of the repository.
    manifest: Option<String>,
}

impl Modules {
    pub fn of(workspace: &Workspace) -> Result<Self> {
        let products = workspace.config.products.values();
        let patterns = products.flat_map(|it| it.artifacts.iter().chain(it.depfiles.iter()));
        Self::around(workspace.repo()?, &Vec::from_iter(patterns.map(|it| it.fixed_part().0)))
    }

    /// Builds write to `outputs`, which are left out.
    pub fn around(repo: &Repo, outputs: &[&str]) -> Result<Self> {
        let root = repo.root();
        let is_top = |folder: &&Path| MARKERS.iter().any(|it| folder.join(it).is_dir());
        let Some(top) = root.ancestors().find(is_top) else { return Ok(Self::default()) };
        let nearest_real = |file: PathBuf| file.ancestors().find_map(|it| it.real().ok());
        let search = Search {
            top,
            root,
            index: repo.index()?,
            outputs: outputs.iter().filter_map(|it| nearest_real(root.join(it))).collect(),
        };
        let mut found = Found::default();
        search.folder(top, 0, &mut found);

        let config = fs::read_to_string(top.join(".west/config")).unwrap_or_default();
        let setting = |key: &str| {
            let mut settings = config.lines().filter_map(|line| line.split_once('='));
            settings.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim())
        };
        let manifest = (setting("path").map(|folder| top.join(path::tidy(folder))))
            .map(|folder| folder.join(setting("file").unwrap_or("west.yml")));
        // West marks the repositories that it has checked out. A home folder may hold many others.
        let is_managed = |module: &Path| {
            let repo = Repo::open_isolated(&top.join(module));
            repo.is_ok_and(|repo| repo.commit("refs/heads/manifest-rev").is_ok())
        };
        let holds_manifest =
            |module: &Path| manifest.as_ref().is_some_and(|it| it.starts_with(top.join(module)));
        let Found { mut repositories, mut copied, mut linked } = found;
        if repositories.iter().any(|module| is_managed(module)) {
            linked.extend(repositories.extract_if(.., |it| !is_managed(it) && !holds_manifest(it)));
        }
        copied.append(&mut repositories);
        Ok(Self {
            top: top.into(),
            place: root.strip_prefix(top)?.into(),
            copied,
            linked,
            manifest: manifest.filter(|it| it.starts_with(root)).map(|it| disk::name_of(root, &it)),
        })
    }

    /// Whether the file says which revisions of the modules belong to a commit.
    pub fn are_pinned_by(&self, file: &str) -> bool {
        self.manifest.as_ref().is_some_and(|manifest| {
            let imported = path::joined(path::parent(manifest), "submanifests");
            file == manifest || path::is_within(file, &imported)
        })
    }

    /// Whether a file below the repository's root belongs to a module.
    pub fn hold(&self, file: &str) -> bool {
        self.inside().any(|module| Path::new(file).starts_with(module))
    }

    /// The commit of each module.
    pub fn revisions(&self) -> Vec<String> {
        let revision = |module: &PathBuf| {
            let head = Repo::open_isolated(&self.top.join(module)).ok()?.head().ok()??;
            Some(format!("{} {head}", module.display()))
        };
        let place = (!self.copied.is_empty()).then(|| self.place.display().to_string());
        place.into_iter().chain(self.copied.iter().filter_map(revision)).collect()
    }

    /// Where the repository lies in a copy of the workspace.
    pub(crate) fn root_in(&self, copy: &Path) -> PathBuf {
        copy.components().chain(self.place.components()).collect()
    }

    /// The modules inside the repository, as paths from its root.
    pub(crate) fn inside(&self) -> impl Iterator<Item = &Path> {
        self.copied.iter().chain(&self.linked).filter_map(|it| it.strip_prefix(&self.place).ok())
    }

    /// Makes `copy` equal to the workspace, except for the repository and what builds have left.
    pub(crate) fn renew_in(&self, copy: &Path) -> io::Result<()> {
        let mirror = Mirror { original: &self.top, copy };
        // The copy may lie in a folder that others can read, while the workspace does not.
        #[cfg(unix)]
        if !self.copied.is_empty() {
            fs::set_permissions(copy, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        }
        self.remove_others(copy, Path::new(""))?;
        self.copied.iter().try_for_each(|name| mirror.renew(name))?;
        self.linked.iter().try_for_each(|name| mirror.link(name))
    }

    fn remove_others(&self, copy: &Path, name: &Path) -> io::Result<()> {
        let kept = || self.copied.iter().chain(&self.linked).chain([&self.place]);
        if kept().any(|it| it == name) {
            Ok(())
        } else if kept().any(|it| it.starts_with(name)) {
            let children = mirror::names_in(&copy.join(name))?;
            children.iter().try_for_each(|child| self.remove_others(copy, &name.join(child)))
        } else {
            mirror::remove(&copy.join(name))
        }
    }

    /// Moves the modules beside the repository from one copy to another, to save copying them.
    pub(crate) fn move_between(&self, from: &Path, to: &Path) -> io::Result<()> {
        for name in self.copied.iter().filter(|name| !name.starts_with(&self.place)) {
            to.join(name).parent().map(fs::create_dir_all).transpose()?;
            fs::rename(from.join(name), to.join(name))?;
        }
        Ok(())
    }

    /// The variables that lead into the workspace, such as `ZEPHYR_BASE`, led into `copy` instead.
    pub(crate) fn variables_for(&self, copy: &Path) -> Vec<(OsString, OsString)> {
        let redirect = |path: &PathBuf| {
            let name = path.strip_prefix(&self.top).ok().filter(|_| path.is_absolute())?;
            let mut real = self.copied.iter().chain([&self.place]);
            let is_copied = real.any(|it| name.starts_with(it) || it.starts_with(name))
                && !self.linked.iter().any(|it| name.starts_with(it));
            let copied = copy.components().chain(name.components()).collect::<PathBuf>();
            (is_copied && copied.exists()).then_some(copied)
        };
        let redirected = |(name, value): (OsString, OsString)| {
            let paths = Vec::from_iter(env::split_paths(&value));
            let new = Vec::from_iter(paths.iter().map(|it| redirect(it).unwrap_or(it.clone())));
            (new != paths).then_some((name, env::join_paths(new).ok()?))
        };
        let variables = env::vars_os().filter(|(name, _)| name != "HOME" && name != "PWD");
        variables.filter(|_| !self.copied.is_empty()).filter_map(redirected).collect()
    }
}

#[derive(Default)]
struct Found {
    repositories: Vec<PathBuf>,
    copied: Vec<PathBuf>,
    linked: Vec<PathBuf>,
}

struct Search<'a> {
    top: &'a Path,
    root: &'a Path,
    index: Index,
    /// Where the products' builds write.
    outputs: Vec<PathBuf>,
}

impl Search<'_> {
    fn folder(&self, folder: &Path, depth: usize, found: &mut Found) {
        for child in mirror::names_in(folder).unwrap_or_default() {
            self.entry(&folder.join(child), depth + 1, found);
        }
    }

    fn entry(&self, entry: &Path, depth: usize, found: &mut Found) {
        let name = entry.strip_prefix(self.top).unwrap_or(entry).to_owned();
        let own_name = entry.file_name().unwrap_or_default().to_string_lossy();
        let is_inside = entry.starts_with(self.root);
        let is_folder = entry.symlink_metadata().is_ok_and(|it| it.is_dir());
        let has = |child: &str| is_folder && entry.join(child).exists();
        if self.root.starts_with(entry) {
            self.folder(entry, depth, found);
        } else if MARKERS.contains(&&*own_name) || (own_name == ".git" && !is_inside) {
            found.copied.push(name);
        } else if own_name.starts_with('.') || has("pyvenv.cfg") {
            found.linked.extend((!is_inside).then_some(name));
        } else if has(".git") {
            let is_submodule = self.index.id(&disk::name_of(self.root, entry)).is_some();
            found.repositories.extend((!is_submodule).then_some(name));
        } else if !has("CMakeCache.txt") {
            let mut below = Found::default();
            if is_folder && depth < MOST_DEPTH {
                self.folder(entry, depth, &mut below);
            }
            if !below.repositories.is_empty() {
                found.repositories.append(&mut below.repositories);
                found.copied.append(&mut below.copied);
                found.linked.append(&mut below.linked);
            } else if !is_inside && !self.is_output(entry, &own_name) {
                if is_small(entry, &mut 0) { &mut found.copied } else { &mut found.linked }
                    .push(name);
            }
        }
    }

    fn is_output(&self, entry: &Path, name: &str) -> bool {
        let first_word = name.split(['-', '_']).next().unwrap_or(name);
        (BUILD_FOLDERS.contains(&first_word) && entry.is_dir() && !is_source_folder(entry))
            || self.outputs.iter().any(|output| output.starts_with(entry))
    }
}

/// Some workspaces keep their makefiles in `build`.
fn is_source_folder(folder: &Path) -> bool {
    let names = mirror::names_in(folder).unwrap_or_default();
    names.iter().any(|name| path::has_extension(&name.to_string_lossy(), &["mk", "sh", "py"]))
}

fn is_small(entry: &Path, bytes: &mut u64) -> bool {
    /// What an entry costs beside its content.
    const BLOCK: u64 = 4096;
    let Ok(metadata) = entry.symlink_metadata() else { return false };
    *bytes += metadata.len().max(BLOCK);
    let children = || mirror::names_in(entry).ok();
    *bytes <= MOST_COPIED_BYTES
        && (!metadata.is_dir()
            || children()
                .is_some_and(|it| it.iter().all(|name| is_small(&entry.join(name), bytes))))
}
