//! The texts in which two builds of an image differ, for people to judge.

use std::collections::{BTreeMap, BTreeSet};

use testsieve_core::build::Stamp;

/// The strings of one build's image.
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    /// Each string is followed by NUL. What a line feed follows only looks like text.
    pub text: &'a str,
    pub stamps: &'a [Stamp],
}

impl<'a> Texts<'a> {
    /// Each string, by what counts of it.
    fn by_form(self, lengths_count: bool) -> BTreeMap<(String, usize), &'a str> {
        let mut stamps: Vec<&Stamp> = self.stamps.iter().filter(|it| !it.text.is_empty()).collect();
        stamps.sort_by_key(|stamp| std::cmp::Reverse(stamp.text.len()));
        let strings = self.text.split_terminator('\0').filter_map(|it| it.rsplit('\n').next());
        let keyed = strings.filter(|string| !string.is_empty()).map(|string| {
            let form =
                stamps.iter().fold(string.to_owned(), |form, it| form.replace(&it.text, &it.form));
            ((form, if lengths_count { string.len() } else { 0 }), string)
        });
        keyed.collect()
    }
}

/// Pairs of strings that differ in more than their stamps, and only in numbers and ids.
/// With `lengths_count`, also those whose stamps have other lengths.
pub fn differing<'a>(both: [Texts<'a>; 2], lengths_count: bool) -> Vec<[&'a str; 2]> {
    let [first, second] = both.map(|texts| texts.by_form(lengths_count));
    let by_outline = |own: &BTreeMap<_, &'a str>, other: &BTreeMap<_, &'a str>| {
        let alone = own.iter().filter(|(form, _)| !other.contains_key(*form));
        alone.map(|(_, string)| (outline(string), *string)).collect::<BTreeMap<_, _>>()
    };
    let (gone, new) = (by_outline(&first, &second), by_outline(&second, &first));
    gone.iter().filter_map(|(outline, old)| Some([*old, *new.get(outline)?])).collect()
}

/// The words of the second string that the first lacks.
pub fn new_words([old, new]: [&str; 2]) -> Vec<&str> {
    let known: BTreeSet<&str> = words(old).collect();
    words(new).filter(|word| !known.contains(word)).collect()
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

pub fn shown([old, new]: [&str; 2]) -> String {
    format!("{old:?}, then {new:?}")
}

/// The words that are no number or id.
fn outline(string: &str) -> Vec<&str> {
    let is_id = |word: &str| word.len() >= 6 && word.bytes().all(|it| it.is_ascii_hexdigit());
    words(string)
        .filter(|word| !is_id(word) && !word.contains(|it: char| it.is_ascii_digit()))
        .collect()
}
