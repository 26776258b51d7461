//! The `.dep` that IAR Embedded Workbench writes beside a project.
//!
//! Each configuration has a table of paths. For each file and tool it then gives the positions, in
//! that table, of what the tool read and wrote.

use std::borrow::Cow;
use std::collections::HashSet;

use roxmltree::{Document, Node};

use crate::names::is_linkable;
use crate::{Cause, ParseError, Rule};

/// The editor's indexer and the static analysis build nothing, and converting reads only the image.
const SIDE_TOOLS: &[&str] = &["BICOMP", "__cstat", "OBJCOPY"];

pub fn recognises(text: &str) -> bool {
    text.starts_with("<?xml") || text.starts_with("<project>")
}

pub fn parse(text: &str) -> Result<Vec<Rule<'static>>, ParseError> {
    let document = Document::parse(text)
        .map_err(|error| ParseError::new(error.pos().row as usize, Cause::NotIar))?;
    let error = |node: Node| {
        ParseError::new(document.text_pos_at(node.range().start).row as usize, Cause::NotIar)
    };
    let project = document.root_element();
    let mut rules = Vec::new();
    for (number, configuration) in children(project, "configuration").enumerate() {
        let steps = steps(configuration).ok_or_else(|| error(configuration))?;
        // The project has changed since these lists were made.
        let stale = children(configuration, "forcedrebuild").any(|it| name(it) == "[REBUILD_ALL]");
        let made: HashSet<(&str, &str)> =
            steps.iter().flat_map(|it| it.outputs.iter().map(|file| (it.tool, *file))).collect();
        let of_files = steps.iter().filter(|step| !step.file.starts_with('['));
        rules.extend(of_files.filter_map(|step| step.rule(&made)).map(|rule| Rule {
            stale,
            configuration: number,
            ..rule
        }));
    }
    match project.tag_name().name() {
        "project" if rules.is_empty() => Err(ParseError::new(1, Cause::NoPrerequisites)),
        "project" => Ok(rules),
        _ => Err(error(project)),
    }
}

/// What one tool has to do with one file.
struct Step<'a> {
    file: &'a str,
    tool: &'a str,
    inputs: Vec<&'a str>,
    outputs: Vec<&'a str>,
}

impl Step<'_> {
    /// A compiler's step stands under its source, and the linker's under its output.
    fn rule(&self, made: &HashSet<(&str, &str)>) -> Option<Rule<'static>> {
        let (mut targets, prerequisites) = if made.contains(&(self.tool, self.file)) {
            (vec![self.file], self.inputs.clone())
        } else {
            (self.outputs.clone(), [&[self.file], &self.inputs[..]].concat())
        };
        // The object comes before the listings.
        targets.sort_by_key(|target| !is_linkable(target));
        let paths = |paths: Vec<&str>| paths.into_iter().map(from_project_folder).collect();
        (!prerequisites.is_empty()).then(|| Rule {
            targets: paths(targets),
            prerequisites: paths(prerequisites),
            ..Rule::default()
        })
    }
}

/// `None` if the table is missing, or a position lies outside it.
fn steps<'a>(configuration: Node<'a, '_>) -> Option<Vec<Step<'a>>> {
    let table = children(children(configuration, "outputs").next()?, "file");
    let table: Vec<&str> = table.map(|file| file.text().unwrap_or_default()).collect();
    let mut steps = Vec::new();
    for file in children(configuration, "file") {
        let mut by_tool = std::collections::BTreeMap::new();
        for (side, kind) in ["inputs", "outputs"].into_iter().enumerate() {
            for tool in children(file, kind).flat_map(|tools| children(tools, "tool")) {
                let lists: &mut [Vec<&str>; 2] = by_tool.entry(name(tool)).or_default();
                let positions = children(tool, "file").filter_map(|list| list.text());
                for position in positions.flat_map(str::split_ascii_whitespace) {
                    lists[side].push(table.get(position.parse::<usize>().ok()?)?);
                }
            }
        }
        let building = by_tool.into_iter().filter(|(tool, _)| !SIDE_TOOLS.contains(tool));
        steps.extend(building.map(|(tool, [inputs, outputs])| Step {
            file: name(file),
            tool,
            inputs,
            outputs,
        }));
    }
    Some(steps)
}

/// Other variables, such as `$TOOLKIT_DIR$`, stay for the caller to map.
fn from_project_folder(path: &str) -> Cow<'static, str> {
    path.strip_prefix("$PROJ_DIR$").map_or(path.to_owned(), |rest| format!(".{rest}")).into()
}

fn children<'a, 'text>(
    node: Node<'a, 'text>,
    tag: &'static str,
) -> impl Iterator<Item = Node<'a, 'text>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn name<'a>(node: Node<'a, '_>) -> &'a str {
    children(node, "name").next().and_then(|name| name.text()).unwrap_or_default()
}
