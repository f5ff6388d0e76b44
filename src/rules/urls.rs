//! URL validation, origin checks and lenient path extraction.

use crate::matcher::{AsUrl, Path, UrlError, origin};
use crate::syntax::Normalization;

/// Whether rules can decide `url`, which is an `http(s)` URL or a path with one leading slash.
///
/// ```
/// assert_eq!(maycrawl::validate_url("cart"), Err(maycrawl::UrlError::Relative));
/// ```
pub fn validate_url(url: impl AsUrl) -> Result<(), UrlError> {
    Path::of_url(url.url_bytes()).map(drop)
}

/// Whether `url` has an origin other than `scope`, which must be a result of [`origin`].
#[inline]
pub fn is_of_other_origin(url: impl AsUrl, scope: &str) -> bool {
    let url = url.url_bytes();
    let starts_with_scope = matches!(url.strip_prefix(scope.as_bytes()), Some([] | [b'/', ..]));
    !starts_with_scope && origin(url).is_ok_and(|origin| origin != scope)
}

/// Extracts a path from arbitrary text by stripping any scheme and authority.
pub(super) fn parse_loose_path(text: &[u8]) -> Result<Path<'static>, UrlError> {
    let is_scheme_byte = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let mut rest = text.trim_ascii();
    let scheme_length = rest.iter().take_while(is_scheme_byte).count();
    if scheme_length > 0 && rest.get(scheme_length) == Some(&b':') {
        rest = &rest[scheme_length + 1..];
    }
    if let Some(authority) = rest.strip_prefix(b"//") {
        let host_length = memchr::memchr3(b'/', b'?', b'#', authority).unwrap_or(authority.len());
        rest = &authority[host_length..];
    }
    // Escaping first lets bytes that are not UTF-8 through.
    let escaped = Normalization::Google.normalize_pattern(rest);
    let path = Path::of_path(&escaped)?;
    Ok(Path { bytes: path.bytes.into_owned().into(), plain: path.plain })
}
