//! `cargo xtask demo`: plays a few commits to a copy of the example, and checks each outcome.

mod pipeline;
mod screen;
mod story;

use std::fmt::Debug;
use std::io::IsTerminal;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::answers::{affected_products, list, strings};
use crate::packages::{self, Package};
use crate::process::{Run, text};
use crate::project;
use crate::sandbox::{Sandbox, SearchPath};
use screen::{Style, paint};
use story::{Change, PRODUCTS, STEPS, Step};

const PACKAGES: &[Package] = &[("curl", "curl"), ("gcc", "cc"), ("git", "git"), ("make", "make")];

pub fn run() -> Result<()> {
    packages::require(PACKAGES)?;
    let mut sandbox = Sandbox::new(&SearchPath::prepare("dev")?)?;
    sandbox.copy_tracked_files(&project::example())?;
    let sidecar_url = sandbox.start_sidecar()?;
    sandbox.run("testsieve hook install")?;
    // A bare `robot` runs no step. Otherwise `coverage run` would change the radio's address later.
    for product in PRODUCTS {
        sandbox.run(&format!("env PRODUCT={product} rigs/provision.sh"))?;
    }

    println!("\nA copy of docs/example has the git hooks, and a sidecar at {sidecar_url}.");
    println!("After each commit, this runs for each product P:\n");
    pipeline::COMMANDS.iter().for_each(|command| println!("   {command}"));

    let mut demo = Demo { sandbox, sidecar_url, ran: 0, skipped: 0, surprises: 0 };
    for (number, step) in (1..).zip(STEPS) {
        screen::heading(&format!("{number}. {}", step.subject), step.lesson);
        demo.play(step).with_context(|| format!("step {number} broke off"))?;
    }
    let Demo { ran, skipped, surprises, sandbox, sidecar_url } = demo;
    ensure!(surprises == 0, "outcomes that were not as expected: {surprises}");
    let total =
        format!("{} commits needed {ran} test runs instead of {}.", STEPS.len(), ran + skipped);
    println!("\n{} To try it yourself, see docs/example/README.md.", paint(Style::Bold, &total));
    offer_dashboard(&sandbox, &sidecar_url)
}

fn offer_dashboard(sandbox: &Sandbox, sidecar_url: &str) -> Result<()> {
    let file = project::tools_folder().join("demo-report.html");
    std::fs::write(&file, sandbox.run("testsieve report --format html")?)?;
    println!("The dashboard's figures are in {}.", file.display());
    if std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
        && std::env::var_os("CI").is_none()
    {
        println!("The dashboard itself is at {sidecar_url} until you press Enter.");
        std::io::stdin().read_line(&mut String::new())?;
    }
    Ok(())
}

struct Demo {
    sandbox: Sandbox,
    sidecar_url: String,
    ran: usize,
    skipped: usize,
    surprises: usize,
}

impl Demo {
    fn play(&mut self, step: &Step) -> Result<()> {
        if step.takes_coverage {
            self.take_coverage()?;
        }
        self.stage(&step.change)?;
        self.commit(step)?;
        for product in PRODUCTS {
            pipeline::build(&self.sandbox, product)?;
        }
        if let Some(expected) = step.sets_left_by_curl {
            self.ask_with_curl(expected)?;
        }
        if let Some((test, expected)) = step.explained {
            self.explain(test, expected)?;
        }
        for (product, expected_runs) in PRODUCTS.into_iter().zip(step.runs) {
            self.test(step, product, expected_runs)?;
        }
        Ok(())
    }

    fn take_coverage(&self) -> Result<()> {
        screen::labelled("first", "testsieve coverage run --product P");
        for product in PRODUCTS {
            let said = self.sandbox.run(&format!("testsieve coverage run --product {product}"))?;
            screen::labelled("", said.lines().last().unwrap_or_default());
        }
        Ok(())
    }

    fn stage(&self, change: &Change) -> Result<()> {
        match *change {
            Change::Import => {}
            Change::Replace { file, old, new } => {
                let content = self.sandbox.read(file)?;
                ensure!(content.contains(old), "{file} no longer holds `{old}`");
                self.sandbox.write(file, content.replacen(old, new, 1))?;
                screen::labelled("edit", &format!("{file}: {old} → {new}"));
            }
            Change::RevertLast => drop(self.sandbox.run("git revert --no-commit HEAD")?),
        }
        self.sandbox.run("git add --all").map(drop)
    }

    fn commit(&mut self, step: &Step) -> Result<()> {
        // The hook's wording is for people, so its verdict is checked in the JSON form.
        let verdict = self.sandbox.json("testsieve affected --staged --format json")?;
        let commit =
            self.sandbox.command("git commit --quiet --message").arg(step.subject).capture()?;
        let hook_said = text(&commit.stdout) + &text(&commit.stderr);
        screen::labelled("hook", &hook_said);
        self.expect("the flagged products", affected_products(&verdict)?.as_slice(), step.flagged);
        if let Some(expected) = step.flagged_sets {
            for product in list(&verdict, "products")?.iter().filter(|it| it["affected"] == true) {
                self.expect(
                    "the flagged sets",
                    strings(product, "test_sets")?.as_slice(),
                    expected,
                );
            }
        }
        self.expect("a word from the hook", !hook_said.is_empty() || step.flagged.is_empty(), true);
        Ok(())
    }

    fn ask_with_curl(&mut self, expected_sets: &[&str]) -> Result<()> {
        let revision = self.sandbox.run("git rev-parse HEAD")?;
        let sets = ["smoke", "radio", "routing"];
        let request = json!({"product": "gateway", "revision": revision.trim(), "test_sets": sets});
        let url = format!("{}/v1/selections", self.sidecar_url);
        let mut curl =
            self.sandbox.command("curl --disable --silent --show-error --fail --max-time 30");
        curl.args([
            "--header",
            "Content-Type: application/json",
            "--data",
            &request.to_string(),
            &url,
        ]);
        let reply: Value =
            serde_json::from_str(&curl.read()?).context("the sidecar sent no JSON")?;

        let shown = request.to_string().replace(revision.trim(), &format!("{}…", &revision[..7]));
        screen::labelled("curl", &format!("POST /v1/selections {shown}"));
        screen::labelled("", &format!("→ {{\"test_sets\":{}, …}}", reply["test_sets"]));
        self.expect("the sets left", strings(&reply, "test_sets")?.as_slice(), expected_sets);
        Ok(())
    }

    fn explain(&mut self, test: &str, expected: &str) -> Result<()> {
        let said = self.sandbox.command("testsieve explain --product gateway").arg(test).read()?;
        screen::labelled("explain", &said);
        self.expect(&format!("`{expected}` in the explanation"), said.contains(expected), true);
        Ok(())
    }

    fn test(&mut self, step: &Step, product: &str, expected_runs: usize) -> Result<()> {
        let run = pipeline::test(&self.sandbox, product)?;
        screen::test_run(product, &run);
        self.ran += run.ran;
        self.skipped += run.skipped;

        self.expect("the number of tests run", run.ran, expected_runs);
        let kinds: Vec<&str> = run.reasons.keys().map(String::as_str).collect();
        self.expect(
            "the reasons",
            kinds,
            if expected_runs > 0 { step.reasons.to_vec() } else { Vec::new() },
        );
        let failures = step.failures.iter().filter(|(failing, _)| *failing == product);
        self.expect(
            "the failures",
            run.failed,
            failures.map(|(_, test)| test.to_string()).collect(),
        );
        Ok(())
    }

    fn expect<T: PartialEq + Debug>(&mut self, what: &str, actual: T, expected: T) {
        if actual != expected {
            self.surprises += 1;
            screen::labelled(
                "",
                &paint(Style::Red, &format!("UNEXPECTED: {what}: {actual:?}, not {expected:?}")),
            );
        }
    }
}
