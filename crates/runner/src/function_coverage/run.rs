//! `coverage run`: runs the tests that are due, and measures their function coverage.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use testsieve_api::{OFFLINE_SELECTION, Provenance, RecordRequest, SelectRequest};
use testsieve_client::{Destination, Selected};
use testsieve_core::Why;
use testsieve_core::after::run_with_predecessors;
use testsieve_core::build::Seen;
use testsieve_core::function_coverage::executions_of;
use testsieve_core::selection::Selection;
use testsieve_core::suite::CHANGED_AFTER_SELECTION;
use testsieve_system::child;
use testsieve_workspace::Workspace;

use super::{Measurable, Measured, Target};
use crate::{Launch, suite_formats};

pub struct Run {
    pub target: Target,
    /// Also the tests whose function coverage is current.
    pub all: bool,
    pub output_dir: Option<PathBuf>,
    /// Further options for Robot.
    pub arguments: Vec<OsString>,
}

impl Run {
    /// `None` if no test is due.
    pub fn run(
        &self,
        destination: &Destination,
        mut workspace: Workspace,
    ) -> Result<Option<Measured>> {
        let given: Vec<String> =
            self.arguments.iter().map(|word| word.to_string_lossy().into()).collect();
        let robot = workspace.config.run.robot();
        suite_formats::heed_options(&mut workspace, &robot, &given)?;
        // The instrumented build comes first, so that `open` notices if it overwrote the artifacts.
        if let Some(script) = &self.target.settings(&workspace)?.build {
            build_instrumented(&workspace, script)?;
        }
        let measurable = self.target.open(destination, &workspace)?;
        let settings = measurable.settings;
        let named = settings.variables.values().map(|value| workspace.root.join(&value.0));
        for instrumented_build in named.filter(|file| file.is_file()) {
            if settings.build.is_none() {
                measurable.check_is_newer(&instrumented_build, |_| true, &[])?;
            } else if testsieve_functions::is_instrumented(&instrumented_build) {
                measurable
                    .check_is_newer(&instrumented_build, |seen| seen == Seen::Compiler, &[])
                    .context("`coverage.build` left the instrumented build as it was; let it build from clean")?;
            }
        }
        let Some(selected) = self.select(destination, &measurable)? else {
            return Ok(None);
        };

        let scratch = tempfile::Builder::new().prefix("testsieve-").tempdir()?;
        let folder = std::path::absolute(self.output_dir.as_deref().unwrap_or(scratch.path()))?;
        std::fs::create_dir_all(&folder)?;
        let mut raw = tempfile::Builder::new().prefix("coverage-").tempdir_in(&folder)?;
        raw.disable_cleanup(self.output_dir.is_some());
        let started = Instant::now();
        let output = testsieve_client::output::read(&self.run_robot(
            destination,
            &measurable,
            &selected,
            &folder,
            raw.path(),
        )?)?;
        let content = &output.content;
        let changed =
            content.selections.iter().find_map(|id| id.strip_prefix(CHANGED_AFTER_SELECTION));
        ensure!(changed.is_none(), "{} changed before the run began", changed.unwrap_or_default());
        ensure!(
            content.selections == [selected.selection.id],
            "Robot ran other tests than it was given"
        );
        ensure!(!content.dry_run, "a dry run executes nothing");
        if !settings.has_instrumented_build() {
            // The shipped image ran, so its results are recorded first: a failure must not be lost,
            // even if the ledger is out of reach.
            destination
                .record(
                    Some(&workspace),
                    RecordRequest {
                        provenance: Provenance {
                            product: self.target.product.clone(),
                            rig: self.target.rig.clone().unwrap_or_default(),
                            ..Provenance::default()
                        },
                        outputs: vec![output.clone()],
                        sent_at: 0,
                        unattended: false,
                    },
                )?
                .context("the function coverage is not recorded")?;
        }

        let measured =
            measurable.read_with(|tools| testsieve_functions::read_run(raw.path(), tools))?;
        let execution = |suite: usize, test: usize| {
            let own = measured.suites.get(suite).and_then(|suite| suite.tests.get(test));
            let own = own.filter(|own| own.name == content.suites[suite].tests[test].name);
            own.ok_or("the listener did not see it")?.execution.as_ref().map_err(String::as_str)
        };
        let by_test = executions_of(&selected.plan, content, execution);
        measurable.enter(&measured.functions, &by_test, started.elapsed()).map(Some)
    }

    /// Results on an instrumented build never count as passes. So the ledger is asked for a real
    /// selection only when the shipped image itself is measured.
    fn select(
        &self,
        destination: &Destination,
        measurable: &Measurable,
    ) -> Result<Option<Selected>> {
        let (product, terms) = (&self.target.product, &self.target.terms);
        let (plan, due) = (
            &measurable.evidence.plan,
            measurable.backend.function_coverage(&measurable.question())?.due,
        );
        let units = plan.units();
        let decided = run_with_predecessors(plan, &units, Why::Unmeasured.reason(), |index| {
            let unit = &units[index];
            plan.is_in(unit, &terms.sets)
                && if self.all { plan.may_measure(unit) } else { due.binary_search(&index).is_ok() }
        });
        if decided.is_empty() {
            return Ok(None);
        }
        let id = if measurable.settings.has_instrumented_build() {
            format!("{OFFLINE_SELECTION}{}", testsieve_system::random_id()?)
        } else {
            let request = SelectRequest { product: product.clone(), ..SelectRequest::default() };
            terms
                .select(destination, measurable.workspace, request, |backend, request| {
                    backend.select(request)
                })?
                .selection
                .id
        };
        Ok(Some(Selected {
            selection: Selection::new(id, product, plan, &decided, |_, _| Default::default()),
            plan: plan.clone(),
            inventory: measurable.inventory.clone(),
            subject: measurable.evidence.subject.clone(),
            began: std::time::SystemTime::now(),
        }))
    }

    /// Returns the path of the output.
    fn run_robot(
        &self,
        destination: &Destination,
        measurable: &Measurable,
        selected: &Selected,
        folder: &Path,
        raw: &Path,
    ) -> Result<PathBuf> {
        let (workspace, settings) = (measurable.workspace, measurable.settings);
        let of_instrumented_build =
            settings.variables.iter().map(|(name, value)| (name.clone(), value.0.clone()));
        let variables: Vec<_> =
            self.target.terms.variables.iter().cloned().chain(of_instrumented_build).collect();
        let (arguments, output) = (folder.join("coverage.args"), folder.join("output.xml"));
        let launch = Launch::new(destination, workspace, selected, &variables)?;
        let launch = if settings.has_instrumented_build() {
            launch.without_noting_failures()
        } else {
            launch
        };
        std::fs::write(&arguments, launch.for_selection())?;
        let words = workspace.config.run.robot();
        let mut robot = Command::new(&words[0]);
        robot.args(&words[1..]).current_dir(&workspace.root).args(["--console", "dotted"]);
        // Tests log their environment now and then.
        robot.env_remove("TESTSIEVE_TOKEN");
        if self.output_dir.is_none() {
            robot.args(["--log", "NONE", "--report", "NONE"]);
        }
        robot.args(suite_formats::options(workspace).into_iter().flatten());
        robot.args(&self.arguments).arg("--outputdir").arg(folder).arg("--output").arg(&output);
        robot.args(testsieve_functions::prepare(raw, &workspace.root, settings.dump.as_deref())?);
        child::run(robot.arg("-A").arg(&arguments))
            .with_context(|| format!("cannot run `{}`", words[0]))?;
        Ok(output)
    }
}

fn build_instrumented(workspace: &Workspace, script: &str) -> Result<()> {
    let mut command = child::command(&child::shell(script));
    command.current_dir(&workspace.root).stdout(std::io::stderr());
    let status = child::run(&mut command).context("cannot make the instrumented build")?;
    ensure!(status.success(), "the instrumented build ended with {status}");
    Ok(())
}
