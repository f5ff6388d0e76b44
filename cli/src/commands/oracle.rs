//! `maycrawl oracle`: one JSON request a line in, one reply a line out.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read, Write};

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use maycrawl::{Engine, Query};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::exit::Exit;
use crate::stdin::WhileOutputIsOpen;

const MAX_LINE_BYTES: u64 = 256 << 20;

/// Text that is borrowed from the request unless it has escapes.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

#[derive(Deserialize)]
pub struct Request<'a> {
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    pub robots: Option<Text<'a>>,
    pub robots_base64: Option<Text<'a>>,
    pub agents: Vec<Text<'a>>,
    pub urls: Vec<Text<'a>>,
    pub engine: Option<Text<'a>>,
    pub exact: Option<bool>,
}

impl Request<'_> {
    pub fn body(&self) -> Result<Cow<'_, [u8]>> {
        match (&self.robots, &self.robots_base64) {
            (Some(text), None) => Ok(text.0.as_bytes().into()),
            (None, Some(encoded)) => {
                let body = BASE64_STANDARD.decode(&*encoded.0);
                Ok(body.context("`robots_base64` is not base64")?.into())
            }
            _ => bail!("give the file in one of `robots` and `robots_base64`"),
        }
    }
}

#[derive(Default, Serialize)]
struct Reply<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a RawValue>,
    allowed: Vec<Option<bool>>,
    lines: Vec<u32>,
}

#[derive(Default, Deserialize, Serialize)]
struct ErrorReply<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    #[serde(skip_deserializing)]
    error: String,
}

pub fn run() -> Result<Exit> {
    let (mut input, mut out) =
        (BufReader::with_capacity(256 * 1024, WhileOutputIsOpen), crate::messages::stdout());
    let (mut line, mut text) = (Vec::new(), Vec::new());
    loop {
        if memchr::memchr(b'\n', input.buffer()).is_none() {
            out.flush()?;
        }
        line.clear();
        let length = input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)?;
        let request = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&line).trim_ascii();
        let reply = match length as u64 {
            _ if length == 0 || crate::messages::is_output_closed() => return Ok(Exit::Clean),
            MAX_LINE_BYTES if !line.ends_with(b"\n") => {
                input.skip_until(b'\n')?;
                Err(anyhow::anyhow!("the request is over 256 MiB; split its URLs"))
            }
            _ if request.is_empty() => continue,
            _ => handle_request(request),
        };
        text.clear();
        match reply {
            Ok(reply) => serde_json::to_writer(&mut text, &reply)?,
            Err(error) => {
                let parsed: ErrorReply<'_> = serde_json::from_slice(request).unwrap_or_default();
                let reply = ErrorReply { error: format!("{error:#}"), ..parsed };
                text.extend(crate::table::to_json(&reply).bytes());
            }
        }
        // An echoed `id` may contain U+2028 or U+2029, on which Node's `readline` splits lines.
        if !text.is_ascii() {
            let reply = String::from_utf8_lossy(&text);
            text = reply.replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029").into();
        }
        text.push(b'\n');
        out.write_all(&text)?;
    }
}

fn handle_request(line: &[u8]) -> Result<Reply<'_>> {
    let line = str::from_utf8(line).context("the request is not UTF-8; use `robots_base64`")?;
    let request: Request<'_> = serde_json::from_str(line)?;
    let engine = request.engine.as_ref().map_or(Ok(Engine::Google), |name| name.0.parse())?;
    let agents = request.agents.iter().map(|agent| &*agent.0);
    let query = Query::chain(agents).with_engine(engine).with_exact(request.exact == Some(true));
    let rules = query.of_body(request.body()?)?.into_first();
    let decisions = request.urls.iter().map(|url| rules.decide(&url.0));
    let (allowed, lines) = decisions
        .map(|decision| (decision.verdict().allowed(), decision.line().unwrap_or(0)))
        .unzip();
    Ok(Reply { id: request.id, allowed, lines })
}
