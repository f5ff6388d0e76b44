//! The drop-in, quirk by quirk.

use maycrawl::google::{
    DefaultMatcher, LineMetadata, Matcher, RobotsParseHandler, get_path_params_query,
    parse_robotstxt,
};

#[test]
fn returns_expected_verdicts_and_lines() {
    let long = format!("user-agent: *\ndisallow: /{}b", "a".repeat(16_652));
    let cases: &[(&[u8], &str, bool, u32)] = &[
        (b"", "/a", true, 0),
        (b"disallow: /\nuser-agent: *", "/a", true, 0),
        (b"\xEF\xBBuser-agent: *\rdisallow: /a\r\n", "/a", false, 2),
        (b"user agent: foobot/2\ndissalow /a", "/a", false, 2),
        (b"user-agent: *\ndisallow /a /b", "/a", true, 0),
        (b"user-agent: *\ndisallow: /a\0b", "/ax", false, 2),
        (b"user-agent: * x\ndisallow:", "/a", true, 2),
        (b"user-agent: *\ndisallow: /a\nallow: /a\nallow: /*", "/a", true, 3),
        (b"user-agent: *\ndisallow: /\nallow: /d/index.html", "/d/", true, 3),
        (b"user-agent: *\ndisallow: /\xC3\xA9%2f", "/%C3%A9%2F", false, 2),
        (b"user-agent: *\ndisallow: /\xC3\xA9", "/é", true, 0),
        (b"user-agent: *\ndisallow: /*.a$", "/b.a.a", false, 2),
        (b"user-agent: *\ndisallow: /a$b", "/a$b", false, 2),
        (b"user-agent: *\ndisallow: /\nuser-agent: FooBot", "/a", true, 0),
        (b"user-agent: FooBot\ncrawl-delay: 1\nuser-agent: x\ndisallow: /", "/a", false, 4),
        (long.as_bytes(), &format!("/{}", "a".repeat(16_652)), false, 2),
    ];
    for &(body, path, allowed, line) in cases {
        for mut matcher in [Matcher::default(), Matcher::reference()] {
            let verdict = matcher.one_agent_allowed_by_robots(
                body,
                "FooBot",
                format!("https://example.com{path}"),
            );
            assert_eq!(
                (verdict, matcher.matching_line()),
                (allowed, line),
                "{}",
                body.escape_ascii()
            );
        }
    }
}

#[test]
fn matches_long_wildcard_runs_and_near_misses() {
    for (pattern, path, allowed) in [
        (format!("/a{}", "*".repeat(300)), "/ab".to_owned(), false),
        (format!("/a{}$", "*".repeat(300)), "/ab".to_owned(), false),
        (format!("/*{}b", "a".repeat(8000)), format!("/{}b", "a".repeat(60_000)), false),
        (format!("/{}*b", "*a".repeat(8000)), format!("/ab{}", "a".repeat(60_000)), true),
    ] {
        for mut matcher in [Matcher::default(), Matcher::reference()] {
            assert_eq!(
                matcher.one_agent_allowed_by_robots(
                    format!("user-agent: *\ndisallow: {pattern}"),
                    "a",
                    &path
                ),
                allowed,
                "{}",
                &pattern[..9]
            );
        }
    }
}

#[test]
fn several_agents_are_merged() {
    let body =
        "user-agent: a\ndisallow: /a\nuser-agent: b\ndisallow: /b\nuser-agent: *\ndisallow: /";
    let mut matcher = DefaultMatcher::default();
    for (agents, url, expected) in [
        (vec!["a", "b"], "/b", (false, true, true)),
        (vec!["a"], "/b", (true, true, false)),
        (vec!["c"], "/b", (false, false, false)),
    ] {
        let allowed = matcher.allowed_by_robots(body, agents.clone(), url);
        assert_eq!(
            (allowed, matcher.ever_seen_specific_agent(), matcher.disallow_ignore_global()),
            expected,
            "{agents:?}"
        );
    }
}

#[test]
fn extracts_paths_and_validates_names() {
    for (url, path) in [
        ("", "/"),
        ("//h/a#b", "/a"),
        ("h?q", "/?q"),
        ("http://h;p", "/;p"),
        ("h#/a", "/"),
        ("a/b://c", "/b://c"),
        ("/a\0b", "/a"),
    ] {
        assert_eq!(get_path_params_query(url), path, "{url:?}");
    }
    for (name, valid) in
        [("Foo_Bot-x", true), ("", false), ("Foo/1", false), ("*", false), ("MJ12bot", false)]
    {
        assert_eq!(Matcher::is_valid_user_agent_to_obey(name), valid, "{name:?}");
    }
}

#[test]
fn callbacks_come_in_order_and_may_panic() {
    struct Log(Vec<String>);
    impl RobotsParseHandler for Log {
        fn handle_robots_start(&mut self) {
            self.0.push("start".into());
        }
        fn handle_disallow(&mut self, line: u32, value: &str) {
            self.0.push(format!("{line} {value}"));
        }
        fn handle_allow(&mut self, _: u32, _: &str) {
            panic!("from a callback");
        }
        fn report_line_metadata(&mut self, line: u32, metadata: LineMetadata) {
            self.0.push(format!(
                "{line} typo={} empty={}",
                metadata.is_acceptable_typo, metadata.is_empty
            ));
        }
    }
    let mut log = Log(Vec::new());
    parse_robotstxt("disalow: /é\n", &mut log);
    assert_eq!(log.0, ["start", "1 /%C3%A9", "1 typo=true empty=false", "2 typo=false empty=true"]);
    assert!(
        std::panic::catch_unwind(|| parse_robotstxt("allow: /", &mut Log(Vec::new()))).is_err()
    );
}

/// Each of these compiles with the `robotstxt` crate, by coercion or by inference.
#[test]
fn programs_for_the_robotstxt_crate_change_only_their_imports() {
    struct Crawler<'a> {
        matcher: DefaultMatcher<'a>,
    }
    struct Count(u32);
    impl RobotsParseHandler for Count {
        fn handle_disallow(&mut self, _: u32, _: &str) {
            self.0 += 1;
        }
    }

    let bytes = b"user-agent: FooBot\ndisallow: /a";
    let lossy = String::from_utf8_lossy(bytes);
    let shared: std::sync::Arc<str> = lossy.as_ref().into();
    let (agents, url) = ([String::from("FooBot")], String::from("https://example.com/a"));
    let Crawler { mut matcher } = Crawler { matcher: DefaultMatcher::default() };
    assert!(!matcher.allowed_by_robots(
        &lossy,
        agents.iter().map(|agent| &**agent).collect(),
        &url
    ));
    assert!(matcher.allowed_by_robots(&shared, Vec::new(), url.as_ref()));
    assert!(!matcher.one_agent_allowed_by_robots(&lossy, &agents[0], &get_path_params_query(&url)));
    assert!(!DefaultMatcher::is_valid_user_agent_to_obey(&lossy));

    let mut count = Count(0);
    parse_robotstxt(&lossy, &mut count);
    parse_robotstxt(&shared, &mut count);
    parse_robotstxt(bytes, &mut count);
    assert_eq!(count.0, 3);
}
