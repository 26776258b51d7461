//! Formats whose tools are not at hand. The samples follow the vendors' descriptions.

use std::borrow::Cow;

use testsieve_depfile::{Format, has_depfile_name, parse, parse_ninja_deps};

use crate::{assert_lists, parsed, prerequisites};

pub const KBUILD: &str = "\
savedcmd_drivers/led.o := gcc -DNAME='\"a: b\"' -c -o drivers/led.o drivers/led.c

source_drivers/led.o := drivers/led.c

deps_drivers/led.o := \\
    $(wildcard include/config/LED) \\
  include/linux/led.h \\
  ../my tree/board.h \\

drivers/led.o: $(deps_drivers/led.o)

$(deps_drivers/led.o):

drivers/led.o: $(wildcard ./tools/objtool/objtool)
#SYMVER led_on 0x1234
";

pub const MSVC_JSON: &str = r#"{
    "Version": "1.2",
    "Data": {
        "Source": "c:\\fw\\main.cpp",
        "ProvidedModule": "",
        "PCH": "c:\\fw\\all.pch",
        "Includes": ["c:\\fw\\my dir\\gr\u00f6\u00dfe.h"],
        "ImportedModules": [{"Name": "radio", "BMI": "c:\\fw\\radio.ifc"}],
        "ImportedHeaderUnits": [{"Header": "c:\\fw\\unit.h", "BMI": "c:\\fw\\unit.h.ifc"}]
    }
}"#;

pub const NINJA: &str = "a b.o: #deps 2, deps mtime 17 (STALE)\n    a b.c\n    $#\\ .h\n\n";

/// Also with a byte order mark and Windows line ends.
#[track_caller]
fn check(text: &str, format: Format, targets: &[&str], expected: &[&str]) {
    let depfile = parsed(text);
    assert_eq!((depfile.format, depfile.rules.len()), (format, 1), "{depfile:?}");
    assert_eq!(depfile.rules[0].targets, targets);
    assert_lists(&depfile, expected);
    assert_eq!(parsed(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), depfile);
}

#[test]
fn windows_paths_in_make_rules() {
    let text = "C:\\out\\a.o: C:\\src\\a.c \\\n D\\:/My\\ SDK/b.h \\\\server\\share\\c.h\n";
    let expected = [r"C:\src\a.c", "D:/My SDK/b.h", r"\\server\share\c.h"];
    check(text, Format::Make, &[r"C:\out\a.o"], &expected);
    assert_eq!(prerequisites(&parsed(text)), expected);
}

#[test]
fn only_an_odd_number_of_backslashes_escapes_a_space() {
    check(r"a.o: a\\\ b.h c\\ d.h", Format::Make, &["a.o"], &[r"a\ b.h", r"c\\", "d.h"]);
}

#[test]
fn spacing_around_the_colon_varies() {
    for text in ["a.o:a.c\n", "a.o : a.c", "a.o:\ta.c \n", "a.o:\\\n a.c\n", "a.o: a.c \\\n\n"] {
        assert_eq!(prerequisites(&parsed(text)), ["a.c"], "{text:?}");
        assert_eq!(parsed(text).rules[0].targets, ["a.o"]);
    }
}

#[test]
fn armcc_in_all_its_formats() {
    let expected = ["../my src/a.c", "C:/Tool Kit 5/old.c files/b.h"];
    for text in [
        "a.o: ../my src/a.c\na.o: C:/Tool Kit 5/old.c files/b.h\n",
        "a.o: ../my\\ src/a.c\na.o: C:/Tool\\ Kit\\ 5/old.c\\ files/b.h\n",
        "\"a.o\": \"../my src/a.c\"\n\"a.o\": \"C:/Tool Kit 5/old.c files/b.h\"\n",
    ] {
        check(text, Format::Make, &["a.o"], &expected);
    }
    let mixed = ".\\obj\\a.o: ..\\src/a.c\n.\\obj\\a.o: ..\\#new\\$$b.h\n";
    check(mixed, Format::Make, &[r".\obj\a.o"], &[r"..\src/a.c", r"..\#new\$$b.h"]);
}

#[test]
fn an_ambiguous_line_gives_both_readings() {
    assert_eq!(prerequisites(&parsed("a.o: a.c b.h\n")), ["a.c", "b.h", "a.c b.h"]);
    let single_line = "my a.o: my a.c C:\\SDK v1.2 beta\\b.h c.h\n";
    let expected = ["my a.c", r"C:\SDK v1.2 beta\b.h", "c.h"];
    check(single_line, Format::Make, &["my", "a.o", "my a.o"], &expected);
}

#[test]
fn iar_in_all_its_formats() {
    let expected = [r"C:\my fw\a.c", r"C:\Program Files (x86)\IAR\inc\vector"];
    let [source, header] = expected;
    check(&format!("{source}\n{header}\n"), Format::PathList, &[], &expected);
    check(&format!("a.o:\t{source}\na.o:\t{header}\n"), Format::Make, &["a.o"], &expected);
    check(&format!("a.o: \\\n {source} \\\n {header}\n"), Format::Make, &["a.o"], &expected);
    check("a.c\nmy inc/b.h", Format::PathList, &[], &["a.c", "my inc/b.h"]);
}

#[test]
fn ti_with_quotes_and_empty_rules() {
    let text = "# FIXED\n\na.obj: ../a.c\na.obj: \"C:/ti/my sdk/b.h\"\n\n../a.c: \n\"C:/ti/my sdk/b.h\": \n";
    check(text, Format::Make, &["a.obj"], &[]);
    assert_eq!(prerequisites(&parsed(text)), ["../a.c", "C:/ti/my sdk/b.h"]);
}

#[test]
fn interleaved_rules_merge_by_target() {
    let depfile = parsed("a.o: a.c\nb.o: b.c\na.o: a.h\nb.o: b.h\n");
    assert_eq!(depfile.rules.len(), 2);
    assert_eq!(prerequisites(&depfile), ["a.c", "a.h", "b.c", "b.h"]);
}

#[test]
fn gcc_module_rules() {
    let text = "m.o gcm/m.gcm: m.cc \\\n m.h\nm.c++m: gcm/m.gcm\n.PHONY: m.c++m\ngcm/m.gcm:| m.o\nCXX_IMPORTS += n.c++m\n";
    assert_lists(&parsed(text), &["m.cc", "m.h", "m.o"]);
}

#[test]
fn msvc_notes_in_any_language_among_other_lines() {
    for prefix in [
        "Note: including file:",
        "12>Note: including file:",
        "Hinweis: Einlesen der Datei:",
        "Remarque\u{a0}: inclusion du fichier\u{a0}:",
        "Nota: file incluso",
        "注意: 包含文件:",
        "\u{fffd}\u{fffd}: \u{fffd}\u{fffd} \u{fffd}:",
    ] {
        let log = format!(
            "cl /c /showIncludes \"my src\\a.c\"\na.c\n{prefix} C:\\my fw\\a.h\n\
             a.c(3): warning C4101: 'x': unreferenced local variable\n{prefix}   inc\\vector\n"
        );
        let expected = [r"my src\a.c", "a.c", r"C:\my fw\a.h", r"inc\vector"];
        check(&log, Format::MsvcShowIncludes, &[], &expected);
    }
}

#[test]
fn msvc_json() {
    let names = ["main.cpp", "all.pch", r"my dir\größe.h", "radio.ifc", "unit.h", "unit.h.ifc"];
    let expected = names.map(|name| format!(r"c:\fw\{name}"));
    check(MSVC_JSON, Format::MsvcJson, &[], &expected.each_ref().map(String::as_str));
}

#[test]
fn kbuild_by_name_or_content() {
    let expected = [
        "drivers/led.c",
        "include/config/LED",
        "include/linux/led.h",
        "../my tree/board.h",
        "./tools/objtool/objtool",
    ];
    check(KBUILD, Format::Kbuild, &["drivers/led.o"], &expected);
    check(&KBUILD.replace("savedcmd_", "cmd_"), Format::Kbuild, &["drivers/led.o"], &expected);
    let (_, without_command) = KBUILD.split_once('\n').unwrap();
    assert_eq!(parse("drivers/.led.o.cmd", without_command).unwrap(), parsed(KBUILD));
}

#[test]
fn kbuild_before_fixdep_is_built() {
    let text = "# no fixdep yet\n\nfix.o: fix.c \\\n fix.h\n\ncmd_fix.o := gcc -c fix.c\n";
    assert_eq!(prerequisites(&parse(".fix.o.cmd", text).unwrap()), ["fix.c", "fix.h"]);
}

#[test]
fn cargo_with_a_windows_folder() {
    let text = "C:\\t\\fw.exe: C:\\my\\ fw\\data\\ C:\\my\\ fw\\main.rs\n";
    check(text, Format::Rustc, &[r"C:\t\fw.exe"], &[r"C:\my fw\data\", r"C:\my fw\main.rs"]);
}

#[test]
fn ninja_paths_are_unescaped() {
    check(NINJA, Format::NinjaLog, &["a b.o"], &["a b.c", r"$#\ .h"]);
}

#[test]
fn some_valid_files_have_no_rules() {
    assert_eq!(parse("a.Po", "# dummy\n").unwrap().rules, []);
    assert_eq!(parse(".built-in.a.cmd", "cmd_built-in.a := ar cDPrST a.o\n").unwrap().rules, []);
    assert_eq!(parse_ninja_deps("").unwrap().rules, []);
}

#[test]
fn unescaped_paths_are_borrowed() {
    let depfile = parsed("a.o: a.c \\\n C:\\inc\\b.h\n");
    assert!(depfile.rules[0].prerequisites.iter().all(|path| matches!(path, Cow::Borrowed(_))));
}

#[test]
fn names_worth_discovering() {
    for name in ["a.d", "a.c.o.d", "a.pp", "a.d_raw", "x/.a.o.cmd", ".a.dtb.cmd", "a.Po", "a.Plo"] {
        assert!(has_depfile_name(name), "{name}");
    }
    for name in ["d", "a.c", "a.ld", "link.cmd", ".git/run.cmd", "sv.po", "a.Tpo", "conf.d/a"] {
        assert!(!has_depfile_name(name), "{name}");
    }
}
