//! Checks the structure of each group, and the file's set of groups.

use std::collections::HashMap;

use super::code::{Code, Severity};
use super::directives::may_be_misspelt_agent_line;
use super::findings::{Findings, quote};
use crate::engine::{AI_TRAINING_TOKEN, YANDEX_MAX_BYTES, find_rule_over_yandex_limit};
use crate::syntax::{Grammar, Group, Key, Line, Normalization};

pub fn check(findings: &mut Findings<'_>) {
    let robots = findings.robots;
    for group in robots.groups() {
        check_joined_groups(findings, &group);
        check_duplicates(findings, &group);
        check_training_token(findings, &group);
    }

    if robots.lines().filter(Line::is_agent).all(|line| line.value().is_empty()) {
        let message = "no User-agent line names a crawler, so everything is allowed";
        let help = "that is fine if you have nothing to block";
        findings.at_file(Code::NoUserAgent, message).help(help);
    }
    if robots.full_length() > YANDEX_MAX_BYTES {
        let message =
            "the file is over 500,000 bytes, so Yandex ignores it and may fetch everything";
        let help = "merge rules with `*`, and drop comments";
        findings.at_file(Code::EnginesDisagree, message).help(help);
    } else if let Some(line) = find_rule_over_yandex_limit(&robots.document) {
        let message = "Yandex takes at most 2,048 rules of 1,024 characters, and what it does from \
                       here on is unknown";
        let help = "merge or shorten rules with `*`";
        findings.at_value(Code::EnginesDisagree, &line, message).help(help);
    }
}

/// Detects user-agent lines separated only by non-rule lines, so one group looks like two.
fn check_joined_groups(findings: &mut Findings<'_>, group: &Group<'_>) {
    if group.rules().next().is_none() {
        return;
    }
    let mut last_agent: Option<Line<'_>> = None;
    let mut key_between = None;
    for line in group.lines().take_while(|line| !line.is_rule()) {
        match line.key() {
            Key::UserAgent => {
                // A blank line between named agents is common, but after `*` it suggests a new
                // group.
                let blank_line = last_agent
                    .filter(|previous| previous.value() == b"*" && line.value() != b"*")
                    .filter(|previous| previous.number() + 1 < line.number())
                    .map(|_| "a blank line or a comment".to_owned());
                if let Some(previous) = last_agent
                    && let Some(between) =
                        key_between.map(|key| format!("`{}`", quote(key))).or(blank_line)
                {
                    let message = format!(
                        "{between} does not end a group, so the rules below also bind `{}` from line {}",
                        quote(previous.value()),
                        previous.number()
                    );
                    let suggestion = findings.insert_above(&line, "Disallow:");
                    let opts_out = is_training_token(&line) || is_training_token(&previous);
                    findings
                        .at_value(Code::JoinedGroups, &line, message)
                        .help("end the earlier group with an empty `Disallow:`")
                        .suggest(suggestion)
                        .severity_if(opts_out, Severity::Error);
                }
                last_agent = Some(line);
                key_between = None;
            }
            Key::None => {}
            _ => key_between = Some(line.key_text()),
        }
    }
}

fn is_training_token(line: &Line<'_>) -> bool {
    line.value().eq_ignore_ascii_case(AI_TRAINING_TOKEN.as_bytes())
}

fn check_training_token(findings: &mut Findings<'_>, group: &Group<'_>) {
    let Some(line) = group.agents().find(is_training_token) else { return };
    if group.rules().next().is_none() {
        let suggestion = findings.insert_below(&line, "Disallow: /");
        let message = "no rule follows, so nothing is opted out of AI training";
        findings
            .at_value(Code::TrainingTokenMisused, &line, message)
            .help("add a rule for what is not to be used")
            .suggest(suggestion);
    } else if group.agents().any(|other| other.value() == b"*") {
        let message =
            "`*` shares this group, so what is opted out of AI training is not crawled either";
        let help = "give the opt-out a group of its own";
        findings.at_value(Code::TrainingTokenMisused, &line, message).help(help);
    }
}

/// Reports rules before the first user-agent line. Only the first gets a suggestion.
pub fn check_rules_above_groups(findings: &mut Findings<'_>) {
    let mut help = None;
    for line in findings.robots.lines().take_while(|line| line.key() != Key::UserAgent) {
        if !line.is_rule() {
            if help.is_none() && may_be_misspelt_agent_line(&line) {
                let number = line.number();
                help = Some(format!("see line {number}, which may be meant to start its group"));
            }
            continue;
        }
        let suggestion = findings.insert_above(&line, "User-agent: *");
        let message = "the rule comes before the first User-agent line, so it binds nobody";
        let finding = findings.at_key(Code::RuleOutsideGroup, &line, message);
        match &help {
            Some(help) => finding.help(help.clone()),
            None => finding.help("put `User-agent: *` above it").suggest(suggestion),
        };
        help.get_or_insert_with(|| format!("see line {}, the first of these", line.number()));
    }
}

fn check_duplicates(findings: &mut Findings<'_>, group: &Group<'_>) {
    // The author may intend an unreadable line to start another group, so it starts a section.
    let (mut rules, mut section) = (Vec::new(), 0);
    for line in group.lines().filter(|line| !line.has_extended_key()) {
        section += usize::from(may_be_misspelt_agent_line(&line));
        rules.extend(line.is_rule().then_some((section, line)));
    }
    // The copy to keep is the first that every engine parses.
    rules.sort_by_key(|(_, line)| !Grammar::STRICT.is_rule(line));
    // Some engines may ignore non-ASCII rules, so a raw and an escaped copy are kept separately.
    let mut kept_lines: HashMap<_, [Option<u32>; 2]> = HashMap::with_capacity(rules.len());
    for (section, line) in rules {
        let pattern = Normalization::Google.normalize_pattern(line.value());
        let kept = kept_lines.entry((section, line.key(), pattern)).or_default();
        let index = usize::from(line.value().is_ascii());
        if let Some(number) = kept[index].or(kept[1 - index]) {
            let removal = findings.remove_line(&line);
            let message = format!("the rule repeats line {number}");
            let finding = findings.at_value(Code::DuplicateRule, &line, message).help("remove it");
            if kept[index].is_some() {
                finding.fix(removal)
            } else {
                finding.suggest(removal)
            };
        }
        kept[index].get_or_insert(line.number());
    }
}
