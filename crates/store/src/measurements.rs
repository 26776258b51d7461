//! The footprints of tests, each with the baseline that they were taken on.

use anyhow::Result;
use testsieve_core::baseline::Baseline;
use testsieve_core::time::Micros;
use testsieve_core::{Digest, Fields};

use crate::Ledger;
use crate::sql::values;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MeasurementRow {
    pub began_at: Micros,
    pub measured_at: Micros,
    pub rig: String,
    pub recorder: String,
    pub baseline: Baseline,
    pub footprints: Digest,
}

impl Ledger<'_> {
    /// The same footprints from the same place only renew their row.
    pub fn add_measurement(&mut self, row: &MeasurementRow) -> Result<()> {
        let baseline = serde_json::to_string(&row.baseline)?;
        let mut id = Fields::default();
        id.text(&baseline).digest(row.footprints).text(&row.rig).text(&row.recorder);
        let values = values![
            id.finish(),
            &row.baseline.product,
            row.baseline.settings_key(),
            row.began_at,
            row.measured_at,
            &row.rig,
            &row.recorder,
            &baseline,
            row.footprints
        ];
        let renew = "ON CONFLICT (id) DO UPDATE SET began_at = excluded.began_at, traced_at = excluded.traced_at";
        self.0.insert("traces", [values], renew)
    }

    /// Newest first; of every settings key, unless one is given.
    pub fn measurements(
        &mut self,
        product: &str,
        settings_key: Option<Digest>,
        since: Micros,
    ) -> Result<Vec<MeasurementRow>> {
        let sql = "SELECT traced_at, rig, recorder, frame, footprints, began_at FROM traces
                   WHERE product = $1 AND traced_at >= $2 AND $3 IN (family, '') ORDER BY traced_at DESC";
        let settings_key =
            settings_key.map(|settings_key| settings_key.to_string()).unwrap_or_default();
        self.0.all(sql, &values![product, since, &settings_key], |row| {
            Ok(MeasurementRow {
                measured_at: row.get(0)?,
                began_at: row.get(5)?,
                rig: row.get(1)?,
                recorder: row.get(2)?,
                baseline: serde_json::from_str(row.text(3)?)?,
                footprints: row.text(4)?.parse()?,
            })
        })
    }
}
