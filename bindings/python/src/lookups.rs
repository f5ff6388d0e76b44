//! What needs no file: a header's crawler, a URL's origin, and what maycrawl knows.

use pyo3::prelude::*;

use crate::convert::{Raise, bytes, plain, text};

/// The crawler's name in a name, a product or a whole User-Agent header.
#[pyfunction]
pub fn crawler_name(agent: &Bound<'_, PyAny>) -> PyResult<String> {
    maycrawl::crawler_name(&text(agent)?).map(Into::into).or_raise()
}

/// The origin whose /robots.txt governs a URL, in its one canonical form.
#[pyfunction]
pub fn origin(url: &Bound<'_, PyAny>) -> PyResult<String> {
    maycrawl::origin(&*bytes(url)?).map(Into::into).or_raise()
}

/// The engines and the rulesets, as dicts and lists.
#[pyfunction]
pub fn capabilities(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    plain(py, &maycrawl::report::capabilities())
}

/// The known crawlers, as dicts.
#[pyfunction]
pub fn crawlers(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    plain(py, &maycrawl::CRAWLERS)
}
