//! What the bytes of one output amount to, beside the build's ELF files.

use testsieve_config::Config;
use testsieve_core::build::{CountsBy, Stamp};
use testsieve_core::{Digest, Fields, path};
use testsieve_image::wrapping::{self, Stretch};
use testsieve_image::{Original, Runs, package};

use super::marks::Marks;
use crate::artifacts;
use crate::by_product::{self, Vocabulary};

const MOST_NESTED_PACKAGES: usize = 4;

pub struct Linked<'a> {
    pub path: &'a str,
    pub original: Original<'a>,
    pub fingerprint: Digest,
    /// Its loaded bytes hold a stamp.
    pub is_stamped: bool,
}

#[derive(Clone, Copy)]
pub struct Judged {
    pub by: CountsBy,
    /// The digest of the output's repeatable content.
    pub id: Digest,
    /// If the output embeds an ELF file's code, the digest of what it holds besides.
    pub beyond_code: Option<Digest>,
    /// Its bytes may differ between two builds with one fingerprint.
    pub is_unsteady: bool,
    /// Its bytes would not do even with their stamps masked: a comment or the clock changes them.
    pub defies_masking: bool,
}

pub struct Judge<'a> {
    pub config: &'a Config,
    pub stamps: &'a [Stamp],
    pub linked: &'a [Linked<'a>],
    pub vocabulary: &'a Vocabulary<'a>,
    pub marks: Marks,
}

impl Judge<'_> {
    pub fn masked(&self, content: &[u8]) -> Digest {
        artifacts::fingerprint(self.config, self.stamps, content)
    }

    pub fn describes_the_build(&self, content: &[u8]) -> bool {
        by_product::as_text(content).is_some_and(|it| self.vocabulary.describes_the_build(&it))
    }

    pub fn judge(&self, file: &str, content: &[u8]) -> Judged {
        self.judge_at(file, content, 0)
    }

    fn judge_at(&self, file: &str, content: &[u8], depth: usize) -> Judged {
        if let Some(members) =
            (depth < MOST_NESTED_PACKAGES).then(|| package::members(content)).flatten()
        {
            return self.of_package(members, depth);
        }
        let masked = self.masked(content);
        let by_content = Judged {
            by: CountsBy::Content,
            id: masked,
            beyond_code: None,
            is_unsteady: masked != artifacts::fingerprint(self.config, &[], content),
            defies_masking: false,
        };
        let by_name = |linked: &Linked, how: &str| {
            let name = self.masked(path::file_name(linked.path).as_bytes());
            let id = Fields::default().digest(name).text(how).finish();
            Judged { by: CountsBy::Name, id, ..by_content }
        };
        if content.starts_with(b"\x7fELF") {
            let first = self.linked.iter().find(|linked| linked.fingerprint == masked);
            let copied = first.filter(|linked| linked.path != file);
            return copied.map_or(by_content, |linked| by_name(linked, "a copy"));
        }
        let runs = Runs::of(content);
        let is_marked = runs.runs.iter().any(|(_, run)| self.marks.are_in(run));
        for linked in self.linked {
            if let Some(how) = linked.original.repeated_by(&runs) {
                let is_unsteady = is_marked || linked.is_stamped;
                return Judged { is_unsteady, defies_masking: is_marked, ..by_name(linked, &how) };
            }
        }
        let held: Vec<&Linked> = self.linked.iter().filter(|it| it.original.is_in(&runs)).collect();
        if held.is_empty() && !is_marked {
            return by_content;
        }
        if held.is_empty() && by_product::as_text(content).is_some() {
            let id = self.masked(&self.marks.replaced(content));
            return Judged { id, is_unsteady: true, defies_masking: true, ..by_content };
        }
        let originals: Vec<&Original> = held.iter().map(|linked| &linked.original).collect();
        let mut beyond = Fields::default();
        for stretch in wrapping::stretches(&originals, &runs) {
            match stretch {
                Stretch::Header(bytes) => beyond.text(self.legible(bytes, true)),
                Stretch::Trailer(bytes) => beyond.text(self.legible(bytes, false)),
                Stretch::Other(bytes) => beyond.digest(self.masked(&self.marks.masked(bytes))),
            };
        }
        let (id, beyond_code) = (beyond.finish(), Some(beyond.finish()));
        // A stamp or a hash can be masked, but not an unknown checksum that was taken over it.
        if is_marked || held.iter().any(|linked| linked.is_stamped) {
            let by = CountsBy::Ingredients;
            return Judged { by, id, beyond_code, is_unsteady: true, defies_masking: is_marked };
        }
        Judged { beyond_code, ..by_content }
    }

    fn legible(&self, bytes: &[u8], is_header: bool) -> Vec<u8> {
        // The added NUL keeps `unstamped` from taking the bytes for text and shortening them.
        let bytes = self.marks.masked(&[bytes, &[0]].concat());
        wrapping::legible(&testsieve_image::unstamped(&bytes, &[], self.stamps), is_header)
    }

    fn of_package(&self, mut members: Vec<package::Member>, depth: usize) -> Judged {
        // Folders are listed in another order on each file system.
        members.sort_by(|a, b| a.name.cmp(&b.name));
        members.retain(|it| {
            !(by_product::is_named_like_one(&it.name) && self.describes_the_build(&it.content))
        });
        let (mut whole, mut beyond) = (Fields::default(), Fields::default());
        let (mut by, mut holds_code) = (CountsBy::Content, false);
        for member in &members {
            let (name, judged) = (
                self.masked(member.name.as_bytes()),
                self.judge_at("", &member.content, depth + 1),
            );
            whole.digest(name).text(&member.attributes).digest(judged.id);
            beyond
                .digest(name)
                .text(&member.attributes)
                .digest(judged.beyond_code.unwrap_or(judged.id));
            by = by.max(judged.by);
            holds_code |= judged.beyond_code.is_some();
        }
        let beyond_code = holds_code.then(|| beyond.finish());
        Judged { by, id: whole.finish(), beyond_code, is_unsteady: true, defies_masking: true }
    }
}
