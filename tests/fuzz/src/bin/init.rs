//! What `init` reads: makefiles, CMake presets, `platformio.ini` and suites.
#![no_main]

use testsieve_config::Config;
use testsieve_setup::draft::Draft;
use testsieve_setup::products::Findings;

fn draft(input: &[u8], save: fn(&[u8]) -> Vec<u8>) -> String {
    let contents = testsieve_fuzz::files(input);
    let files = &Vec::from_iter(contents.keys().map(|name| name.to_string()));
    let read = &|name: &str| contents.get(name).map_or(Vec::new(), |file| save(file));
    let findings = Findings { name: "r", files, outputs: &[], cmake_folders: &[], read };
    Draft::new(&findings, &[]).to_toml()
}

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let plain = draft(input, <[u8]>::to_vec);
    Config::parse("testsieve.toml", &plain).unwrap();
    let saved =
        draft(input, |file| testsieve_fuzz::as_windows_saves(file).map_or(file.into(), Into::into));
    assert_eq!(saved, plain);
}
