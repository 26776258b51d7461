//! XML, JSON, TOML and YAML as one kind of tree, in which a key path finds a product's entry.

use serde::Deserialize;
use testsieve_core::{Digest, Fields};

const PRODUCT: &str = "{product}";
const LONGEST_NAME: usize = 256;

/// The items of a list, like repeated XML elements, are siblings of one name. Attributes are
/// children.
pub struct Node {
    pub name: String,
    pub value: String,
    /// Tells a list of one item from that item, and an element from an attribute.
    pub is_item: bool,
    pub children: Vec<Node>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct KeyPath {
    parents: Vec<String>,
    /// The name of an entry; it may hold `{product}`.
    entry: String,
    /// The child of the entry whose value is the product.
    named_by: Option<String>,
}

impl TryFrom<String> for KeyPath {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let mut parents: Vec<String> = text.split('.').map(str::to_owned).collect();
        let last = parents.pop().unwrap_or_default();
        let (entry, named_by) =
            match last.strip_suffix("={product}]").and_then(|rest| rest.split_once('[')) {
                Some((entry, child)) => {
                    (entry.to_owned(), Some(child.trim_start_matches('@').to_owned()))
                }
                None if last.contains(PRODUCT) => (last, None),
                None => return Err("a key ends in `{product}` or in `entry[name={product}]`"),
            };
        Ok(Self { parents, entry, named_by })
    }
}

impl KeyPath {
    fn product_of<'a>(&self, node: &'a Node) -> Option<&'a str> {
        let Some(named_by) = &self.named_by else {
            let (before, after) = self.entry.split_once(PRODUCT)?;
            return node.name.strip_prefix(before)?.strip_suffix(after);
        };
        let mut names = node.children.iter().filter(|child| child.name == *named_by);
        let only = names.next().filter(|_| names.next().is_none() && fits(&self.entry, node))?;
        Some(only.unquoted())
    }
}

fn fits(step: &str, node: &Node) -> bool {
    step == "*" || step == node.name
}

impl Node {
    pub fn leaf(name: &str, value: &str) -> Self {
        Self { name: name.into(), value: value.into(), is_item: false, children: Vec::new() }
    }

    pub fn quoted(text: &str) -> Self {
        Self::leaf("", &format!("\"{text}\""))
    }

    pub fn unquoted(&self) -> &str {
        let inside = self.value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        inside.unwrap_or(&self.value)
    }

    pub fn list(children: Vec<Self>) -> Self {
        Self { children, ..Self::leaf("", "[]") }
    }

    pub fn map(members: Vec<(String, Self)>) -> Self {
        let mut map = Self::leaf("", "{}");
        for (name, member) in members {
            // Each item gets a copy of the name.
            if member.value == "[]" && !member.children.is_empty() && name.len() <= LONGEST_NAME {
                let named = |item| Self { name: name.clone(), is_item: true, ..item };
                map.children.extend(member.children.into_iter().map(named));
            } else {
                map.children.push(Self { name, ..member });
            }
        }
        map
    }

    pub fn digest_without(&self, key: &KeyPath, is_another: &impl Fn(&str) -> bool) -> Digest {
        let mut fields = Fields::default();
        let left_out = |node: &Self| key.product_of(node).is_some_and(is_another);
        self.write(&mut fields, Some(&key.parents), &left_out);
        fields.finish()
    }

    /// `steps` is the rest of the way to the entries, or nothing once off that way.
    fn write(
        &self,
        fields: &mut Fields,
        steps: Option<&[String]>,
        left_out: &impl Fn(&Self) -> bool,
    ) {
        fields.number(1 + u64::from(self.is_item)).text(&self.name).text(&self.value);
        for child in &self.children {
            match steps {
                Some([]) if left_out(child) => {}
                Some([step, rest @ ..]) if fits(step, child) => {
                    child.write(fields, Some(rest), left_out)
                }
                _ => child.write(fields, None, left_out),
            }
        }
        fields.number(0);
    }
}
