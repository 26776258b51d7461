//! `select`, and the way from a checkout to a selection that `verify` and `explain` share.

mod robot;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
pub use robot::Launch;
use serde::Serialize;
use testsieve_api::{Backend, Error, OFFLINE_SELECTION, SelectRequest};
use testsieve_core::config::Budget;
use testsieve_core::plan::Plan;
use testsieve_core::selection::{Selection, split_over_rigs};
use testsieve_core::suite::Inventory;
use testsieve_core::time::{self, Period};
use testsieve_workspace::{RunFacts, Workspace, read_record};

use crate::Global;
use crate::terminal::{self, count, warn};

/// What is to be tested, and on what terms.
#[derive(Args, Clone, Default)]
pub struct Terms {
    /// The coverage XML of each component [default: this work tree's last builds]
    #[arg(long = "build", value_name = "FILE")]
    pub builds: Vec<PathBuf>,
    /// Only this test set; may be repeated
    #[arg(long = "set", value_name = "SET")]
    pub sets: Vec<String>,
    /// A label for what else must be equal, such as a class of rig
    #[arg(
        long,
        env = "TESTSIEVE_ENVIRONMENT",
        default_value = "",
        hide_default_value = true,
        hide_env_values = true
    )]
    pub environment: String,
    /// A Robot variable that the tests get. Passes count only for the same value
    #[arg(long = "variable", value_name = "NAME:VALUE", value_parser = variable)]
    pub variables: Vec<(String, String)>,
    /// How long a pass counts, in place of the configured `max-age`
    #[arg(long, value_name = "PERIOD")]
    pub max_age: Option<Period>,
    /// Count only passes recorded with the token of this name; may be repeated
    #[arg(long, value_name = "TOKEN_NAME")]
    pub trust: Vec<String>,
}

/// What runs first, and what may wait.
#[derive(Args, Clone, Default)]
pub struct Ordering {
    /// How to order the tests: a table under [strategies], or ranking, file-order, cheapest, elbaum,
    /// elbaum-order, yoo or wang [default: the configured one, or ranking]
    #[arg(long, value_name = "NAME", env = "TESTSIEVE_STRATEGY", hide_env_values = true)]
    pub strategy: Option<String>,
    /// Defer the tests that do not fit into this rig time or share of it, such as 30m or 25%
    #[arg(long, env = "TESTSIEVE_BUDGET", hide_env_values = true, overrides_with = "budget")]
    pub budget: Option<Budget>,
}

impl Ordering {
    pub fn request(&self, product: &str) -> SelectRequest {
        let strategy = self.strategy.clone().filter(|name| !name.is_empty());
        SelectRequest {
            product: product.into(),
            strategy,
            budget: self.budget,
            ..SelectRequest::default()
        }
    }
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once([':', '=']).filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("write NAME:VALUE")
}

pub struct Selected {
    pub selection: Selection,
    pub plan: Plan,
    pub inventory: Inventory,
    /// The files that the fingerprints stand for, each with its id.
    pub subject: Vec<(String, String)>,
}

impl Terms {
    pub fn facts(&self) -> RunFacts {
        RunFacts {
            environment: self.environment.clone(),
            variables: self.variables.iter().cloned().collect(),
        }
    }

    /// For a run: it says why everything runs, and a product without tests is a mistake.
    pub fn select_tests(
        &self,
        global: &Global,
        workspace: &Workspace,
        request: SelectRequest,
    ) -> Result<Selected> {
        let selected =
            self.select(global, workspace, request, |backend, request| backend.select(request))?;
        let Selection { product, fallback, .. } = &selected.selection;
        ensure!(
            !selected.plan.suites.is_empty(),
            "{product} has no test to run or skip; check its `test-sets` and tags"
        );
        fallback.iter().for_each(|cause| warn(format!("all tests of {product} run: {cause}")));
        Ok(selected)
    }

    /// Fails only for the user's mistakes. For any other trouble the answer is to run everything.
    pub fn select(
        &self,
        global: &Global,
        workspace: &Workspace,
        request: SelectRequest,
        ask: impl Fn(&dyn Backend, &SelectRequest) -> Result<Selection, Error>,
    ) -> Result<Selected> {
        let name = request.product.clone();
        let product = workspace.product(&name)?;
        workspace.config.check_strategy(request.strategy.as_deref()).map_err(anyhow::Error::msg)?;
        let everything = |plan: Plan, inventory, cause: String| {
            let id = format!("{OFFLINE_SELECTION}{}", testsieve_service::random_id()?);
            Ok(Selected {
                selection: Selection::everything(id, &name, &plan, &self.sets, &cause),
                plan,
                inventory,
                subject: Vec::new(),
            })
        };
        let survey = match workspace.survey() {
            Ok(survey) => survey,
            Err(error) => {
                let (inventory, plan) = workspace.plan_without_git(product);
                workspace.check_sets(&name, &inventory, &self.sets)?;
                return everything(plan, inventory, format!("{error:#}"));
            }
        };
        workspace.check_sets(&name, &survey.inventory, &self.sets)?;
        let (named, unreadable): (Vec<_>, Vec<_>) =
            self.builds.iter().map(|file| read_record(file)).partition(Result::is_ok);
        let mut evidence =
            survey.frame(&name, named.into_iter().flatten().collect(), &self.facts())?;
        if let Some(error) = unreadable.into_iter().find_map(Result::err) {
            return everything(evidence.plan, survey.inventory, format!("{error:#}"));
        }
        let request = SelectRequest {
            test_sets: Some(self.sets.clone()).filter(|sets| !sets.is_empty()),
            branch: workspace.branch(),
            max_age: self.max_age,
            trust: self.trust.clone(),
            documents: std::mem::take(&mut evidence.documents),
            frame: Some(evidence.frame),
            ..request
        };
        match global
            .connect_and_deliver(Some(workspace))
            .and_then(|backend| ask(&*backend, &request))
        {
            Ok(selection)
                if selection.product == name
                    && selection.accounts_for(&evidence.plan, &self.sets) =>
            {
                Ok(Selected {
                    selection,
                    plan: evidence.plan,
                    inventory: survey.inventory,
                    subject: evidence.subject,
                })
            }
            Ok(_) => everything(
                evidence.plan,
                survey.inventory,
                "the sidecar's answer does not list this checkout's tests".into(),
            ),
            Err(error) => everything(evidence.plan, survey.inventory, error.to_string()),
        }
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A summary by test set
    Text,
    /// Every test, with its reasons or its proof
    Json,
    /// The test sets to run, one name a line
    Sets,
    /// An argument file for `robot -A FILE`
    Robot,
}

#[derive(Args)]
#[command(
    after_help = "Example:\n  testsieve select --product gateway --format robot > selection.args\n  robot -A selection.args"
)]
pub struct Select {
    /// The product, as named in the configuration
    #[arg(long, short)]
    product: String,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    ordering: Ordering,
    /// Run everything, and remember what would have been skipped
    #[arg(long, visible_alias = "shadow")]
    all: bool,
    /// Also skip when a descendant of each of the frame's revisions has passed
    #[arg(long)]
    skip_superseded: bool,
    /// Add `rigs` to the JSON: the sets, dealt to this many rigs by their recorded durations
    #[arg(long, value_name = "N")]
    split: Option<std::num::NonZeroUsize>,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct WithRigs<'a> {
    #[serde(flatten)]
    selection: &'a Selection,
    rigs: Vec<Vec<String>>,
}

impl Select {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let workspace = global.workspace()?;
        let request = SelectRequest {
            all: self.all,
            skip_superseded: self.skip_superseded,
            ..self.ordering.request(&self.product)
        };
        let selected = self.terms.select_tests(global, &workspace, request)?;
        let selection = &selected.selection;
        match (self.format, self.split) {
            (Format::Text, _) => terminal::print_lines(summary(selection)),
            (Format::Json, None) => terminal::print_json(selection),
            (Format::Json, Some(rigs)) => terminal::print_json(&WithRigs {
                selection,
                rigs: split_over_rigs(selection, rigs.get()),
            }),
            (Format::Sets, _) => {
                warn(format!("record the results with --selection {}", selection.id));
                terminal::print_lines(&selection.test_sets)
            }
            (Format::Robot, _) => terminal::print(
                Launch::new(&workspace, &selected, &self.terms.variables)?.for_selection(),
            ),
        }
    }
}

pub fn summary(selection: &Selection) -> Vec<String> {
    let (run, skip) = (selection.run.len(), selection.skip.len());
    let id = if selection.id.is_empty() {
        String::new()
    } else {
        format!(" (selection {})", selection.id)
    };
    let rows = selection.sets.iter().map(|set| {
        let verdict = match (set.run, set.deferred) {
            (0, 0) => format!("skip {}", set.skip),
            (0, deferred) => format!("defer {deferred} of {}", deferred + set.skip),
            (run, deferred) => format!("run {run} of {}", run + set.skip + deferred),
        };
        let time = (set.estimated_seconds >= 1.0)
            .then(|| format!(", about {}", time::spoken(set.estimated_seconds.round())));
        [set.name.clone(), verdict + &time.unwrap_or_default(), set.summary.clone()]
    });
    let deferred = selection.deferred.len();
    let waiting = if deferred > 0 { format!(", defer {deferred}") } else { String::new() };
    [
        vec![format!(
            "{}: run {run} of {}{waiting}{id}",
            selection.product,
            count(run + skip + deferred, "test")
        )],
        terminal::table(rows),
    ]
    .concat()
}
