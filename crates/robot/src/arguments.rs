//! Turns a selection into an argument file for `robot -A`, and the Python helpers that it names.
//!
//! `--test` is no use here: it takes globs, cannot tell duplicates apart and is quadratic.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use testsieve_core::suite::{CHANGED_AFTER_SELECTION, Suite};
use testsieve_core::{path, variable};
use testsieve_observe::with_plan;

use crate::{
    ALL_TESTS_METADATA, DRY_RUN_METADATA, EARLIER_FAILURES_METADATA, REPOSITORY_SUITE,
    SELECTION_METADATA,
};

const HELPER: &str = include_str!("../python/helper.py");
const FAILURE_LISTENER: &str = include_str!("../python/failures.py");

/// Which tests of a suite run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Keep {
    All,
    Nothing,
    /// These indices into [`Suite::tests`], in this order. A suite that generates tests runs whole.
    Only(Vec<usize>),
}

/// What becomes of the suites that a plan does not list.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Others {
    Run,
    Dropped,
    /// Robot can do that from 6.1 on.
    NotParsed,
}

/// One run of Robot.
#[derive(Debug, Clone, Copy)]
pub struct RunPlan<'a> {
    pub selection_id: &'a str,
    pub product: &'a str,
    /// The product's tag patterns, to include and to exclude. `suites` has applied them to all tests
    /// but those that are made at run time.
    pub tags: (&'a [String], &'a [String]),
    /// Failures are written down in the first of these that takes them.
    pub failure_folders: &'a [PathBuf],
    /// Absolute.
    pub repository: &'a Path,
    /// Relative to `repository`, like `python_path`.
    pub test_root: &'a str,
    pub python_path: &'a [String],
    pub variables: &'a [(String, String)],
    /// In the order in which they are to run, as far as their folders allow.
    pub suites: &'a [(&'a Suite, Keep)],
    pub others: Others,
    /// How long a Robot that runs on its own may tear down after a SIGTERM.
    pub grace_period: Duration,
    pub guards: &'a [Guard<'a>],
    /// When the checkout was read for the selection.
    pub selected_at: SystemTime,
    /// Where `testsieve run` writes what its steps use.
    pub step_log: Option<&'a Path>,
}

/// A file that must be the same when Robot starts, or else the results prove nothing.
#[derive(Debug, Clone, serde::Serialize)]
pub struct Guard<'a> {
    pub path: &'a str,
    /// Its git blob id, or its SHA-256.
    pub id: &'a str,
    /// In nanoseconds since 1970, so that it need not be read; `None` if it is not here yet.
    pub modified: Option<u64>,
}

/// The self-contained Python modules that the argument file names, each with its path. The first
/// filters the run, marks a dry run and sets awkward variables; the second writes failures down,
/// and the third what each test uses.
///
/// `helper` is `NAME.py`, with no dot in `NAME`, at a path unique to the selection: Python and pabot
/// both cache by file name.
pub fn helper_files(plan: &RunPlan, helper: &Path) -> [(PathBuf, String); 3] {
    let for_helper = json!({
        "metadata": { SELECTION_METADATA: plan.selection_id },
        "dry_run_metadata": DRY_RUN_METADATA,
        "all_tests_metadata": ALL_TESTS_METADATA,
        "changed_mark": CHANGED_AFTER_SELECTION,
        "others_run": plan.others == Others::Run,
        "grace_seconds": (plan.others == Others::Run).then_some(plan.grace_period.as_secs_f64()),
        "guards": plan.guards,
        "repository": plan.repository.to_string_lossy(),
        "include": plan.tags.0,
        "exclude": plan.tags.1,
        "variables": plan.variables.iter().filter(|pair| !fits_on_a_line(pair)).collect::<Vec<_>>(),
        "suites": plan.suites.iter().map(|(suite, keep)| entry(suite, keep)).collect::<Vec<_>>(),
    });
    let for_listener = json!({
        "metadata": SELECTION_METADATA,
        "name": plan.selection_id.replace(|c: char| !c.is_ascii_alphanumeric(), ""),
        "product": plan.product,
        "spare_folder": crate::SPARE_FAILURE_FOLDER,
        "folders": Vec::from_iter(plan.failure_folders.iter().map(|path| path.to_string_lossy())),
        // Whoever runs only a part of a selection records each attempt.
        "earlier_metadata": (plan.others == Others::Run).then_some(EARLIER_FAILURES_METADATA),
    });
    let selected_at = plan.selected_at.duration_since(UNIX_EPOCH).unwrap_or_default();
    let for_observer = json!({
        "root": plan.repository.to_string_lossy(),
        "selected_at": selected_at.as_secs_f64(),
        "run": plan.selection_id,
        "inputs": BTreeSet::from_iter(plan.guards.iter().map(|it| path::parent(it.path))),
        "declared": Vec::from_iter(plan.variables.iter().map(|it| variable::without_type(&it.0))),
        "options_are_declared": plan.step_log.is_some(),
        "steps": plan.step_log.map(Path::to_string_lossy),
    });
    [
        (helper.into(), with_plan(HELPER, &for_helper.to_string())),
        (failure_listener(helper), with_plan(FAILURE_LISTENER, &for_listener.to_string())),
        (observer(helper), testsieve_observe::listener(&for_observer.to_string())),
    ]
}

pub fn failure_listener(helper: &Path) -> PathBuf {
    beside(helper, "failures")
}

fn observer(helper: &Path) -> PathBuf {
    beside(helper, "observer")
}

fn beside(helper: &Path, job: &str) -> PathBuf {
    let name = helper.file_stem().unwrap_or_default().to_string_lossy();
    helper.with_file_name(format!("{name}_{job}.py"))
}

fn entry(suite: &Suite, keep: &Keep) -> Value {
    let kept: Vec<usize> = match keep {
        Keep::Nothing => Vec::new(),
        Keep::Only(indices) if !suite.generates_tests => indices.clone(),
        _ => {
            let (generates, unread) = (suite.generates_tests, suite.doubt.is_some());
            return json!({ "path": suite.path, "generates": generates, "unread": unread });
        }
    };
    let names: Vec<&str> = suite.tests.iter().map(|test| test.name.as_str()).collect();
    json!({ "path": suite.path, "tests": names, "keep": kept })
}

/// The text of an argument file. It ends with the test root, so other options must precede `-A`.
///
/// `helper` is the absolute path that [`helper_files`] was given. Without it every test runs, and variables
/// that an argument file cannot spell stay unset.
pub fn argument_file(plan: &RunPlan, helper: Option<&Path>) -> String {
    let selection = plan.selection_id.replace(breaks_a_line, " ");
    let mut lines = vec![
        "# Written by testsieve. Use it last: robot [OPTIONS] -A FILE".to_owned(),
        format!("--metadata {SELECTION_METADATA}:{selection}"),
        "--runemptysuite".to_owned(),
    ];
    let top_name = format!("{REPOSITORY_SUITE}.");
    if plan.test_root.is_empty()
        && plan.suites.iter().all(|(suite, _)| suite.name.starts_with(&top_name))
    {
        lines.push(format!("--name {REPOSITORY_SUITE}"));
    }
    lines.extend(plan.python_path.iter().map(|path| python_path_line(&plan.repository.join(path))));
    let (plain, awkward): (Vec<_>, Vec<_>) =
        plan.variables.iter().partition(|pair| fits_on_a_line(pair));
    lines.extend(plain.iter().map(|(name, value)| format!("--variable {name}:{value}")));
    if let Some(helper) = helper {
        // Only a glob can stand for a line break, and only the search path takes globs.
        let by_name = helper.to_string_lossy().contains(breaks_a_line);
        lines.extend(helper.parent().filter(|_| by_name).map(python_path_line));
        let name = |file: &Path| {
            let stem = file.file_stem().filter(|_| by_name);
            stem.unwrap_or(file.as_os_str()).to_string_lossy().into_owned()
        };
        let module = name(helper);
        lines.push(format!("--prerunmodifier {module}"));
        lines.push(format!("--listener {module}"));
        lines.push(format!("--listener {}", name(&observer(helper))));
        lines.push(format!("--listener {}", name(&failure_listener(helper))));
        if !awkward.is_empty() {
            lines.push(format!("--variablefile {module}"));
        }
    } else {
        lines.extend(awkward.iter().map(|(name, _)| format!("# Cannot set {name:?} from here.")));
    }
    // Robot would take a name with wildcards in it for a pattern.
    let path_of = |suite: &Suite| plan.repository.join(&suite.path).to_string_lossy().into_owned();
    let paths: Vec<String> = plan.suites.iter().map(|(suite, _)| path_of(suite)).collect();
    if plan.others == Others::NotParsed
        && paths.iter().all(|path| literal_glob(path.as_ref()) == *path)
    {
        lines.extend(paths.iter().map(|path| format!("--parseinclude {path}")));
        // Without any such option, Robot parses everything.
        lines.extend(paths.is_empty().then(|| "--parseinclude nothing-is-selected.robot".into()));
    }
    lines.push(literal_glob(&plan.repository.join(plan.test_root)));
    lines.join("\n") + "\n"
}

/// A secret never does, since pipelines print and archive argument files.
fn fits_on_a_line((name, value): &(String, String)) -> bool {
    let bare = variable::without_type(name);
    !bare.is_empty()
        && bare.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !variable::is_secret(name)
        && value.trim() == value
        && !name.contains(breaks_a_line)
        && !value.contains(breaks_a_line)
}

fn breaks_a_line(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}' | '\u{2029}')
}

fn python_path_line(folder: &Path) -> String {
    let glob = literal_glob(folder);
    // Robot splits the value at both characters before it expands globs, but spares a drive.
    let separators: &[char] = if cfg!(windows) { &[';'] } else { &[':', ';'] };
    format!("--pythonpath {}", glob.replace(separators, "[!!-9<-~]"))
}

/// Robot strips each line and expands paths as globs.
pub fn literal_glob(path: &Path) -> String {
    let path = path.to_string_lossy();
    let mut glob = String::new();
    for (offset, character) in path.char_indices() {
        let is_last = offset + character.len_utf8() == path.len();
        if breaks_a_line(character) || character == char::REPLACEMENT_CHARACTER {
            glob.push_str("[! -~]");
        } else if matches!(character, '*' | '?' | '[') || is_last && character.is_whitespace() {
            glob.extend(['[', character, ']']);
        } else {
            glob.push(character);
        }
    }
    glob
}
