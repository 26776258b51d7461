//! A selection in a few lines, for a review's comment. Users' text stands only in code spans, in
//! which no review tool links, mentions or formats anything.

use std::collections::BTreeMap;

use testsieve_api::{Breakage, DecidedTest, SelectionReport, Sighting};
use testsieve_core::text::{count, gist};
use testsieve_core::time::spoken;
use testsieve_history::overview::{SetState, Trouble};

use crate::page::{Cell, address, is_web_address};
use crate::plain::printable;
use crate::views::failure;

const MOST_FAILURES: usize = 5;
const MOST_NAMED: usize = 3;
const MOST_CHARACTERS: usize = 200;

/// `site` is the sidecar's address. Without one, the link leads to the job.
pub fn summary(report: &SelectionReport, site: Option<&str>) -> String {
    summary_of_run(report, site, &[])
}

/// Only a run itself knows its `mishaps`, such as a step that failed.
pub fn summary_of_run(report: &SelectionReport, site: Option<&str>, mishaps: &[String]) -> String {
    let tests = |wanted: fn(&DecidedTest) -> bool| {
        Vec::from_iter(report.tests.iter().filter(|it| wanted(it)))
    };
    let mut lines = vec![headline(report), String::new()];
    let mishaps = mishaps.iter().take(MOST_NAMED);
    lines.extend(mishaps.map(|mishap| format!("- The run had trouble: {}", code(&gist(mishap)))));

    let failed = tests(|it| it.state == SetState::Failed);
    let alike = |a: &&DecidedTest, b: &&DecidedTest| {
        (a.trouble, &a.message, &a.breakage) == (b.trouble, &b.message, &b.breakage)
    };
    let mut groups = failed.chunk_by(alike);
    groups.by_ref().take(MOST_FAILURES).for_each(|same| lines.extend(failure_lines(same)));
    let more = groups.flatten().count();
    lines.extend((more > 0).then(|| format!("- … and {more} more that failed.")));

    let ran = tests(|it| {
        it.state == SetState::Passed || it.state == SetState::Failed || it.trouble.is_some()
    });
    lines
        .extend((!ran.is_empty()).then(|| format!("- Ran {}. Why: {}", where_in(&ran), why(&ran))));
    let skipped = tests(|it| it.state == SetState::Skipped);
    let saved = spoken(report.sets.iter().map(|set| set.seconds_saved).sum::<f64>() + 0.0);
    lines.extend((!skipped.is_empty()).then(|| {
        format!("- Skipped {}, with proof. That saved {saved} of rig time.", where_in(&skipped))
    }));
    let owed =
        tests(|it| matches!(it.state, SetState::Owed | SetState::Deferred) && it.trouble.is_none());
    lines.extend((!owed.is_empty()).then(|| format!("- Still owed: {}.", where_in(&owed))));
    let unknown = report.sets.iter().filter(|set| set.unknown).map(|set| code(&set.set));
    let unknown = Vec::from_iter(unknown);
    lines.extend(
        (!unknown.is_empty()).then(|| format!("- All tests had to run in {}.", some_of(unknown))),
    );

    let page = site.map(|site| {
        let page = address("selection", &[("id", &report.id)]);
        format!("{}{}", site.trim_end_matches('/'), page.trim_start_matches('.'))
    });
    let job = || report.tests.iter().map(|it| it.job_url.to_string()).find(|url| !url.is_empty());
    if let Some(url) = page.or_else(job).filter(|url| is_web_address(url)) {
        let is_special = |it: char| !it.is_ascii_graphic() || "<>()\\`\"".contains(it);
        let spell = |it: char| match is_special(it) {
            true => it.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect(),
            false => it.to_string(),
        };
        lines.extend([
            String::new(),
            format!("[Details]({})", String::from_iter(url.chars().map(spell))),
        ]);
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

fn headline(report: &SelectionReport) -> String {
    let mut states: BTreeMap<_, usize> = BTreeMap::new();
    for test in &report.tests {
        *states.entry((test.state, test.trouble, Cell::state_of_test(test).text)).or_default() += 1;
    }
    let mut states =
        Vec::from_iter(states.into_iter().map(|((.., word), count)| format!("{count} {word}")));
    if states.is_empty() {
        let failed = report.sets.iter().map(|set| set.failed).max().unwrap_or(0);
        states.push(if failed > 0 { format!("{failed} failed") } else { "no known tests".into() });
    }
    let revision = report.revision.as_ref().map(|id| code(&format!("{id:.12}")));
    let environment = Some(&report.environment).filter(|it| !it.is_empty());
    format!(
        "**testsieve:** {}{} on {}: {}",
        code(&report.product),
        environment.map(|it| format!(" in {}", code(it))).unwrap_or_default(),
        revision.unwrap_or("uncommitted changes".into()),
        states.join(", ")
    )
}

/// For tests that failed in the same way.
fn failure_lines(tests: &[&DecidedTest]) -> Vec<String> {
    let (test, names) = (tests[0], some_of(tests.iter().map(|it| code(&it.test)).collect()));
    let word = test.trouble.unwrap_or(Trouble::Failed).word();
    let message = Some(gist(&test.message)).filter(|it| !it.is_empty());
    let message = message.map_or(".".into(), |it| format!(": {}", code(&it)));
    let mut lines = vec![format!("- {names} **{word}**{message}")];
    let Some(Breakage { last_good: Some(good), first_bad, changes }) = test.breakage.as_deref()
    else {
        return lines;
    };
    let name = |seen: &Sighting| code(&format!("{:.12} {}", seen.commit.id, seen.commit.subject));
    lines.push(format!("  - Last good {}, first bad {}.", name(good), name(first_bad)));
    lines.extend(changes.as_ref().map(|changes| match changes.as_slice() {
        [] => format!("  - {}", failure::NOTHING_CHANGED),
        _ => format!(
            "  - Changed: {}",
            some_of(changes.iter().map(|it| code(&failure::change_of(it))).collect())
        ),
    }));
    lines
}

/// The most frequent first.
fn by_frequency<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut counts: BTreeMap<T, usize> = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().map(|(item, _)| item).collect()
}

fn where_in(tests: &[&DecidedTest]) -> String {
    let sets = by_frequency(tests.iter().map(|it| &*it.set));
    format!("{} in {}", count(tests.len(), "test"), some_of(sets.into_iter().map(code).collect()))
}

fn why(tests: &[&DecidedTest]) -> String {
    let reasons = by_frequency(tests.iter().flat_map(|it| it.reasons.iter()));
    // Two reasons may read the same.
    let mut seen = std::collections::HashSet::new();
    let texts = reasons.into_iter().map(|it| code(&failure::reason(it)));
    some_of(texts.filter(|text| seen.insert(text.clone())).collect())
}

fn some_of(mut items: Vec<String>) -> String {
    let more = items.len().saturating_sub(MOST_NAMED);
    items.truncate(MOST_NAMED);
    items.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// Between more backticks than the text has in a row.
fn code(text: &str) -> String {
    let text = printable(text).replace(['\u{2028}', '\u{2029}'], " ");
    let (text, length) = (text.trim(), text.trim().chars().count());
    let text =
        if length > MOST_CHARACTERS { format!("{text:.MOST_CHARACTERS$}…") } else { text.into() };
    let longest = text.split(|it| it != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 || length == 0 { " " } else { "" });
    format!("{fence}{pad}{text}{pad}{fence}")
}
