//! Which bits of the record belong to which function of the image that wrote it.

use std::ops::Range;

use testsieve_image::code::{Code, Named};

pub const HEADER_BYTES: usize = 8;
const HOOK: &str = "__gnu_mcount_nc";

pub struct Bits<'a> {
    pub code: &'a Code,
    hook: u64,
    /// The record after its header: two thirds for entered functions, and one for callers.
    bytes: Vec<u8>,
}

impl<'a> Bits<'a> {
    /// `None` unless the image has the hook, and a record of this length can be ours.
    pub fn new(code: &'a Code, record_bytes: usize) -> Option<Self> {
        let hook = code.functions.iter().find(|function| function.name == HOOK)?.range.start;
        let length = record_bytes.checked_sub(HEADER_BYTES).filter(|it| *it > 0 && it % 12 == 0)?;
        Some(Self { code, hook, bytes: vec![0; length] })
    }

    pub fn load(&mut self, bytes: &[u8]) {
        self.bytes.copy_from_slice(bytes);
    }

    /// A record in which the functions at these addresses are running, as if they had made a call.
    pub fn with_only(&self, addresses: &[u64]) -> Vec<u8> {
        let mut bytes = vec![0; self.bytes.len()];
        let is_there = |it: &&Named| addresses.iter().any(|address| it.range.contains(address));
        let functions = self.code.functions.iter().filter(is_there);
        for bit in functions.filter_map(|function| self.calling_bits(&function.range).next()) {
            bytes[bit / 8] |= 1 << (bit % 8);
        }
        bytes
    }

    /// `None` for a function that was compiled without -pg.
    fn entry_bit(&self, function: &Range<u64>) -> Option<usize> {
        let call = self.code.thumb_calls(function).find(|call| call.target == Some(self.hook))?;
        Some((call.returns_to / 16) as usize % self.entered_bits())
    }

    /// Those of its calls. The call of the hook stands in for a function that makes no other.
    fn calling_bits(&self, function: &Range<u64>) -> impl Iterator<Item = usize> {
        let (mut calls, first) =
            (Vec::from_iter(self.code.thumb_calls(function)), self.entered_bits());
        if calls.len() > 1 {
            calls.retain(|call| call.target != Some(self.hook));
        }
        calls.into_iter().map(move |call| first + (call.returns_to / 32) as usize % (first / 2))
    }

    fn entered_bits(&self) -> usize {
        self.bytes.len() / 3 * 2 * 8
    }

    fn is_set(&self, bit: usize) -> bool {
        self.bytes[bit / 8] & 1 << (bit % 8) != 0
    }

    pub fn may_have_run(&self, function: &Range<u64>) -> bool {
        self.entry_bit(function).is_none_or(|bit| self.is_set(bit))
            || self.may_have_gone_on(function)
    }

    /// It may have run without being entered, since it had begun before the last dump.
    pub fn may_have_gone_on(&self, function: &Range<u64>) -> bool {
        self.entry_bit(function).is_some_and(|bit| !self.is_set(bit))
            && self.calling_bits(function).any(|bit| self.is_set(bit))
    }

    /// Its bit is set, and is no other function's.
    pub fn was_surely_entered(&self, function: &Range<u64>) -> bool {
        let others = || self.code.functions.iter().filter(|other| other.range != *function);
        let is_own = |bit| others().all(|other| self.entry_bit(&other.range) != Some(bit));
        self.entry_bit(function).is_some_and(|bit| self.is_set(bit) && is_own(bit))
    }
}
