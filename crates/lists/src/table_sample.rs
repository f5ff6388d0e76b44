//! Splits a list's prefix at one candidate delimiter, to detect the header and the URL column.

use crate::error::Error;
use crate::headings::{is_primary_url_heading, is_url_heading};
use crate::table::{TableLayout, open_csv};
use crate::url_text::{UrlConfidence, classify_url, is_full_url, might_be_url, trim};
use crate::warning::FormatWarning;

const MAX_SAMPLE_ROWS: usize = 300;
/// The number of rows searched for a header with a known column name.
const MAX_TITLE_ROWS: usize = 20;

/// Trimmed cells.
type Row = Vec<Vec<u8>>;

/// Whether `row` is unlikely to be a single URL that contains `delimiter`.
pub fn is_clearly_multi_column(row: &[impl AsRef<[u8]>], delimiter: u8) -> bool {
    let [first, rest @ ..] = row else { return false };
    let (first, mut rest) = (first.as_ref(), rest.iter().map(AsRef::as_ref));
    // A URL's query string can itself contain a list of URLs.
    let is_separate_cell =
        |cell: &[u8]| cell.contains(&b' ') || is_full_url(cell) && !first.contains(&b'?');
    row.len() > 1
        && (delimiter == b'\t'
            || !might_be_url(first)
            || rest.clone().all(<[u8]>::is_empty)
            || rest.any(is_separate_cell))
}

pub struct TableSample {
    delimiter: u8,
    rows: Vec<Row>,
    /// The highest confidence of any cell. A URL row is one that has such a cell.
    best_confidence: UrlConfidence,
    /// The index of the header row.
    header: Option<usize>,
    /// The first line has a quote next to the delimiter.
    has_quoted_cells: bool,
}

impl TableSample {
    /// `None` if `sample` has no URL, or `delimiter` splits it into fewer than two columns.
    pub fn new(sample: &[u8], delimiter: u8) -> Option<Self> {
        memchr::memchr(delimiter, sample)?;
        let records = open_csv(sample, delimiter).into_byte_records().map_while(Result::ok);
        let trim_cells =
            |record: csv::ByteRecord| record.iter().map(|cell| trim(cell).to_vec()).collect();
        let rows: Vec<Row> = records.take(MAX_SAMPLE_ROWS).map(trim_cells).collect();
        let best_confidence = rows.iter().flatten().map(|cell| classify_url(cell)).max()?;
        let first_line = sample.split(|&byte| byte == b'\n').next()?;
        let is_quote_edge = |pair: &[u8]| pair == [b'"', delimiter] || pair == [delimiter, b'"'];
        let has_quoted_cells = first_line.windows(2).any(is_quote_edge);
        let mut candidate =
            Self { delimiter, rows, best_confidence, header: None, has_quoted_cells };
        if best_confidence == UrlConfidence::None {
            return None;
        }
        candidate.header = candidate.find_header();
        if candidate.has_title_for_header(sample) {
            candidate.header = None;
        }
        (candidate.count_columns() > 1).then_some(candidate)
    }

    fn has_url(&self, row: &Row) -> bool {
        row.iter().any(|cell| classify_url(cell) == self.best_confidence)
    }

    /// Prefers the row with the most non-empty cells that precedes a URL and has a URL heading.
    /// Otherwise takes such a text row above the first URL, if it is as wide as that URL's row. A
    /// title above the header may contain a URL.
    fn find_header(&self) -> Option<usize> {
        let last_url_row = self.rows.iter().rposition(|row| self.has_url(row))?;
        let first_url_row = self.rows.iter().position(|row| self.has_url(row))?;
        let count_filled =
            |index: usize| self.rows[index].iter().filter(|cell| !cell.is_empty()).count();
        let has_heading = |index: usize| self.rows[index].iter().any(|cell| is_url_heading(cell));
        let is_candidate = |&index: &usize| {
            let row = &self.rows[index];
            let is_text_row = index < first_url_row
                && count_filled(index) > 1
                && row.len() >= self.rows[first_url_row].len()
                && self.rows[first_url_row].len() > 1
                && !row.iter().any(|cell| might_be_url(cell));
            row.len() > 1
                && !row[0].starts_with(b"# ")
                && !self.has_url(row)
                && (is_text_row || has_heading(index))
        };
        let candidates =
            (0..last_url_row.min(first_url_row.max(MAX_TITLE_ROWS))).filter(is_candidate);
        // Reversed, because `max_by_key` returns the last maximum.
        candidates
            .rev()
            .max_by_key(|&index| (count_filled(index) > 1, has_heading(index), count_filled(index)))
    }

    /// Detects a title such as `Pages, January` above URLs of which only some contain a comma, and
    /// none has a space after it.
    fn has_title_for_header(&self, sample: &[u8]) -> bool {
        let records = open_csv(sample, self.delimiter).into_byte_records();
        let records = records.map_while(Result::ok).take(self.rows.len());
        let is_spaced =
            |record: &csv::ByteRecord| record.iter().skip(1).any(|cell| cell.starts_with(b" "));
        let last_spaced = records.enumerate().filter(|(_, record)| is_spaced(record)).last();
        self.header.is_some()
            && last_spaced.map(|(index, _)| index) == self.header
            && self.iter_url_rows().any(|row| row.len() == 1)
    }

    fn get_body_rows(&self) -> &[Row] {
        &self.rows[self.header.map_or(0, |header| header + 1)..]
    }

    fn iter_url_rows(&self) -> impl Iterator<Item = &Row> {
        self.get_body_rows().iter().filter(|row| self.has_url(row))
    }

    /// The header's width, or else the median width of the URL rows.
    fn count_columns(&self) -> usize {
        if let Some(header) = self.header {
            return self.rows[header].len();
        }
        let mut widths: Vec<usize> = self.iter_url_rows().map(Vec::len).collect();
        widths.sort_unstable();
        widths[widths.len() / 2]
    }

    /// False if ambiguous, so that a URL with a comma is not split.
    pub fn is_table(&self) -> bool {
        let clear_rows =
            self.iter_url_rows().filter(|row| is_clearly_multi_column(row, self.delimiter));
        self.header.is_some()
            || self.has_quoted_cells
            || clear_rows.count() * 2 >= self.iter_url_rows().count()
    }

    /// Higher is better. The real delimiter splits every row into the same number of cells.
    pub fn compute_score(&self) -> (bool, bool, usize, UrlConfidence) {
        let width = self.count_columns();
        let matching_row_count = self.iter_url_rows().filter(|row| row.len() == width).count();
        let percentage = matching_row_count * 100 / self.iter_url_rows().count();
        (self.header.is_some(), self.is_table(), percentage, self.best_confidence)
    }

    /// Each column's heading, or its 1-based number if it has none.
    fn get_column_names(&self) -> Vec<String> {
        let name = |column: usize| match self.header.map(|header| &self.rows[header][column]) {
            Some(heading) if !heading.is_empty() => String::from_utf8_lossy(heading).into_owned(),
            _ => (column + 1).to_string(),
        };
        (0..self.count_columns()).map(name).collect()
    }

    /// `requested` is a column's name or 1-based number. If it is `None`, the column is detected.
    pub fn to_layout(
        &self,
        requested: Option<&str>,
    ) -> Result<(TableLayout, Option<FormatWarning>), Error> {
        let names = self.get_column_names();
        let (column, warning) = match requested {
            Some(requested) => (find_column(&names, requested)?, None),
            None => self.guess_column(&names)?,
        };
        let leading_rows = self.rows.iter().take_while(|row| !self.has_url(row));
        let header_row_count = match self.header {
            Some(header) => header + 1,
            None => leading_rows.take_while(|row| row.len() != names.len()).count(),
        };
        let (delimiter, has_header) = (self.delimiter, self.header.is_some());
        Ok((TableLayout { delimiter, column, names, has_header, header_row_count }, warning))
    }

    /// Whether most cells are URLs. Paths and hosts suffice if the sample has no absolute URL.
    fn is_url_column(&self, column: usize, names: &[String]) -> bool {
        let is_full = |row: &&Row| self.header.is_some() || row.len() >= names.len();
        let full_rows = self.get_body_rows().iter().filter(is_full);
        let cells = full_rows.filter_map(|row| row.get(column)).filter(|cell| !cell.is_empty());
        let confidences: Vec<UrlConfidence> = cells.map(|cell| classify_url(cell)).collect();
        let url_count =
            confidences.iter().filter(|&&confidence| confidence != UrlConfidence::None).count();
        let is_mostly_urls =
            confidences.contains(&self.best_confidence) && url_count * 2 >= confidences.len();
        url_count > 0 && (is_mostly_urls || is_url_heading(names[column].as_bytes()))
    }

    fn guess_column(&self, names: &[String]) -> Result<(usize, Option<FormatWarning>), Error> {
        let url_columns: Vec<usize> =
            (0..names.len()).filter(|&column| self.is_url_column(column, names)).collect();
        let columns: Vec<String> =
            url_columns.iter().map(|&column| names[column].clone()).collect();
        let primary_column =
            url_columns.iter().find(|&&column| is_primary_url_heading(&names[column]));
        match (&url_columns[..], primary_column) {
            ([], _) => Err(Error::NoUrlColumn { columns: names.to_vec() }),
            (&[only], _) => {
                let selected = names[only].clone();
                let is_confident = self.best_confidence == UrlConfidence::Certain
                    || is_url_heading(selected.as_bytes());
                Ok((only, (!is_confident).then_some(FormatWarning::GuessedColumn { selected })))
            }
            (_, Some(&column)) => {
                let selected = names[column].clone();
                Ok((column, Some(FormatWarning::SeveralUrlColumns { columns, selected })))
            }
            (_, None) => Err(Error::SeveralUrlColumns { columns }),
        }
    }
}

fn find_column(names: &[String], requested: &str) -> Result<usize, Error> {
    let by_name =
        names.iter().position(|name| name.to_lowercase() == requested.trim().to_lowercase());
    let by_number = requested.parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    by_name.or(by_number.filter(|&column| column < names.len())).ok_or_else(|| {
        Error::NoSuchColumn { requested: requested.to_owned(), columns: names.to_vec() }
    })
}
