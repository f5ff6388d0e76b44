//! Bytes to lines to groups, and the values of typed extensions.

mod display;
mod document;
mod escape;
pub(crate) mod extension;
mod group;
pub(crate) mod keys;
mod label;
mod line;

pub use crate::ffi::Key;
pub(crate) use display::is_invisible;
pub use display::printable;
pub(crate) use document::Document;
pub(crate) use escape::{
    Normalization, escape_at, expand_query_patterns, is_decoded_in_query, is_unreserved,
};
pub use group::Group;
pub(crate) use group::{Grammar, RuleCounts, is_global, is_name_byte, leading_name};
pub use label::Label;
pub use line::Line;
use line::Lines;
pub(crate) use line::{LONG_LINE_BYTES, MAX_LINE_BYTES};
