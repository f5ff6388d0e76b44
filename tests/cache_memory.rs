//! The cache's budget, as the allocator sees it. This test has its process to itself.

#[path = "support/heap.rs"]
mod heap;

use std::time::SystemTime;

use maycrawl::Checker;
use maycrawl::policy::{Evidence, Failure};

#[test]
fn a_hundred_thousand_origins_stay_within_the_budget() {
    const BUDGET: usize = 8 << 20;
    let large: String = (0..300).map(|n| format!("Disallow: /*/page-{n}/\n")).collect();
    let bodies = ["", "User-agent: *\nDisallow: /a", &format!("User-agent: *\n{large}")];
    let used = heap::measure(|| {
        let checker = Checker::builder("FooBot").cache_bytes(BUDGET).build().unwrap();
        for n in 0..100_000 {
            let (url, now, is_large) = (
                format!("https://site-{n}.example/a"),
                SystemTime::now(),
                n > 50_000 && n % 100 == 0,
            );
            let evidence = match n % 3 {
                _ if is_large => Evidence::supplied(bodies[2], now),
                2 => Evidence::failure(Failure::Timeout, "no answer", now),
                small => Evidence::supplied(bodies[small], now),
            };
            checker.supply(&url, evidence).unwrap();
            // Enough checks of a large file for its index to be built.
            for _ in 0..if is_large { 60 } else { 2 } {
                assert_eq!(
                    checker.decide_cached(&url).unwrap().is_allowed(),
                    is_large || n % 3 == 0
                );
            }
        }
        checker
    });
    assert!(
        used.peak <= BUDGET as f64 && used.kept > BUDGET as f64 / 3.0,
        "peak {}, kept {}",
        used.peak,
        used.kept
    );
}
