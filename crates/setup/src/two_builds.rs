//! What two clean builds of one tree show: their stamps, and what `artifacts` could list.

use std::collections::BTreeSet;

use serde::Serialize;
use testsieve_config::{Config, Product};
use testsieve_core::build::{BuildRecord, Covers, Seen, Stamp};
use testsieve_core::compare::blame::only_explains;

use super::outputs::{self, Output};
use super::stamps::{self, Masking};
use super::texts::{self, Texts};
use super::toml_text::{list, pattern_for};
use super::{Finding, Read, some_of};

const MOST_TEXTS: usize = 5;

/// Whether two files have one fingerprint once these symbols are masked.
pub type AreEqual<'a> = &'a dyn Fn([&[u8]; 2], &[String]) -> bool;

/// A file with these stamps masked.
pub type Unstamped<'a> = &'a dyn Fn(&[u8], &[Stamp]) -> Vec<u8>;

pub struct TwoBuilds<'a> {
    pub config: &'a Config,
    pub product: &'a Product,
    pub records: [&'a BuildRecord; 2],
    pub read: [Read<'a>; 2],
    pub are_equal: AreEqual<'a>,
    pub unstamped: Unstamped<'a>,
    /// The strings in a file, for [`Texts`].
    pub text_in: &'a dyn Fn(&[u8]) -> String,
}

/// What to add to the configuration.
#[derive(Debug, Default, Serialize)]
pub struct Masks {
    pub stamp_symbols: BTreeSet<String>,
    pub stamp_files: BTreeSet<String>,
}

impl Masks {
    /// Whole lines, with what is configured already.
    pub fn lines(&self, config: &Config) -> Vec<String> {
        let line = |key: &str, old: Vec<&str>, new: &BTreeSet<String>| {
            let all = old.into_iter().chain(new.iter().map(String::as_str));
            (!new.is_empty()).then(|| format!("{key} = {}", list(all)))
        };
        let symbols = config.stamp_symbols.iter().map(String::as_str).collect();
        let files = config.stamp_files.iter().map(|pattern| pattern.as_str()).collect();
        let symbols = line("stamp-symbols", symbols, &self.stamp_symbols);
        symbols.into_iter().chain(line("stamp-files", files, &self.stamp_files)).collect()
    }
}

impl TwoBuilds<'_> {
    pub fn stamps(&self, masks: &mut Masks) -> Vec<Finding> {
        let [first, second] = self.records;
        let of_checkout = [
            first.checkout.inputs.delta(&second.checkout.inputs),
            first.checkout.plan.files.delta(&second.checkout.plan.files),
        ];
        let mut counting: BTreeSet<&str> = of_checkout.iter().flatten().map(|it| it.path).collect();
        if first.facts.fingerprint == second.facts.fingerprint && counting.is_empty() {
            let masked = first.facts.stamps.iter().filter_map(|stamp| {
                let mut others =
                    second.facts.stamps.iter().filter(|_| !second.facts.stamps.contains(stamp));
                let other = others.find(|other| other.form == stamp.form)?;
                Some(format!("masked: {}", texts::shown([&stamp.text, &other.text])))
            });
            return vec![
                Finding::ok("stamps", "two clean builds have the same fingerprint").with(masked),
            ];
        }
        let generated = first.coverage.delta(&second.coverage).into_iter().map(|it| it.path);
        let generated: Vec<&str> =
            generated.filter(|file| !self.config.stamp_files.matches(file)).collect();
        let by_sources = self.product.artifacts.is_empty();
        counting.extend(generated.iter().filter(|_| by_sources));
        for (own, other) in [(first, second), (second, first)] {
            let changed = own.facts.artifacts.iter().filter(|artifact| {
                let mut others = other.facts.artifacts.iter();
                !others.any(|it| it.path == artifact.path && it.image == artifact.image)
            });
            counting.extend(changed.map(|artifact| artifact.path.as_str()));
        }
        // What is made from an artifact differs along with it.
        if counting.is_empty() {
            let is_new = |id| first.facts.outputs.iter().all(|it| it.id != id);
            counting
                .extend(second.facts.outputs.iter().filter(|it| is_new(it.id)).map(|it| &*it.path));
        }
        let mut findings: Vec<_> = counting.iter().map(|file| self.judge(file, masks)).collect();
        let recipe = first.recipe.delta(&second.recipe).into_iter().map(|part| part.path);
        let recipe: Vec<&str> = recipe.filter(|part| !only_explains(part)).collect();
        if findings.is_empty() || (by_sources && !recipe.is_empty()) {
            let message = format!("two builds of one tree differ in {}", some_of(recipe));
            findings.push(Finding::warning("stamps", message, "pin the stamp, or set `artifacts`"));
        }
        if !by_sources && !generated.is_empty() {
            findings[0]
                .details
                .push(format!("generated files that differ: {}", some_of(generated)));
        }
        findings
    }

    fn judge(&self, file: &str, masks: &mut Masks) -> Finding {
        let [first, second] = self.read.map(|read| read(file));
        let contents = [first.as_slice(), second.as_slice()];
        let differs = format!("{file} differs between two builds of one tree");
        let warning = |cause: &str, fix: &str| {
            Finding::warning("stamps", format!("{differs}, so nothing is skipped: {cause}"), fix)
        };
        let is_artifact =
            self.config.products.values().any(|it| it.artifacts.matches_from_root(file));
        let is_elf = first.starts_with(b"\x7fELF");
        if first.is_empty() || second.is_empty() {
            return warning("only one of them made it", "keep the stamp out of the file's name");
        }
        if !is_artifact && !is_elf {
            let is_image = Output::of(file, &first).is_some_and(|output| output.is_image());
            if is_image || !stamps::is_stamp_file(contents) {
                let cause = "it holds more than a stamp, which masking would hide";
                let fix = match self.records[1].facts.has_made(file) {
                    true => "make it repeatable, or list it in `signed-artifacts`",
                    false => "pin the stamp, or list the ELF in `artifacts`",
                };
                return warning(cause, fix);
            }
            // A pattern without a slash matches that name in every folder.
            let is_namesake = |other: &str| other != file && other.split('/').any(|it| it == file);
            if self.records[0].coverage.iter().any(|other| is_namesake(&other.path)) {
                let cause = "masking it would also mask another file of its name";
                return warning(cause, "pin the stamp, or generate the file in a folder");
            }
            masks.stamp_files.insert(pattern_for(file));
            let [first, second] = contents.map(String::from_utf8_lossy);
            let lines = first.lines().zip(second.lines()).filter(|(one, other)| one != other);
            return Finding::warning("stamps", differs, "add the `stamp-files` line below")
                .with(lines.map(|(one, other)| format!("{one}, then {other}")));
        }
        let configured = &self.config.stamp_symbols;
        let known = self.records.map(|record| &record.facts.stamps[..]);
        let unstamped = [0, 1].map(|at| (self.unstamped)(contents[at], known[at]));
        let unstamped = [&unstamped[0][..], &unstamped[1]];
        let are_equal = |more: &[String]| (self.are_equal)(unstamped, &[configured, more].concat());
        match stamps::judge(contents, unstamped, configured, are_equal) {
            Masking::Unmaskable { cause, fix } => {
                let text = contents.map(self.text_in);
                let both = [0, 1].map(|at| Texts { text: &text[at], stamps: known[at] });
                let pairs = texts::differing(both, true).into_iter().take(MOST_TEXTS);
                warning(&cause, &fix).with(pairs.map(texts::shown))
            }
            Masking::Mask(symbols) => {
                masks.stamp_symbols.extend(symbols.iter().map(|(name, _)| name.clone()));
                Finding::warning("stamps", differs, "add the `stamp-symbols` line below")
                    .with(symbols.iter().map(|(name, values)| format!("{name}: {values}")))
            }
        }
    }

    /// What a product without `artifacts` could list. `outputs` are those of the second build.
    pub fn unlisted(&self, outputs: &[Output]) -> Vec<Finding> {
        if !self.product.artifacts.is_empty() {
            return Vec::new();
        }
        let record = self.records[1];
        let products: Vec<&str> = self.config.products.keys().map(String::as_str).collect();
        let is_anothers = |file: &str| {
            let owner = outputs::owner(file, &products).filter(|it| *it != record.facts.product);
            owner.is_some_and(|it| self.config.products[it].artifacts.matches_from_root(file))
        };
        let candidates = outputs.iter().filter(|output| {
            let file = output.path.as_str();
            !(record.facts.has_made(file)
                || self.product.inputs.matches(file)
                || self.config.stamp_files.matches(file)
                || (!output.is_image() && record.coverage.seen(file) == Some(Seen::Compiler))
                || is_anothers(file))
        });
        let missing = outputs::distinct(candidates.collect(), &[], self.read[1]);
        let files = list(missing.iter().map(|output| pattern_for(&output.path)));
        let message = "it has no `artifacts`, so even a changed comment runs its tests";
        vec![Finding::warning("artifacts", message, format!("add: artifacts = {files}"))]
    }
}
