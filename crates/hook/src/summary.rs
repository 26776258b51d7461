//! The few lines that a hook prints.

use std::fmt::Write;

use testsieve_core::Why;

use crate::affected::Affected;

const MOST_GROUPS: usize = 8;
const MOST_NAMES: usize = 8;

/// Products with the same reason and sets share a line.
pub fn summary(products: &[Affected]) -> String {
    let affected: Vec<&Affected> = products.iter().filter(|product| product.affected).collect();
    let mut text = match (affected.len(), products.len()) {
        (0, _) => "testsieve: no product is affected\n".to_owned(),
        (count, all) if count == all && all > 1 => {
            format!("testsieve: all products are affected ({all})\n")
        }
        (count, all) => format!("testsieve: {count} of {all} products affected\n"),
    };
    let mut groups: Vec<(String, Vec<&str>)> = Vec::new();
    for product in &affected {
        let line = describe(product);
        match groups.iter_mut().find(|(same, _)| *same == line) {
            Some((_, names)) => names.push(&product.name),
            None => groups.push((line, vec![&product.name])),
        }
    }
    for (line, names) in groups.iter().take(MOST_GROUPS) {
        let _ = writeln!(text, "  {}: {line}", listed(names));
    }
    let others: Vec<&str> =
        groups.iter().skip(MOST_GROUPS).flat_map(|(_, names)| names.iter().copied()).collect();
    if !others.is_empty() {
        let _ = writeln!(
            text,
            "  also {}; `testsieve affected --format json` says why",
            listed(&others)
        );
    }
    if affected
        .iter()
        .flat_map(|product| &product.reasons)
        .any(|reason| reason.kind == Why::NoCoverage)
    {
        text.push_str(
            "  To narrow this down, build once with `testsieve build`, or run `testsieve fetch`.\n",
        );
    }
    if let Some(behind) = products
        .iter()
        .filter_map(|product| product.coverage_commits_behind)
        .max()
        .filter(|behind| *behind > 0)
    {
        let _ = writeln!(
            text,
            "  The file coverage is up to {behind} commit{} old.",
            if behind == 1 { "" } else { "s" }
        );
    }
    // A file's name must not be able to steer the terminal.
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}

fn describe(product: &Affected) -> String {
    let mut line = product.reasons.first().map(ToString::to_string).unwrap_or_default();
    if product.reasons.iter().any(|reason| reason.kind == Why::NoCoverage) {
        // Any file would do, so naming one would mislead.
        line = Why::NoCoverage.reason().to_string();
    } else if product.reasons.len() > 1 {
        let comments = if product.only_comments_changed() { ", also in comments only" } else { "" };
        let _ = write!(line, ", and {} more{comments}", product.reasons.len() - 1);
    }
    if !product.test_sets.is_empty() {
        let _ = write!(
            line,
            " -> {}",
            listed(&product.test_sets.iter().map(String::as_str).collect::<Vec<_>>())
        );
    }
    line
}

fn listed(names: &[&str]) -> String {
    match names.split_at_checked(MOST_NAMES) {
        Some((first, rest @ [_, _, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
