//! A body whose lines are parsed lazily.
//!
//! Most queries concern one crawler, while most of a body concerns others or is not robots.txt. So
//! the user-agent lines are located first, and only the groups that apply to the crawler are
//! parsed. The remaining lines are parsed on demand.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::{Grammar, Group, Line, Lines};
use crate::ffi::{self, AgentLine, Record};

#[derive(Clone)]
pub(crate) struct Document<'a> {
    body: Cow<'a, [u8]>,
    agents: Vec<Agent>,
    line_count: u32,
    /// One for each line.
    records: OnceLock<Vec<Record>>,
}

#[derive(Clone)]
struct Agent {
    line: AgentLine,
    /// Records from this line to the end of its group, plus the next group's first line.
    excerpt: OnceLock<Box<[Record]>>,
}

impl<'a> Document<'a> {
    #[inline]
    pub fn parse(body: impl Into<Cow<'a, [u8]>>) -> Self {
        let body = body.into();
        let mut agents = Vec::new();
        let line_count = ffi::find_agent_lines(&body, |found| {
            agents.extend(found.iter().map(|&line| Agent { line, excerpt: OnceLock::new() }));
        });
        Self { body, agents, line_count, records: OnceLock::new() }
    }

    #[inline]
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    #[inline]
    fn all(&self) -> Lines<'_> {
        Lines::new(&self.body, self.records.get_or_init(|| ffi::parse_lines(&self.body)), 1)
    }

    #[inline]
    pub fn lines(&self) -> impl ExactSizeIterator<Item = Line<'_>> + Clone {
        self.all().iter()
    }

    pub fn line(&self, number: u32) -> Option<Line<'_>> {
        self.all().get((number as usize).checked_sub(1)?)
    }

    #[inline]
    pub fn groups(&self, grammar: Grammar) -> impl Iterator<Item = Group<'_>> {
        Group::all_in(self.all(), grammar)
    }

    /// The user-agent lines that `grammar` accepts, each with its index in `agents`.
    #[inline]
    pub fn agent_lines(&self, grammar: Grammar) -> impl Iterator<Item = (usize, Line<'_>)> + Clone {
        let agents = self.agents.iter();
        let lines =
            agents.map(|agent| Line::new(&self.body, &agent.line.record, agent.line.number));
        lines.enumerate().filter(move |(_, line)| grammar.is_agent(line))
    }

    /// The group of the user-agent line `agents[index]`, from that line on.
    #[inline]
    pub fn group_from(&self, index: usize, grammar: Grammar) -> Group<'_> {
        let Agent { line, excerpt } = &self.agents[index];
        if self.records.get().is_none() {
            let records = excerpt.get_or_init(|| self.parse_group(index));
            let lines = Lines::new(&self.body, records, line.number);
            let group = Group::first_in(lines, grammar);
            // A stricter grammar may not see the group end where Google's does.
            if group.lines().len() < records.len() || lines.numbers().end > self.line_count {
                return group;
            }
        }
        Group::first_in(self.all().from(line.number as usize - 1), grammar)
    }

    /// Parses from one user-agent line to the next until a rule has appeared between two of them.
    fn parse_group(&self, index: usize) -> Box<[Record]> {
        let mut records = Vec::new();
        let mut has_rule = false;
        for (index, Agent { line, .. }) in self.agents.iter().enumerate().skip(index) {
            if has_rule {
                records.push(line.record);
                break;
            }
            let next = self.agents.get(index + 1).map(|next| next.line.number);
            let between = (next.unwrap_or(self.line_count + 1) - line.number - 1) as usize;
            let capacity = 1 + between + usize::from(next.is_some());
            // Most groups have one user-agent line, and then this is the exact size.
            if records.is_empty() {
                records.reserve_exact(capacity)
            } else {
                records.reserve(capacity)
            }
            records.push(line.record);
            let start = records.len();
            ffi::append_lines(&self.body, line.next_line, between, &mut records);
            has_rule = records[start..].iter().any(|record| Grammar::GOOGLE.closes_run(record));
        }
        records.into()
    }
}
