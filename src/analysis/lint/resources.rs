//! Styles, scripts and sitemaps that Googlebot may not fetch.

use url::{Position, Url};

use super::Code;
use super::findings::Findings;
use crate::analysis::prover::{Answer, OverBudget, Prover};
use crate::engine::Verdict;
use crate::matcher::{Rule, RuleKind, pattern};
use crate::rules::Rules;
use crate::syntax::extension::{Kind, Value};
use crate::syntax::printable;

/// Conventional CSS and JavaScript directories, and those of WordPress, Next.js, Nuxt, Astro and
/// SvelteKit.
const ASSET_DIRECTORIES: [&str; 9] =
    ["css", "js", "assets", "static", "wp-includes", "_next", "_nuxt", "_astro", "_app"];
/// Subdirectories of those that also hold CSS and JavaScript.
const ASSET_SUBDIRECTORIES: [&str; 8] =
    ["themes", "plugins", "chunks", "scripts", "styles", "dist", "build", "immutable"];

pub fn check(
    findings: &mut Findings<'_>,
    rules: &Rules,
    origin: Option<&Url>,
) -> Result<(), OverBudget> {
    let (prover, blocked) = (Prover::within(&findings.budget), [(rules, Verdict::Disallowed)]);
    for rule in rules.iter().filter(|rule| rule.kind == RuleKind::Disallow) {
        let is_blocked = |shape: &String| match prover.find(shape, &blocked) {
            Ok(Answer::Witness(path)) => rules.decide_path(path).line() == Some(rule.line),
            _ => false,
        };
        if get_asset_shapes(rule.pattern).iter().any(is_blocked) {
            report_assets(findings, &rule);
        }
    }
    findings.budget.check()?;
    check_sitemaps(findings, rules, origin)
}

/// Path shapes for the CSS and JavaScript files that `pattern` targets; empty if it targets none.
fn get_asset_shapes(pattern: &[u8]) -> Vec<String> {
    let (core, anchored) = pattern::core(pattern);
    let text = || String::from_utf8_lossy(core);
    if !matches!(pattern, [b'/' | b'*', ..]) {
        Vec::new()
    } else if has_asset_extension(core) {
        vec![text().into_owned()]
    } else if !anchored && is_asset_directory(core) {
        vec![format!("{}*.js", text()), format!("{}*.css", text())]
    } else {
        Vec::new()
    }
}

fn has_asset_extension(core: &[u8]) -> bool {
    let path = core.split(|&byte| byte == b'?').next().unwrap_or_default();
    let (file, _) = pattern::core(path);
    file.ends_with(b".css") || file.ends_with(b".js") || file.ends_with(b".mjs")
}

/// False for `/assets/docs/` and `/static/logo.png`, whose last segment indicates other content.
fn is_asset_directory(core: &[u8]) -> bool {
    let is_in = |names: &[&str], name: &[u8]| names.iter().any(|known| known.as_bytes() == name);
    let segments = core.rsplit(|&byte| byte == b'/').map(|segment| pattern::core(segment).0);
    let mut directories = segments.filter(|name| !name.is_empty());
    let deciding = directories.find(|name| !is_in(&ASSET_SUBDIRECTORIES, name));
    deciding.is_some_and(|name| is_in(&ASSET_DIRECTORIES, name) || name == b"wp-content")
}

fn report_assets(findings: &mut Findings<'_>, rule: &Rule<'_>) {
    let line = findings.get_line(rule.line);
    let (core, _) = pattern::core(rule.pattern);
    let (help, suggestion) = if has_asset_extension(core) {
        let (remove, removal) = findings.remove_rule(&line);
        (format!("if your pages load these files, {remove}"), removal)
    } else {
        let [css, js] = ["css", "js"].map(|kind| format!("Allow: {}*.{kind}", printable(core)));
        let both = format!("{css}{}{js}", findings.line_end);
        (format!("add `{css}` and `{js}`"), findings.insert_below(&line, &both))
    };
    let message = "Googlebot may not fetch these styles or scripts, so it may render pages wrongly";
    findings.at_value(Code::AssetsBlocked, &line, message).help(help).suggest(suggestion);
}

fn check_sitemaps(
    findings: &mut Findings<'_>,
    rules: &Rules,
    origin: Option<&Url>,
) -> Result<(), OverBudget> {
    let lines = findings.robots.lines().filter(|line| Kind::of(line) == Some(Kind::Sitemap));
    let sitemaps: Vec<_> = lines
        .filter_map(|line| match Kind::Sitemap.parse(line.value()) {
            Some(Value::Url(url)) => Some((line, url)),
            _ => None,
        })
        .collect();
    for (line, url) in &sitemaps {
        let is_own_host = origin.is_some_and(|origin| origin.host() == url.host());
        if !is_own_host && url.domain().is_some_and(|domain| !domain.contains('.')) {
            let message = "the host is not a public domain name, so crawlers cannot fetch it";
            findings.at_value(Code::SitemapUnreachable, line, message).help("use the public URL");
        }
    }
    // If `origin` is unknown and all sitemaps share one host, assume that host.
    let first = sitemaps.first().map(|(_, url)| url);
    let common = first.filter(|first| sitemaps.iter().all(|(_, url)| url.host() == first.host()));
    let Some(own_origin) = origin.or(common).map(Url::origin) else { return Ok(()) };

    for (line, url) in sitemaps.iter().filter(|(_, url)| url.origin() == own_origin) {
        let path = &url[Position::BeforePath..Position::AfterQuery];
        let normalized = rules.own_normalization().normalize_path(path.as_bytes());
        let winner = findings.budget.find(&rules.table, &normalized)?;
        let Some(id) = winner.filter(|&id| rules.table.blocks(id)) else { continue };
        let rule = rules.table.rule(id);
        let message = format!("line {} keeps Googlebot from fetching this sitemap", rule.line);
        let allow = format!("Allow: {path}$");
        let suggestion = findings.insert_below(&findings.get_line(rule.line), &allow);
        let finding = findings.at_value(Code::SitemapBlocked, line, message);
        if path.len() + "$".len() >= rule.pattern.len() {
            finding.help(format!("add `{allow}` to that group")).suggest(suggestion);
        } else {
            finding.help("narrow that rule, or move the sitemap");
        }
    }
    Ok(())
}
