//! Which suites a change reaches, by what they used when they last ran.

use std::collections::BTreeMap;

use foldhash::HashMap;
use testsieve_core::observation::{Kind, LastUses};
use testsieve_core::rule::changes::{Changes, Touched, pieces_of};
use testsieve_core::suite::{Inventory, Suite};
use testsieve_core::{Change, Digest, Reason, Why, path};

const UNOBSERVED: &str = "no run of its tests was observed here";

pub struct TestCode<'a> {
    inventory: &'a Inventory,
    changes: Changes,
    /// Each changed file that tests may use, with the changed path that it is or lies behind.
    changed: BTreeMap<&'a str, &'a str>,
}

impl<'a> TestCode<'a> {
    /// `earlier` has the old content of the edited files. `links` are files of the inventory, each
    /// after its target.
    pub fn new(
        (inventory, earlier): (&'a Inventory, Option<&Inventory>),
        all: &'a [Change],
        links: &'a [(String, u32)],
    ) -> Self {
        let change_of = |file: &str| {
            all.binary_search_by(|change| (*change.path).cmp(file)).ok().map(|at| &all[at])
        };
        let mut changes = Changes::default();
        all.iter().for_each(|it| changes.add_file(&it.path, it.old.is_none() || it.new.is_none()));
        let own = inventory.files.iter().zip(0..);
        let mut changed = BTreeMap::new();
        for (target, index) in own.chain(links.iter().map(|(target, file)| (target, *file))) {
            // A file in a submodule changes with the submodule.
            let mut paths = std::iter::once(target.as_str()).chain(path::ancestors(target));
            let Some(change) = paths.find_map(change_of) else { continue };
            let file = inventory.files[index as usize].as_str();
            changed.insert(file, change.path.as_str());
            let before =
                earlier.filter(|_| change.path == file && change.is_edit()).and_then(|it| {
                    Some(pieces_of(
                        &it.pieces,
                        it.files.binary_search_by(|own| (**own).cmp(file)).ok()?,
                    ))
                });
            changes.add_file(file, change.old.is_none() || change.new.is_none());
            let now = pieces_of(&inventory.pieces, index as usize);
            changes.add_pieces(file, &before.unwrap_or_default(), &now);
        }
        Self { inventory, changes, changed }
    }

    pub fn is_test_file(&self, changed_path: &str) -> bool {
        self.changed.values().any(|own| *own == changed_path)
    }

    /// For one product. Its groups of uses are checked once.
    pub fn for_uses<'u>(&'u self, uses: &'u LastUses) -> impl FnMut(&Suite) -> Vec<Reason> + 'u {
        let mut checked: HashMap<Digest, Touched> = HashMap::default();
        move |suite| {
            let Some(tests) = uses.suites.get(&suite.path) else { return self.bluntly(suite) };
            for digest in tests.values().flatten() {
                checked.entry(*digest).or_insert_with(|| {
                    let mut touched = Touched::default();
                    let own = uses.groups.get(digest).into_iter().flatten();
                    own.for_each(|used| self.changes.touch(used, |_| false, &mut touched));
                    touched
                });
            }
            let touched = tests.values().flatten().map(|digest| &checked[digest]);
            let mut reasons = self.changes.reasons(touched.filter(|it| !it.is_empty()));
            reasons.extend(self.changes.own_tests(&suite.path));
            // A newly added init file is not yet among any suite's observed imports.
            let own = suite.files.iter().map(|file| &*self.inventory.files[*file as usize]);
            let is_new = |file: &&str| self.changes.has_come_or_gone(file);
            reasons.extend(own.filter(is_new).map(|file| Why::TestChanged.at(file)));
            reasons.into_iter().map(|reason| self.at_changed_path(reason)).collect()
        }
    }

    fn bluntly(&self, suite: &Suite) -> Vec<Reason> {
        let counts = |file: &str| file == suite.path || !self.inventory.is_separate(file);
        let changed = self.changed.iter().filter(|(file, _)| counts(file));
        let reason = |(file, path): (&&str, &&str)| match *file == suite.path {
            true => Why::TestChanged.at(*path),
            false => Why::TestChanged.at(*path).with(UNOBSERVED),
        };
        changed.map(reason).collect()
    }

    fn at_changed_path(&self, reason: Reason) -> Reason {
        let changed = reason.path.as_deref().and_then(|file| self.changed.get(file));
        Reason { path: changed.map(ToString::to_string).or(reason.path), ..reason }
    }
}

/// The files that some test has firmly used.
pub fn claimed<'a>(uses: impl Iterator<Item = &'a LastUses>) -> foldhash::HashSet<&'a str> {
    let all = uses.flat_map(|uses| uses.groups.values().flatten());
    all.filter(|used| matches!(used.0, Kind::File | Kind::Import)).map(|it| &*it.1).collect()
}
