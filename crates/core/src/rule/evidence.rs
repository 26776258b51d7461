//! What the rule is given: the present, and what is known of earlier outputs.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::changes::Changes;
use super::facts::Facts;
use crate::after::EarlierSuites;
use crate::baseline::Baseline;
use crate::build::{Covers, FileCoverage, Seen};
use crate::classify::OtherFiles;
use crate::file_list::LINK_MARK;
use crate::observation::{Kind, LATE, Observation, Use, is_outside};
use crate::patterns::Patterns;
use crate::plan::{Plan, UNTRACKED_MARK};
use crate::time::Micros;
use crate::{Digest, File, FileList, Reason, path, variable};

/// Where a pass came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub rig: String,
    /// The name of the token that recorded it.
    pub recorder: String,
    pub robot_version: String,
    pub selected_at: Micros,
    pub received_at: Micros,
}

/// Withdraws the passes of a rig that was broken from `since` until the revocation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revocation {
    pub rig: String,
    pub since: Micros,
    pub revoked_at: Micros,
    pub reason: String,
}

impl Revocation {
    /// A run that began before the revocation is withdrawn even if its result arrives after it.
    pub fn withdraws(&self, origin: &Origin) -> bool {
        self.withdraws_run(&origin.rig, origin.selected_at, origin.received_at)
    }

    /// A run that names no rig, as in a watched folder, may have been on this one.
    pub fn withdraws_run(&self, rig: &str, began_at: Micros, ended_at: Micros) -> bool {
        (rig == self.rig || rig.is_empty()) && ended_at >= self.since && began_at <= self.revoked_at
    }
}

/// A baseline with the lists of the checkout that holds its tests.
pub struct Listed {
    pub baseline: Baseline,
    pub plan: Arc<Plan>,
    pub other_files: Arc<OtherFiles>,
    pub inputs: Arc<FileList>,
    pub coverages: Vec<Arc<FileCoverage>>,
    pub earlier_suites: EarlierSuites,
    /// The files that a build makes, which its fingerprint already covers.
    built: Patterns,
    volatile: Patterns,
}

impl Listed {
    pub fn new(
        baseline: Baseline,
        plan: Arc<Plan>,
        (other_files, inputs): (Arc<OtherFiles>, Arc<FileList>),
        coverages: Vec<Arc<FileCoverage>>,
    ) -> Self {
        let [built, volatile] =
            [&plan.built, &plan.volatile].map(|list| Patterns::parse(list).unwrap_or_default());
        let earlier_suites = EarlierSuites::of(&plan);
        Self { baseline, plan, other_files, inputs, coverages, earlier_suites, built, volatile }
    }

    /// A file's id in the checkout's lists. An untracked test file has none: a run may write it, so
    /// it is judged by what the listener read.
    pub fn id_of(&self, file: &str) -> Option<&str> {
        let of_tests = self.plan.files.find(file).filter(|it| !it.id.ends_with(UNTRACKED_MARK));
        let of_sets = || self.plan.sets.iter().find_map(|set| set.inputs.find(file));
        let of_product = self.plan.metafiles.find(file).or_else(|| self.inputs.find(file));
        let plain: Option<&File> = of_product.or(of_tests).or_else(of_sets);
        plain.map(|it| &*it.id).or_else(|| Some(&self.other_files.find(file)?.id))
    }

    pub fn is_compiled(&self, file: &str) -> bool {
        self.coverages.iter().any(|coverage| coverage.seen(file) == Some(Seen::Compiler))
    }

    pub fn is_volatile(&self, used: &Use) -> bool {
        let name = used.1.strip_prefix("--prerunmodifier ").unwrap_or(&used.1);
        self.volatile.matches(name)
            || used.0 == Kind::Given
                && self
                    .plan
                    .volatile
                    .iter()
                    .any(|it| variable::identity(it) == variable::identity(name))
    }

    /// A variable or modifier on Robot's command line, which the next run may well go without.
    pub fn is_unknown_to_the_selection(&self, used: &Use) -> bool {
        used.0 == Kind::Given && !self.is_volatile(used) && !self.declares(&used.1)
    }

    fn declares(&self, name: &str) -> bool {
        let of_product =
            self.inputs.iter().filter_map(|it| it.path.strip_prefix("${")?.strip_suffix('}'));
        let mut declared = of_product.chain(self.baseline.variables.keys().map(String::as_str));
        declared.any(|own| variable::identity(own) == variable::identity(name))
    }

    fn has_files_below(&self, folder: &str) -> bool {
        !(self.plan.files.below(folder).is_empty() && self.other_files.below(folder).is_empty())
    }

    /// Whether the use must be checked by its recorded value, as no list or fingerprint covers it.
    pub fn is_fact(&self, used: &Use) -> bool {
        let Use(kind, name, value, _) = used;
        if value.is_empty() || self.is_volatile(used) {
            return false;
        } else if !kind.is_file() || is_outside(name) {
            return true;
        }
        let is_known = self.id_of(name).is_some()
            || *kind == Kind::Import && self.plan.has_pieces(name)
            || *kind == Kind::Prerequisite && self.is_compiled(name)
            || self.built.matches_from_root(name)
            || self.baseline.builds.iter().any(|build| build.facts.has_made(name));
        !is_known
    }

    /// The path and id of the other file that this use claims. A doubtful use claims nothing.
    pub fn claimed_by(&self, used: &Use) -> Option<(&str, &str)> {
        let file = self
            .other_files
            .find(&used.1)
            .filter(|_| matches!(used.0, Kind::File | Kind::Import))?;
        Some((&file.path, &file.id))
    }

    /// Whether the run used another version of a file than the selection lists.
    pub fn was_changed_before(&self, used: &Use) -> bool {
        let Some((blob, _)) = used.2.split_once(LATE) else { return false };
        let differs =
            |id: &str| id != crate::plan::BUILT && (blob.is_empty() || !id.starts_with(blob));
        used.0.is_file() && self.id_of(&used.1).is_some_and(differs) && {
            // The argument file compares a suite's own files by their content.
            !self.plan.suites.iter().any(|suite| suite.path == used.1)
                && path::stem(&used.1) != "__init__"
        }
    }
}

/// All that differs between an earlier baseline and today's, apart from the fingerprints.
pub struct Since {
    pub then: Arc<Listed>,
    pub changes: Changes,
    /// The changed files among those that the plans list, untracked ones too.
    pub test_files: Vec<String>,
    /// The changed other files that no build claims.
    pub other_files: Vec<ChangedOtherFile>,
}

pub struct ChangedOtherFile {
    pub reason: Reason,
    /// Some observed test has used the file.
    pub is_used_by_tests: bool,
    /// No build can have read the file unseen.
    pub is_clear_of_builds: bool,
}

impl Since {
    pub fn new(then: Arc<Listed>, now: &Listed, other_files: Vec<ChangedOtherFile>) -> Self {
        let (old, new) = (&then.plan, &now.plan);
        let of_tests = old.files.delta(&new.files);
        let of_other_files = then.other_files.delta(&now.other_files);
        let of_sets = old.sets.iter().chain(&new.sets).flat_map(|set| set.inputs.iter());
        let others = of_sets.chain(old.metafiles.iter()).chain(new.metafiles.iter());
        let listed =
            of_tests.iter().map(|it| it.path).chain(of_other_files.iter().map(|it| it.path));
        let mut changes = Changes::default();
        for file in listed.chain(others.map(|file| file.path.as_str())) {
            let (before, after) = (then.id_of(file), now.id_of(file));
            if before != after {
                if before.is_some_and(|id| id.ends_with(LINK_MARK)) {
                    changes.moved_link = Some(file.into());
                }
                let stays = |it: &str| then.has_files_below(it) && now.has_files_below(it);
                changes.add_file_among(file, before.is_none() || after.is_none(), stays);
            }
        }
        for file in &of_tests {
            changes.add_pieces(file.path, &old.pieces_of(file.path), &new.pieces_of(file.path));
        }
        let builds = now.baseline.builds.iter().map(|build| &build.facts);
        let builds = builds.filter_map(|it| Some((it, then.baseline.build_of(&it.component)?)));
        let renamed = Vec::from_iter(builds.flat_map(|(now, then)| now.renamed_since(&then.facts)));
        renamed.iter().for_each(|file| changes.add_file(file, false));
        let test_files = of_tests.iter().map(|it| it.path).chain(renamed).map(Into::into).collect();
        Self { changes, test_files, other_files, then }
    }
}

/// One Robot output.
pub struct Past {
    pub origin: Origin,
    pub since: Arc<Since>,
    pub observation: Option<Arc<Observation>>,
    /// The observations of all outputs of the same selection, if some set comes after another.
    pub beside: Vec<Arc<Observation>>,
}

/// What must be added to the evidence before the rule can go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Output(i64),
    Group(Digest),
    /// Whether the unit with this key executes the same functions as it did in the output.
    Footprint(i64, Digest),
}

/// What has been read from the ledger. It grows with each [`Need`], so only what a verdict depends
/// on is read. An error says why an entry cannot be read.
#[derive(Default)]
pub struct Evidence {
    pub outputs: HashMap<i64, Result<Past, String>>,
    pub groups: HashMap<Digest, Result<Arc<Vec<Use>>, String>>,
    /// By output and unit key: the objections of function coverage to the pass, if any.
    pub footprints: BTreeMap<(i64, Digest), Vec<Reason>>,
}

/// The asker's present state, and the conditions that it sets for a pass.
pub struct Present {
    pub listed: Arc<Listed>,
    pub now: Micros,
    pub max_age: Micros,
    /// Asks what has passed, not what to run: tests that always run are judged by their passes too.
    pub audit: bool,
    pub revocations: Vec<Revocation>,
    /// The tokens whose recorded passes count, by name. If empty, all count.
    pub trusted: Vec<String>,
    /// Only passes on byte-identical artifacts count.
    pub exact: bool,
    pub latest_robot: Option<LatestRobot>,
    pub facts: Facts,
    pub profile: Option<String>,
}

/// The versions of Robot in the product's most recent results in this environment.
pub struct LatestRobot {
    pub ran: String,
    /// On the machine that selected.
    pub found: Option<String>,
}
