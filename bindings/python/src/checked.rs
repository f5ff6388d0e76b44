//! The answer for one live URL.

use maycrawl::policy::Provenance;
use pyo3::prelude::*;

use crate::convert::seconds_of;
use crate::decision::Decision;
use crate::robots::Robots;
use crate::site::{evidence_dict, ruling_dict};

/// A decision about a live URL, with its evidence. Pickle keeps the decision alone.
#[pyclass(module = "maycrawl", frozen, extends = Decision)]
pub struct Checked(maycrawl::client::Checked);

pub fn checked(py: Python<'_>, checked: maycrawl::client::Checked) -> PyResult<Py<Checked>> {
    let mut decision = Decision::from(checked.decision());
    decision.detail = checked.detail().map(Into::into);
    Py::new(py, PyClassInitializer::from(decision).add_subclass(Checked(checked)))
}

#[pymethods]
impl Checked {
    /// The seconds to keep between requests to this origin.
    #[getter]
    fn delay(&self) -> f64 {
        self.0.delay().as_secs_f64()
    }

    /// When to ask again, in seconds since 1970.
    #[getter]
    fn valid_until(&self) -> Option<f64> {
        self.0.valid_until().map(seconds_of)
    }

    /// Whether an outage is being bridged with the last good copy.
    #[getter]
    fn stale(&self) -> bool {
        self.0.is_stale()
    }

    /// The latest fetch, if there was one.
    #[getter]
    fn evidence<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let Some(evidence) = self.0.evidence() else { return Ok(None) };
        let dict = evidence_dict(py, evidence)?;
        dict.set_item("provenance", self.0.provenance().map(Provenance::as_str))?;
        Ok(Some(dict))
    }

    /// What the policy made of it.
    #[getter]
    fn ruling<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        self.0.ruling().map(|ruling| ruling_dict(py, ruling)).transpose()
    }

    /// The file whose rules decided, for its sitemaps and extensions.
    #[getter]
    fn robots(&self, py: Python<'_>) -> PyResult<Option<Robots>> {
        let by_rules = self.0.ruling().filter(|ruling| ruling.answer.is_none());
        by_rules.map(|ruling| Robots::of_evidence(py, &ruling.evidence)).transpose()
    }
}
