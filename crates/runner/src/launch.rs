//! Robot's argument files, and the Python helper that each names.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use testsieve_client::{Destination, Selected};
use testsieve_config::Product;
use testsieve_config::planning::machines_of;
use testsieve_core::file_list::SUBMODULE_MARK;
use testsieve_core::plan::{BUILT, UNTRACKED_MARK};
use testsieve_core::reconcile::has_telling_names;
use testsieve_core::variable;
use testsieve_robot::{Guard, Keep, Others, RunPlan};
use testsieve_system::disk;
use testsieve_system::stderr::warn;
use testsieve_workspace::{Workspace, shared_state_folder};

use crate::schedule::Task;

/// Longer than any run waits for a rig.
const KEEP_HELPERS: Duration = Duration::from_secs(7 * 24 * 3600);

/// Starts of Robot that answer one selection.
pub struct Launch<'a> {
    workspace: &'a Workspace,
    selected: &'a Selected,
    product: &'a Product,
    variables: BTreeMap<String, String>,
    failure_folders: Vec<PathBuf>,
    /// By path, as the files were when the tests were selected.
    guards: BTreeMap<&'a str, Guard<'a>>,
    step_log: Option<PathBuf>,
}

impl<'a> Launch<'a> {
    pub fn new(
        destination: &Destination,
        workspace: &'a Workspace,
        selected: &'a Selected,
        extra_variables: &[(String, String)],
    ) -> Result<Self> {
        let Selected { selection, plan, subject, .. } = selected;
        let product = workspace.product(&selection.product)?;
        let configured = product.robot_variables(&selection.product).into_iter();
        let variables = variable::merged(configured.chain(extra_variables.iter().cloned()));
        let spool = destination.spool(Some(workspace));
        let failure_folders = spool.folders().iter().flat_map(std::path::absolute).collect();
        let running: HashSet<&str> = selection.run.iter().map(|test| &*test.source).collect();
        let planned = plan.suites.iter().filter(|suite| running.contains(suite.path.as_str()));
        let test_files = planned
            .flat_map(|suite| plan.files_of(suite))
            .map(|file| (&*file.path, file.id.trim_end_matches(UNTRACKED_MARK)));
        let subject =
            subject.iter().filter(|_| !running.is_empty()).map(|(path, id)| (&**path, &**id));
        let files: BTreeMap<&str, &str> = test_files
            .filter(|(_, id)| *id != BUILT && !id.ends_with(SUBMODULE_MARK))
            .chain(subject)
            .collect();
        let guards =
            files.into_iter().filter(|(path, _)| !workspace.config.stamp_files.matches(path));
        let guards = guards.map(|(path, id)| {
            let modified =
                workspace.root.join(path).metadata().and_then(|file| file.modified()).ok();
            let since_1970 = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
            (
                path,
                Guard {
                    path,
                    id,
                    modified: since_1970.and_then(|since| since.as_nanos().try_into().ok()),
                },
            )
        });
        let guards = guards.collect();
        if let Some((suite, set)) = testsieve_core::order::run_too_early(plan, &selection.run) {
            warn(format!(
                "{suite} may run before the set `{set}`, which it comes after, because Robot keeps \
                 each file and folder together; give `{set}` a folder of its own"
            ));
        }
        Ok(Self {
            workspace,
            selected,
            product,
            variables,
            failure_folders,
            guards,
            step_log: None,
        })
    }

    /// For `testsieve run`, whose steps serve the tests.
    pub fn with_step_log(self, file: PathBuf) -> Self {
        Self { step_log: Some(file), ..self }
    }

    /// For a run whose failures say nothing of the product.
    pub fn without_noting_failures(self) -> Self {
        Self { failure_folders: Vec::new(), ..self }
    }

    /// The argument file for the whole selection.
    pub fn for_selection(&self) -> String {
        let selection = &self.selected.selection;
        let name: String =
            selection.id.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
        self.with_plan(
            |_| true,
            &self.images(),
            Others::Run,
            |plan| {
                let helper = save_helper(self.workspace, &format!("testsieve_{name}.py"), plan);
                let cannot_filter = |error: &std::io::Error| {
                    warn(format!(
                        "every test under the root will run: cannot write Robot's filter: {error}"
                    ))
                };
                testsieve_robot::argument_file(
                    plan,
                    helper.inspect_err(cannot_filter).ok().as_deref(),
                )
            },
        )
    }

    /// The Robot variables that name the snapshot from which each selected suite's machines start.
    fn images(&self) -> BTreeMap<String, String> {
        let (config, Selected { selection, plan, .. }) = (&self.workspace.config, self.selected);
        let running: HashSet<&str> = selection.run.iter().map(|test| &*test.source).collect();
        let suites = plan.suites.iter().filter(|suite| running.contains(suite.path.as_str()));
        let machines: BTreeSet<String> =
            suites.flat_map(|suite| machines_of(config, &plan.sets, suite)).collect();
        if machines.is_empty() {
            return BTreeMap::new();
        }
        let starts = crate::machines::starts(self.workspace);
        machines.iter().flat_map(|machine| starts[machine].variables(machine)).collect()
    }

    /// The argument file for some suites on one rig.
    pub fn for_tasks(
        &self,
        tasks: &[&Task],
        of_rig: &BTreeMap<String, String>,
        parses_by_file: bool,
        helper: &Path,
    ) -> Result<String> {
        let paths: HashSet<&str> = tasks.iter().map(|task| task.path.as_str()).collect();
        let others = if parses_by_file { Others::NotParsed } else { Others::Dropped };
        self.with_plan(
            |path| paths.contains(path),
            of_rig,
            others,
            |plan| {
                write_helper(plan, helper)?;
                Ok(testsieve_robot::argument_file(plan, Some(helper)))
            },
        )
    }

    fn with_plan<T>(
        &self,
        takes_suite: impl Fn(&str) -> bool,
        of_rig: &BTreeMap<String, String>,
        others: Others,
        then: impl FnOnce(&RunPlan) -> T,
    ) -> T {
        let (workspace, Selected { selection, plan, inventory, subject, began, .. }) =
            (self.workspace, self.selected);
        // By suite file: the rank of its best test, and its tests in their order.
        let mut running: HashMap<&str, (usize, Vec<usize>)> = HashMap::new();
        for (rank, test) in
            selection.run.iter().enumerate().filter(|(_, test)| takes_suite(&test.source))
        {
            running.entry(&test.source).or_insert((rank, Vec::new())).1.push(test.position);
        }
        let planned: Vec<_> =
            plan.suites.iter().filter(|suite| running.contains_key(suite.path.as_str())).collect();
        for suite in &planned {
            // Tests that share state keep their places, and so do those between them.
            running.entry(&suite.path).and_modify(|(_, tests)| {
                if !tests.iter().all(|test| suite.tests[*test].atomic) || !has_telling_names(suite)
                {
                    tests.sort_unstable();
                }
            });
        }
        let suites = inventory.suites.iter().filter_map(|suite| {
            let (rank, keep) = match running.remove(suite.path.as_str()) {
                None => (usize::MAX, (others == Others::Run).then_some(Keep::Nothing)?),
                Some((rank, tests))
                    if suite.doubt.is_some() || tests.iter().copied().eq(0..suite.tests.len()) =>
                {
                    (rank, Keep::All)
                }
                Some((rank, tests)) => (rank, Keep::Only(tests)),
            };
            Some((rank, (suite, keep)))
        });
        let mut suites: Vec<_> = suites.collect();
        suites.sort_by_key(|(rank, _)| *rank);
        let test_files =
            planned.into_iter().flat_map(|suite| plan.files_of(suite)).map(|file| &*file.path);
        let guarded: BTreeSet<&str> =
            subject.iter().map(|(path, _)| &**path).chain(test_files).collect();
        let guards = guarded.into_iter().filter_map(|path| self.guards.get(path).cloned());
        let variables = of_rig.iter().chain(&self.variables);
        then(&RunPlan {
            guards: &guards.collect::<Vec<_>>(),
            selection_id: &selection.id,
            product: &selection.product,
            tags: (&self.product.include, &self.product.exclude),
            failure_folders: &self.failure_folders,
            repository: &workspace.root,
            test_root: workspace.config.test_root(),
            python_path: &workspace.config.python_path(),
            variables: &variables
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect::<Vec<_>>(),
            suites: &suites.into_iter().map(|(_, suite)| suite).collect::<Vec<_>>(),
            others,
            selected_at: *began,
            step_log: self.step_log.as_deref(),
            grace_period: workspace.config.run.grace_period(),
        })
    }
}

fn save_helper(workspace: &Workspace, name: &str, plan: &RunPlan) -> std::io::Result<PathBuf> {
    if let Ok(folder) = workspace.repo().map(|repo| shared_state_folder(repo).join("robot"))
        && write_helper(plan, &folder.join(name)).is_ok()
    {
        remove_old_files(&folder);
        remove_old_files(&folder.join("__pycache__"));
        return Ok(folder.join(name));
    }
    // Robot puts the helper's folder on Python's path, so nobody else may write to it.
    let file = tempfile::Builder::new().prefix("testsieve-").tempdir()?.keep().join(name);
    write_helper(plan, &file).map(|()| file)
}

fn write_helper(plan: &RunPlan, helper: &Path) -> std::io::Result<()> {
    let has_secret = plan.variables.iter().any(|(name, _)| variable::is_secret(name));
    for (file, script) in testsieve_robot::helper_files(plan, helper) {
        if has_secret && file == helper {
            // Only its owner can read a temporary file.
            let folder = file.parent().unwrap_or(&file);
            std::fs::create_dir_all(folder)?;
            let mut private = tempfile::NamedTempFile::new_in(folder)?;
            private.write_all(script.as_bytes())?;
            private.persist(&file)?;
        } else {
            disk::replace(&file, script.as_bytes())?;
        }
    }
    Ok(())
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
