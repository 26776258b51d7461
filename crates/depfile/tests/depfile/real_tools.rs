//! What the installed toolchains write for awkward names.

use testsieve_depfile::{Format, parse_ninja_deps};

use crate::workshop::Workshop;
use crate::{assert_lists, parsed, prerequisites};

const STEMS: &[&str] = &[
    "plain",
    "two words",
    "two  spaces",
    "hash#mark",
    "#first",
    "cost$",
    "two$$",
    "co:lon",
    "colon: space",
    "100%",
    "größe-尺寸",
    "sub dir/x.c y/deep",
    "it's",
    "a=b;c",
];
const BACKSLASH_STEMS: &[&str] = &[r"back\slash", r"back\ space", r"two\\ space"];

fn names(stems: &[&str], extension: &str) -> Vec<String> {
    stems.iter().map(|stem| format!("{stem}.{extension}")).collect()
}

fn as_strs(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

fn c_project(headers: &[String]) -> Workshop {
    let shop = Workshop::new();
    headers.iter().for_each(|header| shop.write(header, &format!("/* {} */\n", header.len())));
    let includes: String = headers.iter().map(|name| format!("#include \"{name}\"\n")).collect();
    shop.write("my main.c", &(includes + "int main(void) { return 0; }\n"));
    shop
}

#[test]
fn gcc_and_clang_list_awkward_names() {
    let gcc_only = [BACKSLASH_STEMS, &[r"back\#hash", "tab\tstop"]].concat();
    for (compiler, more) in [("gcc", &gcc_only[..]), ("clang", &[])] {
        let headers = names(&[STEMS, more].concat(), "h");
        let shop = c_project(&headers);
        for phony in [&[][..], &["-MP"]] {
            shop.run(compiler, &[&["-MD", "-c", "my main.c", "-o", "o#$ 1.o"], phony].concat());
            let text = shop.read("o#$ 1.d").replace(" ./", " ");
            let depfile = parsed(&text);
            assert_eq!((depfile.format, depfile.rules.len()), (Format::Make, 1));
            assert_eq!(depfile.rules[0].targets, ["o#$ 1.o"]);
            assert_lists(&depfile, &as_strs(&headers));
            assert_lists(&depfile, &["my main.c"]);
        }
    }
}

#[test]
fn clang_turns_backslashes_into_slashes() {
    let shop = c_project(&[r"back\slash.h".to_owned()]);
    let text = shop.run("clang", &["-MM", "my main.c"]).replace(" ./", " ");
    let depfile = parsed(&text);
    // Newer versions keep the backslash.
    assert!(prerequisites(&depfile).iter().any(|path| path.replace('\\', "/") == "back/slash.h"));
}

#[test]
fn targets_may_be_many_and_wrapped() {
    let shop = c_project(&[]);
    let long = format!("{}.o", "long".repeat(20));
    let text = shop.run("gcc", &["-MM", "-MT", &long, "-MT", "b.d", "-MQ", "c $.o", "my main.c"]);
    assert_eq!(parsed(&text).rules[0].targets, [&long, "b.d", "c $.o"]);
}

#[test]
fn clang_with_a_long_target_is_not_mistaken_for_the_linker() {
    let headers = [format!("{} x.h", "h".repeat(70))];
    let shop = c_project(&headers);
    let target = format!("{}.o", "long".repeat(20));
    let text = shop.run("clang", &["-MM", "-MP", "-MT", &target, "my main.c"]).replace("./", "");
    assert_eq!(parsed(&text).format, Format::Make);
    assert_eq!(prerequisites(&parsed(&text)), ["my main.c", &headers[0]]);
}

#[test]
fn paths_are_not_normalised() {
    let shop = c_project(&["link/../y.h".to_owned()]);
    assert_lists(&parsed(&shop.run("gcc", &["-MM", "my main.c"])), &["link/../y.h"]);
}

#[test]
fn the_assembler_leaves_hashes_bare() {
    let shop = Workshop::new();
    let blobs = names(&[STEMS, BACKSLASH_STEMS].concat(), "bin");
    blobs.iter().for_each(|blob| shop.write(blob, "x"));
    let lines = blobs.iter().map(|blob| format!(".incbin \"{}\"\n", blob.replace('\\', r"\\")));
    shop.write("start.s", &lines.collect::<String>());
    shop.run("as", &["--MD", "start.d", "start.s", "-o", "#1.o"]);
    let text = shop.read("start.d");
    assert_eq!(parsed(&text).rules[0].targets, ["#1.o"]);
    assert_lists(&parsed(&text), &as_strs(&blobs));
}

#[test]
fn the_linker_escapes_nothing() {
    let shop = Workshop::new();
    let objects = names(&[STEMS, BACKSLASH_STEMS].concat(), "o");
    shop.write("empty.s", "");
    for object in &objects {
        shop.write(object, "");
        shop.run("as", &["empty.s", "-o", object]);
    }
    shop.write("my script.ld", "INCLUDE memory.ld\n");
    shop.write("memory.ld", "SECTIONS { .text : { *(.text) } }\n");
    let options = ["--dependency-file=fw.d", "-T", "my script.ld", "-o", "my fw.elf"];
    shop.run("ld", &[&options[..], &as_strs(&objects)].concat());
    let text = shop.read("fw.d");
    let depfile = parsed(&text);
    assert_eq!((depfile.format, depfile.rules.len()), (Format::Linker, 1));
    assert_eq!(depfile.rules[0].targets, ["my fw.elf"]);
    assert_lists(&depfile, &as_strs(&objects));
    assert_lists(&depfile, &["my script.ld", "memory.ld"]);
}

#[test]
fn rustc_escapes_only_spaces_and_its_variables_stay_secret() {
    let shop = Workshop::new();
    let files = names(&[STEMS, BACKSLASH_STEMS, &[r"back\#hash"]].concat(), "txt");
    files.iter().for_each(|file| shop.write(file, ""));
    let uses = files.iter().map(|file| format!("const _: &str = include_str!({file:?});\n"));
    let secret = "pub const SECRET: &str = env!(\"BUILD_SECRET\");\n";
    shop.write("o ut/.keep", "");
    shop.write("lib.rs", &(uses.collect::<String>() + secret));
    shop.run(
        "rustc",
        &["--crate-type=lib", "--emit=dep-info,metadata", "--out-dir=o ut", "lib.rs"],
    );
    let text = shop.read("o ut/lib.d");
    assert!(text.contains("hunter2"));
    let depfile = parsed(&text);
    assert_eq!((depfile.format, depfile.rules.len()), (Format::Rustc, 2));
    assert!(depfile.rules.iter().any(|rule| rule.targets == ["o ut/liblib.rmeta"]));
    assert_eq!(depfile.rules[0].prerequisites.len(), files.len() + 1);
    assert_lists(&depfile, &as_strs(&files));
    assert!(!format!("{depfile:?}").contains("hunter2"));
}

#[test]
fn cargo_adds_what_a_build_script_watches() {
    let shop = Workshop::new();
    shop.write("Cargo.toml", "[package]\nname = \"fw\"\nedition = \"2021\"\n[workspace]\n");
    shop.write("build.rs", "fn main() { println!(\"cargo:rerun-if-changed=my data\"); }");
    shop.write("my data/table", "");
    shop.write("src/lib.rs", "");
    shop.run("cargo", &["build", "--offline", "--target-dir=target"]);
    let text = shop.read("target/debug/libfw.d");
    let depfile = parsed(&text);
    let root = shop.path().canonicalize().unwrap();
    let expected = ["build.rs", "my data", "src/lib.rs"].map(|name| root.join(name));
    assert_eq!(prerequisites(&depfile), expected.each_ref().map(|path| path.to_str().unwrap()));
}

fn cmake_build(generator: &str) -> (Workshop, Vec<String>) {
    let headers = names(&["two words", "hash#mark", "cost$", "größe"], "h");
    let shop = c_project(&headers);
    let lists =
        "cmake_minimum_required(VERSION 3.20)\nproject(fw C)\nadd_executable(fw \"my main.c\")";
    shop.write("CMakeLists.txt", lists);
    shop.run("cmake", &["-G", generator, "-B", "out", "-DCMAKE_C_COMPILER=gcc"]);
    shop.run("cmake", &["--build", "out"]);
    let root = shop.path().canonicalize().unwrap();
    let paths = headers.iter().map(|header| root.join(header).display().to_string()).collect();
    (shop, paths)
}

#[test]
fn cmake_with_makefiles_keeps_the_compilers_files() {
    Workshop::new().run("make", &["--version"]);
    let (shop, headers) = cmake_build("Unix Makefiles");
    let text = shop.read("out/CMakeFiles/fw.dir/my_main.c.o.d");
    assert_lists(&parsed(&text), &as_strs(&headers));
}

#[test]
fn ninja_prints_its_log_and_its_verdict() {
    Workshop::new().run("ninja", &["--version"]);
    let (shop, headers) = cmake_build("Ninja");
    let object = "CMakeFiles/fw.dir/my_main.c.o";
    let text = shop.run("ninja", &["-C", "out", "-t", "deps"]);
    let log = parse_ninja_deps(&text).unwrap();
    assert_eq!(log, parsed(&text));
    assert_eq!((&log.rules[0].targets[..], log.rules[0].stale), (&[object.into()][..], false));
    assert_lists(&log, &as_strs(&headers));

    std::fs::remove_file(shop.path().join("out").join(object)).unwrap();
    let text = shop.run("ninja", &["-C", "out", "-t", "deps", object, "fw"]);
    let verdicts: Vec<_> = parse_ninja_deps(&text).unwrap().rules.iter().map(|r| r.stale).collect();
    assert_eq!(verdicts, [true, true]);
}
