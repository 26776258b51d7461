//! Tells generated headers from data for the target, whatever they are called.

use std::collections::BTreeSet;

use testsieve_core::{classify, path};
use testsieve_wrapper::c_text;

use super::outputs::Output;
use super::products::Findings;
use super::{read_text, regex};

/// The outputs that no source includes, and that are no text for the preprocessor.
pub fn without_headers(found: &Findings) -> Vec<Output> {
    let mut included = BTreeSet::new();
    let has_data = found.outputs.iter().any(|output| !output.is_image());
    for source in found.files.iter().filter(|file| has_data && classify::is_source(file)) {
        let text = read_text(found.read, source);
        let names = c_text::mentions(&text).into_iter().map(|it| path::tidy(it.name));
        included.extend(names.map(|name| path::file_name(&name).to_owned()));
    }
    let directive = regex(r#"(?m)^#[ \t]*(define[ \t]+[A-Z_]{2}|include[ \t]*["<]|pragma once)"#);
    let is_header = |file: &str| {
        let name = path::file_name(file);
        // `config.h.in`, and the notes that a generator keeps beside its header.
        let is_named_so = name.match_indices('.').any(|(at, _)| classify::is_source(&name[..at]));
        included.contains(name) || is_named_so || is_preprocessed(found, file, &directive)
    };
    found.outputs.iter().filter(|it| it.is_image() || !is_header(&it.path)).cloned().collect()
}

/// A file-system image may hold such text too, among other bytes.
fn is_preprocessed(found: &Findings, file: &str, directive: &regex::Regex) -> bool {
    let content = (found.read)(file);
    !content.contains(&0) && directive.is_match(&String::from_utf8_lossy(&content))
}
