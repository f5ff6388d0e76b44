//! The bases of the stand-ins for `urllib.robotparser` and Scrapy's parser. The calls that are made
//! for each URL or each line are here, since a method in Python would cost more than the answer.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::convert::{bytes, text};
use crate::site::Site;

/// One file, for any agent and any URL.
#[pyclass(module = "maycrawl._native", frozen, subclass)]
pub struct DropIn(Mutex<State>);

struct State {
    file: maycrawl::DropIn,
    /// A body or a `Site`, for pickle.
    source: Option<Py<PyAny>>,
    /// The answer for every URL, whatever the file says.
    fixed_answer: Option<bool>,
}

#[inline]
fn agent_text<'a>(agent: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, str>> {
    if agent.is_none() { Ok("".into()) } else { text(agent) }
}

impl DropIn {
    #[inline]
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    fn allows(&self, agent: &Bound<'_, PyAny>, url: &Bound<'_, PyAny>) -> PyResult<bool> {
        let (agent, url) = (agent_text(agent)?, bytes(url)?);
        let mut state = self.state();
        Ok(state.fixed_answer.unwrap_or_else(|| state.file.rules(&agent).allows(&*url)))
    }
}

#[pymethods]
impl DropIn {
    /// It allows nothing until the subclass says otherwise. The arguments are that one's.
    #[new]
    #[pyo3(signature = (*_args, **_kwargs))]
    fn new(_args: &Bound<'_, PyTuple>, _kwargs: Option<&Bound<'_, PyDict>>) -> Self {
        Self(Mutex::new(State {
            file: maycrawl::DropIn::new(""),
            source: None,
            fixed_answer: Some(false),
        }))
    }

    /// Whether `useragent` may fetch `url`.
    fn can_fetch(&self, useragent: &Bound<'_, PyAny>, url: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.allows(useragent, url)
    }

    /// Whether `user_agent` may fetch `url`. A header that names no crawler gets `*`'s rules.
    fn allowed(&self, url: &Bound<'_, PyAny>, user_agent: &Bound<'_, PyAny>) -> PyResult<bool> {
        self.allows(user_agent, url)
    }

    /// `source` is a body or a `Site`.
    fn _load(&self, source: Bound<'_, PyAny>) -> PyResult<()> {
        let file = match source.cast::<Site>() {
            Ok(site) => maycrawl::DropIn::of_site(&site.get().0, SystemTime::now()),
            Err(_) => maycrawl::DropIn::new(bytes(&source)?),
        };
        let mut state = self.state();
        state.file = file;
        let earlier = state.source.replace(source.unbind());
        // Freeing an object can run any Python code, which must not find the lock held.
        drop(state);
        drop(earlier);
        Ok(())
    }

    fn _fix_answer(&self, answer: Option<bool>) {
        self.state().fixed_answer = answer;
    }

    /// The status policy's verdict on the whole site, where a fetch left no rules.
    fn _allows_whole_site(&self) -> Option<bool> {
        let answer = self.state().file.robots().whole_site_answer()?;
        Some(answer.verdict() == maycrawl::Verdict::Allowed)
    }

    fn _crawl_delay(&self, agent: &Bound<'_, PyAny>) -> PyResult<Option<f64>> {
        let agent = agent_text(agent)?;
        Ok(self.state().file.extensions(&agent).crawl_delay().map(|delay| delay.as_secs_f64()))
    }

    /// Requests and seconds.
    fn _request_rate(&self, agent: &Bound<'_, PyAny>) -> PyResult<Option<(u32, u64)>> {
        let agent = agent_text(agent)?;
        let rate = self.state().file.extensions(&agent).request_rates().next();
        Ok(rate.map(|rate| (rate.requests, rate.period.as_secs())))
    }

    fn _sitemaps(&self) -> Vec<String> {
        self.state().file.robots().sitemaps().map(str::to_owned).collect()
    }

    /// The file's groups as `urllib.robotparser` prints them.
    fn __str__(&self) -> String {
        self.state().file.to_string()
    }

    fn __getstate__<'py>(this: &Bound<'py, Self>) -> PyResult<Pickled<'py>> {
        let attributes = this.getattr("__dict__")?.cast_into()?;
        let state = this.get().state();
        let source = state.source.as_ref().map(|source| source.bind(this.py()).clone());
        Ok((source, state.fixed_answer, attributes))
    }

    fn __setstate__(this: &Bound<'_, Self>, state: Pickled<'_>) -> PyResult<()> {
        let (source, fixed_answer, attributes) = state;
        source.map(|source| this.get()._load(source)).transpose()?;
        this.get()._fix_answer(fixed_answer);
        this.getattr("__dict__")?.cast_into::<PyDict>()?.update(attributes.as_mapping())
    }
}

/// The source, the fixed answer, and the subclass's attributes.
type Pickled<'py> = (Option<Bound<'py, PyAny>>, Option<bool>, Bound<'py, PyDict>);

/// `earlier`, and then each line with one line end.
#[pyfunction]
pub fn join_lines(earlier: &[u8], lines: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    let mut body = Vec::with_capacity(earlier.len() + 4096);
    if !earlier.is_empty() {
        body.extend_from_slice(earlier);
        body.push(b'\n');
    }
    for line in lines.try_iter()? {
        let line = line?;
        let text = bytes(&line)?;
        let length =
            text.iter().rposition(|byte| !matches!(byte, b'\r' | b'\n')).map_or(0, |last| last + 1);
        body.extend_from_slice(&text[..length]);
        body.push(b'\n');
    }
    Ok(body)
}
