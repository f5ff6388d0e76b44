//! Accepted URL types, and URL errors.

use std::borrow::Cow;

use url::Url;

/// A longer URL is undecided.
pub const MAX_URL_BYTES: usize = 64 * 1024;

/// A URL as text, as bytes or as a parsed [`Url`].
pub trait AsUrl {
    /// The URL's text.
    fn url_bytes(&self) -> &[u8];
}

macro_rules! as_url {
    ($($kind:ty => |$url:ident| $bytes:expr,)+) => {$(
        impl AsUrl for $kind {
            #[inline]
            fn url_bytes(&self) -> &[u8] {
                let $url = self;
                $bytes
            }
        }
    )+};
}

as_url! {
    str => |url| url.as_bytes(),
    String => |url| url.as_bytes(),
    Cow<'_, str> => |url| url.as_bytes(),
    Box<str> => |url| url.as_bytes(),
    [u8] => |url| url,
    Vec<u8> => |url| url,
    Url => |url| url.as_str().as_bytes(),
}

impl<T: AsUrl + ?Sized> AsUrl for &T {
    #[inline]
    fn url_bytes(&self) -> &[u8] {
        (**self).url_bytes()
    }
}

/// Why a URL cannot be checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", self.message())]
#[non_exhaustive]
pub enum UrlError {
    /// Over [`MAX_URL_BYTES`].
    TooLong,
    /// Bytes that are not UTF-8.
    NotUtf8,
    /// `//x` could be a host or a path.
    TwoSlashes,
    /// No scheme, where a bare path is not accepted.
    Relative,
    /// A scheme other than `http` and `https`.
    Scheme,
    /// The host is missing or malformed.
    Host,
    /// The port is not a number up to 65535.
    Port,
}

impl UrlError {
    /// A thin reference, which keeps a `Decision` small.
    pub(crate) fn message(self) -> &'static &'static str {
        match self {
            Self::TooLong => &"the URL is longer than 64 KiB; shorten it",
            Self::NotUtf8 => &"the URL is not UTF-8; save it as UTF-8 or percent-encode it",
            Self::TwoSlashes => {
                &"`//` could start a host or a path; put `https:` or `https://host` before it"
            }
            Self::Relative => &"the URL has no scheme; write it as `https://host/path`",
            Self::Scheme => {
                &"robots.txt covers only `http://` and `https://` URLs; use one of those"
            }
            Self::Host => &"the URL's host is missing or malformed; check its spelling",
            Self::Port => &"the URL's port is not a number up to 65535; correct it or leave it out",
        }
    }
}
