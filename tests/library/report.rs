//! Coverage, the report of agents, diff and explain.

use std::cell::RefCell;
use std::collections::BTreeSet;

use maycrawl::report::{Coverage, Diff, agents, explain_lines, explain_url};
use maycrawl::{AI_TRAINING_TOKEN, Engine, Robots};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::global;
use crate::properties::strategies::{Body, check, unruly_files};

#[test]
fn coverage_is_all_part_or_none() {
    use Coverage::{All, None, Part};
    for (rules, expected) in [
        ("Disallow:", All),
        ("Disallow: /", None),
        ("Disallow: /*", None),
        ("Disallow: *", None),
        ("Disallow: /*$", None),
        ("Disallow: /$", Part),
        ("Disallow: /|Allow: /", All),
        ("Disallow: /*|Allow: /", None),
        ("Disallow: /|Allow: /$", Part),
        ("Disallow: /a|Allow: /a", All),
        ("Disallow: /a|Allow: /a$|Allow: /ax", Part),
        ("Disallow: /|Allow: /a|Disallow: /a*", None),
        ("Disallow: */a|Allow: /*/a", Part),
        ("Disallow: tmp|Disallow: /a b", All),
        ("Disallow: /*{", Part),
    ] {
        assert_eq!(Coverage::of_site(&global(rules).rules("FooBot").unwrap()), expected, "{rules}");
    }
    assert_eq!(
        Coverage::of_site(&global("Disallow: /").rules_for("*", Engine::Rfc9309).unwrap()),
        None
    );
}

/// Every path of up to six bytes from `a`, `b`, `c` and `/`.
fn short_paths() -> Vec<String> {
    let mut all = vec!["/".to_owned()];
    let mut longest = all.clone();
    for _length in 2..=6 {
        longest = longest
            .iter()
            .flat_map(|path| ["a", "b", "/", "c"].map(|next| format!("{path}{next}")))
            .collect();
        all.extend_from_slice(&longest);
    }
    all
}

/// Rules so short that the short paths show all that they can do.
fn short_rules() -> impl Strategy<Value = String> {
    let pieces = [
        select(&["Allow: ", "Disallow: "]),
        select(&["/", "/", "*"]),
        select(&["", "", "a", "b", "*", "/"]),
        select(&["", "", "a", "*"]),
        select(&["", "", "$"]),
    ];
    pieces.prop_map(|pieces| pieces.concat())
}

#[test]
fn coverage_equals_that_of_every_short_path() {
    let paths = short_paths();
    let seen = RefCell::new(BTreeSet::new());
    check(1500, vec(short_rules(), 3), |lines| {
        let robots = global(&lines.join("|"));
        for &engine in Engine::ALL {
            let rules = robots.rules_for(engine.main_crawler(), engine).unwrap();
            let sampled: Coverage =
                paths.iter().map(|path| rules.decide_path(path).verdict()).collect();
            let coverage = Coverage::of_site(&rules);
            prop_assert_eq!(coverage, sampled, "{}", engine);
            seen.borrow_mut().insert(sampled);
        }
        Ok(())
    });
    assert_eq!(seen.borrow().len(), 4);
}

#[test]
fn coverage_finds_a_verdict_that_takes_two_rules() {
    let robots = global("Allow: /*|Disallow: *a$|Disallow: /a");
    let rules = robots.rules_for("bingbot", Engine::Bing).unwrap();
    let sampled: Coverage =
        ["/", "/a"].iter().map(|path| rules.decide_path(path).verdict()).collect();
    assert_eq!(sampled, Coverage::Part);
    assert_eq!(Coverage::of_site(&rules), Coverage::Part);
}

#[test]
fn each_row_of_the_report_agrees_with_the_crawlers_own_rules() {
    check(300, unruly_files(4), |Body(body)| {
        let robots = Robots::parse(body);
        for &engine in Engine::ALL {
            for row in agents::<&str>(&robots, engine, &[]) {
                if row.coverage == Coverage::NotStated {
                    prop_assert_eq!((row.agent.as_str(), row.group), (AI_TRAINING_TOKEN, None));
                    continue;
                }
                let rules = robots.rules_for(&row.agent, engine).unwrap();
                prop_assert_eq!(
                    row.coverage,
                    Coverage::of_site(&rules),
                    "{} {}",
                    engine,
                    row.agent
                );
                if row.coverage != Coverage::Undecided {
                    prop_assert_eq!(row.delay, rules.delay(), "{} {}", engine, row.agent);
                }
            }
        }
        Ok(())
    });
}

#[test]
fn the_report_names_groups_delays_and_preferences() {
    let robots = global(
        "Content-Signal: ai-train=no|Disallow: /a|User-agent: Googlebot|Crawl-delay: 2|\
         User-agent: NewBot/1|Disallow: /",
    );
    let rows = agents(&robots, Engine::Google, &["/b"]);
    let row = |agent: &str| {
        let row = rows.iter().find(|row| row.agent == agent).unwrap();
        format!("{:?} {} {:?} {:?}", row.group, row.coverage, row.delay, row.preferences)
    };
    assert_eq!(row("Googlebot-Image"), r#"Some("Googlebot") none Some(2s) []"#);
    assert_eq!(row("NewBot"), r#"Some("NewBot") none None []"#);
    assert_eq!(row("GPTBot"), r#"Some("*") all None ["ai-train=no"]"#);
    assert_eq!(row("AdsBot-Google"), "None all None []");
}

#[test]
fn diff_finds_examples_of_each_change() {
    for (old, new, expected) in [
        ("Disallow: /a|Disallow: /b", "Disallow: /b|Disallow: /a|Disallow: /a/c", ""),
        ("Disallow: /a", "Disallow: /", "* / disallowed"),
        ("Disallow: /a$", "Disallow: /a", "* /ax disallowed"),
        ("Disallow: /*.pdf$", "", "* /x.pdf allowed"),
        ("Disallow: /a", "Disallow: /a|User-agent: b|Disallow:", "b /a allowed"),
    ] {
        let diff = Diff::new(&global(old), &global(new), Engine::Google, &[]).unwrap();
        let examples: Vec<_> = diff
            .examples()
            .iter()
            .map(|(path, change)| format!("{} {path} {}", change.agent, change.new.verdict()))
            .collect();
        assert_eq!(examples.join(", "), expected, "{old} -> {new}");
    }
}

#[test]
fn explain_gives_groups_and_reasons() {
    let robots = Robots::parse(
        "Allow: /\nUser-agent: *\nDisallow: /a\n# b\nAllow: /a\nSitemap: x\n\
         User-agent: b\nAllow: /d/index.html\n",
    );
    assert_eq!(
        explain_lines(&robots).iter().map(|row| row.group.unwrap_or(0)).collect::<Vec<_>>(),
        [0, 1, 1, 0, 1, 0, 2, 2]
    );
    for (agent, url, reason) in [
        ("x", "/a", "an allow wins a tie"),
        ("x", "/b", "no rule for `*` matches"),
        ("b", "/d/", "its directory too"),
        ("AdsBot-Google", "/", "no group"),
        ("x", "a", "no scheme"),
    ] {
        let actual = explain_url(&robots, agent, Engine::Google, url).unwrap().reason();
        assert!(actual.contains(reason), "{actual}");
    }
}
