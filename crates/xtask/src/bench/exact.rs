//! A warm `affected --exact`, beside the incremental builds that it has to make.

use std::cell::Cell;

use anyhow::{Result, ensure};

use super::measure::{Comparison, Contender, compare};
use super::{Bench, build, inputs};
use crate::answers::affected_products;

const PRODUCTS: [&str; 4] = ["a", "b", "c", "d"];
/// Only one product compiles what is added there.
const EDITED_HEADER: &str = "include/module_000/unit_00000.h";

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let (count, sandbox) = (bench.count(20, 300), bench.sandbox()?);
    build::write_sources(&sandbox, count)?;
    let make =
        |product| format!("make --silent --jobs 2 OUT=out/{product} CPPFLAGS=-DIS_{product}");
    let table =
        |it| format!("[products.{it}]\nbuild = '{}'\nartifacts = ['out/{it}/fw.elf']\n", make(it));
    sandbox.write("testsieve.toml", PRODUCTS.map(table).concat())?;
    sandbox.write("tests/smoke.robot", "*** Test Cases ***\nBoots\n    No Operation\n")?;
    inputs::commit_all(&sandbox)?;
    for product in PRODUCTS {
        sandbox.run(&format!("testsieve build --product {product}"))?;
    }

    let edits = Cell::new(0);
    let time = |(kind, file): (&str, &str)| {
        let original = sandbox.read(file)?;
        let edit = || {
            edits.update(|number| number + 1);
            let constant =
                format!("__attribute__((used)) static const int added = {};", edits.get());
            sandbox.write(file, format!("{original}#ifdef IS_c\n{constant}\n#endif\n"))?;
            sandbox.run("git add --update").map(drop)
        };
        edit()?;
        sandbox.run("testsieve affected --exact")?;
        let command = sandbox.command("testsieve affected --exact --format json");
        let testsieve = Contender::new("`affected --exact`", command, |answer| {
            let answer = serde_json::from_str(answer)?;
            ensure!(affected_products(&answer)? == ["c"], "it says {answer}");
            Ok(())
        });
        let mut shell = sandbox.command("sh -ec");
        shell.arg(PRODUCTS.map(make).join("\n"));
        let builds = Contender::new("the incremental builds", shell, |_| {
            let age = |file| sandbox.repository().join(file).metadata()?.modified();
            ensure!(age("out/d/fw.elf")? >= age(file)?, "they linked nothing");
            Ok(())
        });
        let input = format!("4 products of {count} sources, one {kind} edited");
        let comparison = compare(&sandbox, &input, testsieve.after(edit), [builds]);
        sandbox.write(file, &original)?;
        comparison
    };
    [("source", "src/unit_000.c"), ("header", EDITED_HEADER)].into_iter().map(time).collect()
}
