//! A trace in any format, against the image beside it.
#![no_main]

use testsieve_functions::traces::{Images, read_trace};
use testsieve_image::code::Code;
use testsieve_image::image_parts::parts_by_symbols;

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let mut files = testsieve_fuzz::files(input);
    let image = files.remove("fw.elf").unwrap_or_default();
    let (Some(code), Ok(parts)) = (Code::parse(image), parts_by_symbols(image, &[], &[], true))
    else {
        return;
    };
    assert!(parts.is_consistent());
    let Ok(images) = Images::new(vec![("fw.elf".into(), code)], &[parts], Vec::new()) else {
        return;
    };
    let folder = testsieve_fuzz::on_disk(files.values().take(1).map(|trace| ("trace", *trace)));
    let _ = read_trace(&folder.path().join("trace"), &images);
}
