//! A parsed file, and its records beyond RFC 9309.

use maycrawl::extensions::{Extensions, Window};
use maycrawl::policy::SIZE_LIMIT;
use maycrawl::{Query, Robots, Rules};
use napi::bindgen_prelude::{External, Result};
use napi_derive::napi;
use serde_json::json;

use crate::borrowed_external::BorrowedExternal;
use crate::convert::{json, parse_name, to_js_error};
use crate::text::Text;

/// Reports the heap size to the garbage collector.
pub(crate) fn new_handle(robots: Robots) -> External<Robots> {
    let bytes = 2 * robots.body().len();
    External::new_with_size_hint(robots, bytes)
}

#[napi(catch_unwind)]
pub fn robots_of_bytes(body: &[u8], size_limit: Option<u32>) -> External<Robots> {
    new_handle(Robots::parse_with_limit(
        body,
        size_limit.map_or(SIZE_LIMIT, |limit| limit as usize),
    ))
}

#[napi(catch_unwind)]
pub fn robots_of_text(
    #[napi(ts_arg_type = "string")] body: Text,
    size_limit: Option<u32>,
) -> External<Robots> {
    robots_of_bytes(body.bytes(), size_limit)
}

#[napi(catch_unwind)]
pub fn robots_sitemaps(robots: &External<Robots>) -> Vec<String> {
    robots.sitemaps().map(String::from).collect()
}

#[napi(catch_unwind)]
pub fn robots_is_truncated(robots: &External<Robots>) -> bool {
    robots.is_truncated()
}

#[napi(catch_unwind)]
pub fn robots_rules(
    #[napi(ts_arg_type = "ExternalObject<Robots>")] robots: BorrowedExternal<'_, Robots>,
    agent: String,
    engine: String,
) -> Result<External<Rules>> {
    compile_rules(&robots, Query::new(agent), &engine)
}

#[napi(catch_unwind)]
pub fn robots_rules_of_chain(
    robots: &External<Robots>,
    agents: Vec<String>,
    engine: String,
) -> Result<External<Rules>> {
    compile_rules(robots, Query::chain(agents), &engine)
}

fn compile_rules(robots: &Robots, query: Query, engine: &str) -> Result<External<Rules>> {
    let answers = query.with_engine(parse_name(engine)?).of_robots(robots).map_err(to_js_error)?;
    Ok(crate::rules::new_handle(answers.into_first()))
}

#[napi(catch_unwind)]
pub fn robots_extensions(
    robots: &External<Robots>,
    agent: String,
    engine: String,
) -> Result<External<Extensions>> {
    let extensions = robots.extensions(&agent, parse_name(&engine)?).map_err(to_js_error)?;
    Ok(External::new_with_size_hint(extensions, robots.body().len()))
}

#[napi(catch_unwind)]
pub fn extensions_values(extensions: &External<Extensions>) -> Result<String> {
    let minutes = |window: Window| [window.from, window.to];
    let records = extensions.records().iter().map(|record| {
        let valid = record.value.is_some();
        json!({"kind": record.kind.as_str(), "line": record.line, "raw": record.raw, "valid": valid})
    });
    let rates = extensions.request_rates().map(|rate| {
        let (seconds, window) = (rate.period.as_secs(), rate.window.map(minutes));
        json!({"requests": rate.requests, "seconds": seconds, "window": window})
    });
    json(&json!({
        "records": records.collect::<Vec<_>>(),
        "sitemaps": extensions.sitemaps().collect::<Vec<_>>(),
        "licenses": extensions.licenses().collect::<Vec<_>>(),
        "crawlDelay": extensions.crawl_delay().map(|delay| delay.as_secs_f64()),
        "requestRates": rates.collect::<Vec<_>>(),
        "visitTime": extensions.visit_time().map(minutes),
        "host": extensions.host(),
    }))
}

#[napi(catch_unwind)]
pub fn extensions_clean_url(extensions: &External<Extensions>, url: String) -> Result<String> {
    extensions.clean_url(url).map(Into::into).map_err(to_js_error)
}

#[napi(catch_unwind)]
pub fn extensions_content_signal(extensions: &External<Extensions>, url: String) -> Result<String> {
    json(&extensions.content_signal(url))
}

#[napi(catch_unwind)]
pub fn extensions_content_usage(extensions: &External<Extensions>, url: String) -> Result<String> {
    json(&extensions.content_usage(url))
}
