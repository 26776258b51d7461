//! The kinds of files, as far as their names tell, and what a change to each counts for.

use serde::{Deserialize, Serialize};

use crate::build::Seen;
use crate::{Why, path};

const COMPILED: &[&str] = &["c", "cc", "cpp", "cxx", "c++", "s", "sx", "asm"];
const HEADERS: &[&str] = &["h", "hh", "hpp", "hxx", "h++", "inl", "ipp", "tpp", "tcc"];
const BUILD_EXTENSIONS: &[&str] = &[
    "mk", "mak", "make", "cmake", "dts", "dtsi", "dtso", "overlay", "ld", "lds", "ldscript", "icf",
    "sct", "scat",
];
/// Project files of IAR, Keil, SEGGER, Eclipse and IDEs built on it, TI, Microchip, Renesas and
/// Visual Studio.
const IDE_PROJECTS: &[&str] = &[
    "ewp",
    "uvprojx",
    "uvproj",
    "uv2",
    "cprj",
    "emproject",
    "cproject",
    "projectspec",
    "cproj",
    "cppproj",
    "mtpj",
    "rcpe",
    "vcxproj",
];
/// Workspaces, and what projects take options from. A debugger's settings (`.ewd`, `.uvoptx`) may
/// steer the flashing, so they stay unclaimed.
const IDE_COMPANIONS: &[&str] = &[
    "eww",
    "ewt",
    "ipcf",
    "custom_argvars",
    "xcl",
    "uvmpw",
    "project",
    "ccsproject",
    "atsln",
    "sln",
];
const CMSIS_PROJECTS: &[&str] = &[".csolution.yml", ".cproject.yml", ".clayer.yml"];
const LINKER_EXTENSIONS: &[&str] = &[
    "ld", "lds", "ldscript", "ldi", "x", "xn", "lcf", "sct", "scat", "icf", "specs", "rsp", "ver",
];
const BUILD_NAMES: &[&str] = &["makefile", "gnumakefile", "kbuild", "kconfig"];

/// A file that a compiler or assembler is started on.
pub fn is_compiled(file: &str) -> bool {
    path::has_extension(file, COMPILED) && !is_build_file(file)
}

pub fn is_source(file: &str) -> bool {
    (path::has_extension(file, COMPILED) || path::has_extension(file, HEADERS))
        && !is_build_file(file)
}

pub fn is_ide_project(file: &str) -> bool {
    path::has_extension(file, IDE_PROJECTS)
}

pub fn is_for_linker(file: &str) -> bool {
    path::has_extension(file, LINKER_EXTENSIONS)
}

/// A make, CMake, Kconfig, device-tree or linker file, or an IDE's project.
pub fn is_build_file(file: &str) -> bool {
    let name = path::file_name(file);
    let templated =
        [".S", ".in"].iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    // `kconfig.h` is a header and `makefile.py` a script, but `Kconfig.soc` and `Makefile.am` are
    // build files.
    let stem = path::stem(name);
    let by_name = BUILD_NAMES.iter().any(|known| known.eq_ignore_ascii_case(stem))
        && (stem == name || stem.starts_with(char::is_uppercase))
        && ![COMPILED, HEADERS, &["py", "sh", "md", "rst"]]
            .iter()
            .any(|other| path::has_extension(name, other));
    by_name
        || path::has_extension(templated, BUILD_EXTENSIONS)
        || matches!(name, "CMakeLists.txt" | "CMakePresets.json" | "defconfig")
        || name.ends_with("_defconfig")
        || is_ide_project(templated)
        || path::has_extension(name, IDE_COMPANIONS)
        || CMSIS_PROJECTS.iter().any(|end| name.ends_with(end))
}

/// The kinds of tracked file that are neither sources nor test code, and that no rule speaks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OtherFile {
    BuildFile,
    Unclaimed,
}

/// The tracked files that only a build could still claim.
pub type OtherFiles = crate::FileList<OtherFile>;

/// Whether a changed other file counts for a product whose own build did not use it.
///
/// `sees_all`: a change to anything that the build reads would have been noticed. `claim`: how
/// another product's build used the file.
pub fn other_file_counts(
    other_file: OtherFile,
    sees_all: bool,
    claim: Option<Seen>,
) -> Option<Why> {
    match (other_file, claim) {
        (OtherFile::BuildFile, _) => (!sees_all).then_some(Why::BuildFile),
        (OtherFile::Unclaimed, Some(Seen::Compiler)) => None,
        // A generator that was seen in one build may run unseen in this one.
        (OtherFile::Unclaimed, Some(Seen::Opened | Seen::Named)) if sees_all => None,
        (OtherFile::Unclaimed, _) => Some(Why::Unclaimed),
    }
}
