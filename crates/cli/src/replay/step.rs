//! Replays one commit through the real hook, wrapper and service. Each product has one stand-in
//! test, which passes whenever it is selected.

use anyhow::Result;
use indicatif::ProgressBar;
use testsieve_api::{Backend, BuildRequest, Output, Provenance, RecordRequest, SelectRequest};
use testsieve_core::build::{Covers, Seen};
use testsieve_core::plan::{Plan, PlannedSet, PlannedSuite, PlannedTest};
use testsieve_core::suite::{Outcome, RobotOutput, SuiteResult, TestResult};
use testsieve_core::time::Micros;
use testsieve_core::{Change, Digest};
use testsieve_git::ObjectId;
use testsieve_service::Session;
use testsieve_workspace::{Comparison, Scratch};

use super::builds::Builds;
use super::journal::{Before, Journal, Row};

const STAND_IN: &str = "product";

pub struct Replayer<'a> {
    pub scratch: &'a Scratch,
    pub builds: Builds<'a>,
    pub ledger: Session,
    pub quick: bool,
}

impl Replayer<'_> {
    pub fn step(
        &self,
        journal: &mut Journal,
        previous: Option<ObjectId>,
        commit: ObjectId,
        progress: &ProgressBar,
    ) -> Result<()> {
        let workspace = &self.scratch.workspace;
        // Booked only once their commit is in the journal, so that redoing a commit gives the same.
        journal
            .state
            .commits
            .last()
            .into_iter()
            .flatten()
            .filter(|row| !row.reasons.is_empty())
            .try_for_each(|row| self.pass(row))?;
        let changes = previous
            .map(|previous| workspace.repo()?.delta(Some(previous), Some(commit)))
            .transpose()?
            .unwrap_or_default();
        self.scratch.check_out(commit)?;
        let before = journal.state.before_building.clone().filter(|before| before.commit == commit);
        let before = before.unwrap_or_else(|| self.ask_before_building(previous, commit, &changes));
        journal.state.before_building = Some(before.clone());
        journal.save()?;

        let mut records = Vec::new();
        for product in workspace.config.products.keys() {
            progress.set_message(format!("{commit:.12} {product}", commit = commit.to_string()));
            let unaffected = self.quick && !before.hook.contains_key(product);
            records.push(self.builds.at(product, commit, previous.filter(|_| unaffected))?);
        }
        let survey = workspace.survey()?;
        for record in &mut records {
            record.checkout = survey.checkout(&record.facts.product, &[&record.coverage])?;
            record.checkout.plan =
                stand_in(std::mem::take(&mut record.checkout.plan), &record.facts.component);
            self.ledger.add_build(&BuildRequest::new(record))?;
        }
        let mut rows = Vec::new();
        for record in &records {
            let (product, build) = (&record.facts.product, BuildRequest::new(record));
            let frame = testsieve_core::frame::Frame::of_build(build.build);
            let selection = self.ledger.select(&SelectRequest {
                product: product.clone(),
                frame: Some(frame),
                ..SelectRequest::default()
            })?;
            let fingerprint =
                record.facts.fingerprint.digest().ok().map(|digest| digest.to_string());
            rows.push(Row {
                commit: commit.to_string(),
                product: product.clone(),
                image_changed: fingerprint.is_some()
                    && fingerprint.as_deref() != journal.last_fingerprint(product),
                fingerprint,
                thesis: before.in_depfiles.contains(product)
                    || is_in_depfiles(&record.coverage, &changes),
                hook: before.hook.get(product).cloned(),
                reasons: selection.run.first().map(|run| run.reasons.to_vec()).unwrap_or_default(),
                selection: selection.id,
            });
        }
        journal.state.commits.push(rows);
        journal.save()
    }

    fn ask_before_building(
        &self,
        previous: Option<ObjectId>,
        commit: ObjectId,
        changes: &[Change],
    ) -> Before {
        let workspace = &self.scratch.workspace;
        let flagged = workspace
            .affected(&Comparison::Commits(previous, commit))
            .into_iter()
            .filter(|product| product.all_sets);
        let listed = |product: &&String| {
            workspace
                .hook_coverage(product)
                .unwrap_or_default()
                .iter()
                .filter_map(|stored| stored.packed())
                .any(|coverage| is_in_depfiles(&coverage, changes))
        };
        Before {
            commit: commit.to_string(),
            hook: flagged
                .filter_map(|product| Some((product.name, product.reasons.into_iter().next()?)))
                .collect(),
            in_depfiles: workspace.config.products.keys().filter(listed).cloned().collect(),
        }
    }

    fn pass(&self, row: &Row) -> Result<()> {
        let test = TestResult {
            name: STAND_IN.into(),
            outcome: Outcome::Pass,
            seconds: 0.0,
            message: String::new(),
            started: String::new(),
        };
        let suite = SuiteResult {
            source: STAND_IN.into(),
            name: STAND_IN.into(),
            run_from: STAND_IN.into(),
            tests: vec![test],
            all_tests: None,
        };
        let content = RobotOutput {
            selections: vec![row.selection.clone()],
            suites: vec![suite],
            ..RobotOutput::default()
        };
        let output = Output::new(STAND_IN, Digest::of(row.selection.as_bytes()), 0, content);
        self.ledger.record(&RecordRequest {
            provenance: Provenance::default(),
            outputs: vec![output],
            sent_at: 0,
            unattended: false,
        })?;
        Ok(())
    }
}

fn is_in_depfiles(coverage: &impl Covers, changes: &[Change]) -> bool {
    changes.iter().any(|change| coverage.seen(&change.path) == Some(Seen::Compiler))
}

/// The real tests still claim their files, but only the product's own changes are counted.
fn stand_in(real: Plan, component: &str) -> Plan {
    let code = Digest::of(b"");
    let test = PlannedTest {
        name: STAND_IN.into(),
        code,
        parts: Vec::new(),
        sets: vec![0],
        atomic: false,
        skipped: false,
        whole_image: false,
    };
    let suite = PlannedSuite {
        path: STAND_IN.into(),
        name: STAND_IN.into(),
        code,
        parts: Vec::new(),
        files: Vec::new(),
        generates_tests: false,
        doubt: None,
        tests: vec![test],
    };
    Plan {
        max_age: Micros::MAX,
        components: vec![component.into()],
        files: real.files,
        sets: vec![PlannedSet {
            name: STAND_IN.into(),
            always: false,
            inputs: Default::default(),
            after: Vec::new(),
        }],
        suites: vec![suite],
        ..Plan::default()
    }
}
