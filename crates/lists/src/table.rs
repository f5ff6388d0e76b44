//! Reads one column of a CSV or TSV table.

use std::io::{self, Read};

use csv::ByteRecord;

use crate::batch::{Batch, Batches, ReadStatus, collect_batches};
use crate::error::Error;
use crate::url_text::{is_full_url, might_be_url, strip_opening_quote, trim};
use crate::warning::RowWarning;

/// A longer row is refused.
const MAX_ROW_BYTES: u64 = 4 << 20;
/// Appended to the input. If it ends up inside a cell, a quote was never closed.
const END_SENTINEL: &[u8] = b"\n\0end\n";

/// A table's delimiter, header and URL column.
#[derive(Clone, Debug)]
pub struct TableLayout {
    pub delimiter: u8,
    /// The index of the URL column.
    pub column: usize,
    /// Each column's heading, or its 1-based number if it has none.
    pub names: Vec<String>,
    pub has_header: bool,
    /// The number of title and header records that remain to be skipped.
    pub header_row_count: usize,
}

pub fn open_csv<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(input)
}

pub fn read_column<'a>(
    input: impl Read + Send + 'a,
    mut layout: TableLayout,
    keep_cells: bool,
) -> Batches<'a> {
    let mut reader = open_csv(input.chain(END_SENTINEL).take(MAX_ROW_BYTES), layout.delimiter);
    let mut record = ByteRecord::new();
    collect_batches(move |batch| {
        reader.get_mut().set_limit(MAX_ROW_BYTES);
        if !reader.read_byte_record(&mut record).map_err(io::Error::from)? {
            return Ok(ReadStatus::Done);
        }
        let text = record.as_slice();
        let is_unterminated = reader.get_ref().limit() == 0 || text.ends_with(END_SENTINEL);
        let line = || {
            let newline_count =
                memchr::memchr_iter(b'\n', text).count() + usize::from(!is_unterminated);
            reader.position().line() - newline_count as u64
        };
        if is_unterminated || layout.has_unclosed_quote(&record) {
            return Err(Error::UnclosedQuote { line: line() });
        }
        if text != END_SENTINEL.trim_ascii()
            && let Some(url) = layout.extract_url(&record, batch, line)
        {
            batch.push(url);
            if keep_cells {
                batch.cells.push(record.clone());
            }
        }
        Ok(ReadStatus::More)
    })
}

impl TableLayout {
    /// A non-empty record without a URL is counted in `batch`.
    #[inline]
    fn extract_url<'r>(
        &mut self,
        record: &'r ByteRecord,
        batch: &mut Batch,
        line: impl Fn() -> u64,
    ) -> Option<&'r [u8]> {
        let width = self.names.len();
        let cell = trim(record.get(self.column).unwrap_or_default());
        let is_title = self.header_row_count > 0;
        self.header_row_count -= usize::from(is_title);
        if is_title && !(record.len() == width && might_be_url(cell))
            || self.has_header && cell == self.names[self.column].as_bytes()
            || is_comment(record)
            || is_total(cell)
        {
            if record.iter().any(is_full_url) {
                batch.record_missing_url(line);
            } else {
                batch.skipped_count += 1;
            }
            return None;
        }
        if !cell.is_empty() {
            if (width..record.len()).any(|extra| !record[extra].is_empty()) {
                batch.add_warning(|| RowWarning::TooManyCells { line: line() });
            }
            return Some(cell);
        }

        // Without a header the columns of a short row are unknown, so take its only URL.
        let mut urls = record.iter().map(trim).filter(|cell| might_be_url(cell));
        match (urls.next(), urls.next()) {
            (Some(url), None) if !self.has_header && record.len() < width => return Some(url),
            (Some(url), _) if is_full_url(url) => {
                batch.add_warning(|| RowWarning::UrlInOtherColumn { line: line() })
            }
            _ => {}
        }
        if record.iter().any(|cell| !trim(cell).is_empty()) {
            batch.record_missing_url(line);
        }
        None
    }

    /// An unclosed quote merges the following rows into one cell, up to the next quote.
    #[inline]
    fn has_unclosed_quote(&self, record: &ByteRecord) -> bool {
        if memchr::memchr(b'\n', record.as_slice()).is_none() {
            return false;
        }
        let contains_rows = |cell: &[u8]| {
            cell.split(|&byte| byte == b'\n').skip(1).any(|line| self.looks_like_row(line))
        };
        let url_cell = record.get(self.column).unwrap_or_default();
        url_cell.trim_ascii().contains(&b'\n') || record.iter().any(contains_rows)
    }

    fn looks_like_row(&self, line: &[u8]) -> bool {
        let cell = line.split(|&byte| byte == self.delimiter).nth(self.column).unwrap_or_default();
        line.contains(&self.delimiter) && might_be_url(strip_opening_quote(trim(cell)))
    }
}

/// A `#` comment, or the fence of a Markdown code block.
fn is_comment(record: &ByteRecord) -> bool {
    record.len() == 1 && matches!(record[0], [b'#' | b'`', ..])
}

fn is_total(cell: &[u8]) -> bool {
    cell.eq_ignore_ascii_case(b"total") || cell.eq_ignore_ascii_case(b"grand total")
}
