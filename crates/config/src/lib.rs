//! `testsieve.toml`. The doc comments here become the descriptions in its JSON Schema.

mod after;
mod checked;
mod classifier;
mod coverage;
mod formats;
mod machines;
pub mod metafile;
mod parse;
pub mod planning;
mod run;
mod sets;

use std::borrow::Cow;
use std::collections::BTreeMap;

pub use checked::{Expression, RepoPath};
pub use classifier::Classifier;
pub use coverage::FunctionCoverage;
pub use formats::{ParseOptions, SuiteFormats};
pub use machines::{
    Catalog, Component, Contents, Instances, Reads, SNAPSHOT_PREFIX, SnapshotFile, Snapshots,
    Workload, variable_suffix,
};
pub use parse::{ConfigError, check_name};
pub use run::{Profile, Quarantine, Retry, Rig, Step};
use schemars::JsonSchema;
use serde::Deserialize;
pub use sets::{TestSets, child_name};
use testsieve_core::patterns::{Pattern, Patterns};
use testsieve_core::strategy::Strategy;
use testsieve_core::text::suggest;
use testsieve_core::time::Period;

use crate::metafile::Metafile;

pub const FILE_NAME: &str = "testsieve.toml";
const ENCODINGS: &[&str] = &["bin", "hex", "ihex", "srec", "s19", "uf2", "elf"];
pub const MAIN_COMPONENT: &str = "main";
/// Under this name a repository of tests registers its revisions.
pub const TESTS_COMPONENT: &str = "tests";

/// What no rig job uses. A file that may steer a checkout, a pipeline or an installation does not
/// belong here, even if it also holds a linter's settings, as `pyproject.toml` and `tox.ini` do.
pub const DEFAULT_IGNORE: &[&str] = &[
    "docs/**",
    "doc/**",
    "*.md",
    "*.rst",
    "*.adoc",
    "README",
    "README.txt",
    "{CHANGELOG,ChangeLog,changelog}{,.txt,.yaml,.yml}",
    "AUTHORS",
    "LICENSE*",
    "LICENCE*",
    "COPYING*",
    "NOTICE",
    // Release notes.
    "{CHANGES,NEWS,RELEASE_NOTES,RELEASE-NOTES,RELEASENOTES}{,.txt}",
    "{ReleaseNotes,release_notes,release-notes}.txt",
    "{releasenotes,release_notes,release-notes}/**/*.{txt,yaml,yml}",
    "changelog.d/**",
    // People.
    "{CODEOWNERS,OWNERS,OWNERS_ALIASES}",
    "MAINTAINERS{,.txt,.yaml,.yml}",
    "{AUTHORS.txt,CONTRIBUTORS,CONTRIBUTORS.txt,CREDITS}",
    ".mailmap",
    ".git-blame-ignore-revs",
    // Templates.
    ".github/{ISSUE_TEMPLATE,PULL_REQUEST_TEMPLATE,DISCUSSION_TEMPLATE}/**",
    ".gitlab/{issue_templates,merge_request_templates}/**",
    // Editors.
    ".{editorconfig,clangd,dir-locals.el}",
    ".vscode/*.json",
    ".idea/**",
    // Formatters and linters.
    ".{clang-format,clang-format-ignore,clang-tidy,astylerc,checkpatch.conf}",
    "{,.}{uncrustify.cfg,rustfmt.toml,clippy.toml,CPPLINT.cfg}",
    "{,.}{pylintrc,ruff.toml,mypy.ini,robocop.toml,robotidy.toml}",
    ".{flake8,isort.cfg,style.yapf,robocop,shellcheckrc,codespellrc,gitlint,prettierignore}",
    ".{cmake-format,prettierrc,markdownlint,yamllint}{,.json,.yaml,.yml}",
    ".pre-commit-config.yaml",
];

/// The configuration of testsieve.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// Files that count for nothing when no build, test or rule claims them. Your list replaces the
    /// default, which `testsieve init` writes out in a comment. It has documentation (`docs/**`,
    /// `doc/**`, `*.md`, `*.rst`, `*.adoc`, `README`), licences, changelogs and release notes,
    /// owners and maintainers files, `.mailmap`, issue and pull request templates, and the settings
    /// of editors, formatters and linters (`.editorconfig`, `.clang-format`, `ruff.toml`). It has
    /// nothing that a pipeline may act on, such as scripts, workflows, `.gitattributes` or
    /// `pyproject.toml`.
    #[serde(default = "default_ignore")]
    pub ignore: Patterns,
    /// `"observe"` declares that whatever touches a rig happens inside an observed run, so a change
    /// to a file that nothing used selects no test. Default: `"run"`, which selects every test.
    #[serde(default)]
    pub unclaimed: Unclaimed,
    /// How long a pass stays proof: `"36h"`, `"2w"`. Default: `"7d"`.
    #[serde(default = "default_max_age")]
    pub max_age: Period,
    /// ELF variables that differ in every build, such as a build number. Their bytes are masked.
    /// Commit ids, dates and the checkout's path need no entry.
    #[serde(default)]
    pub stamp_symbols: Vec<String>,
    /// Files that differ in every build. They count for nothing.
    #[serde(default)]
    pub stamp_files: Patterns,
    /// Where the suites are, and how they are treated.
    #[serde(default)]
    pub tests: Tests,
    /// When the git hooks block.
    #[serde(default)]
    pub hook: Hook,
    /// When everything runs.
    #[serde(default)]
    pub full_run: FullRun,
    /// Named groups of suites. A child of the test root that no set covers is a set of its own.
    #[serde(default)]
    pub test_sets: BTreeMap<String, TestSet>,
    /// The hardware variants, each with its own build.
    #[serde(default)]
    pub products: BTreeMap<String, Product>,
    /// Files that hold one entry per product.
    #[serde(default)]
    pub metafiles: Vec<Metafile>,
    /// Test code that belongs to a source module.
    #[serde(default)]
    pub test_code: Vec<TestCodeRule>,
    /// The strategy of a selection that names none. Default: `"ranking"`.
    pub strategy: Option<String>,
    /// Named ways to order the tests that are owed, and to defer some.
    #[serde(default)]
    pub strategies: BTreeMap<String, Strategy>,
    /// How `testsieve run` runs the tests, unless a profile says otherwise.
    #[serde(default)]
    pub run: Profile,
    /// Named ways to run, such as `local` or `nightly`, for `run --profile`.
    #[serde(default)]
    pub profiles: BTreeMap<String, Profile>,
    /// The rigs that `run` can use.
    #[serde(default)]
    pub rigs: BTreeMap<String, Rig>,
    /// Tests that run, but whose failures do not fail the run.
    #[serde(default)]
    pub quarantine: Vec<Quarantine>,
    /// The cost of making a snapshot, beside what it installs, in seconds. Default: as measured.
    pub snapshot_cost: Option<f64>,
    /// The cost of keeping one machine image that is not empty. Default: 0.
    #[serde(default)]
    pub storage_cost: f64,
    /// The most snapshots that a plan makes and keeps.
    pub max_snapshots: Option<i64>,
    /// What is installed on test machines.
    #[serde(default)]
    pub components: BTreeMap<String, Component>,
    /// The machine images that exist without testsieve, each with the components that it holds.
    #[serde(default)]
    pub images: Contents,
    /// The kinds of test machine, each with the components that it needs.
    #[serde(default)]
    pub machines: Contents,
    /// The commands that make machine images.
    #[serde(default)]
    pub snapshots: Snapshots,
    /// Where this file lies in the repository, if it does.
    #[serde(skip)]
    pub own_path: Option<String>,
}

fn default_ignore() -> Patterns {
    Patterns::parse(DEFAULT_IGNORE).expect("the default patterns are valid")
}

fn default_max_age() -> Period {
    Period(7 * 24 * 3600 * 1_000_000)
}

/// Where the Robot suites are, and how they are treated.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Tests {
    /// What `robot` is started on. Default: `"tests"`, or the folder that holds the sets' paths.
    pub root: Option<RepoPath>,
    /// `"test"` declares all tests independent. The tag `testsieve:atomic` does so for one.
    /// Default: `"suite"`.
    pub granularity: Granularity,
    /// Whether a test that is skipped at run time counts as passed. A skip by `--skip`, or one that
    /// covers a failure, never does. Default: `false`.
    pub reuse_skips: bool,
    /// Folders for Robot's `--pythonpath`.
    pub python_path: Vec<RepoPath>,
    /// The extensions of suite files, as Robot's `--extension`: `["robot", "txt"]`. Default:
    /// `robot`, `robot.rst`, `robot.md` and `rbt`.
    pub extensions: Option<Vec<String>>,
    /// Robot's `--parser`s, each with the extensions that it reads:
    /// `{ "lib/Gherkin.py" = ["feature"] }`. Their suites always run.
    pub parsers: BTreeMap<String, Vec<String>>,
    /// Variables and untracked files that differ in every run without changing what a test does,
    /// such as a port that each run is given: `["PORT", "/var/lock/rig-*"]`. They void no pass.
    pub volatile: Patterns,
    /// What this command's options for Robot add to `extensions` and `parsers`.
    #[serde(skip)]
    pub given: ParseOptions,
}

/// What a change to a file that nothing is known to use does: it makes everything `run`, or with
/// `observe` it counts for nothing against a pass that was observed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Unclaimed {
    #[default]
    Run,
    Observe,
}

/// What runs or is skipped as one: a `suite` file, or each `test`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Granularity {
    #[default]
    Suite,
    Test,
}

/// When everything runs, as with `--all`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FullRun {
    /// Always run everything, as in the first weeks. Default: `false`.
    pub shadow: bool,
    /// On these branches: `["release/*"]`. The branch is the first that is set of
    /// `TESTSIEVE_BRANCH`, `CHANGE_TARGET`, `BRANCH_NAME`, `GERRIT_BRANCH`, `GERRIT_REFNAME` and
    /// `GIT_BRANCH`, or else git's.
    pub branches: Patterns,
    /// When the message of HEAD, or of a parent of a merge, has this line. In another repository's
    /// commit, it voids the passes from before that build. Default: `"Testsieve: all"`.
    pub trailer: String,
}

impl Default for FullRun {
    fn default() -> Self {
        Self { shadow: false, branches: Patterns::default(), trailer: "Testsieve: all".into() }
    }
}

impl FullRun {
    pub fn is_asked_for(&self, commit_message: &str) -> bool {
        let folded = |line: &str| line.split_whitespace().collect::<String>().to_lowercase();
        let trailer = folded(&self.trailer);
        !trailer.is_empty() && commit_message.lines().any(|line| folded(line) == trailer)
    }
}

/// The git hooks.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Hook {
    /// `"unclaimed"` stops a commit or push that changes an unclaimed file; `"affected"` one that
    /// affects any product. Default: `"never"`.
    pub block: Block,
    /// Lets pre-push build the flagged products as `affected --exact` does, for at most this long,
    /// such as `"30s"`. Default: it builds nothing.
    pub exact: Option<Period>,
}

/// When a hook stops a commit or push: `never`, for an `unclaimed` file, or when any product is
/// `affected`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Block {
    #[default]
    Never,
    Unclaimed,
    Affected,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct TestSet {
    /// Folders, suites or globs. Default: the root's child of this name; with `include`, the whole
    /// root.
    pub paths: Patterns,
    /// Robot tag patterns, of which a test must match one.
    pub include: Vec<String>,
    /// Robot tag patterns that leave a test out.
    pub exclude: Vec<String>,
    /// Further files that count for this set.
    pub inputs: Patterns,
    /// Never skip it.
    pub always: bool,
    /// Sets that prepare the target for this one: `["provision"]`. Whenever a test of this set
    /// runs, all their tests run first, on the same rig, and a change to them counts for this set.
    pub after: Vec<String>,
    /// The file and line of `after`.
    #[serde(skip)]
    pub after_place: (String, usize),
    /// Resources that its suites hold, so that `run` lets no other suite use them meanwhile.
    pub exclusive: Vec<String>,
    /// How many instances of each test machine one run of it starts: `{ front = 3 }`.
    pub machines: Instances,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Product {
    /// A shell command, run at the root by `build` without a command, `replay`, `doctor` and
    /// `affected --exact`.
    pub build: Option<String>,
    /// The build's dependency files, or the folders that hold them. Found automatically when left
    /// out.
    pub depfiles: Patterns,
    /// The product's images. With these, the fingerprint is of them and of every other final output
    /// of the build, and not of the sources.
    pub artifacts: Patterns,
    /// Outputs whose bytes differ in every build, such as signed images. They count by the scripts
    /// and data that the build used, and their SHA-256 is recorded for audits.
    pub signed_artifacts: Patterns,
    /// Further files that count for this product. Untracked ones count too, where the pattern names
    /// their folder.
    pub inputs: Patterns,
    /// The sets that test it, with those that they come `after`. Default: all.
    pub test_sets: Option<Vec<String>>,
    /// Robot tag patterns, of which a test must match one.
    pub include: Vec<String>,
    /// Robot tag patterns that leave a test out.
    pub exclude: Vec<String>,
    /// Robot variables. `PRODUCT` is always set. A file that a value names is an input, unless it
    /// is an artifact or its `.bin` or `.hex` namesake.
    pub variables: BTreeMap<String, Scalar>,
    /// The builds that make it up, when they come from several repositories. Default: one, `main`.
    pub components: Vec<String>,
    /// Folders as the compiler saw them, and where they are here: `{ "/work/fw" = "." }`.
    pub path_map: BTreeMap<String, String>,
    /// Turns on selection by function.
    pub coverage: Option<FunctionCoverage>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestCodeRule {
    /// A regular expression: `'^checks/(?<module>[^/]+)/'`.
    pub path: Expression,
    /// A glob with its groups filled in: `"src/{module}/**"`. Default: every product.
    pub needs: Option<String>,
}

/// A string, number or boolean, as the text that Robot receives.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Scalar(pub String);

impl TryFrom<toml::Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, &'static str> {
        match value {
            toml::Value::String(text) => Ok(Self(text)),
            toml::Value::Array(_) | toml::Value::Table(_) => {
                Err("a variable is a string, a number or a boolean")
            }
            other => Ok(Self(other.to_string())),
        }
    }
}

impl JsonSchema for Scalar {
    fn schema_name() -> Cow<'static, str> {
        "Scalar".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

impl Config {
    pub fn product(&self, name: &str) -> Result<&Product, String> {
        self.products.get(name).ok_or_else(|| {
            format!(
                "unknown product `{name}`; {}",
                suggest(name, self.products.keys().map(String::as_str))
            )
        })
    }

    /// The configured root; else `tests`, widened until it holds the paths of every set.
    pub fn test_root(&self) -> &str {
        if let Some(root) = &self.tests.root {
            return &root.0;
        }
        let mut fixed = self
            .test_sets
            .values()
            .flat_map(|set| set.paths.iter())
            .map(|pattern| pattern.fixed_part().0);
        let Some(first) =
            fixed.clone().find(|path| !testsieve_core::path::is_within(path, "tests"))
        else {
            return "tests";
        };
        let top = first.split_once('/').map_or("", |(top, _)| top);
        if fixed.all(|path| testsieve_core::path::is_within(path, top)) { top } else { "" }
    }

    pub fn python_path(&self) -> Vec<String> {
        self.tests.python_path.iter().map(|folder| folder.0.clone()).collect()
    }

    pub fn json_schema() -> serde_json::Value {
        schemars::schema_for!(Config).to_value()
    }
}

impl Product {
    pub fn components(&self) -> Vec<String> {
        if self.components.is_empty() {
            vec![MAIN_COMPONENT.into()]
        } else {
            self.components.clone()
        }
    }

    pub fn uses_set(&self, set: &str) -> bool {
        self.test_sets.as_ref().is_none_or(|sets| sets.iter().any(|name| name == set))
    }

    /// An artifact, or a file beside one with its name, as `fw.bin` is made from `fw.elf`.
    pub fn is_image(&self, file: &str) -> bool {
        let place = |file| (testsieve_core::path::parent(file), testsieve_core::path::stem(file));
        let is_copy = || {
            testsieve_core::path::has_extension(file, ENCODINGS)
                && self.artifacts.iter().any(|artifact| place(artifact.as_str()) == place(file))
        };
        self.artifacts.matches_from_root(file)
            || self.signed_artifacts.matches_from_root(file)
            || is_copy()
    }

    /// The files that its fingerprint speaks for. Without artifacts, the sources speak for what the
    /// build made, such as the image that a variable names.
    pub fn built_patterns(&self) -> impl Iterator<Item = String> {
        let listed = self.artifacts.iter().chain(self.signed_artifacts.iter());
        let copies = self.artifacts.iter().filter(|it| it.fixed_part().1).map(|artifact| {
            let (folder, name) = (
                testsieve_core::path::parent(artifact.as_str()),
                testsieve_core::path::stem(artifact.as_str()),
            );
            format!(
                "{}.{{{}}}",
                testsieve_core::path::tidy(&format!("./{folder}/{name}")),
                ENCODINGS.join(",")
            )
        });
        let named =
            self.named_files().filter(|it| self.artifacts.is_empty() && it.contains(['/', '.']));
        let named = named.map(globset::escape).filter(|it| Pattern::try_from(it.clone()).is_ok());
        listed.map(|it| it.as_str().into()).chain(copies).chain(named)
    }

    /// A variable's value may be the path of a file that the tests read.
    pub fn named_files(&self) -> impl Iterator<Item = &str> {
        self.variables.values().map(|value| value.0.trim_start_matches("./"))
    }

    pub fn robot_variables(&self, name: &str) -> BTreeMap<String, String> {
        let configured = self.variables.iter().map(|(name, value)| (name.clone(), value.0.clone()));
        std::iter::once(("PRODUCT".to_owned(), name.to_owned())).chain(configured).collect()
    }
}
