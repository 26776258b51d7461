//! Reads every file that the suites reach, once, and gives each suite its transitive dependencies.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::suite::Inventory;

use super::discovery::Candidate;
use super::links::{Condition, Links, Project, Role};
use super::named::is_specific;
use super::pattern::{Matcher, file_name, folder_of, has_extension};
use super::python::{self, ListenerSigns};
use super::reference::{Reference, WILDCARD};
use super::robot_file::{self, Outline};

/// Robot reads these, but not as plain text.
const FOREIGN_FORMATS: [&str; 7] = ["rst", "rest", "md", "markdown", "rbt", "rsrc", "json"];

/// A larger file is bulk data, not a list of paths.
const MAX_WORDS_BYTES: usize = 1 << 20;

type NodeId = usize;

/// A file in one role.
struct Node<'a> {
    path: Cow<'a, str>,
    role: Role,
    facts: Facts,
    edges: Vec<(NodeId, Condition<'a>)>,
    hints: Vec<String>,
}

#[derive(Default)]
struct Facts {
    outline: Outline,
    /// Unlike the outline's, this one does not make a suite of a resource.
    link_doubt: Option<String>,
    uses_data_driver: bool,
    listener: ListenerSigns,
}

#[derive(Default)]
pub struct Graph<'a> {
    nodes: Vec<Node<'a>>,
    ids: HashMap<(Cow<'a, str>, Role), NodeId>,
}

/// A suite's folder, and the nodes of its init files and, last, its own file.
pub struct Start<'a> {
    folder: &'a str,
    nodes: Vec<NodeId>,
}

pub struct Dependencies {
    pub files: Vec<u32>,
    pub generates_tests: bool,
    pub doubt: Option<String>,
}

impl<'a> Graph<'a> {
    pub fn load(project: &Project<'a>, suite_files: impl Iterator<Item = &'a str>) -> Self {
        let mut graph = Self::default();
        for path in suite_files {
            graph.id(path.into(), Role::Robot);
        }
        let mut done = 0;
        while done < graph.nodes.len() {
            let wave: Vec<(Facts, Links)> = graph.nodes[done..]
                .par_iter()
                .map(|node| read(project, &node.path, node.role))
                .collect();
            for (mut facts, Links { links, hints, doubt }) in wave {
                facts.link_doubt = doubt;
                let edges =
                    links.into_iter().map(|link| (graph.id(link.path, link.role), link.condition));
                let edges = edges.collect();
                let node = &mut graph.nodes[done];
                (node.facts, node.edges, node.hints) = (facts, edges, hints);
                done += 1;
            }
        }
        graph
    }

    fn id(&mut self, path: Cow<'a, str>, role: Role) -> NodeId {
        *self.ids.entry((path, role)).or_insert_with_key(|(path, _)| {
            let (path, facts) = (path.clone(), Facts::default());
            self.nodes.push(Node { path, role, facts, edges: Vec::new(), hints: Vec::new() });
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
        Start { folder: folder_of(suite.path), nodes: nodes.copied().collect() }
    }

    /// The sorted paths that some suite reaches, as an inventory without suites, and what each suite depends on.
    pub fn dependencies(
        &mut self,
        project: &Project<'a>,
        starts: &[Start],
    ) -> (Inventory, Vec<Dependencies>) {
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
        for &id in &claimed {
            hinted.remove(&file_of[id]);
        }
        let mut inventory = Inventory { files, hinted, ..Inventory::default() };
        let mut shared = HashSet::default();
        // Hints are left out: a product that finds a file by one finds its own.
        for &(target, condition) in claimed.iter().flat_map(|&id| &self.nodes[id].edges) {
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
            Dependencies { files, generates_tests: self.generates_tests(linked), doubt }
        });
        (inventory, dependencies.collect())
    }

    fn generates_tests(&self, reached: &[NodeId]) -> bool {
        let any = |sign: fn(&Facts) -> bool| reached.iter().any(|&id| sign(&self.nodes[id].facts));
        any(|facts| facts.uses_data_driver)
            || any(|facts| facts.listener.listens) && any(|facts| facts.listener.adds_tests)
    }

    fn is_suite(&self, id: NodeId) -> bool {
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
            for &(target, condition) in &self.nodes[id].edges {
                let applies = || match condition {
                    Condition::Always | Condition::ForProduct(_) => true,
                    Condition::UnlessSuite => !self.is_suite(target),
                    Condition::ForSuitesIn(folder) => folder == start.folder,
                };
                if !seen[target] && applies() {
                    seen[target] = true;
                    reached.push(target);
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
        let mut holders: HashMap<&str, Vec<NodeId>> = HashMap::default();
        for &id in claimed {
            self.nodes[id].hints.iter().for_each(|hint| holders.entry(hint).or_default().push(id));
        }
        let matches = |(hint, holders): (&str, Vec<NodeId>)| {
            let name = file_name(hint);
            let named = || by_name.get(name).map_or(&[][..], Vec::as_slice);
            let candidates = if name.contains(WILDCARD) { &targets } else { named() };
            let matcher = Matcher::new(hint);
            let fits = |id: &NodeId| matcher.matches(&self.nodes[*id].path);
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
            let edges = matched.iter().map(|&id| (id, Condition::Always)).collect();
            let path = self.nodes[matched[0]].path.clone();
            self.nodes.push(Node {
                path,
                role: Role::Data,
                facts: Facts::default(),
                edges,
                hints: Vec::new(),
            });
            holders.iter().for_each(|&id| self.nodes[id].edges.push((hub, Condition::Always)));
        }
        any
    }
}

fn read<'a>(project: &Project<'a>, path: &str, role: Role) -> (Facts, Links<'a>) {
    let mut facts = Facts::default();
    let bytes = match role {
        Role::Data => Ok(Vec::new()),
        Role::Robot if has_extension(path, &FOREIGN_FORMATS) => {
            Err("is not in Robot's plain text format".to_owned())
        }
        _ => project.tree.source.read(path).map_err(|error| format!("cannot be read: {error}")),
    };
    let bytes = match bytes {
        Ok(bytes) if !bytes.is_empty() => bytes,
        empty_or_unreadable => {
            facts.outline.doubt = empty_or_unreadable.err();
            return (facts, Links::default());
        }
    };
    let text =
        str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Cow::Borrowed);
    let mut references = Vec::new();
    match role {
        Role::Robot => {
            facts.outline = robot_file::parse(&text, &project.configured, &mut references);
            if matches!(text, Cow::Owned(_)) {
                facts.outline.doubt = Some("is not valid UTF-8".to_owned());
            }
        }
        Role::Python => facts.listener = python::scan(&text, &mut references),
        Role::Words if text.len() <= MAX_WORDS_BYTES => {
            let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
            lines.for_each(|line| super::steps::scan_line(line, &mut references));
        }
        Role::Words | Role::Data => {}
    }
    facts.uses_data_driver =
        references.iter().any(|reference| matches!(reference, Reference::DataDriver { .. }));
    let links = project.resolve(path, !facts.outline.tests.is_empty(), &references);
    (facts, links)
}
