//! Records Robot outputs. Every way in, from the command line to a watched folder, ends here.

mod news;
mod standing;

use std::borrow::Cow;

use testsieve_api::{
    Error, OFFLINE_SELECTION, Output, Provenance, RecordReply, RecordRequest, Recorded, Result,
    baseline_key_of_offline,
};
use testsieve_config::check_name;
use testsieve_core::history::Slowdown;
use testsieve_core::rule::evidence::Origin;
use testsieve_core::rule::{self, Arrival};
use testsieve_core::suite::{CHANGED_AFTER_SELECTION, MOST_MESSAGE_BYTES, Outcome, RobotOutput};
use testsieve_core::time::Micros;
use testsieve_store::{Durability, Ledger, OutputRow, ResultRow, SelectionRow};

use crate::lessons::{self, Answered};
use crate::{Caller, Service, accounts, non_empty};

/// How far the clock may have been set back, or lag that of another sidecar.
const MOST_CLOCK_LAG: Micros = 3_600_000_000;

const MADE_OFFLINE: &str = "its selection was made without the ledger";

/// The selection that an output answers.
struct Claimed {
    /// Empty if nobody can say. Its failures then count for every product.
    product: String,
    /// The selection, or why there is none.
    selection: Result<SelectionRow, String>,
}

impl Service {
    pub(crate) fn record(&self, request: &RecordRequest, recorder: &str) -> Result<RecordReply> {
        // All outputs are checked first, so that a mistake records no pass and no history.
        let claimed = request.outputs.iter().map(|output| self.claimed(request, output));
        match claimed.collect() {
            Err(Error::Invalid(mistake)) => {
                self.keep_failures(request)?;
                Err(Error::Invalid(mistake))
            }
            claimed => self.enter_all(request, claimed?, recorder),
        }
    }

    /// A failure stands even if the request that brings it is wrong.
    fn keep_failures(&self, refused: &RecordRequest) -> Result<()> {
        let outputs = refused.outputs.iter().map(|output| Output {
            content: output.content.clone().failures_only(),
            provisional: true,
            ..Output::new(&output.name, output.digest, output.written_at, RobotOutput::default())
        });
        let request = RecordRequest {
            provenance: Provenance::default(),
            outputs: outputs.filter(|output| !output.content.suites.is_empty()).collect(),
            sent_at: refused.sent_at,
            unattended: true,
            steps: None,
        };
        if request.outputs.is_empty() {
            return Ok(());
        }
        let claimed = request.outputs.iter().map(|output| self.claimed(&request, output));
        self.enter_all(&request, claimed.collect::<Result<_>>()?, "").map(drop)
    }

    fn enter_all(
        &self,
        request: &RecordRequest,
        claimed: Vec<Claimed>,
        recorder: &str,
    ) -> Result<RecordReply> {
        let enter_each = |ledger: &mut Ledger| {
            let product = &request.provenance.product;
            if let Some(steps) = request.steps.as_ref().filter(|_| check_name(product).is_ok()) {
                accounts::note_steps(ledger, product, steps, self.now())?;
            }
            let outputs = request.outputs.iter().zip(claimed);
            outputs
                .map(|(output, claimed)| self.enter(ledger, request, output, claimed, recorder))
                .collect()
        };
        Ok(RecordReply { outputs: self.store.write(Durability::Machine, enter_each)? })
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
            _ if changed.is_some() => Err(changed_in_between(changed.unwrap_or_default())),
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
                    None if id.starts_with(OFFLINE_SELECTION) => Err(MADE_OFFLINE.into()),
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

    fn enter(
        &self,
        ledger: &mut Ledger,
        request: &RecordRequest,
        output: &Output,
        claimed: Claimed,
        recorder: &str,
    ) -> anyhow::Result<Recorded> {
        // The passes and the time of a merged output have come with its attempts, or will.
        let failures = output.content.is_merged_by_run.then(|| RobotOutput {
            further_seconds: 0.0,
            ..output.content.clone().failures_only()
        });
        let (now, content) = (self.now(), failures.as_ref().unwrap_or(&output.content));
        // A failure must come after every selection so far, whatever clock dated them.
        let now = now.max(ledger.last_selected_at(now.saturating_add(MOST_CLOCK_LAG))?);
        let id = claimed.selection.as_ref().map(|row| row.id.clone()).unwrap_or_default();
        let results = || output.content.suites.iter().flat_map(|suite| &suite.tests);
        let mut recorded = Recorded {
            name: output.name.clone(),
            selection: non_empty(&id),
            tests: results().count(),
            failed: results().filter(|result| result.outcome == Outcome::Fail).count(),
            ..Recorded::default()
        };
        let earlier = ledger.outputs_with_digest(output.digest)?;
        let same = earlier.iter().find(|row| {
            (row.product == claimed.product || claimed.product.is_empty())
                && (row.selection == id || id.is_empty())
        });
        if let Some(same) = same {
            attribute(ledger, same, &request.provenance, recorder)?;
            return Ok(Recorded { duplicate: true, ..recorded });
        }

        let environment =
            claimed.selection.as_ref().map(|row| row.environment.clone()).unwrap_or_default();
        let age = request.sent_at.saturating_sub(output.written_at);
        let mut selection = claimed.selection.as_ref().map_err(String::clone).and_then(|row| {
            let is_reused = earlier.iter().any(|earlier| !earlier.selection.is_empty());
            let lead = age.saturating_sub(now - row.selected_at);
            let cause = rule::why_it_answers_nothing(&Arrival { content, is_reused, lead });
            cause.map_or(Ok(row), |cause| Err(cause.into()))
        });
        if let Some(baseline) = selection.as_ref().ok().and_then(|row| row.baseline.as_ref())
            && let Some(observed) = &content.observed
        {
            let listed = self.listed(ledger, baseline)?;
            if let Some(used) =
                observed.groups.iter().flatten().find(|it| listed.was_changed_before(it))
            {
                selection = Err(changed_in_between(&used.1));
            }
        }
        let answered =
            selection.as_ref().map_or(Ok(None), |row| self.answered(ledger, row, content))?;
        let proves = selection.and_then(|row| {
            let unknown = match row.id.starts_with(OFFLINE_SELECTION) {
                true => MADE_OFFLINE,
                false => "the product's fingerprint was unknown when the tests were selected",
            };
            row.baseline_key.zip(answered.as_ref()).ok_or(unknown.into())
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
        let on_baseline = proves.as_ref().ok().copied();
        let news = match output.provisional {
            true => Cow::Borrowed(content),
            false => news::of(ledger, content, &row, answered.as_ref())?,
        };
        if news.suites.is_empty() && !content.suites.is_empty() && content.robot_version.is_empty()
        {
            // The output holds only the listener's notes of failures that are recorded already.
            return Ok(Recorded { duplicate: true, ..recorded });
        }
        standing::add_failures(ledger, content, &row, on_baseline)?;
        if let [id] = &content.selections[..]
            && let Some(key) = baseline_key_of_offline(id).filter(|_| !output.rig_fault)
        {
            ledger.add_failed_attempts(key, &standing::attempts_without_a_plan(content, id))?;
        }
        let output_id = if output.provisional { 0 } else { row.id };
        let attempts = |content, answered| {
            standing::failed_attempts(content, (row.digest, output_id), answered)
        };
        if output.provisional {
            if let Some((key, answered)) = on_baseline {
                ledger.add_failed_attempts(key, &attempts(content, answered))?;
            }
            return Ok(recorded);
        }

        let anew = match answered.as_ref().filter(|_| matches!(news, Cow::Owned(_))) {
            Some(answered) => self.answered(ledger, answered.selection, &news)?,
            None => None,
        };
        let news_answered = anew.as_ref().or(answered.as_ref());
        let ended_at = if output.written_at > 0 { now - age.clamp(0, now) } else { now };
        recorded.slower =
            self.add_history(ledger, (&row, ended_at), (&news, output.rig_fault), news_answered)?;
        recorded.history_only = proves.as_ref().err().cloned();
        let Some(((key, answered), news_answered)) = on_baseline.zip(news_answered) else {
            return Ok(recorded);
        };
        if output.rig_fault {
            // The failures may have been sent ahead, before the rig was known to be at fault.
            ledger.remove_failed_attempts(key, &attempts(content, answered))?;
        } else if !answered.reconciled.failed.is_empty() {
            ledger.add_failed_attempts(key, &attempts(&news, news_answered))?;
            ledger.add_escapes(row.id, &standing::escapes(news_answered, &news))?;
            recorded.escapes = standing::escapes(answered, content);
        }
        recorded.volatile = self.add_observation(ledger, (&row, content), answered)?;
        standing::add_passes(ledger, content, &row, (key, answered), &mut recorded)?;
        Ok(recorded)
    }

    fn add_history(
        &self,
        ledger: &mut Ledger,
        (row, ended_at): (&OutputRow, Micros),
        (news, rig_fault): (&RobotOutput, bool),
        answered: Option<&Answered>,
    ) -> anyhow::Result<Vec<Slowdown>> {
        let results = results_of(news);
        ledger.add_output(row, &results)?;
        crate::events::withdraw_echoes(ledger, row.digest)?;
        if news.dry_run {
            return Ok(Vec::new());
        }
        ledger.note_recent_results(row, &results)?;
        self.announce_results(ledger, row, (news, rig_fault), answered)?;
        if rig_fault {
            accounts::note_output(ledger, (row, ended_at), &news::on_a_broken_rig(news), answered)?;
            return Ok(Vec::new());
        }
        accounts::note_output(ledger, (row, ended_at), news, answered)?;
        lessons::learn_from(ledger, row, news, answered)
    }
}

/// Fills in where a recorded output came from. A watched folder or a back-fill may record a file
/// first and knows no rig, without which its passes fall with those of every revoked rig.
fn attribute(
    ledger: &mut Ledger,
    recorded: &OutputRow,
    given: &Provenance,
    recorder: &str,
) -> anyhow::Result<()> {
    let origin = &recorded.origin;
    let rig = if origin.rig.is_empty() { &given.rig } else { &origin.rig };
    let job_url = if recorded.job_url.is_empty() { &given.job_url } else { &recorded.job_url };
    let recorder =
        if origin.recorder == Caller::watcher().name { recorder } else { &origin.recorder };
    ledger.attribute_output(recorded.id, rig, job_url, recorder)
}

fn changed_in_between(file: &str) -> String {
    format!("{file} changed between the selection and the run; select again")
}

fn results_of(content: &RobotOutput) -> Vec<ResultRow<'_>> {
    let tests =
        content.suites.iter().flat_map(|suite| suite.tests.iter().map(move |test| (suite, test)));
    let rows = tests.map(|(suite, test)| ResultRow {
        test: format!("{}.{}", suite.name, test.name),
        outcome: test.outcome,
        seconds: test.seconds,
        message: &test.message[..test.message.floor_char_boundary(MOST_MESSAGE_BYTES)],
    });
    rows.collect()
}
