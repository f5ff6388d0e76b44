//! `maycrawl conform`: differential testing of another implementation.

mod cases;
mod process;
mod report;
mod subject;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use maycrawl::conform::{Cause, Generator, Standard, Survey};

use crate::exit::Exit;
use crate::messages::{self, count};
use crate::options::{parse_enum, parse_seconds};
use crate::table::FormatChoice;
use cases::SavedCases;
use subject::Subject;

/// Each of these failures costs a restart or a full timeout, so the run stops at these counts.
const MAX_FAILURES: [(Cause, usize); 3] =
    [(Cause::Hang, 4), (Cause::Crash, 25), (Cause::Rubbish, 25)];

/// Upper bound on generated cases when `--cases` is not given.
const MAX_CASES: usize = 300_000;

#[derive(clap::Args)]
pub struct Args {
    /// What to compare with [default: google, or what the replayed cases were saved with]
    #[arg(long, ignore_case = true, value_parser = parse_enum(Standard::ALL, Standard::as_str))]
    engine: Option<Standard>,
    /// How many cases to generate [default: as many as fit in half the time limit]
    #[arg(long, value_name = "N")]
    cases: Option<usize>,
    /// The generator's seed
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Also use several or invalid agents, unencoded URLs and stray bytes
    #[arg(long)]
    unruly: bool,
    /// Also make cases from the robots.txt files in this directory
    #[arg(long, value_name = "DIRECTORY")]
    files: Option<PathBuf>,
    /// Write the minimal failing cases to this file, as oracle requests with their right answers
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Run the cases in this file, and no others
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cases", "files", "unruly"])]
    replay: Option<PathBuf>,
    /// How long an answer may take; the first after each start gets five times as long
    #[arg(long, value_name = "SECONDS", default_value = "2", value_parser = parse_seconds)]
    timeout: Duration,
    /// Stop after this long, with exit status 3 if cases remain and no difference was found
    #[arg(long, value_name = "SECONDS", default_value = "45", value_parser = parse_seconds)]
    time_limit: Duration,
    #[command(flatten)]
    output: FormatChoice,
    /// The implementation. It speaks the oracle protocol; or, with {robots}, {agent} and {url} in
    /// its arguments, it exits 0 for allowed and 1 for disallowed
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let replayed = args.replay.as_deref().map(SavedCases::load).transpose()?.unwrap_or_default();
    let standard = args.engine.or(replayed.standard).unwrap_or_default();
    if args.unruly && standard != Standard::Google {
        anyhow::bail!(
            "RFC 9309 has no answer for invalid agents and URLs; leave --unruly or --engine out"
        );
    }
    let generator =
        if args.unruly { Generator::unruly(args.seed) } else { Generator::new(args.seed) };
    let load_directory = |directory| cases::from_directory(directory, generator.clone());
    let from_files = args.files.as_deref().map(load_directory).transpose()?;
    let mut subject = Subject::start(&args.command, standard, args.timeout)?;
    let start = Instant::now();
    let (min_cases, max_cases) = match args.cases {
        _ if args.replay.is_some() => (0, 0),
        Some(number) => (number, number),
        None if subject.is_per_case() => (1000, MAX_CASES),
        None => (5000, MAX_CASES),
    };
    let generated = generator.take(max_cases).enumerate();
    let generated = generated
        .take_while(|&(index, _)| index < min_cases || start.elapsed() < args.time_limit / 2);
    let named = replayed.cases.into_iter().map(Ok).chain(from_files.into_iter().flatten());
    let cases = named.chain(generated.map(|(_, case)| Ok(case)));

    let mut survey = Survey::new(standard);
    let deadline = start + args.time_limit;
    // Shrinking may overrun the deadline a little, so that the last example is minimal.
    let has_time = || Instant::now() < deadline + args.time_limit / 5;
    let mut exit = Exit::Clean;
    for case in cases {
        if has_too_many_failures(&survey) {
            messages::warning(
                "stopped early: the subject crashed, timed out or sent invalid replies too often",
            );
            break;
        }
        if Instant::now() > deadline {
            messages::warning("stopped at the time limit; --time-limit raises it");
            // Optional cases stop at half the time limit, so a required case is left unrun.
            if survey.findings().is_empty() {
                exit = Exit::Undecided;
            }
            break;
        }
        survey.test(&mut |case| subject.ask(case), case?, has_time);
    }
    drop(subject);

    report::print(&survey, standard, args.output.format)?;
    if let Some(path) = &args.save {
        cases::save(path, &survey, standard)?;
    }
    let differences = survey.findings().iter().map(|finding| finding.count).sum();
    messages::note(format_args!(
        "{} from {standard} in {}",
        count(differences, "difference"),
        count(survey.cases(), "case")
    ));
    Ok(exit.max(Exit::found_if(differences > 0)))
}

fn has_too_many_failures(survey: &Survey) -> bool {
    survey.findings().iter().any(|finding| {
        let is_reached = |(cause, max_count)| finding.cause == cause && finding.count >= max_count;
        MAX_FAILURES.into_iter().any(is_reached)
    })
}
