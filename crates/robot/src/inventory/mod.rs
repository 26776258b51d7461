//! Finds the suites under a test root and their tests, and takes the repository's Robot files apart
//! into pieces. What a test uses of them is not guessed here: a run shows it.

mod cells;
mod discovery;
mod named;
mod pieces;
mod python;
mod robot_file;
mod setters;
mod tags;

use std::collections::{BTreeMap, BTreeSet};

use discovery::Candidate;
use named::Words;
use rayon::prelude::*;
use robot_file::Outline;
use testsieve_config::SuiteFormats;
use testsieve_core::suite::{Inventory, Piece, PieceKind, Suite, Test};
use testsieve_core::{Digest, Fields, path, secret};

/// Robot reads these, but not as plain text.
const FOREIGN_FORMATS: &[&str] = &["rst", "rest", "md", "markdown", "rbt", "rsrc", "json"];

/// The files of a checkout.
pub trait Source: Sync {
    /// Every file that exists, sorted bytewise, relative to the repository root with `/`: tracked
    /// files plus the untracked ones under the test root.
    fn paths(&self) -> &[&str];
    /// Follows symlinks.
    fn read(&self, path: &str) -> std::io::Result<Vec<u8>>;
    fn is_tracked(&self, path: &str) -> bool;
    /// The paths of the folders and of the files in `folder` on disk, listed or not.
    fn read_folder(&self, folder: &str) -> (Vec<String>, Vec<String>);
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options<'a> {
    /// A folder or one suite file; `""` is the repository root.
    pub root: &'a str,
    /// Folders, relative to the repository root, in which Robot looks for imports.
    pub python_path: &'a [String],
    /// The commands that run before the tests.
    pub steps: &'a [String],
    /// Where builds put their outputs.
    pub build_folders: &'a [String],
    /// `None` for Robot's own.
    pub formats: Option<&'a SuiteFormats>,
}

/// Lists the suites that Robot would run from the test root. What cannot be understood becomes a
/// suite's `doubt`.
pub fn inventory(source: &dyn Source, options: &Options) -> Inventory {
    let (paths, root) = (source.paths(), path::tidy(options.root));
    let formats = options.formats.cloned().unwrap_or_default();
    let mut candidates = discovery::candidates(paths, &root, crate::REPOSITORY_SUITE, &formats);
    let resources = paths.iter().filter(|file| path::has_extension(file, &["robot", "resource"]));
    let robot_files: BTreeSet<&str> =
        candidates.iter().flat_map(Candidate::files).chain(resources.copied()).collect();
    let read_one = |(mut outlines, words): (Vec<_>, Words), file| {
        let (outline, words) = read(source, file, &formats, words);
        outlines.push((file, outline));
        (outlines, words)
    };
    let in_order = Vec::from_iter(robot_files.iter().copied());
    let read_each = in_order.into_par_iter().fold(Default::default, read_one);
    let (outlines, words) =
        read_each.reduce(Default::default, |(mut all, words), (more, others)| {
            all.extend(more);
            (all, words.add(others))
        });
    let mut outlines: BTreeMap<&str, Outline> = outlines.into_iter().collect();
    candidates
        .retain(|it| !outlines[it.path].tests.is_empty() || outlines[it.path].doubt.is_some());

    let folders = options.python_path.iter().chain([&root]).filter(|folder| !folder.is_empty());
    let among_tests = folders.flat_map(|folder| path::slice_below(paths, folder, |path| path));
    let mut listed: BTreeSet<&str> = among_tests.copied().chain(robot_files).collect();
    let of_scripts = named::words_in(source, &Vec::from_iter(listed.iter().copied()));
    let mut words = words.add(of_scripts).add(Words::of("", &options.steps.join("\n")));
    let named = named::named_files(source, options, &mut words, &listed);
    listed.extend(named.iter().map(String::as_str));
    // Every run changes such a file.
    listed.retain(|file| !path::has_extension(file, &["log"]) || source.is_tracked(file));

    let python = listed.par_iter().filter(|file| file.ends_with(".py")).filter_map(|file| {
        Some((*file, python::outline(&String::from_utf8_lossy(&source.read(file).ok()?))?))
    });
    let mut libraries: Vec<(&str, Outline)> = python.collect();
    setters::spread(
        outlines.values_mut().chain(libraries.iter_mut().map(|it| &mut it.1)).collect(),
    );
    for (_, library) in &mut libraries {
        library.pieces.retain(|(label, _)| matches!(PieceKind::of(label), PieceKind::Global(_)));
    }

    let files: Vec<String> = listed.into_iter().map(str::to_owned).collect();
    let index = |file: &str| files.partition_point(|own| own.as_str() < file) as u32;
    // A piece's digest would give a secret away, so such a file counts as a whole.
    let may_hold_secret = |file: &str| {
        !source.is_tracked(file)
            && source.read(file).is_ok_and(|content| secret::may_be_in_file(file, &content))
    };
    let all = outlines.iter().chain(libraries.iter().map(|(file, outline)| (file, outline)));
    let readable = all.filter(|(file, outline)| outline.doubt.is_none() && !may_hold_secret(file));
    let mut parts: Vec<Piece> = readable
        .flat_map(|(file, outline)| {
            let (file, pieces) = (index(file), outline.pieces.iter().cloned());
            pieces.map(move |(name, id)| Piece { file, name, id: Some(id) })
        })
        .collect();
    parts.par_sort_unstable();

    let sets_global = |outline: &Outline| {
        outline.doubt.is_some()
            || outline.pieces.iter().any(|it| matches!(PieceKind::of(&it.0), PieceKind::Global(_)))
    };
    // Any suite may call such a keyword.
    let is_shared = words.may_set_global
        || outlines.values().any(|it| it.tests.is_empty() && it.doubt.is_none() && sets_global(it));
    let keeps_to_itself = |it: &&Candidate| {
        !is_shared && !sets_global(&outlines[it.path]) && !named.contains(it.path)
    };
    let mut separate: Vec<u32> =
        candidates.iter().filter(keeps_to_itself).map(|it| index(it.path)).collect();
    separate.sort_unstable();
    let suites = candidates.par_iter().map(|it| suite(it, &outlines, index)).collect();
    Inventory { suites, pieces: parts, separate, files }
}

fn read(source: &dyn Source, file: &str, formats: &SuiteFormats, words: Words) -> (Outline, Words) {
    let bytes = if formats.has_custom_parser(file) {
        Err("is read by a custom parser".to_owned())
    } else if path::has_extension(file, FOREIGN_FORMATS) {
        Err("is not in Robot's plain text format".to_owned())
    } else {
        source.read(file).map_err(|error| format!("cannot be read: {error}"))
    };
    let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
    let mut outline = robot_file::parse(&text);
    if matches!(text, std::borrow::Cow::Owned(_)) {
        outline.doubt = Some("is not valid UTF-8".into());
    }
    outline.doubt = bytes.as_ref().err().cloned().or(outline.doubt);
    (outline, words.with(file, &text))
}

fn suite(
    candidate: &Candidate,
    outlines: &BTreeMap<&str, Outline>,
    index: impl Fn(&str) -> u32,
) -> Suite {
    let names = candidate.levels.iter().map(|level| {
        let setting = level.file.and_then(|file| outlines[file].name.as_deref());
        setting.unwrap_or(&level.default_name)
    });
    let own = &outlines[candidate.path];
    let mut nearest_first: Vec<&str> = candidate.files().collect();
    nearest_first.reverse();
    let mut settings = Fields::default();
    for file in &nearest_first {
        settings.text(file).digest(outlines[file].pieces[pieces::SETTINGS].1);
    }
    let common = tags::TagSet::new(nearest_first.iter().flat_map(|it| &outlines[it].test_tags));
    let test = |test: &robot_file::TestOutline| -> Test {
        let steps: Digest = own.pieces[test.piece].1;
        let tags = match &test.tags {
            Some(own) => common.with_own(own),
            None => common.with_defaults(&own.default_tags),
        };
        Test { name: test.name.clone(), tags, steps }
    };
    let doubt = |file: &&str| Some(format!("{file} {}", outlines[file].doubt.as_ref()?));
    Suite {
        path: candidate.path.into(),
        name: names.collect::<Vec<_>>().join("."),
        tests: own.tests.iter().map(test).collect(),
        files: Vec::from_iter(nearest_first.iter().map(|it| index(it)).collect::<BTreeSet<_>>()),
        settings: settings.finish(),
        generates_tests: own.imports_data_driver,
        doubt: nearest_first.iter().find_map(doubt),
    }
}
