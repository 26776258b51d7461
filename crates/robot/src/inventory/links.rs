//! Resolves the references of one file into links and hints.
//!
//! A link *claims* its file. That is not free: a change to an unclaimed file runs every test, but a
//! change to a claimed one runs only the suites that reach it. So weak evidence gives a hint, which
//! makes the suite depend on a file but claims nothing.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use testsieve_core::config::SuiteFormats;

use super::configured::{Configured, Origins};
use super::content::Content;
use super::discovery::Candidate;
use super::loaders::Loaders;
use super::pattern::{file_name, folder_of, has_extension, is_below, join};
use super::reference::{Reference, WILDCARD, readable};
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
    /// A submodule that is not checked out, and holds something that is imported.
    Absent,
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
    /// Otherwise the file is only named.
    pub is_import: bool,
    /// The products, by index, whose variables lead the import to other files.
    pub ruled_out: Vec<usize>,
}

#[derive(Default)]
pub struct Links<'a> {
    pub links: Vec<Link<'a>>,
    /// Patterns.
    pub hints: Vec<String>,
    /// Why the links may be incomplete.
    pub doubt: Option<String>,
    /// For each reference, its places in `links` and in `hints`.
    pub spans: Vec<[Range<usize>; 2]>,
    /// The variables whose configured values rule links out.
    pub narrowed_by: Vec<String>,
    /// See [`Loaders::folders`].
    pub search_folders: BTreeSet<String>,
}

/// What is the same for every file.
pub struct Project<'a> {
    pub tree: Tree<'a>,
    /// A folder, even if the test root is one file.
    pub test_root: &'a str,
    pub python_path: Vec<String>,
    pub formats: &'a SuiteFormats,
    pub configured: Configured<'a>,
    /// Grows while the files are read.
    pub loaders: Loaders,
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
        formats: &'a SuiteFormats,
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
            formats,
            configured,
            loaders: Loaders::default(),
            suite_files,
            suite_folders,
            beside_suites,
        }
    }

    pub fn resolve(&self, path: &str, content: &Content, references: &[Reference]) -> Links<'a> {
        let is_suite = !content.facts.outline.tests.is_empty();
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
        let origins = Origins::new(references, &content.owners, &content.pieces);
        let mut seen = HashMap::default();
        seen.reserve(references.len());
        for reference in references {
            let span = seen.entry(reference).or_insert_with(|| {
                let (links, hints) = (resolver.found.links.len(), resolver.found.hints.len());
                resolver.reference(reference, &origins);
                [links..resolver.found.links.len(), hints..resolver.found.hints.len()]
            });
            resolver.found.spans.push(span.clone());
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
            let link = Link { path, role, condition, is_import: false, ruled_out: Vec::new() };
            self.found.links.push(link);
        }
    }

    fn reference(&mut self, reference: &Reference, origins: &Origins) {
        match reference {
            Reference::Import { kind, name, at_run_time } => {
                let before = self.found.links.len();
                self.for_products(name, origins, |resolver, name| {
                    resolver.import(*kind, name, *at_run_time);
                });
                self.found.links[before..].iter_mut().for_each(|link| link.is_import = true);
                if self.found.links.len() == before
                    && kind.expects_file(name, *at_run_time)
                    && !origins.starts_with_environment(name)
                {
                    let doubt = || format!("imports {}, which matches no file", readable(name));
                    self.found.doubt.get_or_insert_with(doubt);
                }
            }
            Reference::Module(name) => self.python_import(name),
            Reference::Text(text) if text.contains('/') => {
                self.for_products(text, origins, Resolver::text);
            }
            Reference::Text(text) => self.text(text),
            Reference::Written(text) => self.written(text),
            Reference::SearchFolder(text) => self.search_folder(text),
            Reference::Origin { .. } | Reference::Assigned(_) => {}
            Reference::DataDriver { searches } => self.data_driver(*searches),
        }
    }

    /// Finds generated files by each product's own values, so that one product's build does not
    /// rerun another's tests. Listed files stay claimed whatever the value, but an import of one is
    /// ruled out for the products whose values lead elsewhere.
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
        let first = self.found.links.len();
        self.searches_disk = false;
        resolve(self, template);
        self.searches_disk = true;
        let any_value = first..self.found.links.len();
        let mut own_files: HashMap<usize, Option<HashSet<Cow<str>>>> = HashMap::default();
        for (product, text) in filled {
            let condition = Condition::ForProduct(configured.products[product]);
            let links = self.links_of(|resolver| resolve(resolver, &text));
            // A value that leads nowhere is not understood.
            let own = own_files.entry(product).or_insert(Some(HashSet::default()));
            own.take_if(|_| links.is_empty());
            own.iter_mut().for_each(|own| own.extend(links.iter().map(|link| link.path.clone())));
            let unlisted = links.into_iter().filter(|link| self.tree.listed(&link.path).is_none());
            self.found.links.extend(unlisted.map(|link| Link { condition, ..link }));
        }
        for (product, own) in own_files.iter().filter_map(|(at, own)| Some((*at, own.as_ref()?))) {
            let others = self.found.links[any_value.clone()].iter_mut();
            others
                .filter(|link| !own.contains(&link.path))
                .for_each(|link| link.ruled_out.push(product));
        }
        self.found
            .narrowed_by
            .extend(origins.variables(template).filter(|name| configured.sets(name)));
    }

    /// Only what is imported from such a folder counts.
    fn search_folder(&mut self, text: &str) {
        let end = file_name(text.trim_end_matches('/')).trim_start_matches(WILDCARD);
        let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
        // A file of that name may be read for the folder's path.
        if !end.is_empty() && end.chars().all(is_plain) && self.tree.named(end).next().is_none() {
            self.found.search_folders.insert(end.to_owned());
        } else {
            self.text(text);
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
        // A file with any other extension may be data, even if Robot parses it too.
        let never_data = SuiteFormats::default();
        for &suite in suites {
            let folder = folder_of(suite);
            let files = match self.project.formats.stem(suite) {
                Some(stem) if !searches => self.tree.starting_with(&format!("{stem}.")),
                _ => self.tree.below(folder),
            };
            for &file in files {
                if folder_of(file) == folder && never_data.stem(file).is_none() {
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
