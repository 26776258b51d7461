//! The pre-commit question, with staged files in a tree of many products.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::Bench;
use super::inputs::{self, sources};
use super::measure::{Comparison, Contender, compare};
use crate::answers::{affected_products, list};
use crate::process::Run;
use crate::project;
use crate::sandbox::Sandbox;

const CHANGED_PRODUCT: &str = "product_07";
const HEADERS_PER_SOURCE: usize = 100;
const TURBO: &str = "turbo@2.11.18";

struct Shape {
    files: usize,
    products: usize,
    /// Folders of 30 characters, between a package and its modules.
    depth: usize,
    /// All of one product.
    changed: usize,
}

pub fn run(bench: &Bench) -> Result<Vec<Comparison>> {
    let files = bench.count(1_000, 50_000);
    Ok(vec![time(bench, &Shape { files, products: 20, depth: 0, changed: 1 })?])
}

pub fn odd_shapes(bench: &Bench) -> Result<Vec<Comparison>> {
    let files = bench.count(2_000, 50_000);
    let usual = Shape { files, products: 20, depth: 0, changed: 1 };
    let shapes = [
        Shape { depth: 20, ..usual },
        Shape { products: 200, ..usual },
        Shape { products: 8, changed: files / 10, files: files * 3 / 2, ..usual },
    ];
    shapes.iter().map(|shape| time(bench, shape)).collect()
}

fn time(bench: &Bench, shape: &Shape) -> Result<Comparison> {
    let sandbox = bench.sandbox()?;
    let changed = generate(&sandbox, shape)?;
    for file in &changed {
        sandbox.write(file, sandbox.read(file)? + "int one_more(void);\n")?;
    }
    sandbox.run("git add --update")?;

    let command = sandbox.command("testsieve affected --staged --format json");
    let testsieve = Contender::new("`affected --staged`", command, |answer| {
        let answer: Value = serde_json::from_str(answer)?;
        let flagged = affected_products(&answer)?;
        ensure!(flagged == [CHANGED_PRODUCT], "it flags {flagged:?}");
        Ok(())
    });
    let git = Contender::new(
        "`git diff --cached --name-only`",
        sandbox.command("git diff --cached --name-only"),
        |answer| {
            ensure!(answer.lines().count() == changed.len(), "it lists {answer}");
            Ok(())
        },
    );
    let turbo =
        turbo(&sandbox).inspect_err(|error| eprintln!("warning: leaving out turbo: {error:#}"));
    let Shape { files, products, depth, changed } = shape;
    let input = format!("{files} files {} deep, {products} products, {changed} changed", depth + 3);
    let peers = std::iter::once(git).chain(bench.peer(turbo).and_then(Result::ok));
    compare(&sandbox, &input, testsieve, peers)
}

/// Each product covers the shared 40% of the files, and its own. Returns the files to change.
fn generate(sandbox: &Sandbox, shape: &Shape) -> Result<Vec<String>> {
    let Shape { files, products, .. } = *shape;
    let nested = "/a_folder_with_a_rather_long_id".repeat(shape.depth);
    let mut rng = inputs::seeded();
    let shared =
        sources::write(sandbox, &mut rng, &format!("packages/shared{nested}"), "h", files * 2 / 5)?;
    let own_count = (files - shared.len()) / products;
    let source_count =
        own_count.div_ceil(HEADERS_PER_SOURCE) + shared.len().div_ceil(HEADERS_PER_SOURCE);
    let names: Vec<String> = (0..products).map(|number| format!("product_{number:02}")).collect();
    let (mut config, mut builds, mut to_change) = (String::new(), Vec::new(), Vec::new());
    for name in &names {
        let folder = format!("packages/{name}{nested}");
        let compiled = sources::write(sandbox, &mut rng, &folder, "c", source_count)?;
        let headers = sources::write(
            sandbox,
            &mut rng,
            &folder,
            "h",
            own_count.saturating_sub(source_count),
        )?;
        if name == CHANGED_PRODUCT {
            to_change = compiled.iter().chain(&headers).take(shape.changed).cloned().collect();
        }
        config += &format!("[products.{name}]\n");
        builds.push((name, compiled, headers));
    }
    sandbox.write("testsieve.toml", config)?;
    sandbox.write("tests/smoke.robot", "*** Test Cases ***\nBoots\n    No Operation\n")?;
    describe_as_npm_workspace(sandbox, &names)?;
    inputs::commit_all(sandbox)?;

    for (name, compiled, headers) in builds {
        let mut unused = shared.iter().chain(&headers);
        for source in compiled {
            sources::pretend_to_compile(
                sandbox,
                &format!("out/{name}"),
                &source,
                unused.by_ref().take(HEADERS_PER_SOURCE),
            )?;
        }
        let record =
            sandbox.run(&format!("testsieve collect --product {name} out/{name}/**/*.d"))?;
        sources::check_record(&record, shared.iter().chain(&headers))?;
    }
    Ok(to_change)
}

/// The same products and dependencies, in the form that turbo reads.
fn describe_as_npm_workspace(sandbox: &Sandbox, products: &[String]) -> Result<()> {
    let root =
        json!({"name": "firmware", "workspaces": ["packages/*"], "packageManager": "npm@10.0.0"});
    let mut locked = json!({"": root});
    let users = products.iter().map(|name| (name.as_str(), json!({"shared": "*"})));
    for (name, dependencies) in users.chain([("shared", json!({}))]) {
        let folder = format!("packages/{name}");
        let package = json!({"name": name, "version": "1.0.0", "dependencies": dependencies});
        sandbox.write(&format!("{folder}/package.json"), package.to_string())?;
        locked[format!("node_modules/{name}")] = json!({"resolved": folder, "link": true});
        locked[folder] = package;
    }
    sandbox.write("package.json", root.to_string())?;
    sandbox.write(
        "package-lock.json",
        json!({"lockfileVersion": 3, "packages": locked}).to_string(),
    )?;
    sandbox.write("turbo.json", json!({"tasks": {"build": {}}}).to_string())
}

fn turbo(sandbox: &Sandbox) -> Result<Contender<'static>> {
    let mut command = sandbox.command("node");
    command.arg(install_turbo()?).args(["query", "affected", "--packages", "--base", "HEAD"]);
    command.envs(
        ["TURBO_TELEMETRY_DISABLED", "DO_NOT_TRACK", "TURBO_NO_UPDATE_NOTIFIER"]
            .map(|name| (name, "1")),
    );
    Ok(Contender::new(&format!("`query affected` of {TURBO}"), command, |answer| {
        let answer: Value = serde_json::from_str(answer)?;
        let packages = list(&answer["data"]["affectedPackages"], "items")?;
        ensure!(matches!(packages, [only] if only["name"] == CHANGED_PRODUCT), "it says {answer}");
        Ok(())
    }))
}

fn install_turbo() -> Result<PathBuf> {
    let folder = project::tools_folder().join(TURBO);
    let launcher = folder.join("node_modules/.bin/turbo");
    if !launcher.exists() {
        let options = ["--no-audit", "--no-fund", "--ignore-scripts", "--prefix"];
        Command::new("npm").args(["install", TURBO]).args(options).arg(&folder).read()?;
    }
    Ok(launcher)
}
