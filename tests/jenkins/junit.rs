//! `testsieve junit`, read back by xmllint.

use testsieve_test_support::{Project, Ran};

use crate::firmware;

/// Evaluates XPath on the report that these arguments give.
#[track_caller]
fn report(project: &Project, arguments: &[&str]) -> impl Fn(&str) -> String + use<> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, project.testsieve(&[&["junit"], arguments].concat()).ok().stdout)
        .unwrap();
    let project = project.clone();
    move |xpath| {
        let mut xmllint = project.command("xmllint");
        xmllint.arg("--xpath").arg(format!("string({xpath})")).arg(file.path());
        Ran::of(&mut xmllint).ok().stdout.trim_end().into()
    }
}

const TOTALS: &str = "concat(/*/@tests, ' ', /*/@failures, ' ', /*/@errors, ' ', /*/@skipped)";

fn save_selection(project: &Project) {
    project.write("out/selection.json", project.select("gateway", &["--split", "2"]).to_string());
}

#[test]
fn lists_results_skips_and_tests_without_a_result() {
    let project = firmware::repository();
    project.replace("tests/boot/checks.robot", "Answers", "Answers In 1.5 s");
    project.sh("testsieve build --product gateway -- make");
    project.test("gateway");
    project.append(
        "tests/power/checks.robot",
        "Fails\n    Fail    too hot\nFails\n    Skip    no meter\nOn ${PRODUCT}\n    No Operation\n",
    );
    project.append("tests/radio/checks.robot", "    No Operation\n");
    save_selection(&project);
    project.sh("testsieve select -p gateway --set power --format robot > out/args
        robot --name Renamed --nostatusrc -d out -A out/args");

    let find = report(&project, &["--selection", "out/selection.json", "out/output.xml"]);
    assert_eq!(find(TOTALS), "6 1 1 2");
    assert_eq!(find("//failure/@message"), "too hot");
    assert_eq!(find("//testcase[error]/@classname"), "Tests.Radio.Checks");
    assert!(
        find("//testcase[@name='Answers In 1.5 s']/skipped/@message").starts_with("passed at 20")
    );
    assert_eq!(find("count(//testcase[@name='On gateway'][not(*)])"), "1");

    assert_eq!(report(&project, &["out/output.xml"])(TOTALS), "4 1 0 1");
    assert_eq!(report(&project, &["--selection", "out/selection.json"])(TOTALS), "6 0 5 1");
    assert_eq!(
        report(&project, &["--selection", "out/selection.json", "--skips-only"])(TOTALS),
        "1 0 0 1"
    );
}

#[test]
fn an_empty_run_is_well_formed_and_a_dry_run_passes_nothing() {
    let project = firmware::repository();
    project.sh("testsieve build --product gateway -- make");
    let dry_run = project.run_robot("gateway", &[], &["--dryrun"]);
    assert_eq!(report(&project, &[&dry_run])(TOTALS), "3 0 0 3");
    project.test("gateway");
    assert_eq!(report(&project, &[&project.run_robot("gateway", &[], &[])])(TOTALS), "0 0 0 0");
    assert_eq!(report(&project, &[])(TOTALS), "0 0 0 0");
}

#[test]
fn any_name_or_message_gives_well_formed_xml() {
    let project = firmware::repository();
    project.write(
        "tests/boot/checks.robot",
        "*** Test Cases ***\n<a b=\"c\"> & ]]> é\n    Fail    </failure>\\n&amp;\n",
    );
    project.write(
        "tests/power/checks.robot",
        "*** Test Cases ***\nA\u{1}\u{1b}\u{ffff}B\n    No Operation\n",
    );
    save_selection(&project);
    project.sh("robot --nostatusrc -d out tests/boot");
    let find = report(&project, &["--selection", "out/selection.json", "out/output.xml"]);
    assert_eq!(find("//testcase[failure]/@name"), "<a b=\"c\"> & ]]> é");
    assert_eq!(find("//failure"), "</failure>\n&amp;");
    assert_eq!(
        find("//testcase[@classname='Tests.Power.Checks']/@name"),
        "A\u{fffd}\u{fffd}\u{fffd}B"
    );
}

#[test]
fn bad_input_is_named_and_prints_no_report() {
    let project = Project::with_files(&[("cut.xml", "<robot><suite"), ("other.json", "{}")]);
    for arguments in [&["cut.xml"][..], &["absent.xml"], &["--selection", "other.json"]] {
        let ran = project.testsieve(&[&["junit"], arguments].concat());
        assert_eq!(ran.exits(2).says(arguments.last().unwrap()).stdout, "");
    }
}
