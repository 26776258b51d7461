//! Zephyr's applications, for the boards that the repository defines or has built.

use std::collections::BTreeSet;

use testsieve_config::metafile::formats;
use testsieve_config::metafile::tree::Node;
use testsieve_core::path;

use super::cmake_cache::Cache;
use super::{Definition, Findings, shell_word};
use crate::regex;

pub struct Zephyr<'a> {
    found: &'a Findings<'a>,
    applications: Vec<&'a str>,
    /// As `west build -b` takes them, each with the folder that holds its `boards`.
    boards: BTreeSet<(String, &'a str)>,
    /// Zephyr is the project's main build, and not just one of its ports.
    is_main: bool,
}

impl<'a> Zephyr<'a> {
    pub fn find(found: &'a Findings<'a>) -> Self {
        let finds_zephyr = regex(r"(?mi)^\s*find_package\s*\(\s*Zephyr\b|app/boilerplate\.cmake");
        let mut applications = found.cmake_projects(|folder, lists| {
            finds_zephyr.is_match(lists) || found.has(&path::joined(folder, "prj.conf"))
        });
        let boards = found.files.iter().filter(|file| !super::is_example(file)).flat_map(|file| {
            let above = path::ancestors(file).find(|folder| path::file_name(folder) == "boards");
            let targets = above.map(|_| targets(found, file)).unwrap_or_default();
            targets.into_iter().zip(std::iter::repeat(path::parent(above.unwrap_or_default())))
        });
        let mut boards: BTreeSet<_> = boards.collect();
        let is_main = applications == [""]
            || !found.builds_at_root()
            || found.has("west.yml")
            || boards.iter().any(|(_, root)| root.is_empty());
        if applications.is_empty() && !boards.is_empty() {
            applications.push("");
        }
        if boards.is_empty() {
            // An application adapts itself to Zephyr's own boards in files of their names.
            for &application in &applications {
                let folder = path::joined(application, "boards");
                let files = found.files.iter().filter(|file| path::parent(file) == folder);
                let files = files.filter(|file| path::has_extension(file, &["overlay", "conf"]));
                boards.extend(files.map(|file| (path::stem(file).into(), application)));
            }
        }
        Self { found, applications, boards, is_main }
    }

    pub fn products(&self, caches: &[Cache]) -> Vec<Definition> {
        let mut products: Vec<Definition> = Vec::new();
        let mut built = BTreeSet::new();
        for cache in caches {
            let Some((application, board, mut product)) = self.built(cache) else { continue };
            if products.iter().any(|other| other.name == product.name) {
                product.name = format!("{}-{}", product.name, super::folder_name(cache.folder));
            }
            built.insert((application, board));
            products.push(product);
        }
        for &application in self.applications.iter().filter(|_| self.is_main) {
            let fits = |root: &str| root == application || !self.applications.contains(&root);
            for (board, root) in self.boards.iter().filter(|(_, root)| fits(root)) {
                let is_built = |(other, target): &(String, &str)| {
                    other == application && path::is_within(target, board)
                };
                if !built.iter().any(is_built) {
                    products.push(self.unbuilt(application, board, root));
                }
            }
        }
        products
    }

    /// For a board that the user has named, and that may be one of Zephyr's own.
    pub fn on_board(&self, board: &str) -> Option<Definition> {
        let [application] = self.applications[..] else { return None };
        self.is_main.then(|| self.unbuilt(application, board, application))
    }

    fn unbuilt(&self, application: &str, board: &str, board_root: &str) -> Definition {
        let name = self.name(application, board);
        let is_taken = self.found.cmake_folders.iter().any(|folder| folder == "build");
        let folder = format!("build{}{name}", if is_taken { '-' } else { '/' });
        let lists = self.found.text(&path::joined(application, "CMakeLists.txt"));
        let is_known = board_root == application
            || self.found.has(&path::joined(board_root, "zephyr/module.yml"))
            || lists.is_some_and(|lists| lists.contains("BOARD_ROOT"));
        let root = format!(" -DBOARD_ROOT=\"$PWD\"/{}", shell_word(board_root));
        let options = if is_known { "" } else { root.trim_end_matches('/') };
        let has_sysbuild = self.found.has(&path::joined(application, "sysbuild.conf"));
        let image = if has_sysbuild { path::file_name(application) } else { "" };
        Definition {
            command: Some(command(board, &folder, application, has_sysbuild, options)),
            expected: vec![path::tidy(&format!("{folder}/{image}/zephyr/zephyr.elf"))],
            folder: Some(folder),
            ..Definition::named(name)
        }
    }

    fn built<'c>(&self, cache: &'c Cache) -> Option<(String, &'c str, Definition)> {
        let board = cache.get("CACHED_BOARD")?;
        let source = cache.get("APP_DIR").or(cache.get("APPLICATION_SOURCE_DIR"));
        let application = (source.and_then(|source| cache.in_repository(source)))
            .or_else(|| self.applications.first().map(|it| it.to_string()))?;
        let shield = cache.get("CACHED_SHIELD").or(cache.get("SHIELD"));
        let target = shield.map_or(board.into(), |shield| format!("{board}-{shield}"));
        let options =
            cache.options(&["SHIELD", "SNIPPET"], |it| it.starts_with("WEST_") || it == "BOARD");
        let has_sysbuild = cache.get("APP_DIR").is_some();
        // Zephyr links two or three times, and keeps each result.
        let is_final = |file: &&str| {
            path::file_name(path::parent(file)) == "zephyr"
                && !["_pre", "_final", "isrList"].iter().any(|it| path::stem(file).contains(it))
        };
        let images = self.found.outputs.iter().filter(|output| output.is_image());
        let images = images.map(|it| &*it.path).filter(|it| path::is_within(it, cache.folder));
        let product = Definition {
            command: Some(command(board, cache.folder, &application, has_sysbuild, &options)),
            folder: Some(cache.folder.into()),
            flashed: images.filter(is_final).map(String::from).collect(),
            ..Definition::named(self.name(&application, &target))
        };
        Some((application, board, product))
    }

    fn name(&self, application: &str, board: &str) -> String {
        let board = board.replace(['/', '@', ' ', ';'], "_");
        let is_only = self.applications.iter().all(|it| *it == application);
        if is_only { board } else { format!("{}-{board}", application.replace('/', "-")) }
    }
}

fn command(board: &str, folder: &str, application: &str, sysbuild: bool, options: &str) -> String {
    let [board, folder, application] =
        [board, folder, if application.is_empty() { "." } else { application }].map(shell_word);
    let sysbuild = if sysbuild { " --sysbuild" } else { "" };
    let dashes = if options.is_empty() { "" } else { " --" };
    format!("west build -b {board} -d {folder}{sysbuild} {application}{dashes}{options}")
}

/// What `file` defines, if it is a `board.yml`, or the `_defconfig` of a board before Zephyr 3.7.
fn targets(found: &Findings, file: &str) -> Vec<String> {
    let folder = path::parent(file);
    if path::file_name(file) != "board.yml" {
        let board = path::file_name(file).strip_suffix("_defconfig");
        let beside = |name: &str| found.has(&path::joined(folder, name));
        let is_old = |it: &&str| beside("Kconfig.board") && beside(&format!("{it}.dts"));
        return Vec::from_iter(board.filter(is_old).map(String::from));
    }
    let document = formats::parse(file, &found.text(file).unwrap_or_default());
    let boards = document.iter().flat_map(|it| all(it, "board").chain(all(it, "boards")));
    let targets = Vec::from_iter(boards.flat_map(|board| targets_of(found, folder, board)));
    if targets.is_empty() { vec![path::file_name(folder).into()] } else { targets }
}

fn targets_of(found: &Findings, folder: &str, board: &Node) -> Vec<String> {
    if let Some(extended) = value(board, "extend") {
        let variant =
            |it| Some(format!("{extended}/{}/{}", value(it, "qualifier")?, value(it, "name")?));
        return all(board, "variants").filter_map(variant).collect();
    }
    let Some(name) = value(board, "name") else { return Vec::new() };
    let socs = Vec::from_iter(all(board, "socs").filter_map(|soc| value(soc, "name")));
    let mut targets = Vec::new();
    for soc in &socs {
        // Only the SoC's own definition lists its cores, but each has a device tree here.
        let start = path::joined(folder, &format!("{name}_{soc}_"));
        let beside = path::slice_below(found.files, folder, String::as_str).iter();
        let cores = beside.filter_map(|file| file.strip_prefix(&start)?.strip_suffix(".dts"));
        let cores = BTreeSet::from_iter(cores.filter_map(|rest| rest.split('_').next()));
        let has_tree = |stem: &str| found.has(&path::joined(folder, &format!("{stem}.dts")));
        if cores.is_empty() || has_tree(name) || has_tree(&format!("{name}_{soc}")) {
            targets.push(if socs.len() == 1 { name.into() } else { format!("{name}/{soc}") });
        } else {
            targets.extend(cores.iter().map(|core| format!("{name}/{soc}/{core}")));
        }
    }
    if socs.is_empty() { vec![name.into()] } else { targets }
}

fn all<'a>(node: &'a Node, name: &'static str) -> impl Iterator<Item = &'a Node> {
    node.children.iter().filter(move |child| child.name == name)
}

fn value<'a>(node: &'a Node, name: &'static str) -> Option<&'a str> {
    all(node, name).next().map(Node::unquoted).filter(|value| !value.is_empty())
}
