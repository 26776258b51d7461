//! One spelling for a function, whether a linker or a coverage tool names it.

use std::borrow::Cow;

/// Compilers add calls to these functions, so an instrumented build may not make the same calls.
const CALLED_BY_COMPILERS: &str = "bcmp bzero calloc fiprintf fputc fputc_unlocked fputs \
    fputs_unlocked fwrite fwrite_unlocked iprintf putchar putchar_unlocked puts puts_unlocked \
    siprintf stpcpy";
/// Also with `f` or `l` at the end: `(float)floor(x)` becomes `floorf(x)`.
const MATHEMATICS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cexp copysign cos cosh \
    exp exp10 exp2 expm1 fabs floor fma fmax fmin fmod hypot ldexp llrint llround log log10 log1p \
    log2 logb lrint lround nearbyint pow rint round sin sincos sinh sqrt tan tanh trunc";
/// Names that look like a run-time library's, but are those of constructors and interrupt handlers.
const NOT_CALLED: [&str; 3] = ["__cxx_global_", "__static_initialization_", "__vector"];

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
    let is_plain =
        |rest: &str| rest.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
    let is_in = |list: &str, name: &str| list.split(' ').any(|listed| listed == name);
    let is_reserved = key.starts_with("__")
        && !key.contains([':', '(', '<'])
        && !NOT_CALLED.iter().any(|start| key.starts_with(start));
    is_reserved
        || ["mem", "str"].iter().any(|family| key.strip_prefix(family).is_some_and(is_plain))
        || is_in(CALLED_BY_COMPILERS, key)
        || is_in(MATHEMATICS, key)
        || key.strip_suffix(['f', 'l']).is_some_and(|stem| is_in(MATHEMATICS, stem))
}

/// Start-up code has set up memory by the time that it calls this.
pub fn is_main(key: &str) -> bool {
    matches!(key, "main" | "app_main")
}
