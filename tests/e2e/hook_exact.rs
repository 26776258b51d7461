//! `affected --exact` with its kept checkout, judged against clean builds.

use fastrand::Rng;
use testsieve_test_support::{Project, Sidecar, eventually, names};

const CONFIG: &str = r#"
[products.a]
build = "sh build.sh a"
artifacts = ["out/a/fw"]

[products.b]
build = "sh build.sh b"
artifacts = ["out/b/fw"]
"#;
/// `$HOME/builds` and `$HOME/compiles` get a line for each.
const BUILD: &str = "echo $1 >> ~/builds\nwhile [ -e ~/slow ]; do sleep 0.1; done\nmake -s P=$1\n";
const SOUND: &str = "\
FLAGS = -DLEVEL=1 $(TUNING)
O = out/$(P)
$O/fw: $(patsubst src/%.c,$O/%.o,$(wildcard src/*.c)) $O/table.o
\tcc -o $@ $^
$O/%.o: src/%.c
\techo $(P) $< >> ~/compiles; mkdir -p $O; cc -O1 $(FLAGS) -DIS_$(P) -Ifirst -Iinclude -MD -c -o $@ $<
$O/table.o: data/table.txt include/limit.h
\techo \"int table = $$(cat data/table.txt) + $$(sed -n 's/#define LIMIT//p' include/limit.h);\" | cc -xc -c -o $@ -
-include $(wildcard $O/*.d)
";
const MAIN: &str = "#include <limit.h>\n#include <rate.h>\nextern int table;\nint step(void);
int main(void) { return LEVEL + RATE + table + step(); }\n";
const STEP: &str = "#include <rate.h>
#ifdef IS_a\nint step(void) { return 10 + RATE; }\n#else\nint step(void) { return 20; }\n#endif\n";

fn project(makefile: &str) -> Project {
    Project::with_files(&[
        ("testsieve.toml", CONFIG),
        (".gitignore", "out\nresults\n*.o\n*.d\nfw\n"),
        ("build.sh", BUILD),
        ("Makefile", makefile),
        ("src/main.c", MAIN),
        ("src/step.c", STEP),
        ("include/limit.h", "#define LIMIT 30\n"),
        ("include/rate.h", "#define RATE 40\n"),
        ("data/table.txt", "50"),
        ("tests/smoke.robot", "*** Test Cases ***\nWaits\n  Sleep  0.3\n"),
    ])
}

fn built(makefile: &str) -> Project {
    let project = project(makefile);
    project.sh("testsieve build -p a; testsieve build -p b");
    project
}

/// The products flagged for the work tree's changes, and the builds and compiles that it took.
#[track_caller]
fn exact(project: &Project) -> (Vec<String>, [String; 2]) {
    project.sh("git add -A; : > ~/builds; : > ~/compiles");
    let ran = project.sh("testsieve affected --exact --format json");
    eprint!("{}", ran.stderr);
    let mut products = ran.json()["products"].take();
    products.as_array_mut().unwrap().retain(|product| product["affected"] == true);
    let flagged = names(&products, "name");
    let lines = |file| project.read(file).lines().collect::<Vec<_>>().join(", ");
    (flagged, ["../builds", "../compiles"].map(lines))
}

#[test]
fn before_comes_from_the_records_and_only_what_changed_is_compiled() {
    let project = built(SOUND);
    project.append("src/step.c", "// why\n");
    let (flagged, [builds, _]) = exact(&project);
    assert_eq!((flagged, &*builds), (vec![], "a, b"));

    project.replace("src/step.c", "20", "21");
    let (flagged, work) = exact(&project);
    assert_eq!(flagged, ["b"]);
    assert_eq!(work, ["a, b", "a src/step.c, b src/step.c"]);

    // The last call has built what is now the base.
    project.commit("Step further");
    project.replace("src/step.c", "10", "11");
    let (flagged, work) = exact(&project);
    assert_eq!(flagged, ["a"]);
    assert_eq!(work, ["a, b", "a src/step.c, b src/step.c"]);
    let said = project.testsieve(&["affected", "--exact"]).ok().stderr;
    assert_eq!(said, "testsieve: a changes\ntestsieve: b stays the same\n");
}

#[test]
fn a_sidecars_record_serves_unless_other_settings_may_explain_a_difference() {
    let local = project(SOUND);
    let sidecar = Sidecar::start(&local);
    let origin = sidecar.serving(&local);
    origin.sh("testsieve build -p a; CPPFLAGS=-DX TUNING=-O0 testsieve build -p b; git clone -q . ../clone");
    let clone = origin.at("../clone");
    clone.append("src/step.c", "// why\n");
    let (flagged, [builds, _]) = exact(&clone);
    assert_eq!((flagged, &*builds), (vec![], "a, b, b"));
}

#[test]
fn a_changed_variable_and_a_lost_checkout_start_from_clean() {
    let project = built(SOUND);
    project.replace("src/step.c", "#else\n", "#else\n#ifdef EXTRA\nint extra = 1;\n#endif\n");
    project.append("src/main.c", "// why\n");
    assert!(exact(&project).0.is_empty());
    let tuned = project.with_env("TUNING", "-DEXTRA");
    assert_eq!(exact(&tuned).0, ["b"]);
    project.sh("echo damage > .git/testsieve/exact/around/checkout/.git/HEAD");
    assert!(exact(&project).0.is_empty());
}

#[test]
fn it_ends_with_the_rig_time_of_what_stays_flagged() {
    let project = built(SOUND);
    project.replace("src/step.c", "20", "21");
    project.sh("git add -A; testsieve affected --exact").says("costs an unknown rig time");
    project.sh("git stash -q; testsieve run -p a; testsieve run -p b; git stash pop -q --index");
    let answer = project.sh("testsieve affected --exact --format json").json();
    let spent =
        &project.sh("testsieve report --format json").json()["products"][1]["seconds_spent"];
    let [cost, spent] = [&answer["rig_time"]["seconds"], spent].map(|it| it.as_f64().unwrap());
    assert!(cost > 0.3 && (cost - spent).abs() < 1e-3, "{cost} and {spent}");
    project.replace("src/step.c", "21", "20 /* why */");
    let said = project.sh("git add -A; testsieve affected --exact").stdout;
    assert!(said.ends_with("this change costs no rig time\n"), "{said}");
}

#[test]
fn pre_push_waits_only_so_long_and_the_next_push_gains() {
    let project = project(SOUND);
    project.append("testsieve.toml", "[hook]\nblock = 'affected'\nexact = '1s'\n");
    project.sh(
        "git commit -qam Limit; git clone -q --bare . ../remote; git remote add origin ../remote
        testsieve build -p a; testsieve build -p b
        echo '// why' >> src/step.c; git commit -qam Why; testsieve hook install; touch ~/slow",
    );
    let ran = project.try_sh("git push origin main").exits(1);
    ran.says("the quick answer stands for 2 products").says("all products are affected");

    project.sh("rm ~/slow");
    eventually(|| project.root.join(".git/testsieve/exact/owner.json").exists());
    project.replace("testsieve.toml", "'1s'", "'5m'");
    let ran = project.sh(": > ~/compiles; git push origin main");
    ran.says("a stays the same").says("no product is affected").says("costs no rig time");
    assert!(!project.read("../compiles").contains("a src"));
}

/// Makefiles that each miss some dependency, or share their objects between products.
fn makefiles() -> [String; 5] {
    let without_headers = SOUND.replace("-include $(wildcard $O/*.d)", "");
    [
        SOUND.into(),
        without_headers.replace(" -MD", ""),
        without_headers,
        SOUND.replace("table.o: data/table.txt include/limit.h", "table.o:"),
        SOUND
            .replace("O = out/$(P)", "O = .")
            .replace("\tcc -o $@ $^", "\tcc -o $@ $^; mkdir -p out/$(P); cp fw out/$(P)"),
    ]
}

fn edit(project: &Project, random: &mut Rng) -> String {
    let number = random.u32(100..103);
    let script = match random.u8(..9) {
        0 => format!("sed -i 's/return 2[0-9]*;/return 2{number};/' src/step.c"),
        1 => format!("echo '#define RATE {number}' > include/rate.h"),
        2 => format!("echo '#define LIMIT {number}' > include/limit.h"),
        3 => format!("echo {number} > data/table.txt"),
        4 => format!("sed -i 's/LEVEL=[0-9]*/LEVEL={number}/' Makefile"),
        5 => format!(
            "if [ -e src/more.c ]; then rm src/more.c; else echo 'int more = {number};' > src/more.c; fi"
        ),
        6 => format!(
            "if [ -e first ]; then rm -r first; else mkdir first; echo '#define RATE {number}' > first/rate.h; fi"
        ),
        7 => "echo '// why' >> include/rate.h".into(),
        _ => "echo '// why' >> src/main.c".into(),
    };
    project.sh(&script);
    script
}

#[test]
fn whatever_the_makefile_misses_the_answer_is_that_of_clean_builds() {
    for (seed, makefile) in (0..).zip(makefiles()) {
        let (project, mut random) = (project(&makefile), Rng::with_seed(seed));
        let images = || {
            let clean = "git add -A; git clean -qfdX; testsieve build -p $P >&2; cksum < out/$P/fw";
            ["a", "b"].map(|product| project.with_env("P", product).sh(clean).stdout)
        };
        let (mut before, mut edits) = (images(), Vec::new());
        for _ in 0..8 {
            edits.push([(); 2].map(|()| edit(&project, &mut random)));
            let (flagged, after) = (exact(&project).0, images());
            let changed =
                ["a", "b"].into_iter().zip(0..).filter(|(_, at)| before[*at] != after[*at]);
            assert_eq!(flagged, Vec::from_iter(changed.map(|it| it.0)), "{makefile}{edits:#?}");
            project.commit("Edit");
            before = after;
        }
    }
}

#[test]
fn a_record_of_a_build_with_other_flags_or_old_objects_is_no_before() {
    let makefile = SOUND.replace("FLAGS = -DLEVEL=1", "LEVEL ?= 1\nFLAGS = -DLEVEL=$(LEVEL)");
    for tried in ["LEVEL=2 testsieve build -p a", "testsieve build -p a -- make -s P=a LEVEL=2"] {
        let project = project(&makefile);
        project.sh(tried);
        project.replace("Makefile", "?= 1", "?= 2");
        assert_eq!(exact(&project).0, ["a", "b"], "{tried}");
    }
    let project = built(&makefile);
    project.sh("sed -i 's/?= 1/?= 2/' Makefile; git commit -qam Raise; testsieve build -p a");
    project.replace("Makefile", "?= 2", "?= 1");
    assert_eq!(exact(&project).0, ["a", "b"]);
}

#[test]
fn a_header_that_a_rule_reads_for_itself_is_noticed_through_a_warm_cache() {
    let makefile = SOUND.replace("table.o: data/table.txt include/limit.h", "table.o:");
    let project = built(&makefile.replace("cc -O1", "ccache cc -O1"));
    project.append("src/main.c", "// why\n");
    assert!(exact(&project).0.is_empty());
    project.replace("include/limit.h", "30", "31");
    assert_eq!(exact(&project).0, ["a", "b"]);
}

#[test]
fn a_scratch_build_neither_reads_nor_overwrites_the_work_tree() {
    let makefile =
        SOUND.replace("O = out/", "O = $(OUT)/").replace("-Iinclude", "-I$(TOP)/include");
    let project = project(&makefile);
    let [top, out] = ["project", "project/out"].map(|name| project.outside(name));
    let project = project.with_env("TOP", &top).with_env("OUT", &out);
    project.build("a");
    let image = || project.sh("cksum out/a/fw").stdout;
    let before = image();
    project.replace("include/rate.h", "40", "41");
    assert_eq!((exact(&project).0, image()), (vec!["a".into(), "b".into()], before.clone()));

    project.replace("Makefile", "$(TOP)", &top);
    project.commit("Spell out the path");
    project.replace("include/rate.h", "41", "42");
    project.sh("git add -A; testsieve affected --exact").says("from the work tree");

    project.sh("git reset -q --hard; mv out ../disk; ln -s $HOME/disk out; git add -f out; git commit -qm Link");
    project.append("src/main.c", "int more = 1;\n");
    project.sh("git add -A; testsieve affected --exact").says("would overwrite out/a/fw");
    assert_eq!(image(), before);
}

#[test]
fn a_submodule_of_a_submodule_is_built_too() {
    let project =
        project(&SOUND.replace("\tcc -o $@ $^", "\tcc -o $@ $^ $(wildcard lib/inner/*.c)"));
    project.sh("git config --global protocol.file.allow always
        for name in inner lib; do git init -q ../$name; done
        cd ../inner; echo 'int deep = 1;' > deep.c; git add -A; git commit -qm Start
        cd ../lib; git submodule -q add ../inner; git commit -qm Start
        cd ../project; git submodule -q add ../lib; git submodule -q update --init --recursive; git commit -qm Add
        cd lib/inner; sed -i s/1/2/ deep.c; git commit -qam Raise; cd ..; git commit -qam Raise");
    assert_eq!(exact(&project).0, ["a", "b"]);
}
