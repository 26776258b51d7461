//! Single results, found by their test or their selection.

use std::collections::BTreeMap;

use anyhow::Result;
use testsieve_core::suite::{Outcome, TestResult};
use testsieve_core::time::Micros;

use crate::outputs::output;
use crate::sql::{MOST_KEY_BYTES, Row, values};
use crate::{Ledger, OutputRow, ResultRow, from_word};

/// An output, and a position in it.
pub type ResultPlace = (i64, i64);

pub struct PastResult {
    pub output: OutputRow,
    pub result: TestResult,
    /// The name of its build and when it ran, unless its rig broke.
    pub batch: Option<(String, Micros)>,
    /// That of its selection. Empty for uncommitted changes, and without a selection.
    pub revision: String,
    pub is_quarantined: bool,
}

fn result(row: &Row, first: usize) -> Result<TestResult> {
    let outcome: Outcome = from_word(row.text(first + 1)?)?;
    Ok(TestResult {
        name: row.get(first)?,
        outcome,
        seconds: row.get(first + 2)?,
        message: row.get(first + 3)?,
        started: String::new(),
    })
}

impl Ledger<'_> {
    /// Lets the tests' pages find the results of this output.
    pub fn note_recent_results(&mut self, row: &OutputRow, results: &[ResultRow]) -> Result<()> {
        let mut places: BTreeMap<&str, String> = BTreeMap::new();
        for (position, result) in results.iter().enumerate().rev() {
            if result.test.len() <= MOST_KEY_BYTES && !result.test.contains('\0') {
                places
                    .entry(&result.test)
                    .or_default()
                    .push_str(&format!("{}:{position},", row.id));
            }
        }
        self.0.insert(
            "recent_results",
            places.iter().map(|(test, places)| values![*test, &row.product, places]),
            "ON CONFLICT (test, product) DO UPDATE SET places = substr(excluded.places || recent_results.places, 1, 500)",
        )
    }

    /// Each product that has run the test, with the places of its last results.
    pub fn places_of(&mut self, test: &str) -> Result<Vec<(String, Vec<ResultPlace>)>> {
        let sql = "SELECT product, places FROM recent_results WHERE test = $1 ORDER BY product";
        self.0.all(sql, &values![test], |row| {
            // The last place may be cut off, and then lacks its comma.
            let places = row.text(1)?.split_inclusive(',').filter_map(|place| {
                let (output, position) = place.strip_suffix(',')?.split_once(':')?;
                output.parse().ok().zip(position.parse().ok())
            });
            Ok((row.get(0)?, places.collect()))
        })
    }

    /// `None` if it has been pruned.
    pub fn result_at(&mut self, (id, position): ResultPlace) -> Result<Option<PastResult>> {
        let sql = "SELECT o.*, r.test, r.outcome, r.seconds, r.message, coalesce(b.build, ''), coalesce(b.ran_at, 0),
                          coalesce(s.revision, ''), (SELECT count(*) FROM troubles t
                          WHERE t.selection = o.selection AND t.test = r.test AND t.trouble = 'quarantined')
                   FROM outputs o JOIN results r ON r.output = o.id LEFT JOIN batches b ON b.output = o.id
                   LEFT JOIN selections s ON s.id = o.selection
                   WHERE o.id = $1 AND r.position = $2";
        self.0.first(sql, &values![id, position], |row| {
            let batch = Some((row.get(15)?, row.get(16)?)).filter(|(_, ran_at)| *ran_at != 0);
            let (revision, is_quarantined) = (row.get(17)?, row.get::<i64>(18)? > 0);
            Ok(PastResult {
                output: output(row)?,
                result: result(row, 11)?,
                batch,
                revision,
                is_quarantined,
            })
        })
    }

    /// By output, oldest first.
    /// The failures of a dry run or of a broken rig, which have no batch, are left out.
    pub fn results_of_selection(
        &mut self,
        selection: &str,
    ) -> Result<Vec<(OutputRow, Vec<TestResult>)>> {
        let sql = "SELECT * FROM outputs WHERE selection = $1 ORDER BY id";
        let outputs = self.0.all(sql, &values![selection], output)?;
        let sql = "SELECT test, outcome, seconds, message FROM results WHERE output = $1
                   AND (outcome <> 'fail' OR EXISTS (SELECT 1 FROM batches b WHERE b.output = $1)) ORDER BY position";
        let read = |output: OutputRow| {
            let results = self.0.all(sql, &values![output.id], |row| result(row, 0))?;
            Ok((output, results))
        };
        outputs.into_iter().map(read).collect()
    }

    /// The tests that have passed or failed in another output for the same selection. Dry runs and
    /// left-over files do not count.
    pub fn each_test_run_before(
        &mut self,
        output: &OutputRow,
        mut visit: impl FnMut(&str),
    ) -> Result<()> {
        let sql = "SELECT r.test FROM selections s JOIN outputs o ON o.selection = s.id JOIN results r ON r.output = o.id
                   WHERE s.id = $1 AND o.id <> $2 AND r.outcome NOT IN ('skip', 'not-run')
                   AND (r.outcome <> 'fail' OR EXISTS (SELECT 1 FROM batches b WHERE b.output = o.id))
                   AND (o.selected_at > 0 OR s.frame_key = '' AND EXISTS (SELECT 1 FROM batches b WHERE b.output = o.id))";
        self.0.each(sql, &values![&output.selection, output.id], |row| row.text(0).map(&mut visit))
    }
}
