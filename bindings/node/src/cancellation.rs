//! The native side of an `AbortSignal`.

use std::sync::Arc;

use napi::bindgen_prelude::External;
use napi_derive::napi;
use tokio::sync::Notify;

#[derive(Clone, Default)]
pub struct CancellationToken(Arc<Notify>);

impl CancellationToken {
    /// Returns `None`, and drops `work`, if the token is cancelled first.
    pub(crate) async fn run_until_cancelled<T>(self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            outcome = work => Some(outcome),
            () = self.0.notified() => None,
        }
    }
}

#[napi(catch_unwind)]
pub fn cancellation_new() -> External<CancellationToken> {
    External::new(CancellationToken::default())
}

#[napi(catch_unwind)]
pub fn cancellation_cancel(cancellation: &External<CancellationToken>) {
    cancellation.0.notify_one();
}
