//! `maycrawl google`: the arguments, output and exit status of Google's `robots_main`.

use std::ffi::OsString;
use std::io::Read;

use anyhow::{Context, Result, bail};
use maycrawl::google::Matcher;
use maycrawl::printable;

use crate::exit::Exit;
use crate::source::Source;

const MAX_BYTES: u64 = 1 << 30;

pub fn run(arguments: &[OsString]) -> Result<Exit> {
    let [file, agent, url] = arguments else {
        bail!(
            "usage: maycrawl google FILE AGENT URL. AGENT and URL are used verbatim, so pass a \
             product token and a percent-encoded URL. It exits 0 for allowed and 1 for disallowed"
        );
    };
    let source = if file == "-" { Source::Stdin } else { Source::File(file.into()) };
    let mut body = Vec::with_capacity(8192);
    let result = source.open_local()?.take(MAX_BYTES).read_to_end(&mut body);
    result.with_context(|| format!("cannot read {}", file.display()))?;
    if body.len() as u64 == MAX_BYTES {
        bail!("{} is 1 GiB or larger; pass a robots.txt file", file.display());
    }

    let agent = agent.as_encoded_bytes();
    let url = url.as_encoded_bytes();
    let allowed = Matcher::default().one_agent_allowed_by_robots(&body, agent, url);
    let verdict = if allowed { "ALLOWED" } else { "DISALLOWED" };
    let (agent, url) = (printable(agent), printable(url));
    let mut text = format!("user-agent '{agent}' with URI '{url}': {verdict}\n");
    if body.is_empty() {
        text += "notice: robots file is empty so all user-agents are allowed\n";
    }
    crate::messages::print(text)?;
    Ok(Exit::found_if(!allowed))
}
