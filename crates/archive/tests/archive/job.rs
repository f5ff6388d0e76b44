//! Failures of worker threads.

use std::panic::{AssertUnwindSafe, catch_unwind};

use maycrawl_archive::{Error, Job, Result};

/// Runs `fail` on the last worker. The other workers run until the job is stopped.
fn run_with_failing_worker(fail: fn() -> Result<()>) -> Result<()> {
    let job = Job::default().with_threads(3);
    job.run_workers(&|worker_index| {
        if worker_index == 2 {
            return fail();
        }
        loop {
            job.check()?;
            std::thread::yield_now();
        }
    })
}

#[test]
fn worker_error_stops_the_other_workers_and_is_returned() {
    let result = run_with_failing_worker(|| Err(Error::Setting("invalid".into())));
    assert!(matches!(result, Err(Error::Setting(_))), "{result:?}");
}

#[test]
fn worker_panic_stops_the_other_workers_and_is_resumed() {
    let result = catch_unwind(AssertUnwindSafe(|| run_with_failing_worker(|| panic!("worker"))));
    assert_eq!(result.unwrap_err().downcast_ref::<&str>(), Some(&"worker"));
}
