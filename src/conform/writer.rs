//! Writes the generator's files.

use fastrand::Rng;

use super::fixtures::*;
use super::quirks::{Quirk, Quirks};
use super::random::{one_in, pick};
use crate::syntax::MAX_LINE_BYTES;

/// A file whose groups have up to `rules` rules each.
pub fn write_file(rng: &mut Rng, quirks: Quirks, rules: usize) -> Vec<u8> {
    let mut writer = Writer { rng, quirks, body: Vec::new(), patterns: Vec::new() };
    writer.write_groups(rules);
    writer.body
}

struct Writer<'a> {
    rng: &'a mut Rng,
    quirks: Quirks,
    body: Vec<u8>,
    patterns: Vec<Vec<u8>>,
}

impl Writer<'_> {
    /// Half of the time, if the file has this quirk.
    fn uses_quirk(&mut self, quirk: Quirk) -> bool {
        self.quirks.has(quirk) && self.rng.bool()
    }

    /// One of `choices` if the quirk is used this time, else `default`.
    fn one_of<'t>(&mut self, quirk: Quirk, choices: &[&'t str], default: &'t str) -> &'t str {
        if self.uses_quirk(quirk) { pick(self.rng, choices) } else { default }
    }

    fn write_groups(&mut self, rules: usize) {
        if self.uses_quirk(Quirk::ByteOrderMark) {
            self.body.extend(pick(self.rng, BYTE_ORDER_MARKS));
        }
        if one_in(self.rng, 16) {
            self.write_rule();
        }
        for _ in 0..pick(self.rng, &[1, 1, 2, 2, 3, 3, 4]) {
            for _ in 0..pick(self.rng, &[1, 1, 1, 2, 3]) {
                self.write_agent();
                self.write_other_line();
            }
            for _ in 0..self.rng.usize(..=rules) {
                self.write_rule();
                self.write_other_line();
            }
        }
        if one_in(self.rng, 8) {
            self.body.pop();
        }
    }

    fn write_agent(&mut self) {
        let default = pick(self.rng, &["*", "*", AGENTS[0], AGENTS[0], AGENTS[1], AGENTS[2]]);
        let name = self.one_of(Quirk::NameVariants, NAME_VARIANTS, "NAME").replace("NAME", default);
        let name = self.randomize_case(&name);
        let key = self.one_of(Quirk::Typos, USER_AGENT_TYPOS, "User-agent");
        self.write_line(key, name.as_bytes());
    }

    fn write_rule(&mut self) {
        let key = match self.rng.u8(..5) {
            0 | 1 => self.one_of(Quirk::Typos, ALLOW_TYPOS, "Allow"),
            _ => self.one_of(Quirk::Typos, DISALLOW_TYPOS, "Disallow"),
        };
        let mut pattern = self.generate_pattern();
        if self.uses_quirk(Quirk::IndexPages) && self.rng.bool() {
            // An allowed index page shows only where its directory is blocked.
            let page = [&pattern, pick(self.rng, INDEX_PAGES).as_bytes()].concat();
            let page_key = if one_in(self.rng, 5) { "Disallow" } else { "Allow" };
            self.write_line(page_key, &page);
            self.patterns.push(page);
            pattern.push(b'/');
        }
        self.write_line(key, &pattern);
        self.patterns.push(pattern);
    }

    fn generate_pattern(&mut self) -> Vec<u8> {
        if self.uses_quirk(Quirk::EmptyRules) && self.rng.bool() {
            return Vec::new();
        }
        let mut pattern = match self.pick_earlier_pattern() {
            Some(earlier) => earlier,
            None => self.one_of(Quirk::PatternPrefixes, PATTERN_PREFIXES, "/").into(),
        };
        for _ in 0..self.rng.usize(..=3) {
            let mut piece = pick(self.rng, PLAIN_PIECES);
            piece = self.one_of(Quirk::Queries, QUERY_PIECES, piece);
            piece = self.one_of(Quirk::Escapes, ESCAPE_PIECES, piece);
            pattern.extend(self.one_of(Quirk::Wildcards, STARS, "").as_bytes());
            pattern.extend(piece.as_bytes());
            if self.uses_quirk(Quirk::Escapes) && one_in(self.rng, 12) {
                // `é` in Latin-1, which is not UTF-8.
                pattern.push(0xE9);
            }
        }
        pattern.extend(self.one_of(Quirk::IndexPages, INDEX_PAGES, "").as_bytes());
        let anchors = ["$", "$", "$", "$", "$a", "$$", "$*"];
        pattern.extend(self.one_of(Quirk::Anchors, &anchors, "").as_bytes());
        if self.uses_quirk(Quirk::Wildcards) && one_in(self.rng, 3) {
            pattern.extend(pick(self.rng, &["*", "*", "*$", "*$", "**"]).as_bytes());
        }
        pattern
    }

    /// Often a short earlier pattern, without its `$`. Growing it makes rules compete.
    fn pick_earlier_pattern(&mut self) -> Option<Vec<u8>> {
        let count = self.patterns.len();
        // About half of the draws fall outside the list, on one side or the other.
        let draw = self.rng.usize(..=count * 2);
        let index = draw.checked_sub(count / 2 + 1)?;
        let earlier =
            self.patterns.get(index).filter(|earlier| (1..60).contains(&earlier.len()))?;
        Some(earlier.strip_suffix(b"$").unwrap_or(earlier).to_vec())
    }

    /// A line that is neither a rule nor a user-agent, or none.
    fn write_other_line(&mut self) {
        if self.uses_quirk(Quirk::OtherRecords) {
            let (key, value) = pick(self.rng, OTHER_RECORDS);
            self.write_line(key, value.as_bytes());
        }
        let mut text = self.one_of(Quirk::Junk, JUNK_LINES, "");
        text = self.one_of(Quirk::Comments, COMMENT_LINES, text);
        text = self.one_of(Quirk::Spacing, &[" ", "\t"], text);
        if self.uses_quirk(Quirk::Nul) && self.rng.bool() {
            text = pick(self.rng, &["\0", "\0Disallow: /", "#\0"]);
        }
        if self.uses_quirk(Quirk::LongLine) && one_in(self.rng, 12) {
            // Text past the truncation point must not be parsed as a separate line.
            self.body.extend(std::iter::repeat_n(b'a', MAX_LINE_BYTES));
            text = "Disallow: /";
        }
        if !text.is_empty() || one_in(self.rng, 8) {
            self.body.extend(text.as_bytes());
            self.end_line();
        }
    }

    fn randomize_case(&mut self, text: &str) -> String {
        match (self.uses_quirk(Quirk::LetterCase), self.rng.bool()) {
            (true, true) => text.to_ascii_uppercase(),
            (true, false) => text.to_ascii_lowercase(),
            (false, _) => text.to_owned(),
        }
    }

    fn write_line(&mut self, key: &str, value: &[u8]) {
        if self.uses_quirk(Quirk::ByteOrderMark) && one_in(self.rng, 6) {
            self.body.extend(BYTE_ORDER_MARKS[0]);
        }
        let colon = self.one_of(Quirk::Spacing, SPACED_COLONS, ": ");
        let colon = self.one_of(Quirk::MissingColon, OTHER_SEPARATORS, colon);
        let indent = self.one_of(Quirk::Spacing, SPACES, "");
        let key = self.randomize_case(key);
        let mut line = format!("{indent}{key}{colon}").into_bytes();
        line.extend(value);
        line.extend(self.one_of(Quirk::Spacing, SPACES, "").as_bytes());
        line.extend(self.one_of(Quirk::Comments, COMMENTS, "").as_bytes());
        if self.uses_quirk(Quirk::Nul) && self.rng.bool() {
            line.extend(pick(self.rng, &[b"\0".as_slice(), b"\0b", b"\0#", b" \0", b"\0: b"]));
        }
        if self.uses_quirk(Quirk::LongLine) && one_in(self.rng, 6) {
            // Indent the line until its last bytes straddle the truncation point.
            let indent = (MAX_LINE_BYTES + self.rng.usize(..6)).saturating_sub(line.len() + 1);
            self.body.extend(std::iter::repeat_n(b' ', indent));
        }
        self.body.extend(line);
        self.end_line();
    }

    fn end_line(&mut self) {
        let end = self.one_of(Quirk::LineEnds, &["\r", "\r\n", "\r\n", "\n\r", "\r\r\n"], "\n");
        self.body.extend(end.as_bytes());
    }
}
