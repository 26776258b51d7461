//! What the configuration makes of a changed file. The hook and a selection both ask here.

use testsieve_core::classify::{OtherFile, is_build_file, is_source};
use testsieve_core::patterns::Patterns;
use testsieve_core::{Why, path};

use crate::{Config, Product, TestCodeRule};

pub struct Classifier<'a> {
    config: &'a Config,
    test_root: &'a str,
    all_inputs: Patterns,
}

impl<'a> Classifier<'a> {
    pub fn new(config: &'a Config) -> Self {
        let of_products = config.products.values().map(|product| &product.inputs);
        let of_sets = config.test_sets.values().map(|set| &set.inputs);
        let of_metafiles = config.metafiles.iter().map(|metafile| &metafile.path);
        let all_inputs = of_products
            .chain(of_sets)
            .chain(of_metafiles)
            .flat_map(Patterns::iter)
            .cloned()
            .collect();
        Self { config, test_root: config.test_root(), all_inputs }
    }

    /// `None`: the file counts only through the builds, tests and rules that claim it.
    pub fn other_file(&self, file: &str, is_robot_file: bool) -> Option<OtherFile> {
        let config = self.config;
        // Tests may compile or run whatever lies among them, and no firmware image shows that.
        let among_tests = !self.test_root.is_empty() && path::is_within(file, self.test_root);
        let other_file = if is_source(file) && !among_tests {
            return None;
        } else if is_build_file(file) && !among_tests {
            OtherFile::BuildFile
        } else if is_robot_file || config.ignore.matches(file) {
            return None;
        } else {
            OtherFile::Unclaimed
        };
        // Each setting is part of some fingerprint, so the configuration need not count as a file.
        let spoken_for = config.own_path.as_deref() == Some(file)
            || self.all_inputs.matches(file)
            || config.stamp_files.matches(file)
            || config.test_code.iter().any(|rule| rule.path.0.is_match(file));
        (!spoken_for).then_some(other_file)
    }

    /// The rule, metafiles aside, by which `file` counts for `product`.
    pub fn rule_for(
        &self,
        product: &Product,
        file: &str,
        covers: &mut impl FnMut(&Patterns) -> bool,
    ) -> Option<Why> {
        if product.inputs.matches(file) || product.named_files().any(|named| named == file) {
            return Some(Why::Input);
        }
        self.config.test_code.iter().any(|rule| rule.applies(file, covers)).then_some(Why::TestCode)
    }
}

impl TestCodeRule {
    pub(crate) fn check(&self) -> Result<(), String> {
        let Some(needs) = &self.needs else { return Ok(()) };
        let filled = self.filled(needs, |_| "x");
        let mut braced = filled.split('{').skip(1).filter_map(|rest| rest.split_once('}'));
        if let Some((name, _)) = braced.find(|(inside, _)| !inside.contains(',')) {
            return Err(format!(
                "`path` has no group named {name}; add one, as in '(?<{name}>[^/]+)'"
            ));
        }
        Patterns::parse(&[filled]).map(drop)
    }

    fn filled<'t>(&self, needs: &str, group: impl Fn(&str) -> &'t str) -> String {
        let names = self.path.0.capture_names().flatten();
        names.fold(needs.into(), |text, name| {
            text.replace(&format!("{{{name}}}"), &globset::escape(group(name)))
        })
    }

    fn applies(&self, file: &str, covers: &mut impl FnMut(&Patterns) -> bool) -> bool {
        let Some(groups) = self.path.0.captures(file) else { return false };
        let Some(needs) = &self.needs else { return true };
        let needs = self.filled(needs, |name| groups.name(name).map_or("", |group| group.as_str()));
        Patterns::parse(&[needs]).map_or(true, |needs| covers(&needs))
    }
}
