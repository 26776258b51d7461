//! Whether a step has left a process behind. Only Linux tells.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

pub struct Processes(HashSet<u32>);

impl Processes {
    pub fn now() -> Self {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        Self(entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect())
    }

    /// Whether a process that has started since this listing may bear `mark`.
    pub fn has_survivor(mut self, mark: &str) -> bool {
        /// A daemon may fork and end between the listing and the look at it.
        const ROUNDS: usize = 3;

        (0..ROUNDS).any(|_| {
            let mut new = Self::now().0.into_iter().filter(|id| self.0.insert(*id));
            new.any(|id| may_bear(&Path::new("/proc").join(id.to_string()), mark))
        })
    }
}

fn may_bear(process: &Path, mark: &str) -> bool {
    let status = fs::read_to_string(process.join("status")).unwrap_or_default();
    // Neither a kernel thread nor a process that has ended has memory.
    if !status.contains("\nVmSize:") {
        return false;
    }
    let environment = fs::read(process.join("environ")).unwrap_or_default();
    let environment = String::from_utf8_lossy(&environment);
    // `sudo` and `env -i` take the mark away.
    let is_hidden = !environment.contains("HOME=") && !environment.contains("TESTSIEVE_RUN=");
    is_hidden || environment.contains(&format!("TESTSIEVE_RUN={mark}"))
}
