//! Reads one file in one role.

use std::borrow::Cow;

use super::links::{Links, Project, Role};
use super::loaders::Loaders;
use super::pattern::has_extension;
use super::pieces::{Drafts, Piece, WHOLE};
use super::python::{self, ListenerSigns, Scanner};
use super::reference::Reference;
use super::robot_file::{self, Outline};
use super::uses::Uses;
use super::{python_uses, steps};

/// Robot reads these, but not as plain text.
const FOREIGN_FORMATS: [&str; 7] = ["rst", "rest", "md", "markdown", "rbt", "rsrc", "json"];

/// A larger file is bulk data, not a list of paths.
const MAX_WORDS_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Content {
    pub facts: Facts,
    pub pieces: Vec<Piece>,
    /// For each reference of a Robot file, the piece that holds it.
    pub owners: Vec<usize>,
}

#[derive(Default)]
pub struct Facts {
    pub outline: Outline,
    /// Unlike the outline's, this one does not make a suite of a resource.
    pub link_doubt: Option<String>,
    pub uses_data_driver: bool,
    pub listener: ListenerSigns,
    pub loaders: Loaders,
}

pub fn read<'a>(project: &Project<'a>, path: &str, role: Role) -> (Content, Links<'a>) {
    let bytes = match role {
        Role::Data | Role::Absent => Ok(Vec::new()),
        Role::Robot if project.formats.has_custom_parser(path) => {
            Err("is read by a custom parser".to_owned())
        }
        Role::Robot if has_extension(path, &FOREIGN_FORMATS) => {
            Err("is not in Robot's plain text format".to_owned())
        }
        _ => project.tree.source.read(path).map_err(|error| format!("cannot be read: {error}")),
    };
    let (mut content, mut uses) = (Content::default(), Uses::default());
    let bytes = match bytes {
        Ok(bytes) if !bytes.is_empty() => bytes,
        empty_or_unreadable => {
            content.facts.outline.doubt = empty_or_unreadable.err();
            if role == Role::Absent {
                uses.anything();
            }
            content.pieces = if role == Role::Robot {
                Drafts::new(path).finish()
            } else {
                vec![Piece::whole(uses)]
            };
            return (content, Links::default());
        }
    };
    let text =
        str::from_utf8(&bytes).map_or_else(|_| String::from_utf8_lossy(&bytes), Cow::Borrowed);
    let (facts, mut references) = (&mut content.facts, Vec::new());
    match role {
        Role::Robot => {
            let parsed = robot_file::parse(path, &text, project, &mut references);
            (facts.outline, content.pieces, content.owners) =
                (parsed.outline, parsed.pieces, parsed.owners);
            if matches!(text, Cow::Owned(_)) {
                facts.outline.doubt = Some("is not valid UTF-8".to_owned());
            }
        }
        Role::Python => {
            let tokens = python::tokens(&text);
            let mut scanner = Scanner::new(&project.loaders, &mut references);
            scanner.scan(&tokens);
            (facts.listener, facts.loaders.wrappers) = (scanner.signs, scanner.wrappers);
            python_uses::add(&tokens, facts.listener.listens, &mut uses);
        }
        Role::Words if text.len() <= MAX_WORDS_BYTES => {
            for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
                steps::scan_line(line, &mut references);
                uses.variables(line);
            }
        }
        Role::Words | Role::Data | Role::Absent => {}
    }
    if role != Role::Robot {
        uses.finish();
        content.pieces = vec![Piece::whole(uses)];
    }
    for (index, reference) in references.iter().enumerate() {
        if matches!(reference, Reference::Import { at_run_time: true, .. }) {
            let owner = content.owners.get(index).copied().unwrap_or(WHOLE);
            content.pieces[owner].uses.changes_lookup = true;
        }
    }
    facts.uses_data_driver =
        references.iter().any(|reference| matches!(reference, Reference::DataDriver { .. }));
    let mut links = project.resolve(path, &content, &references);
    content.facts.loaders.folders = std::mem::take(&mut links.search_folders);
    (content, links)
}
