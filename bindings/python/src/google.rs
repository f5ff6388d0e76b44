//! Google's matcher and parse events, which `maycrawl.google` dresses as classes.

use maycrawl::google::Matcher;
use pyo3::prelude::*;

use crate::convert::{agent_items, bytes};

/// Allowed, the matching line, disallow ignoring global, and ever seen specific agent.
#[pyfunction]
pub fn exact_answer(
    body: &Bound<'_, PyAny>,
    agents: &Bound<'_, PyAny>,
    url: &Bound<'_, PyAny>,
) -> PyResult<(bool, u32, bool, bool)> {
    let (mut matcher, agents) = (Matcher::default(), agent_items(agents)?);
    let agents = agents.iter().map(bytes).collect::<PyResult<Vec<_>>>()?;
    let allowed = matcher.allowed_by_robots(bytes(body)?, agents, bytes(url)?);
    let line = matcher.matching_line();
    Ok((allowed, line, matcher.disallow_ignore_global(), matcher.ever_seen_specific_agent()))
}

#[pyfunction]
pub fn is_valid_user_agent_to_obey(user_agent: &Bound<'_, PyAny>) -> PyResult<bool> {
    Ok(Matcher::is_valid_user_agent_to_obey(bytes(user_agent)?))
}

type Event = (u32, Option<(u8, Vec<u8>, Vec<u8>)>, [bool; 7]);

/// For each line: its number; the kind, key and value of any directive; and its flags.
#[pyfunction]
pub fn parse_events(body: &Bound<'_, PyAny>) -> PyResult<Vec<Event>> {
    let mut events = Vec::new();
    maycrawl::google::parse_events(bytes(body)?, |event| {
        let directive = event.directive.map(|directive| {
            (directive.key as u8, directive.key_text.to_vec(), directive.value.to_vec())
        });
        events.push((event.line, directive, event.metadata.flags()));
    });
    Ok(events)
}
