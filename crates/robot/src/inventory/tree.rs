//! Look-ups in the sorted list of paths.
//!
//! Most of a firmware repository has nothing to do with its tests, so every index is built on first
//! use.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use foldhash::{HashMap, HashSet};

use super::Source;
use super::generated::Walk;
use super::pattern::{
    Matcher, file_name, fixed_folder, folder_of, has_extension, strip_suffix_ignoring_case,
};
use super::reference::WILDCARD;

/// The names of a folder's files and folders.
pub type Listing<'a> = Arc<HashSet<&'a str>>;

pub struct Tree<'a> {
    pub source: &'a dyn Source,
    paths: &'a [&'a str],
    listings: Memo<Listing<'a>>,
    matches: Memo<Arc<[&'a str]>>,
    walks: Memo<Arc<Walk>>,
    by_name: OnceLock<NameIndex>,
    modules: OnceLock<HashMap<&'a str, Vec<&'a str>>>,
}

impl<'a> Tree<'a> {
    pub fn new(source: &'a dyn Source) -> Self {
        Self {
            source,
            paths: source.paths(),
            listings: Memo::default(),
            matches: Memo::default(),
            walks: Memo::default(),
            by_name: OnceLock::new(),
            modules: OnceLock::new(),
        }
    }

    pub fn listed(&self, path: &str) -> Option<&'a str> {
        self.paths.binary_search(&path).ok().map(|index| self.paths[index])
    }

    /// Listed or not.
    pub fn file(&self, path: &str) -> Option<Cow<'a, str>> {
        self.listed(path).map(Cow::Borrowed).or_else(|| {
            (!path.is_empty() && self.source.has_unlisted(path)).then(|| path.to_owned().into())
        })
    }

    pub fn is_tracked(&self, path: &str) -> bool {
        self.listed(path).is_some() && self.source.is_tracked(path)
    }

    /// The submodule that `path` lies in, if that is not checked out.
    pub fn absent_submodule<'p>(&self, path: &'p str) -> Option<&'p str> {
        let mut folders = testsieve_core::path::ancestors(path);
        let submodule = folders.find(|folder| self.source.is_submodule(folder))?;
        let (folders, files) = self.source.read_folder(submodule);
        (folders.is_empty() && files.is_empty()).then_some(submodule)
    }

    /// Every run changes such a file, so no test that depended on it would ever be skipped.
    pub fn is_run_log(&self, path: &str) -> bool {
        has_extension(path, &["log"]) && !self.is_tracked(path)
    }

    pub fn walk(&self, folder: &str) -> Arc<Walk> {
        self.walks.get(folder, || Arc::new(Walk::new(self.source, folder)))
    }

    pub fn below(&self, folder: &str) -> &'a [&'a str] {
        if folder.is_empty() { self.paths } else { self.starting_with(&format!("{folder}/")) }
    }

    pub fn starting_with(&self, prefix: &str) -> &'a [&'a str] {
        let rest = &self.paths[self.paths.partition_point(|path| *path < prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(prefix))]
    }

    pub fn listing(&self, folder: &str) -> Listing<'a> {
        self.listings.get(folder, || {
            let inside = if folder.is_empty() { 0 } else { folder.len() + 1 };
            let mut names = HashSet::default();
            let mut rest = self.below(folder);
            while let Some(&path) = rest.first() {
                let relative = path.get(inside..).unwrap_or_default();
                let (name, length) = match relative.split_once('/') {
                    Some((name, _)) => {
                        let prefix = &path[..=inside + name.len()];
                        (name, rest.partition_point(|path| path.starts_with(prefix)))
                    }
                    None => (relative, 1),
                };
                names.insert(name);
                rest = &rest[length.max(1)..];
            }
            Arc::new(names)
        })
    }

    pub fn matching(&self, pattern: &str) -> Arc<[&'a str]> {
        self.matches.get(pattern, || {
            let matcher = Matcher::new(pattern);
            let (folder, name) = (fixed_folder(pattern), file_name(pattern));
            if folder.is_empty() && !name.contains(WILDCARD) {
                self.named(name).filter(|path| matcher.matches(path)).collect()
            } else {
                self.below(folder).iter().copied().filter(|path| matcher.matches(path)).collect()
            }
        })
    }

    /// The files called `name`, ignoring case as some file systems do.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &'a str> {
        let index = self.by_name.get_or_init(|| NameIndex::new(self.paths));
        let paths = index.candidates(name).map(|position| self.paths[position]);
        paths.filter(move |path| file_name(path).eq_ignore_ascii_case(name))
    }

    /// The Python modules and packages called `name`, as paths without `.py` or `/__init__.py`.
    pub fn modules(&self, name: &str) -> &[&'a str] {
        let modules = self.modules.get_or_init(|| {
            let mut modules: HashMap<_, Vec<_>> = HashMap::default();
            for stem in self.paths.iter().filter_map(|path| strip_suffix_ignoring_case(path, ".py"))
            {
                let module = if file_name(stem) == "__init__" { folder_of(stem) } else { stem };
                modules.entry(file_name(module)).or_default().push(module);
            }
            modules
        });
        modules.get(name).map_or(&[], Vec::as_slice)
    }
}

/// A chained hash table in two arrays, because a map of vectors takes ten times as long to build.
struct NameIndex {
    /// Positions count from 1; 0 ends a chain.
    first: Vec<u32>,
    next: Vec<u32>,
}

impl NameIndex {
    fn new(paths: &[&str]) -> Self {
        let mut first = vec![0; paths.len().next_power_of_two()];
        let buckets = first.len();
        let link = |(path, position): (&&str, u32)| {
            std::mem::replace(&mut first[Self::hash(path) & (buckets - 1)], position)
        };
        let next = paths.iter().zip(1..).map(link).collect();
        Self { first, next }
    }

    fn candidates(&self, name: &str) -> impl Iterator<Item = usize> {
        let index = |position: u32| (position as usize).checked_sub(1);
        let first = self.first[Self::hash(name) & (self.first.len() - 1)];
        std::iter::successors(index(first), move |&current| index(self.next[current]))
    }

    fn hash(path: &str) -> usize {
        let name = path.bytes().rev().take_while(|&byte| byte != b'/');
        name.fold(0, |hash: usize, byte| {
            hash.wrapping_mul(31).wrapping_add(usize::from(byte | 0x20))
        })
    }
}

struct Memo<V>(RwLock<HashMap<String, V>>);

impl<V> Default for Memo<V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<V: Clone> Memo<V> {
    fn get(&self, key: &str, compute: impl FnOnce() -> V) -> V {
        if let Some(value) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(key) {
            return value.clone();
        }
        let value = compute();
        self.0
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(key.to_owned(), value.clone());
        value
    }
}
