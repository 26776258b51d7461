//! CMake with Make and with Ninja, in and out of the tree, and ccache.

use testsieve_test_support::Project;

use crate::fixture::*;

const GENERATORS: [&str; 2] = ["Unix Makefiles", "Ninja"];

/// Both products in one build folder, with a library in a subfolder that they share.
fn cmake_project() -> Project {
    let project = small(false);
    project.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.13)\nproject(fw C)\ninclude_directories(include)\nadd_subdirectory(lib)\nforeach(p a b)\nadd_executable(${p} src/main.c src/${p}/${p}.c)\ntarget_link_libraries(${p} shared)\nendforeach()\n");
    project.write("lib/CMakeLists.txt", "add_library(shared STATIC lib.c gone.c)\n");
    project.sh("echo 'int lib;' > lib/lib.c; echo 'int gone;' > lib/gone.c");
    project.commit("CMake");
    project
}

#[test]
fn each_target_gets_its_own_coverage_and_the_shared_librarys() {
    for (generator, folder) in
        GENERATORS.into_iter().zip(["../outside", "build"]).chain([("Unix Makefiles", "build")])
    {
        let project = cmake_project();
        project
            .sh(&format!("cmake -G '{generator}' -B {folder}; cmake --build {folder} --target b"));
        let build = || wrap(&project, &format!("cmake --build {folder} --target a"));
        let first = build();
        for file in ["src/a/a.c", "include/shared.h", "lib/lib.c"] {
            assert!(covers(&first, file), "{generator}: {file}\n{first}");
        }
        assert!(!covers(&first, "src/b/b.c"), "{generator}");
        assert_eq!(watch_level(&first), "watched-in-part", "the configure step was not watched");
        project.append("src/b/b.c", "int more;\n");
        assert_eq!(
            [fingerprint(&build()), fingerprint(&build())],
            [fingerprint(&first), fingerprint(&first)],
            "{generator}: nothing to do"
        );
        project.append("lib/lib.c", "int more;\n");
        assert_ne!(fingerprint(&build()), fingerprint(&first));
    }
}

#[test]
fn a_watched_configure_step_shows_the_cmake_files() {
    for generator in GENERATORS {
        let project = cmake_project();
        let build = || {
            wrap(
                &project,
                &format!("cmake -G '{generator}' -B build; cmake --build build --target a"),
            )
        };
        let (clean, again) = (build(), build());
        assert!(covers(&clean, "lib/CMakeLists.txt") && !covers(&clean, "Makefile"));
        assert_eq!(
            (watch_level(&clean), watch_level(&again)),
            ("watched".into(), "watched".into()),
            "{generator}"
        );
        assert_eq!(fingerprint(&again), fingerprint(&clean), "{generator}");
    }
}

#[test]
fn collect_reads_ninjas_log_and_sees_options_given_to_cmake() {
    for generator in GENERATORS {
        let project = cmake_project();
        let collect = |options: &str| {
            project.sh(&format!("cmake -G '{generator}' -B build {options}; cmake --build build"));
            project
                .testsieve(&[
                    "collect",
                    "-p",
                    "a",
                    "build/CMakeFiles/a.dir/**/*.d",
                    "build/lib/**/*.d",
                ])
                .ok()
                .stdout
        };
        let plain = collect("");
        assert!(
            covers(&plain, "src/a/a.c")
                && covers(&plain, "lib/gone.c")
                && !covers(&plain, "src/b/b.c"),
            "{plain}"
        );
        assert_ne!(fingerprint(&collect("-DCMAKE_C_FLAGS=-O3")), fingerprint(&plain));
        project.sh("git rm -q lib/gone.c; sed -i 's/ gone.c//' lib/CMakeLists.txt");
        let (removed, again) = (collect(""), collect(""));
        assert_eq!(
            fingerprint(&removed),
            fingerprint(&again),
            "a dependency file that outlives its source"
        );
    }
}

#[test]
fn a_build_from_the_compiler_cache_has_the_same_coverage() {
    let project = small(false);
    let cached = project
        .with_env("CCACHE_DIR", &project.outside("cache"))
        .with_env("CCACHE_BASEDIR", project.root.to_str().unwrap());
    cached.sh("find . -type f -not -path './.git/*' -exec touch -d '1 hour ago' {} +; ccache -o sloppiness=include_file_ctime");
    let build = || wrap(&cached, "rm -rf out; make -s P=a CC='ccache gcc'");
    let (miss, hit) = (build(), build());
    assert!(cached.sh("ccache --print-stats").stdout.contains("direct_cache_hit\t2"));
    assert_eq!((fingerprint(&hit), watch_level(&hit)), (fingerprint(&miss), "watched".into()));
}
