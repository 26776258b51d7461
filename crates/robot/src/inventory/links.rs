//! Resolves the references of one file into links and hints.
//!
//! A link *claims* its file. That is not free: a change to an unclaimed file runs every test, but a
//! change to a claimed one runs only the suites that reach it. So weak evidence gives a hint, which
//! makes the suite depend on a file but claims nothing.

use std::borrow::Cow;

use foldhash::HashSet;

use super::configured::{Configured, Origins};
use super::discovery::{Candidate, suite_stem};
use super::pattern::{folder_of, has_extension, is_below, join};
use super::reference::{Reference, readable};
use super::tree::{Listing, Tree};

/// How a file is read for further references.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Robot,
    Python,
    /// Text of another kind, whose words may be paths.
    Words,
    /// Not read.
    Data,
}

impl Role {
    /// For a file that is named on its own.
    pub fn of_named(path: &str) -> Self {
        const WORDS: [&str; 11] =
            ["yaml", "yml", "json", "csv", "toml", "ini", "cfg", "sh", "bash", "bat", "resc"];
        if has_extension(path, &["robot", "resource"]) {
            Self::Robot
        } else if has_extension(path, &WORDS) {
            Self::Words
        } else {
            Self::of_member(path)
        }
    }

    /// For one of the many files in a named folder.
    pub fn of_member(path: &str) -> Self {
        if has_extension(path, &["py"]) { Self::Python } else { Self::Data }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Condition<'a> {
    Always,
    /// Robot refuses to import a file with tests.
    UnlessSuite,
    /// The path is relative to the running suite.
    ForSuitesIn(&'a str),
    /// The path holds this product's value of a variable.
    ForProduct(&'a str),
}

pub struct Link<'a> {
    pub path: Cow<'a, str>,
    pub role: Role,
    pub condition: Condition<'a>,
}

#[derive(Default)]
pub struct Links<'a> {
    pub links: Vec<Link<'a>>,
    /// Patterns.
    pub hints: Vec<String>,
    /// Why the links may be incomplete.
    pub doubt: Option<String>,
}

/// What is the same for every file.
pub struct Project<'a> {
    pub tree: Tree<'a>,
    /// A folder, even if the test root is one file.
    pub test_root: &'a str,
    pub python_path: Vec<String>,
    pub configured: Configured<'a>,
    /// Sorted.
    pub suite_files: Vec<&'a str>,
    /// Sorted.
    pub suite_folders: Vec<&'a str>,
    /// The names of the files and folders in any of `suite_folders`.
    pub beside_suites: HashSet<&'a str>,
}

impl<'a> Project<'a> {
    pub fn new(
        tree: Tree<'a>,
        root: &'a str,
        python_path: &[String],
        configured: Configured<'a>,
        suites: &[Candidate<'a>],
    ) -> Self {
        let mut suite_files: Vec<&str> = suites.iter().map(|suite| suite.path).collect();
        suite_files.sort_unstable();
        let mut suite_folders: Vec<&str> = suite_files.iter().map(|path| folder_of(path)).collect();
        suite_folders.sort_unstable();
        suite_folders.dedup();
        let mut beside_suites = HashSet::default();
        for folder in &suite_folders {
            beside_suites.extend(tree.listing(folder).iter());
        }
        Self {
            test_root: if suite_files == [root] { folder_of(root) } else { root },
            python_path: python_path.iter().filter_map(|folder| join("", folder)).collect(),
            tree,
            configured,
            suite_files,
            suite_folders,
            beside_suites,
        }
    }

    pub fn resolve(&self, path: &str, is_suite: bool, references: &[Reference]) -> Links<'a> {
        let folder = folder_of(path);
        let mut bases = vec![folder, self.test_root, ""];
        bases.sort_unstable();
        bases.dedup();
        let mut resolver = Resolver {
            project: self,
            tree: &self.tree,
            path,
            folder,
            is_suite,
            bases: bases.into_iter().map(|base| (base, self.tree.listing(base))).collect(),
            searches_disk: true,
            found: Links::default(),
        };
        let origins = Origins::new(references);
        let mut seen = HashSet::default();
        seen.reserve(references.len());
        for reference in references.iter().filter(|reference| seen.insert(*reference)) {
            match reference {
                Reference::Import { kind, name, at_run_time } => {
                    let before = resolver.found.links.len();
                    resolver.for_products(name, &origins, |resolver, name| {
                        resolver.import(*kind, name, *at_run_time);
                    });
                    if resolver.found.links.len() == before
                        && kind.expects_file(name, *at_run_time)
                        && !origins.starts_with_environment(name)
                    {
                        let name = readable(name);
                        let doubt = || format!("imports {name}, which matches no file");
                        resolver.found.doubt.get_or_insert_with(doubt);
                    }
                }
                Reference::Module(name) => resolver.python_import(name),
                Reference::Text(text) if text.contains('/') => {
                    resolver.for_products(text, &origins, Resolver::text);
                }
                Reference::Text(text) => resolver.text(text),
                Reference::Written(text) => resolver.written(text),
                Reference::Origin { .. } | Reference::Assigned(_) => {}
                Reference::DataDriver { searches } => resolver.data_driver(*searches),
            }
        }
        resolver.found
    }
}

/// Continued in `imports` and `named`.
pub struct Resolver<'r, 'a> {
    pub project: &'r Project<'a>,
    pub tree: &'r Tree<'a>,
    /// The file that holds the references.
    pub path: &'r str,
    pub folder: &'r str,
    pub is_suite: bool,
    /// The folders to which a named path may be relative.
    pub bases: Vec<(&'r str, Listing<'a>)>,
    /// Whether wildcards match unlisted files too.
    pub searches_disk: bool,
    pub found: Links<'a>,
}

impl<'r, 'a> Resolver<'r, 'a> {
    pub fn link(&mut self, path: impl Into<Cow<'a, str>>, role: Role) {
        self.link_if(Condition::Always, path, role);
    }

    pub fn link_if(&mut self, condition: Condition<'a>, path: impl Into<Cow<'a, str>>, role: Role) {
        let path = path.into();
        if !self.tree.is_run_log(&path) {
            self.found.links.push(Link { path, role, condition });
        }
    }

    /// Finds generated files by each product's own values, so that one product's build does not
    /// rerun another's tests. Listed files still match any value.
    fn for_products(
        &mut self,
        template: &str,
        origins: &Origins,
        resolve: impl Fn(&mut Self, &str),
    ) {
        let configured = &self.project.configured;
        let Some(filled) = origins.fill(template, configured) else {
            return resolve(self, template);
        };
        self.searches_disk = false;
        resolve(self, template);
        self.searches_disk = true;
        for (product, text) in filled {
            let condition = Condition::ForProduct(configured.products[product]);
            let links = self.links_of(|resolver| resolve(resolver, &text));
            let unlisted = links.into_iter().filter(|link| self.tree.listed(&link.path).is_none());
            self.found.links.extend(unlisted.map(|link| Link { condition, ..link }));
        }
    }

    /// An untracked file that is only written holds nothing but the traces of earlier runs.
    fn written(&mut self, text: &str) {
        self.searches_disk = false;
        let links = self.links_of(|resolver| resolver.text(text));
        self.searches_disk = true;
        self.found.links.extend(links.into_iter().filter(|link| self.tree.is_tracked(&link.path)));
    }

    /// Takes back the links that `resolve` makes, and drops its hints.
    fn links_of(&mut self, resolve: impl FnOnce(&mut Self)) -> Vec<Link<'a>> {
        let (links, hints) = (self.found.links.len(), self.found.hints.len());
        resolve(self);
        self.found.hints.truncate(hints);
        self.found.links.split_off(links)
    }

    /// The folder that belongs to the tests, in which weaker evidence is enough for a claim.
    /// Where the test root is the whole repository, that is the file's own top-level folder.
    pub fn home(&self) -> Option<&'r str> {
        match self.project.test_root {
            "" => self.path.split_once('/').map(|(top, _)| top),
            root => Some(root),
        }
    }

    pub fn is_at_home(&self, path: &str) -> bool {
        self.home().is_some_and(|home| is_below(path, home))
    }

    fn data_driver(&mut self, searches: bool) {
        let own = [self.path];
        let suites = if self.is_suite { &own[..] } else { &self.project.suite_files };
        for &suite in suites {
            let folder = folder_of(suite);
            let files = match suite_stem(suite) {
                Some(stem) if !searches => self.tree.starting_with(&format!("{stem}.")),
                _ => self.tree.below(folder),
            };
            for &file in files {
                if folder_of(file) == folder && suite_stem(file).is_none() {
                    self.link_if(
                        Condition::ForSuitesIn(folder_of(file)),
                        file,
                        Role::of_named(file),
                    );
                }
            }
        }
    }
}
