//! An image, taken apart into the object files beside it.
#![no_main]

use testsieve_image::image_parts::{Dissection, ObjectFile};

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let mut files = testsieve_fuzz::files(input);
    let image = files.remove("fw.elf").unwrap_or_default();
    let Ok(mut dissection) = Dissection::new(image, &["build_stamp".into()], &[]) else { return };
    let objects = || files.values().filter_map(|file| ObjectFile::parse(file)).collect();
    dissection.offer(objects());
    dissection.wanted_with_variables();
    if dissection.lacks_definitions() {
        dissection.offer_variants(objects());
    }
    if let Ok(image_parts) = dissection.finish() {
        assert!(image_parts.is_consistent());
    }
}
