//! What runs first when rig time is short, and what may wait.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::order::Prefixes;
use crate::text::suggest;
use crate::time::{DAY, Period};

pub const DEFAULT_STRATEGY: &str = "ranking";
pub const FILE_ORDER: &str = "file-order";
pub const BUILT_IN_STRATEGIES: &[&str] = &[
    DEFAULT_STRATEGY,
    FILE_ORDER,
    "cheapest",
    "elbaum",
    "elbaum-order",
    "yoo",
    "wang",
    "fails-with-changes",
    "not-run-here",
];

/// Orders the tests that are owed. It never makes a test run that has proof.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Strategy {
    /// Tests that match any of these rules go first.
    pub first: Vec<Rule>,
    /// Tests that match any of these rules, and none of `first`, go last.
    pub last: Vec<Rule>,
    /// Defer every test that `first` does not match.
    pub only: bool,
    /// Among equals: `"ranking"`, the default, `"file-order"`, `"cheapest"`, `"yoo"` or `"wang"`.
    pub order: Order,
    /// Reorder only within runs of so many suites or atomic tests, taken in file order.
    pub window: Option<NonZeroUsize>,
    /// As `--budget`, which overrides it.
    pub budget: Option<Budget>,
    /// After so many deferrals in a row, a test goes before all others. Default: 5.
    pub max_deferrals: Option<NonZeroUsize>,
}

/// Among tests of equal priority: by the learned `ranking`, in `file-order`, the `cheapest` first,
/// by `yoo`'s mix of coverage, fault history and cost, or by `wang`'s recommender.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    #[default]
    Ranking,
    FileOrder,
    Cheapest,
    Yoo,
    Wang,
}

/// A test matches if all that is given holds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Rule {
    /// It has one of these names or full names, as by Robot's `--test`.
    pub tests: Vec<String>,
    /// It matches one of these Robot tag patterns.
    pub tags: Vec<String>,
    /// It has no result on this product. `false` gives the opposite.
    pub new: Option<bool>,
    /// It is new, or its own code changed. `false` gives the opposite.
    pub changed: Option<bool>,
    /// It failed in one of its last so many runs.
    pub failed_in_last: Option<NonZeroUsize>,
    /// It failed this long ago at most.
    pub failed_within: Option<Period>,
    /// It has not run for longer than this, or never.
    pub not_run_for: Option<Period>,
    /// It has not run in this environment for longer than this, or never.
    pub not_run_here_for: Option<Period>,
    /// It has a tag that matches this pattern, such as `REQ-*`, and that a commit message names.
    /// The commits since the product's last tested revision count, at most 50 first parents back.
    pub requirement: Option<String>,
    /// It is expected to take less than this.
    pub cheaper_than: Option<Period>,
    /// At least this share of its failures, from 0 to 1, were the only failure of their build.
    pub fails_alone: Option<f64>,
    /// It has at least this heat, from 0 to 1, for the files that changed since the product's last
    /// tested build.
    pub fails_with_changes: Option<f64>,
}

impl Strategy {
    /// Order prefixes are ignored under another order or `first` rules, which ask for suites to
    /// move.
    pub fn prefixes(&self) -> Prefixes {
        match self.order {
            Order::Ranking | Order::FileOrder if self.first.is_empty() => Prefixes::Hold,
            _ => Prefixes::Ignored,
        }
    }

    /// The configured strategy of this name, or else the built-in one.
    pub fn named(name: &str, configured: &BTreeMap<String, Self>) -> Result<Self, String> {
        let by = |order| Self { order, ..Self::default() };
        let first = |rule| Self { first: vec![rule], ..Self::default() };
        let windows = || Self {
            first: vec![
                Rule { failed_within: Some(Period(DAY)), ..Rule::default() },
                Rule { not_run_for: Some(Period(2 * DAY)), ..Rule::default() },
            ],
            ..by(Order::FileOrder)
        };
        Ok(match name {
            _ if configured.contains_key(name) => configured[name].clone(),
            DEFAULT_STRATEGY => by(Order::Ranking),
            FILE_ORDER => by(Order::FileOrder),
            "cheapest" => by(Order::Cheapest),
            "elbaum" => Self { only: true, ..windows() },
            "elbaum-order" => windows(),
            "yoo" => by(Order::Yoo),
            "wang" => by(Order::Wang),
            "fails-with-changes" => {
                first(Rule { fails_with_changes: Some(0.1), ..Rule::default() })
            }
            "not-run-here" => {
                first(Rule { not_run_here_for: Some(Period(7 * DAY)), ..Rule::default() })
            }
            _ => {
                let known = configured.keys().map(String::as_str);
                let known = known.chain(BUILT_IN_STRATEGIES.iter().copied());
                return Err(format!("unknown strategy `{name}`; {}", suggest(name, known)));
            }
        })
    }

    pub fn rules(&self) -> impl Iterator<Item = &Rule> {
        self.first.iter().chain(&self.last)
    }

    pub fn check(&self) -> Result<(), String> {
        let mut shares = self.rules().flat_map(|rule| [rule.fails_alone, rule.fails_with_changes]);
        if self.only && self.first.is_empty() {
            Err("`only` needs rules under `first`".into())
        } else if self.rules().any(|rule| *rule == Rule::default()) {
            Err("an empty rule would match every test".into())
        } else if shares.any(|share| share.is_some_and(|share| !(0.0..=1.0).contains(&share))) {
            Err("`fails-alone` and `fails-with-changes` lie between 0 and 1".into())
        } else {
            Ok(())
        }
    }
}

/// Rig time, such as `30m`, or a share of the time of the tests that are owed, such as `25%`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Budget {
    Time(Period),
    Percent(f64),
}

impl Budget {
    pub fn seconds(self, total: f64) -> f64 {
        match self {
            Self::Time(period) => period.0 as f64 / 1e6,
            Self::Percent(percent) => total * percent / 100.0,
        }
    }
}

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let budget = match text.trim().strip_suffix('%') {
            Some(number) => (number.trim().parse().ok())
                .filter(|percent| (0.0..=100.0).contains(percent))
                .map(Self::Percent),
            None => text.parse().ok().map(Self::Time),
        };
        budget.ok_or_else(|| {
            format!("`{text}` is no budget; write a time such as `30m`, or 0% to 100%")
        })
    }
}

impl TryFrom<String> for Budget {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Budget> for String {
    fn from(budget: Budget) -> Self {
        match budget {
            Budget::Time(period) => period.into(),
            Budget::Percent(percent) => format!("{percent}%"),
        }
    }
}

impl JsonSchema for Budget {
    fn schema_name() -> Cow<'static, str> {
        "Budget".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "examples": ["30m", "25%"] })
    }
}
