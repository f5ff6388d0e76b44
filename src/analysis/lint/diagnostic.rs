//! One finding.

use std::borrow::Cow;
use std::ops::Range;

use super::code::{Code, Severity};

/// One problem in a file. All its text is escaped for display.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Diagnostic {
    /// The kind of problem.
    pub code: Code,
    /// The severity of this occurrence.
    pub severity: Severity,
    /// The 1-based line number; `None` for a file-wide problem.
    pub line: Option<u32>,
    /// The consequence of the problem.
    pub message: String,
    /// How to correct it.
    pub help: Cow<'static, str>,
    /// The affected byte range of the file.
    pub span: Option<Range<usize>>,
    /// The 1-based character columns of `span` within its line.
    pub columns: Option<Range<usize>>,
    /// The line, or the part of a long one around the span, with unprintable bytes escaped.
    pub text: String,
    /// The byte range of `span` within `text`.
    pub highlight: Range<usize>,
    /// An edit that changes no verdict of Google's matcher, and touches no other line.
    pub fix: Option<Fix>,
    /// The edit that `help` describes, if there is no `fix`. It may change verdicts, but applied
    /// alone it never disallows the home page for a crawler.
    pub suggestion: Option<Fix>,
}

/// Replaces some bytes of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Fix {
    /// The byte range to replace.
    pub span: Range<usize>,
    /// The text to insert.
    pub replacement: String,
}

impl Diagnostic {
    /// Its fix, or else its suggestion.
    pub fn edit(&self) -> Option<&Fix> {
        self.fix.as_ref().or(self.suggestion.as_ref())
    }

    pub(super) fn file_wide(code: Code, message: impl Into<String>) -> Self {
        Self {
            code,
            severity: code.severity(),
            line: None,
            message: message.into(),
            help: "".into(),
            span: None,
            columns: None,
            text: String::new(),
            highlight: 0..0,
            fix: None,
            suggestion: None,
        }
    }

    pub(super) fn help(&mut self, help: impl Into<Cow<'static, str>>) -> &mut Self {
        self.help = help.into();
        self
    }

    pub(super) fn severity_if(&mut self, condition: bool, severity: Severity) -> &mut Self {
        if condition {
            self.severity = severity;
        }
        self
    }

    pub(super) fn suggest(&mut self, suggestion: Option<Fix>) -> &mut Self {
        self.suggestion = suggestion;
        self
    }

    pub(super) fn fix(&mut self, fix: Option<Fix>) -> &mut Self {
        self.fix = fix;
        self
    }
}
