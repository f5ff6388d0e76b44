//! Checks of the names on user-agent lines.

use std::collections::HashSet;

use super::code::{Code, Severity};
use super::findings::{Findings, quote, replace};
use crate::engine::{AI_TRAINING_TOKEN, Crawler};
use crate::syntax::{Grammar, Line, is_global, is_name_byte, leading_name};

/// `skipped_lines` holds the sorted numbers of malformed lines, whose values are not names.
pub fn check(findings: &mut Findings<'_>, skipped_lines: &[u32]) {
    let lines: Vec<Line<'_>> = findings.robots.lines().filter(Line::is_agent).collect();
    let lowercase_names = std::cell::LazyCell::new(|| {
        lines.iter().map(|line| get_name(line).to_ascii_lowercase()).collect::<HashSet<String>>()
    });
    let is_named = |token: &str| lowercase_names.contains(&token.to_ascii_lowercase());
    for line in lines.iter().filter(|line| skipped_lines.binary_search(&line.number()).is_err()) {
        if line.value().is_empty() {
            let message = "the line names no crawler, so it binds nobody to the rules below";
            let help = "write `User-agent: *`, or a crawler's name";
            let suggestion = replace(line, line.key_span().start..line.span().end, "User-agent: *");
            findings.at_key(Code::EmptyUserAgent, line, message).help(help).suggest(suggestion);
        } else if let Some(crawler) = Crawler::find(get_name(line)) {
            check_retired(findings, line, crawler, is_named);
            check_truncated_name(findings, line);
        } else if let Some(intended) = find_intended_name(get_name(line))
            && !is_named(intended)
        {
            report_misspelt(findings, line, intended);
        } else {
            check_truncated_name(findings, line);
        }
    }
}

/// The value without any version.
fn get_name<'a>(line: &Line<'a>) -> &'a str {
    let value = str::from_utf8(line.value()).unwrap_or_default();
    value.split('/').next().unwrap_or_default()
}

/// The known name of which `name` is probably a misspelling.
fn find_intended_name(name: &str) -> Option<&'static str> {
    if is_like_training_token(name) {
        return Some(AI_TRAINING_TOKEN);
    }
    // Google reads `Googlebot*` as `Googlebot`.
    let has_known_prefix =
        Crawler::find(str::from_utf8(leading_name(name.as_bytes())).ok()?).is_some();
    Crawler::near_miss(name).filter(|_| !has_known_prefix).map(|crawler| crawler.token)
}

pub fn is_like_training_token(name: &str) -> bool {
    let letters =
        || name.bytes().filter(u8::is_ascii_alphabetic).map(|byte| byte.to_ascii_lowercase());
    let variants = ["usageaitraining", "usageaitrain", "aitraining"];
    variants.iter().any(|variant| letters().eq(variant.bytes()))
}

fn report_misspelt(findings: &mut Findings<'_>, line: &Line<'_>, intended: &str) {
    let caveat =
        if intended == AI_TRAINING_TOKEN { "" } else { " It would then no longer follow `*`" };
    let name = quote(line.value());
    let message =
        format!("no known crawler is called `{name}`, so the rules below do not bind `{intended}`");
    let help = format!("did you mean `{intended}`?{caveat}");
    let suggestion = replace(line, line.value_span(), intended);
    findings.at_value(Code::MisspeltCrawler, line, message).help(help).suggest(suggestion);
}

fn check_retired(
    findings: &mut Findings<'_>,
    line: &Line<'_>,
    crawler: &Crawler,
    is_named: impl Fn(&str) -> bool,
) {
    let Some(successor) = crawler.replaced_by.filter(|name| !is_named(name)) else { return };
    let added = format!("User-agent: {successor}");
    // Once named in a group, the successor would stop following the rules for `*`.
    let suggestion = findings.insert_below(line, &added).filter(|_| !is_named("*"));
    let caveat =
        if is_named("*") { ", and repeat the `*` rules that should still bind it" } else { "" };
    // Bing may still honor its former name, so that case gets a different code.
    let (code, message, condition) = if successor == "bingbot" {
        let message = "Bing said in 2012 that bingbot prefers an msnbot group to `*`; whether it \
                       still does is unverified";
        (Code::EnginesDisagree, message.to_owned(), "if Bing should follow this group, ")
    } else {
        let old = crawler.token;
        let message = format!("`{old}` is retired, and the rules below do not bind `{successor}`");
        (Code::RetiredCrawler, message, "")
    };
    let help = format!("{condition}add `{added}`{caveat}");
    findings.at_value(code, line, message).help(help).suggest(suggestion);
}

/// Reports text after the token that Google parses.
fn check_truncated_name(findings: &mut Findings<'_>, line: &Line<'_>) {
    let value = line.value();
    let token = if is_global(value, Grammar::GOOGLE) { b"*" } else { leading_name(value) };
    let is_known =
        |name: &[u8]| str::from_utf8(name).is_ok_and(|name| Crawler::find(name).is_some());
    // `MJ12bot` is the operator's official name, and no other crawler is called `MJ`.
    let is_one_word =
        value.iter().all(|&byte| is_name_byte(byte) || byte.is_ascii_digit() || byte == b'.');
    if token.len() == value.len() || is_known(value) || is_one_word && !is_known(token) {
        return;
    }
    let rest = line.value_span().start + token.len()..line.value_span().end;
    let words = value.split(|byte| b" \t,;|".contains(byte)).filter(|word| !word.is_empty());
    if words.clone().skip(1).any(is_known) {
        let message =
            format!("a line names one crawler, so the rules below bind only `{}`", quote(token));
        let separator = format!("{}User-agent: ", findings.line_end);
        let names: Vec<_> = words.map(String::from_utf8_lossy).collect();
        let help = "give each name a `User-agent:` line of its own; it then no longer follows `*`";
        let suggestion = replace(line, line.value_span(), &names.join(&separator));
        findings.at_span(Code::TokenCut, line, rest, message).help(help).suggest(suggestion);
        return;
    }

    let is_version = matches!(
        value[token.len()..],
        [b'/', b'0'..=b'9', ..] | [b'/', b'v' | b'V', b'0'..=b'9', ..]
    );
    let effect = match token {
        [] => "finds no name in".to_owned(),
        _ => format!("reads only `{}` of", quote(token)),
    };
    let message =
        format!("Google's parser {effect} `{}`; other crawlers compare all of it", quote(value));
    findings
        .at_span(Code::TokenCut, line, rest, message)
        .help("a crawler's name is best written as its operator spells it, without a version")
        .severity_if(is_version && !token.is_empty(), Severity::Info);
}
