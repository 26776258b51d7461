//! How compilers spell a variable's name in the symbol table.

/// Whether `symbol` is a variable that the source calls `name`.
///
/// A C++ variable in a namespace or class must be named in full, as in `firmware::stamp`.
pub fn names_variable(symbol: &str, name: &str) -> bool {
    let symbol = without_compiler_suffixes(symbol);
    // Clang calls a function's static `function.name`.
    if let Some((function, variable)) = symbol.split_once('.') {
        return !function.is_empty() && variable == name;
    }
    symbol == name || symbol.strip_prefix("_Z").is_some_and(|mangled| is_mangled(mangled, name))
}

/// Compilers tell statics apart as `name.0`, `name.lto_priv.0` and `name.llvm.1234`.
fn without_compiler_suffixes(mut symbol: &str) -> &str {
    while let Some((stem, number)) = symbol.rsplit_once('.')
        && is_number(number)
    {
        symbol =
            [".lto_priv", ".llvm"].iter().find_map(|tag| stem.strip_suffix(tag)).unwrap_or(stem);
    }
    symbol
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_mangled(mangled: &str, name: &str) -> bool {
    if let Some(local) = mangled.strip_prefix('Z') {
        return is_static_of_function(local, name);
    }
    let nested = mangled.strip_prefix('N').and_then(|rest| rest.strip_suffix('E'));
    let mut rest = nested.unwrap_or(mangled);
    let mut expected = name.split("::");
    while !rest.is_empty() {
        // `L` marks internal linkage.
        let Some((identifier, after)) = split_identifier(rest.strip_prefix('L').unwrap_or(rest))
        else {
            return false;
        };
        let is_anonymous_namespace = identifier.starts_with("_GLOBAL__N");
        if !is_anonymous_namespace && expected.next() != Some(identifier) {
            return false;
        }
        rest = after;
    }
    expected.next().is_none()
}

/// `<function>E<length><name>`, and then `_<number>` if the function has several of that name.
fn is_static_of_function(local: &str, name: &str) -> bool {
    let unnumbered = local.rsplit_once('_').filter(|(_, number)| is_number(number));
    [Some(local), unnumbered.map(|(stem, _)| stem)].into_iter().flatten().any(|local| {
        local.strip_suffix(name).is_some_and(|rest| rest.ends_with(&format!("E{}", name.len())))
    })
}

/// Splits off an identifier that is preceded by its length.
fn split_identifier(mangled: &str) -> Option<(&str, &str)> {
    let (length, rest) = mangled.split_at(mangled.bytes().take_while(u8::is_ascii_digit).count());
    rest.split_at_checked(length.parse().ok()?)
}
