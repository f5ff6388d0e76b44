//! Compiles an agent's resolved groups into [`Rules`].

use std::borrow::Cow;
use std::time::Duration;

use super::agent_rules::{Ambiguity, Overlay, Restriction, Rules};
use crate::engine::{
    AlternativeDialect, Chain, Dialect, Disagreement, GroupResolution, Name, Profile,
    ResolvedGroups, Selection, Source,
};
use crate::matcher::RuleTable;
use crate::syntax::Document;
use crate::syntax::extension::{self, Kind};

/// The parts of a parsed file that compilation needs.
#[derive(Clone, Copy)]
pub struct File<'a> {
    pub document: &'a Document<'a>,
    /// The body's length before truncation.
    pub full_length: usize,
    /// The status policy's answer for the whole origin, if it has one.
    pub answer: Option<Source>,
}

impl<'a> File<'a> {
    #[inline]
    pub fn compile(self, profile: &Profile, resolution: Option<&GroupResolution<'a, '_>>) -> Rules {
        let Some(resolution) = resolution else {
            let note = "the engine models only its vendor's own crawlers";
            return Rules::answering(Source::UnsupportedCrawler, note);
        };
        if let Some(source) = self.answer {
            return Rules::answering(source, "");
        }
        if let Some((source, note)) = (profile.limits)(self.document, self.full_length) {
            return Rules::answering(source, note);
        }
        let own = &resolution.own;
        if resolution.is_unstated_opt_out() {
            let note = "not stated: no group names it, and `*` never binds it";
            return Rules::answering(Source::DefaultAllow, note);
        }

        let table = own.dialect.compile(self.document, &own.selection);
        let mut rules = Rules::of_table(table, Some(own.dialect.normalization));
        rules.group = own.name.map(owned_name);
        rules.always_allows_robots_txt = profile.always_allows_robots_txt;
        // The same lines have the same delay in every dialect.
        let others = resolution.restrictions.iter().map(|other| &other.selection);
        let others = others.filter(|other| !other.has_same_lines(&own.selection));
        rules.delay = others.chain([&own.selection]).filter_map(get_max_delay).max();
        if !profile.alternatives.is_empty() {
            rules.ambiguities = self.find_ambiguities(profile, resolution);
        }
        if !resolution.restrictions.is_empty() {
            let compile = |resolved| self.compile_restriction(resolved, own, &rules.table);
            rules.restrictions = resolution.restrictions.iter().map(compile).collect();
        }
        rules.table_decides_plain_paths =
            rules.ambiguities.iter().all(|ambiguity| ambiguity.rules.table.is_none())
                && !rules.restrictions.iter().any(|restriction| restriction.affects_plain_paths);
        rules
    }

    fn compile_restriction(
        self,
        resolved: &ResolvedGroups<'a, '_>,
        own: &ResolvedGroups<'a, '_>,
        own_table: &RuleTable,
    ) -> Restriction {
        let disagreement = if !resolved.selection.has_same_rules(&own.selection) {
            Disagreement::AnyPath
        } else {
            let mut lines = own.selection.lines().peekable();
            let special = own_table.special_lines().filter_map(|number| {
                while lines.next_if(|line| line.number() < number).is_some() {}
                lines.peek().copied()
            });
            let disagreements = special.map(|line| Dialect::get_disagreement(&line));
            disagreements.max().unwrap_or(Disagreement::None)
        };
        let compile = || resolved.dialect.compile(self.document, &resolved.selection);
        let table = (disagreement != Disagreement::None).then(compile);
        Restriction {
            rules: Overlay { normalization: resolved.dialect.normalization, table },
            affects_plain_paths: disagreement == Disagreement::AnyPath,
            group: resolved.name.map(owned_name),
        }
    }

    /// The alternative dialects that can change a verdict in this file.
    fn find_ambiguities(
        self,
        profile: &Profile,
        resolution: &GroupResolution<'a, '_>,
    ) -> Box<[Ambiguity]> {
        let own = &resolution.own.selection;
        let mut ambiguities = Vec::new();
        let other_groups = |dialect: &Dialect, chain: &[Name<'_>]| {
            let selection = Selection::of_chain(self.document, dialect.grammar, chain);
            (!selection.has_same_rules(own)).then_some(selection)
        };
        let alternative_chain: Chain<'_> =
            resolution.alternative_chain.iter().copied().map(Name::lenient).collect();
        if !alternative_chain.is_empty()
            && let Some(selection) = other_groups(&profile.dialect, &alternative_chain)
        {
            let table = Some(profile.dialect.compile(self.document, &selection));
            let rules = Overlay { normalization: profile.dialect.normalization, table };
            ambiguities.push(Ambiguity { note: AlternativeDialect::CHAIN_AMBIGUITY, rules });
        }
        for alternative in profile.alternatives {
            let mut dialect = profile.dialect;
            (alternative.change)(&mut dialect);
            let table = if dialect.grammar != profile.dialect.grammar {
                let other = other_groups(&dialect, &resolution.chain);
                other.map(|other| dialect.compile(self.document, &other))
            } else if own.rules().any(|line| (alternative.affects)(line.value())) {
                Some(dialect.compile(self.document, own))
            } else {
                None
            };
            if table.is_some() || dialect.normalization != profile.dialect.normalization {
                let rules = Overlay { normalization: dialect.normalization, table };
                ambiguities.push(Ambiguity { note: alternative.ambiguity, rules });
            }
        }
        ambiguities.into()
    }
}

/// Most agents resolve to `*`, which needs no allocation.
#[inline]
fn owned_name(name: &str) -> Cow<'static, str> {
    if name == "*" { "*".into() } else { name.to_owned().into() }
}

#[inline]
fn get_max_delay(selection: &Selection<'_>) -> Option<Duration> {
    if !selection.counts().has_unknown_keys {
        return None;
    }
    let delays = selection.lines().filter_map(|line| match Kind::of(&line)? {
        kind @ (Kind::CrawlDelay | Kind::RequestRate) => kind.parse(line.value()),
        _ => None,
    });
    delays.filter_map(|value| extension::Value::delay(&value)).max()
}
