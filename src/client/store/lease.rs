//! A distributed lock that lets one process fetch a file for all that share the store.
//!
//! The TTL is short, and the owner renews it while it fetches. So a dead owner's lease expires
//! quickly, and a slow fetch keeps its lease.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::backend::{LockKey, LockOwner, LockStatus, Store};
use super::health::MonitoredStore;
use super::key::CacheKey;
use crate::client::Error;

const MIN_TTL: Duration = Duration::from_millis(30);
const MAX_TTL: Duration = Duration::from_secs(3);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(4);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// One owner and its successor. If neither stores a usable result, as after a local fault,
/// fetching is faster than waiting for every other process in sequence.
const MAX_AWAITED_OWNERS: usize = 2;

pub struct FetchLease {
    store: Arc<MonitoredStore>,
    key: CacheKey,
    owner: LockOwner,
    ttl: Duration,
    /// How long to wait for one owner: the fetch timeout plus the TTL.
    wait_timeout: Duration,
    is_acquired: bool,
    awaited_owners: Vec<LockOwner>,
}

/// The result of [`FetchLease::wait`]. In both cases another process may have stored the file.
#[derive(PartialEq, Eq)]
pub enum LeaseWait {
    /// Another process now owns the lease; wait again.
    OwnerChanged,
    /// The lease is acquired, or waiting is pointless; fetch.
    Finished,
}

impl FetchLease {
    pub fn new(store: Arc<MonitoredStore>, key: CacheKey, fetch_timeout: Duration) -> Self {
        let ttl = (fetch_timeout / 2).clamp(MIN_TTL, MAX_TTL);
        let (owner, wait_timeout) = (LockOwner::generate(), fetch_timeout.saturating_add(ttl));
        Self { store, key, owner, ttl, wait_timeout, is_acquired: false, awaited_owners: vec![] }
    }

    /// Waits until the lease changes owner.
    pub async fn wait(&mut self) -> LeaseWait {
        let (start, mut poll_interval) = (Instant::now(), MIN_POLL_INTERVAL);
        loop {
            match self.try_lock().await {
                Some(LockStatus::Held { owner, .. })
                    if self.awaited_owners.last() != Some(&owner) =>
                {
                    self.awaited_owners.push(owner);
                    let should_wait = self.awaited_owners.len() <= MAX_AWAITED_OWNERS;
                    return if should_wait { LeaseWait::OwnerChanged } else { LeaseWait::Finished };
                }
                Some(LockStatus::Held { remaining, .. }) if start.elapsed() < self.wait_timeout => {
                    sleep(poll_interval.min(remaining)).await;
                    poll_interval = MAX_POLL_INTERVAL.min(2 * poll_interval);
                }
                status => {
                    self.is_acquired = status == Some(LockStatus::Acquired);
                    return LeaseWait::Finished;
                }
            }
        }
    }

    /// Runs `future`, and renews the lease until it completes.
    pub async fn renew_during<T>(&self, future: impl Future<Output = T>) -> T {
        let completed = Notify::new();
        let future = async {
            let output = future.await;
            completed.notify_one();
            output
        };
        let renewals = async {
            while self.is_acquired && timeout(self.ttl / 4, completed.notified()).await.is_err() {
                self.try_lock().await;
            }
        };
        join(future, renewals).await.0
    }

    pub async fn release(mut self) {
        if std::mem::take(&mut self.is_acquired) {
            self.store.call(self.unlock_operation()).await;
        }
    }

    async fn try_lock(&self) -> Option<LockStatus> {
        let (key, owner, ttl) = (self.key.clone(), self.owner.clone(), self.ttl);
        self.store.call(move |store| store.try_lock(LockKey::Lease(&key), &owner, ttl)).await
    }

    fn unlock_operation(&self) -> impl FnOnce(&dyn Store) -> Result<(), Error> + use<> {
        let (key, owner) = (self.key.clone(), self.owner.clone());
        move |store| store.unlock(LockKey::Lease(&key), &owner)
    }
}

/// Releases the lease of a cancelled fetch, so that the next process need not wait for the TTL.
impl Drop for FetchLease {
    fn drop(&mut self) {
        if self.is_acquired
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let (store, unlock) = (self.store.clone(), self.unlock_operation());
            runtime.spawn(async move { store.call(unlock).await });
        }
    }
}
