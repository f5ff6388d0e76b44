//! Index for many wildcard rules without a selective trigram, such as `/*a*b*c`.
//!
//! A rule is a sequence of one- or two-byte pieces that a path must contain in order. Rules with a
//! common prefix of pieces share its search, and each piece is found by binary search in a
//! [`ByteOffsetIndex`], so the cost barely depends on the path's length.

use std::cmp::Reverse;
use std::ops::Range;

use super::rule::RuleToIndex;

/// Building the offset index of a short path costs about as much as this many lookups.
const LOOKUPS_PER_SORT: usize = 32;

/// One byte, and the byte that must follow it.
type Piece = (u8, Option<u8>);

#[derive(Clone)]
struct Node {
    /// The highest precedence in this subtree. Siblings are sorted by it, descending.
    best: u64,
    piece: Piece,
    children: Range<u32>,
    /// The rules whose last piece this is.
    rules: Range<u32>,
}

#[derive(Clone)]
pub struct PieceTrie {
    /// The root is first, and its piece is not used.
    nodes: Box<[Node]>,
    rules: Box<[u32]>,
    has_pairs: bool,
}

/// Splits longer literals into pairs. That only adds false positives, which the caller rejects by
/// matching each candidate in full.
fn pieces(core: &[u8]) -> Vec<Piece> {
    let texts = core.split(|&byte| byte == b'*');
    texts.flat_map(|text| text.chunks(2)).map(|pair| (pair[0], pair.get(1).copied())).collect()
}

impl PieceTrie {
    /// Upper bound on the heap bytes that a rule with `core_length` adds.
    pub fn heap_bound(core_length: usize) -> usize {
        (core_length / 2 + 1) * size_of::<Node>()
    }

    pub fn new(rules: &[&RuleToIndex<'_>]) -> Self {
        let mut sorted: Vec<_> = rules.iter().map(|&rule| (pieces(rule.core), rule)).collect();
        sorted.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));

        let (mut nodes, mut ids) = (Vec::new(), Vec::new());
        // For each node: the rules below it, how many pieces they share, and its `best`.
        let mut queue = vec![(sorted.as_slice(), 0, u64::MAX)];
        while let Some(&(below, depth, best)) = queue.get(nodes.len()) {
            let (here, deeper) =
                below.split_at(below.partition_point(|(pieces, _)| pieces.len() == depth));
            let first_rule = ids.len() as u32;
            ids.extend(here.iter().map(|(_, rule)| rule.id));

            let first_child = queue.len();
            for child in deeper.chunk_by(|(a, _), (b, _)| a[depth] == b[depth]) {
                let best = child.iter().map(|(_, rule)| rule.precedence).max().unwrap_or(0);
                queue.push((child, depth + 1, best));
            }
            queue[first_child..].sort_unstable_by_key(|&(.., best)| Reverse(best));
            nodes.push(Node {
                best,
                piece: depth.checked_sub(1).map_or((0, None), |last| below[0].0[last]),
                children: first_child as u32..queue.len() as u32,
                rules: first_rule..ids.len() as u32,
            });
        }
        let has_pairs = nodes.iter().any(|node| node.piece.1.is_some());
        Self { nodes: nodes.into(), rules: ids.into(), has_pairs }
    }

    /// Calls `candidate` for every rule that matches `path` and can beat the best precedence so
    /// far, which `candidate` returns. Returns the cost, in piece lookups.
    pub fn visit(&self, path: &[u8], candidate: &mut impl FnMut(u32) -> u64) -> usize {
        let byte_offsets = ByteOffsetIndex::new(path, self.has_pairs);
        let (mut best, mut lookups) = (0, LOOKUPS_PER_SORT);
        // The siblings that are still to be tried, and where in the path their pieces may start.
        let mut stack = vec![(self.nodes[0].children.clone(), 0)];
        while let Some((siblings, from)) = stack.last_mut() {
            let next = siblings.next().map(|index| &self.nodes[index as usize]);
            let Some(node) = next.filter(|node| node.best > best) else {
                stack.pop();
                continue;
            };
            lookups += 1;
            if let Some(end) = byte_offsets.end_of(node.piece, *from) {
                for index in node.rules.clone() {
                    best = candidate(self.rules[index as usize]);
                }
                stack.push((node.children.clone(), end));
            }
        }
        lookups
    }
}

/// The offsets of each byte value and byte pair in a path.
struct ByteOffsetIndex<'a> {
    path: &'a [u8],
    /// The start of each byte value's range in both lists, plus a sentinel.
    starts: [usize; 257],
    /// Offsets, sorted by byte.
    of_bytes: Vec<usize>,
    /// Offsets, sorted by byte and then by the following byte.
    of_pairs: Vec<usize>,
}

impl<'a> ByteOffsetIndex<'a> {
    /// A counting sort.
    fn new(path: &'a [u8], with_pairs: bool) -> Self {
        let mut starts = [0; 257];
        for &byte in path {
            starts[usize::from(byte)] += 1;
        }
        for byte in 1..starts.len() {
            starts[byte] += starts[byte - 1];
        }
        let ends = starts;
        let mut of_bytes = vec![0; path.len()];
        for (offset, &byte) in path.iter().enumerate().rev() {
            starts[usize::from(byte)] -= 1;
            of_bytes[starts[usize::from(byte)]] = offset;
        }

        // Second radix pass: bucketing the preceding offsets in this order sorts by both bytes.
        let mut of_pairs = Vec::new();
        if let Some(&last) = path.last().filter(|_| with_pairs) {
            of_pairs = vec![0; path.len()];
            of_pairs[starts[usize::from(last)]] = path.len() - 1;
            let mut free = ends;
            for offset in of_bytes.iter().rev().filter_map(|next| next.checked_sub(1)) {
                let slot = &mut free[usize::from(path[offset])];
                *slot -= 1;
                of_pairs[*slot] = offset;
            }
        }
        Self { path, starts, of_bytes, of_pairs }
    }

    /// The end offset of the first occurrence of the piece that starts at or after `from`.
    #[inline]
    fn end_of(&self, (first, second): Piece, from: usize) -> Option<usize> {
        let own = self.starts[usize::from(first)]..self.starts[usize::from(first) + 1];
        if second.is_none() {
            let offsets = &self.of_bytes[own];
            return offsets
                .get(offsets.partition_point(|&offset| offset < from))
                .map(|offset| offset + 1);
        }
        let offsets = &self.of_pairs[own];
        let after = |offset: usize| self.path.get(offset + 1).copied();
        let offset = *offsets
            .get(offsets.partition_point(|&offset| (after(offset), offset) < (second, from)))?;
        (after(offset) == second).then_some(offset + 2)
    }
}
