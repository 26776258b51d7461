//! The files that no build, test or rule claims, and whether observation could vouch for them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use testsieve_client::Observations;
use testsieve_core::Change;
use testsieve_core::build::BuildRecord;
use testsieve_core::text::count;
use testsieve_workspace::Survey;

use super::Report;
use crate::soundness::Grounds;
use crate::test_uses::TestUses;
use crate::unclaimed::{self, Unclaimed};
use crate::{Finding, on_disk};

const RECENT_COMMITS: usize = 200;
const MOST_LISTED: usize = 10;
const RUN_FIRST: &str = "run all tests through testsieve, since a run claims what it uses; then ";

/// `builds` has every product, since the builds and tests of each claim files for all.
pub fn examine(
    survey: &Survey,
    builds: &BTreeMap<&String, Vec<BuildRecord>>,
    observations: &Observations,
    report: &mut Report,
) -> Result<()> {
    let (workspace, config) = (survey.workspace, &survey.workspace.config);
    let Some(first) = config.products.keys().next() else { return Ok(()) };
    let mut tests = TestUses::default();
    for (name, product) in &config.products {
        let last = observations.last(workspace, name);
        tests.absorb(TestUses::new(config, product, &survey.inventory, &last));
    }
    let mut for_tests: BTreeSet<&str> = tests.claimed();
    if !tests.is_complete() {
        // These count for every suite that has not been observed.
        for_tests.extend(survey.inventory.files.iter().map(String::as_str));
    }

    // A product that was never built runs everything anyway, and would hide every claim.
    let any_built = builds.values().any(|records| !records.is_empty());
    let records = builds.values().filter(|records| !any_built || !records.is_empty());
    let records: Vec<&[BuildRecord]> = records.map(Vec::as_slice).collect();
    let other_files = survey.checkout(first, &[])?.other_files;
    let files = unclaimed::files(&other_files, &records, |file| for_tests.contains(file));
    let commits = recent_changes(survey)?;
    report.observe = unclaimed::saving(config, &files, (&records, &tests), &commits);

    let unwatched = builds.iter().filter(|(_, own)| own.iter().any(|it| !it.facts.sees_all()));
    let tracked: Vec<&str> = survey.tree_listing.files.iter().map(|it| it.path.as_str()).collect();
    let grounds = Grounds {
        config,
        tests: &tests,
        tracked: &tracked,
        unclaimed: &files,
        read: &|file| on_disk::read(&workspace.root, file),
        unwatched: unwatched.map(|(name, _)| name.as_str()).collect(),
        saving: &report.observe,
    };
    let mut changed = unclaimed::by_changes(&files, &commits);
    report.findings.extend([describe(&changed, &grounds, any_built), grounds.finding()]);
    changed.truncate(MOST_LISTED);
    report.unclaimed = changed;
    Ok(())
}

/// What each commit changed. A first commit changes nothing.
fn recent_changes(survey: &Survey) -> Result<Vec<Vec<Change>>> {
    let repo = survey.workspace.repo()?;
    let commits = survey.head.into_iter().flat_map(|head| repo.first_parents(head));
    let commits: Vec<_> = commits.take(RECENT_COMMITS + 1).collect();
    // A partial clone may lack old trees.
    Ok(commits.windows(2).map_while(|pair| repo.delta(Some(pair[1]), Some(pair[0])).ok()).collect())
}

fn describe(files: &[Unclaimed], grounds: &Grounds, any_built: bool) -> Finding {
    let when = format!("in the last {RECENT_COMMITS} commits");
    if files.is_empty() {
        return Finding::ok("unclaimed", format!("no unclaimed file changed {when}"));
    }
    let tests = grounds.tests;
    let are_harmless = grounds.config.unclaimed == testsieve_config::Unclaimed::Observe
        && tests.is_complete()
        && grounds.unwatched.is_empty();
    let these = format!("these unclaimed files changed most {when}");
    let finding = if are_harmless {
        Finding::ok("unclaimed", format!("{these}, and count for nothing against an observed pass"))
    } else {
        let build =
            if any_built { "" } else { "build first, since a build claims what it reads; then " };
        let (doubt, run) = match (tests.is_complete(), tests.observed.is_empty()) {
            (true, _) => ("", ""),
            (false, true) => (
                "; no test run has been observed yet, so the tests may use some of them",
                RUN_FIRST,
            ),
            (false, false) => {
                ("; some suites have not been observed, and may use some of them", RUN_FIRST)
            }
        };
        Finding::warning(
            "unclaimed",
            format!("{these}, and each change runs everything{doubt}"),
            format!(
                "{build}{run}add each to the `inputs` that it matters to, or to `ignore` if no test can notice it"
            ),
        )
    };
    let listed = files.iter().take(MOST_LISTED);
    let rest = files.len().checked_sub(MOST_LISTED).filter(|rest| *rest > 0);
    let listed = listed.map(|file| format!("{} ({})", file.path, count(file.commits, "commit")));
    finding.with(listed.chain(rest.map(|rest| format!("and {rest} more"))))
}
