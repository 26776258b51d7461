//! Which objects a build linked, and builds that cannot be taken apart.

use testsieve_test_support::{Project, source_root};

use super::{BUILD, SECTIONS, build, changes, changes_by, part, project, recorded, script};

const MAIN: &str = "int puts(const char *), other(void);\n\
    int main(void) { puts(\"one\"); return puts(\"two\") + other(); }";
const FILES: [(&str, &str); 2] =
    [("src/main.c", MAIN), ("src/other.c", "int other(void) { return 7; }")];

#[test]
fn the_example_is_the_same_however_and_wherever_it_is_built() {
    let example = || {
        let project = Project::copy_of("docs/example");
        if !project.read("testsieve.toml").contains("[products.gateway.coverage]") {
            project.append("testsieve.toml", "\n[products.gateway.coverage]\n");
        }
        project.build("sensor");
        project
    };
    let build =
        |project: &Project| recorded(project, "build --product gateway --output").0.unwrap();
    let (project, elsewhere) = (example(), example());
    let clean = build(&project);
    let schema = source_root().join("docs/coverage.xsd");
    project
        .with_env("SCHEMA", schema.to_str().unwrap())
        .sh("xmllint --noout --schema \"$SCHEMA\" ../dep.xml");
    assert_eq!(part(&clean, "crc16").source, "src/core/crc.c");
    assert_eq!(clean, build(&project));
    assert_eq!(clean, build(&elsewhere));
    assert_eq!(clean.parts, recorded(&project, "collect --product gateway >").0.unwrap().parts);
    project.append("data/banner.txt", "more\n");
    assert_eq!(changes(&clean, &build(&project)), ["banner"]);
}

#[test]
fn cmake_with_ninja_a_cache_and_a_library_gives_the_same_when_incremental() {
    let lists = format!(
        "cmake_minimum_required(VERSION 3.13)\nproject(p C)\nadd_compile_options({SECTIONS})\n\
         add_library(other src/other.c)\nadd_executable(fw src/main.c)\ntarget_link_libraries(fw other)"
    );
    for generator in ["Ninja", "'Unix Makefiles'"] {
        let script = format!(
            "cmake -B out -G {generator} -DCMAKE_C_COMPILER_LAUNCHER=ccache\ncmake --build out"
        );
        let project = project(&script, &[FILES[0], FILES[1], ("CMakeLists.txt", &lists)]);
        assert_eq!(changes_by(&project, "src/other.c", "7", "8"), ["other"]);
        let incremental = build(&project);
        assert_eq!(part(&incremental, "other").source, "src/other.c");
        project.sh("rm -r out");
        assert_eq!(changes(&incremental, &build(&project)), [""; 0]);
    }
}

#[test]
fn objects_that_were_not_linked_are_passed_over() {
    let script = script("gcc -O2", "");
    let project = project(&script, &FILES);
    let alone = build(&project);
    // Equal code, with other strings, swapped strings, another callee, or counters.
    let decoys = "mkdir -p out/a; for edit in s/one/uno/ 's/one/tmp/;s/two/one/;s/tmp/two/' 's/other/main2/g'; do\n\
        n=$((n + 1)); mkdir -p out/a/$n; sed $edit src/main.c > out/a/$n/main.c\n\
        gcc -O2 -MD -c out/a/$n/main.c -o out/a/$n/main.o; done\n\
        gcc -O2 --coverage -MD -c src/main.c -o out/a/main.o\n";
    project.append("build.sh", decoys);
    assert_eq!(changes(&alone, &build(&project)), [""; 0]);
    project.append("build.sh", "rm out/main.c.o\n");
    let (image_parts, ran) = recorded(&project, BUILD);
    assert_eq!(image_parts, None);
    ran.says("holds `main`");
}

#[test]
fn a_prebuilt_library_counts_by_its_members() {
    let project = project(
        "gcc -c src/main.c -o out/main.o; gcc out/main.o vendor/libv.a -o out/fw",
        &FILES[..1],
    );
    let deliver = |value: u32| {
        project.write("../v.c", format!("int other(void) {{ return {value}; }}"));
        project.sh("mkdir -p vendor; gcc -c ../v.c -o ../v.o; ar rcs vendor/libv.a ../v.o");
        project.commit("Take a delivery");
        build(&project)
    };
    let (first, second) = (deliver(1), deliver(2));
    assert_eq!(changes(&first, &second), [".text"]);
    assert!(first.parts.iter().any(|part| part.source == "vendor/libv.a(v.o)"));
}

#[test]
fn a_build_that_cannot_be_taken_apart_says_why() {
    for (script, cause) in [
        (script("gcc -O2 -flto", ""), "link with -Wl,--emit-relocs"),
        (script("gcc -O2 -flto -ffat-lto-objects", ""), "link with -Wl,--emit-relocs"),
        (script("gcc", "-s"), "it is stripped"),
        ("gcc src/*.c -o out/fw".into(), "keep the objects"),
        (script("gcc", "") + "; cp out/fw out/fw2", "name one in `coverage.image`"),
        ("echo text > out/fw".into(), "no artifact is an ELF executable"),
    ] {
        let project = project(&script, &FILES);
        project.replace("testsieve.toml", "'out/fw'", "'out/fw*'");
        let (image_parts, ran) = recorded(&project, BUILD);
        assert_eq!(image_parts, None, "{script}");
        ran.says("p is selected whole").says(cause);
    }
}

#[test]
fn a_record_whose_parts_are_damaged_is_refused() {
    let project = project(&script("gcc", ""), &FILES);
    build(&project);
    for (sound, damaged, cause) in [
        ("refers=\"", "refers=\"9999 ", "not listed"),
        ("<part source=\"", "<part source=\"z", "out of order"),
        ("<rest ", "<anatomy/><rest ", "more than one <anatomy>"),
    ] {
        let xml = project.read("../dep.xml").replacen(sound, damaged, 1);
        let error = testsieve_wrapper::xml::read(xml.as_bytes()).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
    }
}

#[test]
fn the_named_image_is_taken_apart_and_another_counts_whole() {
    let script = script("gcc", "") + "\ngcc boot.c -o out/fw.boot";
    let project =
        project(&script, &[FILES[0], FILES[1], ("boot.c", "int main(void) { return 1; }")]);
    project.replace("testsieve.toml", "'out/fw'", "'out/fw*'");
    project.append("testsieve.toml", "image = ['out/fw']\n");
    assert_eq!(changes_by(&project, "boot.c", "1", "2"), ["rest: artifact out/fw.boot"]);
}
