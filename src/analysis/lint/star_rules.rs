//! Detects `*` rules that a crawler ignores because it has its own group.

use super::Code;
use super::findings::{Findings, quote};
use crate::analysis::agent_index::Audience;
use crate::analysis::prover::{Answer, OverBudget, Prover};
use crate::engine::Crawler;
use crate::matcher::{Rule, RuleKind, pattern};
use crate::rules::Rules;
use crate::syntax::printable;

pub fn check(
    findings: &mut Findings<'_>,
    global: &Rules,
    own: &Rules,
    audience: &Audience<'_>,
) -> Result<(), OverBudget> {
    let covers_all = |rule: Rule<'_>| matches!(pattern::core(rule.pattern), (b"" | b"/", false));
    let decides_every_path = own.iter().len() > 0 && own.iter().all(covers_all)
        || own.iter().any(|rule| !rule.pattern.is_empty() && covers_all(rule));
    let never_fetches = Crawler::never_fetches(audience.agent);
    let Some(line) = audience.first_line().filter(|_| !decides_every_path && !never_fetches) else {
        return Ok(());
    };
    // If `*` is fully disallowed, named groups form a deliberate allowlist.
    findings.budget.spend(global.iter().len())?;
    let is_blocking = |rule: &Rule<'_>| rule.kind == RuleKind::Disallow && !rule.pattern.is_empty();
    if global.iter().filter(is_blocking).any(covers_all) {
        return Ok(());
    }

    let prover = Prover::within(&findings.budget);
    for (id, rule) in global.iter().enumerate().filter(|(_, rule)| is_blocking(rule)) {
        let Answer::Witness(path) = prover.find_unmatched(global, id, own) else {
            findings.budget.check()?;
            continue;
        };
        let (name, path, number) = (quote(line.value()), quote(path.as_bytes()), rule.line);
        let message = format!(
            "`{name}` has its own group and ignores the rules for `*`, \
             so it may fetch `{path}` despite line {number}"
        );
        let repeated = format!("Disallow: {}", printable(rule.pattern));
        let last_agent = audience.groups()[0].agents().last().unwrap_or(line);
        let suggestion = findings.insert_below(&last_agent, &repeated);
        let help = format!("repeat the `*` rules that should bind it, such as `{repeated}`");
        findings.at_value(Code::StarRulesHidden, &line, message).help(help).suggest(suggestion);
        break;
    }
    Ok(())
}
