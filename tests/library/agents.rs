//! From what callers pass as an agent to the group that applies.

use maycrawl::report::{self, Coverage};
use maycrawl::{
    AI_TRAINING_TOKEN, AgentError, CRAWLERS, Crawler, DropIn, Engine, Robots, crawler_name,
};

#[test]
fn extracts_crawler_name_from_header() {
    let chrome = "Mozilla/5.0 (Linux; Android 10; CUBOT X30) \
                  AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36";
    for (header, name) in [
        (" FooBot ", Some("FooBot")),
        ("*", Some("*")),
        ("Scrapy/2.11 (+https://scrapy.org)", Some("Scrapy")),
        ("Screaming Frog SEO Spider/19.0", Some("Screaming Frog SEO Spider")),
        ("FooBot +https://example.com/bot", Some("FooBot")),
        ("TelegramBot (like TwitterBot)", Some("TelegramBot")),
        ("python-requests/2.31 FooBot/1.0", Some("FooBot")),
        (
            "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; \
             +https://openai.com/gptbot)",
            Some("GPTBot"),
        ),
        ("Mozilla/5.0 (compatible; MJ12bot/v1.4.8; http://mj12bot.com/)", Some("MJ12bot")),
        (
            &format!("{chrome} (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"),
            Some("Googlebot"),
        ),
        (&format!("{chrome} (Applebot/0.1; +http://www.apple.com/go/applebot)"), Some("Applebot")),
        ("Acme 1.0", Some("Acme")),
        ("Acme/1.0 (compatible; Googlebot/2.1)", Some("Acme")),
        ("Mozilla/5.0 (compatible; Googlebot/2.1) Acme/1.0", Some("Acme")),
        ("Mozilla/5.0 (like Googlebot)", None),
        (&format!("{chrome} Acme/1.0 (+https://acme.example)"), Some("Acme")),
        (chrome, None),
        ("Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1)", None),
        ("Mozilla/5.0 FooBot/1 BarBot/2", None),
        ("Googlebot,bingbot", None),
        ("User-agent: FooBot", None),
    ] {
        assert_eq!(crawler_name(header).ok(), name, "{header}");
    }
    assert_eq!(crawler_name("  "), Err(AgentError::Empty));
}

#[test]
fn first_present_name_in_chain_wins() {
    let names = ["*", "Googlebot", "Googlebot-News", "MJ12bot/1.4", "ltx712", "FooBot2"];
    let robots =
        Robots::parse(names.map(|name| format!("User-agent: {name}\nDisallow: /\n")).concat());
    for (chain, line) in [
        (&["Googlebot-Image"][..], Some(4)),
        (&["googlebot-news"], Some(6)),
        (&["AdsBot-Google"], None),
        (&["MJ12bot"], Some(8)),
        (&["ltx71"], Some(2)),
        (&["FooBot"], Some(12)),
        (&["Nobody/1", "Googlebot-News", "Googlebot"], Some(6)),
        (&["Nobody", "Else"], Some(2)),
    ] {
        assert_eq!(
            robots.rules_for_chain(chain, Engine::Google).unwrap().decide("/").line(),
            line,
            "{chain:?}"
        );
    }
    assert_eq!(
        robots.rules_for("Googlebot-Image", Engine::Rfc9309).unwrap().decide("/").line(),
        Some(2)
    );
}

/// Whether a group for `name` can disallow URLs for `header`, and whether it can allow them.
fn classify_group_effect(name: &str, header: &str) -> &'static str {
    let allows = |file: String| {
        let allowed = DropIn::new(&file).rules(header).allows("/a");
        for engine in [Engine::Google, Engine::Rfc9309] {
            let rules = Robots::parse(&file).rules_for(header, engine);
            assert!(
                rules.ok().is_none_or(|rules| rules.allows("/a") == allowed),
                "{engine} {header}"
            );
        }
        allowed
    };
    let is_banned = !allows(format!("User-agent: {name}\nDisallow: /"));
    let is_allowed = allows(format!("User-agent: {name}\nAllow: /\nUser-agent: *\nDisallow: /"));
    match (is_banned, is_allowed) {
        (true, true) => "binds",
        (true, false) => "restricts",
        (false, false) => "nothing",
        (false, true) => "only permits",
    }
}

#[test]
fn own_name_selects_groups_and_mentioned_names_only_restrict() {
    let browser = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Safari/5";
    for (name, header, expected) in [
        ("Zeta", "Zeta v2", "binds"),
        ("Zeta", "Zeta-1.0", "binds"),
        ("zeta", "Zeta Link Checker/1.0", "binds"),
        ("Zeta Link", "Zeta Link Checker/1.0", "binds"),
        ("Zeta", &format!("{browser} Zeta"), "binds"),
        ("Zeta", "Mozilla/5.0 (compatible; Zeta Archiver; +https://zeta.example)", "binds"),
        ("Checker", "Zeta Link Checker/1.0", "restricts"),
        ("Googlebot", "Zeta/1.0 (like Googlebot)", "restricts"),
        ("Googlebot", "Zeta/1.0 (Googlebot compatible)", "restricts"),
        ("Googlebot", "Zeta/1.0 Googlebot/2.1", "restricts"),
        ("Googlebot", "Googlebot Helper/1.0", "restricts"),
        ("EtaBot", "Zeta/1.0 (based on EtaBot/2)", "restricts"),
        ("Nutch", "Zeta/Nutch-1.19", "restricts"),
        ("Eta", "Mozilla/5.0 ZetaBot/1 Eta/2 ThetaBot/3", "restricts"),
        ("Zeta", "Mozilla/5.0 (X11; Zeta; Linux)", "restricts"),
        ("Zeta", "ZetaBot/1.0", "nothing"),
        ("Zeta", "Zeta-News/1.0", "nothing"),
        ("Zeta image bot", "Zeta news bot/1.0", "nothing"),
        (
            "eta",
            "Zeta/1.0 (+https://zeta.example/a+eta; eta@zeta.example; zeta.example/eta)",
            "nothing",
        ),
        ("Mozilla", &format!("{browser} Zeta/1"), "nothing"),
        ("Linux", &format!("{browser} Zeta/1"), "nothing"),
    ] {
        assert_eq!(classify_group_effect(name, header), expected, "{name} in {header}");
    }
}

#[test]
fn group_of_returns_the_deciding_group() {
    let robots = Robots::parse(
        "User-agent: Zeta\nDisallow: /a\nCrawl-delay: 1\nUser-agent: Eta\nDisallow: /b\nCrawl-delay: 9",
    );
    let rules = robots.rules("Zeta Crawler/1.0 (like Eta)").unwrap();
    let groups = ["/a", "/b", "/c"].map(|path| rules.group_of(&rules.decide(path)));
    assert_eq!(groups, [Some("Zeta"), Some("Eta"), Some("Zeta")]);
    assert_eq!(rules.delay().map(|delay| delay.as_secs()), Some(9));
}

#[test]
fn global_group_never_applies_to_training_token() {
    for (file, allowed, coverage) in [
        ("User-agent: *\nDisallow: /", true, Coverage::NotStated),
        ("User-agent: __usage_ai-training\nDisallow: /", false, Coverage::None),
        ("User-agent: __usage_ai-training\nAllow: /", true, Coverage::All),
    ] {
        let robots = Robots::parse(file);
        for &engine in Engine::ALL {
            assert_eq!(robots.rules_for(AI_TRAINING_TOKEN, engine).unwrap().allows("/a"), allowed);
            let rows = report::agents::<&str>(&robots, engine, &[]);
            let row = rows.iter().find(|row| row.agent == AI_TRAINING_TOKEN).unwrap();
            assert_eq!(row.coverage, coverage, "{engine} {file}");
        }
    }
}

#[test]
fn every_known_crawler_resolves_to_its_group() {
    for crawler in CRAWLERS {
        let token = crawler.token;
        assert_eq!(Crawler::find(&token.to_uppercase()), Some(crawler));
        assert_eq!(crawler_name(token), Ok(token));
        assert!(crawler.replaced_by.is_none_or(|name| Crawler::find(name).is_some()));
        let robots = Robots::parse(format!("User-agent: {token}\nDisallow: /"));
        assert!(!robots.rules(token).unwrap().allows("/"), "{token}");
    }
}
