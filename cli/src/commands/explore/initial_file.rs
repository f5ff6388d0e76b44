//! The file that the page loads on startup.

use std::path::PathBuf;

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use maycrawl::policy::Policy;
use maycrawl::{CRAWLERS, Engine, Query, RuleKind, Verdict};
use serde_json::{Value, json};

use crate::network::{self, Network};
use crate::robots_file::{RobotsFile, read_local};
use crate::source::{Source, open};

pub const MAX_FILE_BYTES: usize = 8 << 20;
const DEFAULT_BODY: &str = "User-agent: *\nDisallow: /private/\nAllow: /private/press/\n";
const MAX_SAMPLE_URLS: usize = 3;

pub struct InitialFile {
    name: String,
    body: Body,
    /// Parses a body with the same settings as `lint` and `check`.
    pub query: Query,
}

enum Body {
    /// Reread on every page load.
    OnDisk(PathBuf),
    InMemory(Vec<u8>),
}

impl InitialFile {
    pub fn new(source: Option<&Source>, network: &Network) -> Result<Self> {
        let query = Query::new("*").with_policy(Policy::on_behalf_of(Engine::Google));
        let body = match source {
            None => Body::InMemory(DEFAULT_BODY.into()),
            Some(Source::File(path)) if path.is_file() => Body::OnDisk(path.clone()),
            Some(source) => Body::InMemory(load_full_body(source, &query, network)?),
        };
        let name = source.map_or_else(|| "new file".to_owned(), Source::to_string);
        let file = Self { name, body, query: query.with_size_limit(network.size_limit()) };
        file.read_body()?;
        Ok(file)
    }

    fn read_body(&self) -> Result<Vec<u8>> {
        let body = match &self.body {
            Body::OnDisk(path) => read_local(open(path)?, &self.name)?,
            Body::InMemory(body) => body.clone(),
        };
        if body.len() > MAX_FILE_BYTES {
            bail!("{} exceeds the editor's limit of 8 MiB", self.name);
        }
        Ok(body)
    }

    pub fn to_json(&self) -> Result<Value> {
        let body = self.read_body()?;
        let rules = self.query.read_body(&body).rules("Googlebot")?;
        let disallows = rules.iter().filter(|rule| rule.kind == RuleKind::Disallow);
        let paths = disallows.filter_map(|rule| str::from_utf8(rule.pattern).ok());
        let paths = paths.filter(|path| path.len() > 1 && path.starts_with('/'));
        let samples =
            paths.take(MAX_SAMPLE_URLS).map(|path| path.trim_end_matches('$').replace('*', "x"));
        Ok(json!({
            "name": self.name,
            "body": BASE64_STANDARD.encode(&body),
            "urls": std::iter::once("/".to_owned()).chain(samples).collect::<Vec<_>>(),
            "crawlers": CRAWLERS.iter().map(|crawler| crawler.token).collect::<Vec<_>>(),
        }))
    }
}

/// Includes the bytes beyond the size limit, so that saving the edited file does not truncate it.
fn load_full_body(source: &Source, query: &Query, network: &Network) -> Result<Vec<u8>> {
    let query = query.clone().with_size_limit(MAX_FILE_BYTES + 1);
    let file = RobotsFile::load(source, &query, network)?;
    let answer = file.parse(&query).whole_site_answer();
    Ok(match (file, answer) {
        (RobotsFile::Local(body), _) => body,
        (RobotsFile::Fetched(site), None) => site.latest().body.to_vec(),
        (RobotsFile::Fetched(site), Some(answer)) => {
            let summary = network::summary(site.latest());
            if answer.verdict() != Verdict::Allowed {
                bail!("the file could not be read ({summary}); try again, or pass a copy");
            }
            crate::messages::warning(format_args!(
                "no robots.txt ({summary}); starting with an empty file"
            ));
            Vec::new()
        }
    })
}
