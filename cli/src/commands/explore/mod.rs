//! `maycrawl explore`: a page, served on loopback, for editing and testing a file.
//!
//! The page only displays the library's results. The server never fetches on the page's behalf, and
//! never writes to disk.

mod analysis;
mod initial_file;
mod server;

use anyhow::{Context, Result};

use crate::exit::Exit;
use crate::network::Network;
use crate::source::Source;

#[derive(clap::Args)]
pub struct Args {
    /// The robots.txt to start from, or any URL of its site
    #[arg(value_name = "FILE|URL")]
    robots: Option<Source>,
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    #[command(flatten)]
    network: Network,
}

pub fn run(args: &Args) -> Result<Exit> {
    let file = initial_file::InitialFile::new(args.robots.as_ref(), &args.network)?;
    let listener = std::net::TcpListener::bind(("127.0.0.1", args.port)).with_context(|| {
        format!("cannot listen on port {}; choose another with --port", args.port)
    })?;
    crate::messages::print(format!("http://{}/\n", listener.local_addr()?))?;
    crate::messages::note(
        "Open that address in a browser. Edits stay in the page; Ctrl-C stops the server.",
    );
    server::serve(listener, file)
}
