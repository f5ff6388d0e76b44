//! Tests when the index is built and that it changes no result; neither is publicly observable.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{Effect, Rank, RuleTable, RuleTableBuilder, pattern};

/// The library's test of the index against Google's matcher relies on this count being enough.
const SEARCHES_TO_GET_AN_INDEX: usize = 1000;

fn build_table(rules: &[(Effect, String)], rank: Rank) -> RuleTable {
    let mut builder = RuleTableBuilder::with_capacity(0, 0);
    for (line, (effect, pattern)) in (1..).zip(rules) {
        builder.push_as(line, *effect, pattern.as_bytes(), pattern.as_bytes());
    }
    builder.finish(rank)
}

fn search_until_indexed(table: &RuleTable) {
    for _ in 0..SEARCHES_TO_GET_AN_INDEX {
        table.find(b"/");
    }
}

#[test]
fn index_is_built_only_for_large_frequently_searched_tables() {
    for (count, gets_an_index) in [(64, false), (65, true), (5000, true)] {
        // No rule is a candidate for `/`, so each search has the minimum cost.
        let rules: Vec<_> =
            (0..count).map(|index| (Effect::Blocks, format!("/a{index}"))).collect();
        let table = build_table(&rules, Rank::AllBytes);
        table.find(b"/");
        assert!(table.index.get().is_none(), "{count} rules, searched once");
        search_until_indexed(&table);
        assert_eq!(table.index.get().is_some(), gets_an_index, "{count} rules");
    }
}

/// Pieces that paths and patterns often share, and now and then any letter, for wide trie nodes.
fn texts() -> impl Strategy<Value = String> {
    let letters: Vec<char> = ('A'..='Z').chain('a'..='z').collect();
    let piece = prop_oneof![
        select(&["a", "/", "page", "?sort=", ".pdf"]).prop_map(String::from),
        select(letters).prop_map(String::from),
    ];
    vec(piece, 0..4).prop_map(|pieces| pieces.concat())
}

fn rules() -> impl Strategy<Value = (Effect, String)> {
    let starts = select(&["/", "/", "/*", "/page*", "*"]);
    let ends = select(&["", "", "$", "*a"]);
    let patterns =
        (starts, texts(), ends).prop_map(|(start, text, end)| format!("{start}{text}{end}"));
    (select(&[Effect::Blocks, Effect::Allows]), patterns)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 50,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 100_000,
        ..ProptestConfig::default()
    })]

    #[test]
    fn index_matches_linear_scan(
        paths in vec(texts().prop_map(|text| format!("/{text}")), 1..200),
        rules in vec(rules(), 65..600),
        rank in select(&[Rank::AllBytes, Rank::LiteralBytes]),
    ) {
        let table = build_table(&rules, rank);
        search_until_indexed(&table);
        prop_assert!(table.index.get().is_some());
        for path in &paths {
            let expected = (0..table.len())
                .filter(|&id| pattern::matches(table.rule(id).pattern, path.as_bytes()))
                .max_by_key(|&id| table.precedence(id));
            prop_assert_eq!(table.find(path.as_bytes()), expected, "{}", path);
        }
    }
}

#[test]
fn piece_trie_matches_linear_scan() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..40 {
        let mut text = |letters: &[u8], length| -> String {
            (0..rng.usize(1..length))
                .map(|_| char::from(letters[rng.usize(..letters.len())]))
                .collect()
        };
        let mut rule = |index: usize| {
            let pattern = format!("/*{}{}", text(b"abcd/****", 12), ["", "", "$"][index % 3]);
            ([Effect::Blocks, Effect::Allows][index % 2], pattern)
        };
        let rules: Vec<_> = (0..400).map(&mut rule).collect();
        let table = build_table(&rules, [Rank::AllBytes, Rank::LiteralBytes][round % 2]);
        // Early paths use the scan, and later ones the index.
        for index in 0..300 {
            let path = format!("/{}", text(b"abcd/xx", [4, 12, 40, 300][index % 4]));
            let matching = (0..table.len())
                .filter(|&id| pattern::matches(table.rule(id).pattern, path.as_bytes()));
            assert_eq!(
                table.find(path.as_bytes()),
                matching.max_by_key(|&id| table.precedence(id)),
                "{path}"
            );
        }
        assert!(table.index.get().is_some());
    }
}

#[test]
fn one_long_path_triggers_indexing() {
    let rules: Vec<_> = (0..5000).map(|index| (Effect::Blocks, format!("/*{index}*ab"))).collect();
    let table = build_table(&rules, Rank::AllBytes);
    assert_eq!(table.find("/ab".repeat(20_000).as_bytes()), None);
    assert!(table.index.get().is_some());
}
