//! Robot's tag sets: sorted and unique by a normal form, with `-pattern` removal as in Robot 7.

use testsieve_core::names::is_space;
use testsieve_core::tags;

/// Pairs of normal form and first spelling, sorted.
#[derive(Clone, Default)]
pub struct TagSet<'a>(Vec<(String, &'a str)>);

impl<'a> TagSet<'a> {
    pub fn new(tags: impl IntoIterator<Item = &'a String>) -> Self {
        Self::default().with(tags)
    }

    /// The tags of a test without a `[Tags]` setting.
    pub fn with_defaults(&self, defaults: &'a [String]) -> Vec<String> {
        self.clone().with(defaults).into_names()
    }

    /// The tags of a test with the setting `[Tags]  own`.
    pub fn with_own(&self, own: &'a [String]) -> Vec<String> {
        let mut tags = self.clone();
        for pattern in own.iter().filter_map(|tag| tag.strip_prefix('-')) {
            tags.0.retain(|(normal, _)| !tags::matches(pattern, std::slice::from_ref(normal)));
        }
        tags.with(own.iter().filter(|tag| !tag.starts_with('-'))).into_names()
    }

    fn with(mut self, tags: impl IntoIterator<Item = &'a String>) -> Self {
        let tags = tags.into_iter().map(|tag| (normal_form(tag), tag.as_str()));
        self.0.extend(tags.filter(|(normal, _)| !matches!(normal.as_str(), "" | "none")));
        self.0.sort_by(|left, right| left.0.cmp(&right.0));
        self.0.dedup_by(|later, earlier| later.0 == earlier.0);
        self
    }

    fn into_names(self) -> Vec<String> {
        self.0.into_iter().map(|(_, name)| name.to_owned()).collect()
    }
}

fn normal_form(tag: &str) -> String {
    let mut normal = tag.to_lowercase();
    normal.retain(|character| character != '_' && !is_space(character));
    normal
}
