//! What goes into a build besides the repository's files: its command, variables and toolchain.
//! Only digests are kept, since any of them may hold a secret.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::OsString;

use rayon::prelude::*;
use testsieve_core::build::OUTSIDE_FILE;
use testsieve_core::{Digest, Fields, File, path};
use testsieve_system::{child, disk};

use crate::Job;
use crate::ids::Ids;

const TOOL_VARIABLES: &[&str] = &["CC", "CXX", "CPP", "AS", "AR", "LD", "OBJCOPY", "RUSTC"];
const OTHER_VARIABLES: &[&str] = &[
    "ARCH",
    "BOARD",
    "CROSS_COMPILE",
    "CROSS_PREFIX",
    "LDLIBS",
    "LIBS",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "CMAKE_BUILD_TYPE",
    "CMAKE_TOOLCHAIN_FILE",
    "KCONFIG_CONFIG",
    "RUSTUP_TOOLCHAIN",
    "SDKROOT",
];
/// These say where, when and by whom a build ran, not what it made.
const CIRCUMSTANCES: &[&str] = &[
    "PATH",
    "HOME",
    "PWD",
    "OLDPWD",
    "SHELL",
    "SHLVL",
    "USER",
    "LOGNAME",
    "HOSTNAME",
    "TERM",
    "TMPDIR",
    "TEMP",
    "TMP",
    "USERNAME",
    "USERPROFILE",
    "COMPUTERNAME",
    "LANG",
    "LC_ALL",
    "CI",
    "MAKE",
    "MAKELEVEL",
    "MFLAGS",
    "WORKSPACE",
    "NODE_NAME",
    "JOB_NAME",
    "BUILD_ID",
    "BUILD_NUMBER",
    "BUILD_TAG",
    "BUILD_URL",
    "GIT_COMMIT",
    "GIT_BRANCH",
    "BRANCH_NAME",
    "SOURCE_DATE_EPOCH",
    "_",
];

fn part(name: String, content: &[u8]) -> File {
    File::new(name, Digest::of(content), ())
}

/// The command and the folder it ran in, less the number of jobs.
pub fn command(job: &Job, ids: &Ids, command: &[OsString]) -> File {
    let mut fields = Fields::default();
    fields.text(ids.masked(disk::text_of(job.cwd).into()));
    let mut after_jobs = false;
    // The configured `build` is the same command as its words after `--`.
    let command = command.strip_prefix(&child::shell("")[..2]).unwrap_or(command);
    let words = Vec::from_iter(command.iter().map(|word| word.to_string_lossy()));
    for word in words.iter().flat_map(|word| word.split(' ')) {
        let count = ["-j", "--jobs=", "--jobs", "--parallel"]
            .iter()
            .find_map(|option| word.strip_prefix(option));
        let is_count = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
        if !(count.is_some_and(is_count) || (after_jobs && is_count(word))) {
            fields.text(ids.masked(word.into()));
        }
        after_jobs = count == Some("");
    }
    File::new("the build command", fields.finish(), ())
}

/// The usual build variables, and any other that one of `build_files` names or that a shell in
/// `command` expands.
pub fn variables(ids: &Ids, build_files: &[&str], command: &[OsString]) -> Vec<File> {
    let mut texts: Vec<Vec<u8>> =
        build_files.iter().filter_map(|file| std::fs::read(ids.root().join(file)).ok()).collect();
    if cfg!(windows) {
        // A variable may be spelled in any case there, and `cmd` expands `%NAME%`.
        let words = command.iter().map(|word| word.as_encoded_bytes().to_vec());
        texts.extend(words.filter(|word| word.contains(&b'%')));
        texts.iter_mut().for_each(|text| text.make_ascii_uppercase());
    }
    let ends_a_word = |byte: &u8| !byte.is_ascii_alphanumeric() && *byte != b'_';
    let expanded = command
        .iter()
        .flat_map(|word| word.as_encoded_bytes().split(|byte| *byte == b'$').skip(1))
        .filter_map(|rest| rest.strip_prefix(b"{").unwrap_or(rest).split(ends_a_word).next());
    let words: foldhash::HashSet<&[u8]> =
        texts.iter().flat_map(|text| text.split(ends_a_word)).chain(expanded).collect();
    let counts = |name: &str| {
        let usual = TOOL_VARIABLES.contains(&name)
            || OTHER_VARIABLES.contains(&name)
            || name.ends_with("FLAGS");
        (usual || words.contains(name.as_bytes())) && !is_circumstance(name)
    };
    let set = child::variables().map(|(name, value)| (name, value.to_string_lossy().into_owned()));
    let parts = set.filter(|(name, _)| counts(name)).filter_map(|(name, mut value)| {
        if name.ends_with("MAKEFLAGS") {
            // Only the assignments; the rest is about jobs and their pipes.
            let assignments: Vec<&str> = value
                .split(' ')
                .filter(|word| word.contains('=') && !word.starts_with('-'))
                .collect();
            value = Some(assignments.join(" ")).filter(|assignments| !assignments.is_empty())?;
        }
        Some(part(format!("variable {name}"), &ids.masked(value.into())))
    });
    parts.collect()
}

/// The value of a variable that may steer a build.
pub fn value_of(name: &str) -> Option<String> {
    env::var(name).ok().filter(|_| !is_circumstance(name))
}

fn is_circumstance(name: &str) -> bool {
    CIRCUMSTANCES.contains(&name) || name.starts_with("TESTSIEVE_")
}

/// The compilers that signed the objects, and those that the command or environment points to.
pub fn toolchain(ids: &Ids, command: &[OsString], objects: &BTreeSet<String>) -> Vec<File> {
    let mut samples = BTreeMap::new();
    for object in objects {
        samples
            .entry((
                path::parent(object),
                path::extension(object.rsplit_once('.').map_or("", |(rest, _)| rest)),
            ))
            .or_insert(object);
    }
    let signatures = samples.into_par_iter().flat_map_iter(|(_, object)| {
        testsieve_image::compilers(&std::fs::read(ids.root().join(object)).unwrap_or_default())
    });
    let mut parts: Vec<File> =
        signatures.map(|signature| part(format!("compiler {signature}"), b"")).collect();

    let mut programs = programs(command);
    if programs.is_empty() {
        programs.extend(["cc", "gcc"].map(String::from));
    }
    let identify = |program: &String| {
        let content = std::fs::read(which::which(program).ok()?).ok()?;
        Some(part(format!("program {}", path::file_name(program)), &ids.masked(content)))
    };
    parts.par_extend(programs.par_iter().filter_map(identify));
    parts
}

/// The tools that the command or the environment names.
pub fn programs(command: &[OsString]) -> BTreeSet<String> {
    let assigned = |name: &str| {
        let in_command = command
            .iter()
            .filter_map(|word| word.to_str())
            .flat_map(|word| [word].into_iter().chain(word.split(' ')));
        let in_command = in_command
            .filter_map(|word| word.strip_prefix(name)?.strip_prefix('='))
            .map(str::to_owned);
        in_command.chain(env::var(name)).collect::<Vec<_>>()
    };
    let named = TOOL_VARIABLES
        .iter()
        .flat_map(|name| assigned(name))
        .flat_map(|value| value.split(' ').map(str::to_owned).collect::<Vec<_>>());
    let cross = ["CROSS_COMPILE", "CROSS_PREFIX"]
        .into_iter()
        .flat_map(assigned)
        .map(|prefix| prefix + "gcc");
    named.chain(cross).collect()
}

/// System headers and out-of-tree files, by name: their folders differ between machines.
pub fn outside_files(ids: &Ids, files: &[&str]) -> Vec<File> {
    let identified: Vec<_> = files
        .par_iter()
        .filter_map(|file| Some((path::file_name(file), ids.following_links(file)?)))
        .collect();
    let mut by_name: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for (name, id) in identified {
        by_name.entry(name).or_default().insert(id);
    }
    by_name
        .into_iter()
        .map(|(name, ids)| part(format!("{OUTSIDE_FILE}{name}"), String::from_iter(ids).as_bytes()))
        .collect()
}

/// Objects whose sources are in doubt stand for themselves.
pub fn unexplained(ids: &Ids, objects: &BTreeSet<&str>) -> Vec<File> {
    let name = |object: &str| {
        if disk::is_outside(object) {
            path::file_name(object).to_owned()
        } else {
            object.to_owned()
        }
    };
    let identified: Vec<_> = objects
        .par_iter()
        .map(|object| (name(object), ids.following_links(object).unwrap_or_default()))
        .collect();
    let mut by_name: BTreeMap<String, String> = BTreeMap::new();
    for (name, id) in identified {
        by_name.entry(name).or_default().push_str(&id);
    }
    by_name
        .into_iter()
        .map(|(name, ids)| part(format!("unexplained output {name}"), ids.as_bytes()))
        .collect()
}
