//! What differs between the images that were measured and some others.

use super::{Footprint, names};
use crate::build::BuildFacts;
use crate::image_parts::{ImageParts, Kind, Part};
use crate::{Reason, Why, reason};

/// By so many bytes the static RAM of an image may grow before a pass on it stops counting.
const RAM_MARGIN: u64 = 64;

/// One component of a baseline.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub facts: &'a BuildFacts,
    pub image_parts: Option<&'a ImageParts>,
}

#[derive(Debug, Default)]
pub struct Difference {
    /// What counts for every test.
    unattributed: Vec<Reason>,
    /// The measured parts that changed or are gone, each with its kind, source and name.
    parts: Vec<(u32, Kind, String, String)>,
    /// The most that a component's static RAM has grown by.
    ram_growth: u64,
}

impl Difference {
    /// Both sides are in the order of [`crate::baseline::Baseline::sorted_builds`].
    pub fn between(measured: &[Image], other: &[Image]) -> Self {
        let mut difference = Self::default();
        if measured.len() != other.len() {
            difference.unattributed.push(Why::ProductChanged.because("it has other components"));
        }
        let mut offset = 0;
        for (old, new) in measured.iter().zip(other) {
            let is_same = old.facts.fingerprint == new.facts.fingerprint
                && old.facts.fingerprint.digest().is_ok();
            match (old.image_parts, new.image_parts) {
                _ if is_same => {}
                (Some(old), Some(new)) => difference.add(old, new, offset),
                _ => difference.unattributed.push(Why::ProductChanged.because(format!(
                    "the image of {} is not known by function",
                    new.facts.component
                ))),
            }
            offset += old.image_parts.map_or(0, |image_parts| image_parts.parts.len() as u32);
        }
        difference
    }

    fn add(&mut self, old: &ImageParts, new: &ImageParts, offset: u32) {
        self.ram_growth = self.ram_growth.max(new.static_ram.saturating_sub(old.static_ram));
        let rest = old.rest.delta(&new.rest).into_iter();
        self.unattributed.extend(rest.map(|entry| {
            Why::ProductChanged.because(format!("{}, which belongs to no function", entry.path))
        }));
        for (part, index) in old.parts.iter().zip(offset..) {
            if counterpart(part, new).is_none_or(|now| now.digest != part.digest) {
                self.parts.push((index, part.kind, part.source.clone(), part.name.clone()));
            }
        }
        // Any other new part is reached only through one that changed.
        let referred = new.referred();
        for (index, part) in new.parts.iter().enumerate() {
            let acts_by_itself =
                |part: &Part| matches!(part.kind, Kind::Fixed | Kind::StartUp | Kind::Entry);
            let is_new_way_in = match counterpart(part, old) {
                Some(before) => acts_by_itself(part) && !acts_by_itself(before),
                None => acts_by_itself(part) || !referred.contains(index),
            };
            if is_new_way_in {
                let detail =
                    format!("{} is new, and any test may reach it", readable_part(&part.name));
                self.unattributed.push(Why::ProductChanged.at(&part.source).with(detail));
            }
        }
    }

    /// Any test may run out of heap or stack, though it never touches the variable that has grown.
    pub fn lack_of_ram(&self) -> Option<Reason> {
        (self.ram_growth > RAM_MARGIN).then(|| {
            Why::ProductChanged.because(format!(
                "static RAM has grown by {} bytes since the pass, which leaves less for the heap and the stack",
                self.ram_growth
            ))
        })
    }

    pub fn touches(&self, footprint: &Footprint) -> bool {
        !self.unattributed.is_empty()
            || self.parts.iter().any(|(part, ..)| footprint.all.contains(*part))
    }

    /// Why a test with this footprint runs, the most telling first.
    pub fn reasons(&self, footprint: &Footprint) -> Vec<Reason> {
        let touched = self.parts.iter().filter(|(part, ..)| footprint.all.contains(*part));
        let mut touched: Vec<_> = touched.collect();
        touched.sort_by_key(|(part, kind, ..)| {
            (!footprint.executed.contains(*part), *kind != Kind::Data)
        });
        let reason = |(part, kind, source, name): &(u32, Kind, String, String)| match kind {
            _ if footprint.executed.contains(*part) => {
                Why::FunctionChanged.at(source).with(readable_part(name))
            }
            Kind::Data => Why::DataChanged.at(source).with(readable_part(name)),
            _ => Why::ProductChanged
                .at(source)
                .with(format!("{}, which coverage cannot rule out", readable_part(name))),
        };
        let reasons = touched.into_iter().map(reason).chain(self.unattributed.iter().cloned());
        reasons.take(reason::MOST_PER_TEST).collect()
    }
}

pub fn readable_part(name: &str) -> String {
    if name.starts_with("_Z") { names::readable(name).into() } else { name.into() }
}

fn counterpart<'a>(part: &Part, other: &'a ImageParts) -> Option<&'a Part> {
    let at = other.parts.binary_search_by(|own| own.identity().cmp(&part.identity())).ok()?;
    Some(&other.parts[at])
}
