//! Runs the cross-rule checks once for each crawler that the file names.

use std::collections::HashSet;

use url::Url;

use super::findings::Findings;
use super::shadows::ShadowedRules;
use super::{disagreements, home_page, resources, star_rules};
use crate::analysis::agent_index::AgentIndex;
use crate::analysis::prover::{OverBudget, Prover};
use crate::engine::{Crawler, Engine};

pub fn check(findings: &mut Findings<'_>, origin: Option<&Url>) -> Result<(), OverBudget> {
    let budget = findings.budget.clone();
    let index = AgentIndex::new(findings.robots, Engine::Google);
    let audience = |name| index.audience(name).expect("a bare crawler name is a valid agent");
    let (global, google, bing) = (audience("*"), audience("Googlebot"), audience("bingbot"));
    let global_rules = index.rules(&global);
    let [google_rules, bing_rules] =
        [&google, &bing].map(|named| (named.key != global.key).then(|| index.rules(named)));
    let google_rules = google_rules.as_ref().unwrap_or(&global_rules);
    home_page::check(findings, google_rules, bing_rules.as_ref(), &global_rules)?;
    resources::check(findings, google_rules, origin)?;

    let mut shadows = ShadowedRules::default();
    shadows.add(&global, &global_rules, &Prover::within(&budget))?;
    disagreements::check(findings, &global_rules, &global)?;
    let mut seen = HashSet::new();
    for audience in index.names().into_iter().filter_map(|name| index.audience(name).ok()) {
        budget.spend(audience.lookup_steps)?;
        let follows_global =
            Crawler::find(audience.agent).is_none_or(|crawler| crawler.follows_global);
        if audience.key == global.key || !seen.insert((audience.key.clone(), follows_global)) {
            continue;
        }
        budget.spend(audience.compile_steps())?;
        let rules = index.rules(&audience);
        shadows.add(&audience, &rules, &Prover::within(&budget))?;
        disagreements::check(findings, &rules, &audience)?;
        if follows_global {
            star_rules::check(findings, &global_rules, &rules, &audience)?;
        }
    }
    shadows.report(findings);
    Ok(())
}
