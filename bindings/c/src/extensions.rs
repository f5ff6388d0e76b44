//! Typed extensions.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use maycrawl::Engine;
use maycrawl::extensions::{Extensions, Value};

use crate::boundary::{
    MAYCRAWL_RESULT, catch_panic, get_checked, maycrawl_str, require_non_null, return_handle,
    return_value,
};
use crate::rules::maycrawl_robots;

/// The extension records that bind one agent, and those of the whole file.
pub struct maycrawl_extensions(Extensions);

/// One extension line. Its strings are borrowed from the extensions.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct maycrawl_record {
    /// The key in its usual spelling, such as `Sitemap` or `Crawl-delay`.
    pub kind: maycrawl_str,
    /// The value as written.
    pub raw: maycrawl_str,
    pub line: u32,
    /// Whether the value keeps to its syntax. If not, the numbers below are all -1.
    pub is_valid: bool,
    /// Of a `Crawl-delay`, or the period of a `Request-rate`; else -1.
    pub seconds: f64,
    /// Of a `Request-rate`; else -1.
    pub requests: i64,
    /// The window of a `Visit-time` or `Request-rate`, in minutes from midnight UTC; else -1.
    pub from_minute: i32,
    pub to_minute: i32,
}

/// The records for an agent under a `MAYCRAWL_ENGINE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_robots_extensions(
    robots: Option<&maycrawl_robots>,
    agent: maycrawl_str,
    engine: u32,
    out: Option<&mut MaybeUninit<Option<Box<maycrawl_extensions>>>>,
) -> MAYCRAWL_RESULT {
    return_handle(out, || {
        Ok(maycrawl_extensions(
            require_non_null(robots)?
                .0
                .extensions(unsafe { agent.text() }?, *get_checked(Engine::ALL, engine)?)?,
        ))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_extensions_free(extensions: Option<Box<maycrawl_extensions>>) {
    drop(extensions);
}

/// The record at `index`, in file order. Past the last, it gives `MAYCRAWL_RESULT_OUT_OF_RANGE`.
#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_extensions_get(
    extensions: Option<&maycrawl_extensions>,
    index: usize,
    out: Option<&mut MaybeUninit<maycrawl_record>>,
) -> MAYCRAWL_RESULT {
    return_value(out, || {
        let record = get_checked(require_non_null(extensions)?.0.records(), index)?;
        let (time, requests, window) = match record.value {
            Some(Value::Delay(delay)) => (Some(delay), None, None),
            Some(Value::Rate(rate)) => (Some(rate.period), Some(rate.requests), rate.window),
            Some(Value::Window(window)) => (None, None, Some(window)),
            _ => (None, None, None),
        };
        Ok(maycrawl_record {
            kind: record.kind.as_str().into(),
            raw: (&record.raw).into(),
            line: record.line,
            is_valid: record.value.is_some(),
            seconds: time.map_or(-1.0, |time| time.as_secs_f64()),
            requests: requests.map_or(-1, i64::from),
            from_minute: window.map_or(-1, |window| window.from.into()),
            to_minute: window.map_or(-1, |window| window.to.into()),
        })
    })
}

/// What `Content-Signal` states of `key`, such as `ai-train`, for a URL or path; empty if nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_extensions_content_signal(
    extensions: Option<&maycrawl_extensions>,
    url: maycrawl_str,
    key: maycrawl_str,
    out: Option<&mut MaybeUninit<maycrawl_str>>,
) -> MAYCRAWL_RESULT {
    return_value(out, || unsafe {
        Ok(require_non_null(extensions)?
            .0
            .content_signal(url.bytes()?)
            .remove(key.text()?)
            .unwrap_or_default()
            .into())
    })
}

/// The same for `Content-Usage`, whose keys include `train-ai`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_extensions_content_usage(
    extensions: Option<&maycrawl_extensions>,
    url: maycrawl_str,
    key: maycrawl_str,
    out: Option<&mut MaybeUninit<maycrawl_str>>,
) -> MAYCRAWL_RESULT {
    return_value(out, || unsafe {
        Ok(require_non_null(extensions)?
            .0
            .content_usage(url.bytes()?)
            .remove(key.text()?)
            .unwrap_or_default()
            .into())
    })
}

/// Writes `url` without its `Clean-param` parameters into `buffer`, and its length into `length`,
/// which it does also when `capacity` is too small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_extensions_clean_url(
    extensions: Option<&maycrawl_extensions>,
    url: maycrawl_str,
    buffer: *mut c_char,
    capacity: usize,
    length: Option<&mut MaybeUninit<usize>>,
) -> MAYCRAWL_RESULT {
    catch_panic(|| unsafe {
        let cleaned = require_non_null(extensions)?
            .0
            .clean_url(url.bytes()?)
            .map_err(|_| MAYCRAWL_RESULT::InvalidUrl)?;
        let cleaned = cleaned.as_str();
        if *require_non_null(length)?.write(cleaned.len()) > capacity {
            return Err(MAYCRAWL_RESULT::BufferTooSmall);
        }
        require_non_null(std::ptr::NonNull::new(buffer))?
            .as_ptr()
            .copy_from_nonoverlapping(cleaned.as_ptr().cast(), cleaned.len());
        Ok(())
    })
}
