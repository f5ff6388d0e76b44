//! The `maycrawl` command: converts arguments and files to library calls, and prints the results.

mod archive;
mod args;
mod commands;
mod exit;
mod interrupt;
mod list;
mod messages;
mod network;
mod options;
mod robots_file;
mod source;
mod stdin;
mod table;

use std::process::ExitCode;

use exit::Exit;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let result = match arguments.split_at_checked(2) {
        // `google` takes its three arguments verbatim, so it bypasses the option parser.
        Some(([_, command], rest)) if command == "google" => commands::google::run(rest),
        _ => args::Command::parse_arguments(arguments).run(),
    };
    result
        .or_else(anyhow::Error::downcast::<Exit>)
        .unwrap_or_else(|error| messages::error(&error))
        .into()
}
