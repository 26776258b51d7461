//! Turns the walks of all suites into the inventory's parts, and adds what a test inherits from
//! those that run before it.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::suite::{Part, Reach, TestCode};
use testsieve_core::{Digest, Fields};

use super::graph::Start;
use super::lookup::{Lookup, PieceId};
use super::reference::readable;
use super::uses::Scope;
use super::walk::{Walked, walk};

/// The inventory's parts, each once.
pub struct Parts<'p> {
    pub list: Vec<Part>,
    lookup: &'p Lookup<'p>,
    /// By node, the index of its file.
    file_of: &'p [u32],
    of_piece: Vec<Option<u32>>,
    numbers: HashMap<(u32, Option<Digest>), u32>,
}

/// What outlasts the test that brings it about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum State {
    Variable(usize),
    /// The imports or the search order, as this piece leaves them.
    Lookup(PieceId),
    PreviousTest,
}

/// The code that has had a hand in a state so far.
#[derive(Default)]
struct Origin {
    /// Of its pieces.
    id: Option<Digest>,
    /// The latest suite file.
    file: u32,
    /// The parts among it that are whole files, whose ids are not known here.
    files: FixedBitSet,
}

impl Origin {
    fn add(&mut self, later: &Self) {
        let ids = self.id.into_iter().chain(later.id);
        self.id = Some(ids.fold(&mut Fields::default(), Fields::digest).finish());
        self.file = later.file;
        self.files.union_with(&later.files);
    }
}

type Origins = BTreeMap<State, Origin>;

#[derive(Default)]
struct Effects {
    reads: HashSet<State>,
    sets: BTreeMap<State, Scope>,
}

impl<'p> Parts<'p> {
    pub fn new(lookup: &'p Lookup<'p>, file_of: &'p [u32]) -> Self {
        let of_piece = vec![None; lookup.pieces.len()];
        Self { list: Vec::new(), lookup, file_of, of_piece, numbers: HashMap::default() }
    }

    /// For each suite, in Robot's order.
    pub fn reaches(&mut self, starts: &[Start], product: Option<usize>) -> Vec<Reach> {
        let lookup = self.lookup;
        let walks: Vec<Walked> = starts
            .par_iter()
            .map_init(
                || vec![false; lookup.pieces.len()],
                |seen, start| walk(lookup, start, product, seen),
            )
            .collect();
        let mut global = BTreeMap::new();
        starts
            .iter()
            .zip(walks)
            .map(|(start, walked)| self.reach(start, &walked, &mut global))
            .collect()
    }

    fn reach(&mut self, start: &Start, walked: &Walked, global: &mut Origins) -> Reach {
        let file = self.file_of[start.suite()];
        let is_shared: HashSet<PieceId> = walked.shared.iter().copied().collect();
        let common = self.effects(&walked.shared, &is_shared);
        let mut shared: Vec<u32> = walked.shared.iter().map(|&id| self.of_piece(id)).collect();
        // A variable that the suite's own fixtures set is taken to start afresh.
        let inherited = || global.iter().filter(|(state, _)| !common.sets.contains_key(state));
        let overwritten =
            walked.imported_late.iter().flat_map(|&node| self.lookup.lasting_in(node));
        let overwritten: HashSet<State> = overwritten.map(State::Variable).collect();
        for (state, origin) in inherited().filter(|(state, _)| common.reads.contains(state)) {
            self.inherit(*state, origin, &mut shared);
        }
        let shared = sorted(shared);
        let of_shared = self.origin(file, None, &shared);
        let mut for_later_suites = Origins::default();
        for (&state, _) in common.sets.iter().filter(|(_, scope)| **scope == Scope::Global) {
            for_later_suites.entry(state).or_default().add(&of_shared);
        }

        let effects: Vec<Effects> =
            walked.tests.iter().map(|reached| self.effects(reached, &is_shared)).collect();
        let looks_back =
            effects.iter().chain([&common]).any(|own| own.reads.contains(&State::PreviousTest));
        let mut local = Origins::default();
        let mut tests = Vec::new();
        for (reached, mut own) in walked.tests.iter().zip(effects) {
            let TestCode { steps, mut parts } = self.own_code(reached, &is_shared);
            for (state, origin) in &local {
                let meets = match state {
                    State::Lookup(_) => !own.sets.contains_key(state),
                    _ => own.reads.contains(state) || common.reads.contains(state),
                };
                if meets {
                    self.inherit(*state, origin, &mut parts);
                }
            }
            for (state, origin) in inherited().filter(|(state, _)| own.reads.contains(state)) {
                if !(own.sets.contains_key(state) && overwritten.contains(state)) {
                    self.inherit(*state, origin, &mut parts);
                }
            }
            let mut parts = sorted(parts);
            own.sets.extend(looks_back.then_some((State::PreviousTest, Scope::Suite)));
            if !own.sets.is_empty() {
                let mut origin = self.origin(file, Some(steps), &parts);
                own.sets.keys().for_each(|state| local.entry(*state).or_default().add(&origin));
                origin.add(&of_shared);
                for (state, _) in own.sets.iter().filter(|(_, scope)| **scope == Scope::Global) {
                    for_later_suites.entry(*state).or_default().add(&origin);
                }
            }
            parts.retain(|part| shared.binary_search(part).is_err());
            tests.push(TestCode { steps, parts });
        }
        for (state, origin) in for_later_suites {
            global.entry(state).or_default().add(&origin);
        }
        Reach { shared, tests }
    }

    /// `reached` starts with the test.
    fn own_code(&mut self, reached: &[PieceId], is_shared: &HashSet<PieceId>) -> TestCode {
        let (mut steps, mut parts) = (Fields::default(), Vec::new());
        let prose = self.prose_of(reached[0]);
        for &id in reached.iter().filter(|id| !is_shared.contains(id)) {
            match self.lookup.pieces[id].1.id {
                Some(own) if id == reached[0] || Some(id) == prose => {
                    steps.digest(own);
                }
                _ => parts.push(self.of_piece(id)),
            }
        }
        TestCode { steps: steps.finish(), parts }
    }

    fn prose_of(&self, id: PieceId) -> Option<PieceId> {
        let (node, piece) = self.lookup.pieces[id];
        piece.prose.map(|index| self.lookup.id(node, index))
    }

    fn effects(&self, reached: &[PieceId], is_shared: &HashSet<PieceId>) -> Effects {
        let mut effects = Effects::default();
        for &id in reached {
            let needs = self.lookup.needs(id);
            effects.reads.extend(needs.reads.iter().map(|&variable| State::Variable(variable)));
            effects.reads.extend(needs.reads_previous_test.then_some(State::PreviousTest));
            for &(variable, scope) in &needs.sets {
                let widest = effects.sets.entry(State::Variable(variable)).or_insert(scope);
                *widest = scope.max(*widest);
            }
            if self.lookup.pieces[id].1.uses.changes_lookup && !is_shared.contains(&id) {
                effects.sets.insert(State::Lookup(id), Scope::Suite);
            }
        }
        effects
    }

    fn origin(&self, file: u32, steps: Option<Digest>, parts: &[u32]) -> Origin {
        let id_of = |&part: &u32| self.list[part as usize].id;
        let mut ids: Vec<Digest> = parts.iter().filter_map(id_of).chain(steps).collect();
        ids.sort_unstable();
        let id = ids.into_iter().fold(&mut Fields::default(), Fields::digest).finish();
        let files = parts.iter().copied().filter(|part| id_of(part).is_none());
        Origin { id: Some(id), file, files: files.map(|part| part as usize).collect() }
    }

    fn inherit(&mut self, state: State, origin: &Origin, parts: &mut Vec<u32>) {
        let label = match state {
            State::Variable(number) => {
                format!("earlier code that sets ${{{}}}", readable(self.lookup.lasting[number]))
            }
            State::Lookup(_) => "an earlier test that imports or sets the search order".into(),
            State::PreviousTest => "an earlier test".into(),
        };
        // Two states can have one origin.
        let id = origin.id.map(|id| Fields::default().digest(id).text(&label).finish());
        parts.push(self.number(origin.file, id, || label));
        parts.extend(origin.files.ones().map(|part| part as u32));
    }

    fn of_piece(&mut self, id: PieceId) -> u32 {
        if let Some(part) = self.of_piece[id] {
            return part;
        }
        let (node, piece) = self.lookup.pieces[id];
        let part = self.number(self.file_of[node], piece.id, || piece.label.clone());
        *self.of_piece[id].insert(part)
    }

    fn number(&mut self, file: u32, id: Option<Digest>, name: impl FnOnce() -> String) -> u32 {
        *self.numbers.entry((file, id)).or_insert_with(|| {
            self.list.push(Part { file, name: name(), id });
            self.list.len() as u32 - 1
        })
    }
}

fn sorted(mut parts: Vec<u32>) -> Vec<u32> {
    parts.sort_unstable();
    parts.dedup();
    parts
}
