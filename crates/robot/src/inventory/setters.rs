//! Who may set a global variable by calling a keyword that sets it. A run shows who read such a
//! variable after it was set, but not that a new call may come to set it.

use std::collections::BTreeSet;

use foldhash::HashMap;
use testsieve_core::names::{self, Names};
use testsieve_core::suite::PieceKind;

use super::robot_file::Outline;

const STEP_PREFIXES: [&str; 5] = ["given", "when", "then", "and", "but"];

/// Gives each piece the global variables of all the keywords that it names, directly or through others.
pub fn spread(mut outlines: Vec<&mut Outline>) {
    let mut open: Vec<((usize, usize), &str)> = Vec::new();
    for (file, outline) in outlines.iter().enumerate() {
        let globals = outline.wording.globals.iter();
        open.extend(globals.map(|(label, piece)| ((file, *piece), label.as_str())));
    }
    let is_keyword = |(file, piece): (usize, usize)| {
        matches!(PieceKind::of(&outlines[file].pieces[piece].0), PieceKind::Keyword(_))
    };
    if !open.iter().any(|(piece, _)| is_keyword(*piece)) {
        return;
    }
    let callers = callers(&outlines);
    let (mut known, mut added) = (BTreeSet::from_iter(open.iter().copied()), Vec::new());
    while let Some((callee, label)) = open.pop() {
        for &caller in callers.get(&callee).into_iter().flatten() {
            if known.insert((caller, label)) {
                open.push((caller, label));
                added.push((caller, label.to_owned()));
            }
        }
    }
    for ((file, piece), label) in added {
        let id = outlines[file].pieces[piece].1;
        outlines[file].pieces.push((label, id));
    }
}

/// By keyword, the pieces that name it. Each is a file's index and a piece's.
fn callers(outlines: &[&mut Outline]) -> HashMap<(usize, usize), Vec<(usize, usize)>> {
    let (mut titles, mut keywords) = (Names::default(), Vec::new());
    for (file, outline) in outlines.iter().enumerate() {
        for (piece, (label, _)) in outline.pieces.iter().enumerate() {
            if let PieceKind::Keyword(title) = PieceKind::of(label) {
                names::spellings(title).for_each(|name| titles.insert(&name, keywords.len()));
                keywords.push((file, piece));
            }
        }
    }
    let mut by_cell: HashMap<&str, Vec<usize>> = HashMap::default();
    let mut callers: HashMap<_, Vec<_>> = HashMap::default();
    for (file, outline) in outlines.iter().enumerate() {
        for (piece, cells) in outline.wording.cells.iter().enumerate() {
            for cell in cells.lines() {
                let named = by_cell.entry(cell).or_insert_with(|| named_by(cell, &titles));
                for keyword in named {
                    callers.entry(keywords[*keyword]).or_default().push((file, piece));
                }
            }
        }
    }
    callers
}

fn named_by(cell: &str, titles: &Names) -> Vec<usize> {
    let is_prefix = |word: &str| STEP_PREFIXES.iter().any(|it| it.eq_ignore_ascii_case(word));
    let bare = cell.split_once(' ').filter(|(word, _)| is_prefix(word)).map(|(_, rest)| rest);
    let without_owner = cell.match_indices('.').map(|(at, _)| &cell[at + 1..]).take(8);
    let mut found = Vec::new();
    // A cell that starts with a variable is nearly always an argument, and would match every keyword.
    for name in [cell].into_iter().chain(bare).chain(without_owner) {
        if name.get(1..2) != Some("{") {
            titles.find(&names::pattern(name), &mut found);
        }
    }
    found
}
