//! `maycrawl test`: proves that URLs and URL patterns stay allowed or disallowed.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};

use anyhow::{Context, Result, bail};
use maycrawl::expectations::{Expectations, Outcome, Status};
use maycrawl::policy::Policy;
use maycrawl::{Engine, Query, Verdict, printable};

use crate::exit::Exit;
use crate::messages::{self, DIM, resolve_style, verdict_style};
use crate::network::Network;
use crate::options::warn_of_near_misses;
use crate::robots_file::{self, ensure_same_origin};
use crate::source::{Source, ensure_stdin_used_once};
use crate::table::{Cell, Format, FormatChoice, Table};

const MAX_BYTES: usize = 4 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// The robots.txt, or any URL of its site
    #[arg(value_name = "FILE|URL")]
    robots: Source,
    /// A TOML file of `[[expect]]` tables; `-` is standard input
    #[arg(value_name = "EXPECTATIONS")]
    expectations: Source,
    #[command(flatten)]
    output: FormatChoice,
    #[command(flatten)]
    network: Network,
}

pub fn run(args: &Args) -> Result<Exit> {
    args.network.revalidate();
    ensure_stdin_used_once([&args.robots, &args.expectations])?;
    let expectations = read_expectations(&args.expectations)
        .with_context(|| format!("cannot read the expectations in {}", args.expectations))?;
    warn_of_near_misses(expectations.agents().collect::<BTreeSet<_>>());
    let origin = args.robots.origin();
    for url in expectations.urls() {
        ensure_same_origin(url.as_bytes(), origin.as_deref())?;
    }
    let query = Query::new("*")
        .with_policy(Policy::on_behalf_of(Engine::Google))
        .with_size_limit(args.network.size_limit());
    let outcomes =
        expectations.test(&robots_file::load_for_report(&args.robots, &query, &args.network)?);

    match args.output.format {
        Format::Text => print_failures(&outcomes),
        format => print_rows(&outcomes, format),
    }?;
    let count = |status| outcomes.iter().filter(|outcome| outcome.status == status).count();
    let [met, unmet, undecided] = [Status::Met, Status::Unmet, Status::Undecided].map(count);
    messages::note(format_args!("{met} met, {unmet} unmet, {undecided} undecided"));
    Ok(if undecided > 0 { Exit::Undecided } else { Exit::found_if(unmet > 0) })
}

fn read_expectations(source: &Source) -> Result<Expectations> {
    let mut text = String::new();
    let decoded = maycrawl_io::decode_utf8(source.open_local()?);
    decoded.take(MAX_BYTES as u64 + 1).read_to_string(&mut text)?;
    if text.len() > MAX_BYTES {
        bail!("the file exceeds 4 MiB");
    }
    Ok(text.parse()?)
}

fn print_failures(outcomes: &[Outcome]) -> io::Result<()> {
    let mut out = messages::stdout();
    for outcome in outcomes.iter().filter(|outcome| outcome.status != Status::Met) {
        let Outcome { shape, agent, expected, status, .. } = outcome;
        let (color, actual) = match (status, expected) {
            (Status::Unmet, Verdict::Allowed) => (Verdict::Disallowed, Verdict::Disallowed),
            (Status::Unmet, _) => (Verdict::Disallowed, Verdict::Allowed),
            _ => (Verdict::Undecided, Verdict::Undecided),
        };
        let reason = match (outcome.line, &outcome.rule) {
            (Some(line), Some(rule)) => format!("line {line}: {rule}"),
            _ => outcome.detail.clone().unwrap_or_default(),
        };
        let url = outcome.url.as_deref().unwrap_or("it");
        let claim = format!("{agent}  {shape} should be {expected}, but {url} is {actual}");
        let (color, dim, claim) =
            (verdict_style(color), resolve_style(DIM), printable(claim.as_bytes()));
        writeln!(out, "{color}{status:9}{color:#}  {claim}  {dim}{reason}{dim:#}")?;
    }
    out.flush()
}

fn print_rows(outcomes: &[Outcome], format: Format) -> io::Result<()> {
    let columns =
        ["shape", "agent", "expected", "status", "url", "line", "rule", "engine", "detail"];
    let mut table = Table::new(format, &columns);
    for outcome in outcomes {
        table.row(&[
            outcome.shape.as_str().into(),
            outcome.agent.as_str().into(),
            Cell::Word(outcome.expected.as_str()),
            Cell::Word(outcome.status.as_str()),
            outcome.url.as_deref().into(),
            outcome.line.into(),
            outcome.rule.as_deref().into(),
            Cell::Word(outcome.engine.as_str()),
            outcome.detail.as_deref().into(),
        ]);
    }
    table.print()
}
