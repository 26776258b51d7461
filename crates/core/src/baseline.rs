//! A product with one build of each of its components, as it is about to be tested.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::build::Build;
use crate::checkout::CheckoutRef;
use crate::{Digest, Fields, Reason, Why};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    pub product: String,
    pub environment: String,
    /// Robot variables given at run time, each by a digest of its value.
    pub variables: BTreeMap<String, Digest>,
    /// The checkout that holds the tests.
    pub checkout: CheckoutRef,
    /// The commit of that checkout, unless it is dirty.
    pub revision: Option<String>,
    /// That commit's message asks for a full run.
    pub asks_full_run: bool,
    /// The version of the `robot` that the selecting machine would run, if it has one.
    pub robot_version: Option<String>,
    /// Each carries the checkout of its own repository.
    pub builds: Vec<Build>,
    /// Why the builds cannot be trusted to be what is tested.
    pub doubt: Option<String>,
}

impl Baseline {
    /// A single build, tested from the checkout that it was made in.
    pub fn of_build(build: Build) -> Self {
        Self {
            product: build.facts.product.clone(),
            environment: String::new(),
            variables: BTreeMap::new(),
            checkout: build.checkout,
            revision: build.facts.revision().map(str::to_owned),
            asks_full_run: build.facts.asks_full_run,
            robot_version: None,
            builds: vec![build],
            doubt: None,
        }
    }

    /// What must be equal for a pass to be reused, apart from the test code and the other files.
    pub fn key(&self, components: &[String]) -> Result<Digest, Reason> {
        let unknown = |cause: String| Why::UnknownBuild.because(cause);
        if let Some(doubt) = &self.doubt {
            return Err(unknown(doubt.clone()));
        }
        if let Some(missing) = components.iter().find(|name| self.build_of(name).is_none()) {
            let which = if components.len() > 1 {
                format!("component {missing} of ")
            } else {
                String::new()
            };
            return Err(unknown(format!("there is no build record of {which}{}", self.product)));
        }
        let mut fields = Fields::default();
        fields.digest(self.settings_key());
        for build in self.sorted_builds() {
            fields.digest(build.facts.fingerprint.digest().map_err(|cause| unknown(cause.into()))?);
        }
        Ok(fields.finish())
    }

    /// [`Self::key`] without the builds' fingerprints. Function coverage carries a pass only
    /// between baselines with the same settings key.
    pub fn settings_key(&self) -> Digest {
        let mut fields = Fields::default();
        fields.text(&self.product).text(&self.environment).digest(self.checkout.inputs);
        fields.number(self.variables.len() as u64);
        for (name, value) in &self.variables {
            fields.text(name).digest(*value);
        }
        for build in self.sorted_builds() {
            fields.text(&build.facts.component).digest(build.checkout.inputs);
        }
        fields.finish()
    }

    /// Equal for two baselines with the same images and other files.
    pub fn content_key(&self) -> Digest {
        let mut fields = Fields::default();
        fields.digest(self.other_files_key());
        for build in self.sorted_builds() {
            let known = build.facts.fingerprint.digest().into_iter().chain(build.image_parts);
            known.fold(fields.text(&build.facts.component), Fields::digest);
        }
        fields.finish()
    }

    /// The baseline's name in the history: its revisions, and a digest of what they do not tell.
    pub fn build_name(&self) -> String {
        let of_builds = self.sorted_builds().into_iter().map(|build| build.facts.revision());
        let mut revisions: Vec<Option<&str>> =
            of_builds.chain([self.revision.as_deref()]).collect();
        revisions.dedup();
        let mut names: Vec<String> = revisions.iter().flatten().map(ToString::to_string).collect();
        if revisions.contains(&None) || !self.variables.is_empty() {
            let mut rest = Fields::default();
            rest.digest(self.settings_key()).digest(self.content_key()).digest(self.checkout.plan);
            names.push(format!("{:.12}", rest.finish().to_string()));
        }
        names.join("+")
    }

    pub fn has_image_parts(&self) -> bool {
        self.builds.iter().any(|build| build.image_parts.is_some())
    }

    /// Equal for two baselines when no other file differs between them.
    pub fn other_files_key(&self) -> Digest {
        let mut fields = Fields::default();
        fields.digest(self.checkout.other_files);
        for build in self.sorted_builds() {
            fields.digest(build.checkout.other_files);
        }
        fields.finish()
    }

    pub fn documents(&self) -> impl Iterator<Item = Digest> {
        self.builds.iter().flat_map(Build::documents).chain(self.checkout.documents())
    }

    pub fn build_of(&self, component: &str) -> Option<&Build> {
        self.builds.iter().find(|build| build.facts.component == component)
    }

    pub fn sorted_builds(&self) -> Vec<&Build> {
        let mut builds: Vec<&Build> = self.builds.iter().collect();
        builds.sort_by_key(|build| &build.facts.component);
        builds
    }
}
