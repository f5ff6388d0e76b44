//! Problems in a file.

use pyo3::prelude::*;

use crate::convert::{bytes, named};

type Finding = (
    &'static str,
    &'static str,
    Option<u32>,
    String,
    String,
    String,
    Option<(usize, usize)>,
    bool,
    Option<Edit>,
);
type Edit = (usize, usize, String);

/// The status, the diagnostics' fields, and the fixed body.
#[pyfunction]
pub fn lint(
    body: &Bound<'_, PyAny>,
    ignore: Vec<String>,
) -> PyResult<(&'static str, Vec<Finding>, Vec<u8>)> {
    let (text, ignore) =
        (bytes(body)?, ignore.iter().map(|code| named(code)).collect::<PyResult<Vec<_>>>()?);
    Ok(body.py().detach(|| {
        let report = maycrawl::lint::Report::new(&maycrawl::Robots::parse(&text)).ignoring(&ignore);
        let (status, fixed) = (report.status().as_str(), report.apply_fixes(&text));
        let findings = report.diagnostics.into_iter().map(|found| {
            let edit =
                found.edit().map(|one| (one.span.start, one.span.end, one.replacement.clone()));
            let span = found.span.map(|span| (span.start, span.end));
            (
                found.code.as_str(),
                found.severity.as_str(),
                found.line,
                found.message,
                found.help.into_owned(),
                found.text,
                span,
                found.fix.is_some(),
                edit,
            )
        });
        (status, findings.collect(), fixed)
    }))
}
