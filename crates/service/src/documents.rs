//! Takes in the lists that come with a request, and keeps the recently used ones parsed.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use testsieve_api::{Error, Result};
use testsieve_core::baseline::Baseline;
use testsieve_core::build::{Build, FileCoverage};
use testsieve_core::checkout::CheckoutRef;
use testsieve_core::classify::OtherFiles;
use testsieve_core::function_coverage::Measurements;
use testsieve_core::image_parts::ImageParts;
use testsieve_core::plan::{Plan, Unit};
use testsieve_core::{Digest, Documents, FileList};
use testsieve_store::{Durability, Ledger};

use crate::Service;

/// Counted as JSON text. Parsed, the documents take about twice as much.
const CACHED_BYTES: usize = 32 << 20;

pub struct LoadedPlan {
    pub plan: Arc<Plan>,
    pub units: Vec<Unit>,
}

impl<'de> serde::Deserialize<'de> for LoadedPlan {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let plan = Some(Plan::deserialize(deserializer)?).filter(Plan::is_consistent);
        let plan = plan.ok_or_else(|| {
            serde::de::Error::custom("the plan refers to a file or set that it does not list")
        })?;
        Ok(Self { units: plan.units(), plan: plan.into() })
    }
}

type Entry = (Digest, usize, Arc<dyn Any + Send + Sync>);

/// Most recently used last.
#[derive(Default)]
pub struct Cache(Mutex<VecDeque<Entry>>);

impl Cache {
    fn get<T: Any + Send + Sync>(&self, digest: Digest) -> Option<Arc<T>> {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let at =
            entries.iter().rposition(|(known, _, value)| *known == digest && value.is::<T>())?;
        let entry = entries.remove(at)?;
        entries.push_back(entry.clone());
        entry.2.downcast().ok()
    }

    fn parse<T: DeserializeOwned + Any + Send + Sync>(
        &self,
        digest: Digest,
        json: &str,
    ) -> anyhow::Result<Arc<T>> {
        ensure!(
            Digest::of(json.as_bytes()) == digest,
            "the document {digest} does not match its digest"
        );
        let value = Arc::new(
            serde_json::from_str::<T>(json)
                .with_context(|| format!("the document {digest} is malformed"))?,
        );
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        entries.push_back((digest, json.len().max(CACHED_BYTES / 512), value.clone()));
        while entries.len() > 1
            && entries.iter().map(|(_, bytes, _)| bytes).sum::<usize>() > CACHED_BYTES
        {
            entries.pop_front();
        }
        Ok(value)
    }
}

/// A document that a request names, and how to check it.
pub type Named = (Digest, Check);
type Check = fn(&Cache, Digest, &str) -> anyhow::Result<()>;

fn named<T: DeserializeOwned + Any + Send + Sync>(digest: Digest) -> Named {
    (digest, |cache, digest, json| cache.parse::<T>(digest, json).map(drop))
}

pub fn of_checkout(checkout: &CheckoutRef) -> [Named; 4] {
    [
        named::<FileList>(checkout.inputs),
        named::<OtherFiles>(checkout.other_files),
        named::<LoadedPlan>(checkout.plan),
        named::<Vec<String>>(checkout.history),
    ]
}

pub fn of_build(build: &Build) -> impl Iterator<Item = Named> + use<> {
    let check_image_parts: Check = |cache, digest, json| {
        let image_parts = cache.parse::<ImageParts>(digest, json)?;
        ensure!(
            image_parts.is_consistent(),
            "the parts of an image are out of order or refer to nothing"
        );
        Ok(())
    };
    [named::<FileCoverage>(build.coverage), named::<FileList>(build.recipe)]
        .into_iter()
        .chain(build.image_parts.map(|digest| (digest, check_image_parts)))
        .chain(of_checkout(&build.checkout))
}

pub fn of_baseline(baseline: &Baseline) -> impl Iterator<Item = Named> {
    baseline.builds.iter().flat_map(of_build).chain(of_checkout(&baseline.checkout))
}

pub fn of_measurements(digest: Digest) -> Named {
    named::<Measurements>(digest)
}

impl Service {
    /// Stores the sent documents that the ledger lacks, or says which are missing.
    pub(crate) fn take_documents(
        &self,
        named: impl Iterator<Item = Named>,
        sent: &Documents,
    ) -> Result<()> {
        let mut lacking: Vec<Named> = Vec::new();
        self.store.read(|ledger| {
            for document in named {
                if lacking.iter().all(|(known, _)| *known != document.0)
                    && !ledger.has_document(document.0)?
                {
                    lacking.push(document);
                }
            }
            Ok(())
        })?;
        let found: Option<Vec<&str>> =
            lacking.iter().map(|(digest, _)| sent.get(*digest)).collect();
        let texts = found
            .ok_or_else(|| Error::Missing(lacking.iter().map(|(digest, _)| *digest).collect()))?;
        for ((digest, check), json) in lacking.iter().zip(&texts) {
            check(&self.cache, *digest, json)
                .map_err(|error| Error::Invalid(format!("{error:#}")))?;
        }
        if !lacking.is_empty() {
            let add = |ledger: &mut Ledger| {
                lacking.iter().zip(texts).try_for_each(|((digest, _), json)| {
                    ledger.add_document(*digest, json, self.now())
                })
            };
            self.store.write(Durability::Process, add)?;
        }
        Ok(())
    }

    pub(crate) fn load<T: DeserializeOwned + Any + Send + Sync>(
        &self,
        ledger: &mut Ledger,
        digest: Digest,
    ) -> anyhow::Result<Arc<T>> {
        match self.cache.get(digest) {
            Some(value) => Ok(value),
            None => self.cache.parse(
                digest,
                &ledger
                    .document(digest)?
                    .with_context(|| format!("the document {digest} is missing"))?,
            ),
        }
    }
}
