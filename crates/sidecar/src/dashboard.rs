//! The report as one page, without scripts.

use quick_xml::escape::escape;
use testsieve_api::Report;

const MOST_ESCAPES: usize = 500;

const HEAD: &str = r#"<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>testsieve</title>
<style>
body { font-family: system-ui, sans-serif; margin: 2rem; }
table { border-collapse: collapse; }
th, td { border-bottom: 1px solid #ccc; padding: .3rem .8rem; text-align: left; }
</style>
<h1>testsieve</h1>
"#;

pub fn page(report: &Report) -> String {
    let savings = report.products.iter().map(|savings| {
        [
            savings.product.clone(),
            savings.selections.to_string(),
            savings.tests_run.to_string(),
            savings.tests_skipped.to_string(),
            savings.tests_skippable.to_string(),
            format!("{:.1}", savings.seconds_saved / 3600.0),
        ]
    });
    let savings = table(
        ["Product", "Selections", "Tests run", "Tests skipped", "Run despite proof", "Hours saved"],
        savings,
    );
    let escapes = report.escapes.iter().take(MOST_ESCAPES).map(|escape| {
        let revision = format!("{:.12}", escape.revision.as_deref().unwrap_or_default());
        [
            escape.test.clone(),
            escape.product.clone(),
            revision,
            escape.rig.clone(),
            escape.found_at.clone(),
        ]
    });
    let escapes = table(["Test", "Product", "Revision", "Rig", "Found"], escapes);
    format!(
        "{HEAD}<h2>Savings</h2>\n{savings}<h2>Escapes: {}</h2>\n\
         <p>Tests that a full run failed and that selection would have skipped, the latest first.</p>\n\
         {escapes}</html>\n",
        report.escapes.len()
    )
}

/// All text from the ledger passes through here, and is escaped.
fn table<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let row = |tag: &str, cells: [String; COLUMNS]| {
        let cells = cells.map(|cell| format!("<{tag}>{}</{tag}>", escape(&cell)));
        format!("<tr>{}</tr>\n", cells.concat())
    };
    let rows: String = rows.map(|cells| row("td", cells)).collect();
    if rows.is_empty() {
        return "<p>None so far.</p>\n".into();
    }
    format!("<table>\n{}{rows}</table>\n", row("th", headings.map(String::from)))
}
