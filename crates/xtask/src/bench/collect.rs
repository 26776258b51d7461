//! Turning a finished build's dependency files into coverage XML.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Bench;
use super::inputs::{self, sources};
use super::measure::{Comparison, Contender, compare};

const PREREQUISITES: usize = 100;

/// Lists each prerequisite once. Unlike testsieve, it hashes nothing.
const PIPELINE: &str = r#"
export LC_ALL=C
echo '<coverage>'
find out -name '*.d' -exec sed -e 's/^[^ ]*://' -e 's/^ //' -e 's/ \\$//' {} + |
    sort -u | sed 's|.*|  <file path="&"/>|'
echo '</coverage>'
"#;

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let depfiles = bench.count(200, 10_000);
    let sandbox = bench.sandbox()?;
    let mut rng = inputs::seeded();
    let compiled = sources::write(&sandbox, &mut rng, "src", "c", depfiles)?;
    let headers = sources::write(&sandbox, &mut rng, "include", "h", depfiles)?;
    sandbox.write("testsieve.toml", "[products.board]\n")?;
    inputs::commit_all(&sandbox)?;

    let mut used = BTreeSet::from_iter(&compiled);
    for source in &compiled {
        let included = rng.choose_multiple(&headers, PREREQUISITES - 1);
        used.extend(&included);
        sources::pretend_to_compile(&sandbox, "out", source, included)?;
    }

    let command = sandbox.command("testsieve collect --product board out/**/*.d");
    let testsieve = Contender::new("`collect`", command, |xml| {
        sources::check_record(xml, used.iter().copied())
    });
    let mut shell = sandbox.command("sh -c");
    shell.arg(PIPELINE);
    let pipeline = Contender::new("find, sed and sort", shell, |xml| {
        sources::check_listed(xml, used.iter().copied())
    });
    Ok(vec![compare(
        &sandbox,
        &format!("{depfiles} dependency files"),
        testsieve,
        bench.peer(pipeline),
    )?])
}
