//! The URL list reader terminates and yields no empty URL.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    for column in [None, Some("2"), Some("address")] {
        let options =
            maycrawl_lists::Options { column: column.map(String::from), ..Default::default() };
        let Ok(list) = maycrawl_lists::read(input, &options) else { continue };
        for batch in list.batches.filter_map(Result::ok) {
            assert!(batch.iter().all(|url| !maycrawl_lists::with_scheme(url).is_empty()));
        }
    }
});
