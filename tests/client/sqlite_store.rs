//! The cache file.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use maycrawl::client::{Cache, CacheKey};
use maycrawl::policy::{Evidence, Provenance, Ruleset, Site};
use maycrawl::{Checker, Source};
use rusqlite::Connection;

use crate::server::{Server, response};
use crate::{Clock, HOUR, RULES, serve_sequence};

#[test]
fn a_restart_keeps_the_outage_its_copy_and_its_expiry() {
    let (directory, clock) = (tempfile::tempdir().unwrap(), Clock::default());
    let server = serve_sequence(vec![
        response(200, &[("ETag", "\"1\"")], RULES),
        response(503, &[("Retry-After", "72000")], ""),
    ]);
    let ask = || {
        let checked = clock
            .builder()
            .policy(Ruleset::Google)
            .cache_file(directory.path().join("cache"))
            .build()
            .unwrap()
            .decide_blocking(server.url("/no"));
        (checked.source(), checked.valid_until(), checked.provenance().unwrap())
    };
    for (step, source, hits) in [
        (0, Source::RuleDisallow, 1),
        (24 * HOUR, Source::UnreachableDisallow, 2),
        (13 * HOUR, Source::UnreachableDisallow, 2),
        (7 * HOUR, Source::RuleDisallow, 3),
    ] {
        clock.advance(step);
        let first = ask();
        assert_eq!((ask(), server.hits()), ((source, first.1, Provenance::Cached), hits));
    }
    assert_eq!(server.requests()[1].header("if-none-match"), Some("\"1\""));
}

#[test]
fn no_store_stays_off_the_disk_and_save_and_load_agree() {
    let (directory, clock) = (tempfile::tempdir().unwrap(), Clock::default());
    let (secret, plain) = (
        Server::always(response(200, &[("Cache-Control", "no-store")], RULES)),
        Server::serving(RULES),
    );
    let checker = clock.builder().cache_file(directory.path().join("live")).build().unwrap();
    assert_eq!(checker.decide_all_blocking(&[secret.url("/"), plain.url("/")]).len(), 2);
    checker.cache().save(directory.path().join("saved")).unwrap();
    let origins = |name| {
        let cache = Cache::new(1 << 20);
        cache.load(directory.path().join(name)).map(|()| cache.origins())
    };
    assert_eq!(
        [origins("live").unwrap(), origins("saved").unwrap()],
        [[plain.url("")], [plain.url("")]]
    );
    checker.cache().clear().unwrap();
    assert!(origins("live").unwrap().is_empty() && origins("missing").is_err());
}

#[test]
fn a_failure_keeps_the_later_copy_of_another_process() {
    let (directory, clock, url) =
        (tempfile::tempdir().unwrap(), Clock::default(), "https://a.test/no");
    let [first, second] = [(); 2].map(|()| {
        clock
            .builder()
            .policy(Ruleset::Rfc9309)
            .cache_file(directory.path().join("cache"))
            .build()
            .unwrap()
    });
    for (checker, status, body) in [(&first, 200, ""), (&second, 200, RULES), (&first, 503, "")] {
        clock.advance(1);
        checker.supply(url, Evidence::response(status, [("", "")], body, clock.now())).unwrap();
    }
    assert_eq!(first.decide_cached(url).unwrap().line(), Some(2));
}

const FIXTURE: &[u8] = include_bytes!("../fixtures/cache-v1.sqlite");

#[test]
fn a_version_1_file_opens_whole() {
    let (directory, clock) = (tempfile::tempdir().unwrap(), Clock::default());
    std::fs::write(directory.path().join("cache"), FIXTURE).unwrap();
    clock.advance(24 * HOUR + 30);
    let checker = clock
        .builder()
        .policy(Ruleset::Rfc9309)
        .cache_file(directory.path().join("cache"))
        .build()
        .unwrap();
    checker.cache().load(directory.path().join("cache")).unwrap();
    let sites = checker
        .cache()
        .origins()
        .into_iter()
        .map(|origin| checker.decide_cached(origin + "/no").unwrap())
        .collect::<Vec<_>>();
    let answers: Vec<_> = sites
        .iter()
        .map(|checked| (checked.source(), checked.is_stale(), checked.evidence().unwrap().status))
        .collect();
    assert_eq!(
        answers,
        [
            (Source::UnreachableDisallow, false, None),
            (Source::RuleDisallow, false, Some(200)),
            (Source::RuleDisallow, true, Some(503))
        ]
    );
    let moved = sites[1].evidence().unwrap();
    assert_eq!(
        (moved.hops.len(), moved.etag.as_deref(), &*moved.body),
        (1, Some("\"1\""), RULES.as_bytes())
    );
    assert_eq!(sites[2].valid_until(), Some(clock.now() + Duration::from_secs(30)));
}

#[test]
fn a_damaged_newer_or_foreign_file_is_reported_and_left_alone() {
    let patched =
        |at: usize, bytes: &[u8]| [&FIXTURE[..at], bytes, &FIXTURE[at + bytes.len()..]].concat();
    for (content, cause) in [
        (b"my notes, which are not a database at all".repeat(9), "not a maycrawl cache"),
        (b"x".to_vec(), "not a maycrawl cache"),
        (patched(68, b"ELSE"), "not a maycrawl cache"),
        (patched(60, &[0, 0, 0, 2]), "newer"),
        (patched(4096, &[0xFF; 64]), "damaged"),
        (FIXTURE[..5000].to_vec(), "damaged"),
    ] {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("cache");
        std::fs::write(&path, &content).unwrap();
        let error = Cache::with_file(1 << 20, &path).unwrap_err().to_string();
        assert!(error.contains(cause) && std::fs::read(&path).unwrap() == content, "{error}");
    }
}

/// The fixture in a new directory, with `sql` run on it.
fn edited_fixture(sql: &str) -> (tempfile::TempDir, std::path::PathBuf) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cache");
    std::fs::write(&path, FIXTURE).unwrap();
    Connection::open(&path).unwrap().execute_batch(sql).unwrap();
    (directory, path)
}

#[test]
fn version_1_rows_answer_a_later_version_of_the_crawler_and_keep_their_ssrf_exemptions() {
    let url = "http://outage.test:36493/no";
    let clock = Clock::default();
    clock.advance(24 * HOUR + 30);
    let fixed = clock.now();
    let stored = |builder: maycrawl::client::Builder, path: &Path| {
        let checker = builder.clock(move || fixed).cache_file(path).build().unwrap();
        checker.cache().get(&checker.fetcher().cache_key(url).unwrap()).unwrap()
    };
    // The good copy is in an older row than the failure, under an older version's header.
    let (_directory, path) = edited_fixture(
        "DELETE FROM sites WHERE good IS NULL;
         UPDATE sites SET scope = replace(scope, '*', 'http://a.test,http://outage.test:36493');
         INSERT INTO sites SELECT origin, replace(scope, '2.1', '2.0'), next_fetch - 1, NULL, 0,
             good, good_body, NULL, NULL FROM sites;
         UPDATE sites SET good = NULL, good_body = NULL",
    );
    let site = stored(Checker::builder("FooBot/3").allow_private_origin(url), &path).unwrap();
    assert_eq!(
        (site.latest().status, &*site.last_good().unwrap().body),
        (Some(503), RULES.as_bytes())
    );
    assert_eq!(stored(Checker::builder("FooBot/2.1"), &path), None);
}

#[test]
fn long_scopes_are_migrated_once_on_open_or_on_the_first_write() {
    for is_locked_at_open in [false, true] {
        let (_directory, path) = edited_fixture("");
        let database = Connection::open(&path).unwrap();
        let count_rows = |pattern: &str| -> u32 {
            let sql = "SELECT count(*) FROM sites WHERE scope LIKE ?";
            database.query_row(sql, [pattern], |row| row.get(0)).unwrap()
        };
        database.execute_batch(if is_locked_at_open { "BEGIN IMMEDIATE" } else { "" }).unwrap();
        let cache = Cache::with_file(1 << 20, &path).unwrap();
        if is_locked_at_open {
            database.execute_batch("COMMIT").unwrap();
            assert_eq!(count_rows("% proxy=%"), 3);
            cache.remove(&key("absent")).unwrap();
        }
        assert_eq!((count_rows("% proxy=%"), count_rows("%")), (0, 3));

        // `data_version` changes when another connection writes.
        let get_data_version =
            || database.pragma_query_value(None, "data_version", |row| row.get::<_, i64>(0));
        let version_before = get_data_version().unwrap();
        Cache::with_file(1 << 20, &path).unwrap();
        assert_eq!(get_data_version().unwrap(), version_before);
    }
}

#[test]
fn a_damaged_row_is_replaced() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cache");
    let server = Server::serving(RULES);
    let ask = || {
        let checker = crate::unfiltered_builder().cache_file(&path).build().unwrap();
        (checker.decide_blocking(server.url("/no")).line(), server.hits())
    };
    assert_eq!(ask(), (Some(2), 1));
    for (damage, hits) in [("latest = '{'", 2), ("latest_body = 7", 3), ("failures = 'x'", 4)] {
        Connection::open(&path)
            .unwrap()
            .execute(&format!("UPDATE sites SET {damage}"), [])
            .unwrap();
        assert_eq!([ask(), ask()], [(Some(2), hits); 2], "{damage}");
    }
}

#[test]
fn checks_go_on_while_another_program_holds_the_write_lock() {
    let (_directory, path) = edited_fixture("");
    let holder = Connection::open(&path).unwrap();
    holder.execute_batch("BEGIN IMMEDIATE").unwrap();
    let server = Server::serving(RULES);
    let url = |n| format!("http://s{n}.test:{}/no", server.port);
    let checker = crate::unfiltered_builder().cache_file(&path).build().unwrap();
    // If each of these waited its turn for the lock, the test would take over ten minutes.
    let answers = checker.decide_all_blocking(&(0..400).map(url).collect::<Vec<_>>());
    assert!(answers.iter().all(|checked| checked.line() == Some(2)));
    holder.execute_batch("COMMIT").unwrap();
    assert_eq!(checker.decide_blocking(url(400)).line(), Some(2));
    // Each failed to take its lease, and then to store its file.
    assert_eq!(checker.cache().stats().file_errors, 800);
}

#[test]
fn the_file_keeps_to_its_limit_and_a_larger_one_is_not_cut_down() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cache");
    let clock = Clock::default();
    let fill = |limit, names: std::ops::Range<u32>| {
        let checker = clock.builder().cache_file(&path).cache_file_bytes(limit).build().unwrap();
        for n in names {
            let evidence = Evidence::supplied("#".repeat(20_000), clock.now());
            checker.supply(format!("https://s{n}.test"), evidence).unwrap();
        }
        drop(checker);
        let cache = Cache::new(64 << 20);
        cache.load(&path).unwrap();
        cache.origins()
    };
    let kept = fill(1 << 20, 100..400);
    assert!(path.metadata().unwrap().len() < 1_100_000);
    assert!(kept.len() > 40 && kept.last().unwrap() == "https://s399.test", "{kept:?}");
    assert!(fill(100_000, 400..401).len() >= kept.len() - 1);
}

fn key(name: &str) -> CacheKey {
    CacheKey::new(format!("https://{name}.test"), "").unwrap()
}

/// Runs as a child of the test below: it writes until it is killed, and names each commit.
fn write_until_killed(path: &Path) {
    let cache = Cache::with_file(1 << 20, path).unwrap();
    for name in (0..20_000).map(|n| format!("p{}n{n}", std::process::id())) {
        cache
            .insert(
                key(&name),
                Site::new(Evidence::supplied(name.repeat(500), Clock::default().now())),
            )
            .unwrap();
        println!("\ncommitted {name}");
    }
}

#[test]
fn two_processes_share_the_file_and_kill_9_loses_no_commit() {
    if let Some(path) = std::env::var_os("MAYCRAWL_TEST_WRITER") {
        return write_until_killed(path.as_ref());
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("cache");
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["two_processes_share_the_file", "--nocapture"])
        .env("MAYCRAWL_TEST_WRITER", &path)
        .stdout(Stdio::piped());
    let writers = [command.spawn().unwrap(), command.spawn().unwrap()].map(|mut writer| {
        std::thread::spawn(move || {
            let lines = BufReader::new(writer.stdout.take().unwrap()).lines().map_while(Result::ok);
            let mut names =
                lines.filter_map(|line| Some(line.strip_prefix("committed ")?.to_owned()));
            let mut committed: Vec<String> = names.by_ref().take(300).collect();
            writer.kill().unwrap();
            committed.extend(names);
            assert!(!writer.wait().unwrap().success() && committed.len() >= 300);
            committed
        })
    });
    let committed = writers.map(|writer| writer.join().unwrap()).concat();
    let cache = Cache::with_file(1 << 20, &path).unwrap();
    for name in committed {
        assert_eq!(
            *cache.get(&key(&name)).unwrap().unwrap().latest().body,
            *name.repeat(500).as_bytes()
        );
    }
}
