//! Trigram index of wildcard rules: each rule is stored under its rarest literal trigram.
//!
//! A trigram ("gram") hashes to a slot, and 32 slots form a bucket. A bitmap with one bit for each
//! slot rejects most of a path's grams before any bucket is read.

use smallvec::SmallVec;

use super::hash::hash;
use super::pattern;
use super::rule::RuleToIndex;

/// One slot for each bit of a bucket's `u32` in the filter.
const SLOTS_PER_BUCKET: usize = u32::BITS as usize;
const MIN_BUCKETS: usize = 16;
/// A bucket's number has to fit in a `u16`.
const MAX_BUCKETS: usize = 1 << 14;
const MAX_RULES_PER_SLOT: usize = 64;
/// Up to this many hits, visiting a bucket twice is cheaper than deduplicating.
const MAX_HITS_WITHOUT_DEDUP: usize = 8;

#[derive(Clone)]
pub struct GramTable {
    /// Turns a hash into a slot: one of the filter's bits.
    shift: u32,
    /// For each bucket, one bit for each of its slots that holds a rule.
    filter: Box<[u32]>,
    /// The offset of each bucket in `rules`, plus a sentinel.
    starts: Box<[u32]>,
    rules: Box<[u32]>,
}

fn literal_grams(core: &[u8]) -> impl Iterator<Item = &[u8]> {
    core.windows(3).filter(|gram| !gram.contains(&b'*'))
}

#[inline(always)]
fn slot_of(gram: &[u8], shift: u32) -> usize {
    let key = u32::from_le_bytes([gram[0], gram[1], gram[2], 0]);
    (hash(key) >> shift) as usize
}

#[inline(always)]
fn bucket_of(slot: usize) -> usize {
    slot / SLOTS_PER_BUCKET
}

/// The slot's bit in its bucket's part of the filter.
#[inline(always)]
fn bit_of(slot: usize) -> u32 {
    1 << (slot % SLOTS_PER_BUCKET)
}

impl GramTable {
    /// Returns the table, unless it is empty, and the rules that have no selective gram.
    pub fn new<'r, 'a>(rules: &[&'r RuleToIndex<'a>]) -> (Option<Self>, Vec<&'r RuleToIndex<'a>>) {
        let buckets = (rules.len() * 2).next_power_of_two().clamp(MIN_BUCKETS, MAX_BUCKETS);
        let slots = buckets * SLOTS_PER_BUCKET;
        let shift = u32::BITS - slots.ilog2();
        let slots_of = |core| literal_grams(core).map(move |gram| slot_of(gram, shift));

        // These rules share their literal prefix, so only the remainder distinguishes them.
        let tail = |rule: &RuleToIndex<'a>| &rule.core[pattern::head(rule.core).len()..];
        let mut use_counts = vec![0u16; slots];
        for slot in rules.iter().flat_map(|rule| slots_of(tail(rule))) {
            use_counts[slot] = use_counts[slot].saturating_add(1);
        }
        let rarest_slot = |rule| slots_of(tail(rule)).min_by_key(|&slot| use_counts[slot]);
        let mut by_slot: Vec<_> = rules.iter().map(|&rule| (rarest_slot(rule), rule)).collect();
        by_slot.sort_unstable_by_key(|&(slot, rule)| (slot, rule.id));

        let (mut indexed, mut rest) = (Vec::new(), Vec::new());
        for slot_rules in by_slot.chunk_by(|(slot, _), (next, _)| slot == next) {
            match slot_rules[0].0.filter(|_| slot_rules.len() <= MAX_RULES_PER_SLOT) {
                Some(slot) => indexed.extend(slot_rules.iter().map(|(_, rule)| (slot, rule.id))),
                None => rest.extend(slot_rules.iter().map(|&(_, rule)| rule)),
            }
        }
        if indexed.is_empty() {
            return (None, rest);
        }

        let mut filter = vec![0; buckets];
        for &(slot, _) in &indexed {
            filter[bucket_of(slot)] |= bit_of(slot);
        }
        let starts = (0..=buckets)
            .map(|bucket| indexed.partition_point(|&(slot, _)| bucket_of(slot) < bucket) as u32);
        let table = Self {
            shift,
            filter: filter.into(),
            starts: starts.collect(),
            rules: indexed.iter().map(|&(_, id)| id).collect(),
        };
        (Some(table), rest)
    }

    /// Calls `candidate` for each rule whose gram may occur in `path`. The calls per rule are
    /// bounded, however often the gram repeats.
    #[inline]
    pub fn visit(&self, path: &[u8], candidate: &mut impl FnMut(u32)) {
        let mut hits: SmallVec<[u16; 32]> = SmallVec::new();
        for slot in path.windows(3).map(|gram| slot_of(gram, self.shift)) {
            if self.filter[bucket_of(slot)] & bit_of(slot) != 0 {
                hits.push(bucket_of(slot) as u16);
            }
        }
        if hits.len() > MAX_HITS_WITHOUT_DEDUP {
            hits.sort_unstable();
            hits.dedup();
        }
        for bucket in hits.iter().map(|&bucket| usize::from(bucket)) {
            let rules = self.starts[bucket] as usize..self.starts[bucket + 1] as usize;
            for &id in &self.rules[rules] {
                candidate(id);
            }
        }
    }
}
