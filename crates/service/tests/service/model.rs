//! Random histories against a model that keeps every event and applies the rule as it is worded.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use testsieve_api::{Backend, Output, RevokeRequest, SelectRequest};
use testsieve_core::selection::Proof;
use testsieve_core::suite::Outcome;
use testsieve_core::time::{self, Period};

use crate::attempt::Attempt;
use crate::world::{MAX_AGE, Outcomes, SUITES, State, TESTS, World, all_tests};

#[derive(Clone)]
struct Run {
    attempt: Attempt,
    state: State,
    selected_at: i64,
    rig: &'static str,
}

impl Run {
    fn can_prove(&self) -> bool {
        self.attempt.selection.is_some() && self.state.image.is_some() && !self.attempt.dry
    }

    fn earlier(&self) -> Option<Self> {
        Some(Self { attempt: *self.attempt.earlier.clone()?, ..self.clone() })
    }
}

/// That some process of ours has seen a test fail.
struct Seen {
    run: Run,
    suite: usize,
    test: usize,
    at: i64,
    /// It is known on which build.
    is_placed: bool,
}

#[derive(Default)]
struct Model {
    /// Whole outputs, with the time of arrival.
    recorded: Vec<(Run, i64)>,
    failures: Vec<Seen>,
    /// With its commit.
    selected: Vec<(State, u8)>,
    /// Rig, since, and when.
    revocations: Vec<(&'static str, i64, i64)>,
}

/// Some tests of a suite that are about to run.
#[derive(Clone, Copy)]
struct Question<'a> {
    state: State,
    commit: u8,
    suite: usize,
    unit: &'a [usize],
    now: i64,
}

impl Model {
    fn see(&mut self, run: &Run, at: i64, is_placed: bool, shows: impl Fn(usize, usize) -> bool) {
        for (suite, test) in all_tests().filter(|&(suite, test)| shows(suite, test)) {
            if run.attempt.outcomes[suite][test].is_some_and(Outcome::shows_failure) {
                let is_placed = is_placed && run.can_prove();
                self.failures.push(Seen { run: run.clone(), suite, test, at, is_placed });
            }
        }
    }

    /// The listener sees no failure behind a pass on retry.
    fn see_noted(&mut self, run: &Run, at: i64, is_placed: bool) {
        let outcomes = run.attempt.outcomes;
        self.see(run, at, is_placed, |suite, test| outcomes[suite][test] == Some(Outcome::Fail));
    }

    /// Those of the asked tests and their code, on the images that `counts` accepts.
    fn placed_failures(
        &self,
        asked: Question,
        counts: impl Fn(Option<u8>) -> bool,
    ) -> impl Iterator<Item = &Seen> {
        self.failures.iter().filter(move |seen| {
            let (then, now) = (seen.run.state, asked.state);
            seen.is_placed
                && (seen.suite, then.environment, then.suites[asked.suite])
                    == (asked.suite, now.environment, now.suites[asked.suite])
                && asked.unit.contains(&seen.test)
                && counts(then.image)
        })
    }

    fn has_failed_since(
        &self,
        asked: Question,
        pass: &Run,
        counts: impl Fn(Option<u8>) -> bool,
    ) -> bool {
        let loose =
            self.failures.iter().filter(|seen| !seen.is_placed && seen.suite == asked.suite);
        self.placed_failures(asked, counts).chain(loose).any(|seen| seen.at >= pass.selected_at)
    }

    fn passes(&self, asked: Question) -> impl Iterator<Item = &Run> {
        let holding = self.recorded.iter().filter(move |(pass, arrived)| {
            let outcomes = pass.attempt.outcomes[asked.suite];
            pass.can_prove()
                && (pass.state.suites[asked.suite], pass.state.unclaimed_file)
                    == (asked.state.suites[asked.suite], asked.state.unclaimed_file)
                && (pass.state.image, pass.state.environment)
                    == (asked.state.image, asked.state.environment)
                && asked.unit.iter().all(|test| outcomes[*test] == Some(Outcome::Pass))
                && asked.now - pass.selected_at < MAX_AGE
                && !self.revocations.iter().any(|(rig, since, at)| {
                    *rig == pass.rig && arrived >= since && pass.selected_at <= *at
                })
                && !self.has_failed_since(asked, pass, |image| image == asked.state.image)
        });
        holding.map(|(pass, _)| pass)
    }

    /// Of the test that failed most. A pass on retry may tell of a failure that is known already.
    fn times_failed(&self, asked: Question) -> usize {
        let of_test = |test: &usize| {
            let mut by_selection: BTreeMap<_, BTreeSet<usize>> = BTreeMap::new();
            for seen in self.placed_failures(asked, |image| image == asked.state.image) {
                let attempt = &seen.run.attempt;
                if seen.test == *test {
                    let is_plain = attempt.outcomes[seen.suite][*test] == Some(Outcome::Fail);
                    let serials = by_selection.entry(&attempt.selection).or_default();
                    serials.extend(is_plain.then_some(attempt.serial));
                }
            }
            by_selection.values().map(|serials| serials.len().max(1)).sum()
        };
        asked.unit.iter().map(of_test).max().unwrap_or(0)
    }

    fn has_passed(&self, asked: Question) -> bool {
        let selections: BTreeSet<i64> = self.passes(asked).map(|pass| pass.selected_at).collect();
        selections.len() >= self.times_failed(asked).clamp(1, 3)
    }

    /// A pass on another image must hold there, and have no failure on any image after it.
    fn allows(&self, asked: Question, proof: &Proof) -> bool {
        if !proof.by_coverage && !proof.superseded {
            return self.has_passed(asked);
        }
        // The state in which the pass must hold.
        let is_meant = |&(state, commit): &(State, u8)| match proof.superseded {
            true => commit > asked.commit && state.environment == asked.state.environment,
            false => {
                state == asked.state.with_image(state.image)
                    && state.function(asked.suite) == asked.state.function(asked.suite)
            }
        };
        let images = (0..4).map(|image| (asked.state.with_image(Some(image)), 0));
        let answered = self.selected.iter().copied().chain(images);
        self.placed_failures(asked, |image| image == asked.state.image).count() == 0
            && answered.filter(is_meant).any(|(state, _)| {
                let there = Question { state, ..asked };
                self.has_passed(there)
                    && self.passes(there).any(|pass| {
                        (proof.superseded
                            || pass.attempt.selection == Some(proof.selection.clone()))
                            && !self.has_failed_since(asked, pass, |_| true)
                    })
            })
    }
}

/// How often each kind of thing happened, so that no check passes for want of cases.
type Tally = BTreeMap<&'static str, usize>;

struct Game<'a> {
    rng: Rng,
    seed: u64,
    world: World,
    model: Model,
    state: State,
    commit: u8,
    unrecorded: Vec<Run>,
    tally: &'a mut Tally,
}

impl Game<'_> {
    fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    /// With so few versions, most edits are reverts too.
    fn edit(&mut self) {
        let (rng, state) = (&mut self.rng, &mut self.state);
        match rng.u8(..12) {
            0..=6 => state.image = Some(rng.u8(..4)).filter(|_| rng.u8(..12) > 0),
            7 => state.unclaimed_file = rng.u8(..2),
            8 => state.environment = rng.u8(..2),
            _ => state.suites[rng.usize(..SUITES)] = rng.u8(..2),
        }
        self.commit = rng.u8(..4);
    }

    fn select_and_run(&mut self, serial: usize, now: i64) {
        let (state, commit) = (self.state, self.commit);
        let history: Vec<String> = (0..=commit).rev().map(|it| format!("c{it}")).collect();
        let request = self.world.request(state, &Vec::from_iter(history.iter().map(|it| &**it)));
        let skip_superseded = self.rng.u8(..3) == 0;
        let selection =
            self.world.session.select(&SelectRequest { skip_superseded, ..request }).unwrap();
        assert_eq!(selection.run.len() + selection.skip.len(), SUITES * TESTS);
        self.model.selected.push((state, commit));
        let (mut outcomes, full_run) = (Outcomes::default(), self.rng.u8(..3) == 0);
        let killed_at = if self.rng.u8(..6) == 0 { self.rng.usize(..SUITES * TESTS) } else { 99 };
        for (suite, test) in all_tests() {
            let name = format!("Tests.S{suite}.T{test}");
            let unit = if self.world.atomic { vec![test] } else { (0..TESTS).collect() };
            let asked = Question { state, commit, suite, unit: &unit, now };
            let place = format!("seed {}, step {serial}: {name}", self.seed);
            let proof = selection.skip.iter().find(|skip| skip.test == name).map(|it| &*it.proof);
            match proof {
                Some(proof) => {
                    assert!(skip_superseded || !proof.superseded, "{place}");
                    assert!(
                        self.model.allows(asked, proof),
                        "{place} is skipped wrongly: {proof:?}"
                    );
                    self.count(match (proof.by_coverage, proof.superseded) {
                        (true, _) => "carried",
                        (_, true) => "superseded",
                        _ if proof.after_failures > 1 => "cleared",
                        _ => "skipped",
                    });
                }
                None if self.model.has_passed(asked) => {
                    // The ledger keeps a rig's latest pass only, so a revocation may cost an older one.
                    assert!(!self.model.revocations.is_empty(), "{place} runs needlessly");
                    self.count("needless");
                }
                None if self.model.passes(asked).count() > 0 => self.count("too few passes"),
                None => {}
            }
            let unlucky = [
                Outcome::Fail,
                Outcome::Fail,
                Outcome::Skip,
                Outcome::PassOnRetry,
                Outcome::NotRun,
            ];
            let odds = if (suite, test) == (0, 0) && self.seed % 4 < 2 { 10 } else { 90 };
            let outcome = unlucky.get(self.rng.usize(..odds)).copied().unwrap_or(Outcome::Pass);
            let runs = (full_run || proof.is_none()) && suite * TESTS + test < killed_at;
            outcomes[suite][test] = runs.then_some(outcome);
        }
        let selection = Some(selection.id).filter(|_| self.rng.u8(..15) > 0);
        let dry = self.rng.u8(..25) == 0;
        let attempt = Attempt { serial, selection, outcomes, dry, earlier: None };
        let rig = ["rig-1", "rig-2"][self.rng.usize(..2)];
        let run = Run { attempt, state, selected_at: now, rig };
        self.end(run, now, killed_at < 99);
    }

    fn end(&mut self, mut run: Run, now: i64, is_killed: bool) {
        let has_failed = run.attempt.outcomes.as_flattened().contains(&Some(Outcome::Fail));
        // The notes may also stay on a machine that never gives another command.
        if has_failed && !run.attempt.dry && self.rng.bool() {
            let provisional = self.rng.bool();
            self.world.record(Output { provisional, ..run.attempt.notes() }, run.rig);
            self.model.see_noted(&run, now, true);
            self.count(if is_killed { "killed after a failure" } else { "noted" });
        }
        if is_killed {
            self.record_cut(&run, now);
            return;
        }
        if has_failed && self.rng.u8(..3) == 0 {
            let earlier = run.attempt.clone();
            run.attempt.outcomes = earlier
                .outcomes
                .map(|suite| suite.map(|it| (it == Some(Outcome::Fail)).then_some(Outcome::Pass)));
            run.attempt.serial += 1000;
            run.attempt.earlier = Some(earlier.into());
            self.count("overwritten");
        }
        self.unrecorded.push(run);
    }

    fn record_cut(&mut self, run: &Run, now: i64) {
        let (xml, ends) = run.attempt.xml();
        // At the start of a tag, so that the model knows which messages are whole.
        let places: Vec<usize> = xml.match_indices('<').map(|(at, _)| at).collect();
        let cut = &xml[..places[self.rng.usize(..places.len())]];
        let damage = Output::read("cut.xml", 0, cut.as_bytes()).unwrap_err();
        if let Some(output) = Output::salvage("cut.xml", 0, cut.as_bytes(), damage) {
            self.world.record(Output { provisional: self.rng.bool(), ..output }, run.rig);
            self.count("cut with a failure");
        }
        let is_placed = run.attempt.selection.as_ref().is_some_and(|id| cut.contains(id));
        self.model.see(run, now, is_placed, |suite, test| ends[suite][test] <= cut.len());
    }

    fn record(&mut self, now: i64) {
        let last = self.unrecorded.len() - 1;
        let run =
            self.unrecorded.remove(if self.rng.bool() { last } else { self.rng.usize(..=last) });
        self.world.record(run.attempt.output(), run.rig);
        self.model.see(&run, now, true, |_, _| true);
        run.earlier().iter().for_each(|earlier| self.model.see_noted(earlier, now, true));
        self.model.recorded.push((run, now));
    }

    fn step(&mut self, serial: usize) {
        let rng = &mut self.rng;
        let now =
            self.world.wait(if rng.u8(..60) == 0 { rng.i64(0..MAX_AGE) } else { rng.i64(0..4) });
        match rng.u8(..21) {
            0..=3 => self.edit(),
            4..=11 => self.select_and_run(serial, now),
            12..=17 if !self.unrecorded.is_empty() => self.record(now),
            18 if !self.model.recorded.is_empty() => {
                let (again, _) = &self.model.recorded[rng.usize(..self.model.recorded.len())];
                self.world.record(again.attempt.output(), again.rig);
            }
            19 if self.seed.is_multiple_of(3) => {
                let since = (now - rng.i64(0..40)).max(0);
                let (rig, reason) = ("rig-1".into(), "broken".into());
                let request = RevokeRequest { rig, since: time::iso(since), reason };
                self.world.session.revoke(&request).unwrap();
                self.model.revocations.push(("rig-1", since, now));
            }
            20 if self.state.image.is_some() => self.world.measurement(self.state),
            _ => {}
        }
    }
}

#[test]
fn once_a_failure_is_seen_no_older_pass_skips_the_test() {
    let mut tally = Tally::new();
    for seed in 0..60 {
        let mut game = Game {
            rng: Rng::with_seed(seed),
            seed,
            world: World::new(seed.is_multiple_of(2)),
            model: Model::default(),
            state: State { image: Some(0), ..State::default() },
            commit: 0,
            unrecorded: Vec::new(),
            tally: &mut tally,
        };
        (0..150).for_each(|serial| game.step(serial));
        // Retention changes no answer.
        let before = game.world.select(game.state).skip;
        game.world.service.prune(Period(0)).unwrap();
        assert_eq!(game.world.select(game.state).skip, before, "seed {seed}");
    }
    eprintln!("{tally:?}");
    let times = |what: &str| tally.get(what).copied().unwrap_or(0);
    assert!(times("skipped") > 2000 && times("needless") * 20 < times("skipped"), "{tally:?}");
    for what in [
        "carried",
        "superseded",
        "cleared",
        "too few passes",
        "killed after a failure",
        "cut with a failure",
        "overwritten",
    ] {
        assert!(times(what) >= 20, "too few cases of `{what}`: {tally:?}");
    }
}
