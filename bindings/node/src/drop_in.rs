//! The stand-in for robots-parser.

use std::cell::RefCell;

use maycrawl::ScopedDropIn;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::borrowed_external::BorrowedExternal;
use crate::text::Text;

/// The file, and the agent that its questions are for until another is set. Nearly every caller
/// has one agent, so that string crosses once.
pub struct DropIn(RefCell<(ScopedDropIn, String)>);

impl DropIn {
    #[inline]
    fn ask<T>(&self, question: impl FnOnce(&mut ScopedDropIn, &str) -> T) -> T {
        let (file, agent) = &mut *self.0.borrow_mut();
        question(file, agent)
    }
}

#[napi(catch_unwind)]
pub fn drop_in_of_bytes(url: String, body: &[u8]) -> External<DropIn> {
    let state = (ScopedDropIn::new(url, body), String::new());
    External::new_with_size_hint(DropIn(state.into()), 3 * body.len())
}

#[napi(catch_unwind)]
pub fn drop_in_of_text(
    url: String,
    #[napi(ts_arg_type = "string")] body: Text,
) -> External<DropIn> {
    drop_in_of_bytes(url, body.bytes())
}

#[napi(catch_unwind)]
pub fn drop_in_set_agent(file: &External<DropIn>, agent: String) {
    file.0.borrow_mut().1 = agent;
}

#[napi(catch_unwind)]
pub fn drop_in_allows(
    #[napi(ts_arg_type = "ExternalObject<DropIn>")] file: BorrowedExternal<'_, DropIn>,
    #[napi(ts_arg_type = "string")] url: Text,
) -> Option<bool> {
    file.ask(|file, agent| file.allows(agent, url.bytes()))
}

#[napi(catch_unwind)]
pub fn drop_in_names_and_disallows(
    file: &External<DropIn>,
    #[napi(ts_arg_type = "string")] url: Text,
) -> Option<bool> {
    file.ask(|file, agent| file.names_and_disallows(agent, url.bytes()))
}

#[napi(catch_unwind)]
pub fn drop_in_matching_line(
    #[napi(ts_arg_type = "ExternalObject<DropIn>")] file: BorrowedExternal<'_, DropIn>,
    #[napi(ts_arg_type = "string")] url: Text,
) -> Option<u32> {
    file.ask(|file, agent| file.matching_line(agent, url.bytes()))
}

#[napi(catch_unwind)]
pub fn drop_in_crawl_delay(file: &External<DropIn>) -> Option<f64> {
    file.ask(|file, agent| file.last_crawl_delay(agent)).map(|delay| delay.as_secs_f64())
}

#[napi(catch_unwind)]
pub fn drop_in_sitemaps(file: &External<DropIn>) -> Vec<String> {
    file.ask(|file, _| file.file().robots().sitemaps().map(String::from).collect())
}

#[napi(catch_unwind)]
pub fn drop_in_host(file: &External<DropIn>) -> Option<String> {
    file.ask(|file, _| file.last_host())
}
