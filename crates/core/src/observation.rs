//! What a run was seen to use, as testsieve's listener reports it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::plan::{Plan, Unit};
use crate::reconcile::Reconciled;
use crate::suite::{RobotOutput, SuiteResult};
use crate::{Digest, Documents, path};

/// The value of a file, folder, tool or variable that was not there.
pub const ABSENT: &str = "-";
/// Marks a file that was written after the tests were selected, as in `BLOB!VALUE`. The git blob id
/// is left out if the file may be a secret.
pub const LATE: char = '!';

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// By the name of its definition.
    Keyword,
    /// A Robot variable; `*` stands for all.
    Variable,
    /// A file that Robot parsed.
    Import,
    /// A file that was opened or looked for.
    File,
    /// A file that a child process may have read, or that was only named.
    Perhaps,
    /// A source that a build tool may have looked at without reading it.
    Prerequisite,
    Folder,
    /// The names in a listed folder, less those that runs have made there.
    Remainder,
    /// A file that the run made after it had looked for it. It counts once somebody else edits it.
    Seeded,
    /// A file of an installed Python package, by its path below the search path.
    Package,
    /// A program on `PATH`.
    Tool,
    /// An environment variable.
    Env,
    /// Something that Robot's command line gave, and that the selection did not know of.
    Given,
    /// Something that only a run can see, such as Robot's options.
    Reported,
    /// A part of the configuration.
    Setting,
}

impl Kind {
    pub fn is_file(self) -> bool {
        matches!(self, Self::Import | Self::File | Self::Perhaps | Self::Prerequisite)
    }
}

/// One thing that was used.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Use(
    pub Kind,
    pub String,
    /// A digest of what it was. It is empty where only the checkout can say.
    #[serde(default)]
    pub String,
    /// The step or the earlier suite that used it, if the test did not do so itself.
    #[serde(default)]
    pub String,
);

impl Use {
    pub fn value(&self) -> &str {
        self.2.split_once(LATE).map_or(&self.2, |(_, value)| value)
    }

    pub fn fact(&self) -> Fact {
        Fact(if self.0.is_file() { Kind::File } else { self.0 }, self.1.clone())
    }
}

/// Something that a test can use, and that no checkout tells the state of.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Fact(pub Kind, pub String);

impl Fact {
    /// Whoever has a checkout can see it.
    pub fn is_in_repository(&self) -> bool {
        matches!(self.0, Kind::File | Kind::Folder | Kind::Remainder | Kind::Seeded)
            && !is_outside(&self.1)
    }

    /// Whoever has the same workspace can see it, as with west and repo.
    pub fn is_beside_repository(&self) -> bool {
        matches!(self.0, Kind::File | Kind::Folder) && path::is_within(&self.1, "..")
    }

    pub fn describe(&self) -> String {
        let Self(kind, name) = self;
        match (kind, name.as_str()) {
            (Kind::Folder | Kind::Remainder, "" | ".") => "the repository's top folder".into(),
            (Kind::Folder | Kind::Remainder, _) => format!("the folder {name}"),
            (Kind::Package, _) => format!("the installed {name}"),
            (Kind::Tool, _) => format!("the program {name}"),
            (Kind::Env, "PATH" | "PYTHONPATH") => format!("the repository's part of {name}"),
            (Kind::Env, _) if name.ends_with('*') => format!("the list of variables {name}"),
            (Kind::Env, _) => format!("the environment variable {name}"),
            (Kind::Reported, "python") => "the version of Python".into(),
            (Kind::Reported, _) => "Robot's listeners or search path".into(),
            _ => name.clone(),
        }
    }
}

pub fn is_outside(name: &str) -> bool {
    name.starts_with(['/', '\\']) || name.get(1..3) == Some(":/") || {
        path::is_within(name, "..") || path::is_within(name, "~")
    }
}

/// `None` if the two digests cannot be compared, since they were made with different keys.
pub fn are_equal(then: &str, now: &str) -> Option<bool> {
    match (then.split_once(':'), now.split_once(':')) {
        _ if then == "?" || now == "?" => None,
        (Some((old_key, _)), Some((new_key, _))) if old_key != new_key => None,
        _ => Some(then == now),
    }
}

/// All that the listener wrote into one output. Suites share most of their uses, so these come in
/// groups.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observed {
    pub host: String,
    pub groups: Vec<Vec<Use>>,
    pub entries: Vec<Entry>,
    /// The present state of other facts, from a rig that has no testsieve to report them.
    pub report: Vec<Use>,
}

/// What one Robot process says of one suite, which may be a folder. Numbers are indices of groups.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Relative to the repository root.
    pub path: String,
    /// As in [`SuiteResult::source`].
    pub source: String,
    /// What counts for all tests in and below the suite. `None`: the output lacks a group of it.
    pub shared: Option<Vec<u32>>,
    /// Each test's name, start and groups.
    pub tests: Vec<(String, String, Vec<u32>)>,
    /// Why some uses may be missing.
    pub unwatched: Option<String>,
}

/// What the tests of one output used, by suite file. Numbers are indices of groups.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub host: String,
    /// Documents, each a list of [`Use`]s.
    pub groups: Vec<Digest>,
    pub suites: BTreeMap<String, SuiteUses>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct SuiteUses {
    pub shared: Vec<u32>,
    /// By the planned name, where there is one.
    pub tests: BTreeMap<String, Vec<u32>>,
    /// Some result was not observed, or some child process was not watched.
    pub is_partial: bool,
}

impl Observed {
    /// The suite's path and uses. `name_of` gives the name under which each result is kept.
    fn of_suite<'a>(
        &'a self,
        by_source: &BTreeMap<&str, Vec<&'a Entry>>,
        result: &SuiteResult,
        name_of: impl Fn(usize) -> Option<String>,
    ) -> Option<(&'a str, SuiteUses)> {
        let own = by_source.get(result.source.as_str())?;
        let above = path::ancestors(&result.source).filter_map(|folder| by_source.get(folder));
        let mut uses = SuiteUses::default();
        for entry in above.flatten().chain(own) {
            uses.is_partial |= entry.unwatched.is_some() || entry.shared.is_none();
            uses.shared.extend(entry.shared.iter().flatten());
        }
        let tests = own.iter().flat_map(|entry| &entry.tests);
        let tests: BTreeMap<_, _> = tests.map(|(name, at, own)| ((name, at), own)).collect();
        for (index, test) in result.tests.iter().enumerate() {
            match (tests.get(&(&test.name, &test.started)), name_of(index)) {
                (Some(own), Some(name)) => uses.tests.entry(name).or_default().extend(*own),
                (Some(own), None) => uses.shared.extend(*own),
                (None, _) => uses.is_partial = true,
            }
        }
        uses.shared.retain(|group| (*group as usize) < self.groups.len());
        // Every suite has at least parsed its own file.
        uses.is_partial |= uses.shared.is_empty();
        uses.shared.sort_unstable();
        uses.shared.dedup();
        Some((&own[0].path, uses))
    }
}

impl Observation {
    /// The groups go into `documents`. With a plan, only its suites are kept, and their tests stand
    /// under their planned names.
    pub fn of(
        output: &RobotOutput,
        planned: Option<(&Plan, &Reconciled)>,
        documents: &mut Documents,
    ) -> Option<Self> {
        let observed = output.observed.as_ref()?;
        let mut by_source: BTreeMap<&str, Vec<&Entry>> = BTreeMap::new();
        observed.entries.iter().for_each(|it| by_source.entry(&it.source).or_default().push(it));
        let mut suites = BTreeMap::new();
        for (at, result) in output.suites.iter().enumerate() {
            let matched = planned.map(|(plan, reconciled)| {
                let (suite, tests) = reconciled.matches[at].as_ref()?;
                Some((&plan.suites[*suite], tests))
            });
            let name_of = |test: usize| match matched.flatten() {
                Some((suite, tests)) => Some(suite.tests[tests[test]?].name.clone()),
                None => Some(result.tests[test].name.clone()),
            };
            let Some((path, uses)) = observed.of_suite(&by_source, result, name_of) else {
                continue;
            };
            // Paths mean nothing if the listener took another folder for the repository.
            if matched.is_none_or(|it| it.is_some_and(|(suite, _)| suite.path == path)) {
                suites.insert(path.to_owned(), uses);
            }
        }
        let groups = observed.groups.iter().map(|group| documents.add(group)).collect();
        Some(Self { host: observed.host.clone(), groups, suites }).filter(Self::is_consistent)
    }

    /// Whether every index is valid. An observation from outside may be damaged.
    pub fn is_consistent(&self) -> bool {
        self.suites.values().flat_map(SuiteUses::all).all(|at| at < self.groups.len())
    }

    /// The groups that count for a unit, and whether they are known to be all.
    pub fn of_unit(&self, plan: &Plan, unit: &Unit) -> Option<(Vec<Digest>, bool)> {
        let suite = &plan.suites[unit.suite];
        let uses = self.suites.get(&suite.path)?;
        let groups: Vec<usize> = match &suite.tests[unit.tests[0]] {
            test if test.atomic => {
                let own = uses.tests.get(&test.name).into_iter().flatten();
                uses.shared.iter().chain(own).map(|at| *at as usize).collect()
            }
            _ => uses.all().collect(),
        };
        Some((groups.into_iter().map(|at| self.groups[at]).collect(), !uses.is_partial))
    }
}

impl SuiteUses {
    /// The indices of all groups that the suite used, some of them more than once.
    pub fn all(&self) -> impl Iterator<Item = usize> {
        self.shared.iter().chain(self.tests.values().flatten()).map(|at| *at as usize)
    }
}

/// What each test of a product used when it last ran. The hook goes by it.
#[derive(Debug, Default, Clone, Serialize, Deserialize)]
pub struct LastUses {
    pub groups: BTreeMap<Digest, Vec<Use>>,
    /// By suite file. The empty name stands for what its tests share.
    pub suites: BTreeMap<String, BTreeMap<String, Vec<Digest>>>,
}

impl LastUses {
    /// Takes in a later run. A suite that was observed only in part is forgotten.
    pub fn update(&mut self, later: &Observation) {
        for (path, uses) in &later.suites {
            if uses.is_partial {
                self.suites.remove(path);
                continue;
            }
            let known = self.suites.entry(path.clone()).or_default();
            let named = uses.tests.iter().map(|(name, own)| (name.clone(), own));
            for (name, own) in named.chain([(String::new(), &uses.shared)]) {
                known.insert(name, own.iter().map(|at| later.groups[*at as usize]).collect());
            }
        }
    }

    pub fn missing_groups(&self) -> std::collections::BTreeSet<Digest> {
        let all = self.suites.values().flat_map(BTreeMap::values).flatten();
        all.copied().filter(|digest| !self.groups.contains_key(digest)).collect()
    }

    /// Drops what no suite refers to, and what the hook has no use for.
    pub fn tidy(&mut self) {
        let lists = self.suites.values().flat_map(BTreeMap::values);
        let in_use: foldhash::HashSet<&Digest> = lists.flatten().collect();
        self.groups.retain(|digest, _| in_use.contains(digest));
        for uses in self.groups.values_mut() {
            uses.retain(|Use(kind, name, ..)| {
                matches!(kind, Kind::Keyword | Kind::Variable)
                    || (kind.is_file() || *kind == Kind::Folder) && !is_outside(name)
            });
            uses.iter_mut().for_each(|own| own.2.clear());
        }
    }
}
