//! Whether the main search engines may fetch the home page.

use super::findings::{Findings, replace};
use super::{Code, Severity};
use crate::analysis::prover::{Answer, OverBudget, Prover};
use crate::engine::Verdict;
use crate::matcher::Rule;
use crate::rules::Rules;

/// `bing` is `Some` only if bingbot has its own group. Blocking any other named crawler is assumed
/// to be intentional.
pub fn check(
    findings: &mut Findings<'_>,
    google: &Rules,
    bing: Option<&Rules>,
    global: &Rules,
) -> Result<(), OverBudget> {
    let mut reported = Vec::new();
    let crawlers = [("Googlebot", "Google Search", Some(google)), ("bingbot", "Bing", bing)];
    for (crawler, engine, rules) in crawlers {
        let Some(rules) = rules else { continue };
        let rule = find_blocking_rule(rules).filter(|rule| !reported.contains(&rule.line));
        let Some(rule) = rule else { continue };
        reported.push(rule.line);
        let line = findings.get_line(rule.line);
        let allowed_path = Prover::within(&findings.budget).find_any(&[(rules, Verdict::Allowed)]);
        let is_fully_blocked = allowed_path == Answer::None;
        let message = if is_fully_blocked {
            format!("{crawler} may fetch nothing, so the site's content drops out of {engine}")
        } else {
            format!("{crawler} may not fetch the home page, so {engine} cannot show what is on it")
        };
        let mut groups = findings.robots.groups();
        let group = groups.find(|group| group.line_numbers().contains(&rule.line));
        let (help, suggestion) = if group.is_some_and(|group| group.agents().count() > 1) {
            ("the rule binds each name above it; if it is meant for others, part the groups", None)
        } else {
            let help =
                "if the site is live, leave this `Disallow:` empty, or block only some paths";
            (help, replace(&line, line.value_span(), ""))
        };
        let finding =
            findings.at_value(Code::SiteBlocked, &line, message).help(help).suggest(suggestion);
        finding.severity_if(!is_fully_blocked || crawler != "Googlebot", Severity::Warning);
    }

    if let Some(rule) = find_blocking_rule(global).filter(|rule| !reported.contains(&rule.line)) {
        let among_them = if bing.is_none() { ", bingbot among them," } else { "" };
        let message = format!(
            "crawlers without a group of their own{among_them} may not fetch the home page"
        );
        let line = findings.get_line(rule.line);
        let help = "keep it if only the named crawlers are welcome";
        findings.at_value(Code::SiteBlocked, &line, message).help(help).severity = Severity::Info;
    }
    findings.budget.check()
}

fn find_blocking_rule(rules: &Rules) -> Option<Rule<'_>> {
    let decision = rules.decide_path("/");
    decision.rule().filter(|_| decision.verdict() == Verdict::Disallowed)
}
