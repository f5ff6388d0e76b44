//! Sets of paths, and their intersection.

use super::{Budget, OverBudget};
use crate::matcher::pattern;

/// The set of paths that a glob matches in full, where `*` matches any text.
///
/// No pattern can require a literal `*`. So the glob text is itself the most general path in the
/// set: a rule that matches it matches them all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape(Vec<u8>);

impl Shape {
    pub fn new(text: impl Into<Vec<u8>>) -> Self {
        let mut text = text.into();
        text.dedup_by(|byte, previous| *byte == b'*' && *previous == b'*');
        Self(text)
    }

    /// The paths that `pattern` matches, and possibly strings without the leading slash.
    pub fn of_pattern(pattern: &[u8]) -> Self {
        let (core, anchored) = pattern::core(pattern);
        Self::new([core, if anchored { b"" } else { b"*" }].concat())
    }

    pub fn text(&self) -> &[u8] {
        &self.0
    }

    pub fn contains(&self, path: &[u8]) -> bool {
        pattern::matches_core(&self.0, true, path)
    }

    /// Builds one path, substituting `last` for a final `*` and `inner` for every other.
    pub fn fill_wildcards(&self, inner: &str, last: &str) -> String {
        let text = String::from_utf8_lossy(&self.0);
        match text.strip_suffix('*') {
            Some(start) => start.replace('*', inner) + last,
            None => text.replace('*', inner),
        }
    }

    /// The subsets whose query starts inside a `*`: one for each `*` that can hold the first `?`.
    pub fn with_query_at_each_star(&self) -> impl Iterator<Item = Self> {
        let path_end = memchr::memchr(b'?', &self.0).unwrap_or(self.0.len());
        memchr::memchr_iter(b'*', &self.0[..path_end])
            .map(|star| Self([&self.0[..star], b"*?", &self.0[star..]].concat()))
    }

    /// Shapes whose union is exactly the intersection of `self` and `right`.
    pub fn overlaps<'a>(&'a self, right: &'a Self) -> Overlaps<'a> {
        let ends = self.0.iter().rev().zip(right.0.iter().rev());
        let mut literal_ends = ends.take_while(|&(&a, &b)| a != b'*' && b != b'*');
        let start =
            ParserState { left: &self.0, right: &right.0, output_length: 0, must_consume: false };
        let stack = if literal_ends.all(|(a, b)| a == b) { vec![start] } else { Vec::new() };
        Overlaps { stack, text: Vec::new() }
    }
}

/// Enumerates every interleaving of the literal segments of two shapes.
pub struct Overlaps<'a> {
    stack: Vec<ParserState<'a>>,
    text: Vec<u8>,
}

/// The unconsumed suffix of each shape, after `output_length` bytes of an overlap.
#[derive(Clone, Copy)]
struct ParserState<'a> {
    left: &'a [u8],
    right: &'a [u8],
    output_length: usize,
    /// The next `*` must consume a byte, because another state covers the empty match.
    must_consume: bool,
}

impl<'a> Overlaps<'a> {
    pub fn next(&mut self, budget: &Budget) -> Result<Option<Shape>, OverBudget> {
        while let Some(state) = self.stack.pop() {
            self.text.truncate(state.output_length);
            if self.run_to_end(state, budget)? {
                return Ok(Some(Shape::new(self.text.as_slice())));
            }
        }
        Ok(None)
    }

    /// Runs from `start`, pushing each alternative state. Returns whether both shapes were
    /// consumed.
    fn run_to_end(&mut self, start: ParserState<'a>, budget: &Budget) -> Result<bool, OverBudget> {
        let ParserState { mut left, mut right, mut must_consume, .. } = start;
        loop {
            budget.spend(1)?;
            if right == b"*" || right.starts_with(b"*") && !left.starts_with(b"*") {
                (left, right) = (right, left);
            }
            match (left, right) {
                ([], []) => return Ok(true),
                ([b'*'], rest) => {
                    self.text.extend_from_slice(rest);
                    return Ok(true);
                }
                ([b'*', after_star @ ..], [b'*', right_after_star @ ..]) => {
                    self.text.push(b'*');
                    self.push_state(left, right_after_star, true);
                    left = after_star;
                }
                ([b'*', piece @ ..], [byte, rest @ ..]) => {
                    let prefix_length = common_prefix_length(piece, right);
                    budget.spend(prefix_length / 8)?;
                    let may_end_here = !std::mem::take(&mut must_consume);
                    if piece.get(prefix_length) == Some(&b'*') {
                        // The leftmost match of a segment excludes no path, so skip later offsets.
                        if !may_end_here {
                            return Ok(false);
                        }
                        left = piece;
                    } else {
                        let can_match =
                            prefix_length == piece.len() || right.get(prefix_length) == Some(&b'*');
                        if can_match && may_end_here {
                            self.push_state(piece, right, false);
                        }
                        self.text.push(*byte);
                        right = rest;
                    }
                }
                _ => {
                    let prefix_length = common_prefix_length(left, right);
                    if prefix_length == 0 {
                        return Ok(false);
                    }
                    self.text.extend_from_slice(&left[..prefix_length]);
                    (left, right) = (&left[prefix_length..], &right[prefix_length..]);
                }
            }
        }
    }

    fn push_state(&mut self, left: &'a [u8], right: &'a [u8], must_consume: bool) {
        self.stack.push(ParserState { left, right, output_length: self.text.len(), must_consume });
    }
}

fn common_prefix_length(left: &[u8], right: &[u8]) -> usize {
    left.iter().zip(right).take_while(|&(a, b)| a == b && *a != b'*').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every string over `letters` of at most `length` bytes.
    fn generate_strings(letters: &[u8], length: usize) -> Vec<Vec<u8>> {
        let mut texts = vec![Vec::new()];
        for index in 0.. {
            let Some(text) = texts.get(index).filter(|text| text.len() < length).cloned() else {
                break;
            };
            texts.extend(letters.iter().map(|&letter| [&text[..], &[letter]].concat()));
        }
        texts
    }

    #[test]
    fn overlaps_equal_the_intersection() {
        let shapes: Vec<Shape> = generate_strings(b"ab*", 4).into_iter().map(Shape::new).collect();
        let paths = generate_strings(b"ab", 6);
        for left in &shapes {
            for right in &shapes {
                let mut overlaps = left.overlaps(right);
                let all: Vec<Shape> =
                    std::iter::from_fn(|| overlaps.next(&Budget::default()).unwrap()).collect();
                for path in &paths {
                    let is_shared = left.contains(path) && right.contains(path);
                    let is_in_overlap = all.iter().any(|overlap| overlap.contains(path));
                    assert_eq!(is_in_overlap, is_shared, "{left:?} {right:?} {path:?}");
                }
            }
        }
    }
}
