//! Many URLs at once, and the settings.

use std::sync::{Arc, Barrier};
use std::time::Duration;

use maycrawl::client::{Builder, Settings, block_on};
use maycrawl::{Checker, Engine, Source};

use crate::server::{Server, response};
use crate::{RULES, unfiltered_builder};

#[test]
fn order_is_kept_and_each_origin_is_fetched_once_even_past_the_budget() {
    let server = Server::serving(RULES);
    let mut urls: Vec<String> = (0..3000)
        .map(|n| {
            format!(
                "http://s{}.test:{}/{}",
                n % 150,
                server.port,
                if n % 7 == 0 { "no" } else { "a" }
            )
        })
        .collect();
    urls.extend([
        "/path".into(),
        server.url(&"/a".repeat(40_000)),
        format!("HTTP://S1.test:0{}/no", server.port),
    ]);
    let checker = unfiltered_builder().cache_bytes(20_000).build().unwrap();
    let sources: Vec<Source> =
        checker.decide_all_blocking(&urls).iter().map(|checked| checked.source()).collect();
    assert!(sources[..3000].iter().enumerate().all(|(n, &source)| source
        == if n % 7 == 0 { Source::RuleDisallow } else { Source::DefaultAllow }));
    assert_eq!(
        (&sources[3000..], server.hits()),
        (&[Source::InvalidUrl, Source::InvalidUrl, Source::RuleDisallow][..], 150)
    );
    assert!(
        checker.cache().stats().evictions > 100
            && checker.decide_all_blocking::<&str>(&[]).is_empty()
    );
}

#[test]
fn a_hanging_origin_is_asked_once_and_holds_no_other_up() {
    // The first origin answers only after all the others have been asked, one at a time.
    let gate = Arc::new(Barrier::new(2));
    let server = Server::new(move |request| {
        if ["s0.", "s20."].iter().any(|name| request.header("host").unwrap().starts_with(name)) {
            gate.wait();
        }
        response(200, &[], RULES)
    });
    let urls: Vec<String> = [0; 50]
        .into_iter()
        .chain(0..=20)
        .map(|n| format!("http://s{n}.test:{}/no", server.port))
        .collect();
    let answers = unfiltered_builder().concurrency(2).build().unwrap().decide_all_blocking(&urls);
    assert_eq!(
        (answers.iter().filter(|checked| checked.line() == Some(2)).count(), server.hits()),
        (71, 21)
    );
}

#[test]
fn an_answer_that_no_file_could_change_causes_no_request() {
    let server = Server::serving(RULES);
    for (builder, source) in [
        (unfiltered_builder().enabled(false), Source::ChecksDisabled),
        (unfiltered_builder().engine(Engine::Bing), Source::UnsupportedCrawler),
    ] {
        assert_eq!(builder.build().unwrap().decide_blocking(server.url("/no")).source(), source);
    }
    assert_eq!(server.hits(), 0);
    let checker = unfiltered_builder().build().unwrap();
    block_on(checker.prefetch(&[server.url("/")]));
    assert_eq!(
        (
            checker.decide_cached(server.url("/no")).unwrap().line(),
            block_on(checker.decide_path(server.url("/x"), "//no")).line()
        ),
        (Some(2), None)
    );
}

#[test]
fn bad_settings_fail_the_call_and_good_ones_survive_serde() {
    for (builder, cause) in [
        (Checker::builder("FooBot\r\nX: y"), "user_agent"),
        (Checker::builder("Mozilla/5.0 (X11)"), "which crawler"),
        (unfiltered_builder().size_limit(1000), "size_limit"),
        (unfiltered_builder().timeout(Duration::ZERO), "timeout"),
        (unfiltered_builder().allow_private_origin("staging"), "no scheme"),
    ] {
        assert!(builder.build().unwrap_err().to_string().contains(cause), "{cause}");
    }
    let settings: Settings = serde_json::from_str(
        r#"{"user_agent": "FooBot", "engine": "rfc9309", "redirect_limit": 2}"#,
    )
    .unwrap();
    let checker = Builder::from(settings.clone()).build().unwrap();
    assert_eq!(
        serde_json::from_value::<Settings>(
            serde_json::to_value(checker.fetcher().settings()).unwrap()
        )
        .unwrap(),
        settings
    );
}
