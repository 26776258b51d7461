//! The way from a checkout to a selection, which `select`, `run`, `verify` and `explain` share.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use testsieve_api::{Backend, Error, Offline, SelectRequest, UsesQuery, offline_selection};
use testsieve_config::TestSets;
use testsieve_core::commit::Commit;
use testsieve_core::plan::Plan;
use testsieve_core::selection::Selection;
use testsieve_core::suite::Inventory;
use testsieve_core::text::count;
use testsieve_core::time::{self, Period};
use testsieve_core::variable;
use testsieve_system::stderr::warn;
use testsieve_workspace::{RunFacts, Survey, Workspace, read_record};

use crate::Destination;

/// Every test repeats the cause, and a sidecar may give one of any length.
const MOST_CAUSE_BYTES: usize = 1000;

/// What is to be tested, and on what terms.
#[derive(Clone, Default)]
pub struct Terms {
    /// Files of coverage XML; with none, this work tree's last builds.
    pub builds: Vec<PathBuf>,
    /// The test sets in question; if empty, all.
    pub sets: Vec<String>,
    pub environment: String,
    pub variables: Vec<(String, String)>,
    pub max_age: Option<Period>,
    /// The names of the tokens whose passes count; if empty, all.
    pub trust: Vec<String>,
    /// Robot is about to be started on this machine.
    pub is_about_to_run: bool,
    /// The profile of a `run`; empty for `[run]` alone.
    pub profile: Option<String>,
}

pub struct Selected {
    pub selection: Selection,
    pub plan: Plan,
    pub inventory: Inventory,
    /// The files that the fingerprints stand for, each with its id.
    pub subject: Vec<(String, String)>,
    /// No file was read before this.
    pub began: SystemTime,
    /// `None` for uncommitted changes.
    pub commit: Option<Commit>,
}

impl Terms {
    pub fn facts(&self) -> RunFacts {
        RunFacts {
            environment: self.environment.clone(),
            variables: variable::merged(self.variables.iter().cloned()),
        }
    }

    /// For a run: it says why everything runs, and a product without tests is a mistake.
    pub fn select_tests(
        &self,
        destination: &Destination,
        workspace: &Workspace,
        request: SelectRequest,
    ) -> Result<Selected> {
        let ask = |backend: &dyn Backend, request: &SelectRequest| backend.select(request);
        let (selected, unanswered) = self.try_select(destination, workspace, request, ask)?;
        let Selection { product, fallback, .. } = &selected.selection;
        ensure!(
            !selected.plan.suites.is_empty(),
            "{product} has no test to run or skip; check its `test-sets` and tags"
        );
        fallback.iter().for_each(|cause| warn(format!("all tests of {product} run: {cause}")));
        if let Some(request) = unanswered.filter(|request| !request.preview) {
            let (id, cause) = (selected.selection.id.clone(), fallback.clone().unwrap_or_default());
            let offline = Some(Offline { id, cause, age: 0 });
            let request = SelectRequest { offline, surroundings: None, ..request };
            destination.spool(Some(workspace)).keep_selection(&request);
        }
        Ok(selected)
    }

    /// Fails only for the user's mistakes. For any other trouble the answer is to run everything.
    pub fn select(
        &self,
        destination: &Destination,
        workspace: &Workspace,
        request: SelectRequest,
        ask: impl Fn(&dyn Backend, &SelectRequest) -> Result<Selection, Error>,
    ) -> Result<Selected> {
        Ok(self.try_select(destination, workspace, request, ask)?.0)
    }

    /// Also returns the request, if the ledger did not answer it.
    fn try_select(
        &self,
        destination: &Destination,
        workspace: &Workspace,
        request: SelectRequest,
        ask: impl Fn(&dyn Backend, &SelectRequest) -> Result<Selection, Error>,
    ) -> Result<(Selected, Option<SelectRequest>)> {
        let (name, began) = (request.product.clone(), SystemTime::now());
        let product = workspace.product(&name)?;
        workspace.config.check_strategy(request.strategy.as_deref()).map_err(anyhow::Error::msg)?;
        let everything = |plan: Plan, inventory, key, mut cause: String| -> Result<_> {
            cause.truncate(cause.floor_char_boundary(MOST_CAUSE_BYTES));
            let id = offline_selection(key, &testsieve_system::random_id()?);
            Ok(Selected {
                selection: Selection::everything(id, &name, &plan, &self.sets, &cause),
                plan,
                inventory,
                subject: Vec::new(),
                began,
                commit: None,
            })
        };
        let survey = match workspace.survey() {
            Ok(survey) => survey,
            Err(error) => {
                let (inventory, plan) = workspace.plan_without_git(product);
                TestSets::new(&workspace.config, &inventory).check_after()?;
                workspace.check_sets(&name, &inventory, &self.sets)?;
                return Ok((everything(plan, inventory, None, format!("{error:#}"))?, None));
            }
        };
        // A run previews only to check its skips, and has warned when it first selected.
        if !(request.preview && self.profile.is_some()) {
            warn_of_disagreement(&survey);
        }
        TestSets::new(&workspace.config, &survey.inventory).check_after()?;
        workspace.check_sets(&name, &survey.inventory, &self.sets)?;
        let (named, unreadable): (Vec<_>, Vec<_>) =
            self.builds.iter().map(|file| read_record(file)).partition(Result::is_ok);
        let mut evidence =
            survey.baseline(&name, named.into_iter().flatten().collect(), &self.facts())?;
        let commit = workspace.commit(evidence.baseline.revision.as_deref());
        let mut key = evidence.baseline.key(&evidence.plan.components).ok();
        let mut request = SelectRequest {
            test_sets: Some(self.sets.clone()).filter(|sets| !sets.is_empty()),
            branch: workspace.branch(),
            max_age: self.max_age,
            trust: self.trust.clone(),
            documents: std::mem::take(&mut evidence.documents),
            baseline: Some(evidence.baseline),
            commit: commit.clone(),
            ..request
        };
        let answer = match unreadable.into_iter().find_map(Result::err) {
            Some(error) => {
                key = None;
                Err(error.into())
            }
            None => ask_ledger((destination, self), workspace, &mut request, ask),
        };
        let cause = match answer {
            Ok(selection)
                if selection.product == name
                    && (!request.all || selection.skip.is_empty())
                    && selection.accounts_for(&evidence.plan, &self.sets) =>
            {
                let (plan, subject, inventory) =
                    (evidence.plan, evidence.subject, survey.inventory);
                return Ok((Selected { selection, plan, inventory, subject, began, commit }, None));
            }
            Ok(_) => "the sidecar's answer does not list this checkout's tests".into(),
            Err(error) => error.to_string(),
        };
        let selected = everything(evidence.plan, survey.inventory, key, cause)?;
        Ok((Selected { commit, ..selected }, Some(request)))
    }
}

/// Results that were lost may have held failures, so only passes from after them count.
fn ask_ledger(
    (destination, terms): (&Destination, &Terms),
    workspace: &Workspace,
    request: &mut SelectRequest,
    ask: impl Fn(&dyn Backend, &SelectRequest) -> Result<Selection, Error>,
) -> Result<Selection, Error> {
    let backend = destination.connect_and_deliver(Some(workspace))?;
    let (product, environment) = (request.product.clone(), terms.environment.clone());
    let facts = backend.uses(&UsesQuery { product, environment, last: false })?.facts;
    let profile = terms.profile.as_deref();
    request.surroundings = Some(workspace.surroundings(facts, profile, terms.is_about_to_run));
    let spool = destination.spool(Some(workspace));
    request.unrecorded_failures = spool.undelivered_failures(&request.product)?;
    let lost = spool.last_lost();
    let lost = lost.map(|(at, file)| (time::micros(SystemTime::now()).saturating_sub(at), file));
    let max_age = request.max_age.unwrap_or(workspace.config.max_age);
    let Some((age, file)) = lost.filter(|(age, _)| *age < max_age.0) else {
        return ask(&*backend, request);
    };
    request.max_age = Some(Period(age.max(0)));
    let mut selection = ask(&*backend, request)?;
    let cause = format!("results were lost ({}), so no earlier pass counts", file.display());
    if selection.skip.is_empty() {
        selection.fallback.get_or_insert(cause);
    } else if !selection.run.is_empty() {
        warn(cause);
    }
    Ok(selection)
}

/// Names the suites on which this command, the configuration and the files disagree.
fn warn_of_disagreement(survey: &Survey) {
    let configured = survey.workspace.config.tests.configured_formats();
    let root = survey.workspace.config.test_root();
    let planned = survey.inventory.suites.iter().map(|suite| suite.path.as_str());
    let only_here = planned.filter(|path| *path != root && configured.stem(path).is_none());
    for (suites, what) in [
        (
            only_here.collect(),
            "Robot's options add {}; list the extension in `extensions` or `parsers` under [tests], \
             or `select`, `verify` and the hook will miss it",
        ),
        (survey.suites_outside_extension_option(), "--extension leaves out {}; that stays owed"),
        (
            survey.suites_of_unlisted_extension(),
            "the plan leaves out {}; say in `extensions` under [tests] which files are suites",
        ),
    ] {
        if let Some(first) = suites.iter().min() {
            warn(what.replace("{}", &format!("{}, such as {first}", count(suites.len(), "suite"))));
        }
    }
}
