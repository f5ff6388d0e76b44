//! The URL of a Redis or Valkey server. Its password must never appear in a message.

use std::fmt;
use std::path::Path;

use percent_encoding::percent_decode_str;
use url::{Position, Url};

const DEFAULT_PORT: u16 = 6379;

/// `redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]`, or `rediss://` for TLS. It is displayed
/// without the user and the password.
#[derive(Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct CacheUrl(String);

/// A parsed [`CacheUrl`].
#[derive(Clone)]
#[cfg_attr(not(feature = "redis"), allow(dead_code))]
pub struct ServerAddress {
    pub redacted_url: String,
    pub host: String,
    pub port: u16,
    pub use_tls: bool,
    pub username: Option<String>,
    pub password: Option<String>,
    pub database: u32,
}

impl<T: Into<String>> From<T> for CacheUrl {
    fn from(url: T) -> Self {
        Self(url.into())
    }
}

impl CacheUrl {
    /// Returns `Some` if `path` is really a URL.
    pub(in crate::client) fn from_path(path: &Path) -> Option<Self> {
        let text = path.to_str()?.trim();
        let (scheme, _) = text.split_once(":/")?;
        // A single letter is a Windows drive.
        let is_scheme = scheme.len() > 1 && !scheme.contains(['/', '\\', '.']);
        is_scheme.then(|| text.into())
    }

    /// The error message contains no part of the URL.
    pub(super) fn parse(&self) -> Result<ServerAddress, &'static str> {
        const MALFORMED: &str = "must be redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], \
                                 with any `/`, `?`, `#` or `%` in the password percent-encoded";
        let url = Url::parse(&self.0).map_err(|_| MALFORMED)?;
        let use_tls = match url.scheme() {
            "redis" | "valkey" => false,
            "rediss" | "valkeys" => true,
            _ => return Err("must start with redis://, or with rediss:// for TLS"),
        };
        // Other text after the host may be part of an unescaped password, as the host then is.
        if url.query().is_some() || url.fragment().is_some() {
            return Err(MALFORMED);
        }
        let decode = |text: &str| match percent_decode_str(text).decode_utf8() {
            Ok(text) => Ok((!text.is_empty()).then(|| text.into_owned())),
            Err(_) => Err(MALFORMED),
        };
        Ok(ServerAddress {
            redacted_url: format!("{}://{}", url.scheme(), &url[Position::BeforeHost..]),
            host: url.host_str().ok_or(MALFORMED)?.trim_matches(['[', ']']).to_owned(),
            port: url.port().unwrap_or(DEFAULT_PORT),
            use_tls,
            username: decode(url.username())?,
            password: decode(url.password().unwrap_or_default())?,
            database: match url.path().trim_matches('/') {
                "" => 0,
                number => number.parse().map_err(|_| MALFORMED)?,
            },
        })
    }
}

impl fmt::Display for CacheUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parse() {
            Ok(server) => f.write_str(&server.redacted_url),
            Err(_) => f.write_str("(a malformed URL)"),
        }
    }
}

impl fmt::Debug for CacheUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
