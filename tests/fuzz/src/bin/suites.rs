//! Robot suites, resources and Python libraries.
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

    fn has_unlisted(&self, _: &str) -> bool {
        false
    }

    fn is_tracked(&self, _: &str) -> bool {
        true
    }

    fn is_submodule(&self, _: &str) -> bool {
        false
    }

    fn read_folder(&self, _: &str) -> (Vec<String>, Vec<String>) {
        Default::default()
    }
}

fn read(files: &BTreeMap<&str, &[u8]>, save: fn(&[u8]) -> Vec<u8>) -> Inventory {
    let paths = files.keys().copied().collect();
    let checkout = Checkout { paths, contents: files.values().map(|file| save(file)).collect() };
    let variables = [("p".into(), [("FIRMWARE".into(), "out/fw.elf".into())].into())].into();
    let options = Options {
        root: "tests",
        python_path: &[],
        variables: &variables,
        formats: &Default::default(),
    };
    inventory(&checkout, &options)
}

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let files = testsieve_fuzz::files(input);
    let plain = read(&files, <[u8]>::to_vec);
    let saved =
        read(&files, |file| testsieve_fuzz::as_windows_saves(file).map_or(file.into(), Into::into));
    assert_eq!((&plain.files, plain.suites.len()), (&saved.files, saved.suites.len()));
    for (suite, saved) in plain.for_product("p").suites.iter().zip(&saved.suites) {
        assert_eq!((&suite.name, &suite.tests), (&saved.name, &saved.tests));
        assert_eq!(suite.tests.len(), suite.reach.tests.len());
        assert!(suite.reach.parts().all(|part| (part as usize) < plain.parts.len()));
    }
}
