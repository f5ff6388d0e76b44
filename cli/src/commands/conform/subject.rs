//! Runs the implementation under test, without a shell.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use maycrawl::conform::{Case, Reply, Standard};
use serde_json::Value;
use tempfile::TempDir;
use wait_timeout::ChildExt;

use super::process::{Process, excerpt, read_lines};

const PLACEHOLDERS: [&str; 3] = ["{robots}", "{agent}", "{url}"];
/// Timeout multiplier for the first reply after a start.
const START_UP_FACTOR: u32 = 5;

pub struct Subject<'a> {
    command: &'a [OsString],
    standard: Standard,
    timeout: Duration,
    request_count: u64,
    /// Whether it has had a request since its last start. Per-case processes share one start.
    is_warm: bool,
    protocol: Protocol,
}

enum Protocol {
    /// `None` after a crash, timeout or invalid reply, until the next case.
    Oracle(Option<Oracle>),
    /// The directory holds the current case's robots.txt.
    PerCase(TempDir),
}

/// A long-lived process. Threads serve its pipes, so that neither pipe can block the run.
struct Oracle {
    process: Process,
    requests: Sender<String>,
    replies: Receiver<Vec<u8>>,
}

impl<'a> Subject<'a> {
    pub fn start(command: &'a [OsString], standard: Standard, timeout: Duration) -> Result<Self> {
        let is_used = |placeholder: &str| {
            command.iter().any(|word| word.to_string_lossy().contains(placeholder))
        };
        let cannot_run = || format!("cannot run {}", command[0].display());
        let protocol = if PLACEHOLDERS.into_iter().all(is_used) {
            Protocol::PerCase(tempfile::tempdir()?)
        } else if PLACEHOLDERS.into_iter().any(is_used) {
            bail!(
                "the command needs all of {{robots}}, {{agent}} and {{url}}, \
                 or none to speak the oracle protocol"
            );
        } else {
            Protocol::Oracle(Some(Oracle::start(command).with_context(cannot_run)?))
        };
        let mut subject =
            Self { command, standard, timeout, request_count: 0, is_warm: false, protocol };
        if subject.is_per_case() {
            // A command that cannot start is a usage error, not a finding.
            let trial = Case {
                robots: Vec::new(),
                agents: vec!["FooBot".into()],
                url: "https://example.com/".into(),
            };
            subject.try_ask(&trial).with_context(cannot_run)?;
        }
        Ok(subject)
    }

    pub fn is_per_case(&self) -> bool {
        matches!(self.protocol, Protocol::PerCase(_))
    }

    pub fn ask(&mut self, case: &Case) -> Reply {
        self.try_ask(case)
            .unwrap_or_else(|error| Reply::Crashed(format!("it did not start: {error}")))
    }

    fn try_ask(&mut self, case: &Case) -> io::Result<Reply> {
        self.request_count += 1;
        let timeout = if self.is_warm { self.timeout } else { self.timeout * START_UP_FACTOR };
        self.is_warm = true;
        let oracle = match &mut self.protocol {
            Protocol::PerCase(temp_dir) => return run_once(self.command, temp_dir, case, timeout),
            Protocol::Oracle(Some(oracle)) => oracle,
            Protocol::Oracle(stopped) => stopped.insert(Oracle::start(self.command)?),
        };
        let request = super::cases::build_request(case, self.standard, self.request_count);
        let reply = oracle.ask(&request, self.request_count, timeout);
        // After a failure, replies can no longer be paired with requests, so restart the process.
        if !matches!(reply, Reply::Verdict(_) | Reply::Declined(_)) {
            self.protocol = Protocol::Oracle(None);
            self.is_warm = false;
        }
        Ok(reply)
    }
}

impl Oracle {
    fn start(words: &[OsString]) -> io::Result<Self> {
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Process::spawn(command)?;

        let mut stdin = process.child.stdin.take().expect("standard input is piped");
        let (requests, unwritten_requests) = mpsc::channel::<String>();
        std::thread::spawn(move || {
            unwritten_requests.iter().try_for_each(|request| stdin.write_all(request.as_bytes()))
        });

        let stdout = process.child.stdout.take().expect("standard output is piped");
        let (reply_sender, replies) = mpsc::sync_channel(1);
        std::thread::spawn(move || read_lines(stdout).try_for_each(|line| reply_sender.send(line)));
        Ok(Self { process, requests, replies })
    }

    fn ask(&mut self, request: &Value, id: u64, timeout: Duration) -> Reply {
        // A process that no longer reads is found out by its missing reply.
        // `json` escapes U+2028 and U+2029, which Node's `readline` treats as line terminators.
        let _ = self.requests.send(crate::table::to_json(request) + "\n");
        match self.replies.recv_timeout(timeout) {
            Ok(line) => read_reply(&line, id).unwrap_or_else(|| Reply::Rubbish(excerpt(&line))),
            Err(RecvTimeoutError::Timeout) => Reply::Hung,
            Err(RecvTimeoutError::Disconnected) => Reply::Crashed(self.process.describe_exit()),
        }
    }
}

/// Returns `None` if `line` is not a valid reply to request `id`.
fn read_reply(line: &[u8], id: u64) -> Option<Reply> {
    let reply: Value = serde_json::from_slice(line).ok()?;
    if !reply["id"].is_null() && reply["id"] != id {
        return None;
    }
    if let Some(error) = reply["error"].as_str() {
        return Some(Reply::Declined(excerpt(error.as_bytes())));
    }
    match reply["allowed"].as_array()?[..] {
        [Value::Bool(allowed)] => Some(Reply::Verdict(allowed)),
        [Value::Null] => Some(Reply::Declined("a non-decision".to_owned())),
        _ => None,
    }
}

fn run_once(
    words: &[OsString],
    temp_dir: &TempDir,
    case: &Case,
    timeout: Duration,
) -> io::Result<Reply> {
    let file = temp_dir.path().join("robots.txt");
    std::fs::write(&file, &case.robots)?;
    let values = [file.to_string_lossy().into_owned(), case.agents.join(","), case.url.clone()];
    let mut command = Command::new(&words[0]);
    command.args(words[1..].iter().map(|word| fill_placeholders(word, &values)));
    command.stdin(Stdio::null()).stdout(Stdio::null());

    let mut process = Process::spawn(command)?;
    let Some(status) = process.child.wait_timeout(timeout)? else { return Ok(Reply::Hung) };
    Ok(match status.code() {
        Some(0) => Reply::Verdict(true),
        Some(1) => Reply::Verdict(false),
        _ => Reply::Crashed(process.describe_exit()),
    })
}

/// Substitutes in one pass, so that a placeholder inside a value is not expanded.
fn fill_placeholders(word: &OsStr, values: &[String; 3]) -> OsString {
    let Some(text) = word.to_str() else { return word.to_owned() };
    let mut filled = String::new();
    for piece in text.split_inclusive('}') {
        match PLACEHOLDERS.iter().position(|placeholder| piece.ends_with(placeholder)) {
            Some(index) => filled.push_str(&piece.replace(PLACEHOLDERS[index], &values[index])),
            None => filled.push_str(piece),
        }
    }
    filled.into()
}
