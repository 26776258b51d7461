//! Seeded properties.

use fastrand::Rng;
use testsieve_depfile::{parse, parse_ninja_deps};

use crate::samples::{KBUILD, MSVC_JSON, NINJA};
use crate::{assert_lists, parsed};

fn random_path(rng: &mut Rng) -> String {
    let alphabet: Vec<char> = "ab1./\\  \t#$:%é尺=;'|".chars().collect();
    let middle: String = (0..rng.usize(..12)).map(|_| rng.choice(&alphabet).unwrap()).collect();
    // GCC writes `\:` for those two characters, and other tools for a colon.
    format!("x{middle}.h").replace("\\:", "\\x:")
}

fn escape_like_gcc(path: &str) -> String {
    let mut escaped = String::new();
    let mut backslashes = 0;
    for character in path.chars() {
        match character {
            ' ' | '\t' => escaped.push_str(&"\\".repeat(backslashes + 1)),
            '#' => escaped.push('\\'),
            '$' => escaped.push('$'),
            _ => {}
        }
        escaped.push(character);
        backslashes = if character == '\\' { backslashes + 1 } else { 0 };
    }
    escaped
}

#[test]
fn paths_survive_each_way_of_writing_them() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..3000 {
        let paths: Vec<_> = (0..rng.usize(1..6)).map(|_| random_path(&mut rng)).collect();
        let paths: Vec<_> = paths.iter().map(String::as_str).collect();
        let each =
            |write: &dyn Fn(&str) -> String| paths.iter().map(|p| write(p)).collect::<String>();
        let gap = rng.choice([" ", " \\\n ", " \\\r\n  "]).unwrap();
        let gcc = format!("a.o:{}\n", each(&|path| format!("{gap}{}", escape_like_gcc(path))));
        let with_empty_rules = gcc.clone() + &each(&|path| format!("{}:\n", escape_like_gcc(path)));
        let linker = format!(
            "fw:{}\n{}",
            each(&|path| format!(" \\\n  {path}")),
            each(&|path| format!("\n{path}:\n"))
        );
        let rustc =
            format!("a.d: a.rs{}\n", each(&|path| format!(" {}", path.replace(' ', "\\ "))));
        let quoted = each(&|path| format!("a.obj: \"{path}\"\n"));
        for text in [gcc, with_empty_rules, linker, rustc, quoted] {
            assert_lists(&parsed(&text), &paths);
        }
    }
}

#[test]
fn damaged_files_never_panic() {
    let samples = [
        KBUILD,
        MSVC_JSON,
        NINJA,
        "a.o b.o: é.c \\\n \"b c.h\" d\\ e$$.h C\\:\\#.h\n\nd.h:\n",
        "fw: \\\n  a b.o\n\na b.o:\n",
        "a.d: a\\ b.rs é.rs\n\n# env-dep:A=b\n",
        "1>a.c\nHinweis: Einlesen der Datei:  C:\\é.h\n",
    ];
    let mut rng = Rng::with_seed(2);
    for _ in 0..20_000 {
        let mut bytes = rng.choice(samples).unwrap().as_bytes().to_vec();
        for _ in 0..rng.usize(1..5) {
            let at = rng.usize(..=bytes.len());
            match rng.u8(..8) {
                0 => bytes.truncate(at),
                1 => bytes.insert(at, rng.u8(..)),
                2..5 => drop(bytes.drain(at..bytes.len().min(at + 3))),
                _ => bytes.insert(at, *rng.choice(b"\\ \t\r\n:#$\"9").unwrap()),
            }
        }
        let text = String::from_utf8_lossy(&bytes);
        let _ = (parse("a.d", &text), parse(".a.o.cmd", &text), parse_ninja_deps(&text));
    }
}

#[test]
fn random_bytes_are_refused() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..5000 {
        let bytes: Vec<_> = (0..rng.usize(..300)).map(|_| rng.u8(..)).collect();
        assert!(parse("a.d", &String::from_utf8_lossy(&bytes)).is_err(), "{bytes:?}");
    }
}
