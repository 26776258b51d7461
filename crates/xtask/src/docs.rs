//! `cargo xtask docs`: the references, generated from what the binary says of itself.
//!
//! In a page, each `<!-- generated: NAME -->` is followed by its text, up to `<!-- end -->`.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use regex::{Captures, Regex};
use serde_json::Value;

use crate::project;
use crate::sandbox::{Sandbox, SearchPath};

const PAGES: &[&str] = &["docs/commands.md", "docs/configuration.md", "docs/http.md"];

pub fn write() -> Result<()> {
    stale_pages()?
        .into_iter()
        .try_for_each(|(page, text)| Ok(fs::write(project::root().join(page), text)?))
}

pub fn check() -> Result<()> {
    let stale: Vec<_> = stale_pages()?.into_iter().map(|(page, _)| page).collect();
    ensure!(
        stale.is_empty(),
        "run `cargo xtask docs`; these are out of date: {}",
        stale.join(", ")
    );
    Ok(())
}

/// Each with the text that it should have.
fn stale_pages() -> Result<Vec<(&'static str, String)>> {
    let mut sandbox = Sandbox::new(&SearchPath::prepare("dev")?)?;
    let url = sandbox.start_sidecar()?;
    let schema = sandbox.json("testsieve schema")?;
    let mut texts = key_tables(&schema)?;
    texts.insert("commands".into(), help(&sandbox, "testsieve")?);
    texts.insert(
        "paths".into(),
        path_table(&sandbox.json(&format!("curl -fsS {url}/openapi.json"))?),
    );

    let mut pages = vec![("docs/testsieve.schema.json", format!("{schema:#}\n"))];
    let region = Regex::new(r"(?s)<!-- generated: (\w+) -->\n.*?<!-- end -->")?;
    for page in PAGES {
        let old = fs::read_to_string(project::root().join(page))?;
        let filled = |found: &Captures| {
            let text = texts.remove(&found[1]).unwrap_or_default();
            format!("<!-- generated: {} -->\n{text}<!-- end -->", &found[1])
        };
        pages.push((page, region.replace_all(&old, filled).into()));
    }
    ensure!(texts.is_empty(), "no page has a place for {:?}", texts.keys());
    pages.retain(|(page, text)| {
        fs::read_to_string(project::root().join(page)).ok().as_ref() != Some(text)
    });
    Ok(pages)
}

/// The help of a command and of all below it, with the global options only once.
fn help(sandbox: &Sandbox, command: &str) -> Result<String> {
    let help = sandbox.run(&format!("{command} --help"))?;
    ensure!(help.contains("\nExample"), "`{command} --help` has no example");
    let short = sandbox.run(&format!("{command} -h"))?;
    let is_shown =
        |section: &&str| command == "testsieve" || !section.starts_with("Global options:");
    let sections: Vec<&str> = short.trim_end().split("\n\n").filter(is_shown).collect();
    let lines = sections.iter().flat_map(|section| section.lines().chain([""]));
    let lines: Vec<_> =
        lines.filter(|line| !line.contains("-h, --help")).map(str::trim_end).collect();
    let mut text =
        format!("## {command}\n\n```text\n{}```\n\n", lines.join("\n").replace("Options:\n\n", ""));
    let listed = sections.iter().filter_map(|section| section.strip_prefix("Commands:\n"));
    for name in listed.flat_map(str::lines).filter_map(|line| line.split_whitespace().next()) {
        if name != "help" {
            text += &self::help(sandbox, &format!("{command} {name}"))?;
        }
    }
    Ok(text)
}

/// A table for each table of the configuration, by the name of its type.
fn key_tables(schema: &Value) -> Result<BTreeMap<String, String>> {
    let defined = schema["$defs"].as_object().context("the schema defines nothing")?;
    let mut tables = BTreeMap::new();
    for (name, table) in
        defined.iter().map(|(name, table)| (&**name, table)).chain([("Config", schema)])
    {
        let Some(keys) = table["properties"].as_object() else { continue };
        let mut text = "| Key | Meaning |\n|---|---|\n".to_owned();
        for (key, property) in keys {
            let meaning = property["description"].as_str();
            let meaning =
                meaning.with_context(|| format!("`{key}` of {name} has no doc comment"))?;
            text += &format!("| `{key}` | {} |\n", cell(meaning));
        }
        tables.insert(name.into(), text);
    }
    Ok(tables)
}

fn path_table(openapi: &Value) -> String {
    let mut text = "| Request | Does | Takes |\n|---|---|---|\n".to_owned();
    let entries = |object: &'_ Value| object.as_object().cloned().unwrap_or_default();
    for (path, methods) in entries(&openapi["paths"]) {
        for (method, operation) in entries(&methods) {
            let content = &operation["requestBody"]["content"];
            let body = content["application/json"]["schema"]["$ref"].as_str();
            let fields =
                body.and_then(|body| openapi.pointer(&format!("{}/properties", &body[1..])));
            let xml = content["application/xml"]["schema"]["description"].as_str();
            let query = operation["parameters"].as_array().into_iter().flatten();
            let query =
                query.filter_map(|field| field["name"].as_str()).map(|name| format!("`?{name}`"));
            // Where XML is taken, the JSON is for the command line alone.
            let fields = fields.filter(|_| xml.is_none()).map(entries).unwrap_or_default();
            let fields = fields.keys().map(|name| format!("`{name}`"));
            let takes: Vec<_> = xml.map(cell).into_iter().chain(fields).chain(query).collect();
            let (method, does) =
                (method.to_uppercase(), operation["summary"].as_str().unwrap_or_default());
            text += &format!("| `{method} {path}` | {} | {} |\n", cell(does), takes.join(", "));
        }
    }
    text
}

fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}
