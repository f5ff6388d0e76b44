//! Renders diagnostics with source snippets, like a compiler.

use std::collections::BTreeMap;
use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use maycrawl::lint::{Diagnostic, Report, Severity};

use crate::messages::{self, BOLD, resolve_style};
use crate::source::Source;

/// Further findings with the same code and file are printed as one line each.
const MAX_SNIPPETS_PER_CODE: usize = 5;

pub fn print(reports: &[(Source, Report)]) -> io::Result<()> {
    let renderer =
        if resolve_style(BOLD).is_plain() { Renderer::plain() } else { Renderer::styled() };
    let mut out = messages::stdout();
    for (source, report) in reports {
        let name = source.to_string();
        let mut counts = BTreeMap::new();
        let mut overflow = Vec::new();
        for diagnostic in &report.diagnostics {
            let count = counts.entry((diagnostic.code, diagnostic.severity)).or_insert(0);
            *count += 1;
            if *count <= MAX_SNIPPETS_PER_CODE {
                writeln!(out, "{}\n", renderer.render(&[build_snippet(&name, diagnostic)]))?;
            } else {
                overflow.push(diagnostic);
            }
        }
        for Diagnostic { line, severity, code, message, .. } in overflow {
            writeln!(out, "{name}:{}: {severity}[{code}]: {message}", line.unwrap_or(1))?;
        }
    }
    out.flush()
}

fn build_snippet<'a>(name: &'a str, diagnostic: &'a Diagnostic) -> Group<'a> {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Info => Level::INFO,
    };
    let title = level.primary_title(&diagnostic.message).id(diagnostic.code.as_str());
    let group = match diagnostic.line {
        Some(line) => title.element(
            Snippet::source(&diagnostic.text)
                .path(name)
                .line_start(line as usize)
                .annotation(AnnotationKind::Primary.span(diagnostic.highlight.clone())),
        ),
        None => title.element(Origin::path(name)),
    };
    group.element(Level::HELP.message(&*diagnostic.help))
}
