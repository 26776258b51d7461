//! Files that look like suites, and that the plan leaves out for their extension.

use std::io::Read;

use testsieve_core::{path, tags};

use crate::Survey;

/// Robot took these for suites until version 3.1, and older projects still have them.
const FORMER_EXTENSIONS: &[&str] = &["txt", "tsv"];
/// A data file may be of any size, and a suite's tests begin long before this.
const MOST_BYTES: u64 = 64 << 10;

impl Survey<'_> {
    /// The suites that this command's `--extension` leaves out, though other commands count them.
    pub fn suites_outside_extension_option(&self) -> Vec<&str> {
        let configured = self.workspace.config.tests.configured_formats();
        self.passed_over()
            .filter(|file| configured.stem(file).is_some() && self.has_tests(file))
            .collect()
    }

    /// Files that may be suites by an `--extension` that testsieve cannot see, as in a wrapper.
    pub fn suites_of_unlisted_extension(&self) -> Vec<&str> {
        if self.workspace.config.tests.listed_extensions().is_some() {
            return Vec::new();
        }
        let is_suite =
            |file: &&str| path::has_extension(file, FORMER_EXTENSIONS) && self.has_tests(file);
        self.passed_over().filter(is_suite).collect()
    }

    fn passed_over(&self) -> impl Iterator<Item = &str> {
        let config = &self.workspace.config;
        let formats = config.tests.formats();
        let is_seen_by_robot = |file: &str| {
            let inside = path::below(file, config.test_root()).unwrap_or_default();
            !inside.is_empty() && !inside.split('/').any(|name| name.starts_with(['_', '.']))
        };
        let files = self.under_test_root.iter().map(String::as_str);
        files.filter(move |file| formats.stem(file).is_none() && is_seen_by_robot(file))
    }

    fn has_tests(&self, file: &str) -> bool {
        let mut start = Vec::new();
        let _ = std::fs::File::open(self.workspace.root.join(file))
            .and_then(|file| file.take(MOST_BYTES).read_to_end(&mut start));
        let text = String::from_utf8_lossy(&start);
        let lines = text.lines().map(|line| line.trim_start_matches(['\u{feff}', '|', ' ']));
        let mut headers = lines
            .filter_map(|line| Some(tags::fold(line.strip_prefix('*')?.trim_start_matches('*'))));
        // DataDriver's tables begin alike, and go on with the names of arguments.
        headers.any(|header| {
            (header.starts_with("testcase") || header.starts_with("task")) && !header.contains("${")
        })
    }
}
