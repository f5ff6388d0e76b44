//! Upgrades a cache file once, in place. The result is still format version 1.
//!
//! The migration adds the tables that a file may lack, and converts the long `scope` values of
//! release 0.1.0 to current keys. A row in the table `migrations` records that it has run.

use std::sync::Arc;

use rusqlite::{Connection, MAIN_DB};

use super::{change_log, locks, rows};
use crate::client::store::key::{CacheKey, SsrfExemption, format_scope};
use crate::policy::{Evidence, Site};

const MIGRATIONS_SCHEMA: &str = "CREATE TABLE migrations (name TEXT PRIMARY KEY);
    INSERT INTO migrations VALUES ('short_scopes')";
const SELECT_LONG_SCOPES: &str =
    "SELECT origin, scope FROM sites WHERE scope GLOB 'size=* proxy=* private=* agent=*'";

pub fn is_pending(connection: &Connection) -> rusqlite::Result<bool> {
    Ok(!connection.table_exists(None, "migrations")?)
}

/// Call it within a write transaction.
pub fn apply_if_pending(connection: &Connection) -> rusqlite::Result<()> {
    if !is_pending(connection)? {
        return Ok(());
    }
    for schema in [MIGRATIONS_SCHEMA, change_log::SCHEMA, locks::SCHEMA] {
        connection.execute_batch(schema)?;
    }
    convert_long_scopes(connection)
}

/// A read-only file cannot be upgraded, so its rows are converted in a temporary table, which
/// shadows the file's table of the same name.
pub fn apply_to_read_only(connection: &Connection) -> rusqlite::Result<()> {
    if !connection.is_readonly(MAIN_DB)? || !is_pending(connection)? {
        return Ok(());
    }
    connection.execute_batch("CREATE TEMP TABLE migrations (name)")?;
    if !connection.prepare(SELECT_LONG_SCOPES)?.exists([])? {
        return Ok(());
    }
    connection.execute_batch(
        "CREATE TEMP TABLE sites AS SELECT * FROM main.sites;
         CREATE UNIQUE INDEX temp.sites_by_key ON sites (origin, scope)",
    )?;
    convert_long_scopes(connection)
}

/// Several long scopes can map to one key. Their rows are merged.
fn convert_long_scopes(connection: &Connection) -> rusqlite::Result<()> {
    let old_keys: Vec<(Arc<str>, Arc<str>)> = connection
        .prepare(SELECT_LONG_SCOPES)?
        .query_map([], |row| row.try_into())?
        .filter(|key| !matches!(key, Err(rusqlite::Error::InvalidColumnType(..))))
        .collect::<rusqlite::Result<_>>()?;
    for (origin, scope) in old_keys {
        let old_key = CacheKey { origin, scope };
        let Some(long_scope) = LongScope::parse(&old_key.scope) else { continue };
        let Some(mut site) = rows::select(connection, &old_key)? else { continue };
        for evidence in [&mut site.latest].into_iter().chain(&mut site.earlier_good) {
            long_scope.copy_settings_to(Arc::make_mut(evidence));
        }
        let new_key = long_scope.to_key(&old_key.origin);
        if let Some(other) = rows::select(connection, &new_key)? {
            site = merge_sites(site, other);
        }
        rows::delete(connection, &old_key)?;
        rows::insert(connection, &new_key, &site)?;
    }
    Ok(())
}

/// Returns the newer site, with the newer of the two good copies.
fn merge_sites(a: Site, b: Site) -> Site {
    let (older, mut newer) = if a.latest.time <= b.latest.time { (a, b) } else { (b, a) };
    newer.keep_later_copy_of(&older);
    newer
}

/// `size=… redirects=… downgrade=… proxy=true private=ORIGIN,ORIGIN agent=FooBot/2.1`
struct LongScope<'a> {
    limits: &'a str,
    proxied: bool,
    private_origins: &'a str,
    user_agent: &'a str,
}

impl<'a> LongScope<'a> {
    fn parse(scope: &'a str) -> Option<Self> {
        let (rest, user_agent) = scope.split_once(" agent=")?;
        let (rest, private_origins) = rest.split_once(" private=")?;
        let (limits, proxied) = rest.split_once(" proxy=")?;
        Some(Self { limits, proxied: proxied.parse().ok()?, private_origins, user_agent })
    }

    fn exempts(&self, origin: &str) -> bool {
        self.private_origins.split(',').any(|private_origin| private_origin == origin)
    }

    fn to_key(&self, origin: &str) -> CacheKey {
        let exemption = match self.private_origins {
            "*" => SsrfExemption::All,
            _ if self.exempts(origin) => SsrfExemption::Origin,
            _ => SsrfExemption::None,
        };
        let scope = format_scope(self.limits, exemption, self.user_agent);
        CacheKey { origin: origin.into(), scope: scope.into() }
    }

    /// The proxy flag and the SSRF exemptions move from the scope into the evidence.
    fn copy_settings_to(&self, evidence: &mut Evidence) {
        let Some(request) = &mut evidence.request else { return };
        let visited_urls = evidence.hops.iter().map(|hop| &hop.url).chain([&evidence.final_url]);
        let origins = visited_urls.filter_map(|url| crate::origin(url).ok());
        request.exempt_origins =
            origins.filter(|origin| self.exempts(origin)).map(Into::into).collect();
        request.proxied = self.proxied;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_only_file_is_converted_without_being_written() {
        let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/cache-v1.sqlite");
        let connection = Connection::open(format!("file:{fixture}?immutable=1&mode=ro")).unwrap();
        apply_to_read_only(&connection).unwrap();
        assert!(!is_pending(&connection).unwrap());
        let mut scopes = Vec::new();
        rows::for_each(&connection, |key, _| scopes.push(key.scope.to_string())).unwrap();
        assert_eq!(scopes, ["size=512000 redirects=5 downgrade=true private=* agent=FooBot/"; 3]);
    }
}
