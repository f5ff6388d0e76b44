//! Shared implementation of the drop-in replacements for other libraries' parsers.

use std::collections::HashMap;
use std::time::SystemTime;

use super::{Query, UnclearAgent};
use crate::engine::{Agent, Engine};
use crate::policy::{Policy, Ruleset, Site};
use crate::robots::Robots;
use crate::rules::Rules;
use crate::rules::extensions::Extensions;
use crate::syntax::{Group, Line};

const ENGINE: Engine = Engine::Polite;

/// Bounds memory for a crawler that rotates its header.
const MAX_AGENTS: usize = 256;

/// One file, for callers who pass any agent and any URL with each call and expect no error, as
/// those of `urllib.robotparser` and Scrapy do. It uses the `polite` engine.
///
/// ```
/// let mut file = maycrawl::DropIn::new("User-agent: *\nDisallow: /cart");
/// assert!(!file.rules("").allows("ftp://example.com/cart"));
/// assert!(file.rules("FooBot/2.1").allows("boots"));
/// ```
#[derive(Clone, Debug)]
pub struct DropIn {
    robots: Robots,
    /// The most recently used agent, which is nearly always the next one too.
    latest: Option<(String, Rules)>,
    others: HashMap<String, Rules>,
}

fn build_query(agent: &str) -> Query {
    Query::new(agent)
        .with_engine(ENGINE)
        .with_unclear_agent(UnclearAgent::Global)
        .with_loose_urls(true)
}

impl DropIn {
    /// Parses a body.
    pub fn new(body: impl AsRef<[u8]>) -> Self {
        Self::of_robots(Robots::parse(body))
    }

    /// Interprets a fetch with the `safe` ruleset, which matches `urllib.robotparser`. A bot wall
    /// is undecided, so nothing behind one is allowed.
    pub fn of_site(site: &Site, now: SystemTime) -> Self {
        let policy = Policy::from(Ruleset::Safe).with_on_behalf(site.latest().is_bot_wall());
        Self::of_robots(build_query("*").with_policy(policy).read_site(site, now))
    }

    fn of_robots(robots: Robots) -> Self {
        Self { robots, latest: None, others: HashMap::new() }
    }

    /// The file.
    pub fn robots(&self) -> &Robots {
        self.robots.as_read_by(ENGINE)
    }

    /// The rules for `agent`, compiled on first use.
    #[inline]
    pub fn rules(&mut self, agent: &str) -> &Rules {
        if self.latest.as_ref().is_none_or(|(latest, _)| latest != agent) {
            self.set_latest(agent);
        }
        &self.latest.as_ref().expect("`set_latest` fills `latest`").1
    }

    fn set_latest(&mut self, agent: &str) {
        let entry = self.others.remove_entry(agent).unwrap_or_else(|| {
            let answers = build_query(agent)
                .of_robots(&self.robots)
                .expect("`UnclearAgent::Global` accepts every agent");
            (agent.to_owned(), answers.into_first())
        });
        if self.others.len() == MAX_AGENTS {
            self.others.clear();
        }
        self.others.extend(self.latest.replace(entry));
    }

    /// The extension records that apply to `agent`.
    pub fn extensions(&self, agent: &str) -> Extensions {
        let agent = Agent::new(&[agent]).unwrap_or_else(|_| Agent::nameless(&[agent]));
        self.robots.extensions_of(&agent, ENGINE)
    }
}

/// The groups as `urllib.robotparser` prints them: canonical keys, no comments, and `*` last.
impl std::fmt::Display for DropIn {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut groups: Vec<Group<'_>> = self.robots().groups().collect();
        groups.sort_by_key(|group| group.agents().any(|line| line.value() == b"*"));
        let format_line = |line: Line<'_>| {
            let is_shown = |key: &&str| {
                line.is_rule() || ["User-agent", "Crawl-delay", "Request-rate"].contains(key)
            };
            let key = line.directive().filter(is_shown)?;
            Some(format!("{key}: {}", String::from_utf8_lossy(line.value())))
        };
        let format_group = |group: &Group<'_>| {
            group.lines().filter_map(format_line).collect::<Vec<_>>().join("\n")
        };
        f.write_str(&groups.iter().map(format_group).collect::<Vec<_>>().join("\n\n"))
    }
}
