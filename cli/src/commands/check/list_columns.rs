//! `--keep-columns`: appends a list's own columns to each row.

use crate::list::Batch;
use crate::table::{Cell, Columns, Format, to_json};

pub struct ListColumns {
    format: Format,
    names: Vec<String>,
    /// Escapes the cells.
    writer: Columns,
}

impl ListColumns {
    pub fn new(format: Format, names: Vec<String>) -> Self {
        Self { format, names, writer: Columns::new(format, &[]) }
    }

    /// Appends the names to a CSV header. The `list.` prefix prevents clashes with built-in
    /// columns.
    pub fn extend_header(&self, header: String) -> String {
        if self.format != Format::Csv {
            return header;
        }
        let names: Vec<String> = self.names.iter().map(|name| format!("list.{name}")).collect();
        let mut header = header.into_bytes();
        self.append(&mut header, names.iter().map(String::as_bytes));
        String::from_utf8_lossy(&header).into_owned()
    }

    /// Appends the cells of the URL at `index` in `batch` to the last row in `out`.
    #[inline]
    pub fn extend_row(&self, out: &mut Vec<u8>, batch: &Batch, index: usize) {
        if !self.names.is_empty() {
            self.append(out, batch.cells(index));
        }
    }

    fn append<'a>(&self, out: &mut Vec<u8>, mut cells: impl Iterator<Item = &'a [u8]>) {
        let row_end = if self.format == Format::Jsonl { "}\n" } else { "\n" };
        // In text format several engines share one line, which only the last engine terminates.
        if !out.ends_with(row_end.as_bytes()) {
            return;
        }
        out.truncate(out.len() - row_end.len());
        for name in &self.names {
            match self.format {
                Format::Text => out.extend_from_slice(b"  "),
                Format::Csv => out.push(b','),
                Format::Jsonl => {
                    out.extend(format!(",{}:", to_json(&format!("list.{name}"))).bytes())
                }
            }
            self.writer.write_cell(out, cells.next().map_or(Cell::Empty, Cell::Text));
        }
        out.extend_from_slice(row_end.as_bytes());
    }
}
