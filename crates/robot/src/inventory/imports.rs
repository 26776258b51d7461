//! Resolves Robot's and Python's imports.
//!
//! Users pass search paths and variables that cannot be seen from here. So what is not found in a
//! known folder matches in any folder, and a variable matches any text.

use super::links::{Condition, Resolver, Role};
use super::pattern::{
    anywhere, extension, file_name, folder_of, has_extension, join, strip_suffix_ignoring_case,
};
use super::reference::{CURDIR, EXECDIR, ImportKind, WILDCARD};

/// Robot prefers these to anything on the search path.
const STANDARD_LIBRARIES: [&str; 11] = [
    "BuiltIn",
    "Collections",
    "DateTime",
    "Dialogs",
    "OperatingSystem",
    "Process",
    "Remote",
    "Screenshot",
    "String",
    "Telnet",
    "XML",
];

impl ImportKind {
    fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Resource => &["resource", "robot"],
            Self::Library => &["py"],
            Self::Variables => &["py", "yaml", "yml", "json"],
        }
    }

    /// Whether finding no file for the import means that one was overlooked.
    pub fn expects_file(self, name: &str, at_run_time: bool) -> bool {
        // Resources are seldom generated: this is a stale branch, which fails any test that takes it.
        if self == Self::Resource && at_run_time && !name.contains(WILDCARD) {
            return false;
        }
        let is_path = self == Self::Resource
            || name.contains(['/', CURDIR, EXECDIR])
            || has_extension(name, self.extensions());
        self != Self::Library && is_path && !is_absolute(name) && name.contains(|c| c != WILDCARD)
    }

    /// For a file that `pattern` matches, if it can be imported.
    fn role_of_match(self, pattern: &str, path: &str) -> Option<Role> {
        let is_refused = self == Self::Resource && file_name(path).starts_with("__init__.");
        (!is_refused && (extension(pattern).is_some() || has_extension(path, self.extensions())))
            .then(|| self.role(path))
    }

    fn role(self, path: &str) -> Role {
        match self {
            Self::Resource => Role::Robot,
            Self::Library | Self::Variables => Role::of_named(path),
        }
    }
}

impl<'r> Resolver<'r, '_> {
    pub fn import(&mut self, kind: ImportKind, name: &str, at_run_time: bool) {
        if name.is_empty() || kind == ImportKind::Library && STANDARD_LIBRARIES.contains(&name) {
            return;
        }
        let is_path = kind == ImportKind::Resource || name.contains(['/', CURDIR, EXECDIR]);
        let has_own_extension = has_extension(name, kind.extensions());
        if !is_path && !has_own_extension {
            self.module(name);
            if !name.ends_with(WILDCARD) {
                return;
            }
        }
        self.import_path(kind, name, at_run_time);
        if kind != ImportKind::Resource && !has_own_extension {
            self.import_path(kind, &format!("{name}/__init__.py"), at_run_time);
        }
    }

    fn import_path(&mut self, kind: ImportKind, name: &str, at_run_time: bool) {
        let (bases, relative, is_certain) = match name.rfind([CURDIR, EXECDIR]) {
            Some(at) if name[at..].starts_with(CURDIR) => {
                (vec![self.folder], &name[at + 1..], true)
            }
            Some(at) => (vec![""], &name[at + 1..], false),
            None if is_absolute(name) => {
                return self.import_absolute(kind, name);
            }
            // A run-time import is not relative to the file that holds it.
            None => (self.search_path(), name, !at_run_time && !name.contains(WILDCARD)),
        };
        let before = self.found.links.len();
        for path in bases.iter().filter_map(|base| join(base, relative)) {
            if path.contains(WILDCARD) {
                self.import_matches(kind, &path);
                self.generated(&path, |file| kind.role_of_match(&path, file));
                if let Some(submodule) = self.tree.absent_submodule(&path) {
                    self.link(submodule.to_owned(), Role::Absent);
                }
            } else if let Some(file) = self.tree.file(&path) {
                self.link(file, kind.role(&path));
            } else if let Some(submodule) = self.tree.absent_submodule(&path) {
                self.link(submodule.to_owned(), Role::Absent);
            }
        }
        if !is_certain || self.found.links.len() == before {
            self.import_matches(kind, &anywhere(relative));
        }
        if relative.starts_with(WILDCARD) {
            self.generated_above(relative, |file| kind.role_of_match(relative, file));
        }
    }

    /// The checkout's own location is unknown, so any tail of the path may be the file.
    fn import_absolute(&mut self, kind: ImportKind, name: &str) {
        for (slash, _) in name.match_indices('/') {
            let Some(tail) = join("", &name[slash..]) else { continue };
            if tail.contains(WILDCARD) {
                self.import_matches(kind, &tail);
            } else if let Some(file) = self.tree.listed(&tail) {
                self.link(file, kind.role(file));
            }
        }
    }

    fn import_matches(&mut self, kind: ImportKind, pattern: &str) {
        let suffix = pattern.strip_prefix(WILDCARD).filter(|suffix| !suffix.contains(WILDCARD));
        let files: Vec<&str> =
            match suffix.and_then(|suffix| Some((suffix, suffix.strip_prefix('/')?))) {
                Some((suffix, whole)) => {
                    let fits = |path: &&str| {
                        strip_suffix_ignoring_case(path, suffix).is_some()
                            || path.eq_ignore_ascii_case(whole)
                    };
                    self.tree.named(file_name(suffix)).filter(fits).collect()
                }
                None => self.tree.matching(pattern).to_vec(),
            };
        for file in files {
            if let Some(role) = kind.role_of_match(pattern, file) {
                self.link_if(Condition::UnlessSuite, file, role);
            }
        }
        if kind == ImportKind::Resource && pattern.ends_with(WILDCARD) {
            // Robot still imports these, but most are no resources at all.
            self.found
                .hints
                .extend(["txt", "tsv"].map(|extension| format!("{pattern}.{extension}")));
        }
    }

    fn search_path(&self) -> Vec<&'r str> {
        let mut folders = vec![self.folder];
        folders.extend(self.project.python_path.iter().map(String::as_str));
        folders.push("");
        folders.dedup();
        folders
    }

    pub fn python_import(&mut self, name: &str) {
        let absolute = name.trim_start_matches('.');
        if absolute.chars().all(|character| character == WILDCARD) {
            // Claiming every Python file would take the build's scripts for test code.
            self.found.hints.push(format!("{WILDCARD}.py"));
            for end in &self.project.loaders.folders {
                self.import_matches(ImportKind::Library, &format!("{WILDCARD}{end}/{WILDCARD}.py"));
            }
        } else if absolute.len() == name.len() || absolute.contains(WILDCARD) {
            self.module(absolute);
        } else {
            let dots = name.len() - absolute.len();
            let package = (1..dots).fold(self.folder, |folder, _| folder_of(folder));
            let parts: Vec<&str> = absolute.split('.').collect();
            self.python_file(package, "__init__.py");
            // `import_module` can be relative to another package.
            if self.module_in(package, &parts) == 0 && parts.len() > 1 {
                self.module(absolute);
            }
        }
    }

    fn module(&mut self, name: &str) {
        if name.contains(WILDCARD) {
            return self.module_with_wildcard(name);
        }
        let parts: Vec<&str> = name.split('.').collect();
        let mut depth = 0;
        for base in self.search_path() {
            depth = depth.max(self.module_in(base, &parts));
        }
        // The last part may be a class or another attribute.
        let is_found = depth >= (parts.len() - 1).max(1);
        let added = &self.project.loaders.folders;
        if is_found && added.is_empty() {
            return;
        }
        for length in 1..=parts.len().min(MAX_PACKAGE_DEPTH) {
            let relative = parts[..length].join("/");
            for module in self.tree.modules(parts[length - 1]) {
                if let Some(base) =
                    module.strip_suffix(&relative).and_then(|base| base.strip_suffix('/'))
                    && (!is_found || added.iter().any(|end| base.ends_with(end)))
                {
                    self.module_in(base, &parts);
                }
            }
        }
    }

    fn module_with_wildcard(&mut self, name: &str) {
        let path = name.replace('.', "/");
        let without_class = Some(folder_of(&path)).filter(|module| module.contains(WILDCARD));
        for module in [path.as_str()].into_iter().chain(without_class) {
            self.import_matches(ImportKind::Library, &anywhere(&format!("{module}.py")));
            self.import_matches(ImportKind::Library, &anywhere(&format!("{module}/__init__.py")));
        }
        let known = name.split(WILDCARD).next().and_then(|known| known.rsplit_once('.'));
        if let Some((package, _)) = known {
            self.module(package);
        }
    }

    /// Links the packages and the module on the way from `base`; tells how many parts were found.
    fn module_in(&mut self, base: &str, parts: &[&str]) -> usize {
        let mut folder = base.to_owned();
        let mut depth = 0;
        for (index, &part) in parts.iter().enumerate().take(MAX_PACKAGE_DEPTH) {
            if part == "*" {
                // `__all__` can list any submodule.
                for &file in self.tree.below(&folder) {
                    let inside = file[folder.len()..].trim_start_matches('/');
                    let module = inside.strip_suffix("/__init__.py").or(inside.strip_suffix(".py"));
                    if module.is_some_and(|module| !module.contains('/')) {
                        self.link(file, Role::Python);
                    }
                }
                break;
            }
            let is_module = self.python_file(&folder, &format!("{part}.py"));
            folder = join(&folder, part).unwrap_or_default();
            let is_package = self.python_file(&folder, "__init__.py");
            if is_module || is_package {
                depth = index + 1;
            }
            if !is_package && self.tree.below(&folder).is_empty() {
                break;
            }
        }
        depth
    }

    fn python_file(&mut self, folder: &str, name: &str) -> bool {
        let file = join(folder, name).and_then(|path| self.tree.file(&path));
        file.map(|file| self.link(file, Role::Python)).is_some()
    }
}

fn is_absolute(name: &str) -> bool {
    name.starts_with('/') || name.get(1..3) == Some(":/")
}

const MAX_PACKAGE_DEPTH: usize = 64;
