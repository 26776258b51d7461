//! What child processes use.

use crate::support::{Project, for_each_robot, pythons};

const STARTER: &str = r"
*** Settings ***
Library    Process
Library    OperatingSystem
*** Test Cases ***
Script
    Succeed    rig/flash.sh
Quiet
    No Operation
Build
    Succeed    make
Daemon
    Succeed    rig/daemon.sh %{DAEMON_MODE=x}
*** Keywords ***
Succeed
    [Arguments]    ${command}
    ${result} =    Run Process    ${command}    shell=True
    Should Be Equal    ${result.rc}    ${0}    ${result.stderr}
";

const CLIENT: &str = r"
*** Settings ***
Library    OperatingSystem
*** Test Cases ***
Client
    Create File    ask
    Wait Until Created    answer
";

const FLASH: &str = r#"#!/bin/sh
part=board
cat "rig/$part.txt" > out/image.bin
ls images
echo "$REGION $BUILD_NUMBER"
if [ -f rig/local.cfg ]; then exit 1; fi
../tools/outer.sh
"#;

const DAEMON: &str = r#"#!/bin/sh
name=served
setsid timeout 20 sh -c "until [ -e ask ]; do sleep 0.01; done; cp $name.txt answer" >/dev/null 2>&1 &
"#;

#[test]
fn children_count_with_what_they_read_and_name() {
    let files = [
        ("tests/a.robot", STARTER),
        ("tests/b.robot", CLIENT),
        ("rig/flash.sh", FLASH),
        ("rig/daemon.sh", DAEMON),
        ("rig/board.txt", "x"),
        ("out/.gitignore", "*"),
        ("images/a.bin", "x"),
        ("served.txt", "x"),
        ("../tools/outer.sh", "#!/bin/sh\ncat \"$(dirname \"$0\")/outer.txt\""),
        ("../tools/outer.txt", "x"),
        ("Makefile", "tool: host/tool.c\n\tcp $< $@\n"),
        ("host/tool.c", "x"),
    ];
    for_each_robot(&files, |project| {
        let observed = project.robot("{}", "tests");
        assert!(observed.entries.iter().all(|entry| entry.get("unwatched").is_none()));
        let of_script = "perhaps rig/flash.sh, perhaps rig/board.txt, folder images, env REGION,
            perhaps rig/local.cfg, perhaps ../tools/outer.sh, perhaps ../tools/outer.txt, tool ls";
        let tests = observed.tests;
        tests["Script"].has(of_script).lacks("env BUILD_NUMBER, perhaps served.txt, folder rig");
        tests["Quiet"].lacks(of_script);
        tests["Build"].has("tool make, perhaps Makefile, perhaps host/tool.c").lacks(of_script);
        tests["Client"]
            .has("perhaps served.txt, perhaps rig/daemon.sh, env DAEMON_MODE by tests/a.robot")
            .lacks("perhaps rig/board.txt");
        let warm = project.robot("{}", "-t Build tests").tests;
        warm["Build"].has("prerequisite host/tool.c");
    });
}

#[test]
fn lost_events_are_admitted() {
    let flood = "for _ in range(int(open('/proc/sys/fs/inotify/max_queued_events').read())):
    open('a').close(), open('b').close()";
    let suite = "*** Test Cases ***
Flood
    Evaluate    subprocess.run([sys.executable, 'flood.py'])    modules=subprocess,sys";
    let files = [("tests/a.robot", suite), ("flood.py", flood), ("a", ""), ("b", "")];
    let observed = Project::new(pythons().remove(0), &files).robot("{}", "tests");
    assert_eq!(observed.entries[0]["unwatched"], "the queue of file events overflowed");
}
