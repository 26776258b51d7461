//! The parts of an image, from real compilers and linkers: what must move them, and what must not.

mod builds;
mod languages;
mod program;
mod properties;

use std::collections::BTreeSet;

use testsieve_core::image_parts::{ImageParts, Kind, Part};
use testsieve_test_support::{Project, Ran};

const SECTIONS: &str = "-ffunction-sections -fdata-sections";

/// A product `p` whose script `build.sh` makes `out/fw`.
fn project(script: &str, files: &[(&str, &str)]) -> Project {
    let config =
        "[products.p]\nbuild = 'sh -e build.sh'\nartifacts = ['out/fw']\n[products.p.coverage]\n";
    let script = format!("mkdir -p out\n{script}\n");
    let own = [("testsieve.toml", config), ("build.sh", &script), (".gitignore", "out\n")];
    Project::with_files(&[&own, files].concat())
}

/// Compiles each file in `src`, and links them.
fn script(compiler: &str, link: &str) -> String {
    format!(
        "for f in src/*.[cS]*; do {compiler} -MD -c $f -o out/${{f#src/}}.o; done\n\
         {compiler} out/*.o {link} -o out/fw"
    )
}

fn recorded(project: &Project, command: &str) -> (Option<ImageParts>, Ran) {
    let ran = project.sh(&format!("testsieve {command} ../dep.xml"));
    let record = testsieve_wrapper::xml::read(project.read("../dep.xml").as_bytes()).unwrap();
    (record.image_parts, ran)
}

const BUILD: &str = "build --product p --output";

#[track_caller]
fn build(project: &Project) -> ImageParts {
    let (image_parts, ran) = recorded(project, BUILD);
    image_parts.unwrap_or_else(|| panic!("{}\n{}", project.read("build.sh"), ran.stderr))
}

#[track_caller]
fn part<'a>(image_parts: &'a ImageParts, name: &str) -> &'a Part {
    let found = image_parts.parts.iter().find(|part| part.name == name);
    found.unwrap_or_else(|| panic!("no {name} in {:#?}", image_parts.parts))
}

/// The names of the parts that differ, came or went, and of such entries of the rest after `rest: `.
fn changes(old: &ImageParts, new: &ImageParts) -> Vec<String> {
    let parts = |image_parts: &ImageParts| -> BTreeSet<_> {
        image_parts.parts.iter().map(|it| (it.name.clone(), it.source.clone(), it.digest)).collect()
    };
    let (old_parts, new_parts) = (parts(old), parts(new));
    let parts = old_parts.symmetric_difference(&new_parts).map(|(name, ..)| name.clone());
    let rest = old.rest.delta(&new.rest).into_iter().map(|entry| format!("rest: {}", entry.path));
    parts.chain(rest).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Builds, edits, and builds again.
#[track_caller]
fn changes_by(project: &Project, file: &str, old: &str, new: &str) -> Vec<String> {
    let before = build(project);
    project.replace(file, old, new);
    changes(&before, &build(project))
}

fn is_code(part: &Part) -> bool {
    matches!(part.kind, Kind::Code | Kind::Stub | Kind::StartUp | Kind::Entry)
}
