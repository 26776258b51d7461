//! What must not be in a use: secrets, and whatever differs in each run.

use std::process::Command;

use crate::support::{Project, for_each_robot, pythons};

const SECRETS: &str = r#"
*** Test Cases ***
Logs In
    Set Log Level    NONE
    ${text} =    Evaluate    open('password.txt').read()
    Log in with ${PASSWORD}
    Log    ${{ "%{API_KEY}" + "${text}" }}
    Log    ${text.count('${PASSWORD}')}
    Evaluate    os.system('test -n $API_KEY${PASSWORD}')    modules=os
*** Keywords ***
Log in with ${word}
    No Operation
"#;

#[test]
fn no_secret_can_be_read_or_guessed() {
    for_each_robot(&[("tests/a.robot", SECRETS), ("password.txt", "hunter3")], |mut project| {
        project.set("API_KEY", "hunter1");
        let observed = project.robot("{}", "-v PASSWORD:hunter2 tests");
        observed.tests["Logs In"].has("env API_KEY, given PASSWORD, file password.txt");
        assert!(!serde_json::to_string(&observed.entries).unwrap().contains("hunter"));
        let guess = "import hashlib
for text in b'hunter1 API_KEY=hunter1 hunter2 PASSWORD:hunter2 hunter3'.split():
    print(hashlib.sha256(text).hexdigest()[:16])";
        let guesses = Command::new(&project.python).args(["-c", guess]).output().unwrap().stdout;
        let guesses = String::from_utf8(guesses).unwrap();
        assert_eq!(guesses.lines().filter(|guess| !observed.xml.contains(guess)).count(), 5);
    });
}

const RIG: &str = r#"
import os, pty, shutil, subprocess, tempfile, time
def work(output):
    board, port = pty.openpty()
    with open(os.ttyname(port), "wb", 0) as serial:
        serial.write(b"hello")
    noise = f"{time.time()} {os.environ['BUILD_NUMBER']} {os.environ['WORKSPACE']}"
    for path in "serial.log", os.path.join(output, "dump.bin"), "stamp.txt":
        with open(path, "a") as stream:
            stream.write(noise)
        open(path).close()
    for parent in None, ".":
        with tempfile.NamedTemporaryFile("w+", dir=parent) as file:
            subprocess.run(["cp", "stamp.txt", file.name], check=True)
            open(file.name).close()
        with tempfile.TemporaryDirectory(dir=parent) as folder:
            subprocess.run(f"mkdir {folder}/in; date +%N > {folder}/in/$$", shell=True, check=True)
            shutil.copytree(folder + "/in", folder + "/out")
    made = subprocess.check_output("mktemp", text=True).strip()
    open(made).close()
    os.remove(made)
"#;

#[test]
fn an_ordinary_rig_uses_the_same_in_another_workspace() {
    let suite = "*** Settings ***\nLibrary    rig.py
*** Test Cases ***\nWorks\n    Work    ${OUTPUT DIR}";
    for python in pythons() {
        let [first, second] = ["1", "2"].map(|number| {
            let files = [("tests/a.robot", suite), ("tests/rig.py", RIG)];
            let mut project = Project::new(python.clone(), &files);
            project.set("TESTSIEVE_KEY", "shared");
            project.set("BUILD_NUMBER", number);
            project.set("WORKSPACE", &project.root.display().to_string());
            project.set("ROBOT_OPTIONS", &format!("--metadata Build:{number} -v A:b"));
            project.robot("{}", "--pythonpath tests tests").tests.remove("Works").unwrap()
        });
        first.has("file tests/rig.py, tool cp, file stamp.txt = , file serial.log = ");
        assert_eq!(first.0.symmetric_difference(&second.0).collect::<Vec<_>>(), [&[""; 4]; 0]);
    }
}
