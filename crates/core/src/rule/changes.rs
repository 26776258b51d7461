//! What differs between the checkout of a pass and today's, and which uses that touches.

use std::collections::{BTreeMap, BTreeSet};

use crate::names::{self, Names};
use crate::observation::{Kind, Use};
use crate::patterns::Patterns;
use crate::suite::{Piece, PieceKind};
use crate::{Digest, Reason, Why, classify, path};

/// The variables through which a test can read documentation or tags.
const PROSE: [&str; 6] = [
    "testdocumentation",
    "testtags",
    "testmetadata",
    "suitedocumentation",
    "suitemetadata",
    "keywordtags",
];

/// The changes to test code and to other files that both checkouts list.
#[derive(Default)]
pub struct Changes {
    /// Each changed file, with whether it was added or deleted.
    files: BTreeMap<String, bool>,
    /// For each changed Robot file that is known piece by piece, its indices into `pieces`.
    pieces_by_file: BTreeMap<String, Vec<usize>>,
    pieces: Vec<(String, String)>,
    keywords: Names,
    variables: Names,
    prose: Vec<usize>,
    /// The file of each added or deleted Python module or package, by name. It may hide another.
    new_modules: BTreeMap<String, String>,
    /// The folders below which a file has come or gone, each with a file that shows it.
    folders: BTreeMap<String, String>,
    /// A symbolic link whose target changed. File events name only the target, never the link.
    pub moved_link: Option<String>,
}

/// What a list of uses has in common with some changes. Numbers are indices of changed pieces.
#[derive(Default, Clone)]
pub struct Touched {
    pub reasons: Vec<Reason>,
    imported: Vec<usize>,
    named: Vec<usize>,
}

impl Touched {
    pub fn is_empty(&self) -> bool {
        self.reasons.is_empty() && self.imported.is_empty() && self.named.is_empty()
    }
}

/// The labels and ids of one Robot file's pieces.
pub type Pieces<'a> = BTreeSet<(&'a str, Option<Digest>)>;

pub fn pieces_of(pieces: &[Piece], file: usize) -> Pieces<'_> {
    let rest = &pieces[pieces.partition_point(|piece| (piece.file as usize) < file)..];
    let own = rest.iter().take_while(|piece| piece.file as usize == file);
    own.map(|piece| (piece.name.as_str(), piece.id)).collect()
}

impl Changes {
    pub fn add_file(&mut self, file: &str, came_or_went: bool) {
        self.add_file_among(file, came_or_went, |_| false);
    }

    /// `stays` says whether a folder is known to exist in both checkouts.
    pub fn add_file_among(&mut self, file: &str, came_or_went: bool, stays: impl Fn(&str) -> bool) {
        self.files.insert(file.into(), came_or_went);
        if let Some(module) = module_name(file).filter(|_| came_or_went) {
            self.new_modules.insert(module.into(), file.into());
        }
        // A child process may descend unseen from a folder that it listed, as `boards/*/rig.cfg`
        // does. Only the root is spared, since make and Python list it at every start.
        let top = file.split_once('/').map(|(top, _)| top);
        let folders =
            path::ancestors(file).filter(|it| !(it.is_empty() && top.is_some_and(&stays)));
        for folder in folders.filter(|_| came_or_went) {
            self.folders.entry(folder.into()).or_insert_with(|| file.into());
        }
    }

    /// If one side has no pieces, the file is absent or unreadable there, and counts as a whole.
    pub fn add_pieces(&mut self, file: &str, old: &Pieces, new: &Pieces) {
        let labels = old.symmetric_difference(new).map(|(label, _)| *label);
        let mut labels: BTreeSet<&str> = labels.collect();
        if old.is_empty() != new.is_empty() {
            labels.retain(|label| matches!(PieceKind::of(label), PieceKind::Global(_)));
            labels.insert("");
        } else if old.is_empty() {
            return;
        }
        let own = self.pieces_by_file.entry(file.into()).or_default();
        for label in labels {
            let index = self.pieces.len();
            own.push(index);
            self.pieces.push((file.into(), label.into()));
            match PieceKind::of(label) {
                PieceKind::Keyword(title) => {
                    names::spellings(title).for_each(|name| self.keywords.insert(&name, index))
                }
                PieceKind::Variable(title) | PieceKind::Global(title) => {
                    self.variables.insert(&names::assigned(title), index)
                }
                PieceKind::Prose => self.prose.push(index),
                PieceKind::Settings | PieceKind::Test => {}
            }
        }
    }

    pub fn has_come_or_gone(&self, file: &str) -> bool {
        self.files.get(file) == Some(&true)
    }

    /// Adds what one use touches. `is_built` says whether the product's build has compiled a file.
    pub fn touch(&self, used: &Use, is_built: impl Fn(&str) -> bool, touched: &mut Touched) {
        let Use(kind, name, _, by) = used;
        let mut changed = |file: &str| touched.reasons.push(changed_file(file, by));
        match kind {
            Kind::Keyword if !self.pieces.is_empty() => {
                self.keywords.find(&names::pattern(name), &mut touched.named)
            }
            Kind::Variable if name == "*" => {
                self.variables.find(names::ANY_NAME, &mut touched.named);
                touched.named.extend(&self.prose);
            }
            Kind::Variable if !self.pieces.is_empty() => {
                let name = names::normal(name);
                self.variables.find(&name, &mut touched.named);
                touched.named.extend(self.prose.iter().filter(|_| PROSE.contains(&&*name)));
            }
            // A changed test may now set this environment variable for all later tests.
            Kind::Env if !self.pieces.is_empty() => {
                self.variables.find(&names::normal(name), &mut touched.named)
            }
            Kind::Import if self.pieces_by_file.contains_key(name) => {
                touched.imported.extend(&self.pieces_by_file[name])
            }
            Kind::Prerequisite if classify::is_source(name) && is_built(name) => {}
            _ if kind.is_file() && self.files.contains_key(name) => changed(name),
            // A script spells the name with a wildcard or a variable.
            Kind::Perhaps if name.contains('*') && !self.folders.is_empty() => {
                let pattern = Patterns::parse(&[name]).unwrap_or_default();
                let moved = self.files.iter().filter(|(_, came_or_went)| **came_or_went);
                let mut named = moved.filter(|(file, _)| pattern.matches_itself(file));
                named.next().into_iter().for_each(|(file, _)| changed(file));
            }
            Kind::Perhaps => self.moved_link.iter().for_each(|link| changed(link)),
            Kind::File | Kind::Package => {
                let top = name.split_once('/').filter(|_| *kind == Kind::Package);
                let module = top.map(|(package, _)| package).or(module_name(name));
                module
                    .and_then(|it| self.new_modules.get(it))
                    .into_iter()
                    .for_each(|it| changed(it));
            }
            Kind::Folder => {
                let folder = if name == "." { "" } else { name };
                self.folders.get(folder).into_iter().for_each(|file| changed(file));
            }
            _ => {}
        }
    }

    /// Why a test must run, given what its uses touch. A keyword or variable counts only if the
    /// test has both looked up its name and imported its file.
    pub fn reasons<'t>(&self, touched: impl Iterator<Item = &'t Touched>) -> Vec<Reason> {
        let (mut reasons, mut imported) = (Vec::new(), BTreeSet::<usize>::new());
        let mut named = BTreeSet::new();
        for own in touched {
            reasons.extend_from_slice(&own.reasons);
            imported.extend(&own.imported);
            named.extend(&own.named);
        }
        for index in imported.union(&named) {
            let (file, label): &(String, String) = &self.pieces[*index];
            let counts = match PieceKind::of(label) {
                PieceKind::Settings => imported.contains(index),
                PieceKind::Global(_) => named.contains(index),
                PieceKind::Test => false,
                _ => imported.contains(index) && named.contains(index),
            };
            let detail = Some(label.clone()).filter(|label| !label.is_empty());
            reasons.extend(counts.then(|| Reason { detail, ..Why::TestChanged.at(file) }));
        }
        reasons.sort();
        reasons.dedup_by(|later, first| later.path == first.path && first.detail.is_none());
        reasons.dedup();
        reasons
    }

    /// The changed tests in a suite's file. They count whatever the suite was seen to use.
    pub fn own_tests<'a>(&'a self, file: &'a str) -> impl Iterator<Item = Reason> + 'a {
        let own = self.pieces_by_file.get(file).into_iter().flatten();
        let labels = own.map(|index| &self.pieces[*index].1);
        let tests = labels.filter(|label| PieceKind::of(label) == PieceKind::Test);
        tests.map(move |label| Why::TestChanged.at(file).with(label))
    }
}

pub fn changed_file(file: &str, by: &str) -> Reason {
    let detail = (!by.is_empty()).then(|| format!("which {by} read"));
    Reason { detail, ..Why::TestChanged.at(file) }
}

fn module_name(file: &str) -> Option<&str> {
    match path::file_name(file).strip_suffix(".py")? {
        "__init__" => Some(path::file_name(path::parent(file))),
        name => Some(name),
    }
}
