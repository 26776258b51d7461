//! The pieces of a Robot file that count on their own, each with an id of its cells.

use foldhash::HashMap;
use testsieve_core::{Digest, Fields};

use super::names;
use super::uses::Uses;

/// The index of the piece that stands for a file's bytes.
pub const WHOLE: usize = 0;
/// In a Robot file, the index of the piece that counts for all who use the file.
pub const SETTINGS: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Whole,
    Settings,
    Keyword,
    Variable,
    /// A variable that the configuration sets.
    Default,
    Test,
    /// The documentation, metadata and ordinary tags of another piece.
    Prose,
}

pub struct Piece {
    pub kind: Kind,
    /// For reasons, such as `keyword Join Network`.
    pub label: String,
    /// What a keyword or variable is looked up by.
    pub name: String,
    /// `None` where the file's own id speaks.
    pub id: Option<Digest>,
    pub uses: Uses,
    pub prose: Option<usize>,
}

impl Piece {
    pub fn whole(uses: Uses) -> Self {
        let (label, name) = Default::default();
        Self { kind: Kind::Whole, label, name, id: None, uses, prose: None }
    }
}

/// The pieces of one file while it is read.
pub struct Drafts<'p> {
    path: &'p str,
    pieces: Vec<(Piece, Fields)>,
    definitions: HashMap<(bool, String), u64>,
}

impl<'p> Drafts<'p> {
    pub fn new(path: &'p str) -> Self {
        let pieces = vec![(Piece::whole(Uses::default()), Fields::default())];
        let mut drafts = Self { path, pieces, definitions: HashMap::default() };
        drafts.begin(Kind::Settings, "");
        drafts
    }

    pub fn begin(&mut self, kind: Kind, title: &str) -> usize {
        let mut fields = Fields::default();
        fields.text(self.path).number(kind as u64).text(title);
        let mut uses = Uses::default();
        let (label, name) = match kind {
            Kind::Keyword => (format!("keyword {title}"), names::pattern(title)),
            Kind::Variable | Kind::Default => {
                (format!("variable {}", title.trim_end_matches(['=', ' '])), names::assigned(title))
            }
            Kind::Settings => ("settings".into(), String::new()),
            Kind::Prose => (format!("documentation or tags of {title}"), String::new()),
            Kind::Test | Kind::Whole => Default::default(),
        };
        if !name.is_empty() {
            // A variable's first definition wins, and a keyword's second is an error even if equal.
            let earlier =
                self.definitions.entry((kind == Kind::Keyword, name.clone())).or_default();
            fields.number(*earlier);
            *earlier += 1;
        }
        if kind != Kind::Prose {
            uses.variables(title);
        }
        self.pieces.push((Piece { kind, label, name, id: None, uses, prose: None }, fields));
        self.pieces.len() - 1
    }

    /// Adds a statement to the piece's id, and gives the piece's uses to add to.
    pub fn add(&mut self, piece: usize, cells: &[&str]) -> &mut Uses {
        let (piece, fields) = &mut self.pieces[piece];
        fields.number(cells.len() as u64);
        for cell in cells {
            fields.text(cell);
        }
        &mut piece.uses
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
            let counted = if are_tags { &[&cells[..1], &acting].concat() } else { cells };
            let uses = self.add(piece, counted);
            acting.iter().for_each(|cell| uses.variables(cell));
        }
        let prose = self.pieces[piece].0.prose.unwrap_or_else(|| {
            let owner = self.pieces[piece].0.label.clone();
            self.begin(Kind::Prose, &owner)
        });
        self.pieces[piece].0.prose = Some(prose);
        let uses = self.add(prose, cells);
        cells.iter().for_each(|cell| uses.variables(cell));
    }

    pub fn finish(self) -> Vec<Piece> {
        let finish = |(mut piece, fields): (Piece, Fields)| {
            piece.id = (piece.kind != Kind::Whole).then(|| fields.finish());
            piece.uses.finish();
            piece
        };
        self.pieces.into_iter().map(finish).collect()
    }
}
