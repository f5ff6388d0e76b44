//! Seeded, grammar-aware test case generator.

use fastrand::Rng;

use super::case::{Case, DEFAULT_ORIGIN};
use super::competing_rule::add_competing_rule;
use super::fixtures::AGENTS;
use super::paths;
use super::quirks::Quirks;
use super::random::{one_in, pick};
use super::writer::write_file;
use crate::matcher::Path;
use crate::syntax::{Document, Line, Normalization, leading_name};

const CASES_PER_FILE: usize = 4;

const OTHER_ORIGINS: &[&str] =
    &["http://example.com", "https://example.com:8443", "https://u:p@example.com", "https://[::1]"];
const FRAGMENTS: &[&str] = &["#", "#a", "#/a", "#?a", "#a#b"];

const STRAY_BYTES: &[u8] = b"\0\r\n#: \t\x0b\x0c*$%/\xEF\xFF\x1aa";
const INVALID_AGENTS: &[&str] = &["", "*", "FooBot/2.1", "Foo Bot", "FooBot2", "Foo", "é"];
const RAW_PATH_PIECES: &[&str] = &["#", "\0", "?", ";", " ", "é", "://", "//", "%2f", "/../"];
#[rustfmt::skip]
const RAW_URL_PREFIXES: &[&str] = &[
    "", "//example.com", "example.com", "http://", "ftp://u:p@h:1", "https://h#", "https://h?",
    "h;", "//", "///", "a\0://h", "#://h", "://", "//http://h",
];

/// An endless, seeded stream of cases, with URLs that hit and just miss the rules, and rules that
/// nearly tie.
#[derive(Clone, Debug)]
pub struct Generator {
    rng: Rng,
    allows_malformed: bool,
    pending: Vec<Case>,
}

impl Generator {
    /// Cases with one valid agent and an encoded URL, which every implementation should take.
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), allows_malformed: false, pending: Vec::new() }
    }

    /// Cases that also have several or invalid agents, malformed URLs and stray bytes.
    pub fn unruly(seed: u64) -> Self {
        Self { allows_malformed: true, ..Self::new(seed) }
    }

    /// A file whose groups have up to `rules` rules each.
    pub fn file(&mut self, rules: usize) -> Vec<u8> {
        let quirks = if self.allows_malformed { Quirks::many } else { Quirks::few }(&mut self.rng);
        let mut body = write_file(&mut self.rng, quirks, rules);
        while self.allows_malformed && !body.is_empty() && one_in(&mut self.rng, 5) {
            let offset = self.rng.usize(..body.len());
            body[offset] = pick(&mut self.rng, STRAY_BYTES);
        }
        body
    }

    /// `count` cases for any file, with its own agents and paths near its own rules.
    pub fn cases_for(&mut self, robots: &[u8], count: usize) -> Vec<Case> {
        let document = Document::parse(robots);
        let patterns: Vec<&[u8]> =
            document.lines().filter(|line| line.is_rule()).map(|line| line.value()).collect();
        let values = document.lines().filter(Line::is_agent).map(|line| leading_name(line.value()));
        let mut names: Vec<&str> = values.filter_map(|name| str::from_utf8(name).ok()).collect();
        names.retain(|name| name.starts_with(char::is_alphabetic));
        names.push(AGENTS[0]);

        let mut cases = Vec::new();
        for _ in 0..count {
            let agent = if self.rng.bool() { AGENTS[0] } else { pick(&mut self.rng, &names) };
            let path = paths::generate_near(&mut self.rng, &patterns, self.allows_malformed);
            let (agents, url) = if self.allows_malformed {
                (self.generate_raw_agents(agent, &names), self.generate_raw_url(path))
            } else {
                (vec![self.generate_agent(agent)], self.generate_url(&path))
            };
            cases.push(Case { robots: robots.to_vec(), agents, url });
        }
        cases
    }

    /// Usually `agent` alone; sometimes an invalid name instead, or two more names after it.
    fn generate_raw_agents(&mut self, agent: &str, names_in_file: &[&str]) -> Vec<String> {
        let rng = &mut self.rng;
        match rng.u8(..8) {
            0 => vec![pick(rng, INVALID_AGENTS).to_owned()],
            1 | 2 => vec![
                agent.to_owned(),
                pick(rng, &AGENTS).to_owned(),
                pick(rng, names_in_file).to_uppercase(),
            ],
            _ => vec![agent.to_owned()],
        }
    }

    /// Mostly `agent`; sometimes in another case, or a little longer or shorter.
    fn generate_agent(&mut self, agent: &str) -> String {
        match self.rng.u8(..24) {
            0 => agent.to_lowercase(),
            1 => agent.to_uppercase(),
            2 => format!("{agent}{}", pick(&mut self.rng, &["s", "-News", "_"])),
            3 => agent[..agent.len().div_ceil(2)].to_owned(),
            _ => agent.to_owned(),
        }
    }

    /// A URL with `path` as a client would send it, in Google's normalization. A few add a port,
    /// user or fragment, or omit the leading slash.
    fn generate_url(&mut self, path: &str) -> String {
        let sent = Path::of_path(path.as_bytes()).map_or(Vec::new(), |path| {
            Normalization::Google.normalize_path(&path.bytes).into_owned()
        });
        let (rng, path) = (&mut self.rng, String::from_utf8_lossy(&sent));
        let origin = if one_in(rng, 16) { pick(rng, OTHER_ORIGINS) } else { DEFAULT_ORIGIN };
        let needs_no_slash = path == "/" || path.starts_with("/?");
        let path = if needs_no_slash && one_in(rng, 4) { &path[1..] } else { &path };
        let fragment = if one_in(rng, 16) { pick(rng, FRAGMENTS) } else { "" };
        format!("{origin}{path}{fragment}")
    }

    fn generate_raw_url(&mut self, mut path: String) -> String {
        let rng = &mut self.rng;
        if one_in(rng, 6) {
            path.insert_str(paths::pick_offset(rng, &path), pick(rng, RAW_PATH_PIECES));
        }
        let start = if rng.bool() { DEFAULT_ORIGIN } else { pick(rng, RAW_URL_PREFIXES) };
        let path = if one_in(rng, 12) { path.trim_start_matches('/') } else { &path };
        format!("{start}{path}")
    }
}

impl Iterator for Generator {
    type Item = Case;

    fn next(&mut self) -> Option<Case> {
        if self.pending.is_empty() {
            let robots = self.file(4);
            self.pending = self.cases_for(&robots, CASES_PER_FILE);
        }
        let case = self.pending.pop()?;
        Some(if self.rng.bool() { add_competing_rule(&mut self.rng, case) } else { case })
    }
}
