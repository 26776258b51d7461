//! Users' text stays text.

use pulldown_cmark::{Event, Options, Parser, Tag};
use testsieve_api::{DecidedTest, SelectionReport};
use testsieve_core::Why;
use testsieve_history::overview::SetState;
use testsieve_report::{columns, head, summary};

#[test]
fn markup_and_control_characters_do_nothing() {
    let page = head("</title><script>", "").into_string();
    assert!(page.contains("<title>&lt;/title&gt;&lt;script&gt;</title>"), "{page}");
    let lines = columns(&[vec!["a\u{1b}[2J\nb".into(), "c".into()], vec!["é".into(), "d".into()]]);
    assert!(lines.iter().all(|line| !line.contains(char::is_control)), "{lines:?}");
    assert_eq!(lines[0].chars().count(), lines[1].chars().count());
}

const HOSTILE: [&str; 16] = [
    "`", "``", "\\", "\n", "\n\n", "\r", " ", "*", "<b>", "[a](b)", "@all", "/close", "|", "#",
    "é", "~~",
];

/// All that a renderer makes of a summary, but for what stands in its code spans.
fn shape(text: &str) -> Vec<String> {
    let test = DecidedTest {
        test: text.into(),
        set: text.into(),
        state: SetState::Failed,
        trouble: None,
        breakage: None,
        reasons: vec![Why::ProductChanged.because(text)].into(),
        proof: None,
        proof_revoked: None,
        revoked: None,
        job_url: format!("https://ci.example/{text}").into(),
        message: text.into(),
    };
    let (product, environment) = (text.into(), text.into());
    let report = SelectionReport { product, environment, tests: vec![test], ..Default::default() };
    let summary = summary(&report, None);
    let events = Parser::new_ext(&summary, Options::all()).map(|event| match event {
        Event::Code(_) => "code".into(),
        Event::Start(Tag::Link { .. }) => "link".into(),
        other => format!("{other:?}"),
    });
    events.collect()
}

#[test]
fn no_name_or_message_changes_the_shape_of_a_summary() {
    let (plain, mut random) = (shape("word"), fastrand::Rng::with_seed(21));
    for _ in 0..2000 {
        let mut pieces =
            Vec::from_iter((0..random.usize(1..120)).map(|_| HOSTILE[random.usize(..16)]));
        pieces.insert(random.usize(..=pieces.len()), "x");
        let text = pieces.concat();
        assert_eq!(shape(&text), plain, "{text:?}");
    }
}
