//! Many URLs in one buffer.

use std::ops::Range;

use crate::error::Error;
use crate::warning::RowWarning;

pub const BATCH_BYTES: usize = 128 * 1024;
const MAX_WARNINGS_PER_BATCH: usize = 10;

/// An iterator of batches, which may be empty. An error is the last item, and follows all the URLs
/// that could be read.
pub type Batches<'a> = Box<dyn Iterator<Item = Result<Batch, Error>> + Send + 'a>;

/// URLs as written in the input, trimmed. They may be invalid, and need not be UTF-8.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Batch {
    pub(crate) text: Vec<u8>,
    /// Each URL's range in `text`.
    pub(crate) spans: Vec<Range<usize>>,
    /// Each URL's table row, with `Options::keep_cells`.
    pub(crate) cells: Vec<csv::ByteRecord>,
    /// Warnings about rows that may have been misread; at most 10.
    pub warnings: Vec<RowWarning>,
    /// The number of skipped title, header, comment and total rows.
    pub skipped_count: usize,
    /// The number of other rows or entries that were skipped because they have no URL.
    pub missing_url_count: usize,
    /// The 1-based line number of the first such row.
    pub first_missing_url_line: Option<u64>,
}

impl Batch {
    /// The URLs, in the list's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> + Clone {
        self.spans.iter().map(|span| &self.text[span.clone()])
    }

    /// The size of the batch's buffer, which may include the text between its URLs.
    pub fn byte_count(&self) -> usize {
        self.text.len()
    }

    /// Appends `url` unchanged.
    pub fn push(&mut self, url: &[u8]) {
        self.spans.push(self.text.len()..self.text.len() + url.len());
        self.text.extend_from_slice(url);
    }

    /// The row of the URL at `index`. Empty unless the list is a table read with `keep_cells`.
    pub fn cells(&self, index: usize) -> impl Iterator<Item = &[u8]> {
        self.cells.get(index).into_iter().flatten()
    }

    pub(crate) fn add_warning(&mut self, build_warning: impl FnOnce() -> RowWarning) {
        if self.warnings.len() < MAX_WARNINGS_PER_BATCH {
            self.warnings.push(build_warning());
        }
    }

    pub(crate) fn record_missing_url(&mut self, line: impl FnOnce() -> u64) {
        self.missing_url_count += 1;
        self.first_missing_url_line.get_or_insert_with(line);
    }
}

/// Whether a reader has come to the end of its list.
pub enum ReadStatus {
    More,
    Done,
}

/// Fills batches by calling `read_item`, which reads one row or element into the batch.
pub fn collect_batches<'a>(
    mut read_item: impl FnMut(&mut Batch) -> Result<ReadStatus, Error> + Send + 'a,
) -> Batches<'a> {
    let mut is_done = false;
    // An error is deferred until the preceding URLs have been returned.
    let mut pending_error = None;
    Box::new(std::iter::from_fn(move || {
        if is_done {
            return pending_error.take().map(Err);
        }
        let (mut batch, mut cell_bytes) = (Batch::default(), 0);
        while !is_done && batch.byte_count() + cell_bytes < BATCH_BYTES {
            let record_index = batch.cells.len();
            match read_item(&mut batch) {
                Ok(ReadStatus::More) => {}
                Ok(ReadStatus::Done) => is_done = true,
                Err(error) => (is_done, pending_error) = (true, Some(error)),
            }
            cell_bytes += batch.cells.get(record_index).map_or(0, |record| record.as_slice().len());
        }
        Some(Ok(batch))
    }))
}
