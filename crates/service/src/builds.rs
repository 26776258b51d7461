//! Registers builds, and hands their file coverage to hooks.

use testsieve_api::{
    BuildReply, BuildRequest, Error, FileCoverageReply, FileCoverageRequest, Result,
};
use testsieve_config::check_name;
use testsieve_core::FileList;
use testsieve_core::build::{self, Build, FileCoverage, WatchLevel};
use testsieve_core::classify::OtherFiles;
use testsieve_store::{Durability, Ledger};

use crate::{Service, documents};

const MOST_COMMITS: usize = 1000;

impl Service {
    pub(crate) fn add_build(&self, request: &BuildRequest) -> Result<BuildReply> {
        let (build, facts) = (&request.build, &request.build.facts);
        check_name(&facts.product)
            .and_then(|()| check_name(&facts.component))
            .map_err(Error::Invalid)?;
        self.take_documents(documents::of_build(build), &request.documents)?;
        self.store.write(Durability::Machine, |ledger| {
            ledger.add_build(build, self.now())?;
            request.commit.iter().try_for_each(|commit| ledger.add_commit(commit))?;
            self.note_claims(ledger, build)
        })?;
        Ok(BuildReply {
            product: facts.product.clone(),
            component: facts.component.clone(),
            revision: facts.revision().map(str::to_owned),
            fingerprint: facts.fingerprint.digest().ok().map(|digest| digest.to_string()),
        })
    }

    /// A failed build says nothing of which files its product uses.
    pub(crate) fn note_claims(&self, ledger: &mut Ledger, build: &Build) -> anyhow::Result<()> {
        let latest = ledger.latest_builds(&build.facts.product)?;
        let latest = latest.iter().find(|latest| latest.facts.component == build.facts.component);
        if latest.is_some_and(|latest| {
            latest.facts.built_at == build.facts.built_at
                || build.facts.fingerprint.digest().is_err()
        }) {
            return Ok(());
        }
        let coverage = self.load::<FileCoverage>(ledger, build.coverage)?;
        let other_files = self.load::<OtherFiles>(ledger, build.checkout.other_files)?;
        ledger.add_claims(build, &build::claims(&coverage, &other_files))
    }

    pub(crate) fn file_coverage(&self, request: &FileCoverageRequest) -> Result<FileCoverageReply> {
        Ok(self.store.read(|ledger| {
            let components = ledger.latest_builds(&request.product)?.len();
            let mut reply = FileCoverageReply::default();
            for commit in
                request.commits.iter().take(MOST_COMMITS).filter(|commit| commit.len() >= 40)
            {
                for build in ledger.builds_at(&request.product, commit)? {
                    let usable = build.facts.watch_level != WatchLevel::Nothing
                        && build.facts.fingerprint.digest().is_ok();
                    if usable
                        && reply
                            .builds
                            .iter()
                            .all(|(known, ..)| known.facts.component != build.facts.component)
                    {
                        let coverage = FileCoverage::clone(&*self.load(ledger, build.coverage)?);
                        let recipe = FileList::clone(&*self.load(ledger, build.recipe)?);
                        if request.checkouts {
                            let inputs = self.load(ledger, build.checkout.inputs)?;
                            let others = self.load(ledger, build.checkout.other_files)?;
                            reply
                                .checkouts
                                .push((FileList::clone(&inputs), OtherFiles::clone(&others)));
                        }
                        reply.builds.push((build, coverage, recipe));
                    }
                }
                if reply.builds.len() >= components {
                    break;
                }
            }
            Ok(reply)
        })?)
    }
}
