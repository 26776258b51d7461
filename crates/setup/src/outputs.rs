//! Which of a build's files may go on a target. Only what is known not to is left out.

use testsieve_core::path;
use testsieve_wrapper::by_product;
pub use testsieve_wrapper::by_product::is_named_like_one as is_by_product;

use super::Read;
use super::encoding::is_made_from;

/// Enough of a file's start for [`Output::of`].
pub const HEAD_SIZE: u64 = 32;

const COMPRESSED: &[&str] = &["gz", "xz", "zst", "lz4", "bz2", "lzma"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Elf,
    RawImage,
    Data,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Output {
    pub path: String,
    pub form: Form,
}

impl Output {
    /// `None` for a by-product, and for an empty file, which only marks a finished step.
    pub fn of(file: &str, head: &[u8]) -> Option<Self> {
        let form = match head {
            [] => return None,
            [0x7f, b'E', b'L', b'F', ..] => Form::Elf,
            _ if by_product::is_named_like_an_image(file) => Form::RawImage,
            _ => Form::Data,
        };
        (!is_by_product(file)).then(|| Self { path: file.into(), form })
    }

    pub fn is_image(&self) -> bool {
        self.form != Form::Data
    }
}

/// Those of `outputs` that hold something which neither `known` nor a better one of them does.
pub fn distinct<'a>(mut outputs: Vec<&'a Output>, known: &[&str], read: Read) -> Vec<&'a Output> {
    // Of two ELF files the larger has the symbols. A packed file comes after its original.
    outputs.sort_by_cached_key(|output| {
        let size = if output.form == Form::Elf { read(&output.path).len() } else { 0 };
        (output.form, std::cmp::Reverse(size), output.path.clone())
    });
    let mut contents: Vec<Vec<u8>> = known.iter().map(|file| read(file)).collect();
    let mut accounted_for: Vec<&str> = known.into();
    outputs.retain(|&output| {
        let content = read(&output.path);
        let is_packed = path::has_extension(&output.path, COMPRESSED)
            && output
                .path
                .rsplit_once('.')
                .is_some_and(|(plain, _)| accounted_for.contains(&plain));
        let is_encoding = |other: &Vec<u8>| {
            content == *other || (output.is_image() && is_made_from(&content, other))
        };
        let is_new = !is_packed && !contents.iter().any(is_encoding);
        accounted_for.push(&output.path);
        contents.extend(is_new.then_some(content));
        is_new
    });
    outputs
}

/// The product that a folder, or else the file, is named after: `out/NAME/`, `build-NAME/`,
/// `NAME.elf`.
pub fn owner<'a>(file: &str, products: &[&'a str]) -> Option<&'a str> {
    let folders = path::parent(file).split('/');
    let names = folders.flat_map(|folder| [Some(folder), after_build_prefix(folder)]).flatten();
    names
        .chain([path::stem(file)])
        .find_map(|name| products.iter().copied().find(|product| *product == name))
}

pub(super) fn after_build_prefix(folder: &str) -> Option<&str> {
    let prefixes = ["build-", "build_", "out-", "out_", "cmake-build-"];
    prefixes.iter().find_map(|prefix| folder.strip_prefix(prefix))
}
