//! Withholds suggestions that would disallow the home page for some crawler.

use super::diagnostic::Fix;
use super::findings::{Findings, quote};
use crate::analysis::diff::Diff;
use crate::analysis::prover::{Budget, OverBudget};
use crate::engine::{Crawler, Engine, Verdict};
use crate::matcher::pattern;
use crate::robots::{MAX_SIZE_LIMIT, Robots};
use crate::syntax::{Document, Grammar, Line};

/// Cost of parsing and diffing a whole file, in [`Budget`] steps.
const STEPS_PER_BYTE: usize = 10;
const STEPS_PER_FILE: usize = 2000;

pub fn withhold_unsafe(findings: &mut Findings<'_>, budget: Budget) {
    if findings.diagnostics.iter().all(|diagnostic| diagnostic.suggestion.is_none()) {
        return;
    }
    let checker = SuggestionChecker::new(findings.robots, budget);
    for diagnostic in &mut findings.diagnostics {
        let Some(suggestion) = &diagnostic.suggestion else { continue };
        let help = match checker.find_blocked_crawler(suggestion) {
            Ok(None) => continue,
            Ok(Some(agent)) => format!(
                "take care: putting this right would shut {agent} out of the home page, \
                 so do it only if you mean that"
            ),
            Err(OverBudget) => "no edit is suggested: the file has too many to check".to_owned(),
        };
        diagnostic.help(help).suggestion = None;
    }
}

struct SuggestionChecker<'a> {
    robots: &'a Robots,
    /// The offset of each user-agent or rule line, and whether it is a user-agent line.
    group_boundaries: Vec<(usize, bool)>,
    budget: Budget,
}

impl<'a> SuggestionChecker<'a> {
    fn new(robots: &'a Robots, budget: Budget) -> Self {
        let lines = robots.lines().filter(|line| line.is_agent() || Grammar::STRICT.is_rule(line));
        let group_boundaries = lines.map(|line| (line.key_span().start, line.is_agent())).collect();
        Self { robots, group_boundaries, budget }
    }

    fn find_blocked_crawler(&self, edit: &Fix) -> Result<Option<String>, OverBudget> {
        if !self.may_affect_home_page(edit)? {
            return Ok(None);
        }
        let body = self.robots.body();
        self.budget.spend(STEPS_PER_FILE + body.len() * STEPS_PER_BYTE)?;
        let edited =
            [&body[..edit.span.start], edit.replacement.as_bytes(), &body[edit.span.end..]];
        let edited = Robots::parse_with_limit(edited.concat(), MAX_SIZE_LIMIT);
        for engine in [Engine::Google, Engine::Rfc9309, Engine::Yandex] {
            let diff = Diff::within(self.robots, &edited, engine, &[], &self.budget);
            let diff = diff.map_err(|_| OverBudget)?;
            let mut changes =
                diff.changes("/").filter(|change| !Crawler::never_fetches(change.agent));
            let blocked = changes.find(|change| change.new.verdict() == Verdict::Disallowed);
            if let Some(change) = blocked {
                return Ok(Some(match change.agent {
                    "*" => "every crawler without a group of its own".to_owned(),
                    agent => format!("`{}`", quote(agent.as_bytes())),
                }));
            }
        }
        Ok(None)
    }

    /// False if `edit` changes no user-agent line and no rule that matches `/`, and is not between
    /// two user-agent lines, where it could merge or split groups.
    fn may_affect_home_page(&self, edit: &Fix) -> Result<bool, OverBudget> {
        let body = self.robots.body();
        let (before, after) = (&body[..edit.span.start], &body[edit.span.end..]);
        let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1);
        let removes_whole_lines = start == edit.span.start
            && edit.replacement.is_empty()
            && matches!(body[edit.span.clone()], [.., b'\n' | b'\r']);
        let rest = memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len());
        let rest = if removes_whole_lines { 0 } else { rest };
        let end = edit.span.end + rest;
        self.budget.spend(end - start)?;

        let new = [&before[start..], edit.replacement.as_bytes(), &after[..rest]].concat();
        let is_relevant =
            |line: Line<'_>| line.is_agent() || line.is_rule() && may_match_home_page(line.value());
        let has_relevant_line = |text: &[u8]| Document::parse(text).lines().any(is_relevant);
        let above =
            self.group_boundaries.partition_point(|&(offset, _)| offset < start).checked_sub(1);
        let below = self.group_boundaries.partition_point(|&(offset, _)| offset < end);
        let is_agent =
            |index: usize| self.group_boundaries.get(index).is_some_and(|&(_, is_agent)| is_agent);
        let is_between_agents = above.is_some_and(is_agent) && is_agent(below);
        Ok(is_between_agents || has_relevant_line(&body[start..end]) || has_relevant_line(&new))
    }
}

fn may_match_home_page(pattern: &[u8]) -> bool {
    let directory = crate::engine::index_page_directory(pattern);
    pattern::matches(directory.unwrap_or(pattern), b"/")
}
