//! Records beyond RFC 9309.

use std::collections::BTreeMap;

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::convert::{Raise, bytes};

/// Records beyond RFC 9309, typed. None of them affects a verdict.
#[pyclass(module = "maycrawl", frozen)]
pub struct Extensions {
    pub extensions: maycrawl::extensions::Extensions,
    /// The `Robots` and the arguments that make these again, for pickle.
    pub robots: Py<PyAny>,
    pub arguments: Py<PyTuple>,
}

type Minutes = (u16, u16);

fn to_pair(window: maycrawl::extensions::Window) -> Minutes {
    (window.from, window.to)
}

#[pymethods]
impl Extensions {
    /// `(kind, line, raw, is_valid)` for each record, in file order.
    #[getter]
    fn records(&self) -> Vec<(&str, u32, &str, bool)> {
        self.extensions
            .records()
            .iter()
            .map(|record| (record.kind.as_str(), record.line, &*record.raw, record.value.is_some()))
            .collect()
    }

    /// The valid Sitemap URLs.
    #[getter]
    fn sitemaps(&self) -> Vec<&str> {
        self.extensions.sitemaps().map(|url| url.as_str()).collect()
    }

    /// The License URLs.
    #[getter]
    fn licenses(&self) -> Vec<&str> {
        self.extensions.licenses().map(|url| url.as_str()).collect()
    }

    /// The longest Crawl-delay, in seconds.
    #[getter]
    fn crawl_delay(&self) -> Option<f64> {
        self.extensions.crawl_delay().map(|delay| delay.as_secs_f64())
    }

    /// `(requests, seconds, window)` for each Request-rate.
    #[getter]
    fn request_rates(&self) -> Vec<(u32, u64, Option<Minutes>)> {
        let rates = self.extensions.request_rates();
        rates.map(|rate| (rate.requests, rate.period.as_secs(), rate.window.map(to_pair))).collect()
    }

    /// Visit-time, as two counts of minutes from midnight UTC.
    #[getter]
    fn visit_time(&self) -> Option<Minutes> {
        self.extensions.visit_time().map(to_pair)
    }

    /// The preferred mirror.
    #[getter]
    fn host(&self) -> Option<&str> {
        self.extensions.host()
    }

    /// The URL without the parameters that Clean-param names.
    fn clean_url(&self, url: &Bound<'_, PyAny>) -> PyResult<String> {
        self.extensions.clean_url(&*bytes(url)?).map(Into::into).or_raise()
    }

    /// What Content-Signal states for a URL or path.
    fn content_signal(&self, url: &Bound<'_, PyAny>) -> PyResult<BTreeMap<&str, &str>> {
        Ok(self.extensions.content_signal(&*bytes(url)?))
    }

    /// What Content-Usage states for a URL or path.
    fn content_usage(&self, url: &Bound<'_, PyAny>) -> PyResult<BTreeMap<&str, &str>> {
        Ok(self.extensions.content_usage(&*bytes(url)?))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, &Py<PyTuple>)> {
        Ok((self.robots.bind(py).getattr("extensions")?, &self.arguments))
    }
}
