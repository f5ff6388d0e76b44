//! The URL fast path against the `url` crate.
#![no_main]

use maycrawl::{Engine, Robots, Source};
use url::{Position, Url};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(url) = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    else {
        let is_path = text.trim_matches(|c| c <= ' ').starts_with('/');
        assert!(
            is_path
                || Robots::parse("").rules("*").unwrap().decide(text).source()
                    == Source::InvalidUrl
        );
        assert!(maycrawl::origin(text).is_err());
        return;
    };
    assert_eq!(maycrawl::origin(text).unwrap(), url.origin().ascii_serialization());
    // This rule matches the crate's path and no other.
    let path = &url[Position::BeforePath..Position::AfterQuery];
    let robots = Robots::parse(format!("user-agent: *\ndisallow: {}$", path.replace('*', "%2A")));
    for engine in
        [Engine::Rfc9309, Engine::Google].into_iter().take(if path.contains('*') { 1 } else { 2 })
    {
        let rules = robots.rules_for("*", engine).unwrap();
        assert_ne!(rules.decide(&url).source(), Source::DefaultAllow);
        // In text, a query keeps the `'` that the crate escapes.
        if engine == Engine::Rfc9309 || !text.contains('\'') {
            assert_eq!(rules.decide(text), rules.decide(&url));
        }
    }
});
