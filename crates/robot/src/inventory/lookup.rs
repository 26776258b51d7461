//! Numbers the pieces of all files, and finds what each may use in any suite. Suites share this
//! work, and only pick from it what they have imported.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::graph::{Graph, NodeId};
use super::names::{self, ANY_NAME, Names};
use super::pattern::file_name;
use super::pieces::{Kind, Piece};
use super::reference::WILDCARD;
use super::uses::Scope;

pub type PieceId = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Space {
    Keywords,
    Variables,
}

#[derive(Default)]
pub struct Definitions {
    keywords: Names,
    variables: Names,
}

impl Definitions {
    pub fn of(&self, space: Space) -> &Names {
        match space {
            Space::Keywords => &self.keywords,
            Space::Variables => &self.variables,
        }
    }

    fn add(&mut self, piece: &Piece, id: PieceId) {
        match piece.kind {
            Kind::Keyword => self.keywords.insert(&piece.name, id),
            Kind::Variable | Kind::Default => self.variables.insert(&piece.name, id),
            _ => {}
        }
    }
}

/// A name in use, with its definitions outside suite files.
pub struct Need<'g> {
    pub space: Space,
    pub name: &'g str,
    pub candidates: Vec<PieceId>,
}

/// How much documentation and how many tags some code can see.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sight {
    #[default]
    Nothing,
    TestsAndSuites,
    Everything,
}

pub struct Needs<'g> {
    pub literal: Vec<Need<'g>>,
    pub computed: Vec<Need<'g>>,
    /// Numbers of the variables that some step sets beyond its test.
    pub reads: Vec<usize>,
    pub sets: Vec<(usize, Scope)>,
    pub sight: Sight,
    pub reads_previous_test: bool,
}

pub struct Lookup<'g> {
    pub graph: &'g Graph<'g>,
    pub pieces: Vec<(NodeId, &'g Piece)>,
    /// The variables that some step sets beyond its test.
    pub lasting: Vec<&'g str>,
    first_piece: Vec<PieceId>,
    resources: Definitions,
    /// As `Owner.Keyword`.
    qualified: Names,
    /// One entry for each name that any suite file defines.
    in_suites: Definitions,
    lasting_numbers: HashMap<&'g str, usize>,
    lasting_names: Names,
    needs: Vec<OnceLock<Needs<'g>>>,
}

impl<'g> Lookup<'g> {
    pub fn new(graph: &'g Graph<'g>) -> Self {
        let (mut pieces, mut first_piece) = (Vec::new(), Vec::new());
        let (mut resources, mut in_suites) = (Definitions::default(), Definitions::default());
        let mut qualified = Names::default();
        let mut lasting = Vec::new();
        for (id, node) in graph.nodes.iter().enumerate() {
            first_piece.push(pieces.len());
            let name = file_name(&node.path);
            let owner = names::normal(name.rsplit_once('.').map_or(name, |(stem, _)| stem));
            for piece in &node.pieces {
                if !graph.is_suite(id) {
                    resources.add(piece, pieces.len());
                    if piece.kind == Kind::Keyword {
                        qualified.insert(&format!("{owner}.{}", piece.name), pieces.len());
                    }
                } else if piece.kind == Kind::Keyword && !in_suites.keywords.has(&piece.name)
                    || piece.kind != Kind::Keyword && !in_suites.variables.has(&piece.name)
                {
                    in_suites.add(piece, pieces.len());
                }
                let sets = piece.uses.sets.iter().filter(|(_, scope)| *scope > Scope::Test);
                lasting.extend(sets.map(|(name, _)| name.as_str()));
                pieces.push((id, piece));
            }
        }
        lasting.sort_unstable();
        lasting.dedup();
        let mut lasting_names = Names::default();
        lasting.iter().enumerate().for_each(|(number, name)| lasting_names.insert(name, number));
        Self {
            needs: pieces.iter().map(|_| OnceLock::new()).collect(),
            lasting_numbers: lasting.iter().copied().zip(0..).collect(),
            graph,
            pieces,
            lasting,
            first_piece,
            resources,
            qualified,
            in_suites,
            lasting_names,
        }
    }

    pub fn id(&self, node: NodeId, index: usize) -> PieceId {
        self.first_piece[node] + index
    }

    pub fn definitions_in(&self, node: NodeId) -> Definitions {
        let mut definitions = Definitions::default();
        for (index, piece) in self.graph.nodes[node].pieces.iter().enumerate() {
            if piece.kind != Kind::Default {
                definitions.add(piece, self.id(node, index));
            }
        }
        definitions
    }

    /// The numbers of the lasting variables that the file defines.
    pub fn lasting_in(&self, node: NodeId) -> impl Iterator<Item = usize> {
        let pieces = self.graph.nodes[node].pieces.iter();
        let variables = pieces.filter(|piece| piece.kind == Kind::Variable);
        variables.filter_map(|piece| self.lasting_numbers.get(&*piece.name).copied())
    }

    pub fn needs(&self, id: PieceId) -> &Needs<'g> {
        self.needs[id].get_or_init(|| self.find_needs(self.pieces[id].1))
    }

    fn find_needs(&self, piece: &'g Piece) -> Needs<'g> {
        const PROSE: [&str; 5] = [
            "testdocumentation",
            "testtags",
            "testmetadata",
            "suitedocumentation",
            "suitemetadata",
        ];
        let uses = &piece.uses;
        let calls = uses.calls.iter().map(|call| (Space::Keywords, &**call));
        let reads = uses.reads.iter().map(|name| (Space::Variables, &**name));
        let need = |(space, name): (Space, &'g str)| {
            let (mut candidates, mut in_suites) = (Vec::new(), Vec::new());
            self.resources.of(space).find(name, &mut candidates);
            if space == Space::Keywords && name != ANY_NAME {
                self.qualified.find(name, &mut candidates);
            }
            if candidates.is_empty() {
                self.in_suites.of(space).find(name, &mut in_suites);
            }
            (candidates.len() + in_suites.len() > 0).then_some(Need { space, name, candidates })
        };
        let mut lasting = Vec::new();
        uses.reads.iter().for_each(|name| self.lasting_names.find(name, &mut lasting));
        let sets = uses.sets.iter().filter(|(_, scope)| *scope > Scope::Test);
        let is_prose = |name: &String| PROSE.iter().any(|prose| names::overlap(name, prose));
        let (computed, literal) =
            calls.chain(reads).filter_map(need).partition(|need| need.name.contains(WILDCARD));
        Needs {
            literal,
            computed,
            reads: lasting,
            sets: sets.map(|(name, scope)| (self.lasting_numbers[&**name], *scope)).collect(),
            sight: match (uses.inspects_prose, uses.reads.iter().any(is_prose)) {
                (true, _) => Sight::Everything,
                (_, true) => Sight::TestsAndSuites,
                _ => Sight::Nothing,
            },
            reads_previous_test: uses.reads.iter().any(|name| name.starts_with("prevtest")),
        }
    }
}
