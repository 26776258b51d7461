//! Dependency files of every format.
#![no_main]

use testsieve_depfile::{Format, parse, parse_ninja_deps, parse_ninja_log};
use testsieve_fuzz::{as_windows_saves, cut};

testsieve_fuzz::target!(check);

fn check(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let _ = (parse(".a.o.cmd", &text), parse_ninja_deps(&text), parse_ninja_log(input));
    let Ok(whole) = parse("a.d", &text) else { return };
    if let Some(saved) = as_windows_saves(input) {
        assert_eq!(parse("a.d", &saved).as_ref(), Ok(&whole));
    }
    // A file that ends within a continued list is an error, never a shorter list.
    let start = String::from_utf8_lossy(cut(input));
    let is_one_list = start.starts_with("a.o: a.c \\\n")
        && start.split_inclusive('\n').all(|line| line.ends_with(" \\\n") || !line.ends_with('\n'));
    if whole.format == Format::Make && is_one_list {
        parse("a.d", &start).unwrap_err();
    }
}
