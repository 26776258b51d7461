//! From the functions that ran in a recording build to those of the shipped image.
//!
//! The two builds may have inlined differently. So where a shipped function makes a call that its
//! recording counterpart lacks, the callee may have run unrecorded, with all that it calls.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use testsieve_image::code::{Code, Named};
use testsieve_image::image_parts::unnumbered;

use super::bits::Bits;

/// By name, how often a function calls each other one. Static namesakes count as one function.
type Calls = HashMap<String, HashMap<String, usize>>;

/// Where the shipped functions start that may have run. The image's own start is among them only if
/// it did start. `may_be_wiped` says that start-up code clears the record.
pub fn executed(bits: &Bits, shipped: &Code, is_fresh: bool, may_be_wiped: bool) -> BTreeSet<u64> {
    let recording = bits.code;
    let (recorded_calls, calls) = (calls_in(recording), calls_in(shipped));
    let ran = recording.functions.iter().filter(|function| bits.may_have_run(&function.range));
    let mut ran: HashSet<String> = ran.map(name).collect();
    let went_on = recording.functions.iter().filter(|it| bits.may_have_gone_on(&it.range));
    ran.extend(inlining(went_on.map(name).collect(), &recorded_calls, &calls));
    let names = calls.keys().filter(|it| ran.contains(*it) || !recorded_calls.contains_key(*it));
    let mut reached: HashSet<&String> = names.collect();

    let mut unrecorded = Vec::new();
    for caller in &reached {
        let count = |callee| recorded_calls.get(*caller).and_then(|it| it.get(callee)).copied();
        let more = calls[*caller].iter().filter(|(callee, own)| count(*callee) < Some(**own));
        unrecorded.extend(more.map(|(callee, _)| callee));
    }
    reached.extend(with_callees(&calls, unrecorded, |_| true));

    let is_start = |code: &Code, function: &Named| code.starts.contains(&function.range.start);
    let was_entered = |is_it: &dyn Fn(&Named) -> bool| {
        recording.functions.iter().any(|it| is_it(it) && bits.was_surely_entered(&it.range))
    };
    let saw_start = was_entered(&|function| is_start(recording, function));
    let has_started = is_fresh || saw_start || was_entered(&|function| is_main(&function.name));
    if has_started && (may_be_wiped || !saw_start) {
        let starts = shipped.functions.iter().filter(|function| is_start(shipped, function));
        let starts = starts.filter_map(|function| Some(calls.get_key_value(&name(function))?.0));
        reached.extend(with_callees(&calls, starts.collect(), |callee| !is_main(callee)));
    }

    let functions = shipped.functions.iter().filter(|function| reached.contains(&name(function)));
    // Its second instruction stands for a start function that only goes on running.
    let addresses = functions.filter_map(|function| match is_start(shipped, function) {
        true => shipped.instruction_after(function.range.start),
        false => Some(function.range.start),
    });
    addresses.chain(shipped.starts.iter().copied().filter(|_| has_started)).collect()
}

/// The functions into which the shipped image may have inlined these. Their own bits were set in an
/// earlier test, when they were entered.
fn inlining(mut pending: Vec<String>, recorded: &Calls, shipped: &Calls) -> HashSet<String> {
    let mut holders = HashSet::default();
    while let Some(callee) = pending.pop() {
        for (caller, own) in recorded {
            let has_inlined = shipped.get(caller).and_then(|it| it.get(&callee)) < own.get(&callee);
            if has_inlined && holders.insert(caller.clone()) {
                pending.push(caller.clone());
            }
        }
    }
    holders
}

fn is_main(name: &str) -> bool {
    matches!(name, "main" | "app_main")
}

fn name(function: &Named) -> String {
    unnumbered(&function.name)
}

fn calls_in(code: &Code) -> Calls {
    let mut calls = Calls::default();
    for function in &code.functions {
        let own = calls.entry(name(function)).or_default();
        for target in code.thumb_calls(&function.range).filter_map(|call| call.target) {
            let first = code.functions.partition_point(|it| it.range.start < target);
            let callees = code.functions[first..].iter().take_while(|it| it.range.start == target);
            callees.for_each(|callee| *own.entry(name(callee)).or_default() += 1);
        }
    }
    calls
}

fn with_callees<'a>(
    calls: &'a Calls,
    mut pending: Vec<&'a String>,
    follows: impl Fn(&str) -> bool,
) -> HashSet<&'a String> {
    let mut reached = HashSet::default();
    while let Some(function) = pending.pop() {
        if follows(function) && reached.insert(function) {
            pending.extend(calls[function].keys());
        }
    }
    reached
}
