//! From the source functions that a test executed to the parts of the shipped image.
//!
//! Every part counts unless function coverage rules it out. Inlining needs no record: an inlined
//! copy lies in a function that the test entered too.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::{Footprint, names};
use crate::execution::{Execution, Function};
use crate::image_parts::{ImageParts, Kind, LINKED_IMAGE, Part};

pub struct FunctionMap<'a> {
    parts: Vec<Placed<'a>>,
    /// For each function, where its code lies.
    homes: Vec<Home>,
    sources: usize,
    /// The code that may run before memory is cleared, even below a function that was counted.
    before_main: FixedBitSet,
}

struct Placed<'a> {
    part: &'a Part,
    index: usize,
    /// What to add to the indices in `part`.
    offset: usize,
    source: usize,
    /// The part is ruled out when all these functions are idle. `None` if nothing can rule it out.
    functions: Option<Vec<usize>>,
    /// Some function of the part's source file, to show that the file was instrumented. A function
    /// from a header would not show that.
    witness: Option<usize>,
    is_root: bool,
    is_main: bool,
    called_by_compilers: bool,
    /// A compiler's own piece or variant of a function, which it may share with another function.
    is_clone: bool,
}

impl Placed<'_> {
    fn is_code(&self) -> bool {
        !matches!(self.part.kind, Kind::Data | Kind::Fixed) || !self.part.functions.is_empty()
    }
}

enum Home {
    Parts(Vec<usize>),
    /// Inlined everywhere, or merged into an identical function of this source.
    Source(usize),
    /// Inlined or merged, in any source that includes the function's header.
    Unknown,
}

impl<'a> FunctionMap<'a> {
    /// `parts_of_images` is in the order of [`crate::baseline::Baseline::sorted_builds`].
    pub fn new(parts_of_images: &[&'a ImageParts], functions: &[Function]) -> Self {
        let mut sources: HashMap<&str, usize> = HashMap::default();
        let mut parts = Vec::new();
        for image_parts in parts_of_images {
            let (offset, referred) = (parts.len(), image_parts.referred());
            for (index, part) in image_parts.parts.iter().enumerate() {
                let next = sources.len();
                parts.push(Placed {
                    part,
                    index: offset + index,
                    offset,
                    source: *sources.entry(&part.source).or_insert(next),
                    functions: None,
                    witness: None,
                    is_root: !referred.contains(index),
                    is_main: false,
                    called_by_compilers: false,
                    is_clone: part.functions.iter().any(|symbol| symbol.contains('.')),
                });
            }
        }
        let source_of: Vec<Option<usize>> =
            functions.iter().map(|function| sources.get(function.file.as_str()).copied()).collect();
        let mut witnesses = vec![None; sources.len()];
        let mut by_key: HashMap<String, Vec<usize>> = HashMap::default();
        for (index, function) in functions.iter().enumerate() {
            by_key.entry(names::key(&function.name)).or_default().push(index);
            source_of[index].inspect(|source| witnesses[*source] = Some(index));
        }

        let mut placed_in = vec![Vec::new(); functions.len()];
        for placed in &mut parts {
            let (mut all, mut all_listed) = (Vec::new(), !placed.part.functions.is_empty());
            for key in placed.part.functions.iter().map(|symbol| names::key(symbol)) {
                let named = by_key.get(&key).into_iter().flatten().copied();
                let before = all.len();
                all.extend(named.filter(|at| source_of[*at].is_none_or(|at| at == placed.source)));
                all_listed &= all.len() > before;
                placed.is_main |= names::is_main(&key);
                placed.called_by_compilers |= names::is_called_by_compilers(&key);
            }
            all.iter().for_each(|function| placed_in[*function].push(placed.index));
            let has_source = placed.part.source != LINKED_IMAGE;
            placed.witness =
                if has_source { witnesses[placed.source] } else { all.first().copied() };
            placed.functions = all_listed.then_some(all);
        }
        // Function coverage names no image, so it cannot rule out code that several images have.
        let mut of_source = vec![Vec::new(); sources.len()];
        parts.iter().for_each(|placed| of_source[placed.source].push(placed.index));
        for holders in placed_in.iter().chain(&of_source) {
            if holders.iter().any(|part| parts[*part].offset != parts[holders[0]].offset) {
                holders.iter().for_each(|part| parts[*part].functions = None);
            }
        }
        let home = |(parts, source): (Vec<usize>, Option<usize>)| match parts.is_empty() {
            false => Home::Parts(parts),
            true => source.map_or(Home::Unknown, Home::Source),
        };
        let homes = placed_in.into_iter().zip(source_of).map(home).collect();
        let function_map =
            Self { parts, homes, sources: sources.len(), before_main: FixedBitSet::new() };
        let mut before_main = function_map.those(|placed| placed.part.kind == Kind::Entry);
        function_map.spread(&mut before_main, |_, to| to.is_code() && !to.is_main);
        Self { before_main, ..function_map }
    }

    pub fn footprint(&self, execution: &Execution) -> Result<Footprint, &'static str> {
        let nothing = "it names no function of the image; `path-map` translates other folders";
        let mut executed = FixedBitSet::with_capacity(self.parts.len());
        let mut may_have_merged = FixedBitSet::with_capacity(self.sources);
        for function in execution.executed.ones() {
            match self.homes.get(function).ok_or(nothing)? {
                Home::Parts(parts) => executed.extend(parts.iter().copied()),
                Home::Source(source) => may_have_merged.insert(*source),
                Home::Unknown => may_have_merged.insert_range(..),
            }
        }
        executed.minimum().ok_or(nothing)?;

        let is_idle = |function: &usize| execution.idle.contains(*function);
        let was_observed = |function| is_idle(&function) || execution.executed.contains(function);
        let counts = |placed: &&Placed| match placed.part.kind {
            _ if executed.contains(placed.index) => true,
            Kind::Fixed | Kind::StartUp | Kind::Entry | Kind::Uncounted => true,
            Kind::Data => placed.is_root,
            Kind::Code | Kind::Stub => {
                !(placed.witness.is_some_and(was_observed)
                    && placed.functions.as_ref().is_some_and(|all| all.iter().all(is_idle)))
            }
        };
        let mut all = self.unobserved_start_up(&executed);
        all.union_with(&self.before_main);
        all.extend(self.parts.iter().filter(counts).map(|placed| placed.index));
        self.spread(&mut all, |from, to| {
            let is_call = from.is_code();
            let may_stand_in = to.is_clone || may_have_merged.contains(to.source);
            to.part.kind == Kind::Data
                || from.part.kind == Kind::Stub
                || (is_call && to.called_by_compilers)
                || (is_call && from.source == to.source && may_stand_in)
        });
        // The instrumented build may lack a call that the compiler adds, or make it with other
        // arguments, so all that such a call reaches may have run.
        let mut unobserved = self.those(|it| it.called_by_compilers && all.contains(it.index));
        self.spread(&mut unobserved, |_, to| !to.is_main);
        all.union_with(&unobserved);
        Ok(Footprint { executed: (&executed).into(), all: (&all).into() })
    }

    /// Counters are wiped when start-up code clears memory, and saved before destructors end.
    fn unobserved_start_up(&self, executed: &FixedBitSet) -> FixedBitSet {
        let mut reached =
            self.those(|it| it.part.kind == Kind::StartUp && !executed.contains(it.index));
        self.spread(&mut reached, |_, to| {
            matches!(to.part.kind, Kind::Code | Kind::Stub) && !executed.contains(to.index)
        });
        reached
    }

    fn those(&self, is_wanted: impl Fn(&Placed) -> bool) -> FixedBitSet {
        let mut found = FixedBitSet::with_capacity(self.parts.len());
        found.extend(self.parts.iter().filter(|it| is_wanted(it)).map(|it| it.index));
        found
    }

    fn spread(&self, reached: &mut FixedBitSet, follows: impl Fn(&Placed, &Placed) -> bool) {
        let mut pending: Vec<usize> = reached.ones().collect();
        while let Some(from) = pending.pop().map(|index| &self.parts[index]) {
            for to in from.part.refers.iter().map(|to| from.offset + *to as usize) {
                if !reached.contains(to) && follows(from, &self.parts[to]) {
                    reached.insert(to);
                    pending.push(to);
                }
            }
        }
    }
}
