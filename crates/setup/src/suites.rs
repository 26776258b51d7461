//! Finds the Robot suites of a repository that has no configuration yet.

use std::collections::BTreeSet;

use testsieve_core::path;

use super::{Read, read_text, regex};

/// Robot's own, and the one that testsieve always sets.
const GIVEN: &[&str] = &[
    "CURDIR", "TEMPDIR", "EXECDIR", "SPACE", "EMPTY", "TRUE", "FALSE", "NONE", "NULL", "OPTIONS",
    "PRODUCT",
];
const GIVEN_PREFIXES: &[&str] =
    &["TEST_", "SUITE_", "PREV_TEST_", "KEYWORD_", "LOG_", "OUTPUT_", "REPORT_", "DEBUG_FILE"];

pub struct Suites {
    pub root: String,
    pub sets: BTreeSet<String>,
    /// Upper-case variables that the suites use and nothing seems to set.
    pub unset_variables: BTreeSet<String>,
}

impl Suites {
    pub fn find(files: &[String], read: Read) -> Option<Self> {
        let heading = regex(r"(?im)^\W*\*+ ?(test cases?|tasks?)\b");
        let robot_files = files.iter().filter(|file| path::has_extension(file, &["robot"]));
        let mut suites: Vec<&String> =
            robot_files.clone().filter(|file| heading.is_match(&read_text(read, file))).collect();
        if suites.is_empty() {
            // The headings may be in another language.
            suites = robot_files.collect();
        }
        let holds_all = |folder: &&str| suites.iter().all(|suite| path::is_within(suite, folder));
        let above: Vec<&str> = path::ancestors(suites.first()?).filter(holds_all).collect();
        // Robot runs no init file above the folder that it is given.
        let has_init = |folder: &str| {
            files.iter().any(|file| path::below(file, folder) == Some("__init__.robot"))
        };
        let outermost = above.iter().rev().find(|folder| has_init(folder));
        let root =
            *outermost.or(above.iter().take(2).find(|it| **it == "tests")).or(above.first())?;
        Some(Self {
            root: root.into(),
            sets: suites
                .iter()
                .map(|suite| testsieve_config::child_name(root, suite).into())
                .collect(),
            unset_variables: unset_variables(files, root, read),
        })
    }
}

fn unset_variables(files: &[String], root: &str, read: Read) -> BTreeSet<String> {
    let usage = regex(r"\$\{([A-Z][A-Z0-9_]*)\}");
    let definition = regex(concat!(
        r"(?m)(?:^[ \t|]*|(?:VAR|FOR|Variable|\[Arguments\])[ \t|]+)\$\{(\w+)\}",
        r#"|^[ \t]*"?(\w+)"?[ \t]*[=:]"#
    ));
    let (mut used, mut defined) = (BTreeSet::new(), BTreeSet::new());
    for file in files {
        let is_robot = path::has_extension(file, &["robot", "resource"]);
        let may_define = path::is_within(file, root)
            && path::has_extension(file, &["py", "yaml", "yml", "json"]);
        if is_robot || may_define {
            let text = read_text(read, file);
            let uses = usage.captures_iter(&text).filter(|_| is_robot);
            used.extend(uses.map(|found| found[1].to_owned()));
            let names = definition.captures_iter(&text).filter_map(|it| it.get(1).or(it.get(2)));
            defined.extend(names.map(|name| name.as_str().to_uppercase()));
        }
    }
    used.retain(|name: &String| {
        !defined.contains(name)
            && !GIVEN.contains(&name.as_str())
            && !GIVEN_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
    });
    used
}
