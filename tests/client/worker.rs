//! A crawler in a process of its own: this test program, started again.

use std::io::{BufRead, BufReader, Lines, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use maycrawl::client::block_on;

pub const TIMEOUT: Duration = Duration::from_secs(4);
const STORE: &str = "MAYCRAWL_TEST_STORE";

pub struct Worker {
    pub process: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl Worker {
    pub fn command(store: &str) -> Command {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["worker::a_worker_answers", "--nocapture"]).env(STORE, store);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command
    }

    pub fn start(command: &mut Command) -> Self {
        let mut process = command.spawn().unwrap();
        Self { answers: BufReader::new(process.stdout.take().unwrap()).lines(), process }
    }

    /// All have opened the store when this returns.
    pub fn fleet(store: &str, count: usize) -> Vec<Self> {
        let mut fleet: Vec<Self> =
            (0..count).map(|_| Self::start(&mut Self::command(store))).collect();
        fleet.iter_mut().for_each(|worker| assert_eq!(worker.answer(), "ready"));
        fleet
    }

    /// `verb` is `check` or `fetch`.
    pub fn send(&mut self, verb: &str, url: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{verb} {url}").unwrap();
    }

    pub fn answer(&mut self) -> String {
        let mut lines = self.answers.by_ref().map(Result::unwrap);
        lines.find_map(|line| Some(line.split_once("answer: ")?.1.to_owned())).unwrap()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// In a worker's process, this test is the worker.
#[test]
fn a_worker_answers() {
    if let Some(store) = std::env::var_os(STORE) {
        return work(store);
    }
    assert!(Worker::start(&mut Worker::command("http://a.test")).answer().contains("redis://"));
}

fn work(store: std::ffi::OsString) {
    let checker = match crate::unfiltered_builder().timeout(TIMEOUT).cache_file(store).build() {
        Ok(checker) => checker,
        Err(error) => return println!("answer: {error}"),
    };
    println!("answer: ready");
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let checked = match line.split_once(' ').unwrap() {
            ("check", url) => checker.decide_blocking(url),
            (_, url) => {
                let checked = block_on(checker.wait_turn(url));
                get(url);
                block_on(checker.end_turn(url, None)).unwrap();
                checked
            }
        };
        println!("answer: {}", checked.source());
    }
}

fn get(url: &str) {
    let url = maycrawl::Url::parse(url).unwrap();
    let mut stream = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
    write!(stream, "GET {} HTTP/1.0\r\n\r\n", url.path()).unwrap();
    stream.read_to_end(&mut Vec::new()).unwrap();
}
