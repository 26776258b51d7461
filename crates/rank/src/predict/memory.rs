//! What is known of each test, and its form as rows of text.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use testsieve_core::history::{Batch, Observed, PastOutcome};

use super::features::Context;
use super::records::{Run, Siblings, Test, Totals};
use super::words::ChangedWords;
use super::{Estimate, Model, Question};

/// The scope of what is known across products. No product has this name.
pub const SHARED: &str = "\u{1}";

/// Begins every row. Change it whenever a record changes, so that older rows count as absent.
const FORMAT: &str = "1:";

/// A longer run counts as a month.
const LONGEST_SECONDS: f64 = 30.0 * 86_400.0;

#[derive(Debug, Default)]
struct Row<T> {
    value: T,
    changed: bool,
}

impl<T: Serialize + DeserializeOwned> Row<T> {
    fn change(&mut self) -> &mut T {
        self.changed = true;
        &mut self.value
    }

    fn read(text: &str) -> Option<Self> {
        let bytes = STANDARD_NO_PAD.decode(text.strip_prefix(FORMAT)?).ok()?;
        let (value, rest) = postcard::take_from_bytes(&bytes).ok()?;
        rest.is_empty().then_some(Self { value, changed: false })
    }

    fn text_if_changed(&self) -> Option<String> {
        self.changed.then(|| {
            let bytes = postcard::to_allocvec(&self.value).expect("records hold only numbers");
            FORMAT.to_owned() + &STANDARD_NO_PAD.encode(bytes)
        })
    }
}

#[derive(Debug, Default)]
pub(super) struct Scope<T> {
    totals: Row<Totals>,
    /// Boxed, so that a growing table moves little.
    tests: HashMap<String, Box<Row<T>>>,
}

impl<T: Default + Serialize + DeserializeOwned> Scope<T> {
    pub fn totals(&self) -> &Totals {
        &self.totals.value
    }

    pub fn test(&self, name: &str) -> Option<&T> {
        self.tests.get(name).map(|row| &row.value)
    }

    fn load(&mut self, key: &str, text: &str) {
        if key.is_empty() {
            self.totals = Row::read(text).unwrap_or_default();
        } else if let Some(row) = Row::read(text) {
            self.tests.insert(key.to_owned(), Box::new(row));
        }
    }

    fn rows<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str, String)> {
        let mut tests: Vec<_> = self.tests.iter().filter(|(_, row)| row.changed).collect();
        tests.sort_unstable_by_key(|(key, _)| *key);
        let tests = tests.into_iter().map(|(key, row)| (key.as_str(), row.text_if_changed()));
        std::iter::once(("", self.totals.text_if_changed()))
            .chain(tests)
            .filter_map(move |(key, text)| Some((name, key, text?)))
    }
}

/// Allocates the key only if it is new.
fn entry<'a, T: Default>(map: &'a mut HashMap<String, T>, key: &str) -> &'a mut T {
    if !map.contains_key(key) {
        map.insert(key.to_owned(), T::default());
    }
    map.get_mut(key).expect("the key is present")
}

/// The results that teach something. The empty name is the key of a scope's totals.
pub(super) fn verdicts(results: &[Observed]) -> impl Iterator<Item = &Observed> {
    results.iter().filter(|result| result.outcome != PastOutcome::Skip && !result.test.is_empty())
}

/// What is known of each test. Its size follows the number of tests, not of results.
///
/// It is stored as rows of scope, key and text. The scope is a product or [`SHARED`]; the key is
/// a test, or empty for the scope's totals. Work on one product needs the totals and the tests
/// concerned, from that product's scope and from the shared one.
#[derive(Debug, Default)]
pub struct Memory {
    products: HashMap<String, Scope<Test>>,
    shared: Scope<Siblings>,
}

impl Memory {
    /// A retry counts as one more run of the test, within the same build.
    pub fn observe(&mut self, batch: &Batch) {
        self.observe_part(batch, &batch.results);
    }

    /// Observing a batch's parts in their order is the same as observing it whole.
    pub fn observe_part(&mut self, batch: &Batch, results: &[Observed]) {
        self.observe_with(batch, results, &ChangedWords::of(&batch.changes));
    }

    pub(super) fn observe_with(
        &mut self,
        batch: &Batch,
        results: &[Observed],
        words: &ChangedWords,
    ) {
        if verdicts(results).next().is_none() {
            return;
        }
        let product = entry(&mut self.products, &batch.product);
        let (totals, shared_totals) = (product.totals.change(), self.shared.totals.change());
        let build = totals.enter(&batch.build, words.mention(&batch.product));
        let shared_build = shared_totals.enter(&batch.build, Default::default());
        for result in verdicts(results) {
            let test = entry(&mut product.tests, &result.test).change();
            let failed = result.outcome == PastOutcome::Fail;
            // A verdict given by hand has no duration, and must not displace a measured one.
            let timed = result.seconds > 0.0
                || result.seconds == 0.0 && (failed || test.durations.passing.sum == 0.0);
            let run = Run {
                failed,
                before: test.before(),
                seconds: timed.then(|| result.seconds.min(LONGEST_SECONDS) as f32),
                time: batch.time,
                build,
                shared_build,
                mention: words.mention(&result.test),
            };
            test.record(&run);
            entry(&mut self.shared.tests, &result.test).change().record(&run);
            totals.record(&run, build);
            shared_totals.record(&run, shared_build);
        }
    }

    /// One estimate for each test, in order. None depends on which other tests are asked about.
    pub fn estimate(&self, model: &Model, question: &Question) -> Vec<Estimate> {
        let words = ChangedWords::of(question.changes);
        let context = self.context(question, &words);
        question
            .tests
            .iter()
            .map(|&(test, cause)| model.estimate(&context.evidence(test, cause)))
            .collect()
    }

    pub(super) fn context<'a>(
        &'a self,
        question: &Question,
        words: &'a ChangedWords,
    ) -> Context<'a> {
        Context::new(self.products.get(question.product), &self.shared, question, words)
    }

    /// An unreadable row counts as absent.
    pub fn load(&mut self, scope: &str, key: &str, text: &str) {
        if scope == SHARED {
            self.shared.load(key, text);
        } else {
            entry(&mut self.products, scope).load(key, text);
        }
    }

    /// The rows that [`Self::observe`] has changed since they were loaded, in a fixed order.
    pub fn rows(&self) -> impl Iterator<Item = (&str, &str, String)> {
        let mut products: Vec<_> = self.products.iter().collect();
        products.sort_unstable_by_key(|(name, _)| *name);
        self.shared
            .rows(SHARED)
            .chain(products.into_iter().flat_map(|(name, scope)| scope.rows(name)))
    }
}
