//! Tells suites which images their machines start from.

use std::collections::BTreeMap;

use testsieve_core::run::Task;
use testsieve_snapshots::Start;
use testsieve_workspace::Workspace;

/// By machine.
pub struct Images(BTreeMap<String, Start>);

impl Images {
    pub fn for_tasks(workspace: &Workspace, tasks: &[Task]) -> Self {
        let are_needed = tasks.iter().any(|task| !task.machines.is_empty());
        Self(if are_needed { crate::snapshots::starts(workspace) } else { BTreeMap::new() })
    }

    pub fn variables<'a>(
        &self,
        tasks: impl IntoIterator<Item = &'a Task>,
    ) -> impl Iterator<Item = (String, String)> {
        let machines = tasks.into_iter().flat_map(|task| &task.machines);
        machines.flat_map(|machine| self.0[machine].variables(machine))
    }
}
