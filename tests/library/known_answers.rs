//! The cases and corpora in `MAYCRAWL_DATA`.

use maycrawl::google::{self, Matcher};
use maycrawl::lint::Report;
use maycrawl::{DropIn, Engine, Robots, Source};

use crate::data::{body, rows, texts};

#[test]
#[ignore = "needs MAYCRAWL_DATA"]
fn known_cases_get_expected_answers() {
    for name in ["google-suite", "reports", "rfc9309", "yandex", "bing"] {
        for case in rows(&format!("cases/{name}.jsonl")) {
            let (id, agent, url) =
                (&case["id"], case["agent"].as_str().unwrap(), case["url"].as_str().unwrap());
            assert!(case.get("allowed").or(case.get("allowed_exact")).is_some(), "{id}");
            if let Some(expected) = case.get("allowed") {
                let rules = Robots::parse(body(&case))
                    .rules_for(agent, case["engine"].as_str().unwrap().parse().unwrap())
                    .unwrap();
                let decision = rules.decide(url);
                assert_eq!(decision.verdict().allowed(), expected.as_bool(), "{id}: {decision}");
                match case["note"]
                    .as_str()
                    .filter(|_| expected.is_null())
                    .map(|note| note.strip_prefix("unverified: "))
                {
                    Some(Some(ambiguity)) => assert!(
                        decision.detail().unwrap().starts_with(&format!("{ambiguity}:")),
                        "{id}: {decision}"
                    ),
                    Some(None) => assert_eq!(decision.source(), Source::UnsupportedCrawler, "{id}"),
                    None => {}
                }
            }
            for mut matcher in [Matcher::default(), Matcher::reference()]
                .into_iter()
                .filter(|_| case.get("allowed_exact").is_some())
            {
                assert_eq!(
                    matcher.one_agent_allowed_by_robots(body(&case), agent, url),
                    case["allowed_exact"],
                    "{id}"
                );
                assert!(
                    case.get("line").is_none_or(|line| *line == matcher.matching_line()),
                    "{id}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs MAYCRAWL_DATA"]
fn both_corpora_get_googles_verdicts_and_lines() {
    for site in [rows("corpus/crawl.jsonl.gz"), rows("corpus/files.jsonl.gz")].concat() {
        let rules = google::rules(body(&site), &texts(&site["agents"]));
        // The second pass finds a large file's index built.
        for (index, url) in [texts(&site["urls"]), texts(&site["urls"])]
            .into_iter()
            .flat_map(|urls| urls.into_iter().enumerate())
        {
            let decision = rules.decide(url);
            assert_eq!(decision.is_allowed(), site["allowed"][index], "{url}");
            assert_eq!(decision.line().unwrap_or(0), site["lines"][index], "{url}");
        }
    }
}

#[test]
#[ignore = "needs MAYCRAWL_DATA"]
fn corpus_fixes_preserve_verdicts_and_are_idempotent() {
    let mut fixed_count = 0;
    for site in rows("corpus/files.jsonl.gz") {
        let (before, id) = (body(&site), &site["id"]);
        let after = Report::new(&Robots::parse(&before)).apply_fixes(&before);
        fixed_count += usize::from(after != before);
        assert_eq!(Report::new(&Robots::parse(&after)).apply_fixes(&after), after, "{id}");
        let rules = google::rules(&after, &texts(&site["agents"]));
        for (index, url) in texts(&site["urls"]).into_iter().enumerate() {
            assert_eq!(rules.allows(url), site["allowed"][index], "{url}");
        }
    }
    assert!(fixed_count > 100, "only {fixed_count} files had a fix");
}

#[test]
#[ignore = "needs MAYCRAWL_DATA"]
fn real_headers_resolve_to_their_groups() {
    let mut wrong = Vec::new();
    for case in rows("cases/headers.jsonl") {
        let (agent, url) = (case["agent"].as_str().unwrap(), case["url"].as_str().unwrap());
        let mut answers = vec![DropIn::new(body(&case)).rules(agent).allows(url)];
        for engine in [Engine::Google, Engine::Rfc9309, Engine::Polite] {
            let rules = Robots::parse(body(&case)).rules_for(agent, engine);
            answers.extend(rules.map(|rules| rules.allows(url)));
        }
        if answers.iter().any(|&allowed| allowed != case["allowed"]) {
            wrong.push(format!("{} {agent} {answers:?}", case["robots"]));
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
