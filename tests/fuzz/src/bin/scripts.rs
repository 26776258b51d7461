//! Makefiles and scripts, the times in an image's texts, and addresses with logins.
#![no_main]

#[expect(dead_code, reason = "only the readers are tried")]
#[path = "../../../../crates/wrapper/src/script.rs"]
mod script;
#[expect(dead_code, reason = "only the readers are tried")]
#[path = "../../../../crates/wrapper/src/stamps/times.rs"]
mod times;
#[path = "../../../../crates/store/src/libpq/url.rs"]
mod url;

use testsieve_system::credentials;

/// Of 2027.
const NEW_YEAR: i64 = 1_798_761_600;

/// What `times` reports to its parent module.
struct Hit(usize, String);

impl Hit {
    fn new(start: usize, text: &str, _form: String) -> Self {
        Self(start, text.into())
    }
}

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    for file in ["Makefile", "a.sh", "a.bat", "a.py"] {
        assert!(script::without_comments(file, &text).len() <= text.len() + 1);
    }
    script::rules_for(&script::goals("make all", [&*text].into_iter()), &text);
    let _ = (script::paths(&text).count(), script::paths_on_drives(&text).count());

    let period = times::Period { from: NEW_YEAR, to: NEW_YEAR + 2 * 24 * 3600 };
    for Hit(start, stamp) in times::find(&text, period, &[jiff::tz::TimeZone::UTC]) {
        assert!(text[start..].starts_with(&stamp));
    }

    let _ = url::parameters(&text);
    credentials::stripped_text(&text);
    let address = credentials::stripped(&text);
    assert_eq!(credentials::stripped(&address), address);
}
