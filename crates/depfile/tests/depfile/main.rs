//! Holds the parsers against real tools, against samples of vendor formats, and against damage.

mod ides;
mod properties;
mod real_tools;
mod refusals;
mod samples;
mod workshop;

use testsieve_depfile::{Depfile, parse};

#[track_caller]
fn parsed(text: &str) -> Depfile<'_> {
    parse("sample.d", text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

fn prerequisites<'a>(depfile: &'a Depfile) -> Vec<&'a str> {
    depfile.rules.iter().flat_map(|rule| &rule.prerequisites).map(AsRef::as_ref).collect()
}

/// Other readings of an ambiguous line may come along.
#[track_caller]
fn assert_lists(depfile: &Depfile, expected: &[&str]) {
    let found = prerequisites(depfile);
    for path in expected {
        assert!(found.contains(path), "{path:?} is missing from {found:#?}");
    }
}
