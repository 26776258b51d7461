//! Events do not say who opened a file. Unless something else shows that the build did, the file
//! counts for the product and also stays unclaimed.

use foldhash::HashSet;
use testsieve_core::build::{FileCoverage, Seen};
use testsieve_core::classify;
use testsieve_system::disk;

use crate::image_parts::Build;
use crate::memory::OpenedAs;
use crate::{build_files, opened};

/// The content that each tracked file had when it was last opened during a build.
pub fn opened_as(build: &Build, earlier: &OpenedAs) -> OpenedAs {
    let opens = build.run.and_then(|run| run.opens.as_ref().ok());
    let opened =
        build.files.iter().filter(|(file, seen)| **seen == Seen::Opened && may_be_unclaimed(file));
    let with_id = opened.filter_map(|(file, _)| {
        let now = build.ids.tracked(file).filter(|_| opens.is_some_and(|it| it.contains_key(file)));
        Some((file.clone(), now.map(|now| &now.id).or(earlier.get(file))?.clone()))
    });
    with_id.collect()
}

fn may_be_unclaimed(file: &str) -> bool {
    !classify::is_source(file) && !classify::is_build_file(file)
}

/// Marks as doubtful the files edited since they were opened, and scripts the build never names.
pub fn with_doubts(build: &Build, coverage: &FileCoverage, opened_as: &OpenedAs) -> FileCoverage {
    let opened = coverage.iter().filter(|file| file.role.seen == Seen::Opened);
    let claimed = opened.clone().filter(|it| it.role.tracked && may_be_unclaimed(&it.path));
    let readable = opened.map(|file| file.path.as_str()).filter(|file| !classify::is_source(file));
    let outside =
        build.files.keys().filter(|it| disk::is_outside(it) && classify::is_build_file(it));
    let texts = build_files::texts(build.ids.root(), readable.chain(outside.map(String::as_str)));
    let command: Vec<_> = build.command.iter().map(|word| word.to_string_lossy()).collect();
    let edited = claimed.filter(|it| opened_as.get(&it.path) != Some(&it.id)).map(|it| &*it.path);
    let doubtful: HashSet<&str> =
        edited.chain(opened::unreached_scripts(&command.join(" "), &texts)).collect();
    let files = coverage.iter().cloned().map(|mut file| {
        if file.role.tracked && doubtful.contains(&*file.path) {
            file.role.seen = Seen::Perhaps;
        }
        file
    });
    files.collect()
}
