//! Which products and test sets a change may affect, judged without building it.

mod drift;
mod narrowing;
mod test_code;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use drift::Drift;
use serde::{Deserialize, Serialize};
use test_code::TestCode;
use testsieve_config::{Classifier, Config, Product, Reads, TestSets, Unclaimed};
use testsieve_core::build::{Covers, Seen, WatchLevel};
use testsieve_core::classify::{self, OtherFile};
use testsieve_core::function_coverage::Reach;
use testsieve_core::observation::LastUses;
use testsieve_core::suite::Inventory;
use testsieve_core::{Change, Reason, Why, path, reason};
use testsieve_workspace::Pickup;
use testsieve_workspace::packed::Packed;
use testsieve_wrapper::c_text;

const MOST_REASONS: usize = 100;
const COMMENTS_ONLY: &str = "only comments changed";

/// The two sides of the change.
pub trait Files {
    /// Sorted: the files after the change, and those that it deletes.
    fn paths(&self) -> &[&str];
    fn read_new(&self, path: &str) -> Option<Vec<u8>>;
    fn read_old(&self, change: &Change) -> Option<Vec<u8>>;
}

/// The last file coverage of one component.
pub struct KnownBuild<'a> {
    pub coverage: Packed,
    /// From the files that were built to the base of the change; `None` if that cannot be told.
    pub since: Option<&'a [Change]>,
    /// Commits between the build and the base.
    pub commits_behind: Option<usize>,
    pub reach: Option<Reach>,
}

pub struct Question<'a, F> {
    pub config: &'a Config,
    pub changes: &'a [Change],
    /// Changed files that git does not track. They count only where something claims them.
    pub untracked: &'a BTreeSet<String>,
    pub inventory: &'a Inventory,
    /// The inventory before the [edits](Change::is_edit); `None` if no Robot file was edited.
    pub earlier: Option<&'a Inventory>,
    /// For the inventory's files that are symbolic links: the target, and the file's index.
    pub link_targets: &'a [(String, u32)],
    pub builds: &'a BTreeMap<&'a str, Vec<KnownBuild<'a>>>,
    /// By product.
    pub uses: &'a BTreeMap<&'a str, LastUses>,
    pub files: &'a F,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Affected {
    pub name: String,
    pub affected: bool,
    pub reasons: Vec<Reason>,
    pub test_sets: Vec<String>,
    /// Whether the change reaches the whole product, and not only some of its tests.
    pub all_sets: bool,
    /// The sets whose own test code changed.
    #[serde(skip)]
    pub changed_sets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage_commits_behind: Option<usize>,
}

impl Affected {
    /// The answer when the question cannot be asked.
    pub fn everything(config: &Config, inventory: &Inventory, cause: &str) -> Vec<Self> {
        let sets = TestSets::new(config, inventory).suites;
        let flag = |(name, product): (&String, &Product)| Self {
            name: name.clone(),
            affected: true,
            reasons: vec![Why::NoEvidence.because(cause)],
            test_sets: product
                .test_sets
                .clone()
                .unwrap_or_else(|| sets.keys().map(ToString::to_string).collect()),
            all_sets: true,
            changed_sets: Vec::new(),
            coverage_commits_behind: None,
        };
        config.products.iter().map(flag).collect()
    }

    /// For a product that was built before and after the change, with the same fingerprint.
    /// `still_counting` are the files that count for it all the same.
    pub fn clear_build_reasons(&mut self, still_counting: Vec<Reason>) {
        let was_guessed = |path: &Option<String>| {
            self.reasons.iter().any(|reason| {
                reason.kind.is_about_the_build() && (reason.path == *path || reason.path.is_none())
            })
        };
        let confirmed: Vec<Reason> =
            still_counting.into_iter().filter(|reason| was_guessed(&reason.path)).collect();
        self.reasons.retain(|reason| !reason.kind.is_about_the_build());
        self.reasons.extend(confirmed);
        self.affected = !self.reasons.is_empty();
        self.all_sets = self.reasons.iter().any(|reason| reason.kind != Why::TestChanged);
        if !self.all_sets {
            self.test_sets.clone_from(&self.changed_sets);
        }
    }

    pub fn only_comments_changed(&self) -> bool {
        self.affected
            && self.reasons.iter().all(|reason| reason.detail.as_deref() == Some(COMMENTS_ONLY))
    }
}

/// What is true of a changed file for every product.
struct Changed<'a> {
    change: &'a Change,
    other_file: Option<OtherFile>,
    /// The firmest use by any product's build.
    claim: Option<Seen>,
    is_test_file: bool,
    is_used_by_tests: bool,
    /// The sets whose machines are made from it.
    installed_for: Vec<&'a str>,
    comments_only: OnceCell<bool>,
}

impl<F: Files> Question<'_, F> {
    pub fn answer(&self) -> Vec<Affected> {
        let classifier = Classifier::new(self.config);
        let sets = TestSets::new(self.config, self.inventory);
        let code = TestCode::new((self.inventory, self.earlier), self.changes, self.link_targets);
        let robot_files: foldhash::HashSet<&str> = self.inventory.robot_files().collect();
        let claimed = test_code::claimed(self.uses.values());
        let of_machines = Vec::from_iter(self.config.test_sets.keys().filter_map(|set| {
            Some((set.as_str(), Reads::of_set(self.config, set)?.named_among(self.files.paths())))
        }));
        let changed = self.changes.iter().map(|change| {
            let is_test_file = code.is_test_file(&change.path);
            let is_robot_file = is_test_file && robot_files.contains(change.path.as_str());
            let is_used_by_tests = claimed.contains(change.path.as_str());
            let tracked = !self.untracked.contains(&change.path);
            let other_file = classifier.other_file(&change.path, is_robot_file).filter(|_| tracked);
            let builds =
                self.builds.values().flatten().filter(|_| other_file == Some(OtherFile::Unclaimed));
            let claim = builds.filter_map(|build| build.coverage.use_of(&change.path)).min();
            let readers = of_machines.iter().filter(|(_, files)| files.contains(&*change.path));
            let installed_for = readers.map(|(set, _)| *set).collect();
            let comments_only = OnceCell::new();
            Changed {
                change,
                other_file,
                claim,
                is_test_file,
                is_used_by_tests,
                installed_for,
                comments_only,
            }
        });
        let changed: Vec<Changed> = changed.collect();
        let products = self.config.products.iter();
        products
            .map(|(name, product)| {
                self.answer_for(name, product, &changed, &classifier, &sets, &code)
            })
            .collect()
    }

    fn answer_for(
        &self,
        name: &str,
        product: &Product,
        changed: &[Changed],
        classifier: &Classifier,
        sets: &TestSets,
        code: &TestCode,
    ) -> Affected {
        let builds = self.builds.get(name).map_or(&[][..], Vec::as_slice);
        let views: Vec<View> = builds.iter().map(|build| View::new(build, self)).collect();
        let mut covers = |patterns: &_| {
            builds.is_empty() || builds.iter().any(|build| build.coverage.matches(patterns))
        };
        // A repository of tests alone lists the components, and builds none of them.
        let built_here = product.components.is_empty()
            || product.build.is_some()
            || !product.artifacts.is_empty();
        let no_uses = LastUses::default();
        let uses = self.uses.get(name).unwrap_or(&no_uses);
        let own_sets = || sets.suites.iter().filter(|(set, _)| product.uses_set(set));
        let is_observed = own_sets().all(|(set, suites)| {
            let mut suites = suites.iter().map(|suite| &self.inventory.suites[*suite]);
            suites.all(|it| uses.suites.contains_key(&it.path) || !sets.runs_any(product, set, it))
        });
        let trusts_observation = is_observed
            && self.config.unclaimed == Unclaimed::Observe
            && builds.iter().all(|build| build.coverage.header.watch_level == WatchLevel::Watched);
        let mut reason_for = |file: &Changed| {
            let path = file.change.path.as_str();
            if self.config.own_path.as_deref() == Some(path) {
                return Some(Why::Configuration.at(path));
            }
            let by_build = views.iter().filter_map(|view| view.reason_for(file, self)).min();
            let by_rule = || {
                classifier
                    .rule_for(product, path, &mut covers)
                    .or_else(|| self.metafile_for(name, file.change))
            };
            let unbuilt = || match (built_here, &file.other_file) {
                _ if !builds.is_empty() => None,
                (true, _) => (!self.untracked.contains(path) || classify::is_source(path))
                    .then_some(Why::NoCoverage),
                (false, other_file) => other_file.map(|_| Why::Unclaimed),
            };
            // Without observations, the sets that such a file counts for are flagged below.
            let is_for_tests = file.is_used_by_tests || file.is_test_file && !is_observed;
            let counts =
                |why: &Why| *why != Why::Unclaimed || !(is_for_tests || trusts_observation);
            let by_build = by_build.filter(|reason| counts(&reason.kind));
            by_build
                .or_else(|| Some(None.or_else(by_rule).or_else(unbuilt).filter(counts)?.at(path)))
        };
        let mut reasons: Vec<Reason> = changed.iter().filter_map(&mut reason_for).collect();
        let is_flagged = !reasons.is_empty();
        let spared = is_flagged.then(|| self.sets_out_of_reach(builds, &reasons)).flatten();
        let spared = spared.unwrap_or_default();

        let mut changes_of = code.for_uses(uses);
        let (mut test_sets, mut changed_sets) = (Vec::new(), Vec::new());
        for (&set, suites) in own_sets() {
            let runs = |suite: &usize| sets.runs_any(product, set, &self.inventory.suites[*suite]);
            let unreadable = |suite: &usize| self.inventory.suites[*suite].doubt.is_some();
            let has_unreadable = suites.iter().any(unreadable);
            let touches = |file: &&Changed| {
                (has_unreadable && file.is_test_file)
                    || file.installed_for.contains(&set)
                    || sets.configured(set).is_some_and(|set| set.inputs.matches(&file.change.path))
            };
            let before = reasons.len();
            let own = suites.iter().filter(|suite| runs(suite));
            let of_suites = own.flat_map(|suite| changes_of(&self.inventory.suites[*suite]));
            reasons.extend(of_suites.collect::<BTreeSet<_>>());
            reasons.extend(
                changed.iter().filter(touches).map(|file| Why::TestChanged.at(&file.change.path)),
            );
            changed_sets.extend((reasons.len() > before).then(|| set.to_owned()));
            if reasons.len() > before
                || (is_flagged && !spared.contains(set) && suites.iter().any(runs))
            {
                test_sets.push(set.to_owned());
            }
        }
        sets.add_related(product, self.inventory, &mut test_sets);
        sets.add_related(product, self.inventory, &mut changed_sets);
        // Changes to code come before changes to comments.
        let is_minor = |reason: &Reason| reason.detail.is_some() && reason.kind != Why::TestChanged;
        reasons.sort_by(|a, b| (is_minor(a), a).cmp(&(is_minor(b), b)));
        reasons.dedup();
        Affected {
            name: name.into(),
            affected: !reasons.is_empty(),
            reasons: reason::shortened(reasons, MOST_REASONS),
            test_sets,
            all_sets: is_flagged && spared.is_empty(),
            changed_sets,
            coverage_commits_behind: builds.iter().filter_map(|build| build.commits_behind).max(),
        }
    }

    fn metafile_for(&self, product: &str, change: &Change) -> Option<Why> {
        let mut rules = self.config.metafiles.iter().filter(|rule| rule.path.matches(&change.path));
        let differs = |rule: &testsieve_config::metafile::Metafile| match self.both_sides(change) {
            Some(sides) => {
                let [old, new] =
                    sides.map(|content| rule.view(self.config, product, &change.path, &content));
                old != new
            }
            None => true,
        };
        rules.any(differs).then_some(Why::Metafile)
    }

    fn both_sides(&self, change: &Change) -> Option<[Vec<u8>; 2]> {
        change.new.as_ref()?;
        Some([self.files.read_old(change)?, self.files.read_new(&change.path)?])
    }

    fn only_comments(&self, file: &Changed) -> bool {
        let change = file.change;
        let is_c = classify::is_source(&change.path)
            && !path::has_extension(&change.path, &["s", "sx", "asm"]);
        let compare = || {
            self.both_sides(change)
                .is_some_and(|[old, new]| old != new && c_text::differ_only_in_comments(&old, &new))
        };
        is_c && self.changes.len() <= MOST_REASONS && *file.comments_only.get_or_init(compare)
    }
}

/// One build's view of the change.
struct View<'a> {
    build: &'a KnownBuild<'a>,
    pickup: Pickup<'a>,
    drift: OnceCell<Drift>,
}

impl<'a> View<'a> {
    fn new<F: Files>(build: &'a KnownBuild<'a>, question: &'a Question<'a, F>) -> Self {
        let changes = question.changes.iter().chain(build.since.unwrap_or_default());
        let added =
            changes.filter(|change| change.old.is_none()).map(|change| change.path.as_str());
        Self {
            build,
            pickup: Pickup::new(&build.coverage, question.files.paths(), added),
            drift: OnceCell::new(),
        }
    }

    fn reason_for<F: Files>(&self, file: &Changed, question: &Question<F>) -> Option<Reason> {
        let (change, coverage) = (file.change, &self.build.coverage);
        let path = change.path.as_str();
        let used = if change.is_submodule() { coverage.use_of(path) } else { coverage.seen(path) };
        if used.is_some() {
            let reason = Why::Source.at(path);
            return Some(if question.only_comments(file) {
                reason.with(COMMENTS_ONLY)
            } else {
                reason
            });
        }
        if change.old.is_none() && self.pickup.could_pick_up(path) {
            return Some(Why::NewFile.at(path));
        }
        let drift = self
            .drift
            .get_or_init(|| Drift::of(coverage, self.build.since, &self.pickup, question.files));
        if let Some(cause) = drift.reaches(path) {
            return Some(Why::OldCoverage.at(path).with(cause));
        }
        // With no new image to compare, only a fully watched build can clear a build file.
        let sees_all =
            coverage.header.watch_level == WatchLevel::Watched && matches!(drift, Drift::Within(_));
        let claim = file.claim.filter(|_| matches!(drift, Drift::Within(_)));
        classify::other_file_counts(file.other_file?, sees_all, claim).map(|why| why.at(path))
    }
}
