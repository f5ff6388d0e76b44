//! One JSON object per line, as written by nginx, Caddy and Cloudflare Logpush.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::value::RawValue;

use super::request::{Request, extract_target, strip_port};

// nginx's keys are configurable, and usually match its variable names. The first match wins.
const TARGET_KEYS: [&str; 2] = ["ClientRequestURI", "request_uri"];
/// These may lack the query.
const PATH_KEYS: [&str; 4] = ["uri", "url", "path", "ClientRequestPath"];
const QUERY_KEYS: [&str; 3] = ["args", "query_string", "query"];
const USER_AGENT_KEYS: [&str; 6] =
    ["ClientRequestUserAgent", "http_user_agent", "user_agent", "useragent", "userAgent", "agent"];
const HOST_KEYS: [&str; 4] = ["ClientRequestHost", "host", "http_host", "vhost"];
const TIME_KEYS: [&str; 8] = [
    "EdgeStartTimestamp",
    "ts",
    "msec",
    "time_iso8601",
    "time_local",
    "time",
    "timestamp",
    "@timestamp",
];

struct Object<'a>(HashMap<Cow<'a, str>, &'a RawValue>);

impl<'a> Object<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    fn get_raw(&self, keys: &[&str]) -> Option<&'a str> {
        keys.iter().find_map(|&key| self.0.get(key)).map(|value| value.get())
    }

    /// A string's unescaped value, or the JSON text of any other value.
    fn get_text(&self, keys: &[&str]) -> Option<Vec<u8>> {
        let raw = self.get_raw(keys)?;
        Some(serde_json::from_str::<String>(raw).unwrap_or_else(|_| raw.to_owned()).into_bytes())
    }
}

pub fn parse(line: &[u8]) -> Option<Request<'static>> {
    // nginx passes bytes that are not UTF-8 through.
    let line = String::from_utf8_lossy(line);
    let outer = Object::parse(&line)?;
    let nested_request = outer.get_raw(&["request"]).and_then(Object::parse);
    let (target, user_agent, request) = match &nested_request {
        Some(caddy) => {
            let headers = Object::parse(caddy.get_raw(&["headers"])?)?;
            let values: Vec<String> =
                serde_json::from_str(headers.get_raw(&["User-Agent"]).unwrap_or("[]")).ok()?;
            (caddy.get_text(&["uri"])?, values.join(" ").into_bytes(), caddy)
        }
        None => (find_target(&outer)?, outer.get_text(&USER_AGENT_KEYS)?, &outer),
    };
    Some(Request {
        target: target.into(),
        user_agent: if user_agent == b"-" { Cow::default() } else { user_agent.into() },
        host: strip_port(&request.get_text(&HOST_KEYS).unwrap_or_default()).to_vec().into(),
        time: outer.get_text(&TIME_KEYS).unwrap_or_default().into(),
    })
}

fn find_target(object: &Object<'_>) -> Option<Vec<u8>> {
    let from_request_line = || {
        let line = object.get_text(&["request"])?;
        Some(if line.starts_with(b"/") { line } else { extract_target(&line).to_vec() })
    };
    let from_path_and_query = || {
        let path = object.get_text(&PATH_KEYS)?;
        let query = object.get_text(&QUERY_KEYS).filter(|query| !matches!(query[..], [] | [b'-']));
        Some(match query {
            Some(query) if !path.contains(&b'?') => [path, b"?".to_vec(), query].concat(),
            _ => path,
        })
    };
    object.get_text(&TARGET_KEYS).or_else(from_request_line).or_else(from_path_and_query)
}
