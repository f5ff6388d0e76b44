//! Malformed and folded heads, as crawlers store them.

use std::io::Read;

use flate2::Compression;
use flate2::read::ZlibEncoder;

use crate::{DISALLOW_NO, ROBOTS_URL, build, gzip, record, response};

#[test]
fn tolerates_malformed_http_heads() {
    // Unlike gzip, deflate is not detected from the body, so the rules apply only if the field is
    // read.
    let many_fields = "X: y\r\n".repeat(500);
    let cases: [(&str, &[u8]); 14] = [
        ("HTTP/1.1 200 OK", b"Content-Encoding:\r\n deflate"),
        ("HTTP/1.1 200 OK", b"X: a\r\n\tContent-Encoding: br\r\nContent-Encoding: deflate"),
        ("HTTP/1.1 200 OK", b" orphaned fold\r\nContent-Encoding: deflate"),
        ("HTTP/1.1 200 OK", b"Content-Encoding : deflate "),
        ("HTTP/1.1 200 OK", b"no colon\r\n: no name\r\nContent-Encoding:deflate"),
        ("HTTP/1.1 200 OK", b"Bad N\xe4me: \xff\r\nContent-Encoding: deflate"),
        ("HTTP/1.1 200 OK", b"X: a\0b\x7f\r\nContent-Encoding: deflate"),
        ("HTTP/1.1 200 OK", b"X: a\rb\r\r\nContent-Encoding: deflate"),
        ("HTTP/1.1 200 OK", b"X: a\ncontent-encoding: deflate"),
        ("HTTP/1.1 200 OK", &[many_fields.as_bytes(), b"Content-Encoding: deflate"].concat()),
        ("HTTP/1.1 200", b"Content-Encoding: deflate"),
        ("HTTP/2.0 200 \u{1}\u{e9}", b"Content-Encoding: deflate"),
        (" HTTP/3 200 OK ", b"Content-Encoding: deflate"),
        ("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK", b"Content-Encoding: deflate"),
    ];
    let mut body = Vec::new();
    ZlibEncoder::new(DISALLOW_NO.as_bytes(), Compression::best()).read_to_end(&mut body).unwrap();
    let undeclared = build(&[response(ROBOTS_URL, 1, 200, &body)]);
    assert_ne!(undeclared.decide_source("https://a.test/no"), "rule_disallow");
    for (index, (status_line, fields)) in cases.into_iter().enumerate() {
        let block = [status_line.as_bytes(), b"\r\n", fields, b"\r\n\r\n", &body].concat();
        let built = build(&[record("response", ROBOTS_URL, 1, "", block)]);
        assert_eq!(built.decide_source("https://a.test/no"), "rule_disallow", "case {index}");
    }
}

#[test]
fn unusable_http_head_is_a_failed_fetch() {
    let oversized = format!("HTTP/1.1 200 OK\r\nX: {}\r\n\r\n", "x".repeat(300_000));
    for head in ["HTTP/1.1 OK\r\n\r\n", "ICY 200 OK\r\n\r\n", "HTTP/1.1 200 OK\r\nX: y", &oversized]
    {
        let built = build(&[record("response", ROBOTS_URL, 1, "", head)]);
        assert_eq!(built.decide_source("https://a.test/no"), "fetch_unknown", "{head:.30}");
    }
}

#[test]
fn tolerates_malformed_warc_heads() {
    for fields in ["X: a\r\n b\r\n", "no colon\n", "X Y : \0\r\n", "warc-type: response\r\n"] {
        let block = format!("HTTP/1.1 200 OK\r\n\r\n{DISALLOW_NO}");
        let built = build(&[record("response", ROBOTS_URL, 1, fields, block)]);
        assert_eq!(built.decide_source("https://a.test/no"), "rule_disallow", "{fields:?}");
    }
}

#[test]
fn reads_heads_that_span_the_read_buffer() {
    let create_record = |index| response(&format!("https://s{index}.test/robots.txt"), 1, 404, "");
    let warc: Vec<u8> = (0..30_000).flat_map(create_record).collect();
    for (name, file) in [("gzip", gzip(&warc)), ("plain", warc)] {
        let total = build(&[file]).summary.total;
        assert_eq!((total.captures(), total.damaged()), (30_000, 0), "{name}");
    }
}
