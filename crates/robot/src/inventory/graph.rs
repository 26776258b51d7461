//! Reads every file that the suites reach, once, and gives each suite its transitive dependencies.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::suite::Inventory;

use super::content::{Content, Facts, read};
use super::discovery::Candidate;
use super::links::{Condition, Links, Project, Role};
use super::loaders::Loaders;
use super::named::{is_folder_word, is_specific};
use super::names;
use super::pattern::{Matcher, file_name, folder_of};
use super::pieces::{Kind, Piece, WHOLE};
use super::reference::WILDCARD;
use super::robot_file::Outline;
use super::uses::Uses;

pub type NodeId = usize;

/// A file in one role.
pub struct Node<'a> {
    pub path: Cow<'a, str>,
    pub role: Role,
    /// The whole file, and then the pieces of a Robot file.
    pub pieces: Vec<Piece>,
    facts: Facts,
    edges: Vec<Edge<'a>>,
    hints: Vec<String>,
    /// Sorted pairs of a piece and one of the edges that it holds.
    piece_edges: Vec<(usize, usize)>,
    /// Sorted pairs of a hint and a piece that holds it.
    piece_hints: Vec<(usize, usize)>,
    narrowed_by: Vec<String>,
}

impl<'a> Node<'a> {
    fn new(path: Cow<'a, str>, role: Role, edges: Vec<Edge<'a>>) -> Self {
        let (facts, hints, piece_edges, piece_hints, narrowed_by) = Default::default();
        let pieces = vec![Piece::whole(Uses::default())];
        Self { path, role, pieces, facts, edges, hints, piece_edges, piece_hints, narrowed_by }
    }
}

/// A [link](super::links::Link) between nodes.
pub struct Edge<'a> {
    pub target: NodeId,
    condition: Condition<'a>,
    pub is_import: bool,
    pub ruled_out: Vec<usize>,
}

impl Edge<'_> {
    fn plain(target: NodeId) -> Self {
        Self { target, condition: Condition::Always, is_import: false, ruled_out: Vec::new() }
    }
}

#[derive(Default)]
pub struct Graph<'a> {
    pub nodes: Vec<Node<'a>>,
    ids: HashMap<(Cow<'a, str>, Role), NodeId>,
}

/// A suite's folder, and the nodes of its init files and, last, its own file.
pub struct Start<'a> {
    folder: &'a str,
    pub nodes: Vec<NodeId>,
    /// Its tests come from data or cannot be read, so they may use anything in its files.
    pub counts_whole: bool,
}

impl Start<'_> {
    pub fn suite(&self) -> NodeId {
        self.nodes[self.nodes.len() - 1]
    }
}

pub struct Dependencies {
    pub files: Vec<u32>,
    pub generates_tests: bool,
    pub doubt: Option<String>,
    /// Whether the doubt concerns what a file says, and not only a file that is missing.
    pub has_unread_code: bool,
}

impl<'a> Graph<'a> {
    pub fn load(project: &mut Project<'a>, suite_files: impl Iterator<Item = &'a str>) -> Self {
        let mut graph = Self::default();
        let mut wave: Vec<NodeId> =
            suite_files.map(|path| graph.id(path.into(), Role::Robot)).collect();
        wave.sort_unstable();
        wave.dedup();
        let mut found = Loaders::default();
        while !wave.is_empty() {
            let nodes = wave.par_iter().map(|&id| &graph.nodes[id]);
            let contents: Vec<_> = nodes.map(|node| read(project, &node.path, node.role)).collect();
            let known = graph.nodes.len();
            for (&id, (content, links)) in wave.iter().zip(contents) {
                found.extend(&content.facts.loaders);
                graph.fill(id, content, links);
            }
            wave = (known..graph.nodes.len()).collect();
            if wave.is_empty() {
                // Files that were read before a loader was known may use it.
                let more_wrappers = found.wrappers.len() > project.loaders.wrappers.len();
                let more_folders = found.folders.len() > project.loaders.folders.len();
                wave.extend((0..known).filter(|&id| match graph.nodes[id].role {
                    Role::Python => more_wrappers || more_folders,
                    Role::Robot => more_wrappers,
                    _ => false,
                }));
                project.loaders.extend(&found);
            }
        }
        graph.distrust_overwritten_variables();
        graph
    }

    fn fill(&mut self, id: NodeId, content: Content, links: Links<'a>) {
        let edges = links.links.into_iter().map(|link| Edge {
            target: self.id(link.path, link.role),
            condition: link.condition,
            is_import: link.is_import,
            ruled_out: if link.is_import { link.ruled_out } else { Vec::new() },
        });
        let edges = edges.collect();
        let node = &mut self.nodes[id];
        node.piece_edges.clear();
        node.piece_hints.clear();
        for (piece, [edges, hints]) in content.owners.into_iter().zip(links.spans) {
            node.piece_edges.extend(edges.map(|edge| (piece, edge)));
            node.piece_hints.extend(hints.map(|hint| (hint, piece)));
        }
        node.piece_edges.sort_unstable();
        node.piece_hints.sort_unstable();
        node.facts = Facts { link_doubt: links.doubt, ..content.facts };
        (node.pieces, node.edges, node.hints) = (content.pieces, edges, links.hints);
        node.narrowed_by = links.narrowed_by;
    }

    /// A configured value decides no import if any step sets that variable, or any resource that is
    /// imported at run time defines it.
    fn distrust_overwritten_variables(&mut self) {
        let (mut set, mut late) = (HashSet::default(), Vec::new());
        for (id, node) in self.nodes.iter().enumerate() {
            for (index, piece) in node.pieces.iter().enumerate() {
                set.extend(piece.uses.sets.iter().map(|(name, _)| name.clone()));
                late.extend(self.edges_of(id, index).filter(|_| piece.uses.changes_lookup));
            }
        }
        let mut seen = HashSet::default();
        while let Some(edge) = late.pop() {
            if edge.is_import && seen.insert(edge.target) {
                let node = &self.nodes[edge.target];
                let defaults = node.pieces.iter().filter(|piece| piece.kind == Kind::Default);
                set.extend(defaults.map(|piece| piece.name.clone()));
                late.extend(&node.edges);
            }
        }
        let is_set = |name: &String| set.iter().any(|other| names::overlap(name, other));
        for node in self.nodes.iter_mut().filter(|node| node.narrowed_by.iter().any(is_set)) {
            node.edges.iter_mut().for_each(|edge| edge.ruled_out.clear());
        }
    }

    /// The products, by index, for which some import is ruled out.
    pub fn narrowed_products(&self) -> BTreeSet<usize> {
        let edges = self.nodes.iter().flat_map(|node| &node.edges);
        edges.flat_map(|edge| &edge.ruled_out).copied().collect()
    }

    pub fn edges_of(&self, id: NodeId, piece: usize) -> impl Iterator<Item = &Edge<'a>> {
        let node = &self.nodes[id];
        let all = if piece == WHOLE { &node.edges[..] } else { &[] };
        let first = node.piece_edges.partition_point(|&(holder, _)| holder < piece);
        let own = node.piece_edges[first..].iter().take_while(move |(holder, _)| *holder == piece);
        all.iter().chain(own.map(|&(_, edge)| &node.edges[edge]))
    }

    pub fn applies(&self, edge: &Edge, start: &Start) -> bool {
        match edge.condition {
            Condition::Always | Condition::ForProduct(_) => true,
            Condition::UnlessSuite => !self.is_suite(edge.target),
            Condition::ForSuitesIn(folder) => folder == start.folder,
        }
    }

    fn id(&mut self, path: Cow<'a, str>, role: Role) -> NodeId {
        *self.ids.entry((path, role)).or_insert_with_key(|(path, _)| {
            self.nodes.push(Node::new(path.clone(), role, Vec::new()));
            self.nodes.len() - 1
        })
    }

    pub fn outline(&self, path: &'a str) -> Option<&Outline> {
        self.ids.get(&(path.into(), Role::Robot)).map(|&id| &self.nodes[id].facts.outline)
    }

    pub fn may_hold_tests(&self, path: &'a str) -> bool {
        self.outline(path)
            .is_some_and(|outline| !outline.tests.is_empty() || outline.doubt.is_some())
    }

    pub fn start(&self, suite: &Candidate<'a>) -> Start<'a> {
        let nodes = suite.files().filter_map(|path| self.ids.get(&(path.into(), Role::Robot)));
        Start {
            folder: folder_of(suite.path),
            nodes: nodes.copied().collect(),
            counts_whole: false,
        }
    }

    /// The sorted paths that some suite reaches, as an inventory without suites, what each suite depends on,
    /// and the index of each node's path.
    pub fn dependencies(
        &mut self,
        project: &Project<'a>,
        starts: &[Start],
    ) -> (Inventory, Vec<Dependencies>, Vec<u32>) {
        let linked = self.reach_all(starts);
        let claimed = self.union(&linked);
        let first_of_hints = self.nodes.len();
        let with_hints = self.follow_hints(project, &claimed).then(|| self.reach_all(starts));
        let reached = with_hints.as_ref().unwrap_or(&linked);

        let mut used = self.union(reached);
        used.sort_unstable_by_key(|&id| &self.nodes[id].path);
        let mut files: Vec<String> = Vec::new();
        let mut file_of = vec![0; self.nodes.len()];
        for id in used {
            let path = &self.nodes[id].path;
            if files.last().is_none_or(|last| last != path) {
                files.push(path.to_string());
            }
            file_of[id] = files.len() as u32 - 1;
        }
        let mut hinted: BTreeSet<u32> = (0..files.len() as u32).collect();
        // What else a submodule holds is unknown, so it stays unclaimed.
        for &id in claimed.iter().filter(|&&id| self.nodes[id].role != Role::Absent) {
            hinted.remove(&file_of[id]);
        }
        let mut inventory = Inventory { files, hinted, ..Inventory::default() };
        let mut shared = HashSet::default();
        // Hints are left out: a product that finds a file by one finds its own.
        for &Edge { target, condition, .. } in claimed.iter().flat_map(|&id| &self.nodes[id].edges)
        {
            if let Condition::ForProduct(product) = condition {
                inventory.only_for.entry(file_of[target]).or_default().insert(product.to_owned());
            } else if target < first_of_hints {
                shared.insert(&*self.nodes[target].path);
            }
        }
        inventory.only_for.retain(|&file, _| !shared.contains(&*inventory.files[file as usize]));
        let dependencies = (reached, &linked).into_par_iter().map(|(reached, linked)| {
            let mut files: Vec<u32> = reached.iter().map(|&id| file_of[id]).collect();
            files.sort_unstable();
            files.dedup();
            let doubt = linked.iter().map(|&id| &self.nodes[id]).find_map(|node| {
                let doubt = node.facts.outline.doubt.as_ref().or(node.facts.link_doubt.as_ref())?;
                Some(format!("{} {doubt}", node.path))
            });
            let has_unread_code =
                linked.iter().any(|&id| self.nodes[id].facts.outline.doubt.is_some());
            Dependencies {
                files,
                generates_tests: self.generates_tests(linked),
                doubt,
                has_unread_code,
            }
        });
        let dependencies = dependencies.collect();
        (inventory, dependencies, file_of)
    }

    fn generates_tests(&self, reached: &[NodeId]) -> bool {
        let any = |sign: fn(&Facts) -> bool| reached.iter().any(|&id| sign(&self.nodes[id].facts));
        any(|facts| facts.uses_data_driver)
            || any(|facts| facts.listener.listens) && any(|facts| facts.listener.adds_tests)
    }

    pub fn is_suite(&self, id: NodeId) -> bool {
        !self.nodes[id].facts.outline.tests.is_empty()
    }

    fn reach_all(&self, starts: &[Start]) -> Vec<Vec<NodeId>> {
        let unseen = || vec![false; self.nodes.len()];
        starts.par_iter().map_init(unseen, |seen, start| self.reach(start, seen)).collect()
    }

    /// Breadth first, so that the nearest doubt is the one reported. Leaves `seen` as it was.
    fn reach(&self, start: &Start, seen: &mut [bool]) -> Vec<NodeId> {
        let mut reached: Vec<NodeId> = start.nodes.iter().rev().copied().collect();
        reached.iter().for_each(|&id| seen[id] = true);
        let mut done = 0;
        while let Some(&id) = reached.get(done) {
            for edge in &self.nodes[id].edges {
                if !seen[edge.target] && self.applies(edge, start) {
                    seen[edge.target] = true;
                    reached.push(edge.target);
                }
            }
            done += 1;
        }
        reached.iter().for_each(|&id| seen[id] = false);
        reached
    }

    fn union(&self, reached: &[Vec<NodeId>]) -> Vec<NodeId> {
        let mut is_reached = vec![false; self.nodes.len()];
        reached.iter().flatten().for_each(|&id| is_reached[id] = true);
        (0..self.nodes.len()).filter(|&id| is_reached[id]).collect()
    }

    /// Turns hints into edges to the files that they match; tells whether there were any.
    fn follow_hints(&mut self, project: &Project<'a>, claimed: &[NodeId]) -> bool {
        // By path, since a suite in a named folder has a second node as data.
        let path = |id: NodeId| &*self.nodes[id].path;
        let suites: HashSet<&str> =
            claimed.iter().filter(|&&id| self.is_suite(id)).map(|&id| path(id)).collect();
        let targets: Vec<NodeId> =
            claimed.iter().copied().filter(|&id| !suites.contains(path(id))).collect();
        let mut by_name: HashMap<&str, Vec<NodeId>> = HashMap::default();
        for &id in &targets {
            by_name.entry(file_name(&self.nodes[id].path)).or_default().push(id);
        }
        let mut holders: HashMap<&str, Vec<(NodeId, usize)>> = HashMap::default();
        for &id in claimed {
            for (index, hint) in self.nodes[id].hints.iter().enumerate() {
                holders.entry(hint).or_default().push((id, index));
            }
        }
        let matches = |(hint, holders): (&str, Vec<(NodeId, usize)>)| {
            let name = file_name(hint);
            let named = || by_name.get(name).map_or(&[][..], Vec::as_slice);
            let candidates = if name.contains(WILDCARD) { &targets } else { named() };
            let matcher = Matcher::new(hint);
            // Resources are there to be imported, and then count by keyword.
            let skips = is_folder_word(hint).then_some(Role::Robot);
            let fits = |id: &NodeId| {
                Some(self.nodes[*id].role) != skips && matcher.matches(&self.nodes[*id].path)
            };
            let matched: Vec<NodeId> = candidates.iter().copied().filter(fits).collect();
            let mut others = Vec::new();
            if is_specific(hint) {
                others.extend(project.tree.matching(hint).iter().copied());
                others.retain(|path| !suites.contains(path) && !project.tree.is_run_log(path));
            }
            (!matched.is_empty() || !others.is_empty()).then_some((holders, matched, others))
        };
        let found: Vec<_> = Vec::from_iter(holders).into_par_iter().filter_map(matches).collect();
        let any = !found.is_empty();
        for (holders, mut matched, others) in found {
            matched.extend(others.into_iter().map(|path| self.id(path.into(), Role::Data)));
            // One node for the hint keeps the edges from multiplying.
            let hub = self.nodes.len();
            let edges = matched.iter().map(|&id| Edge::plain(id)).collect();
            let path = self.nodes[matched[0]].path.clone();
            self.nodes.push(Node::new(path, Role::Data, edges));
            for (id, hint) in holders {
                let node = &mut self.nodes[id];
                let first = node.piece_hints.partition_point(|&(held, _)| held < hint);
                let held = node.piece_hints[first..].iter().take_while(|(held, _)| *held == hint);
                node.piece_edges.extend(held.map(|&(_, piece)| (piece, node.edges.len())));
                node.edges.push(Edge::plain(hub));
            }
        }
        self.nodes.iter_mut().for_each(|node| node.piece_edges.sort_unstable());
        any
    }
}
