//! Robot suites and resources.
#![no_main]

use std::collections::BTreeMap;

use testsieve_core::suite::Inventory;
use testsieve_robot::{Options, Source, inventory};

struct Checkout<'a> {
    paths: Vec<&'a str>,
    contents: Vec<Vec<u8>>,
}

impl Source for Checkout<'_> {
    fn paths(&self) -> &[&str] {
        &self.paths
    }

    fn read(&self, path: &str) -> std::io::Result<Vec<u8>> {
        let at = self.paths.binary_search(&path).or(Err(std::io::ErrorKind::NotFound))?;
        Ok(self.contents[at].clone())
    }

    fn is_tracked(&self, _: &str) -> bool {
        true
    }

    fn read_folder(&self, _: &str) -> (Vec<String>, Vec<String>) {
        Default::default()
    }
}

fn read(files: &BTreeMap<&str, &[u8]>, save: fn(&[u8]) -> Vec<u8>) -> Inventory {
    let paths = files.keys().copied().collect();
    let checkout = Checkout { paths, contents: files.values().map(|file| save(file)).collect() };
    let options =
        Options { root: "tests", python_path: &[], steps: &[], build_folders: &[], formats: None };
    inventory(&checkout, &options)
}

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let files = testsieve_fuzz::files(input);
    let plain = read(&files, <[u8]>::to_vec);
    let saved =
        read(&files, |file| testsieve_fuzz::as_windows_saves(file).map_or(file.into(), Into::into));
    assert_eq!((&plain.files, plain.suites.len()), (&saved.files, saved.suites.len()));
    for (suite, saved) in plain.suites.iter().zip(&saved.suites) {
        assert_eq!((&suite.name, &suite.tests), (&saved.name, &saved.tests));
        assert!(suite.files.iter().all(|file| (*file as usize) < plain.files.len()));
    }
}
