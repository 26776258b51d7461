//! The options that `select` shares with other commands.

use std::path::PathBuf;

use clap::Args;
use testsieve_api::SelectRequest;
use testsieve_client::Terms;
use testsieve_core::strategy::Budget;
use testsieve_core::time::Period;

/// What is to be tested, and on what terms.
#[derive(Args, Clone, Default)]
pub struct TermsOptions {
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

impl TermsOptions {
    pub fn terms(&self) -> Terms {
        let Self { builds, sets, environment, variables, max_age, trust } = self.clone();
        Terms { builds, sets, environment, variables, max_age, trust, ..Terms::default() }
    }
}

/// What runs first, and what may wait.
#[derive(Args, Clone, Default)]
pub struct Ordering {
    /// How to order the tests: a table under [strategies], or ranking, file-order, cheapest,
    /// elbaum, elbaum-order, yoo or wang [default: the configured one, or ranking]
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
    let with_equals = text.split_once('=').filter(|(name, _)| !name.contains(':'));
    let parts = with_equals.or_else(|| testsieve_core::variable::parse(text));
    let parts = parts.filter(|(name, _)| !name.is_empty());
    parts.map(|(name, value)| (name.into(), value.into())).ok_or("write NAME:VALUE")
}
