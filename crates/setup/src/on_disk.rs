//! Reads what builds have left in a checkout.

use std::io::Read;
use std::path::Path;

use testsieve_wrapper::build_files;

use crate::outputs::{self, HEAD_SIZE, Output};

pub fn read(root: &Path, file: &str) -> Vec<u8> {
    // Opening a named pipe would wait for ever.
    let file = Some(root.join(file)).filter(|file| file.is_file());
    file.and_then(|file| std::fs::read(file).ok()).unwrap_or_default()
}

/// Those of the untracked `files` that may go on a target.
pub fn outputs<'a>(root: &Path, files: impl Iterator<Item = &'a String>) -> Vec<Output> {
    let output = |file: &String| {
        let mut head = Vec::new();
        let regular = Some(root.join(file)).filter(|file| file.is_file())?;
        std::fs::File::open(regular).ok()?.take(HEAD_SIZE).read_to_end(&mut head).ok()?;
        Output::of(file, &head)
    };
    let candidates =
        files.filter(|it| !build_files::is_intermediate(it) && !outputs::is_by_product(it));
    candidates.filter_map(output).collect()
}
