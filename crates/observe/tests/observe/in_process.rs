//! What Robot's own process uses.

use serde_json::json;

use crate::support::{Project, Uses, for_each_robot, pythons};

const LOOK_UPS: &str = r"
*** Settings ***
Library    OperatingSystem
Library    ../../../common/far.py
Library    installed
Resource    words.resource
Variables    values.py
*** Variables ***
${URL}    ${HOST}:%{PORT=80}
${HOST}    board
${UNREAD}    %{OTHER=x}
*** Test Cases ***
Names
    Send hello
    Run Keyword And Ignore Error    No Such Keyword
    Log Many    ${URL}    ${MODE}    ${PRODUCT}    ${INHERITED}    ${TEST TAGS}
    Get Variable Value    ${MISSING}
    Should Be True    $FROM_FILE
Files
    Get File    data/link.txt
    File Should Not Exist    data/absent.txt
    List Directory    data
    Log    load data/named.bin now
    Evaluate    sqlite3.connect('data/base.db').close()    modules=sqlite3
Environment
    Get Environment Variable    REGION    north
    Scan
    Evaluate    subprocess.run('true', env=dict(os.environ))    modules=os,subprocess
    Log Environment Variables
Copy
    Get Environment Variables
Everything
    Get Variables
";

#[test]
fn each_test_counts_with_what_it_looked_up() {
    let scan =
        "import os\ndef scan():\n    return [os.environ[n] for n in os.environ if 'LAB' in n]";
    let words = "*** Keywords ***\nSend ${text}\n    Log    ${text}\nUnused\n    Fail";
    let files = [
        ("tests/a.robot", LOOK_UPS),
        ("tests/words.resource", words),
        ("tests/values.py", "FROM_FILE = 1"),
        ("../../common/far.py", scan),
        ("../../site-packages/installed.py", "import os\ndef f(): pass\nos.getenv('THEIRS')"),
        ("data/real.txt", "x"),
        ("data/named.bin", "x"),
        ("data/base.db", ""),
    ];
    for_each_robot(&files, |mut project| {
        std::os::unix::fs::symlink("real.txt", project.root.join("data/link.txt")).unwrap();
        project.set("PYTHONPATH", "../../site-packages");
        project.set("ROBOT_OPTIONS", "-v INHERITED:1 --loglevel INFO");
        project.set("LAB_1", "x");
        project.set("UNRELATED", "x");
        let plan = json!({ "declared": ["PRODUCT"], "selected_at": 1 }).to_string();
        let tests = project.robot(&plan, "-v MODE:mock -v PRODUCT:p tests").tests;
        tests["Names"]
            .has("keyword Send ${text}, keyword Log, keyword No Such Keyword, variable URL")
            .has("variable HOST, env PORT = -, given MODE, variable MISSING, variable TEST TAGS")
            .has("variable FROM_FILE, import tests/a.robot, import tests/words.resource")
            .has("file tests/values.py, file ../../common/far.py, package installed.py")
            .has("env ROBOT_OPTIONS, reported python, reported options")
            .lacks("keyword Unused, keyword Send hello, variable UNREAD, env OTHER, env THEIRS")
            .lacks("given PRODUCT, given INHERITED, variable *, file data/real.txt")
            .lacks("file tests/words.resource, file tests/a.robot, folder tests, env UNRELATED");
        tests["Files"]
            .has("file data/link.txt, file data/real.txt, file data/absent.txt = -, folder data")
            .has("perhaps data/named.bin, file data/base.db")
            .lacks("variable URL, given MODE, env PORT, variable TEST_TAGS");
        assert!(tests["Files"].value("file data/real.txt").starts_with('!'));
        tests["Environment"].has("env REGION = -, env LAB_1").lacks("env UNRELATED");
        tests["Copy"].has("env UNRELATED");
        tests["Everything"].has("variable *, given MODE, env OTHER");
    });
}

const CACHED: &[(&str, &str)] = &[
    ("tests/a.robot", "*** Settings ***\nLibrary    lib.py\n*** Test Cases ***\nFirst\n    Load"),
    ("tests/b.robot", "*** Settings ***\nLibrary    lib.py\n*** Test Cases ***\nSecond\n    Load"),
    ("tests/c.robot", "*** Test Cases ***\nApart\n    No Operation"),
    ("tests/__init__.robot", "*** Settings ***\nSuite Teardown    Log    %{LAST=x}"),
    ("tests/helper.py", "TABLE = open('table.csv').read()"),
    ("tests/dynamic.py", ""),
    (
        "tests/lib.py",
        "
import functools, importlib, os, pickle, threading, helper
from robot.libraries.BuiltIn import BuiltIn
importlib.import_module('dynamic')
try:
    import override
except ImportError:
    pass
@functools.lru_cache(None)
def _once():
    thread = threading.Thread(target=lambda: open('lazy.csv').close())
    thread.start()
    thread.join()
    assert os.stat in os.supports_dir_fd and pickle.loads(pickle.dumps(os.stat))('.')
    return os.environ.copy().get('SPEED'), BuiltIn().get_variable_value('${BAUD}')
def load():
    _once()
",
    ),
    ("table.csv", ""),
    ("lazy.csv", ""),
];

const OF_LIBRARY: &str = "file tests/lib.py, file tests/helper.py, file tests/dynamic.py,
    file tests/override.py, file table.csv, file lazy.csv, env SPEED, variable BAUD";

#[test]
fn caches_hide_nothing_from_later_suites() {
    for_each_robot(CACHED, |project| {
        let tests = project.robot("{}", "tests").tests;
        tests["Second"].has(OF_LIBRARY).has("import tests/__init__.robot, env LAST");
        tests["Apart"].lacks(OF_LIBRARY).lacks("variable TEST TAGS").has("env LAST");
    });
}

#[test]
fn pabot_keeps_the_entries_of_all_its_processes() {
    let project = Project::new(pythons().remove(0), CACHED);
    let robot = project.python.with_file_name("robot");
    let pabot = ["-m", "pabot.pabot", "--no-pabotlib", "--processes", "1", "--command"];
    let pabot = [&pabot[..], &[robot.to_str().unwrap(), "--end-command"]].concat();
    let tests = project.run(&pabot, "{}", "tests").tests;
    tests["First"].has(OF_LIBRARY).has("env LAST");
    tests["Second"].has(OF_LIBRARY).has("env LAST");
    tests["Apart"].lacks(OF_LIBRARY).has("env LAST");
    let alone = project.robot("{}", "tests").tests;
    assert_eq!(tests["Apart"].value("reported options"), alone["Apart"].value("reported options"));
}

#[test]
fn extensions_count_for_every_test_and_old_facts_are_reported_again() {
    let modifier = "from robot.api import SuiteVisitor\nopen('order.txt').close()
class shuffle(SuiteVisitor): pass";
    let listener = "ROBOT_LISTENER_API_VERSION = 3\ndef start_test(a, b): pass";
    let extensions = [("shuffle.py", modifier), ("order.txt", ""), ("hear.py", listener)];
    for_each_robot(&[CACHED, &extensions].concat(), |mut project| {
        let before = project.robot("{}", "tests").tests;
        project.set("SPEED", "9600");
        let after =
            project.robot("{}", "--prerunmodifier shuffle.py --listener hear.py -s c tests");
        let (before, uses) = (&before["Apart"], &after.tests["Apart"]);
        uses.has("given --prerunmodifier shuffle.py, file shuffle.py, perhaps order.txt")
            .has("file hear.py, variable TEST TAGS, variable KEYWORD TAGS");
        assert_ne!(before.value("reported options"), uses.value("reported options"));
        let report = after.entries.last().unwrap()["report"].as_array().unwrap().clone();
        Uses::of(report).has("env SPEED").lacks("env SPEED = -, file table.csv");
    });
}

#[test]
fn a_listener_that_cannot_work_leaves_no_trace() {
    for_each_robot(CACHED, |mut project| {
        project.set("TESTSIEVE_DEBUG_LISTENER", "");
        for plan in ["not JSON", r#"{"steps": "/no/such/steps.jsonl"}"#] {
            assert!(project.robot(plan, "tests").entries.is_empty());
        }
    });
}
