//! What an exact diff of a one-rule edit costs, at its worst.

use std::time::Instant;

use maycrawl::report::Diff;
use maycrawl::{Engine, Key, Robots};

use crate::measure::{job, race, show};
use crate::{corpus, synthetic};

/// Of a longer file, this many rules are edited, evenly spread.
const MAX_RULES_PER_FILE: usize = 40;

pub fn run() {
    println!("| One-rule edits of | Edits | Median | Slowest | Target |\n|---|--:|--:|--:|--:|");
    let corpus = [corpus::load("files"), corpus::load("crawl")].concat();
    let large = [synthetic::site(20_000, 3)];
    for (name, sites, target) in
        [("the corpora's files", &corpus[..], "20 ms"), ("the large file", &large[..], "200 ms")]
    {
        let mut times = Vec::new();
        let mut slowest: f64 = 0.0;
        for site in sites {
            for edited in edits(&site.body) {
                let start = Instant::now();
                diff(&site.body, &edited);
                let time = start.elapsed().as_nanos() as f64;
                times.push(time);
                // One slow run may be the machine's doing.
                if time > slowest {
                    slowest = slowest.max(race(1, [job(|| diff(&site.body, &edited))])[0]);
                }
            }
        }
        times.sort_by(f64::total_cmp);
        let (median, slowest) = (show(times[times.len() / 2]), show(slowest));
        println!("| {name} | {} | {median} | {slowest} | {target} |", times.len());
    }
}

/// Each rule dropped, given the other key, and joined by a wildcard rule.
fn edits(body: &[u8]) -> Vec<Vec<u8>> {
    let robots = Robots::parse(body);
    let rules: Vec<_> =
        robots.lines().filter(|line| matches!(line.key(), Key::Allow | Key::Disallow)).collect();
    let mut edits = Vec::new();
    for line in rules.iter().step_by(rules.len().div_ceil(MAX_RULES_PER_FILE).max(1)) {
        let other_key = if line.key() == Key::Allow { "Disallow: " } else { "Allow: " };
        let flipped = [other_key.as_bytes(), line.value()].concat();
        let joined = [line.text(), b"\nAllow: /*?page=*&sort="].concat();
        let span = line.span();
        for text in [Vec::new(), flipped, joined] {
            edits.push([&body[..span.start], &text, &body[span.end..]].concat());
        }
    }
    edits
}

fn diff(old: &[u8], new: &[u8]) {
    let diff = Diff::new(&Robots::parse(old), &Robots::parse(new), Engine::Google, &[]).unwrap();
    assert!(diff.examples().is_complete());
}
