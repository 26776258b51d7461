//! The hook's cache.
#![no_main]

use testsieve_core::build::Covers;
use testsieve_workspace::packed::Packed;

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let Some(packed) = Packed::read(input) else { return };
    for (file, _) in packed.files_below("").take(20) {
        let _ = (packed.use_of(file), packed.id(file), packed.knows_name(file));
    }
    assert!(Packed::read(testsieve_fuzz::cut(input)).is_none());
}
