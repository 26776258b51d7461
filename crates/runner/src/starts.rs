//! Tells suites which snapshots their machines start from.

use std::collections::BTreeMap;

use testsieve_snapshots::Start;
use testsieve_workspace::Workspace;

use crate::schedule::Task;

/// By machine.
pub struct Starts(BTreeMap<String, Start>);

impl Starts {
    pub fn for_tasks(workspace: &Workspace, tasks: &[Task]) -> Self {
        let are_needed = tasks.iter().any(|task| !task.machines.is_empty());
        Self(if are_needed { crate::machines::starts(workspace) } else { BTreeMap::new() })
    }

    pub fn variables<'a>(
        &self,
        tasks: impl IntoIterator<Item = &'a Task>,
    ) -> impl Iterator<Item = (String, String)> {
        let machines = tasks.into_iter().flat_map(|task| &task.machines);
        machines.flat_map(|machine| self.0[machine].variables(machine))
    }
}
