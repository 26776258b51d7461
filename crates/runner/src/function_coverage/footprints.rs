//! Turns what tests executed into footprints, and sends those to the ledger.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::time::Duration;

use anyhow::{Result, anyhow};
use testsieve_core::build::FileCoverage;
use testsieve_core::classify;
use testsieve_core::execution::{Execution, Function};
use testsieve_core::function_coverage::{
    ByTest, Footprint, FunctionMap, TracedImages, Unmeasured, measurements_of,
};
use testsieve_core::image_parts::ImageParts;
use testsieve_functions::traces::Images;
use testsieve_image::code::Code;
use testsieve_system::stderr::warn;
use testsieve_workspace::Evidence;

use super::{Measurable, Measured};

/// What the indices of an [`Execution`] stand for.
pub enum Shown {
    Counters(Vec<Function>),
    Traces,
}

impl Measurable<'_> {
    fn parts_of_images(&self) -> Result<Vec<ImageParts>> {
        let Evidence { baseline, documents, .. } = &self.evidence;
        let digests = baseline.sorted_builds().into_iter().filter_map(|build| build.image_parts);
        Ok(digests.map(|digest| documents.read(digest)).collect::<Result<_, _>>()?)
    }

    /// The product's ELF files, which traces are held against.
    pub(crate) fn images(&self) -> Result<Images> {
        let builds = self.evidence.baseline.sorted_builds().into_iter();
        let artifacts = builds.flat_map(|build| &build.facts.artifacts);
        let files = artifacts.filter_map(|artifact| {
            let bytes = fs::read(self.workspace.root.join(&artifact.path)).ok()?;
            Some((artifact.path.clone(), Code::parse(&bytes)?))
        });
        let other_code = self.settings.other_code.iter().map(|range| range.0.clone()).collect();
        Images::new(files.collect(), &self.parts_of_images()?, other_code).map_err(|it| anyhow!(it))
    }

    pub(super) fn enter(
        &self,
        shown: &Shown,
        by_rig: &BTreeMap<&str, ByTest>,
        took: Duration,
    ) -> Result<Measured> {
        let images = self.parts_of_images()?;
        match shown {
            Shown::Traces => {
                let traced = TracedImages::new(&images);
                self.send(&|execution| traced.footprint(execution), by_rig, took)
            }
            Shown::Counters(functions) => {
                let mut functions = functions.clone();
                if images.iter().any(ImageParts::is_by_symbols) {
                    self.forget_ambiguous_names(&mut functions)?;
                }
                let map = FunctionMap::new(&Vec::from_iter(&images), &functions);
                self.send(&|execution| map.footprint(execution), by_rig, took)
            }
        }
    }

    /// An image's symbols do not tell a counted function from a namesake in an uncounted file.
    fn forget_ambiguous_names(&self, functions: &mut [Function]) -> Result<()> {
        let counted = BTreeSet::from_iter(functions.iter().map(|function| function.file.clone()));
        let mut words = BTreeSet::new();
        for build in &self.evidence.baseline.builds {
            let files: FileCoverage = self.evidence.documents.read(build.coverage)?;
            let sources = files.iter().filter(|file| classify::is_compiled(&file.path));
            for source in sources.filter(|file| !counted.contains(&file.path)) {
                let text = fs::read(self.workspace.root.join(&source.path))?;
                let own = text.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
                words.extend(own.map(|word| String::from_utf8_lossy(word).into_owned()));
            }
        }
        for function in functions {
            let name = testsieve_core::function_coverage::readable(&function.name);
            let own = name.split('(').next().and_then(|it| it.rsplit("::").next());
            if own.is_some_and(|own| words.contains(own)) {
                function.name.clear();
            }
        }
        Ok(())
    }

    fn send(
        &self,
        footprint_of: &dyn Fn(&Execution) -> Result<Footprint, &'static str>,
        by_rig: &BTreeMap<&str, ByTest>,
        took: Duration,
    ) -> Result<Measured> {
        let Evidence { baseline, plan, .. } = &self.evidence;
        let units = plan.units();
        let (mut tests, mut unmeasured) = (BTreeSet::new(), Unmeasured::new());
        for (rig, by_test) in by_rig {
            let (measurements, causes) = measurements_of(plan, &units, by_test, footprint_of);
            causes.into_iter().for_each(|(it, own)| unmeasured.entry(it).or_default().extend(own));
            if measurements.units.is_empty() {
                continue;
            }
            let mut request = self.question();
            request.footprints = Some(request.documents.add(&measurements));
            (request.rig, request.took) = (rig.to_string(), took.as_micros() as i64);
            let reply = self.backend()?.function_coverage(&request)?;
            if let [build] = baseline.builds.as_slice() {
                let saved = self.workspace.save_hook_reach(&build.facts, reply.reach);
                saved.unwrap_or_else(|error| warn(format!("{error:#}")));
            }
            let measured = units.iter().filter(|unit| measurements.of(unit.key).is_some());
            tests.extend(measured.flat_map(|unit| unit.tests.iter().map(|it| (unit.suite, *it))));
        }
        Ok(Measured { tests: tests.len(), unmeasured })
    }
}
