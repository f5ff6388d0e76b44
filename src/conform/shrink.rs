//! Minimizes a failing case while it still fails.
//!
//! A step never adds a trait that ranks above the current cause; otherwise the case could drift
//! from the original bug to a different one.

use std::collections::HashSet;
use std::ops::Range;

use super::case::Case;
use super::cause::{Traits, is_other_punctuation};
use super::placeholders::{PLACEHOLDER_AGENT, PLACEHOLDER_RECORD};
use crate::engine::index_page_directory;
use crate::syntax::{Document, Key, Line, Normalization, escape_at};

const DEFAULT_AGENT: &str = "FooBot";

/// Tests a simpler case, and returns whether the calling step should stop.
type TryCandidate<'a> = dyn FnMut(Case) -> bool + 'a;
/// Generates simpler cases until the callback returns true. Returns whether it did.
type Step = fn(&Case, &mut TryCandidate<'_>) -> bool;

const STEPS: [Step; 8] = [
    drop_lines,
    canonicalize_file,
    canonicalize_lines,
    keep_one_rule,
    simplify_names,
    simplify_patterns,
    drop_text,
    simplify_text,
];

/// `fails` returns `None` on timeout.
pub fn shrink(case: Case, fails: impl FnMut(&Case) -> Option<bool>) -> Case {
    let (size, tried) = (Size::of(&case), HashSet::new());
    let mut shrinker = Shrinker { smallest: case, size, fails, tried, timed_out: false };
    loop {
        let before = shrinker.size;
        for step in STEPS {
            shrinker.repeat(step);
        }
        if shrinker.size == before || shrinker.timed_out {
            return shrinker.smallest;
        }
    }
}

/// What shrinking reduces. Sizes compare by their fields, in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    traits: Traits,
    noncanonical_lines: usize,
    bytes: usize,
}

impl Size {
    fn of(case: &Case) -> Self {
        let is_noncanonical = |line: &Line<'_>| {
            line.directive().is_some_and(|key| line.text() != format_directive(key, line.value()))
        };
        let document = Document::parse(&case.robots);
        Self {
            traits: Traits::of(case),
            noncanonical_lines: document.lines().filter(is_noncanonical).count(),
            bytes: case.robots.len() + case.url.len() + case.agents.concat().len(),
        }
    }
}

struct Shrinker<F> {
    /// The smallest case that is known to fail.
    smallest: Case,
    size: Size,
    fails: F,
    /// The file, agents and URL of each case already passed to `fails`.
    tried: HashSet<(Vec<u8>, Vec<String>, String)>,
    timed_out: bool,
}

impl<F: FnMut(&Case) -> Option<bool>> Shrinker<F> {
    /// Runs `step` for as long as it finds a smaller case.
    fn repeat(&mut self, step: Step) {
        while !self.timed_out {
            let case = self.smallest.clone();
            if !step(&case, &mut |candidate| self.consider(candidate)) {
                break;
            }
        }
    }

    /// Keeps `candidate` if it is smaller and still fails. Returns true then, and on timeout, to
    /// stop the step.
    fn consider(&mut self, candidate: Case) -> bool {
        if self.timed_out {
            return true;
        }
        let size = Size::of(&candidate);
        if size >= self.size {
            return false;
        }
        let Case { robots, agents, url } = candidate.clone();
        if !self.tried.insert((robots, agents, url)) {
            return false;
        }
        let fails = (self.fails)(&candidate);
        self.timed_out = fails.is_none();
        if fails == Some(true) {
            (self.smallest, self.size) = (candidate, size);
        }
        fails != Some(false)
    }
}

impl Case {
    /// Changes the path and every pattern alike, so that they still match as they did.
    fn with_text(&self, change: impl Fn(&[u8]) -> Vec<u8>) -> Self {
        self.with_values(|line| line.is_rule(), &change).with_path(&change(&self.path()))
    }

    /// Changes the value of each line that satisfies `predicate`.
    fn with_values(
        &self,
        predicate: fn(&Line<'_>) -> bool,
        change: impl Fn(&[u8]) -> Vec<u8>,
    ) -> Self {
        let mut robots = Vec::new();
        let mut copied = 0;
        for line in Document::parse(&self.robots).lines().filter(predicate) {
            robots.extend_from_slice(&self.robots[copied..line.value_span().start]);
            robots.extend(change(line.value()));
            copied = line.value_span().end;
        }
        robots.extend_from_slice(&self.robots[copied..]);
        self.with_robots(robots)
    }
}

/// Subranges of `0..length`: halves, then quarters, down to single elements.
fn chunks(length: usize) -> impl Iterator<Item = Range<usize>> {
    let halve = |&size: &usize| (size > 1).then(|| size.div_ceil(2));
    let sizes = std::iter::successors(Some(length.div_ceil(2).max(1)), halve);
    sizes.flat_map(move |size| {
        (0..length).step_by(size).map(move |start| start..length.min(start + size))
    })
}

fn drop_lines(case: &Case, try_case: &mut TryCandidate<'_>) -> bool {
    let document = Document::parse(&case.robots);
    let starts: Vec<usize> =
        document.lines().map(|line| line.span().start).chain([case.robots.len()]).collect();
    chunks(starts.len() - 1)
        .any(|lines| try_case(case.with_edit(starts[lines.start]..starts[lines.end], b"")))
}

fn format_directive(key: &str, value: &[u8]) -> Vec<u8> {
    [key.as_bytes(), if value.is_empty() { b":" } else { b": " }, value].concat()
}

fn canonicalize_file(case: &Case, try_case: &mut TryCandidate<'_>) -> bool {
    let document = Document::parse(&case.robots);
    let mut joined = document.lines().map(|line| line.text()).collect::<Vec<_>>().join(&b'\n');
    if !joined.ends_with(b"\n") {
        joined.push(b'\n');
    }
    // A whole or partial byte order mark.
    let bom_length =
        case.robots.iter().take(3).take_while(|byte| !byte.is_ascii_alphabetic()).count();
    let first_agent =
        Case { agents: case.agents.iter().take(1).cloned().collect(), ..case.clone() };
    // A trait shared by several lines disappears only if all of them change at once.
    let format_line = |line: Line<'_>| {
        Some([format_directive(line.directive()?, line.value()), b"\n".to_vec()].concat())
    };
    let canonical: Vec<u8> = document.lines().filter_map(format_line).flatten().collect();
    try_case(case.with_robots(canonical))
        || try_case(case.with_robots(joined))
        || try_case(case.with_edit(0..bom_length, b""))
        || try_case(first_agent)
        || [case.plain_url(), case.url.split('#').next().unwrap_or_default().to_owned()]
            .into_iter()
            .any(|url| try_case(Case { url, ..case.clone() }))
}

fn canonicalize_lines(case: &Case, try_case: &mut TryCandidate<'_>) -> bool {
    Document::parse(&case.robots).lines().any(|line| match line.directive() {
        Some(canonical_key) => canonicalize_directive(case, &line, canonical_key, try_case),
        None => replace_unknown_line(case, &line, try_case),
    })
}

/// Canonicalizes the whole line, or else one part of it.
fn canonicalize_directive(
    case: &Case,
    line: &Line<'_>,
    canonical_key: &str,
    try_case: &mut TryCandidate<'_>,
) -> bool {
    let (whole, key, value) = (line.span(), line.key_span(), line.value_span());
    let colon: &[u8] = if value.is_empty() { b":" } else { b": " };
    let mut try_edit = |span: Range<usize>, text: &[u8]| try_case(case.with_edit(span, text));
    try_edit(whole.clone(), &format_directive(canonical_key, line.value()))
        || try_edit(key.clone(), canonical_key.as_bytes())
        || try_edit(value.end..whole.end, b"")
        || try_edit(key.end..value.start, colon)
        || try_edit(whole.start..key.start, b"")
        || (line.key() == Key::Sitemap && try_edit(whole, PLACEHOLDER_RECORD.as_bytes()))
}

/// Tries a valid key, a blank line, a comment and the placeholder for an unrecognized line.
fn replace_unknown_line(case: &Case, line: &Line<'_>, try_case: &mut TryCandidate<'_>) -> bool {
    let mut try_edit = |span, text: &str| try_case(case.with_edit(span, text.as_bytes()));
    let keys = ["User-agent", "Allow", "Disallow"];
    (line.key() == Key::Unknown && keys.iter().any(|key| try_edit(line.key_span(), key)))
        || ["", "#", PLACEHOLDER_RECORD].iter().any(|text| try_edit(line.span(), text))
}

/// Tries each rule alone as a disallow, which isolates a bug in matching its pattern.
fn keep_one_rule(case: &Case, try_case: &mut TryCandidate<'_>) -> bool {
    let document = Document::parse(&case.robots);
    let rules = || document.lines().filter(Line::is_rule);
    let with_only = |rule: &[u8]| case.with_robots([b"User-agent: *\n", rule, b"\n"].concat());
    rules().any(|line| try_case(with_only(&[b"Disallow: ", line.value()].concat())))
        || rules().any(|line| try_case(with_only(line.text())))
}

fn simplify_names(case: &Case, try_case: &mut TryCandidate<'_>) -> bool {
    let agent = case.agents.first().map_or("*", String::as_str);
    for line in Document::parse(&case.robots).lines().filter(Line::is_agent) {
        for name in ["*", agent, PLACEHOLDER_AGENT] {
            if try_case(case.with_edit(line.value_span(), name.as_bytes())) {
                return true;
            }
        }
    }
    let all_renamed = case.with_values(|line| line.is_agent(), |_| DEFAULT_AGENT.into());
    let rename_own = |name: &[u8]| -> Vec<u8> {
        if name.eq_ignore_ascii_case(agent.as_bytes()) { DEFAULT_AGENT.into() } else { name.into() }
    };
    let own_renamed = case.with_values(|line| line.is_agent(), rename_own);
    let with_default_agent =
        |renamed: Case| Case { agents: vec![DEFAULT_AGENT.to_owned()], ..renamed };
    try_case(with_default_agent(all_renamed)) || try_case(with_default_agent(own_renamed))
}

fn simplify_patterns(case: &Case, try_case: &mut TryCandidate<'_>) -> bool {
    let all_slashes =
        case.with_text(|text| if text.is_empty() { Vec::new() } else { b"/".to_vec() });
    let document = Document::parse(&case.robots);
    try_case(all_slashes)
        || document.lines().filter(Line::is_rule).any(|line| simplify_rule(case, &line, try_case))
}

/// Tries a simpler pattern, then changing the rule to a disallow, then shorter patterns.
fn simplify_rule(case: &Case, line: &Line<'_>, try_case: &mut TryCandidate<'_>) -> bool {
    let path = case.path();
    let pattern = line.value();
    let same_length = &path[..path.len().min(pattern.len())];
    let normalized = Normalization::Google.normalize_pattern(pattern);
    let simpler = [b"/", b"/z".as_slice(), same_length, &path, &normalized];
    let is_allow = line.key() == Key::Allow;
    // An index page acts through the rule for its directory, which can be written out.
    let directory = index_page_directory(pattern).filter(|_| is_allow);
    let start = line.value_span().start;
    let mut try_edit = |span: Range<usize>, text: &[u8]| try_case(case.with_edit(span, text));
    simpler.iter().any(|text| try_edit(line.value_span(), text))
        || directory.is_some_and(|text| try_edit(line.value_span(), &[text, b"$"].concat()))
        || (is_allow && try_edit(line.key_span(), b"Disallow"))
        || chunks(pattern.len()).any(|range| try_edit(start + range.start..start + range.end, b""))
}

/// Removes a substring from both the path and the patterns, or from the path alone.
fn drop_text(case: &Case, try_case: &mut TryCandidate<'_>) -> bool {
    let path = case.path();
    let after_the_slash = chunks(path.len() - 1).map(|range| range.start + 1..range.end + 1);
    let escapes =
        (1..path.len()).filter_map(|offset| escape_at(&path, offset).map(|_| offset..offset + 3));
    after_the_slash.chain(escapes).any(|range| {
        let shorter_path = [&path[..range.start], &path[range.end..]].concat();
        try_case(case.with_text(|text| remove_piece(text, &path[range.clone()])))
            || try_case(case.clone().with_path(&shorter_path))
    })
}

/// `text` without the first `piece` that comes after its first byte.
fn remove_piece(text: &[u8], piece: &[u8]) -> Vec<u8> {
    let after_first_byte = text.get(1..).unwrap_or_default();
    let Some(found) = memchr::memmem::find(after_first_byte, piece) else { return text.to_vec() };
    let start = 1 + found;
    [&text[..start], &text[start + piece.len()..]].concat()
}

/// Replaces one class of special bytes with letters, which preserves all lengths.
fn simplify_text(case: &Case, try_case: &mut TryCandidate<'_>) -> bool {
    let kinds: [fn(u8) -> bool; 5] = [
        |byte| !byte.is_ascii_lowercase() && !b"/*$".contains(&byte),
        is_other_punctuation,
        |byte| byte == b'*',
        |byte| byte == b'$',
        |byte| byte == b'x',
    ];
    try_case(case.with_text(<[u8]>::to_ascii_lowercase))
        || try_case(case.with_text(with_latin_1_as_utf_8))
        || kinds.into_iter().any(|is_special| {
            try_case(case.with_text(|text| {
                replace_with_letters(&Normalization::Google.normalize_pattern(text), is_special)
            })) || try_case(case.with_text(|text| replace_with_letters(text, is_special)))
        })
}

/// Replaces each special byte with a letter before `x`, since `x` can itself count as special.
fn replace_with_letters(text: &[u8], is_special: fn(u8) -> bool) -> Vec<u8> {
    const LETTERS: u8 = b'x' - b'a';
    text.iter().map(|&byte| if is_special(byte) { b'a' + byte % LETTERS } else { byte }).collect()
}

/// Converts the generator's only non-UTF-8 byte, and its escape, to UTF-8.
fn with_latin_1_as_utf_8(text: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(text);
    text.replace(char::REPLACEMENT_CHARACTER, "é").replace("%E9", "%C3%A9").into()
}
