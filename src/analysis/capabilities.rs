//! The engines and the rulesets, as data.

use crate::engine::{Agents, Engine};
use crate::policy::{Cell, Row, Ruleset};

/// What this build of maycrawl can do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Capabilities {
    /// Incremented when a field changes meaning or is removed.
    pub schema_revision: u32,
    /// The matchers.
    pub engines: Vec<EngineInfo>,
    /// The status policies.
    pub rulesets: &'static [Ruleset],
    /// The version of `policy`.
    pub policy_revision: &'static str,
    /// Every cell of the policy table.
    pub policy: Vec<PolicyCell>,
}

/// One matcher.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct EngineInfo {
    /// Which one.
    pub engine: Engine,
    /// The version of the behaviour that it reproduces.
    pub revision: &'static str,
    /// Whether this build has it. Every build has them all.
    pub available: bool,
    /// Whether it follows a definition that its owner published, rather than a model of a tester.
    pub official: bool,
    /// The evidence that the implementation is based on.
    pub basis: &'static str,
    /// The default agent.
    pub main_crawler: &'static str,
    /// The only agents that it decides for; `None` for any.
    pub agents: Option<Vec<&'static str>>,
    /// The ambiguities that can make a decision `unverified`.
    pub doubts: Vec<&'static str>,
}

/// One cell of the policy table, with its row and column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct PolicyCell {
    /// The column.
    pub ruleset: Ruleset,
    /// The row.
    pub evidence: Row,
    /// The content.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub cell: Cell,
}

/// Lists the engines and the rulesets.
///
/// ```
/// let bing = &maycrawl::report::capabilities().engines[3];
/// assert_eq!(bing.agents.as_deref(), Some(&["bingbot", "AdIdxBot"][..]));
/// ```
pub fn capabilities() -> Capabilities {
    let engines = Engine::ALL.iter().map(|&engine| {
        let profile = engine.profile();
        let listed = if let Agents::Listed(listed) = profile.agents { Some(listed) } else { None };
        let chain = listed.map(|_| crate::engine::AlternativeDialect::CHAIN_AMBIGUITY);
        let dialects = profile.alternatives.iter().map(|alternative| alternative.ambiguity);
        EngineInfo {
            engine,
            revision: profile.revision,
            available: true,
            official: profile.official,
            basis: profile.basis,
            main_crawler: profile.main_crawler,
            agents: listed.map(|listed| listed.iter().map(|crawler| crawler.chain[0]).collect()),
            doubts: chain.into_iter().chain(dialects).collect(),
        }
    });
    let row = |&evidence| {
        Ruleset::ALL.iter().map(move |&ruleset| PolicyCell {
            ruleset,
            evidence,
            cell: ruleset.cell(evidence),
        })
    };
    Capabilities {
        schema_revision: 1,
        engines: engines.collect(),
        rulesets: Ruleset::ALL,
        policy_revision: Ruleset::REVISION,
        policy: Row::ALL.iter().flat_map(row).collect(),
    }
}
