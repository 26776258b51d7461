//! What a makefile's text suggests. Conditionals and functions are not evaluated.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::regex;

pub const PRODUCT_VARIABLES: [&str; 5] = ["PRODUCT", "BOARD", "PLAT", "PLATFORM", "TARGET"];

pub struct Makefile {
    text: String,
    /// The first assignment to each variable: its operator and its value.
    assigned: BTreeMap<String, (String, String)>,
}

impl Makefile {
    pub fn new(text: String) -> Self {
        let mut assigned = BTreeMap::new();
        let assignment = regex(r"(?m)^ *(?:export +)?(\w+)[ \t]*([?:]?=)([^#\n]*)");
        for (_, [name, operator, value]) in assignment.captures_iter(&text).map(|it| it.extract()) {
            assigned.entry(name.into()).or_insert((operator.into(), value.trim().into()));
        }
        Self { text, assigned }
    }

    /// The variable that chooses the product.
    pub fn product_variable(&self) -> Option<&'static str> {
        PRODUCT_VARIABLES.into_iter().find(|&name| {
            let is_used = [format!("$({name})"), format!("${{{name}}}")]
                .iter()
                .any(|reference| self.text.contains(reference));
            // A fixed TARGET is just the name of the output.
            let is_fixed = self.assigned.get(name).is_some_and(|(operator, _)| operator != "?=");
            is_used && !(name == "TARGET" && is_fixed)
        })
    }

    /// The variable's default, and the words that it is compared with.
    pub fn values_of(&self, variable: &str) -> Vec<String> {
        let comparison =
            regex(&format!(r"ifn?eq\s*\(\s*\$[({{]{variable}[)}}]\s*,\s*([\w.-]+)\s*\)"));
        let compared = comparison.captures_iter(&self.text).map(|found| found[1].to_owned());
        let default = self.assigned.get(variable).map(|(_, value)| self.expand(value, None));
        default.into_iter().filter(|value| is_plain(value)).chain(compared).collect()
    }

    /// The ELF files that rules make for `product`.
    pub fn images(&self, product: &str) -> Vec<String> {
        let choice = self.product_variable().map(|variable| (variable, product));
        let rule = regex(r"(?m)^([^\s:=#]+)[ \t]*:(?:[^=]|$)");
        let targets = rule.captures_iter(&self.text).map(|found| self.expand(&found[1], choice));
        let is_image = |file: &String| testsieve_core::path::has_extension(file, &["elf", "axf"]);
        let mut images: Vec<_> = targets.filter(|file| is_plain(file) && is_image(file)).collect();
        images.sort();
        images.dedup();
        images
    }

    fn expand(&self, text: &str, choice: Option<(&str, &str)>) -> String {
        const MOST_NESTED: usize = 6;
        const LONGEST_PATH: usize = 500;
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| regex(r"\$[({](\w+)[)}]"));
        let value = |found: &regex::Captures| match (choice, self.assigned.get(&found[1])) {
            (Some((variable, product)), _) if *variable == found[1] => product.to_owned(),
            (_, Some((_, value))) if value.len() <= LONGEST_PATH => value.clone(),
            _ => found[0].to_owned(),
        };
        (0..MOST_NESTED).fold(text.into(), |text: String, _| {
            if text.len() > LONGEST_PATH {
                text
            } else {
                REFERENCE.replace_all(&text, value).into()
            }
        })
    }
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && !word.contains(['$', '%', ' '])
}
