//! Files of expectations.

use std::time::SystemTime;

use maycrawl::expectations::{Expectations, Status};
use maycrawl::policy::{Evidence, Ruleset, Site};
use maycrawl::{Query, Robots};

use crate::global;

fn expect(table: &str) -> Expectations {
    format!("[[expect]]\n{}", table.replace('|', "\n")).parse().unwrap()
}

#[test]
fn wildcard_shapes_cover_all_matching_urls() {
    for (rules, list, expected) in [
        ("Disallow: /p/x", "allowed = '/p/'", "met"),
        ("Disallow: /p/x", "allowed = '/p/*'", "unmet /p/x 2"),
        ("Disallow: /*?sort=|Allow: /p/*?sort=", "allowed = '/p/*'", "met"),
        ("Disallow: /cart$", "disallowed = '/cart'", "met"),
        ("Disallow: /cart$", "allowed = '/cart$'", "unmet /cart 2"),
        ("Disallow: /cart$", "disallowed = '/cart*'", "unmet /cartx 0"),
        ("Disallow: /*.pdf$", "disallowed = ['/*.pdf']", "met"),
        ("Disallow: /*.pdf$", "disallowed = ['*.pdf$']", "met"),
        ("Disallow: /admin/|Allow: /*/login", "disallowed = '/admin/*'", "unmet /admin/x/login 3"),
        ("Disallow: /caf%c3%a9/", "disallowed = 'https://example.com/café/*'", "met"),
        ("Disallow: /", "disallowed = '/*'|engine = 'RFC9309'", "met"),
        ("Disallow: /", "disallowed = '/robots.txt'|engine = 'polite'", "unmet /robots.txt 0"),
        ("Disallow: /my files/", "disallowed = '/my files/*'", "unmet /my%20files/ 0"),
        ("Disallow: /my files/", "disallowed = '/my files/*'|engine = 'polite'", "met"),
        ("Disallow: /", "disallowed = '/*'|engine = 'bing'", "undecided / 0"),
    ] {
        let [outcome] = &expect(&format!("agents = 'FooBot'|{list}")).test(&global(rules))[..]
        else {
            panic!("{list}");
        };
        let shown = outcome.url.as_ref().map(|url| format!(" {url} {}", outcome.line.unwrap_or(0)));
        assert_eq!(format!("{}{}", outcome.status, shown.unwrap_or_default()), expected, "{list}");
    }
}

#[test]
fn purpose_expands_to_its_crawlers() {
    let block_all = expect("purpose = 'AI training'|disallowed = ['/*']");
    assert!(
        block_all.test(&global("Disallow: /")).iter().all(|outcome| outcome.status == Status::Met)
    );
    let mut outcomes = block_all.test(&global("Disallow: /|User-agent: CCBot|Disallow: /a"));
    assert!(outcomes.len() > 20);
    outcomes.retain(|outcome| outcome.status != Status::Met);
    assert_eq!(
        outcomes.iter().map(|outcome| outcome.agent.as_str()).collect::<Vec<_>>(),
        ["CCBot"]
    );
}

#[test]
fn expectations_are_undecided_during_outage() {
    let status = |code, list: &str| {
        let site = Site::new(Evidence::response(code, [("", "")], "", SystemTime::now()));
        let robots: Robots =
            Query::new("*").with_policy(Ruleset::Google).read_site(&site, SystemTime::now());
        expect(&format!("agents = 'a'|{list} = '/*'")).test(&robots)[0].status
    };
    assert_eq!(status(503, "disallowed"), Status::Undecided);
    assert_eq!((status(404, "allowed"), status(404, "disallowed")), (Status::Met, Status::Unmet));
}

#[test]
fn invalid_or_empty_expectations_are_rejected() {
    for (text, message) in [
        ("", "expects nothing"),
        ("[[expect]]|agents = ['a']", "line 1: it expects nothing"),
        ("[[expect]]|agents = ['a']|allowed = []", "expects nothing"),
        ("#|[[expect]]|agents = []|allowed = ['/']", "line 2: it names no crawler"),
        ("[[expect]]|agents = ['a']|allow = ['/']", "line 3: unknown field `allow`"),
        ("[[expects]]|agents = ['a']", "unknown field `expects`"),
        ("[[expect]]|purpose = 'ai'|allowed = ['/']", "ai-training"),
        ("[[expect]]|agents = ['a']|allowed = ['/']|engine = 'x'", "unknown engine"),
        ("[[expect]]|agents = ['a']|allowed = ['products/*']", "\"products/*\""),
        ("[[expect]]|agents = ['']|allowed = ['/']", "line 1: \"\""),
        ("[[expect]]|agents = ['a']|allowed = ['https://example.com*']", "write a path"),
        ("[[expect]]|agents = 1", "a list of strings"),
    ] {
        let error = text.replace('|', "\n").parse::<Expectations>().unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}
