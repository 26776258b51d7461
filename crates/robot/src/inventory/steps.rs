//! Finds the references in the cells of one Robot statement.
//!
//! Keyword names occur as arguments of other keywords, so every cell may be either.

use std::borrow::Cow;

use super::joins;
use super::loaders::{Importer, Loaders};
use super::names::enclosed;
use super::pattern::has_extension;
use super::python::{self, Scanner};
use super::reference::{CURDIR, EXECDIR, ImportKind, Reference, WILDCARD, normal_keyword};

pub fn scan<'t>(cells: &[&'t str], loaders: &Loaders, references: &mut Vec<Reference<'t>>) {
    let mut buffer = [0; 32];
    let mut remaining = cells;
    // Positions in `cells`.
    let mut written = 0..0;
    let mut rest_are_expressions = false;
    while let Some((&cell, rest)) = remaining.split_first() {
        let position = cells.len() - remaining.len();
        remaining = rest;
        let keyword = normal_keyword(cell, &mut buffer).unwrap_or_default();
        if let Some(kind) = ImportKind::of_normal_keyword(keyword) {
            let arguments;
            (arguments, remaining) = rest.split_at(own_arguments(rest).len());
            scan_import(kind, arguments, true, references);
            continue;
        }
        if scan_wrapper(cell, rest, loaders, references) {
            remaining = &rest[1..];
            continue;
        }
        match keyword {
            b"createfile" | b"createbinaryfile" | b"appendtofile" | b"touch" | b"removefile"
            | b"createdirectory" | b"emptydirectory" | b"removedirectory" => {
                written = position + 1..position + 2;
            }
            b"copyfile" | b"movefile" | b"copydirectory" | b"movedirectory"
                // Named arguments may come in any order.
                if !first_arguments(rest).iter().any(|cell| cell.starts_with("source=")) =>
            {
                written = position + 2..position + 3;
            }
            b"removefiles" if !written.contains(&position) => written = position + 1..position + 1 + own_arguments(rest).len(),
            b"joinpath" => scan_join_path(own_arguments(first_arguments(rest)), references),
            b"evaluate" => {
                rest.iter().take(1).for_each(|cell| scan_expression(cell, references));
                for modules in first_arguments(rest).iter().skip(1) {
                    let modules = modules.strip_prefix("modules=").unwrap_or(modules);
                    let names = modules.split(',').map(str::trim).filter(|name| is_dotted(name));
                    references.extend(names.map(|name| Reference::Module(name.into())));
                }
            }
            b"if"
            | b"elseif"
            | b"while"
            | b"shouldbetrue"
            | b"shouldnotbetrue"
            | b"skipif"
            | b"runkeywordif"
            | b"runkeywordunless"
            | b"passexecutionif"
            | b"exitforloopif"
            | b"continueforloopif"
            | b"returnfromkeywordif"
            | b"runkeywordandreturnif" => {
                rest.iter().take(1).for_each(|cell| scan_expression(cell, references));
            }
            b"setvariableif" if !rest_are_expressions => {
                rest_are_expressions = true;
                rest.iter().for_each(|cell| scan_expression(cell, references));
            }
            _ => {}
        }
        // An expression can reach `Evaluate` through a variable or a keyword's argument.
        if cell.contains('(') {
            scan_expression(cell, references);
        }
        let text = template(cell, references);
        let is_written = written.contains(&position)
            || cell.starts_with("stdout=")
            || cell.starts_with("stderr=");
        references.push(if is_written { Reference::Written(text) } else { Reference::Text(text) });
    }
}

/// Tells whether `cell` calls a wrapper, and the next only names the resource that it imports.
fn scan_wrapper<'t>(
    cell: &str,
    rest: &[&'t str],
    loaders: &Loaders,
    references: &mut Vec<Reference<'t>>,
) -> bool {
    let unknown = || Cow::from(WILDCARD.to_string());
    let possible = loaders.passed_in(cell).into_iter().chain(loaders.of_computed(cell));
    references.extend(possible.map(|importer| importer.reference(unknown())));
    let mut names_resource = false;
    for importer in loaders.of_keyword(cell) {
        let argument =
            own_arguments(first_arguments(rest)).first().filter(|argument| !argument.contains('='));
        let name = argument.map_or_else(unknown, |argument| template(argument, references));
        names_resource |= importer == Importer::Robot(ImportKind::Resource)
            && has_extension(&name, &["robot", "resource"]);
        references.push(importer.reference(name));
    }
    names_resource
}

/// Whether the step only shows its arguments to people, so that no path in them is opened.
pub fn is_message(cells: &[&str]) -> bool {
    match normal_keyword(cells[0], &mut [0; 32]).unwrap_or_default() {
        b"comment" => true,
        b"log" | b"logmany" | b"logtoconsole" | b"fail" | b"skip" => {
            // Python inside a variable may open or import anything.
            !cells
                .iter()
                .any(|cell| cell.contains("${{") || cell.contains('{') && cell.contains('('))
        }
        _ => false,
    }
}

fn scan_join_path<'t>(cells: &[&'t str], references: &mut Vec<Reference<'t>>) {
    let (mut pieces, mut variables) = (Vec::new(), Vec::new());
    for cell in cells {
        let mut found = Vec::new();
        pieces.push(template(cell, &mut found));
        if let Some(Reference::Origin { variables: own, .. }) = found.pop() {
            variables.extend(own);
        }
    }
    if let Some(path) = joins::telling(pieces.join("/")) {
        references.push(Reference::Origin { template: path.clone(), variables });
        references.push(Reference::Text(path.into()));
    }
}

/// Enough for a keyword that takes few. Any cell may be such a keyword, so none reads all the rest.
fn first_arguments<'c, 't>(cells: &'c [&'t str]) -> &'c [&'t str] {
    &cells[..cells.len().min(32)]
}

fn own_arguments<'c, 't>(cells: &'c [&'t str]) -> &'c [&'t str] {
    cells.split(|cell| matches!(*cell, "AND" | "ELSE" | "ELSE IF")).next().unwrap_or_default()
}

/// Notes the variables that a step sets, which hide configured ones. Too many do no harm.
pub fn scan_assignments<'t>(cells: &[&'t str], references: &mut Vec<Reference<'t>>) {
    let is_variable = |cell: &str| cell.starts_with(['$', '@', '&']);
    let mut assigns = true;
    for &cell in cells {
        if is_variable(cell) {
            references.extend(assigns.then_some(Reference::Assigned(cell)));
        } else {
            assigns = normal_keyword(cell, &mut [0; 32]).is_some_and(|name| {
                matches!(name, b"for" | b"var" | b"as" | b"[arguments]")
                    || name.starts_with(b"set")
                        && name.ends_with(b"variable")
                        && name != b"setvariable"
            });
        }
    }
}

/// Documentation and tags name no files, but Robot does evaluate `${{ }}` in them.
pub fn scan_prose<'t>(cells: &[&'t str], references: &mut Vec<Reference<'t>>) {
    for cell in cells.iter().filter(|cell| cell.contains("${{")) {
        template(cell, references);
    }
}

/// A line of a data file or script, in which `${NAME}` is a variable too.
pub fn scan_line<'t>(line: &'t str, references: &mut Vec<Reference<'t>>) {
    let text = template(line, references);
    references.push(Reference::Text(text));
}

/// `cells` are the name to import and its arguments.
pub fn scan_import<'t>(
    kind: ImportKind,
    cells: &[&'t str],
    at_run_time: bool,
    references: &mut Vec<Reference<'t>>,
) {
    let Some((&name, arguments)) = cells.split_first() else {
        // As a template, or as a variable's value, the keyword gets its argument elsewhere.
        if at_run_time {
            references.push(Reference::Import {
                kind,
                name: WILDCARD.to_string().into(),
                at_run_time,
            });
        }
        return;
    };
    let name = name.strip_prefix("path=").or(name.strip_prefix("name=")).unwrap_or(name);
    if kind == ImportKind::Library && name.split('.').next() == Some("DataDriver") {
        let searches = arguments.iter().any(|cell| {
            cell.starts_with("file_regex=") || cell.to_ascii_lowercase().ends_with("=regex")
        });
        references.push(Reference::DataDriver { searches });
        for reader in arguments.iter().filter_map(|cell| cell.strip_prefix("reader_class=")) {
            let name = template(reader, references);
            references.push(Reference::Import { kind, name, at_run_time });
        }
    }
    let name = template(name, references);
    references.push(Reference::Import { kind, name, at_run_time });
    for &argument in arguments.iter().take_while(|cell| !matches!(**cell, "AS" | "WITH NAME")) {
        let text = template(argument, references);
        references.push(Reference::Text(text));
    }
}

/// Robot imports the modules that an expression uses by itself.
fn scan_expression<'t>(expression: &'t str, references: &mut Vec<Reference<'t>>) {
    let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$' | '{');
    let words = expression.split(|character| !is_part(character));
    let names = words.map(|word| word.trim_start_matches('{'));
    let modules = names.filter(|name| name.contains('.') && is_dotted(name));
    references.extend(modules.map(|name| Reference::Module(name.into())));
    if expression.contains(['"', '\'']) {
        for path in python::joined_paths(expression) {
            // Its wildcards are Python's, whatever another cell with the same template holds.
            references.push(Reference::Origin { template: path.clone(), variables: Vec::new() });
            references.push(Reference::Text(path.into()));
        }
    }
    if expression.contains("import") {
        let start = references.len();
        Scanner::new(&Loaders::default(), references).scan(&python::tokens(expression));
        let found = references.split_off(start);
        references.extend(found.into_iter().filter(|found| !matches!(found, Reference::Text(_))));
    }
}

fn is_dotted(name: &str) -> bool {
    name.split('.').all(|part| {
        part.starts_with(|first: char| !first.is_ascii_digit())
            && part.chars().all(|character| character.is_alphanumeric() || character == '_')
    })
}

/// Replaces the variables and escapes of a cell, and scans what is inside the variables.
fn template<'t>(cell: &'t str, references: &mut Vec<Reference<'t>>) -> Cow<'t, str> {
    template_at_depth(cell, 0, references)
}

fn template_at_depth<'t>(
    cell: &'t str,
    depth: usize,
    references: &mut Vec<Reference<'t>>,
) -> Cow<'t, str> {
    const MAX_DEPTH: usize = 8;
    if !cell.bytes().any(|byte| matches!(byte, b'{' | b'\\')) {
        return cell.into();
    }
    let mut text = String::with_capacity(cell.len());
    let mut rest = cell;
    let mut variables = Vec::new();
    while let Some(offset) = rest.find(['$', '@', '&', '%', '\\']) {
        text.push_str(&rest[..offset]);
        let start = &rest[offset..];
        let (marker, after) = start.split_at(1);
        rest = after;
        if marker == "\\" {
            let mut characters = after.chars();
            text.extend(characters.next().map(|escaped| match escaped {
                '\\' => '/',
                'n' | 'r' | 't' => ' ',
                _ => escaped,
            }));
            rest = characters.as_str();
        } else if after.starts_with('{') {
            let name;
            (name, rest) = enclosed(after, b'{', b'}');
            match name {
                "CURDIR" => text.push(CURDIR),
                "/" => text.push('/'),
                ":" => text.push(':'),
                _ if name.eq_ignore_ascii_case("EXECDIR") => text.push(EXECDIR),
                _ if name.eq_ignore_ascii_case("SPACE") => text.push(' '),
                _ if name.eq_ignore_ascii_case("EMPTY") => {}
                _ => {
                    text.push(WILDCARD);
                    variables.push(&start[..start.len() - rest.len()]);
                }
            }
            while rest.starts_with('[') {
                rest = enclosed(rest, b'[', b']').1;
            }
            // Inline Python and the default of an environment variable can name files too.
            let is_python = name.starts_with('{');
            if is_python {
                scan_expression(name, references);
            }
            if (is_python || name.contains('=')) && depth < MAX_DEPTH {
                let inner = template_at_depth(name, depth + 1, references);
                references.push(Reference::Text(inner));
            }
        } else {
            text.push_str(marker);
        }
    }
    text.push_str(rest);
    if !variables.is_empty() {
        references.push(Reference::Origin { template: text.clone(), variables });
    }
    text.into()
}
