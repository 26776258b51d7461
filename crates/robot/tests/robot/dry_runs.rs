//! Telling a dry run from a real run that also leaves keywords NOT RUN.

use crate::support::{Checkout, for_each_robot, read};

const KEYWORDS: &str = "
*** Settings ***
Library  flow.py
*** Keywords ***
Outer
    Inner
Inner
    Log  x
Returns
    Run Keyword If  True  Return From Keyword
    Log  x
Delegates
    Run Keyword And Return  Inner
    Log  x
Breaks
    Exit For Loop
Guarded
    [Tags]  robot:no-dry-run
    Log  x
";

const SINCE_5: &str = "
Native return
    IF  True  RETURN
    Log  x
Only returns
    RETURN  1
";

/// The first major version that has the syntax, and a test's steps.
const CASES: [(u32, &str); 21] = [
    (3, "Outer"),
    (3, "Set Tags  a\nImport Library  String\nLog  x"),
    (3, "Returns"),
    (3, "Delegates"),
    (3, "Fail\nLog  x\n[Teardown]  Outer"),
    (3, "Pass Execution  done\nLog  x"),
    (3, "Pass From Library\nLog  x"),
    (3, "Run Keyword And Return Status  Outer"),
    (3, "Run Keyword  ${{'No Operation'}}"),
    (3, "FOR  ${x}  IN  @{EMPTY}\n    Log  x\nEND"),
    (3, "FOR  ${x}  IN  1  2\n    Breaks\n    Log  x\nEND"),
    (4, "IF  False\n    Log  x\nELSE\n    Log  y\nEND"),
    (4, "IF  no such name\n    Log  x\nEND\nLog  y"),
    (4, "Skip\nLog  x"),
    (5, "Native return\nSet Tags  a\nLog  x"),
    (5, "Only returns\nLog  x"),
    (5, "WHILE  False\n    Log  x\nEND\nLog  y"),
    (5, "FOR  ${x}  IN  1\n    IF  True  CONTINUE\n    Log  x\nEND\nLog  y"),
    (5, "TRY\n    Fail\n    Log  x\nEXCEPT\n    Log  y\nELSE\n    Log  z\nEND"),
    (7, "VAR  ${x}  1\nOuter"),
    (7, "Guarded"),
];

/// One output for each test, so that no test's evidence covers for another's.
const RUN_EACH: &str = "
import glob, robot
for path in glob.glob('*.robot'):
    for mode in 'real', 'dry':
        robot.run(path, dryrun=mode == 'dry', output=f'{path}.{mode}.xml', log=None, report=None, console='none')
";

#[test]
fn every_test_shows_whether_it_really_ran() {
    for_each_robot(|robot| {
        let cases = CASES.iter().filter(|(since, _)| robot.version.0 >= *since);
        let cases: Vec<&str> = cases.map(|(_, steps)| *steps).collect();
        let library = "from robot.libraries.BuiltIn import BuiltIn\n\
            def pass_from_library(): BuiltIn().pass_execution('done')\n";
        let mut checkout = Checkout::new(&[("flow.py", library)]);
        let newer = if robot.version.0 >= 5 { SINCE_5 } else { "" };
        for (index, steps) in cases.iter().enumerate() {
            let steps = steps.replace('\n', "\n    ");
            let text = format!("*** Test Cases ***\nT\n    {steps}{KEYWORDS}{newer}");
            checkout = checkout.with(&format!("{index}.robot"), text);
        }
        let folder = checkout.on_disk();
        robot.script(RUN_EACH, folder.path());
        let mut mistakes = Vec::new();
        for (index, steps) in cases.iter().enumerate() {
            for mode in ["real", "dry"] {
                let output = read(&folder.path().join(format!("{index}.robot.{mode}.xml")));
                if output.dry_run != (mode == "dry") {
                    mistakes.push((mode, steps));
                }
            }
        }
        assert_eq!(mistakes, []);
    });
}
