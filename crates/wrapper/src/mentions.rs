//! Finds what dependency files leave out, by reading the sources: `.incbin` data, headers behind
//! `-MMD` or a precompiled header, and all of a source whose dependency file is missing.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;
use testsieve_core::build::Seen;
use testsieve_core::{classify, path};
use testsieve_system::disk;

use crate::c_text;
use crate::ids::Ids;

/// Adds the tracked files that covered sources name, if `complete` is not known, and returns the
/// headers that they probe for, and the sources that do.
pub fn follow(
    ids: &Ids,
    files: &mut HashMap<String, Seen>,
    complete: bool,
    is_known_not_to_probe: impl Fn(&str) -> bool + Sync,
) -> (BTreeSet<String>, BTreeSet<String>) {
    let lists_system_headers =
        files.keys().any(|file| disk::is_outside(file) && path::extension(file) == "h");
    let listed_folders: HashSet<String> =
        files.keys().filter(|_| !complete).map(|file| path::parent(file).into()).collect();
    let readable = |file: &String| {
        !disk::is_outside(file)
            && (classify::is_source(file) || path::has_extension(file, &["inc", "def"]))
    };
    let is_open = |file: &&String| readable(file) && !(complete && is_known_not_to_probe(file));
    let mut pending: Vec<String> = files.keys().filter(is_open).cloned().collect();
    let (mut probed, mut probing) = (BTreeSet::new(), BTreeSet::new());
    while !pending.is_empty() {
        let scan = |mut found: Scanned, source: &String| {
            let content = disk::read_with_time(&ids.root().join(source), u64::MAX);
            let text = content.as_ref().map(|(bytes, _)| bytes.to_str_lossy()).unwrap_or_default();
            found.probed.extend(
                c_text::probed_headers(&text)
                    .map(|name| (path::file_name(name).to_owned(), source.clone())),
            );
            for mention in if complete { Vec::new() } else { c_text::mentions(&text) } {
                // The compiler has already judged the conditions in a source that it listed.
                let judged = mention.conditional && files[source] == Seen::Compiler;
                let beside = path::joined(path::parent(source), mention.name);
                let accounted_for = (judged && lists_system_headers) || files.contains_key(&beside);
                if !accounted_for {
                    let name =
                        if ids.is_tracked(&beside) { beside } else { mention.name.to_owned() };
                    found
                        .names
                        .entry(name)
                        .and_modify(|all_judged| *all_judged &= judged)
                        .or_insert(judged);
                }
            }
            found
        };
        let scanned: Vec<Scanned> = pending.par_iter().fold(Scanned::default, scan).collect();
        let mut named = BTreeSet::new();
        for found in scanned {
            for (header, source) in found.probed {
                probed.insert(header);
                probing.insert(source);
            }
            for (name, judged) in found.names {
                let tail = path::tidy(name.rsplit("../").next().unwrap_or(&name));
                let candidates: Vec<&str> = ids
                    .tracked_named(&tail)
                    .filter(|file| path::ends_with(file, &tail) || tail.starts_with('/'))
                    .collect();
                if !candidates.iter().any(|file| files.get(*file) == Some(&Seen::Compiler)) {
                    // With -MMD, a folder that has no listed file may be an -isystem folder.
                    named.extend(
                        candidates
                            .into_iter()
                            .filter(|file| !judged || !listed_folders.contains(path::parent(file))),
                    );
                }
            }
        }
        pending = named
            .into_iter()
            .filter(|file| !files.contains_key(*file))
            .map(str::to_owned)
            .collect();
        files.extend(pending.iter().map(|file| (file.clone(), Seen::Named)));
        pending.retain(readable);
    }
    (probed, probing)
}

#[derive(Default)]
struct Scanned {
    /// Each mentioned file, and whether the compiler judged the conditions around all its mentions.
    names: HashMap<String, bool>,
    /// Each header with the source that probes for it.
    probed: Vec<(String, String)>,
}
