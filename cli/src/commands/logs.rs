//! `maycrawl logs`: robots.txt violations in access logs.

use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use maycrawl::report::{BrokenRule, ComplianceStats, Traffic, Visitors};
use maycrawl::{Url, printable};
use maycrawl_io::LineChunk;
use maycrawl_logs::{Request, read_chunks};

use crate::exit::Exit;
use crate::messages::{self, DIM, count, resolve_style};
use crate::network::Network;
use crate::options::EngineChoice;
use crate::robots_file;
use crate::source::{Source, ensure_stdin_used_once};
use crate::table::{Cell, Format, FormatChoice, Table};

const MAX_TOP_RULES: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// Access logs, gzipped or not: the combined format, or JSON from nginx, Caddy or Cloudflare
    #[arg(value_name = "LOG", required = true)]
    logs: Vec<Source>,
    /// The robots.txt to check the requests against. With a draft, shows what it would have blocked
    #[arg(long, value_name = "FILE|URL")]
    robots: Source,
    /// Count only requests to this host, if the log records hosts [default: the host of the
    /// --robots URL]
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    #[command(flatten)]
    matcher: EngineChoice,
    #[command(flatten)]
    output: FormatChoice,
    #[command(flatten)]
    network: Network,
}

/// Counters for a range of log lines.
#[derive(Default)]
struct LogStats {
    traffic: Traffic,
    line_count: usize,
    request_count: usize,
    unreadable_count: usize,
    /// 1-based, relative to the start of the range.
    first_unreadable_line: Option<usize>,
    missing_url_count: usize,
    other_host_count: usize,
    /// Up to two distinct hosts, which is enough to detect a log with several.
    hosts: Vec<Vec<u8>>,
}

pub fn run(args: &Args) -> Result<Exit> {
    ensure_stdin_used_once(args.logs.iter().chain([&args.robots]))?;
    let query = args.matcher.build_query(args.network.size_limit());
    let robots = robots_file::load_for_report(&args.robots, &query, &args.network)?;
    let visitors = Visitors::new(&robots, args.matcher.engine);
    let get_robots_host = || Some(Url::parse(&args.robots.origin()?).ok()?.host_str()?.to_owned());
    let host = args.host.clone().or_else(get_robots_host);

    let (mut total, mut exit) = (LogStats::default(), Exit::Clean);
    for log in &args.logs {
        let mut stats = LogStats::default();
        exit.ok_or_report(stats.add_log(log, &visitors, host.as_deref()));
        if let Some(line) = stats.first_unreadable_line {
            let lines = count(stats.unreadable_count, "line");
            messages::warning(format_args!(
                "{log}: {lines} could not be read, the first on line {line}"
            ));
        }
        total.append(stats);
    }
    if total.request_count == 0 && total.other_host_count > 0 {
        let host = host.unwrap_or_default();
        bail!("every request is for a host other than {host}; select it with --host");
    } else if total.request_count == 0 {
        bail!("no request could be read; a log needs the path and the User-Agent header of each");
    }

    let crawlers = total.traffic.crawlers();
    print_report(&crawlers, args.output.format)?;
    total.print_summary(&args.robots);
    let is_incomplete =
        total.unreadable_count > 0 || crawlers.iter().any(|crawler| crawler.undecided > 0);
    exit.raise(match crawlers.iter().any(|crawler| crawler.disallowed + crawler.too_soon > 0) {
        false if is_incomplete => Exit::Undecided,
        has_violations => Exit::found_if(has_violations),
    });
    Ok(exit)
}

impl LogStats {
    fn add_log(&mut self, log: &Source, visitors: &Visitors<'_>, host: Option<&str>) -> Result<()> {
        let chunks =
            read_chunks(log.open_stream()?).with_context(|| format!("cannot read {log}"))?;
        let count_chunk = |chunk: io::Result<LineChunk>| {
            chunk.map(|chunk| Self::from_chunk(&chunk, visitors, host))
        };
        maycrawl_io::map_in_order(chunks, count_chunk, |part| {
            self.append(part.with_context(|| format!("cannot read all of {log}"))?);
            Ok(())
        })
    }

    fn from_chunk(chunk: &LineChunk, visitors: &Visitors<'_>, host: Option<&str>) -> Self {
        let mut stats = Self::default();
        for line in chunk.lines() {
            stats.line_count += 1;
            let Some(request) = Request::parse(line) else {
                if !line.trim_ascii().is_empty() {
                    stats.unreadable_count += 1;
                    stats.first_unreadable_line.get_or_insert(stats.line_count);
                }
                continue;
            };
            let is_other = |host: &str| !request.host.eq_ignore_ascii_case(host.as_bytes());
            if !request.host.is_empty() && host.is_some_and(is_other) {
                stats.other_host_count += 1;
            } else if !request.target.starts_with(b"/") && !request.target.starts_with(b"http") {
                stats.missing_url_count += 1;
            } else {
                stats.request_count += 1;
                stats.record_host(&request.host);
                let parse_time = || request.parse_time();
                stats.traffic.add(visitors, &request.user_agent, &request.target, parse_time);
            }
        }
        stats
    }

    fn record_host(&mut self, host: &[u8]) {
        let is_known = |known: &Vec<u8>| known.eq_ignore_ascii_case(host);
        if !host.is_empty() && self.hosts.len() < 2 && !self.hosts.iter().any(is_known) {
            self.hosts.push(host.to_vec());
        }
    }

    fn append(&mut self, later: Self) {
        let later_line = later.first_unreadable_line.map(|line| self.line_count + line);
        self.first_unreadable_line = self.first_unreadable_line.or(later_line);
        self.line_count += later.line_count;
        self.request_count += later.request_count;
        self.unreadable_count += later.unreadable_count;
        self.missing_url_count += later.missing_url_count;
        self.other_host_count += later.other_host_count;
        later.hosts.iter().for_each(|host| self.record_host(host));
        self.traffic.append(later.traffic);
    }

    fn print_summary(&self, robots: &Source) {
        if self.hosts.len() > 1 {
            messages::warning(
                "the log has several hosts, and one file was applied to all; select one with --host",
            );
        }
        let mut parts = vec![
            count(self.request_count, "request"),
            format!("{} of them from browsers or with no header", self.traffic.from_browsers),
        ];
        let skipped = [
            (self.other_host_count, "to other hosts"),
            (self.missing_url_count, "with no URL"),
            (self.unreadable_count, "unreadable"),
        ];
        let skipped = skipped.iter().filter(|(lines, _)| *lines > 0);
        parts.extend(skipped.map(|(lines, kind)| format!("{lines} more {kind}")));
        messages::note(parts.join(", "));
        messages::note(format_args!(
            "Names come from User-Agent headers, which anyone can forge. The rules are those of \
             {robots} as it is now, and the file may have changed since the requests."
        ));
    }
}

fn print_report(crawlers: &[&ComplianceStats], format: Format) -> io::Result<()> {
    let columns = [
        "agent",
        "requests",
        "disallowed",
        "undecided",
        "fetched_robots_txt",
        "delay",
        "too_soon",
        "top_rules",
        "examples",
    ];
    // In text format, the rules and examples are printed below the table.
    let width = if format == Format::Text { columns.len() - 2 } else { columns.len() };
    let mut table = Table::new(format, &columns[..width]);
    for crawler in crawlers {
        let rules: Vec<String> = get_top_rules(crawler).map(describe_rule).collect();
        let examples: Vec<&str> =
            get_top_rules(crawler).flat_map(|rule| &rule.examples).map(String::as_str).collect();
        let (rules, examples) = (rules.join("; "), examples.join(" "));
        let cells = [
            crawler.agent.as_str().into(),
            Cell::Number(crawler.requests),
            Cell::Number(crawler.disallowed),
            Cell::Number(crawler.undecided),
            Cell::Flag(crawler.robots_txt > 0),
            crawler.delay.map(Cell::Seconds).into(),
            crawler.delay.map(|_| Cell::Number(crawler.too_soon)).into(),
            rules.as_str().into(),
            examples.as_str().into(),
        ];
        table.row(&cells[..width]);
    }
    table.print()?;

    let (mut out, dim) = (messages::stdout(), resolve_style(DIM));
    let violators = crawlers.iter().filter(|crawler| crawler.disallowed > 0);
    for crawler in violators.filter(|_| format == Format::Text) {
        writeln!(out, "\n{}", printable(crawler.agent.as_bytes()))?;
        for rule in get_top_rules(crawler) {
            let examples = rule.examples.join(" ");
            let examples = printable(examples.as_bytes());
            writeln!(out, "  {}  {dim}{examples}{dim:#}", describe_rule(rule))?;
        }
    }
    out.flush()
}

fn get_top_rules(crawler: &ComplianceStats) -> impl Iterator<Item = &BrokenRule> {
    crawler.broken_rules().into_iter().take(MAX_TOP_RULES)
}

fn describe_rule(BrokenRule { line, rule, requests, .. }: &BrokenRule) -> String {
    let line = line.map(|line| format!("line {line}: ")).unwrap_or_default();
    format!("{line}{rule} ({requests})")
}
