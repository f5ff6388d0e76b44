//! Makes a case's verdict depend on one rule's exact rank, or on whether it matches at all.
//!
//! In a random file the winner usually has a large margin, and an `Allow` agrees with the default,
//! so a subject with a small ranking or matching bug would still return the right verdict.

use fastrand::Rng;

use super::case::Case;
use super::random::{one_in, pick};
use crate::google;
use crate::matcher::RuleKind;
use crate::syntax::Document;

/// Longer competitors would only make cases larger.
const MAX_RANK: u16 = 200;

/// Adds an opposite rule whose rank is within 2 of the winner's. If no rule matches, adds
/// `Disallow: /`, which exposes a false match of an `Allow`.
pub fn add_competing_rule(rng: &mut Rng, mut case: Case) -> Case {
    let rules = google::rules(&case.robots, &case.agents);
    let lines: Vec<u32> = rules.iter().map(|rule| rule.line).collect();
    if lines.is_empty() {
        return case;
    }
    // The rule may go into any of the agent's groups, since they are merged.
    let mut adjacent_line = pick(rng, &lines);
    let competitor = match rules.decide(&case.url).rule().filter(|rule| rule.rank < MAX_RANK) {
        None => b"Disallow: /\n".to_vec(),
        Some(winner) => {
            if rng.bool() {
                adjacent_line = winner.line;
            }
            let gap = pick(rng, &[-2, -1, -1, 0, 0, 0, 1, 1, 2]);
            let rank = usize::from(winner.rank).saturating_add_signed(gap).max(1);
            let mut path = case.path();
            if path.len() < rank && !winner.pattern.ends_with(b"$") {
                // No hex digit, which could complete an escape.
                path.resize(rank, b'z');
                case = case.with_path(&path);
            }
            let key = if winner.kind == RuleKind::Allow { "Disallow: " } else { "Allow: " };
            [key.as_bytes(), &generate_pattern(rng, &path, rank), b"\n"].concat()
        }
    };

    let document = Document::parse(&case.robots);
    let start_of = |number| document.lines().nth(number as usize - 1).map(|line| line.span().start);
    let below = start_of(adjacent_line + 1).filter(|_| rng.bool());
    let offset = below.or(start_of(adjacent_line)).unwrap_or(0);
    case.with_edit(offset..offset, &competitor)
}

/// A pattern that matches `path`. It is mostly a plain prefix, whose rank no subject gets wrong.
fn generate_pattern(rng: &mut Rng, path: &[u8], rank: usize) -> Vec<u8> {
    if rank == path.len() + 1 && rng.bool() {
        return [path, b"$"].concat();
    }
    let stars = rank.saturating_sub(path.len()).max(usize::from(one_in(rng, 8)));
    let mut pattern = path[..rank - stars].to_vec();
    for _ in 0..stars {
        pattern.insert(rng.usize(..=pattern.len()), b'*');
    }
    pattern
}
