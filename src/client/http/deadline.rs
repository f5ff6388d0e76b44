//! The deadline of one fetch, across DNS, all redirects and the body.

use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use super::error::FetchError;
use crate::policy::Failure;

/// About 34 years. A longer timeout could overflow `Instant`.
const MAX_TIMEOUT: Duration = Duration::from_secs(1 << 30);

pub struct Deadline {
    expires_at: Instant,
    timeout: Duration,
}

impl Deadline {
    pub fn after(timeout: Duration) -> Self {
        Self { expires_at: Instant::now() + timeout.min(MAX_TIMEOUT), timeout }
    }

    /// Runs `future`, and fails with [`Failure::Timeout`] when the deadline expires.
    pub async fn run<T>(
        &self,
        future: impl Future<Output = Result<T, FetchError>>,
    ) -> Result<T, FetchError> {
        timeout_at(self.expires_at, future).await.unwrap_or_else(|_| {
            Err(FetchError::new(Failure::Timeout, format!("timed out after {:?}", self.timeout)))
        })
    }

    /// Runs `future` and extends the deadline by its duration. For waits on local resources, which
    /// must not count against the site.
    pub async fn run_paused<T>(&mut self, future: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let output = future.await;
        self.expires_at += start.elapsed();
        output
    }
}
