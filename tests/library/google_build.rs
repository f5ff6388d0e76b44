//! Differential test of the matcher and parser against a real build of Google's, on generated input.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use maycrawl::Key;
use maycrawl::conform::{Case, Generator};
use maycrawl::google::{LineMetadata, Matcher, parse_events};
use serde_json::{Value, json};

const CASES: usize = 200_000;

fn cases() -> impl Iterator<Item = Case> {
    Generator::unruly(2027).take(CASES * 3 / 4).chain(Generator::new(2027).take(CASES / 4))
}

/// The events as google_build.py writes them, or null if a value is not UTF-8.
fn events(body: &[u8], seen: &mut impl FnMut(&'static str, bool)) -> Value {
    let mut events = Some(vec![json!("start")]);
    parse_events(body, |event| {
        if let Some(directive) = event.directive {
            let key = str::from_utf8(if directive.key == Key::Unknown {
                directive.key_text
            } else {
                b""
            });
            match (&mut events, key, str::from_utf8(directive.value)) {
                (Some(events), Ok(key), Ok(value)) => {
                    events.push(json!([format!("{:?}", directive.key), event.line, key, value]))
                }
                _ => events = None,
            }
        }
        let LineMetadata {
            is_acceptable_typo, is_line_too_long, is_missing_colon_separator, ..
        } = event.metadata;
        events
            .iter_mut()
            .for_each(|events| events.push(json!([event.line, event.metadata.flags()])));
        seen("typo", is_acceptable_typo);
        seen("overlong line", is_line_too_long);
        seen("missing colon", is_missing_colon_separator);
    });
    events.map_or(Value::Null, |events| [events, vec![json!("end")]].concat().into())
}

#[test]
#[ignore = "needs python3 with vendor/requirements.txt"]
fn no_difference_from_googles_build() {
    let script = include_str!("google_build.py");
    let mut google = Command::new("python3")
        .args(["-c", script])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut requests = BufWriter::new(google.stdin.take().unwrap());
    std::thread::spawn(move || {
        cases().try_for_each(|case| {
            writeln!(
                requests,
                "{}",
                json!([BASE64_STANDARD.encode(&case.robots), case.agents, case.url])
            )
        })
    });

    let (mut compared, mut reached) = (0, BTreeMap::new());
    let mut seen = |quirk: &'static str, present: bool| {
        *reached.entry(quirk).or_insert(0) += usize::from(present)
    };
    for (case, reply) in cases().zip(BufReader::new(google.stdout.take().unwrap()).lines()) {
        let expected: Value = serde_json::from_str(&reply.unwrap()).unwrap();
        let context = || format!("{:?} {:?} {}", case.agents, case.url, case.robots.escape_ascii());
        for mut matcher in [Matcher::default(), Matcher::reference()] {
            let allowed = matcher.allowed_by_robots(&case.robots, &case.agents, &case.url);
            let answer = json!([
                allowed,
                matcher.matching_line(),
                matcher.disallow_ignore_global(),
                matcher.ever_seen_specific_agent()
            ]);
            assert_eq!(answer, expected[0], "{matcher:?} {}", context());
        }
        assert_eq!(events(&case.robots, &mut seen), expected[1], "{}", context());

        let winner = maycrawl::google::rules(&case.robots, &case.agents);
        seen(
            "index page",
            winner
                .decide(&case.url)
                .rule()
                .is_some_and(|rule| rule.pattern.ends_with(b"/$") && !rule.raw.ends_with(b"/$")),
        );
        seen("disallowed", expected[0][0] == false);
        seen("events compared", !expected[1].is_null());
        seen(
            "partial BOM",
            case.robots.starts_with(b"\xEF") && !case.robots.starts_with(b"\xEF\xBB\xBF"),
        );
        seen("NUL", case.robots.contains(&0));
        seen("lone CR", case.robots.windows(2).any(|pair| pair[0] == b'\r' && pair[1] != b'\n'));
        seen("several agents", case.agents.len() > 1);
        seen("odd URL", !case.url.starts_with("https://example.com/"));
        compared += 1;
    }
    assert!(google.wait().unwrap().success());
    assert_eq!(compared, CASES);
    println!("{reached:?}");
    assert!(reached.values().all(|&count| count >= 50), "a quirk is hardly reached: {reached:?}");
}
