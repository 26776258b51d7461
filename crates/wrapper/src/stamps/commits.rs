//! Recognises a commit's id, alone or in the output of `git describe`.

use foldhash::HashMap;
use testsieve_git::{ObjectId, Repo};

use super::Hit;

/// The least that git abbreviates an id to.
const SHORTEST_DESCRIBED: usize = 4;
/// A shorter one is found by chance.
const SHORTEST_ALONE: usize = 6;

/// Without `repo`, no tag is known.
pub fn find(text: &str, commit: ObjectId, repo: Option<&Repo>) -> Vec<Hit> {
    let (mut hits, mut tags) = (Vec::new(), HashMap::default());
    for id in [commit.to_string(), commit.to_string().to_uppercase()] {
        for start in memchr::memmem::find_iter(text.as_bytes(), &id[..SHORTEST_DESCRIBED]) {
            let length = text[start..].bytes().zip(id.bytes()).take_while(|(a, b)| a == b).count();
            if length >= SHORTEST_ALONE {
                let form = if length == id.len() { "<commit>" } else { "<short commit>" };
                hits.push(Hit::new(start, &id[..length], form.into()));
            }
            let described = text[..start].strip_suffix('g').and_then(|before| {
                // A build may replace the dashes, to make a valid version of it.
                let dash = before.chars().next_back().filter(|it| "-._+".contains(*it))?;
                let before = before.strip_suffix(dash)?;
                let name = before.trim_end_matches(|it: char| it.is_ascii_digit());
                let count: usize = before[name.len()..].parse().ok()?;
                let name = name.strip_suffix(dash)?;
                let word = name.rsplit(|it: char| it <= ' ').next()?;
                let tag = *tags
                    .entry((word, count))
                    .or_insert_with(|| repo?.describing_tag(word, count, commit));
                let first = name.len() - tag?.len();
                Some(Hit::new(
                    first,
                    &text[first..start + length],
                    format!("{}{dash}<count>{dash}g<commit>", tag?),
                ))
            });
            hits.extend(described);
        }
    }
    hits
}
