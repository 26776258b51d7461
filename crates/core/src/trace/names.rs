//! One spelling for a function, whether a linker or a coverage tool names it.

use std::borrow::Cow;

/// Compilers call these where the source does not, so a twin may never have.
const CALLED_BY_COMPILERS: &[&str] = &[
    "bcmp", "bzero", "calloc", "cexp", "exp2", "fputc", "fputs", "fwrite", "ldexp", "putchar",
    "puts", "stpcpy",
];
const FAMILIES_CALLED_BY_COMPILERS: &[&str] = &["__", "mem", "str", "sincos", "sqrt"];

/// Demangled, and without the suffix of a clone such as `.isra.0` or `.cold`.
pub fn readable(name: &str) -> Cow<'_, str> {
    let is_demangled = name.contains('(');
    let own = match name.split_once(if is_demangled { " [clone" } else { "." }) {
        Some((own, _)) if !own.is_empty() => own,
        _ => name,
    };
    let demangled = || cpp_demangle::Symbol::new(own).ok()?.demangle().ok();
    own.starts_with("_Z").then(demangled).flatten().map_or(own.into(), Cow::Owned)
}

/// Parameters stay, to tell overloads apart.
pub fn key(name: &str) -> String {
    let mut key = readable(name).replace(' ', "");
    key.truncate(key.strip_suffix("()").map_or(key.len(), str::len));
    key
}

pub fn is_called_by_compilers(key: &str) -> bool {
    let is_of = |family: &&str| {
        key.strip_prefix(family).is_some_and(|rest| *family == "__" || !rest.contains(['_', ':']))
    };
    CALLED_BY_COMPILERS.contains(&key) || FAMILIES_CALLED_BY_COMPILERS.iter().any(is_of)
}
