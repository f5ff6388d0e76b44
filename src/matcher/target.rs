//! From a URL to the path that rules are matched against.
//! The `url` crate defines the answer, but for a `'` in a query.

use std::borrow::Cow;

use url::{Position, Url};

use super::fast_path::{get_verbatim_path, is_ordinary, origin_length, path_start};
use super::pair_filter::PathInText;
use super::url_input::{AsUrl, MAX_URL_BYTES, UrlError};

/// The path and query of a URL as an HTTP client sends them.
#[derive(Debug)]
pub struct Path<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// No normalization changes these bytes.
    pub plain: bool,
}

impl<'a> Path<'a> {
    /// Parses an absolute URL, or a path with one leading slash.
    pub fn of_url(url: &'a [u8]) -> Result<Self, UrlError> {
        match path_start(url).and_then(|start| Self::try_verbatim(url, start)) {
            Some(path) => Ok(path),
            None => Self::parse(url),
        }
    }

    /// The path of an ordinary URL: one that [`of_url`](Self::of_url) would leave as it is and call
    /// plain.
    #[inline(always)]
    pub fn of_ordinary_url(url: &'a [u8]) -> Option<PathInText<'a>> {
        let start = path_start(url)?;
        let path =
            if start < url.len() { PathInText::new(url, start) } else { PathInText::new(b"/", 0) };
        is_ordinary(url).then_some(path)
    }

    /// Parses any path, adding a leading slash if it is missing.
    pub fn of_path(path: &'a [u8]) -> Result<Self, UrlError> {
        if path.starts_with(b"/")
            && let Some(path) = Self::try_verbatim(path, 0)
        {
            return Ok(path);
        }
        Self::parse_path(validate_text(path)?)
    }

    /// Parses an absolute `http(s)` URL in full.
    pub fn absolute(url: &[u8]) -> Result<Url, UrlError> {
        let text = validate_text(url)?;
        match Url::parse(text) {
            Ok(url) if url.as_str().len() > MAX_URL_BYTES => Err(UrlError::TooLong),
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
            Ok(_) => Err(UrlError::Scheme),
            Err(url::ParseError::RelativeUrlWithoutBase) if text.trim().starts_with("//") => {
                Err(UrlError::TwoSlashes)
            }
            Err(url::ParseError::RelativeUrlWithoutBase) => Err(UrlError::Relative),
            Err(url::ParseError::InvalidPort) => Err(UrlError::Port),
            Err(_) => Err(UrlError::Host),
        }
    }

    /// The text from `start` on, if it needs no parsing.
    #[inline(always)]
    fn try_verbatim(url: &'a [u8], start: usize) -> Option<Self> {
        let written = get_verbatim_path(url, start)?;
        Some(Self { bytes: Cow::Borrowed(written.path), plain: written.plain })
    }

    #[cold]
    fn parse(url: &[u8]) -> Result<Self, UrlError> {
        let text = validate_text(url)?.trim_matches(|c| c <= ' ');
        if text.starts_with('/') && !text.starts_with("//") {
            return Self::parse_path(text);
        }
        let url = Self::absolute(url)?;
        let path = match parse_query_keeping_apostrophes(text) {
            Some(query) => format!("{}?{query}", url.path()),
            None => url[Position::BeforePath..Position::AfterQuery].to_owned(),
        };
        Ok(Self { bytes: Cow::Owned(path.into_bytes()), plain: false })
    }

    fn parse_path(path: &str) -> Result<Self, UrlError> {
        // The `url` crate parses only whole URLs. Any host will do.
        let url = format!("http://h/{}", path.strip_prefix('/').unwrap_or(path));
        Self::parse(url.as_bytes())
    }
}

/// The query of a URL that has a `'` in it. Browsers and the `url` crate escape that, but RFC 3986
/// permits it, and other clients send it as it is.
fn parse_query_keeping_apostrophes(url: &str) -> Option<String> {
    let query_and_fragment = &url[url.find(['?', '#'])?..];
    if !query_and_fragment.contains('\'') {
        return None;
    }
    // The crate leaves it alone under a scheme that it does not know.
    Some(Url::parse(&format!("other:{query_and_fragment}")).ok()?.query()?.to_owned())
}

fn validate_text(url: &[u8]) -> Result<&str, UrlError> {
    if url.len() > MAX_URL_BYTES {
        return Err(UrlError::TooLong);
    }
    str::from_utf8(url).map_err(|_| UrlError::NotUtf8)
}

/// The origin whose `/robots.txt` governs an absolute `http(s)` URL: its scheme, host and port, in
/// their one canonical form.
///
/// ```
/// let origin = maycrawl::origin("HTTPS://user@Bücher.example:443/a?b")?;
/// assert_eq!(origin, "https://xn--bcher-kva.example");
/// # Ok::<(), maycrawl::UrlError>(())
/// ```
#[inline]
pub fn origin(url: &(impl AsUrl + ?Sized)) -> Result<Cow<'_, str>, UrlError> {
    let url = url.url_bytes();
    if let Some(length) = origin_length(url)
        && url.len() <= MAX_URL_BYTES
        && let Ok(written) = str::from_utf8(&url[..length])
        && !port_may_be_rewritten(written)
    {
        return Ok(written.into());
    }
    Ok(Path::absolute(url)?.origin().ascii_serialization().into())
}

/// Whether the origin's port is empty, has a leading zero, or is the default of either scheme.
#[inline]
fn port_may_be_rewritten(origin: &str) -> bool {
    let before_digits = origin.trim_end_matches(|c: char| c.is_ascii_digit());
    if !before_digits.ends_with(':') {
        return false;
    }
    let port = &origin.as_bytes()[before_digits.len()..];
    matches!(port, b"" | [b'0', ..] | b"80" | b"443")
}
