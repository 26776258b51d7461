//! XML, JSON, TOML and YAML as one kind of tree, in which a key path finds a product's entry.

use serde::Deserialize;
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use crate::{Digest, Fields, path};

const PRODUCT: &str = "{product}";
/// Parsers recurse, and YAML aliases multiply; a file beyond these limits counts whole.
const MOST_DEPTH: usize = 64;
const MOST_ALIAS_GROWTH: f64 = 1e4;

/// The items of a list, like repeated XML elements, are siblings of one name. Attributes are
/// children.
pub struct Node {
    name: String,
    value: String,
    children: Vec<Node>,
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
        Some(only.value.trim_matches('"'))
    }
}

fn fits(step: &str, node: &Node) -> bool {
    step == "*" || step == node.name
}

impl Node {
    pub fn parse(file: &str, text: &str) -> Option<Self> {
        let value = match path::extension(file).to_lowercase().as_str() {
            "json" => serde_json::from_str(text).ok()?,
            "toml" => serde_json::to_value(toml::from_str::<toml::Table>(text).ok()?).ok()?,
            "yaml" | "yml" if alias_growth(text) <= MOST_ALIAS_GROWTH => {
                let mut documents = YamlLoader::load_from_str(text).ok()?;
                let only = documents.pop().filter(|_| documents.is_empty())?;
                yaml_as_json(&only, 0)?
            }
            _ => {
                let document = roxmltree::Document::parse(text).ok()?;
                let children = vec![Self::from_xml(document.root_element(), 0)?];
                return Some(Self { name: String::new(), value: String::new(), children });
            }
        };
        Some(Self::from_json("", &value))
    }

    fn from_json(name: &str, value: &Value) -> Self {
        let members = |(name, value): (&String, &Value)| match value {
            Value::Array(items) if !items.is_empty() => {
                items.iter().map(|item| Self::from_json(name, item)).collect()
            }
            _ => vec![Self::from_json(name, value)],
        };
        let (value, children) = match value {
            Value::Object(map) => ("{}".into(), map.iter().flat_map(members).collect()),
            Value::Array(items) => {
                ("[]".into(), items.iter().map(|item| Self::from_json("", item)).collect())
            }
            scalar => (scalar.to_string(), Vec::new()),
        };
        Self { name: name.into(), value, children }
    }

    fn from_xml(element: roxmltree::Node, depth: usize) -> Option<Self> {
        let leaf = |name: &str, value: &str| Self {
            name: name.into(),
            value: value.into(),
            children: Vec::new(),
        };
        let text: String = element
            .children()
            .filter(|child| child.is_text())
            .filter_map(|child| child.text())
            .collect();
        let mut node = leaf(element.tag_name().name(), text.trim());
        node.children.extend(
            element.attributes().map(|attribute| leaf(attribute.name(), attribute.value())),
        );
        node.children
            .extend(element.tag_name().namespace().map(|namespace| leaf("xmlns", namespace)));
        for child in element.children().filter(roxmltree::Node::is_element) {
            node.children.push(Self::from_xml(child, deeper(depth)?)?);
        }
        Some(node)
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
        fields.number(1).text(&self.name).text(&self.value);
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

/// A bound on how many times larger aliases can make a document.
fn alias_growth(text: &str) -> f64 {
    let [anchors, aliases] = ['&', '*'].map(|mark| text.matches(mark).count() as f64);
    (aliases / anchors.max(1.0) + 1.0).powf(anchors)
}

fn deeper(depth: usize) -> Option<usize> {
    (depth < MOST_DEPTH).then_some(depth + 1)
}

fn yaml_as_json(yaml: &Yaml, depth: usize) -> Option<Value> {
    let child = |yaml: &Yaml| yaml_as_json(yaml, deeper(depth)?);
    Some(match yaml {
        Yaml::Hash(map) => {
            let key = |key: &Yaml| {
                key.as_str().map(str::to_owned).or_else(|| Some(child(key)?.to_string()))
            };
            Value::Object(
                map.iter()
                    .map(|(name, value)| Some((key(name)?, child(value)?)))
                    .collect::<Option<_>>()?,
            )
        }
        Yaml::Array(items) => Value::Array(items.iter().map(child).collect::<Option<_>>()?),
        // A version such as 1.10 is not 1.1.
        Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Boolean(flag) => (*flag).into(),
        Yaml::Null => Value::Null,
        Yaml::Alias(_) | Yaml::BadValue => return None,
    })
}
