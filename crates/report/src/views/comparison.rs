//! Whether testing got faster.

use maud::html;
use testsieve_api::ComparisonQuery;
use testsieve_core::time::spoken;
use testsieve_history::comparison::{Comparison, Contrast, Sample, Significance};

use crate::charts;
use crate::page::{Block, Cell, Page, Table};

/// `query` is `None` for two files of durations.
pub fn comparison(comparison: &Comparison, query: Option<&ComparisonQuery>) -> Page {
    let [before, after] = comparison.names.clone();
    let mut page =
        start(query.map(|query| ComparisonQuery { before, after, ..query.clone() }).as_ref(), "");
    let side =
        |at: usize| Cell::count(comparison.counts[at]).with([Cell::from(&comparison.names[at])]);
    page.add(Block::Figures(vec![("Durations before", side(0)), ("Durations after", side(1))]));
    page.text(&comparison.conclusion);
    let Some(all) = &comparison.all else {
        page.add(Table::new("all", &[], []).or_say("Choose longer periods, or give two CSV files of durations to `testsieve report --compare`."));
        return page;
    };
    page.heading("All durations");
    page.add(Block::Chart(charts::box_plots(all)));
    figures(&mut page, all, ["all", "tests-of-all"]);

    page.heading("Outliers");
    let rules = ["Mean + 3 SD", "Median + 3 MAD", "Third quartile + 1.5 IQR"]
        .into_iter()
        .enumerate()
        .map(|(at, rule)| {
            let sides = all.samples.iter().flat_map(|own| {
                [Cell::seconds(own.outliers[at].limit), Cell::count(own.outliers[at].count)]
            });
            [rule.into()].into_iter().chain(sides).collect()
        });
    page.add(Block::Table(Table::new(
        "outliers",
        &["Above", "Limit before", "Outliers before", "Limit after", "Outliers after"],
        rules,
    )));

    if let Some((kept, limit)) = comparison.without_outliers.as_ref().zip(comparison.outlier_limit)
    {
        page.heading("Without outliers");
        page.text(format!(
            "Durations above {} are left out, which is the larger of the two IQR limits.",
            spoken(limit)
        ));
        page.add(Block::Chart(charts::box_plots(kept)));
        page.add(Block::Chart(charts::histogram(kept)));
        figures(&mut page, kept, ["without-outliers", "tests-without-outliers"]);
    }
    page
}

/// With the form, so that the mistake can be mended. `cause` starts with the name of its field.
pub fn refused_comparison(query: &ComparisonQuery, cause: &str) -> Page {
    start(Some(query), cause)
}

fn start(query: Option<&ComparisonQuery>, mistake: &str) -> Page {
    let mut page = Page::new("Before and after", "compare");
    let Some(query) = query else { return page };
    page.text("The time from a product's first selection on a revision to its last result. It is zero when everything was skipped. Later tests of the same revision do not count.");
    let (wrong, cause) = mistake.split_once(": ").unwrap_or(("", mistake));
    let fields = [
        ("before", "Before: first..last day", &query.before, None),
        ("after", "After", &query.after, None),
        ("branch", "Branch", &query.branch, Some("all")),
        ("product", "Product", &query.product, Some("all")),
    ];
    page.add(Block::Controls(html! {
        form.controls action="./compare" {
            @for (name, label, value, default) in fields {
                label { (label) input name=(name) value=(value) placeholder=[default] size=(if default.is_some() { 12 } else { 22 })
                    autofocus[name == wrong] aria-invalid=[(name == wrong).then_some("true")] aria-describedby=[(name == wrong).then_some("mistake")]; }
            }
            button { "Compare" }
        }
        @if !cause.is_empty() { p.failed #mistake role="alert" { "✗ " (cause) } }
    }));
    page
}

fn figures(page: &mut Page, contrast: &Contrast, [name, name_of_tests]: [&'static str; 2]) {
    let row = |label: &str, of: fn(&Sample) -> Cell, change: Option<f64>| {
        let change =
            change.map(|change| Cell::number(change, format!("{change:+.1}%"))).unwrap_or_default();
        [label.into()].into_iter().chain(contrast.samples.iter().map(of)).chain([change]).collect()
    };
    let rows = [
        row("Durations", |own| Cell::count(own.count), None),
        row("Mean", |own| Cell::seconds(own.mean), contrast.mean_change),
        row("Median", |own| Cell::seconds(own.quartiles[2]), contrast.median_change),
        row("Standard deviation (SD)", |own| Cell::seconds(own.sd), None),
        row("Median absolute deviation (MAD)", |own| Cell::seconds(own.mad), None),
        row(
            "Interquartile range (IQR)",
            |own| Cell::seconds(own.quartiles[3] - own.quartiles[1]),
            None,
        ),
    ];
    page.add(Block::Table(Table::new(name, &["Measure", "Before", "After", "Change"], rows)));
    let test = |(label, test): (&str, Option<Significance>)| match test {
        Some(Significance { statistic, p }) => {
            let shown = if p < 0.001 { "< 0.001".into() } else { format!("{p:.3}") };
            vec![
                label.into(),
                Cell::number(statistic, format!("{statistic:.2}")),
                Cell::number(p, shown),
            ]
        }
        None => vec![label.into(), "–".into(), "–".into()],
    };
    let tests =
        [("Welch's t-test", contrast.welch), ("Mann–Whitney U", contrast.mann_whitney)].map(test);
    page.add(Block::Table(Table::new(
        name_of_tests,
        &["Test", "Statistic", "p, two-sided"],
        tests,
    )));
}
