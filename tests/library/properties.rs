//! Property tests that compare the fast paths with the reference implementations.

pub mod strategies;

use std::cell::Cell;

use maycrawl::google::{self, Matcher};
use maycrawl::lint::Report;
use maycrawl::{Engine, Robots, Rules, Source, Url, report};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::string::string_regex;
use proptest::test_runner::TestCaseResult;

use strategies::{
    Body, Probe, check, generate_probes, probes_and_files, unruly, unruly_files, well_formed,
};

fn equals_reference(rules: &Rules, body: &[u8], probe: &Probe) -> TestCaseResult {
    let mut reference = Matcher::reference();
    let allowed = reference.allowed_by_robots(body, &probe.agents, &probe.url);
    let decision = rules.decide(&probe.url);
    prop_assert_eq!(decision.is_allowed(), allowed, "{:?}", probe);
    prop_assert_eq!(decision.line().unwrap_or(0), reference.matching_line(), "{:?}", probe);
    Ok(())
}

#[test]
fn the_scan_equals_the_reference() {
    check(5000, probes_and_files(unruly(), 4, 4), |(probes, Body(body))| {
        for probe in &probes {
            equals_reference(&google::rules(&body, &probe.agents), &body, probe)?;
        }
        Ok(())
    });
}

/// Rules with many wildcards per prefix, one long prefix, and a trie node with over 32 children.
fn index_stress_rules() -> impl Strategy<Value = String> {
    let templates = &[
        "/*/t<n>/",
        "/*?s<n>=*<c>$",
        "/one/long/prefix/<n>",
        "/<c><n>$",
        "/p<n>/*<c>",
        "*<c>*<n>",
    ];
    let characters: Vec<char> = ('0'..='9').chain('A'..='Z').chain('a'..='z').collect();
    let parts = (select(&["Allow", "Disallow"]), select(templates), 0..300_u32, select(characters));
    parts.prop_map(|(key, template, number, character)| {
        let pattern =
            template.replace("<n>", &number.to_string()).replace("<c>", &character.to_string());
        format!("{key}: {pattern}\n")
    })
}

/// Unruly files with `rule_count` more rules for FooBot, and probes about each.
fn probes_and_large_files(rule_count: usize) -> impl Strategy<Value = (Vec<Probe>, Body)> {
    let raw_material = (unruly(), vec(index_stress_rules(), rule_count).no_shrink());
    raw_material.prop_flat_map(|(mut generator, index_stress_rules)| {
        let mut body = b"User-agent: FooBot\n".to_vec();
        body.extend(generator.file(300));
        body.extend(b"\nUser-agent: FooBot\n");
        body.extend(index_stress_rules.concat().bytes());
        generate_probes(&body, &mut generator, 150)
    })
}

/// The index cannot be seen from here. The rule table's own tests assert that a table of over 64
/// rules has one after 1,000 searches, so this test ensures those two conditions.
#[test]
fn the_index_equals_the_reference() {
    const FILES: u32 = 8;
    for rule_count in [70, 400, 2500] {
        let indexed = Cell::new(0);
        check(FILES, probes_and_large_files(rule_count), |(probes, Body(body))| {
            let rules = google::rules(&body, &["FooBot"]);
            for probe in probes.iter().cycle().take(1000) {
                rules.allows(&probe.url);
            }
            if rules.iter().len() > 64 && !probes.is_empty() {
                indexed.set(indexed.get() + 1);
            }

            for Probe { url, .. } in probes.iter().take(10) {
                let mut matcher = Matcher::default();
                matcher.one_agent_allowed_by_robots(&body, "FooBot", url);
                let line = rules.decide(url).line().unwrap_or(0);
                prop_assert_eq!(matcher.matching_line(), line, "{:?}", url);
            }
            for Probe { url, .. } in probes {
                equals_reference(&rules, &body, &Probe { agents: vec!["FooBot".into()], url })?;
            }
            Ok(())
        });
        assert_eq!(indexed.get(), FILES, "a crowd of {rule_count}");
    }
}

#[test]
fn default_api_equals_exact_api_on_well_formed_input() {
    check(2500, probes_and_files(well_formed(), 4, 4), |(probes, Body(body))| {
        let robots = Robots::parse(&body);
        for probe in &probes {
            equals_reference(&robots.rules(&probe.agents[0]).unwrap(), &body, probe)?;
        }
        Ok(())
    });
}

const URL_STARTS: &[&str] =
    &["https://", "https://", "http://", "HTTP://", "https:/", "ftp://", " https://"];
const HOST_PIECES: &[&str] = &[
    "example",
    "a",
    ".com",
    ".com",
    ".de",
    ".",
    "-",
    "xn--",
    "1",
    "127.0.0.1",
    "0x",
    "f",
    "_",
    ":",
    ":80",
    ":443",
    ":08",
    "65536",
    "@",
    "A",
    "é",
    "%41",
    "[::1]",
    "a-long-label-of-a-name",
];
const PATH_PIECES: &[&str] = &[
    "/",
    "/",
    "a",
    "page",
    "some-longer-text",
    ".",
    "..",
    "%2e",
    "%2E",
    "%c3",
    "%7E",
    "%",
    "?",
    "#",
    "é",
    "C|",
    "\t",
];

/// Text that is a URL, or nearly one.
fn url_like_texts() -> impl Strategy<Value = String> {
    let host = vec(select(HOST_PIECES), 0..5);
    let has_slash = proptest::bool::weighted(7.0 / 8.0);
    let path_piece = prop_oneof![
        7 => select(PATH_PIECES).prop_map(String::from),
        1 => (0..=0x7f_u8).prop_map(|ascii| char::from(ascii).to_string()),
    ];
    let parts = (select(URL_STARTS), host, has_slash, vec(path_piece, 0..9));
    parts.prop_map(|(start, host, has_slash, path)| {
        let slash = if has_slash { "/" } else { "" };
        format!("{start}{}{slash}{}", host.concat(), path.concat())
    })
}

#[test]
fn url_parsing_matches_the_url_crate() {
    let everything = Robots::parse("User-agent: *\nDisallow: /").rules("*").unwrap();
    let valid = Cell::new(0);
    check(100_000, url_like_texts(), |text| {
        let Some(url) = Url::parse(&text).ok().filter(|url| url.scheme().starts_with("http"))
        else {
            prop_assert_eq!(everything.decide(&text).source(), Source::InvalidUrl);
            return Ok(());
        };
        valid.set(valid.get() + 1);
        prop_assert_eq!(maycrawl::origin(&text).unwrap(), url.origin().ascii_serialization());

        // This rule matches the crate's path and no other.
        let path = &url[url::Position::BeforePath..url::Position::AfterQuery];
        let robots =
            Robots::parse(format!("User-agent: *\nDisallow: {}$", path.replace('*', "%2A")));
        for engine in [Engine::Google, Engine::Rfc9309] {
            // Only the RFC takes `%2A` for a literal star.
            if engine == Engine::Google && path.contains('*') {
                continue;
            }
            let rules = robots.rules_for("*", engine).unwrap();
            // In text, a query keeps the `'` that the crate escapes.
            if engine == Engine::Rfc9309 || !text.contains('\'') {
                prop_assert_eq!(rules.decide(&text).line(), Some(2), "{}, as text", engine);
            }
            prop_assert_eq!(rules.decide(&url).line(), Some(2), "{}, parsed", engine);
        }
        Ok(())
    });
    assert!(valid.get() > 30_000, "{valid:?}");
}

#[test]
fn the_default_verdict_on_a_valid_url_is_the_exact_one() {
    // What RFC 3986 permits in a path and a query, with upper-case escapes.
    let piece = "([a-c0-1_~!$&'()*+,;=:@/?-]|a\\.|%(27|2F|7E|C3%A9|20|7C))";
    let pieces = |max_count: usize| string_regex(&format!("{piece}{{0,{max_count}}}")).unwrap();
    let rule = (select(&["Allow", "Disallow"]), select(&["/", "/*", "/*?*"]), pieces(2));
    let start = select(&["http://h", "https://H.example:8443", "http://u:p@h", "http://[::1]"]);
    let disallowed = Cell::new(0);
    check(20_000, (vec(rule, 1..6), start, pieces(8)), |(rules, start, path)| {
        let mut body = String::from("User-agent: *\n");
        for (key, start, rest) in rules {
            body += &format!("{key}: {start}{rest}\n");
        }
        let url = format!("{start}/{path}");
        let default = Robots::parse(&body).rules("FooBot").unwrap();
        let exact = google::rules(&body, &["FooBot"]);
        prop_assert_eq!(default.decide(&url).verdict(), exact.decide(&url).verdict());
        prop_assert_eq!(default.decide(&url).line(), exact.decide(&url).line());
        disallowed.set(disallowed.get() + usize::from(!default.allows(&url)));
        Ok(())
    });
    assert!(disallowed.get() > 2000, "{disallowed:?}");
}

#[test]
fn analyses_accept_arbitrary_bytes() {
    check(500, vec(any::<u8>(), 0..300).prop_map(Body), run_all_analyses);
}

#[test]
fn analyses_accept_malformed_files() {
    check(1000, unruly_files(6), run_all_analyses);
}

fn run_all_analyses(Body(body): Body) -> TestCaseResult {
    let robots = Robots::parse(&body);
    let crs_and_lfs = body.iter().filter(|byte| b"\r\n".contains(byte)).count();
    let crlfs = body.windows(2).filter(|pair| pair == b"\r\n").count();
    let line_ends = crs_and_lfs - crlfs;
    prop_assert_eq!(robots.lines().len(), line_ends + 1);

    for found in Report::new(&robots).diagnostics {
        prop_assert!(found.text.get(found.highlight.clone()).is_some(), "{found:?}");
        for shown in [&*found.message, &*found.text, &*found.help] {
            prop_assert!(!shown.contains(char::is_control), "{found:?}");
        }
    }
    for &engine in Engine::ALL {
        let rows = report::agents::<&str>(&robots, engine, &[]);
        prop_assert!(rows.len() > maycrawl::CRAWLERS.len(), "{engine}");
        let diff = report::Diff::new(&robots, &robots, engine, &[]).unwrap();
        let examples = diff.examples();
        let expected = diff.undecided("/").is_none().then_some(false);
        prop_assert_eq!(diff.has_changes(&examples), expected, "{}", engine);
    }
    Ok(())
}

#[test]
fn fixes_preserve_verdicts_and_are_idempotent() {
    let fixed = |body: &[u8]| Report::new(&Robots::parse(body)).apply_fixes(body);
    let fixed_count = Cell::new(0);
    check(4000, probes_and_files(unruly(), 5, 8), |(probes, Body(before))| {
        let after = fixed(&before);
        if after != before {
            fixed_count.set(fixed_count.get() + 1);
        }
        prop_assert_eq!(fixed(&after).escape_ascii().to_string(), after.escape_ascii().to_string());
        for Probe { agents, url } in &probes {
            let allowed = |body: &[u8]| Matcher::default().allowed_by_robots(body, agents, url);
            prop_assert_eq!(allowed(&after), allowed(&before), "{:?}", url);
        }
        Ok(())
    });
    assert!(fixed_count.get() > 1000, "{fixed_count:?}");
}

/// A file gives its first answers from the few lines that they need, and later ones from all lines.
#[test]
fn lazy_parsing_equals_eager_parsing() {
    check(3000, probes_and_files(unruly(), 4, 4), |(probes, Body(body))| {
        let whole = Robots::parse(&body);
        prop_assert!(whole.lines().len() > 0);
        for (probe, &engine) in probes.iter().zip(Engine::ALL.iter().cycle().skip(body.len() % 5)) {
            let agents: Vec<&str> = probe.agents.iter().map(String::as_str).collect();
            let rules =
                [&Robots::parse(&body), &whole].map(|file| file.rules_for_chain(&agents, engine));
            let [Ok(lazy), Ok(eager)] = rules else { continue };
            prop_assert!(
                lazy.iter().eq(eager.iter()) && lazy.delay() == eager.delay(),
                "{}",
                engine
            );
            prop_assert_eq!(lazy.decide(&probe.url), eager.decide(&probe.url));
        }
        Ok(())
    });
}
