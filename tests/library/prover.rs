//! The prover and the exact diff, against brute force and on the corpus.

use std::cell::Cell;
use std::sync::LazyLock;

use maycrawl::prover::{Answer, Prover};
use maycrawl::report::{Coverage, Diff, DiffError, agents};
use maycrawl::{Engine, Key, Robots, Verdict};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::properties::strategies::check;
use crate::{data, global};

/// Every path of up to `length` of these pieces.
fn paths(pieces: &[&str], length: usize) -> Vec<String> {
    let mut all = vec!["/".to_owned()];
    let mut longest = all.clone();
    for _ in 0..length {
        let longer =
            |path: &String| pieces.iter().map(|next| format!("{path}{next}")).collect::<Vec<_>>();
        longest = longest.iter().flat_map(longer).collect();
        all.extend_from_slice(&longest);
    }
    all
}

static PLAIN_PATHS: LazyLock<Vec<String>> = LazyLock::new(|| paths(&["a", "b", "/", "c"], 5));
static SPECIAL_PATHS: LazyLock<Vec<String>> =
    LazyLock::new(|| paths(&["a", "%61", "/", "%2F", "%2f", "?", ".", "{", "|", "%7C", "x"], 3));

const PLAIN_PIECES: &[&str] = &["a", "b", "/", "*", "*"];
const SPECIAL_PIECES: &[&str] =
    &["a", "%61", "/", "%2F", "?", ".", "{", "|", "*", "*", "1", "index.html"];

fn rule(
    keys: &'static [&'static str],
    pieces: &'static [&'static str],
) -> impl Strategy<Value = String> {
    let parts =
        (select(keys), select(&["/", "/", "*"]), vec(select(pieces), 0..4), select(&["", "", "$"]));
    parts.prop_map(|(key, start, pieces, end)| format!("{key}: {start}{}{end}", pieces.concat()))
}

/// Compares each pair of verdicts with brute force. Returns the share of the answers that were
/// undecided.
fn agrees_with_brute_force(
    cases: u32,
    rules: impl Strategy<Value = String>,
    paths: &[String],
) -> f64 {
    use Verdict::{Allowed, Disallowed, Undecided};
    let counts = Cell::new([0_u32; 3]);
    let shapes = select(&["/*", "/*", "/a*", "/*a", "/*/*"]);
    check(cases, (vec(rules, 2..6), 0..3_usize, shapes), |(lines, kept, shape)| {
        let file = |lines: &[String]| Robots::parse(format!("User-agent: *\n{}", lines.join("\n")));
        let (old, new) = (file(&lines[1..]), file(&lines[..lines.len() - kept]));
        let in_shape =
            Robots::parse(format!("User-agent: *\nDisallow: {shape}$")).rules("*").unwrap();
        for &engine in Engine::ALL {
            let [before, after] =
                [&old, &new].map(|file| file.rules_for(engine.main_crawler(), engine).unwrap());
            let verdicts = |path: &str| {
                (before.decide_path(path).verdict(), after.decide_path(path).verdict())
            };
            let tried: Vec<_> = paths.iter().map(|path| (path, verdicts(path))).collect();
            for was in [Allowed, Disallowed, Undecided] {
                for is in [Allowed, Disallowed, Undecided] {
                    let answer =
                        Prover::new().find(shape, &[(&before, was), (&after, is)]).unwrap();
                    let mut tally = counts.get();
                    match answer {
                        Answer::Witness(path) => {
                            prop_assert_eq!(verdicts(&path), (was, is), "{} {}", engine, path);
                            tally[0] += 1;
                        }
                        Answer::None => {
                            let missed = tried.iter().find(|(path, verdicts)| {
                                *verdicts == (was, is) && !in_shape.decide_path(path).is_allowed()
                                    // The RFC does not see a shape's letter in the digits of an
                                    // escape.
                                    && (shape == "/*" || !path.contains('%'))
                            });
                            prop_assert_eq!(missed, None, "{}", engine);
                            tally[1] += 1;
                        }
                        _ => {
                            let has_one_normalization =
                                !matches!(engine, Engine::Polite | Engine::Yandex);
                            prop_assert!(!has_one_normalization, "{} {} {}", engine, was, is);
                            tally[2] += 1;
                        }
                    }
                    counts.set(tally);
                }
            }
            let diff = Diff::new(&old, &new, engine, &[engine.main_crawler()]).unwrap();
            let examples = diff.examples();
            let changes = tried.iter().any(|(_, (was, is))| was != is);
            prop_assert!(!changes || !examples.is_empty() || !examples.is_complete(), "{}", engine);
        }
        Ok(())
    });
    let [witnesses, proofs, undecided] = counts.get();
    assert!(witnesses > cases * 5 && proofs > cases * 5, "{counts:?}");
    println!("{counts:?}");
    f64::from(undecided) / f64::from(witnesses + proofs + undecided)
}

#[test]
fn matches_brute_force_on_plain_rules() {
    let undecided =
        agrees_with_brute_force(400, rule(&["Allow", "Disallow"], PLAIN_PIECES), &PLAIN_PATHS);
    assert!(undecided < 0.01, "{undecided}");
}

#[test]
fn matches_brute_force_on_escapes_dot_segments_and_typos() {
    let rules = rule(&["Allow", "Disallow", "Disallow", "Disalow"], SPECIAL_PIECES);
    let undecided = agrees_with_brute_force(200, rules, &SPECIAL_PATHS);
    assert!(undecided < 0.02, "{undecided}");
}

fn first_change(old: &str, new: &str, engine: Engine) -> Option<String> {
    let diff = Diff::new(&global(old), &global(new), engine, &[]).unwrap();
    let examples = diff.examples();
    assert!(examples.is_complete(), "{old} -> {new}");
    examples.first().map(|(path, _)| path.clone())
}

#[test]
fn diff_finds_change_in_intersection_of_two_rules() {
    let every_letter: String =
        ('!'..='~').filter(|c| !"#*$|/".contains(*c)).map(|c| format!("|Allow: /a/*{c}")).collect();
    for (old, new, expected) in [
        ("Disallow: /*?sort=", "Disallow: /*?sort=|Allow: /products/", Some("/products/x?sort=")),
        ("Disallow: /lib/|Allow: /*.css", "Disallow: /lib/", Some("/lib/x.css")),
        ("Disallow: /ab|Allow: /*bc$", "Disallow: /ab", Some("/abxbc")),
        ("Disallow: /ab$|Allow: /*b$", "Disallow: /ab$", Some("/ab")),
        ("Disallow: /*/../", "", Some("/x?x/../")),
        ("Disallow: /a/../b|Disallow: /a b", "", None),
        ("Disallow: /a|Allow: /b", "Disallow: /a", None),
        (&format!("Disallow: /a/{every_letter}"), &every_letter, Some("/a/")),
    ] {
        for engine in [Engine::Google, Engine::Polite] {
            // RFC 9309 normalizes the space to `%20`.
            if engine == Engine::Google || !old.contains("a b") {
                assert_eq!(first_change(old, new, engine).as_deref(), expected, "{engine} {old}");
            }
        }
    }
}

#[test]
fn polite_diff_finds_change_in_escaped_path() {
    let both = "Disalow: /p|Disallow: /p";
    assert_eq!(first_change(both, "Disalow: /p", Engine::Polite).as_deref(), Some("/%70"));
    assert_eq!(first_change(both, "Disallow: /p", Engine::Polite), None);
}

#[test]
fn diff_compares_groups_of_truncated_or_versioned_names() {
    let changed = |old: &str, new: &str, engine| {
        let diff = Diff::new(&Robots::parse(old), &Robots::parse(new), engine, &[]).unwrap();
        diff.examples().iter().map(|(_, change)| change.agent.to_owned()).collect::<Vec<_>>()
    };
    let old = "User-agent: Foo1\nDisallow: /a\nUser-agent: Foo2\nDisallow: /b\n";
    assert_eq!(changed(old, &format!("{old}Allow: /a/x"), Engine::Google), ["Foo"]);
    assert_eq!(changed("User-agent: Foo/2.1\nDisallow: /a", "", Engine::Rfc9309), ["Foo/2.1"]);
}

#[test]
fn sitemaps_delays_and_preferences_count_as_changes() {
    for (old, new, expected) in [
        (
            "Content-Signal: ai-train=no",
            "Content-Signal: ai-train=yes",
            "* Content-Signal ai-train no yes",
        ),
        ("Content-Signal: search=yes, ai-train=no", "content-signal: AI-train=no,search=yes", ""),
        ("Content-Usage: /a train-ai=n", "", "* Content-Usage /a train-ai n -"),
        ("", "Content-Usage: /a b=1", "* Content-Usage /a - no known key"),
        ("Crawl-delay: 2", "Crawl-delay: 2.0|Request-rate: 1/1", ""),
        (
            "Crawl-delay: 2|Allow: /",
            "Crawl-delay: 2|Allow: /|User-agent: b|Allow: /",
            "b delay 2 -",
        ),
        ("Sitemap: https://a.example/1", "", "- Sitemap https://a.example/1 -"),
    ] {
        let diff = Diff::new(&global(old), &global(new), Engine::Google, &[]).unwrap();
        let words = diff.record_changes().iter().map(|change| {
            let [was, is] = [&change.old, &change.new]
                .map(|side| side.as_ref().map_or("-", |stated| &stated.value));
            format!("{} {} {was} {is}", change.agent.as_deref().unwrap_or("-"), change.subject)
        });
        assert_eq!(words.collect::<Vec<_>>().join(", "), expected, "{old} -> {new}");
    }
}

#[test]
fn diff_over_budget_is_incomplete() {
    // Where the new rule meets the first, in any of 600 million ways, one of the others overrules
    // it.
    let (a, b, padding) = ("*a".repeat(16), "*b".repeat(16), "*".repeat(40));
    let old = format!("Disallow: /{a}|Disallow: /*a*b{padding}|Disallow: /*b*a{padding}");
    let new = format!("{old}|Allow: /{b}");
    let diff = Diff::new(&global(&old), &global(&new), Engine::Google, &[]).unwrap();
    assert_eq!((diff.examples().len(), diff.examples().is_complete()), (0, false));
}

#[test]
fn thousands_of_agents_over_thousands_of_rules_get_a_bounded_answer() {
    let names: String = (0..3000).map(|n| format!("User-agent: bot{n}\n")).collect();
    let rules: String = (0..3000).map(|n| format!("Disallow: /{n}/\n")).collect();
    let (empty, shared) = (Robots::parse(""), Robots::parse(format!("{names}{rules}")));
    let diff = Diff::new(&empty, &shared, Engine::Google, &[]).unwrap();
    assert_eq!((diff.examples().len(), diff.examples().is_complete()), (100_000, false));

    let own: String = (0..3000).map(|n| format!("User-agent: bot{n}\nAllow: /{n}/\n")).collect();
    let mixed = Robots::parse(format!("{names}{rules}{own}"));
    assert_eq!(Diff::new(&empty, &mixed, Engine::Google, &[]).err(), Some(DiffError::TooManyRules));
    let rows = agents::<&str>(&mixed, Engine::Google, &[]);
    let last_named = &rows[rows.len() - 2];
    assert_eq!((last_named.is_over_budget, last_named.coverage), (true, Coverage::Undecided));
    assert_eq!(rows[rows.len() - 1].coverage, Coverage::All);
}

#[test]
#[ignore = "needs MAYCRAWL_DATA"]
fn removing_a_corpus_rule_yields_a_proof_or_a_witness() {
    // Every rule of the longest files takes minutes.
    let max_per_file =
        if std::env::var_os("MAYCRAWL_EVERY_RULE").is_some() { usize::MAX } else { 30 };
    let engine =
        std::env::var("MAYCRAWL_ENGINE").map_or(Engine::Google, |name| name.parse().unwrap());
    let (mut harmless, mut shown, mut undecided) = (0, 0, Vec::new());
    for row in ["corpus/files.jsonl.gz", "corpus/crawl.jsonl.gz"].into_iter().flat_map(data::rows) {
        let old = Robots::parse(data::body(&row));
        let rules: Vec<_> =
            old.lines().filter(|line| matches!(line.key(), Key::Allow | Key::Disallow)).collect();
        for line in rules.iter().step_by(rules.len().div_ceil(max_per_file).max(1)) {
            let span = line.span();
            let new = Robots::parse([&old.body()[..span.start], &old.body()[span.end..]].concat());
            let diff = Diff::new(&old, &new, engine, &[]).unwrap();
            let examples = diff.examples();
            for (path, change) in examples.iter().take(2) {
                let verdict = |file: &Robots| {
                    file.rules_for(change.agent, engine).unwrap().decide_path(path).verdict()
                };
                assert_ne!(verdict(&old), verdict(&new), "{line:?} {path}");
            }
            match (examples.is_complete(), examples.is_empty()) {
                (true, true) => harmless += 1,
                (true, false) => shown += 1,
                (false, _) => undecided.push(format!("{line:?}")),
            }
        }
    }
    println!("{harmless} harmless, {shown} shown, {} undecided", undecided.len());
    assert_eq!(undecided, [""; 0]);
    assert!(harmless > 1000 && shown > 10_000);
}
