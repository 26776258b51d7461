//! Documents by their digest. A large one is kept as chunks whose ends the content decides, so that
//! the next, nearly equal one adds only the chunks around its changes.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use fastcdc::v2020::FastCDC;
use testsieve_core::Digest;
use testsieve_core::time::Micros;

use crate::Ledger;
use crate::sql::values;

const LEAST_CHUNK_BYTES: usize = 2 << 10;
const USUAL_CHUNK_BYTES: usize = 4 << 10;
/// A text of this size is stored whole.
const MOST_CHUNK_BYTES: usize = 16 << 10;
const DIGEST_DIGITS: usize = 32;
/// Each level of chunk lists is 64 times shorter than the last, so a greater depth is damage.
const MOST_DEPTH: i64 = 8;

impl Ledger<'_> {
    pub fn has_document(&mut self, digest: Digest) -> Result<bool> {
        let sql = "SELECT digest FROM documents WHERE digest = $1
                   UNION ALL SELECT digest FROM chunked_documents WHERE digest = $1";
        Ok(self.0.first(sql, &values![digest], |_| Ok(()))?.is_some())
    }

    /// `None` also if a chunk of it is missing.
    pub fn document(&mut self, digest: Digest) -> Result<Option<String>> {
        let sql = "SELECT json, CAST(0 AS BIGINT) FROM documents WHERE digest = $1
                   UNION ALL SELECT list, depth FROM chunked_documents WHERE digest = $1";
        let found = self.0.first(sql, &values![digest], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let Some((mut text, depth)): Option<(String, i64)> = found else { return Ok(None) };
        for _ in 0..depth.min(MOST_DEPTH) {
            let Some(joined) = self.join_chunks(&text)? else { return Ok(None) };
            text = joined;
        }
        Ok(Some(text))
    }

    pub fn add_document(&mut self, digest: Digest, json: &str, now: Micros) -> Result<()> {
        if json.len() <= MOST_CHUNK_BYTES {
            return self.0.insert(
                "documents",
                [values![digest, now, json]],
                "ON CONFLICT DO NOTHING",
            );
        }
        if self.has_document(digest)? {
            return Ok(());
        }
        let (mut list, mut depth) = (self.add_chunks(json)?, 1_i64);
        while list.len() > MOST_CHUNK_BYTES {
            (list, depth) = (self.add_chunks(&list)?, depth + 1);
        }
        self.0.insert("chunked_documents", [values![digest, now, &list, depth]], "")
    }

    /// Stores the chunks of `text`, and returns their digests joined into one string.
    fn add_chunks(&mut self, text: &str) -> Result<String> {
        let chunks: Vec<&str> = cut(text).collect();
        let list: String = chunks.iter().map(|it| Digest::of(it.as_bytes()).to_string()).collect();
        let mut lacking: BTreeMap<&str, &str> = digests_in(&list).zip(chunks).collect();
        // Compares the content, so that a damaged chunk is mended and spoils no later document.
        let digests: Vec<&str> = lacking.keys().copied().collect();
        self.0.each_in(READ_CHUNKS, &[], &digests, |row| {
            let (digest, content) = (row.text(0)?, row.text(1)?);
            if lacking.get(digest) == Some(&content) {
                lacking.remove(digest);
            }
            Ok(())
        })?;
        let rows = Vec::from_iter(lacking.into_iter().map(|(digest, it)| values![digest, it]));
        let mend = "ON CONFLICT (digest) DO UPDATE SET content = excluded.content";
        self.0.insert("chunks", &rows, mend)?;
        Ok(list)
    }

    fn join_chunks(&mut self, list: &str) -> Result<Option<String>> {
        let digests: Vec<&str> = digests_in(list).collect();
        let read = self.0.all_in(READ_CHUNKS, &[], &digests, |row| Ok((row.get(0)?, row.get(1)?)));
        let chunks: HashMap<String, String> = read?.into_iter().collect();
        let parts = digests.iter().map(|digest| chunks.get(*digest).map(String::as_str));
        Ok(parts.collect::<Option<Vec<&str>>>().map(|parts| parts.concat()))
    }

    /// Deletes the documents from before `before` that nothing refers to.
    pub(crate) fn prune_documents(&mut self, before: Micros) -> Result<i64> {
        let (in_use, mut deleted) = (self.documents_in_use()?, 0);
        for table in ["documents", "chunked_documents"] {
            let sql = format!("SELECT digest FROM {table} WHERE stored_at < $1");
            let mut old: Vec<Digest> =
                self.0.all(&sql, &values![before], |row| Ok(row.text(0)?.parse()?))?;
            old.retain(|digest| !in_use.contains(digest));
            deleted += self.delete(table, &Vec::from_iter(old.iter().map(Digest::to_string)))?;
        }
        Ok(deleted)
    }

    /// Deletes the chunks that no document holds.
    pub(crate) fn prune_chunks(&mut self) -> Result<i64> {
        let all = self.0.all("SELECT digest FROM chunks", &[], |row| row.get::<String>(0))?;
        let mut unused: HashSet<String> = all.into_iter().collect();
        let sql = "SELECT digest FROM chunked_documents";
        for digest in self.0.all(sql, &[], |row| row.get::<String>(0))? {
            let sql = "SELECT list, depth FROM chunked_documents WHERE digest = $1";
            let found =
                self.0.first(sql, &values![&digest], |row| Ok((row.get(0)?, row.get(1)?)))?;
            let (mut list, depth): (String, i64) = found.unwrap_or_default();
            for levels_below in (0..depth.min(MOST_DEPTH)).rev() {
                digests_in(&list).for_each(|digest| _ = unused.remove(digest));
                if levels_below > 0 {
                    list = self.join_chunks(&list)?.unwrap_or_default();
                }
            }
        }
        self.delete("chunks", &Vec::from_iter(unused))
    }

    fn delete(&mut self, table: &str, digests: &[String]) -> Result<i64> {
        let keys: Vec<&str> = digests.iter().map(String::as_str).collect();
        self.0.each_in(&format!("DELETE FROM {table} WHERE digest IN"), &[], &keys, |_| Ok(()))?;
        Ok(keys.len() as i64)
    }
}

const READ_CHUNKS: &str = "SELECT digest, content FROM chunks WHERE digest IN";

/// Cuts at character boundaries, since a text column cannot hold half a character.
fn cut(text: &str) -> impl Iterator<Item = &str> {
    FastCDC::new(text.as_bytes(), LEAST_CHUNK_BYTES, USUAL_CHUNK_BYTES, MOST_CHUNK_BYTES).map(
        |it| {
            &text
                [text.ceil_char_boundary(it.offset)..text.ceil_char_boundary(it.offset + it.length)]
        },
    )
}

fn digests_in(list: &str) -> impl Iterator<Item = &str> {
    list.as_bytes().chunks(DIGEST_DIGITS).map(|digits| str::from_utf8(digits).unwrap_or_default())
}
