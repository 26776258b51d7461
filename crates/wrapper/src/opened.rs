//! Tells a build's reads from those of git and other programs. Events do not name the reader.
//!
//! A build that asks git for its version makes git read each file whose stat it cannot trust, and
//! each of those equally often. So the least count in such a group is git's share.

use foldhash::{HashMap, HashSet};
use testsieve_core::build::Seen;
use testsieve_core::path;

use crate::script;

/// Why git might read a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Suspicion {
    None,
    /// Written in the same second as the index.
    Recent,
    /// Its stat differs from the index, but not its content.
    Touched,
    /// Git reads these a varying number of times.
    Modified,
}

/// A tracked file, opened or not.
#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub opens: u32,
    pub suspicion: Suspicion,
    /// No build reads it: a Robot suite, or testsieve's configuration.
    pub bystander: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Attribution {
    /// One for each candidate.
    pub seen: Vec<Option<Seen>>,
    /// Something read nearly every file, as a copy or an archive of the tree does.
    pub read_everything: bool,
}

pub fn attribute(candidates: &[Candidate], git_ran: bool) -> Attribution {
    let share_of = |suspicion: Suspicion| {
        let group = candidates.iter().filter(|file| git_ran && file.suspicion == suspicion);
        let share = group.clone().map(|file| file.opens).min().unwrap_or(0);
        // Unless a bystander has that count, the build may have read the whole group itself.
        (share, group.into_iter().any(|file| file.bystander && file.opens == share))
    };
    let (recent, touched) = (share_of(Suspicion::Recent), share_of(Suspicion::Touched));
    let seen = |file: &Candidate| {
        let (share, certain) = match file.suspicion {
            Suspicion::Recent => recent,
            Suspicion::Touched => touched,
            Suspicion::Modified if git_ran => (u32::MAX, false),
            Suspicion::Modified | Suspicion::None => (0, true),
        };
        match file.opens {
            0 => None,
            opens if opens > share => Some(Seen::Opened),
            _ => (!certain).then_some(Seen::Perhaps),
        }
    };
    let mut seen: Vec<Option<Seen>> = candidates.iter().map(seen).collect();
    let read_everything = seen.iter().flatten().count() * 10 >= candidates.len() * 9
        && candidates
            .iter()
            .zip(&seen)
            .any(|(file, seen)| file.bystander && *seen == Some(Seen::Opened));
    for (file, seen) in candidates.iter().zip(&mut seen) {
        *seen = seen
            .filter(|_| !file.bystander)
            .map(|seen| if read_everything { Seen::Perhaps } else { seen });
    }
    Attribution { seen, read_everything }
}

/// The scripts among the `opened` files (path and text) that the build's `command` does not lead
/// to. A build names each script that it runs, so another program opened these.
pub fn unreached_scripts<'a>(command: &str, opened: &'a [(&str, String)]) -> Vec<&'a str> {
    let is_script = |at: &usize| script::is_script(opened[*at].0, &opened[*at].1);
    let (scripts, mut pending): (Vec<usize>, Vec<usize>) = (0..opened.len()).partition(is_script);
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::default();
    for &at in &scripts {
        names_of(opened[at].0).for_each(|name| by_name.entry(name).or_default().push(at));
    }
    let makefiles = opened.iter().filter(|(file, _)| script::is_makefile(file));
    let goals = script::goals(command, makefiles.map(|(_, text)| text.as_str()));
    let mut reached = HashSet::default();
    let mut follow = |file: &str, text: &str, pending: &mut Vec<usize>| {
        let modules = text.lines().filter(|it| path::extension(file) == "py" || it.contains("-m "));
        let modules = modules.flat_map(script::words).map(|word| format!("import {word}"));
        let names = script::paths(text).map(|it| path::file_name(it).to_lowercase());
        let named = names.chain(modules).filter_map(|name| by_name.remove(&name)).flatten();
        pending.extend(named.filter(|at| reached.insert(*at)));
    };
    follow("", command, &mut pending);
    while let Some(at) = pending.pop() {
        let (file, text) = &opened[at];
        let text = script::without_comments(file, text);
        let text = if script::is_makefile(file) { script::rules_for(&goals, &text) } else { text };
        follow(file, &text, &mut pending);
    }
    scripts.into_iter().filter(|at| !reached.contains(at)).map(|at| opened[at].0).collect()
}

/// The names that can refer to a script: its file name, a pattern such as `*.sh` or `$(STEP).sh`,
/// or its name as a Python module.
fn names_of(script: &str) -> impl Iterator<Item = String> {
    let module = match path::stem(script) {
        "__init__" | "__main__" => path::file_name(path::parent(script)),
        stem => stem,
    };
    let extension = path::extension(script).to_lowercase();
    let module = (extension == "py").then(|| format!("import {module}"));
    let pattern = (!extension.is_empty()).then(|| format!(".{extension}"));
    [path::file_name(script).to_lowercase()].into_iter().chain(pattern).chain(module)
}
