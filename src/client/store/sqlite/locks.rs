//! The table `claims`, which holds the distributed locks.

use std::time::{Duration, SystemTime};

use rusqlite::{Connection, OptionalExtension, params};

use super::rows::to_nanos;
use crate::client::store::backend::{LockKey, LockOwner, LockStatus};

pub const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS claims (
    name TEXT PRIMARY KEY,
    holder TEXT NOT NULL,
    since INTEGER NOT NULL,
    until INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS claims_by_end ON claims (until)";

/// Returns what `owner` would get if it tried to acquire the lock now.
pub fn test(
    connection: &Connection,
    key: LockKey<'_>,
    owner: &LockOwner,
) -> rusqlite::Result<LockStatus> {
    if !connection.table_exists(None, "claims")? {
        return Ok(LockStatus::Acquired);
    }
    let mut select = connection
        .prepare_cached("SELECT holder, since, until FROM claims WHERE name = ? AND holder != ?")?;
    let row: Option<(String, i64, i64)> =
        select.query_row([&key.to_string(), &owner.0], |row| row.try_into()).optional()?;
    let now = to_nanos(SystemTime::now());
    Ok(match row {
        // A lock that starts in the future is ignored: the clock was set back.
        Some((owner, since, until)) if (since..until).contains(&now) => LockStatus::Held {
            owner: LockOwner(owner),
            remaining: Duration::from_nanos(until.abs_diff(now)),
        },
        _ => LockStatus::Acquired,
    })
}

/// Inserts or replaces a lock, and deletes all expired ones.
pub fn insert(
    connection: &Connection,
    key: LockKey<'_>,
    owner: &LockOwner,
    ttl: Duration,
) -> rusqlite::Result<()> {
    let now = SystemTime::now();
    let (since, until) = (to_nanos(now), to_nanos(now + ttl));
    connection.prepare_cached("DELETE FROM claims WHERE until < ?")?.execute([since])?;
    let mut insert =
        connection.prepare_cached("INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?)")?;
    insert.execute(params![key.to_string(), owner.0, since, until]).map(drop)
}

pub fn delete(
    connection: &Connection,
    key: LockKey<'_>,
    owner: &LockOwner,
) -> rusqlite::Result<()> {
    let mut delete =
        connection.prepare_cached("DELETE FROM claims WHERE name = ? AND holder = ?")?;
    delete.execute([&key.to_string(), &owner.0]).map(drop)
}
