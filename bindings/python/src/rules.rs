//! The rules of one agent.

use maycrawl::Engine;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::{agent_items, bytes, items};
use crate::decision::Decision;

/// Below this, taking the GIL back could cost a thread far more than the batch does.
const URLS_WORTH_RELEASING: usize = 256;

/// The call that makes these rules again, for pickle.
pub enum Recipe {
    /// `rules_of`. Most rules are never pickled, so its tuple is made only then.
    Plain { body: Py<PyAny>, size_limit: usize, agent: Py<PyAny>, engine: Engine },
    /// `exact_rules`.
    Exact(Py<PyTuple>),
    /// The `rules` method of an object.
    Method(Py<PyAny>, Py<PyTuple>),
}

/// The rules of one file for one agent under one engine.
#[pyclass(module = "maycrawl", frozen)]
pub struct Rules {
    pub rules: maycrawl::Rules,
    pub recipe: Recipe,
}

impl Rules {
    fn each<T: Send>(
        &self,
        urls: &Bound<'_, PyAny>,
        pick: impl Fn(maycrawl::Decision<'_>) -> T + Sync,
    ) -> PyResult<Vec<T>> {
        let objects = items(urls)?;
        let borrowed: Vec<_> = objects.iter_borrowed().collect();
        let mut texts = Vec::with_capacity(borrowed.len());
        for url in &borrowed {
            let text = bytes(url)?;
            // Python's strings lie scattered. Read ahead like this, their cache misses overlap.
            std::hint::black_box(text.last().copied());
            texts.push(text);
        }
        let decide = || texts.iter().map(|url| pick(self.rules.decide(&**url))).collect();
        Ok(if texts.len() < URLS_WORTH_RELEASING { decide() } else { urls.py().detach(decide) })
    }
}

#[pymethods]
impl Rules {
    /// True if the URL is allowed; false if it is disallowed or undecided.
    fn allows(&self, url: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(self.rules.allows(&*bytes(url)?))
    }

    /// Decides an http(s) URL, or a path with one leading slash.
    fn decide(&self, url: &Bound<'_, PyAny>) -> PyResult<Decision> {
        Ok(self.rules.decide(&*bytes(url)?).into())
    }

    /// Decides any path with its query, `//x` too.
    fn decide_path(&self, path: &Bound<'_, PyAny>) -> PyResult<Decision> {
        Ok(self.rules.decide_path(bytes(path)?).into())
    }

    /// `allows` for each URL. A long batch releases the GIL.
    fn allows_all(&self, urls: &Bound<'_, PyAny>) -> PyResult<Vec<bool>> {
        self.each(urls, |decision| decision.is_allowed())
    }

    /// `decide` for each URL. A long batch releases the GIL.
    fn decide_all(&self, urls: &Bound<'_, PyAny>) -> PyResult<Vec<Decision>> {
        self.each(urls, |decision| decision.into())
    }

    /// The seconds to keep between requests: the longest of any Crawl-delay or Request-rate.
    #[getter]
    fn delay(&self) -> Option<f64> {
        self.rules.delay().map(|delay| delay.as_secs_f64())
    }

    /// The name on the groups that bind the agent: its own, a fallback's or `*`.
    #[getter]
    fn group(&self) -> Option<&str> {
        self.rules.group()
    }

    fn __repr__(&self) -> String {
        format!("<Rules: {} rules>", self.rules.iter().len())
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let function = |name| py.import("maycrawl._native")?.getattr(name);
        Ok(match &self.recipe {
            Recipe::Plain { body, size_limit, agent, engine } => (
                function("rules_of")?,
                (body, size_limit, agent, engine.as_str()).into_pyobject(py)?,
            ),
            Recipe::Exact(arguments) => (function("exact_rules")?, arguments.bind(py).clone()),
            Recipe::Method(object, arguments) => {
                (object.bind(py).getattr("rules")?, arguments.bind(py).clone())
            }
        })
    }
}

/// An agent as pickle can keep it: a list could change later, and an iterator be used up.
pub fn frozen<'py>(agent: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
    if agent.is_instance_of::<pyo3::types::PyString>() {
        Ok(agent.clone())
    } else {
        Ok(PyTuple::new(agent.py(), agent_items(agent)?)?.into_any())
    }
}

/// Google's matcher on untouched input: the agents are merged, and neither the body nor the URLs
/// are prepared.
#[pyfunction]
pub fn exact_rules(body: &Bound<'_, PyAny>, agents: &Bound<'_, PyAny>) -> PyResult<Rules> {
    let agents = agent_items(agents)?;
    let rules = maycrawl::google::rules(
        bytes(body)?,
        &agents.iter().map(bytes).collect::<PyResult<Vec<_>>>()?,
    );
    Ok(Rules { rules, recipe: Recipe::Exact((body, agents).into_pyobject(body.py())?.unbind()) })
}
