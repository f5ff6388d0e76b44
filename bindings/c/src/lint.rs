//! Diagnostics and fixes.

use std::mem::MaybeUninit;

use maycrawl::Robots;
use maycrawl::lint::{Report, Severity};

use crate::boundary::{
    MAYCRAWL_RESULT, get_checked, maycrawl_str, require_non_null, return_handle, return_value,
};

/// The problems in one file.
pub struct maycrawl_report {
    report: Report,
    fixed: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum MAYCRAWL_SEVERITY {
    Info = 0,
    Warning = 1,
    Error = 2,
}

/// One problem. Its strings are borrowed from the report, and are safe to show.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct maycrawl_diagnostic {
    /// A stable code, such as `pattern-no-slash`.
    pub code: maycrawl_str,
    /// What happens.
    pub message: maycrawl_str,
    /// What to write instead.
    pub help: maycrawl_str,
    /// The line, with unprintable bytes escaped.
    pub text: maycrawl_str,
    pub severity: MAYCRAWL_SEVERITY,
    /// From 1; 0 for the whole file.
    pub line: u32,
    /// The bytes of the body that it is about.
    pub span_start: usize,
    pub span_end: usize,
    pub has_fix: bool,
}

/// Checks a body.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn maycrawl_lint(
    body: maycrawl_str,
    out: Option<&mut MaybeUninit<Option<Box<maycrawl_report>>>>,
) -> MAYCRAWL_RESULT {
    return_handle(out, || {
        let body = unsafe { body.bytes() }?;
        let report = Report::new(&Robots::parse(body));
        Ok(maycrawl_report { fixed: report.apply_fixes(body), report })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_report_free(report: Option<Box<maycrawl_report>>) {
    drop(report);
}

/// The diagnostic at `index`. Past the last, it gives `MAYCRAWL_RESULT_OUT_OF_RANGE`.
#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_report_get(
    report: Option<&maycrawl_report>,
    index: usize,
    out: Option<&mut MaybeUninit<maycrawl_diagnostic>>,
) -> MAYCRAWL_RESULT {
    return_value(out, || {
        let found = get_checked(&require_non_null(report)?.report.diagnostics, index)?;
        let span = found.span.clone().unwrap_or_default();
        Ok(maycrawl_diagnostic {
            code: found.code.as_str().into(),
            message: (&found.message).into(),
            help: (&*found.help).into(),
            text: (&found.text).into(),
            severity: match found.severity {
                Severity::Info => MAYCRAWL_SEVERITY::Info,
                Severity::Warning => MAYCRAWL_SEVERITY::Warning,
                Severity::Error => MAYCRAWL_SEVERITY::Error,
            },
            line: found.line.unwrap_or(0),
            span_start: span.start,
            span_end: span.end,
            has_fix: found.fix.is_some(),
        })
    })
}

/// The body with the safe fixes applied, borrowed from the report.
#[unsafe(no_mangle)]
pub extern "C" fn maycrawl_report_fixed(
    report: Option<&maycrawl_report>,
    out: Option<&mut MaybeUninit<maycrawl_str>>,
) -> MAYCRAWL_RESULT {
    return_value(out, || Ok((&require_non_null(report)?.fixed).into()))
}
