//! Decides which objects were linked, and where each of their sections went.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use object::elf;

use super::linked::{self, Linked, Locals};
use super::matching::{Found, Matcher};
use super::object_file::{ObjectFile, Role, Symbol, is_assemblers_own};
use super::{Obstacle, kinds};
use crate::mask::Mask;

pub struct Placed {
    pub object: ObjectFile,
    pub found: Found,
    /// Sections that are referred to, whose address does not show and whose content does not count.
    pub unlocated: HashSet<usize>,
}

#[derive(Default)]
pub struct Layout {
    pub objects: Vec<Placed>,
    /// The build's other objects that would fit in the place of one of `objects`.
    pub rivals: Vec<Placed>,
    /// For each global name, the object and the symbol that the linker chose.
    pub owners: HashMap<Vec<u8>, (usize, usize)>,
    /// The image's symbols that an object has answered for.
    claimed: HashSet<usize>,
}

/// An object's symbols, each with the image's symbol that it became.
type Claims = Vec<(usize, usize)>;

/// How much of an object may differ from the image, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Leeway {
    None,
    /// The image's local symbols under its file name may be another file's.
    Namesake,
    /// Its data may have been changed after linking.
    Patches,
}

impl Layout {
    pub fn add(&mut self, image: &Linked, mut objects: Vec<ObjectFile>, most: Leeway) -> usize {
        let known = self.objects.len();
        // Another product's object may hold some of the same functions; the linked one holds all.
        objects.sort_by_cached_key(|object| {
            let is_in_image = |symbol: &&Symbol| !image.named(&symbol.name).is_empty();
            let defined = object.symbols.iter().filter(|symbol| symbol.section.is_some());
            let code = object.sections.iter().filter(|section| section.is_code());
            let size = code.map(|section| section.bytes.len()).sum::<usize>();
            std::cmp::Reverse((defined.filter(is_in_image).count(), size))
        });
        for leeway in
            [Leeway::None, Leeway::Namesake, Leeway::Patches].into_iter().filter(|it| *it <= most)
        {
            let allows_patches = leeway == Leeway::Patches;
            for object in std::mem::take(&mut objects) {
                match self.best_match(&Matcher { image, object: &object, allows_patches }, leeway) {
                    Some((found, claims)) => self.accept(object, found, claims),
                    None => objects.push(object),
                }
            }
        }
        for object in objects.into_iter().filter(|_| most > Leeway::None) {
            let matcher = Matcher { image, object: &object, allows_patches: false };
            if let Some((found, _)) = Self::default().best_match(&matcher, Leeway::Namesake) {
                self.rivals.push(Placed { object, found, unlocated: HashSet::default() });
            }
        }
        self.objects.len() - known
    }

    fn accept(&mut self, object: ObjectFile, found: Found, claims: Claims) {
        for (own, linked) in claims {
            self.claimed.insert(linked);
            if !object.symbols[own].is_local() {
                self.owners.insert(object.symbols[own].name.clone(), (self.objects.len(), own));
            }
        }
        self.objects.push(Placed { object, found, unlocated: HashSet::default() });
    }

    /// Several files of one name may have been linked, each with its own local symbols.
    fn best_match(&self, matcher: &Matcher, leeway: Leeway) -> Option<(Found, Claims)> {
        let Matcher { image, object, .. } = matcher;
        let shared = |locals: &Locals| {
            let own = object.symbols.iter().filter(|it| it.is_local() && it.section.is_some());
            own.filter(|it| locals.get(&it.name[..]).is_some_and(|at| !self.claimed.contains(at)))
                .count()
        };
        // For an object that names no source, the linker puts the object's own name.
        let is_its_name = |name: &[u8]| match &object.compiled_from {
            Some(source) => source.as_bytes() == name,
            None => name.ends_with(b".o") || name.ends_with(b".obj") || name.ends_with(b")"),
        };
        let units = image.units.iter().filter(|(name, _)| is_its_name(name));
        let mut units: Vec<_> = units.map(|(_, locals)| (shared(locals), locals)).collect();
        units.retain(|(shared, _)| *shared > 0);
        units.sort_by_key(|(shared, _)| std::cmp::Reverse(*shared));
        let no_locals = HashMap::default();
        units.push((0, &no_locals));
        let least = if leeway == Leeway::None { units[0].0 } else { 0 };
        let mut likely = units.iter().filter(|(shared, _)| *shared >= least);
        likely.find_map(|(_, locals)| self.attempt(matcher, locals))
    }

    fn attempt(&self, matcher: &Matcher, locals: &Locals) -> Option<(Found, Claims)> {
        let Matcher { image, object, .. } = *matcher;
        let exact = Matcher { allows_patches: false, ..*matcher };
        let (mut found, mut claims, mut tentative) = (Found::default(), Vec::new(), Vec::new());
        let loaded =
            object.sections.iter().filter(|it| matches!(it.role, Role::Copied | Role::Merged));
        for (section, &own) in loaded.flat_map(|it| it.symbols.iter().map(move |own| (it, own))) {
            let symbol = &object.symbols[own];
            let namesakes = match locals.get(&symbol.name[..]) {
                _ if !symbol.is_local() => image.named(&symbol.name),
                local => local.map(std::slice::from_ref).unwrap_or_default(),
            };
            for &index in namesakes {
                let linked = &image.file.symbols[index];
                let is_free = !self.claimed.contains(&index);
                let has_its_size = linked.size == symbol.size
                    || (section.is_code() && super::fields::shrinks_code(object.machine));
                let is_certain = symbol.binding == linked.binding
                    && matches!(symbol.binding, elf::STB_LOCAL | elf::STB_GLOBAL)
                    && !section.is_in_group();
                let is_overridden =
                    symbol.binding == elf::STB_WEAK && linked.binding == elf::STB_GLOBAL;
                if is_certain {
                    let address = image.address_of(linked);
                    (is_free && has_its_size && matcher.place_symbol(&mut found, symbol, address))
                        .then_some(())?;
                    claims.push((own, index));
                } else if is_free && has_its_size && !is_overridden {
                    tentative.push((own, index));
                }
            }
        }
        // Weak symbols, inline functions, and globals that the linker made local may be another's.
        for (own, index) in tentative {
            let address = image.address_of(&image.file.symbols[index]);
            if exact.place_symbol(&mut found, &object.symbols[own], address) {
                claims.push((own, index));
            }
        }
        (!claims.is_empty()).then_some((found, claims))
    }

    /// The image's variables without content that no object has answered for.
    pub fn unclaimed_variables<'a>(&self, image: &Linked<'a>) -> impl Iterator<Item = &'a [u8]> {
        let symbols = image.file.symbols.iter().enumerate();
        let is_zeroed = |section: usize| image.file.sections[section].kind == elf::SHT_NOBITS;
        symbols
            .filter(move |(index, it)| {
                it.size > 0 && it.section.is_some_and(is_zeroed) && !self.claimed.contains(index)
            })
            .map(|(_, symbol)| symbol.name)
    }

    /// The sorted addresses of the symbols that the linker defined.
    pub fn marks(&self, image: &Linked) -> Vec<u64> {
        let symbols = image.file.symbols.iter().enumerate().filter(|(index, it)| {
            it.kind == elf::STT_NOTYPE
                && it.size == 0
                && it.section.is_some()
                && !is_assemblers_own(it.name)
                && !self.claimed.contains(index)
        });
        let mut marks: Vec<u64> = symbols.map(|(_, symbol)| symbol.value).collect();
        marks.sort_unstable();
        marks
    }

    /// The ranges of addresses with content that nothing explains, each within one section.
    pub fn gaps(&self, image: &Linked) -> Vec<Range<u64>> {
        let explained = self.objects.iter().flat_map(|placed| {
            let spans = placed.found.spans.values().map(|span| &span.range);
            spans.chain(&placed.found.constants).cloned()
        });
        let explained = explained.chain(image.veneers());
        let explained = Mask::new(explained.map(|range| range.start as usize..range.end as usize));
        image
            .sections()
            .filter(|it| !it.range.is_empty() && !linked::is_generated(&image.file, it))
            .flat_map(|it| explained.gaps(&(it.address as usize..(it.address + it.size) as usize)))
            .filter(|gap| !gap.is_empty())
            .map(|gap| gap.start as u64..gap.end as u64)
            .collect()
    }

    /// Finds by their content the sections and constants to which no symbol or reference has led.
    pub fn search(&mut self, image: &Linked) -> Result<(), Obstacle> {
        let mut gaps = self.gaps(image);
        gaps.retain(|gap| {
            image.bytes_in(gap).iter().any(|&byte| byte != 0) || gap.end - gap.start > 3
        });
        for placed in &mut self.objects {
            placed.search_sections(image, &mut gaps)?;
        }
        let mut gaps = self.gaps(image);
        gaps.retain(|gap| image.bytes_in(gap).iter().any(|&byte| byte != 0));
        self.objects.iter_mut().for_each(|placed| placed.search_constants(image, &gaps));
        Ok(())
    }
}

impl Placed {
    pub fn is_linked(&self, section: usize) -> bool {
        self.found.spans.contains_key(&section) || self.unlocated.contains(&section)
    }

    fn search_sections(
        &mut self,
        image: &Linked,
        gaps: &mut Vec<Range<u64>>,
    ) -> Result<(), Obstacle> {
        for index in 0..self.object.sections.len() {
            // A section with a strong symbol would have been found by it, had it been linked.
            let section = &self.object.sections[index];
            let is_nameless = self.object.symbols_in(index).all(|it| it.binding == elf::STB_WEAK);
            let may_stand_alone =
                section.is_code() || !kinds::is_ordinary_data(&self.object, index);
            if section.role == Role::Copied
                && !section.bytes.is_empty()
                && !section.is_in_group()
                && !self.is_linked(index)
                && is_nameless
                && may_stand_alone
            {
                self.search_section(image, gaps, index);
            }
        }
        let unwind = super::unwind::records(&self.object, &image.file);
        let mut seen = HashSet::default();
        loop {
            let mut fresh: Vec<usize> =
                self.found.spans.keys().copied().filter(|index| seen.insert(*index)).collect();
            if fresh.is_empty() {
                return Ok(());
            }
            fresh.sort_unstable();
            for from in fresh {
                let records = unwind.get(&from).into_iter().flatten();
                let relocations = self.object.sections[from].relocations.iter();
                let targets: Vec<usize> = relocations
                    .chain(records.flat_map(|record| record.relocations(&self.object)))
                    .map(|relocation| &self.object.symbols[relocation.symbol])
                    .filter_map(|symbol| symbol.section.filter(|_| symbol.is_local()))
                    .collect();
                targets.into_iter().try_for_each(|target| self.require(image, gaps, target))?;
            }
        }
    }

    fn require(
        &mut self,
        image: &Linked,
        gaps: &mut Vec<Range<u64>>,
        index: usize,
    ) -> Result<(), Obstacle> {
        let section = &self.object.sections[index];
        if section.role != Role::Copied || self.is_linked(index) {
            return Ok(());
        }
        if section.bytes.is_empty() || kinds::is_instrumentation(&self.object, index) {
            self.unlocated.insert(index);
            return Ok(());
        }
        // It may have been folded into an equal section, or a neighbour may have taken its place.
        let everywhere =
            || image.sections().map(|it| it.address..it.address + it.range.len() as u64);
        if self.search_section(image, gaps, index)
            || self.search_section(image, &mut everywhere().collect(), index)
        {
            return Ok(());
        }
        let name = self.object.sections[index].name.clone();
        Err(Obstacle::MissingSection(name, self.object.origin.source.clone()))
    }

    fn search_section(&mut self, image: &Linked, gaps: &mut Vec<Range<u64>>, index: usize) -> bool {
        let section = &self.object.sections[index];
        let matcher = Matcher { image, object: &self.object, allows_patches: false };
        let runs = super::matching::unrelocated(section);
        let head = runs.first().map_or(&[][..], |run| &section.bytes[run.clone()]);
        let place = gaps.iter().enumerate().find_map(|(at, gap)| {
            // Code that is all relocations would fit any bytes.
            (!section.is_code() || image.is_executable_at(gap.start)).then_some(())?;
            let first = gap.start.checked_next_multiple_of(section.alignment)?;
            let mut starts =
                (first..=gap.end.checked_sub(section.size)?).step_by(section.alignment as usize);
            let bytes = image.bytes_in(gap);
            let fits = |start: &u64| {
                bytes.get((start - gap.start) as usize..).is_some_and(|rest| rest.starts_with(head))
                    && matcher.place(&mut self.found, index, *start)
            };
            Some((at, starts.find(fits)?))
        });
        let Some((at, start)) = place else { return false };
        let Range { start: before, end } = gaps[at];
        gaps.splice(at..=at, [before..start, start + section.size..end]);
        true
    }

    /// Strings of dropped functions stay in the image, and some references cannot be read.
    fn search_constants(&mut self, image: &Linked, gaps: &[Range<u64>]) {
        let located: HashSet<&[u8]> =
            self.found.constants.iter().map(|it| image.bytes_in(it)).collect();
        let merged = self.object.sections.iter().filter(|section| section.role == Role::Merged);
        for piece in merged.flat_map(|section| section.pieces()) {
            if located.contains(piece) || piece.iter().all(|&byte| byte == 0) {
                continue;
            }
            let finder = memchr::memmem::Finder::new(piece);
            // Its end may be shared with a string that has been located.
            let places = gaps.iter().flat_map(|gap| {
                let reach = gap.start..gap.end.saturating_add(piece.len() as u64 - 1);
                finder.find_iter(image.bytes_in(&reach)).map(|at| gap.start + at as u64)
            });
            self.found.constants.extend(places.map(|start| start..start + piece.len() as u64));
        }
    }
}
