//! Persistent storage that processes share: cached sites, a change log, and distributed locks.

mod backend;
mod health;
mod key;
mod lease;
#[cfg(feature = "redis")]
pub mod redis;
#[cfg(feature = "sqlite")]
pub mod sqlite;
mod url;

pub use backend::{Change, LockKey, LockOwner, LockStatus, Store, StoreFactory, UpdateFn};
pub use health::MonitoredStore;
pub use key::{CacheKey, SsrfExemption, format_scope};
pub use lease::{FetchLease, LeaseWait};
pub use url::CacheUrl;
