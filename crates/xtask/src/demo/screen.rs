//! How the demo looks.

use std::collections::BTreeSet;
use std::io::IsTerminal;

use super::pipeline::TestRun;

#[derive(Clone, Copy)]
pub enum Style {
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

pub fn paint(style: Style, text: &str) -> String {
    let is_wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if is_wanted && std::io::stdout().is_terminal() {
        format!("\x1b[{}m{text}\x1b[0m", style as u8)
    } else {
        text.into()
    }
}

pub fn heading(title: &str, lesson: &str) {
    println!("\n{}\n   {lesson}", paint(Style::Bold, title));
}

/// Prints `text` in a column beside `label`.
pub fn labelled(label: &str, text: &str) {
    for (index, line) in text.lines().enumerate() {
        let label = if index == 0 { label } else { "" };
        println!("   {} {line}", paint(Style::Dim, &format!("{label:8}")));
    }
}

pub fn test_run(product: &str, run: &TestRun) {
    let counts = format!("ran {:2}, skipped {:2}", run.ran, run.skipped);
    let mut line = paint(if run.ran == 0 { Style::Green } else { Style::Yellow }, &counts);
    if run.ran > 0 {
        let sets = if run.skipped == 0 { "all sets".into() } else { run.sets.join(", ") };
        let reasons: Vec<String> =
            run.reasons.iter().map(|(kind, files)| in_words(kind, files)).collect();
        line += &format!("  {sets}: {}", reasons.join(", "));
    }
    labelled(product, &line);
    for test in &run.failed {
        labelled("", &paint(Style::Red, &format!("FAIL {test}")));
    }
}

fn in_words(kind: &str, files: &BTreeSet<String>) -> String {
    let kind = kind.replace('-', " ");
    let files: Vec<&str> = files.iter().map(String::as_str).collect();
    if files.is_empty() { kind } else { format!("{kind} ({})", files.join(", ")) }
}
