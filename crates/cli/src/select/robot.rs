//! `select --format robot`: the argument file, and the Python helper that it names.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use testsieve_core::file_list::SUBMODULE_MARK;
use testsieve_coverage::disk;
use testsieve_robot::{Guard, Keep, RunPlan};
use testsieve_workspace::{BUILT, Workspace, shared_state_folder};

use super::Selected;
use crate::terminal::warn;

/// Longer than any run waits for a rig.
const KEEP_HELPERS: Duration = Duration::from_secs(7 * 24 * 3600);

pub fn argument_file(
    workspace: &Workspace,
    selected: &Selected,
    extra_variables: &[(String, String)],
) -> Result<String> {
    let selection = &selected.selection;
    let mut running: HashMap<&str, HashSet<usize>> = HashMap::new();
    for test in &selection.run {
        running.entry(&test.source).or_default().insert(test.position);
    }
    let suites = selected.inventory.suites.iter().map(|suite| {
        let keep = match running.get(suite.path.as_str()) {
            None => Keep::Nothing,
            Some(tests) if suite.doubt.is_some() || tests.len() == suite.tests.len() => Keep::All,
            Some(tests) => {
                Keep::AllBut((0..suite.tests.len()).filter(|test| !tests.contains(test)).collect())
            }
        };
        (suite, keep)
    });
    let mut variables: BTreeMap<String, String> =
        workspace.product(&selection.product)?.robot_variables(&selection.product);
    variables.extend(extra_variables.iter().cloned());
    let planned =
        selected.plan.suites.iter().filter(|suite| running.contains_key(suite.path.as_str()));
    let test_files: BTreeMap<&str, &str> = planned
        .flat_map(|suite| selected.plan.files_of(suite))
        .map(|file| (&*file.path, &*file.id))
        .collect();
    let subject =
        selected.subject.iter().filter(|_| !running.is_empty()).map(|(path, id)| (&**path, &**id));
    let guards = subject
        .chain(
            test_files.into_iter().filter(|(_, id)| *id != BUILT && !id.ends_with(SUBMODULE_MARK)),
        )
        .filter(|(path, _)| !workspace.config.stamp_files.matches(path))
        .map(|(path, id)| {
            let modified =
                workspace.root.join(path).metadata().and_then(|file| file.modified()).ok();
            Guard {
                path,
                id,
                modified: modified.and_then(|time| {
                    time.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok()
                }),
            }
        });
    let plan = RunPlan {
        guards: &guards.collect::<Vec<_>>(),
        selection_id: &selection.id,
        repository: &workspace.root,
        test_root: workspace.config.test_root(),
        python_path: &workspace.config.python_path(),
        variables: &Vec::from_iter(variables),
        suites: &suites.collect::<Vec<_>>(),
    };
    let name: String = selection.id.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
    let helper = save_helper(
        workspace,
        &format!("testsieve_{name}.py"),
        &testsieve_robot::helper_script(&plan),
    );
    let helper = helper
        .inspect_err(|error| {
            warn(format!(
                "every test under the root will run: cannot write Robot's filter: {error}"
            ))
        })
        .ok();
    Ok(testsieve_robot::argument_file(&plan, helper.as_deref()))
}

fn save_helper(workspace: &Workspace, name: &str, script: &str) -> std::io::Result<PathBuf> {
    if let Ok(folder) = workspace.repo().map(|repo| shared_state_folder(repo).join("robot"))
        && disk::replace(&folder.join(name), script.as_bytes()).is_ok()
    {
        remove_old_files(&folder);
        remove_old_files(&folder.join("__pycache__"));
        return Ok(folder.join(name));
    }
    // Robot puts the helper's folder on Python's path, so nobody else may write to it.
    let file = tempfile::Builder::new().prefix("testsieve-").tempdir()?.keep().join(name);
    std::fs::write(&file, script).map(|()| file)
}

fn remove_old_files(folder: &Path) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .metadata()
            .and_then(|file| file.modified())
            .is_ok_and(|time| time.elapsed().is_ok_and(|age| age > KEEP_HELPERS))
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
