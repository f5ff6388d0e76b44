//! The rules of one agent.

use maycrawl::Rules;
use napi::bindgen_prelude::{External, Result, Uint32ArraySlice};
use napi_derive::napi;

use crate::borrowed_external::BorrowedExternal;
use crate::convert::json;
use crate::decision::Decision;
use crate::text::Text;

/// Reports the heap size to the garbage collector.
pub(crate) fn new_handle(rules: Rules) -> External<Rules> {
    let bytes = rules.heap_bound();
    External::new_with_size_hint(rules, bytes)
}

#[napi(catch_unwind)]
pub fn exact_rules(body: &[u8], agents: Vec<String>) -> External<Rules> {
    new_handle(maycrawl::google::rules(body, &agents))
}

/// A number that tells the decisions of one `Rules` apart, so that `lib/rules.ts` makes each object
/// once. Its lowest bit says "allowed". It is 0 for a decision with a detail, which is never that.
#[inline]
fn encode_decision(decision: maycrawl::Decision<'_>) -> u32 {
    const { assert!(maycrawl::Source::ALL.len() < 32) };
    if decision.detail().is_some() && !decision.is_allowed() {
        return 0;
    }
    let (line, source) = (decision.line().unwrap_or(0), decision.source() as u32 + 1);
    line << 6 | source << 1 | u32::from(decision.is_allowed())
}

#[napi(catch_unwind)]
pub fn rules_key(
    #[napi(ts_arg_type = "ExternalObject<Rules>")] rules: BorrowedExternal<'_, Rules>,
    #[napi(ts_arg_type = "string")] url: Text,
) -> u32 {
    encode_decision(rules.decide(url.bytes()))
}

/// Writes the key of each line from `start` up to `end`. False if there are more lines than that,
/// because a URL has a line break in it.
#[napi(catch_unwind)]
pub fn rules_keys(
    #[napi(ts_arg_type = "ExternalObject<Rules>")] rules: BorrowedExternal<'_, Rules>,
    #[napi(ts_arg_type = "string")] lines: Text,
    #[napi(ts_arg_type = "Uint32Array")] mut keys: Uint32ArraySlice<'_>,
    start: u32,
    end: u32,
) -> bool {
    // SAFETY: no JavaScript runs during this call, and no other thread has the array.
    let keys = unsafe { &mut keys.as_mut()[start as usize..end as usize] };
    let lines = lines.bytes();
    let mut line_ends = memchr::memchr_iter(b'\n', lines);
    let mut line_start = 0;
    for key in keys {
        let line_end = line_ends.next().unwrap_or(lines.len());
        *key = encode_decision(rules.decide(&lines[line_start..line_end]));
        line_start = line_end + 1;
    }
    line_start > lines.len()
}

#[napi(catch_unwind)]
pub fn rules_decide(rules: &External<Rules>, url: String) -> Result<String> {
    json(&Decision::from(rules.decide(url)))
}

#[napi(catch_unwind)]
pub fn rules_decide_path(rules: &External<Rules>, path: String) -> Result<String> {
    json(&Decision::from(rules.decide_path(path)))
}

#[napi(catch_unwind)]
pub fn rules_delay(rules: &External<Rules>) -> Option<f64> {
    rules.delay().map(|delay| delay.as_secs_f64())
}

#[napi(catch_unwind)]
pub fn rules_group(rules: &External<Rules>) -> Option<String> {
    rules.group().map(String::from)
}
