//! Random histories against a model that keeps every event and applies the rule as it is worded.

use fastrand::Rng;
use testsieve_api::{Backend, RevokeRequest};
use testsieve_core::suite::Outcome;
use testsieve_core::time::{self, Period};

use crate::world::{MAX_AGE, Outcomes, SUITES, State, TESTS, World};

#[derive(Clone)]
struct Run {
    serial: usize,
    /// `None`: recorded without its selection.
    selection: Option<String>,
    state: State,
    selected_at: i64,
    outcomes: Outcomes,
    rig: &'static str,
    dry: bool,
}

#[derive(Default)]
struct Model {
    /// With the time of arrival.
    booked: Vec<(Run, i64)>,
    /// Rig, since, and when.
    revocations: Vec<(&'static str, i64, i64)>,
}

impl Model {
    fn may_skip(&self, state: State, suite: usize, unit: &[usize], now: i64) -> bool {
        let proves = |run: &Run| run.selection.is_some() && run.state.image.is_some() && !run.dry;
        let same = |run: &Run| {
            (run.state.image, run.state.environment, run.state.suites[suite])
                == (state.image, state.environment, state.suites[suite])
        };
        let failed = |run: &Run, test: usize| {
            matches!(run.outcomes[suite][test], Some(Outcome::Fail | Outcome::PassOnRetry))
        };
        // A failure on a build that nobody can name might have been on this one.
        let speaks_against = |run: &Run| {
            if proves(run) {
                same(run) && unit.iter().any(|test| failed(run, *test))
            } else {
                (0..TESTS).any(|test| failed(run, test))
            }
        };
        self.booked.iter().any(|(pass, arrived)| {
            proves(pass)
                && same(pass)
                && pass.state.unclaimed_file == state.unclaimed_file
                && unit.iter().all(|test| pass.outcomes[suite][*test] == Some(Outcome::Pass))
                && now - pass.selected_at < MAX_AGE
                && !self.revocations.iter().any(|(rig, since, at)| {
                    *rig == pass.rig && arrived >= since && pass.selected_at <= *at
                })
                && !self
                    .booked
                    .iter()
                    .any(|(run, arrived)| *arrived >= pass.selected_at && speaks_against(run))
        })
    }
}

fn edit(rng: &mut Rng, state: &mut State) {
    // With so few versions, most edits are reverts too.
    match rng.u8(..6) {
        0 | 1 => state.image = Some(rng.u8(..2)).filter(|_| rng.u8(..8) > 0),
        2 => state.unclaimed_file = rng.u8(..2),
        3 => state.environment = rng.u8(..2),
        _ => state.suites[rng.usize(..SUITES)] = rng.u8(..2),
    }
}

/// Returns the number of skips, and of runs that the model would have skipped.
fn play(seed: u64) -> (usize, usize) {
    let mut rng = Rng::with_seed(seed);
    let (world, mut model) = (World::new(seed.is_multiple_of(2)), Model::default());
    let mut state = State { image: Some(0), ..State::default() };
    let (mut unrecorded, mut skips, mut needless_runs) = (Vec::<Run>::new(), 0, 0);
    for serial in 0..120 {
        let now = world.wait(if rng.u8(..40) == 0 { rng.i64(0..MAX_AGE) } else { rng.i64(0..4) });
        match rng.u8(..20) {
            0..=3 => edit(&mut rng, &mut state),
            4..=11 => {
                let selection = world.select(state);
                assert_eq!(selection.run.len() + selection.skip.len(), SUITES * TESTS);
                let mut outcomes = Outcomes::default();
                let (full_run, aborted_at) = (
                    rng.u8(..4) == 0,
                    if rng.u8(..6) == 0 { rng.usize(..SUITES * TESTS) } else { usize::MAX },
                );
                for (suite, test) in
                    (0..SUITES).flat_map(|suite| (0..TESTS).map(move |test| (suite, test)))
                {
                    let skipped =
                        selection.skip.iter().any(|skip| skip.test == format!("S{suite}.T{test}"));
                    let allowed = model.may_skip(
                        state,
                        suite,
                        &if world.atomic { vec![test] } else { (0..TESTS).collect() },
                        now,
                    );
                    assert!(
                        allowed || !skipped,
                        "seed {seed}, step {serial}: S{suite}.T{test} is skipped wrongly"
                    );
                    // The ledger keeps a rig's latest pass only, so a revocation may cost an older one.
                    assert!(
                        skipped || !allowed || !model.revocations.is_empty(),
                        "seed {seed}, step {serial}: S{suite}.T{test} runs needlessly"
                    );
                    (skips, needless_runs) = (
                        skips + usize::from(skipped),
                        needless_runs + usize::from(allowed && !skipped),
                    );
                    let unlucky = [
                        Outcome::Fail,
                        Outcome::Fail,
                        Outcome::Skip,
                        Outcome::PassOnRetry,
                        Outcome::NotRun,
                    ];
                    let outcome = unlucky.get(rng.usize(..70)).copied().unwrap_or(Outcome::Pass);
                    outcomes[suite][test] = ((full_run || !skipped)
                        && suite * TESTS + test < aborted_at)
                        .then_some(outcome);
                }
                let (rig, dry) = (["rig-1", "rig-2"][rng.usize(..2)], rng.u8(..25) == 0);
                unrecorded.push(Run {
                    serial,
                    selection: Some(selection.id).filter(|_| rng.u8(..15) > 0),
                    state,
                    selected_at: now,
                    outcomes,
                    rig,
                    dry,
                });
            }
            12..=17 if !unrecorded.is_empty() => {
                let run = unrecorded.remove(if rng.bool() {
                    unrecorded.len() - 1
                } else {
                    rng.usize(..unrecorded.len())
                });
                world.record(run.selection.as_deref(), run.outcomes, run.rig, run.dry, run.serial);
                model.booked.push((run, now));
            }
            18 if !model.booked.is_empty() => {
                let (again, _) = &model.booked[rng.usize(..model.booked.len())];
                world.record(
                    again.selection.as_deref(),
                    again.outcomes,
                    again.rig,
                    again.dry,
                    again.serial,
                );
            }
            19 if seed.is_multiple_of(3) => {
                let since = (now - rng.i64(0..40)).max(0);
                world
                    .session
                    .revoke(&RevokeRequest {
                        rig: "rig-1".into(),
                        since: time::iso(since),
                        reason: "broken".into(),
                    })
                    .unwrap();
                model.revocations.push(("rig-1", since, now));
            }
            _ => {}
        }
    }
    // Retention changes no answer.
    let before = world.select(state).skip;
    world.service.prune(Period(0)).unwrap();
    assert_eq!(world.select(state).skip, before, "seed {seed}");
    (skips, needless_runs)
}

#[test]
fn random_histories_give_no_wrong_skip() {
    let (skips, needless_runs) =
        (0..60).map(play).fold((0, 0), |sum, one| (sum.0 + one.0, sum.1 + one.1));
    assert!(skips > 2000, "only {skips} skips were checked");
    assert!(needless_runs * 20 < skips, "{needless_runs} needless runs beside {skips} skips");
}
