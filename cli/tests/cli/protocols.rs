//! `google` and `oracle`, whose formats other programs depend on.

use std::io::{BufRead, BufReader, Write};

use crate::{command, run};

#[test]
fn google_prints_and_exits_as_robots_main_does() {
    for (arguments, status, out) in [
        (
            "google examples/robots.txt FooBot https://example.com/cart",
            1,
            "user-agent 'FooBot' with URI 'https://example.com/cart': DISALLOWED\n",
        ),
        (
            "google - '' --x",
            0,
            "user-agent '' with URI '--x': ALLOWED\n\
             notice: robots file is empty so all user-agents are allowed\n",
        ),
        ("google --help", 2, ""),
        ("google a b c d", 2, ""),
        ("google nowhere.txt a /", 2, ""),
    ] {
        assert_eq!(run(arguments, "").assert(status, "").out, out);
    }
}

#[test]
fn oracle_answers_each_line_immediately() {
    let robots = "User-agent: a\nDisallow: /a\n\
                  User-agent: b\nDisallow: /b\n\
                  User-agent: *\nDisallow: /";
    let file = format!(r#""robots": {}"#, serde_json::json!(robots));
    let mut oracle = command("oracle").spawn().unwrap();
    let mut stdin = oracle.stdin.take().unwrap();
    let mut replies = BufReader::new(oracle.stdout.take().unwrap()).lines();
    let urls = r#""urls": ["/a", "/b", "b"]"#;
    for (request, reply) in [
        (
            format!(r#"{{"id": [1], {file}, "agents": ["a/1", "b"], {urls}, "more": 1}}"#),
            r#"{"id":[1],"allowed":[false,true,null],"lines":[2,0,0]}"#,
        ),
        (
            format!(r#"{{{file}, "agents": ["a", "b"], "urls": ["/b"], "exact": true}}"#),
            r#"{"allowed":[false],"lines":[4]}"#,
        ),
        (
            r#"{"robots_base64": "/w==", "agents": ["a"], "urls": ["/"], "engine": "bing"}"#.into(),
            r#"{"allowed":[null],"lines":[0]}"#,
        ),
        (
            format!(r#"{{"id": 4, {file}, "agents": [""], "urls": []}}"#),
            r#"{"id":4,"error":"the agent is empty"#,
        ),
        (r#"{"id": 5, "urls": 7}"#.into(), r#"{"id":5,"error":"invalid type"#),
        ("rubbish".into(), r#"{"id":null,"error":"#),
        (
            r#"{"id": 7, "robots": "", "agents": ["a"], "urls": []}"#.into(),
            r#"{"id":7,"allowed":[],"lines":[]}"#,
        ),
    ] {
        writeln!(stdin, "{request}").unwrap();
        let actual = replies.next().unwrap().unwrap();
        assert!(actual.starts_with(reply), "{actual}");
    }
    drop(stdin);
    assert!(oracle.wait().unwrap().success());
}
