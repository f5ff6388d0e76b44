//! The C++ parser: every record lies in its own line, and both scanners find the same rules.
#![no_main]

use maycrawl::Robots;
use maycrawl::google::Matcher;

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let mut end = None;
    for line in Robots::parse(body).lines() {
        assert!(end.is_none_or(|end| (end + 1..=end + 2).contains(&line.span().start)));
        assert!(line.key_text().len() + line.value().len() <= line.text().len());
        assert!(!line.value().iter().any(|byte| b"\0\r\n#".contains(byte)));
        end = Some(line.span().end);
    }
    assert_eq!(end, Some(body.len()));
    // These parse the fuzzer's own buffer, whose end the sanitizer guards exactly.
    let lines = [Matcher::default(), Matcher::reference()].map(|mut matcher| {
        matcher.one_agent_allowed_by_robots(body, "a", "/a");
        matcher.matching_line()
    });
    assert_eq!(lines[0], lines[1]);
});
