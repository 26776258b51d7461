//! Finds the stamps in a build's outputs: the texts that equal its own commit, time or place.

mod commits;
mod constants;
mod earlier;
mod times;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use jiff::tz::TimeZone;
use rayon::prelude::*;
use testsieve_config::Config;
use testsieve_core::build::{BuildFacts, Stamp};
use testsieve_core::path;
use testsieve_git::{ObjectId, Repo};
use testsieve_system::disk::{self, RealPath};
use times::Period;

use crate::image_parts::Build;

/// In seconds. A pipeline may read the clock a little before it starts the build.
const LEAD: i64 = 300;

/// The stamps in the listed artifacts and in `outputs`. Call it once for a build, with every
/// further file whose fingerprint will be taken.
pub fn of(build: &Build, outputs: &[&str]) -> Vec<Stamp> {
    let (job, root) = (build.job, build.job.repo.root());
    if job.product.artifacts.is_empty() && outputs.is_empty() {
        return Vec::new();
    }
    let listed = job.product.artifacts.iter().flat_map(|pattern| disk::expand(root, pattern));
    let further = outputs.iter().chain(build.libraries).map(ToString::to_string);
    let outputs: BTreeSet<String> = listed.chain(further).collect();
    let text_in =
        |file: &String| testsieve_image::text_in(&build.read(file), &job.config.stamp_symbols);
    let mut text: String = outputs.par_iter().map(text_in).collect();
    text.extend(outputs.iter().flat_map(|file| [path::file_name(file), "\0"]));

    let recogniser = Recogniser::new(Some(job.repo), build.command);
    let now = SystemTime::now();
    let (started, ended) = build.run.map_or((now, now), |run| (run.started, run.ended));
    let period = Period { from: seconds(started) - LEAD, to: seconds(ended) + 1 };
    let head = Vec::from_iter(job.repo.head().ok().flatten());
    let mut hits = recogniser.find(&text, period, &head);
    hits.extend(earlier::find(build, &outputs, &recogniser, &text, &hits));
    let mut stamps = outermost(hits);
    stamps.extend(places(&text, root, job.cwd));
    constants::leave_out(build, &outputs, stamps)
}

/// The recorded stamps, and those that a build since then may have put into `content`.
pub fn since(
    root: &Path,
    repo: Option<&Repo>,
    config: &Config,
    facts: &BuildFacts,
    content: &[u8],
) -> Vec<Stamp> {
    let text = testsieve_image::text_in(content, &config.stamp_symbols);
    let period =
        Period { from: facts.built_at / 1_000_000 - LEAD, to: seconds(SystemTime::now()) + 1 };
    let recorded = facts.commit.as_ref().and_then(|commit| commit.parse().ok());
    let commits: Vec<ObjectId> =
        recorded.into_iter().chain(repo.and_then(|it| it.head().ok()?)).collect();
    let found = outermost(Recogniser::new(repo, &[]).find(&text, period, &commits));
    let found = found.into_iter().chain(places(&text, root, root));
    let is_new = |stamp: &Stamp| facts.stamps.iter().all(|known| known.text != stamp.text);
    found.filter(is_new).chain(facts.stamps.iter().cloned()).collect()
}

struct Hit {
    start: usize,
    stamp: Stamp,
}

impl Hit {
    fn new(start: usize, text: &str, form: String) -> Self {
        Self { start, stamp: Stamp { form, text: text.into() } }
    }
}

/// Keeps the first and longest of overlapping hits, and the first form of equal texts.
fn outermost(mut hits: Vec<Hit>) -> BTreeSet<Stamp> {
    hits.sort_by_key(|hit| (hit.start, Reverse(hit.stamp.text.len())));
    hits.dedup_by(|next, kept| next.start < kept.start + kept.stamp.text.len());
    hits.into_iter().map(|hit| hit.stamp).collect()
}

struct Recogniser<'a> {
    repo: Option<&'a Repo>,
    zones: Vec<TimeZone>,
    /// The values of `SOURCE_DATE_EPOCH`.
    pinned: Vec<i64>,
}

impl<'a> Recogniser<'a> {
    fn new(repo: Option<&'a Repo>, command: &[OsString]) -> Self {
        let values = |name: &str| -> Vec<String> {
            let words =
                command.iter().filter_map(|word| word.to_str()).flat_map(str::split_whitespace);
            let assigned = words.filter_map(|word| word.strip_prefix(name)?.strip_prefix('='));
            let assigned = assigned.map(|value| value.trim_matches(['"', '\'', ';']).to_owned());
            assigned.chain(std::env::var(name).ok()).collect()
        };
        let zone = |name: &String| TimeZone::get(name).or_else(|_| TimeZone::posix(name)).ok();
        let mut zones = vec![TimeZone::UTC];
        zones
            .extend(TimeZone::try_system().into_iter().chain(values("TZ").iter().filter_map(zone)));
        zones.dedup();
        let pinned = values("SOURCE_DATE_EPOCH").iter().filter_map(|it| it.parse().ok()).collect();
        Self { repo, zones, pinned }
    }

    /// What a build during `period`, of one of `commits`, may have put into `text`.
    fn find(&self, text: &str, period: Period, commits: &[ObjectId]) -> Vec<Hit> {
        let moment = |at: i64| Period { from: at, to: at };
        let mut hits = times::find(text, period, &self.zones);
        hits.extend(self.pinned.iter().flat_map(|at| times::find(text, moment(*at), &self.zones)));
        for commit in commits {
            hits.extend(commits::find(text, *commit, self.repo));
            let dates: BTreeSet<_> = self.repo.iter().flat_map(|it| it.dates_of(*commit)).collect();
            for (at, offset) in dates {
                let zones: Vec<_> =
                    self.zones.iter().cloned().chain(times::zone_at(offset)).collect();
                hits.extend(times::find(text, moment(at), &zones));
            }
        }
        hits
    }
}

/// The checkout's path, also as the shell reached it through a link.
fn places(text: &str, root: &Path, cwd: &Path) -> Vec<Stamp> {
    let logical = std::env::var_os("PWD").map(PathBuf::from);
    let logical = logical.filter(|it| it.real().ok() == cwd.real().ok());
    let linked = logical.iter().flat_map(|it| it.ancestors());
    let linked = linked.filter(|it| it.real().is_ok_and(|real| real == root));
    let paths =
        linked.chain([root]).flat_map(|it| [disk::text_of(it), it.to_string_lossy().into()]);
    let is_there = |path: &String| {
        let longest = path.split(|it: char| !it.is_ascii()).max_by_key(|part| part.len());
        path.len() >= testsieve_image::SHORTEST_STAMP && longest.is_some_and(|it| text.contains(it))
    };
    paths.filter(is_there).map(|text| Stamp { form: "<checkout>".into(), text }).collect()
}

/// In the repository, or in one of the build's folders outside it.
fn is_around(build: &Build, file: &str) -> bool {
    !disk::is_outside(file)
        || build.tops.iter().any(|top| !top.is_empty() && path::is_within(file, top))
}

fn written_at(build: &Build, file: &str) -> Option<SystemTime> {
    let metadata = std::fs::metadata(build.ids.root().join(file)).ok()?;
    metadata.is_file().then(|| disk::changed_at(&metadata))
}

fn seconds(time: SystemTime) -> i64 {
    testsieve_core::time::micros(time) / 1_000_000
}
