//! `.gcda` and `.gcno` files.
#![no_main]

// The crate's own way in starts gcov.
#[allow(unused)]
#[path = "../../../../crates/functions/src/gcda.rs"]
mod gcda;

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let _ = gcda::notes(input);
    let Ok(whole) = gcda::counts(input) else { return };
    // A file with too few functions fits no `.gcno` file.
    if let Ok(start) = gcda::counts(testsieve_fuzz::cut(input)) {
        assert!(start.shape != whole.shape || start.ran == whole.ran);
    }
}
