//! Skips a build that waited in the queue while a later one passed whole.

use anyhow::Result;
use foldhash::HashMap;
use testsieve_core::baseline::Baseline;
use testsieve_core::rule::{Basis, Pass, Ruling, Verdict};
use testsieve_core::time::Micros;

use crate::by_revision;
use crate::case::Case;
use crate::judge::{Judge, Judgement};

/// Gives untested units the passes of a later baseline, unless they have failed on any image since.
pub fn apply(judge: &mut Judge, baseline: &Baseline, judgement: &mut Judgement) -> Result<()> {
    let Judgement { loaded, verdicts, .. } = judgement;
    let max_age = judge.max_age(loaded);
    let since = judge.now.saturating_sub(max_age);
    let Some(later) = later_passes(judge, baseline, since)? else { return Ok(()) };
    let mut standing = judge.standing(&baseline.product, baseline.settings_key(), since)?;
    let passes = loaded.units.iter().filter_map(|unit| {
        Some(Pass { unit: unit.key, ..*later.get(&loaded.plan.suites[unit.suite].path)? })
    });
    standing.passes = passes.collect();
    let Case { present, evidence, .. } = Case::open(judge, baseline)?;
    let mut ruling = Ruling::new(&present, &standing, Basis::LaterRevision);
    for (unit, verdict) in loaded.units.iter().zip(verdicts) {
        if let (Verdict::Untested, Ok(later @ Verdict::Skip(..))) =
            (&verdict, ruling.verdict(unit, &evidence))
        {
            *verdict = later;
        }
    }
    Ok(())
}

/// If a later baseline has passed whole: the oldest pass of each of its suites.
fn later_passes(
    judge: &mut Judge,
    baseline: &Baseline,
    since: Micros,
) -> Result<Option<HashMap<String, Pass>>> {
    for later in by_revision::descendants(judge, baseline, since)? {
        let audit = std::mem::replace(&mut judge.audit, true);
        let later = judge.judge(&later);
        judge.audit = audit;
        let Judgement { loaded, verdicts, .. } = later?;
        let passed = loaded.units.iter().zip(verdicts).map(|(unit, verdict)| match verdict {
            Verdict::Skip(pass, Basis::ThisImage, _) => {
                Some((loaded.plan.suites[unit.suite].path.clone(), pass))
            }
            _ => None,
        });
        if let Some(mut passes) = passed.collect::<Option<Vec<_>>>() {
            passes.sort_by_key(|(_, pass)| std::cmp::Reverse(pass.passed_at));
            return Ok(Some(passes.into_iter().collect()));
        }
    }
    Ok(None)
}
