//! What a name suggests about a file.

const SOURCE_EXTENSIONS: &[&str] = &["c", "cpp", "cc", "cxx", "c++", "s", "asm"];
const HEADER_EXTENSIONS: &[&str] = &["h", "hpp", "hh", "hxx", "inc", "inl", "tcc", "def"];
const OUTPUT_EXTENSIONS: &[&str] = &["o", "obj", "d", "a", "so"];

/// Whether a file is worth trying when dependency files are discovered automatically.
///
/// D, Pascal and Puppet sources share these extensions; [`parse`](crate::parse) refuses them.
pub fn has_depfile_name(file_name: &str) -> bool {
    // IAR's editor keeps a `.pbi.dep` for each file that it has indexed.
    matches!(extension(file_name), Some("d" | "pp" | "d_raw" | "P" | "Po" | "Plo" | "dep"))
        && !file_name.ends_with(".pbi.dep")
        || has_kbuild_name(file_name)
}

/// Other `.cmd` files are batch files and TI's linker scripts.
pub fn has_kbuild_name(file_name: &str) -> bool {
    let name = file_name.rsplit(['/', '\\']).next().unwrap_or(file_name);
    name.strip_suffix(".cmd").is_some_and(|stem| stem.starts_with('.') || stem.ends_with(".o"))
}

pub fn extension(path: &str) -> Option<&str> {
    let is_extension_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_+-".contains(&byte);
    let dot = path.bytes().rposition(|byte| !is_extension_byte(byte))?;
    (path.as_bytes()[dot] == b'.' && dot + 1 < path.len()).then(|| &path[dot + 1..])
}

fn has_extension_in(path: &str, lists: &[&[&str]]) -> bool {
    extension(path).is_some_and(|found| {
        lists.iter().copied().flatten().any(|known| known.eq_ignore_ascii_case(found))
    })
}

pub fn is_source(path: &str) -> bool {
    has_extension_in(path, &[SOURCE_EXTENSIONS])
}

pub fn is_linkable(path: &str) -> bool {
    has_extension_in(path, &[&["o", "obj", "r90", "a", "lib"]])
}

pub fn is_source_or_header(path: &str) -> bool {
    has_extension_in(path, &[HEADER_EXTENSIONS, SOURCE_EXTENSIONS])
}

/// Whether the word ends as a file's name does, and as the first word of a folder's hardly ever.
pub fn has_build_extension(word: &str) -> bool {
    has_extension_in(word, &[HEADER_EXTENSIONS, SOURCE_EXTENSIONS, OUTPUT_EXTENSIONS])
}

/// Tells paths from the words of prose and program text.
pub fn looks_like_path(word: &str) -> bool {
    extension(word).is_some()
        || (word.contains(['/', '\\'])
            && word.contains(char::is_alphanumeric)
            && !word.contains("://")
            && !word.ends_with([';', ',', '.']))
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || is_absolute_on_windows(path)
}

pub fn is_absolute_on_windows(path: &str) -> bool {
    has_drive(path) || path.starts_with(r"\\")
}

pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
}
