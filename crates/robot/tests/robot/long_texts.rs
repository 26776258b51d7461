//! Texts and tags that are too long to be kept whole.

use testsieve_core::suite::{Outcome, RobotOutput, TestResult};
use testsieve_robot::{read_output, salvage_failures};

fn output(name: &str, status: &str, message: &str, metadata: &str) -> Vec<u8> {
    let test =
        format!(r#"<test name="{name}"><status status="{status}">{message}</status></test>"#);
    format!(r#"<robot generator="Robot 7.1"><suite name="S">{test}{metadata}</suite></robot>"#)
        .into()
}

fn only_test(mut output: RobotOutput) -> TestResult {
    output.suites.remove(0).tests.remove(0)
}

#[test]
fn a_sign_of_an_earlier_failure_counts_wherever_it_stands() {
    let merged = "Test has been re-executed and results merged. New status:";
    let sign = r#"&lt;span class="fail"&gt;FAIL&lt;/span&gt;"#;
    // It crosses the end of the message's start, and of the reader's first piece.
    let around = |place: usize| place - 250..place;
    for length in around(4100).chain(around(128 << 10)) {
        let message = format!("{merged}{}{sign}{}", "x".repeat(length), "y".repeat(70_000));
        let xml = output("T", "PASS", &message, "");
        for read in [read_output(&*xml).unwrap(), salvage_failures(&*xml)] {
            let test = only_test(read);
            assert_eq!((test.outcome, &*test.message), (Outcome::PassOnRetry, &message[..2000]));
        }
    }
    let clean = output("T", "PASS", &"x".repeat(200_000), "");
    assert_eq!(only_test(read_output(&*clean).unwrap()).outcome, Outcome::Pass);
}

#[test]
fn a_long_text_reads_the_same_wherever_its_pieces_end() {
    for (escaped, plain) in [("&amp;ä\r\n&#x1F600;", "&ä\n😀"), ("😀\r\n€", "😀\n€")] {
        for shift in 0..escaped.len() {
            let value = |unit: &str| "x".repeat(shift) + &unit.repeat(20_000);
            let meta = format!(r#"<meta name="testsieve-selection">{}</meta>"#, value(escaped));
            let read = read_output(&*output("T", "PASS", "", &meta)).unwrap();
            assert!(read.selections == [value(plain)], "{escaped} {shift}");
        }
    }
}

#[test]
fn beside_an_endless_tag_or_note_only_failures_count() {
    let endless = "x".repeat(33 << 20);
    let meta = |name| format!(r#"<meta name="{name}">{endless}</meta>"#);
    for xml in
        [output(&endless, "FAIL", "", ""), output("T", "FAIL", "", &meta("testsieve-uses-1"))]
    {
        assert!(read_output(&*xml).unwrap_err().to_string().contains("longer than 32 MiB"));
        assert_eq!(only_test(salvage_failures(&*xml)).outcome, Outcome::Fail);
    }
    let with_log = output("T", "PASS", "", &meta("Boot log"));
    assert_eq!(only_test(read_output(&*with_log).unwrap()).outcome, Outcome::Pass);
}
