//! Edits one definition of a random project, and has Robot run both. A test that then does anything
//! else must have been selected.

use std::collections::BTreeMap;

use fastrand::Rng;
use testsieve_test_support::{Project, Ran, robot_folders};

use super::scene::{BY_TEST, Scene, Way};

const PROJECTS: u64 = 6;
const MUTANTS: usize = 12;
const NAMES: usize = 8;
/// Three resources, an init file and two suites.
const FILES: [&str; 6] =
    ["r0.resource", "r1.resource", "r2.resource", "__init__.robot", "a.robot", "b.robot"];
const FIRST_SUITE: usize = 4;

/// Prints, for each folder and test, its status and each message that it or a suite setup logged.
const TRACE: &str = r#"
import io, json, os, robot
class Tracer:
    ROBOT_LISTENER_API_VERSION = 2
    def __init__(self): self.levels, self.tests = [[]], {}
    def start_suite(self, name, attributes): self.levels.append([])
    def end_suite(self, name, attributes): self.levels.pop()
    start_test = start_suite
    def end_test(self, name, attributes):
        self.tests[attributes['longname'].lower()] = repr([attributes['status'], self.levels])
        self.levels.pop()
    def log_message(self, message):
        if message['message'].startswith('mark'): self.levels[-1].append(message['message'])
traces = {}
for folder in os.listdir('.'):
    tracer, quiet = Tracer(), io.StringIO()
    robot.run(folder + '/tests', listener=tracer, output=None, log=None, report=None, stdout=quiet, stderr=quiet)
    traces[folder] = tracer.tests
print(json.dumps(traces))
"#;

const LIBRARY: &str = "\
from robot.libraries.BuiltIn import BuiltIn
def through_python():
    BuiltIn().run_keyword('Step 7')
    BuiltIn().log('mark %s' % BuiltIn().get_variable_value('${VALUE_7}'))
def load(path):
    BuiltIn().import_resource(path)
def load_again(path):
    load(path)
";

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Settings,
    Variables,
    Tests,
    Keywords,
}

#[derive(Clone, Debug)]
struct Entry {
    file: usize,
    section: usize,
    text: String,
}

fn entry(file: usize, section: Section, text: String) -> Entry {
    Entry { file, section: section as usize, text }
}

/// Calls only keywords from `first` on, so that nothing recurses.
fn step(rng: &mut Rng, first: usize) -> String {
    let (value, owner, mark) = (rng.usize(..NAMES), rng.usize(..3), rng.u16(..));
    let callee = rng.usize(first.min(NAMES - 1)..NAMES);
    match rng.usize(if first < NAMES { 0 } else { 14 }..21) {
        0 | 1 => format!("step_{callee}"),
        2 => format!("Given Step {callee}"),
        3 => format!("Run Keyword And Ignore Error    r{owner}.Step {callee}"),
        4 => format!("Embeds {mark} In {callee}"),
        5 => format!("Run Keyword If    False    Fail    ELSE    Step {callee}"),
        6 => format!("Run Keywords    No Operation    AND    Step {callee}"),
        7 => format!("Wait Until Keyword Succeeds    1x    0s    And Embeds it In {callee}"),
        8 => format!("Run Keyword    St${{EMPTY}}${{{{'ep'}}}} {callee}"),
        9 => format!("${{name}} =    Catenate    Step    {callee}\n    Run Keyword    ${{name}}"),
        10 => "Through Python".into(),
        11 => format!("Repeat Keyword    1    Step {callee}"),
        12 => format!(
            "Evaluate    robot.libraries.BuiltIn.BuiltIn().run_keyword('Step {callee}')    robot"
        ),
        13 => format!(
            "${{name}} =    Catenate    Step    {callee}\n    Run Keyword If    True    Run Keywords    \
             No Operation    ${{name}}    ELSE    Run Keywords    Fail    AND    Fail"
        ),
        17 => format!("Log    mark ${{value {value}}}"),
        18 => format!("Log    mark ${{VALUE_{value}.upper()}}"),
        14 => format!("Log    mark ${{{{$VALUE_{value}}}}}"),
        15 => format!("Log    mark ${{VALUE_${{{value}}}}}"),
        16 => format!("${{v}} =    Get Variable Value    $VALUE_{value}\n    Log    mark ${{v}}"),
        _ => format!("Log    mark {mark}"),
    }
}

fn keyword(rng: &mut Rng, file: usize, number: usize, embeds: bool) -> Entry {
    let name = if embeds { format!("Embeds ${{x}} In {number}") } else { format!("Step {number}") };
    let tags = ["", "", "", "    [Tags]    robot:private\n"][rng.usize(..4)];
    let text =
        format!("{name}\n{tags}    Log    mark {}\n    {}", rng.u16(..), step(rng, number + 1));
    entry(file, Section::Keywords, text)
}

fn variable(rng: &mut Rng, file: usize, number: usize) -> Entry {
    let other = rng.usize(number..NAMES * 2);
    let tail =
        if other > number && other < NAMES { format!("${{VALUE_{other}}}") } else { String::new() };
    entry(file, Section::Variables, format!("${{VALUE_{number}}}    v{}{tail}", rng.u16(..)))
}

fn test(rng: &mut Rng, file: usize) -> Entry {
    let (callee, value, mark) = (rng.usize(..NAMES), rng.usize(..NAMES), rng.u16(..));
    let body = match rng.usize(..17) {
        0 => format!("[Template]    Embeds ${{it}} In {callee}\n    row"),
        1 => format!("[Teardown]    Step {callee}\n    No Operation"),
        2 => format!("Set Suite Variable    ${{VALUE_{value}}}    set{mark}"),
        3 => format!("Set Global Variable    ${{VALUE_{value}}}    set{mark}"),
        4 => format!("Set Library Search Order    r{}", callee % 3),
        5 => "Import Resource    ${CURDIR}/r2.resource".into(),
        6 => format!("Load Again    ${{CURDIR}}/r2.resource\n    r2.Step {callee}"),
        7 => format!(
            "Set {} Variable    ${{VALUE_{value}}}    set{mark}${{VALUE_{value}}}\n    \
             Log    mark ${{VALUE_{value}}}",
            ["Suite", "Global"][callee % 2]
        ),
        8 => format!("Run Keyword    Set ${{{{'Suite'}}}} Variable    $VALUE_{value}    set{mark}"),
        _ => step(rng, 0),
    };
    entry(file, Section::Tests, format!("Case {}\n    {body}", rng.u32(..)))
}

fn project(rng: &mut Rng) -> Vec<Entry> {
    let setting = |file, text: &str| entry(file, Section::Settings, text.into());
    let mut entries = vec![setting(0, "Library    lib.py"), setting(0, "Resource    r1.resource")];
    for file in 3..FILES.len() {
        entries.push(setting(file, "Resource    r0.resource"));
        let fixture = ["Suite Setup", "Test Setup"][rng.usize(..2)];
        let fixture =
            format!("{fixture}    Run Keyword And Ignore Error    Step {}", rng.usize(5..NAMES));
        entries.extend(rng.bool().then(|| setting(file, &fixture)));
    }
    for number in 0..NAMES {
        let [a, b, c] = [(); 3].map(|()| rng.usize(..2));
        entries.extend([
            keyword(rng, a, number, false),
            keyword(rng, b, number, true),
            variable(rng, c, number),
        ]);
        entries.push(addition(rng));
    }
    for file in FIRST_SUITE..FILES.len() {
        entries.extend((0..6).map(|_| test(rng, file)));
    }
    entries
}

fn addition(rng: &mut Rng) -> Entry {
    let (file, number) = (rng.usize(..FILES.len()), rng.usize(..NAMES));
    match rng.usize(..3) {
        0 => variable(rng, file, number),
        kind => keyword(rng, file, number, kind == 1),
    }
}

fn mutant(rng: &mut Rng, original: &[Entry]) -> Vec<Entry> {
    let mut entries = original.to_vec();
    let at = rng.usize(..entries.len());
    match rng.usize(..12) {
        0 | 1 => entries.insert(at, addition(rng)),
        2 => drop(entries.remove(at)),
        3 => entries[at..].rotate_left(1),
        4 => {
            let file = rng.usize(if rng.clone().bool() { FIRST_SUITE } else { 0 }..FILES.len());
            entries.insert(at, test(rng, if file == 3 { 1 } else { file }));
        }
        _ => {
            let edits =
                [("Log    mark", "Log    marked"), ("}    v", "}    w"), ("    set", "    reset")];
            let text = &mut entries[at].text;
            *text = edits.iter().fold(text.clone(), |text, (old, new)| text.replacen(old, new, 1));
        }
    }
    entries
}

fn write(entries: &[Entry], project: &Project, folder: &str) {
    project.write(&format!("{folder}/tests/lib.py"), LIBRARY);
    for (file, name) in FILES.iter().enumerate() {
        let mut text = String::new();
        for (section, title) in
            ["Settings", "Variables", "Test Cases", "Keywords"].iter().enumerate()
        {
            for entry in
                entries.iter().filter(|entry| (entry.file, entry.section) == (file, section))
            {
                text += &format!("*** {title} ***\n{}\n", entry.text);
            }
        }
        project.write(&format!("{folder}/tests/{name}"), text);
    }
}

#[test]
fn a_test_that_does_anything_else_is_selected() {
    let count =
        std::env::var("TESTSIEVE_TEST_PROJECTS").map_or(PROJECTS, |count| count.parse().unwrap());
    let (mut differing, mut skipped) = (0, 0);
    for seed in 0..count {
        let rng = &mut Rng::with_seed(seed);
        let mut versions = vec![project(rng)];
        versions.extend((0..MUTANTS).map(|_| mutant(rng, &versions[0])).collect::<Vec<_>>());
        let robots = robot_folders();
        let scene = Scene::new(Way::ArgumentFile, BY_TEST, Vec::new())
            .with_programs(&robots[seed as usize % robots.len()]);
        write(&versions[0], &scene.project, ".");
        scene.build();
        // Some random tests fail from the start, and so stay selected.
        scene.project.sh("testsieve select -p p --format robot > ../selection.args
            robot --nostatusrc -d ../results -l NONE -r NONE -A ../selection.args
            testsieve record -p p ../results/output.xml");

        let mut selections = Vec::new();
        for (number, entries) in versions.iter().enumerate() {
            write(entries, &scene.project, &format!("../versions/{number}"));
            write(entries, &scene.project, ".");
            scene.project.commit("Edit");
            selections.push(scene.selected());
        }
        let mut python = scene.project.at("../versions").command("python");
        let traces: BTreeMap<usize, BTreeMap<String, String>> =
            serde_json::from_str(&Ran::of(python.args(["-c", TRACE])).ok().stdout).unwrap();
        for (&number, own) in traces.iter().skip(1) {
            for (test, trace) in own {
                let Some(before) = traces[&0].get(test) else { continue };
                let is_skipped = !selections[number].contains(test);
                assert!(
                    !is_skipped || before == trace,
                    "seed {seed}, mutant {number}, {test}: {before} became {trace}\n{:#?}",
                    [&versions[0], &versions[number]]
                );
                differing += u64::from(before != trace);
                skipped += u64::from(is_skipped);
            }
        }
    }
    println!("{differing} tests did something else, and {skipped} were skipped");
    assert!(differing > count * 5 && skipped > count * 20, "{differing} and {skipped}");
}
