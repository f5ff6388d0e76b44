//! A corrupt archive file must give either an error or the original's answers. Every three input
//! bytes are a 16-bit file offset and the byte to write there.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use maycrawl::{Query, Source, Verdict};
use maycrawl_archive::{Archive, Job, Result, build};

const WARC: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/crawl.warc");

struct Original {
    bytes: Vec<u8>,
    answers: Vec<(Verdict, Source)>,
}

static ORIGINAL: LazyLock<Original> = LazyLock::new(|| {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("original");
    build(&[WARC.into()], &path, &Job::default()).unwrap();
    Original { bytes: std::fs::read(&path).unwrap(), answers: read_answers(&path).unwrap() }
});

fn read_answers(path: &Path) -> Result<Vec<(Verdict, Source)>> {
    let mut lookup = Archive::open(path)?.lookup(Query::new("GPTBot"))?;
    let mut answers = Vec::new();
    for url in ["https://news.example/a", "https://blog.example/a", "https://absent.example/a"] {
        for time in ["2023-06-01", "2024-06-01"] {
            let result = lookup.find(url, time.parse().unwrap())?;
            let decision = result.answers.rules_of(0).decide(url);
            answers.push((decision.verdict(), decision.source()));
        }
    }
    Ok(answers)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut bytes = ORIGINAL.bytes.clone();
    for &[high, low, byte] in input.as_chunks().0 {
        bytes[usize::from(u16::from_be_bytes([high, low])) % ORIGINAL.bytes.len()] = byte;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    if let Ok(answers) = read_answers(file.path()) {
        assert_eq!(answers, ORIGINAL.answers);
    }
});
