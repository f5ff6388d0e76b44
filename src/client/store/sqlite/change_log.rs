//! The table `changes`, which invalidates other processes' memory caches.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use rusqlite::Connection;

use crate::client::store::backend::{Change, LockOwner};

pub const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS changes (
    id INTEGER PRIMARY KEY,
    writer TEXT NOT NULL,
    change TEXT NOT NULL
)";
/// The log keeps at most one row for this many bytes of the file's size limit.
const FILE_BYTES_PER_ROW: u64 = 8192;
const MAX_ROW_COUNT: u64 = 10_000;

pub struct ChangeLog {
    writer: LockOwner,
    max_row_count: i64,
    /// IDs are consecutive, and start at 1.
    last_read_id: AtomicI64,
}

impl ChangeLog {
    pub fn new(max_file_bytes: u64) -> Self {
        let max_row_count = (max_file_bytes / FILE_BYTES_PER_ROW).clamp(1, MAX_ROW_COUNT) as i64;
        Self { writer: LockOwner::generate(), max_row_count, last_read_id: 0.into() }
    }

    pub fn seek_to_end(&self, connection: &Connection) -> rusqlite::Result<()> {
        if connection.table_exists(None, "changes")? {
            let sql = "SELECT coalesce(max(id), 0) FROM changes";
            self.last_read_id.store(connection.query_row(sql, [], |row| row.get(0))?, Relaxed);
        }
        Ok(())
    }

    pub fn append(&self, connection: &Connection, change: &Change) -> rusqlite::Result<()> {
        let id = connection
            .prepare_cached("INSERT INTO changes (writer, change) VALUES (?, ?)")?
            .insert([&self.writer.0, &change.to_string()])?;
        let mut trim = connection.prepare_cached("DELETE FROM changes WHERE id <= ?")?;
        trim.execute([id - self.max_row_count]).map(drop)
    }

    /// Returns other writers' changes since the last call.
    pub fn poll(&self, connection: &Connection) -> rusqlite::Result<Vec<Change>> {
        let last_read_id = self.last_read_id.load(Relaxed);
        let mut rows: Vec<(i64, String, String)> = Vec::new();
        if connection.table_exists(None, "changes")? {
            rows = connection
                .prepare_cached("SELECT * FROM changes WHERE id >= ? ORDER BY id")?
                .query_map([last_read_id], |row| row.try_into())?
                .collect::<rusqlite::Result<_>>()?;
        }
        let has_gap = match rows.first() {
            Some((first_id, ..)) => *first_id != last_read_id.max(1),
            None => last_read_id != 0,
        };
        self.last_read_id.store(rows.last().map_or(0, |(id, ..)| *id), Relaxed);

        let changes = rows
            .iter()
            .filter(|(id, writer, _)| *id > last_read_id && *writer != self.writer.0)
            .map(|(.., change)| Change::parse(change));
        Ok(has_gap.then_some(Change::Unknown).into_iter().chain(changes).collect())
    }
}
