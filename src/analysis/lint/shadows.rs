//! Detects rules that affect no verdict.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::findings::Findings;
use super::{Code, Severity};
use crate::analysis::agent_index::Audience;
use crate::analysis::prover::{OverBudget, Prover, RuleReachability};
use crate::matcher::Rule;
use crate::rules::Rules;
use crate::syntax::Line;

/// A group can apply to several audiences. A rule is reported only if it is shadowed for all.
#[derive(Default)]
pub struct ShadowedRules {
    /// Number of audiences, by group id.
    audience_counts: HashMap<usize, usize>,
    /// By line number: how many audiences the rule is shadowed for, and the reason for the first.
    by_line: BTreeMap<u32, (usize, ShadowReason)>,
}

#[derive(Clone, Copy)]
enum ShadowReason {
    /// Line number of the opposite rule that always wins.
    Overruled(u32),
    /// Line number of the shorter rule of the same kind.
    Covered(u32),
    NeverSent,
}

impl ShadowedRules {
    pub fn add<'r>(
        &mut self,
        audience: &Audience<'_>,
        rules: &'r Rules,
        prover: &Prover<'r>,
    ) -> Result<(), OverBudget> {
        for group in audience.groups() {
            *self.audience_counts.entry(group.id()).or_default() += 1;
        }
        let mut written: Vec<(usize, Rule<'_>)> = rules.iter().enumerate().collect();
        // Skip the implicit directory rule of an index page, which shares its line number.
        written.dedup_by_key(|(_, rule)| rule.line);
        written.retain(|(_, rule)| matches!(rule.pattern, [b'/' | b'*', ..]));
        let has_both_kinds = written.iter().any(|(_, rule)| rule.kind != written[0].1.kind);

        let mut shadows =
            if has_both_kinds { BTreeMap::new() } else { find_covered_rules(&written) };
        for (id, rule) in written {
            let has_second_rule =
                id + 1 < rules.table.len() && rules.table.line(id + 1) == rule.line;
            // Other unmatchable patterns are reported by the per-rule checks.
            let has_dot_segment = has_dot_segment(rule.pattern);
            if has_second_rule || !has_both_kinds && !has_dot_segment {
                continue;
            }
            let reason = match prover.get_reachability(rules, id, has_dot_segment)? {
                RuleReachability::MayWin => continue,
                RuleReachability::Overruled(by) => ShadowReason::Overruled(by.line),
                RuleReachability::NeverSent => ShadowReason::NeverSent,
            };
            shadows.insert(rule.line, reason);
        }
        for (line, shadow) in shadows {
            self.by_line.entry(line).or_insert((0, shadow)).0 += 1;
        }
        Ok(())
    }

    pub fn report(self, findings: &mut Findings<'_>) {
        if self.by_line.is_empty() {
            return;
        }
        // Strict crawlers skip a line with an extended key, so for them it shadows nothing.
        let extended_lines = findings.robots.lines().filter(|line| line.has_extended_key());
        let extended_lines: HashSet<u32> = extended_lines.map(|line| line.number()).collect();
        for group in findings.robots.groups() {
            for line in group.rules().filter(|line| !line.has_extended_key()) {
                if let Some((count, shadow)) = self.by_line.get(&line.number())
                    && self.audience_counts.get(&group.id()) == Some(count)
                    && shadow.other_line().is_none_or(|other| !extended_lines.contains(&other))
                {
                    shadow.report(findings, &line);
                }
            }
        }
    }
}

impl ShadowReason {
    fn other_line(self) -> Option<u32> {
        match self {
            Self::Overruled(line) | Self::Covered(line) => Some(line),
            Self::NeverSent => None,
        }
    }

    fn report(self, findings: &mut Findings<'_>, line: &Line<'_>) {
        let (remove, removal) = findings.remove_rule(line);
        match self {
            Self::Overruled(other) => {
                let message = format!(
                    "line {other} wins on every path that this rule matches, so it has no effect"
                );
                let help = format!("{remove}; the longer pattern wins, and an Allow wins a tie");
                findings.at_value(Code::ShadowedRule, line, message).help(help).suggest(removal);
            }
            Self::Covered(other) => {
                let message =
                    format!("line {other} already covers every path that this rule matches");
                let finding = findings.at_value(Code::ShadowedRule, line, message);
                finding.help(remove).suggest(removal).severity = Severity::Info;
            }
            Self::NeverSent => {
                let message = "clients resolve `.` and `..` before they send a path, so this rule \
                               never matches";
                let help = "write the path as a browser's address bar shows it";
                findings.at_value(Code::PatternUnreachable, line, message).help(help);
            }
        }
    }
}

fn has_dot_segment(pattern: &[u8]) -> bool {
    memchr::memchr_iter(b'.', pattern).any(|offset| {
        let rest = &pattern[offset + 1..];
        pattern[..offset].ends_with(b"/")
            && matches!(rest, [b'/', ..] | [b'.', b'/', ..] | [b'$'] | [b'.', b'$'])
    })
}

/// Finds rules that extend a shorter rule. All `rules` have one kind, so these are redundant.
fn find_covered_rules(rules: &[(usize, Rule<'_>)]) -> BTreeMap<u32, ShadowReason> {
    let mut sorted: Vec<&Rule<'_>> = rules.iter().map(|(_, rule)| rule).collect();
    sorted.sort_unstable_by_key(|rule| (rule.pattern, rule.line));
    let mut shadows = BTreeMap::new();
    let mut cover: Option<&Rule<'_>> = None;
    for rule in sorted {
        match cover.filter(|shorter| rule.pattern.starts_with(shorter.pattern)) {
            Some(same) if same.pattern == rule.pattern => {}
            Some(shorter) => drop(shadows.insert(rule.line, ShadowReason::Covered(shorter.line))),
            None => cover = Some(rule).filter(|rule| !rule.pattern.contains(&b'$')),
        }
    }
    shadows
}
