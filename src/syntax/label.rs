//! Classifies lines.

use crate::syntax::extension::Kind;
use crate::syntax::keys::find_unsupported_key;
use crate::syntax::{Key, Line};
use crate::vocabulary::vocabulary;

vocabulary! {
    /// What kind of line a line is. Only `rfc9309` lines affect a verdict.
    #[non_exhaustive]
    pub enum Label as "label" {
        /// User-agent, allow or disallow, with the variants that Google accepts.
        Rfc9309 = "rfc9309",
        /// A typed extension.
        OtherRecord = "other-record",
        /// A key that files have and no known crawler reads, such as `Noindex`.
        NotRfc9309 = "not-rfc9309",
        /// Any other key and value.
        Unknown = "unknown",
        /// No key and value can be read.
        Invalid = "invalid",
        /// Nothing but a comment.
        Comment = "comment",
        /// Nothing at all.
        Blank = "blank",
    }
}

impl Label {
    /// The label of a line.
    pub fn of(line: &Line<'_>) -> Self {
        match line.key() {
            Key::UserAgent | Key::Allow | Key::Disallow => Self::Rfc9309,
            Key::None if !line.is_blank_or_comment() => Self::Invalid,
            Key::None if line.has_comment() => Self::Comment,
            Key::None => Self::Blank,
            _ if Kind::of(line).is_some() => Self::OtherRecord,
            _ if find_unsupported_key(line).is_some() => Self::NotRfc9309,
            _ => Self::Unknown,
        }
    }
}
