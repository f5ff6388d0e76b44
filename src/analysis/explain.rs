//! Explains each line of a file, and the verdict for a URL.

use std::cmp::Reverse;

use crate::engine::{Agent, AgentError, Engine, GroupResolution, Source, index_page_directory};
use crate::matcher::{AsUrl, Rule, RuleKind, pattern};
use crate::robots::Robots;
use crate::rules::{Decision, Rules};
use crate::syntax::extension::Kind;
use crate::syntax::{Key, Label, Line, printable};

/// One line, explained.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct ExplainedLine<'a> {
    /// The line.
    pub line: Line<'a>,
    /// What kind of line it is.
    pub label: Label,
    /// The group that it belongs to, from 1. Comments and file-wide records belong to none.
    pub group: Option<u32>,
    /// Who documents its key.
    pub documented_by: Option<&'static str>,
}

/// Every line that an editor shows, with its label and its group as Google forms them.
///
/// ```
/// use maycrawl::{Robots, lint::Label, report::explain_lines};
///
/// let robots = Robots::parse("User-agent: *\nCrawl-delay: 5\n");
/// let delay = explain_lines(&robots)[1];
/// assert_eq!((delay.label, delay.group, delay.documented_by), (Label::OtherRecord, Some(1), Some("Bing")));
/// ```
pub fn explain_lines(robots: &Robots) -> Vec<ExplainedLine<'_>> {
    let mut starts = robots.groups().filter_map(|group| group.agents().next()).peekable();
    let mut group = 0;
    let lines = robots.written_lines().map(|line| {
        if starts.next_if(|start| start.number() == line.number()).is_some() {
            group += 1;
        }
        let (label, kind) = (Label::of(&line), Kind::of(&line));
        let is_in_group =
            group > 0 && line.key() != Key::None && !kind.is_some_and(Kind::is_file_wide);
        let documented_by =
            if label == Label::Rfc9309 { Some("RFC 9309") } else { kind.map(Kind::documented_by) };
        ExplainedLine { line, label, group: is_in_group.then_some(group), documented_by }
    });
    lines.collect()
}

/// Why a URL gets its verdict.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The name on the groups that decide.
    pub group: Option<String>,
    /// The user-agent lines with that name.
    pub agent_lines: Vec<u32>,
    /// The merged rules of those groups.
    pub rules: Rules,
    url: Vec<u8>,
}

/// Explains one URL for one agent.
///
/// ```
/// use maycrawl::{Engine, Robots, report::explain_url};
///
/// let robots = Robots::parse("User-agent: *\nDisallow: /a\nAllow: /a/b\nDisallow: /c");
/// let explanation = explain_url(&robots, "FooBot", Engine::Google, "/a/b")?;
/// assert_eq!(explanation.matches().iter().map(|rule| rule.line).collect::<Vec<_>>(), [3, 2]);
/// assert_eq!(explanation.reason(), "line 3 wins because it is longer than line 2 (4 against 2)");
/// # Ok::<(), maycrawl::AgentError>(())
/// ```
pub fn explain_url(
    robots: &Robots,
    agent: &str,
    engine: Engine,
    url: impl AsUrl,
) -> Result<Explanation, AgentError> {
    let resolution = robots.resolve_groups(&Agent::new(&[agent])?, engine);
    let rules = robots.compile(engine, resolution.as_ref());
    let url = url.url_bytes().to_vec();
    let group = rules.group_of(&rules.decide(&url)).map(str::to_owned);
    let mut candidates = resolution.iter().flat_map(GroupResolution::all);
    let deciding = candidates.find(|resolved| resolved.name == group.as_deref());
    let groups = deciding.iter().flat_map(|resolved| &resolved.selection.groups);
    let agent_lines = groups.filter_map(|group| Some(group.agents().next()?.number())).collect();
    Ok(Explanation { group, agent_lines, rules, url })
}

impl Explanation {
    /// The decision.
    pub fn decision(&self) -> Decision<'_> {
        self.rules.decide(&self.url)
    }

    /// Every rule that matches the URL, the strongest first.
    pub fn matches(&self) -> Vec<Rule<'_>> {
        let Some((table, path)) = self.rules.get_deciding_table(&self.url) else {
            return Vec::new();
        };
        let is_match = |&id: &usize| pattern::matches(table.rule(id).pattern, &path);
        let mut ids: Vec<usize> = (0..table.len()).filter(is_match).collect();
        ids.sort_by_key(|&id| Reverse(table.precedence(id)));
        ids.into_iter().map(|id| table.rule(id)).collect()
    }

    /// Why the winning rule wins, or why none does, as a sentence escaped for display.
    pub fn reason(&self) -> String {
        let decision = self.decision();
        let Some(winner) = decision.rule() else {
            return match (decision.detail(), decision.source(), &self.group) {
                (Some(detail), ..) => detail.to_owned(),
                (_, Source::RobotsTxtItself, _) => "RFC 9309 always allows /robots.txt".to_owned(),
                (_, source, _) if source != Source::DefaultAllow => {
                    format!("the status policy answers for the whole site: {source}")
                }
                (_, _, Some(name)) => {
                    format!("no rule for `{}` matches", printable(name.as_bytes()))
                }
                (_, _, None) => "no group binds this crawler".to_owned(),
            };
        };
        let line = winner.line;
        let blocks = |rule: &Rule<'_>| rule.kind == RuleKind::Disallow && !rule.raw.is_empty();
        let mut reason = match self.matches().into_iter().find(|rule| rule.line != line) {
            None => format!("line {line} is the only rule that matches"),
            Some(next) if next.rank < winner.rank => format!(
                "line {line} wins because it is longer than line {} ({} against {})",
                next.line, winner.rank, next.rank
            ),
            Some(next) if decision.is_allowed() && blocks(&next) => {
                format!("line {line} is as long as line {}, and an allow wins a tie", next.line)
            }
            Some(next) => format!("line {line} is as long as line {}, and comes first", next.line),
        };
        if winner.raw.is_empty() {
            reason += "; an empty rule blocks nothing";
        } else if winner.pattern.ends_with(b"/$") && index_page_directory(winner.raw).is_some() {
            reason += "; Google takes an allowed index page to allow its directory too";
        }
        reason
    }
}
