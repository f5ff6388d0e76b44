//! Errors in a client's configuration or store. A failed fetch is evidence, not an error.

use std::path::PathBuf;

use crate::{AgentError, QueryError, UrlError};

/// An invalid setting, or a store that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The agent names no crawler.
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// A URL has no `http` or `https` origin.
    #[error(transparent)]
    Url(#[from] UrlError),
    /// A setting has an invalid value.
    #[error("invalid `{name}` setting: {problem}")]
    Setting {
        /// Its name, as in [`Settings`](super::Settings).
        name: &'static str,
        /// The cause.
        problem: String,
    },
    /// The cache file is damaged, newer, another program's or inaccessible. It is unchanged.
    #[error("cannot use the cache file {path:?}: {problem}")]
    CacheFile {
        /// The file.
        path: PathBuf,
        /// The cause.
        problem: String,
    },
    /// The Redis or Valkey server rejects this client, has a newer format, or is unreachable.
    #[error("cannot use the cache at {url}: {problem}")]
    CacheServer {
        /// Its URL, without the user and the password.
        url: String,
        /// The cause.
        problem: String,
    },
}

impl From<QueryError> for Error {
    fn from(error: QueryError) -> Self {
        match error {
            QueryError::Agent(error) => Self::Agent(error),
            QueryError::ExactEngine(_) => Self::setting("engine", error),
        }
    }
}

impl Error {
    pub(in crate::client) fn setting(name: &'static str, problem: impl ToString) -> Self {
        Self::Setting { name, problem: problem.to_string() }
    }
}
