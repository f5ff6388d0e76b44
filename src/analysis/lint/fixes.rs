//! Demotes a fix to a suggestion if it could change a strict engine's verdict against the author's
//! intent.

use std::collections::HashSet;

use super::code::Code;
use super::directives::may_be_misspelt_agent_line;
use super::findings::Findings;
use crate::syntax::{Key, Line};

pub fn demote_ambiguous(findings: &mut Findings<'_>) {
    if findings.diagnostics.iter().all(|diagnostic| diagnostic.fix.is_none()) {
        return;
    }
    let groups: Vec<_> = findings.robots.groups().collect();
    // Whether strict engines, once the fixes are applied, also start a group at `groups[index]`.
    let has_clear_start = |index: usize| {
        index == 0
            || index == groups.len()
            || groups[index - 1].rules().any(|line| has_clear_intent(&line))
                && groups[index].agents().any(|line| has_clear_intent(&line))
    };
    let (mut ambiguous_lines, mut lines_between_agents) = (HashSet::new(), HashSet::new());
    for (index, group) in groups.iter().enumerate() {
        let mut unknown_lines = group.lines().filter(|line| line.key() == Key::Unknown);
        let has_misspelt_agent_key = unknown_lines.any(|line| may_be_misspelt_agent_line(&line));
        // Activating a line here could apply one crawler's rules to another.
        if has_misspelt_agent_key || !has_clear_start(index) || !has_clear_start(index + 1) {
            ambiguous_lines.extend(group.line_numbers());
        }
        let last_agent = group.agents().last().map_or(0, |line| line.number());
        lines_between_agents.extend(group.line_numbers().start..last_agent);
    }
    let unclear_lines = findings.robots.lines().filter(|line| !has_clear_intent(line));
    ambiguous_lines.extend(unclear_lines.map(|line| line.number()));

    for diagnostic in findings.diagnostics.iter_mut().filter(|diagnostic| diagnostic.fix.is_some())
    {
        let unsafe_lines = match diagnostic.code {
            Code::AcceptedTypo | Code::MissingColon => &ambiguous_lines,
            // Yandex and Bing may end a group at any record.
            Code::SitemapEmpty => &lines_between_agents,
            _ => continue,
        };
        if diagnostic.line.is_some_and(|number| unsafe_lines.contains(&number)) {
            diagnostic.suggestion = diagnostic.fix.take();
        }
    }
}

/// False for an extended key, and for two words that may be prose, such as `Allow cookies`.
fn has_clear_intent(line: &Line<'_>) -> bool {
    let is_path = matches!(line.value(), [b'/' | b'*', ..]);
    !line.has_extended_key() && (is_path || !line.is_rule() || !line.lacks_colon())
}
