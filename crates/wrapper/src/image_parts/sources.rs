//! Which source each object was compiled from.

use foldhash::{HashMap, HashSet};
use testsieve_core::{classify, path};
use testsieve_image::image_parts::Origin;
use testsieve_system::disk;

use super::Build;
use crate::build_files;

pub struct Sources<'a> {
    by_object: HashMap<&'a str, &'a str>,
    /// The build's compiled files, by their names without folders.
    by_name: HashMap<&'a str, Vec<&'a str>>,
    /// The names of compiled files that another one includes.
    included: HashSet<String>,
}

impl<'a> Sources<'a> {
    pub fn new(build: &Build<'a, '_>) -> Self {
        let compiles = build.steps.iter().filter_map(|step| {
            let object = step.target.as_deref().filter(|target| build_files::is_object(target))?;
            Some((object, step.compiled.split_first()?))
        });
        let by_object: HashMap<&str, &str> =
            compiles.clone().map(|(object, (source, _))| (object, source.as_str())).collect();
        let included = compiles.flat_map(|(_, (_, included))| included);
        let mut included: HashSet<String> = included.map(|it| path::file_name(it).into()).collect();
        let files = build.files.keys().map(String::as_str);
        if build.objects.iter().any(|object| !by_object.contains_key(object.as_str())) {
            for file in files.clone().filter(|it| classify::is_source(it) && !disk::is_outside(it))
            {
                included.extend(included_sources(&String::from_utf8_lossy(&build.read(file))));
            }
        }
        let mut by_name: HashMap<&str, Vec<&str>> = HashMap::default();
        for file in files.filter(|file| classify::is_compiled(file)) {
            by_name.entry(path::file_name(file)).or_default().push(file);
        }
        Self { by_object, by_name, included }
    }

    /// An object of unknown source goes by its file name, which no function coverage mentions.
    pub fn origin(&self, object: &str, compiled_from: Option<&str>) -> Origin {
        let name = compiled_from.map(path::file_name);
        let listed = self.by_object.get(object).copied().filter(|source| {
            is_assembly(source) || name.is_none_or(|name| name == path::file_name(source))
        });
        let only_namesake = || match self.by_name.get(name?)?[..] {
            [source] => Some(source),
            _ => None,
        };
        match listed.or_else(only_namesake) {
            Some(source) => Origin {
                source: source.into(),
                is_unmeasurable: is_assembly(source)
                    || self.included.contains(path::file_name(source)),
            },
            None => Origin {
                source: if disk::is_outside(object) { path::file_name(object) } else { object }
                    .into(),
                is_unmeasurable: name.is_none_or(is_assembly),
            },
        }
    }
}

fn is_assembly(file: &str) -> bool {
    path::has_extension(file, &["s", "sx", "asm"])
}

fn included_sources(text: &str) -> impl Iterator<Item = String> {
    let directives = text.lines().filter(|line| line.contains('#') && line.contains("include"));
    let names = directives.filter_map(|line| line.split(['"', '<', '>']).nth(1));
    names.filter(|name| classify::is_compiled(name)).map(|name| path::file_name(name).into())
}
