//! Classifies a failed request as a failure of the site or as a local fault.

use std::error::Error as StdError;
use std::io;

use crate::policy::Failure;

/// Implements `Error` so that it can be returned through reqwest's resolver.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct FetchError {
    pub failure: Failure,
    pub message: String,
}

impl FetchError {
    pub fn new(failure: Failure, message: impl Into<String>) -> Self {
        Self { failure, message: message.into() }
    }

    /// A fault of this machine or its proxy, which says nothing about the site.
    pub fn local(message: impl Into<String>) -> Self {
        Self::new(Failure::Local, message)
    }
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        let root_cause = source_chain(&error).last().unwrap_or(&error);
        if let Some(proxy) = error.proxy_url() {
            return Self::local(format!("cannot connect through the proxy {proxy}: {root_cause}"));
        }
        if let Some(fetch_error) =
            source_chain(&error).find_map(|source| source.downcast_ref::<Self>())
        {
            return fetch_error.clone();
        }
        let mut io_errors =
            source_chain(&error).filter_map(|source| source.downcast_ref::<io::Error>());
        let (failure, context) = if io_errors.any(is_resource_exhaustion) {
            (Failure::Local, "local resources are exhausted")
        } else if !error.is_connect() {
            (Failure::Read, "cannot read the response")
        } else if source_chain(&error).any(|source| source.is::<rustls::Error>()) {
            (Failure::Tls, "TLS failed")
        } else {
            (Failure::Connect, "cannot connect")
        };
        Self::new(failure, format!("{context}: {root_cause}"))
    }
}

/// Whether this machine has run out of file descriptors, buffers or memory, or has no network.
pub fn is_resource_exhaustion(error: &io::Error) -> bool {
    #[cfg(unix)]
    if matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOBUFS)) {
        return true;
    }
    matches!(error.kind(), io::ErrorKind::OutOfMemory | io::ErrorKind::NetworkDown)
}

fn source_chain<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    // `io::Error::source` skips the error that it wraps.
    std::iter::successors(Some(error), |&error| {
        match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
            Some(inner) => Some(inner as &dyn StdError),
            None => error.source(),
        }
    })
}
