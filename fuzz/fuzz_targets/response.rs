//! The response decoder: any bytes stay within the size limit, a compressed body comes back whole,
//! and a cut one never passes for another file. The evidence also survives being stored.
#![no_main]

use std::io::Read;
use std::time::{Duration, SystemTime};

use flate2::Compression;
use flate2::read::{GzEncoder, ZlibEncoder};
use maycrawl::policy::{Evidence, Kind, Ruleset, SIZE_LIMIT, Site};

const CODINGS: [&str; 6] = ["", "gzip", "deflate", "br", "gzip, br", "deflate, gzip"];
const HEADERS: [&str; 7] =
    ["cache-control", "age", "date", "expires", "retry-after", "etag", "content-encoding"];

fn now() -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000)
}

fn received(coding: &str, body: &[u8]) -> Evidence {
    Evidence::response(200, [("content-encoding", coding)], body, now())
}

fn check_round_trip(file: &[u8], coding: &str, mut encoder: impl Read, cut: usize) {
    let mut sent = Vec::new();
    encoder.read_to_end(&mut sent).unwrap();
    assert_eq!(&*received(coding, &sent).body, file);

    // Under three bytes, a stream cannot be told from a text that the caller has decoded.
    let cut = received(coding, &sent[..3 + cut % (sent.len() - 3)]);
    assert!(cut.kind() != Kind::Body || *cut.body == *file, "{coding}: {cut:?}");
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&[choice, cut], rest)) = input.split_first_chunk() else { return };
    let (choice, cut) = (usize::from(choice), usize::from(cut));
    assert!(received(CODINGS[choice % CODINGS.len()], rest).body.len() <= SIZE_LIMIT);

    let file = [b"User-agent: *\n", rest].concat();
    let level = Compression::new(choice as u32 % 3);
    match choice / 3 % 2 {
        0 => check_round_trip(&file, "gzip", GzEncoder::new(&*file, level), cut),
        _ => check_round_trip(&file, "deflate", ZlibEncoder::new(&*file, level), cut),
    }

    let headers = HEADERS.into_iter().zip(rest.split(|&byte| byte == b'\n'));
    let status = [200, 206, 304, 404, 429, 503][cut % 6];
    let mut site = Site::new(Evidence::supplied(&file, now()));
    site.record(Evidence::response(status, headers, rest, now()));
    site.ruling(Ruleset::ALL[choice % Ruleset::ALL.len()], now());
    assert_eq!(Site::from_json(&site.to_json().unwrap()).unwrap(), site);
    let _ = Site::from_json(&String::from_utf8_lossy(rest));
});
