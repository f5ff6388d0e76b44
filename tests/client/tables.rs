//! Every cell of the policy table, and every row of the time table.

use maycrawl::policy::{Policy, Ruleset};
use maycrawl::{Engine, Source};

use crate::server::{Server, dead_url, redirect, response};
use crate::{Clock, HOUR, RULES, filtered_builder, serve_sequence, unfiltered_builder};

fn word(source: Source) -> &'static str {
    match source {
        Source::RuleDisallow => "rules",
        Source::DefaultAllow => "open",
        Source::UnavailableAllow => "allow",
        Source::OversizeAllow => "oversize",
        Source::ProtectedDisallow => "protected",
        Source::UnreachableDisallow => "disallow",
        Source::PolicyUndocumented => "?",
        Source::FetchUnknown => "unknown",
        other => other.as_str(),
    }
}

#[test]
fn the_policy_table() {
    let status = |status| {
        Server::always(response(status, &[], if status == 204 { "" } else { RULES })).url("/no")
    };
    let wall = |status| {
        Server::always(response(status, &[("CF-Mitigated", "challenge")], RULES)).url("/no")
    };
    let sized =
        |bytes| Server::serving(&format!("{RULES}{}", "\n".repeat(bytes - RULES.len()))).url("/no");
    // google, rfc9309, yandex, bing, safe, conservative, polite; and google on a crawler's behalf.
    #[rustfmt::skip]
    let table = [
        (vec![status(200), sized(500_000)], "rules rules rules rules rules rules rules rules"),
        (vec![sized(500_001), sized(512_000)],
            "rules rules oversize rules rules rules rules rules"),
        (vec![sized(512_001)], "rules rules oversize ? rules unknown rules rules"),
        (vec![status(203)], "rules rules allow ? rules rules rules rules"),
        (vec![status(204)],
            "open open allow ? open open open open"),
        (vec![status(206)], "rules ? allow ? rules unknown unknown rules"),
        (vec![status(404), status(410)], "allow allow allow allow allow allow allow allow"),
        (vec![status(401), status(403)], "allow allow allow ? protected unknown allow unknown"),
        (vec![wall(403)], "allow allow allow ? protected unknown unknown unknown"),
        (vec![wall(405)], "allow allow allow ? allow unknown unknown unknown"),
        (vec![wall(200)], "rules rules rules rules rules unknown unknown unknown"),
        (vec![status(202)], "rules rules allow ? rules unknown unknown unknown"),
        (vec![status(429)], "disallow allow allow ? disallow unknown unknown unknown"),
        (vec![status(400), status(451)], "allow allow allow ? allow unknown allow allow"),
        (vec![status(500), status(503)],
            "disallow disallow allow ? disallow unknown unknown disallow"),
        (vec![dead_url(), "http://nowhere.invalid/".into()],
            "disallow disallow ? ? disallow unknown unknown unknown"),
        (vec![Server::always(redirect("/robots.txt")).url("/no")],
            "allow allow ? ? disallow unknown unknown allow"),
        (vec![status(301), status(304), status(300), status(101)],
            "disallow ? ? ? disallow unknown unknown disallow"),
        (vec![Server::always(redirect("ftp://a.test/")).url("/no")],
            "refused refused refused refused refused refused refused refused"),
    ];
    let base = unfiltered_builder().build().unwrap();
    let policies = Ruleset::ALL
        .iter()
        .map(|&ruleset| Policy::from(ruleset))
        .chain([Policy::from(Ruleset::Google).with_on_behalf(true)]);
    let checkers: Vec<_> =
        policies.map(|policy| base.asking("FooBot", Engine::Google, policy).unwrap()).collect();
    for (urls, expected) in &table {
        for url in urls {
            let answers: Vec<_> = checkers
                .iter()
                .map(|checker| word(checker.decide_blocking(url).source()))
                .collect();
            assert_eq!(
                answers.join(" "),
                *expected,
                "{}",
                base.decide_blocking(url).evidence().unwrap().summary()
            );
        }
    }
    assert_eq!(
        base.fetcher().stats().fetches as usize,
        table.iter().map(|row| row.0.len()).sum::<usize>()
    );
    assert_eq!(
        filtered_builder().build().unwrap().decide_blocking(status(200)).source(),
        Source::Refused
    );
}

#[test]
fn the_time_table() {
    let (up, down) = (Some(true), Some(false));
    #[rustfmt::skip]
    let table = [
        (Ruleset::Google, None, Some(200), ["disallow", "stale rules", "context_required"]),
        (Ruleset::Google, None, Some(404), ["disallow", "stale allow", "context_required"]),
        (Ruleset::Google, up, None, ["disallow", "outage_allow", "outage_allow"]),
        (Ruleset::Google, down, Some(200), ["disallow", "stale rules", "disallow"]),
        (Ruleset::Rfc9309, None, Some(200), ["stale rules", "stale rules", "stale rules"]),
        (Ruleset::Rfc9309, None, None, ["disallow", "disallow", "outage_allow"]),
        (Ruleset::Polite, up, Some(200), ["stale rules", "stale rules", "stale rules"]),
        (Ruleset::Polite, up, None, ["unknown", "unknown", "unknown"]),
    ];
    for (ruleset, site_is_up, before, [short, middle, long]) in table {
        let (clock, server) = (
            Clock::default(),
            serve_sequence(
                before
                    .into_iter()
                    .chain([503])
                    .map(|status| response(status, &[], RULES))
                    .collect(),
            ),
        );
        let checker = clock
            .builder()
            .policy(Policy::from(ruleset).with_site_is_up(site_is_up))
            .build()
            .unwrap();
        if before.is_some() {
            assert!(!checker.decide_blocking(server.url("/no")).is_stale());
            clock.advance(24 * HOUR);
        }
        // An hour before 12 hours and before 30 days, and at each. Each step causes a new fetch.
        for (step, expected) in
            [(0, short), (11 * HOUR, short), (HOUR, middle), (707 * HOUR, middle), (HOUR, long)]
        {
            clock.advance(step);
            let checked = checker.decide_blocking(server.url("/no"));
            assert_eq!(
                format!(
                    "{}{}",
                    if checked.is_stale() { "stale " } else { "" },
                    word(checked.source())
                ),
                expected,
                "{ruleset} {before:?} {step}"
            );
        }
    }
}
