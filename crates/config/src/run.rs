//! How `testsieve run` runs tests: profiles, rigs and the quarantine.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;
use testsieve_core::strategy::Budget;
use testsieve_core::text::suggest;
use testsieve_core::time::Period;
use testsieve_core::{Digest, Fields};

use super::{Config, Scalar};

const DEFAULT_GRACE_PERIOD: Duration = Duration::from_secs(600);

/// One way to run the tests. What a profile leaves out comes from `[run]`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Profile {
    /// Only these of the product's test sets. Default: all.
    pub sets: Option<Vec<String>>,
    /// Run everything, as `--all` does.
    pub all: Option<bool>,
    /// As `--environment`.
    pub environment: Option<String>,
    /// As `--strategy`.
    pub strategy: Option<String>,
    /// As `--budget`.
    pub budget: Option<Budget>,
    /// Robot variables, as `--variable`.
    pub variables: Option<BTreeMap<String, Scalar>>,
    /// The command that starts Robot, word by word. For `renode-test`, or another launcher of suite
    /// files, the word `"{suites}"` stands for those. Default: `["robot"]`.
    pub robot: Option<Vec<String>>,
    /// The command that merges the outputs. Default: `robot`'s, with that word replaced.
    pub rebot: Option<Vec<String>>,
    /// Further options for Robot.
    pub arguments: Option<Vec<String>>,
    /// The pool, by names from `[rigs]`. Default: this machine alone.
    pub rigs: Option<Vec<String>>,
    /// In place of `rigs`: so many workers on this machine.
    pub workers: Option<NonZeroUsize>,
    /// One Robot process for all of a rig's suites, for tests that share global state.
    pub one_process: Option<bool>,
    /// `"never"`, `"on-failure"`, `"always"` or `"flaky"`. Default: on failure if `retries` is set,
    /// and else never.
    pub retry: Option<Retry>,
    /// How often a suite may run again. Default: 1 if `retry` is set, and else 0.
    pub retries: Option<usize>,
    /// Stop gently after so many failed tests.
    pub max_failures: Option<NonZeroUsize>,
    /// How long a stop by SIGTERM or SIGHUP may take. After half of it a running test is failed,
    /// so that its teardown begins; after all of it everything is killed. `snapshots` uses
    /// that of `[run]`. Default: `"10m"`.
    pub grace_period: Option<Period>,
    /// Steps before the whole run.
    pub set_up: Option<Vec<Step>>,
    /// Steps after the whole run, also after a failure or a gentle stop.
    pub tear_down: Option<Vec<Step>>,
    /// Steps before a rig's first suite.
    pub rig_set_up: Option<Vec<Step>>,
    /// Steps after a rig's last suite.
    pub rig_tear_down: Option<Vec<Step>>,
    /// Steps before each suite and after each failure. A rig that fails one leaves the pool.
    pub health_check: Option<Vec<Step>>,
}

/// Which suites run again: `never` any, those that failed (`on-failure`), `always` all, or those
/// whose failed tests all have a `flaky` history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Retry {
    Never,
    OnFailure,
    Always,
    Flaky,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// A shell command, run at the repository root.
    pub run: String,
    /// When it is killed and counts as failed. Default: `10m`.
    #[serde(default = "default_timeout")]
    pub timeout: Period,
}

pub(super) fn default_timeout() -> Period {
    Period(600_000_000)
}

/// A place where tests run.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Rig {
    /// Robot variables, such as its serial port. They are no part of any fingerprint, and cannot
    /// override those of a product or profile.
    pub variables: BTreeMap<String, Scalar>,
    /// The products that it can test. Default: all.
    pub products: Option<Vec<String>>,
    /// Its equipment, for tests tagged `testsieve:needs:NAME`.
    pub has: Vec<String>,
}

/// Tests that run, but whose failures do not fail the run.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Quarantine {
    /// A name or full name, matched as by Robot's `--test`.
    pub test: String,
    /// The last day, in UTC: `2027-02-01`.
    pub until: Day,
    /// Shown with each failure.
    #[serde(default)]
    pub reason: String,
}

/// A TOML date, or the same in quotes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(try_from = "Scalar")]
pub struct Day(pub Date);

impl TryFrom<Scalar> for Day {
    type Error = String;

    fn try_from(Scalar(text): Scalar) -> Result<Self, String> {
        text.trim().parse().map(Self).map_err(|_| format!("`{text}` is no day; write 2027-01-31"))
    }
}

impl JsonSchema for Day {
    fn schema_name() -> Cow<'static, str> {
        "Day".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": "string", "format": "date" })
    }
}

impl Profile {
    /// This, with `base` for whatever it leaves out.
    pub fn over(self, base: Self) -> Self {
        let (rigs, workers) = match (self.rigs, self.workers) {
            (None, None) => (base.rigs, base.workers),
            own => own,
        };
        let joined = base.variables.into_iter().chain(self.variables).flatten().collect();
        // A profile's number of retries overrides a `never` that it would inherit from `base`.
        let inherited = base.retry.filter(|retry| self.retries.is_none() || *retry != Retry::Never);
        Self {
            sets: self.sets.or(base.sets),
            all: self.all.or(base.all),
            environment: self.environment.or(base.environment),
            strategy: self.strategy.or(base.strategy),
            budget: self.budget.or(base.budget),
            variables: Some(joined),
            robot: self.robot.or(base.robot),
            rebot: self.rebot.or(base.rebot),
            arguments: self.arguments.or(base.arguments),
            rigs,
            workers,
            one_process: self.one_process.or(base.one_process),
            retry: self.retry.or(inherited),
            retries: self.retries.or(base.retries),
            max_failures: self.max_failures.or(base.max_failures),
            grace_period: self.grace_period.or(base.grace_period),
            set_up: self.set_up.or(base.set_up),
            tear_down: self.tear_down.or(base.tear_down),
            rig_set_up: self.rig_set_up.or(base.rig_set_up),
            rig_tear_down: self.rig_tear_down.or(base.rig_tear_down),
            health_check: self.health_check.or(base.health_check),
        }
    }

    pub fn robot(&self) -> Vec<String> {
        self.robot.clone().unwrap_or_else(|| vec!["robot".into()])
    }

    pub fn grace_period(&self) -> Duration {
        self.grace_period
            .map_or(DEFAULT_GRACE_PERIOD, |period| Duration::from_micros(period.0 as u64))
    }

    /// When a suite runs again, and how often at most.
    pub fn retrying(&self) -> (Retry, usize) {
        match (self.retry, self.retries) {
            (Some(Retry::Never), _) | (None, None) | (_, Some(0)) => (Retry::Never, 0),
            (retry, times) => (retry.unwrap_or(Retry::OnFailure), times.unwrap_or(1)),
        }
    }

    /// The key that is wrong, and why.
    pub(super) fn check(&self, config: &Config) -> Result<(), (&'static str, String)> {
        for (key, command) in [("robot", &self.robot), ("rebot", &self.rebot)] {
            if command.as_ref().is_some_and(Vec::is_empty) {
                return Err((key, "a command needs at least one word".into()));
            }
        }
        config.check_strategy(self.strategy.as_deref()).map_err(|cause| ("strategy", cause))?;
        if self.rigs.is_some() && self.workers.is_some() {
            return Err(("workers", "give `rigs` or `workers`, not both".into()));
        }
        for (index, name) in self.rigs.iter().flatten().enumerate() {
            config.check_rig(name).map_err(|cause| ("rigs", cause))?;
            if self.rigs.iter().flatten().take(index).any(|other| other == name) {
                return Err(("rigs", format!("`{name}` is listed twice")));
            }
        }
        Ok(())
    }
}

impl Config {
    /// Where no rig is configured, a name is only recorded.
    pub fn check_rig(&self, name: &str) -> Result<(), String> {
        if self.rigs.is_empty() || self.rigs.contains_key(name) {
            return super::check_name(name);
        }
        Err(format!(
            "unknown rig `{name}`; {}",
            suggest(name, self.rigs.keys().map(String::as_str))
        ))
    }

    /// The named profile over `[run]`, or that alone.
    pub fn profile(&self, name: Option<&str>) -> Result<Profile, String> {
        let Some(name) = name else { return Ok(self.run.clone()) };
        let own = self.profiles.get(name).ok_or_else(|| {
            let known = self.profiles.keys().map(String::as_str);
            format!("unknown profile `{name}`; {}", suggest(name, known))
        })?;
        Ok(own.clone().over(self.run.clone()))
    }
}

impl Config {
    /// Each profile as it is used, by its name. `[run]` alone has the empty name.
    fn profiles_in_effect(&self) -> impl Iterator<Item = (&str, Profile)> {
        let named =
            self.profiles.iter().map(|(name, own)| (&**name, own.clone().over(self.run.clone())));
        [("", self.run.clone())].into_iter().chain(named)
    }

    /// A digest of each setting that a run can be seen to use. One that is not set is left out.
    pub fn run_settings(&self) -> BTreeMap<String, Digest> {
        let digest = |texts: &mut dyn Iterator<Item = &String>| {
            texts.fold(&mut Fields::default(), Fields::text).finish()
        };
        let mut settings = BTreeMap::new();
        for (name, profile) in self.profiles_in_effect() {
            for (key, steps) in profile.steps_before_tests().filter(|(_, it)| !it.is_empty()) {
                let texts = &mut steps.iter().map(|step| &step.run);
                settings.insert(format!("{name}/{key}"), digest(texts));
            }
            let robot = profile.robot.iter().map(|words| digest(&mut words.iter()));
            settings.extend(robot.map(|id| (format!("{name}/robot"), id)));
        }
        for (name, rig) in self.rigs.iter().filter(|(_, rig)| !rig.variables.is_empty()) {
            let texts = &mut rig.variables.iter().flat_map(|(name, value)| [name, &value.0]);
            settings.insert(format!("rig/{name}"), digest(texts));
        }
        settings
    }

    /// The commands that can bear on a test, in any profile.
    pub fn step_texts(&self) -> Vec<String> {
        let of_profile = |(_, profile): (&str, Profile)| {
            let steps = profile.steps_before_tests().flat_map(|(_, steps)| steps);
            let words = profile.robot.iter().flatten().cloned();
            steps.map(|step| step.run.clone()).chain(words).collect::<Vec<_>>()
        };
        self.profiles_in_effect().flat_map(of_profile).collect()
    }
}

impl Profile {
    fn steps_before_tests(&self) -> impl Iterator<Item = (&str, &[Step])> {
        let all = [
            ("set-up", &self.set_up),
            ("rig-set-up", &self.rig_set_up),
            ("health-check", &self.health_check),
        ];
        all.into_iter().map(|(key, steps)| (key, steps.as_deref().unwrap_or_default()))
    }
}
