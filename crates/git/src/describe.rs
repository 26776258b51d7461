//! What a build may say about its commit: its dates, and its distance from a tag.

use std::collections::BTreeMap;

use gix::bstr::ByteSlice;

use crate::{ObjectId, Repo};

impl Repo {
    /// The committer's and the author's: seconds since 1970, and seconds east of UTC.
    pub fn dates_of(&self, commit: ObjectId) -> Vec<(i64, i32)> {
        let repo = self.gix();
        let Ok(commit) = repo.find_commit(commit) else { return Vec::new() };
        let authored = commit.author().ok().and_then(|author| author.time().ok());
        commit.time().into_iter().chain(authored).map(|it| (it.seconds, it.offset)).collect()
    }

    /// The end of `text` that names a tag `count` commits behind `commit`, as `git describe` counts
    /// with or without `--first-parent`. Builds often drop what precedes the tag's first digit.
    pub fn describing_tag<'a>(
        &self,
        text: &'a str,
        count: usize,
        commit: ObjectId,
    ) -> Option<&'a str> {
        let repo = self.gix();
        let references = repo.references().ok()?;
        let tags = references.tags().ok()?.flatten().filter_map(|mut tag| {
            let name = tag.name().shorten().to_str().ok()?;
            let spellings =
                [Some(name), name.find(|it: char| it.is_ascii_digit()).map(|at| &name[at..])];
            let length = spellings.into_iter().flatten().find(|it| text.ends_with(it))?.len();
            let tagged = tag.peel_to_commit().ok()?.id;
            let counts_all = || {
                let walk = repo.rev_walk([commit]).with_hidden([tagged]).all();
                walk.is_ok_and(|walk| walk.take(count.saturating_add(1)).count() == count)
            };
            let fits = self.first_parents(commit).nth(count) == Some(tagged) || counts_all();
            fits.then_some(&text[text.len() - length..])
        });
        tags.max_by_key(|name| name.len())
    }

    /// Those of the three nearest tagged commits, among which `git describe` chooses.
    pub fn nearest_tags(&self) -> Vec<String> {
        let repo = self.gix();
        let read = || {
            let mut tags: BTreeMap<ObjectId, Vec<String>> = BTreeMap::new();
            for mut tag in repo.references().ok()?.tags().ok()?.flatten() {
                let name = tag.name().shorten().to_string();
                tag.peel_to_commit()
                    .into_iter()
                    .for_each(|it| tags.entry(it.id).or_default().push(name.clone()));
            }
            let most = tags.len().min(3);
            let commits = repo.rev_walk([repo.head_id().ok()?]).all().ok()?.flatten();
            Some(commits.filter_map(|it| tags.remove(&it.id)).take(most).flatten().collect())
        };
        read().unwrap_or_default()
    }

    /// Each commit that HEAD has been at, with the second from which it was, oldest first.
    pub fn past_heads(&self) -> Vec<(i64, ObjectId)> {
        let repo = self.gix();
        let read = || {
            let mut log = repo.head().ok()?.log_iter();
            let lines = log.all().ok()??.flatten();
            Some(lines.map(|line| (line.signature.seconds(), line.new_oid())).collect())
        };
        read().unwrap_or_default()
    }
}
