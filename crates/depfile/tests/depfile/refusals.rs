//! Files that must not pass for a complete list of dependencies.

use testsieve_depfile::{Cause, ParseError, parse, parse_ninja_deps};

use crate::samples::{KBUILD, MSVC_JSON, NINJA};

#[track_caller]
fn assert_refused(text: &str, line: usize, cause: Cause) {
    assert_eq!(parse("a.d", text), Err(ParseError { line, cause }), "{text:?}");
}

#[test]
fn what_an_interrupted_compiler_leaves() {
    assert_refused("", 1, Cause::Empty);
    assert_refused("\u{feff} \r\n", 1, Cause::Empty);
    assert_refused("a.o", 1, Cause::NotARule);
    assert_refused("a.o:\n", 1, Cause::NoPrerequisites);
    assert_refused("a.o: a.c \\", 1, Cause::CutOff);
    assert_refused("a.o: a.c \\\r\n b.h \\\r\n", 2, Cause::CutOff);
    assert_refused("a.o: a.c \\\n inc/b", 2, Cause::CutOff);
    assert_refused("a.o: a.c \\\nb: c: C:\\inc\\b", 2, Cause::CutOff);
    assert_refused("a.o: a.c inc/b", 1, Cause::CutOff);
    assert_refused("a.d: a.rs src/b.r", 1, Cause::CutOff);
    assert_refused("fw.elf: \\\n  a.o \\\n", 2, Cause::CutOff);
    assert_refused("a.o: a.c\n\0\0\0", 2, Cause::NotText);
}

#[test]
fn lists_that_show_their_end_are_refused_wherever_they_are_cut() {
    let kbuild_list = KBUILD.find("source_").unwrap() + 1..=KBUILD.find("\\\n\n").unwrap() + 2;
    for end in kbuild_list {
        assert!(parse(".led.o.cmd", &KBUILD[..end]).is_err(), "{:?}", &KBUILD[..end]);
    }
    for end in 1..NINJA.len() - 1 {
        assert!(parse_ninja_deps(&NINJA[..end]).is_err(), "{:?}", &NINJA[..end]);
    }
    for end in 0..MSVC_JSON.len() {
        assert!(parse("a.json", &MSVC_JSON[..end]).is_err(), "{:?}", &MSVC_JSON[..end]);
    }
}

#[test]
fn other_text() {
    for text in [
        "This folder holds the output of the build.\n",
        "Note: do not edit these files\n",
        "See also: the notes in README.md\n",
        "Read more at https://example.org/docs\n",
        "The entry point is in main.c\n",
        "# just a comment\n",
        "module app;\nimport std.stdio : writeln;\n\nvoid main() {\n    writeln(\"a: b.c\");\n}\n",
        "import std.stdio : writeln;\n",
        "// see main.c\nprivate:\nint x;\n",
        "#!/usr/sbin/dtrace -s\nsyscall::open:entry\n{ trace(pid); }\n",
        "class ntp {\n  file { '/etc/ntp.conf': ensure => file }\n}\n",
        "a.c: In function 'main':\na.c:3:1: error: expected ';'\n",
        "a.c:1:10: fatal error: b.h: No such file or directory\n",
        "a.o: a.c\nSegmentation fault\n",
        ": a.c\n",
        "{\"Data\": {\"Source\": \"a.c\"}}",
    ] {
        assert!(parse("a.d", text).is_err(), "{text:?}");
    }
    assert!(parse(".run.cmd", "@echo off\r\n").is_err());
    assert!(parse_ninja_deps("ninja: error: loading 'build.ninja'\n").is_err());
}

#[test]
fn a_path_that_lost_bytes_in_decoding() {
    let text = String::from_utf8_lossy(b"a.o: a.c \\\n gr\xf6\xdfe.h\n");
    assert_refused(&text, 2, Cause::UndecodablePath);
}

#[test]
fn errors_give_the_line_and_quote_nothing() {
    let error = parse("a.d", "a.d: a.rs\n\n# env-dep:KEY=hunter2\nhunter2\n").unwrap_err();
    assert_eq!(error.to_string(), "line 4: expected a rule such as `main.o: main.c`");
}
