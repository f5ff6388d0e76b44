//! The external sorter.

use std::path::Path;
use std::sync::Arc;

use maycrawl_io::external_sort::entries::Key;
use maycrawl_io::external_sort::{ExternalSorter, SortError, SortOptions};

fn create_sorter(temp_directory: &Path, is_cancelled: bool) -> ExternalSorter {
    let options = SortOptions {
        temp_directory: temp_directory.into(),
        buffer_bytes: 1 << 20,
        run_bytes: 4_000_000,
        is_cancelled: Arc::new(is_cancelled.into()),
    };
    ExternalSorter::new(Key::MAX, options)
}

#[test]
fn sorts_any_key_distribution_in_bounded_runs() {
    let directory = tempfile::tempdir().unwrap();
    type KeyGenerator = fn(&mut fastrand::Rng) -> Key;
    let cases: [(&str, KeyGenerator); 3] = [
        ("uniform", |rng| rng.u128(..)),
        ("skewed", |rng| if rng.u8(..50) == 0 { rng.u128(..) } else { rng.u128(..1000) }),
        ("constant", |_| 7),
    ];
    for (name, generate_key) in cases {
        let mut rng = fastrand::Rng::with_seed(1);
        let sorter = create_sorter(directory.path(), false);
        let (mut writer, mut expected) = (sorter.create_writer(), Vec::new());
        for index in 0..12_000_u32 {
            let key = generate_key(&mut rng);
            let padding = vec![0; if index % 999 == 0 { 50_000 } else { 900 }];
            writer.push(key, &[&index.to_le_bytes(), &padding]).unwrap();
            expected.push((key, index));
        }
        writer.finish().unwrap();

        let (runs, mut actual) = (sorter.into_runs(), Vec::new());
        while let Some(run) = runs.next_run().unwrap() {
            assert!(run.byte_count() < 4_100_000, "{name}: a run of {} bytes", run.byte_count());
            for (key, value) in run.iter() {
                actual.push((key, u32::from_le_bytes(*value.first_chunk().unwrap())));
            }
        }
        assert!(actual.is_sorted_by_key(|&(key, _)| key), "{name}");
        actual.sort_unstable();
        expected.sort_unstable();
        assert!(actual == expected, "{name}");
    }
}

#[test]
fn cancellation_is_an_error_and_not_the_end_of_input() {
    let sorter = create_sorter(Path::new("unused"), true);
    let mut writer = sorter.create_writer();
    writer.push(1, &[b"value"]).and_then(|()| writer.finish()).unwrap();
    assert!(matches!(sorter.into_runs().next_run(), Err(SortError::Cancelled)));
}
