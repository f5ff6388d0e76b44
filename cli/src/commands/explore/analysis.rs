//! Analyses the editor's text for the page: diagnostics, changes and URL verdicts.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use maycrawl::lint::Report;
use maycrawl::report::{Diff, explain_lines, explain_url};
use maycrawl::{Engine, Query, Robots, Verdict};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::list::with_scheme;

const MAX_URLS: usize = 50;
const MAX_PROBLEMS: usize = 500;
const MAX_CHANGES: usize = 100;
const MAX_NAMED_AGENTS: usize = 5;
const MAX_MARKED_MATCHES: usize = 200;

#[derive(Deserialize)]
pub struct AnalysisRequest {
    /// The file as it would be saved, in base64.
    body: String,
    /// The file as it was loaded, in base64.
    loaded: String,
    urls: String,
    agent: String,
}

pub fn analyse(request: &AnalysisRequest, query: &Query) -> Result<Value, base64::DecodeError> {
    let body = BASE64_STANDARD.decode(&request.body)?;
    let loaded = query.read_body(BASE64_STANDARD.decode(&request.loaded)?);
    let robots = query.read_body(&body);
    let (mut page, changes, tests) = std::thread::scope(|scope| {
        let changes = scope.spawn(|| compute_changes(&loaded, &robots));
        let tests = scope.spawn(|| test_urls(&robots, request));
        (find_problems(&robots, &body), changes.join(), tests.join())
    });
    page["changes"] = changes.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    page["tests"] = tests.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    page["untested"] = parse_urls(request).count().saturating_sub(MAX_URLS).into();
    page["engines"] = json!(Engine::ALL);
    let lines = explain_lines(&robots);
    page["lines"] = lines.iter().map(|row| json!((row.label, row.group))).collect();
    page["is_truncated"] = robots.is_truncated().into();
    Ok(page)
}

fn find_problems(robots: &Robots, body: &[u8]) -> Value {
    let report = Report::new(robots);
    let mut problems: Vec<_> = report.diagnostics.iter().collect();
    problems.sort_by_key(|diagnostic| std::cmp::Reverse(diagnostic.severity));
    let fixes = report.fixes();
    let fixed = (!fixes.is_empty()).then(|| BASE64_STANDARD.encode(report.apply_fixes(body)));
    json!({
        "status": report.status(),
        "problems": problems[..problems.len().min(MAX_PROBLEMS)],
        "problem_count": problems.len(),
        "fixes": fixes,
        "fixed": fixed,
    })
}

fn compute_changes(loaded: &Robots, robots: &Robots) -> Value {
    let Ok(diff) = Diff::new(loaded, robots, Engine::Google, &[]) else {
        return json!({"verdicts": [], "records": [], "count": 0, "is_complete": false});
    };
    let examples = diff.examples();
    let groups = examples.chunk_by(|(path, change), (next_path, next)| {
        (path, change.old, change.new) == (next_path, next.old, next.new)
    });
    let verdicts = groups.clone().take(MAX_CHANGES).map(|group| {
        let (path, change) = &group[0];
        let agents: Vec<_> =
            group.iter().take(MAX_NAMED_AGENTS).map(|(_, change)| change.agent).collect();
        let more_agents = group.len() - agents.len();
        json!({"path": path, "agents": agents, "more_agents": more_agents, "change": change})
    });
    let records = diff.record_changes();
    json!({
        "verdicts": verdicts.collect::<Vec<_>>(),
        "records": records[..records.len().min(MAX_CHANGES)],
        "count": groups.count() + records.len(),
        "is_complete": examples.is_complete(),
    })
}

fn parse_urls(request: &AnalysisRequest) -> impl Iterator<Item = &str> {
    request.urls.lines().map(str::trim).filter(|url| !url.is_empty())
}

fn test_urls(robots: &Robots, request: &AnalysisRequest) -> Value {
    let tests = parse_urls(request).take(MAX_URLS).map(|url| {
        let answer = |&engine| test_url(robots, request.agent.trim(), engine, url);
        json!({"url": url, "answers": Engine::ALL.iter().map(answer).collect::<Vec<_>>()})
    });
    tests.collect()
}

fn test_url(robots: &Robots, agent: &str, engine: Engine, url: &str) -> Value {
    let agent = if agent.is_empty() { engine.main_crawler() } else { agent };
    match explain_url(robots, agent, engine, &*with_scheme(url.as_bytes())) {
        Ok(explanation) => {
            let matches = explanation.matches();
            let lines: Vec<_> =
                matches.iter().take(MAX_MARKED_MATCHES).map(|rule| rule.line).collect();
            json!({
                "agent": agent,
                "group": explanation.group,
                "verdict": explanation.decision().verdict(),
                "line": explanation.decision().line(),
                "matches": lines,
                "reason": explanation.reason(),
            })
        }
        Err(error) => json!({
            "agent": agent,
            "verdict": Verdict::Undecided,
            "line": null,
            "matches": [],
            "reason": error.to_string(),
        }),
    }
}
