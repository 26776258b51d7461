//! A project that builds without a compiler, and what must hold of it whatever goes wrong.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use testsieve_test_support::{Project, Ran, names};

pub const BOTH: [&str; 2] = ["one", "two"];
pub const NONE: [&str; 0] = [];

/// `image` has an artifact. `plain` has none, so its command counts, and `flags.txt`, which only
/// watching shows.
const CONFIG: &str = "\
[hook]
block = 'unclaimed'
[products.image]
build = 'sh build.sh image'
artifacts = ['out/image/fw']
[products.plain]
build = 'sh build.sh plain'
";
const BUILD: &str = r#"mkdir -p out/$1
for source in src/*.c; do
    object=out/$1/$(basename $source .c).o
    if [ ! $object -nt $source ] || [ -n "$2" ]; then
        { cat $source flags.txt; echo "$2"; } > $object
        echo "$object: $source" > ${object%.o}.d
    fi
done
cat out/$1/*.o > out/$1/fw
"#;
const SUITE: &str = "\
*** Settings ***
Library    OperatingSystem
*** Test Cases ***
Works
    File Should Not Exist    /proc/self/root%{HOME}/fail-NAME
";

/// With both products built, and the hooks installed.
pub fn built() -> Project {
    let project = Project::with_files(&[
        ("testsieve.toml", CONFIG),
        (".gitignore", "/out\n"),
        ("build.sh", BUILD),
        ("flags.txt", "-O1\n"),
        ("src/main.c", "int main;\n"),
        ("src/radio.c", "int radio;\n"),
        ("tests/one.robot", &SUITE.replace("NAME", "one")),
        ("tests/two.robot", &SUITE.replace("NAME", "two")),
    ]);
    project.sh("testsieve hook install; testsieve build -p image; testsieve build -p plain");
    project
}

/// Selects everything, and writes the output that Robot would, with this status for the set `one`.
pub fn output(project: &Project, product: &str, status: &str) -> String {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    let selection = project.select(product, &["--all"]);
    let suite = |name: &str, status: &str| {
        format!(
            r#"<suite name="{name}" source="/agent/tests/{}.robot"><test name="Works">
<kw name="Check"><status status="{status}"/></kw><status status="{status}" elapsed="1"/></test></suite>"#,
            name.to_lowercase()
        )
    };
    let file = project.outside(&format!("output-{}.xml", COUNT.fetch_add(1, Ordering::Relaxed)));
    let xml = format!(
        r#"<robot generator="Robot {} (Python 3)"><suite name="Tests" source="/agent/tests">{}{}
<meta name="testsieve-selection">{}</meta></suite></robot>"#,
        robot_version(project),
        suite("One", status),
        suite("Two", "PASS"),
        selection["id"].as_str().unwrap(),
    );
    project.write(&file, xml);
    file
}

fn robot_version(project: &Project) -> &'static str {
    static VERSION: std::sync::OnceLock<String> = std::sync::OnceLock::new();
    let ask = || project.try_sh("robot --version").stdout.split(' ').nth(2).unwrap().to_owned();
    VERSION.get_or_init(ask)
}

#[track_caller]
pub fn record(project: &Project, product: &str, status: &str) -> Ran {
    project.testsieve(&["record", "-p", product, &output(project, product, status)]).ok()
}

/// As often as earlier failures ask for, which it returns.
#[track_caller]
pub fn pass(project: &Project, product: &str) -> usize {
    let is_enough = |_: &usize| {
        record(project, product, "PASS");
        project.owed_sets(product).is_empty()
    };
    (1..=3).find(is_enough).expect("three passes are always enough")
}

/// `run` runs a script under the fault.
#[track_caller]
pub fn assert_nothing_is_skipped(product: &str, run: impl Fn(&str) -> Ran) {
    let select = |format| run(&format!("testsieve select -p {product} --format {format}")).ok();
    let json = select("json");
    assert_eq!(names(&json.json()["run"], "set"), BOTH, "{json:?}");
    assert!(json.stderr.contains(json.json()["fallback"].as_str().unwrap()), "{json:?}");
    assert_eq!(select("sets").stdout, "one\ntwo\n");
    select("text").says("run 2 of 2");
    select("robot").says("--metadata testsieve-selection:");
    run(&format!("testsieve verify -p {product}")).exits(1).says("NOT verified");
}

#[track_caller]
pub fn assert_builds_end_as_their_commands(product: &str, run: impl Fn(&str) -> Ran) {
    for code in [7, 0] {
        let build = format!(
            "testsieve build -p {product} -o ../dep.xml -- sh -c 'echo built; exit {code}'"
        );
        assert_eq!(run(&build).exits(code).stdout, "built\n");
    }
}

/// Starts testsieve, and does not wait for it.
pub fn start(project: &Project, arguments: &[&str]) -> Child {
    let mut command = project.command(testsieve_test_support::binary());
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().unwrap()
}

pub fn kill(mut process: Child) {
    process.kill().unwrap();
    process.wait().unwrap();
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "it did not happen");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The one file that a shell pattern matches.
#[track_caller]
pub fn file(project: &Project, pattern: &str) -> std::path::PathBuf {
    let found = project.sh(&format!("ls {pattern}")).stdout;
    assert_eq!(found.lines().count(), 1, "{found}");
    project.root.join(found.trim())
}
