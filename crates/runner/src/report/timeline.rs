//! A lane for each rig, drawn with attributes that need no style sheet.

use std::collections::BTreeSet;

use maud::{Markup, html};
use testsieve_core::time::spoken;

use crate::{SpanKind, Summary};

/// In percent of the page, so that it shows on a phone.
const NARROWEST: f64 = 0.3;
const LANE: f64 = 52.0;
const TICKS: usize = 4;
const PASSED: &str = "#2da44e";
const FAILED: &str = "#cf222e";
const STEP: &str = "#0969da";
const ROBOT: &str = "#afb8c1";

pub fn chart(summary: &Summary) -> Markup {
    let rigs: BTreeSet<&str> = summary.timeline.iter().map(|span| span.rig.as_str()).collect();
    let percent = |seconds: f64| 100.0 * seconds / summary.seconds.max(1e-3);
    let x = |seconds: f64| format!("{:.2}%", percent(seconds));
    let bottom = rigs.len() as f64 * LANE;
    let mut spans: Vec<_> = summary.timeline.iter().collect();
    spans.sort_by_key(|span| (span.kind == SpanKind::Test, span.failed));
    html! {
        svg width="100%" height=(bottom + 22.0) role="img"
            aria-label="What each rig did, over time" font-family="sans-serif" font-size="13" fill="currentColor" {
            @for tick in 0..=TICKS {
                @let seconds = summary.seconds * tick as f64 / TICKS as f64;
                line x1=(x(seconds)) x2=(x(seconds)) y1="0" y2=(bottom + 4.0) stroke=(ROBOT) stroke-width="0.5" {}
                text x=(x(seconds)) y=(bottom + 18.0)
                    text-anchor=(match tick { 0 => "start", TICKS => "end", _ => "middle" }) { (spoken(seconds)) }
            }
            @for (lane, rig) in rigs.iter().enumerate() {
                @let top = lane as f64 * LANE;
                text x="3" y=(top + 14.0) font-weight="bold" { (if rig.is_empty() { "whole run" } else { rig }) }
                @for span in spans.iter().filter(|span| span.rig == *rig) {
                    @let (fill, inset) = match (span.kind, span.failed) {
                        (SpanKind::Robot, _) => (ROBOT, 0.0),
                        (_, true) => (FAILED, 0.0),
                        (SpanKind::Step, _) => (STEP, 9.0),
                        (SpanKind::Test, _) => (PASSED, 5.0),
                    };
                    @let width = (percent(span.to - span.from) - 0.1).max(NARROWEST);
                    rect x=(x(span.from)) y=(top + 20.0 + inset) width=(format!("{width:.2}%")) height=(26.0 - 2.0 * inset) fill=(fill) {
                        title { (span.label) ", " (spoken(span.to - span.from)) @if span.failed { ", failed" } }
                    }
                }
            }
        }
        p { small {
            font color=(PASSED) { "▬" } " test that passed \u{2003}"
            font color=(FAILED) { "█" } " failure, at full height \u{2003}"
            font color=(STEP) { "━" } " set-up, health check or tear-down \u{2003}"
            font color=(ROBOT) { "█" } " Robot, with suite setups"
        } }
    }
}
