//! Splits Robot data into statements of cells, as Robot's own tokenizer does.

use testsieve_core::names::is_space;

/// Calls `visit` with the cells of each statement, without comments and continuation markers.
/// An indented statement starts with an empty cell.
pub fn for_each_statement<'t>(text: &'t str, mut visit: impl FnMut(&[&'t str])) {
    let mut statement = Vec::new();
    let mut cells = Vec::new();
    for line in lines(text.strip_prefix('\u{feff}').unwrap_or(text)) {
        cells.clear();
        split_line(line.trim_end_matches(is_space), &mut cells);
        let unpadded = |cell: &'t str| cell.trim_start_matches(is_space);
        if let Some(comment) = cells.iter().position(|cell| unpadded(cell).starts_with('#')) {
            cells.truncate(comment);
        }
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let Some(first) = cells.iter().position(|cell| !cell.is_empty()) else { continue };
        if unpadded(cells[first]) == "..." {
            let rest = &cells[first + 1..];
            statement.extend(if rest.is_empty() { &[""] } else { rest });
        } else {
            if !statement.is_empty() {
                visit(&statement);
            }
            std::mem::swap(&mut statement, &mut cells);
        }
    }
    if !statement.is_empty() {
        visit(&statement);
    }
}

/// Python's `splitlines`, but CRLF gives an extra empty line, which means nothing to Robot.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| {
        matches!(character, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}')
    })
}

fn split_line<'t>(line: &'t str, cells: &mut Vec<&'t str>) {
    match line.strip_prefix('|') {
        Some(rest) if rest.is_empty() || rest.starts_with(is_space) => split_at_pipes(rest, cells),
        _ => split_at_spaces(line, cells),
    }
}

fn split_at_spaces<'t>(line: &'t str, cells: &mut Vec<&'t str>) {
    let bytes = line.as_bytes();
    let mut start = 0;
    let mut offset = 0;
    while offset < bytes.len() {
        // Printable ASCII and the tails of multi-byte characters cannot start a separator, nor can
        // a single space.
        if matches!(bytes[offset..], [b'!'..=0xbf, ..] | [b' ', b'!'..=b'~', ..]) {
            offset += 1;
            continue;
        }
        let rest = &line[offset..];
        let spaces = &rest[..rest.len() - rest.trim_start_matches(is_space).len()];
        if spaces == "\t" || spaces.chars().nth(1).is_some() {
            cells.push(&line[start..offset]);
            start = offset + spaces.len();
        }
        offset += spaces.len().max(1);
    }
    cells.push(&line[start..]);
}

fn split_at_pipes<'t>(mut rest: &'t str, cells: &mut Vec<&'t str>) {
    loop {
        rest = rest.trim_start_matches(is_space);
        let separator = rest.match_indices('|').map(|(offset, _)| offset).find(|&offset| {
            rest[..offset].chars().next_back().is_none_or(is_space)
                && rest[offset + 1..].chars().next().is_none_or(is_space)
        });
        let Some(separator) = separator else { return cells.push(rest) };
        cells.push(rest[..separator].trim_end_matches(is_space));
        rest = &rest[separator + 1..];
    }
}
