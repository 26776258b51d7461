//! An image beside its Intel HEX, S-record or raw form, or beside a second build.
#![no_main]

use testsieve_core::build::Stamp;
use testsieve_setup::outputs::{Form, Output, distinct};
use testsieve_setup::stamps;

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let files = testsieve_fuzz::files(input);
    let [image, other] = ["fw.elf", "other"].map(|name| *files.get(name).unwrap_or(&&[][..]));
    testsieve_image::encoding_of(image, other);
    let stamp = Stamp { form: "<time>".into(), text: "18:51:47".into() };
    testsieve_image::unstamped(other, &[], &[stamp]);
    testsieve_image::text_in(other, &[]);
    stamps::judge([image, other], [image, other], &[], |_| true);
    let output = Output { path: "other".into(), form: Form::RawImage };
    let read = |name: &str| if name == "other" { other } else { image }.to_vec();
    distinct(vec![&output], &["fw.elf"], &read);
}
