//! The differences, by cause, with one example each.

use std::io::{self, Write};

use maycrawl::conform::{Finding, Reply, Standard, Survey};
use maycrawl::printable;

use crate::messages::{self, BOLD, count, resolve_style};
use crate::table::{Cell, Format, Table};

pub fn print(survey: &Survey, standard: Standard, format: Format) -> io::Result<()> {
    if format == Format::Text {
        let mut out = messages::stdout();
        for finding in survey.findings() {
            write_finding(&mut out, finding, standard)?;
        }
        return out.flush();
    }
    let columns =
        ["cause", "count", "required_by_rfc", "robots", "agent", "url", "expected", "got", "with"];
    let mut table = Table::new(format, &columns);
    for finding in survey.findings() {
        let (case, reply) = &finding.examples[0];
        let agents = case.agents.join(",");
        let (got, with) = (describe_reply(reply), format_other_traits(finding));
        let robots = if str::from_utf8(&case.robots).is_ok() {
            case.robots.clone()
        } else {
            escape_lines(&case.robots).join("\n").into_bytes()
        };
        table.row(&[
            finding.cause.as_str().into(),
            Cell::Number(finding.count as u64),
            Cell::Flag(finding.required_by_rfc),
            Cell::Text(&robots),
            agents.as_str().into(),
            case.url.as_str().into(),
            format_verdict(standard.allows(case)).into(),
            got.as_str().into(),
            with.as_str().into(),
        ]);
    }
    table.print()
}

fn format_other_traits(finding: &Finding) -> String {
    finding.with.iter().map(|cause| cause.as_str()).collect::<Vec<_>>().join(", ")
}

fn format_verdict(allowed: bool) -> &'static str {
    if allowed { "allowed" } else { "disallowed" }
}

fn describe_reply(reply: &Reply) -> String {
    match reply {
        Reply::Verdict(allowed) => format_verdict(*allowed).to_owned(),
        Reply::Declined(why) => format!("no verdict ({why})"),
        Reply::Crashed(how) => format!("a crash ({how})"),
        Reply::Hung => "no answer in time".to_owned(),
        Reply::Rubbish(text) => format!("rubbish ({text})"),
        other => format!("{other:?}"),
    }
}

fn escape_lines(body: &[u8]) -> Vec<String> {
    body.split(|&byte| byte == b'\n').map(|line| printable(line).into_owned()).collect()
}

fn write_finding(out: &mut impl Write, finding: &Finding, standard: Standard) -> io::Result<()> {
    let (case, reply) = &finding.examples[0];
    let classification = match (reply, finding.required_by_rfc, standard) {
        (_, true, _) => "RFC 9309 requires this",
        (Reply::Verdict(_), _, Standard::Google) => "Google's own behaviour",
        (Reply::Verdict(_), _, Standard::Rfc9309) => "RFC 9309 leaves this open",
        _ => "a fault under any reading",
    };
    let bold = resolve_style(BOLD);
    write!(out, "{bold}{}{bold:#}", finding.cause)?;
    if !finding.with.is_empty() {
        write!(out, ", with {}", format_other_traits(finding))?;
    }
    writeln!(out, ": {}; {classification}", count(finding.count, "case"))?;
    for line in escape_lines(case.robots.strip_suffix(b"\n").unwrap_or(&case.robots)) {
        let indent = line.len() - line.trim_start_matches(' ').len();
        match indent {
            ..80 => writeln!(out, "    | {line}")?,
            _ => writeln!(out, "    | <{indent} spaces>{}", &line[indent..])?,
        }
    }
    let agents = case.agents.join(",");
    let expected = format_verdict(standard.allows(case));
    writeln!(out, "    {} {}", printable(agents.as_bytes()), printable(case.url.as_bytes()))?;
    writeln!(out, "    expected {expected}, got {}\n", describe_reply(reply))
}
