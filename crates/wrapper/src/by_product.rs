//! What a build makes on the way, or writes about itself. Only what is known not to go on a target
//! is a by-product.
//!
//! That a later step read a file proves nothing: a build also lists, checks and packs its images.

use foldhash::HashSet;
use testsieve_core::{classify, path};

use crate::script;

const RAW_IMAGES: &[&str] =
    &["bin", "hex", "ihex", "srec", "s19", "s28", "s37", "mot", "uf2", "dfu", "img", "rom", "eep"];
const BINARY: &[&str] = &[
    "o", "obj", "lo", "a", "lib", "rlib", "rmeta", "bc", "gch", "pch", "pcm", "pyc", "gcno",
    "gcda", "crf", "pbi", "ilk", "debug", "dbg", "dwo", "dwp", "pdb", "pickle", "dblite", "swp",
    "log", "tmp", "lock",
];
const TEXT: &[&str] = &[
    "d", "dep", "i", "ii", "inc", "rel", "la", "map", "lst", "lss", "dis", "dump", "sym", "size",
    "siz", "su", "ci", "stat", "stamp", "ninja", "sha256", "sha1", "md5", "robot", "resource",
    "args",
];
/// A listing or a build's note may have one of these, and so may a device's settings.
const DOUBTFUL: &[&str] = &["cmd", "list"];
const SETTINGS: &[&str] = &["json", "conf", "cfg", "ini", "yaml", "yml", "toml", "xml"];
const NOTES: &[&str] = &[
    "CMakeCache.txt",
    "compile_commands.json",
    "install_manifest.txt",
    "CTestTestfile.cmake",
    "DartConfiguration.tcl",
    "idedata.json",
    "project.checksum",
    "output.xml",
    "log.html",
    "report.html",
    "dep.xml",
    "nohup.out",
    ".ninja_deps",
    ".DS_Store",
    // Zephyr links up to three times.
    "zephyr_pre0.elf",
    "zephyr_pre1.elf",
    "zephyr_prebuilt.elf",
    testsieve_config::FILE_NAME,
];
/// CMake's probes, and CTest's logs.
const TOOL_FOLDERS: &[&str] = &["CMakeFiles", "Testing", ".cmake", ".cache"];
/// Fewer could be ordinary words.
const LEAST_LISTED_FUNCTIONS: usize = 3;

pub fn is_named_like_an_image(file: &str) -> bool {
    path::has_extension(file, RAW_IMAGES)
}

/// Objects, libraries, logs and a build system's notes, which need no look inside.
pub fn is_certainly_one(file: &str) -> bool {
    path::has_extension(file, BINARY)
        || NOTES.contains(&path::file_name(file))
        || file.split('/').any(|folder| {
            TOOL_FOLDERS.contains(&folder) || (folder == "_deps" && !is_named_like_an_image(file))
        })
}

/// Also takes maps, listings and generated sources for by-products, provided that they hold text.
pub fn is_named_like_one(file: &str) -> bool {
    is_surely_named_like_one(file) || path::has_extension(file, DOUBTFUL)
}

/// For a text, the name is then proof enough.
pub fn is_surely_named_like_one(file: &str) -> bool {
    let name = path::file_name(file);
    is_certainly_one(file)
        || path::has_extension(file, TEXT)
        || name.starts_with('.')
        || classify::is_source(file)
        || classify::is_build_file(file)
        || classify::is_for_linker(file)
        || is_log(file)
        || is_note_on_a_source(file)
}

/// A generator's file about one source, such as `uart.c.strings`.
fn is_note_on_a_source(file: &str) -> bool {
    let source = path::file_name(file).rsplit_once('.').map_or("", |(source, _)| source);
    let is_of_c = path::has_extension(source, &["c", "cc", "cpp", "h", "i", "ii"]);
    is_of_c && !path::has_extension(file, SETTINGS)
}

pub fn is_log(file: &str) -> bool {
    path::file_name(file).split(['.', '-', '_']).any(|word| word.eq_ignore_ascii_case("log"))
        && !path::has_extension(file, SETTINGS)
}

/// `None` for binary data, and for an image in Intel HEX or S-records.
pub fn as_text(content: &[u8]) -> Option<std::borrow::Cow<'_, str>> {
    let is_record =
        |rest: &[u8]| rest.get(..8).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit));
    let is_image = matches!(content, [b':' | b'S', rest @ ..] if is_record(rest));
    let is_binary = content.iter().any(|byte| matches!(byte, 0..=6 | 0xfe | 0xff));
    (!is_image && !is_binary).then(|| String::from_utf8_lossy(content))
}

/// The words by which a text about one build is recognised, whatever it is called.
#[derive(Default)]
pub struct Vocabulary<'a> {
    /// The file names of its objects and compiled sources.
    pub files: HashSet<&'a str>,
    pub functions: HashSet<&'a str>,
}

impl Vocabulary<'_> {
    /// Whether the text is a map, a listing, a symbol table or a log of compiles.
    pub fn describes_the_build(&self, text: &str) -> bool {
        let listed = || {
            let functions = script::words(text).filter(|word| self.functions.contains(word));
            functions.collect::<HashSet<_>>().len()
        };
        text.contains(":     file format ")
            || script::paths(text).any(|it| self.files.contains(path::file_name(it)))
            || listed() >= LEAST_LISTED_FUNCTIONS.max(self.functions.len() * 3 / 4)
    }
}
