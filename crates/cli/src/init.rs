//! `init`.

use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use testsieve_config::Config;
use testsieve_core::text::count;
use testsieve_setup::draft::Draft;
use testsieve_setup::products::MOST_UNBUILT;
use testsieve_system::disk;

use crate::global::Global;
use crate::terminal;

/// Enough commits to show savings, and few enough to build in a break.
const FIRST_REPLAY: usize = 20;

#[derive(Args)]
#[command(after_help = "Examples:\n  testsieve init\n  testsieve init --product gateway sensor")]
pub struct Init {
    /// The products [default: those that can be found; of many, those that were built]
    #[arg(long = "product", short, value_name = "NAME", num_args = 1..)]
    products: Vec<String>,
    /// Replace a configuration that is there
    #[arg(long)]
    force: bool,
    /// Print the configuration instead of writing it
    #[arg(long)]
    stdout: bool,
}

impl Init {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        for name in &self.products {
            testsieve_config::check_name(name).map_err(|cause| anyhow!(cause))?;
        }
        let (_, root, repo) = testsieve_workspace::locate()?;
        let repo = repo.map_err(|cause| anyhow!("{cause}; run this inside your repository"))?;
        let file = global.config.clone().unwrap_or_else(|| root.join(testsieve_config::FILE_NAME));
        let name = disk::name_of(&root, &file);
        ensure!(
            self.force || self.stdout || file.symlink_metadata().is_err(),
            "{name} is there already; --stdout shows a new one, and --force replaces it"
        );
        let draft = testsieve_setup::init::draft(&repo, &self.products)?;
        let text = draft.to_toml();
        Config::parse(&name, &text).context("the proposal would not load, which is a bug")?;
        if self.stdout {
            return terminal::print(text);
        }
        disk::replace(&file, text.as_bytes()).with_context(|| format!("cannot write {name}"))?;
        let history = repo.head().ok().flatten().into_iter().flat_map(|it| repo.first_parents(it));
        terminal::print_lines(next_steps(&name, &draft, history.skip(1).take(FIRST_REPLAY).count()))
    }
}

fn next_steps(file: &str, draft: &Draft, past_commits: usize) -> Vec<String> {
    let sets = draft.suites.as_ref().map_or(0, |suites| suites.sets.len());
    let products = &draft.products;
    let mut lines = vec![format!(
        "Wrote {file} with {} and {}.",
        count(products.len(), "product"),
        count(sets, "test set")
    )];
    lines.extend(terminal::table(products.iter().map(|product| {
        let artifacts =
            if product.is_built { product.artifacts.join(" ") } else { "no artifacts yet".into() };
        [
            product.name.clone(),
            product.build.clone().unwrap_or("no build command".into()),
            artifacts,
        ]
    })));
    if !draft.left_out.is_empty() {
        let others = count(draft.left_out.len(), "other product");
        lines.push(format!("Left out {others} with no build here; --product names any of them."));
    }
    let is_catalogue = products.len() > MOST_UNBUILT && products.iter().all(|it| !it.is_built);
    let replay =
        format!("Run `testsieve replay HEAD~{past_commits}` to see what you would have saved.");
    let steps = [
        (is_catalogue, "Build the products that you test, and run `testsieve init --force`."),
        (draft.suites.is_none(), "Set `root` under [tests]: no Robot suite was found."),
        (products.iter().any(|it| it.build.is_none()), "Give each product its `build` command."),
        (
            products.iter().any(|it| it.is_built),
            "Check that `artifacts` lists the images that go on the target.",
        ),
        (
            draft.suites.as_ref().is_some_and(|suites| !suites.unset_variables.is_empty()),
            "Check the Robot `variables`, and which `test-sets` each product runs.",
        ),
        (true, "Run `testsieve doctor`. It builds twice, and names stamps and missing artifacts."),
        (past_commits > 0, &replay),
    ];
    lines.extend([String::new(), "Next:".into()]);
    let due = steps.iter().filter(|(is_due, _)| *is_due).zip(1..);
    lines.extend(due.map(|((_, step), number)| format!("  {number}. {step}")));
    lines
}
