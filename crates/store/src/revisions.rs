//! The revisions that have been selected for, and what their commits say.

use anyhow::Result;
use testsieve_core::commit::Commit;
use testsieve_core::tags::fold;
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::{Row, values};

const SELECT: &str =
    "SELECT r.revision, coalesce(c.subject, ''), coalesce(c.author, ''), r.branch, r.selected_at
                      FROM revisions r LEFT JOIN commits c ON c.id = r.revision";

pub struct RevisionRow {
    /// Its id is empty for uncommitted changes.
    pub commit: Commit,
    pub branch: String,
    pub selected_at: Micros,
}

fn commit(row: &Row) -> Result<Commit> {
    Ok(Commit { id: row.get(0)?, subject: row.get(1)?, author: row.get(2)? })
}

fn revision(row: &Row) -> Result<RevisionRow> {
    Ok(RevisionRow { commit: commit(row)?, branch: row.get(3)?, selected_at: row.get(4)? })
}

impl Ledger<'_> {
    pub fn add_commit(&mut self, commit: &Commit) -> Result<()> {
        let Commit { id, subject, author } =
            Commit::new(&format!("{:.64}", commit.id), &commit.subject, &commit.author);
        let folded = format!("{} {}", fold(&subject), fold(&author));
        self.0.insert(
            "commits",
            [values![&id, &subject, &author, &folded]],
            "ON CONFLICT DO NOTHING",
        )
    }

    pub fn commit(&mut self, id: &str) -> Result<Commit> {
        let known = self.0.first("SELECT * FROM commits WHERE id = $1", &values![id], commit)?;
        Ok(known.unwrap_or_else(|| Commit::new(id, "", "")))
    }

    pub fn add_revision(&mut self, revision: &str, branch: &str, at: Micros) -> Result<()> {
        let update = "ON CONFLICT (revision, branch) DO UPDATE SET selected_at = excluded.selected_at
                      WHERE (excluded.revision = '') = (excluded.selected_at > revisions.selected_at)";
        self.0.insert("revisions", [values![revision, branch, at]], update)
    }

    /// Newest first.
    pub fn revisions_on(
        &mut self,
        branch: &str,
        before: Micros,
        most: i64,
    ) -> Result<Vec<RevisionRow>> {
        let sql = format!(
            "{SELECT} WHERE r.branch = $1 AND r.selected_at < $2 ORDER BY r.selected_at DESC LIMIT $3"
        );
        self.0.all(&sql, &values![branch, before, most], revision)
    }

    /// Those whose id starts with `start`, oldest first.
    pub fn revisions_starting(&mut self, start: &str, most: i64) -> Result<Vec<RevisionRow>> {
        let sql = format!(
            "{SELECT} WHERE r.revision >= $1 AND r.revision <= $2 ORDER BY r.selected_at LIMIT $3"
        );
        self.0.all(&sql, &values![start, &format!("{start}{}", char::MAX), most], revision)
    }

    /// Those with `part` in their subject or author, or at the start of their id, newest first.
    pub fn revisions_like(&mut self, part: &str, most: i64) -> Result<Vec<RevisionRow>> {
        let sql = format!(
            "{SELECT} WHERE r.revision <> ''
             AND (substr(r.revision, 1, length($1)) = $1 OR replace(c.folded, $1, '') <> c.folded)
             ORDER BY r.selected_at DESC LIMIT $2"
        );
        self.0.all(&sql, &values![&fold(part), most], revision)
    }

    /// Each with its number of revisions, the one with the latest revision first.
    pub fn branches(&mut self) -> Result<Vec<(String, i64)>> {
        let sql =
            "SELECT branch, count(*) FROM revisions GROUP BY branch ORDER BY max(selected_at) DESC";
        self.0.all(sql, &[], |row| Ok((row.get(0)?, row.get(1)?)))
    }
}
