//! Opens a cache file, unless it is damaged, has a newer format or belongs to another program.

use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::{migration, rows};

/// `MAYC` in ASCII.
const APPLICATION_ID: i32 = 0x4D41_5943;
const FORMAT_VERSION: i32 = 1;
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);
/// A file up to this size gets a full integrity check. In a larger one, a later query finds damage.
const MAX_FULL_CHECK_BYTES: u64 = 4 << 20;
/// The write-ahead log is truncated to this size.
const WAL_SIZE_LIMIT: i64 = 4 << 20;

const FOREIGN_FILE: &str = "not a maycrawl cache";
const DAMAGED_FILE: &str = "the database is damaged";

/// Returns the connection, or a message that says why the file cannot be used.
pub fn open(path: &Path) -> Result<Connection, String> {
    let reject =
        |reason: &str| format!("{reason}; the file is unchanged; delete it or choose another path");
    let size = path.metadata().ok().filter(|file| file.is_file()).map_or(0, |file| file.len());
    // SQLite would treat a file shorter than one page as an empty database, and overwrite it.
    if (1..512).contains(&size) {
        return Err(reject(FOREIGN_FILE));
    }
    let describe_error = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => reject(FOREIGN_FILE),
        Some(ErrorCode::DatabaseCorrupt) => reject(DAMAGED_FILE),
        _ => error.to_string(),
    };
    let mut connection = Connection::open(path).map_err(describe_error)?;
    if let Some(reason) = validate_database(&connection, size).map_err(describe_error)? {
        return Err(reject(&reason));
    }
    initialize(&mut connection).map_err(describe_error)?;
    Ok(connection)
}

/// Returns the reason to reject the file, if there is one. It writes nothing.
fn validate_database(connection: &Connection, size: u64) -> rusqlite::Result<Option<String>> {
    connection.busy_timeout(OPEN_TIMEOUT)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let sql = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
               FROM pragma_application_id, pragma_user_version";
    let header: (i32, i32, i32) = connection.query_row(sql, [], |row| row.try_into())?;
    Ok(match header {
        (0, 0, 0) => None,
        (APPLICATION_ID, FORMAT_VERSION, _) if check_integrity(connection, size)? => None,
        (APPLICATION_ID, FORMAT_VERSION, _) => Some(DAMAGED_FILE.to_owned()),
        (APPLICATION_ID, version, _) => Some(format!(
            "format version {version} needs a newer maycrawl (this one reads {FORMAT_VERSION})"
        )),
        _ => Some(FOREIGN_FILE.to_owned()),
    })
}

fn check_integrity(connection: &Connection, size: u64) -> rusqlite::Result<bool> {
    if !connection.table_exists(None, "sites")? {
        return Ok(false);
    }
    if size <= MAX_FULL_CHECK_BYTES {
        let result: String = connection.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
        return Ok(result == "ok");
    }
    // This descends from the root to the first and last leaf, of the table and of its index.
    let sql = "SELECT (SELECT min(rowid) FROM sites), (SELECT max(rowid) FROM sites),
                      (SELECT min(origin) FROM sites), (SELECT max(origin) FROM sites)";
    connection.query_row(sql, [], |_| Ok(true))
}

fn initialize(connection: &mut Connection) -> rusqlite::Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    // When two processes create the file concurrently, this pragma ignores the busy timeout.
    let start = Instant::now();
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        let is_busy = error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy);
        if !is_busy || start.elapsed() > OPEN_TIMEOUT {
            return Err(error);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    connection.pragma_update(None, "synchronous", "NORMAL")?;
    connection.pragma_update(None, "journal_size_limit", WAL_SIZE_LIMIT)?;
    if connection.table_exists(None, "sites")? {
        return migration::apply_to_read_only(connection);
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch(rows::SCHEMA)?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
    migration::apply_if_pending(&transaction)?;
    transaction.commit()
}
