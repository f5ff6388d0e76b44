//! The linter's suggestions, and that they are safe to follow.

use std::cell::Cell;

use maycrawl::lint::{Code, Fix, Report, Severity};
use maycrawl::report::agents;
use maycrawl::{AI_TRAINING_TOKEN, Engine, Obedience, Robots};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::data;
use crate::lint::expand;
use crate::properties::strategies::check;

fn apply_edit(body: &[u8], edit: &Fix) -> Vec<u8> {
    [&body[..edit.span.start], edit.replacement.as_bytes(), &body[edit.span.end..]].concat()
}

#[test]
fn applying_a_suggestion_resolves_its_finding() {
    use Code::*;
    let long = "a".repeat(500);
    #[rustfmt::skip]
    let table = [
        (PatternNoSlash, &*format!("@*|Disallow: {long}"), &*format!("@*|Disallow: /{long}")),
        (PatternIsUrl, "@*|Disallow: https://example.com/a", "@*|Disallow: /a"),
        (PatternIsUrl, "@*|Disallow: http://staging.example.com/|Allow: /a", "@*|Allow: /a"),
        (PatternSpace, "@*\r|Disallow: /a /b\r|", "@*\r|Disallow: /a\r|Disallow: /b\r|"),
        (PatternSpace, "@*|Disallow: /a b", "@*|Disallow: /a%20b"),
        (PatternSpace, "@*|Disallow: /a, /b", "@*|Disallow: /a|Disallow: /b"),
        (PatternNoSlash, "@*|Disallow: \"/a\"", "@*|Disallow: /a"),
        (PatternNoSlash, "@*|Disallow: ./a", "@*|Disallow: /a"),
        (PatternNoSlash, r"@*|Disallow: \a\", "@*|Disallow: /a/"),
        (PatternNoSlash, "@*|Disallow: www.example.org/a", "@*|Disallow: /a"),
        (MissingColon, "@*|Disallow /Special:Search", "@*|Disallow: /Special:Search"),
        (UnknownDirective, "https://a.example/s.xml", "Sitemap: https://a.example/s.xml"),
        (AssetsBlocked, "@*|Disallow: /*.js|@b|Disallow: /a", "@*|Disallow:|@b|Disallow: /a"),
        (JoinedGroups, "@*||@b|Disallow: /", "@*||Disallow:|@b|Disallow: /"),
        (PatternEntity, "@*|Disallow: /?a&amp;b", "@*|Disallow: /?a&b"),
        (PatternUnescaped, "@*|Disallow: /*{", "@*|Disallow: /*{|Disallow: /*%7B"),
        (PatternFragment, "@*|Disallow: /a#b|", "@*|#b|"),
        (MissingLineBreak, "@* Disallow: /a", "@*|Disallow: /a"),
        (RuleOutsideGroup, "Disallow: /a", "@*|Disallow: /a"),
        (UnknownDirective, "User-agnet: *|Disallow: /a", "@*|Disallow: /a"),
        (MisspeltCrawler, "@__usage_ai_training|Disallow: /", "@__usage_ai-training|Disallow: /"),
        (RetiredCrawler, "@Claude-Web|Disallow: /a", "@Claude-Web|@Claude-User|Disallow: /a"),
        (TokenCut, "@GPTBot, CCBot|Disallow: /a", "@GPTBot|@CCBot|Disallow: /a"),
        (JoinedGroups, "@a|Host: a|@b|Disallow: /", "@a|Host: a|Disallow:|@b|Disallow: /"),
        (StarRulesHidden, "@*|Disallow: /a|@b|Allow: /b", "@*|Disallow: /a|@b|Disallow: /a|Allow: /b"),
        (SiteBlocked, "@*|Disallow: /", "@*|Disallow: "),
        (AssetsBlocked, "@*|Disallow: /js/", "@*|Disallow: /js/|Allow: /js/*.css|Allow: /js/*.js"),
        (SitemapBlocked, "Sitemap: http://a/s|@*|Disallow: /s", "Sitemap: http://a/s|@*|Disallow: /s|Allow: /s$"),
    ];
    for (code, before, after) in table {
        let finding = |body: &[u8]| {
            Report::new(&Robots::parse(body))
                .diagnostics
                .into_iter()
                .find(|found| found.code == code)
        };
        let body = expand(before.as_bytes());
        let edited = apply_edit(&body, &finding(&body).unwrap().suggestion.expect(before));
        assert_eq!(str::from_utf8(&edited), str::from_utf8(&expand(after.as_bytes())));
        assert_eq!(finding(&edited), None);
    }
}

#[test]
fn suggestion_that_blocks_home_page_is_withheld() {
    for file in [
        "@* Disallow: /",
        "@*|Disallow: /Sitemap: https://example.com/s.xml",
        "@*|Disallow: /\u{202c}",
        "@*|Disallow: / /a",
        "@*|Disallow: $",
        "Disallow: /",
        "User-agnet: *|Disallow: /",
        "@Goglebot|Disallow: /",
        "@*|Disallow: \"/\"",
    ] {
        let report = Report::new(&Robots::parse(expand(file.as_bytes())));
        assert!(report.diagnostics.iter().all(|found| found.edit().is_none()), "{report:?}");
        assert!(
            report.diagnostics.iter().any(|found| found.help.starts_with("take care")),
            "{file}"
        );
    }
}

#[test]
fn no_edit_removes_an_intended_restriction() {
    for (code, file) in [
        (Code::RetiredCrawler, "@*|Disallow: /admin|@Googlebot-Mobile|Allow: /"),
        (Code::SiteBlocked, "@*||@GPTBot|Disallow: /"),
    ] {
        let report = Report::new(&Robots::parse(expand(file.as_bytes())));
        assert_eq!(
            report.diagnostics.iter().find(|found| found.code == code).unwrap().edit(),
            None
        );
    }
    let persian = Robots::parse("User-agent: *\nDisallow: /می\u{200c}خواهم");
    assert_eq!(Report::new(&persian).diagnostics, []);
}

/// The crawlers that may fetch the home page of `before`, and not that of `after`.
fn find_newly_blocked(before: &Robots, after: &Robots) -> Vec<String> {
    let mut blocked = Vec::new();
    for engine in [Engine::Google, Engine::Polite] {
        for row in agents(after, engine, &["/"]) {
            let fetches =
                row.crawler.is_none_or(|crawler| crawler.obedience != Obedience::GovernsUse);
            let allows = |file: &Robots| file.rules_for(&row.agent, engine).unwrap().allows("/");
            if fetches && row.coverage == maycrawl::report::Coverage::None && allows(before) {
                blocked.push(row.agent);
            }
        }
    }
    blocked
}

#[test]
fn no_suggestion_disallows_the_home_page() {
    let token = format!("@{AI_TRAINING_TOKEN}");
    #[rustfmt::skip]
    let lines = vec![
        "@*", "@*", "@a", "@Googlebot", "@Goglebot", "@GPTBot CCBot", "@msnbot", "@", &token,
        "User-agnet: b", "Disallow: /", "Disallow: /", "Disalow: /", "Disallw: /", "Allow: /",
        "Allow: /$", "Allow: /*", "Disallow:", "Disallow: /a", "Allow: /a", "Disallow: /$*",
        "Disallow: http://a/", "Disallow: / /", "Allow: /#a", "Allow: /index.html", "Host: a",
        "Disallow: /js/", "Disallow: /*.js", "Foo: /", "Disallow: /\0a", "@a Disallow: /",
    ];
    let lines: Vec<String> = lines.into_iter().map(String::from).collect();
    let followed = Cell::new(0);
    check(1200, vec(select(lines), 2..8), |lines| {
        let body = expand(lines.join("|").as_bytes());
        let before = Robots::parse(&body);
        for found in Report::new(&before).diagnostics {
            if let Some(edit) = &found.suggestion {
                followed.set(followed.get() + 1);
                let after = Robots::parse(apply_edit(&body, edit));
                prop_assert_eq!(find_newly_blocked(&before, &after), [""; 0], "{:?}", found);
            }
        }
        Ok(())
    });
    assert!(followed.get() > 1000, "{followed:?}");
}

#[test]
#[ignore = "needs MAYCRAWL_DATA"]
fn known_lint_cases_get_expected_severity() {
    for case in data::rows("cases/lint.jsonl") {
        let report = Report::new(&Robots::parse(data::body(&case)));
        let worst = report.diagnostics.iter().map(|found| found.severity).max();
        let is_right = match case["severity"].as_str().unwrap() {
            "quiet" => worst <= Some(Severity::Info),
            least => worst >= least.parse().ok(),
        };
        assert!(is_right, "{}: {report:?}", case["id"]);
    }
}
