//! URL preparation, patterns, and the rule index.

mod exact_path;
mod fast_path;
mod gram_table;
mod hash;
mod index;
mod lanes;
mod pair_filter;
pub(crate) mod pattern;
mod piece_trie;
mod rule;
mod rule_table;
mod target;
mod trie;
mod url_input;

pub(crate) use exact_path::exact_path;
pub(crate) use pair_filter::PathInText;
pub use rule::{Rule, RuleKind};
pub(crate) use rule_table::{Effect, Rank, RuleTable, RuleTableBuilder};
pub(crate) use target::Path;
pub use target::origin;
pub use url_input::{AsUrl, MAX_URL_BYTES, UrlError};
