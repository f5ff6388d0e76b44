//! Resolves the groups that apply to one agent under one engine.

use super::{AI_TRAINING_TOKEN, Agent, Agents, Chain, Dialect, Name, Profile, Selection};
use crate::syntax::extension::{Kind, Record};
use crate::syntax::{Grammar, Group};

/// Selected groups, the name that selected them, and the dialect of their rules.
#[derive(Clone)]
pub struct ResolvedGroups<'a, 'n> {
    pub dialect: &'static Dialect,
    pub selection: Selection<'a>,
    pub name: Option<&'n str>,
}

impl ResolvedGroups<'_, '_> {
    fn has_same_groups(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|resolved| resolved.selection.groups.iter());
        std::ptr::eq(self.dialect, other.dialect) && ours.map(Group::id).eq(theirs.map(Group::id))
    }
}

#[derive(Clone)]
pub struct GroupResolution<'a, 'n> {
    pub chain: Chain<'n>,
    /// Another chain that the crawler may follow; empty if there is none.
    pub alternative_chain: &'static [&'static str],
    /// The groups that give the agent its permissions.
    pub own: ResolvedGroups<'a, 'n>,
    /// Groups that can only restrict: the agent's own under a second dialect, and those of other
    /// names in its header.
    pub restrictions: Vec<ResolvedGroups<'a, 'n>>,
}

impl<'a, 'n> GroupResolution<'a, 'n> {
    /// `select` finds a chain's groups. Returns `None` if the engine does not model the crawler.
    #[inline]
    pub fn new(
        profile: &'static Profile,
        agent: &Agent<'n>,
        select: impl Fn(&[Name<'_>], Grammar) -> Selection<'a>,
    ) -> Option<Self> {
        let resolved = |profile: &'static Profile, chain: &[Name<'n>]| {
            let selection = select(chain, profile.dialect.grammar);
            let name = selection.chain_index.map(|chain_index| chain[chain_index].text);
            ResolvedGroups { dialect: &profile.dialect, selection, name }
        };
        let (chain, alternative_chain) = profile.chains(agent)?;
        let own = resolved(profile, &chain);
        let mut restrictions = Vec::new();
        if let Some(second) = profile.also_obeys
            && let Some((second_chain, _)) = second.chains(agent)
        {
            restrictions.push(resolved(second, &second_chain));
        }

        // An engine that models only its vendor's crawlers knows their headers.
        if !agent.mentions.is_empty() && !matches!(profile.agents, Agents::Listed(_)) {
            for source in [Some(profile), profile.also_obeys].into_iter().flatten() {
                let is_strict = !source.dialect.grammar.lenient;
                let versioned = agent.versioned_mentions.iter().filter(|_| is_strict);
                for mention in agent.mentions.iter().chain(versioned) {
                    if !chain.iter().any(|name| name.text.eq_ignore_ascii_case(mention)) {
                        restrictions.push(resolved(source, &[Name::whole(mention)]));
                    }
                }
            }
        }
        restrictions.retain(|resolved| resolved.name.is_some());
        Some(Self { chain, alternative_chain, own, restrictions })
    }

    /// The agent's own groups, and then those that restrict it.
    pub fn all(&self) -> impl Iterator<Item = &ResolvedGroups<'a, 'n>> {
        [&self.own].into_iter().chain(&self.restrictions)
    }

    /// Whether the agent is the shared opt-out from AI training, and no group names it.
    #[inline]
    pub fn is_unstated_opt_out(&self) -> bool {
        self.own.name.is_none() && self.chain[0].text.eq_ignore_ascii_case(AI_TRAINING_TOKEN)
    }

    /// Whether both have the same rules from the same lines, and so return the same decisions.
    pub fn decides_like(&self, other: &Self) -> bool {
        // A decision caused by another name in a header must be attributed to that name.
        let has_one_name = |resolution: &Self| {
            resolution.restrictions.iter().all(|other| other.name == resolution.own.name)
        };
        self.restrictions.len() == other.restrictions.len()
            && self.all().zip(other.all()).all(|(ours, theirs)| ours.has_same_groups(theirs))
            && has_one_name(self)
            && has_one_name(other)
            && self.is_unstated_opt_out() == other.is_unstated_opt_out()
    }

    /// Only meaningful if [`decides_like`](Self::decides_like) is true.
    pub fn has_same_name_and_records(&self, other: &Self) -> bool {
        let mut pairs = self.all().zip(other.all());
        self.own.name == other.own.name
            && pairs.all(|(ours, theirs)| ours.selection.has_same_lines(&theirs.selection))
    }

    /// The `records` that apply to the agent, in file order. Restrictions contribute only delays.
    pub fn records<'r>(&self, records: &'r [Record]) -> Vec<&'r Record> {
        let mut applicable: Vec<&Record> = self.own.selection.records(records).collect();
        if self.restrictions.is_empty() {
            return applicable;
        }
        for restriction in &self.restrictions {
            let is_delay =
                |record: &&Record| matches!(record.kind, Kind::CrawlDelay | Kind::RequestRate);
            applicable.extend(restriction.selection.records(records).filter(is_delay));
        }
        applicable.sort_by_key(|record| record.line);
        applicable.dedup_by_key(|record| record.line);
        applicable
    }
}
