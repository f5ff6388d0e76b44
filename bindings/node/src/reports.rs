//! The problems in a file, and what a change to it does.

use maycrawl::Robots;
use maycrawl::lint::{Code, Report};
use maycrawl::report::{Diff, DiffError};
use napi::bindgen_prelude::{Buffer, External, Result};
use napi_derive::napi;
use serde_json::json;

use crate::convert::{as_strs, error, json, parse_name, to_js_error};
use crate::decision::Decision;

/// The report, and the fixed body.
#[napi(catch_unwind)]
pub fn lint(body: &[u8], ignore: Vec<String>) -> Result<(String, Buffer)> {
    let ignore: Vec<Code> = ignore.iter().map(|code| parse_name(code)).collect::<Result<_>>()?;
    let report = Report::new(&Robots::parse(body)).ignoring(&ignore);
    let diagnostics = report.diagnostics.iter().map(|found| {
        json!({
            "code": found.code,
            "severity": found.severity,
            "line": found.line,
            "message": found.message,
            "help": found.help,
            "text": found.text,
            "span": found.span,
            "fixable": found.fix.is_some(),
            "edit": found.edit(),
        })
    });
    let fields = json!({"status": report.status(), "diagnostics": diagnostics.collect::<Vec<_>>()});
    Ok((json(&fields)?, report.apply_fixes(body).into()))
}

#[napi(catch_unwind)]
pub fn diff(
    before: &External<Robots>,
    after: &External<Robots>,
    engine: String,
    agents: Vec<String>,
    urls: Option<Vec<String>>,
) -> Result<String> {
    let diff =
        Diff::new(before, after, parse_name(&engine)?, &as_strs(&agents)).map_err(|cause| {
            match cause {
                DiffError::Agent(cause) => to_js_error(cause),
                cause => error("MaycrawlError", cause),
            }
        })?;
    let examples = match urls {
        Some(urls) => diff.examples_among(&urls),
        None => diff.examples(),
    };
    let changes = examples.iter().map(|(url, change)| {
        let (old, new) = (Decision::from(change.old), Decision::from(change.new));
        json!({"url": url, "agent": change.agent, "old": old, "new": new})
    });
    json(&json!({
        "changed": diff.has_changes(&examples),
        "complete": examples.is_complete(),
        "changes": changes.collect::<Vec<_>>(),
        "records": diff.record_changes(),
    }))
}
