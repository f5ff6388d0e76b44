//! The formats of access logs.

use maycrawl_logs::{Request, read_chunks};

#[test]
fn every_format_parses_to_the_same_request() {
    #[rustfmt::skip]
    let lines = [
        (r#"192.0.2.1 - - [02/Jan/2027:11:00:00 +0100] "GET /\xC3\xA9?a=1 HTTP/1.1" 200 5 "-" "A \"b\"""#, "", 1000),
        (r#"e.com:443 ::1 - me [02/Jan/2027:10:00:00 +0000] "GET /é?a=1 HTTP/2.0" 200 - "x\\" "A \x22b\x22" "-""#, "e.com", 1000),
        (r#"{"time_iso8601":"2027-01-02T10:00:00+00:00","request":"GET /é?a=1 HTTP/1.1","http_user_agent":"A \"b\""}"#, "", 1000),
        (r#"{"msec":"1798884000.000","uri":"\/é","args":"a=1","user_agent":"A \"b\"","host":"e.com"}"#, "e.com", 1),
        (r#"{"ts":1798884000.0,"request":{"host":"e.com:8","uri":"/é?a=1","headers":{"User-Agent":["A \"b\""]}}}"#, "e.com", 1),
        (r#"{"ClientRequestHost":"e.com","ClientRequestURI":"/é?a=1","ClientRequestUserAgent":"A \"b\"","EdgeStartTimestamp":1798884000000000000}"#, "e.com", 1),
    ];
    for (line, host, precision) in lines {
        let request = Request::parse(line.as_bytes()).expect(line);
        let texts = [&request.target, &request.user_agent, &request.host];
        assert_eq!(texts.map(|text| str::from_utf8(text).unwrap()), ["/é?a=1", "A \"b\"", host]);
        let time = request.parse_time().expect(line);
        assert_eq!(
            (time.since_1970.as_secs(), time.precision.as_millis()),
            (1_798_884_000, precision)
        );
    }
}

#[test]
fn lines_without_a_user_agent_field_are_rejected() {
    for line in [
        r#"192.0.2.1 - - [02/Jan/2027:10:00:00 +0000] "GET / HTTP/1.1" 200 5"#,
        r#"192.0.2.1 - - [02/Jan/2027:10:00:00 +0000] "GET / HTTP/1.1" 200 5 "-" "cut\"#,
        r#"{"request_uri":"/"}"#,
        "oops",
    ] {
        assert_eq!(Request::parse(line.as_bytes()), None, "{line}");
    }
}

#[test]
fn no_line_is_lost_between_chunks() {
    let log = format!("{}{}\nlast", "a line\r\n".repeat(200_000), "x".repeat(5 << 20));
    let chunks: Vec<_> =
        read_chunks(Box::new(log.as_bytes())).unwrap().map(Result::unwrap).collect();
    let lines: Vec<&[u8]> = chunks.iter().flat_map(|chunk| chunk.lines()).collect();
    assert_eq!((lines.len(), lines[200_001]), (200_002, &b"last"[..]));
    assert!(
        lines[..200_000].iter().all(|line| line == b"a line") && lines[200_000].len() < 2 << 20
    );
}

#[test]
fn overlong_lines_are_rejected() {
    let line = |path: &str| format!(r#"{{"uri":"/{path}","agent":"FooBot"}}"#);
    assert!(Request::parse(line("a").as_bytes()).is_some());
    assert_eq!(Request::parse(line(&"a".repeat(1 << 20)).as_bytes()), None);
}
