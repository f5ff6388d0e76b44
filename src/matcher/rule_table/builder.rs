//! Packs rules into a table.

use super::{
    ANCHORED, Block, Effect, Entry, FLAG_BITS, NORMALIZED, Rank, RuleTable, WILDCARD, sample,
};
use crate::matcher::lanes::WIDTH;
use crate::matcher::pair_filter::required_pairs;
use crate::matcher::pattern;
use crate::syntax::Normalization;

/// No prepared path contains this byte, so the unused lanes of a block never match.
const UNUSED_LANE: u8 = 0xFF;
const FIXED_COPY_BYTES: usize = 32;

pub struct RuleTableBuilder {
    text: Vec<u8>,
    entries: Vec<Entry>,
    blocks: Vec<Block>,
}

impl RuleTableBuilder {
    /// Reserves capacity for `rules` rules with `bytes` pattern bytes in total.
    #[inline]
    pub fn with_capacity(rules: usize, bytes: usize) -> Self {
        Self {
            text: Vec::with_capacity(bytes),
            entries: Vec::with_capacity(rules),
            blocks: Vec::with_capacity(rules.div_ceil(WIDTH)),
        }
    }

    /// Adds the pattern that is the first `length` bytes of `text`, in `normalization`.
    #[inline(always)]
    pub fn push(
        &mut self,
        line: u32,
        effect: Effect,
        text: &[u8],
        length: usize,
        normalization: Normalization,
    ) {
        let raw = &text[..length];
        match pattern::first_star_if_plain(text, length, normalization) {
            Some(first_star) => {
                let start = self.text.len();
                // A fixed-size copy needs no call and no branch on the length.
                match text.first_chunk::<FIXED_COPY_BYTES>() {
                    Some(chunk)
                        if length <= chunk.len() && start + chunk.len() <= self.text.capacity() =>
                    {
                        self.text.extend_from_slice(chunk);
                        self.text.truncate(start + length);
                    }
                    _ => self.text.extend_from_slice(raw),
                }
                self.push_entry(line, effect as u8, start, raw, first_star);
            }
            None => self.push_as(line, effect, raw, &normalization.normalize_pattern(raw)),
        }
    }

    /// Adds a rule that is written `raw` and compared as `pattern`.
    #[inline(never)]
    pub fn push_as(&mut self, line: u32, effect: Effect, raw: &[u8], pattern: &[u8]) {
        let (start, mut flags) = (self.text.len(), effect as u8);
        self.text.extend_from_slice(pattern);
        if raw != pattern {
            flags |= NORMALIZED;
            self.text.extend_from_slice(raw);
        }
        self.push_entry(line, flags, start, pattern, pattern::head(pattern).len());
    }

    /// Adds the entry of a pattern whose text has been added at `start`. `first_star` is the
    /// pattern's length if it has no `*`.
    #[inline(always)]
    fn push_entry(
        &mut self,
        line: u32,
        flags: u8,
        start: usize,
        pattern: &[u8],
        first_star: usize,
    ) {
        let (core, anchored) = pattern::core(pattern);
        let flags = flags
            | (u8::from(anchored) * ANCHORED)
            | (u8::from(first_star < core.len()) * WILDCARD);

        let block_number = self.entries.len() / WIDTH;
        let lane = self.entries.len() % WIDTH;
        if lane == 0 {
            self.blocks.push([[UNUSED_LANE; WIDTH]; 3]);
        }
        let block = &mut self.blocks[block_number];
        let head = &core[..first_star.min(core.len())];
        let needed = sample(head);
        block[0][lane] = needed[0];
        block[1][lane] = needed[1];
        block[2][lane] = needed[2];

        self.entries.push(Entry {
            start: start as u32,
            line_and_flags: (line << FLAG_BITS) | u32::from(flags),
            // A line has at most 16,663 bytes, and normalization at most triples them.
            core_length: core.len() as u16,
            tail_length: (pattern.len() - core.len()) as u8,
            check: if flags & WILDCARD != 0 {
                required_pairs(core)
            } else {
                [core.last().copied().unwrap_or(0); 2]
            },
        });
    }

    #[inline]
    pub fn finish(self, rank: Rank) -> RuleTable {
        RuleTable {
            text: self.text.into(),
            entries: self.entries.into(),
            blocks: self.blocks.into(),
            rank,
            ..RuleTable::default()
        }
    }
}
