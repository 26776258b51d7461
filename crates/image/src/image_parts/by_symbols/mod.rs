//! Takes an image apart by its own symbols, for when no object file holds its code: after link-time
//! optimisation, or with another toolchain.
//!
//! A linked image no longer tells which variable a reference was meant for, since compilers reach
//! one variable from the address of another. So only functions and their strings are told apart, and
//! every variable counts for every test.

mod pieces;
mod relocations;
mod unrelocated;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use object::elf;
use testsieve_core::File;
use testsieve_core::build::Stamp;
use testsieve_core::image_parts::{ImageParts, Kind, LINKED_IMAGE, Part};

use super::linked::Linked;
use super::{Obstacle, kinds, parts, remainder, short};
use crate::digest::Digest;
use crate::elf::Elf;
use crate::stamp_texts;
use pieces::{Holds, Piece, Pieces};
use relocations::{Reference, Target};

/// Whether the linker has left the relocations in the image, in a form that is understood here.
pub fn has_relocations(bytes: &[u8]) -> bool {
    Elf::parse_without_symbols(bytes).is_some_and(|file| relocations::tables(&file).count() > 0)
}

/// Without relocations a part counts with its address, so all that a change moves has changed.
///
/// `are_strings_whole` says that no string literal goes on after a NUL. Otherwise one function may
/// read on into what looks like another's string, so strings count for every test.
pub fn parts_by_symbols(
    bytes: &[u8],
    stamp_symbols: &[String],
    stamps: &[Stamp],
    are_strings_whole: bool,
) -> Result<ImageParts, Obstacle> {
    let image = &Linked::parse(bytes, stamp_symbols, stamps)?;
    let references = relocations::read(image);
    let pieces = Pieces::of(image, references.as_deref().unwrap_or_default(), are_strings_whole);
    let taken = TakenApart { image, pieces: &pieces, references: references.as_deref() };

    let mut sorted = Vec::from_iter(pieces.all.iter().enumerate());
    sorted.retain(|(_, piece)| piece.holds != Holds::String);
    sorted.sort_by_key(|(_, piece)| &piece.name);
    let indices = HashMap::from_iter(sorted.iter().map(|(piece, _)| *piece).zip(0_u32..));
    let described = Vec::from_iter(sorted.iter().map(|(_, piece)| taken.describe(piece)));
    let of_tables = sorted.iter().zip(&described).filter(|((_, piece), _)| {
        kinds::lists_start_up_code(piece.section.kind, &crate::lossy(piece.section.name))
    });
    let start_up: HashSet<&usize> = of_tables.flat_map(|(_, (_, targets))| targets).collect();
    let read_as_data = taken.read_as_data();

    let part = |((index, piece), (digest, targets)): (&(usize, &Piece), &(Digest, BTreeSet<_>))| {
        let is_function = |target: &&usize| pieces.all[**target].holds == Holds::Functions;
        let callees = targets.iter().filter(is_function).filter(|it| *it != index).count();
        let kind = match piece.holds {
            Holds::Functions if read_as_data.contains(index) => Kind::Fixed,
            Holds::Functions if piece.range.contains(&(image.file.entry & !1)) => Kind::Entry,
            Holds::Functions if start_up.contains(index) => Kind::StartUp,
            Holds::Functions if parts::may_be_stub(piece.size(), callees) => Kind::Stub,
            Holds::Functions => Kind::Code,
            _ => Kind::Fixed,
        };
        let refers = BTreeSet::from_iter(targets.iter().filter_map(|it| indices.get(it)).copied());
        Part {
            source: LINKED_IMAGE.into(),
            name: piece.name.clone(),
            kind,
            digest: short(digest),
            functions: piece.functions.clone(),
            refers: refers.into_iter().collect(),
            place: (kind != Kind::Fixed).then(|| piece.range.clone()),
        }
    };
    let mut order = Digest::new("order");
    for piece in pieces.all.iter().filter(|it| matches!(it.holds, Holds::Variable | Holds::Bytes)) {
        order.tag(&piece.name);
    }
    // A heap or a stack that assembly reserves has no symbol with a size.
    for section in image.sections().filter(|it| it.flags & elf::SHF_WRITE.0 != 0) {
        order.numbers(&[section.size]);
    }
    let order = File::new("the order of the variables", short(&order), ());
    Ok(ImageParts {
        rest: remainder::entries(image, &[]).into_iter().chain([order]).collect(),
        parts: sorted.iter().zip(&described).map(part).collect(),
        static_ram: image.file.static_ram(),
    })
}

struct TakenApart<'a> {
    image: &'a Linked<'a>,
    pieces: &'a Pieces<'a>,
    /// By rising place. `None` if they are not known.
    references: Option<&'a [Reference<'a>]>,
}

impl TakenApart<'_> {
    /// Its digest, and the pieces that it refers to.
    fn describe(&self, piece: &Piece) -> (Digest, BTreeSet<usize>) {
        let (image, section, start) = (self.image, piece.section, piece.range.start);
        let mut digest = Digest::new("piece");
        digest.bytes(section.name).numbers(&[section.flags, section.alignment, piece.size()]);
        digest.bytes(&piece.neighbours);
        let mut targets = BTreeSet::new();
        let Some(references) = self.references else {
            digest.numbers(&[start]).bytes(&image.masked_bytes(&piece.range));
            return (digest, targets);
        };
        // Code lies before constants, and moves them. Nothing moves the variables in RAM.
        if piece.holds != Holds::Functions && section.flags & elf::SHF_WRITE.0 != 0 {
            digest.numbers(&[start - section.address]);
        }
        let from = |address| references.partition_point(|it| it.place < address);
        let own = &references[from(start)..from(piece.range.end)];
        let mut bytes = image.masked_bytes(&piece.range);
        for reference in own {
            let offset = reference.place - start;
            let field = bytes.iter_mut().skip(offset as usize).zip(reference.bits.to_le_bytes());
            field.for_each(|(byte, bits)| *byte &= !bits);
            digest.numbers(&[offset, reference.kind.into()]);
            match reference.target {
                Target::Outer { name, value } => _ = digest.bytes(name).numbers(&[value]),
                Target::Address { address, section, beside } => {
                    digest.numbers(&[beside]);
                    targets.extend(self.name_place(address, section, &mut digest));
                }
                Target::Label { name, address, section, beside } => {
                    digest.bytes(name).numbers(&[beside]);
                    targets.extend(self.name_label(address, section, &mut digest));
                }
            }
        }
        digest.bytes(&bytes);
        (digest, targets)
    }

    /// A label counts by its place in data, or inside a function. As a bound of code it moves freely.
    fn name_label(&self, address: u64, index: usize, digest: &mut Digest) -> Option<usize> {
        let section = &self.image.file.sections[index];
        if section.flags & elf::SHF_WRITE.0 != 0 {
            digest.numbers(&[address.wrapping_sub(section.address)]);
        }
        let before = self.pieces.nearest(address.saturating_sub(1), section);
        if let Some((_, table)) = before.filter(|(_, piece)| piece.holds == Holds::Bytes) {
            digest.tag(&table.name).numbers(&[address.wrapping_sub(table.range.start)]);
        }
        let (_, piece) = self.pieces.nearest(address, section)?;
        let is_bound = piece.holds == Holds::Functions && address == piece.range.start;
        (piece.range.contains(&address) && !is_bound)
            .then(|| self.name_place(address, index, digest))?
    }

    /// The functions that other code reads from, as from a table. No trace shows that.
    fn read_as_data(&self) -> HashSet<usize> {
        let function_at = |address| {
            let found = self.pieces.nearest(address, self.image.section_at(address)?);
            found.filter(|(_, it)| it.holds == Holds::Functions && it.range.contains(&address))
        };
        let is_start = |address: u64| {
            let mut symbols = self.image.symbols_in(&(address & !1..address.saturating_add(1)));
            symbols.any(|symbol| symbol.kind == elf::STT_FUNC)
        };
        let read = |reference: &Reference| {
            let (address, beside) = match reference.target {
                Target::Address { address, beside, .. } | Target::Label { address, beside, .. } => {
                    (address, beside)
                }
                Target::Outer { .. } => return None,
            };
            let address = address.wrapping_add(beside);
            let (index, _) = function_at(address).filter(|_| !is_start(address))?;
            // Data points into a function for its `switch`, and then not by a label.
            let is_label = matches!(reference.target, Target::Label { .. });
            function_at(reference.place).map_or(is_label, |(own, _)| own != index).then_some(index)
        };
        self.references.into_iter().flatten().filter(|it| !it.is_branch).filter_map(read).collect()
    }

    /// Tells an address in a way that holds when code moves, and returns the piece that it lies in.
    fn name_place(&self, address: u64, section: usize, digest: &mut Digest) -> Option<usize> {
        let (image, section) = (self.image, &self.image.file.sections[section]);
        let Some((index, piece)) = self.pieces.nearest(address, section) else {
            digest.bytes(section.name).numbers(&[address.wrapping_sub(section.address)]);
            return None;
        };
        let offset = address.wrapping_sub(piece.range.start);
        digest.numbers(&[offset]).tag(&piece.name);
        // A loop may start from just before its string.
        let is_at_end = offset.saturating_add(1) >= piece.size();
        let strings = self.pieces.all[index..].iter().take(1 + usize::from(is_at_end));
        for string in strings.filter(|piece| piece.holds == Holds::String) {
            digest.bytes(&stamp_texts::shortened(image.texts, image.bytes_in(&string.range)));
        }
        Some(index)
    }
}
