//! Builds, and the files that they claim.

use anyhow::Result;
use testsieve_core::Digest;
use testsieve_core::build::{Build, Seen};
use testsieve_core::compare::Claim;
use testsieve_core::time::Micros;

use crate::sql::{Row, values};
use crate::{Ledger, word};

fn build(row: &Row) -> Result<Build> {
    Ok(serde_json::from_str(row.text(0)?)?)
}

impl Ledger<'_> {
    pub fn add_build(&mut self, build: &Build, now: Micros) -> Result<()> {
        let (facts, json) = (&build.facts, serde_json::to_string(build)?);
        let row = values![
            Digest::of(json.as_bytes()),
            &facts.product,
            &facts.component,
            facts.revision().unwrap_or_default(),
            now,
            &json
        ];
        self.0.insert("builds", [row], "ON CONFLICT DO NOTHING")
    }

    /// Newest first. `revision` is a commit, or the start of one.
    pub fn builds_at(&mut self, product: &str, revision: &str) -> Result<Vec<Build>> {
        let sql = "SELECT json FROM builds WHERE product = $1 AND revision >= $2 AND revision <= $3 ORDER BY received_at DESC";
        let mut builds =
            self.0.all(sql, &values![product, revision, &format!("{revision:f<64}")], build)?;
        builds.retain(|build| {
            build.facts.revision().is_some_and(|commit| commit.starts_with(revision))
        });
        Ok(builds)
    }

    /// Newest first.
    pub fn recent_builds(
        &mut self,
        product: &str,
        component: &str,
        most: i64,
    ) -> Result<Vec<Build>> {
        let sql = "SELECT json FROM builds WHERE product = $1 AND component = $2 ORDER BY received_at DESC LIMIT $3";
        self.0.all(sql, &values![product, component, most], build)
    }

    pub fn latest_builds(&mut self, product: &str) -> Result<Vec<Build>> {
        self.0.all(
            "SELECT json FROM latest_builds WHERE product = $1 ORDER BY component",
            &values![product],
            build,
        )
    }

    pub fn products(&mut self) -> Result<Vec<String>> {
        let mut products =
            self.0.all("SELECT DISTINCT product FROM latest_builds", &[], |row| {
                row.get::<String>(0)
            })?;
        products.sort();
        Ok(products)
    }

    /// Notes a build's claims, and the build itself if it is its component's latest.
    pub fn add_claims(&mut self, build: &Build, claims: &[(&str, &str, Seen)]) -> Result<()> {
        let facts = &build.facts;
        let json = serde_json::to_string(build)?;
        let if_later = "ON CONFLICT (product, component) DO UPDATE SET built_at = excluded.built_at, json = excluded.json
                        WHERE excluded.built_at > latest_builds.built_at";
        self.0.insert(
            "latest_builds",
            [values![&facts.product, &facts.component, facts.built_at, &json]],
            if_later,
        )?;
        let words: Vec<String> =
            claims.iter().map(|(_, _, seen)| word(seen)).collect::<Result<_>>()?;
        let rows = claims.iter().zip(&words).map(|((path, id, _), seen)| {
            values![*path, *id, &facts.product, &facts.component, seen, facts.built_at]
        });
        let if_later = "ON CONFLICT (path, id, product, component) DO UPDATE SET seen = excluded.seen, built_at = excluded.built_at
                        WHERE excluded.built_at > claims.built_at";
        self.0.insert("claims", rows, if_later)
    }

    pub fn claims_on(&mut self, path: &str) -> Result<Vec<Claim>> {
        let sql = "SELECT c.id, c.seen, l.built_at - c.built_at FROM claims c
                   JOIN latest_builds l ON l.product = c.product AND l.component = c.component WHERE c.path = $1";
        self.0.all(sql, &values![path], |row| {
            Ok(Claim {
                id: row.get(0)?,
                seen: crate::from_word(row.text(1)?)?,
                current: row.get::<i64>(2)? == 0,
            })
        })
    }
}
