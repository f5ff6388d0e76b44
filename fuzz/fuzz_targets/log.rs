//! The access log reader never panics, and loses no line of an uncompressed log.
#![no_main]

use maycrawl_logs::{Request, read_chunks};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(chunks) = read_chunks(Box::new(input)) else { return };
    let mut non_blank_count = 0;
    for chunk in chunks.filter_map(Result::ok) {
        for line in chunk.lines().filter(|line| !line.trim_ascii().is_empty()) {
            non_blank_count += 1;
            if let Some(request) = Request::parse(line) {
                let _ = (
                    request.parse_time(),
                    maycrawl::crawler_name(&String::from_utf8_lossy(&request.user_agent)),
                );
            }
        }
    }
    if input.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        let lines = input.split(|byte| b"\r\n".contains(byte));
        assert_eq!(non_blank_count, lines.filter(|line| !line.trim_ascii().is_empty()).count());
    }
});
