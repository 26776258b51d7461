//! Robot outputs, their results, escapes and revocations.

use anyhow::Result;
use testsieve_core::Digest;
use testsieve_core::rule::evidence::{Origin, Revocation};
use testsieve_core::suite::Outcome;
use testsieve_core::time::Micros;
use testsieve_system::credentials::stripped;

use crate::sql::{MOST_KEY_BYTES, Row, values};
use crate::{Ledger, word};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OutputRow {
    pub id: i64,
    pub digest: Digest,
    pub product: String,
    pub environment: String,
    pub selection: String,
    pub job_url: String,
    /// Its `selected_at` is zero if it is history only.
    pub origin: Origin,
}

pub struct ResultRow<'a> {
    pub test: String,
    pub outcome: Outcome,
    pub seconds: f64,
    pub message: &'a str,
}

pub struct EscapeRow {
    pub test: String,
    pub revision: String,
    pub output: OutputRow,
}

pub(crate) fn output(row: &Row) -> Result<OutputRow> {
    Ok(OutputRow {
        id: row.get(0)?,
        digest: row.text(1)?.parse()?,
        product: row.get(2)?,
        environment: row.get(3)?,
        selection: row.get(4)?,
        // Earlier releases stored the URL without stripping a login or token from it.
        job_url: stripped(row.text(6)?),
        origin: Origin {
            rig: row.get(5)?,
            recorder: row.get(7)?,
            robot_version: row.get(8)?,
            selected_at: row.get(9)?,
            received_at: row.get(10)?,
        },
    })
}

impl Ledger<'_> {
    pub fn add_output(&mut self, row: &OutputRow, results: &[ResultRow]) -> Result<()> {
        let (origin, job_url) = (&row.origin, stripped(&row.job_url));
        let values = values![
            row.id,
            row.digest,
            &row.product,
            &row.environment,
            &row.selection,
            &origin.rig,
            &job_url,
            &origin.recorder,
            &origin.robot_version,
            origin.selected_at,
            origin.received_at
        ];
        self.0.insert("outputs", [values], "")?;
        let outcomes: Vec<String> =
            results.iter().map(|result| word(result.outcome)).collect::<Result<_>>()?;
        let rows = results.iter().zip(&outcomes).zip(0_i64..);
        self.0.insert(
            "results",
            rows.map(|((result, outcome), position)| {
                values![row.id, position, &result.test, outcome, result.seconds, result.message]
            }),
            "",
        )
    }

    /// Says where an output that was recorded before came from.
    pub fn attribute_output(
        &mut self,
        id: i64,
        rig: &str,
        job_url: &str,
        recorder: &str,
    ) -> Result<()> {
        let sql = "UPDATE outputs SET rig = $2, job_url = $3, recorder = $4 WHERE id = $1";
        self.0.execute(sql, &values![id, rig, &stripped(job_url), recorder])
    }

    /// Ids rise, so that results are appended to their table. Call it inside a write.
    pub fn next_output_id(&mut self) -> Result<i64> {
        Ok(self
            .0
            .first("SELECT coalesce(max(id), 0) + 1 FROM outputs", &[], |row| row.get(0))?
            .unwrap_or(1))
    }

    pub fn output(&mut self, id: i64) -> Result<Option<OutputRow>> {
        self.0.first("SELECT * FROM outputs WHERE id = $1", &values![id], output)
    }

    pub fn outputs_with_digest(&mut self, digest: Digest) -> Result<Vec<OutputRow>> {
        self.0.all("SELECT * FROM outputs WHERE digest = $1", &values![digest], output)
    }

    /// Also those that are proof and name no rig.
    pub fn outputs_of_rig(&mut self, rig: &str, since: Micros) -> Result<Vec<OutputRow>> {
        let sql = "SELECT * FROM outputs WHERE rig IN ($1, '') AND received_at >= $2 AND (rig <> '' OR selected_at > 0)";
        self.0.all(sql, &values![rig, since], output)
    }

    /// With the selection that it answered.
    pub fn latest_robot_version(
        &mut self,
        product: &str,
        environment: &str,
    ) -> Result<Option<(String, String)>> {
        let sql = "SELECT robot_version, selection FROM outputs WHERE product = $1 AND environment = $2 AND selected_at > 0 AND robot_version <> ''
                   ORDER BY selected_at DESC, id DESC LIMIT 1";
        self.0.first(sql, &values![product, environment], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    pub fn count_results(&mut self) -> Result<i64> {
        Ok(self.0.first("SELECT count(*) FROM results", &[], |row| row.get(0))?.unwrap_or(0))
    }

    pub fn add_escapes(&mut self, output: i64, tests: &[String]) -> Result<()> {
        self.0.insert(
            "escapes",
            tests
                .iter()
                .map(|test| values![output, &test[..test.floor_char_boundary(MOST_KEY_BYTES)]]),
            "ON CONFLICT DO NOTHING",
        )
    }

    /// Newest first. A test that fails again on retry is still one escape.
    pub fn escapes(&mut self) -> Result<Vec<EscapeRow>> {
        let sql = "SELECT o.*, e.test, s.revision FROM escapes e JOIN outputs o ON o.id = e.output
                   JOIN selections s ON s.id = o.selection ORDER BY o.id DESC, e.test";
        let mut escapes = self.0.all(sql, &[], |row| {
            Ok(EscapeRow { output: output(row)?, test: row.get(11)?, revision: row.get(12)? })
        })?;
        let mut seen = std::collections::HashSet::new();
        escapes
            .retain(|escape| seen.insert((escape.output.selection.clone(), escape.test.clone())));
        Ok(escapes)
    }

    pub fn add_revocation(&mut self, revocation: &Revocation, revoker: &str) -> Result<()> {
        let Revocation { rig, since, revoked_at, reason } = revocation;
        self.0.insert("revocations", [values![rig, *since, *revoked_at, reason, revoker]], "")
    }

    /// The selections with results from a revoked rig, or with skips that rest on such results.
    pub fn selections_touched_by_revocations(&mut self) -> Result<Vec<String>> {
        if self.count("revocations")? == 0 {
            return Ok(Vec::new());
        }
        let sql = "WITH revoked AS (SELECT o.id, o.selection FROM outputs o WHERE EXISTS (SELECT 1 FROM revocations v
                       WHERE (v.rig = o.rig OR (o.rig = '' AND o.selected_at > 0))
                       AND o.received_at >= v.since AND o.selected_at <= v.revoked_at))
                   SELECT selection FROM revoked UNION SELECT selection FROM reliances WHERE output IN (SELECT id FROM revoked)";
        self.0.all(sql, &[], |row| row.get(0))
    }

    pub fn revocations(&mut self) -> Result<Vec<Revocation>> {
        let sql = "SELECT rig, since, revoked_at, reason FROM revocations";
        self.0.all(sql, &[], |row| {
            Ok(Revocation {
                rig: row.get(0)?,
                since: row.get(1)?,
                revoked_at: row.get(2)?,
                reason: row.get(3)?,
            })
        })
    }
}
