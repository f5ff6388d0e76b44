//! Per-crawler access report.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use super::coverage::Coverage;
use crate::analysis::agent_index::{AgentIndex, Audience, AudienceKey};
use crate::analysis::prover::{Budget, OverBudget};
use crate::engine::{
    AI_TRAINING_TOKEN, Agent, CRAWLERS, Crawler, Engine, Obedience, Purpose, Verdict,
};
use crate::matcher::{AsUrl, Path};
use crate::robots::Robots;
use crate::rules::Rules;
use crate::rules::extensions::format_preferences;
use crate::syntax::extension::Record;

/// Fixed cost of reading one record in [`Budget`] steps, in addition to the per-byte cost.
const STEPS_PER_RECORD: usize = 10;
const MAX_COPIED_PREFERENCES: usize = 8;

/// What one crawler may do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Access {
    /// The crawler's name; `*` stands for all others.
    pub agent: String,
    /// Its entry in the table of known crawlers.
    pub crawler: Option<&'static Crawler>,
    /// The name on the groups that apply to it.
    pub group: Option<String>,
    /// The first line with that name.
    pub line: Option<u32>,
    /// How much of the site, or of the given URLs, it may fetch.
    pub coverage: Coverage,
    /// The requested delay between requests.
    pub delay: Option<Duration>,
    /// What `Content-Signal` and `Content-Usage` state for the home page, or the first URL that
    /// the crawler may fetch: `key=value`.
    pub preferences: Vec<String>,
    /// The report exhausted its [steps](crate::prover::STEPS) at or before this row. `coverage` is
    /// then undecided, and the other results are empty.
    pub is_over_budget: bool,
}

impl Access {
    /// Whether the crawler has this purpose. An unknown name's is `other`.
    pub fn serves(&self, purpose: Purpose) -> bool {
        self.crawler.map_or(purpose == Purpose::Other, |crawler| crawler.serves(purpose))
    }

    /// Caveats to display with this row.
    pub fn notes(&self) -> Vec<String> {
        if self.is_over_budget {
            return vec!["not worked out: the file is too intricate for one report".to_owned()];
        }
        let Some(crawler) = self.crawler else { return Vec::new() };
        let mut notes = Vec::new();
        match crawler.obedience {
            Obedience::Obeys => {}
            Obedience::MayIgnore => notes.push("may ignore robots.txt".to_owned()),
            Obedience::GovernsUse => notes.push("governs use, never fetches".to_owned()),
        }
        if crawler.global_is_a_guess && self.group.as_deref() != Some(crawler.token) {
            notes.push("may follow other search crawlers' rules instead".to_owned());
        }
        notes.extend(crawler.replaced_by.map(|name| format!("retired; now {name}")));
        notes
    }
}

/// One row for each known crawler, each other name in the file, and `*`. With no `urls`, coverage
/// is that of the whole site.
///
/// ```
/// use maycrawl::report::{Coverage, agents};
/// use maycrawl::{Engine, Robots};
///
/// let robots = Robots::parse("User-agent: GPTBot\nDisallow: /");
/// let rows = agents::<&str>(&robots, Engine::Google, &[]);
/// let blocked: Vec<_> = rows.iter().filter(|row| row.coverage == Coverage::None).collect();
/// assert_eq!((blocked.len(), blocked[0].agent.as_str()), (1, "GPTBot"));
/// ```
pub fn agents<U: AsUrl>(robots: &Robots, engine: Engine, urls: &[U]) -> Vec<Access> {
    let index = AgentIndex::new(robots, engine);
    let others = index.names().into_iter().filter(|name| Crawler::find(name).is_none());
    let others = others.collect();
    build_rows(robots, engine, index, others, urls)
}

/// As [`agents`] for the whole site, but only the rows of the known crawlers, in the order of
/// [`CRAWLERS`], and of `*`.
pub fn known_agents(robots: &Robots, engine: Engine) -> Vec<Access> {
    build_rows::<&str>(robots, engine, AgentIndex::new(robots, engine), Vec::new(), &[])
}

fn build_rows<'a, U: AsUrl>(
    robots: &Robots,
    engine: Engine,
    index: AgentIndex<'a>,
    others: Vec<&'a str>,
    urls: &'a [U],
) -> Vec<Access> {
    let mut reporter = Reporter {
        records: robots.as_read_by(engine).records().collect(),
        index,
        urls,
        summaries: HashMap::new(),
        budget: Budget::default(),
    };
    // `*` is listed last but computed first, so that an exhausted budget never omits it.
    let global = reporter.build_row("*");
    let mut rows = Vec::with_capacity(CRAWLERS.len() + others.len() + 1);
    for crawler in CRAWLERS {
        let is_global = Agent::new(&[crawler.token])
            .is_ok_and(|agent| robots.resolves_to_global(&agent, engine));
        // A long list of preferences is recomputed, so that each copy is charged to the budget.
        match &global {
            Some(row) if is_global && row.preferences.len() <= MAX_COPIED_PREFERENCES => {
                let agent = crawler.token.to_owned();
                rows.push(Access { agent, crawler: Some(crawler), ..row.clone() });
            }
            _ => rows.extend(reporter.build_row(crawler.token)),
        }
    }
    rows.extend(others.into_iter().filter_map(|agent| reporter.build_row(agent)).chain(global));
    rows
}

struct Reporter<'a, U> {
    index: AgentIndex<'a>,
    records: Vec<Record>,
    urls: &'a [U],
    summaries: HashMap<AudienceKey, CoverageSummary<'a>>,
    budget: Budget,
}

impl<'a, U: AsUrl> Reporter<'a, U> {
    fn build_row(&mut self, agent: &'a str) -> Option<Access> {
        let empty_row = Access {
            agent: agent.to_owned(),
            crawler: Crawler::find(agent),
            group: None,
            line: None,
            coverage: Coverage::Undecided,
            delay: None,
            preferences: Vec::new(),
            is_over_budget: true,
        };
        if self.budget.is_spent() {
            return Some(empty_row);
        }
        let audience = self.index.audience(agent).ok()?;
        Some(self.fill_row(&empty_row, &audience).unwrap_or(empty_row))
    }

    fn fill_row(
        &mut self,
        empty_row: &Access,
        audience: &Audience<'a>,
    ) -> Result<Access, OverBudget> {
        self.budget.spend(audience.lookup_steps)?;
        let summary = match self.summaries.entry(audience.key.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                // The first row, `*`, is exempt from the budget, however large its groups are.
                if audience.agent != "*" {
                    self.budget.spend(audience.compile_steps())?;
                }
                let rules = self.index.rules(audience);
                entry.insert(CoverageSummary::new(&rules, self.urls, &self.budget))
            }
        };
        let applicable = audience.records(&self.records, &self.budget)?;
        self.budget
            .spend(applicable.iter().map(|record| STEPS_PER_RECORD + record.raw.len()).sum())?;
        let preferences = match &summary.first_allowed {
            Some(page) => format_preferences(applicable.iter().copied(), &page.bytes),
            None => Vec::new(),
        };
        self.budget.spend(preferences.len() * STEPS_PER_RECORD)?;
        let group = audience.resolution.as_ref().and_then(|resolution| resolution.own.name);
        let is_unstated = audience.agent == AI_TRAINING_TOKEN
            && group.is_none()
            && summary.coverage == Coverage::All;
        Ok(Access {
            group: group.map(str::to_owned),
            line: audience.first_line().map(|line| line.number()),
            coverage: if is_unstated { Coverage::NotStated } else { summary.coverage },
            delay: applicable.iter().filter_map(|record| record.value.as_ref()?.delay()).max(),
            preferences,
            is_over_budget: false,
            ..empty_row.clone()
        })
    }
}

/// What one set of rules lets a crawler fetch.
struct CoverageSummary<'a> {
    coverage: Coverage,
    /// The home page, or the first of the given URLs, that is not disallowed.
    first_allowed: Option<Path<'a>>,
}

impl<'a> CoverageSummary<'a> {
    fn new<U: AsUrl>(rules: &Rules, urls: &'a [U], budget: &Budget) -> Self {
        let allowed_path = |url: &'a [u8]| {
            let is_allowed = rules.decide(url).verdict() != Verdict::Disallowed;
            Path::of_url(url).ok().filter(|_| is_allowed)
        };
        if urls.is_empty() {
            let coverage = Coverage::within(rules, budget);
            return Self { coverage, first_allowed: allowed_path(b"/") };
        }
        Self {
            coverage: urls.iter().map(|url| rules.decide(url).verdict()).collect(),
            first_allowed: urls.iter().find_map(|url| allowed_path(url.url_bytes())),
        }
    }
}
