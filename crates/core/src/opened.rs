//! Tells a build's own reads from git's. File-open events do not say who opened the file.
//!
//! A build that asks git for its version makes git read each file whose stat it cannot trust, and
//! each of those equally often. So the least count in such a group is git's share.

use crate::build::Seen;

/// Why git might read a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Suspicion {
    None,
    /// Written in the same second as the index.
    Recent,
    /// Its stat differs from the index, but not its content.
    Touched,
    /// Git reads these a varying number of times.
    Modified,
}

/// A tracked file, opened or not.
#[derive(Debug, Clone, Copy)]
pub struct Candidate {
    pub opens: u32,
    pub suspicion: Suspicion,
    /// No build reads it: a Robot suite, or testsieve's configuration.
    pub bystander: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Attribution {
    /// One for each candidate.
    pub seen: Vec<Option<Seen>>,
    /// Something read nearly every file, as a copy or an archive of the tree does.
    pub read_everything: bool,
}

pub fn attribute(candidates: &[Candidate], git_ran: bool) -> Attribution {
    let share_of = |suspicion: Suspicion| {
        let group = candidates.iter().filter(|file| git_ran && file.suspicion == suspicion);
        let share = group.clone().map(|file| file.opens).min().unwrap_or(0);
        // Unless a bystander has that count, the build may have read the whole group itself.
        (share, group.into_iter().any(|file| file.bystander && file.opens == share))
    };
    let (recent, touched) = (share_of(Suspicion::Recent), share_of(Suspicion::Touched));
    let seen = |file: &Candidate| {
        let (share, certain) = match file.suspicion {
            Suspicion::Recent => recent,
            Suspicion::Touched => touched,
            Suspicion::Modified if git_ran => (u32::MAX, false),
            Suspicion::Modified | Suspicion::None => (0, true),
        };
        match file.opens {
            0 => None,
            opens if opens > share => Some(Seen::Opened),
            _ => (!certain).then_some(Seen::Perhaps),
        }
    };
    let mut seen: Vec<Option<Seen>> = candidates.iter().map(seen).collect();
    let read_everything = seen.iter().flatten().count() * 10 >= candidates.len() * 9
        && candidates
            .iter()
            .zip(&seen)
            .any(|(file, seen)| file.bystander && *seen == Some(Seen::Opened));
    for (file, seen) in candidates.iter().zip(&mut seen) {
        *seen = seen
            .filter(|_| !file.bystander)
            .map(|seen| if read_everything { Seen::Perhaps } else { seen });
    }
    Attribution { seen, read_everything }
}
