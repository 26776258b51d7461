//! Books Robot outputs. Every way in, from the command line to a watched folder, ends here.

use std::collections::{BTreeMap, BTreeSet};

use testsieve_api::{
    Booked, Error, OFFLINE_SELECTION, Output, Provenance, RecordReply, RecordRequest, Result,
};
use testsieve_core::config::check_name;
use testsieve_core::proof::Origin;
use testsieve_core::reconcile::Reconciled;
use testsieve_core::suite::{CHANGED_AFTER_SELECTION, Outcome, RobotOutput};
use testsieve_core::time::Micros;
use testsieve_core::{Digest, Fields};
use testsieve_store::{Durability, Ledger, OutputRow, ResultRow, SelectionRow, SuiteRow};

use crate::documents::LoadedPlan;
use crate::lessons::{self, Answered};
use crate::select::StoredVerdicts;
use crate::{Caller, Service, accounts, non_empty};

/// How far a file server's clock may be from that of the machine that records.
const CLOCK_TOLERANCE: Micros = 60_000_000;
/// How far the clock may have been set back, or lag that of another sidecar.
const MOST_CLOCK_LAG: Micros = 3_600_000_000;

/// The selection that an output answers.
struct Claimed {
    /// Empty if nobody can say. Its failures then count for every product.
    product: String,
    /// Or why there is none.
    selection: Result<SelectionRow, String>,
}

impl Service {
    pub(crate) fn record(&self, request: &RecordRequest, recorder: &str) -> Result<RecordReply> {
        // All outputs are checked first, so that a bad one leaves the ledger as it was.
        let claimed: Vec<Claimed> = request
            .outputs
            .iter()
            .map(|output| self.claimed(request, output))
            .collect::<Result<_>>()?;
        let book_all = |ledger: &mut Ledger| {
            let outputs = request.outputs.iter().zip(claimed);
            outputs
                .map(|(output, claimed)| self.book(ledger, request, output, claimed, recorder))
                .collect()
        };
        Ok(RecordReply { outputs: self.store.write(Durability::Machine, book_all)? })
    }

    fn claimed(&self, request: &RecordRequest, output: &Output) -> Result<Claimed> {
        let (given, name) = (&request.provenance, &output.name);
        let explicit = given.selection.as_deref().filter(|id| !id.is_empty());
        let mistake = |cause: String| {
            if request.unattended { Ok(Err(cause)) } else { Err(Error::Invalid(cause)) }
        };
        let changed = output
            .content
            .selections
            .iter()
            .find_map(|id| id.strip_prefix(CHANGED_AFTER_SELECTION));
        let selection = match (explicit, output.content.selections.as_slice()) {
            _ if changed.is_some() => Err(format!("{} changed between the selection and the run; select again", changed.unwrap_or_default())),
            (_, [_, _, ..]) => Err("it is merged from the runs of several selections".to_owned()),
            (Some(explicit), [own]) if explicit != own => {
                mistake(format!("{name} answers the selection {own}, not {explicit}; is it left over from an earlier run?"))?
            }
            (None, []) => Err("it carries no selection id; run `robot -A` on the file from `select --format robot`, or pass --selection".into()),
            (_, ids) => {
                let id = explicit.or(ids.first().map(String::as_str)).unwrap_or_default();
                match self.store.read(|ledger| ledger.selection(id))? {
                    Some(row) if given.product.is_empty() || row.product == given.product => Ok(row),
                    Some(_) if request.unattended => {
                        let selection = Err(format!("its selection is not for {}", given.product));
                        return Ok(Claimed { product: String::new(), selection });
                    }
                    Some(row) => mistake(format!("{name} answers a selection for {}, not for {}", row.product, given.product))?,
                    None if id.starts_with(OFFLINE_SELECTION) => Err("its selection was made without the ledger".into()),
                    None if ids.is_empty() => mistake(format!("the selection {id} of {name} is not in this ledger"))?,
                    None => Err(format!("its selection {id} is not in this ledger")),
                }
            }
        };
        let product = selection.as_ref().map_or(&given.product, |row| &row.product).clone();
        if check_name(&product).is_err() && !(request.unattended && product.is_empty()) {
            return Err(Error::Invalid(format!(
                "{name} answers no known selection, so it needs a product"
            )));
        }
        Ok(Claimed { product, selection })
    }

    fn book(
        &self,
        ledger: &mut Ledger,
        request: &RecordRequest,
        output: &Output,
        claimed: Claimed,
        recorder: &str,
    ) -> anyhow::Result<Booked> {
        let (now, content) = (self.now(), &output.content);
        // A failure must come after every selection so far, whatever clock dated them.
        let now = now.max(ledger.last_selected_at(now.saturating_add(MOST_CLOCK_LAG))?);
        let id = claimed.selection.as_ref().map(|row| row.id.clone()).unwrap_or_default();
        let results = results_of(content);
        let failed = results.iter().filter(|result| result.outcome == Outcome::Fail).count();
        let mut booked = Booked {
            name: output.name.clone(),
            selection: non_empty(&id),
            tests: results.len(),
            failed,
            ..Booked::default()
        };
        let earlier = ledger.outputs_with_digest(output.digest)?;
        let same = earlier.iter().find(|row| {
            (row.product == claimed.product || claimed.product.is_empty())
                && (row.selection == id || id.is_empty())
        });
        if let Some(same) = same {
            attribute(ledger, same, &request.provenance, recorder)?;
            return Ok(Booked { duplicate: true, ..booked });
        }

        let environment =
            claimed.selection.as_ref().map(|row| row.environment.clone()).unwrap_or_default();
        let age = request.sent_at.saturating_sub(output.written_at);
        let selection =
            claimed.selection.as_ref().map_err(String::clone).and_then(|row| match row {
                _ if earlier.iter().any(|earlier| !earlier.selection.is_empty()) => {
                    Err("this very file has answered another selection".into())
                }
                _ if content.selections.is_empty()
                    && age > (now - row.selected_at).saturating_add(CLOCK_TOLERANCE) =>
                {
                    Err("the file is older than the selection".into())
                }
                _ if content.dry_run => Err("it is a dry run".into()),
                row => Ok(row),
            });
        let answered =
            selection.as_ref().map_or(Ok(None), |row| self.answered(ledger, row, content))?;
        let proves = selection.and_then(|row| {
            let unknown = "the product's fingerprint was unknown when the tests were selected";
            row.frame_key.zip(answered.as_ref()).ok_or(unknown.into())
        });
        let row = OutputRow {
            id: ledger.next_output_id()?,
            digest: output.digest,
            product: claimed.product,
            environment,
            selection: id,
            job_url: request.provenance.job_url.clone(),
            origin: Origin {
                rig: request.provenance.rig.clone(),
                recorder: recorder.into(),
                robot_version: content.robot_version.clone(),
                selected_at: proves
                    .as_ref()
                    .map_or(0, |(_, answered)| answered.selection.selected_at),
                received_at: now,
            },
        };
        ledger.add_output(&row, &results)?;
        if !content.dry_run {
            ledger.note_recent_results(&row, &results)?;
            accounts::note_output(ledger, &row, content, answered.as_ref())?;
            self.announce_results(ledger, &row, output, answered.as_ref())?;
        }
        if !content.dry_run && !output.rig_fault {
            booked.slower = lessons::learn_from(ledger, &row, content, answered.as_ref())?;
        }
        match proves {
            Ok((key, answered)) => {
                update_standing(ledger, content, &row, (key, answered), &mut booked)?
            }
            Err(cause) => {
                ledger.add_loose_failures(&row.product, &failed_sources(content, |_| true), now)?;
                booked.history_only = Some(cause);
            }
        }
        Ok(booked)
    }
}

fn update_standing(
    ledger: &mut Ledger,
    content: &RobotOutput,
    row: &OutputRow,
    (key, answered): (Digest, &Answered),
    booked: &mut Booked,
) -> anyhow::Result<()> {
    let Answered { selection, frame, loaded, verdicts, reconciled, .. } = answered;
    let (plan, origin) = (&loaded.plan, &row.origin);
    let passed = || reconciled.passed.iter().map(|unit| &loaded.units[*unit]);
    let mut variant = Fields::default();
    variant
        .digest(frame.leftovers_key())
        .text(&origin.rig)
        .text(&origin.recorder)
        .text(&origin.robot_version);
    let units = passed().map(|unit| unit.key).collect();
    ledger.add_passes(key, &units, variant.finish().short(), origin.selected_at, row.id)?;
    if frame.has_anatomy() {
        let variant = variant.text(&selection.branch).finish().short();
        ledger.add_passes(frame.family(), &units, variant, origin.selected_at, row.id)?;
    }
    for key in [key, frame.family()] {
        ledger.add_failures(
            key,
            &reconciled.failed.iter().copied().collect(),
            origin.received_at,
        )?;
    }
    ledger.add_loose_failures(
        &row.product,
        &failed_sources(content, |suite| reconciled.matches[suite].is_none()),
        origin.received_at,
    )?;

    let clean: BTreeSet<(usize, usize)> =
        passed().flat_map(|unit| unit.tests.iter().map(|test| (unit.suite, *test))).collect();
    let mut suites = BTreeMap::new();
    for (result, (suite, tests)) in content
        .suites
        .iter()
        .zip(&reconciled.matches)
        .filter_map(|(result, matched)| Some((result, matched.as_ref()?)))
    {
        let has_pass = clean.range((*suite, 0)..(*suite + 1, 0)).next().is_some();
        let (selection, passed_at) =
            if has_pass { (row.selection.clone(), origin.selected_at) } else { Default::default() };
        let seconds_per_test = result.tests.iter().map(|test| test.seconds).sum::<f64>()
            / tests.iter().flatten().count().max(1) as f64;
        suites.insert(
            plan.suites[*suite].path.as_str(),
            SuiteRow { selection, passed_at, seconds_per_test },
        );
    }
    ledger.update_suites(&row.product, &row.environment, &suites)?;
    booked.clean = clean.len();
    if booked.failed > 0 {
        booked.escapes = escapes(loaded, verdicts, content, reconciled);
        ledger.add_escapes(row.id, &booked.escapes)?;
    }
    Ok(())
}

/// A watched folder or a back-fill may be first with a file, and knows no rig. Left at that, its
/// passes could not be revoked.
fn attribute(
    ledger: &mut Ledger,
    booked: &OutputRow,
    given: &Provenance,
    recorder: &str,
) -> anyhow::Result<()> {
    let origin = &booked.origin;
    let rig = if origin.rig.is_empty() { &given.rig } else { &origin.rig };
    let job_url = if booked.job_url.is_empty() { &given.job_url } else { &booked.job_url };
    let recorder =
        if origin.recorder == Caller::watcher().name { recorder } else { &origin.recorder };
    ledger.attribute_output(booked.id, rig, job_url, recorder)
}

fn results_of(content: &RobotOutput) -> Vec<ResultRow<'_>> {
    let tests =
        content.suites.iter().flat_map(|suite| suite.tests.iter().map(move |test| (suite, test)));
    let rows = tests.map(|(suite, test)| ResultRow {
        test: format!("{}.{}", suite.name, test.name),
        outcome: test.outcome,
        seconds: test.seconds,
        message: &test.message,
    });
    rows.collect()
}

fn failed_sources(content: &RobotOutput, counts: impl Fn(usize) -> bool) -> BTreeSet<&str> {
    let failed = content.suites.iter().enumerate().filter(|(index, suite)| {
        counts(*index) && suite.tests.iter().any(|test| test.outcome.shows_failure())
    });
    failed.map(|(_, suite)| suite.source.as_str()).collect()
}

/// The failed tests for which the selection had proof, in every set that they are in.
fn escapes(
    loaded: &LoadedPlan,
    verdicts: &StoredVerdicts,
    content: &RobotOutput,
    reconciled: &Reconciled,
) -> Vec<String> {
    let tests_of = |units: &mut dyn Iterator<Item = &usize>| -> BTreeSet<(usize, usize)> {
        units
            .filter_map(|unit| loaded.units.get(*unit))
            .flat_map(|unit| unit.tests.iter().map(|test| (unit.suite, *test)))
            .collect()
    };
    let owed = tests_of(&mut verdicts.run.iter().flat_map(|(_, units)| units));
    let skippable = &tests_of(&mut verdicts.proved.values().flatten()) - &owed;
    let mut escapes = BTreeSet::new();
    for (result, (suite, tests)) in content
        .suites
        .iter()
        .zip(&reconciled.matches)
        .filter_map(|(result, matched)| Some((result, matched.as_ref()?)))
    {
        // A generated test stands under its template, the suite's first.
        let escaped = result.tests.iter().zip(tests).filter(|(test, planned)| {
            test.outcome == Outcome::Fail && skippable.contains(&(*suite, planned.unwrap_or(0)))
        });
        escapes.extend(
            escaped.map(|(test, _)| format!("{}.{}", loaded.plan.suites[*suite].name, test.name)),
        );
    }
    escapes.into_iter().collect()
}
