//! A page as text for a terminal, or as CSV for a spreadsheet.

use testsieve_history::{csv_rows, guarded};

use crate::page::{Block, Cell, Page, Table};

/// Left-aligned and indented.
pub fn columns(rows: &[Vec<String>]) -> Vec<String> {
    let mut widths: Vec<usize> = Vec::new();
    for row in rows {
        widths.resize(widths.len().max(row.len()), 0);
        row.iter()
            .zip(&mut widths)
            .for_each(|(cell, width)| *width = cell.chars().count().max(*width));
    }
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| {
            format!("  {}{}", printable(cell), " ".repeat(width - cell.chars().count()))
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

impl Cell {
    fn whole_text(&self) -> String {
        let parts =
            [self.text.clone()].into_iter().chain(self.details.iter().map(Self::whole_text));
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("; ")
    }
}

/// A test's name or message may hold a terminal's escape codes.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl Block {
    fn lines(&self) -> Vec<String> {
        let text = |cell: &Cell| printable(&cell.whole_text());
        match self {
            Self::Heading(heading) => vec![String::new(), printable(heading)],
            Self::Text(cells) => vec![format!("  {}", cells.iter().map(text).collect::<String>())],
            Self::Section { title, folded, blocks } => {
                let inner = blocks.iter().filter(|_| !folded).flat_map(Self::lines);
                let title = format!("  {}", text(title));
                [title].into_iter().chain(inner.map(|line| format!("  {line}"))).collect()
            }
            Self::Figures(figures) => {
                let rows = figures.iter().map(|(label, cell)| vec![label.to_string(), text(cell)]);
                columns(&rows.collect::<Vec<_>>())
            }
            Self::Table(table) if table.rows.is_empty() => Vec::from_iter(
                (!table.if_empty.is_empty()).then(|| format!("  {}", table.if_empty)),
            ),
            Self::Table(table) if !table.folded => {
                let rows = table.rows.iter().map(|row| row.iter().map(text).collect());
                let rows = Vec::from_iter([table.heads.clone()].into_iter().chain(rows));
                let caption = Some(&table.caption).filter(|it| !it.is_empty());
                let caption = caption.map(|it| format!("  {}", printable(it)));
                caption.into_iter().chain(columns(&rows)).collect()
            }
            Self::Table(_) | Self::Chart(_) | Self::Controls(_) => Vec::new(),
        }
    }

    /// Each with its caption, or else the title of its section.
    fn tables(&self) -> Vec<(&Table, String)> {
        match self {
            Self::Table(table) => vec![(table, table.caption.clone())],
            Self::Section { title, blocks, .. } => {
                let tables = blocks.iter().flat_map(Self::tables);
                tables.map(|(table, _)| (table, title.whole_text())).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Page {
    pub fn to_text(&self) -> String {
        let lines =
            [printable(&self.title)].into_iter().chain(self.blocks.iter().flat_map(Block::lines));
        lines.map(|line| line + "\n").collect()
    }

    /// Each table under a row with its name, or just the one that is named. Durations are seconds.
    pub fn to_csv(&self, only: Option<&str>) -> Result<Vec<u8>, String> {
        let all = || self.blocks.iter().flat_map(Block::tables);
        let tables =
            Vec::from_iter(all().filter(|(it, _)| only.is_none_or(|name| name == it.name)));
        if let (Some(name), []) = (only, &tables[..]) {
            let known = std::collections::BTreeSet::from_iter(all().map(|(table, _)| table.name));
            return Err(format!(
                "there is no table `{name}`; {}",
                testsieve_core::text::suggest(name, known.into_iter())
            ));
        }
        let safe = |text: &str| guarded(text).into_owned();
        let value = |cell: &Cell| {
            cell.number.map_or_else(|| safe(&cell.whole_text()), |number| number.to_string())
        };
        let write = |(table, caption): &(&Table, String)| {
            let title = (tables.len() > 1).then(|| [table.name, caption].map(safe).to_vec());
            let heads = table.heads.iter().map(|head| safe(head)).collect();
            let rows = table.rows.iter().map(|row| row.iter().map(value).collect());
            csv_rows(title.into_iter().chain([heads]).chain(rows))
        };
        Ok(tables.iter().map(write).collect::<Vec<_>>().join(&b'\n'))
    }
}
