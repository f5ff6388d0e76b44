//! Results do not depend on read boundaries, and every record is accounted for.

use std::io::{self, Read, Write};

use maycrawl_lists::{Error, Options};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

/// Returns at most `max_read_bytes` per read, and interrupts every other read.
struct ShortReader<'a> {
    input: &'a [u8],
    max_read_bytes: usize,
    is_interrupted: bool,
}

impl Read for ShortReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.is_interrupted = !self.is_interrupted;
        if self.is_interrupted {
            return Err(io::ErrorKind::Interrupted.into());
        }
        self.input.by_ref().take(self.max_read_bytes as u64).read(buffer)
    }
}

/// Returns the URLs and the number of skipped records.
fn read_list(input: impl Read + Send, options: &Options) -> Result<(Vec<String>, usize), String> {
    let read_all = || -> Result<_, Error> {
        let (mut urls, mut skipped_count) = (Vec::new(), 0);
        for batch in maycrawl_lists::read(input, options)?.batches {
            let batch = batch?;
            urls.extend(batch.iter().map(|url| String::from_utf8_lossy(url).into_owned()));
            skipped_count += batch.skipped_count + batch.missing_url_count;
        }
        Ok((urls, skipped_count))
    };
    read_all().map_err(|error| error.to_string())
}

fn compress(text: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_record_yields_a_url_a_count_or_an_error(
        rows in vec(vec(select(&["https://e.com/a", "https://e.com/b", "/c", "URL", "Title", "7", "# x", "Total", "\"q\"", "\"open"]), 1..4), 1..7),
        delimiter in select(&[",", "\t", ";"]),
        line_end in select(&["\n", "\r\n", "\r", "\n\n"]),
        max_read_bytes in 1..9_usize,
    ) {
        let text = rows.iter().map(|cells| cells.join(delimiter)).collect::<Vec<_>>().join(line_end);
        let (bytes, options) = (text.as_bytes(), Options::default());
        let expected = read_list(bytes, &options);
        for input in [bytes, &compress(bytes)] {
            let reader = ShortReader { input, max_read_bytes, is_interrupted: false };
            prop_assert_eq!(&read_list(reader, &options), &expected);
        }

        // If a later quote closes the open one, several lines form one record.
        let has_one_line_records = text.find("\"open").is_none_or(|index| !text[index + 1..].contains('"'));
        if let Ok((urls, skipped_count)) = expected && has_one_line_records {
            prop_assert_eq!(urls.len() + skipped_count, rows.len(), "{:?}", urls);
        }
    }
}

#[test]
fn gzip_yields_every_row_and_truncation_is_an_error() {
    let xml = "<urlset>text<url>&amp; <loc>/a</loc>more</url></urlset>".repeat(30_000);
    let (compressed, options) = (compress(xml.as_bytes()), Options::default());
    assert_eq!(read_list(&compressed[..], &options).unwrap().0, vec!["/a"; 30_000]);
    assert!(read_list(&compressed[..compressed.len() - 4], &options).is_err());
}

#[test]
fn fetched_lists_are_limited_to_50_mib() {
    let padding = format!("<!--{}-->", " ".repeat(1 << 20)).repeat(51);
    let bomb = compress(format!("<urlset>{padding}</urlset>").as_bytes());
    let error =
        read_list(&bomb[..], &Options { is_fetched: true, ..Options::default() }).unwrap_err();
    assert!(error.contains("exceeds 50 MiB"), "{error}");
}

#[test]
fn each_sheet_of_a_workbook_that_has_urls_is_read() {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    for rows in [
        &[["Query", "Clicks"], ["boots", "1"]][..],
        &[
            ["My export", ""],
            ["", ""],
            ["Title", "Page"],
            ["a\n\"b\"", "https://e.com/a,b"],
            ["c", ""],
        ],
        &[["https://e.com/c", ""], ["", ""], ["https://e.com/d", ""]],
    ] {
        workbook.add_worksheet().write_row_matrix(1, 1, rows.iter().copied()).unwrap();
    }
    let (urls, skipped_count) =
        read_list(&workbook.save_to_buffer().unwrap()[..], &Options::default()).unwrap();
    assert_eq!(
        (urls.join(" ").replace("https://e.com", ""), skipped_count),
        ("/a,b /c /d".into(), 3)
    );
}
