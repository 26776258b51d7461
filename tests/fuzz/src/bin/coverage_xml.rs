//! The coverage XML.
#![no_main]

// Its crate would bring in git and the file watcher.
#[allow(unused)]
#[path = "../../../../crates/wrapper/src/xml/mod.rs"]
mod xml;

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let Ok(record) = xml::read(input) else { return };
    record.checkout.plan.units();
    assert_eq!(xml::read(xml::write(&record).as_bytes()).as_ref(), Ok(&record));
    if let Ok(start) = xml::read(testsieve_fuzz::cut(input)) {
        assert_eq!(start, record);
    }
}
