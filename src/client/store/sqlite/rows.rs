//! The table `sites`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, OptionalExtension, Row, params};

use crate::client::store::key::CacheKey;
use crate::policy::{Evidence, Site};

pub const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS sites (
    origin TEXT NOT NULL,
    scope TEXT NOT NULL,
    next_fetch INTEGER NOT NULL,
    outage_since INTEGER,
    failures INTEGER NOT NULL,
    latest TEXT NOT NULL,
    latest_body BLOB NOT NULL,
    good TEXT,
    good_body BLOB,
    PRIMARY KEY (origin, scope)
)";

pub fn to_nanos(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().try_into().unwrap_or(i64::MAX)
}

fn from_nanos(nanos: i64) -> SystemTime {
    UNIX_EPOCH + Duration::from_nanos(nanos.try_into().unwrap_or_default())
}

pub fn select(connection: &Connection, key: &CacheKey) -> rusqlite::Result<Option<Site>> {
    let mut select =
        connection.prepare_cached("SELECT * FROM sites WHERE origin = ? AND scope = ?")?;
    let site = select.query_row([&key.origin, &key.scope], |row| Ok(read_site(row, key)));
    Ok(site.optional()?.flatten())
}

pub fn for_each(
    connection: &Connection,
    mut visit: impl FnMut(CacheKey, Site),
) -> rusqlite::Result<()> {
    let mut select = connection.prepare("SELECT * FROM sites")?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let key = CacheKey { origin: row.get("origin")?, scope: row.get("scope")? };
        if let Some(site) = read_site(row, &key) {
            visit(key, site);
        }
    }
    Ok(())
}

/// A corrupt row is a cache miss, so the next fetch replaces it.
fn read_site(row: &Row<'_>, key: &CacheKey) -> Option<Site> {
    let site = parse_site(row).map(Site::into_cached);
    site.inspect_err(|error| tracing::warn!(%error, origin = &*key.origin, "corrupt cache row"))
        .ok()
}

fn parse_site(row: &Row<'_>) -> Result<Site, Box<dyn std::error::Error>> {
    let parse_evidence = |json: String, body_column| -> Result<_, Box<dyn std::error::Error>> {
        let evidence: Evidence = serde_json::from_str(&json)?;
        Ok(evidence.with_stored_body(row.get::<&str, _>(body_column)?)?)
    };
    let good_json: Option<String> = row.get("good")?;
    Ok(Site {
        latest: parse_evidence(row.get("latest")?, "latest_body")?,
        earlier_good: good_json.map(|json| parse_evidence(json, "good_body")).transpose()?,
        outage_since: row.get::<_, Option<i64>>("outage_since")?.map(from_nanos),
        failures: row.get("failures")?,
        next_fetch: from_nanos(row.get("next_fetch")?),
    })
}

/// Returns whether the row existed.
pub fn delete(connection: &Connection, key: &CacheKey) -> rusqlite::Result<bool> {
    let mut delete =
        connection.prepare_cached("DELETE FROM sites WHERE origin = ? AND scope = ?")?;
    Ok(delete.execute([&key.origin, &key.scope])? > 0)
}

/// The new row gets the highest `rowid`, so `rowid` orders the rows by write time.
pub fn insert(connection: &Connection, key: &CacheKey, site: &Site) -> rusqlite::Result<()> {
    let to_json = |evidence: &Evidence| {
        let json = serde_json::to_string(&evidence.without_body());
        json.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
    };
    let good = site.earlier_good.as_deref();
    let mut insert = connection
        .prepare_cached("INSERT OR REPLACE INTO sites VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    insert.execute(params![
        key.origin,
        key.scope,
        to_nanos(site.next_fetch),
        site.outage_since.map(to_nanos),
        site.failures,
        to_json(&site.latest)?,
        &*site.latest.body,
        good.map(to_json).transpose()?,
        good.map(|evidence| &*evidence.body),
    ])?;
    Ok(())
}

/// Deletes the least recently written rows until the file uses at most `max_bytes`.
pub fn evict_oldest(connection: &Connection, max_bytes: u64) -> rusqlite::Result<()> {
    let delete_oldest = "DELETE FROM sites WHERE rowid = (SELECT min(rowid) FROM sites)";
    while get_used_bytes(connection)? > max_bytes {
        if connection.prepare_cached(delete_oldest)?.execute([])? == 0 {
            break;
        }
    }
    Ok(())
}

/// The file's size without its free pages, which new rows reuse.
pub fn get_used_bytes(connection: &Connection) -> rusqlite::Result<u64> {
    let query = |sql| connection.prepare_cached(sql)?.query_row([], |row| row.get::<_, u32>(0));
    let used_page_count = query("PRAGMA page_count")? - query("PRAGMA freelist_count")?;
    Ok(u64::from(used_page_count) * u64::from(query("PRAGMA page_size")?))
}
