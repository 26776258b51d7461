//! The footprints of tests, each with the frame that they were taken on.

use anyhow::Result;
use testsieve_core::frame::Frame;
use testsieve_core::time::Micros;
use testsieve_core::{Digest, Fields};

use crate::Ledger;
use crate::sql::values;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TraceRow {
    pub began_at: Micros,
    pub traced_at: Micros,
    pub rig: String,
    pub recorder: String,
    pub frame: Frame,
    pub footprints: Digest,
}

impl Ledger<'_> {
    /// The same footprints from the same place only renew their row.
    pub fn add_trace(&mut self, row: &TraceRow) -> Result<()> {
        let frame = serde_json::to_string(&row.frame)?;
        let mut id = Fields::default();
        id.text(&frame).digest(row.footprints).text(&row.rig).text(&row.recorder);
        let values = values![
            id.finish(),
            &row.frame.product,
            row.frame.family(),
            row.began_at,
            row.traced_at,
            &row.rig,
            &row.recorder,
            &frame,
            row.footprints
        ];
        let renew = "ON CONFLICT (id) DO UPDATE SET began_at = excluded.began_at, traced_at = excluded.traced_at";
        self.0.insert("traces", [values], renew)
    }

    /// Newest first; of every family, unless one is given.
    pub fn traces(
        &mut self,
        product: &str,
        family: Option<Digest>,
        since: Micros,
    ) -> Result<Vec<TraceRow>> {
        let sql = "SELECT traced_at, rig, recorder, frame, footprints, began_at FROM traces
                   WHERE product = $1 AND traced_at >= $2 AND $3 IN (family, '') ORDER BY traced_at DESC";
        let family = family.map(|family| family.to_string()).unwrap_or_default();
        self.0.all(sql, &values![product, since, &family], |row| {
            Ok(TraceRow {
                traced_at: row.get(0)?,
                began_at: row.get(5)?,
                rig: row.get(1)?,
                recorder: row.get(2)?,
                frame: serde_json::from_str(row.text(3)?)?,
                footprints: row.text(4)?.parse()?,
            })
        })
    }
}
