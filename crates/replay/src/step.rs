//! Replays one commit through the real hook, wrapper and service.

use std::collections::BTreeMap;

use anyhow::Result;
use indicatif::ProgressBar;
use testsieve_api::{Backend, BuildRequest, SelectRequest};
use testsieve_config::{Config, Unclaimed};
use testsieve_core::baseline::Baseline;
use testsieve_core::build::{BuildRecord, Covers, Seen};
use testsieve_core::{Change, path};
use testsieve_git::ObjectId;
use testsieve_hook::Comparison;
use testsieve_service::Session;
use testsieve_setup::test_uses::TestUses;
use testsieve_workspace::Scratch;

use super::builds::Builds;
use super::journal::{Answer, Before, Journal, Row};
use super::{stamps, stand_in};

pub struct Replayer<'a> {
    pub scratch: &'a Scratch,
    pub builds: Builds<'a>,
    /// For the configured value of `unclaimed` and for the other, which leave different passes.
    pub ledgers: [Session; 2],
    pub tests: &'a BTreeMap<String, TestUses>,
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
        // Passes are recorded once their commit is in the journal, so a redone commit ends alike.
        for row in journal.state.commits.last().into_iter().flatten() {
            let answers = self.ledgers.iter().zip([&row.configured, &row.other_setting]);
            for (ledger, answer) in answers.filter(|(_, answer)| answer.runs()) {
                ledger.record(&stand_in::pass(&answer.selection, &self.tests[&row.product]))?;
            }
        }
        let changes = previous
            .map(|previous| workspace.repo()?.delta(Some(previous), Some(commit)))
            .transpose()?
            .unwrap_or_default();
        self.scratch.check_out(commit)?;
        let before = journal.state.before_building.clone().filter(|before| before.commit == commit);
        let before = before.unwrap_or_else(|| self.ask_before_building(previous, commit, &changes));
        journal.state.before_building = Some(before.clone());
        journal.save()?;

        let (mut records, mut texts) = (Vec::new(), BTreeMap::new());
        for product in workspace.config.products.keys() {
            progress.set_message(format!("{commit:.12} {product}", commit = commit.to_string()));
            let unaffected = self.quick && !before.hook.contains_key(product);
            let record = self.builds.at(product, commit, previous.filter(|_| unaffected))?;
            if record.facts.fingerprint.digest().is_ok() {
                texts.insert(product.clone(), stamps::keep(workspace, &record.facts)?);
            }
            records.push(record);
        }
        let survey = workspace.survey()?;
        for record in &mut records {
            record.checkout = survey.checkout(&record.facts.product, &[&record.coverage])?;
            let for_tests = |file: &str| is_among_tests(&workspace.config, file);
            let others = record.checkout.other_files.iter().filter(|file| !for_tests(&file.path));
            record.checkout.other_files = others.cloned().collect();
        }
        let observes = workspace.config.unclaimed == Unclaimed::Observe;
        let configured = select(&self.ledgers[0], &mut records, observes)?;
        let others = select(&self.ledgers[1], &mut records, !observes)?;
        let mut rows = Vec::new();
        for ((record, configured), other_setting) in records.iter().zip(configured).zip(others) {
            let product = &record.facts.product;
            let fingerprint =
                record.facts.fingerprint.digest().ok().map(|digest| digest.to_string());
            let image_changed = fingerprint.is_some()
                && fingerprint.as_deref() != journal.last_fingerprint(product);
            let load =
                |names: &BTreeMap<String, String>| stamps::load(workspace, names.get(product)?);
            let (old, new) =
                (image_changed.then(|| load(&journal.state.texts)).flatten(), load(&texts));
            let both = old.as_ref().zip(new.as_ref());
            let blamed = both.map(|(old, new)| stamps::to_blame(workspace, [old, new], &changes));
            rows.push(Row {
                commit: commit.to_string(),
                product: product.clone(),
                image_changed,
                stamps: blamed.unwrap_or_default(),
                warnings: new.map(|kept| kept.warnings).unwrap_or_default(),
                fingerprint,
                thesis: before.in_depfiles.contains(product)
                    || is_in_depfiles(&record.coverage, &changes),
                hook: before.hook.get(product).cloned(),
                configured,
                other_setting,
            });
        }
        journal.state.texts.extend(texts);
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
        let flagged = testsieve_hook::affected(workspace, &Comparison::Commits(previous, commit))
            .into_iter()
            .filter(|product| product.all_sets);
        let listed = |product: &&String| {
            workspace
                .hook_coverage(product)
                .unwrap_or_default()
                .iter()
                .any(|coverage| is_in_depfiles(coverage, changes))
        };
        Before {
            commit: commit.to_string(),
            hook: flagged
                .filter_map(|product| Some((product.name, product.reasons.into_iter().next()?)))
                .collect(),
            in_depfiles: workspace.config.products.keys().filter(listed).cloned().collect(),
        }
    }
}

/// All builds are recorded first, since one product's build claims files for the others.
fn select(ledger: &Session, records: &mut [BuildRecord], observes: bool) -> Result<Vec<Answer>> {
    for record in &mut *records {
        record.checkout.plan = stand_in::plan(&record.facts.component, observes);
        ledger.add_build(&BuildRequest::new(record))?;
    }
    let answer = |record: &BuildRecord| -> Result<Answer> {
        let selection = ledger.select(&SelectRequest {
            product: record.facts.product.clone(),
            baseline: Some(Baseline::of_build(BuildRequest::new(record).build)),
            ..SelectRequest::default()
        })?;
        let reasons = selection.run.first().map(|run| run.reasons.to_vec()).unwrap_or_default();
        Ok(Answer { reasons, selection: selection.id })
    };
    records.iter().map(answer).collect()
}

fn is_in_depfiles(coverage: &impl Covers, changes: &[Change]) -> bool {
    changes.iter().any(|change| coverage.seen(&change.path) == Some(Seen::Compiler))
}

fn is_among_tests(config: &Config, file: &str) -> bool {
    let folders = config.python_path().into_iter().chain([config.test_root().to_owned()]);
    folders.into_iter().any(|folder| !folder.is_empty() && path::is_within(file, &folder))
}
