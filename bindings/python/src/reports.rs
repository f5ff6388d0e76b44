//! Reports on a file, which the package's modules dress as named tuples.

use maycrawl::Purpose;
use maycrawl::expectations::Expectations;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::{Raise, SettingError, named, owned_urls, plain};
use crate::robots::Robots;

/// The fields of each `maycrawl.Access`.
#[pyfunction]
pub fn agents<'py>(
    robots: &Robots,
    urls: &Bound<'py, PyAny>,
    engine: &str,
    purpose: Option<&str>,
) -> PyResult<Vec<Bound<'py, PyTuple>>> {
    let py = urls.py();
    let engine = named(engine)?;
    let purpose: Option<Purpose> = purpose.map(named).transpose()?;
    let urls = owned_urls(urls)?;
    urls.iter().try_for_each(maycrawl::validate_url).or_raise()?;
    let mut rows = py.detach(|| maycrawl::report::agents(&robots.robots, engine, &urls));
    rows.retain(|row| purpose.is_none_or(|purpose| row.serves(purpose)));
    let fields = |row: &maycrawl::report::Access| {
        let crawler = plain(py, &row.crawler)?;
        let delay = row.delay.map(|delay| delay.as_secs_f64());
        let access = row.coverage.as_str();
        (&row.agent, crawler, &row.group, row.line, access, delay, &row.preferences, row.notes())
            .into_pyobject(py)
    };
    rows.iter().map(fields).collect()
}

/// The fields of each `maycrawl.Outcome`, by name.
#[pyfunction]
pub fn test<'py>(
    py: Python<'py>,
    robots: &Robots,
    expectations: &str,
) -> PyResult<Bound<'py, PyAny>> {
    let outcomes =
        py.detach(|| expectations.parse().map(|all: Expectations| all.test(&robots.robots)));
    plain(py, &outcomes.map_err(|error| SettingError::new_err(error.to_string()))?)
}
