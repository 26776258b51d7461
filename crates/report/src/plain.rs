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

impl Page {
    pub fn to_text(&self) -> String {
        let mut lines = vec![printable(&self.title)];
        for block in &self.blocks {
            let text = |cell: &Cell| printable(&cell.whole_text());
            match block {
                Block::Heading(heading) => lines.extend([String::new(), printable(heading)]),
                Block::Text(cells) => {
                    lines.push(format!("  {}", cells.iter().map(text).collect::<String>()))
                }
                Block::Figures(figures) => {
                    let rows =
                        figures.iter().map(|(label, cell)| vec![label.to_string(), text(cell)]);
                    lines.extend(columns(&rows.collect::<Vec<_>>()));
                }
                Block::Table(table) if table.rows.is_empty() => lines
                    .extend((!table.if_empty.is_empty()).then(|| format!("  {}", table.if_empty))),
                Block::Table(table) if table.folded => {}
                Block::Table(table) => {
                    let heads = table.heads.clone();
                    let rows = table.rows.iter().map(|row| row.iter().map(text).collect());
                    lines.extend(
                        (!table.caption.is_empty())
                            .then(|| format!("  {}", printable(&table.caption))),
                    );
                    lines.extend(columns(&[heads].into_iter().chain(rows).collect::<Vec<_>>()));
                }
                Block::Chart(_) | Block::Controls(_) => {}
            }
        }
        lines.join("\n") + "\n"
    }

    fn tables(&self) -> impl Iterator<Item = &Table> {
        self.blocks
            .iter()
            .filter_map(|block| if let Block::Table(table) = block { Some(table) } else { None })
    }

    /// Each table under a row with its name, or just the one that is named. Durations are seconds.
    pub fn to_csv(&self, only: Option<&str>) -> Result<Vec<u8>, String> {
        let tables: Vec<&Table> =
            self.tables().filter(|table| only.is_none_or(|name| name == table.name)).collect();
        if let (Some(name), []) = (only, &tables[..]) {
            let mut known: Vec<&str> = self.tables().map(|table| table.name).collect();
            known.dedup();
            return Err(format!(
                "there is no table `{name}`; {}",
                testsieve_core::text::suggest(name, known.into_iter())
            ));
        }
        let safe = |text: &str| guarded(text).into_owned();
        let value = |cell: &Cell| {
            cell.number.map_or_else(|| safe(&cell.whole_text()), |number| number.to_string())
        };
        let write = |table: &&Table| {
            let title = (tables.len() > 1).then(|| [table.name, &table.caption].map(safe).to_vec());
            let heads = table.heads.iter().map(|head| safe(head)).collect();
            let rows = table.rows.iter().map(|row| row.iter().map(value).collect());
            csv_rows(title.into_iter().chain([heads]).chain(rows))
        };
        Ok(tables.iter().map(write).collect::<Vec<_>>().join(&b'\n'))
    }
}
