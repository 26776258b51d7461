//! The table in Weka's format.

use testsieve_core::history::Batch;

use super::table::{Run, Table};

/// File names and contents: the modules, the tests, and both side by side.
pub fn arff_files(history: &[Batch]) -> impl Iterator<Item = (String, String)> {
    let table = Table::of(history);
    let files = [("modules", true, false), ("tests", false, true), ("combined", true, true)];
    let has_modules = !table.modules.is_empty();
    files.into_iter().filter(move |(_, modules, _)| has_modules || !modules).map(
        move |(name, modules, tests)| (format!("{name}.arff"), write(&table, name, modules, tests)),
    )
}

fn write(table: &Table, relation: &str, with_modules: bool, with_tests: bool) -> String {
    let modules = if with_modules { &table.modules[..] } else { &[] };
    let tests: Vec<_> = table.tests.iter().filter(|_| with_tests).collect();
    let mut text = format!("@relation {relation}\n\n");
    text.extend(
        modules.iter().map(|name| format!("@attribute 'module:{}' {{nc,c}}\n", escaped(name))),
    );
    text.extend(
        tests.iter().map(|(name, _)| format!("@attribute 'test:{}' {{s,f,n}}\n", escaped(name))),
    );
    text += "\n@data\n";
    for (build, name) in table.builds.iter().enumerate() {
        let changes = (0..modules.len())
            .map(|module| if table.has_changed(build, module) { "c" } else { "nc" });
        let cells: Vec<&str> =
            changes.chain(tests.iter().map(|(_, runs)| result(runs, build))).collect();
        // As an attribute, the build's name would be learned from, or be refused.
        text += &format!("% {}\n{}\n", escaped(name), cells.join(","));
    }
    text
}

fn result(runs: &[Run], build: usize) -> &'static str {
    match runs.binary_search_by_key(&build, |run| run.build) {
        Ok(run) if runs[run].failed => "f",
        Ok(_) => "s",
        Err(_) => "n",
    }
}

fn escaped(name: &str) -> String {
    name.replace('\\', "\\\\").replace('\'', "\\'").replace('\n', "\\n").replace('\r', "\\r")
}
