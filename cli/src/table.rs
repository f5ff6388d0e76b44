//! Writes rows as CSV, JSON Lines or aligned text. Cells are escaped, so that no control character
//! reaches a terminal and no cell becomes a spreadsheet formula.

use core::fmt::NumBuffer;
use std::borrow::Cow;
use std::io::{self, Write};

use maycrawl::{Rule, printable};
use unicode_width::UnicodeWidthStr;

use crate::messages::{self, BOLD, resolve_style};

/// A wider cell shifts the rest of its own row instead of widening the column.
const MAX_COLUMN_WIDTH: usize = 48;
const COLUMN_GAP: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Csv,
    Jsonl,
}

#[derive(clap::Args)]
pub struct FormatChoice {
    /// The output format
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Empty,
    /// A static string that needs no escaping.
    Word(&'static str),
    Text(&'a [u8]),
    /// A static prefix followed by untrusted text.
    Prefixed(&'static str, &'a [u8]),
    Number(u64),
    Seconds(std::time::Duration),
    Flag(bool),
}

impl<'a> From<&'a str> for Cell<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.as_bytes())
    }
}

impl<'a> From<Rule<'a>> for Cell<'a> {
    #[inline]
    fn from(rule: Rule<'a>) -> Self {
        Self::Prefixed(rule.prefix(), rule.raw)
    }
}

impl From<u32> for Cell<'_> {
    #[inline]
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    #[inline]
    fn from(cell: Option<T>) -> Self {
        cell.map_or(Self::Empty, Into::into)
    }
}

/// Serializes rows with a fixed set of columns.
pub struct Columns {
    format: Format,
    names: Vec<&'static str>,
    /// The bytes before each cell; in JSON they include its key.
    separators: Vec<Vec<u8>>,
}

impl Columns {
    pub fn new(format: Format, names: &[&'static str]) -> Self {
        let mut separators = Vec::new();
        for (column, name) in names.iter().enumerate() {
            separators.push(match (format, column) {
                (Format::Jsonl, 0) => format!("{{\"{name}\":").into_bytes(),
                (Format::Jsonl, _) => format!(",\"{name}\":").into_bytes(),
                (_, 0) => Vec::new(),
                (Format::Csv, _) => b",".to_vec(),
                (Format::Text, _) => b"\t".to_vec(),
            });
        }
        Self { format, names: names.to_vec(), separators }
    }

    pub fn format_header(&self) -> String {
        if self.format == Format::Csv { self.names.join(",") + "\n" } else { String::new() }
    }

    #[inline(always)]
    pub fn write_row(&self, out: &mut Vec<u8>, cells: &[Cell<'_>]) {
        self.write_cells(out, 0, cells);
        self.end_row(out);
    }

    /// Writes part of a row, starting at `first_column`.
    #[inline(always)]
    pub fn write_cells(&self, out: &mut Vec<u8>, first_column: usize, cells: &[Cell<'_>]) {
        for (separator, cell) in self.separators[first_column..].iter().zip(cells) {
            // Pushing one byte is faster than copying a slice of one.
            match separator[..] {
                [byte] => out.push(byte),
                _ => out.extend_from_slice(separator),
            }
            self.write_cell(out, *cell);
        }
    }

    #[inline(always)]
    pub fn end_row(&self, out: &mut Vec<u8>) {
        if self.format == Format::Jsonl {
            out.push(b'}');
        }
        out.push(b'\n');
    }

    #[inline(always)]
    pub fn write_cell(&self, out: &mut Vec<u8>, cell: Cell<'_>) {
        match cell {
            Cell::Empty if self.format == Format::Jsonl => out.extend_from_slice(b"null"),
            Cell::Empty => {}
            Cell::Number(number) => {
                out.extend_from_slice(number.format_into(&mut NumBuffer::new()).as_bytes());
            }
            Cell::Seconds(time) => out.extend_from_slice(time.as_secs_f64().to_string().as_bytes()),
            Cell::Flag(flag) => out.extend_from_slice(if flag { b"true" } else { b"false" }),
            Cell::Word(word) => self.write_text(out, word, b""),
            Cell::Text(text) => self.write_text(out, "", text),
            Cell::Prefixed(prefix, text) => self.write_text(out, prefix, text),
        }
    }

    #[inline(always)]
    fn write_text(&self, out: &mut Vec<u8>, prefix: &str, text: &[u8]) {
        let might_be_formula =
            prefix.is_empty() && matches!(text, [b'=' | b'+' | b'-' | b'@' | b' ', ..]);
        if might_be_formula || !is_plain(text) {
            self.write_escaped(out, &[prefix.as_bytes(), text].concat());
            return;
        }
        let is_json = self.format == Format::Jsonl;
        if is_json {
            out.push(b'"');
        }
        // Even an empty copy costs a call.
        if !prefix.is_empty() {
            out.extend_from_slice(prefix.as_bytes());
        }
        if !text.is_empty() {
            out.extend_from_slice(text);
        }
        if is_json {
            out.push(b'"');
        }
    }

    #[inline(never)]
    fn write_escaped(&self, out: &mut Vec<u8>, text: &[u8]) {
        match self.format {
            Format::Text => out.extend_from_slice(printable(text).as_bytes()),
            Format::Csv => {
                let text = printable(text);
                let formula_escape =
                    if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
                let _ = write!(out, "\"{formula_escape}{}\"", text.replace('"', "\"\""));
            }
            Format::Jsonl => {
                out.extend_from_slice(to_json(&String::from_utf8_lossy(text)).as_bytes())
            }
        }
    }
}

/// Printable ASCII that no format has to quote or escape.
#[inline(always)]
pub fn is_plain(text: &[u8]) -> bool {
    let Some(last_chunk) = text.last_chunk::<16>() else { return !has_special_byte(text) };
    // The last chunk overlaps the others, so that no bytes are left to test one by one.
    let mut found = has_special_byte(last_chunk);
    let (chunks, _) = text.as_chunks::<16>();
    for chunk in chunks {
        found |= has_special_byte(chunk);
    }
    !found
}

/// Branchless, with no early return, so that the compiler vectorizes it.
#[inline(always)]
fn has_special_byte(bytes: &[u8]) -> bool {
    let mut found = false;
    for &byte in bytes {
        let is_printable = byte.wrapping_sub(b' ') <= b'~' - b' ';
        found |= !is_printable | (byte == b'"') | (byte == b',') | (byte == b';') | (byte == b'\\');
    }
    found
}

/// Serializes `value`, and also escapes non-ASCII control and invisible characters.
pub fn to_json(value: &impl serde::Serialize) -> String {
    let text = serde_json::to_string(value).unwrap_or_default();
    let is_safe = |text: &str| matches!(printable(text.as_bytes()), Cow::Borrowed(_));
    if is_safe(&text) {
        return text;
    }
    let mut escaped = String::new();
    for character in text.chars() {
        if is_safe(character.encode_utf8(&mut [0; 4])) {
            escaped.push(character);
        } else {
            escaped.push_str(&format!("\\u{:04x}", u32::from(character)));
        }
    }
    escaped
}

/// A table that is buffered in memory, so that its text format can be aligned.
pub struct Table {
    columns: Columns,
    rows: Vec<u8>,
}

impl Table {
    pub fn new(format: Format, names: &[&'static str]) -> Self {
        Self { columns: Columns::new(format, names), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: &[Cell<'_>]) {
        self.columns.write_row(&mut self.rows, cells);
    }

    pub fn print(self) -> io::Result<()> {
        let mut out = messages::stdout();
        if self.columns.format == Format::Text {
            self.write_aligned(&mut out)?;
        } else {
            out.write_all(self.columns.format_header().as_bytes())?;
            out.write_all(&self.rows)?;
        }
        out.flush()
    }

    fn write_aligned(&self, out: &mut impl Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let header = self.columns.names.join("\t").replace('_', " ");
        let rows = String::from_utf8_lossy(&self.rows);
        let header_style = resolve_style(BOLD);
        let widths = compute_column_widths(&header, &rows);
        writeln!(out, "{header_style}{}{header_style:#}", pad_row(&header, &widths))?;
        for row in rows.lines() {
            writeln!(out, "{}", pad_row(row, &widths))?;
        }
        Ok(())
    }
}

/// Display widths, where a CJK character counts as 2. An empty column has width 0.
fn compute_column_widths(header: &str, rows: &str) -> Vec<usize> {
    let mut widths = vec![0; header.split('\t').count()];
    for row in rows.lines() {
        for (width, cell) in widths.iter_mut().zip(row.split('\t')) {
            if !cell.is_empty() {
                *width = cell.width().clamp(1, MAX_COLUMN_WIDTH).max(*width);
            }
        }
    }
    for (width, name) in widths.iter_mut().zip(header.split('\t')) {
        if *width > 0 {
            *width = name.width().max(*width);
        }
    }
    widths
}

/// Replaces the tabs in `row` with padding, and omits empty columns.
fn pad_row(row: &str, widths: &[usize]) -> String {
    let mut line = String::new();
    for (cell, &width) in row.split('\t').zip(widths) {
        if width > 0 {
            let padding = width.saturating_sub(cell.width()) + COLUMN_GAP;
            line.push_str(cell);
            line.extend(std::iter::repeat_n(' ', padding));
        }
    }
    line.truncate(line.trim_end().len());
    line
}
