//! Two objects may both fit the image, and differ in references that cannot be read back from it.

use foldhash::HashMap;

use super::Obstacle;
use super::linked::Linked;
use super::matching::{self, Span};
use super::object_file::{ObjectFile, Role};
use super::placement::Placed;

/// `rivals` fit the image too, but others had taken their symbols.
pub fn conflict(image: &Linked, placed: &[Placed], rivals: &[Placed]) -> Option<Obstacle> {
    let places: HashMap<_, _> =
        rivals.iter().flat_map(sections).fold(HashMap::default(), |mut places, it| {
            places.entry(it.2.range.clone()).or_insert_with(Vec::new).push(it);
            places
        });
    placed.iter().flat_map(sections).find_map(|(object, section, span)| {
        let differs = |(rival, its_section, its_span): &&(&ObjectFile, usize, &Span)| {
            unread(image, object, section, span) != unread(image, rival, *its_section, its_span)
        };
        let (rival, ..) = places.get(&span.range)?.iter().find(differs)?;
        Some(Obstacle::Rivals(object.origin.source.clone(), rival.origin.source.clone()))
    })
}

fn sections(placed: &Placed) -> impl Iterator<Item = (&ObjectFile, usize, &Span)> {
    let spans = placed.found.spans.iter().filter(|(_, span)| !span.range.is_empty());
    spans.map(|(section, span)| (&placed.object, *section, span))
}

/// The offset, target and addend of each reference that the image does not confirm.
fn unread<'a>(
    image: &Linked,
    object: &'a ObjectFile,
    index: usize,
    span: &Span,
) -> Vec<(usize, &'a [u8], i64)> {
    let section = &object.sections[index];
    let read: Vec<usize> =
        matching::readings(image, section, span).map(|(it, ..)| it.offset).collect();
    let unread = section.relocations.iter().filter(|it| read.binary_search(&it.offset).is_err());
    let describe = |relocation: &super::object_file::Relocation| {
        let (symbol, addend) = (&object.symbols[relocation.symbol], relocation.addend.unwrap_or(0));
        // The names of local labels differ between equal objects.
        let home = symbol.section.filter(|_| symbol.is_local()).map(|at| &object.sections[at]);
        let (target, addend) = match home {
            Some(home) if home.role == Role::Merged => {
                object.constant(symbol, addend).unwrap_or((&home.bytes, addend))
            }
            Some(home) => (home.name.as_bytes(), addend.wrapping_add(symbol.value as i64)),
            None => (&symbol.name[..], addend),
        };
        (relocation.offset, target, addend)
    };
    unread.map(describe).collect()
}
