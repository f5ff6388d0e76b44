//! A SQLite connection that is closed before every `fork`, and reopened on its next use.
//!
//! SQLite tracks a file's locks in process-wide state. A child that inherited that state would
//! take no file locks of its own, and corrupt the file. So `fork` waits for all running SQLite
//! calls, and closes every connection.

use std::sync::{Arc, Mutex, PoisonError, RwLock, Weak};

use rusqlite::Connection;

use crate::client::sync::lock;

type ConnectionSlot = Mutex<Option<Connection>>;

/// Each SQLite call holds this for reading, and `fork` holds it for writing.
static FORK_LOCK: RwLock<()> = RwLock::new(());
static ALL_SLOTS: Mutex<Vec<Weak<ConnectionSlot>>> = Mutex::new(Vec::new());

pub struct ForkSafeConnection(Arc<ConnectionSlot>);

impl ForkSafeConnection {
    pub fn new() -> Self {
        #[cfg(unix)]
        fork_handlers::register();
        let slot = Arc::default();
        let _fork_guard = FORK_LOCK.read().unwrap_or_else(PoisonError::into_inner);
        let mut all_slots = lock(&ALL_SLOTS);
        all_slots.retain(|other| other.strong_count() > 0);
        all_slots.push(Arc::downgrade(&slot));
        Self(slot)
    }

    /// Runs `operation` on the connection, which is `None` while closed. It must not fork.
    pub fn with<T>(&self, operation: impl FnOnce(&mut Option<Connection>) -> T) -> T {
        let _fork_guard = FORK_LOCK.read().unwrap_or_else(PoisonError::into_inner);
        operation(&mut lock(&self.0))
    }
}

impl Drop for ForkSafeConnection {
    fn drop(&mut self) {
        self.with(|connection| *connection = None);
    }
}

#[cfg(unix)]
mod fork_handlers {
    use std::cell::Cell;
    use std::sync::{Once, RwLockWriteGuard};

    use super::*;
    use crate::client::process_local::register_fork_handlers;

    thread_local! {
        static FORK_GUARD: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
    }

    pub fn register() {
        static ONCE: Once = Once::new();
        ONCE.call_once(|| register_fork_handlers(Some(close_all), Some(unlock), Some(unlock)));
    }

    extern "C" fn close_all() {
        FORK_GUARD.set(Some(FORK_LOCK.write().unwrap_or_else(PoisonError::into_inner)));
        for slot in lock(&ALL_SLOTS).iter().filter_map(Weak::upgrade) {
            *lock(&slot) = None;
        }
    }

    extern "C" fn unlock() {
        FORK_GUARD.set(None);
    }
}
