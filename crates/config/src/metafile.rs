//! Files that hold one entry per product. A product sees the file less the entries of the others.

pub mod formats;
pub mod tree;

use schemars::JsonSchema;
use serde::Deserialize;
use testsieve_core::patterns::{Pattern, Patterns};
use testsieve_core::{Digest, Fields};
use tree::KeyPath;

use crate::{Config, Expression};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Metafile {
    /// The file, or a glob.
    #[serde(deserialize_with = "one_pattern")]
    #[schemars(with = "String")]
    pub path: Patterns,
    /// A regular expression with a group named `product`: `'^(?<product>\w+)\.'`.
    pub line: Option<Expression>,
    /// For `.json`, `.toml`, `.yaml` and `.yml`, and otherwise XML: the dotted way to an entry. `*`
    /// is any name.
    #[schemars(with = "Option<String>")]
    pub key: Option<KeyPath>,
}

fn one_pattern<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Patterns, D::Error> {
    Pattern::deserialize(deserializer).map(|pattern| Patterns::from_iter([pattern]))
}

impl Metafile {
    pub(crate) fn check(&self) -> Result<(), String> {
        match (&self.line, &self.key) {
            (Some(_), Some(_)) => Err("a metafile has `line` or `key`, not both".into()),
            (Some(line), None) if !line.0.capture_names().any(|name| name == Some("product")) => {
                Err(r"`line` needs a group named product, as in '^(?<product>\w+)\.'".into())
            }
            _ => Ok(()),
        }
    }

    /// A digest of what `content` says for `product`. What cannot be parsed counts whole.
    pub fn view(&self, config: &Config, product: &str, path: &str, content: &[u8]) -> Digest {
        let is_another = |name: &str| {
            !name.eq_ignore_ascii_case(product)
                && config.products.keys().any(|known| known.eq_ignore_ascii_case(name))
        };
        let text = str::from_utf8(content).ok().map(|text| text.trim_start_matches('\u{feff}'));
        let view = match (text, &self.line, &self.key) {
            (Some(text), Some(line), _) => Some(lines_without(text, line, is_another)),
            (Some(text), _, Some(key)) => {
                formats::parse(path, text).map(|tree| tree.digest_without(key, &is_another))
            }
            _ => None,
        };
        view.unwrap_or_else(|| Digest::of(content))
    }
}

fn lines_without(text: &str, pattern: &Expression, is_another: impl Fn(&str) -> bool) -> Digest {
    let mut fields = Fields::default();
    for line in text.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty()) {
        let mut named =
            pattern.0.captures_iter(line).filter_map(|found| found.name("product")).peekable();
        if named.peek().is_none() || !named.all(|name| is_another(name.as_str())) {
            fields.text(line);
        }
    }
    fields.finish()
}
