//! Walks from one suite's settings and tests to every piece that they can reach.
//!
//! A name leads to all its definitions in the files that the suite imports, whichever the search
//! order, privacy or version of Robot would pick. Only the suite's own file is sure to win.

use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::graph::{NodeId, Start};
use super::links::Role;
use super::lookup::{Definitions, Lookup, Need, PieceId, Sight, Space};
use super::pieces::{Kind, SETTINGS, WHOLE};

pub struct Walked {
    /// What counts for every test.
    pub shared: Vec<PieceId>,
    /// The test itself comes first. What is shared is in it only if the test's own steps use it.
    pub tests: Vec<Vec<PieceId>>,
    /// The resources that what is shared imports at run time, which overwrites their variables.
    pub imported_late: Vec<NodeId>,
}

/// `product` is the index of the one whose variables decide the imports, if any. `seen` has a flag
/// for each piece, and is left clear.
pub fn walk(lookup: &Lookup, start: &Start, product: Option<usize>, seen: &mut [bool]) -> Walked {
    let suite = start.suite();
    let mut walker = Walker {
        lookup,
        start,
        product,
        own: lookup.definitions_in(suite),
        imported: HashSet::default(),
        imports_late: false,
        next: HashMap::default(),
        matches: HashMap::default(),
        seen,
    };
    let pieces = lookup.graph.nodes[suite].pieces.iter().enumerate();
    let tests = pieces.filter(|(_, piece)| piece.kind == Kind::Test);
    let settings: Vec<PieceId> =
        start.nodes.iter().map(|&node| lookup.id(node, SETTINGS)).collect();
    let tests: Vec<PieceId> = tests.map(|(index, _)| lookup.id(suite, index)).collect();
    walker.find_imports(&[&settings[..], &tests].concat());

    // An init file has its own namespace, in which the suite's keywords hide nothing.
    let (above, own) = settings.split_at(settings.len() - 1);
    let mut roots = own.to_vec();
    if start.counts_whole {
        roots.extend(start.nodes.iter().map(|&node| lookup.id(node, WHOLE)));
    }
    let mut sight = Sight::Nothing;
    let shared = loop {
        let before = sight;
        let mut shared = walker.close(above, false, &mut sight, &[]);
        shared.extend(walker.close(&roots, true, &mut sight, &[]));
        if sight == before {
            shared.sort_unstable();
            shared.dedup();
            break shared;
        }
    };
    let is_file = |id: &PieceId| matches!(lookup.pieces[*id].1.kind, Kind::Settings | Kind::Whole);
    let files: Vec<PieceId> = shared.iter().copied().filter(is_file).collect();
    let early = walker.imported_by_settings(&settings);
    let late = files.iter().filter(|id| !early.contains(id)).map(|&id| lookup.pieces[id]);
    let imported_late =
        late.filter(|(_, piece)| piece.kind == Kind::Settings).map(|(node, _)| node).collect();
    let of_test = |&test: &PieceId| {
        let mut own_sight = sight;
        let reached = walker.close(&[test], true, &mut own_sight, &files);
        if own_sight == sight {
            return reached;
        }
        walker.close(&[&[test], &settings[..]].concat(), true, &mut own_sight, &[])
    };
    Walked { tests: tests.iter().map(of_test).collect(), shared, imported_late }
}

struct Walker<'w, 'g> {
    lookup: &'w Lookup<'g>,
    start: &'w Start<'w>,
    product: Option<usize>,
    own: Definitions,
    imported: HashSet<NodeId>,
    /// An import at run time overwrites variables, even the suite's and the command line's.
    imports_late: bool,
    next: HashMap<(PieceId, bool), Rc<[PieceId]>>,
    /// By computed name. Many pieces use the same one, which may match thousands.
    matches: HashMap<(Space, &'g str), Rc<[PieceId]>>,
    seen: &'w mut [bool],
}

impl<'g> Walker<'_, 'g> {
    /// An imported keyword may import more, so this goes on until nothing is new.
    fn find_imports(&mut self, roots: &[PieceId]) {
        // Tests wait until the settings have brought what they can.
        for roots in [&roots[..self.start.nodes.len()], roots] {
            loop {
                let before = (self.imported.len(), self.imports_late);
                let hides = self.start.nodes.len() == 1;
                let reached = self.close(roots, hides, &mut Sight::Nothing, &[]);
                for (node, piece) in reached.into_iter().map(|id| self.lookup.pieces[id]) {
                    self.imported.extend((piece.kind == Kind::Settings).then_some(node));
                    self.imports_late |= piece.uses.changes_lookup;
                }
                if before == (self.imported.len(), self.imports_late) {
                    break;
                }
                self.next.clear();
                self.matches.clear();
            }
        }
    }

    fn imported_by_settings(&self, roots: &[PieceId]) -> HashSet<PieceId> {
        let (mut found, mut pending) = (HashSet::default(), roots.to_vec());
        while let Some(id) = pending.pop() {
            if found.insert(id) && self.lookup.pieces[id].1.kind == Kind::Settings {
                pending.extend(self.files_named_by(id));
            }
        }
        found
    }

    /// All that `roots` reach, themselves first, short of `known`. Raises `sight` to what that sees.
    fn close(
        &mut self,
        roots: &[PieceId],
        own_hide: bool,
        sight: &mut Sight,
        known: &[PieceId],
    ) -> Vec<PieceId> {
        let (mut reached, mut computed) = (Vec::<PieceId>::new(), HashSet::default());
        let is_new = |seen: &mut [bool], id: PieceId| !std::mem::replace(&mut seen[id], true);
        reached.extend(roots.iter().filter(|id| is_new(self.seen, **id)));
        known.iter().for_each(|id| self.seen[*id] = true);
        let mut done = 0;
        while let Some(&id) = reached.get(done) {
            let (node, piece) = self.lookup.pieces[id];
            let is_seen = match piece.kind {
                Kind::Test => *sight >= Sight::TestsAndSuites,
                Kind::Settings if self.start.nodes.contains(&node) => {
                    *sight >= Sight::TestsAndSuites
                }
                _ => *sight == Sight::Everything,
            };
            let prose = piece.prose.filter(|_| is_seen).map(|index| self.lookup.id(node, index));
            let next = self.next(id, own_hide);
            reached.extend(next.iter().chain(&prose).filter(|id| is_new(self.seen, **id)));
            for need in &self.lookup.needs(id).computed {
                if computed.insert((need.space, need.name)) {
                    let matches = self.matches(need);
                    reached.extend(matches.iter().filter(|id| is_new(self.seen, **id)));
                }
            }
            done += 1;
            if self.lookup.needs(id).sight > *sight {
                (*sight, done) = (self.lookup.needs(id).sight, 0);
            }
        }
        reached.iter().chain(known).for_each(|id| self.seen[*id] = false);
        reached
    }

    fn next(&mut self, id: PieceId, own_hide: bool) -> Rc<[PieceId]> {
        if let Some(next) = self.next.get(&(id, own_hide)) {
            return next.clone();
        }
        let mut next = self.files_named_by(id);
        let (node, piece) = self.lookup.pieces[id];
        next.extend((piece.kind != Kind::Whole).then(|| self.lookup.id(node, SETTINGS)));
        for need in &self.lookup.needs(id).literal {
            let is_hidden = own_hide
                && self.own.of(need.space).has(need.name)
                && (need.space == Space::Keywords || !self.imports_late);
            // Robot has announced that a resource's own keyword will come to win.
            self.resolve(need, |home| !is_hidden || home == node, &mut next);
        }
        next.sort_unstable();
        next.dedup();
        self.next.entry((id, own_hide)).or_insert(next.into()).clone()
    }

    fn matches(&mut self, need: &Need<'g>) -> Rc<[PieceId]> {
        if let Some(matches) = self.matches.get(&(need.space, need.name)) {
            return matches.clone();
        }
        let mut matches = Vec::new();
        self.resolve(need, |_| true, &mut matches);
        self.matches.entry((need.space, need.name)).or_insert(matches.into()).clone()
    }

    fn resolve(&self, need: &Need, may_win: impl Fn(NodeId) -> bool, found: &mut Vec<PieceId>) {
        self.own.of(need.space).find(need.name, found);
        found.extend(need.candidates.iter().filter(|&&candidate| {
            let (home, piece) = self.lookup.pieces[candidate];
            self.imported.contains(&home)
                && may_win(home)
                && (piece.kind != Kind::Default || self.imports_late)
        }));
    }

    /// A Robot file counts by its pieces where it is imported, and whole where it is only named.
    fn files_named_by(&self, id: PieceId) -> Vec<PieceId> {
        let (graph, (node, piece)) = (self.lookup.graph, self.lookup.pieces[id]);
        let follows_imports = piece.kind != Kind::Whole || graph.nodes[node].role != Role::Robot;
        let edges = graph.edges_of(node, id - self.lookup.id(node, WHOLE)).filter(|edge| {
            graph.applies(edge, self.start)
                && self.product.is_none_or(|product| !edge.ruled_out.contains(&product))
        });
        let targets = edges.map(|edge| {
            let is_robot = graph.nodes[edge.target].role == Role::Robot;
            let by_pieces = edge.is_import && follows_imports && is_robot;
            self.lookup.id(edge.target, if by_pieces { SETTINGS } else { WHOLE })
        });
        targets.collect()
    }
}
