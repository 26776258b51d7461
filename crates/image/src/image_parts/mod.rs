//! Takes an image apart into the sections of the object files that were linked into it.
//!
//! Nothing is believed: an object counts only where the image holds its bytes and its references
//! lead where they should. Data that no object explains counts by its bytes; such code is an
//! obstacle.

mod bounds;
mod by_symbols;
pub(crate) mod fields;
mod kinds;
mod linked;
mod matching;
mod names;
mod object_file;
mod parts;
mod placement;
mod references;
mod remainder;
mod rivals;
mod shape;
mod unwind;
mod whole;

use std::collections::HashSet;
use std::fmt;

use testsieve_core::build::Stamp;
use testsieve_core::image_parts::ImageParts;

use linked::Linked;
use placement::{Layout, Leeway};

pub use by_symbols::{has_relocations, parts_by_symbols};
pub use linked::is_executable;
pub use names::unnumbered;
pub use object_file::{ObjectFile, Origin};

/// With this option of the linker's, an image can be taken apart without its objects.
pub const EMIT_RELOCS: &str = "-Wl,--emit-relocs";

/// Why an image cannot be taken apart. Its text names the cause and the cure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Obstacle {
    NotExecutable,
    Architecture(u16),
    Stripped,
    Overlays,
    LinkTimeOptimisation,
    /// A function of the image that is in no object.
    UnknownCode(String),
    /// A section that linked code refers to, and its source.
    MissingSection(String, String),
    /// The sources of two different objects, either of which may have been linked.
    Rivals(String, String),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotExecutable => {
                write!(out, "it is no ELF executable; name the linker's output in `coverage.image`")
            }
            Self::Architecture(machine) => write!(
                out,
                "its ELF machine {machine} is none of x86-64, Arm, AArch64, AVR and RISC-V; \
                 select by traces, with `from = \"trace\"`"
            ),
            Self::Stripped => {
                write!(out, "it is stripped; list the unstripped file as an artifact")
            }
            Self::Overlays => write!(out, "its sections share addresses; link without overlays"),
            Self::LinkTimeOptimisation => {
                write!(out, "it was built with link-time optimisation; link with {EMIT_RELOCS}")
            }
            Self::UnknownCode(function) => write!(
                out,
                "no object file or library holds `{function}` as it was linked; link with \
                 {EMIT_RELOCS}, or keep the objects and name the libraries with \
                 -Wl,--dependency-file=NAME.d"
            ),
            Self::MissingSection(section, source) => write!(
                out,
                "it lacks {section} as the object of {source} has it; build again from clean"
            ),
            Self::Rivals(one, other) => write!(
                out,
                "the objects of {one} and {other} differ, and both fit it; build again from clean"
            ),
        }
    }
}

impl std::error::Error for Obstacle {}

/// An image, and the objects that have been found in it so far.
pub struct Dissection<'a> {
    image: Linked<'a>,
    layout: Layout,
    saw_intermediate_code: bool,
}

impl<'a> Dissection<'a> {
    pub fn new(
        image: &'a [u8],
        stamp_symbols: &[String],
        stamps: &'a [Stamp],
    ) -> Result<Self, Obstacle> {
        let image = Linked::parse(image, stamp_symbols, stamps)?;
        if fields::architecture(image.file.machine).is_none() {
            return Err(Obstacle::Architecture(image.file.machine.0));
        }
        Ok(Self { image, layout: Layout::default(), saw_intermediate_code: false })
    }

    /// Keeps those of `objects` that were linked. Of equal ones, the first wins.
    pub fn offer(&mut self, mut objects: Vec<ObjectFile>) {
        self.saw_intermediate_code |= objects.iter().any(|object| object.has_intermediate_code);
        objects.retain(|object| object.machine == self.image.file.machine);
        self.layout.add(&self.image, objects, Leeway::Patches);
    }

    /// For a toolchain's objects, which come in many similar variants. Counts those that it keeps.
    pub fn offer_variants(&mut self, mut objects: Vec<ObjectFile>) -> usize {
        const AVR_CORE: u64 = 0x7f;
        let file = &self.image.file;
        let core = |flags| (file.machine == object::elf::EM_AVR).then_some(flags & AVR_CORE);
        objects.retain(|object| {
            object.machine == file.machine && core(object.flags) == core(file.flags)
        });
        self.layout.add(&self.image, objects, Leeway::None)
    }

    /// The functions and variables of the image that no object has explained yet.
    pub fn wanted(&self) -> HashSet<&'a [u8]> {
        let gaps = self.layout.gaps(&self.image);
        gaps.iter().flat_map(|gap| self.image.definitions_in(gap)).map(|it| it.name).collect()
    }

    /// The wanted names, and the variables without content. Those may be the only sign of a
    /// library's member, but nothing about them shows which member they came from.
    pub fn wanted_with_variables(&self) -> HashSet<&'a [u8]> {
        let mut wanted = self.wanted();
        wanted.extend(self.layout.unclaimed_variables(&self.image));
        wanted
    }

    /// Whether anything that is wanted is more than a label.
    pub fn lacks_definitions(&self) -> bool {
        let gaps = self.layout.gaps(&self.image);
        gaps.iter()
            .flat_map(|gap| self.image.definitions_in(gap))
            .any(|it| it.size > 0 || it.kind == object::elf::STT_FUNC)
    }

    /// How the names of compilers for the image's processor start.
    pub fn architecture(&self) -> &'static str {
        fields::architecture(self.image.file.machine).unwrap_or_default()
    }

    /// Whether some object was compiled for link-time optimisation.
    pub fn saw_intermediate_code(&self) -> bool {
        self.saw_intermediate_code
    }

    /// The digest of all that goes on the target. Unlike the image's bytes, it stays the same when
    /// a stamp's length changes.
    pub fn digest(mut self) -> Result<testsieve_core::Digest, Obstacle> {
        self.complete()?;
        whole::digest(&self.image, &self.layout).map(|it| short(&it)).ok_or(Obstacle::NotExecutable)
    }

    /// The image's parts. Their `rest` holds only what the image itself shows.
    pub fn finish(mut self) -> Result<ImageParts, Obstacle> {
        let gaps = self.complete()?;
        let image = &self.image;
        let unexplained = remainder::without_padding(image, &self.layout, gaps);
        let unseen = remainder::reached_unseen(image, &self.layout, &unexplained);
        let (parts, order) = parts::all(image, &self.layout, unseen.as_deref());
        let rest = remainder::entries(image, &unexplained).into_iter().chain([order]).collect();
        Ok(ImageParts { rest, parts, static_ram: image.file.static_ram() })
    }

    /// Returns the ranges of addresses that no object explains.
    fn complete(&mut self) -> Result<Vec<std::ops::Range<u64>>, Obstacle> {
        let image = &self.image;
        if self.layout.objects.iter().any(|placed| placed.object.has_intermediate_code) {
            return Err(Obstacle::LinkTimeOptimisation);
        }
        if let Some(obstacle) = rivals::conflict(image, &self.layout.objects, &self.layout.rivals) {
            return Err(obstacle);
        }
        let missing = self.layout.search(image).err();
        let gaps = self.layout.gaps(image);
        if let Some(obstacle) = remainder::unknown_code(image, &gaps).or(missing) {
            let is_optimised = self.saw_intermediate_code;
            return Err(if is_optimised { Obstacle::LinkTimeOptimisation } else { obstacle });
        }
        Ok(gaps)
    }
}

fn short(digest: &crate::digest::Digest) -> testsieve_core::Digest {
    blake3::Hash::from_bytes(digest.finish()).into()
}
