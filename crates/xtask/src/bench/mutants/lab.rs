//! One worker's copy of the example: its baseline, and trials of mutants against it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::robot::{Patience, Robot, TestResult};
use super::sites::{Kind, Mutant};
use super::{Example, package};
use crate::answers::list;
use crate::process::Run;
use crate::sandbox::{Sandbox, SearchPath};

pub const GRANULARITIES: [&str; 2] = ["suite", "test"];

const CONFIG: &str = "testsieve.toml";
/// Or else a file whose use went unseen would run everything, and the miss would not show.
const UNCLAIMED: &str = "unclaimed = \"observe\"\n";

/// A product, and the full name of one of its tests.
pub type Test = (String, String);

pub struct Trial {
    pub mutant: Mutant,
    /// With Robot's messages.
    pub failed: BTreeMap<Test, String>,
    /// For each of [`GRANULARITIES`].
    pub selected: [BTreeSet<Test>; 2],
    /// Every test of each product whose image or test code changed.
    pub by_product: BTreeSet<Test>,
}

#[derive(Deserialize)]
struct Config {
    products: BTreeMap<String, Product>,
    #[serde(default)]
    run: Steps,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Steps {
    rig_set_up: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    run: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Product {
    #[serde(default)]
    test_sets: Vec<String>,
    variables: toml::Table,
}

impl Product {
    /// Owes nothing to testsieve, which it is the check on.
    fn full_run(&self, name: &str) -> Vec<String> {
        let variables = self.variables.iter().map(|(variable, value)| {
            let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            format!("--variable={variable}:{value}")
        });
        let sets = self.test_sets.iter().map(|set| format!("--suite=tests.{set}"));
        let rest = [format!("--variable=PRODUCT:{name}"), "--output=NONE".into(), "tests".into()];
        variables.chain(sets).chain(rest).collect()
    }
}

pub struct Lab {
    robot: Robot,
    sandbox: Sandbox,
    config: String,
    products: BTreeMap<String, Product>,
    steps: Vec<Step>,
    environment: BTreeMap<String, String>,
    /// Of the baseline's images, in the order of `products`.
    fingerprints: Vec<String>,
    /// Each test's time in runs without a mutant, added up.
    pub seconds: BTreeMap<Test, f64>,
}

impl Lab {
    pub fn with_baseline(
        search_path: &SearchPath,
        example: Example,
        only_product: Option<&str>,
    ) -> Result<Self> {
        let sandbox = Sandbox::new(search_path)?;
        sandbox.copy_tracked_files(&example.folder())?;
        let mut config = UNCLAIMED.to_owned() + &sandbox.read(CONFIG)?;
        config = config.replace("granularity = \"test\"\n", "");
        match example {
            Example::Meadow => package::install(&sandbox)?,
            Example::Pump { is_optimised_at_link: true } => {
                config = config.replace("build = \"make\"", "build = \"make LTO=1\"")
            }
            Example::Pump { .. } => {}
        }
        sandbox.write(CONFIG, &config)?;
        sandbox.run("git add --all")?;
        sandbox.run("git commit --message Baseline")?;
        let Config { mut products, run } = toml::from_str(&config)?;
        if let Some(only) = only_product {
            products.retain(|name, _| name == only);
            ensure!(!products.is_empty(), "the example has no product `{only}`");
        }
        let mut lab = Self {
            robot: Robot::start(&sandbox)?,
            products,
            steps: run.rig_set_up,
            environment: BTreeMap::new(),
            sandbox,
            config,
            fingerprints: Vec::new(),
            seconds: BTreeMap::new(),
        };
        lab.fingerprints = lab.build()?.context("the example does not build")?;
        for granularity in GRANULARITIES {
            lab.set_granularity(granularity)?;
            lab.time_everything()?;
            lab.pass_and_measure_everything()?;
        }
        for granularity in GRANULARITIES {
            let owed = lab.select(granularity)?;
            ensure!(owed.is_empty(), "the baseline leaves tests to run by {granularity}: {owed:?}");
        }
        Ok(lab)
    }

    fn pass_and_measure_everything(&self) -> Result<()> {
        for product in self.products.keys() {
            let run = format!("testsieve run --product {product} --all --output-dir ../results");
            self.command(&run).read()?;
            self.command(&format!("testsieve coverage run --product {product}")).read()?;
        }
        Ok(())
    }

    fn time_everything(&mut self) -> Result<()> {
        for (test, result) in self.full_run(Patience::Long)? {
            ensure!(result.failure.is_none(), "{test:?} fails without a mutant");
            *self.seconds.entry(test).or_default() += result.seconds;
        }
        Ok(())
    }

    /// With the bench's package, and the environment variable of the present mutant.
    fn command(&self, line: &str) -> Command {
        let mut command = self.sandbox.command(line);
        command.env("PYTHONPATH", package::folder(&self.sandbox)).envs(&self.environment);
        command
    }

    /// Nothing if the mutant does not build. No result is recorded, so the baseline stands.
    pub fn try_out(&mut self, mutant: Mutant) -> Result<Option<Trial>> {
        let about = || format!("the mutant {mutant}");
        if mutant.kind == Kind::Environment {
            self.environment.insert(mutant.file.clone(), mutant.content.clone());
            let trial = self.examine(&mutant).with_context(about);
            self.environment.clear();
            return trial;
        }
        let file = if mutant.kind == Kind::Package { package::MODULE } else { &mutant.file };
        let original = self.sandbox.read(file)?;
        self.sandbox.write(file, &mutant.content)?;
        let trial = self.examine(&mutant).with_context(about);
        self.sandbox.write(file, original)?;
        if mutant.kind == Kind::Step {
            // The next mutant must not meet what this one wrote.
            self.sandbox.run("git clean --force -d")?;
            for product in self.products.keys() {
                ensure!(self.set_up_rig(product)?, "a step fails without a mutant");
            }
        }
        trial
    }

    fn examine(&mut self, mutant: &Mutant) -> Result<Option<Trial>> {
        let Some(fingerprints) = self.build()? else { return Ok(None) };
        let selected = [self.select(GRANULARITIES[0])?, self.select(GRANULARITIES[1])?];
        let mut failed = self.run_everything(Patience::Short)?;
        let is_missed = |test| selected.iter().any(|tests| !tests.contains(test));
        // Only a time-out gets a second run, since the machine may be its cause.
        if failed.iter().any(|(test, message)| is_missed(test) && message.contains("Test timeout"))
        {
            failed = self.run_everything(Patience::Long)?;
        }

        let images = self.products.keys().zip(fingerprints.iter().zip(&self.fingerprints));
        let changed: BTreeSet<&String> = images
            .filter_map(|(product, (now, before))| (now != before).then_some(product))
            .chain(selected[0].iter().map(|(product, _)| product))
            .collect();
        let by_product =
            self.seconds.keys().filter(|(product, _)| changed.contains(product)).cloned().collect();
        Ok(Some(Trial { mutant: mutant.clone(), failed, selected, by_product }))
    }

    /// The products' fingerprints, if all of them build.
    fn build(&self) -> Result<Option<Vec<String>>> {
        self.sandbox.write(CONFIG, &self.config)?;
        let mut fingerprints = Vec::new();
        for product in self.products.keys() {
            let build = format!("testsieve build --product {product} --output ../build.xml");
            if !self.command(&build).attempt()?.status.success() {
                return Ok(None);
            }
            let record = fs::read_to_string(self.sandbox.beside("build.xml"))?;
            let fingerprint = record.lines().find(|line| line.contains("<fingerprint "));
            fingerprints.push(fingerprint.context("a build record has no fingerprint")?.into());
        }
        Ok(Some(fingerprints))
    }

    fn set_granularity(&self, granularity: &str) -> Result<()> {
        ensure!(self.config.contains("[tests]\n"), "{CONFIG} has no table `tests`");
        let setting = format!("[tests]\ngranularity = \"{granularity}\"\n");
        self.sandbox.write(CONFIG, self.config.replacen("[tests]\n", &setting, 1))
    }

    fn select(&self, granularity: &str) -> Result<BTreeSet<Test>> {
        self.set_granularity(granularity)?;
        let mut selected = BTreeSet::new();
        for product in self.products.keys() {
            let select = format!("testsieve select --product {product} --format json");
            let selection = serde_json::from_str(&self.command(&select).read()?)?;
            for run in list(&selection, "run")? {
                let name = run["test"].as_str().context("a selected test has no name")?;
                let test = (product.clone(), name.to_owned());
                ensure!(self.seconds.contains_key(&test), "{test:?} is not in the baseline");
                selected.insert(test);
            }
        }
        Ok(selected)
    }

    /// Whether every step succeeded.
    fn set_up_rig(&self, product: &str) -> Result<bool> {
        for step in &self.steps {
            let mut shell = self.command("sh -c");
            if !shell.arg(&step.run).env("PRODUCT", product).attempt()?.status.success() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Without testsieve, so that it hears of no failure. A step that fails, fails its product's tests.
    fn full_run(&mut self, patience: Patience) -> Result<BTreeMap<Test, TestResult>> {
        let mut results = BTreeMap::new();
        for (name, product) in &self.products {
            if self.set_up_rig(name)? {
                let run = self.robot.run(patience, &self.environment, &product.full_run(name))?;
                results
                    .extend(run.into_iter().map(|(test, result)| ((name.clone(), test), result)));
            } else {
                let failed = || TestResult { failure: Some("a step failed".into()), seconds: 0.0 };
                let tests = self.seconds.keys().filter(|(product, _)| product == name);
                results.extend(tests.map(|test| (test.clone(), failed())));
            }
        }
        Ok(results)
    }

    /// Returns the failures.
    fn run_everything(&mut self, patience: Patience) -> Result<BTreeMap<Test, String>> {
        let results = self.full_run(patience)?;
        ensure!(results.keys().eq(self.seconds.keys()), "Robot ran other tests than at first");
        Ok(results.into_iter().filter_map(|(test, result)| Some((test, result.failure?))).collect())
    }
}
