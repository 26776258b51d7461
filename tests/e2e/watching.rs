//! What file-open events show, and what they get wrong.

use crate::fixture::*;

const FILES_OF_A: [&str; 5] = ["Makefile", "a.mk", "include/shared.h", "src/a/a.c", "src/main.c"];

#[test]
fn coverage_stays_whole_through_incremental_and_idle_builds() {
    let project = small(false);
    project.write("generate.sh", "echo '#define N 1'");
    project.append("a.mk", ".DEFAULT_GOAL := out/a/fw\nout/a/main.o: | out/n.h\nout/n.h:\n\tmkdir -p out; sh generate.sh > $@\n");
    project.commit("Generate");
    let clean = wrap(&project, "make -s P=a");
    project.build("b");
    assert!(covers(&clean, "generate.sh") && !covers(&clean, "b.mk"));
    for before in ["true", "touch src/a/a.c"] {
        project.sh(before);
        let again = wrap(&project, "make -s P=a");
        assert_eq!(
            (fingerprint(&again), watch_level(&again)),
            (fingerprint(&clean), "watched".into()),
            "{again}"
        );
    }
    project.sh("git checkout -q HEAD~ a.mk; rm -r out");
    assert!(!covers(&wrap(&project, "make -s P=a"), "generate.sh"), "a clean build starts afresh");
}

#[test]
fn a_compiler_without_dependency_files_is_covered_too() {
    let project = small(false);
    let xml = wrap(&project, "mkdir -p out; gcc -Iinclude src/main.c src/a/a.c -o out/fw");
    assert_eq!(
        (attributes(&xml, "file", "path"), watch_level(&xml)),
        (FILES_OF_A[2..].iter().map(ToString::to_string).collect(), "watched".into())
    );
}

#[test]
fn work_from_before_the_wrapper_makes_it_cautious() {
    let project = small(false);
    project.sh("make -s P=a");
    let xml = wrap(&project, "make -s P=a");
    assert_eq!(
        (attributes(&xml, "file", "path"), watch_level(&xml)),
        (FILES_OF_A.map(String::from).into(), "watched-in-part".into())
    );
    project.test("a");
    project.write("unused.mk", "");
    project.sh("git add -A");
    assert_eq!(reason(&project, "a"), "build-file unused.mk");
}

#[test]
fn an_idle_first_build_without_dependency_files_knows_nothing() {
    let project = small(false);
    project.sh("make -s P=a; find out -name '*.d' -delete");
    assert_eq!(attributes(&wrap(&project, "make -s P=a"), "fingerprint", "of"), ["unknown"]);
}

#[test]
fn without_watching_the_record_says_so_and_build_files_count() {
    let project = small(false).with_env("TESTSIEVE_NO_WATCH", "1");
    let xml = wrap(&project, "make -s P=a");
    assert_eq!(
        (watch_level(&xml), covers(&xml, "src/a/a.c"), covers(&xml, "Makefile")),
        ("depfiles".into(), true, false)
    );
    project.test("a");
    project.append("b.mk", "# more\n");
    assert_eq!(reason(&project, "a"), "build-file b.mk");
}

#[test]
fn gits_own_reads_claim_nothing() {
    let project = small(true);
    let build = "git describe --always --dirty; git status --short; rm -rf out; make -s P=a";
    for prepare in
        ["git clone -q . ../fresh", "cp -r . ../fresh", "git clone -q . ../fresh; sleep 1.1"]
    {
        project.sh(&format!("rm -rf ../fresh; {prepare}"));
        let xml = wrap(&project.at("../fresh"), build);
        let firm = attributes(&xml, "file", "path")
            .into_iter()
            .zip(attributes(&xml, "file", "seen"))
            .filter(|(_, seen)| seen != "perhaps");
        let firm: Vec<String> = firm.map(|(file, _)| file).collect();
        assert!(
            FILES_OF_A.iter().all(|file| covers(&xml, file))
                && firm.iter().all(|file| FILES_OF_A.contains(&&**file)),
            "{prepare}\n{xml}"
        );
    }
    wrap(&project, build);
    project.test("a");
    for finish in ["true", "git commit -qam Rig"] {
        project.sh(&format!("echo fals > flash.sh; {finish}"));
        wrap(&project, build);
        assert_eq!(reason(&project, "a"), "unclaimed flash.sh", "{finish}");
    }
}

#[test]
fn a_build_that_copies_the_whole_tree_claims_nothing_by_that() {
    let project = small(true);
    let build = "tar cf ../all.tar --exclude .git --exclude out .; make -s P=a";
    wrap(&project, build);
    project.test("a");
    project.append("flash.sh", "false\n");
    wrap(&project, build);
    assert_eq!(reason(&project, "a"), "unclaimed flash.sh");
}

#[test]
fn a_link_to_an_opened_file_is_covered() {
    let project = small(false);
    project.sh("git mv a.mk fast.mk; ln -s fast.mk a.mk");
    project.commit("Link");
    let xml = wrap(&project, "make -s P=a");
    assert!(covers(&xml, "a.mk") && covers(&xml, "fast.mk"));
}

#[test]
fn an_ignored_local_file_that_steers_the_build_counts() {
    let project = small(false);
    project.append("a.mk", "-include out/local.mk\n");
    project.write("out/local.mk", "CFLAGS += -DONE\n");
    let build = || fingerprint(&wrap(&project, "rm -rf out/a; make -s P=a"));
    let before = build();
    assert_eq!(build(), before);
    project.write("out/local.mk", "CFLAGS += -DTWO\n");
    assert_ne!(build(), before);
}

#[test]
fn a_build_that_runs_git_right_after_a_checkout_takes_in_no_file_of_that_checkout() {
    let (project, build) = (small(true), "git describe --always --dirty; make -s P=a");
    project.sh(
        "git checkout -qb other; echo '# more' >> b.mk; git commit -qam More; git checkout -q main",
    );
    wrap(&project, &format!("sleep 1; {build}"));
    project.sh("git status --short; rm -r out");
    let before = attributes(&wrap(&project, build), "file", "path");
    project.sh("git checkout -q other");
    assert_eq!(attributes(&wrap(&project, build), "file", "path"), before);
    assert!(!before.contains(&"b.mk".into()), "{before:?}");
}

#[test]
fn dependency_files_that_the_makefile_renames_to_p_are_read() {
    let project = small(true);
    let xml = wrap(&project, "make -s P=a; for list in out/a/*.d; do mv $list ${list%.d}.P; done");
    assert!(
        xml.lines().any(|it| it.contains("include/shared.h") && it.contains("compiler")),
        "{xml}"
    );
}
