//! Building and querying an archive from arbitrary bytes must not panic, and merging it with its
//! own input must not change it.
#![no_main]

use std::io::Write;

use flate2::write::GzEncoder;
use maycrawl::Query;
use maycrawl_archive::{Archive, AsOf, Error, Job, build};

/// Splits `input` at 0xFE bytes and gzips every second segment, because the fuzzer cannot guess
/// checksums.
fn gzip_alternate_segments(input: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    for (index, segment) in input.split(|&byte| byte == 0xFE).enumerate() {
        if index % 2 == 0 {
            file.extend_from_slice(segment);
        } else {
            let mut encoder = GzEncoder::new(&mut file, flate2::Compression::fast());
            encoder.write_all(segment).and_then(|()| encoder.finish()).unwrap();
        }
    }
    file
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let directory = tempfile::tempdir().unwrap();
    let [warc, first, merged] = ["warc", "first", "merged"].map(|name| directory.path().join(name));
    std::fs::write(&warc, gzip_alternate_segments(input)).unwrap();
    let job = || Job::default().with_memory(Job::LEAST_MEMORY).unwrap();
    match build(std::slice::from_ref(&warc), &first, &job()) {
        Ok(summary) if summary.total.captures() > 0 => {}
        Ok(_) | Err(Error::Input { .. } | Error::Archive { .. }) => return,
        Err(other) => panic!("{other}"),
    }
    let mut lookup = Archive::open(&first).unwrap().lookup(Query::new("GPTBot")).unwrap();
    for url in ["https://news.example/a", "https://blog.example/a"] {
        let _ = lookup.find(url, AsOf::Latest).unwrap().answers.decide_jointly(url);
    }
    build(&[first.clone(), warc], &merged, &job()).unwrap();
    assert!(std::fs::read(first).unwrap() == std::fs::read(merged).unwrap());
});
