//! Reader options.

/// How to read a list.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The table column to read, by name or by 1-based number. By default it is detected.
    pub column: Option<String>,
    /// Keep each row's cells, for [`Batch::cells`](crate::Batch::cells).
    pub keep_cells: bool,
    /// The input is an untrusted response. Workbooks are rejected, and the decompressed size is
    /// limited to [`maycrawl::sitemap::MAX_BYTES`].
    pub is_fetched: bool,
}
