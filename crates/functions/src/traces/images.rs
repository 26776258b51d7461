//! From the addresses in a trace to the parts of a product's images.

use std::ops::{Range, RangeInclusive};

use foldhash::HashSet;
use testsieve_core::execution::{Execution, FixedBitSet};
use testsieve_core::image_parts::ImageParts;
use testsieve_image::code::{Code, Found};

/// On a Cortex-M, a jump to one of these ends an interrupt.
const EXCEPTION_RETURNS: Range<u64> = 0xffff_ff00..0x1_0000_0000;
const RECENT_ADDRESSES: usize = 1 << 16;

pub struct Images {
    images: Vec<Image>,
    other_code: Vec<RangeInclusive<u64>>,
    bits: usize,
}

struct Image {
    name: String,
    code: Code,
    /// Each with the index of its part, by rising address.
    places: Vec<(Range<u64>, usize)>,
    /// The index that says that it started. `None` if it counts whole, as a bootloader does.
    start: Option<usize>,
}

impl Images {
    /// `files` are the product's ELF artifacts, by name. Each of `parts` must be of one of them.
    pub fn new(
        files: Vec<(String, Code)>,
        parts: &[ImageParts],
        other_code: Vec<RangeInclusive<u64>>,
    ) -> Result<Self, String> {
        let image = |(name, code)| Image { name, code, places: Vec::new(), start: None };
        let mut images = Vec::from_iter(files.into_iter().map(image));
        let (mut offset, count) = (0, parts.iter().map(|it| it.parts.len()).sum::<usize>());
        for (index, own) in parts.iter().enumerate() {
            let is_it = |image: &&mut Image| image.start.is_none() && lie_in(own, &image.code);
            let image = images.iter_mut().find(is_it);
            let image = image.ok_or("the ELF file that the build recorded is not here")?;
            let places = own.parts.iter().zip(offset..);
            image.places.extend(places.filter_map(|(part, at)| Some((part.place.clone()?, at))));
            image.places.sort_by_key(|(place, _)| place.start);
            image.start = Some(count + index);
            offset += own.parts.len();
        }
        Ok(Self { images, other_code, bits: count + parts.len() })
    }

    /// The first file that was taken apart.
    pub fn main_file(&self) -> Option<&str> {
        self.images.iter().find(|image| image.start.is_some()).map(|image| &*image.name)
    }
}

/// A file with other stamps is the same firmware, but their lengths may have moved its functions.
fn lie_in(parts: &ImageParts, code: &Code) -> bool {
    let starts = HashSet::from_iter(code.functions.iter().map(|it| it.range.start));
    let mut places = parts.parts.iter().filter_map(|part| Some((part.place.as_ref()?, part)));
    places.all(|(place, part)| {
        let first = code.functions.partition_point(|it| it.range.start < place.start);
        let mut inside = code.functions[first..].iter().take_while(|it| it.range.start < place.end);
        // The linker may have dropped the names of local functions, or folded one into another.
        inside.any(|it| part.functions.contains(&it.name))
            || (starts.contains(&place.start)
                && !code.functions.iter().any(|it| part.functions.contains(&it.name)))
    })
}

/// What one trace has shown so far.
pub struct Marks<'a> {
    images: &'a Images,
    executed: FixedBitSet,
    /// Nearly every address of a trace is one that has just been looked up.
    recent: Box<[u64; RECENT_ADDRESSES]>,
    pub is_empty: bool,
    pub shows_a_start: bool,
}

impl<'a> Marks<'a> {
    pub fn new(images: &'a Images) -> Self {
        // No address is looked for in the slot that it starts in.
        let recent = (0..RECENT_ADDRESSES as u64).map(|slot| (slot + 1) << 1);
        let recent = Box::from_iter(recent).try_into().expect("it has that length");
        let executed = FixedBitSet::with_capacity(images.bits);
        Self { images, executed, recent, is_empty: true, shows_a_start: false }
    }

    #[inline]
    pub fn knows(&self, address: u64) -> bool {
        self.recent[slot(address)] == address
    }

    /// `opcode` is empty where the trace has none.
    #[cold]
    pub fn note(&mut self, address: u64, opcode: &[u8]) -> Result<(), String> {
        let mut is_explained = self.images.other_code.iter().any(|range| range.contains(&address));
        let mut contradicted = None;
        for image in &self.images.images {
            let address = image.code.without_mode_bit(address);
            match image.code.find(address, opcode) {
                Found::Instruction => {}
                Found::SomethingElse => {
                    contradicted = Some(&image.name);
                    continue;
                }
                Found::NoCode => {
                    is_explained |= image.code.is_arm() && EXCEPTION_RETURNS.contains(&address);
                    continue;
                }
            }
            is_explained = true;
            // Several parts lie at one address where the linker has folded them.
            let before = &image.places[..image.places.partition_point(|it| it.0.start <= address)];
            let last = before.last().map(|(place, _)| place.start);
            let holders = before.iter().rev().take_while(|(place, _)| Some(place.start) == last);
            let holders = holders.filter(|(place, _)| address < place.end);
            self.executed.extend(holders.map(|(_, part)| *part));
            if image.code.starts.contains(&address) {
                self.shows_a_start = true;
                self.executed.extend(image.start);
            }
        }
        (self.recent[slot(address)], self.is_empty) = (address, false);
        match contradicted {
            _ if is_explained => Ok(()),
            Some(name) => Err(format!(
                "it is of another image, or of code that was written at run time: {name} has no \
                 such instruction at {address:#x}"
            )),
            // It may be a copy of one of the image's functions.
            None => Err(format!(
                "it shows code at {address:#x} that no ELF artifact holds; if that is a ROM or a \
                 bootloader, list its addresses in `coverage.other-code`"
            )),
        }
    }

    pub fn into_execution(self) -> Execution {
        Execution { executed: self.executed, ..Execution::default() }
    }
}

#[inline]
fn slot(address: u64) -> usize {
    (address >> 1) as usize % RECENT_ADDRESSES
}
