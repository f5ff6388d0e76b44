//! Detects rule combinations on which engines return different verdicts.

use super::Code;
use super::findings::{Findings, quote};
use crate::analysis::agent_index::Audience;
use crate::analysis::prover::OverBudget;
use crate::engine::{Dialect, index_page_directory};
use crate::matcher::{RuleKind, RuleTable, pattern};
use crate::rules::Rules;
use crate::syntax::printable;

pub fn check(
    findings: &mut Findings<'_>,
    rules: &Rules,
    audience: &Audience<'_>,
) -> Result<(), OverBudget> {
    let find_disallow = |pattern: &[u8]| {
        rules.iter().find(|rule| rule.kind == RuleKind::Disallow && rule.pattern == pattern)
    };
    if let (Some(empty), Some(disallow_all)) = (find_disallow(b""), find_disallow(b"/")) {
        let message = format!(
            "with `Disallow: /` on line {}, Google blocks everything, \
             but Yandex takes this line to allow everything",
            disallow_all.line
        );
        let line = findings.get_line(empty.line);
        let help = "decide whether these crawlers are welcome, and keep only the line that says so";
        findings.at_key(Code::EnginesDisagree, &line, message).help(help);
    }
    check_index_pages(findings, rules, audience)
}

fn check_index_pages(
    findings: &mut Findings<'_>,
    rules: &Rules,
    audience: &Audience<'_>,
) -> Result<(), OverBudget> {
    let Some(resolution) = &audience.resolution else { return Ok(()) };
    let mut without_index_pages = None;
    for rule in rules.iter().filter(|rule| rule.kind == RuleKind::Allow) {
        let Some(directory) = index_page_directory(rule.pattern) else { continue };
        let Some(path) = pattern::example_path(directory) else { continue };
        let rfc_table = without_index_pages.get_or_insert_with(|| {
            let dialect = Dialect { index_pages: false, ..Dialect::GOOGLE };
            dialect.compile(&findings.robots.document, &resolution.own.selection)
        });
        let blocks = |table: &RuleTable| {
            Ok(findings.budget.find(table, path.as_bytes())?.is_some_and(|id| table.blocks(id)))
        };
        if blocks(rfc_table)? && !blocks(&rules.table)? {
            let path = quote(path.as_bytes());
            let message =
                format!("Google takes this rule to allow `{path}` too, but RFC 9309 does not");
            let line = findings.get_line(rule.line);
            let allow = format!("Allow: {}$", printable(directory));
            let suggestion = findings.insert_below(&line, &allow);
            let help = format!("add `{allow}` if all crawlers may fetch it");
            findings.at_value(Code::EnginesDisagree, &line, message).help(help).suggest(suggestion);
        }
    }
    Ok(())
}
