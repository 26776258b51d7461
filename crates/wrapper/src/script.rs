//! The little that testsieve reads from makefiles and scripts. Nothing here expands a variable.

use foldhash::HashSet;
use testsieve_core::{classify, path};

const SCRIPTS: &[&str] =
    &["sh", "bash", "py", "pl", "rb", "tcl", "exp", "bat", "ps1", "gdb", "jlink", "resc", "groovy"];
/// In bytes. Without a limit, one long line of addresses would take quadratic time.
const LONGEST_PATH: usize = 1024;

pub fn is_script(file: &str, text: &str) -> bool {
    !classify::is_build_file(file) && (path::has_extension(file, SCRIPTS) || text.starts_with("#!"))
}

pub fn is_makefile(file: &str) -> bool {
    let by_name = ["makefile", "gnumakefile"].contains(&&*path::stem(file).to_lowercase());
    classify::is_build_file(file) && (by_name || path::has_extension(file, &["mk", "mak", "make"]))
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// Whatever could be a path. A wildcard or a variable ends one.
pub fn paths(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && !"_-+./".contains(it))
        .filter(|it| !it.is_empty())
}

/// Those that start with a drive, as `D:/sdk` does: up to a quote, and also up to a space.
pub fn paths_on_drives(text: &str) -> impl Iterator<Item = &str> {
    let starts = text.match_indices(":/").filter_map(|(at, _)| text.get(at.checked_sub(1)?..));
    starts
        .map(|rest| &rest[..rest.floor_char_boundary(LONGEST_PATH)])
        .flat_map(|rest| {
            ["\"\r\n", "\"\r\n ;"].map(|ends| rest.split(|it| ends.contains(it)).next())
        })
        .flatten()
}

/// Drops blank lines and comment lines, in the languages whose comments start with `#`.
pub fn without_comments(file: &str, text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}');
    let is_cmake = path::has_extension(file, &["cmake"]) || file.ends_with("CMakeLists.txt");
    if !(is_cmake || is_makefile(file) || is_script(file, text)) {
        return text.into();
    }
    let is_comment = |line: &str| {
        // `#define` may be text that the script writes, and a backslash takes in the next line.
        let rest = line.trim_start_matches('#');
        rest.len() < line.len() && !rest.starts_with(|it| it != ' ') && !rest.ends_with('\\')
    };
    let (mut kept, mut is_continued) = (String::new(), false);
    for line in text.lines() {
        if is_continued || !(line.trim().is_empty() || is_comment(line.trim())) {
            kept.extend([line, "\n"]);
        }
        is_continued = line.ends_with('\\');
    }
    kept
}

/// The name of a rule such as `flash: fw.elf`, whose target is one plain word, and the line's rest.
fn plain_rule(line: &str) -> Option<(&str, &str)> {
    let (target, rest) = line.split_once(':')?;
    let target = target.trim_end();
    let is_plain = target.chars().all(|it| it.is_alphanumeric() || "_-".contains(it));
    (is_plain && !target.is_empty() && !rest.contains('=')).then_some((target, rest))
}

/// The plain targets that `command` may have made: a makefile's first, and any that is asked for.
pub fn goals<'a>(command: &'a str, makefiles: impl Iterator<Item = &'a str>) -> HashSet<&'a str> {
    let mut goals: HashSet<&str> = paths(command).collect();
    for makefile in makefiles {
        let makefile = makefile.trim_start_matches('\u{feff}');
        let lines = makefile.lines().filter(|line| !line.trim_start().starts_with('#'));
        let is_rule = |line: &&str| line.contains(':') && !line.contains('=');
        let first = lines.clone().filter(|line| !line.starts_with(['.', '\t'])).find(is_rule);
        goals.extend(first.and_then(plain_rule).map(|(target, _)| target));
        let asking = lines.filter(|line| {
            !line.starts_with(".PHONY") && (!line.starts_with('\t') || line.contains("MAKE)"))
        });
        goals.extend(asking.flat_map(|line| paths(plain_rule(line).map_or(line, |(_, it)| it))));
    }
    goals
}

/// A makefile without its rules for other plain targets than `goals`, such as `flash`.
pub fn rules_for(goals: &HashSet<&str>, makefile: &str) -> String {
    let mut is_left_out = false;
    let kept = makefile.split_inclusive('\n').filter(|line| {
        if !line.starts_with('\t') {
            is_left_out = plain_rule(line).is_some_and(|(target, _)| !goals.contains(target));
        }
        !is_left_out
    });
    kept.collect()
}
