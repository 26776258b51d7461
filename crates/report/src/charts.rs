//! Inline SVG. Widths are percentages, so that text keeps its size on a phone. Attributes give the
//! colours where Jenkins drops the style sheet, which otherwise overrides them.

use maud::{Markup, html};
use testsieve_core::time::spoken;
use testsieve_history::comparison::{Contrast, Sample};

const TOP: f64 = 18.0;
const HEIGHT: f64 = 140.0;
const BOTTOM: f64 = TOP + HEIGHT;

const GRID: &str = "#d1d9e0";
/// Each series' class, fill and stroke.
const SERIES: [[&str; 3]; 2] = [["first", "#2470d6", "#2470d6"], ["second", "#f4e4d3", "#c2690a"]];

fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

fn y(value: f64, most: f64) -> f64 {
    (BOTTOM - HEIGHT * value / most.max(f64::MIN_POSITIVE)).round()
}

/// `ends` label the horizontal axis, and `scale` words a value of the vertical one.
fn plot(
    caption: &str,
    most: f64,
    scale: impl Fn(f64) -> String,
    ends: [&str; 2],
    marks: Markup,
) -> Markup {
    html! {
        figure {
            svg width="100%" height=(BOTTOM + 20.0) font-size="12" role="img" aria-label=(caption) {
                @for share in [0.0, 0.5, 1.0] { line.grid stroke=(GRID) x1="0" x2="100%" y1=(y(share, 1.0)) y2=(y(share, 1.0)) {} }
                (marks)
                text x="0" y=(TOP - 5.0) { (scale(most)) }
                text x="0" y=(BOTTOM + 16.0) { (ends[0]) }
                text x="100%" y=(BOTTOM + 16.0) text-anchor="end" { (ends[1]) }
            }
            figcaption { (caption) }
        }
    }
}

/// Two series side by side, the first filled and the second outlined.
fn paired_bars(
    pairs: &[(String, [f64; 2])],
    most: f64,
    scale: impl Fn(f64) -> String,
    names: [&str; 2],
) -> Markup {
    let slot = 1.0 / pairs.len() as f64;
    html! {
        @for (index, (label, values)) in pairs.iter().enumerate() {
            @for (series, [class, fill, stroke]) in SERIES.into_iter().enumerate().filter(|(series, _)| values[*series] > 0.0) {
                @let top = y(values[series], most).min(BOTTOM - 1.0);
                rect.(class) fill=(fill) stroke=(stroke) x=(percent(slot * (index as f64 + 0.1 + 0.42 * series as f64))) width=(percent(slot * 0.34)) y=(top) height=(BOTTOM - top) {
                    title { (label) ", " (names[series]) ": " (scale(values[series])) }
                }
            }
        }
    }
}

fn greatest(pairs: &[(String, [f64; 2])]) -> f64 {
    pairs.iter().flat_map(|(_, values)| *values).fold(0.0, f64::max)
}

/// Each slot has its first day, and the seconds saved and spent.
pub fn savings(slots: &[(String, [f64; 2])], last_day: &str, each: &str) -> Markup {
    let ends = [slots.first().map_or("", |(day, _)| day), last_day];
    let (most, caption) =
        (greatest(slots), format!("Rig time each {each}: saved (filled) and spent (outlined)."));
    plot(&caption, most, spoken, ends, paired_bars(slots, most, spoken, ["saved", "spent"]))
}

pub fn histogram(contrast: &Contrast) -> Markup {
    let share =
        |sample: &Sample, bin: usize| 100.0 * sample.histogram[bin] as f64 / sample.count as f64;
    let edge = |bin: usize| spoken(bin as f64 * contrast.bin_width);
    let count = contrast.samples[0].histogram.len();
    let bin = |bin| {
        (
            format!("{} to {}", edge(bin), edge(bin + 1)),
            contrast.samples.each_ref().map(|own| share(own, bin)),
        )
    };
    let bins: Vec<_> = (0..count).map(bin).collect();
    let (most, scale) = (greatest(&bins), |share| format!("{share:.0}%"));
    let caption = "The share of durations in each bin: before (filled) and after (outlined).";
    plot(
        caption,
        most,
        scale,
        [&edge(0), &edge(count)],
        paired_bars(&bins, most, scale, ["before", "after"]),
    )
}

pub fn box_plots(contrast: &Contrast) -> Markup {
    let most = contrast.bin_width * contrast.samples[0].histogram.len() as f64;
    let x = |value: f64| percent(value / most);
    let caption = "Each box spans the middle half, with a line at the median. Rings are the farthest outliers.";
    html! {
        figure {
            svg width="100%" height="128" font-size="12" role="img" aria-label=(caption) {
                @for (index, (sample, ([class, fill, stroke], name))) in contrast.samples.iter().zip(SERIES.into_iter().zip(["Before", "After"])).enumerate() {
                    @let ([least, low, median, high, greatest], [from, to]) = (sample.quartiles, sample.whiskers);
                    @let middle = 32.0 + 52.0 * index as f64;
                    text x="0" y=(middle - 17.0) { (name) ": median " (spoken(median)) }
                    line.(class) stroke=(stroke) x1=(x(from)) x2=(x(low)) y1=(middle) y2=(middle) {}
                    line.(class) stroke=(stroke) x1=(x(high)) x2=(x(to)) y1=(middle) y2=(middle) {}
                    @for end in [from, to] { line.(class) stroke=(stroke) x1=(x(end)) x2=(x(end)) y1=(middle - 6.0) y2=(middle + 6.0) {} }
                    rect.(class) fill=(fill) stroke=(stroke) x=(x(low)) width=(x(high - low)) y=(middle - 11.0) height="22" {}
                    line.mark stroke="currentColor" x1=(x(median)) x2=(x(median)) y1=(middle - 13.0) y2=(middle + 13.0) {}
                    @for far in [least, greatest].into_iter().filter(|far| !(from..=to).contains(far)) {
                        circle.mark stroke="currentColor" cx=(x(far)) cy=(middle) r="3" fill="none" { title { (spoken(far)) } }
                    }
                }
                line.grid stroke=(GRID) x1="0" x2="100%" y1="108" y2="108" {}
                text x="0" y="124" { "0 s" }
                text x="100%" y="124" text-anchor="end" { (spoken(most)) }
            }
            figcaption { (caption) }
        }
    }
}

/// Each run, oldest first, has its time, its seconds, whether it failed, and its rig.
pub fn durations(runs: &[(String, f64, bool, &str)]) -> Markup {
    let most = runs.iter().map(|(_, seconds, ..)| *seconds).fold(0.0, f64::max);
    let ends = [runs.first(), runs.last()].map(|run| run.map_or("", |(time, ..)| time));
    let marks = html! {
        @for (index, (time, seconds, failed, rig)) in runs.iter().enumerate() {
            @let (x, y) = (percent((index as f64 + 0.5) / runs.len() as f64), y(*seconds, most));
            @let tip = html! { title { (time) " " (rig) ": " (spoken(*seconds)) } };
            @if *failed { text.failed fill="#b3161f" x=(x) y=(y + 5.0) text-anchor="middle" { "✗" (tip) } } @else { circle.first fill=(SERIES[0][1]) cx=(x) cy=(y) r="3" { (tip) } }
        }
    };
    plot(
        "The duration of each run. Dots are passes, and crosses failures.",
        most,
        spoken,
        ends,
        marks,
    )
}
