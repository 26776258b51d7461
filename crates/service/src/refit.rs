//! Fits the models to the ledger's recent history. No request waits for this.

use anyhow::Result;
use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use testsieve_core::history::Batch;
use testsieve_rank::habits::Habits;
use testsieve_rank::predict::Learner;
use testsieve_rank::track::{Occasion, Track};
use testsieve_rank::wang::Recommender;
use testsieve_store::{Durability, Ledger, Place};

use crate::{Service, learn};

pub const RANKING: &str = "ranking";
pub const HABITS: &str = "habits";
pub const RECOMMENDER: &str = "recommender";
pub const HEAT: &str = "heat";
const LAST_FIT: &str = "last-fit";

const MOST_RESULTS: i64 = 1_000_000;
/// The recommender needs all of its results in memory at once.
const MOST_RESULTS_FOR_THE_RECOMMENDER: i64 = 200_000;
const RESULTS_AT_ONCE: usize = 50_000;
/// The history has to grow by this part before the next fit.
const GROWTH_DIVISOR: i64 = 10;
/// Results that come one by one, as events do, alternate between the builds under test.
const BUILDS_AT_ONCE: usize = 16;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct LastFit {
    last_output: i64,
    results: i64,
    /// How often results came out of order, and how many of those times a refit has mended.
    disorders: u64,
    mended: u64,
}

/// A model that is missing, or of another release, gives way to the default until the next fit.
pub fn stored<T: DeserializeOwned>(ledger: &mut Ledger, name: &str) -> Result<Option<T>> {
    Ok(ledger.model(name)?.and_then(|json| serde_json::from_str(&json).ok()))
}

fn store(ledger: &mut Ledger, name: &str, model: &impl Serialize) -> Result<()> {
    ledger.save_model(name, &serde_json::to_string(model)?)
}

fn last_fit(ledger: &mut Ledger) -> Result<LastFit> {
    Ok(stored(ledger, LAST_FIT)?.unwrap_or_default())
}

pub fn ask_for_rebuild(ledger: &mut Ledger) -> Result<()> {
    let last = last_fit(ledger)?;
    store(ledger, LAST_FIT, &LastFit { disorders: last.disorders + 1, ..last })
}

#[derive(Default)]
struct Replay {
    place: Place,
    results: i64,
    learner: Learner,
    habits: Habits,
    /// Present only when the tracks are to be rebuilt.
    tracks: Option<HashMap<(String, String), Track>>,
    /// The batches of a build whose end has not been read yet.
    open: Vec<Batch>,
    /// The last builds, latest last. Habits must see each as a whole, and more of them may follow.
    unsettled: Vec<Vec<Batch>>,
    recent: Vec<Batch>,
}

impl Replay {
    /// Returns whether there was more to read.
    fn read(&mut self, ledger: &mut Ledger, recent_from: Place) -> Result<bool> {
        let batches = ledger.batches(self.place, RESULTS_AT_ONCE)?;
        let has_more = !batches.is_empty();
        for (place, batch) in batches {
            if self.open.last().is_some_and(|open| open.build != batch.build) {
                self.close_build();
            }
            let occasion = Occasion::of(&batch, place.0);
            if let Some(tracks) = &mut self.tracks {
                for result in &batch.results {
                    tracks
                        .entry((batch.product.clone(), result.test.clone()))
                        .or_default()
                        .add(occasion, result);
                }
            }
            self.recent.extend((place > recent_from).then(|| batch.clone()));
            (self.place, self.results) = (place, self.results + batch.results.len() as i64);
            self.open.push(batch);
        }
        Ok(has_more)
    }

    fn close_build(&mut self) {
        let build = std::mem::take(&mut self.open);
        if build.is_empty() {
            return;
        }
        self.learner.learn(&build);
        let earlier = self.unsettled.iter().position(|own| own[0].build == build[0].build);
        let mut whole = earlier.map(|at| self.unsettled.remove(at)).unwrap_or_default();
        whole.extend(build);
        self.unsettled.push(whole);
        self.settle(BUILDS_AT_ONCE);
    }

    fn settle(&mut self, left_open: usize) {
        for build in self.unsettled.drain(..self.unsettled.len().saturating_sub(left_open)) {
            self.habits.observe(&build);
        }
    }
}

impl Service {
    /// Only failures teach the models anything.
    pub fn refit_is_due(&self) -> Result<bool> {
        self.store.read(|ledger| {
            let last = last_fit(ledger)?;
            let (results, failures) = ledger.results_after(last.last_output)?;
            Ok(last.disorders > last.mended
                || (failures > 0 && results >= last.results / GROWTH_DIVISOR))
        })
    }

    /// Returns the number of results that it learned from.
    pub fn refit(&self) -> Result<i64> {
        let (last, last_output, place, recent_from) = self.store.read(|ledger| {
            let places = (
                ledger.place_before(MOST_RESULTS)?,
                ledger.place_before(MOST_RESULTS_FOR_THE_RECOMMENDER)?,
            );
            Ok((last_fit(ledger)?, ledger.next_output_id()? - 1, places.0, places.1))
        })?;
        let tracks = (last.disorders > last.mended).then(HashMap::default);
        let mut replay = Replay { place, tracks, ..Replay::default() };
        while self.store.read(|ledger| replay.read(ledger, recent_from))? {}
        replay.close_build();
        replay.settle(0);
        replay.learner.refit();
        let recommender = Recommender::fit(&std::mem::take(&mut replay.recent));
        self.store.write(Durability::Process, |ledger| {
            if replay.tracks.is_some() {
                while replay.read(ledger, recent_from)? {}
                replay.close_build();
                replay.settle(0);
                let tracks = replay.tracks.iter().flatten();
                let tracks = tracks
                    .map(|((product, test), track)| ((product.as_str(), test.as_str()), track));
                learn::save(ledger, replay.learner.memory(), tracks)?;
            }
            store(ledger, RANKING, replay.learner.model())?;
            store(ledger, HABITS, &replay.habits)?;
            store(ledger, HEAT, &crate::reports::hottest(&replay.habits.heat))?;
            store(ledger, RECOMMENDER, &recommender)?;
            let (results, disorders) = (replay.results, last_fit(ledger)?.disorders);
            store(
                ledger,
                LAST_FIT,
                &LastFit { last_output, results, disorders, mended: last.disorders },
            )?;
            Ok(results)
        })
    }
}
