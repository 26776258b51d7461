//! Users' text stays text.

use testsieve_report::{columns, head};

#[test]
fn markup_and_control_characters_do_nothing() {
    let page = head("</title><script>", "").into_string();
    assert!(page.contains("<title>&lt;/title&gt;&lt;script&gt;</title>"), "{page}");
    let lines = columns(&[vec!["a\u{1b}[2J\nb".into(), "c".into()], vec!["é".into(), "d".into()]]);
    assert!(lines.iter().all(|line| !line.contains(char::is_control)), "{lines:?}");
    assert_eq!(lines[0].chars().count(), lines[1].chars().count());
}
