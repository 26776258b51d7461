//! The pieces of a Robot file that count on their own, each with an id of its cells.

use foldhash::HashMap;
use testsieve_core::suite::PieceKind;
use testsieve_core::{Digest, Fields, names};

/// The index of the piece that counts for all who import the file.
pub const SETTINGS: usize = 0;
const PROSE: usize = 1;
const SETS_ENVIRONMENT: [&str; 3] =
    ["setenvironmentvariable", "appendtoenvironmentvariable", "removeenvironmentvariable"];

/// The pieces of one file while it is read.
pub struct Drafts {
    pieces: Vec<(String, Fields)>,
    definitions: HashMap<(bool, String), u64>,
    /// The labels of the variables that a piece sets beyond its test, each with that piece.
    lasting: Vec<(String, usize)>,
    cells: Vec<String>,
}

/// What [`super::setters`] needs to know of a file's pieces.
#[derive(Default)]
pub struct Wording {
    /// By piece, one cell a line.
    pub cells: Vec<String>,
    /// The labels of the global variables that a piece sets, each with that piece.
    pub globals: Vec<(String, usize)>,
}

impl Drafts {
    pub fn new() -> Self {
        let pieces =
            [PieceKind::Settings, PieceKind::Prose].map(|it| (it.label(), Fields::default()));
        Self {
            pieces: pieces.into(),
            definitions: HashMap::default(),
            lasting: Vec::new(),
            cells: vec![String::new(); 2],
        }
    }

    pub fn begin(&mut self, piece: PieceKind, title: &str) -> usize {
        let mut fields = Fields::default();
        fields.text(title);
        let name = match piece {
            PieceKind::Keyword(_) => Some((true, names::pattern(title))),
            PieceKind::Variable(_) => Some((false, names::assigned(title))),
            _ => None,
        };
        if let Some(name) = name {
            // A variable's first definition wins, and a keyword's second is an error even if equal.
            let earlier = self.definitions.entry(name).or_default();
            fields.number(*earlier);
            *earlier += 1;
        }
        let label = if piece == PieceKind::Test { format!("test {title}") } else { piece.label() };
        self.pieces.push((label, fields));
        self.cells.push(String::new());
        self.pieces.len() - 1
    }

    pub fn add(&mut self, piece: usize, cells: &[&str]) {
        let fields = self.pieces[piece].1.number(cells.len() as u64);
        cells.iter().fold(fields, Fields::text);
        if piece != PROSE {
            self.cells[piece].extend(cells.iter().flat_map(|cell| [*cell, "\n"]));
        }
    }

    /// A run shows who read such a variable after it was set, but not that it may come to be set.
    pub fn note_lasting_variables(&mut self, piece: usize, cells: &[&str]) {
        for (at, cell) in cells.iter().enumerate() {
            let is_global = match *cell {
                "VAR" => match cells.iter().find_map(|cell| cell.strip_prefix("scope=")) {
                    Some(scope) if names::normal(scope) == "suite" => false,
                    Some(scope) if !["local", "test", "task"].contains(&&*names::normal(scope)) => {
                        true
                    }
                    _ => continue,
                },
                _ if cell.len() > 50 || !cell.ends_with(['e', 'E']) => continue,
                _ => match names::normal(cell).trim_start_matches("builtin.") {
                    "setsuitevariable" => cells.iter().any(|cell| cell.starts_with("children=")),
                    "setglobalvariable" => true,
                    name if SETS_ENVIRONMENT
                        .contains(&name.trim_start_matches("operatingsystem.")) =>
                    {
                        let count = if name.contains("remove") { usize::MAX } else { 1 };
                        let names = cells[at + 1..].iter().take(count);
                        names.for_each(|name| self.note_global(piece, name));
                        continue;
                    }
                    _ => continue,
                },
            };
            let name = cells.get(at + 1).copied().unwrap_or_default();
            let label =
                if is_global { PieceKind::Global(name) } else { PieceKind::Variable(name) }.label();
            self.lasting.push((label, piece));
        }
    }

    /// The bare name of a Robot variable, or that of an environment variable.
    pub fn note_global(&mut self, piece: usize, name: &str) {
        self.lasting.push((PieceKind::Global(&format!("${{{name}}}")).label(), piece));
    }

    /// Reserved tags, which documentation can give too, change how Robot runs, and inline Python
    /// runs wherever it is. Among tags, a variable or a removal may concern a reserved one.
    pub fn add_prose(&mut self, piece: usize, cells: &[&str], are_tags: bool) {
        let acts = |cell: &&str| {
            let is_reserved = || cell.contains(':') && names::normal(cell).contains("robot:");
            cell.contains("${{")
                || is_reserved()
                || are_tags && (cell.contains('{') || cell.starts_with('-'))
        };
        let acting: Vec<&str> = cells.iter().copied().filter(acts).collect();
        if !acting.is_empty() {
            // Documentation gives tags only in its last line.
            let tags = [&cells[..1], &acting].concat();
            self.add(piece, if are_tags { &tags } else { cells });
        }
        let owner = self.pieces[piece].0.clone();
        self.add(PROSE, &[&owner]);
        self.add(PROSE, cells);
    }

    /// Labels and ids, by the indices that were given out. Those of lasting variables follow.
    pub fn finish(self) -> (Vec<(String, Digest)>, Wording) {
        let is_global =
            |it: &&(String, usize)| matches!(PieceKind::of(&it.0), PieceKind::Global(_));
        let globals = self.lasting.iter().filter(is_global).cloned().collect();
        let mut pieces = Vec::from_iter(self.pieces.into_iter().map(|(it, id)| (it, id.finish())));
        for (label, piece) in self.lasting {
            pieces.push((label, pieces[piece].1));
        }
        (pieces, Wording { cells: self.cells, globals })
    }
}
