//! The scan and the index against the reference matcher. The first line is the URL, and each other
//! line gives several rules, so that short inputs make sets large enough for an index.
#![no_main]

use maycrawl::google::{self, Matcher};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut lines = input.split(|&byte| byte == b'\n');
    let url = lines.next().unwrap_or_default();
    let mut body = b"user-agent: *\n".to_vec();
    for (index, pattern) in lines.take(24).enumerate() {
        for (kind, tail) in
            [&b""[..], b"$", b"a", b"*", b"*abc", b"*b$", b"/*abd*c", b"ab"].into_iter().enumerate()
        {
            let key: &[u8] = if (index + kind) % 3 == 0 { b"allow:" } else { b"disallow:" };
            body.extend([key, pattern, tail, b"\n"].concat());
        }
    }
    let (rules, mut reference) = (google::rules(&body, &["a"]), Matcher::reference());
    let expected =
        (reference.one_agent_allowed_by_robots(&body, "a", url), reference.matching_line());
    // However little work each search is, this many make a set of over 64 rules build its index.
    for _ in 0..if rules.iter().len() > 64 { 650 } else { 1 } {
        let decision = rules.decide(url);
        assert_eq!((decision.is_allowed(), decision.line().unwrap_or(0)), expected);
    }
});
