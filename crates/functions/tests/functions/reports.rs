//! Coverage files that other tools made.

use crate::support::*;

const COBERTURA: &str = r#"<?xml version="1.0"?>
<coverage><sources><source>/nowhere</source><source>ROOT/src</source></sources>
<packages><package name=""><classes><class name="r" filename="radio.c">
<methods>
<method name="send" signature="(Frame&lt;1&gt; &amp;)"><lines><line number="3" hits="0"/></lines></method>
<method name="send" signature="(int)"><lines><line number="6" hits="0"/></lines></method>
<method name="power" signature="()"><lines><line number="9" hits="0"/></lines></method>
<method name="silent" signature=""/>
</methods>
<lines><line number="3" hits="0"/><line number="7" hits="4"/><line number="9" hits="0"/></lines>
</class></classes></package></packages></coverage>
"#;

fn pair(executed: &str, idle: &str) -> (String, String) {
    (executed.into(), idle.into())
}

/// One run of `fw radio`, as each tool reports it.
fn reported() -> (Project, [&'static str; 8]) {
    let project = Project::built(CLANG);
    project.shell(
        "out/fw radio && mkdir r && llvm-profdata merge default.profraw -o merged \
         && llvm-cov export out/fw -instr-profile merged >r/llvm.json \
         && llvm-cov export out/fw -instr-profile merged -format lcov >r/llvm.info",
    );
    project.build(GCC);
    project.shell(
        "out/fw radio && lcov -q -c -d out -o r/lcov.info && gcovr --json r/gcovr.json \
         && gcov -jt out/*.gcda >r/gcov.json && mkdir r/gz && cd r/gz && gcov -j ../../out/*.gcda \
         && cat *.gz >../joined.gz",
    );
    let texts = ["r/llvm.json", "r/llvm.info", "r/lcov.info", "r/gcovr.json", "r/gcov.json"];
    (project, [texts[0], texts[1], texts[2], texts[3], texts[4], "r/joined.gz", "r/gz", "out"])
}

#[test]
fn every_tool_tells_the_same_however_its_file_is_saved() {
    let (project, paths) = reported();
    for path in paths.into_iter().chain(["r"]) {
        assert_eq!(project.report(path), after_radio(), "{path}");
    }
    for path in &paths[..5] {
        let text = String::from_utf8(project.read(path)).unwrap();
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let wide = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let moved = text.replace(project.root.to_str().unwrap(), "/agent/job@2");
        for variant in [windows.into_bytes(), wide, moved.into_bytes()] {
            project.write("saved", variant);
            assert_eq!(project.report("saved"), after_radio(), "{path}");
        }
    }
}

#[test]
fn a_cut_file_makes_nothing_idle_and_a_damaged_one_causes_no_panic() {
    let (project, paths) = reported();
    project.write("c.xml", COBERTURA.replace("ROOT", "."));
    project.shell("cp out/radio.gcda radio.gcda");
    let mut random = fastrand::Rng::with_seed(5);
    for path in paths[..6].iter().chain(&["c.xml", "radio.gcda"]) {
        let (whole, idle) = (project.read(path), project.report(path).1);
        for _ in 0..60 {
            project.write(path, &whole[..random.usize(..whole.len())]);
            if project.reports(&[path]).is_ok() {
                // Whole records are left, so only another record's copy can be missing.
                let is_harmless = |name| idle.contains(name) || name == "src/shared.h:twice";
                assert!(project.report(path).1.split(' ').all(is_harmless), "{path}");
            }
            let mut damaged = whole.clone();
            for _ in 0..random.usize(1..4) {
                damaged[random.usize(..whole.len())] = *random.choice(b"\0\xff\n,:9-<\"").unwrap();
            }
            project.write(path, damaged);
            let _ = project.reports(&[path]);
        }
    }
    let (notes, whole) = (project.read("out/radio.gcno"), project.report("out/radio.gcda"));
    for _ in 0..60 {
        project.write("out/radio.gcno", &notes[..random.usize(..notes.len())]);
        if project.reports(&["out/radio.gcda"]).is_ok() {
            let idle = project.report("out/radio.gcda").1;
            assert!(idle.split_whitespace().all(|name| whole.1.contains(name)), "{idle}");
        }
    }
    project.write("out/radio.gcno", notes);
    let counts = project.read("out/radio.gcda");
    for length in (0..counts.len() - 4).step_by(4) {
        project.write("radio.gcda", &counts[..length]);
        assert_fails(project.reports(&["radio.gcda"]), "cut off");
    }
}

#[test]
fn inlined_calls_and_calls_older_than_a_reset_count() {
    let project = Project::new();
    project.write(
        "a.c",
        r#"#include "a.h"
void __gcov_reset(void);
volatile int sink;
__attribute__((noinline)) void task(void) {
    __gcov_reset();
    sink = 1;
}
int main(void) {
    task();
    poke();
}
"#,
    );
    let inline = "inline __attribute__((always_inline)) void poke(void) {\n    sink = 2;\n}\n";
    project.write("a.h", format!("extern volatile int sink;\n{inline}"));
    project.write("b.c", "#include \"a.h\"\nextern void poke(void);\nvoid never(void) {}\n");
    for level in ["-O0", "-O2"] {
        project.shell(&format!("rm -rf o && mkdir o && {GCC} {level} a.c b.c -o o/a && o/a"));
        assert_eq!(project.report("o"), pair("a.c:main a.c:task a.h:poke", "b.c:never"), "{level}");
    }
}

#[test]
fn cpp_names_stay_mangled_and_lose_their_file() {
    let mut project = Project::new();
    project.write(
        "a.cc",
        "static int f(int n) { return n; }\nstatic int f(char) { return 1; }\n\
         int main(int n, char **) { return n > 1 ? f('a') : f(0); }\n",
    );
    project.programs = vec!["a.out".into()];
    let clang = CLANG.replace("clang", "clang++");
    for (compiler, path) in [("g++ --coverage", "a.gcda"), (&clang, "default.profraw")] {
        project.shell(&format!("{compiler} -c a.cc && {compiler} a.o && ./a.out"));
        assert_eq!(project.report(path), pair("a.cc:_ZL1fi a.cc:main", "a.cc:_ZL1fc"));
    }
}

#[test]
fn lcov_entries_of_one_name_add_up() {
    let project = Project::new();
    let record = |test, body: &str| {
        format!("TN:{test}\nSF:src/radio.c\n{}\nend_of_record\n", body.replace('|', "\n"))
    };
    let first = record("a", "FN:1,f|FN:5,g|FN:9,uncounted|FNDA:0,f|FNDA:0,g|DA:6,-1,sum");
    project.write(
        "1.info",
        first + &record("b", "FN:1,3,f|FN:11,13,m<1, 2>|FNDA:0,f|DA:14,1|DA:13,1"),
    );
    project
        .write("2.info", record("a", "FNL:0,1,3|FNA:0,1.8e19,f|FNA:0,0,alias|FNL:1,20|FNA:1,0,h"));
    let reports = project.reports(&["1.info", "2.info"]).unwrap();
    let entry = |(name, execution): &(Option<String>, _)| {
        let (executed, idle) = names(&reports.functions, execution);
        format!("{}: {executed} / {idle}", name.as_ref().unwrap()).replace("src/radio.c:", "")
    };
    let entries = Vec::from_iter(reports.tests.iter().map(entry));
    assert_eq!(entries, ["a: f g / alias h", "b: m<1, 2> / f"]);
}

#[test]
fn cobertura_needs_methods() {
    let project = Project::new();
    project.write("c.xml", COBERTURA.replace("ROOT", project.root.to_str().unwrap()));
    let idle = "src/radio.c:power src/radio.c:send(Frame<1> &)";
    assert_eq!(project.report("c.xml"), pair("src/radio.c:send(int)", idle));

    let (head, rest) = COBERTURA.split_once("<methods>").unwrap();
    project.write("c.xml", head.to_owned() + rest.split_once("</methods>").unwrap().1);
    assert_fails(project.reports(&["c.xml"]), "no functions");
}

#[test]
fn other_files_are_refused_by_name_and_passed_over_in_folders() {
    let project = Project::new();
    project.write("r/output.xml", "<robot/>");
    project.write("r/other.json", "{\"files\": 1}");
    project.write("r/compile_commands.json", "[]");
    project.write("r/log.txt", "hello");
    for path in ["r/output.xml", "r/other.json", "r/log.txt"] {
        assert_fails(project.reports(&[path]), "this is not lcov");
    }
    assert_fails(project.reports(&["r"]), "found no coverage");
    assert_fails(project.reports(&["missing"]), "missing");
    project.write("r/a.info", "SF:src/main.c\nFNDA:1,main\nend_of_record\n");
    assert_eq!(project.report("r"), pair("src/main.c:main", ""));
    project.write("r/b.info", "");
    assert_fails(project.reports(&["r"]), "b.info");
}

#[test]
fn a_path_names_a_file_of_the_repository_only_beyond_doubt() {
    let mut project = Project::new();
    project.path_map.insert("C:\\Build".into(), "src".into());
    project.write("deep/er/file", "");
    project.shell("ln -s deep/er link && echo >deep/x.c && echo >x.c && echo >main.c");
    project.write("../sdk/src/radio.c", "other content");
    let sdk = format!("{}/sdk/src/radio.c", project.root.parent().unwrap().display());
    let place = |report: &str, files: &[&str]| {
        let record = |file| format!("SF:{file}\nFNDA:1,on\nFNDA:0,off\nend_of_record\n");
        project.write(report, String::from_iter(files.iter().map(record)));
        project.report(report)
    };
    for (written, name) in [
        ("c:\\build\\radio.c", "src/radio.c"),
        ("link/../x.c", "deep/x.c"),
        ("gone/../src/radio.c", "src/radio.c"),
        ("D:\\agent\\src\\radio.c", "src/radio.c"),
        ("/usr/include/none.h", "/usr/include/none.h"),
    ] {
        assert_eq!(place("a.info", &[written]), (format!("{name}:on"), format!("{name}:off")));
    }
    assert_eq!(place("src/a.info", &["radio.c"]).1, "src/radio.c:off");
    let both = place("a.info", &["/old/src/main.c", "/old/src/radio.c"]);
    assert_eq!(both.1, "src/main.c:off src/radio.c:off");

    // What ran counts for every file that is possible, and what did not for none.
    for (report, written, possible) in [
        ("a.info", "/old/src/main.c", "main.c:on src/main.c:on"),
        ("src/a.info", "main.c", "main.c:on src/main.c:on"),
        ("a.info", &sdk, "src/radio.c:on"),
        ("a.info", "generated/x.c", "x.c:on"),
    ] {
        let (executed, idle) = place(report, &[written]);
        assert!(executed.ends_with(possible), "{executed}");
        assert!(!project.root.join(idle.trim_end_matches(":off")).is_file() || written == sdk);
        assert_eq!(idle.matches(":off").count(), 1);
        assert_ne!(idle, "src/radio.c:off");
    }
}

#[test]
fn a_report_cannot_multiply_the_files_to_look_for() {
    let project = Project::new();
    project.write("c.xml", format!("<coverage>{}</coverage>", "<source>s</source>".repeat(300)));
    assert_fails(project.reports(&["c.xml"]), "more than 256 <source>");
    let path = "/a".repeat(200_000);
    project.write("a.info", format!("SF:{path}\nFNDA:1,f\nend_of_record\n"));
    assert!(project.reports(&["a.info"]).unwrap().functions[0].file == path);
}
