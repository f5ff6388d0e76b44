//! The stream `maycrawl:changes`, which invalidates other workers' memory caches.

use std::sync::Mutex;

use redis::{Cmd, RedisResult};

use super::connection::Connection;
use crate::client::store::backend::{Change, LockOwner};
use crate::client::sync::lock;

const STREAM_KEY: &str = "maycrawl:changes";
const MAX_STREAM_LENGTH: usize = 50_000;
const PAGE_SIZE: usize = 2000;
/// The writer of the sentinel entry that gives an empty stream an ID to read from.
const SENTINEL_WRITER: &str = "start";

/// An entry's ID, and its one field: the writer is the name, and the change is the value.
type StreamEntry = (String, Vec<String>);

pub struct ChangeLog {
    writer: LockOwner,
    last_read_id: Mutex<Option<String>>,
}

impl ChangeLog {
    pub fn new() -> Self {
        Self { writer: LockOwner::generate(), last_read_id: Mutex::default() }
    }

    pub fn append_command(&self, change: &Change) -> Cmd {
        build_xadd(&self.writer.0, &change.to_string())
    }

    /// Returns other writers' changes since the last call. If the last entry read is gone, the
    /// stream was trimmed or the server lost data, and the result includes [`Change::Unknown`].
    pub fn poll(&self, connection: &mut Connection) -> RedisResult<Vec<Change>> {
        let mut last_read_id = lock(&self.last_read_id);
        let mut cursor = last_read_id.clone();
        let mut changes = Vec::new();
        while let Some(id) = cursor {
            let mut xrange = redis::cmd("XRANGE");
            xrange.arg(STREAM_KEY).arg(&id).arg("+").arg("COUNT").arg(PAGE_SIZE);
            let mut entries: Vec<StreamEntry> = xrange.query(connection)?;
            if entries.first().is_none_or(|(first_id, _)| *first_id != id) {
                break;
            }
            changes.extend(entries[1..].iter().filter_map(|(_, field)| match &field[..] {
                [writer, _] if *writer == self.writer.0 || writer == SENTINEL_WRITER => None,
                [_, change] => Some(Change::parse(change)),
                _ => Some(Change::Unknown),
            }));
            let is_last_page = entries.len() < PAGE_SIZE;
            cursor = entries.pop().map(|(id, _)| id);
            if is_last_page {
                *last_read_id = cursor;
                return Ok(changes);
            }
        }
        *last_read_id = Some(get_last_id(connection)?);
        changes.push(Change::Unknown);
        Ok(changes)
    }
}

fn build_xadd(writer: &str, change: &str) -> Cmd {
    let mut xadd = redis::cmd("XADD");
    xadd.arg(STREAM_KEY).arg(&["MAXLEN", "~"]).arg(MAX_STREAM_LENGTH).arg(&["*", writer, change]);
    xadd
}

fn get_last_id(connection: &mut Connection) -> RedisResult<String> {
    let mut entries: Vec<StreamEntry> =
        redis::cmd("XREVRANGE").arg(STREAM_KEY).arg(&["+", "-", "COUNT", "1"]).query(connection)?;
    match entries.pop() {
        Some((id, _)) => Ok(id),
        None => build_xadd(SENTINEL_WRITER, "").query(connection),
    }
}
