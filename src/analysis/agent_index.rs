//! A sorted index of a file's user-agent lines, for analyses that resolve every name in the file
//! and cannot afford a full scan for each.

use std::cell::Cell;
use std::collections::HashSet;

use crate::analysis::prover::{Budget, OverBudget};
use crate::engine::{Agent, AgentError, Engine, GroupResolution, Name, Selection, crawler_name};
use crate::robots::Robots;
use crate::rules::Rules;
use crate::syntax::extension::Record;
use crate::syntax::{Grammar, Group, Line, leading_name};

/// Costs in [`Budget`] steps. They also bound the memory that compiling uses.
const STEPS_PER_AGENT_LINE: usize = 2;
const STEPS_PER_COMPILED_LINE: usize = 4;
const COMPILED_BYTES_PER_STEP: usize = 2;

pub struct AgentIndex<'a> {
    robots: &'a Robots,
    engine: Engine,
    /// For each of the engine's grammars, its own first: the lines, sorted by `value`.
    sorted: Vec<(Grammar, Vec<Entry<'a>>)>,
}

struct Entry<'a> {
    /// In lower case.
    value: Vec<u8>,
    line: Line<'a>,
    group: Group<'a>,
}

/// One agent and the groups that apply to it.
pub struct Audience<'a> {
    pub agent: &'a str,
    /// `None` if the engine does not model this crawler.
    pub resolution: Option<GroupResolution<'a, 'a>>,
    /// Audiences of one file with equal keys get equal verdicts.
    pub key: AudienceKey,
    /// The [`Budget`] cost of resolving its groups.
    pub lookup_steps: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum AudienceKey {
    Unsupported,
    /// Alternative dialects may distinguish this crawler from others with the same groups.
    Crawler(String),
    /// For its own groups and each restriction: whether the grammar is lenient, and the group ids.
    Groups(Vec<(bool, Vec<usize>)>),
}

impl<'a> Audience<'a> {
    /// Its own groups.
    pub fn groups(&self) -> &[Group<'a>] {
        self.resolution.as_ref().map_or(&[], |resolution| &resolution.own.selection.groups)
    }

    /// The first line with the name on its own groups.
    pub fn first_line(&self) -> Option<Line<'a>> {
        self.groups().first()?.agents().next()
    }

    pub fn compile_steps(&self) -> usize {
        let mut steps = 0;
        for resolved in self.resolution.iter().flat_map(GroupResolution::all) {
            let groups = resolved.selection.groups.iter();
            steps +=
                groups.map(|group| group.lines().len()).sum::<usize>() * STEPS_PER_COMPILED_LINE;
            steps += resolved.selection.counts().pattern_bytes / COMPILED_BYTES_PER_STEP;
        }
        steps
    }

    /// The `records` of its file that apply to it.
    pub fn records<'r>(
        &self,
        records: &'r [Record],
        budget: &Budget,
    ) -> Result<Vec<&'r Record>, OverBudget> {
        let applicable =
            self.resolution.as_ref().map(|entry| entry.records(records)).unwrap_or_default();
        budget.spend(applicable.len())?;
        Ok(applicable)
    }
}

impl<'a> AgentIndex<'a> {
    pub fn new(robots: &'a Robots, engine: Engine) -> Self {
        let robots = robots.as_read_by(engine);
        let profile = engine.profile();
        let mut sorted = Vec::new();
        for source in [Some(profile), profile.also_obeys].into_iter().flatten() {
            let mut entries = Vec::new();
            for group in robots.document.groups(source.dialect.grammar) {
                for line in group.agents() {
                    let value = line.value().to_ascii_lowercase();
                    entries.push(Entry { value, line, group: group.clone() });
                }
            }
            entries.sort_by(|a, b| a.value.cmp(&b.value));
            sorted.push((source.dialect.grammar, entries));
        }
        Self { robots, engine, sorted }
    }

    /// The distinct names that select a group, in file order, without `*`.
    pub fn names(&self) -> Vec<&'a str> {
        let mut lines: Vec<Line<'a>> = self.sorted[0].1.iter().map(|entry| entry.line).collect();
        lines.sort_by_key(Line::number);
        let mut names: Vec<&str> =
            lines.iter().filter_map(|line| self.find_matching_name(line.value())).collect();
        let mut seen = HashSet::new();
        names.retain(|name| !name.starts_with('*') && seen.insert(name.to_ascii_lowercase()));
        names
    }

    /// Other agents that select a group: each value verbatim, and as Google truncates it. Most
    /// resolve to the same groups as one of [`names`](Self::names).
    pub fn get_raw_names(&self) -> Vec<&'a str> {
        let values =
            self.sorted.iter().flat_map(|(_, entries)| entries).map(|entry| entry.line.value());
        let raw_values = values.filter(|value| leading_name(value).len() < value.len());
        let texts = raw_values.flat_map(|value| [value, leading_name(value)]);
        let agents = texts.filter_map(|text| str::from_utf8(text).ok());
        agents.filter(|agent| !agent.starts_with('*') && crawler_name(agent).is_ok()).collect()
    }

    /// A name that matches the user-agent `value`: as written, or else as Google truncates it.
    fn find_matching_name(&self, value: &'a [u8]) -> Option<&'a str> {
        [value, leading_name(value)].into_iter().find_map(|text| {
            let name = crawler_name(str::from_utf8(text).ok()?).ok()?;
            let is_match = crawler_name(name) == Ok(name)
                && Name::lenient(name).matches(value, self.sorted[0].0);
            is_match.then_some(name)
        })
    }

    pub fn audience(&self, agent: &'a str) -> Result<Audience<'a>, AgentError> {
        let profile = self.engine.profile();
        let lines_read = Cell::new(0);
        let select = |chain: &[Name<'_>], grammar| self.select(chain, grammar, &lines_read);
        let resolution = GroupResolution::new(profile, &Agent::new(&[agent])?, select);
        let key = match &resolution {
            None => AudienceKey::Unsupported,
            Some(resolution) if profile.alternatives.is_empty() => {
                let groups = resolution.all().map(|resolved| {
                    let ids = resolved.selection.groups.iter().map(Group::id).collect();
                    (resolved.dialect.grammar.lenient, ids)
                });
                AudienceKey::Groups(groups.collect())
            }
            Some(resolution) => AudienceKey::Crawler(resolution.chain[0].text.to_owned()),
        };
        let lookup_steps = lines_read.get() * STEPS_PER_AGENT_LINE;
        Ok(Audience { agent, resolution, key, lookup_steps })
    }

    /// Equivalent to [`Selection::of_chain`], but reads only the matching lines.
    fn select(
        &self,
        chain: &[Name<'_>],
        grammar: Grammar,
        lines_read: &Cell<usize>,
    ) -> Selection<'a> {
        let mut selection = Selection::default();
        for (chain_index, name) in chain.iter().enumerate() {
            let mut entries = self.find_entries(name, grammar);
            if !entries.is_empty() {
                lines_read.update(|count| count + entries.len());
                entries.dedup_by_key(|entry| entry.group.id());
                let groups = entries.iter().map(|entry| entry.group.starting_at(&entry.line));
                selection.groups.extend(groups);
                selection.chain_index = Some(chain_index);
                break;
            }
        }
        selection
    }

    /// In file order.
    fn find_entries(&self, name: &Name<'_>, grammar: Grammar) -> Vec<&Entry<'a>> {
        let lines = self.sorted.iter().find(|(known, _)| *known == grammar);
        let (_, all) = lines.expect("`new` indexes every grammar of the engine");
        let lower = name.text.as_bytes().to_ascii_lowercase();
        let first = all.partition_point(|entry| entry.value < lower);
        let mut entries: Vec<&Entry<'a>> = all[first..]
            .iter()
            .take_while(|entry| entry.value.starts_with(&lower))
            .filter(|entry| name.matches(&entry.value, grammar))
            .collect();
        entries.sort_by_key(|entry| entry.line.number());
        entries
    }

    /// The same as [`Robots::rules_for`] the audience's agent.
    pub fn rules(&self, audience: &Audience<'a>) -> Rules {
        self.robots.compile(self.engine, audience.resolution.as_ref())
    }
}
