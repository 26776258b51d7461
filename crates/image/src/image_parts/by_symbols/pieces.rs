//! Cuts an image's sections into functions, variables, strings and nameless bytes.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use object::elf;

use super::super::linked::{self, Linked};
use super::super::{names, remainder};
use super::relocations::Reference;
use crate::code::mode_marks;
use crate::elf::Section;
use crate::lossy;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Holds {
    /// One function, or several that the linker folded or that share their ends.
    Functions,
    Variable,
    /// Text whose start is referred to. It counts for whatever refers to it.
    String,
    Bytes,
}

pub struct Piece<'a> {
    pub holds: Holds,
    pub range: Range<u64>,
    pub section: &'a Section<'a>,
    /// Unique, except that strings have none.
    pub name: String,
    pub functions: Vec<String>,
    /// For nameless bytes among code, the function that they may belong to.
    pub neighbours: Vec<u8>,
}

impl Piece<'_> {
    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }
}

pub struct Pieces<'a> {
    /// By rising address.
    pub all: Vec<Piece<'a>>,
}

impl<'a> Pieces<'a> {
    pub fn of(image: &'a Linked<'a>, references: &[Reference], has_strings: bool) -> Self {
        let data_marks = image.loaded.iter().flat_map(|&index| {
            let marks = mode_marks(&image.file, index).into_iter().filter(|it| it.1 == b'd');
            marks.map(move |(at, _)| image.file.sections[index].address + at as u64)
        });
        let mut cutter = Cutter {
            image,
            has_strings,
            targets: references.iter().filter_map(|it| it.target.address()).collect(),
            places: references.iter().map(|reference| reference.place).collect(),
            data_marks: data_marks.collect(),
            all: Vec::new(),
        };
        for section in image.sections().filter(|it| !linked::is_generated(&image.file, it)) {
            let mut end = section.address;
            for piece in named(image, section) {
                let is_between_functions = piece.holds == Holds::Functions;
                cutter.cut_nameless(section, end..piece.range.start, is_between_functions);
                end = piece.range.end;
                cutter.all.push(piece);
            }
            cutter.cut_nameless(section, end..section.address + section.size, false);
        }
        let mut taken: HashMap<String, usize> = HashMap::default();
        for piece in cutter.all.iter_mut().filter(|piece| piece.holds != Holds::String) {
            while let count @ 2.. =
                *taken.entry(piece.name.clone()).and_modify(|it| *it += 1).or_insert(1)
            {
                piece.name = format!("{} #{count}", piece.name);
            }
        }
        Self { all: cutter.all }
    }

    /// The last piece of the section that starts at or before `address`, or else its first.
    pub fn nearest(&self, address: u64, section: &Section) -> Option<(usize, &Piece<'a>)> {
        let before = |address| self.all.partition_point(|piece| piece.range.start < address);
        let own = before(section.address)..before(section.address + section.size);
        let last = own.clone().next_back()?;
        let index = before(address.saturating_add(1)).saturating_sub(1).clamp(own.start, last);
        Some((index, &self.all[index]))
    }
}

/// Symbols that overlap make one piece, which is a variable unless all of them are functions.
fn named<'a>(image: &Linked, section: &'a Section<'a>) -> Vec<Piece<'a>> {
    let end = section.address + section.size;
    let mut pieces: Vec<Piece> = Vec::new();
    for symbol in image.symbols_in(&(section.address..end)).filter(|symbol| symbol.size > 0) {
        let start = image.address_of(symbol);
        let range = start..start.saturating_add(symbol.size).min(end);
        let name = names::unnumbered(&lossy(symbol.name)).replace(".lto_priv", "");
        if pieces.last().is_none_or(|last| last.range.end <= start) {
            let (functions, neighbours) = Default::default();
            let (holds, range, name) = (Holds::Functions, range.clone(), name.clone());
            pieces.push(Piece { holds, range, section, name, functions, neighbours });
        }
        let Some(piece) = pieces.last_mut() else { continue };
        piece.range.end = piece.range.end.max(range.end);
        piece.name = name.min(std::mem::take(&mut piece.name));
        if matches!(symbol.kind, elf::STT_FUNC | elf::STT_GNU_IFUNC) {
            piece.functions.push(lossy(symbol.name));
        } else {
            piece.holds = Holds::Variable;
        }
    }
    pieces
}

struct Cutter<'a> {
    image: &'a Linked<'a>,
    has_strings: bool,
    /// The addresses that are referred to, and those that hold a reference.
    targets: HashSet<u64>,
    places: HashSet<u64>,
    data_marks: HashSet<u64>,
    all: Vec<Piece<'a>>,
}

impl<'a> Cutter<'a> {
    fn cut_nameless(&mut self, section: &'a Section<'a>, range: Range<u64>, is_in_code: bool) {
        let bytes = self.image.bytes_in(&range);
        let may_hold_strings =
            self.has_strings && section.flags & elf::SHF_WRITE.0 == 0 && !is_in_code;
        let (mut from, mut at) = (range.start, range.start);
        for run in bytes.split_inclusive(|byte| *byte == 0).filter(|_| may_hold_strings) {
            let string = at..at + run.len() as u64;
            at = string.end;
            let is_text = |byte: &u8| *byte >= b' ' || b"\x07\x08\t\n\x0b\x0c\r\x1b".contains(byte);
            if let [text @ .., 0] = run
                && text.iter().all(is_text)
                && self.targets.contains(&string.start)
                && !string.clone().any(|address| self.places.contains(&address))
                && self.ends_before(string.end..range.end)
            {
                self.add_bytes(section, from..string.start, false);
                from = string.end;
                let (name, functions, neighbours) = Default::default();
                let holds = Holds::String;
                self.all.push(Piece { holds, range: string, section, name, functions, neighbours });
            }
        }
        self.add_bytes(section, from..range.end, is_in_code);
    }

    /// Whether what follows some text is referred to by itself. If not, the text may only be the
    /// start of a table or of a wide string.
    fn ends_before(&self, rest: Range<u64>) -> bool {
        let bytes = self.image.bytes_in(&rest).iter();
        let mut following = bytes.zip(rest).map(|(byte, at)| (*byte, self.targets.contains(&at)));
        following.find(|(byte, is_target)| *byte != 0 || *is_target).is_none_or(|it| it.1)
    }

    fn add_bytes(&mut self, section: &'a Section<'a>, range: Range<u64>, is_in_code: bool) {
        let bytes = self.image.bytes_in(&range);
        let matters =
            |address: u64| self.targets.contains(&address) || self.places.contains(&address);
        let is_filler = is_in_code
            && is_between_functions(self.image, bytes)
            && !range.clone().any(|at| matters(at) || self.data_marks.contains(&at));
        let addresses = (0..bytes.len()).map(|at| (range.start + at as u64, bytes[at]));
        let mut content = addresses.filter(|(at, byte)| (*byte != 0 && !is_filler) || matters(*at));
        let Some((last, _)) = content.next_back() else { return };
        let before = self.all.last().filter(|_| is_in_code);
        let neighbours = before.map(|function| function.name.clone().into()).unwrap_or_default();
        // A reference at the very end reaches past its place.
        let is_reference = (last.saturating_sub(7)..=last).any(|at| self.places.contains(&at));
        let end = if is_reference { range.end.min(last + 8) } else { last + 1 };
        let name = format!("nameless bytes in {}", lossy(section.name));
        let (holds, range) = (Holds::Bytes, range.start..end);
        self.all.push(Piece { holds, range, section, name, functions: Vec::new(), neighbours });
    }
}

/// Whether the bytes only fill the room up to an aligned function.
fn is_between_functions(image: &Linked, bytes: &[u8]) -> bool {
    const NO_OPERATIONS: [&[u8]; 7] = [
        &[0, 0],
        &[0xff, 0xff],
        &[0xd4, 0xd4],
        &[0, 0xbf],
        &[0xc0, 0x46],
        &[0xaf, 0xf3],
        &[0, 0x80],
    ];
    remainder::is_no_operation(image, bytes)
        || (image.file.machine == elf::EM_ARM
            && bytes.len() < 16
            && bytes.chunks(2).all(|half| NO_OPERATIONS.contains(&half)))
}
