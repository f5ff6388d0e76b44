//! Resolves a logged `User-Agent` header to a crawler name and its rules.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::analysis::agent_index::{AgentIndex, AudienceKey};
use crate::engine::{Crawler, Engine, crawler_name};
use crate::robots::Robots;
use crate::rules::Rules;

/// The cache of headers and rules is cleared when it exceeds this size.
const MAX_CACHE_BYTES: usize = 64 << 20;
const BYTES_PER_HEADER: usize = 200;
/// Headers are truncated to this length; no crawler's name starts later.
const MAX_HEADER_BYTES: usize = 1024;

/// Header prefixes of browsers and interactive apps.
const BROWSER_PREFIXES: [&str; 7] =
    ["mozilla/", "opera/", "dalvik/", "lynx/", "links ", "w3m/", "ucweb/"];
/// Substrings that identify a crawler despite such a prefix.
const CRAWLER_KEYWORDS: [&str; 9] =
    ["bot", "crawl", "spider", "fetch", "scrap", "preview", "headless", "http:", "https:"];
/// Label for crawlers whose header has no unambiguous name.
const UNNAMED: &str = "(unnamed crawlers)";

/// Resolves headers against one file. Thread-safe.
pub struct Visitors<'r> {
    index: AgentIndex<'r>,
    cache: Mutex<VisitorCache>,
}

#[derive(Default)]
struct VisitorCache {
    by_header: HashMap<Vec<u8>, Option<Visitor>>,
    by_groups: HashMap<(AudienceKey, Vec<u32>), Arc<Rules>>,
    bytes: usize,
}

#[derive(Clone)]
pub(super) struct Visitor {
    pub name: Arc<str>,
    pub rules: Arc<Rules>,
}

impl<'r> Visitors<'r> {
    /// For the file as `engine` reads it.
    pub fn new(robots: &'r Robots, engine: Engine) -> Self {
        Self { index: AgentIndex::new(robots, engine), cache: Mutex::default() }
    }

    /// `None` for a browser, or a request with no header.
    pub(super) fn identify(&self, header: &[u8]) -> Option<Visitor> {
        let header = &header[..header.len().min(MAX_HEADER_BYTES)];
        let mut cache = self.cache.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache.by_header.get(header) {
            return known.clone();
        }
        if cache.bytes > MAX_CACHE_BYTES {
            *cache = VisitorCache::default();
        }
        let visitor = self.resolve_visitor(String::from_utf8_lossy(header).trim(), &mut cache);
        cache.bytes += BYTES_PER_HEADER + header.len();
        cache.by_header.insert(header.to_vec(), visitor.clone());
        visitor
    }

    fn resolve_visitor(&self, header: &str, cache: &mut VisitorCache) -> Option<Visitor> {
        let name = crawler_name(header).ok();
        let known = name.and_then(Crawler::find);
        let audience = self.index.audience(if name.is_some() { header } else { "*" }).ok()?;
        let group = audience.resolution.as_ref().and_then(|resolution| resolution.own.name);
        let is_named_in_file = group.is_some_and(|name| name != "*");
        if header.is_empty() || known.is_none() && !is_named_in_file && is_browser(header) {
            return None;
        }
        // Within a group, a delay applies only to the names above it.
        let first_lines = audience.groups().iter().map(|group| group.line_numbers().start);
        let key = (audience.key.clone(), first_lines.collect());
        let rules = cache.by_groups.entry(key).or_insert_with(|| {
            let rules = self.index.rules(&audience);
            cache.bytes += rules.heap_bound();
            Arc::new(rules)
        });
        let name = known.map(|crawler| crawler.token).or(name).unwrap_or(UNNAMED);
        Some(Visitor { name: name.into(), rules: rules.clone() })
    }
}

fn is_browser(header: &str) -> bool {
    // Cubot makes phones.
    let header = header.to_ascii_lowercase().replace("cubot", "");
    let is_declared = header.contains("compatible;") && !header.contains("msie");
    let has_browser_prefix = BROWSER_PREFIXES.iter().any(|start| header.starts_with(start))
        || header.contains("cfnetwork/");
    has_browser_prefix
        && !is_declared
        && !CRAWLER_KEYWORDS.iter().any(|keyword| header.contains(keyword))
}
