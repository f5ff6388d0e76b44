//! Warnings about a list that was still read.

/// A heuristic choice that affects the whole list. Requesting a column overrides it.
///
/// A column without a heading is named by its 1-based number.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatWarning {
    /// A workbook's sheet has URLs, but no URL column.
    #[error("skipped sheet {sheet:?}: {reason}")]
    SheetSkipped {
        /// The sheet's name.
        sheet: String,
        /// The error from reading it.
        reason: String,
    },
    /// No cell has an absolute URL, so a column of hosts or paths is read.
    #[error("no cell has an absolute URL; reading column {selected:?}")]
    GuessedColumn {
        /// The column that is read.
        selected: String,
    },
    /// Several columns contain URLs, and the one with a primary heading, such as `Address`, is
    /// read.
    #[error("columns {} contain URLs; reading {selected:?}", quote_names(.columns))]
    SeveralUrlColumns {
        /// The columns that contain URLs.
        columns: Vec<String>,
        /// The column that is read.
        selected: String,
    },
}

/// A row that may have been misread.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RowWarning {
    /// The list is read as one URL per line, but might be a table.
    #[error("the first lines contain `{delimiter}`, but each is read as one URL")]
    MightBeTable {
        /// The delimiter that its first two URLs contain.
        delimiter: char,
    },
    /// A location has a bare `&` or an HTML entity, which a strict XML parser rejects.
    #[error(
        "line {line} has a bare `&` or an undefined XML entity, \
         and search engines may stop reading there; write `&` as `&amp;`"
    )]
    InvalidXmlEntity {
        /// The 1-based line number.
        line: u64,
    },
    /// A line of a plain list contains whitespace, and is read as one URL.
    #[error("{url:.80} contains whitespace and is read as one URL; start a comment with ` # `")]
    SpaceInUrl {
        /// The line as it was read.
        url: String,
    },
    /// A row is skipped because its URL is not in the selected column.
    #[error("line {line} has a URL, but not in the selected column; such rows are skipped")]
    UrlInOtherColumn {
        /// The 1-based line on which the row starts.
        line: u64,
    },
    /// A row has more cells than the table, as when a URL with a comma is not quoted.
    #[error("line {line} has more cells than the table, so its URL may be truncated; quote it")]
    TooManyCells {
        /// The 1-based line on which the row starts.
        line: u64,
    },
}

/// Formats `names` as `"Source", "Target"`.
pub fn quote_names(names: &[String]) -> String {
    let names: Vec<String> = names.iter().map(|name| format!("{name:?}")).collect();
    names.join(", ")
}
