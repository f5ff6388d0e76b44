//! `maycrawl check`: a verdict for each URL.

mod archived;
mod args;
mod counts;
mod list_columns;
mod live;
mod output;
mod rows;
mod segments;
mod single_file;

use anyhow::Result;
pub use args::Args;
use maycrawl::Query;

use crate::exit::Exit;
use crate::list::{Batch, Batches};
use crate::source::{Source, ensure_stdin_used_once};
use output::Output;
use rows::{RobotsSource, Rows};

/// The input of a check, wherever its robots.txt files come from.
struct CheckInput<'a> {
    args: &'a Args,
    queries: &'a [Query],
    rows: &'a Rows,
    argument_urls: Batch,
    batches: Batches,
}

pub fn run(args: &Args) -> Result<Exit> {
    let queries = args.build_queries()?;
    let agents = args.resolve_agents();
    crate::options::warn_of_near_misses(&agents);
    ensure_stdin_used_once(args.robots.iter().chain(&args.list.lists))?;
    let argument_urls = args.collect_url_arguments()?;

    let archive = args.archive.open()?;
    let robots_source = match args.robots {
        _ if archive.is_some() => RobotsSource::Archived,
        Some(Source::File(_) | Source::Stdin) => RobotsSource::Local,
        _ => RobotsSource::Fetched,
    };
    let may_fetch = robots_source == RobotsSource::Fetched;
    let (batches, columns) =
        args.list.open_with_columns(&args.network, may_fetch, args.keep_columns)?;
    let rows =
        Rows::new(args.output.format, &agents, &args.resolve_engines(), robots_source, columns);
    let mut output = Output::new(rows.list_columns.extend_header(rows.format_header()));
    let input = CheckInput { args, queries: &queries, rows: &rows, argument_urls, batches };
    match (&archive, &args.robots) {
        (Some(archive), _) => archived::check(input, archive, &mut output)?,
        (None, Some(source)) => single_file::check(input, source, &mut output)?,
        (None, None) => live::check(input, &mut output)?,
    }
    output.write(b"")?;
    args.network.warn_about_cache();
    Ok(output.counts.print_summary())
}
