use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use maycrawl_io::{BackgroundIter, BackgroundReader, Parallelism, WorkQueue, map_in_order};

fn panic_on_three(number: &usize) {
    assert!(*number != 3, "injected panic");
}

#[test]
fn results_keep_input_order_within_the_in_flight_limit() {
    for (worker_count, max_in_flight) in [(1, 1), (4, 2), (4, 9)] {
        let (read_count, mut results) = (AtomicUsize::new(0), Vec::new());
        let items = (0..100).inspect(|_| _ = read_count.fetch_add(1, SeqCst));
        let delay_item = |item: u64| {
            std::thread::sleep(Duration::from_micros(item % 3 * 300));
            item
        };
        let result =
            Parallelism { worker_count, max_in_flight }.map_in_order(items, delay_item, |item| {
                assert!(read_count.load(SeqCst) - results.len() <= max_in_flight);
                results.push(item);
                Ok::<_, ()>(())
            });
        assert_eq!((result, results), (Ok(()), (0..100).collect()));
    }
}

#[test]
fn a_consumer_error_stops_an_infinite_input() {
    let result = map_in_order(0.., |item| item, |item| if item < 50 { Ok(()) } else { Err(item) });
    assert_eq!(result, Err(50));
}

#[test]
fn a_panic_reaches_the_consumer() {
    struct PanickingReader;
    impl Read for PanickingReader {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            panic!("injected panic")
        }
    }

    let cases: [(&str, fn()); 5] = [
        ("map", || _ = map_in_order(0.., |item| panic_on_three(&item), Ok::<_, ()>)),
        ("items", || _ = map_in_order((0..).inspect(panic_on_three), drop, Ok::<_, ()>)),
        ("consume", || _ = map_in_order::<_, _, ()>(0.., drop, |()| panic!("injected panic"))),
        ("iterator", || BackgroundIter::spawn((0..).inspect(panic_on_three)).for_each(drop)),
        ("reader", || _ = io::read_to_string(BackgroundReader::spawn(PanickingReader))),
    ];
    for (name, run) in cases {
        let panic = catch_unwind(run).expect_err(name);
        assert_eq!(panic.downcast_ref(), Some(&"injected panic"), "{name}");
    }
}

#[test]
fn a_timeout_differs_from_the_end_of_input() {
    let (sender, receiver) = channel();
    let mut items = BackgroundIter::spawn(receiver.into_iter());
    assert_eq!(items.next_timeout(Duration::ZERO), Err(RecvTimeoutError::Timeout));
    sender.send(1).unwrap();
    drop(sender);
    assert_eq!(items.next(), Some(1));
    assert_eq!(items.next_timeout(Duration::from_mins(1)), Err(RecvTimeoutError::Disconnected));
}

#[test]
fn workers_share_the_last_open_input() {
    let inputs = [0..1, 10..14].map(|batches| Ok::<_, ()>(batches.map(Ok)));
    let queue = WorkQueue::new(inputs.into_iter(), 2);
    let batches = [0, 1, 0, 1, 0, 0, 1].map(|worker_index| queue.next_batch(worker_index).unwrap());
    assert_eq!(batches, [Some(0), Some(10), Some(11), Some(12), Some(13), None, None]);
}

#[test]
fn a_panicked_input_fails_every_worker() {
    let input = Ok::<_, ()>((3..4).inspect(panic_on_three).map(Ok));
    let queue = WorkQueue::new([input].into_iter(), 2);
    for worker_index in 0..2 {
        assert!(catch_unwind(AssertUnwindSafe(|| queue.next_batch(worker_index))).is_err());
    }
}
