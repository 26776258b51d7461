//! Turns what is known of a test into the numbers that the model reads.

use std::sync::LazyLock;

use testsieve_core::history::Cause;
use testsieve_core::time::Micros;

use super::Question;
use super::duration::Seconds;
use super::memory::Scope;
use super::records::{Siblings, Test, Totals};
use super::tally::{Before, Mean};
use super::words::{ChangedWords, Mention};

/// Lists each feature with its prior weight in log-odds, and how firmly a fit is drawn to that.
macro_rules! features {
    ($($(#[$doc:meta])* $name:ident: $prior:literal, $firmness:literal;)*) => {
        struct Features { $($(#[$doc])* $name: f32,)* }

        impl Features {
            fn vector(self) -> Vector {
                [$(self.$name),*]
            }
        }

        pub const FEATURES: usize = [$($prior),*].len();
        pub const PRIOR: Vector = [$($prior),*];
        pub const FIRMNESS: Vector = [$($firmness),*];
    };
}

pub type Vector = [f32; FEATURES];
/// The position of the feature that is always one.
pub const CONSTANT: usize = 0;

// A name that ends in `_passing` or `_failing` is zero unless the test's last run went that way.
features! {
    constant: -0.3, 1.0;
    first_run: 0.0, 30.0;
    new_everywhere: 0.0, 30.0;
    failing: -1.3, 30.0;

    /// How often any test fails after an outcome like this test's last. The next five refine it.
    usual_rate: 1.0, 30.0;
    product_rate: 0.0, 30.0;
    product_lately: 0.3, 30.0;
    sibling_rate: 0.0, 30.0;
    sibling_lately: 0.4, 30.0;
    own_rate: 0.6, 30.0;

    fast_failures: 0.7, 30.0;
    medium_failures: 1.5, 30.0;
    slow_failures: 0.0, 30.0;
    failed_before_last: -0.1, 30.0;
    streak_passing: -0.2, 30.0;
    streak_failing: 0.3, 30.0;
    flips: 0.0, 30.0;
    failed_lately: 0.2, 30.0;
    idle_builds_passing: 0.0, 30.0;
    idle_builds_failing: 0.0, 30.0;
    idle_hours_passing: 0.05, 30.0;
    idle_hours_failing: 0.0, 30.0;

    /// The share of failures in the build in which the test last ran.
    company_passing: 0.4, 30.0;
    company_failing: -0.4, 30.0;
    company_size_failing: 0.0, 30.0;
    blame: 0.2, 30.0;
    excess: 0.3, 30.0;
    product_failures: 0.0, 30.0;

    sibling_fast_failures: 0.0, 30.0;
    sibling_medium_failures: 0.0, 30.0;
    sibling_slow_failures: 0.0, 30.0;
    /// How other products' later results differ from the test's last one here.
    sibling_news: 0.3, 30.0;
    sibling_broke: 0.5, 30.0;
    sibling_recovered: -0.5, 30.0;

    paths_passing: 0.0, 30.0;
    paths_failing: 0.0, 30.0;
    /// A change that names a test tends to break it if it passed, and to mend it if it failed.
    names_test: 0.7, 30.0;
    names_last_word: 0.3, 30.0;
    names_product: 0.6, 30.0;

    length: 0.0, 30.0;
    length_drift_passing: 0.0, 30.0;

    /// No public history has causes. These four are judgements, and so are held loosely.
    unchanged: -1.5, 5.0;
    product_changed: 0.0, 5.0;
    executes_change: 1.2, 5.0;
    test_changed: 2.0, 5.0;
    touched_failing: 0.0, 5.0;
}

/// The chance of a failure after nothing, a pass and a failure, until there is history.
const START: [f32; 3] = [0.1, 0.03, 0.6];

pub struct Evidence {
    pub features: Vector,
    pub seconds: Seconds,
}

/// What the tests of one question have in common.
pub struct Context<'a> {
    product: &'a Scope<Test>,
    shared: &'a Scope<Siblings>,
    words: &'a ChangedWords,
    time: Micros,
    paths: f32,
    product_mention: Mention,
}

fn logit(chance: f32) -> f32 {
    ((chance + 1e-4) / (1.0 - chance + 1e-4).max(1e-4)).ln()
}

fn log(count: f32) -> f32 {
    (1.0 + count).ln()
}

impl<'a> Context<'a> {
    pub fn new(
        product: Option<&'a Scope<Test>>,
        shared: &'a Scope<Siblings>,
        question: &Question,
        words: &'a ChangedWords,
    ) -> Self {
        static UNSEEN: LazyLock<Scope<Test>> = LazyLock::new(Scope::default);
        Self {
            product: product.unwrap_or(&UNSEEN),
            shared,
            words,
            time: question.time,
            paths: log(question.changes.len() as f32),
            product_mention: words.mention(question.product),
        }
    }

    pub fn before(&self, name: &str) -> Before {
        self.product.test(name).map_or(Before::Nothing, Test::before)
    }

    pub fn evidence(&self, name: &str, cause: Cause) -> Evidence {
        let unseen = (Test::default(), Siblings::default());
        let test = self.product.test(name).unwrap_or(&unseen.0);
        let siblings = self.shared.test(name).unwrap_or(&unseen.1);
        let (product, all) = (self.product.totals(), self.shared.totals());
        let before = test.before();
        let (first, failing) =
            (f32::from(before == Before::Nothing), f32::from(before == Before::Failed));
        let passing = 1.0 - first - failing;

        // Each rate is that after an outcome like the test's last, and leans on a broader one.
        let all_rate = all.slow.after(before).towards(START[before as usize], 5.0);
        let product_rate = product.slow.after(before).towards(all_rate, 10.0);
        let product_lately = product.fast.after(before).towards(product_rate, 10.0);
        let few = (0.7 / all_rate.max(0.01)).max(2.0);
        let sibling_rate = siblings.slow.after(before).towards(all_rate, few);
        let sibling_lately = siblings.fast.after(before).towards(sibling_rate, 2.0);
        let own_rate = test
            .slow
            .after(before)
            .towards((sibling_rate * product_rate / all_rate.max(1e-6)).min(0.9), few);
        let base = all.slow.overall().towards(START[0], 5.0);
        let usual = logit(all_rate);

        let streak = log(test.streak() as f32);
        let age = |build: u32| product.clock.now.saturating_sub(build) as f32;
        let idle = log(age(test.ran_in[0]));
        let hours = if self.time > 0 && test.time > 0 {
            log(self.time.saturating_sub(test.time).max(0) as f32 / 3.6e9)
        } else {
            0.0
        };
        let company = |build: u32| product.failures_in(build).unwrap_or_default();
        let (blame, excess) = blame_and_excess(test, product, base);
        let news = f32::from(siblings.build > test.shared_build);
        // A name says nothing until there is history, so that the order given is kept.
        let mention = if all.clock.now > 0 { self.words.mention(name) } else { Mention::default() };
        let seconds = Seconds::of(test, siblings, product, all);
        let ratio = |a: f32, b: f32| ((a + 0.01) / (b + 0.01)).ln();
        let drift = ratio(test.recent_durations.passing.or(0.0), test.durations.passing.or(0.0));
        let towards_failure = 1.0 - 2.0 * failing;
        let because = |of: Cause| (1.0 - failing) * f32::from(cause == of);
        let touched = matches!(cause, Cause::ExecutesChange | Cause::TestChanged);
        let (last_company, broadly) = (company(test.ran_in[0]), logit(base));

        let features = Features {
            constant: 1.0,
            first_run: first,
            new_everywhere: f32::from(siblings.build == 0),
            failing,
            usual_rate: usual,
            product_rate: logit(product_rate) - usual,
            product_lately: logit(product_lately) - logit(product_rate),
            sibling_rate: logit(sibling_rate) - usual,
            sibling_lately: logit(sibling_lately) - logit(sibling_rate),
            own_rate: logit(own_rate) - usual,
            fast_failures: test.fast.or(0.0),
            medium_failures: test.medium.towards(base, 0.5).sqrt(),
            slow_failures: logit(test.slow.overall().towards(base, 2.0)) - broadly,
            failed_before_last: f32::from(test.outcomes & 2 != 0),
            streak_passing: passing * streak,
            streak_failing: failing * streak,
            flips: log(test.flips() as f32),
            failed_lately: f32::from(test.failed_in[0] > 0) / (1.0 + age(test.failed_in[0])).sqrt(),
            idle_builds_passing: passing * idle,
            idle_builds_failing: failing * idle,
            idle_hours_passing: passing * hours,
            idle_hours_failing: failing * hours,
            company_passing: passing * last_company.or(base).sqrt(),
            company_failing: failing * last_company.or(base).sqrt(),
            company_size_failing: failing * log(last_company.sum),
            blame: blame.sqrt(),
            excess,
            product_failures: logit(product.fast.overall().towards(base, 5.0)) - broadly,
            sibling_fast_failures: siblings.fast.overall().towards(base, 0.5).sqrt(),
            sibling_medium_failures: siblings.medium.without(test.medium).towards(base, 1.0).sqrt(),
            sibling_slow_failures: logit(siblings.slow.overall().towards(base, 5.0)) - broadly,
            sibling_news: news * (siblings.fast.overall().or(0.0) - failing),
            sibling_broke: (1.0 - failing) * f32::from(siblings.broke_in > test.shared_build),
            sibling_recovered: failing * f32::from(siblings.recovered_in > test.shared_build),
            paths_passing: passing * self.paths,
            paths_failing: failing * self.paths,
            names_test: towards_failure * (mention.weight - test.usual_mention.or(0.0)),
            names_last_word: towards_failure * (mention.last - test.usual_last_mention.or(0.0)),
            names_product: towards_failure
                * (self.product_mention.weight - product.usual_mention.or(0.0)),
            length: ratio(seconds.passing, all.durations.passing.or(1.0)).clamp(-5.0, 5.0),
            length_drift_passing: passing * drift.abs().min(1.0),
            unchanged: because(Cause::Unchanged),
            product_changed: because(Cause::ProductChanged),
            executes_change: because(Cause::ExecutesChange),
            test_changed: because(Cause::TestChanged),
            touched_failing: failing * f32::from(touched),
        };
        Evidence { features: features.vector(), seconds }
    }
}

/// A failure among many says less about a test than one on its own. Blame is the test's share of
/// its builds' failures; excess is how much more it failed than the tests that ran with it.
fn blame_and_excess(test: &Test, product: &Totals, base: f32) -> (f32, f32) {
    let mut blame = 0.0;
    for &build in &test.failed_in {
        if let Some(failures) = product.failures_in(build).filter(|_| build > 0) {
            blame += 1.0 / failures.sum.max(1.0) / (1.0 + 0.1 * (product.clock.now - build) as f32);
        }
    }
    let mut excess = Mean::default();
    for (age, &build) in test.ran_in.iter().enumerate().rev().filter(|(_, build)| **build > 0) {
        let usual = product.failures_in(build).map_or(base, |failures| failures.or(base));
        excess.push((test.outcomes >> age & 1) as f32 - usual, 0.8);
    }
    (blame, excess.towards(0.0, 1.0))
}
