//! C and assembly text.
#![no_main]

use testsieve_wrapper::c_text::{differ_only_in_bodies, differ_only_in_comments, mentions};

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let found = mentions(&text);
    if let Some(saved) = testsieve_fuzz::as_windows_saves(input) {
        assert_eq!(mentions(&saved), found);
    }
    let longer = [b"int a; ", input].concat();
    assert!(!differ_only_in_comments(input, &longer) && !differ_only_in_bodies(input, &longer));
}
