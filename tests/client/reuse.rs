//! Which cached sites a checker may use, and what a change does to those in use.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use maycrawl::client::{Builder, Cache, Proxy, block_on};
use maycrawl::policy::{Evidence, Failure};
use maycrawl::{Checker, Source};

use crate::server::{Server, redirect, response};
use crate::{Clock, HOUR, RULES, filtered_builder, serve_sequence, unfiltered_builder};

#[test]
fn only_settings_that_can_change_the_answer_cause_a_new_fetch() {
    let server = Server::serving(RULES);
    let url = server.url("/no");
    let named = |header: &str| Checker::builder(header).allow_private_origin(&url);
    let header = "FooBot/2.1 (+https://example.com/bot)";
    let cases: [(Builder, usize); 7] = [
        (named("FooBot/3.0-beta (+https://example.com/bot)"), 0),
        (named(header).allow_private_origin("http://other.test"), 0),
        (named(header).proxy(Proxy::Url(Server::serving("").url(""))), 0),
        (named(header).timeout(Duration::from_secs(99)), 0),
        (named("BarBot/2.1 (+https://example.com/bot)"), 1),
        (named(header).size_limit(600_000), 1),
        (named(header).redirect_limit(1), 1),
    ];
    for (index, (builder, fetches)) in cases.into_iter().enumerate() {
        let cache = Cache::new(1 << 20);
        assert_eq!(
            named(header).cache(cache.clone()).build().unwrap().decide_blocking(&url).line(),
            Some(2)
        );
        let before = server.hits();
        assert_eq!(builder.cache(cache).build().unwrap().decide_blocking(&url).line(), Some(2));
        assert_eq!(server.hits() - before, fetches, "case {index}");
    }
}

#[test]
fn an_exemption_on_the_way_answers_only_those_who_have_it_too() {
    let directory = tempfile::tempdir().unwrap();
    let inner = Server::serving(RULES);
    let url = Server::always(redirect(&inner.url("/robots.txt"))).url("/no");
    let outer_only =
        || filtered_builder().allow_private_origin(&url).cache_file(directory.path().join("cache"));
    for _ in 0..2 {
        assert_eq!(outer_only().build().unwrap().decide_blocking(&url).source(), Source::Refused);
        let both = outer_only().allow_private_origin(inner.url("")).build().unwrap();
        assert_eq!(both.decide_blocking(&url).line(), Some(2));
    }
}

#[test]
fn a_timeout_is_not_reused_for_a_caller_with_a_longer_deadline() {
    let is_slow = Arc::new(AtomicBool::new(true));
    let switch = is_slow.clone();
    let server = Server::streaming(move |_, stream| {
        if switch.load(SeqCst) {
            stream.read(&mut [0]).map(drop)
        } else {
            stream.write_all(&response(200, &[], RULES))
        }
    });
    let cache = Cache::new(1 << 20);
    let ask = |milliseconds| {
        let builder =
            unfiltered_builder().cache(cache.clone()).timeout(Duration::from_millis(milliseconds));
        builder.build().unwrap().decide_blocking(server.url("/no")).evidence().unwrap().failure
    };
    assert_eq!(ask(50), Some(Failure::Timeout));
    is_slow.store(false, SeqCst);
    assert_eq!([ask(50), ask(60_000)], [Some(Failure::Timeout), None]);
}

#[test]
fn evidence_from_the_future_is_due_now() {
    let directory = tempfile::tempdir().unwrap();
    let clock = Clock::default();
    let server = Server::serving(RULES);
    let checker = || clock.builder().cache_file(directory.path().join("cache")).build().unwrap();
    let first = checker();
    let next_year = clock.now() + Duration::from_secs(365 * 24 * HOUR);
    first.supply(server.url("/"), Evidence::supplied("", next_year)).unwrap();
    for checker in [first.clone(), first, checker()] {
        assert_eq!(
            (checker.decide_blocking(server.url("/no")).line(), server.hits()),
            (Some(2), 1)
        );
    }
}

#[test]
fn a_fetch_under_way_does_not_undo_a_change() {
    for is_removal in [false, true] {
        let gate = Arc::new(Barrier::new(2));
        let server_gate = gate.clone();
        let is_first = AtomicBool::new(true);
        let server = Server::new(move |_| {
            if !is_first.swap(false, SeqCst) {
                return response(200, &[], RULES);
            }
            server_gate.wait();
            server_gate.wait();
            response(200, &[], "")
        });
        let directory = tempfile::tempdir().unwrap();
        let clock = Clock::default();
        let build = || clock.builder().cache_file(directory.path().join("cache")).build().unwrap();
        let (checker, url) = (build(), server.url("/no"));
        std::thread::scope(|scope| {
            scope.spawn(|| checker.decide_blocking(&url));
            gate.wait();
            if is_removal {
                checker.cache().remove(&checker.fetcher().cache_key(&url).unwrap()).unwrap();
            } else {
                checker.supply(&url, Evidence::supplied(RULES, clock.now())).unwrap();
            }
            gate.wait();
        });
        for checker in [checker, build()] {
            assert_eq!(checker.decide_blocking(&url).line(), Some(2), "{is_removal}");
        }
    }
}

#[test]
fn once_supply_returns_no_thread_gets_the_old_verdict() {
    const ROUNDS: u64 = 3000;
    let clock = Clock::default();
    let checker = clock.builder().build().unwrap();
    let url = "https://site.test/no";
    // The deciding line tells which round's file answered.
    let supply = |round: u64| {
        let body = format!("{}{RULES}", "\n".repeat(round as usize));
        checker.supply(url, Evidence::supplied(body, clock.now())).unwrap();
    };
    let finished = AtomicU64::new(0);
    supply(0);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while finished.load(SeqCst) < ROUNDS {
                    let round = finished.load(SeqCst);
                    let line = checker.decide_blocking(url).line().unwrap();
                    assert!(u64::from(line) >= round + 2, "line {line} in round {round}");
                }
            });
        }
        for round in 1..=ROUNDS {
            supply(round);
            finished.store(round, SeqCst);
        }
    });
}

#[test]
fn a_file_larger_than_the_budget_is_still_fetched_once() {
    let rules: String = (0..20_000).map(|n| format!("Disallow: /page-{n}/\n")).collect();
    let server = Server::serving(&format!("{RULES}{rules}"));
    let checker = unfiltered_builder().cache_bytes(100_000).build().unwrap();
    for _ in 0..5 {
        assert_eq!(checker.decide_blocking(server.url("/no")).line(), Some(2));
    }
    assert_eq!(server.hits(), 1);
}

#[test]
fn a_bot_wall_never_replaces_a_good_copy() {
    let clock = Clock::default();
    let server = serve_sequence(vec![
        response(200, &[], RULES),
        response(403, &[("cf-mitigated", "challenge")], ""),
        response(202, &[], ""),
        response(200, &[("x-amzn-waf-action", "captcha")], "<html>"),
        response(206, &[], ""),
    ]);
    let checker = clock.builder().build().unwrap();
    for is_stale in [false, true, true, true, true] {
        let checked = checker.decide_blocking(server.url("/no"));
        assert_eq!((checked.line(), checked.is_stale()), (Some(2), is_stale), "{checked}");
        clock.advance(24 * HOUR);
    }
    let site = block_on(checker.site(server.url("/"))).unwrap();
    assert_eq!(&*site.last_good().unwrap().body, RULES.as_bytes());
}
