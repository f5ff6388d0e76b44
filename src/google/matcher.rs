//! Google's `RobotsMatcher`.

use std::borrow::Cow;

use crate::engine::{Dialect, Selection, Source};
use crate::ffi::{self, Answer};
use crate::matcher::exact_path;
use crate::robots::{MAX_SIZE_LIMIT, Robots};
use crate::rules::Rules;
use crate::syntax::{Document, Grammar, is_global, is_name_byte, leading_name};

/// Checks one URL against one body, and stores the last result.
#[derive(Clone, Debug)]
pub struct Matcher {
    last: Answer,
    is_reference: bool,
}

impl Default for Matcher {
    fn default() -> Self {
        Self { last: Answer { allowed: true, named: false, line: 0 }, is_reference: false }
    }
}

impl Matcher {
    /// A matcher that tries every rule in turn, in plain C++. It is slower, and tests verify that
    /// its answers are the same.
    pub fn reference() -> Self {
        Self { is_reference: true, ..Self::default() }
    }

    /// Whether `url` is allowed once the groups that name any of `user_agents` are merged.
    pub fn allowed_by_robots(
        &mut self,
        robots_body: impl AsRef<[u8]>,
        user_agents: impl IntoIterator<Item: AsRef<[u8]>>,
        url: impl AsRef<[u8]>,
    ) -> bool {
        let user_agents: Vec<_> = user_agents.into_iter().collect();
        let agents: Vec<&[u8]> = user_agents.iter().map(AsRef::as_ref).collect();
        self.check(robots_body.as_ref(), &agents, url.as_ref())
    }

    /// Whether `url` is allowed for one agent.
    pub fn one_agent_allowed_by_robots(
        &mut self,
        robots_body: impl AsRef<[u8]>,
        user_agent: impl AsRef<[u8]>,
        url: impl AsRef<[u8]>,
    ) -> bool {
        self.check(robots_body.as_ref(), &[user_agent.as_ref()], url.as_ref())
    }

    fn check(&mut self, body: &[u8], agents: &[&[u8]], url: &[u8]) -> bool {
        self.last = if self.is_reference || body.len() > MAX_SIZE_LIMIT {
            ffi::match_url(body, agents, url)
        } else {
            match_once(body, agents, url)
        };
        self.last.allowed
    }

    /// Whether the last URL was disallowed.
    pub fn disallow(&self) -> bool {
        !self.last.allowed
    }

    /// Whether the groups that name the agent, taken alone, disallowed the last URL.
    pub fn disallow_ignore_global(&self) -> bool {
        self.last.named && self.disallow()
    }

    /// Whether any group of the last body named the agent.
    pub fn ever_seen_specific_agent(&self) -> bool {
        self.last.named
    }

    /// The line of the rule that decided the last URL, or 0 if none matched.
    pub fn matching_line(&self) -> u32 {
        self.last.line
    }

    /// Whether a name is not empty and has only letters, `_` and `-`.
    pub fn is_valid_user_agent_to_obey(user_agent: impl AsRef<[u8]>) -> bool {
        let name = user_agent.as_ref();
        !name.is_empty() && name.iter().copied().all(is_name_byte)
    }
}

/// Compiles `body` once, for many exact checks: the agents are merged, the body is not truncated,
/// and the returned rules use each URL verbatim. Past [`MAX_SIZE_LIMIT`] they are undecided.
///
/// ```
/// let rules = maycrawl::google::rules("user-agent: *\ndisallow: /a", &["FooBot"]);
/// assert!(rules.allows("https://example.com/b/../a"));
/// ```
pub fn rules(body: impl AsRef<[u8]>, agents: &[impl AsRef<[u8]>]) -> Rules {
    if body.as_ref().len() > MAX_SIZE_LIMIT {
        return Rules::answering(Source::MatcherUnavailable, "the file is over 64 MiB");
    }
    compile(&Document::parse(body.as_ref()), agents)
}

/// As [`rules`], for a parsed file. Google's matcher needs the whole file, so a truncated one is
/// undecided.
pub(crate) fn rules_of(robots: &Robots, agents: &[impl AsRef<[u8]>]) -> Rules {
    if let Some(source) = robots.whole_site_answer() {
        Rules::answering(source, "")
    } else if robots.is_truncated() {
        let note = "exact mode needs the whole file, and it is over the size limit";
        Rules::answering(Source::MatcherUnavailable, note)
    } else {
        compile(&robots.document, agents)
    }
}

fn compile(document: &Document<'_>, agents: &[impl AsRef<[u8]>]) -> Rules {
    Rules::of_table(Dialect::GOOGLE.compile(document, &select(document, agents)), None)
}

fn match_once(body: &[u8], agents: &[&[u8]], url: &[u8]) -> Answer {
    let document = Document::parse(body);
    let path = exact_path(url);
    let selection = select(&document, agents);
    let table = Dialect::compile_for_path(&document, &selection, &path);
    let winner = table.find(&path);
    Answer {
        allowed: winner.is_none_or(|id| !table.blocks(id)),
        named: selection.chain_index == Some(0),
        line: winner.map_or(0, |id| table.line(id)),
    }
}

/// Chain index 0 is the groups that name an agent, and index 1 the global ones.
fn select<'a>(document: &'a Document<'_>, agents: &[impl AsRef<[u8]>]) -> Selection<'a> {
    Selection::new(document, Grammar::GOOGLE, |value| {
        if is_global(value, Grammar::GOOGLE) {
            return Some(1);
        }
        let is_named = |agent: &[u8]| {
            value.get(..agent.len()).is_some_and(|start| start.eq_ignore_ascii_case(agent))
                && leading_name(value).len() == agent.len()
        };
        agents.iter().any(|agent| is_named(agent.as_ref())).then_some(0)
    })
}

/// The path, parameters and query that the matcher takes from `url`.
pub fn get_path_params_query(url: &str) -> Cow<'_, str> {
    match exact_path(url.as_bytes()) {
        Cow::Borrowed(path) => String::from_utf8_lossy(path),
        Cow::Owned(path) => String::from_utf8_lossy(&path).into_owned().into(),
    }
}
