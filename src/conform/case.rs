//! A test case, a subject's reply, and the reference answers.

use std::ops::Range;

use crate::engine::Engine;
use crate::google::Matcher;
use crate::matcher::exact_path;
use crate::robots::Robots;
use crate::vocabulary::vocabulary;

pub(super) const DEFAULT_ORIGIN: &str = "https://example.com";

/// May these agents fetch this URL under this file?
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// The body.
    pub robots: Vec<u8>,
    /// One name, or several for Google's merged list.
    pub agents: Vec<String>,
    /// The URL.
    pub url: String,
}

impl Case {
    pub(super) fn with_robots(&self, robots: impl Into<Vec<u8>>) -> Self {
        Self { robots: robots.into(), agents: self.agents.clone(), url: self.url.clone() }
    }

    pub(super) fn with_edit(&self, span: Range<usize>, text: &[u8]) -> Self {
        self.with_robots([&self.robots[..span.start], text, &self.robots[span.end..]].concat())
    }

    pub(super) fn path(&self) -> Vec<u8> {
        exact_path(self.url.as_bytes()).into_owned()
    }

    /// The case's path on the default origin.
    pub(super) fn plain_url(&self) -> String {
        format!("{DEFAULT_ORIGIN}{}", String::from_utf8_lossy(&self.path()))
    }

    /// Keeps the URL's origin and fragment if the URL contains its path verbatim.
    pub(super) fn with_path(mut self, path: &[u8]) -> Self {
        let (url, fragment) = self.url.split_at(self.url.find('#').unwrap_or(self.url.len()));
        let origin = url.strip_suffix(&*String::from_utf8_lossy(&self.path()));
        let (origin, fragment) = origin.map_or((DEFAULT_ORIGIN, ""), |origin| (origin, fragment));
        self.url = format!("{origin}{}{fragment}", String::from_utf8_lossy(path));
        self
    }
}

/// What another implementation did with a case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reply {
    /// It said whether the URL is allowed.
    Verdict(bool),
    /// It gave a non-decision or an error, with this text.
    Declined(String),
    /// It ended without an answer, in this way.
    Crashed(String),
    /// It did not answer in time.
    Hung,
    /// It printed this, which is not an answer.
    Rubbish(String),
}

vocabulary! {
    /// What to compare with.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Standard as "engine" {
        /// Google's exact behaviour.
        #[default]
        Google = "google",
        /// RFC 9309.
        Rfc9309 = "rfc9309",
    }
}

impl Standard {
    /// The expected verdict for `case`.
    pub fn allows(self, case: &Case) -> bool {
        match self {
            Self::Google => {
                Matcher::default().allowed_by_robots(&case.robots, &case.agents, &case.url)
            }
            Self::Rfc9309 => {
                let agents: Vec<&str> = case.agents.iter().map(String::as_str).collect();
                Robots::parse(&case.robots)
                    .rules_for_chain(&agents, Engine::Rfc9309)
                    .is_ok_and(|rules| rules.allows(&case.url))
            }
        }
    }
}
