//! Takes and shows times.

use std::hint::black_box;
use std::time::{Duration, Instant};

/// A job that is this slow gains nothing from more runs in a round.
const LONG_ENOUGH: Duration = Duration::from_secs(1);

/// Something to time. Each call does the whole job once.
pub type Job<'a> = Box<dyn FnMut() + 'a>;

pub fn job<'a, T>(mut run: impl FnMut() -> T + 'a) -> Job<'a> {
    Box::new(move || drop(black_box(run())))
}

/// Nanoseconds for each of `items`: every job's best of five runs, in the best of three rounds. The
/// jobs take turns, so that a slow spell of the machine does not fall on one of them alone.
pub fn race<const N: usize>(items: usize, mut jobs: [Job<'_>; N]) -> [f64; N] {
    let mut best = [f64::INFINITY; N];
    for _ in 0..3 {
        for (job, best) in jobs.iter_mut().zip(&mut best) {
            let first_start = Instant::now();
            for _ in 0..5 {
                let start = Instant::now();
                job();
                *best = best.min(start.elapsed().as_nanos() as f64 / items as f64);
                if first_start.elapsed() > LONG_ENOUGH {
                    break;
                }
            }
        }
    }
    best
}

pub fn show(nanoseconds: f64) -> String {
    match nanoseconds {
        ..1e4 => format!("{nanoseconds:.0} ns"),
        ..1e6 => format!("{:.0} µs", nanoseconds / 1e3),
        _ => format!("{:.1} ms", nanoseconds / 1e6),
    }
}
