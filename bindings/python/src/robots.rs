//! A parsed file.

use maycrawl::Query;
use maycrawl::policy::{Evidence, SIZE_LIMIT};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};

use crate::convert::{Raise, bytes, named, with_agents};
use crate::extensions::Extensions;
use crate::rules::{Recipe, Rules, frozen};

/// A parsed robots.txt. Any `str` or `bytes` will do.
#[pyclass(module = "maycrawl", frozen)]
pub struct Robots {
    pub robots: maycrawl::Robots,
    body: Py<PyAny>,
    size_limit: usize,
}

#[pymethods]
impl Robots {
    #[new]
    #[pyo3(signature = (body, size_limit=SIZE_LIMIT))]
    pub fn new(body: &Bound<'_, PyAny>, size_limit: usize) -> PyResult<Self> {
        let text = bytes(body)?;
        let kept = if body.is_instance_of::<PyByteArray>() {
            PyBytes::new(body.py(), &text).into_any()
        } else {
            body.clone()
        };
        Ok(Self {
            robots: maycrawl::Robots::parse_with_limit(text, size_limit),
            body: kept.unbind(),
            size_limit,
        })
    }

    /// The rules for a name, a whole User-Agent header, or a chain of names, most specific first.
    #[pyo3(signature = (agent, engine="google"))]
    pub fn rules(&self, agent: &Bound<'_, PyAny>, engine: &str) -> PyResult<Rules> {
        let (agent, engine) = (frozen(agent)?, named(engine)?);
        let query = with_agents(&agent, |agents| Ok(Query::chain(agents.iter().copied())))?;
        let rules = query.with_engine(engine).of_robots(&self.robots).or_raise()?.into_first();
        let (body, size_limit) = (self.body.clone_ref(agent.py()), self.size_limit);
        Ok(Rules {
            rules,
            recipe: Recipe::Plain { body, size_limit, agent: agent.unbind(), engine },
        })
    }

    /// The extension records that bind an agent, and those of the whole file.
    #[pyo3(signature = (agent, engine="google"))]
    fn extensions(this: &Bound<'_, Self>, agent: &str, engine: &str) -> PyResult<Extensions> {
        let extensions = this.get().robots.extensions(agent, named(engine)?).or_raise()?;
        Ok(Extensions {
            extensions,
            robots: this.clone().into_any().unbind(),
            arguments: (agent, engine).into_pyobject(this.py())?.unbind(),
        })
    }

    /// The sitemaps as written.
    #[getter]
    fn sitemaps(&self) -> Vec<&str> {
        self.robots.sitemaps().collect()
    }

    /// Whether the body went on past the size limit.
    #[getter]
    fn truncated(&self) -> bool {
        self.robots.is_truncated()
    }

    fn __repr__(&self) -> String {
        format!("<Robots: {} bytes>", self.robots.full_length())
    }

    fn __getnewargs__(&self) -> (&Py<PyAny>, usize) {
        (&self.body, self.size_limit)
    }
}

impl Robots {
    /// The file that a fetch brought.
    pub fn of_evidence(py: Python<'_>, evidence: &Evidence) -> PyResult<Self> {
        // One byte past what the fetch kept makes this, and any pickled copy, know that it is cut.
        let excess: &[u8] = if evidence.truncated { b" " } else { b"" };
        Self::new(&PyBytes::new(py, &[&evidence.body, excess].concat()), evidence.body.len())
    }
}

/// `Robots(body, size_limit).rules(agent, engine)`, for pickle.
#[pyfunction]
pub fn rules_of(
    body: &Bound<'_, PyAny>,
    size_limit: usize,
    agent: &Bound<'_, PyAny>,
    engine: &str,
) -> PyResult<Rules> {
    Robots::new(body, size_limit)?.rules(agent, engine)
}
