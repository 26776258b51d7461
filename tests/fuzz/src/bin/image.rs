//! ELF files and archives.
#![no_main]

use std::collections::HashSet;
use std::io::Cursor;

use testsieve_image as image;

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let stamps = ["build_stamp".to_owned()];
    assert!(image::fingerprint(input, &stamps).masked.iter().all(|name| stamps.contains(name)));
    assert!(image::symbols(input, &stamps).is_sorted_by(|a, b| a.name < b.name));
    image::compilers(input);
    image::archive_members(input);
    image::thin_archive_members(input);
    image::members_defining(Cursor::new(input), &HashSet::from([&b"step"[..]]), |_, _| true);
}
