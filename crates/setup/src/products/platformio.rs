//! PlatformIO's environments.

use std::collections::BTreeSet;

use testsieve_core::path;
use testsieve_core::patterns::Patterns;

use super::{Definition, Findings, shell_word};

const FILE: &str = "platformio.ini";

pub fn environments(found: &Findings) -> Vec<Definition> {
    let in_subfolder = |file: &&String| file.split_once('/').is_some_and(|(_, name)| name == FILE);
    let project = match found.files.iter().find(in_subfolder) {
        Some(file) if !found.has(FILE) && !found.builds_at_root() => path::parent(file),
        _ => "",
    };
    let mut project_file = Project::default();
    let mut pending = vec![path::joined(project, FILE)];
    let mut seen = BTreeSet::from_iter(pending.clone());
    while let Some(file) = pending.pop() {
        project_file.read(&found.text(&file).unwrap_or_default());
        let globs = project_file.extra_configs.drain(..).map(|glob| path::joined(project, &glob));
        let extra: Patterns = globs.filter_map(|glob| glob.try_into().ok()).collect();
        let named = found.files.iter().filter(|it| !extra.is_empty() && extra.matches_itself(it));
        pending.extend(named.filter(|file| seen.insert(file.to_string())).cloned());
    }
    let Project { environments, default_envs, build_dir, .. } = project_file;
    let build_dir = build_dir.filter(|folder| !folder.contains('$'));
    let builds = path::joined(project, build_dir.as_deref().unwrap_or(".pio/build"));
    let option =
        if project.is_empty() { String::new() } else { format!(" -d {}", shell_word(project)) };
    let define = |name: String| {
        let folder = path::joined(&builds, &name);
        Definition {
            command: Some(format!("pio run{option} -e {}", shell_word(&name))),
            expected: vec![path::joined(&folder, "firmware.elf")],
            folder: Some(folder),
            is_default: default_envs.contains(&name),
            ..Definition::named(name)
        }
    };
    environments.into_iter().map(define).collect()
}

#[derive(Default)]
struct Project {
    environments: BTreeSet<String>,
    extra_configs: Vec<String>,
    default_envs: Vec<String>,
    build_dir: Option<String>,
}

impl Project {
    /// A value goes on in indented lines, and a list is set apart by those or by commas.
    fn read(&mut self, text: &str) {
        let (mut section, mut key) = ("", "");
        for line in text.lines().filter(|line| !line.trim_start().starts_with([';', '#'])) {
            let is_continued = line.starts_with([' ', '\t']) && !key.is_empty();
            let mut value = line.split([';', '#']).next().unwrap_or(line).trim();
            if !is_continued {
                if let Some((name, _)) = value.strip_prefix('[').and_then(|it| it.split_once(']')) {
                    (section, key) = (name, "");
                    self.environments.extend(name.strip_prefix("env:").map(|it| it.trim().into()));
                }
                let Some((name, rest)) = value.split_once('=') else { continue };
                (key, value) = (name.trim(), rest);
            }
            let items = value.split(',').map(str::trim).filter(|it| !it.is_empty());
            match (section, key) {
                ("platformio", "extra_configs") => self.extra_configs.extend(items.map(Into::into)),
                ("platformio", "default_envs") => self.default_envs.extend(items.map(Into::into)),
                ("platformio", "build_dir") => self.build_dir = items.map(path::tidy).next(),
                _ => {}
            }
        }
    }
}
