//! Reads XML, JSON, TOML and YAML into a tree. Values stay as they are written, since `1.10` may be
//! another version than `1.1`, and so does the order.

use foldhash::HashMap;
use serde::Deserializer;
use serde::de::{MapAccess, Visitor};
use serde_json::value::RawValue;
use testsieve_core::path;
use toml::de::{DeTable, DeValue};
use yaml_rust2::parser::{Event, Parser, Tag};
use yaml_rust2::scanner::TScalarStyle;

use super::tree::Node;

/// Readers recurse, and YAML aliases multiply; a file beyond these limits counts whole.
const MOST_DEPTH: usize = 64;
const MOST_ATTRIBUTES: usize = 1000;
const MOST_COPIED_BYTES: usize = 16 << 20;

pub fn parse(file: &str, text: &str) -> Option<Node> {
    match path::extension(file).to_lowercase().as_str() {
        "json" => json(serde_json::from_str(text).ok()?, 0),
        "toml" => toml_table(DeTable::parse(text).ok()?.get_ref(), text, 0),
        "yaml" | "yml" => Yaml::document(text),
        _ if has_too_many_attributes(text) => None,
        _ => xml(roxmltree::Document::parse(text).ok()?.root(), 0),
    }
}

fn deeper(depth: usize) -> Option<usize> {
    (depth < MOST_DEPTH).then_some(depth + 1)
}

fn json(value: &RawValue, depth: usize) -> Option<Node> {
    let (text, depth) = (value.get(), deeper(depth)?);
    if text.starts_with('{') {
        let members = serde_json::Deserializer::from_str(text).deserialize_map(Members).ok()?;
        let members = members.into_iter().map(|(name, value)| Some((name, json(value, depth)?)));
        members.collect::<Option<_>>().map(Node::map)
    } else if text.starts_with('[') {
        let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
        items.into_iter().map(|item| json(item, depth)).collect::<Option<_>>().map(Node::list)
    } else {
        Some(Node::leaf("", text))
    }
}

/// Reads the members of a JSON object, in order and with repeats.
struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = Vec<(String, &'a RawValue)>;

    fn expecting(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<Map: MapAccess<'a>>(self, mut map: Map) -> Result<Self::Value, Map::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

fn toml_table(table: &DeTable, text: &str, depth: usize) -> Option<Node> {
    let mut members: Vec<_> = table.iter().collect();
    members.sort_by_key(|(name, _)| name.span().start);
    let members = members
        .into_iter()
        .map(|(name, value)| Some((name.get_ref().to_string(), toml_value(value, text, depth)?)));
    members.collect::<Option<_>>().map(Node::map)
}

fn toml_value(value: &toml::Spanned<DeValue>, text: &str, depth: usize) -> Option<Node> {
    let depth = deeper(depth)?;
    match value.get_ref() {
        DeValue::Table(table) => toml_table(table, text, depth),
        DeValue::Array(items) => {
            let items = items.iter().map(|item| toml_value(item, text, depth));
            items.collect::<Option<_>>().map(Node::list)
        }
        DeValue::String(string) => Some(Node::quoted(&string.replace("\r\n", "\n"))),
        _ => Some(Node::leaf("", text.get(value.span())?)),
    }
}

struct Yaml<'a> {
    parser: Parser<std::str::Chars<'a>>,
    anchors: HashMap<usize, Node>,
    copied_bytes: usize,
}

impl<'a> Yaml<'a> {
    /// `None` for a file of several YAML documents.
    fn document(text: &'a str) -> Option<Node> {
        let parser = Parser::new_from_str(text);
        let mut yaml = Self { parser, anchors: HashMap::default(), copied_bytes: 0 };
        ([yaml.next()?, yaml.next()?] == [Event::StreamStart, Event::DocumentStart])
            .then(|| yaml.node(0))?
            .filter(|_| yaml.takes(Event::DocumentEnd) && yaml.takes(Event::StreamEnd))
    }

    fn next(&mut self) -> Option<Event> {
        Some(self.parser.next_token().ok()?.0)
    }

    fn takes(&mut self, wanted: Event) -> bool {
        self.parser.peek().is_ok_and(|(event, _)| *event == wanted) && self.next().is_some()
    }

    fn node(&mut self, depth: usize) -> Option<Node> {
        let depth = deeper(depth)?;
        let (mut node, anchor, tag) = match self.next()? {
            Event::Scalar(text, TScalarStyle::Plain, anchor, tag) => {
                (Node::leaf("", &text), anchor, tag)
            }
            Event::Scalar(text, _, anchor, tag) => (Node::quoted(&text), anchor, tag),
            Event::SequenceStart(anchor, tag) => {
                let mut items = Vec::new();
                while !self.takes(Event::SequenceEnd) {
                    items.push(self.node(depth)?);
                }
                (Node::list(items), anchor, tag)
            }
            Event::MappingStart(anchor, tag) => {
                let mut members = Vec::new();
                while !self.takes(Event::MappingEnd) {
                    let key = self.node(depth).filter(|key| key.children.is_empty())?;
                    members.push((key.unquoted().to_owned(), self.node(depth)?));
                }
                (Node::map(members), anchor, tag)
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor)?;
                return Self::copy(node, depth, &mut self.copied_bytes);
            }
            _ => return None,
        };
        if let Some(Tag { handle, suffix }) = tag {
            node.value = format!("{handle}{suffix}\0{}", node.value);
        }
        if anchor != 0 {
            self.anchors.insert(anchor, Self::copy(&node, depth, &mut self.copied_bytes)?);
        }
        Some(node)
    }

    fn copy(node: &Node, depth: usize, bytes: &mut usize) -> Option<Node> {
        *bytes += size_of::<Node>() + node.name.len() + node.value.len();
        let depth = deeper(depth).filter(|_| *bytes <= MOST_COPIED_BYTES)?;
        let children = node.children.iter().map(|child| Self::copy(child, depth, bytes));
        Some(Node {
            name: node.name.clone(),
            value: node.value.clone(),
            is_item: node.is_item,
            children: children.collect::<Option<_>>()?,
        })
    }
}

/// The parser compares each attribute with all others of its element, and each namespace with all
/// in scope.
fn has_too_many_attributes(text: &str) -> bool {
    let mut tags = text.split('<').filter_map(|rest| rest.split('>').next());
    text.matches("xmlns").count() > MOST_ATTRIBUTES
        || tags.any(|tag| tag.matches('=').count() > MOST_ATTRIBUTES)
}

fn xml(element: roxmltree::Node, depth: usize) -> Option<Node> {
    let texts = element.children().filter(|child| child.is_text()).filter_map(|child| child.text());
    let mut node = Node::leaf(element.tag_name().name(), texts.collect::<String>().trim());
    let namespace = |namespace| Node::leaf("xmlns", namespace);
    node.children.extend(element.tag_name().namespace().map(namespace));
    for attribute in element.attributes() {
        let children = Vec::from_iter(attribute.namespace().map(namespace));
        node.children.push(Node { children, ..Node::leaf(attribute.name(), attribute.value()) });
    }
    for child in element.children() {
        if let Some(instruction) = child.pi() {
            let value = instruction.value.unwrap_or_default();
            node.children.push(Node::leaf(&format!("?{}", instruction.target), value));
        } else if child.is_element() {
            node.children.push(Node { is_item: true, ..xml(child, deeper(depth)?)? });
        }
    }
    Some(node)
}
