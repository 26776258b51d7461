//! Reads the configuration, with errors that give the line and a suggestion.

use serde::de::DeserializeOwned;
use testsieve_core::path;
use testsieve_core::text::suggest;
use toml::de::{DeTable, DeValue};

use super::{Config, SnapshotFile};

#[derive(Debug, thiserror::Error, PartialEq, Eq)]
#[error("{file}:{line}: {message}")]
pub struct ConfigError {
    pub file: String,
    pub line: usize,
    pub message: String,
}

/// A mistake, and the keys that lead to it.
pub(super) type Mistake = (Vec<String>, String);

pub(super) fn at(keys: &[&str]) -> impl FnOnce(String) -> Mistake + use<> {
    let keys: Vec<String> = keys.iter().map(ToString::to_string).collect();
    move |message| (keys, message)
}

fn parse<T: DeserializeOwned>(
    file: &str,
    text: &str,
    check: fn(&T) -> Result<(), Mistake>,
) -> Result<T, ConfigError> {
    let parsed = toml::from_str(text).map_err(|error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        let message = match misplaced_key::<T>(text, line) {
            Some(key) => format!("`{key}` belongs to no table; put it above the tables"),
            None => with_suggestion(error.message().trim()),
        };
        ConfigError { file: file.into(), line, message }
    })?;
    check(&parsed).map_err(|(keys, message)| ConfigError::at(file, text, &keys, message))?;
    Ok(parsed)
}

impl SnapshotFile {
    pub fn parse(file: &str, text: &str) -> Result<Self, ConfigError> {
        parse(file, text, Self::check)
    }
}

impl Config {
    pub fn parse(file: &str, text: &str) -> Result<Self, ConfigError> {
        let mut config = parse(file, text, Self::check)?;
        config.add_component_inputs();
        config.complete_after(file, text);
        Ok(config)
    }

    pub fn check_strategy(&self, name: Option<&str>) -> Result<(), String> {
        name.map_or(Ok(()), |name| super::Strategy::named(name, &self.strategies).map(drop))
    }

    fn check(&self) -> Result<(), Mistake> {
        if self.products.is_empty() {
            return Err(at(&[])(
                "no product is configured; add a table such as [products.gateway]".into(),
            ));
        }
        for (name, product) in &self.products {
            check_name(name).map_err(at(&["products", name]))?;
            for component in &product.components {
                check_name(component).map_err(at(&["products", name, "components"]))?;
                if component == super::TESTS_COMPONENT {
                    return Err(at(&["products", name, "components"])(
                        "`tests` stands for the test repository; give the component another name"
                            .into(),
                    ));
                }
            }
        }
        self.tests.check_formats().map_err(|(key, message)| at(&["tests", key])(message))?;
        let root = self.test_root();
        for (name, set) in &self.test_sets {
            check_name(name).map_err(at(&["test-sets", name]))?;
            let mut fixed = set.paths.iter().map(|pattern| pattern.fixed_part().0);
            if let Some(outside) =
                fixed.find(|path| !path::is_within(path, root) && !path::is_within(root, path))
            {
                let message = format!(
                    "`{outside}` is outside the test root `{root}`; paths start at the repository root"
                );
                return Err(at(&["test-sets", name, "paths"])(message));
            }
        }
        self.check_after()?;
        for (name, strategy) in &self.strategies {
            strategy.check().map_err(at(&["strategies", name]))?;
        }
        self.check_strategy(self.strategy.as_deref()).map_err(at(&["strategy"]))?;
        self.run.check(self).map_err(|(key, message)| at(&["run", key])(message))?;
        for (name, profile) in &self.profiles {
            profile.check(self).map_err(|(key, message)| at(&["profiles", name, key])(message))?;
        }
        for (name, rig) in &self.rigs {
            check_name(name).map_err(at(&["rigs", name]))?;
            for product in rig.products.iter().flatten() {
                self.product(product).map_err(at(&["rigs", name, "products"]))?;
            }
        }
        for (index, metafile) in self.metafiles.iter().enumerate() {
            metafile.check().map_err(at(&["metafiles", &index.to_string()]))?;
        }
        for (index, rule) in self.test_code.iter().enumerate() {
            rule.check().map_err(at(&["test-code", &index.to_string(), "needs"]))?;
        }
        self.check_machines()
    }
}

impl ConfigError {
    /// An error on the line of the deepest of `keys` that the text has.
    pub fn at(file: &str, text: &str, keys: &[impl AsRef<str>], message: String) -> Self {
        let mut offset = 0;
        if let Ok(table) = DeTable::parse(text) {
            let mut value = &DeValue::Table(table.into_inner());
            for key in keys.iter().map(AsRef::as_ref) {
                let child = key.parse::<usize>().ok().and_then(|index| value.get(index));
                let Some(child) = child.or_else(|| value.get(key)) else { break };
                offset = child.span().start;
                value = child.get_ref();
            }
        }
        Self { file: file.into(), line: line_at(text, offset), message }
    }
}

/// Names stand one to a line in output, and in URLs and file names.
pub fn check_name(name: &str) -> Result<(), String> {
    if name.is_empty() || name.len() > 200 || name.trim() != name || name.contains(char::is_control)
    {
        return Err(format!(
            "{name:?} is no name: use 1 to 200 printable characters, with no space at either end"
        ));
    }
    Ok(())
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// The key on this line, if its setting would be right at the top of the file.
fn misplaced_key<T: DeserializeOwned>(text: &str, line: usize) -> Option<&str> {
    const MOST_LINES: usize = 100;
    DeTable::parse(text).ok()?;
    let lines = Vec::from_iter(text.lines().skip(line - 1).take(MOST_LINES));
    let (key, value) = lines.first()?.split_once('=')?;
    let mut settings = (1..=lines.len()).map(|count| lines[..count].join("\n"));
    let setting = settings.find(|setting| DeTable::parse(setting).is_ok())?;
    let is_table = key.contains('[') || value.trim_start().starts_with('{');
    (!is_table && toml::from_str::<T>(&setting).is_ok()).then_some(key.trim())
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`".
fn with_suggestion(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match (message.split(' ').take(2).collect::<Vec<_>>().as_slice(), quoted.next()) {
        (["unknown", "field"], Some(key)) => {
            format!("unknown key `{key}`; {}", suggest(key, quoted))
        }
        (["unknown", "variant"], Some(value)) => {
            format!("unknown value `{value}`; {}", suggest(value, quoted))
        }
        _ => match message.rsplit_once("expected ") {
            Some((start, "f32" | "f64")) => format!("{start}expected a number"),
            Some((start, "i32" | "i64")) => format!("{start}expected a whole number"),
            Some((start, "u16" | "u32" | "u64" | "usize")) => {
                format!("{start}expected a whole number, 0 or more")
            }
            _ => message.to_owned(),
        },
    }
}
