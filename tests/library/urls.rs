//! How the default API prepares URLs and bodies.

use maycrawl::{Engine, Robots, Rules, Source};

use crate::global;

#[test]
fn urls_are_normalized_as_a_client_sends_them() {
    let rules =
        global("Disallow: /staff/|Disallow: /café|Disallow: /a%20b|Disallow: /?q|Disallow: //x|Disallow: /*q='")
            .rules("FooBot")
            .unwrap();
    for (url, line) in [
        ("https://example.com/pub/../staff/a", Some(2)),
        ("https://example.com/pub/%2e%2E/staff/a", Some(2)),
        (" HTTPS://Example.com:443\\staff\\a\n", Some(2)),
        ("/café", Some(3)),
        ("/caf%c3%a9", Some(3)),
        ("/a b", Some(4)),
        ("/x?q='a'", Some(7)),
        ("https://example.com/é/../x?q='a' b#c", Some(7)),
        ("https://example.com?q", Some(5)),
        ("https://example.com#/staff/", None),
        ("https://example.com//x", Some(6)),
    ] {
        assert_eq!(rules.decide(url).line(), line, "{url:?}");
    }
    assert_eq!(
        [rules.decide_path("//x").line(), rules.decide_path("staff/").line()],
        [Some(6), Some(2)]
    );
}

#[test]
fn a_bad_url_is_undecided_with_its_cause() {
    let (rules, long) = (
        global("").rules("FooBot").unwrap(),
        format!("https://example.com/{}", "a".repeat(65_536)),
    );
    for (url, cause) in [
        (b"//x".as_slice(), "could start a host"),
        (b"page", "no scheme"),
        (b"", "no scheme"),
        (b"ftp://example.com/", "only `http://`"),
        (b"https://example.com:99999/", "port"),
        (b"https://example.com/\xff", "UTF-8"),
        (long.as_bytes(), "64 KiB"),
    ] {
        let decision = rules.decide(url);
        assert!(
            decision.source() == Source::InvalidUrl
                && decision.detail().unwrap().contains(cause)
                && !rules.allows(url),
            "{decision}"
        );
    }
}

#[test]
fn partial_line_of_oversized_body_is_dropped() {
    let start = "User-agent: *\nDisallow: /a\n";
    let body = format!(
        "{start}{}Disallow: /tmp\n",
        "\n".repeat(512_000 - start.len() - "Disallow: /".len())
    );
    let robots = Robots::parse(&body);
    assert_eq!((robots.is_truncated(), robots.full_length()), (true, 512_004));
    for (engine, source) in [
        (Engine::Google, Source::DefaultAllow),
        (Engine::Rfc9309, Source::DefaultAllow),
        (Engine::Yandex, Source::OversizeAllow),
        (Engine::Bing, Source::PolicyUndocumented),
    ] {
        assert_eq!(
            robots.rules_for(engine.main_crawler(), engine).unwrap().decide("/tmp").source(),
            source,
            "{engine}"
        );
    }
    assert!(!Robots::parse_with_limit(&body, 600_000).rules("*").unwrap().allows("/tmp"));
    assert!(!maycrawl::google::rules(&body, &["a"]).allows("/tmp"));
}

#[test]
fn large_batch_preserves_order_and_rules_are_send() {
    let rules: Rules = global("Disallow: /*7$").rules("FooBot").unwrap();
    let urls: Vec<String> = (0..40_000).map(|n| format!("/{n}")).collect();
    let blocked = std::thread::spawn(move || {
        rules.decide_all(&urls).iter().map(|decision| !decision.is_allowed()).collect::<Vec<_>>()
    });
    assert!(
        blocked
            .join()
            .unwrap()
            .into_iter()
            .enumerate()
            .all(|(n, blocked)| blocked == (n % 10 == 7))
    );
}
