//! Keeps what is known of each test up to date, in the transaction that records its results.

use std::collections::BTreeMap;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use testsieve_core::history::{Batch, Slowdown};
use testsieve_core::time::Micros;
use testsieve_rank::predict::{Memory, SHARED};
use testsieve_rank::track::{Occasion, Track};
use testsieve_store::{Ledger, TrackRow};

/// Up to this many tests are looked up by name; for more, reading a whole range is faster.
const FEW_TESTS: usize = 255;

/// What has been learned of some tests of one product.
#[derive(Default)]
pub struct Known<'a> {
    pub memory: Memory,
    pub tracks: HashMap<&'a str, Track>,
}

impl<'a> Known<'a> {
    pub fn load(
        ledger: &mut Ledger,
        product: &str,
        tests: impl Iterator<Item = &'a str>,
    ) -> Result<Self> {
        let tests: HashSet<&str> = tests.collect();
        let (first, last) = (tests.iter().min().unwrap_or(&""), tests.iter().max().unwrap_or(&""));
        let shared = first.chars().zip(last.chars()).take_while(|(a, b)| a == b);
        let prefix: String = shared.map(|(own, _)| own).collect();
        let mut known = Self::default();
        for scope in [product, SHARED] {
            let take = |test: &str, track: &str, memory: &str| {
                let wanted = tests.get(test);
                if wanted.is_some() || test.is_empty() {
                    known.memory.load(scope, test, memory);
                }
                if let Some(test) = wanted.filter(|_| !track.is_empty()) {
                    known.tracks.insert(test, Track::from_text(track));
                }
            };
            if tests.len() <= FEW_TESTS {
                ledger.each_track_of(scope, tests.iter().copied(), take)?;
            } else {
                ledger.each_track(scope, &prefix, take)?;
            }
        }
        Ok(known)
    }
}

/// Stores the batch of `output`, and returns the tests that have just been found slower. A batch
/// that is older than what is known waits for the next refit, which reads all in order.
pub fn learn(
    ledger: &mut Ledger,
    output: i64,
    batch: &Batch,
    now: Micros,
) -> Result<Vec<Slowdown>> {
    ledger.add_batch(output, batch, now)?;
    let (occasion, mut slower) = (Occasion::of(batch, now), Vec::new());
    // Part by part, so that memory does not grow with what is known of every test.
    for results in batch.results.chunks(FEW_TESTS) {
        let mut known = Known::load(ledger, &batch.product, results.iter().map(|it| &*it.test))?;
        if occasion.time() < now
            && known.tracks.values().any(|track| track.last_run() > Some(occasion.time()))
        {
            return crate::refit::ask_for_rebuild(ledger).map(|()| Vec::new());
        }
        known.memory.observe_part(batch, results);
        for result in results {
            let track = known.tracks.entry(&result.test).or_default();
            let was_slower = track.slowdown(&result.test).is_some();
            track.add(occasion, result);
            slower.extend(track.slowdown(&result.test).filter(|_| !was_slower));
        }
        let tracks = known.tracks.iter().map(|(test, track)| ((&*batch.product, *test), track));
        save(ledger, &known.memory, tracks)?;
    }
    Ok(slower)
}

pub fn save<'a>(
    ledger: &mut Ledger,
    memory: &'a Memory,
    tracks: impl Iterator<Item = ((&'a str, &'a str), &'a Track)>,
) -> Result<()> {
    let row = |track: &Track| TrackRow {
        track: track.to_text(),
        flakiness: track.flakiness(),
        memory: String::new(),
    };
    let mut rows: BTreeMap<(&str, &str), TrackRow> =
        tracks.map(|(key, track)| (key, row(track))).collect();
    memory
        .rows()
        .for_each(|(scope, test, text)| rows.entry((scope, test)).or_default().memory = text);
    ledger.save_tracks(&rows)
}
