//! Stamps in what earlier builds left, in images that are checked again, and in a replay.

use serde_json::json;

use super::*;

const MAKEFILE: &str = "out/fw.elf: out/main.o out/other.o\n\t$(COMPILE) $^ -o $@\n\
    out/main.o: out/stamp.h\nout/%.o: %.c\n\t$(COMPILE) -Iout -MD -c $< -o $@\n\
    out/stamp.h:\n\tmkdir -p out; echo \"#define STAMP \\\"$$(eval \"$$STAMP\")\\\"\" > $@\n";

fn with_make(compile: &str) -> Project {
    let project = elf(compile, "echo $(git describe --tags) $(git log -1 --format=%ai)");
    project.write("Makefile", MAKEFILE);
    project.with_env("GIT_AUTHOR_DATE", "2020-02-03T04:05:06+0000").commit("Make");
    project
}

#[test]
fn an_incremental_build_keeps_the_stamps_of_what_it_reuses() {
    for compile in ["gcc -O2", "gcc -O2 -flto"] {
        let project = with_make(compile);
        let make = || fingerprint(&wrap(&project, "make -s"));
        let first = make();
        for change in [
            ":",
            "echo '/* Relinks. */' >> other.c",
            "echo '/* Recompiles. */' >> main.c",
            "rm -r out",
        ] {
            project.sh(change);
            project.commit("Next");
            assert_eq!(make(), first, "{compile}: {change}");
        }
        project.commit("Next");
        project.replace("other.c", "30, 40", "30, 41");
        assert_ne!(make(), first);
    }
}

#[test]
fn an_earlier_commits_id_in_a_new_object_is_no_stamp() {
    let project = with_make("gcc -O2").with_env("STAMP", "git rev-parse HEAD");
    let first = fingerprint(&wrap(&project, "make -s"));
    project.commit("Next");
    project.sh("rm out/stamp.h");
    let stale = wrap(&project.with_env("STAMP", "git rev-parse HEAD~"), "make -s");
    assert_ne!(fingerprint(&stale), first);
}

#[test]
fn collect_finds_the_stamps_of_a_finished_build() {
    let project = with_make("gcc -O2");
    let collect = || project.testsieve(&["collect", "-p", "a"]).ok().stdout;
    project.sh("make -s");
    project.commit("After the build");
    let first = collect();
    project.sh("rm -r out; make -s");
    assert_restamped(&first, &collect(), "built anew");
}

#[test]
fn a_test_agent_knows_an_image_that_was_only_stamped_anew() {
    let project = elf("gcc -O2", "echo $(git describe --tags --long) $PWD $(date +%T)");
    project.write("../built.xml", record(&project));
    project.sh("git clone -q --no-tags . ../agent; mkdir ../agent/out; sleep 1; sh -e build.sh; cp out/fw.elf ../agent/out");
    let agent = project.at("../agent");
    let select = || agent.testsieve(&["select", "-p", "a", "--build", "../built.xml"]).ok();
    let ran = select();
    assert!(!(ran.stdout + &ran.stderr).contains("not the one"));
    project.sh("sed -i s/v1.2/v1.3/ main.c; sh -e build.sh; cp out/fw.elf ../agent/out");
    select().says("out/fw.elf is not the one that was recorded");
}

#[test]
fn replay_shows_the_texts_of_a_stamp_that_is_not_masked() {
    let stamp = "echo $(git rev-parse --short HEAD) build $((7000 + $(git rev-list --count HEAD)))";
    let project = elf("gcc -O2", stamp);
    project.append(
        "other.c",
        "const char limit[] = \"at most 5\";\nasm(\".section .rodata; bare: .byte 1; .text\");\n",
    );
    project.commit("More");
    project.replace("other.c", "most 5", "most 6");
    project.commit("Six");
    project.replace("testsieve.toml", "[", "stamp-symbols = ['bare', 'absent']\n[");
    let text = |commit, build| {
        let id = project.sh(&format!("git rev-parse --short {commit}")).stdout;
        format!("v1.2 {} build {build} ready", id.trim())
    };
    let texts = [text("HEAD~", 7002), text("HEAD", 7003)];
    let totals = project.testsieve(&["replay", "HEAD~", "--format", "json"]).ok().json();
    assert_eq!(totals["rows"][0]["stamps"], json!([texts]));
    project
        .testsieve(&["replay", "HEAD~"])
        .ok()
        .says(&format!("{:?}, then {:?}", texts[0], texts[1]))
        .says("`bare` has no size")
        .says("`absent` is in none");
}
