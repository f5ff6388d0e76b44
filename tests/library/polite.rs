//! The `polite` engine, and the escapes in queries that it shares with `rfc9309`.

use maycrawl::conform::Generator;
use maycrawl::{DropIn, Engine, Robots, Source};

use crate::global;

#[test]
fn disallows_if_either_dialect_does_and_reports_its_line() {
    for (rules, path, line) in [
        ("Disallow: /my files/", "/my%20files/a", Some(2)),
        ("Disallow: /%7ejoe", "/~joe", Some(2)),
        ("Disallow: /~joe", "/%7Ejoe", Some(2)),
        ("Disallow: /a%7Cb", "/a|b", Some(2)),
        ("Disalow: /a", "/a", Some(2)),
        ("Allow: /d/index.html|Disallow: /d", "/d/", Some(3)),
        ("Disallow: /|Allowed: /a", "/a", Some(2)),
        ("Disallow: /|User-agent: FooBot/1|Allow: /", "/a", Some(2)),
        ("Disallow: /*q=%27", "/?q='", Some(2)),
        ("Disallow: /", "/robots.txt", None),
        ("Disallow: /b", "/a", None),
    ] {
        let rules = global(rules).rules_for("FooBot", Engine::Polite).unwrap();
        let decision = rules.decide(path);
        assert_eq!((decision.is_allowed(), decision.line()), (line.is_none(), line), "{rules:?}");
    }
}

#[test]
fn equals_the_stricter_engine_on_generated_cases() {
    let mut differences = 0;
    for case in Generator::unruly(12).take(20_000) {
        let robots = Robots::parse(&case.robots);
        let Ok([google, rfc, polite]) = [Engine::Google, Engine::Rfc9309, Engine::Polite]
            .map(|engine| robots.rules_for(&case.agents[0], engine))
            .into_iter()
            .collect::<Result<Vec<_>, _>>()
            .map(|all| <[_; 3]>::try_from(all).unwrap())
        else {
            continue;
        };
        let [google, rfc, polite] = [&google, &rfc, &polite].map(|rules| rules.decide(&case.url));
        let expected = match (google.source(), rfc.source()) {
            (_, Source::RobotsTxtItself) => rfc,
            (Source::RuleAllow | Source::DefaultAllow, Source::RuleDisallow) => rfc,
            _ => google,
        };
        assert_eq!(
            (polite.source(), polite.line()),
            (expected.source(), expected.line()),
            "{case:?}"
        );
        differences += usize::from(google.verdict() != rfc.verdict());
    }
    assert!(differences > 500, "{differences}");
}

#[test]
fn decodes_utf16_with_a_byte_order_mark() {
    let text = "\u{feff}User-agent: *\r\nDisallow: /é\r\nSitemap: https://example.com/s\r\n";
    for encode in [u16::to_le_bytes, u16::to_be_bytes] {
        let body: Vec<u8> = text.encode_utf16().flat_map(encode).collect();
        let robots = Robots::parse(&body);
        assert_eq!(robots.rules_for("a", Engine::Polite).unwrap().decide("/é").line(), Some(2));
        assert!(robots.rules("a").unwrap().allows("/é"));
        assert_eq!(DropIn::new(&body).robots().sitemaps().count(), 1);
    }
    let marked_by_mistake = Robots::parse(b"\xFF\xFE\nUser-agent: *\nDisallow: /");
    assert!(!marked_by_mistake.rules_for("a", Engine::Polite).unwrap().allows("/a"));
}

#[test]
fn in_a_query_a_colon_a_slash_and_an_apostrophe_equal_their_escapes() {
    for (rules, path, allowed) in [
        ("Disallow: /a?u=https://b", "/a?u=https%3A%2F%2Fb", false),
        ("Disallow: /a?u=https%3a%2f%2fb", "/a?u=https://b", false),
        ("Disallow: /*u=https:%2F%2Fb$", "/a?u=https%3A//b", false),
        ("Disallow: /*%2Fb", "/a?u=%2Fb", false),
        ("Disallow: /*%2Fb", "/a%2Fb", false),
        ("Disallow: /*%2Fb", "/a/b", true),
        ("Disallow: /*%2Fa*%2Fb", "/x%2Fa?y=/b", false),
        ("Disallow: /a/b", "/a%2Fb", true),
        ("Disallow: /a?b=c", "/a?b%3Dc", true),
        ("Disallow: /*%2Fb|Allow: /*u=/b", "/a?u=/b", true),
        ("Disallow: /*%2Fb|Allow: /*=/b", "/a?u=/b", false),
    ] {
        let rfc = global(rules).rules_for("a", Engine::Rfc9309).unwrap();
        assert_eq!(rfc.allows(path), allowed, "{rules} {path}");
    }
}
