//! Per-crawler compliance statistics from logged requests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use super::visitors::Visitors;
use crate::engine::Verdict;
use crate::rules::{Decision, Rules};

/// Forged headers can supply unlimited names. Names past this limit share one row.
const MAX_CRAWLERS: usize = 10_000;
const OVERFLOW_NAME: &str = "(other crawlers)";
const EXAMPLES_PER_RULE: usize = 3;
const MAX_EXAMPLE_BYTES: usize = 500;

/// When a request was logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// As logged.
    pub since_1970: Duration,
    /// The timestamp's resolution: one second if the log has whole seconds.
    pub precision: Duration,
}

/// Statistics for one crawler. The name comes from its header, which anyone can forge.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ComplianceStats {
    /// Its name.
    pub agent: String,
    /// All of its requests.
    pub requests: u64,
    /// Those that the file disallows.
    pub disallowed: u64,
    /// Those with no verdict, or with no timestamp to check against `delay`.
    pub undecided: u64,
    /// Those for `/robots.txt`, which are never a violation.
    pub robots_txt: u64,
    /// Those that certainly followed the previous request by less than `delay`.
    pub too_soon: u64,
    /// The delay that applies to it.
    pub delay: Option<Duration>,
    /// By line, with `None` for a status policy's answer.
    broken: BTreeMap<Option<u32>, BrokenRule>,
    /// Timestamps of its first and last request, if it has a delay.
    time_span: Option<(Moment, Moment)>,
}

/// A rule, and the requests that it disallows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BrokenRule {
    /// From 1. There is none where the status policy disallows everything.
    pub line: Option<u32>,
    /// The rule, or else the policy's reason.
    pub rule: String,
    /// The number of disallowed requests.
    pub requests: u64,
    /// The first few distinct paths.
    pub examples: Vec<String>,
}

/// Compliance statistics for every crawler in a section of a log.
///
/// ```
/// use maycrawl::report::{Traffic, Visitors};
/// use maycrawl::{Engine, Robots};
///
/// let robots = Robots::parse("User-agent: *\nDisallow: /cart");
/// let visitors = Visitors::new(&robots, Engine::Google);
/// let mut traffic = Traffic::default();
/// traffic.add(&visitors, b"FooBot/2.1", b"/cart/7", || None);
/// let worst = traffic.crawlers()[0];
/// assert_eq!((worst.agent.as_str(), worst.disallowed), ("FooBot", 1));
/// ```
#[derive(Debug, Default)]
pub struct Traffic {
    /// The requests of browsers, and those with no header.
    pub from_browsers: u64,
    crawlers: Vec<ComplianceStats>,
    /// Indices into `crawlers`, by lowercase name.
    indices: HashMap<String, usize>,
    /// Lets most requests avoid the lock in [`Visitors`].
    header_cache: HashMap<Vec<u8>, Option<(usize, Arc<Rules>)>>,
}

impl Traffic {
    /// Records the next request. `time` is called only for a crawler that has a delay.
    pub fn add(
        &mut self,
        visitors: &Visitors<'_>,
        header: &[u8],
        target: &[u8],
        time: impl FnOnce() -> Option<Moment>,
    ) {
        const MAX_CACHED_HEADERS: usize = 4096;
        let visitor = match self.header_cache.get(header) {
            Some(known) => known,
            None => {
                if self.header_cache.len() == MAX_CACHED_HEADERS {
                    self.header_cache.clear();
                }
                let visitor = visitors
                    .identify(header)
                    .map(|visitor| (self.get_or_insert_index(&visitor.name), visitor.rules));
                self.header_cache.entry(header.to_vec()).or_insert(visitor)
            }
        };
        match visitor {
            Some((index, rules)) => self.crawlers[*index].add(rules, target, time),
            None => self.from_browsers += 1,
        }
    }

    fn get_or_insert_index(&mut self, name: &str) -> usize {
        let is_over_limit = self.crawlers.len() >= MAX_CRAWLERS
            && !self.indices.contains_key(&name.to_ascii_lowercase())
            && crate::Crawler::find(name).is_none();
        let name = if is_over_limit { OVERFLOW_NAME } else { name };
        *self.indices.entry(name.to_ascii_lowercase()).or_insert_with(|| {
            self.crawlers.push(ComplianceStats { agent: name.to_owned(), ..Default::default() });
            self.crawlers.len() - 1
        })
    }

    /// Merges the statistics of the section of the log that follows this one.
    pub fn append(&mut self, later: Self) {
        self.from_browsers += later.from_browsers;
        for stats in later.crawlers {
            let index = self.get_or_insert_index(&stats.agent);
            self.crawlers[index].append(stats);
        }
    }

    /// The crawlers, by descending number of violations.
    pub fn crawlers(&self) -> Vec<&ComplianceStats> {
        let mut all: Vec<&ComplianceStats> = self.crawlers.iter().collect();
        all.sort_by_key(|stats| Reverse((stats.disallowed, stats.too_soon, stats.requests)));
        all
    }
}

impl ComplianceStats {
    /// The violated rules, most frequent first.
    pub fn broken_rules(&self) -> Vec<&BrokenRule> {
        let mut rules: Vec<&BrokenRule> = self.broken.values().collect();
        rules.sort_by_key(|rule| Reverse(rule.requests));
        rules
    }

    #[inline]
    fn add(&mut self, rules: &Rules, target: &[u8], time: impl FnOnce() -> Option<Moment>) {
        self.requests += 1;
        // A proxy's log has whole URLs.
        let path = match target {
            [b'/', ..] => target,
            _ => memchr::memchr_iter(b'/', target)
                .nth(2)
                .map_or(b"/".as_slice(), |offset| &target[offset..]),
        };
        if matches!(path.strip_prefix(b"/robots.txt"), Some([] | [b'?', ..])) {
            self.robots_txt += 1;
            return;
        }
        let decision = rules.decide_path(path);
        let mut is_undecided = decision.verdict() == Verdict::Undecided;
        if decision.verdict() == Verdict::Disallowed {
            self.add_disallowed(&decision, path);
        }
        if rules.delay().is_some() {
            self.delay = self.delay.max(rules.delay());
            match time() {
                Some(moment) => self.add_time_span((moment, moment)),
                None => is_undecided = true,
            }
        }
        self.undecided += u64::from(is_undecided);
    }

    fn add_disallowed(&mut self, decision: &Decision<'_>, path: &[u8]) {
        self.disallowed += 1;
        let line = decision.line();
        let broken = self.broken.entry(line).or_insert_with(|| {
            let rule = decision.rule().map(|rule| rule.to_string());
            let rule = rule.unwrap_or_else(|| decision.source().to_string());
            BrokenRule { line, rule, requests: 0, examples: Vec::new() }
        });
        broken.requests += 1;
        if broken.examples.len() < EXAMPLES_PER_RULE {
            broken
                .add_example(&String::from_utf8_lossy(&path[..path.len().min(MAX_EXAMPLE_BYTES)]));
        }
    }

    /// Uses the absolute gap, because lines and files may be out of order.
    fn add_time_span(&mut self, (first, last): (Moment, Moment)) {
        if let Some(((_, previous), delay)) = self.time_span.zip(self.delay) {
            let max_gap = first.since_1970.abs_diff(previous.since_1970) + first.precision;
            self.too_soon += u64::from(max_gap <= delay);
        }
        self.time_span = Some((self.time_span.map_or(first, |(earlier, _)| earlier), last));
    }

    fn append(&mut self, later: Self) {
        self.requests += later.requests;
        self.disallowed += later.disallowed;
        self.undecided += later.undecided;
        self.robots_txt += later.robots_txt;
        self.too_soon += later.too_soon;
        self.delay = self.delay.max(later.delay);
        if let Some(time_span) = later.time_span {
            self.add_time_span(time_span);
        }
        for (line, rule) in later.broken {
            let Some(known) = self.broken.get_mut(&line) else {
                self.broken.insert(line, rule);
                continue;
            };
            known.requests += rule.requests;
            rule.examples.iter().for_each(|example| known.add_example(example));
        }
    }
}

impl BrokenRule {
    fn add_example(&mut self, path: &str) {
        let has_capacity = self.examples.len() < EXAMPLES_PER_RULE;
        if has_capacity && !self.examples.iter().any(|known| known == path) {
            self.examples.push(path.to_owned());
        }
    }
}
