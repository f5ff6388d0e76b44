//! Finds the few rules of a large set that can match a path.
//!
//! A rule is stored in a trie under its literal prefix (its head). If many wildcard rules share one
//! head, as `/*/tree/` and `/*?sort=` do, they are stored under their rarest trigram instead. Those
//! without a selective trigram go into a [`PieceTrie`].

use std::cmp::Reverse;

use super::gram_table::GramTable;
use super::pattern;
use super::piece_trie::PieceTrie;
use super::rule::RuleToIndex;
use super::trie::Trie;

/// If more rules than this share a head, the wildcard ones move to the [`GramTable`].
const MAX_RULES_PER_PREFIX: usize = 8;
/// Up to this many rules without a selective trigram, testing each is cheaper than a trie.
const MAX_RULES_WITHOUT_PIECE_TRIE: usize = 64;

#[derive(Clone)]
pub struct Index {
    trie: Trie,
    grams: Option<GramTable>,
    pieces: Option<Box<PieceTrie>>,
}

impl Index {
    pub fn new(rules: &[RuleToIndex<'_>]) -> Self {
        let mut with_heads: Vec<(&[u8], &RuleToIndex<'_>)> =
            rules.iter().map(|rule| (pattern::head(rule.core), rule)).collect();
        with_heads.sort_unstable_by_key(|&(head, rule)| {
            (head, rule.core, rule.anchored, Reverse(rule.precedence))
        });
        // Of rules that match the same paths, only the first can win.
        with_heads.dedup_by_key(|&mut (_, rule)| (rule.core, rule.anchored));

        let mut by_head = Vec::with_capacity(with_heads.len());
        let mut overflow = Vec::new();
        for siblings in with_heads.chunk_by(|(head, _), (next_head, _)| head == next_head) {
            for &(head, rule) in siblings {
                if siblings.len() > MAX_RULES_PER_PREFIX && head.len() < rule.core.len() {
                    overflow.push(rule);
                } else {
                    by_head.push((head, rule.id));
                }
            }
        }

        let (grams, mut rest) = GramTable::new(&overflow);
        if rest.len() <= MAX_RULES_WITHOUT_PIECE_TRIE {
            by_head.extend(rest.drain(..).map(|rule| (pattern::head(rule.core), rule.id)));
            by_head.sort_by_key(|&(head, _)| head);
        }
        let pieces = (!rest.is_empty()).then(|| PieceTrie::new(&rest).into());
        Self { trie: Trie::new(&by_head), grams, pieces }
    }

    /// Calls `candidate` for a superset of the rules that match `path` and can win, excluding those
    /// in [`pieces`](Self::pieces).
    #[inline(always)]
    pub fn visit(&self, path: &[u8], mut candidate: impl FnMut(u32)) {
        self.trie.visit(path, &mut candidate);
        if let Some(grams) = &self.grams {
            grams.visit(path, &mut candidate);
        }
    }

    #[inline(always)]
    pub fn pieces(&self) -> Option<&PieceTrie> {
        self.pieces.as_deref()
    }

    /// Upper bound on the heap usage of a boxed index. `rules` is the rule count, and `wildcards`
    /// yields the core length of each wildcard rule.
    pub fn heap_bound(rules: usize, wildcards: impl Iterator<Item = usize> + Clone) -> usize {
        /// The tries' roots, and the smallest gram table.
        const FIXED_BYTES: usize = 640;
        /// A rule takes less in the gram table.
        const BYTES_PER_RULE: usize = Trie::MAX_BYTES_PER_RULE;
        let may_have_pieces = wildcards.clone().count() > MAX_RULES_WITHOUT_PIECE_TRIE;
        let pieces = if may_have_pieces { wildcards.map(PieceTrie::heap_bound).sum() } else { 0 };
        size_of::<Self>() + FIXED_BYTES + rules * BYTES_PER_RULE + pieces
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lookup_tries_few_rules_of_a_large_set() {
        for template in [
            "/one/long/shared/prefix/N/",
            "/*/tree-N/",
            "/*?sort=N&*page=",
            "/shop/N/*.pdf$",
            "/same",
            "/*same*S",
            "/*S$",
        ] {
            let patterns: Vec<String> = (0..5000)
                .map(|number| {
                    let digits = number.to_string();
                    let starred: String = digits.chars().flat_map(|digit| ['*', digit]).collect();
                    template.replace('N', &digits).replace('S', &starred)
                })
                .collect();
            let mut rules = Vec::new();
            for (id, pattern) in (0..).zip(&patterns) {
                let (core, anchored) = pattern::core(pattern.as_bytes());
                rules.push(RuleToIndex { id, core, anchored, precedence: id.into() });
            }
            let path = pattern::example_path(patterns[1234].as_bytes()).unwrap();
            let mut tried = 0;
            let index = Index::new(&rules);
            index.visit(path.as_bytes(), |_| tried += 1);
            if let Some(pieces) = index.pieces() {
                pieces.visit(path.as_bytes(), &mut |_| {
                    tried += 1;
                    0
                });
            }
            assert!((1..100).contains(&tried), "{template}: {tried}");
        }
    }
}
