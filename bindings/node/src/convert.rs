//! Errors, names and plain data.

use maycrawl::client::Error as LibraryError;
use napi::{Error, Result};

/// `lib/errors.ts` turns the name before the colon into the error's class.
pub fn error(class: &str, message: impl std::fmt::Display) -> Error {
    Error::from_reason(format!("{class}: {message}"))
}

/// Turns one of the library's errors into its class.
pub fn to_js_error(cause: impl Into<LibraryError>) -> Error {
    let cause = cause.into();
    let class = match cause {
        LibraryError::Agent(_) => "AgentError",
        LibraryError::Url(_) => "UrlError",
        LibraryError::CacheFile { .. } => "CacheFileError",
        LibraryError::CacheServer { .. } => "CacheServerError",
        _ => "SettingError",
    };
    error(class, cause)
}

pub fn parse_name<T: std::str::FromStr<Err = maycrawl::UnknownName>>(name: &str) -> Result<T> {
    name.parse().map_err(|unknown| error("SettingError", unknown))
}

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|cause| error("MaycrawlError", cause))
}

pub fn as_strs(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}
