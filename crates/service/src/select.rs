//! Answers a request with a selection, and stores it so that results can answer it in turn.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use testsieve_api::{Error, Result, SelectRequest};
use testsieve_core::config::check_name;
use testsieve_core::frame::Frame;
use testsieve_core::plan::{Plan, Unit};
use testsieve_core::rule::Verdict;
use testsieve_core::selection::{Decision, Proof, Selection};
use testsieve_core::{Digest, Documents, Fields, Reason, Why};
use testsieve_store::{Durability, SelectionRow, Totals};

use crate::documents::{self, LoadedPlan};
use crate::explain::Explainer;
use crate::judge::{Judge, Judgement};
use crate::{Service, accounts, by_revision, random_id, ranking};

const MOST_SETS: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Select { notes_claims: bool },
    Audit,
}

/// A selection as it is stored: units by their index in the plan.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct StoredVerdicts {
    pub run: Vec<(Arc<[Reason]>, Vec<usize>)>,
    /// By the output that proves them.
    pub proved: BTreeMap<i64, Vec<usize>>,
    /// The proved units ran as well.
    pub full_run: bool,
    #[serde(default)]
    pub circumstances: ranking::Circumstances,
}

/// What a pass has to do with the frame that it lets a test skip.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Basis {
    ThisImage,
    Coverage,
    LaterFrame,
}

#[derive(Default)]
struct Answer {
    selection: Selection,
    frame: Option<Frame>,
    frame_key: Option<Digest>,
    verdicts: StoredVerdicts,
    /// The indices of the units that are to run, or are deferred.
    pending: Vec<usize>,
    /// The deferred units of the sets in which nothing runs.
    left_out: BTreeSet<Digest>,
    /// By test set, each with a digest of that set's answer.
    totals: Vec<(Digest, Totals)>,
}

impl Service {
    pub(crate) fn select(&self, request: &SelectRequest, purpose: Purpose) -> Result<Selection> {
        check(request).map_err(Error::Invalid)?;
        if let Some(frame) = &request.frame {
            self.take_documents(documents::of_frame(frame), &request.documents)?;
        }
        // Taken before anything is read, so that any failure that this selection missed is later.
        let now = self.now();
        let answer = self.store.read(|ledger| {
            answer(&mut Judge::new(self, ledger, request, now, purpose == Purpose::Audit)?)
        })?;
        let Answer { mut selection, frame, frame_key, verdicts, pending, left_out, totals } =
            answer.map_err(Error::Invalid)?;
        if frame.is_none()
            && selection.test_sets.is_empty()
            && request.test_sets.is_none()
            && purpose != Purpose::Audit
        {
            let cause = selection.fallback.unwrap_or_default();
            return Err(Error::Invalid(format!(
                "{cause}, nor are its test sets; name them in `test_sets`"
            )));
        }
        let (Purpose::Select { notes_claims }, false) = (purpose, request.preview) else {
            return Ok(selection);
        };

        selection.id = random_id()?;
        let mut documents = Documents::default();
        let digest = documents.add(&verdicts);
        let mut row = SelectionRow {
            id: selection.id.clone(),
            product: request.product.clone(),
            environment: frame
                .as_ref()
                .map_or(&request.environment, |frame| &frame.environment)
                .clone(),
            revision: frame
                .as_ref()
                .map_or(&request.revision, |frame| &frame.revision)
                .clone()
                .unwrap_or_default(),
            branch: request.branch.clone().unwrap_or_default(),
            selected_at: now,
            frame_key,
            totals: Totals::default(),
            frame,
            verdicts: Some(digest),
        };
        self.store.write(Durability::Process, |ledger| {
            let trusted_frame =
                request.frame.iter().filter(|frame| notes_claims && frame.doubt.is_none());
            trusted_frame
                .flat_map(|frame| &frame.builds)
                .try_for_each(|build| self.note_claims(ledger, build))?;
            ledger.add_document(digest, documents.get(digest).unwrap_or_default(), now)?;
            // Deferrals count when results come, but a pipeline starts no job for these sets, and
            // its other jobs answer selections of their own.
            ledger.count_deferrals((&row.product, &row.environment), &left_out, now)?;
            row.totals = ledger.count_once(&totals, now)?;
            accounts::note_selection(ledger, &row, &selection, &pending)?;
            self.announce_selection(ledger, &row, &selection)?;
            ledger
                .add_selection(&row, verdicts.proved.keys().copied().filter(|_| !verdicts.full_run))
        })?;
        Ok(selection)
    }
}

fn check(request: &SelectRequest) -> Result<(), String> {
    check_name(&request.product).map_err(|cause| format!("`product`: {cause}"))?;
    if request.test_sets.as_ref().is_some_and(|sets| sets.len() > MOST_SETS)
        || request.revisions.len() > MOST_SETS
    {
        return Err(format!("a request names at most {MOST_SETS} test sets or revisions"));
    }
    match &request.frame {
        None if request.revision.is_none() && request.revisions.is_empty() => {
            Err("give `revision`, or `revisions` with one for each component".into())
        }
        Some(frame)
            if frame.product != request.product
                || frame.builds.iter().any(|build| build.facts.product != request.product) =>
        {
            Err(format!("the frame holds a build of another product than {}", request.product))
        }
        _ => Ok(()),
    }
}

/// The inner error is the asker's mistake.
fn answer(judge: &mut Judge) -> anyhow::Result<Result<Answer, String>> {
    let request = judge.request;
    let frames = match &request.frame {
        Some(frame) => Ok(vec![frame.clone()]),
        None => by_revision::frames(judge)?,
    };
    let mut frames = match frames {
        Ok(frames) => frames,
        Err(cause) => return unknown_revision(judge, cause).map(Ok),
    };
    let frame = frames.remove(0);
    let mut judgement = judge.judge(&frame)?;
    let mut frame_key = judgement.key.clone().ok();
    for other in &frames {
        let other = judge.judge(other)?;
        // Nobody can tell which of two different builds a result will come from.
        frame_key = frame_key.filter(|key| {
            other.key.as_ref().ok() == Some(key) && other.loaded.plan == judgement.loaded.plan
        });
        owe_what_is_owed(&mut judgement, &other);
    }
    let later = if request.skip_superseded && !judge.audit && judgement.key.is_ok() {
        superseding_output(judge, &frame, &judgement)?
    } else {
        None
    };

    let loaded = judgement.loaded.clone();
    let plan = &loaded.plan;
    let demanded = (frame.asks_full_run.then(|| "the commit asks for it".into()))
        .or_else(|| plan.forces_full_run(request.branch.as_deref()));
    let full_run: Option<Arc<[Reason]>> = (request.all.then(|| "asked for".into()))
        .or(demanded.clone())
        .filter(|_| !judge.audit)
        .map(|cause: String| [Why::All.because(cause)].into());
    let suites = judge.ledger.suites(&frame.product, &frame.environment)?;
    let mut explainer = Explainer::new(&frame, &loaded, &suites);
    let mut proofs: HashMap<(i64, Basis), Arc<Proof>> = HashMap::default();
    let mut verdicts = StoredVerdicts { full_run: full_run.is_some(), ..StoredVerdicts::default() };
    let mut decided: Vec<(&Unit, Decision)> = Vec::new();
    let in_scope = |unit: &Unit| {
        request.test_sets.as_ref().is_none_or(|sets| sets.contains(&plan.sets[unit.set].name))
    };
    for (index, (unit, verdict)) in loaded
        .units
        .iter()
        .zip(judgement.verdicts)
        .enumerate()
        .filter(|(_, (unit, _))| in_scope(unit))
    {
        let proved = match (
            verdict,
            later.as_ref().and_then(|later| later.get(&plan.suites[unit.suite].path)),
        ) {
            (Verdict::Skip(pass), _) => Ok((pass.output, Basis::ThisImage)),
            (Verdict::Carried(pass), _) => Ok((pass.output, Basis::Coverage)),
            (Verdict::Untested, Some(output)) => Ok((*output, Basis::LaterFrame)),
            (Verdict::Untested, None) => Err(match judgement.by_function.remove(&index) {
                Some(notes) => with_notes(notes, &explainer.why_untested(judge, unit)),
                None => explainer.why_untested(judge, unit),
            }),
            (Verdict::Run(reasons), _) => Err(reasons.into()),
        };
        let decision = match proved {
            Ok(key @ (output, basis)) => {
                if let Entry::Vacant(place) = proofs.entry(key) {
                    let (superseded, by_coverage) =
                        (basis == Basis::LaterFrame, basis == Basis::Coverage);
                    place.insert(Proof { superseded, by_coverage, ..judge.proof(output)? }.into());
                }
                verdicts.proved.entry(output).or_default().push(index);
                full_run.clone().map_or_else(
                    || Decision::Skip(proofs[&key].clone()),
                    |reasons| Decision::Shadow(reasons, proofs[&key].clone()),
                )
            }
            Err(reasons) => {
                match verdicts.run.last_mut() {
                    Some((same, units)) if *same == reasons => units.push(index),
                    _ => verdicts.run.push((reasons.clone(), vec![index])),
                }
                Decision::Run(reasons)
            }
        };
        decided.push((unit, decision));
    }

    let suite_seconds: Vec<Option<f64>> =
        plan.suites.iter().map(|suite| Some(suites.get(&suite.path)?.seconds_per_test)).collect();
    let (name, mut strategy) = match plan.priorities.strategy(request.strategy.as_deref()) {
        Ok(found) => found,
        Err(cause) => return Ok(Err(cause)),
    };
    // Without evidence, or where the project demands a full run, nothing may wait.
    let may_defer = judgement.key.is_ok() && demanded.is_none();
    let own_budget = strategy.budget.filter(|_| !request.all);
    strategy.only &= may_defer && (!request.all || request.strategy.is_some());
    let budget = request.budget.or(own_budget).filter(|_| may_defer);
    let mut outlooks = ranking::Outlooks::default();
    if !judge.audit {
        let terms = ranking::Terms { strategy: &strategy, budget, suite_seconds: &suite_seconds };
        (outlooks, verdicts.circumstances) =
            ranking::rank(judge, &frame, plan, &mut decided, &terms)?;
    }
    let indices =
        loaded.units.iter().enumerate().filter(|(_, unit)| in_scope(unit)).map(|(index, _)| index);
    let owed = indices.zip(&decided).filter(|(_, (_, it))| !matches!(it, Decision::Skip(_)));
    let pending = owed.map(|(index, _)| index).collect();
    let left_out = left_out(plan, &decided);
    let totals = totals_by_set(&frame, plan, &decided, &suite_seconds);
    let outlook = |suite, test| outlooks.get(&(suite, test)).copied().unwrap_or_default();
    let mut selection = Selection::new(String::new(), &request.product, plan, &decided, outlook);
    selection.strategy = if judge.audit { String::new() } else { name.into() };
    selection.fallback = judgement.key.err().and_then(|unknown| unknown.detail);
    if request.frame.is_none() {
        selection.keep_unknown_sets(
            request.test_sets.as_deref().unwrap_or_default(),
            "the sidecar knows no tests in this set",
        );
    }
    Ok(Ok(Answer { selection, frame: Some(frame), frame_key, verdicts, pending, left_out, totals }))
}

fn left_out(plan: &Plan, decided: &[(&Unit, Decision)]) -> BTreeSet<Digest> {
    let running =
        decided.iter().filter(|(_, it)| matches!(it, Decision::Run(_) | Decision::Shadow(..)));
    let busy: BTreeSet<usize> = running.map(|(unit, _)| unit.set).collect();
    let deferred = decided.iter().filter(|(_, it)| matches!(it, Decision::Defer(_)));
    let units = deferred.map(|(unit, _)| unit).filter(|unit| !busy.contains(&unit.set));
    units.map(|unit| plan.waiting_name(unit)).collect()
}

/// What coverage says stands first if it names code, and else only where the product changed.
fn with_notes(notes: Vec<Reason>, changes: &Arc<[Reason]>) -> Arc<[Reason]> {
    let has = |reasons: &[Reason], kinds: &[Why]| reasons.iter().any(|it| kinds.contains(&it.kind));
    let others = changes.iter().filter(|reason| reason.kind != Why::ProductChanged).cloned();
    if has(&notes, &[Why::FunctionChanged, Why::DataChanged]) {
        notes.into_iter().chain(others).collect()
    } else if has(changes, &[Why::ProductChanged]) {
        changes.iter().cloned().chain(notes).collect()
    } else {
        changes.clone()
    }
}

/// A pipeline selects once to plan and again on each rig. The digests let the same answer on the
/// same builds count once.
fn totals_by_set(
    frame: &Frame,
    plan: &Plan,
    decided: &[(&Unit, Decision)],
    seconds: &[Option<f64>],
) -> Vec<(Digest, Totals)> {
    let known = || seconds.iter().flatten();
    let typical = known().sum::<f64>() / known().count().max(1) as f64;
    let mut by_set: BTreeMap<usize, Totals> = BTreeMap::new();
    for (unit, decision) in decided {
        let (totals, tests) = (by_set.entry(unit.set).or_default(), unit.tests.len() as i64);
        match decision {
            Decision::Run(_) => totals.run += tests,
            Decision::Shadow(..) => {
                (totals.run, totals.skippable) = (totals.run + tests, totals.skippable + tests)
            }
            Decision::Defer(_) => {}
            Decision::Skip(_) => {
                totals.skipped += tests;
                totals.seconds_saved += seconds[unit.suite].unwrap_or(typical) * tests as f64;
            }
        }
    }
    let with_digest = |(set, totals): (usize, Totals)| {
        let mut answer = Fields::default();
        answer
            .text(&frame.product)
            .text(&frame.environment)
            .digest(frame.checkout.plan)
            .text(&plan.sets[set].name);
        let mut times: Vec<i64> = frame.builds.iter().map(|build| build.facts.built_at).collect();
        times.sort_unstable();
        times.into_iter().chain([totals.run, totals.skipped, totals.skippable]).for_each(
            |number| {
                answer.number(number as u64);
            },
        );
        (answer.finish(), totals)
    };
    by_set.into_iter().map(with_digest).collect()
}

/// Every set stays in: those asked about, or else those of the latest builds.
fn unknown_revision(judge: &mut Judge, cause: String) -> anyhow::Result<Answer> {
    let request = judge.request;
    let mut sets = request.test_sets.clone().unwrap_or_default();
    for build in if request.test_sets.is_none() {
        judge.ledger.latest_builds(&request.product)?
    } else {
        Vec::new()
    } {
        sets.extend(
            judge
                .load::<LoadedPlan>(build.checkout.plan)?
                .plan
                .sets
                .iter()
                .map(|set| set.name.clone()),
        );
    }
    let mut selection = Selection { product: request.product.clone(), ..Selection::default() };
    selection.keep_unknown_sets(&sets, &cause);
    selection.fallback = Some(cause);
    Ok(Answer { selection, ..Answer::default() })
}

/// A set stays in while any build of the revision owes it.
fn owe_what_is_owed(judgement: &mut Judgement, other: &Judgement) {
    let owing = other
        .loaded
        .units
        .iter()
        .zip(&other.verdicts)
        .filter(|(_, verdict)| !matches!(verdict, Verdict::Skip(_) | Verdict::Carried(_)));
    let owed: BTreeSet<&str> =
        owing.map(|(unit, _)| other.loaded.plan.sets[unit.set].name.as_str()).collect();
    for (unit, verdict) in judgement.loaded.units.iter().zip(&mut judgement.verdicts) {
        if matches!(verdict, Verdict::Skip(_) | Verdict::Carried(_))
            && owed.contains(judgement.loaded.plan.sets[unit.set].name.as_str())
        {
            *verdict = Verdict::Run(vec![
                Why::UnknownBuild.because("another build of this revision has not passed"),
            ]);
        }
    }
}

/// If a later frame has passed whole: for each of its suites, the output that says so.
fn superseding_output(
    judge: &mut Judge,
    frame: &Frame,
    judgement: &Judgement,
) -> anyhow::Result<Option<HashMap<String, i64>>> {
    let since = judge.now.saturating_sub(judge.max_age(&judgement.loaded));
    for later in by_revision::descendants(judge, frame, since)? {
        let audit = std::mem::replace(&mut judge.audit, true);
        let later = judge.judge(&later);
        judge.audit = audit;
        let Judgement { loaded, verdicts, .. } = later?;
        let passed = |(unit, verdict): (&Unit, Verdict)| match verdict {
            Verdict::Skip(pass) => Some((loaded.plan.suites[unit.suite].path.clone(), pass.output)),
            _ => None,
        };
        if let Some(outputs) = loaded.units.iter().zip(verdicts).map(passed).collect() {
            return Ok(Some(outputs));
        }
    }
    Ok(None)
}
