//! A parsed log line.

use std::borrow::Cow;
use std::time::Duration;

use jiff::Timestamp;
use maycrawl::report::Moment;

/// The fields of a logged request that matter for robots.txt.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The path and query. Arbitrary or empty if the client did not send an HTTP request.
    pub target: Cow<'a, [u8]>,
    /// Empty if the client sent no `User-Agent` header.
    pub user_agent: Cow<'a, [u8]>,
    /// The host without its port. Empty if the log does not record it.
    pub host: Cow<'a, [u8]>,
    pub(crate) time: Cow<'a, [u8]>,
}

impl Request<'_> {
    /// Parses the timestamp: the combined format's, RFC 3339, or Unix time in seconds,
    /// milliseconds, microseconds or nanoseconds. `None` if it is missing or invalid.
    pub fn parse_time(&self) -> Option<Moment> {
        let text = str::from_utf8(&self.time).ok()?;
        let (since_1970, is_in_whole_seconds) = if let Ok(number) = text.parse::<f64>() {
            // 1e11 seconds is after the year 5000, so a larger number must be in a smaller unit.
            let seconds = [1.0, 1e3, 1e6, 1e9].map(|units_per_second| number / units_per_second);
            let seconds = seconds.into_iter().find(|&seconds| seconds < 1e11)?;
            (Duration::try_from_secs_f64(seconds).ok()?, seconds == number && !text.contains('.'))
        } else {
            let time = Timestamp::strptime("%d/%b/%Y:%H:%M:%S %z", text).or_else(|_| text.parse());
            (time.ok()?.as_duration().try_into().ok()?, !text.contains('.'))
        };
        let precision = Duration::from_millis(if is_in_whole_seconds { 1000 } else { 1 });
        Some(Moment { since_1970, precision })
    }
}

pub fn strip_port(host: &[u8]) -> &[u8] {
    match memchr::memrchr(b':', host) {
        Some(colon) if host[colon + 1..].iter().all(u8::is_ascii_digit) => &host[..colon],
        _ => host,
    }
}

/// Returns `/a` from `GET /a HTTP/1.1`.
pub fn extract_target(request_line: &[u8]) -> &[u8] {
    let Some(space) = memchr::memchr(b' ', request_line) else { return b"" };
    let rest = &request_line[space + 1..];
    match memchr::memrchr(b' ', rest) {
        Some(space) if rest[space + 1..].starts_with(b"HTTP/") => &rest[..space],
        _ => rest,
    }
}
