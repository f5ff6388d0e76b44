//! The key of a cached site. Its encoding is part of the stored formats.

use std::sync::Arc;

use crate::{AsUrl, UrlError};

/// An origin, and the settings that it was fetched with.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CacheKey {
    pub(in crate::client) origin: Arc<str>,
    pub(in crate::client) scope: Arc<str>,
}

impl CacheKey {
    /// Creates a key for a cache that is used without a checker. `scope` is any namespace.
    /// [`Fetcher::cache_key`](crate::client::Fetcher::cache_key) returns a checker's key.
    pub fn new(url: impl AsUrl, scope: &str) -> Result<Self, UrlError> {
        Ok(Self { origin: crate::origin(&url)?.into(), scope: scope.into() })
    }

    /// An origin contains no space, so the first space is the separator.
    pub(super) fn encode(&self) -> String {
        format!("{} {}", self.origin, self.scope)
    }

    pub(super) fn decode(text: &str) -> Option<Self> {
        let (origin, scope) = text.split_once(' ')?;
        Some(Self { origin: origin.into(), scope: scope.into() })
    }
}

/// Why an origin may have a private address. It is part of the key, so that a response fetched
/// under an exemption never reaches a checker without it.
#[derive(Clone, Copy)]
pub enum SsrfExemption {
    None,
    /// The origin is in `private_origins`.
    Origin,
    /// `allow_private` is set.
    All,
}

pub fn format_scope(limits: &str, exemption: SsrfExemption, user_agent: &str) -> String {
    let private = match exemption {
        SsrfExemption::None => "",
        SsrfExemption::Origin => "named",
        SsrfExemption::All => "*",
    };
    format!("{limits} private={private} agent={}", strip_versions(user_agent))
}

/// A site may vary its response by crawler, but rarely by the crawler's version.
fn strip_versions(user_agent: &str) -> String {
    const SEPARATORS: [char; 5] = ['/', ' ', ';', '(', ')'];
    let is_version =
        |text: &str| text.trim_start_matches(['v', 'V']).starts_with(|c: char| c.is_ascii_digit());
    let mut stripped = String::new();
    let mut follows_slash = false;
    for segment in user_agent.split_inclusive(SEPARATORS) {
        let token = segment.trim_end_matches(SEPARATORS);
        let is_removed =
            is_version(token) && (follows_slash || token.contains('.') && !stripped.is_empty());
        stripped += if is_removed { &segment[token.len()..] } else { segment };
        follows_slash = segment.ends_with('/');
    }
    stripped
}
